use rex_fortran::{Kinds, Settings};
use rex_ir::StmtKind;

use crate::outline;
use crate::support::{in_region, region, resolve_tree};

const VARIABLES: &str = "integer i, v(3); integer(8) n; real x, a(0:4, 3); real(8) d; complex z; \
    logical l, m(5, 3); character(6) s; real, allocatable :: b(:, :)";

/// The outline and type of an expression.
#[track_caller]
fn typed(text: &str) -> (String, String) {
    let resolved = region(VARIABLES, &format!("print *, {text}"));
    let unit = resolved.accepted();
    let StmtKind::Print(output) = &unit.regions[0].construct.body[0].kind else { panic!("{text}") };
    (outline::expr(unit, &output.items[0]), outline::ty(&output.items[0].ty))
}

#[test]
fn every_conversion_is_explicit() {
    for (text, tree, ty) in [
        ("i * x + d", "Add(r8(Multiply(r4(i), x)), d)", "r8"),
        ("i / 2 * x", "Multiply(r4(Divide(i, 2)), x)", "r4"),
        ("d * 0.1", "Multiply(d, r8(0.1_r4))", "r8"),
        ("d * 2", "Multiply(d, 2.0_r8)", "r8"),
        ("n + i", "Add(n, i8(i))", "i8"),
        ("z * d", "Multiply(c8(z), c8(d))", "c8"),
        ("x ** n", "Power(x, n)", "r4"),
        ("i ** x", "Power(r4(i), x)", "r4"),
        ("-x ** 2 ** i", "Negate(Power(x, Power(2, i)))", "r4"),
        ("(x + .5) + 1.", "Add((Add(x, 0.5_r4)), 1.0_r4)", "r4"),
        ("i < 1d-3 .or. l", "Or(Less(r8(i), 1.0e-3_r8), l)", "l4"),
        ("s // 'ab'", "Concatenate(s, 'ab')", "char*8"),
        ("iand(n, z'ff')", "iand(n, 255)", "i8"),
        ("dmax1(d, 0d0, dble(x))", "max(d, 0.0_r8, r8(x))", "r8"),
        ("amin0(i, 1, 2)", "r4(min(i, 1, 2))", "r4"),
        ("max1(x, x)", "i4(max(x, x))", "i4"),
        ("cmplx(d, i)", "cmplx(r4(d), r4(i))", "c4"),
        ("real(z * d)", "r8(Multiply(c8(z), c8(d)))", "r8"),
        ("nint(x, kind=8)", "nint(x)", "i8"),
        ("huge(i)", "2147483647", "i4"),
        ("z%im", "z.1", "r4"),
    ] {
        assert_eq!(typed(text), (tree.into(), ty.into()), "{text}");
    }
}

#[test]
fn array_values_have_their_shapes() {
    for (text, ty) in [
        ("a", "r4(0:4, 1:3)"),
        ("(a)", "r4(1:5, 1:3)"),
        ("real(a)", "r4(1:5, 1:3)"),
        ("a(4:0:-2, i)", "r4(1:3)"),
        ("a(v, :i)", "r4(1:3, 1:?)"),
        ("b + a", "r4(1:5, 1:3)"),
        ("sum(a, m)", "r4"),
        ("sum(a, dim=1)", "r4(1:3)"),
        ("maxloc(a)", "i4(1:2)"),
        ("matmul(transpose(a), b)", "r4(1:3, 1:?)"),
        ("spread(v, 1, 2)", "i4(1:2, 1:3)"),
        ("reshape(a, [3, 5])", "r4(1:3, 1:5)"),
        ("pack(a, m)", "r4(1:?)"),
        ("[v, (i, 2 * i, i = 1, 7, 3)]", "i4(1:9)"),
        ("transfer(d, v)", "i4(1:2)"),
        ("lbound(b, kind=8)", "i8(1:2)"),
    ] {
        assert_eq!(typed(text).1, ty, "{text}");
    }
    assert_eq!(typed("sum(a, m)").0, "sum(a, _, m)");
}

#[test]
fn only_simply_contiguous_sections_are_contiguous() {
    for (section, contiguous) in [
        (":, 2", true),
        (":, 1:2", true),
        ("1:2, i", true),
        ("1, :", false),
        ("1:2, :", false),
        ("::2, 1", false),
        ("v, 1", false),
    ] {
        let resolved = region(VARIABLES, &format!("print *, a({section})"));
        let value = resolved.accepted().regions[0].construct.body[0].exprs()[0];
        assert_eq!(
            value.ty.as_array().map(|array| array.contiguous),
            Some(contiguous),
            "{section}"
        );
    }
}

#[test]
fn default_kinds_follow_the_flags() {
    let text = in_region("real x; integer i; double precision d", "x = 0.1 * i\nd = 1d0 / x");
    let with = |flags: &[&'static str]| {
        let kinds = Kinds::from_flags(flags.iter().copied()).unwrap();
        resolve_tree(&[("a.f90", &text)], Settings { kinds, ..Settings::default() })
    };
    let wide = with(&["-fdefault-real-8", "-fdefault-double-8", "-fdefault-integer-8"]);
    assert_eq!(wide.code(), "x = Multiply(0.1_r8, r8(i)); d = Divide(1.0_r8, x)");
    assert_eq!(outline::ty(&wide.symbol("i").ty), "i8");
    with(&["-fdefault-real-8"]).refused(5, "cannot compute in real(16)");
}

#[test]
fn wrong_expressions_are_refused() {
    for (statement, message) in [
        ("x = a(1)", "has rank 2"),
        ("a = a(:, 1:2)", "shape"),
        ("x = a", "cannot be assigned to a scalar"),
        ("x = x + l", "not defined for real(4) and logical(4)"),
        ("l = i", "cannot be converted"),
        ("x = sqrt(i)", "`sqrt` does not take integer(4)"),
        ("x = sum(a, dim=3)", "between 1 and 2"),
        ("x = real(i, kind=i)", "must be an integer constant"),
        ("i = 3000000000", "too large"),
        ("call random_number(x)", "`random_number` cannot be used"),
    ] {
        region(VARIABLES, statement).refused(4, message);
    }
}
