//! Remembers the latest accesses to each cell of a region, during one launch.

use std::ptr::NonNull;

use rex_profile::kernel::Action as Use;

use super::storage::{Slot, Slots};
use super::{Access, Action, Order, Scope, ThreadId};
use crate::kernel::Footprint;

const ACTION_BITS: u32 = 4;

fn pack(access: &Access) -> Slot {
    [access.thread, access.time, access.site << ACTION_BITS | access.action as u32]
}

fn unpack([thread, time, rest]: Slot) -> Access {
    let action = Action::ALL[(rest & ((1 << ACTION_BITS) - 1)) as usize];
    Access { thread, time, action, site: rest >> ACTION_BITS }
}

/// One or two accesses of one sort for each cell; without storage until the first such access.
#[derive(Default)]
struct Plane<const N: usize>(Slots);

impl<const N: usize> Plane<N> {
    #[inline(always)]
    fn cells(&self) -> &[[Slot; N]] {
        self.0.as_chunks().0
    }

    /// Looks among what a cell holds of this launch.
    #[inline(always)]
    fn find(&self, cell: usize, order: &Order, test: impl Fn(&Access) -> bool) -> Option<Access> {
        for slot in self.cells().get(cell)? {
            if order.in_this_launch(slot[0]) && test(&unpack(*slot)) {
                return Some(unpack(*slot));
            }
        }
        None
    }

    /// Replaces an access that no longer matters, or else the last. So of many unordered accesses
    /// the first and the latest stay, and any thread finds one that is not its own.
    #[inline(always)]
    fn record(&mut self, cell: usize, cells: usize, new: &Access, old: impl Fn(&Slot) -> bool) {
        if self.0.is_empty() {
            self.0 = Slots::new(cells * N);
        }
        let slots = &mut self.0.as_chunks_mut::<N>().0[cell];
        slots[if N == 1 || old(&slots[0]) { 0 } else { N - 1 }] = pack(new);
    }

    fn split(&mut self, cells: usize, parts: usize, order: &Order) {
        if self.0.is_empty() {
            return;
        }
        let mut finer = Slots::new(cells * parts * N);
        let all = self.cells()[..cells].iter().enumerate();
        for (cell, slots) in all.filter(|(_, slots)| order.in_this_launch(slots[0][0])) {
            finer.as_chunks_mut().0[cell * parts..][..parts].fill(*slots);
        }
        self.0 = finer;
    }
}

/// The two planes that an instruction's accesses usually concern: that of their own sort, and that
/// of the writes, or for a write that of the reads.
#[derive(Clone, Copy)]
pub struct Cells {
    own: NonNull<Slot>,
    other: Option<NonNull<Slot>>,
    /// The last word of its slots.
    tag: u32,
    per_block: bool,
}

impl Cells {
    /// Records an access as [`Shadow::access`] would, if program order and barriers put it after
    /// all that it could conflict with. Says whether they do.
    ///
    /// # Safety
    /// The shadow must have this cell, and the layout that it had.
    #[inline(always)]
    pub unsafe fn access(&self, cell: usize, action: Action, id: ThreadId, order: &Order) -> bool {
        let first = order.first_thread(self.per_block);
        // SAFETY: the caller's promise, for each of the planes, which have one or two slots a cell.
        unsafe {
            let is_past = |plane: NonNull<Slot>, index| {
                let [thread, time, _] = plane.add(index).read();
                thread < first
                    || (action != Action::ReadOnly && order.plainly_precedes(thread, time, id))
            };
            let index = match (action, self.other) {
                (Action::Write, _) if !is_past(self.own, cell) => return false,
                (Action::Write, Some(reads))
                    if !(is_past(reads, 2 * cell) && is_past(reads, 2 * cell + 1)) =>
                {
                    return false;
                }
                (Action::Write, _) => cell,
                (_, Some(writes)) if !is_past(writes, cell) => return false,
                (Action::Read, _) => 2 * cell + usize::from(!is_past(self.own, 2 * cell)),
                _ => cell,
            };
            self.own.add(index).write([id, order.now, self.tag]);
        }
        true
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

    /// Adds what the launch has done to a region that starts at `start`.
    pub fn add_footprint(&self, start: usize, order: &Order, footprint: &mut Footprint) {
        let mut add = |action: Use, has: &dyn Fn(usize) -> bool| {
            for cell in (0..self.cells).filter(|&cell| has(cell)) {
                let bytes = start + (cell << self.shift)..start + ((cell + 1) << self.shift);
                match footprint.last_mut() {
                    Some((last, same)) if (last.end, *same) == (bytes.start, action) => {
                        last.end = bytes.end
                    }
                    _ => footprint.push((bytes, action)),
                }
            }
        };
        let is_plain = |access: &Access| access.action.scope().is_none();
        add(Use::Write, &|cell| self.writes.find(cell, order, |_| true).is_some());
        add(Use::Atomic, &|cell| self.atomic_writes.find(cell, order, |_| true).is_some());
        add(Use::Read, &|cell| {
            let read = self.reads.find(cell, order, is_plain);
            read.or_else(|| self.read_only.find(cell, order, is_plain)).is_some()
        });
    }

    /// The launch has ended.
    pub fn retire(self) {
        let planes = [self.writes.0, self.reads.0, self.atomic_writes.0, self.read_only.0];
        planes.into_iter().for_each(Slots::retire);
    }

    #[cold]
    fn refine(&mut self, shift: u32, order: &Order) {
        let parts = 1 << (self.shift - shift);
        self.writes.split(self.cells, parts, order);
        self.reads.split(self.cells, parts, order);
        self.atomic_writes.split(self.cells, parts, order);
        self.read_only.split(self.cells, parts, order);
        self.cells *= parts;
        self.shift = shift;
    }

    /// It changes whenever [`Cells`] become invalid.
    pub fn layout(&self) -> (u32, [bool; 4]) {
        let planes = [&self.writes.0, &self.reads.0, &self.atomic_writes.0, &self.read_only.0];
        (self.shift, planes.map(|plane| plane.is_empty()))
    }

    /// For an instruction whose accesses each take one cell, if no rarer sort of access matters.
    pub fn cells(&mut self, size: usize, action: Action, site: u32) -> Option<Cells> {
        let is_plain =
            self.atomic_writes.0.is_empty() && (!action.writes() || self.read_only.0.is_empty());
        let (own, other) = match action {
            Action::Read => (&mut self.reads.0, &mut self.writes.0),
            Action::ReadOnly => (&mut self.read_only.0, &mut self.writes.0),
            Action::Write => (&mut self.writes.0, &mut self.reads.0),
            _ => return None,
        };
        let [own, other] =
            [own, other].map(|it| NonNull::new(it.as_mut_ptr()).filter(|_| !it.is_empty()));
        let [_, _, tag] = pack(&Access { thread: 0, time: 0, action, site });
        let cells = Cells { own: own?, other, tag, per_block: self.per_block };
        (is_plain && size == 1 << self.shift).then_some(cells)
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
            self.refine(alignment, order);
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
            let near = order.in_this_block(earlier.thread);
            let harmless = match (earlier.action.scope(), action.scope()) {
                (Some(Scope::Device), Some(Scope::Device)) => true,
                (Some(_), Some(_)) => near,
                _ => earlier.action == Action::RepeatedWrite && !action.writes(),
            };
            let coherent = action == Action::CoherentRead || action.scope().is_some();
            !(harmless
                || (self.per_block && !near)
                || order.plainly_precedes(earlier.thread, earlier.time, access.thread)
                || order.precedes(earlier, access.thread, coherent))
        };
        if action == Action::ReadOnly {
            let written = self.writes.find(cell, order, |_| true);
            return written.or_else(|| self.atomic_writes.find(cell, order, |_| true));
        }
        if action.writes()
            && let Some(load) = self.read_only.find(cell, order, |_| true)
        {
            return Some(load);
        }
        let write = self
            .writes
            .find(cell, order, races)
            .or_else(|| self.atomic_writes.find(cell, order, races));
        if action.writes() { write.or_else(|| self.reads.find(cell, order, races)) } else { write }
    }

    #[inline(always)]
    fn record(&mut self, cell: usize, access: &Access, order: &Order) {
        let (cells, per_block) = (self.cells, self.per_block);
        let old = |&[thread, time, rest]: &Slot| {
            // An atomic read cannot stand for a plain one, which conflicts with more.
            let covers = access.action.scope().is_none()
                || rest % (1 << ACTION_BITS) == access.action as u32;
            !order.in_this_launch(thread)
                || (covers && order.plainly_precedes(thread, time, access.thread))
                || (per_block && !order.in_this_block(thread))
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
