use rex_ir::Access::{self, Escape, None, Read, Write};

use crate::support::{Outcome, c, cxx, region};

/// The most that the first region does to a variable, and to what it points to.
fn access(outcome: &Outcome, name: &str) -> (Access, Access) {
    let uses = outcome.fragments().into_iter().flat_map(|fragment| &fragment.uses);
    let own = uses.filter(|each| outcome.unit()[each.symbol].name == name);
    own.fold((None, None), |(a, b), each| (a.max(each.access), b.max(each.pointee)))
}

#[test]
fn uses_are_precise_for_plain_accesses_and_escape_otherwise() {
    let prelude = "struct s { double *x; int n; }; void g(double *); double grid[4][4];";
    let cases = [
        ("y = a[1] + *(a + 1) + 1[a];", "a", (Read, Read)),
        ("*a++ = 0;", "a", (Write, Write)),
        ("y = a != 0;", "a", (Read, None)),
        ("g(a + 1);", "a", (Read, Escape)),
        ("double *q = &a[2]; *q = 0;", "a", (Read, Escape)),
        ("y = (long)a;", "a", (Read, Escape)),
        ("(y ? a : 0)[0] = 1;", "a", (Read, Write)),
        ("((int *)a)[0] = 1;", "a", (Read, Write)),
        ("y = p->x[p->n];", "p", (Read, Read)),
        ("p->x[0] += 1;", "p", (Read, Write)),
        ("struct s copy = *p;", "p", (Read, Escape)),
        ("y = grid[1][2];", "grid", (Read, None)),
        ("grid[1][2] = 0;", "grid", (Write, None)),
        ("g(grid[1]);", "grid", (Escape, None)),
        ("y = sizeof grid;", "grid", (None, None)),
        ("a[0] = &y != a;", "y", (Escape, None)),
        ("y = grid[0] != a;", "grid", (Escape, None)),
        ("g(&y);", "y", (Escape, None)),
    ];
    for (body, name, expected) in cases {
        let outcome = c(&region(prelude, "double a[], struct s *p, double y", body));
        assert_eq!(access(&outcome, name), expected, "{body}");
    }
}

#[test]
fn references_escape() {
    let prelude =
        "struct S { int n; void bump() { n++; } }; void set(int &x) { x = 1; } void get(int) {}";
    let body = "set(a[0]); int &r = b; s.bump(); get(d); (float &)e = 1; auto l = [&] { g = 1; };";
    let outcome = cxx(&region(prelude, "int *a, int b, S s, int d, int e, int g", body));
    let found = ["a", "b", "s", "d", "e", "g"].map(|name| access(&outcome, name));
    let [a, b, s, d, e, g] = found;
    assert_eq!(
        [a, b, s, d, e],
        [(Read, Escape), (Escape, None), (Escape, None), (Read, None), (Write, None)]
    );
    assert!(g.0 >= Write);
}

#[test]
fn c_is_respelled_as_cxx() {
    let prelude =
        "#include <math.h>\n#include <stdlib.h>\nenum e { A, B }; struct p { int x, y; };";
    let cases = [
        ("x = sqrt(x) + sqrtf(x);", "x = sqrt((double)x) + sqrtf(x);"),
        ("x = abs(x + 1);", "x = abs((int)(x + 1));"),
        ("int *restrict new = v;", "int *__restrict__ new_ = (int *)v;"),
        ("int *p = NULL; v = p;", "int *p = NULL; v = p;"),
        ("enum e a = B, b = 1;", "enum e a = B, b = (enum e)1;"),
        ("x = sizeof 'a';", "x = sizeof(int);"),
        ("struct p p = {.y = x};", "struct p p = {{}, (int)x};"),
        ("x = RAND_MAX + M_PI;", "x = 2147483647 + M_PI;"),
    ];
    for (body, expected) in cases {
        assert_eq!(c(&region(prelude, "float x, void *v", body)).text(), expected);
    }
}

#[test]
fn a_parameter_of_variable_length_is_flat() {
    let prelude = "static double at(int n, int m, double a[n][m]) { return a[1][n - 1]; }";
    let outcome = c(&region(prelude, "int n, double a[n][n]", "a[0][0] = at(n, n, a);"));
    assert_eq!(outcome.text(), "a[0][0] = at(n, n, a.data);");
    let procedure = &outcome.unit().procedures[0];
    assert_eq!(procedure.heading, Some("double at(int n, int m, double *a)".into()));
    let rex_ir::StmtKind::Text(body) = &procedure.body[0].kind else { panic!() };
    assert_eq!(body.text.to_string(), "return a[(long)1 * m + (n - 1)];");
}

#[test]
fn built_in_bit_counts_become_cudas() {
    let body = "x = __builtin_popcount(x) + __builtin_clzl(y);";
    assert_eq!(
        c(&region("", "unsigned x, unsigned long y", body)).text(),
        "x = __popc(x) + __clzll(y);"
    );
}
