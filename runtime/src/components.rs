//! Follows the allocatable and pointer components of mapped records.
//!
//! The runtime does this from offsets, because host code cannot name a private component or take
//! the address of a descriptor.

use crate::construct::{Attachment, Construct, Item, flag};
use crate::storage::Storage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Records that are stored in their owner.
    Embedded,
    /// Mapped with its owner.
    Allocatable,
    /// Attached if its target is present.
    Pointer,
    /// A pointer whose target is mapped implicitly, in both directions.
    Target,
}

/// Whose array descriptors a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Gfortran,
    Flang,
}

#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// 1 for a component of the list item, 2 for one of the last component at level 1, and so on.
    pub level: usize,
    pub kind: Kind,
    pub layout: Layout,
    pub offset: usize,
    /// What it takes in its owner.
    pub bytes: usize,
    pub rank: usize,
    /// The size of an element, which a descriptor overrides.
    pub element: usize,
}

/// One dimension of an array, with its stride in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub lower: i64,
    pub extent: i64,
    pub stride: i64,
}

impl Kind {
    pub fn decode(code: i32) -> (Kind, Layout) {
        let kind =
            [Kind::Embedded, Kind::Allocatable, Kind::Pointer, Kind::Target][code as usize & 3];
        (kind, Layout::decode(code))
    }
}

impl Layout {
    pub fn decode(code: i32) -> Self {
        if code & 16 != 0 { Layout::Flang } else { Layout::Gfortran }
    }

    /// A descriptor as this compiler lays it out, without the type code, which no kernel reads.
    pub fn descriptor(self, address: usize, element: usize, dimensions: &[Dimension]) -> Vec<i64> {
        let (address, element) = (address as i64, element as i64);
        let rank = (dimensions.len() as i64) << 32;
        match self {
            Layout::Gfortran => {
                let stride = |each: &Dimension| each.stride / element.max(1);
                let offset = dimensions.iter().map(|each| -each.lower * stride(each)).sum();
                let triple =
                    |each: &Dimension| [stride(each), each.lower, each.lower + each.extent - 1];
                let header = [address, offset, element, rank, element];
                header.into_iter().chain(dimensions.iter().flat_map(triple)).collect()
            }
            Layout::Flang => {
                let triple = |each: &Dimension| [each.lower, each.extent, each.stride];
                [address, element, rank]
                    .into_iter()
                    .chain(dimensions.iter().flat_map(triple))
                    .collect()
            }
        }
    }
}

impl Component {
    /// The data of an allocatable or pointer component, from its descriptor.
    fn data(&self, word: impl Fn(usize) -> i64) -> Storage {
        let element = match self.layout {
            Layout::Gfortran if self.rank == 0 => self.element as i64,
            Layout::Gfortran => word(2),
            Layout::Flang => word(1),
        };
        let extent = |dimension: usize| match self.layout {
            Layout::Gfortran => word(7 + 3 * dimension) - word(6 + 3 * dimension) + 1,
            Layout::Flang => word(4 + 3 * dimension),
        };
        let mut storage = Storage::new(word(0) as usize, element as usize);
        let mut dense = element;
        for dimension in 0..self.rank {
            let stride = match (self.kind, self.layout) {
                (Kind::Target, Layout::Gfortran) => word(5 + 3 * dimension) * word(4),
                (Kind::Target, Layout::Flang) => word(5 + 3 * dimension),
                _ => dense,
            };
            storage.repeat(extent(dimension), stride);
            dense *= extent(dimension).max(0);
        }
        storage
    }
}

impl Construct {
    /// Handles one component of every record at the level above it.
    ///
    /// # Safety
    /// The last list item is host memory, and the components so far describe its type.
    pub unsafe fn follow(&mut self, component: Component) {
        let Item { name, flags, storage, .. } = self.last_item().clone();
        let mut levels = std::mem::take(&mut self.levels);
        levels.resize_with(levels.len().max(component.level + 1), Vec::new);
        levels[0].clear();
        levels[0].push(storage);
        let (above, found) = levels.split_at_mut(component.level.max(1));
        let (owners, found) = (&above[above.len() - 1], &mut found[0]);
        found.clear();

        let template = Item { name, flags: flags & !flag::MEMBER, ..Item::default() };
        for owner in owners.iter().flat_map(Storage::elements) {
            // SAFETY: the caller's promise.
            found.extend(unsafe { self.visit(owner + component.offset, &component, &template) });
        }
        self.levels = levels;
    }

    /// Gives the records or data that the component at `address` holds.
    unsafe fn visit(
        &mut self,
        address: usize,
        component: &Component,
        like: &Item,
    ) -> Option<Storage> {
        if component.kind == Kind::Embedded {
            let mut records = Storage::new(address, component.element);
            let count = component.bytes.checked_div(component.element)?;
            records.repeat(count as i64, component.element as i64);
            return Some(records);
        }
        // SAFETY: the component is a pointer, or a descriptor of its rank.
        let word = |index| unsafe { (address as *const i64).add(index).read_unaligned() };
        let target = word(0) as usize;
        let data = (component.kind != Kind::Pointer && target != 0).then(|| component.data(word));
        let data = data.filter(|data| !data.is_empty());
        if target != 0 {
            self.attachments.push(Attachment { pointer: address, bytes: component.bytes, target });
        }
        if let Some(data) = &data {
            // A pointer's target can be written even where its owner cannot.
            let both = flag::TO | flag::FROM | flag::IMPLICIT;
            let flags = if component.kind == Kind::Target { both } else { like.flags };
            self.items.push(Item { flags, base: target, storage: data.clone(), ..like.clone() });
        } else if component.kind == Kind::Allocatable && like.flags & flag::TO == 0 {
            // Nothing attaches this descriptor, and it must not come back as garbage.
            let flags = like.flags & flag::IMPLICIT | flag::TO | ON_ENTRY_ONLY;
            let storage = Storage::new(address, component.bytes);
            self.items.push(Item { flags, base: address, storage, ..like.clone() });
        }
        data
    }
}

/// Marks an item that only gives new device storage its first value.
pub const ON_ENTRY_ONLY: u32 = 1 << 31;

#[cfg(test)]
mod tests {
    use super::*;

    fn allocatable(level: usize, layout: Layout, offset: usize, bytes: usize) -> Component {
        Component { level, kind: Kind::Allocatable, layout, offset, bytes, rank: 1, element: 0 }
    }

    #[test]
    fn nested_allocatables_are_mapped_and_attached_for_both_compilers() {
        for layout in [Layout::Gfortran, Layout::Flang] {
            let describe = |address, element, extent| {
                let dimension = Dimension { lower: -2, extent, stride: element as i64 };
                layout.descriptor(address, element, &[dimension])
            };
            let tiles = [describe(0x1000, 8, 5), describe(0, 8, 7)].concat();
            let bytes = tiles.len() * 4;
            let grid = [vec![42], describe(tiles.as_ptr() as usize, bytes, 2)].concat();
            let (grid, tiles) = (grid.as_ptr() as usize, tiles.as_ptr() as usize);

            let mut construct = Construct::default();
            construct.map(b"grid", flag::TO, grid, Storage::new(grid, 8 + bytes));
            // SAFETY: the vectors above have that layout.
            unsafe {
                construct.follow(allocatable(1, layout, 8, bytes));
                construct.follow(allocatable(2, layout, 0, bytes));
            }
            let spans: Vec<_> = construct.items.iter().map(|item| item.storage.span()).collect();
            assert_eq!(spans, [grid..grid + 8 + bytes, tiles..tiles + 2 * bytes, 0x1000..0x1028]);
            let pointers: Vec<_> = construct.attachments.iter().map(|it| it.pointer).collect();
            assert_eq!(pointers, [grid + 8, tiles]);
        }
    }
}
