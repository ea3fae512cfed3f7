//! Remembers the latest accesses to each cell of a region, during one launch.

use super::{Access, Action, Order, Scope};

/// An [`Access`] as plain words, so that a vector of empty ones costs nothing until it is touched.
type Slot = [u32; 3];

const ACTION_BITS: u32 = 4;

fn pack(access: &Access) -> Slot {
    [access.thread, access.time, access.site << ACTION_BITS | access.action as u32]
}

fn unpack([thread, time, rest]: Slot) -> Access {
    let action = Action::ALL[(rest & ((1 << ACTION_BITS) - 1)) as usize];
    Access { thread, time, action, site: rest >> ACTION_BITS }
}

/// `N` accesses of one sort for each cell; empty until the first such access.
#[derive(Default)]
struct Plane<const N: usize>(Vec<[Slot; N]>);

impl<const N: usize> Plane<N> {
    #[cold]
    fn empty(cells: usize) -> Vec<[Slot; N]> {
        vec![[[0; 3]; N]; cells]
    }

    #[inline(always)]
    fn find(&self, cell: usize, test: impl Fn(&Access) -> bool) -> Option<Access> {
        let used = self.0.get(cell)?.iter().filter(|slot| slot[0] != 0);
        used.map(|slot| unpack(*slot)).find(test)
    }

    /// Replaces an access that no longer matters, or else the last. So of many unordered accesses
    /// the first and the latest stay, and any thread finds one that is not its own.
    #[inline(always)]
    fn record(&mut self, cell: usize, cells: usize, new: &Access, old: impl Fn(&Access) -> bool) {
        if self.0.is_empty() {
            self.0 = Self::empty(cells);
        }
        let slots = &mut self.0[cell];
        let free = slots[..N - 1].iter().position(|slot| slot[0] == 0 || old(&unpack(*slot)));
        slots[free.unwrap_or(N - 1)] = pack(new);
    }

    fn split(&mut self, parts: usize) {
        let mut finer = Self::empty(self.0.len() * parts);
        for (cell, slots) in self.0.iter().enumerate().filter(|(_, slots)| slots[0][0] != 0) {
            finer[cell * parts..][..parts].fill(*slots);
        }
        self.0 = finer;
    }
}

pub struct Shadow {
    /// Shared memory is new in each block.
    per_block: bool,
    /// Cells are `1 << shift` bytes: as large as the accesses so far allow.
    shift: u32,
    cells: usize,
    writes: Plane<1>,
    reads: Plane<2>,
    atomic_writes: Plane<2>,
    read_only: Plane<1>,
}

impl Shadow {
    pub fn new(length: usize, per_block: bool) -> Self {
        Self {
            per_block,
            shift: 3,
            cells: length.div_ceil(8),
            writes: Plane::default(),
            reads: Plane::default(),
            atomic_writes: Plane::default(),
            read_only: Plane::default(),
        }
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let parts = 1 << (self.shift - shift);
        self.writes.split(parts);
        self.reads.split(parts);
        self.atomic_writes.split(parts);
        self.read_only.split(parts);
        self.cells *= parts;
        self.shift = shift;
    }

    /// Records an access, and passes each cell where it conflicts to `report`: its offset, its
    /// size and the earlier access. A plain write that conflicts is recorded as repeating the
    /// value there, which the caller has to check.
    #[inline(always)]
    pub fn access(
        &mut self,
        (offset, size): (usize, usize),
        access: Access,
        order: &Order,
        mut report: impl FnMut(usize, usize, Access),
    ) {
        let alignment = (offset | size).trailing_zeros();
        if alignment < self.shift {
            self.refine(alignment);
        }
        for cell in offset >> self.shift..(offset + size) >> self.shift {
            match self.conflict(cell, &access, order) {
                None => self.record(cell, &access, order),
                Some(earlier) => {
                    report(cell << self.shift, 1 << self.shift, earlier);
                    // Keeping the other thread's write catches this one storing a second value.
                    let kept = if earlier.action == Action::Write { earlier } else { access };
                    if earlier.action != Action::RepeatedWrite {
                        self.record(cell, &Access { action: Action::RepeatedWrite, ..kept }, order);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn conflict(&self, cell: usize, access: &Access, order: &Order) -> Option<Access> {
        let action = access.action;
        let races = |earlier: &Access| {
            let near = order.in_this_block(earlier);
            let harmless = match (earlier.action.scope(), action.scope()) {
                (Some(Scope::Device), Some(Scope::Device)) => true,
                (Some(_), Some(_)) => near,
                _ => earlier.action == Action::RepeatedWrite && !action.writes(),
            };
            let coherent = action == Action::CoherentRead || action.scope().is_some();
            !(harmless
                || (self.per_block && !near)
                || order.plainly_precedes(earlier, access.thread)
                || order.precedes(earlier, access.thread, coherent))
        };
        if action == Action::ReadOnly {
            let written = self.writes.find(cell, |_| true);
            return written.or_else(|| self.atomic_writes.find(cell, |_| true));
        }
        if action.writes()
            && let Some(load) = self.read_only.find(cell, |_| true)
        {
            return Some(load);
        }
        let write = self.writes.find(cell, races).or_else(|| self.atomic_writes.find(cell, races));
        if action.writes() { write.or_else(|| self.reads.find(cell, races)) } else { write }
    }

    #[inline(always)]
    fn record(&mut self, cell: usize, access: &Access, order: &Order) {
        let (cells, per_block) = (self.cells, self.per_block);
        let old = |earlier: &Access| {
            // An atomic read cannot stand for a plain one, which conflicts with more.
            let covers = access.action.scope().is_none() || earlier.action == access.action;
            (covers && order.plainly_precedes(earlier, access.thread))
                || (per_block && !order.in_this_block(earlier))
        };
        match access.action {
            Action::Write | Action::RepeatedWrite => self.writes.record(cell, cells, access, old),
            Action::BlockAtomicWrite | Action::AtomicWrite => {
                self.atomic_writes.record(cell, cells, access, old)
            }
            Action::ReadOnly => self.read_only.record(cell, cells, access, old),
            _ => self.reads.record(cell, cells, access, old),
        }
    }
}
