//! Which section a kernel means, where its launch names only the array and several are present.
//!
//! Host threads, or the steps of a pipeline, may each have a data region for a part of one array.

use std::ops::Range;

use super::{Construct, Item, OPEN, flag};
use crate::data::storage::Storage;
use crate::engine::Presence;
use crate::engine::target::Target;
use crate::report::stop;

impl Construct {
    /// The one section of the array at `base` that the innermost data region with any has mapped.
    fn section_around(&self, base: usize) -> Option<Range<usize>> {
        let mut next = OPEN.get();
        while let Some(open) = next {
            let is_own = std::ptr::eq(open.as_ptr(), self);
            // SAFETY: it is this thread's, and waits for the constructs inside it.
            let region = if is_own { self } else { unsafe { open.as_ref() } };
            let items = region
                .items
                .iter()
                .filter(|_| !is_own && region.device_number() == self.device_number());
            let mut items = items.filter(|it| it.base == base && !it.storage.is_empty());
            if let Some(item) = items.next() {
                return items.next().is_none().then(|| item.storage.span());
            }
            next = region.next;
        }
        None
    }

    fn device_number(&self) -> Option<i32> {
        self.device.map(|it| it.1)
    }

    /// Makes the item of a pointer that a kernel follows lead to that section.
    pub(super) fn choose_target(&mut self, index: usize) {
        let Item { base, storage, .. } = &self.items[index];
        if let Some(section) =
            (storage.begin == *base).then(|| self.section_around(*base)).flatten()
        {
            self.items[index].storage = Storage::new(section.start, 0);
        }
    }

    /// A bare pointer that `delete` names stands for its section, also if that starts further on.
    pub(super) fn choose_leaver(&mut self, index: usize) {
        let (Some((devices, number)), item) = (self.device, &self.items[index]) else { return };
        let (target, begin) = (Target { devices, number, site: &self.site }, item.storage.begin);
        if begin != 0
            && item.flags & (flag::IMPLICIT | flag::FROM) == flag::IMPLICIT
            && let Presence::Part(section) = target.openacc().presence(target, &(begin..begin))
        {
            self.items[index].storage = Storage::new(section.start, section.len());
        }
    }

    /// Chooses among the sections of an array, if more than `one` part of it is present. It stops if none stands out.
    #[cold]
    pub(super) fn choose_section(&mut self, index: usize, one: Range<usize>) {
        let Some((devices, number)) = self.device else { return };
        let (target, item) = (Target { devices, number, site: &self.site }, &self.items[index]);
        let span = item.storage.span();
        let rests = [span.start..one.start, one.end..span.end];
        let is_present = |rest: &Range<usize>| {
            !rest.is_empty() && !matches!(target.openacc().presence(target, rest), Presence::Absent)
        };
        if item.storage.whole().is_none() || !rests.iter().any(is_present) {
            return;
        }
        let Some(section) = self.section_around(item.base) else {
            stop(format_args!(
                "{}: {} has several separate sections on device {number}; a kernel can use only \
                 one, which a clause such as `present` must name",
                self.site,
                self.name_of(item)
            ))
        };
        self.items[index].storage = Storage::new(section.start, section.len());
    }
}
