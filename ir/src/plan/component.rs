//! Array components that the first kernel of a pair takes as parameters, and so finds without
//! reading any descriptor.

use super::Apart;
use crate::{BinaryOp, Expr, ExprKind, Field, RecordId, Storage, Subscript, SymbolId, Type, Unit};

/// It has a slot for the address that its subscripts count from, and one for each stride but the
/// first. The launch takes the general kernel unless it attaches each descriptor on the way itself.
#[derive(Clone, Debug, PartialEq)]
pub struct PassedComponent {
    pub route: Route,
    /// How the kernel's code names it.
    pub array: Expr,
    /// Nothing writes it, at least once the launch has checked what is `apart`.
    pub restricted: bool,
    pub apart: Option<Apart>,
}

/// A designator of a component whose subscripts are no more than a variable and a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub root: SymbolId,
    pub hops: Vec<Hop>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop {
    Field(RecordId, usize),
    /// The sum of the two, for the next dimension of an array.
    Subscript(Option<SymbolId>, i32),
}

impl PassedComponent {
    pub fn slots(&self) -> usize {
        self.array.ty.rank()
    }
}

impl Route {
    pub fn of(expr: &Expr, unit: &Unit) -> Option<Self> {
        match &expr.kind {
            ExprKind::Variable(root) => Some(Self { root: *root, hops: Vec::new() }),
            ExprKind::ReadOnly(inner) => Self::of(inner, unit),
            ExprKind::Member { base, field } => {
                let Type::Record(record) = base.ty else { return None };
                let mut route = Self::of(base, unit)?;
                route.hops.push(Hop::Field(record, *field));
                Some(route)
            }
            ExprKind::Index { base, subscripts } if base.ty.rank() > 0 => {
                let mut route = Self::of(base, unit)?;
                for subscript in subscripts {
                    let Subscript::Index(index) = subscript else { return None };
                    let (variable, constant) = sum(index, unit)?;
                    route.hops.push(Hop::Subscript(variable, constant));
                }
                Some(route)
            }
            _ => None,
        }
    }

    pub fn fields<'u>(&self, unit: &'u Unit) -> impl Iterator<Item = &'u Field> {
        self.hops.iter().filter_map(|hop| match *hop {
            Hop::Field(record, index) => unit[record].fields.get(index),
            Hop::Subscript(..) => None,
        })
    }

    /// Those in its subscripts.
    pub fn variables(&self) -> impl Iterator<Item = SymbolId> {
        self.hops.iter().filter_map(|hop| match *hop {
            Hop::Subscript(variable, _) => variable,
            Hop::Field(..) => None,
        })
    }
}

fn sum(index: &Expr, unit: &Unit) -> Option<(Option<SymbolId>, i32)> {
    let Type::Integer { bytes, .. } = index.ty else { return None };
    match &index.kind {
        ExprKind::Integer(value) => Some((None, i32::try_from(*value).ok()?)),
        ExprKind::Variable(id) => match &unit[*id].storage {
            Storage::Constant(value) => sum(value, unit),
            _ => Some((Some(*id), 0)),
        },
        ExprKind::Parentheses(inner) => sum(inner, unit),
        ExprKind::Convert(inner) => {
            let widens = matches!(inner.ty, Type::Integer { bytes: from, .. } if from <= bytes);
            sum(inner, unit).filter(|_| widens)
        }
        ExprKind::Binary(op, left, right) => match (op, sum(left, unit)?, sum(right, unit)?) {
            (BinaryOp::Add, (variable, a), (None, b)) => Some((variable, a.checked_add(b)?)),
            (BinaryOp::Subtract, (variable, a), (None, b)) => Some((variable, a.checked_sub(b)?)),
            _ => None,
        },
        _ => None,
    }
}
