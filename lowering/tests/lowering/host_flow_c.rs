//! Whether the host code of C and C++ may read what a region leaves in a variable.

use rex_ir::host_flow::{ParameterUse, Summaries};
use rex_ir::{Code, Language};

use crate::support::{Lowered, lower_c, read_c};

/// A function whose region stores to `k`. `$` stands for the region, and what comes before `@` is
/// at file scope.
fn source(case: &str) -> String {
    let (outside, inside) = case.split_once('@').unwrap_or(("", case));
    let inside = inside.replace('$', " | #pragma omp target | k = 1; | ");
    format!("void show(int); | {outside} | void f(int n) {{ int k = 0; {inside} }}")
}

/// The result is lost, which is a warning if the host may read the variable.
#[track_caller]
fn is_read(lowered: &Lowered) -> bool {
    assert!(matches!(lowered.codes()[..], [] | [Code::Trap]), "{:?}", lowered.diagnostics);
    lowered.kernel();
    !lowered.codes().is_empty()
}

#[track_caller]
fn assert_read(language: Language, expected: bool, cases: &[&str]) {
    let is_wrong =
        |case: &&&str| is_read(&lower_c(language, &source(case), Default::default())) != expected;
    assert_eq!(Vec::from_iter(cases.iter().filter(is_wrong)), [] as [&&str; 0]);
}

#[test]
fn a_value_is_followed_along_every_path() {
    let read = [
        "$ show(k);",
        "$ k += 1;",
        "$ k = k + 1;",
        "while (k < n) { $ }",
        "for (; n; n = k) { $ if (n) continue; k = 0; }",
        "for (;;) { $ if (n) break; k = 0; } show(k);",
        "again: show(k); $ if (n) goto again;",
        "$ if (n) goto end; k = 0; end: show(k);",
        "void *to = &&end; $ goto *to; k = 0; end: show(k);",
        "$ if (n) k = 0; show(k);",
        "$ if (n) k = 0; else if (n > 1) k = 1; show(k);",
        "$ n && (k = 0); show(k);",
        "$ n ?: (k = 0); show(k);",
        "$ switch (n) { case 1: k = 0; break; case 2: k = 1; } show(k);",
        "switch (n) { case 1: { $ } case 2: show(k); }",
        "$ sizeof(k = 0); show(k);",
        "$ int v[k];",
        "$ show(sizeof(int[k]));",
        "$ __asm__(\"\" : : \"r\"(k));",
    ];
    assert_read(Language::C, true, &read);
    let unread = [
        "show(k); $",
        "$ k = 0; show(k);",
        "$ k = 0, show(k);",
        "$ for (k = 0; k < n; k++) show(k);",
        "while (n--) { k = n; show(k); $ }",
        "$ if (n) k = 0; else if (n > 1) k = 1; else k = 2; show(k);",
        "$ n ? (k = 0) : (k = 1); show(k);",
        "$ switch (n) { default: k = 0; break; case 2: k = 1; } show(k);",
        "if (n) { $ return; } show(k);",
        "$ { int k = 2; show(k); }",
    ];
    assert_read(Language::C, false, &unread);
}

#[test]
fn a_variable_is_read_by_its_other_names() {
    let c = [
        "int *p = &k; $ show(*p);",
        "{ static int k; $ }",
        "void end(int *); @ { int k __attribute__((cleanup(end))) = 0; $ }",
        "int keep(int *); @ | #pragma omp parallel num_threads(keep(&k)) | show(0); $ show(0);",
    ];
    assert_read(Language::C, true, &c);
    let cxx = [
        "int &r = k; $ show(r);",
        "auto g = [&] { show(k); }; $ g();",
        "struct S { int &r; ~S() { show(r); } }; @ S s{k}; $",
        "struct S { S(int &); }; @ S s(k); $",
        "$ try { show(0); k = 0; } catch (...) {} show(k);",
    ];
    assert_read(Language::Cxx, true, &cxx);
    assert_read(Language::Cxx, false, &["auto g = [&] { show(n); }; $ g();"]);
}

#[test]
fn a_directive_may_read_it_or_set_only_a_copy() {
    let read = [
        "int a[4]; $ #pragma omp target update to(a[0:k]) | ",
        "$ #pragma omp parallel private(k) | k = 0; | show(k);",
        " | #pragma omp parallel | { show(k); | #pragma omp single | { $ } k = 0; }",
    ];
    assert_read(Language::C, true, &read);
}

#[test]
fn a_call_does_what_its_callee_does() {
    let read = [
        "void g(int *); @ g(&k); $ show(0);",
        "void g(int *x) { show(*x); *x = 0; } @ $ g(&k);",
        "void g(int *x, int n) { if (n) *x = 0; } @ $ g(&k, n); show(k);",
        "void g(int *x, int *y) { *x = 0; show(*y); } @ $ g(&k, &k);",
        "void g(int *x) { int y; x = &y; *x = 0; } @ $ g(&k); show(k);",
        "void g(char *x) { *x = 0; } @ $ g((char *)&k); show(k);",
        "int *kept; void g(int *x) { kept = x; } @ g(&k); $ show(0);",
        "int *kept; void g(int x[1]) { kept = x; } @ g(&k); $ show(0);",
        "void g(int *x) { g(x); *x = 0; } @ $ g(&k);",
        "int g(int *x) { return *x = 0; } @ $ show(g(&k) + k);",
        "__attribute__((weak)) void g(int *x) { *x = 0; } @ $ g(&k); show(k);",
        "void (*g)(int *); @ $ g(&k);",
    ];
    assert_read(Language::C, true, &read);
    let unread = [
        "void g(int *x) { *x = 0; } @ $ g(&k); show(k);",
        "void g(int *x) { show(*x); } @ g(&k); $ show(0);",
        "void h(int *x) { *x = 0; } void g(int *x) { h(x); } @ $ g(&k); show(k);",
        "void g(int *x, int n) { if (n) *x = 0; } @ $ g(&k, n);",
        "int g(int *x) { *x = 0; return 0; } @ $ n = g(&k); show(k);",
    ];
    assert_read(Language::C, false, &unread);
    assert_read(
        Language::Cxx,
        true,
        &["int *p; void g(const int &x) { p = (int *)&x; } @ g(k); $"],
    );
    assert_read(Language::Cxx, false, &["void g(int &x) { x = 0; } @ $ g(k); show(k);"]);
}

#[test]
fn a_template_is_followed_as_it_is_instantiated() {
    let is_read_with = |ty: &str| {
        let text = format!(
            "struct Log {{ void operator<<(int &); }}; template <class T> void f(T log) {{ int k = 0; \
             log << k; | #pragma omp target | k = 1; | }} | template void f({ty});"
        );
        is_read(&lower_c(Language::Cxx, &text, Default::default()))
    };
    assert_eq!(["Log", "int"].map(is_read_with), [true, false]);
}

fn lower_among(language: Language, text: &str, asked: &[&str], imported: Summaries) -> Lowered {
    let (mut unit, sources) = read_c(language, text, asked);
    unit.host_flow.imported = imported;
    let (plan, diagnostics) = rex_lowering::lower(unit, &sources, Default::default());
    Lowered::new(plan, diagnostics)
}

#[test]
fn a_file_gives_the_summaries_that_are_asked_for() {
    use ParameterUse::*;
    let text = "int *kept; void h(int *); static void own(int *x) {} void unasked(int *x) {} \
                | void g(int *a, int *b, int *c, int *d, int *e) { *a = *c; kept = d; h(e); }";
    let exchange = lower_among(Language::C, text, &["g", "own"], Summaries::new()).plan.summaries;
    let expected = vec![Replaces, Ignores, Reads, Keeps, Keeps];
    assert_eq!(exchange.given, [("g".into(), expected)].into());
    assert_eq!(exchange.wanted, ["h".into()].into());
}

#[test]
fn a_summary_serves_the_calls_of_the_same_function() {
    let is_read_with = |declared: &str, defined: &str| {
        let text = source(&format!("{declared} @ $ g(&k); show(k);"));
        let given = lower_among(Language::Cxx, defined, &["g"], Summaries::new());
        is_read(&lower_among(Language::Cxx, &text, &[], given.plan.summaries.given))
    };
    assert!(!is_read_with("void g(int *);", "typedef int T; void g(T *x) { *x = 0; }"));
    assert!(!is_read_with(
        "extern \"C\" void g(int *);",
        "extern \"C\" void g(int *x) { *x = 0; }"
    ));
    assert!(is_read_with("void g(int *);", "void g(long *x) { *x = 0; }"));
    assert!(is_read_with("void g(int *);", "namespace n { void g(int *x) { *x = 0; } }"));
    assert!(is_read_with("void g(int *);", "namespace { void g(int *x) { *x = 0; } }"));
}

#[test]
fn a_summary_is_wanted_only_if_it_might_matter() {
    let wanted = |case: &str| {
        let lowered = lower_c(Language::C, &source(case), Default::default());
        Vec::from_iter(lowered.plan.summaries.wanted)
    };
    assert_eq!(wanted("void g(int *); @ $ g(&k);"), ["g"]);
    assert_eq!(wanted("void g(int *); @ $ g(&n);"), [""; 0]);
}
