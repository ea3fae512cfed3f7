use rex_ir::Code;

use crate::support::{c, cxx, region};

#[test]
fn instantiations_that_need_two_texts_for_the_same_tokens_are_refused() {
    let source = |calls: &str| {
        let body = format!("auto size = [&](auto x) {{\nreturn sizeof(n + x); }};\nn = {calls};");
        region("", "int n", &body)
    };
    let message = "the instantiations of this template need different device code here";
    assert_eq!(cxx(&source("size(1) + size(1.0)")).errors(), [(6, Code::Unsupported, message)]);
    assert!(cxx(&source("size(1) + size('a')")).text().contains("return sizeof(int);"));
}

#[test]
fn a_word_is_respelled_once_in_text_that_has_moved() {
    let prelude = "namespace a { bool on; }";
    assert_eq!(cxx(&region(prelude, "", "::a::on = true;")).text(), "global_a_on = true;");
    assert_eq!(c(&region("", "_Bool new", "new++;")).text(), "rex::step_after(new_, 1);");
}

#[test]
fn the_edits_of_a_pattern_do_not_outlive_its_expansion() {
    let method = region("template <class... A>", "A... a", "int v[] = {m(a)...};");
    let source =
        format!("struct C {{ int m(int x) {{ return x; }}\n{method}}};\nvoid g() {{ C().f(1); }}");
    assert_eq!(cxx(&source).text(), "int v[] = {this_->m(rex_a_0)};");
}
