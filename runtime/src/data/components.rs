//! Follows the allocatable and pointer components of mapped records.
//!
//! The runtime does this from offsets, because host code cannot name a private component or take
//! the address of a descriptor.

use std::ops::Range;

use rex_abi::{component, layout};

use crate::construct::{Attachment, Construct, Item, Reason, flag, read_value};
use crate::data::descriptor::Layout;
use crate::data::picks::{Picks, Span};
use crate::data::private::PrivateCopy;
use crate::data::settled::Settled;
use crate::data::storage::Storage;
use crate::observer::Label;
use crate::program::targets::Table;

/// Comes with the records that a pointer leads to, and with their parts. No list item owns them.
const BEYOND_POINTER: usize = 1;

/// As in [`rex_abi::component`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Embedded,
    Allocatable,
    Resident,
    Pointer,
    Target,
    Address,
    Kept,
    Again,
    Extension,
}

#[derive(Clone, Copy, Debug)]
pub struct Component {
    pub label: Label,
    /// 1 for a component of the list item, 2 for one of the last component at level 1, and so on.
    pub level: usize,
    pub kind: Kind,
    pub layout: Layout,
    /// The kernel does not write its data.
    pub unwritten: bool,
    /// Its elements hold pointers or descriptors.
    pub holds_pointers: bool,
    /// Each thread may copy its data to the heap.
    pub copied: bool,
    /// Its descriptor gives the type of its records.
    pub is_polymorphic: bool,
    /// If the kernel chooses by that type, its name for the user.
    pub dispatched: Option<&'static [u8]>,
    /// For an extension, the identity that its records' type must have.
    pub offset: usize,
    /// What it takes in its owner.
    pub bytes: usize,
    pub rank: usize,
    /// The size of an element, which a descriptor overrides.
    pub element: usize,
    /// The subscripts of the records that the kernel keeps to.
    pub picks: Span,
}

/// An allocatable component of mapped records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The item that maps it, which is a list item if the construct lists it too.
    pub item: usize,
    /// The list item that it is a component of, at some depth.
    pub root: usize,
    pub descriptor: Range<usize>,
}

/// The components of a construct's list items.
#[derive(Default)]
pub struct Components {
    pub(super) described: Vec<Component>,
    /// Each list item that has some, with their place in `described`.
    pub(super) roots: Vec<(usize, Range<usize>)>,
    pub parts: Vec<Part>,
    /// The bytes of the host's records that no copy back may change.
    pub kept: Vec<Range<usize>>,
    /// What one copy of each [`Component::copied`] takes of the heap.
    pub copied_bytes: usize,
    /// The number of items before any component was added.
    pub listed: usize,
    /// Descriptors that list items are attached to, with those items.
    named: Vec<(usize, usize)>,
    pending: Vec<Pending>,
    pub targets: Table,
    /// The identities of the polymorphic list items' types.
    pub types: Vec<usize>,
    pub picks: Picks,
    pub settled: Settled,
}

/// Records whose components are yet to be visited.
pub struct Pending {
    records: Storage,
    /// The index of their first component.
    first: usize,
    value: usize,
    /// The identity of their type, if they are a polymorphic component. Otherwise it is zero.
    identity: usize,
}

impl Kind {
    pub fn decode(code: u32) -> Option<Kind> {
        Some(match code % layout::FLANG {
            component::EMBEDDED => Kind::Embedded,
            component::ALLOCATABLE => Kind::Allocatable,
            component::SHALLOW => Kind::Resident,
            component::POINTER => Kind::Pointer,
            component::TARGET => Kind::Target,
            component::PLAIN_POINTER => Kind::Address,
            component::KEPT => Kind::Kept,
            component::AGAIN => Kind::Again,
            component::EXTENSION => Kind::Extension,
            _ => return None,
        })
    }
}

impl Component {
    /// What a thread's copy of `data` takes, with the headers of the heap and of `rex::Parts`.
    pub fn heap_bytes(&self, data: &Storage) -> usize {
        if self.copied { data.bytes() + 48 } else { 0 }
    }

    /// # Safety
    /// `address` is that of this component in a record.
    pub unsafe fn data(&self, address: usize) -> Storage {
        let Self { layout, rank, kind, .. } = *self;
        // SAFETY: the caller's promise.
        unsafe {
            let mut storage = layout.data(address, rank, self.element, kind != Kind::Target);
            // gfortran's descriptor has the size of the declared type. The table of the dynamic one has
            // its size after a hash.
            let table = self.dynamic_type(address) as *const usize;
            if !table.is_null() && layout == Layout::Gfortran {
                storage =
                    Storage::new(read_value(address, size_of::<usize>()) as usize, *table.add(1));
                let (_, dimensions) = layout.shape(address, rank, self.element, false);
                dimensions.for_each(|each| storage.repeat(each.extent, each.stride));
            }
            storage
        }
    }

    /// Zero unless it is polymorphic, and has data.
    ///
    /// # Safety
    /// As for [`Self::data`].
    unsafe fn dynamic_type(&self, address: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let has_one = self.is_polymorphic && read_value(address, size_of::<usize>()) != 0;
            if has_one { self.layout.dynamic_type(address, self.rank) } else { 0 }
        }
    }
}

/// Calls `visit` for each component of `records`, with its address and the value that came with its
/// record. For an allocatable one it gives the records to go on with, and their value.
///
/// # Safety
/// The records are host memory, and `components` describe their type.
pub unsafe fn walk(
    records: Storage,
    value: usize,
    components: &[Component],
    picks: &mut Picks,
    pending: &mut Vec<Pending>,
    mut visit: impl FnMut(&Component, usize, usize) -> Option<(Storage, usize)>,
) {
    pending.push(Pending { records, first: 0, value, identity: 0 });
    while let Some(Pending { records, mut first, value, identity }) = pending.pop() {
        if let Some(Component { kind: Kind::Again, offset, .. }) = components.get(first) {
            first = *offset;
        }
        let level = components.get(first).map_or(0, |it| it.level);
        let below = components.iter().enumerate().skip(first).take_while(|it| it.1.level >= level);
        for (index, component) in below.filter(|it| it.1.level == level) {
            let first = index + 1;
            if component.kind == Kind::Extension {
                let same = || Pending { records: records.clone(), first, value, identity };
                pending.extend((component.offset == identity).then(same));
                continue;
            }
            let leads_on = components.get(first).is_some_and(|next| next.level > level);
            for address in records.elements().map(|record| record + component.offset) {
                let inner = match component.kind {
                    Kind::Embedded => component.bytes.checked_div(component.element).map(|count| {
                        let mut inner = Storage::new(address, component.element);
                        inner.repeat(count as i64, component.element as i64);
                        (inner, value)
                    }),
                    _ => visit(component, address, value),
                };
                let Some((inner, value)) = inner.filter(|_| leads_on) else { continue };
                // SAFETY: the caller's promise.
                let identity = unsafe { component.dynamic_type(address) };
                let next = |records| Pending { records, first, value, identity };
                let one = |&at: &usize| next(Storage::new(at, inner.element));
                match picks.in_component(component, address, &inner) {
                    Some(picked) => pending.extend(picked.iter().map(one)),
                    None => pending.push(next(inner)),
                }
            }
        }
    }
}

impl Components {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.described.clear();
            self.roots.clear();
            self.types.clear();
            self.parts.clear();
            self.kept.clear();
            self.copied_bytes = 0;
            self.picks.clear();
            self.settled.clear();
        }
    }

    /// The label of the last component before `level`, unless that is the list item's own level.
    pub fn owner(&self, level: usize) -> Option<Label> {
        let earlier = self.described.iter().rev();
        earlier.filter(|_| level > 1).find(|it| it.level < level).map(|it| it.label)
    }

    /// Adds a subscript to the last component of an item, or else to the item.
    pub fn pick(&mut self, item: usize, subscript: i64) {
        match (self.roots.last(), self.described.last_mut()) {
            (Some((last, _)), Some(own)) if *last == item => {
                self.picks.add(&mut own.picks, subscript)
            }
            _ => self.picks.add_to_item(item, subscript),
        }
    }

    pub fn add(&mut self, item: usize, mut component: Component) {
        if component.kind == Kind::Extension {
            let identity = self.targets.get(component.offset).unwrap_or(usize::MAX);
            // No descriptor gives the walk the item's own type.
            let is_items = component.level == 1 && self.types.last() == Some(&identity);
            component.offset = if is_items { 0 } else { identity };
        }
        let at = self.described.len();
        self.described.push(component);
        match self.roots.last_mut() {
            Some((last, own)) if *last == item => own.end += 1,
            _ => self.roots.push((item, at..at + 1)),
        }
    }
}

impl Construct {
    /// Adds what the components of the list items lead to, as it is now.
    ///
    /// # Safety
    /// The list items are host memory, and their components describe their types.
    #[inline(never)]
    pub unsafe fn follow_components(&mut self) {
        // A private copy's pointers may lead anywhere.
        if self.items.iter().any(|item| item.flags & flag::PRIVATE != 0) {
            self.components.picks.doubt();
        }
        // SAFETY: the caller's promise.
        unsafe { self.walk_components() };
        let maps = |it: &Component| matches!(it.kind, Kind::Allocatable | Kind::Target);
        let maps = self.components.described.iter().any(maps);
        // The program itself attaches what lies beyond a shallow record.
        let is_shallow = self.components.described.iter().any(|it| it.kind == Kind::Resident);
        if (maps || !is_shallow) && self.strays_from_picks(maps) {
            self.forget_components();
            self.components.picks.doubt();
            // SAFETY: the caller's promise.
            unsafe { self.walk_components() };
        }
    }

    /// Takes back what following them has added.
    pub fn forget_components(&mut self) {
        self.items.truncate(self.components.listed);
        self.attachments.retain(|it| matches!(it.reason, Reason::Listed(_)));
        self.components.parts.clear();
        self.components.kept.clear();
        self.components.copied_bytes = 0;
    }

    unsafe fn walk_components(&mut self) {
        let Self { items, attachments, components, private_copies, site, .. } = self;
        let targets = components.targets;
        let Components { described, roots, parts, kept, copied_bytes, named, pending, .. } =
            components;
        let (picks, settled) = (&mut components.picks, &mut components.settled);
        picks.start_walk();
        settled.start_reading(attachments.len());
        named.clear();
        named.extend(attachments.iter().filter_map(|attachment| match attachment.reason {
            Reason::Listed(item) => Some((attachment.pointer, item)),
            _ => None,
        }));
        named.sort_unstable();
        for (root, own) in roots.iter().cloned() {
            let Item { name, flags, storage, .. } = items[root].clone();
            if flags & flag::PRIVATE != 0 {
                let item = Item {
                    storage: std::mem::take(&mut items[root].storage),
                    ..items[root].clone()
                };
                // SAFETY: the caller's promise.
                let copy = unsafe { PrivateCopy::of(&item, &described[own], items) };
                *copied_bytes += copy.copied_bytes;
                private_copies.push(copy);
                continue;
            }
            let inherited = flags & !(flag::MEMBER | flag::POINTERS | flag::UNWRITTEN);
            let picked = picks.in_item(root, &items[root]).map(|picked| {
                let one = |&at: &usize| Storage::new(at, storage.element);
                let start = |records| Pending { records, first: 0, value: 0, identity: 0 };
                pending.extend(picked.iter().map(one).map(start));
            });
            let visit = |component: &Component, pointer: usize, place: usize| {
                let Component { kind, bytes, label, .. } = *component;
                let is_owned = place != BEYOND_POINTER && kind != Kind::Target;
                let flags = if place == BEYOND_POINTER { flag::TARGET } else { flags };
                if flags & flag::FROM != 0 && kind != Kind::Address {
                    kept.push(pointer..pointer + bytes);
                }
                // SAFETY: the caller's promise.
                let identity = unsafe { component.dynamic_type(pointer) };
                if let Some(name) = component.dispatched.filter(|_| identity != 0) {
                    targets.check_type(identity, name, site);
                }
                let listed = named.binary_search_by_key(&pointer, |it| it.0).ok();
                if let Some(item) = listed.map(|at| named[at].1) {
                    if kind == Kind::Allocatable && is_owned && !items[item].storage.is_empty() {
                        parts.push(Part { item, root, descriptor: pointer..pointer + bytes });
                    }
                    return None;
                }
                if kind == Kind::Kept {
                    return None;
                }
                settled.note_read(pointer..pointer + bytes);
                // SAFETY: the caller's promise.
                let target = unsafe { read_value(pointer, size_of::<usize>()) } as usize;
                if matches!(kind, Kind::Resident | Kind::Pointer | Kind::Address) {
                    let reason = if target == 0 { Reason::NoTarget } else { Reason::IfPresent };
                    attachments.push(Attachment { pointer, bytes, target, reason });
                    // SAFETY: the caller's promise.
                    return (kind == Kind::Resident)
                        .then(|| (unsafe { component.data(pointer) }, 0));
                }
                // SAFETY: the caller's promise.
                let storage = unsafe { component.data(pointer) };
                if storage.is_empty() {
                    attachments.push(Attachment {
                        pointer,
                        bytes,
                        target,
                        reason: Reason::NoTarget,
                    });
                    if kind == Kind::Allocatable && flags & flag::TO == 0 {
                        // Nothing attaches this descriptor, and device code may ask about it.
                        let flags = flags & flag::IMPLICIT | flag::TO | flag::ON_ENTRY_ONLY;
                        let descriptor = Item::over(pointer..pointer + bytes);
                        items.push(Item { name, label, flags, ..descriptor });
                    }
                    return None;
                }
                attachments.push(Attachment { pointer, bytes, target, reason: Reason::Followed });
                let mut flags = if is_owned { inherited } else { flag::TARGET };
                flags |= if component.unwritten { flag::UNWRITTEN } else { 0 };
                if is_owned {
                    parts.push(Part {
                        item: items.len(),
                        root,
                        descriptor: pointer..pointer + bytes,
                    });
                    *copied_bytes += component.heap_bytes(&storage);
                }
                flags |= if component.holds_pointers { flag::POINTERS } else { 0 };
                items.push(Item { name, label, flags, base: target, storage: storage.clone() });
                Some((storage, if is_owned { 0 } else { BEYOND_POINTER }))
            };
            let all = if picked.is_some() { Storage::default() } else { storage };
            // SAFETY: the caller's promise.
            unsafe { walk(all, 0, &described[own], picks, pending, visit) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::descriptor::Dimension;

    fn component(
        level: usize,
        kind: Kind,
        layout: Layout,
        offset: usize,
        bytes: usize,
    ) -> Component {
        let (unwritten, holds_pointers, copied) = Default::default();
        Component {
            label: Label::default(),
            level,
            kind,
            layout,
            unwritten,
            holds_pointers,
            copied,
            is_polymorphic: false,
            dispatched: None,
            offset,
            bytes,
            rank: 1,
            element: 0,
            picks: Span::default(),
        }
    }

    fn describe(layout: Layout, address: usize, element: usize, extent: i64) -> Vec<i64> {
        let dimension = Dimension { lower: -2, extent, stride: element as i64 };
        layout.descriptor(address, element, &[dimension])
    }

    fn spans(construct: &mut Construct) -> Vec<Range<usize>> {
        // SAFETY: each test makes records with the layout that it describes.
        unsafe { construct.follow_components() };
        construct.items.iter().map(|item| item.storage.span()).collect()
    }

    #[test]
    fn nested_allocatables_are_mapped_and_attached_for_both_compilers() {
        for layout in [Layout::Gfortran, Layout::Flang] {
            let tiles = [describe(layout, 0x1000, 8, 5), describe(layout, 0, 8, 7)].concat();
            let bytes = tiles.len() * 4;
            let grid = [vec![42], describe(layout, tiles.as_ptr() as usize, bytes, 2)].concat();
            let (grid, tiles) = (grid.as_ptr() as usize, tiles.as_ptr() as usize);

            let mut construct = Construct::default();
            construct.map(b"grid", flag::TO, grid, Storage::new(grid, 8 + bytes));
            construct.components.add(0, component(1, Kind::Allocatable, layout, 8, bytes));
            construct.components.add(0, component(2, Kind::Allocatable, layout, 0, bytes));
            let spans = spans(&mut construct);
            assert_eq!(spans, [grid..grid + 8 + bytes, tiles..tiles + 2 * bytes, 0x1000..0x1028]);
            let attached = construct.attachments.iter().filter(|it| it.reason == Reason::Followed);
            assert_eq!(attached.map(|it| it.pointer).collect::<Vec<_>>(), [grid + 8, tiles]);
        }
    }

    #[test]
    fn a_listed_component_follows_its_own_clause_in_that_record_only() {
        let layout = Layout::Gfortran;
        let tiles = [describe(layout, 0x1000, 8, 5), describe(layout, 0x2000, 8, 2)].concat();
        let (tiles, bytes) = (tiles.as_ptr() as usize, tiles.len() * 4);
        let mut construct = Construct::default();
        construct.map(b"tiles", flag::TO, tiles, Storage::new(tiles, bytes));
        construct.last_item().storage.repeat(2, bytes as i64);
        construct.components.add(0, component(1, Kind::Allocatable, layout, 0, bytes));
        construct.map(b"tiles(1)%a(:0)", flag::FROM, 0x1000, Storage::new(0x1000, 24));
        construct.attach(tiles, bytes);
        assert_eq!(spans(&mut construct)[1..], [0x1000..0x1018, 0x2000..0x2010]);
    }

    #[test]
    fn a_type_that_holds_itself_is_followed_to_the_end() {
        let layout = Layout::Flang;
        let last = describe(layout, 0, 8, 0);
        let bytes = last.len() * 8;
        let middle = describe(layout, last.as_ptr() as usize, bytes, 1);
        let first = describe(layout, middle.as_ptr() as usize, bytes, 1);
        let nodes =
            [&first, &middle, &last].map(|it| it.as_ptr() as usize).map(|at| at..at + bytes);
        let mut construct = Construct::default();
        construct.map(b"list", flag::TO, nodes[0].start, Storage::new(nodes[0].start, bytes));
        construct.components.add(0, component(1, Kind::Allocatable, layout, 0, bytes));
        construct.components.add(0, component(2, Kind::Again, layout, 0, 0));
        assert_eq!(spans(&mut construct), nodes);
    }
}
