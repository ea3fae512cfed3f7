//! The regions of memory that kernels may touch.

mod arena;
mod placement;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use arena::{ARENA, PAGE, Window, reserve, use_huge_pages};
use fastrand::Rng;
use placement::LARGEST_GAP;

use crate::garbage;
use crate::host::Story;
use crate::settings::MAX_DEVICES;

pub const DEVICE_BYTES: usize = 80 << 30;
const REMEMBERED_FREES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// From `cuMemAlloc`.
    Allocation,
    /// From `malloc` in a kernel.
    Heap,
    /// Pinned or managed memory, which the host and all devices can reach.
    HostVisible,
    /// The host's own memory, under unified shared memory. No region has this kind.
    Host,
    Global,
    Constant,
    Shared,
    /// A flag that g++ adds to a shared variable whose type has a constructor.
    Guard,
}

#[derive(Debug, Clone)]
pub struct Region {
    pub start: usize,
    pub length: usize,
    pub kind: Kind,
    /// `None` if every device can reach it.
    pub device: Option<usize>,
    pub name: Option<Arc<str>>,
    pub story: Story,
}

impl Region {
    pub fn end(&self) -> usize {
        self.start + self.length
    }

    pub fn holds(&self, address: usize, size: usize) -> bool {
        address >= self.start && address.checked_add(size).is_some_and(|end| end <= self.end())
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.kind {
            Kind::Allocation => "a device allocation",
            Kind::Heap => "a block from a kernel's malloc",
            Kind::HostVisible => "a pinned or managed allocation",
            Kind::Host => "host memory",
            Kind::Global => "the device variable",
            Kind::Constant => "constant data",
            Kind::Shared | Kind::Guard => "the shared variable",
        };
        let name = self.name.as_ref().map_or_else(String::new, |name| format!(" `{name}`"));
        write!(f, "{what}{name} of {} bytes", self.length)
    }
}

#[derive(Default)]
pub struct Memory {
    regions: BTreeMap<usize, Region>,
    placement: placement::Placement,
    freed: VecDeque<Region>,
    /// The bytes of each device's [`Kind::Allocation`]s.
    allocated: [usize; MAX_DEVICES],
    pieces: arena::Pieces,
}

impl Memory {
    pub fn insert(&mut self, region: Region) {
        self.regions.insert(region.start, region);
    }

    pub fn remove(&mut self, start: usize) {
        self.regions.remove(&start);
    }

    pub fn remove_within(&mut self, range: &Range<usize>) {
        self.regions.retain(|start, _| !range.contains(start));
    }

    pub fn find(&self, address: usize, size: usize) -> Option<&Region> {
        self.at_or_before(address).filter(|region| region.holds(address, size))
    }

    pub fn region_mut(&mut self, start: usize) -> Option<&mut Region> {
        self.regions.get_mut(&start)
    }

    fn at_or_before(&self, address: usize) -> Option<&Region> {
        self.regions.range(..=address).next_back().map(|(_, region)| region)
    }

    pub fn allocated(&self, device: usize) -> usize {
        self.allocated[device]
    }

    /// Opens a region for the running kernel, and says whether it was closed.
    pub fn open_for_kernel(&mut self, range: &Range<usize>) -> bool {
        self.pieces.borrow(range)
    }

    /// MPI has an address, and may use its allocation from any thread or process from now on.
    pub fn lend(&self, address: usize) {
        self.find(address, 1).into_iter().for_each(|it| arena::lend(it.start..it.end()));
    }

    pub fn close_after_kernel(&mut self) {
        self.pieces.end_kernel();
    }

    /// Returns a region full of garbage. `Kind::Heap` is for a running kernel only.
    pub fn allocate(
        &mut self,
        length: usize,
        kind: Kind,
        device: usize,
        random: &mut Rng,
    ) -> Option<usize> {
        if length > DEVICE_BYTES {
            return None;
        }
        let start = match kind {
            Kind::HostVisible => reserve(length, libc::PROT_READ | libc::PROT_WRITE)?,
            _ => self.place(length, kind)?,
        };
        let range = start..start + length;
        if kind != Kind::HostVisible {
            self.pieces.prepare(&range);
        }
        use_huge_pages(&range);
        match kind {
            Kind::Allocation => self.allocated[device] += length,
            Kind::Heap => _ = self.open_for_kernel(&range),
            _ => {}
        }
        let device = (kind != Kind::HostVisible).then_some(device);
        let _window = (kind == Kind::Allocation).then(|| Window::open(range));
        // SAFETY: the pages are unused and writable.
        unsafe { garbage::fill(start, length, random) };
        self.insert(Region { start, length, kind, device, name: None, story: Story::default() });
        Some(start)
    }

    /// Replaces the allocation at the first of these starts by some of its bytes, and gives them all.
    pub fn split(&mut self, pieces: &[[usize; 2]]) -> Option<Range<usize>> {
        let whole = self.regions.remove(&pieces.first()?[0])?;
        let kept: usize = pieces.iter().map(|[_, length]| length).sum();
        self.allocated[whole.device?] -= whole.length - kept;
        for &[start, length] in pieces {
            self.insert(Region { start, length, ..whole.clone() });
        }
        Some(whole.start..whole.end())
    }

    /// Returns the length of the region of that kind which started at `address`.
    pub fn free(&mut self, address: usize, kind: Kind) -> Option<usize> {
        self.regions.get(&address).filter(|region| region.kind == kind)?;
        let region = self.regions.remove(&address)?;
        let length = region.length;
        if let (Kind::Allocation, Some(device)) = (kind, region.device) {
            self.allocated[device] -= length;
        }
        match kind {
            // SAFETY: `allocate` gave the region a mapping of its own, and nothing refers to it now.
            Kind::HostVisible => _ = unsafe { libc::munmap(address as *mut _, length) },
            _ => self.vacate(address..address + length),
        }
        self.freed.truncate(REMEMBERED_FREES - 1);
        self.freed.push_front(region);
        Some(length)
    }

    /// Says what lies at an address that could not be used.
    pub fn describe(&self, address: usize, size: usize) -> String {
        if let Some(region) = self.find(address, size) {
            let device = region.device.map_or_else(String::new, |d| format!(" on device {d}"));
            return format!(
                "at offset {} of {region}{device}{}",
                address - region.start,
                region.story
            );
        }
        if let Some(region) = self.freed.iter().find(|region| region.holds(address, 1)) {
            return format!("in {region} that has been freed{}", region.story);
        }
        let before = self.at_or_before(address).map(|r| (address.saturating_sub(r.end()), r));
        let after = self.regions.range(address..).next().map(|(start, r)| (start - address, r));
        let near = |&(distance, region): &(usize, &Region)| match region.kind {
            Kind::Allocation | Kind::Heap => ARENA.contains(&address),
            Kind::Constant | Kind::Guard => false,
            _ => distance < PAGE,
        };
        match before.into_iter().chain(after).filter(near).min_by_key(|(distance, _)| *distance) {
            Some((_, region)) => {
                let offset = address.wrapping_sub(region.start) as isize;
                format!("out of bounds, at offset {offset} of {region}{}", region.story)
            }
            None if address < LARGEST_GAP => "through a null pointer".into(),
            None if address >> 47 != 0 => "through a pointer that holds garbage".into(),
            None if ARENA.contains(&address) => "outside every device allocation".into(),
            None => "in host memory that is not mapped to the device".into(),
        }
    }
}
