//! Leaves out the elements of an array of records that a kernel does not reach.
//!
//! The compiler has proved that the kernel names no others. Whether one of its pointers leads to
//! them is known only here.

use std::ops::Range;

use super::components::{Component, Kind};
use super::storage::{Storage, coverage};
use crate::construct::{Construct, Item, Parameter, flag};
use crate::engine::target::Target;

/// Each is compared with all the items and attachments.
const MOST_TRIMMED: usize = 64;

#[derive(Default)]
pub struct Picks {
    subscripts: Vec<i64>,
    /// Each list item that has some, with their place in `subscripts`.
    of_items: Vec<(usize, Span)>,
    /// The addresses of the elements that were last asked for, in order.
    found: Vec<usize>,
    arrays: Vec<Array>,
    /// A term has left the range in which the host and the kernel are sure to agree.
    is_doubted: bool,
}

/// Some of [`Picks::subscripts`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span(u32, u32);

/// One whose other elements have been left out.
struct Array {
    whole: Range<usize>,
    /// From the first element that is reached to the last.
    reached: Range<usize>,
    /// The item that has been cut down to those.
    trimmed: Option<usize>,
}

impl Picks {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.subscripts.is_empty()
    }

    pub fn clear(&mut self) {
        self.subscripts.clear();
        self.of_items.clear();
        self.arrays.clear();
        self.is_doubted = false;
    }

    pub fn add(&mut self, span: &mut Span, subscript: i64) {
        self.is_doubted |= i32::try_from(subscript).is_err();
        let at = self.subscripts.len() as u32;
        self.subscripts.push(subscript);
        *span = Span(if span.0 == span.1 { at } else { span.0 }, at + 1);
    }

    pub fn add_to_item(&mut self, item: usize, subscript: i64) {
        let mut span = self.of_items.pop_if(|it| it.0 == item).unwrap_or_default().1;
        self.add(&mut span, subscript);
        self.of_items.push((item, span));
    }

    /// All that they are, as part of a key.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.subscripts.iter().map(|&it| it as usize)
    }

    /// Makes all elements count as reached.
    pub fn doubt(&mut self) {
        self.is_doubted = true;
    }

    pub fn start_walk(&mut self) {
        self.arrays.clear();
    }

    /// The elements that are reached of a list item, unless all may be.
    pub fn in_item(&mut self, index: usize, item: &Item) -> Option<&[usize]> {
        let span = self.of_items.iter().find(|it| it.0 == index)?.1;
        // With a reversed dimension, the elements are in another order than their addresses.
        self.numbered(span, Some(&item.storage).filter(|it| it.begin == item.base)?)
    }

    /// The same for the `records` of the component at `address`.
    pub fn in_component(
        &mut self,
        component: &Component,
        address: usize,
        records: &Storage,
    ) -> Option<&[usize]> {
        let Component { layout, rank, element, picks, .. } = *component;
        if !matches!(component.kind, Kind::Allocatable | Kind::Resident) {
            return self.numbered(picks, records);
        }
        self.find(picks, rank, records, |subscripts| {
            // SAFETY: the records have come from this descriptor.
            let (_, dimensions) = unsafe { layout.shape(address, rank, element, true) };
            dimensions.zip(subscripts).try_fold(records.begin, |address, (each, subscript)| {
                let steps = subscript.checked_sub(each.lower)?;
                (0..each.extent).contains(&steps).then(|| address + (steps * each.stride) as usize)
            })
        })
    }

    fn numbered(&mut self, span: Span, records: &Storage) -> Option<&[usize]> {
        self.find(span, 1, records, |number| records.nth(usize::try_from(number[0]).ok()?))
    }

    fn find(
        &mut self,
        span: Span,
        rank: usize,
        records: &Storage,
        locate: impl Fn(&[i64]) -> Option<usize>,
    ) -> Option<&[usize]> {
        let subscripts = self.subscripts.get(span.0 as usize..span.1 as usize)?;
        if subscripts.is_empty() || rank == 0 || self.is_doubted {
            return None;
        }
        self.found.clear();
        self.found.extend(subscripts.chunks_exact(rank).filter_map(locate));
        self.found.sort_unstable();
        self.found.dedup();
        let ends = self.found.first().zip(self.found.last());
        let reached = ends.map_or(0..0, |(first, last)| *first..last + records.element);
        self.arrays.push(Array { whole: records.span(), reached, trimmed: None });
        Some(&self.found)
    }
}

impl Construct {
    /// Whether a pointer of the kernel's may lead to something that has been left out. If the
    /// elements `map` more, that is anything which is not on the device without them.
    pub fn strays_from_picks(&self, maps: bool) -> bool {
        let (arrays, Some((devices, number))) = (&self.components.picks.arrays, self.device) else {
            return false;
        };
        let target = Target { devices, number, site: &self.site };
        let mapped = self.items.iter().filter(|item| item.flags & flag::IF_REACHED == 0);
        let is_listed = coverage(mapped.map(|item| item.storage.span()));
        let is_in_array = coverage(arrays.iter().map(|array| array.whole.clone()));
        // The tasks that it waits for may unmap something.
        let is_present = |pointer| self.dependences.is_empty() && target.mapped(pointer).is_some();
        let strays = |it| is_in_array(it) || maps && !is_present(it) && !is_listed(it);
        !arrays.is_empty() && self.pointers().filter(|&it| it != 0).any(strays)
    }

    /// Maps only what is reached of an array that is not on the device. No other construct may see
    /// that mapping, since it would take the part for the array.
    #[inline(never)]
    pub fn trim_to_picks(&mut self) {
        let Self { components, items, attachments, parameters, site, device, .. } = self;
        let Some((devices, number)) = *device else { return };
        let target = Target { devices, number, site };
        for Array { whole, reached, trimmed } in
            components.picks.arrays.iter_mut().take(MOST_TRIMMED)
        {
            let (whole, reached) = (&*whole, &*reached);
            if reached.is_empty() || target.mapped(reached.start).is_some() {
                continue;
            }
            let meets = |(_, it): &(usize, &mut Item)| {
                it.storage.begin < whole.end && whole.start < it.storage.span().end
            };
            let mut meeting = items.iter_mut().enumerate().filter(meets);
            let (Some((index, item)), None) = (meeting.next(), meeting.next()) else { continue };
            let is_left_out =
                |address: &usize| whole.contains(address) && !reached.contains(address);
            let is_named = |parameter: &Parameter| {
                matches!(parameter, Parameter::Mapped(it) | Parameter::Present(it)
                    if *it != item.base && is_left_out(it))
            };
            if item.flags & flag::IMPLICIT == 0
                || item.storage.whole().as_ref() != Some(whole)
                || attachments.iter().any(|it| is_left_out(&it.pointer))
                || parameters.iter().any(is_named)
            {
                continue;
            }
            (item.storage, *trimmed) = (Storage::new(reached.start, reached.len()), Some(index));
            for attachment in attachments.iter_mut().filter(|it| whole.contains(&it.target)) {
                attachment.target = reached.start;
            }
        }
    }

    /// Undoes that, for a launch that keeps its mappings over several calls of the engine.
    pub fn restore_trimmed(&mut self) {
        for Array { whole, trimmed, .. } in &mut self.components.picks.arrays {
            if let Some(item) = trimmed.take().and_then(|it| self.items.get_mut(it)) {
                item.storage = Storage::new(whole.start, whole.len());
            }
        }
    }
}
