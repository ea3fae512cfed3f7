//! What an offloaded `do concurrent` makes of the variables whose locality it does not state.

use rex_fortran::Settings;
use rex_ir::plan::Passing;
use rex_ir::{Code, Language, SourceForm, directives};

use crate::support::{Lowered, lower_files};

pub fn offloaded(files: &[&str]) -> Lowered {
    let settings = Settings { offload_do_concurrent: true, ..Settings::default() };
    lower_files(files, settings, Default::default(), None)
}

fn concurrent(body: &str, after: &str) -> Lowered {
    let header = "do concurrent (i = 1:4, j = 1:5, i /= j)";
    offloaded(&[&format!("real a(4, 5), w(2) | {header} | {body} | end do | {after} | end")])
}

/// The clauses that it implies, or its refusal.
fn implied(body: &str, after: &str) -> String {
    let Lowered { plan, diagnostics } = concurrent(body, after);
    let directive = &plan.unit.regions[0].construct.directive;
    let spell = |it: &rex_ir::Expr| it.spelling.clone().unwrap();
    let text = directives::print(directive, Language::Fortran(SourceForm::Free), &spell);
    let clauses = text.split_once("collapse(2)").unwrap().1.trim();
    diagnostics.first().map_or(clauses, |it| it.message.rsplit("loop ").next().unwrap()).into()
}

#[test]
fn temporaries_are_private_and_results_are_mapped() {
    let body = "t = a(i, j) | w(:) = t | a(i, j) = w(1) | if (t < 0) bad = 1";
    assert_eq!(implied(body, ""), "private(t) private(w) map(tofrom: bad)");
    assert_eq!(implied("block | real v(2) | v = i | a(i, j) = v(1) | end block", ""), "");
}

#[test]
fn an_array_that_every_iteration_sets_is_private_though_the_host_reads_it() {
    let codes = |last: &str| {
        let inner = format!("do k = 1, {last} | w = k | a(i) = w(2) | end do");
        let text = format!("real a(4), w(2) | do concurrent (i = 1:4) | {inner} | end do");
        offloaded(&[&(text + " | print *, w | end")]).codes()
    };
    assert_eq!(["n", "i"].map(codes), [vec![], vec![Code::Unsupported]]);
}

#[test]
fn a_variable_whose_locality_is_in_doubt_is_refused() {
    assert_eq!(implied("s = s + a(i, j)", ""), "share `s`");
    assert_eq!(implied("do k = 1, 2 | s = s + a(i, j) | end do", ""), "share `s`");
    assert_eq!(implied("if (i > 1) goto 1 | a(i, j) = 0 | 1 s = s + 1", ""), "share `s`");
    assert_eq!(implied("w(1) = i | a(i, j) = w(2)", ""), "share `w`");
    assert_eq!(
        implied("if (n > 0) then | w = i | else | a(i, j) = w(1) | end if", ""),
        "share `w`"
    );
    let found = "if (a(i, j) > 0) then | w = i | a(i, j) = w(1) | end if";
    assert_eq!(implied(found, "print *, w"), "share `w`");
    assert_eq!(implied(found, "w = 0 | print *, w"), "private(w)");
}

#[test]
fn a_scalar_comes_back_only_if_the_host_may_read_it() {
    let passing = |after| concurrent("k = i | a(i, j) = k", after).passing("k");
    assert_eq!(["", "print *, k"].map(passing), [None, Some(Passing::Mapped)]);
}

#[test]
fn a_scalar_that_no_iteration_may_set_keeps_its_value() {
    for body in ["if (n > 0) t = i | a(i, j) = t", "do k = 1, n | t = k | end do | a(i, j) = t"] {
        let passing = |after| concurrent(body, after).passing("t");
        assert_eq!(["", "print *, t"].map(passing), [Some(Passing::Value), Some(Passing::Mapped)]);
    }
    let again = "real a(4) | do n = 0, 1 | do concurrent (i = 1:4) | if (n + i == 1) t = 1 \
                 | if (n > 0) a(i) = t | end do | end do | end";
    assert_eq!(offloaded(&[again]).passing("t"), Some(Passing::Mapped));
}
