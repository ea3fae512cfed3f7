//! Building and comparing types and shapes.

use rex_ir::{ArrayType, Bound, Dimension, Expr, Span, Type};

use crate::error::{Result, invalid, unsupported};

/// The extent of each dimension, where it is a constant.
pub(crate) type Shape = Vec<Option<u64>>;

/// The type of a binary, octal or hexadecimal literal until its context gives it one.
pub(crate) const BOZ: Type = Type::Integer { bytes: 16, signed: false };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Category {
    Integer,
    Real,
    Complex,
    Logical,
    Character,
}

impl Category {
    pub fn of(ty: &Type) -> Option<Self> {
        match ty.element() {
            Type::Integer { .. } => Some(Self::Integer),
            Type::Real { .. } => Some(Self::Real),
            Type::Complex { .. } => Some(Self::Complex),
            Type::Logical { .. } => Some(Self::Logical),
            Type::Character { .. } => Some(Self::Character),
            _ => None,
        }
    }

    pub fn is_numeric(self) -> bool {
        self <= Self::Complex
    }

    /// The type of this category with a kind. A character has length 1.
    pub fn with_kind(self, kind: i128, span: Span) -> Result<Type> {
        let bytes = u8::try_from(kind).unwrap_or(0);
        match (self, bytes) {
            (Self::Integer, 1 | 2 | 4 | 8 | 16) => Ok(Type::Integer { bytes, signed: true }),
            (Self::Logical, 1 | 2 | 4 | 8) => Ok(Type::Logical { bytes }),
            (Self::Real, 4 | 8 | 10 | 16) => Ok(Type::Real { bytes }),
            (Self::Complex, 4 | 8 | 10 | 16) => Ok(Type::Complex { bytes }),
            (Self::Character, 1) => Ok(character(Some(1))),
            _ => Err(unsupported(span, format!("kind {kind} is not supported for this type"))),
        }
    }
}

pub(crate) fn kind_of(ty: &Type) -> Option<u8> {
    match ty.element() {
        Type::Integer { bytes, .. }
        | Type::Real { bytes }
        | Type::Complex { bytes }
        | Type::Logical { bytes } => Some(*bytes),
        Type::Character { .. } => Some(1),
        _ => None,
    }
}

/// Whether a GPU can compute with the type.
pub(crate) fn fits_device(ty: &Type) -> bool {
    kind_of(ty).is_none_or(|kind| kind <= 8)
}

pub(crate) fn character(length: Option<i64>) -> Type {
    Type::Character { length: length.map_or(Bound::Carried, |n| Bound::Constant(n.max(0))) }
}

/// The length of a character type, if it is a constant.
pub(crate) fn length_of(ty: &Type) -> Option<i64> {
    match ty.element() {
        Type::Character { length } => length.constant(),
        _ => None,
    }
}

/// The element type of a value, which has no tie to the declaration that it came from.
pub(crate) fn value_element(ty: &Type) -> Type {
    match ty.element() {
        Type::Character { length } => character(length.constant()),
        other => other.clone(),
    }
}

pub(crate) fn shape_of(ty: &Type) -> Shape {
    ty.as_array()
        .map_or(Vec::new(), |array| array.dimensions.iter().map(Dimension::extent).collect())
}

/// An array with lower bounds of 1, or `element` itself for an empty shape.
pub(crate) fn section(element: Type, shape: &[Option<u64>], contiguous: bool) -> Type {
    let upper = |extent: &Option<u64>| {
        extent.and_then(|n| i64::try_from(n).ok()).map_or(Bound::Carried, Bound::Constant)
    };
    let dimensions = shape.iter().map(|n| Dimension { lower: Bound::Constant(1), upper: upper(n) });
    array(element, dimensions.collect(), contiguous)
}

/// The type of an array value.
pub(crate) fn shaped(element: Type, shape: &[Option<u64>]) -> Type {
    section(element, shape, true)
}

pub(crate) fn array(element: Type, dimensions: Vec<Dimension>, contiguous: bool) -> Type {
    if dimensions.is_empty() {
        return element;
    }
    Type::Array(Box::new(ArrayType { element, dimensions, contiguous }))
}

/// The same type and kind. Lengths and shapes may differ.
pub(crate) fn same_element(left: &Type, right: &Type) -> bool {
    match (left.element(), right.element()) {
        (Type::Character { .. }, Type::Character { .. }) => true,
        (left, right) => left == right,
    }
}

pub(crate) fn is_assumed_size(ty: &Type) -> bool {
    ty.as_array()
        .and_then(|array| array.dimensions.last())
        .is_some_and(|d| d.upper == Bound::Unknown)
}

/// The shape that the arrays among the operands of an elemental operation share.
pub(crate) fn conform<'a>(operands: impl IntoIterator<Item = &'a Expr>) -> Result<Shape> {
    let mut shape = Shape::new();
    for operand in operands.into_iter().filter(|operand| operand.ty.rank() > 0) {
        if is_assumed_size(&operand.ty) {
            return Err(invalid(operand.span, "an assumed-size array has no shape"));
        }
        let own = shape_of(&operand.ty);
        if shape.is_empty() {
            shape = own;
            continue;
        }
        let clash = shape.iter().zip(&own).any(|(a, b)| a.is_some() && b.is_some() && a != b);
        if clash || shape.len() != own.len() {
            return Err(invalid(operand.span, "this array does not have the shape of the others"));
        }
        shape.iter_mut().zip(own).for_each(|(known, own)| *known = known.or(own));
    }
    Ok(shape)
}

/// The element type as a message names it.
pub(crate) fn describe(ty: &Type) -> String {
    match ty.element() {
        &Type::IDENTITY => "a procedure".into(),
        Type::Integer { bytes, .. } => format!("integer({bytes})"),
        Type::Real { bytes } => format!("real({bytes})"),
        Type::Complex { bytes } => format!("complex({bytes})"),
        Type::Logical { bytes } => format!("logical({bytes})"),
        Type::Character { .. } => "character".into(),
        Type::Pointer(_) => "type(c_ptr)".into(),
        Type::Record(_) => "a derived type".into(),
        _ => "an unknown type".into(),
    }
}
