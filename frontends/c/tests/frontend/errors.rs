use rex_ir::Code::{Limit, Structure, Syntax, Undeclared, Unsupported};

use crate::support::{c, cxx, region};

#[test]
fn one_run_reports_every_region_and_keeps_the_good_one() {
    let outcome = c("void f(int n, int *a) {
#pragma omp target map(missing)
n++;
#pragma omp target parallel for collapse(2)
for (int i = 0; i < n; i++) a[i] = 0;
#pragma omp target
if (n) return;
#pragma omp target parallel for
for (int i = 1; i < n; i *= 2) ;
#pragma omp parallel for
for (int i = 0; i < n; i++) break;
#pragma omp vendor extension
#pragma omp target
n++;
}");
    let found: Vec<_> = outcome.errors().into_iter().map(|(line, code, _)| (line, code)).collect();
    assert_eq!(
        found,
        [(2, Undeclared), (4, Structure), (7, Structure), (9, Structure), (11, Structure)]
    );
    let unit = &outcome.translation.unit;
    assert_eq!((unit.regions.len(), unit.refused.len()), (1, 4));
}

#[test]
fn a_library_call_is_refused_with_the_calls_that_lead_to_it() {
    let prelude = "#include <stdlib.h>\nint inner(void) { return rand(); }\nint outer(void) { return inner(); }";
    let outcome = c(&region(prelude, "int x", "x = outer();"));
    assert_eq!(outcome.errors(), [(2, Unsupported, "device code cannot call `rand`")]);
    let labels = &outcome.translation.diagnostics[0].labels;
    assert_eq!(
        labels.iter().map(|(span, _)| outcome.sources.line(*span)).collect::<Vec<_>>(),
        [3, 7]
    );
    assert!(outcome.translation.unit.procedures.is_empty());
}

#[test]
fn what_the_device_lacks_is_refused() {
    let bodies = [
        "long double x = n;",
        "int a[n]; n++; n = sizeof a;",
        "g(n);",
        "n = errno;",
        "#pragma omp vendor\nn++;",
    ];
    for body in bodies {
        let outcome = c(&region("#include <errno.h>", "int n, void (*g)(int)", body));
        assert!(
            matches!(outcome.errors()[..], [(5, Unsupported, _)]),
            "{body}: {:?}",
            outcome.errors()
        );
    }
    let prelude = "#include <vector>\nstruct B { virtual int get(); };";
    for body in ["throw 1;", "v[0] = 1;", "b->get();", "delete b;"] {
        let outcome = cxx(&region(prelude, "std::vector<int> &v, B *b", body));
        assert!(
            matches!(outcome.errors()[..], [(6, Unsupported, _)]),
            "{body}: {:?}",
            outcome.errors()
        );
    }
}

#[test]
fn what_would_change_its_meaning_on_the_device_is_refused() {
    let prelude = "struct V { virtual int get(); }; struct I { int at; I &operator++(); \
        I &operator+=(long); long operator-(I) const; bool operator!=(I) const; }; \
        struct F { F &operator++(); bool operator!=(F) const; };";
    let cases = [
        ("V v;", "virtual functions"),
        ("int a[2];\n#pragma omp parallel for\nfor (int &a : a) a = 1;", "hides the `a`"),
        ("[&] {\n#pragma omp task\nn++;\n}();", "makes a task"),
        ("\n#pragma omp parallel for\nfor (F f = forward; f != forward; ++f) ;", "no `operator+=`"),
        (
            "\n#pragma omp parallel for lastprivate(i)\nfor (i = j; i != j; ++i) ;",
            "after this loop",
        ),
        ("int a[n];\n#pragma omp parallel private(a)\na[0] = 1;", "data-sharing clause"),
        ("auto f = [n]() mutable { n++; };\n#pragma omp parallel\nf();", "`mutable`"),
    ];
    for (body, complaint) in cases {
        let outcome = cxx(&region(prelude, "int n, I i, I j, F forward", body));
        let errors = outcome.errors();
        assert!(matches!(errors[..], [(_, _, it)] if it.contains(complaint)), "{body}: {errors:?}");
    }
    let outcome = c(&region("", "int *p", "p = (int[]){1};\n#pragma omp parallel\np[0]++;"));
    assert!(matches!(outcome.errors()[..], [(5, Unsupported, _)]), "{:?}", outcome.errors());
}

#[test]
fn a_row_length_that_may_have_changed_is_refused() {
    let prelude = "int at(int m, int a[][m]) { m++; return a[1][0]; }";
    let outcome = c(&region(prelude, "int x, void *v", "x = at(x, v);"));
    assert_eq!(outcome.errors(), [(1, Unsupported, "rex cannot tell the row length of `a` here")]);
}

#[test]
fn clang_errors_stop_only_the_code_that_they_may_affect() {
    let nested = "void host(void) { int inner(void) { return 1; } }";
    assert_eq!(c(&region(nested, "int x", "x++;")).text(), "x++;");
    let outcome = c(&region("", "int x", "x = ;"));
    assert!(matches!(outcome.errors()[..], [(5, Syntax, _)]));
    assert_eq!(outcome.translation.unit.refused.len(), 1);
}

#[test]
fn absurd_nesting_is_refused() {
    for terms in [4100, 30_000] {
        let outcome = c(&region("", "int x", &format!("x = x{};", " + x".repeat(terms))));
        assert!(matches!(outcome.errors()[..], [(5, Limit, _)]));
    }
    for opening in ["if (x) x = 1; else ", "if (x) {} else ", "for (;;) "] {
        let outcome = c(&region("", "int x", &format!("{}x++;", opening.repeat(20_000))));
        assert!(matches!(outcome.errors()[..], [(5, Limit, _)]), "{opening}");
    }
    let siblings = format!("void g(int x) {{ {} }}", "if (x) x = 1; else {} ".repeat(4_100));
    assert_eq!(c(&region(&siblings, "int x", "x++;")).errors(), []);
}

#[test]
fn a_region_whose_directive_does_not_parse_counts_as_refused() {
    let outcome = c("void f(int x) {\n#pragma omp target map(x) nowiat\nx++;\n}");
    let refused = &outcome.translation.unit.refused;
    assert_eq!(refused.iter().map(|region| &*region.procedure).collect::<Vec<_>>(), ["f"]);
}

#[track_caller]
fn assert_refused(outcome: &crate::support::Outcome, complaint: &str) {
    let errors = outcome.errors();
    assert!(
        matches!(errors[..], [(_, Unsupported, text)] if text.contains(complaint)),
        "{errors:?}"
    );
}

#[test]
fn what_would_find_another_entity_on_the_device_is_refused() {
    let cases = [
        ("namespace a { int n; } int a_n;", "*x = a::n + a_n;", "beside another `a_n`"),
        ("", "decltype(auto) copy = n;", "`decltype(auto)`"),
        ("struct A { int v; }; int A::*member;", "*x = A().*member;", "cannot name this type"),
        ("int k; int &r = k; int get() { return r; }", "*x = get();", "initial value"),
        (
            "struct A { static int n; }; struct B { static int n; }; \
             template <class T> int get() { return T::n; }",
            "*x = get<A>() + get<B>();",
            "different device code",
        ),
    ];
    for (prelude, body, complaint) in cases {
        assert_refused(&cxx(&region(prelude, "int *x, int n", body)), complaint);
    }
    assert_refused(&c(&region("", "int new, int new_", "new = new_;")), "that name is taken");
}

#[test]
fn a_bare_list_names_its_type_before_a_later_overload() {
    let prelude = "struct W { W(long) {} };\nint g(W) { return 1; }";
    let source = region(prelude, "int *x", "*x = g({1});") + "int g(int) { return 2; }";
    assert!(cxx(&source).text().contains("g(W{1})"));
}

#[test]
fn a_static_variable_must_not_be_copied_with_its_function() {
    let source = "template <class F> void run(F f) {\n#pragma omp target\n{ f(); f(); }\n}\n\
        void f() { run([] { static int calls; return ++calls; }); }";
    assert_refused(&cxx(source), "more than one static `calls`");
}

#[test]
fn the_inclusions_of_a_lambda_do_not_share_a_kernel() {
    let main = "template <class F> void run(F f) {\n#pragma omp target\nf();\n}\nvoid f(int *x) {\n\
        #define N 1\n#include \"b.h\"\n#undef N\n#define N 2\n#include \"b.h\"\n}";
    let files = [("a.cpp", main.as_bytes()), ("b.h", b"run([=] { *x = N; });")];
    assert_refused(&crate::support::translate("g++", &files, &[]), "includes twice");
}
