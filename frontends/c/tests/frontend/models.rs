//! What text says of its elements and loops.

use rex_ir::visit::each_stmt;
use rex_ir::{StmtKind, print};

use crate::support::{Outcome, c, cxx, region};

const PRELUDE: &str = "#include <math.h>
    typedef struct { double x, y, *data; int n; union { int u; float v; }; int bit : 1; } S;
    typedef union { int i; float f; } U;
    static int at(int j, int i, int n) { return j * n + i; }
    static void add(double *to, double by) { if (by < 0) return; *to += by; }
    static int again(int n) { return n ? again(n - 1) : 0; }";
const PARAMETERS: &str = "double *a, double (*b)[8], S *s, U *u, int i, int j, int n, double m";

/// On one line.
fn model(outcome: &Outcome) -> String {
    let Some(model) = &outcome.fragments()[0].model else { return "none".into() };
    Vec::from_iter(print::model(outcome.unit(), model).split_whitespace()).join(" ")
}

#[track_caller]
fn check(translate: impl Fn(&str) -> Outcome, cases: &[(&str, &str)]) {
    let found = cases.iter().map(|(text, _)| (*text, model(&translate(text))));
    let wrong = Vec::from_iter(found.zip(cases).filter(|(found, case)| found.1 != case.1));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn in_c(body: &str) -> Outcome {
    c(&region(PRELUDE, PARAMETERS, body))
}

#[test]
fn a_model_names_each_element() {
    check(
        in_c,
        &[
            ("a[j * n + i] += b[j][i - 1];", "a[j * n + i] = a[j * n + i] + b[j][i - 1]"),
            ("*(a + i) = s[i].x + s->data[i << 1];", "a[i] = s[i].x + s[0].data[i * 2]"),
            ("a[at(j, i, n)] = m;", "a[j * n + i] = m"),
            (
                "double *row = a + j * n; j++; row[i] = 0;",
                "let row: i32 = j * n j = j + 1 a[i64(row) + i64(i)] = f64(0)",
            ),
            (
                "add(&a[i], m);",
                "let to: i32 = i let by: f64 = m { if by < f64(0) { } else { a[to] = a[to] + by } }",
            ),
            ("double *p = b[1]; *p = p[-8];", "b[1][0] = b[][i64(1) * 8_i64 + i64(-8)]"),
            ("a[n++] = 0;", "let before: i32 = n n = n + 1 a[before] = f64(0)"),
            ("n += m;", "n = i32(f64(n) + m)"),
            (
                "m = fmax(m, a[i]); m = a[j] > m ? a[j] : m;",
                "m = max(m, a[i]) if a[j] > m { m = a[j] }",
            ),
            (
                "for (int k = 0; k < s->n; k++) a[k] = 0;",
                "for k = 0 while < s[0].n { a[k] = f64(0) }",
            ),
            (
                "for (i = 0; i < n; i++) n--;",
                "{ i = 0 loop while i < n { { n = n + -1 } i = i + 1 } }",
            ),
        ],
    );
}

#[test]
fn text_that_may_hide_an_access_has_no_model() {
    let hidden = [
        "a++;",
        "double *p = a; p = a + 1; *p = 0;",
        "(i ? a : s->data)[0] = 0;",
        "((float *)a)[i] = 0;",
        "(&s->x)[1] = 0;",
        "s[0] = s[1];",
        "u[i].f = 0;",
        "s[i].v = 0;",
        "s[i].bit = 0;",
        "volatile double *p = a; p[i] = 0;",
        "a[i] = again(n);",
        "a[i] = modf(m, &a[0]);",
        "switch (i) { case 0: a[0] = 0; }",
    ];
    check(in_c, &hidden.map(|it| (it, "none")));
}

#[test]
fn a_model_follows_references_methods_and_templates() {
    let prelude = "template <class T> struct View {
            T *data; int n;
            T &operator()(int j, int i) const { return data[j * n + i]; }
            int size() const { return n; }
        };
        template <class T> T twice(const T &x) { return x + x; }
        struct Pair { double x, y; };";
    let parameters = "View<double> v, double *a, Pair *p, int i, int j";
    check(
        |body| cxx(&region(prelude, parameters, body)),
        &[
            ("v(j, i) = twice(a[v.size()]);", "v.data[j * v.n + i] = a[v.n] + a[v.n]"),
            ("double &r = a[i]; i++; r = 0;", "let r: i32 = i i = i + 1 a[r] = f64(0)"),
            ("Pair q = p[i]; p[j] = q;", "let q: Pair = p[i] p[j] = q"),
            ("double &r = i ? a[0] : a[1]; r = 0;", "none"),
            ("auto f = [&] { a[i] = 0; }; f();", "none"),
        ],
    );
}

#[test]
fn text_with_loops_has_parts() {
    let kinds = |body: &str| {
        let mut found = Vec::new();
        each_stmt(&in_c(body).fragments()[0].parts, &mut |part| {
            found.push(match &part.kind {
                StmtKind::Text(text) => text.text.to_string(),
                kind => format!("{kind:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
            });
        });
        found.join(" ")
    };
    let nest = "double t = 0; if (j) for (i = 0; i < n; i++) { int k = i; t += a[k]; } a[j] = t;";
    assert_eq!(kinds(nest), "Declare If Loop int k = i; t += a[k]; a[j] = t;");
    assert_eq!(kinds("for (i = 0; i < n; i++) if (a[i]) break;"), "Loop If Break");
    assert_eq!(kinds("for (i = 0; i < n; i++) i++;"), "Block i = 0; While i++;");
    assert_eq!(kinds("while (i < n) i++;"), "");
    assert_eq!(kinds("#pragma unroll\nfor (i = 0; i < 4; i++) a[i] = 0;"), "");
}
