//! Reals of more than 8 bytes. A GPU has none, but constants are often worked out in them.

use dashu_float::round::mode::HalfEven;
use dashu_float::{Context, FBig, Repr};
use rex_ir::{BinaryOp, Intrinsic, Type};

use super::Value;
use super::rounded::{Kind, Number, exact};

/// The binary exponents of both wide kinds, without their subnormal numbers.
const EXPONENTS: std::ops::RangeInclusive<isize> = -16381..=16384;

/// These many decimal digits read back as the same number, in any kind.
const DECIMAL_DIGITS: usize = 40;

/// Past this, a function or a power may need any amount of time and memory.
const LARGEST_ARGUMENT: f64 = 1e4;

/// `significand * 2^power`, exactly.
pub(crate) fn scaled(significand: u128, power: isize) -> Option<Number> {
    let is_in_range = power.abs() <= 2 * EXPONENTS.end();
    is_in_range.then(|| Number::from_parts(significand.into(), power))
}

/// The digits of a literal with the magnitude of a number.
pub(crate) fn digits(number: &Number) -> String {
    let decimal = number.clone().with_base_and_precision::<10>(DECIMAL_DIGITS).value();
    let digits = decimal.repr().significand().to_string();
    let digits = digits.trim_start_matches('-');
    let exponent =
        if digits == "0" { 0 } else { decimal.repr().exponent() + digits.len() as isize - 1 };
    format!("{}.{:0<1}e{exponent}", &digits[..1], &digits[1..])
}

pub(super) fn parse(digits: &str, bytes: u8) -> Option<Value> {
    let decimal: FBig<HalfEven, 10> = digits.parse().ok()?;
    let (whole, exponent) = decimal.into_repr().into_parts();
    (exponent.abs() <= *EXPONENTS.end()).then_some(())?;
    // The library's own change of base may be off in the last bit.
    let fives = Repr::<2>::new(5.into(), 0).significand().pow(exponent.unsigned_abs());
    match exponent {
        0.. => rounded(Repr::new(whole * fives, exponent), bytes),
        _ => quotient(&Repr::new(whole, exponent), &Repr::new(fives, 0), bytes),
    }
}

fn rounded(exact: Repr<2>, bytes: u8) -> Option<Value> {
    let number = Number::from_repr(exact, Context::new(0));
    checked(number.with_precision(Kind::new(bytes).0.precision()).value())
}

/// It is worked out past the last bit, and one more bit says whether anything remains.
fn quotient(x: &Repr<2>, y: &Repr<2>, bytes: u8) -> Option<Value> {
    let divisor = Some(y.significand()).filter(|it| !it.is_zero())?;
    let shift = Kind::new(bytes).0.precision() + y.digits() + 2;
    let dividend = x.significand() << shift;
    let rest = (&dividend % divisor).signum() * divisor.signum();
    let exponent = x.exponent() - y.exponent() - shift as isize - 1;
    rounded(Repr::new(((dividend / divisor) << 1) + rest, exponent), bytes)
}

/// The nearest number of a wide kind.
pub(super) fn widen(value: &Value, bytes: u8) -> Option<Value> {
    let repr = match value {
        Value::Integer(n) => Repr::new((*n).into(), 0),
        Value::Real(x) | Value::Complex(x, _) => exact(*x)?,
        Value::Wide(x) => x.repr().clone(),
        _ => return None,
    };
    rounded(repr, bytes)
}

/// The value in a type that is not wide.
pub(super) fn narrow(number: &Number, to: &Type) -> Option<Value> {
    match to.element() {
        Type::Integer { .. } => Value::Integer(number.trunc().to_int().value().try_into().ok()?),
        Type::Real { bytes: 4 } | Type::Complex { bytes: 4 } => {
            Value::Real(number.to_f32().value().into())
        }
        _ => Value::Real(number.to_f64().value()),
    }
    .convert(to)
}

fn checked(number: Number) -> Option<Value> {
    let exponent = number.repr().exponent() + number.repr().digits() as isize;
    (number.repr().is_finite() && EXPONENTS.contains(&exponent)).then_some(Value::Wide(number))
}

pub(super) fn binary(operator: BinaryOp, x: &Number, right: &Value, bytes: u8) -> Option<Value> {
    let Value::Wide(y) = widen(right, bytes)? else { return None };
    let size = || y.to_f64().value() * x.to_f64().value().abs().ln();
    let (unlimited, x, y) = (Context::<HalfEven>::new(0), x.repr(), y.repr());
    let result = match operator {
        BinaryOp::Add => unlimited.add(x, y),
        BinaryOp::Subtract => unlimited.sub(x, y),
        BinaryOp::Multiply => unlimited.mul(x, y),
        BinaryOp::Divide => return quotient(x, y, bytes),
        BinaryOp::Power if size().abs() <= LARGEST_ARGUMENT => Kind::new(bytes).0.powf(x, y, None),
        _ => return None,
    };
    rounded(result.ok()?.value().into_repr(), bytes)
}

pub(super) fn function(intrinsic: Intrinsic, x: &Number, bytes: u8) -> Option<Value> {
    let (kind, rough) = (Kind::new(bytes), x.to_f64().value());
    checked(match intrinsic {
        Intrinsic::Abs if rough.is_sign_negative() => -x.clone(),
        Intrinsic::Abs => x.clone(),
        Intrinsic::Aint => x.trunc(),
        Intrinsic::Anint | Intrinsic::Nint => x.round(),
        Intrinsic::Floor => x.floor(),
        Intrinsic::Ceiling => x.ceil(),
        Intrinsic::Sqrt => kind.0.sqrt(x.repr()).ok()?.value(),
        _ if rough.abs() > LARGEST_ARGUMENT => return None,
        _ => kind.apply(intrinsic, x.repr())?.ok()?.value(),
    })
}
