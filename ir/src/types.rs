//! Types, as laid out on the host. The device uses the same layout.

use crate::{Expr, RecordId, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    /// Enumerations and C's `char` are integers too.
    Integer {
        bytes: u8,
        signed: bool,
    },
    Real {
        bytes: u8,
    },
    /// `bytes` is the size of one part.
    Complex {
        bytes: u8,
    },
    Logical {
        bytes: u8,
    },
    Character {
        length: Bound,
    },
    /// An address that is a value of its own, as in C. Fortran's `c_ptr` points to `Void`.
    Pointer(Box<Type>),
    /// A C array: indexed from zero, and nested for more dimensions. `length` is `None` when it
    /// is variable or not stated.
    Vector {
        element: Box<Type>,
        length: Option<u64>,
    },
    /// A column-major array with bounds of its own.
    Array(Box<ArrayType>),
    Record(RecordId),
    /// A type that was not needed, or that only its [`Spelling`] describes.
    Opaque,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ArrayType {
    pub element: Type,
    pub dimensions: Vec<Dimension>,
    /// Whether the elements are known to lie next to each other.
    pub contiguous: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub lower: Bound,
    pub upper: Bound,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Constant(i64),
    /// Evaluated once, on entry to the scope that declares the variable. For a variable of the
    /// host, the expression serves only to tell that two bounds are equal, and may be
    /// [`crate::ExprKind::Host`].
    OnEntry(Box<Expr>),
    /// Travels with the data: assumed or deferred shape or length, or the value of an expression.
    Carried,
    /// The last upper bound of an assumed-size array.
    Unknown,
}

/// Whether a variable or field holds its data, or a descriptor that leads to it. Expressions
/// always stand for the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Indirection {
    #[default]
    Direct,
    Allocatable,
    Pointer,
}

/// How the user wrote a type that CUDA understands: a declaration is `before`, a name, `after`.
/// It has no top-level qualifier or reference, so that it can declare a private copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    pub before: String,
    pub after: String,
    /// It is an array, whose brackets bind more tightly than a `*` or `&` in front of the name.
    pub is_array: bool,
    /// For an array whose length is not a constant, or a pointer to one: the type of its elements,
    /// without `const`, if a name can follow that.
    pub element: Option<String>,
}

impl Spelling {
    /// A type that has nothing after the name.
    pub fn simple(before: impl Into<String>) -> Self {
        Self { before: before.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub span: Span,
    /// In storage order, inherited fields first.
    pub fields: Vec<Field>,
    /// The type that it extends, where host code can name that part of it as a component.
    pub parent: Option<RecordId>,
    pub size: u64,
    pub alignment: u64,
    /// Its definition is among the unit's [`crate::Declaration`]s, so backends print none.
    pub declared_in_text: bool,
    /// It has type-bound or final procedures, or constructors that do work.
    pub has_procedures: bool,
}

impl Record {
    /// Whether making, copying or ending an object runs code that its declaration holds.
    pub fn has_lifetime(&self) -> bool {
        self.declared_in_text && self.has_procedures
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub indirection: Indirection,
    pub offset: u64,
    /// The bytes that it takes in the record: a descriptor's, if it has one.
    pub size: u64,
    pub default: Option<Expr>,
    /// For a private component: the module outside which host code cannot name it.
    pub private_to: Option<Span>,
    /// For a `restrict` pointer: its number, as in [`crate::Indirect::restricted`].
    pub restricted: Option<usize>,
    pub dynamic: Option<crate::Dynamic>,
}

impl Field {
    pub fn is_polymorphic(&self) -> bool {
        matches!(self.dynamic, Some(crate::Dynamic::Type { .. }))
    }
}

impl Bound {
    pub fn constant(&self) -> Option<i64> {
        match self {
            Bound::Constant(value) => Some(*value),
            _ => None,
        }
    }
}

impl Dimension {
    pub fn extent(&self) -> Option<u64> {
        let count = i128::from(self.upper.constant()?) - i128::from(self.lower.constant()?) + 1;
        u64::try_from(count.max(0)).ok()
    }
}

impl ArrayType {
    /// Whether it is explicit-shape or assumed-size.
    pub fn states_shape(&self) -> bool {
        self.dimensions.iter().all(|dimension| dimension.upper != Bound::Carried)
    }

    /// Whether a dummy of this type gets a copy of an argument that may not be contiguous.
    pub fn needs_contiguous(&self) -> bool {
        self.contiguous || self.states_shape()
    }

    /// The number of elements, if it is a constant.
    pub fn count(&self) -> Option<u64> {
        self.dimensions.iter().try_fold(1u64, |count, each| count.checked_mul(each.extent()?))
    }
}

impl Type {
    pub const INT: Type = Type::Integer { bytes: 4, signed: true };
    pub const LONG: Type = Type::Integer { bytes: 8, signed: true };

    /// A scalar in OpenMP's sense, which leaves out character variables.
    pub fn is_scalar(&self) -> bool {
        use Type::*;
        matches!(self, Integer { .. } | Real { .. } | Complex { .. } | Logical { .. } | Pointer(_))
    }

    /// Whether it is a pointer that says what kind of data it leads to.
    pub fn points_to_data(&self) -> bool {
        matches!(self, Type::Pointer(target) if !matches!(**target, Type::Void | Type::Opaque))
    }

    pub fn as_array(&self) -> Option<&ArrayType> {
        match self {
            Type::Array(array) => Some(array),
            _ => None,
        }
    }

    /// Whether it is an array of characters whose length is not a constant.
    pub fn is_strings(&self) -> bool {
        matches!(self.as_array().map(|it| &it.element), Some(Type::Character { length }) if length.constant().is_none())
    }

    /// The rank of a [`Type::Array`], and 0 for anything else.
    pub fn rank(&self) -> usize {
        self.as_array().map_or(0, |array| array.dimensions.len())
    }

    /// The type under all array dimensions.
    pub fn element(&self) -> &Type {
        match self {
            Type::Array(array) => &array.element,
            Type::Vector { element, .. } => element.element(),
            other => other,
        }
    }

    /// The record that it, or each of its elements, is.
    pub fn record(&self) -> Option<RecordId> {
        match self.element() {
            Type::Record(record) => Some(*record),
            _ => None,
        }
    }

    /// The size in bytes, if it is a constant.
    pub fn size(&self, records: &[Record]) -> Option<u64> {
        match self {
            Type::Void | Type::Opaque => None,
            Type::Integer { bytes, .. } | Type::Real { bytes } | Type::Logical { bytes } => {
                Some(u64::from(*bytes))
            }
            Type::Complex { bytes } => Some(2 * u64::from(*bytes)),
            Type::Character { length } => u64::try_from(length.constant()?.max(0)).ok(),
            Type::Pointer(_) => Some(8),
            Type::Vector { element, length } => element.size(records)?.checked_mul((*length)?),
            Type::Array(array) => array.element.size(records)?.checked_mul(array.count()?),
            Type::Record(id) => Some(records[id.index()].size),
        }
    }
}
