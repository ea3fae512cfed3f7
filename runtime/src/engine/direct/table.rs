//! One device's mappings, by their addresses on the host.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::construct::Attachment;
use crate::data::storage::host_bytes;

const WORD: usize = size_of::<usize>();

/// Counts the changes to any table that outlast the device's lock.
static VERSION: AtomicU64 = AtomicU64::new(1);
/// Counts those to mappings that are watched. After each, none is.
static WATCHED: AtomicU64 = AtomicU64::new(1);

#[inline(always)]
pub fn version() -> u64 {
    VERSION.load(Ordering::Acquire)
}

#[inline(always)]
pub fn watched() -> u64 {
    WATCHED.load(Ordering::Acquire)
}

pub fn change() {
    VERSION.fetch_add(1, Ordering::Release);
}

/// Where a mapping's device storage comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The pool's block at this address.
    Pool(usize),
    /// A copy that the [cache](super::cache) lends it.
    Cache,
    /// A place for a result, in the host's memory.
    Result,
    /// A variable of the device code, which is always present.
    Global,
    /// Memory that the program has associated, and that is present until it says otherwise.
    Associated,
}

/// OpenMP counts all references as dynamic. OpenACC's regions hold structured ones, which no
/// `delete` takes away.
#[derive(Clone, Copy)]
pub enum Count {
    Dynamic,
    Structured,
}

pub struct Mapping {
    pub span: Range<usize>,
    /// The start of the array or structure that it is part of.
    pub base: usize,
    /// The device's address for the start of its span.
    pub device: usize,
    pub home: Home,
    /// The address of the slab that its storage is a piece of.
    pub slab: Option<usize>,
    pub counts: [u64; 2],
    /// The number of the last operation that made it.
    pub made_in: u64,
    /// How much work the queues had had then.
    pub async_work: u64,
    /// It is watched while this is [`watched`].
    pub watched_in: u64,
    pub name: Option<&'static CStr>,
    /// By their addresses on the host, the device's bytes of its attached pointers and descriptors.
    pub attached: BTreeMap<usize, Box<[u8]>>,
    /// OpenACC's attachment counters, for those that are not zero.
    pub attachments: BTreeMap<usize, u64>,
}

impl Mapping {
    pub fn new(span: Range<usize>, device: usize, home: Home) -> Self {
        let (base, (slab, counts, made_in, async_work, watched_in, name, attached, attachments)) =
            (span.start, Default::default());
        Self {
            span,
            base,
            device,
            home,
            slab,
            counts,
            made_in,
            async_work,
            watched_in,
            name,
            attached,
            attachments,
        }
    }

    fn alert_watchers(&self) {
        if self.watched_in == watched() {
            WATCHED.fetch_add(1, Ordering::Release);
        }
    }

    /// The device's bytes for one of its pointers, if the target's copy is `shift` from the host's.
    fn value(pointer: &Range<usize>, shift: usize) -> Option<([u8; WORD], &[u8])> {
        // SAFETY: it lies in mapped storage, which the program keeps alive.
        let (address, rest) = unsafe { host_bytes(pointer.clone()) }.split_first_chunk()?;
        Some((usize::from_ne_bytes(*address).wrapping_add(shift).to_ne_bytes(), rest))
    }

    fn is_attached(&self, pointer: &Range<usize>, shift: usize) -> bool {
        let both = self.attached.get(&pointer.start).zip(Self::value(pointer, shift));
        both.is_some_and(|(known, (address, rest))| known.split_at(WORD) == (&address, rest))
    }

    /// Gives the pointer's new address, unless the device has those bytes already.
    pub fn attach(&mut self, pointer: &Range<usize>, shift: usize) -> Option<usize> {
        let (address, rest) =
            Self::value(pointer, shift).filter(|_| !self.is_attached(pointer, shift))?;
        self.attached.insert(pointer.start, [&address, rest].concat().into());
        self.alert_watchers();
        Some(usize::from_ne_bytes(address))
    }

    /// Counts one attachment less, or none at all. Says whether the pointer is then to be detached.
    pub fn count_detachment(&mut self, pointer: usize, is_immediate: bool) -> bool {
        let count = self.attachments.remove(&pointer).unwrap_or(0);
        let left = if is_immediate { 0 } else { count.saturating_sub(1) };
        self.attachments.extend((left > 0).then_some((pointer, left)));
        count > 0 && left == 0
    }

    /// Says whether the device's pointer differs from the host's, whose value it is then to get.
    pub fn detach(&mut self, pointer: &Range<usize>) -> bool {
        let differs = !self.is_attached(pointer, 0);
        if differs {
            self.attached.remove(&pointer.start);
            self.alert_watchers();
        }
        differs
    }

    #[inline(always)]
    pub fn translate(&self, address: usize) -> usize {
        self.device.wrapping_add(address.wrapping_sub(self.span.start))
    }

    /// An empty span lies in whichever mapping it has found.
    #[inline(always)]
    pub fn holds(&self, span: &Range<usize>) -> bool {
        span.is_empty() || self.span.start <= span.start && span.end <= self.span.end
    }

    /// The part of a span that it holds.
    pub fn clip(&self, span: &Range<usize>) -> Range<usize> {
        span.start.max(self.span.start)..span.end.min(self.span.end)
    }

    #[inline(always)]
    pub fn is_unused(&self) -> bool {
        self.counts == [0; 2] && matches!(self.home, Home::Pool(_) | Home::Cache | Home::Result)
    }

    /// Those of its attached pointers that have a byte in `span`.
    pub fn attached_in(&self, span: &Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
        let (below, start) = (self.attached.range(..span.end).rev(), span.start);
        below.map(|(at, bytes)| (*at, &**bytes)).take_while(move |it| it.0 + it.1.len() > start)
    }
}

#[derive(Default)]
pub struct Table {
    /// By their ends, so that the first after an address either holds it or is the next. None overlap.
    mappings: BTreeMap<usize, Mapping>,
    /// During a launch, how many it had before.
    lasting: Option<usize>,
}

impl Table {
    /// The first mapping that has a byte of `span`. An empty span finds the one that holds its address,
    /// or a section of an array that does.
    #[inline(always)]
    pub fn find(&mut self, span: &Range<usize>) -> Option<&mut Mapping> {
        let (_, next) = self.mappings.range_mut(span.start.checked_add(1)?..).next()?;
        let meets = match span.is_empty() {
            true => next.base.min(next.span.start) <= span.start,
            false => next.span.start < span.end,
        };
        meets.then_some(next)
    }

    #[inline(always)]
    pub fn at(&mut self, address: usize) -> Option<&mut Mapping> {
        self.find(&(address..address.checked_add(1)?))
    }

    /// Whether the device has the pointer and its target, and the one does not lead to the other.
    pub fn needs_attaching(&mut self, attachment: &Attachment) -> bool {
        let Attachment { pointer, bytes, target, .. } = *attachment;
        let (shift, place) =
            (self.find(&(target..target)).map(|it| it.translate(0)), pointer..pointer + bytes);
        let holder = self.find(&place).filter(|it| it.holds(&place));
        holder.zip(shift).is_some_and(|(holder, shift)| !holder.is_attached(&place, shift))
    }

    /// It overlaps no other, and is not empty.
    pub fn insert(&mut self, mapping: Mapping) -> &mut Mapping {
        self.lasting.is_none().then(change);
        self.mappings.entry(mapping.span.end).or_insert(mapping)
    }

    pub fn remove(&mut self, end: usize) -> Option<Mapping> {
        self.lasting.is_none().then(change);
        self.mappings.remove(&end).inspect(Mapping::alert_watchers)
    }

    /// What a launch maps and unmaps under one lock is no change to anyone else.
    pub fn begin_launch(&mut self) {
        self.lasting = Some(self.mappings.len());
    }

    pub fn is_in_launch(&self) -> bool {
        self.lasting.is_some()
    }

    pub fn end_launch(&mut self) {
        (self.lasting.take() != Some(self.mappings.len())).then(change);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mapping> {
        self.mappings.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_found_by_its_bytes_and_by_an_empty_span_before_it_in_its_array() {
        let mut table = Table::default();
        table.insert(Mapping { base: 80, ..Mapping::new(100..200, 5000, Home::Pool(5000)) });
        table.insert(Mapping::new(200..300, 9000, Home::Global));
        let mut found = |span| table.find(&span).map(|it| (it.span.start, it.holds(&span)));
        assert_eq!([found(100..200), found(199..199), found(80..80)], [Some((100, true)); 3]);
        assert_eq!([found(90..101), found(150..250), found(0..999)], [Some((100, false)); 3]);
        assert_eq!([found(200..200), found(299..300)], [Some((200, true)); 2]);
        assert_eq!([found(79..79), found(80..100), found(300..300)], [None; 3]);
        assert_eq!(table.at(150).map(|it| it.translate(80)), Some(4980));
    }

    #[test]
    fn a_mapping_lasts_while_either_count_does() {
        let with = |counts, home| Mapping { counts, ..Mapping::new(0..8, 8, home) }.is_unused();
        assert!(with([0, 0], Home::Pool(8)));
        assert!(!with([0, 1], Home::Pool(8)) && !with([1, 0], Home::Result));
        assert!(!with([0, 0], Home::Global) && !with([0, 0], Home::Associated));
    }
}
