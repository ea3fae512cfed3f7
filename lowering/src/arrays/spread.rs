//! Forms of array operations whose loops are independent, or plain reductions.

use rex_ir::{BinaryOp, Expr, Intrinsic, Stmt, StmtKind, Type};

use super::build::{
    LOGICAL, binary, compare, convert, has_call, integer, intrinsic, number, unary,
};
use super::linear::Linear;
use super::reduce::{Reduction, extreme};
use super::shape::{Position, dimension, size};
use super::{Lowered, Scalarizer};

/// A thread is quicker to compare so many elements in order.
const SHORT: i128 = 8;

fn merge(then: Expr, otherwise: Expr, condition: Expr) -> Expr {
    let ty = then.ty.clone();
    intrinsic(Intrinsic::Merge, [then, otherwise, condition], &ty)
}

fn is_nan(value: &Expr) -> Expr {
    intrinsic(Intrinsic::Isnan, [value.clone()], &LOGICAL)
}

/// Infinity, or else a NaN. No literal spells them.
fn special(ty: &Type, is_infinite: bool) -> Expr {
    let (bits, quiet, holder) = match ty {
        Type::Real { bytes: 4 } => (0x7f80_0000, 1 << 22, Type::INT),
        _ => (0x7ff0 << 48, 1 << 51, Type::LONG),
    };
    let bits = integer(if is_infinite { bits } else { bits | quiet }, &holder);
    intrinsic(Intrinsic::Transfer, [bits], ty)
}

impl Scalarizer<'_> {
    /// Says of the nest that has just been emitted what the subscripts alone may not show.
    pub(super) fn promise_independence(&mut self, depth: usize) {
        let mut next = self.out.last_mut().filter(|_| self.outer.is_some());
        for _ in 0..depth {
            let Some(Stmt { kind: StmtKind::Loop(nest), .. }) = next else { return };
            nest.promise.is_independent = true;
            next = nest.body.first_mut();
        }
    }

    pub(super) fn is_short(&self, reduction: &Reduction) -> Lowered<bool> {
        let shape = self.shape(reduction.array)?;
        let axis = dimension(reduction.dim, shape.len())?;
        let reduced = if reduction.dim.is_some() { &shape[axis..=axis] } else { &shape };
        Ok(size(reduced).constant().is_some_and(|count| count <= SHORT))
    }

    /// Whether it is worth evaluating all the elements twice, and harmless.
    pub(super) fn may_pass_twice(&self, reduction: &Reduction) -> bool {
        let array = reduction.array;
        self.is_spread(array)
            && (reduction.dim.is_none() || array.ty.rank() == 1)
            && !matches!(array.ty.element(), Type::Character { .. })
            && !reduction.mask.into_iter().chain([array]).any(has_call)
    }

    /// `maxval` or `minval` of reals. A second reduction finds the best kind of element: none, a NaN,
    /// the infinity that lies beyond `huge`, or any other number.
    pub(super) fn extreme_in_any_order(
        &mut self,
        reduction: &Reduction,
        ty: &Type,
        at: &Position,
    ) -> Lowered<Expr> {
        let is_max = reduction.intrinsic == Intrinsic::Maxval;
        let (choose, within) = match is_max {
            true => (Intrinsic::Max, BinaryOp::GreaterEqual),
            false => (Intrinsic::Min, BinaryOp::LessEqual),
        };
        let [none, nan, infinite, ordinary] = [0, 1, 2, 3].map(|it| integer(it, &Type::INT));
        let total =
            self.temporary(reduction.intrinsic.name(), ty.clone(), Some(extreme(ty, is_max)));
        let seen = self.temporary("seen", Type::INT, Some(none));
        self.each_selected(reduction, at, |this, mut value, _| {
            this.save(&mut value);
            let other = merge(nan.clone(), infinite.clone(), is_nan(&value));
            let kind = merge(ordinary, other, compare(within, value.clone(), extreme(ty, is_max)));
            this.store(&total, intrinsic(choose, [total.clone(), value], ty));
            this.store(&seen, intrinsic(Intrinsic::Max, [seen.clone(), kind], &Type::INT));
            Ok(())
        })?;
        let beyond = if is_max {
            unary(rex_ir::UnaryOp::Negate, special(ty, true))
        } else {
            special(ty, true)
        };
        let is = |kind| compare(BinaryOp::Equal, seen.clone(), kind);
        let result = merge(special(ty, false), merge(beyond, total.clone(), is(infinite)), is(nan));
        self.store(&total, result);
        Ok(total)
    }

    /// `norm2` of a whole array. Dividing by the largest element keeps the squares in range.
    pub(super) fn scaled_norm(&mut self, norm: &Reduction, ty: &Type) -> Lowered<Expr> {
        let scale = self.temporary("scale", ty.clone(), Some(number(0, ty)));
        self.each_selected(norm, &[], |this, value, _| {
            let size = intrinsic(Intrinsic::Abs, [value], ty);
            this.store(&scale, intrinsic(Intrinsic::Max, [scale.clone(), size], ty));
            Ok(())
        })?;
        let is_positive = compare(BinaryOp::Greater, scale.clone(), number(0, ty));
        let is_finite = compare(BinaryOp::LessEqual, scale.clone(), extreme(ty, false));
        let is_usable = binary(BinaryOp::And, is_positive, is_finite);
        self.store(&scale, merge(scale.clone(), number(1, ty), is_usable));
        let total = self.temporary("squares", ty.clone(), Some(number(0, ty)));
        self.each_selected(norm, &[], |this, value, _| {
            let mut part = binary(BinaryOp::Divide, value, scale.clone());
            this.save(&mut part);
            let square = binary(BinaryOp::Multiply, part.clone(), part);
            this.store(&total, binary(BinaryOp::Add, total.clone(), square));
            Ok(())
        })?;
        self.leave_order_open(&total);
        Ok(binary(BinaryOp::Multiply, scale, intrinsic(Intrinsic::Sqrt, [total], ty)))
    }

    /// A search of a whole array, as the least place of an element that has the wanted value. A
    /// search from the back counts its places below zero.
    pub(super) fn locate_in_any_order(&mut self, search: &Reduction, found: &[Expr]) -> Lowered {
        use BinaryOp::*;
        let (ty, shape) = (search.array.ty.element(), self.shape(search.array)?);
        let wanted = match search.sought {
            Some(sought) => sought.clone(),
            None => {
                let is_max = search.intrinsic == Intrinsic::Maxloc;
                let intrinsic = if is_max { Intrinsic::Maxval } else { Intrinsic::Minval };
                self.reduce(&Reduction { intrinsic, ..*search }, ty, &[])?
            }
        };
        let long = |value| integer(value, &Type::LONG);
        let nowhere = extreme(&Type::LONG, false);
        let place = self.temporary("place", Type::LONG, Some(nowhere.clone()));
        self.each_selected(search, &[], |this, value, position| {
            let axes = position.iter().zip(&shape).rev();
            let offset = axes.fold(long(0), |outer, (at, axis)| {
                let before = binary(Multiply, outer, axis.extent.to_type(&Type::LONG));
                binary(Add, before, at.to_type(&Type::LONG))
            });
            let mut own = offset.clone();
            let mut takes = compare(Equal, value, wanted.clone());
            if let Some(back) = search.back {
                let is_from_back = binary(And, takes.clone(), back.clone());
                own = merge(binary(Subtract, long(-1), offset), own, is_from_back);
            }
            if search.sought.is_none() && matches!(ty, Type::Real { .. }) {
                takes = binary(Or, takes, is_nan(&wanted));
            }
            this.when(Some(takes), |this| {
                this.store(&place, intrinsic(Intrinsic::Min, [place.clone(), own], &Type::LONG));
                Ok(())
            })
        })?;
        found.iter().for_each(|subscript| self.store(subscript, integer(0, &subscript.ty)));
        self.when(Some(compare(NotEqual, place.clone(), nowhere)), |this| {
            let from_back = binary(Subtract, long(-1), place.clone());
            let mut rest = intrinsic(Intrinsic::Max, [place, from_back], &Type::LONG);
            for (subscript, axis) in found.iter().zip(&shape) {
                let extent = axis.extent.to_type(&Type::LONG);
                let at = intrinsic(Intrinsic::Mod, [rest.clone(), extent.clone()], &Type::LONG);
                this.store(subscript, convert((Linear::of(&at) + 1).to_expr(), &subscript.ty));
                rest = binary(Divide, rest, extent);
            }
            Ok(())
        })
    }
}
