//! OpenACC's rules for a construct's list items, where they depend on what is present.
//!
//! What is left of the items afterwards is mapped as for any construct.

use std::ops::Range;

use super::execute::Action;
use super::{Construct, Item, Reason, Standard, flag};
use crate::data::entries::map_type;
use crate::data::notes::{gaps, pointers};
use crate::data::routes;
use crate::data::storage::Storage;
use crate::engine::cuda::Memory;
use crate::engine::target::Target;
use crate::engine::{Operation, Presence};
use crate::program::image::{Kernel, traits};
use crate::program::registry;
use crate::report::stop;
use crate::spans;

/// No scalar is larger.
const SCALAR_BYTES: usize = 16;

/// A variable of a `declare` directive is present, even if no kernel has it.
#[inline(always)]
pub fn presence(target: Target, item: &Item) -> Presence {
    if let Some(is_present) = gaps::is_present(target, item) {
        return if is_present { Presence::Whole } else { Presence::Absent };
    }
    let span = &item.storage.span();
    let found = target.openacc().presence(target, span);
    if matches!(found, Presence::Absent)
        && let Some(variable) = registry::unused_global_around(span.start)
    {
        target.apply(Operation::Map, map_type::TO | map_type::HOLD, [variable]);
        return target.openacc().presence(target, span);
    }
    found
}

/// Whether an item that is not mapped has an address that kernels can use as it is.
fn is_within_reach(target: Target, item: &Item) -> bool {
    let memory = || target.devices.driver.memory(item.storage.begin);
    match item.flags {
        _ if item.storage.begin == 0 => false,
        flags if flags & flag::PRESENT != 0 => {
            registry::shares_memory() || memory() != Memory::Other
        }
        flags => {
            flags & (flag::IMPLICIT | flag::RESULT) == flag::IMPLICIT && memory() == Memory::Device
        }
    }
}

impl Construct {
    /// A program whose kernels set pointers keeps the device's in step by itself.
    #[inline(always)]
    pub fn spare_set_pointers(&mut self, kernel: Option<&Kernel>) {
        if self.standard == Standard::OpenAcc
            && (routes::are_repointed() || kernel.is_some_and(|it| it.has(traits::REPOINTS)))
            && let Some((devices, number)) = self.device
        {
            let target = Target { devices, number, site: &self.site };
            pointers::leave_to_device(target, &mut self.attachments);
        }
    }

    /// Says whether it copies back a scalar that the program has not named. Such a variable may be gone
    /// before the program waits.
    pub fn settle_presence(&mut self, action: Action) -> bool {
        let Some((devices, number)) = self.device else { return false };
        let is_launch = matches!(action, Action::Launch(_) | Action::Stages);
        let mut returns_scalar = false;
        for index in 0..self.items.len() {
            let (target, item) = (Target { devices, number, site: &self.site }, &self.items[index]);
            if item.flags & (flag::PRIVATE | flag::ON_ENTRY_ONLY) != 0 {
                continue;
            }
            let found = self.checked_presence(target, index);
            let is_absent = matches!(found, Presence::Absent);
            let needs_no_copy =
                is_absent && !item.storage.is_empty() && is_within_reach(target, item);
            match found {
                Presence::Absent if matches!(action, Action::Exit) => self.choose_leaver(index),
                _ if !is_launch || is_absent || item.flags & flag::IMPLICIT == 0 => {}
                _ if item.storage.is_empty() => self.choose_target(index),
                Presence::Part(one) => self.choose_section(index, one),
                _ => {}
            }
            let item = &mut self.items[index];
            item.flags &= !flag::PRESENT;
            item.flags |= if matches!(action, Action::Begin) { flag::STRUCTURED } else { 0 };
            let is_skipped = needs_no_copy || is_absent && item.flags & flag::IF_PRESENT != 0;
            if is_skipped || item.flags & flag::UNCOUNTED != 0 || item.storage.is_empty() {
                // A kernel's pointer is still translated by its section.
                item.storage = Storage::new(if is_launch { item.storage.begin } else { 0 }, 0);
            }
            const UNNAMED: u32 = flag::IMPLICIT | flag::FROM;
            returns_scalar |= is_absent
                && item.flags & (UNNAMED | flag::RESULT) == UNNAMED
                && (1..=SCALAR_BYTES).contains(&item.storage.bytes());
        }
        let is_null =
            |it: &&mut super::Attachment| matches!(it.reason, Reason::Listed(_)) && it.target == 0;
        for attachment in self.attachments.iter_mut().filter(is_null).filter(|_| !is_launch) {
            attachment.target = Target { devices, number, site: &self.site }.fixed_point();
        }
        returns_scalar
    }

    /// It stops the program if the item may not be absent, or is only partly present.
    fn checked_presence(&self, target: Target, index: usize) -> Presence {
        let item @ Item { flags, storage, .. } = &self.items[index];
        let span = storage.span();
        const POINTER: u32 = flag::PRESENT | flag::IMPLICIT;
        if storage.begin == 0 || span.is_empty() && flags & POINTER != POINTER {
            return Presence::Absent;
        }
        let found = presence(target, item);
        match &found {
            Presence::Whole => {}
            Presence::Part(_) if flags & (flag::IMPLICIT | flag::UNCOUNTED) != 0 => {}
            Presence::Part(mapped) => self.refuse_part(target, item, mapped.clone()),
            Presence::Absent if flags & flag::PRESENT == 0 => {}
            Presence::Absent => {
                let is_mapped_here = |other: &Item| {
                    other.flags & (flag::PRESENT | flag::UNCOUNTED | flag::IF_PRESENT) == 0
                        && !other.storage.is_empty()
                        && (spans::meet(&other.storage.span(), &span) || other.base == span.start)
                };
                let others = self.items.iter().enumerate().filter(|it| it.0 != index);
                if !(others.map(|it| it.1).any(is_mapped_here) || is_within_reach(target, item)) {
                    let (name, number) = (self.name_of(item), target.number);
                    stop(format_args!("{}: {name} is not present on device {number}", self.site));
                }
            }
        }
        found
    }

    pub(super) fn name_of(&self, item: &Item) -> String {
        match self.labels.text(item.label) {
            [] => format!("the data at {:#x}", item.storage.begin),
            name => format!("`{}`", String::from_utf8_lossy(name)),
        }
    }

    #[cold]
    fn refuse_part(&self, target: Target, item: &Item, mapped: Range<usize>) -> ! {
        let span = item.storage.span();
        let [first, end] =
            [mapped.start.max(span.start), mapped.end.min(span.end)].map(|it| it - span.start);
        stop(format_args!(
            "{}: {} is only partly present on device {}: of its {} bytes, an earlier clause has put \
             bytes {first} to {} there",
            self.site,
            self.name_of(item),
            target.number,
            span.len(),
            end - 1
        ))
    }
}
