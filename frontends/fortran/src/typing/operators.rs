//! Intrinsic operators and conversions.

use rex_ir::{BinaryOp, Expr, ExprKind, Span, Type, UnaryOp, Unit};

use super::fold::fold;
use super::types::{
    BOZ, Category, character, conform, describe, fits_device, kind_of, length_of, same_element,
    shape_of, shaped,
};
use crate::error::{Result, invalid};
use crate::settings::Kinds;

/// Whole numbers up to this size are exact in every real kind.
const EXACT_IN_REAL: i128 = 1 << 24;

/// Reduces a value to the range of a signed integer of `bytes`.
pub(crate) fn wrap(value: i128, bytes: u8) -> i128 {
    let unused = 128 - 8 * u32::from(bytes);
    (value << unused) >> unused
}

/// Converts to the element type of `to`. A literal takes the new type when its value is kept.
pub(crate) fn convert(value: Expr, to: &Type) -> Expr {
    if same_element(&value.ty, to) {
        return value;
    }
    let ty = shaped(to.element().clone(), &shape_of(&value.ty));
    let (span, spelling) = (value.span, value.spelling.clone());
    let kind = match (&value.kind, &ty) {
        (ExprKind::Integer(n), Type::Integer { bytes, .. }) => ExprKind::Integer(wrap(*n, *bytes)),
        (ExprKind::Integer(n), Type::Real { .. }) if (0..=EXACT_IN_REAL).contains(n) => {
            ExprKind::Real(format!("{n}.0"))
        }
        (ExprKind::Logical(truth), Type::Logical { .. }) => ExprKind::Logical(*truth),
        // The device has no wider type to hold the literal in first.
        _ if !fits_device(&value.ty) && is_real_literal(&value) => {
            let unit = &Unit::default();
            match fold(&value, unit).and_then(|it| it.convert(&ty)) {
                Some(narrow) => narrow.to_expr(&ty, unit, span).kind,
                None => ExprKind::Convert(Box::new(value)),
            }
        }
        _ => ExprKind::Convert(Box::new(value)),
    };
    Expr { kind, ty, span, spelling }
}

/// With or without a sign.
pub(crate) fn is_real_literal(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Unary(UnaryOp::Negate, inner) => matches!(inner.kind, ExprKind::Real(_)),
        other => matches!(other, ExprKind::Real(_)),
    }
}

/// Whether intrinsic assignment can store a value of one type in a variable of another.
pub(crate) fn assignable(from: &Type, to: &Type) -> bool {
    match (Category::of(from), Category::of(to)) {
        (Some(from), Some(to)) => from == to || (from.is_numeric() && to.is_numeric()),
        _ => from.element() == to.element(),
    }
}

/// Converts as intrinsic assignment does.
pub(crate) fn assigned(value: Expr, to: &Type) -> Result<Expr> {
    if !assignable(&value.ty, to) {
        let (from, to) = (describe(&value.ty), describe(to));
        return Err(invalid(value.span, format!("{from} cannot be converted to {to}")));
    }
    Ok(convert(value, to))
}

/// The same for a value that must fill `to`, which is a whole type and not an element's.
pub(crate) fn filling(value: Expr, to: &Type) -> Result<Expr> {
    match (value.ty.rank(), to.rank()) {
        (from, to) if from != 0 && from != to => Err(invalid(
            value.span,
            format!("this value has rank {from}, where rank {to} is needed"),
        )),
        _ => assigned(value, to),
    }
}

/// The type in which an operation on two numbers, or on two logical values, is done.
pub(crate) fn common_type(left: &Type, right: &Type) -> Option<Type> {
    let (left, right) = (left.element(), right.element());
    let bytes = kind_of(left).max(kind_of(right))?;
    match (Category::of(left)?, Category::of(right)?) {
        (Category::Integer, other) if other.is_numeric() && *left == BOZ => Some(right.clone()),
        (other, Category::Integer) if other.is_numeric() && *right == BOZ => Some(left.clone()),
        (Category::Integer, Category::Integer) => Some(Type::Integer { bytes, signed: true }),
        (Category::Integer, Category::Real | Category::Complex) => Some(right.clone()),
        (Category::Real | Category::Complex, Category::Integer) => Some(left.clone()),
        (Category::Real, Category::Real) => Some(Type::Real { bytes }),
        (a, b) if a.is_numeric() && b.is_numeric() => Some(Type::Complex { bytes }),
        (Category::Logical, Category::Logical) => Some(Type::Logical { bytes }),
        _ => None,
    }
}

/// Whether the operator has an intrinsic meaning for these operands.
pub(crate) fn is_intrinsic(operator: BinaryOp, left: &Type, right: &Type) -> bool {
    use BinaryOp::*;
    let (Some(a), Some(b)) = (Category::of(left), Category::of(right)) else { return false };
    let both = |category| a == category && b == category;
    let ranks_agree = left.rank() == right.rank() || left.rank() == 0 || right.rank() == 0;
    ranks_agree
        && match operator {
            Add | Subtract | Multiply | Divide | Power => a.is_numeric() && b.is_numeric(),
            Equal | NotEqual => (a.is_numeric() && b.is_numeric()) || both(Category::Character),
            Less | LessEqual | Greater | GreaterEqual => {
                a.max(b) <= Category::Real || both(Category::Character)
            }
            Concatenate => both(Category::Character),
            And | Or | Equivalent | NotEquivalent => both(Category::Logical),
        }
}

pub(crate) fn binary(
    operator: BinaryOp,
    mut left: Expr,
    mut right: Expr,
    kinds: Kinds,
    span: Span,
) -> Result<Expr> {
    use BinaryOp::*;
    let shape = conform([&left, &right])?;
    if !is_intrinsic(operator, &left.ty, &right.ty) {
        let (left, right) = (describe(&left.ty), describe(&right.ty));
        return Err(invalid(span, format!("this operator is not defined for {left} and {right}")));
    }
    let integer_exponent = operator == Power
        && Category::of(&right.ty) == Some(Category::Integer)
        && Category::of(&left.ty) != Some(Category::Integer);
    if let Some(common) = common_type(&left.ty, &right.ty).filter(|_| !integer_exponent) {
        left = convert(left, &common);
        right = convert(right, &common);
    }
    let element = match operator {
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => kinds.logical(),
        Concatenate => character(
            length_of(&left.ty).zip(length_of(&right.ty)).and_then(|(a, b)| a.checked_add(b)),
        ),
        _ => left.ty.element().clone(),
    };
    let kind = ExprKind::Binary(operator, Box::new(left), Box::new(right));
    Ok(Expr::new(kind, shaped(element, &shape), span))
}

pub(crate) fn unary(operator: UnaryOp, operand: Expr, span: Span) -> Result<Expr> {
    let ty = shaped(operand.ty.element().clone(), &conform([&operand])?);
    let kind = match (operator, Category::of(&ty), &operand.kind) {
        (UnaryOp::Negate, _, ExprKind::Integer(value)) => ExprKind::Integer(value.wrapping_neg()),
        (UnaryOp::Negate, Some(Category::Integer | Category::Real | Category::Complex), _)
        | (UnaryOp::Not, Some(Category::Logical), _) => {
            ExprKind::Unary(operator, Box::new(operand))
        }
        _ => {
            return Err(invalid(
                span,
                format!("this operator is not defined for {}", describe(&ty)),
            ));
        }
    };
    Ok(Expr::new(kind, ty, span))
}
