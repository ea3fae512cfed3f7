//! The device storage of a variable that is kept, and the sizes that the host gives it.

use rex_ir::plan::{Keeping, Stage, Way};
use rex_ir::{
    Access, BinaryOp, Bound, Expr, ExprKind, Indirection, Intrinsic, Stmt, StmtKind, Storage,
    SymbolId, Type,
};

use super::Cutter;
use super::variables::{User, is_plain_data};
use crate::shape;

impl Cutter<'_> {
    /// Gives a variable with no first value storage on the device. The host may have its original.
    pub(super) fn keep(
        &mut self,
        id: SymbolId,
        users: &[User],
        is_hosts: bool,
    ) -> Option<Option<Stage>> {
        let symbol = &self.unit[id];
        if !is_plain_data(&symbol.ty) {
            return None;
        }
        let is_open = shape::is_sized_at_run_time(symbol, self.unit) || symbol.attributes.optional;
        // The host sizes a reduction by its list item.
        let is_measured = !symbol.ty.is_scalar() && users.iter().any(|user| user.reduces);
        if is_measured && !is_hosts {
            return None;
        } else if is_hosts && (is_open || is_measured) {
            return self.hold(id, users, Way::KeepBlank).map(|()| None);
        }
        let (bytes, slot) = (self.bytes(id)?, self.slots + 1);
        self.slots = slot;
        for user in users {
            state_bounds(&mut self.pieces[user.piece].body, id, &symbol.ty);
        }
        self.mark(id, users, Keeping::Slot(slot))?;
        Some(Some(Stage::Keep { slot, bytes }))
    }

    /// The same, in a copy of the host's variable.
    pub(super) fn hold(&mut self, id: SymbolId, users: &[User], way: Way) -> Option<()> {
        let is_taken = self.held.iter().any(|it| it.0 == id && it.1.keeps());
        if is_taken || matches!(self.unit[id].ty, Type::Pointer(_)) && way == Way::KeepBlank {
            return None;
        }
        let index = self.held.iter().filter(|it| it.1.keeps()).count();
        self.held.push((id, way));
        self.mark(id, users, Keeping::Copy(index))
    }

    fn mark(&mut self, id: SymbolId, users: &[User], keeping: Keeping) -> Option<()> {
        let symbol = &self.unit[id];
        let is_view = symbol.indirection == Indirection::Pointer;
        if is_view || symbol.attributes.reallocated || matches!(symbol.storage, Storage::Global(_))
        {
            return None;
        }
        self.repoints |= self.unit.holds_addresses(&symbol.ty) && users.iter().any(|it| it.writes);
        for user in users {
            self.pieces[user.piece].setting.kept.insert(id, keeping);
        }
        Some(())
    }

    /// The size of a variable, if the host can tell it without having the variable.
    fn bytes(&self, id: SymbolId) -> Option<Expr> {
        let (ty, span) = (&self.unit[id].ty, self.unit[id].span);
        let number = |value: u64| Expr::integer(value.into(), Type::LONG, span);
        if let Some(bytes) = ty.size(&self.unit.records) {
            return Some(number(bytes));
        }
        let array = ty.as_array()?;
        let is_known = |bound: &Bound| match bound {
            Bound::OnEntry(value) => self.is_known(value),
            _ => bound.constant().is_some(),
        };
        array.dimensions.iter().try_fold(number(array.element.size(&[])?), |bytes, dimension| {
            let extent = extent(dimension, span)
                .filter(|_| is_known(&dimension.lower) && is_known(&dimension.upper))?;
            let product = ExprKind::Binary(BinaryOp::Multiply, Box::new(bytes), Box::new(extent));
            Some(Expr::new(product, Type::LONG, span))
        })
    }

    /// Each kernel is analysed alone, and does not know the addresses that another has stored.
    pub(super) fn check_addresses(&self) -> Option<()> {
        if !self.repoints && self.memory.keeps_addresses() {
            return Some(());
        }
        let mut is_hidden = false;
        for piece in &self.pieces {
            rex_ir::visit::each_stmt(&piece.body, &mut |stmt| {
                for (id, usage) in self.analysis.body(std::slice::from_ref(stmt)).variables {
                    let attributes = self.unit[id].attributes;
                    let is_own = !self.uses.mentions(id) || self.rules.is_copied(id);
                    is_hidden |= usage.access == Access::Escape && (is_own || attributes.unaliased);
                    is_hidden |= usage.pointee == Access::Escape
                        && (attributes.unaliased || attributes.restrict);
                }
            });
        }
        (!is_hidden).then_some(())
    }
}

/// A dimension's number of elements, in 64 bits.
pub fn extent(dimension: &rex_ir::Dimension, span: rex_ir::Span) -> Option<Expr> {
    let long = |kind| Expr::new(kind, Type::LONG, span);
    let binary = |op, left, right| long(ExprKind::Binary(op, Box::new(left), Box::new(right)));
    let mut count = bound(&dimension.upper, span)?;
    if dimension.lower != Bound::Constant(1) {
        let distance = binary(BinaryOp::Subtract, count, bound(&dimension.lower, span)?);
        count = binary(BinaryOp::Add, distance, long(ExprKind::Integer(1)));
    }
    let arguments = vec![Some(count), Some(long(ExprKind::Integer(0)))];
    Some(long(ExprKind::Intrinsic { intrinsic: Intrinsic::Max, arguments }))
}

pub fn bound(bound: &Bound, span: rex_ir::Span) -> Option<Expr> {
    let kind = match bound {
        Bound::OnEntry(value) if value.ty == Type::LONG => return Some((**value).clone()),
        Bound::OnEntry(value) => ExprKind::Convert(value.clone()),
        _ => ExprKind::Integer(bound.constant()?.into()),
    };
    Some(Expr::new(kind, Type::LONG, span))
}

/// Gives loops an array's declared bounds in the place of inquiries, which the host cannot make.
fn state_bounds(body: &mut [Stmt], id: SymbolId, ty: &Type) {
    fn replace(expr: &mut Expr, id: SymbolId, ty: &Type) {
        let stated = || {
            let ExprKind::Intrinsic { intrinsic: Intrinsic::Size, arguments } = &expr.kind else {
                return None;
            };
            let [Some(array), Some(dim)] = &arguments[..] else { return None };
            let at = usize::try_from(dim.as_integer()? - 1).ok()?;
            let is_it = array.as_variable() == Some(id) && expr.ty == Type::LONG;
            extent(ty.as_array()?.dimensions.get(at).filter(|_| is_it)?, expr.span)
        };
        match stated() {
            Some(value) => *expr = value,
            None => expr.operands_mut().into_iter().for_each(|it| replace(it, id, ty)),
        }
    }
    for stmt in body {
        if matches!(stmt.kind, StmtKind::Loop(_)) {
            stmt.exprs_mut().into_iter().for_each(|bound| replace(bound, id, ty));
        }
        stmt.blocks_mut().into_iter().for_each(|block| state_bounds(block, id, ty));
    }
}
