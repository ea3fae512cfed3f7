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
    (decimal.repr().exponent().abs() <= *EXPONENTS.end()).then_some(())?;
    checked(decimal.with_base_and_precision::<2>(Kind::new(bytes).0.precision()).value())
}

/// The nearest number of a wide kind.
pub(super) fn widen(value: &Value, bytes: u8) -> Option<Value> {
    let repr = match value {
        Value::Integer(n) => Repr::new((*n).into(), 0),
        Value::Real(x) | Value::Complex(x, _) => exact(*x)?,
        Value::Wide(x) => x.repr().clone(),
        _ => return None,
    };
    let number = Number::from_repr(repr, Context::new(0));
    checked(number.with_precision(Kind::new(bytes).0.precision()).value())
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
    let (Value::Wide(y), context) = (widen(right, bytes)?, Kind::new(bytes).0) else { return None };
    let size = || y.to_f64().value() * x.to_f64().value().abs().ln();
    let result = match operator {
        BinaryOp::Add => context.add(x.repr(), y.repr()),
        BinaryOp::Subtract => context.sub(x.repr(), y.repr()),
        BinaryOp::Multiply => context.mul(x.repr(), y.repr()),
        BinaryOp::Divide => context.div(x.repr(), y.repr()),
        BinaryOp::Power if size().abs() <= LARGEST_ARGUMENT => {
            context.powf(x.repr(), y.repr(), None)
        }
        _ => return None,
    };
    checked(result.ok()?.value())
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
