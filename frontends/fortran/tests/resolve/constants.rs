use rex_ir::Storage;

use crate::outline;
use crate::support::{region, resolve};

/// The type and folded value of the constant `c`.
#[track_caller]
fn constant(declarations: &str) -> String {
    let resolved = region(declarations, "print *, c");
    let symbol = resolved.symbol("c");
    let Storage::Constant(value) = &symbol.storage else { panic!("{symbol:?}") };
    format!("{} {}", outline::ty(&symbol.ty), outline::expr(&resolved.unit, value))
}

#[test]
fn constants_are_folded_in_their_own_kinds() {
    for (declarations, value) in [
        ("real(selected_real_kind(12, 60)), parameter :: c = 0.10d0", "r8 0.10_r8"),
        ("real(8), parameter :: c = 0.1", "r8 0.10000000149011612_r8"),
        ("real(8), parameter :: c = 4 * atan(1d0)", "r8 3.141592653589793_r8"),
        ("real, parameter :: c = -1 / 3.", "r4 Negate(0.33333334_r4)"),
        ("real(8), parameter :: c = 10d0 ** (-5)", "r8 1e-5_r8"),
        ("real(8), parameter :: c = tanh(0.37d0 * 3 / 70)", "r8 0.015855813903344767_r8"),
        ("real(8), parameter :: c = exp(-1d300) + tanh(1d300) + 0.5d0 ** huge(1)", "r8 1.0_r8"),
        ("complex, parameter :: c = (1, 2) / (3, 4.)", "c4 cmplx(0.44_r4, 0.08_r4)"),
        ("real, parameter :: c = epsilon(1.)", "r4 1.1920929e-7_r4"),
        ("complex, parameter :: c = (1, 2) * (3, 4.)", "c4 cmplx(Negate(5.0_r4), 10.0_r4)"),
        ("integer(selected_int_kind(10)), parameter :: c = 2_8 ** 40 / (-7)", "i8 -157073089682"),
        ("parameter (k = modulo(-7, 3), c = k + ishft(-1, -28))", "r4 17.0_r4"),
        ("enum, bind(c); enumerator :: a = 4, b, c; end enum", "i4 6"),
        ("character(*), parameter :: c = trim('ab  ') // achar(67)", "char*3 'abC'"),
        ("logical, parameter :: c = 'a' == 'a  ' .and. digits(1.) == 24", "l4 true"),
        ("integer i; integer, parameter :: c(0:*) = [(i * i, i = 1, 3)]", "i4(0:2) [1, 4, 9]"),
        (
            "integer, parameter :: m(2, 2) = reshape([1, 2, 3, 4], [2, 2]), c(2) = m(2, :) * size(m)",
            "i4(1:2) [8, 16]",
        ),
        (
            "type t; integer :: a = 7; real :: b(2); end type; type(t), parameter :: k = t(b=1); real, parameter :: c(2) = k%a + k%b",
            "r4(1:2) [8.0_r4, 8.0_r4]",
        ),
        (
            "type t; integer :: k = selected_char_kind('Ascii ') + selected_char_kind('iso_10646'); end type; type(t), parameter :: v = t(); integer, parameter :: c = v%k",
            "i4 5",
        ),
        ("real(8), parameter :: c = (1 + 1e-25_16) - 1", "r8 1.0000000002821819e-25_r8"),
        (
            "real(10), parameter :: p = acos(-1._10); real(8), parameter :: c = sin(p)",
            "r8 Negate(5.016557612668332e-20_r8)",
        ),
        (
            "integer(8), parameter :: c = nint(sqrt(2.0_16) * 10.0_16 ** 18, 8)",
            "i8 1414213562373095049",
        ),
        (
            "real, parameter :: c = huge(1._16) * tiny(1._16) + epsilon(1._10) * 2._10 ** 63",
            "r4 5.0_r4",
        ),
        (
            "real(8), parameter :: c = 0.3_10 - 0.3d0 + (3.4e-1_10 - 0.34d0)",
            "r8 Negate(1.3308581667259567e-17_r8)",
        ),
        ("real, parameter :: c = transfer(-4194304, 1.)", "r4 Negate(NaN_r4)"),
        ("real, parameter :: c = transfer(int(z'7F800000'), 1.)", "r4 inf_r4"),
        (
            "type t; integer :: a = 7; character(kind=4) :: s = 4_'x'; end type; type, extends(t) :: u; real(16) :: q; integer :: b(2); end type; type(u), parameter :: k = u(q=1, b=[1, 2]), l = k; integer, parameter :: c = l%a * k%b(2)",
            "i4 14",
        ),
    ] {
        assert_eq!(constant(declarations), value, "{declarations}");
    }
}

#[test]
fn constants_that_have_no_value_are_refused_where_they_are_used() {
    for (declarations, message) in [
        ("integer, parameter :: c = 1 / 0", "cannot evaluate"),
        ("real, parameter :: c = transfer(-1, 1.)", "NaN with a payload"),
        ("integer, parameter :: c = b, b = c", "depends on itself"),
        ("integer i; integer, parameter :: c(*) = [(i, i = 1, 2000000000)]", "cannot evaluate"),
        ("integer, parameter :: c(100000, 100000) = 0", "cannot evaluate"),
    ] {
        region(declarations, "print *, c").refused(4, message);
        region(declarations, "print *, 1").accepted();
    }
}

#[test]
fn data_statements_give_initial_values() {
    let resolved = resolve(
        "module m
           integer :: a(2, 3), b, i
           data b, (a(1, i), i = 1, 3) / 9, 2*4, 5 /, a(2, 2:3) / 6, 7 /
           !$omp declare target(a, b)
         end",
    );
    let unit = resolved.accepted();
    let values =
        unit.globals.iter().map(|global| outline::expr(unit, global.initializer.as_ref().unwrap()));
    assert_eq!(values.collect::<Vec<_>>(), ["[4, 0, 4, 6, 5, 7]", "9"]);
}

#[test]
fn a_data_statement_needs_only_the_values_of_the_variable() {
    let resolved = resolve("module m\ndata text, n / 4habcd, 3 /\n!$omp declare target(n)\nend");
    assert_eq!(resolved.accepted().globals[0].initializer.as_ref().unwrap().as_integer(), Some(3));
}

#[test]
fn a_wide_constant_is_narrowed_before_the_device_sees_it() {
    let declarations = "real(16), parameter :: q(2) = [1, -2] / 3._16; real(8) x(2)";
    assert_eq!(
        region(declarations, "x(1) = q(2) * 2").code(),
        "x[1] = Negate(1.3333333333333333_r8)"
    );
    region(declarations, "x = q").accepted();
    region(declarations, "x = x * q(1)").refused(4, "cannot compute in real(16)");
}

#[test]
fn an_array_is_no_value_for_a_scalar() {
    for declarations in [
        "integer, parameter :: c = [1, 2]",
        "type t\ninteger :: a\nend type\ntype(t), parameter :: v = t([1, 2])\ninteger, parameter :: c = v%a",
    ] {
        let messages = region(declarations, "i = c").messages();
        assert!(messages[0].contains("has rank 1, where rank 0"), "{messages:?}");
    }
}
