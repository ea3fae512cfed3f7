//! The same for the user's own text, in C and C++.

use rex_ir::{Language, StmtKind, visit};

use crate::schedule::places;
use crate::support::{Lowered, lower_c};

const PRELUDE: &str = "#include <math.h>
    #include <assert.h>
    #include <stddef.h>
    #include <stdio.h>
    #include <omp.h>
    #define AT(j, i) ((j) * n + (i))
    typedef struct { double *data, *__restrict in, *__restrict out; int n; } Grid;
    typedef struct { double x, y; } Point;
    static long at(int j, int i, int n) { return (long)j * n + i; }
    static void add(double *to, double by) { *to += by; }
    double g[64][1024];
    #ifdef __cplusplus
    template <class T> struct View {
        T *data; int n;
        T &operator()(int j, int i) const { return data[j * n + i]; }
    };
    #else
    typedef int View;
    #endif";

/// Lines are separated by `|`.
fn region(language: Language, text: &str) -> Lowered {
    let view = if language == Language::C { "View" } else { "View<double>" };
    let text = format!(
        "{PRELUDE}\nvoid f(double *a, double *b, double *y, double **rows, Grid *s, Point *p, \
         int *ends, int n, int m, unsigned un, size_t zn, {view} v) {{\nint i, k; double t;\n{}\n}}",
        text.replace(" | ", "\n")
    );
    let lowered = lower_c(language, &text, Default::default());
    assert!(!lowered.diagnostics.iter().any(|it| it.is_error()), "{:?}", lowered.diagnostics);
    lowered
}

fn under(language: Language, directive: &str, body: &str) -> Lowered {
    region(
        language,
        &format!("#pragma omp target {directive} | for (int j = 0; j < m; j++) {{ | {body} | }}"),
    )
}

#[track_caller]
fn check(language: Language, directive: &str, expected: &str, bodies: &[&str]) {
    let found = bodies.iter().map(|body| (body, places(&under(language, directive, body))));
    let wrong = Vec::from_iter(found.filter(|it| it.1 != expected));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const ASSERTING: &str =
    "for (int i = 0; i < n; i++) { assert(b[i] > 0 && \"positive\"); a[j * n + i] /= b[i]; }";
const COMBINED: &str = "teams distribute parallel for";

#[test]
fn each_spelling_of_an_independent_loop_runs_along_x() {
    let bodies = [
        "for (int i = 0; i < n; i++) a[j * n + i] += b[j * n + i];",
        "for (i = 0; i < n; i++) { k = AT(j, i); t = b[k]; a[k] += t * t; }",
        "for (size_t i = 0; i < zn; i++) *(a + j * zn + i) += 1;",
        "for (unsigned i = 0; i < un; i++) a[j * un + i] += b[j * un + i + 1];",
        "for (int i = n - 1; i >= 0; i--) add(&a[at(j, i, n)], sqrt(b[at(j, i, n)]));",
        "for (int i = 1; i < 1024; i++) g[j][i] = g[j - 1][i - 1];",
        "for (int i = 0; i < n; i++) p[j * n + i].x = p[j * n + i + 1].y;",
        "for (int i = 0; i < n; i++) rows[j][i] *= 2;",
        "double *row = g[j]; for (int i = 0; i < 1024; i++) row[i] += row[i - 1024];",
        ASSERTING,
        "for (int i = 0; i < s->n; i++) s->data[j * s->n + i] *= 2;",
        "for (int i = 0; i < n; i++) s->out[j * n + i] = s->in[j * n + i + 1];",
        "double *row = a + j * n, *up = row - n; for (int i = 0; i < n; i++) row[i] = up[i];",
        "t = y[j]; y[j] = 0; for (int i = 0; i < n; i++) { if (t < 0) continue; a[j * n + i] = t; }",
        "for (int i = ends[j]; i < ends[j + 1]; i++) a[i] *= 2;",
        "double sum = 0; | #pragma omp simd reduction(+: sum) | for (int i = 0; i < n; i++) sum += b[j * n + i]; | y[j] = sum;",
        "double most = -INFINITY; for (int i = 0; i < n; i++) most = fmax(most, b[j * n + i]); y[j] = most;",
    ];
    check(Language::C, COMBINED, "j:y i:x", &bodies);
    let cxx = [
        ASSERTING,
        "for (int i = 0; i < v.n; i++) v(j, i) *= 2;",
        "for (int i = 0; i < n; i++) { double &x = a[j * n + i]; x = x * x; }",
    ];
    check(Language::Cxx, COMBINED, "j:y i:x", &cxx);
}

#[test]
fn a_promise_covers_text_that_has_no_model() {
    let body = "#pragma omp loop | for (int i = 0; i < n; i++) a[j * n + i] = modf(b[i], &b[i]);";
    check(Language::C, "teams loop", "j:y i:x", &[body]);
}

#[test]
fn a_dependence_or_a_loop_that_does_not_count_stays_in_order() {
    let bodies = [
        "for (int i = 1; i < n; i++) a[j * n + i] += a[j * n + i - 1];",
        "double *row = a + j * n, *next = row + 1; for (int i = 0; i < n; i++) next[i] = row[i];",
        "for (int i = 0; i < n; i++) rows[j][i] = rows[j + 1][i + 1];",
        "for (int i = 0; i < n; i++) s->data[j * n + i] = s->in[j * n + i + 1] + rows[0][i];",
        "for (int i = 0; i < n; i++) a[j * n + (unsigned char)i] += 1;",
        "for (unsigned i = 0; i < un; i++) a[j * un + i * 65536] += 1;",
        "for (size_t i = zn - 1; i < zn; i--) a[j * zn + i] = 0;",
        "for (unsigned i = 0; i < un; i += 3) a[j * un + i] = 0;",
        "for (int i = 0; i < ends[j]; i++) ends[j * n + i] = 0;",
        "for (int i = 0; i < n; i++) a[j * n + i] = modf(b[i], &b[i]);",
        "for (int i = 0; i < n; i++) a[j * n + i] = omp_get_thread_num();",
        "for (int i = 0; i < n; i++) printf(\"%g\", a[j * n + i]);",
        "double sum = 0; for (int i = 0; i < n; i++) sum += b[j * n + i]; y[j] = sum;",
        "int all = 5; for (int i = 0; i < n; i++) all = all && b[j * n + i]; y[j] = all;",
        "double w[2], *q = j ? w : y; for (int i = 0; i < n; i++) { w[0] = i; a[j * n + i] = w[0]; } y[j] = *q;",
        "for (int i = 0; i < n; i++) { assert(a[j * n + i + 1] == 0); a[j * n + i] = 1; }",
        "double *row = g[j], *up = &g[j - 1][0]; for (int i = 0; i < n; i++) row[i] = up[i + 1023];",
        "double *row = g[j]; for (int i = 0; i < n; i++) row[i - 1023] = g[j - 1][i];",
        "for (int i = 100; i < 50; i += m) a[j * n + i] = 0;",
        "for (int i = 0; i < (int)*y; i++) a[j * n + i] = 0;",
        "double most = NAN; for (int i = 0; i < n; i++) most = fmax(most, b[j * n + i]); y[j] = most;",
    ];
    check(Language::C, COMBINED, "j:x i:-", &bodies);
}

#[test]
fn text_stays_whole_unless_one_of_its_loops_moves() {
    let is_apart = |body: &str| {
        let lowered = under(Language::C, COMBINED, body);
        visit::any_stmt(&lowered.kernel().body, &|it| matches!(it.kind, StmtKind::Declare { .. }))
    };
    assert!(is_apart("int at = j * n; for (int i = 0; i < n; i++) a[at + i] = 0;"));
    assert!(!is_apart("int at = j * n; for (int i = 0; i < n; i++) a[at] += i;"));
}

#[test]
fn the_index_with_unit_stride_runs_along_x() {
    for (ty, n) in [("int", "n"), ("unsigned", "un"), ("size_t", "zn")] {
        let each = |it| format!("for ({ty} {it} = 0; {it} < {n}; {it}++)");
        let loops = ["i", "j", "k"].map(each).join(" ");
        let body = format!("a[(k * {n} + j) * {n} + i] += 1;");
        let text = format!("#pragma omp target teams loop collapse(3) | {loops} {body}");
        assert!(places(&region(Language::C, &text)).starts_with("i:x"), "{ty}");
    }
}

#[test]
fn a_stage_never_has_two_variables_of_one_name() {
    let kernels = |name: &str| {
        let body = format!(
            "int all = n * m; int {name} = all / 2; for (int i = 0; i < {name}; i++) a[i] = 0;"
        );
        region(Language::C, &format!("#pragma omp target | {{ {body} }}")).plan.kernels.len()
    };
    assert_eq!((kernels("half"), kernels("n")), (2, 1));
}

#[test]
fn one_lane_keeps_the_order_and_the_limit_where_pointers_overlap() {
    let nest =
        "for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) a[(j * n + k) * n + i] = b[k];";
    let lowered = under(Language::C, COMBINED, nest);
    let lanes = lowered.kernel().geometry.axes.first().into_iter().flatten();
    let order = Vec::from_iter(lanes.map(|it| lowered.plan.unit[it.variable].name.as_str()));
    assert_ne!(order, ["k", "i"]);
    let limit = "void f(int *a, int *count, int m) { | #pragma omp target teams distribute parallel for | \
        for (int j = 0; j < m; j++) for (int i = 0; i < *count; i++) a[j * 999 + i] = 1; }";
    assert_eq!(places(&lower_c(Language::C, limit, Default::default())), "j:x i:-");
}
