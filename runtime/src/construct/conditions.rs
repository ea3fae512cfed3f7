//! The shortcuts in mapping that only the addresses of one launch can prove.
//!
//! Storage that was not on the device before a launch is reached under another name only if
//! another list item overlaps it, or a pointer that the launch translates leads into it.

use std::ops::Range;

use crate::construct::site::Site;
use crate::construct::{Construct, Item, Reason, flag};
use crate::engine::target::Target;
use crate::recent::Recent;
use crate::{observer, spans};

/// Each of these flags asks for a check.
pub const ANY: u32 =
    flag::IF_REACHED | flag::BACK_IF_REACHED | flag::BACK_IF_WRITABLE | flag::ALONE_IF_REACHED;

/// With more items than this, comparing each pair may cost more than a copy back.
const MOST_COMPARED: usize = 256;

/// Whether this process can store at an address. The kernel adds zero to the word there, and
/// reports a fault as an error.
fn is_writable(address: usize) -> bool {
    let (word, operation) = (address & !3, libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG);
    let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
    let unused = 0u32;
    // SAFETY: the kernel checks the address, and leaves its value as it is.
    let status =
        unsafe { libc::syscall(libc::SYS_futex, &unused, operation, 0, 0usize, word, add_zero) };
    status >= 0 || observer::is_guarded(address)
}

/// The same for storage that is on the device, where an old answer will do. It matters only if another
/// thread unmaps the storage before the launch.
fn was_writable(address: usize) -> bool {
    thread_local! {
        static WRITABLE: Recent<bool> = const { Recent::new() };
    }
    WRITABLE.with(|known| known.get([address, 0, 0], || is_writable(address)))
}

impl Construct {
    /// The targets of the pointers that the kernel may follow, where they have no list item.
    pub fn pointers(&self) -> impl Iterator<Item = usize> {
        let stored = self.attachments.iter().filter(|it| it.reason == Reason::IfPresent);
        self.translated.iter().copied().chain(stored.map(|it| it.target))
    }

    /// The storage of the items beside one, without those that may yet be left out.
    fn others(&self, index: usize) -> impl Iterator<Item = Range<usize>> {
        let counts = move |(at, item): &(usize, &Item)| {
            *at != index && item.flags & flag::IF_REACHED == 0 && !item.storage.is_empty()
        };
        self.items.iter().enumerate().filter(counts).map(|(_, item)| item.storage.span())
    }

    fn is_reached(&self, index: usize) -> bool {
        let span = self.items[index].storage.span();
        self.pointers().any(|pointer| span.contains(&pointer))
            || self.others(index).any(|other| spans::overlap(&other, &span))
    }

    /// Whether only its own pointer leads to the target of one. That of a section may lie before it.
    fn has_one_pointer(&self, index: usize) -> bool {
        let Item { base, storage, .. } = &self.items[index];
        let reach = storage.begin.min(*base)..storage.span().end.max(base + 1);
        self.pointers().filter(|pointer| reach.contains(pointer)).count() == 1
    }

    /// An object is needed as a whole only by what holds all of it, and not by its own members.
    fn is_needed(&self, index: usize, is_present: impl Fn(usize) -> bool) -> bool {
        let span = self.items[index].storage.span();
        self.pointers().any(|pointer| span.contains(&pointer) && !is_present(pointer))
            || self.others(index).any(|other| spans::holds(&other, &span))
    }

    #[inline(never)]
    pub fn check_conditions(&mut self) {
        let Some((devices, number)) = self.device else { return };
        let target = Target { devices, number, site: &Site::NONE };
        self.settle(|address| target.mapped(address).is_some());
    }

    fn settle(&mut self, is_present: impl Fn(usize) -> bool) {
        for index in 0..self.items.len() {
            if self.items[index].flags & flag::IF_REACHED != 0 {
                match self.is_needed(index, &is_present) {
                    true => self.items[index].flags &= !flag::IF_REACHED,
                    false => {
                        self.items[index] = Item { flags: flag::IF_REACHED, ..Item::default() }
                    }
                }
            }
        }
        for index in 0..self.items.len() {
            let Item { flags, ref storage, .. } = self.items[index];
            self.request.is_alone |= flags & flag::ALONE_IF_REACHED != 0 && self.is_reached(index);
            let is_unwritten = flags & flag::BACK_IF_REACHED != 0
                && self.items.len() <= MOST_COMPARED
                && !self.is_reached(index);
            let is_constant = || {
                flags & flag::BACK_IF_WRITABLE != 0
                    && flags & flag::FROM != 0
                    && !storage.is_empty()
                    && !(if is_present(storage.begin) { was_writable } else { is_writable })(
                        storage.begin,
                    )
            };
            if is_unwritten || is_constant() {
                self.items[index].flags &= !flag::FROM;
            }
            if is_unwritten || flags & flag::READ_THROUGH != 0 && self.has_one_pointer(index) {
                self.items[index].flags |= flag::UNWRITTEN_IF_NEW;
            }
        }
        // Components and attachments know their items by number.
        if self.components.is_empty() && self.attachments.is_empty() {
            self.items.retain(|item| item.flags & flag::IF_REACHED == 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::construct::flag::TOFROM;
    use crate::data::storage::Storage;

    fn launch(items: &[(u32, Range<usize>)], pointers: &[usize]) -> Construct {
        let mut construct = Construct::default();
        for (flags, span) in items {
            construct.map(b"x", *flags, span.start, Storage::new(span.start, span.len()));
        }
        construct.translated.extend(pointers);
        construct.settle(|address| address >= 0x9000);
        construct
    }

    /// The map types that are left of some items, in a launch with these pointers.
    fn settled(items: &[(u32, Range<usize>)], pointers: &[usize]) -> Vec<u32> {
        launch(items, pointers).items.iter().map(|item| item.flags & TOFROM).collect()
    }

    #[test]
    fn a_latent_item_is_mapped_only_for_a_pointer_or_an_item_that_holds_it() {
        let object = (TOFROM | flag::IF_REACHED, 0x100..0x140);
        let with = |other, pointers| settled(&[object.clone(), (flag::TO, other)], pointers);
        assert_eq!(with(0x108..0x110, &[0x140]), [flag::TO]);
        assert_eq!(with(0x108..0x110, &[0x120]), [TOFROM, flag::TO]);
        assert_eq!(with(0x80..0x140, &[]), [TOFROM, flag::TO]);
        assert_eq!(settled(&[(TOFROM | flag::IF_REACHED, 0x9000..0x9040)], &[0x9008]), []);
    }

    #[test]
    fn what_only_other_names_may_write_is_copied_back_only_if_there_are_any() {
        let array = (TOFROM | flag::BACK_IF_REACHED, 0x100..0x200);
        let first = |other, pointers| settled(&[array.clone(), (0, other)], pointers)[0];
        assert_eq!(first(0x200..0x300, &[0x200]), flag::TO);
        assert_eq!(first(0x200..0x300, &[0x1f8]), TOFROM);
        assert_eq!(first(0x1f8..0x300, &[]), TOFROM);
    }

    #[test]
    fn a_target_is_unwritten_while_only_its_own_pointer_leads_to_it() {
        let target = [(flag::TO | flag::READ_THROUGH, 0x100..0x200)];
        let marks = |pointers| launch(&target, pointers).items[0].flags & flag::UNWRITTEN_IF_NEW;
        assert_ne!(marks(&[0x100, 0x200]), 0);
        assert_eq!([marks(&[0x100, 0x100]), marks(&[0x100, 0x1f8])], [0; 2]);
    }

    #[test]
    fn nothing_is_copied_back_into_read_only_memory() {
        static CONSTANT: [u8; 8] = [1; 8];
        let variable = [2u8; 8];
        let back = |data: &[u8; 8]| {
            let begin = std::hint::black_box(data).as_ptr() as usize;
            settled(&[(TOFROM | flag::BACK_IF_WRITABLE, begin..begin + 8)], &[])[0]
        };
        assert_eq!(back(&CONSTANT), flag::TO);
        assert_eq!(back(&Box::new(variable)), TOFROM);
    }

    #[test]
    fn a_temporary_with_another_name_leaves_one_thread() {
        let temporary = [(TOFROM | flag::ALONE_IF_REACHED, 0x100..0x108)];
        assert!(!launch(&temporary, &[0x108]).request.is_alone);
        assert!(launch(&temporary, &[0x100]).request.is_alone);
    }
}
