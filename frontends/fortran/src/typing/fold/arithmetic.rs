//! Operators on constant scalars. Results are exact or correctly rounded.

use std::cmp::Ordering;

use rex_ir::{BinaryOp, Type};

use super::Value::{self, Character, Complex, Integer, Logical, Real, Wide};
use super::rounded::Kind;
use super::wide;
use crate::typing::types::kind_of;

/// `-x`, or `.not. x`.
pub(super) fn negate(value: &Value) -> Option<Value> {
    Some(match value {
        Integer(n) => Integer(n.checked_neg()?),
        Real(x) => Real(-x),
        Wide(x) => Wide(-x.clone()),
        Complex(x, y) => Complex(-x, -y),
        Logical(truth) => Logical(!truth),
        _ => return None,
    })
}

pub(super) fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Integer(a), Integer(b)) => Some(a.cmp(b)),
        (Real(a), Real(b)) => a.partial_cmp(b),
        (Wide(a), Wide(b)) => a.partial_cmp(b),
        (Complex(a, b), Complex(c, d)) => (a, b).partial_cmp(&(c, d)),
        (Character(a), Character(b)) => {
            let at = |text: &[u8], position| text.get(position).copied().unwrap_or(b' ');
            let positions = 0..a.len().max(b.len());
            Some(positions.clone().map(|n| at(a, n)).cmp(positions.map(|n| at(b, n))))
        }
        _ => None,
    }
}

/// The result has the elements of `ty`.
pub(super) fn binary(operator: BinaryOp, left: &Value, right: &Value, ty: &Type) -> Option<Value> {
    use BinaryOp::*;
    let kind = Kind::new(kind_of(ty).unwrap_or(8));
    let complex = |[x, y]: [f64; 2]| Complex(x, y);
    let value = match (operator, left, right) {
        (Equal, ..) => Logical(compare(left, right)?.is_eq()),
        (NotEqual, ..) => Logical(compare(left, right)?.is_ne()),
        (Less, ..) => Logical(compare(left, right)?.is_lt()),
        (LessEqual, ..) => Logical(compare(left, right)?.is_le()),
        (Greater, ..) => Logical(compare(left, right)?.is_gt()),
        (GreaterEqual, ..) => Logical(compare(left, right)?.is_ge()),
        (And, Logical(a), Logical(b)) => Logical(*a && *b),
        (Or, Logical(a), Logical(b)) => Logical(*a || *b),
        (Equivalent, Logical(a), Logical(b)) => Logical(a == b),
        (NotEquivalent, Logical(a), Logical(b)) => Logical(a != b),
        (Concatenate, Character(a), Character(b)) => Character([a.as_slice(), b].concat()),
        (Add, Integer(a), Integer(b)) => Integer(a.checked_add(*b)?),
        (Subtract, Integer(a), Integer(b)) => Integer(a.checked_sub(*b)?),
        (Multiply, Integer(a), Integer(b)) => Integer(a.checked_mul(*b)?),
        (Divide, Integer(a), Integer(b)) => Integer(a.checked_div(*b)?),
        (Power, Integer(a), Integer(b)) => {
            let power = a.checked_pow(u32::try_from(b.unsigned_abs()).ok()?)?;
            Integer(if *b < 0 { 1i128.checked_div(power)? } else { power })
        }
        (_, Wide(a), _) => wide::binary(operator, a, right, kind_of(ty)?)?,
        (Add, Real(a), Real(b)) => Real(a + b),
        (Subtract, Real(a), Real(b)) => Real(a - b),
        (Multiply, Real(a), Real(b)) => Real(a * b),
        // The sign of the NaN that a machine gives for it is its own.
        (Divide, Real(0.0), Real(0.0)) => Real(f64::NAN),
        (Divide, Real(a), Real(b)) => Real(a / b),
        (Power, Real(a), Real(b)) => Real(kind.power(*a, *b)?),
        (Power, Real(a), Integer(b)) => Real(kind.power(*a, *b as f64)?),
        (Add, Complex(a, b), Complex(c, d)) => Complex(a + c, b + d),
        (Subtract, Complex(a, b), Complex(c, d)) => Complex(a - c, b - d),
        (Multiply, Complex(a, b), Complex(c, d)) => complex(kind.product([*a, *b], [*c, *d])?),
        (Divide, Complex(a, b), Complex(c, d)) => complex(kind.quotient([*a, *b], [*c, *d])?),
        _ => return None,
    };
    value.convert(ty)
}
