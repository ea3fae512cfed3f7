//! What an engine does not know about a few of its mappings.
//!
//! Each table is empty in a program that maps only plain arrays, and then costs a launch one load.

pub mod gaps;
pub mod owned;
pub mod pointers;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use crate::engine::target::Target;
use crate::program::registry::lock;

/// Whether no construct has anything to look up.
#[inline(always)]
pub fn are_empty() -> bool {
    gaps::ALLOCATIONS.is_empty() & owned::COMPONENTS.is_empty() & pointers::HOLDERS.is_empty()
}

/// Drops the notes of whichever mappings are gone.
pub fn forget(target: Target) {
    gaps::ALLOCATIONS.forget(target);
    owned::COMPONENTS.forget(target);
    owned::LEFT.forget(target);
    pointers::HOLDERS.forget(target);
}

/// A value for each of some ranges of host addresses on each device. They do not overlap.
pub struct Spans<T>(BTreeMap<(i32, usize), (usize, T)>);

impl<T> Spans<T> {
    /// From the highest down. An empty `span` stands for the byte that it starts at.
    pub fn overlapping(
        &mut self,
        device: i32,
        span: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, &mut T)> {
        let below = self.0.range_mut((device, 0)..(device, span.end.max(span.start + 1))).rev();
        let below = below.map(|(&(_, start), (end, value))| (start..*end, value));
        below.take_while(move |(other, _)| other.end > span.start)
    }

    pub fn at(&mut self, device: i32, address: usize) -> Option<(Range<usize>, &mut T)> {
        self.overlapping(device, address..address).next()
    }

    pub fn starts(&mut self, device: i32, span: Range<usize>) -> Vec<usize> {
        self.overlapping(device, span).map(|(other, _)| other.start).collect()
    }

    /// Replaces whatever overlaps `span`.
    pub fn insert(&mut self, device: i32, span: Range<usize>, value: T) {
        for start in self.starts(device, span.clone()) {
            self.remove(device, start);
        }
        self.0.insert((device, span.start), (span.end, value));
    }

    pub fn remove(&mut self, device: i32, start: usize) -> Option<(Range<usize>, T)> {
        self.0.remove(&(device, start)).map(|(end, value)| (start..end, value))
    }
}

/// Spans that all host threads share.
pub struct Table<T> {
    any: AtomicBool,
    spans: Mutex<Spans<T>>,
}

pub struct Locked<T: 'static> {
    any: &'static AtomicBool,
    spans: MutexGuard<'static, Spans<T>>,
}

impl<T> Table<T> {
    const fn new() -> Self {
        Self { any: AtomicBool::new(false), spans: Mutex::new(Spans(BTreeMap::new())) }
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        !self.any.load(Ordering::Acquire)
    }

    /// The table does not count as empty while it is locked, so other threads wait for it.
    fn lock(&'static self) -> Locked<T> {
        let spans = lock(&self.spans);
        self.any.store(true, Ordering::Release);
        Locked { any: &self.any, spans }
    }

    fn forget(&'static self, target: Target) {
        self.lock().0.retain(|&(device, start), _| {
            device != target.number || target.mapped(start).is_some()
        });
    }

    fn lock_unless_empty(&'static self) -> Option<Locked<T>> {
        (!self.is_empty()).then(|| self.lock())
    }
}

impl<T> Drop for Locked<T> {
    fn drop(&mut self) {
        self.any.store(!self.spans.0.is_empty(), Ordering::Release);
    }
}

impl<T> Deref for Locked<T> {
    type Target = Spans<T>;

    fn deref(&self) -> &Spans<T> {
        &self.spans
    }
}

impl<T> DerefMut for Locked<T> {
    fn deref_mut(&mut self) -> &mut Spans<T> {
        &mut self.spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_found_by_any_of_its_bytes_on_its_own_device() {
        let mut spans = Spans(BTreeMap::new());
        spans.insert(0, 100..200, ());
        spans.insert(0, 200..300, ());
        spans.insert(1, 0..1000, ());
        assert_eq!(spans.starts(0, 199..201), [200, 100]);
        assert_eq!(spans.starts(0, 200..200), [200]);
        assert!(spans.starts(0, 0..100).is_empty() && spans.at(0, 300).is_none());
        spans.insert(0, 150..250, ());
        assert_eq!(spans.starts(0, 0..1000), [150]);
    }
}
