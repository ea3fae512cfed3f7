//! Statements that change what is allocated.
//!
//! The *allocations* of an object are its own, if it is allocatable, and those of its components at
//! any depth. A variable that is [`crate::Attributes::reallocated`] frees them at the end of its
//! scope, unless it is a function's result.

use crate::Expr;

#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    /// A designator. After lowering, it is never mapped, unless the change is `in_place`.
    pub object: Expr,
    pub change: Change,
}

/// Frontends make the first three.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Of an allocatable or a pointer. New elements have their default values.
    Allocate {
        shape: Shape,
        /// It gives what `shape` lacks. Lowering leaves none.
        model: Option<Model>,
        /// Without room, the object stays unallocated, and the program goes on.
        may_fail: bool,
    },
    Deallocate,
    /// An allocatable takes over the allocation of another, or that of a function's result.
    MoveFrom(Expr),
    /// Allocates it anew, unless it has these extents and this length.
    Reshape(Shape),
    /// An assignment that may allocate. Once array syntax is lowered, it is of one object, whose
    /// components get copies of the value's allocations. `in_place`, they must have their bounds
    /// already.
    Assign {
        value: Expr,
        in_place: bool,
    },
    /// The same from a temporary or a function's result, which gives its allocations up.
    Take(Expr),
    /// What `intent(out)` does: it frees the allocations, and restores the default values.
    /// `in_place`, there must be none to free.
    Renew {
        in_place: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// The lower and upper bound of each dimension.
    pub bounds: Vec<(Expr, Expr)>,
    /// Of a character variable.
    pub length: Option<Expr>,
}

/// The expression of `source=` or `mold=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub value: Expr,
    pub is_copied: bool,
}

impl Allocation {
    /// Whether it leaves every allocation where it is.
    pub fn is_in_place(&self) -> bool {
        matches!(
            self.change,
            Change::Assign { in_place: true, .. } | Change::Renew { in_place: true }
        )
    }

    /// Whether it may take memory.
    pub fn may_allocate(&self) -> bool {
        use Change::*;
        matches!(self.change, Allocate { .. } | Reshape(_) | Assign { in_place: false, .. })
    }

    /// The designators that it defines.
    pub fn changed(&self) -> impl Iterator<Item = &Expr> {
        let emptied = match &self.change {
            Change::MoveFrom(from) | Change::Take(from) => from.root().and(Some(from)),
            _ => None,
        };
        std::iter::once(&self.object).chain(emptied)
    }

    /// The expressions that it reads.
    pub fn values(&self) -> Vec<&Expr> {
        self.exprs().split_off(1)
    }
}
