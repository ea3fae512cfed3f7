//! Expressions, and the entry points for the text of clauses.

use rex_ir::{Code, Span};

use super::outline;
use crate::ast::{Expr, ExprKind, TypeKind};
use crate::syntax::{parse_expression, parse_statement, parse_type_spec};

fn parse(text: &str) -> Expr {
    parse_expression(text, Span::default())
        .unwrap_or_else(|error| panic!("{text}: {}", error.message))
}

/// With every operation in braces.
fn grouped(value: &Expr) -> String {
    match &value.kind {
        ExprKind::Unary { operator, operand } => format!("{{{operator}{}}}", grouped(operand)),
        ExprKind::Binary { operator, left, right } => {
            format!("{{{}{operator}{}}}", grouped(left), grouped(right))
        }
        _ => value.to_string(),
    }
}

#[test]
fn operators_group_as_in_gfortran() {
    for (text, expected) in [
        ("a - b - c", "{{a-b}-c}"),
        ("a ** b ** c", "{a**{b**c}}"),
        ("-a ** 2", "{-{a**2}}"),
        ("-a * b + c", "{{-{a*b}}+c}"),
        ("a * -b / c", "{{a*{-b}}/c}"),
        ("a ** -b * c", "{{a**{-b}}*c}"),
        ("a < -b + c", "{a<{{-b}+c}}"),
        ("a // b /= c", "{{a//b}/=c}"),
        (".not. a .EQ. b .and. c", "{{.not.{a==b}}.and.c}"),
        ("a .or. b .and. c .xor. d", "{{a.or.{b.and.c}}.neqv.d}"),
        (".inv. a ** 2 .dot. b + c", "{{{.inv.a}**2}.dot.{b+c}}"),
        ("1.eq.2.and.1.e1.lt.2.", "{{1==2}.and.{1.e1<2.}}"),
    ] {
        assert_eq!(grouped(&parse(text)), expected);
    }
}

#[test]
fn literals_keep_their_values_and_kinds() {
    assert_eq!(parse("1.5D-3").kind, ExprKind::Real { text: "1.5d-3".into(), kind: None });
    assert_eq!(parse("'it''s'").kind, ExprKind::Character { value: b"it's".into(), kind: None });
    for text in ["z'FF'", "b'11111111'", "O\"377\"", "'ff'x"] {
        assert_eq!(parse(text).kind, ExprKind::Boz(255));
    }
}

#[test]
fn an_expression_is_spelled_as_it_was_written() {
    for text in [
        "Grid%tile(t)%field(1:n:2, :, ::2, i + 1)",
        "f(x, Kind=wp, *10, %val(y))",
        "(1.0_dp, -.5e3) * (9223372036854775807_8)",
        "[real(8) :: (i * 2, j, i = 1, n, 2), 3]",
        "[character(len=2) :: 'a''b'(1:2), ascii_'c']",
        "[point :: ]",
        "a[1, 2]%b .and. .true._1",
    ] {
        assert_eq!(parse(text).to_string(), text);
    }
    assert_eq!(parse("(/ a/b, (/ (c) /) /)").to_string(), "[a / b, [(c)]]");
}

#[test]
fn faulty_expressions_are_errors() {
    for text in ["", "a +", "a b", "(a", "f(a,)", "'open", "(1, 2, 3)", "z'g'", "1_", "a % 1"] {
        assert_eq!(
            parse_expression(text, Span::default()).unwrap_err().code,
            Code::Syntax,
            "{text}"
        );
    }
}

#[test]
fn the_parts_of_declare_reduction() {
    let statement = |text| outline::block(&[parse_statement(text, Span::default()).unwrap()]);
    assert_eq!(statement("omp_out%x=max(omp_out%x,1)"), "omp_out%x = max(omp_out%x, 1)");
    assert_eq!(statement("merge_into(omp_out, omp_in)"), "call merge_into(omp_out, omp_in)");
    let ty = |text| parse_type_spec(text, Span::default()).unwrap();
    assert_eq!(ty("REAL(kind=8)").to_string(), "real(8)");
    for text in ["real8", "type(real8)"] {
        assert!(matches!(ty(text).kind, TypeKind::Derived { name, .. } if name.key == "real8"));
    }
}
