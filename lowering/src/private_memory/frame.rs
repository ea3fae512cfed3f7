//! Keeps each function's frame within a budget.

use rex_ir::plan::{FRAME_BYTES, Place, PrivateCopy, SMALL_VARIABLE_BYTES, StepKind};
use rex_ir::{Indirection, Stmt, StmtKind, SymbolId, Type, Unit};

use crate::shape;

/// What one function's frame may hold.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Variables of up to this size always stay.
    small: u64,
    each: u64,
    total: u64,
}

impl Budget {
    pub const USUAL: Self =
        Self { small: SMALL_VARIABLE_BYTES, each: FRAME_BYTES / 2, total: FRAME_BYTES };
    /// There is a frame for each level.
    pub const RECURSIVE: Self = Self { small: 128, each: 256, total: 256 };
}

/// Gives the largest variables of a lowered function [`Place::Room`], until the rest fit.
pub fn relieve(body: &mut [Stmt], budget: Budget, unit: &Unit) {
    let mut sizes = Vec::new();
    each_variable(body, unit, &mut |bytes| {
        sizes.push((bytes, sizes.len()));
        false
    });
    sizes.sort_unstable();
    let mut total = 0u64;
    let first_moved = sizes.into_iter().find(|&(bytes, _)| {
        total = total.saturating_add(bytes);
        bytes > budget.small && (bytes > budget.each || total > budget.total)
    });
    let Some(first_moved) = first_moved else { return };
    let mut numbers = 0..;
    each_variable(body, unit, &mut |bytes| (bytes, numbers.next().unwrap_or(0)) >= first_moved);
}

/// Offers the size of each variable that could leave the frame, and moves those that are accepted.
fn each_variable(body: &mut [Stmt], unit: &Unit, moves: &mut impl FnMut(u64) -> bool) {
    for stmt in body {
        match &mut stmt.kind {
            &mut StmtKind::Declare { symbol, initializer: None, constant: false }
                if bytes(symbol, unit).is_some_and(&mut *moves) =>
            {
                let place = Place::Room;
                let kind = StepKind::TeamVariable { symbol, place, initialized: false };
                *stmt = shape::step(kind, Vec::new(), stmt.span);
            }
            StmtKind::Step(step) => {
                if let StepKind::Copies(copies) = &mut step.kind {
                    for copy in copies.copies.iter_mut().filter(|it| it.place == Place::Thread) {
                        if copy_bytes(copy, unit).is_some_and(&mut *moves) {
                            copy.place = Place::Room;
                        }
                    }
                }
            }
            _ => {}
        }
        stmt.blocks_mut().into_iter().for_each(|block| each_variable(block, unit, moves));
    }
}

fn bytes(id: SymbolId, unit: &Unit) -> Option<u64> {
    let symbol = &unit[id];
    let is_plain = matches!(symbol.ty, Type::Array(_) | Type::Vector { .. } | Type::Record(_))
        && symbol.indirection == Indirection::Direct
        && !symbol.attributes.optional
        && !unit.has_lifetime(&symbol.ty);
    symbol.ty.size(&unit.records).filter(|_| is_plain)
}

/// The size of a copy, if that is a constant.
pub fn copy_bytes(copy: &PrivateCopy, unit: &Unit) -> Option<u64> {
    let Some(stretch) = copy.stretch() else {
        return bytes(copy.symbol, unit);
    };
    let element = match &unit[copy.symbol].ty {
        Type::Pointer(rows) => rows.element(),
        ty => ty.element(),
    };
    stretch.elements?.checked_mul(element.size(&unit.records)?)
}
