//! OpenACC's directives, and OpenMP's beside them.

use rex_c::Options;
use rex_ir::directives::{ClauseKind, Followed, Leaf};
use rex_ir::visit::each_stmt;
use rex_ir::{Code, Stmt, StmtKind};

use crate::support::{Outcome, translate_by};

fn following(followed: Followed, name: &str, source: &str) -> Outcome {
    translate_by("gcc", &[(name, source.as_bytes())], &[], |file, options, files| {
        let options = Options { followed, ..options.clone() };
        rex_c::translate(file, &options, files, |translation, _| translation)
    })
}

fn acc(source: &str) -> Outcome {
    following(Followed::OpenAcc, "a.c", source)
}

fn names(outcome: &Outcome) -> Vec<String> {
    let unit = outcome.unit();
    unit.regions.iter().map(|it| it.construct.directive.name(unit.language)).collect()
}

fn removed_lines(outcome: &Outcome) -> Vec<u32> {
    let mut lines =
        Vec::from_iter(outcome.unit().removed.iter().map(|it| outcome.sources.line(*it)));
    lines.sort();
    lines
}

#[test]
fn macros_are_replaced_in_directives_that_are_followed() {
    let source = r#"#define ALL(x) x[0:N]
        #define N 8
        #define OFFLOAD _Pragma("acc parallel loop copy(ALL(a))")
        void f(int *a) {
            OFFLOAD for (int i = 0; i < N; i++) a[i] = i;
        }"#;
    let outcome = acc(source);
    let copied = outcome.unit().regions[0].construct.directive.items(ClauseKind::Copy);
    assert_eq!(Vec::from_iter(copied.filter_map(|it| it.spelling.as_deref())), ["a[0:8]"]);
    let passed = following(Followed::OpenMp, "a.c", source);
    assert!(passed.unit().directives.is_empty());
    assert_eq!(passed.translation.openacc.map(|it| passed.sources.line(it)), Some(5));
}

#[test]
fn openmp_is_a_comment_where_it_describes_device_code() {
    let source = "void f(int *a, int n) {
        #pragma omp target data map(undeclared)
        #pragma acc data copy(a[:n])
        {
            #pragma omp parallel for
            #pragma acc parallel loop
            for (int i = 0; i < n; i++)
                if (i) do a[i]++; while (0); else
                #pragma omp atomic
                a[0]++;
            #pragma omp parallel for
            for (int i = 0; i < n; i++) a[i] = 0;
            #pragma omp parallel
            {
                #pragma omp for
                #pragma acc kernels
                for (int i = 0; i < n; i++) a[i] = 1;
            }
            #pragma omp parallel
            {
                #pragma acc kernels
                #pragma omp for
                for (int i = 0; i < n; i++) a[i] = 2;
            }
        }
    }";
    let outcome = acc(source);
    assert_eq!(names(&outcome), ["data", "parallel loop", "kernels", "kernels"]);
    assert_eq!(removed_lines(&outcome), [2, 5, 9, 13, 15, 19, 22]);
}

#[test]
fn a_routine_keeps_openmp_for_the_host_alone() {
    let outcome = acc("#pragma acc routine vector
        void clear(int *a) {
            #pragma omp parallel for
            #pragma acc loop vector
            #pragma omp simd
            for (int i = 0; i < 9; i++) a[i] = 0;
        }
        void f(int *a) {
            #pragma acc parallel
            clear(a);
        }");
    let mut leaves = Vec::new();
    each_stmt(&outcome.unit().procedures[0].body, &mut |statement| {
        if let StmtKind::Construct(construct) = &statement.kind {
            leaves.extend(construct.directive.leaves.clone());
        }
    });
    assert_eq!(leaves, [Leaf::AccRoutine, Leaf::AccLoop]);
    assert_eq!(removed_lines(&outcome), [1, 4]);
}

#[test]
fn one_loop_cannot_be_shared_out_twice() {
    let source = |first: &str, second: &str| {
        format!(
            "void f(int *a) {{\n#pragma {first}\n#pragma {second}\nfor (int i = 0; i < 9; i++) a[i] = 0; }}"
        )
    };
    let lines = |it: Outcome| Vec::from_iter(it.errors().iter().map(|it| it.0));
    assert_eq!(lines(acc(&source("omp for", "acc parallel loop"))), [2]);
    for (first, second) in [("acc kernels", "omp target loop"), ("omp target", "acc kernels")] {
        assert_eq!(lines(following(Followed::Both, "a.c", &source(first, second))), [3]);
    }
}

#[test]
fn only_a_loop_with_a_known_count_is_taken_apart() {
    let is_counted = |clauses: &str, statement: &str| {
        let outcome = acc(&format!(
            "void f(int *a, int n) {{\n#pragma acc serial loop {clauses}\n{statement}\n}}"
        ));
        let body = &outcome.unit().regions[0].construct.body;
        matches!(body[..], [Stmt { kind: StmtKind::Loop(_), .. }])
    };
    assert!(is_counted("seq", "for (int i = 0; i < n; i++) { if (a[i]) continue; a[i] = 1; }"));
    assert!(!is_counted("seq", "for (int i = 0; i < n; i++) if (a[i]) n--;"));
    assert!(!is_counted("", "for (int i = 0; i < n; i++) if (a[i]) break;"));
    assert!(!is_counted("", "for (int i = 1; i < n; i *= 2) a[i] = 0;"));
    assert!(!is_counted("seq", "for (int i = 0; i < a[0]; i++) a[0]--;"));
    assert!(!is_counted("seq", "while (n--) a[n] = 0;"));
}

#[test]
fn a_bound_function_stands_in_on_the_device() {
    let outcome = acc(r#"#include <stdio.h>
        int on_host(int n) { return fputs("host", stdout); }
        #pragma acc routine(on_host) seq bind("on_device")
        void f(int *a) {
            #pragma acc serial
            a[0] = on_host(1);
        }
        int on_device(int n) { return n; }"#);
    assert_eq!(outcome.text(), "a[0] = on_device(1);");
    assert_eq!(Vec::from_iter(outcome.unit().procedures.iter().map(|it| &*it.name)), ["on_device"]);
}

#[test]
fn no_binding_is_lost() {
    let region = "void f(double *a) {\n#pragma acc serial\na[0] = cos(a[0]); }";
    let library = acc(&format!(
        "#include <math.h>\ndouble own(double x) {{ return x; }}
        #pragma acc routine(cos) bind(own)\n{region}"
    ));
    assert_eq!(library.text(), "a[0] = own(a[0]);");
    let lambda = "auto one = [] { return 1; };\n#pragma acc routine(one) bind(two)";
    assert_eq!(following(Followed::OpenAcc, "a.cpp", lambda).errors()[0].0, 2);
}

#[test]
fn another_files_gang_routine_is_called_by_every_gang() {
    let errors = |clause: &str| {
        let source = format!(
            "#pragma acc routine gang\nvoid raise(double *);\nvoid f(double *a) {{
            #pragma acc parallel loop {clause}\nfor (int i = 0; i < 9; i++) raise(a + i); }}"
        );
        acc(&source).errors().len()
    };
    assert_eq!((errors(""), errors("seq")), (1, 0));
}

#[test]
fn declare_lasts_as_long_as_its_variables() {
    let outcome = acc("double table[8], *heap, *resident; const int fixed[2] = {1, 2};
        #pragma acc declare copyin(fixed) create(table) link(heap) deviceptr(resident)
        int f(double *a) {
            static double kept[4];
            #pragma acc declare create(kept)
            #pragma acc declare copy(a[:4])
            if (a[0]) return 1;
            #pragma acc serial present(fixed)
            a[0] = resident[0] + fixed[1];
        }");
    assert_eq!(names(&outcome), ["enter data", "declare", "serial"]);
    let unit = outcome.unit();
    let [_, declare, serial] = [0, 1, 2].map(|it| &unit.regions[it].construct);
    assert_eq!(declare.placement.whole.end, serial.placement.whole.end);
    assert!(declare.directive.has_leaf(Leaf::AccDeclare));
    assert_eq!(serial.directive.items(ClauseKind::Deviceptr).count(), 1);
    assert_eq!(serial.directive.items(ClauseKind::Present).count(), 0);
    let globals = unit.globals.iter().map(|it| (&*it.device_name, it.link));
    assert_eq!(Vec::from_iter(globals), [("table", false), ("heap", true)]);
}

#[test]
fn a_linked_variable_of_another_file_is_known_where_it_is_mapped() {
    let outcome = acc("extern double mapped[8], other[8]; double get(int);
        #pragma acc declare link(mapped, other)
        void f(double *a) {
            #pragma acc serial copyin(mapped)
            a[0] = get(0);
        }");
    assert_eq!(
        Vec::from_iter(outcome.unit().globals.iter().map(|it| &*it.device_name)),
        ["mapped"]
    );
}

#[test]
fn misplaced_directives_are_refused() {
    let outcome = acc("int g[4];
        #pragma acc declare copy(g)
        #pragma acc update device(g)
        void f(int *a, int n) {
            if (n) goto inside;
            #pragma acc declare copy(a[:n])
        inside:
            #pragma acc paralel
            a[0] = 1;
        }");
    let errors = Vec::from_iter(outcome.errors().iter().map(|it| (it.0, it.1)));
    let expected =
        [(2, Code::Clause), (3, Code::Structure), (5, Code::Structure), (8, Code::Directive)];
    assert_eq!(errors, expected);
    let entered = acc("void f(int *a, int n) {
            switch (n) {
            #pragma acc declare copy(a[:n])
            case 1: a[0] = 1;
            }
        }");
    assert_eq!(Vec::from_iter(entered.errors().iter().map(|it| it.0)), [4]);
}

#[test]
fn a_vector_loop_that_calls_a_lambda_stays_text() {
    let source = "template <class Body> void each(Body body) {
            #pragma acc loop vector
            for (int i = 0; i < 9; i++) body(i);
        }
        void f(int *a) {
            #pragma acc serial
            each([&](int i) { a[i] = i; });
        }";
    let declarations = following(Followed::OpenAcc, "a.cpp", source).declarations();
    assert!(declarations.iter().any(|it| it.contains("i++) body(i);")), "{declarations:?}");
}
