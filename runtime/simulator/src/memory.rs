//! The regions of memory that kernels may touch, and the arena that allocations come from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;

use crate::host::Story;
use crate::settings::MAX_DEVICES;
use crate::{fault, garbage};

pub const DEVICE_BYTES: usize = 80 << 30;
const ARENA_BYTES: usize = 256 << 30;
pub const PAGE: usize = 4096;
const LARGEST_GAP: usize = 1 << 20;
/// A kernel has the arena open in pieces of this size, only those that are in use: `ulimit -d`
/// counts whatever can be written.
const PIECE: usize = 1 << 20;
const REMEMBERED_FREES: usize = 4096;

/// Address space for allocations. It is inaccessible except while a kernel or a copy runs, so
/// that host code which follows a device pointer faults as it would with a GPU.
pub static ARENA: LazyLock<Range<usize>> = LazyLock::new(|| {
    let start = reserve(ARENA_BYTES, libc::PROT_NONE)
        .unwrap_or_else(|| fault::stop("cannot reserve address space; raise `ulimit -v`"));
    start..start + ARENA_BYTES
});

/// Maps pages that cost nothing until they are touched.
pub fn reserve(length: usize, protection: i32) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

/// Keeps the part of a range that lies in the arena accessible.
pub struct Window(Range<usize>);

impl Window {
    pub fn open(range: Range<usize>) -> Self {
        protect(&range, true);
        Self(range)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        protect(&self.0, false);
    }
}

/// Opens or closes the part of a range that lies in the arena.
fn protect(range: &Range<usize>, is_open: bool) {
    let pages =
        range.start.max(ARENA.start) / PAGE * PAGE..range.end.min(ARENA.end).next_multiple_of(PAGE);
    let protection = if is_open { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
    // SAFETY: the pages belong to the arena, which holds no Rust values.
    if !pages.is_empty()
        && unsafe { libc::mprotect(pages.start as *mut _, pages.len(), protection) } != 0
    {
        let error = std::io::Error::last_os_error();
        fault::stop(format_args!("cannot map device memory: {error}"));
    }
}

/// The whole pieces that hold a range.
fn pieces(range: Range<usize>) -> Range<usize> {
    range.start / PIECE * PIECE..range.end.next_multiple_of(PIECE)
}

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
    /// Allocation goes round the arena, so that a freed address stays invalid for long.
    cursor: usize,
    freed: VecDeque<Region>,
    /// The bytes of each device's [`Kind::Allocation`]s.
    allocated: [usize; MAX_DEVICES],
    /// The starts of the pieces that the running kernel has opened with `malloc`.
    heap_pieces: BTreeSet<usize>,
}

impl Memory {
    pub fn insert(&mut self, region: Region) {
        self.regions.insert(region.start, region);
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

    /// Opens every allocation, and those that a kernel then makes.
    pub fn open_for_kernel(&mut self) -> Window {
        self.heap_pieces.clear();
        let mut open = ARENA.start..ARENA.start;
        for (_, region) in self.regions.range(ARENA.clone()) {
            let next = pieces(region.start..region.end());
            if next.start > open.end {
                protect(&open, true);
                open.start = next.start;
            }
            open.end = next.end;
        }
        protect(&open, true);
        Window(ARENA.clone())
    }

    /// Opens a new block of the heap, and closes the pieces that earlier ones have left empty.
    fn open_on_heap(&mut self, block: Range<usize>) {
        let wanted = pieces(block);
        if wanted.clone().step_by(PIECE).all(|piece| self.heap_pieces.contains(&piece)) {
            return;
        }
        let mut open = std::mem::take(&mut self.heap_pieces);
        let is_empty = |piece: &usize| {
            self.at_or_before(piece + PIECE - 1).is_none_or(|region| region.end() <= *piece)
        };
        for piece in Vec::from_iter(open.iter().copied().filter(is_empty)) {
            protect(&(piece..piece + PIECE), false);
            open.remove(&piece);
        }
        protect(&wanted, true);
        open.extend(wanted.step_by(PIECE));
        self.heap_pieces = open;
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
            _ => self.place(length)?,
        };
        match kind {
            Kind::Allocation => self.allocated[device] += length,
            Kind::Heap => self.open_on_heap(start..start + length),
            _ => {}
        }
        let device = (kind != Kind::HostVisible).then_some(device);
        let _window = (kind == Kind::Allocation).then(|| Window::open(start..start + length));
        // SAFETY: the pages are unused and writable.
        unsafe { garbage::fill(start, length, random) };
        self.insert(Region { start, length, kind, device, name: None, story: Story::default() });
        Some(start)
    }

    /// Finds room with a gap on both sides, for overruns to land in.
    fn place(&mut self, length: usize) -> Option<usize> {
        let gap = length.clamp(PAGE, LARGEST_GAP).next_multiple_of(PAGE);
        let span = length.next_multiple_of(PAGE) + 2 * gap;
        for mut start in [ARENA.start + self.cursor, ARENA.start] {
            while start + span <= ARENA.end {
                match self.at_or_before(start + span - 1) {
                    Some(region) if region.end() > start => {
                        start = region.end().next_multiple_of(PAGE);
                    }
                    _ => {
                        self.cursor = start + span - ARENA.start;
                        return Some(start + gap);
                    }
                }
            }
        }
        None
    }

    /// Returns the length of the region of that kind which started at `address`.
    pub fn free(&mut self, address: usize, kind: Kind) -> Option<usize> {
        self.regions.get(&address).filter(|region| region.kind == kind)?;
        let region = self.regions.remove(&address)?;
        let length = region.length;
        if let (Kind::Allocation, Some(device)) = (kind, region.device) {
            self.allocated[device] -= length;
        }
        // SAFETY: `allocate` gave the region pages of its own, and nothing refers to them now.
        unsafe {
            match kind {
                Kind::HostVisible => libc::munmap(address as *mut _, length),
                _ => libc::madvise(address as *mut _, length, libc::MADV_DONTNEED),
            };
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
