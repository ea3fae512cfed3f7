//! Which of a block's variables have a fixed place in its shared memory.

use rex_ir::plan::Place;
use rex_ir::{Indirection, Symbol, Type, Unit};

/// The others take [`Place::Heap`].
#[derive(Clone, Copy)]
pub struct SharedMemory {
    pub used: u64,
    /// Past this, only small variables are added.
    pub budget: u64,
    /// The code may be entered again before it has ended, so it can have no such place.
    pub is_reentrant: bool,
}

impl SharedMemory {
    /// What a kernel's variables may take of a block's 48 KiB, with those of its procedures. The
    /// rest is for reductions and state.
    pub const KERNEL: u64 = 40 << 10;
    /// What all the team forms of one file may take of that.
    pub const PROCEDURES: u64 = 16 << 10;
    /// The same, if other files' kernels may call them.
    pub const EXPORTS: u64 = 1 << 10;
    /// What a kernel leaves for those of other files.
    pub const IMPORTS: u64 = 16 << 10;

    /// Of an allocatable that `is_managed`, only the view is there.
    pub fn place(&mut self, symbol: &Symbol, is_managed: bool, unit: &Unit) -> Place {
        let is_view = symbol.indirection == Indirection::Pointer
            || (symbol.indirection == Indirection::Allocatable && is_managed);
        let bytes = match (symbol.indirection, &symbol.ty) {
            (_, ty) if is_view => Some(8 + 24 * ty.rank() as u64),
            (Indirection::Direct, Type::Opaque) => Some(64),
            (Indirection::Direct, ty) => ty.size(&unit.records),
            _ => None,
        };
        let is_small =
            is_view || !matches!(symbol.ty, Type::Array(_) | Type::Vector { .. } | Type::Record(_));
        match bytes.map(|bytes| self.used.saturating_add(bytes.next_multiple_of(8))) {
            Some(total) if !self.is_reentrant && (total <= self.budget || is_small) => {
                self.used = total;
                Place::Shared
            }
            _ => Place::Heap,
        }
    }
}

impl Default for SharedMemory {
    fn default() -> Self {
        Self { used: 0, budget: Self::KERNEL, is_reentrant: false }
    }
}
