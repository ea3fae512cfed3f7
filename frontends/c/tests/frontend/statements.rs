use rex_ir::{AtomicOperation, AtomicOperator, Captured, LoopTest, Stmt, StmtKind};

use crate::support::{c, region};

/// The kinds of statements, with those inside them in brackets.
fn outline(body: &[Stmt]) -> String {
    let one = |statement: &Stmt| {
        let debug = format!("{:?}", statement.kind);
        let name = debug.split(|it: char| !it.is_alphabetic()).next().unwrap().to_string();
        let blocks = statement.blocks().into_iter().filter(|block| !block.is_empty());
        name + &blocks.map(|block| format!("[{}]", outline(block))).collect::<String>()
    };
    body.iter().map(one).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_directive_takes_one_statement_and_leaves_the_else() {
    let source = "void f(int x) {\nif (x)\n#pragma omp target\nx = 1;\nelse x = 2;\n}\n";
    let outcome = c(source);
    let whole = outcome.unit().regions[0].construct.placement.whole;
    assert_eq!(&source[whole.range()], "#pragma omp target\nx = 1;");
}

#[test]
fn only_what_stands_among_directives_has_structure() {
    let body = "int t = 0;\nif (x) t++;\nwhile (x--) {\n// note\nif (t) break;\n#pragma omp parallel\n{ int u = t; }\n}";
    let outcome = c(&region("", "int x", body));
    let found = outline(&outcome.unit().regions[0].construct.body);
    assert_eq!(found, "Declare Text While[Comment If[Break] Construct[Text]]");
}

#[test]
fn every_canonical_form_gives_a_test_and_a_step() {
    let cases = [
        ("int i = 0; i < n; i++", LoopTest::Less, "1"),
        ("k = n; 0 <= k; --k", LoopTest::GreaterEqual, "-1"),
        ("k = 0; k != n; k = 2 + k", LoopTest::NotEqual, "2"),
        ("k = 9; k > 0; k = k - n", LoopTest::Greater, "-(long)(n)"),
        ("int *p = a; p <= a + n; p += 3", LoopTest::LessEqual, "3"),
    ];
    for (header, test, step) in cases {
        let outcome = c(&format!(
            "void f(unsigned n, long k, int *a) {{\n#pragma omp target parallel for\nfor ({header}) ;\n}}"
        ));
        let StmtKind::Loop(nest) = &outcome.unit().regions[0].construct.body[0].kind else {
            panic!()
        };
        assert_eq!((nest.control.test, nest.control.step.spelling.as_deref()), (test, Some(step)));
    }
}

#[test]
fn inner_loops_are_structured_when_a_directive_could_take_them() {
    let cases = [
        ("", "for (int j = 0; j < n; j++) a[j] = i;", "Loop[Loop[Text]]"),
        ("", "for (int j = 0; j < n; j++) j += a[j];", "Loop[Text]"),
        (
            "collapse(2)",
            "{ int t = i; for (int j = 0; j < n; j++) a[j] = t; }",
            "Loop[Declare Loop[Text]]",
        ),
    ];
    for (clause, body, expected) in cases {
        let outcome = c(&format!(
            "void f(int n, int *a) {{\n#pragma omp target parallel for {clause}\nfor (int i = 0; i < n; i++) {body}\n}}"
        ));
        assert_eq!(outline(&outcome.unit().regions[0].construct.body), expected);
    }
}

#[test]
fn atomic_forms() {
    use AtomicOperator::{Add, Max, Min, Subtract};
    use Captured::{After, Before, OnFailure};
    let cases = [
        ("", "x = e - x;", Some((Subtract, true)), None),
        ("capture", "v = x++;", Some((Add, false)), Some(Before)),
        ("capture", "v = x -= e;", Some((Subtract, false)), Some(After)),
        ("capture", "{ v = x; x = e; }", None, Some(Before)),
        ("compare", "x = x < e ? e : x;", Some((Max, false)), None),
        ("compare capture", "{ if (e < x) { x = e; } v = x; }", Some((Min, false)), Some(After)),
        (
            "compare capture",
            "{ r = x == e; if (r) { x = 1; } else { v = x; } }",
            None,
            Some(OnFailure),
        ),
    ];
    for (clauses, statement, update, captured) in cases {
        let body = format!("#pragma omp atomic {clauses}\n{statement}");
        let outcome = c(&region("", "int x, int v, int e, int r", &body));
        let unit = outcome.unit();
        let StmtKind::Construct(construct) = &unit.regions[0].construct.body[0].kind else {
            panic!()
        };
        let atomic = construct.atomic.as_ref().unwrap();
        let found = match atomic.operation {
            AtomicOperation::Update { operator, reversed, .. } => Some((operator, reversed)),
            _ => None,
        };
        assert_eq!(unit[atomic.target.as_variable().unwrap()].name, "x");
        assert_eq!(
            (found, atomic.capture.as_ref().map(|it| it.1)),
            (update, captured),
            "{statement}"
        );
    }
}

#[test]
fn list_items_are_typed_and_constants_folded() {
    let outcome = c(
        "enum { K = 3 }; struct s { int n; float *x; };\nvoid f(struct s *p) {\n#pragma omp target update to(p->x[K + 1:p->n])\n}",
    );
    let directive = &outcome.unit().regions[0].construct.directive;
    let item = directive.clauses[0].items().next().unwrap();
    let [base, lower, length] = item.operands()[..] else { panic!() };
    assert_eq!(item.ty, rex_ir::Type::Real { bytes: 4 });
    assert!(matches!(base.kind, rex_ir::ExprKind::Member { field: 1, .. }));
    assert_eq!((lower.as_integer(), length.spelling.as_deref()), (Some(4), Some("p->n")));
}
