//! Checks each access of a kernel, just before it happens.

use std::ops::Range;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::hooks::Site;
use super::{Launch, State, counting, with};
use crate::memory::{ARENA, Kind, PAGE, Region};
use crate::race::{Access, Action, Cells, Shadow};
use crate::{garbage, settings};

const CACHE_ENTRIES: usize = 64;

/// The region that an instruction touched last, and will very likely touch again. All zeros are
/// one that holds nothing.
#[derive(Clone, Copy)]
pub struct Cached {
    start: usize,
    length: usize,
    index: u32,
    pub kind: Kind,
}

impl Cached {
    pub const NOTHING: Self = Self { start: 0, length: 0, index: 0, kind: Kind::Allocation };

    #[inline(always)]
    pub fn holds(&self, address: usize, size: usize) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.length && size <= self.length - offset
    }

    pub fn has_shadow(&self) -> bool {
        !matches!(self.kind, Kind::Constant | Kind::Guard | Kind::Host)
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.length
    }
}

/// A write that races unless it turns out to have stored the value that was there.
struct Suspect {
    address: usize,
    before: Vec<u8>,
    earlier: Access,
    access: Access,
}

/// The regions that a launch has touched.
pub struct Regions {
    /// For the accesses that have no check in line.
    cache: [Cached; CACHE_ENTRIES],
    by_start: FxHashMap<usize, u32>,
    shadows: Vec<Shadow>,
    shared: Vec<Region>,
    suspects: Vec<Suspect>,
}

impl Default for Regions {
    fn default() -> Self {
        Self {
            cache: [Cached::NOTHING; CACHE_ENTRIES],
            by_start: FxHashMap::default(),
            shadows: Vec::new(),
            shared: Vec::new(),
            suspects: Vec::new(),
        }
    }
}

impl Regions {
    /// Fills the shared variables that the kernel is known to use with garbage.
    pub fn spoil_shared(&self, random: &mut Rng) {
        for region in &self.shared {
            // SAFETY: the region lies in its library's shared storage.
            unsafe { garbage::fill(region.start, region.length, random) };
        }
    }

    pub fn end_launch(&mut self) {
        self.shadows.drain(..).for_each(Shadow::retire);
    }

    pub fn forget(&mut self, start: usize) {
        if let Some(index) = self.by_start.remove(&start) {
            self.shadows[index as usize] = Shadow::new(0, false);
        }
        self.cache.iter_mut().filter(|it| it.start == start).for_each(|it| *it = Cached::NOTHING);
    }

    fn touch(&mut self, region: &Region, is_followed: bool, random: &mut Rng) -> Cached {
        let cached =
            Cached { start: region.start, length: region.length, index: 0, kind: region.kind };
        if region.kind != Kind::Shared && !is_followed {
            return cached;
        }
        let index = *self.by_start.entry(region.start).or_insert_with(|| {
            if region.kind == Kind::Shared {
                // SAFETY: the region lies in its library's shared storage.
                unsafe { garbage::fill(region.start, region.length, random) };
                self.shared.push(region.clone());
            }
            self.shadows.push(Shadow::new(region.length, region.kind == Kind::Shared));
            self.shadows.len() as u32 - 1
        });
        Cached { index, ..cached }
    }
}

/// The bytes at an address that has passed [`Launch::check`].
fn bytes<'a>(address: usize, size: usize) -> &'a [u8] {
    // SAFETY: the kernel may access them, and it is not running while they are looked at.
    unsafe { std::slice::from_raw_parts(address as *const u8, size) }
}

impl Launch<'_> {
    /// Tells the job what the launch has done to memory that outlasts it, if it asks.
    pub(super) fn report_footprint(&mut self) {
        let (Some(footprint), Some(order)) = (&mut self.job.footprint, &self.order) else { return };
        let mut regions = Vec::from_iter(&self.regions.by_start);
        regions.sort_unstable();
        for (&start, &index) in regions {
            let kind = self.job.memory.find(start, 1).map(|region| region.kind);
            if matches!(kind, Some(Kind::Allocation | Kind::HostVisible | Kind::Global)) {
                self.regions.shadows[index as usize].add_footprint(start, order, footprint);
            }
        }
    }

    #[inline(always)]
    pub(super) fn is_private(&self, address: usize) -> bool {
        address.wrapping_sub(self.stack.start) < self.stack.end - self.stack.start
    }

    #[inline(always)]
    pub(super) fn holds_privately(&self, address: usize, size: usize) -> bool {
        self.is_private(address) && size <= self.stack.end - address
    }

    /// Stops the program unless the current thread may make this access.
    #[inline(always)]
    pub(super) fn check(&mut self, address: usize, size: usize, alignment: usize, action: Action) {
        self.check_alignment(address, size, alignment, action);
        if self.holds_privately(address, size) {
            return;
        }
        let found = self.recent(address, size);
        let region = self.allow(found, address, size, action);
        if action.writes() {
            self.idle = 0;
        }
        if self.order.is_some() {
            self.check_race(&region, address, size, action);
        }
    }

    /// As [`Self::reachable`], trying first what the current instruction found last.
    #[inline(always)]
    pub(super) fn recent(&mut self, address: usize, size: usize) -> Option<Cached> {
        let entry = (Site::current().address >> 2) % CACHE_ENTRIES;
        if !self.regions.cache[entry].holds(address, size) {
            self.regions.cache[entry] = self.reachable(address, size)?;
        }
        Some(self.regions.cache[entry])
    }

    #[inline(always)]
    fn allow(&self, found: Option<Cached>, address: usize, size: usize, action: Action) -> Cached {
        let allowed = found.filter(|region| !action.writes() || region.kind != Kind::Constant);
        allowed.unwrap_or_else(|| self.illegal(address, size, action))
    }

    #[inline(always)]
    pub(super) fn check_alignment(
        &mut self,
        address: usize,
        size: usize,
        to: usize,
        action: Action,
    ) {
        if address & (to - 1) != 0 {
            self.misaligned(address, size, action);
        }
    }

    /// The region with these bytes, if this device can reach it.
    pub(super) fn reachable(&mut self, address: usize, size: usize) -> Option<Cached> {
        let Some(region) = self.job.memory.find(address, size) else {
            return self.host_memory(address, size);
        };
        let ours = region.device.is_none_or(|device| device == self.job.device);
        let found =
            ours.then(|| self.regions.touch(region, self.order.is_some(), self.job.random))?;
        self.job.memory.open_for_kernel(&found.range());
        Some(found)
    }

    /// Under unified shared memory, the host's pages with these bytes. They have no shadow.
    fn host_memory(&self, address: usize, size: usize) -> Option<Cached> {
        let is_hosts = settings::host_memory_is_promised()
            && address >= PAGE
            && !ARENA.contains(&address)
            && !self.job.library.image.contains(&address)
            && !self.is_private(address)
            && !self.threads.iter().any(|thread| thread.stack.contains(&address));
        let end = address.checked_add(size)?.checked_next_multiple_of(PAGE)?;
        let start = address / PAGE * PAGE;
        is_hosts.then_some(Cached { start, length: end - start, index: 0, kind: Kind::Host })
    }

    pub(super) fn find(&mut self, address: usize, size: usize, action: Action) -> Cached {
        let found = self.reachable(address, size);
        self.allow(found, address, size, action)
    }

    #[cold]
    fn misaligned(&mut self, address: usize, size: usize, action: Action) -> ! {
        if !self.is_private(address) {
            self.find(address, size, action);
        }
        self.fail(format_args!("misaligned {} of {size} bytes at {address:#x}", action.name()))
    }

    #[cold]
    fn illegal(&self, address: usize, size: usize, action: Action) -> ! {
        let mut started = self.threads.iter().filter(|thread| thread.state != State::Exited);
        let place = if self.is_private(address) {
            "beyond the thread's private memory".into()
        } else if started.any(|thread| thread.stack.contains(&address)) {
            "in the private memory of another thread".into()
        } else {
            self.job.memory.describe(address, size)
        };
        self.fail(format_args!("illegal {} of {size} bytes {place}", action.name()))
    }

    /// The shadow of a region, as the current instruction can use it without looking further.
    pub(super) fn cells(&mut self, region: &Cached, size: usize, action: Action) -> Option<Cells> {
        let site = self.site_offset();
        self.regions.shadows[region.index as usize].cells(size, action, site)
    }

    /// Records an access that plainly has no conflict, and says whether it was one.
    #[inline(always)]
    pub(super) fn access_cell(&self, cells: &Cells, index: usize, action: Action) -> bool {
        let Some(order) = &self.order else { return false };
        // SAFETY: the cells' check is revoked when their shadow changes, and it bounds the index.
        (!action.writes() || self.regions.suspects.is_empty())
            && unsafe { cells.access(index, action, order.id(self.current), order) }
    }

    fn site_offset(&self) -> u32 {
        (Site::current().address - self.job.library.image.start) as u32
    }

    #[inline(never)]
    pub(super) fn check_race(
        &mut self,
        region: &Cached,
        address: usize,
        size: usize,
        action: Action,
    ) {
        // A copy's write is announced before its read, so only another write proves it done.
        if action.writes() {
            self.settle_writes();
        }
        let (Some(order), true) = (&self.order, region.has_shadow()) else { return };
        let site = self.site_offset();
        let access = Access { thread: order.id(self.current), time: order.now, action, site };
        let Regions { shadows, suspects, .. } = &mut self.regions;
        let mut certain = None;
        let range = (address - region.start, size);
        let shadow = &mut shadows[region.index as usize];
        let layout = shadow.layout();
        shadow.access(range, access, order, |offset, size, earlier| {
            // Otherwise only the launch's footprint is wanted.
            if !settings::SETTINGS.races {
                return;
            }
            let address = region.start + offset;
            if action == Action::Write && earlier.action != Action::ReadOnly {
                let before = bytes(address, size).to_vec();
                suspects.push(Suspect { address, before, earlier, access });
            } else {
                certain.get_or_insert((address, earlier));
            }
        });
        if shadow.layout() != layout {
            match region.kind {
                Kind::Heap => self.grants.revoke_heap(),
                _ => self.grants.revoke_all(),
            }
        }
        if let Some((address, earlier)) = certain {
            self.race(address, earlier, access, self.trace(self.current).collect());
        }
    }

    /// Judges the current thread's last write, now that it has happened.
    #[inline(always)]
    pub(super) fn settle_writes(&mut self) {
        if !self.regions.suspects.is_empty() {
            self.judge_suspects();
        }
    }

    #[cold]
    fn judge_suspects(&mut self) {
        while let Some(Suspect { address, before, earlier, access }) = self.regions.suspects.pop() {
            if bytes(address, before.len()) != before {
                self.race(address, earlier, access, vec![self.return_address(&access)]);
            }
        }
    }

    fn space(&self, address: usize) -> Space {
        match () {
            () if self.is_private(address) => Space::Local,
            () if self.job.library.shared.contains(&address) => Space::Shared,
            () => Space::Global,
        }
    }

    pub(super) fn check_global(&self, address: usize) {
        if self.space(address) != Space::Global {
            self.fail("a load with a cache hint, such as __ldg, of shared or private memory");
        }
    }
}

/// These numbers are repeated in `rex_sim.h`.
#[derive(Default, PartialEq)]
#[repr(u32)]
pub enum Space {
    #[default]
    Global,
    Shared,
    Local,
}

pub extern "C" fn space(address: usize) -> Space {
    with(|launch| launch.space(address))
}

fn range(address: usize, size: usize, action: Action) {
    if size > 0 {
        counting::count(address, size, action);
        with(|launch| launch.check(address, size, 1, action));
    }
}

pub extern "C" fn read_range(address: usize, size: usize) {
    range(address, size, Action::Read);
}

pub extern "C" fn write_range(address: usize, size: usize) {
    range(address, size, Action::Write);
}

fn load(address: usize, size: usize, action: Action) {
    counting::count(address, size, action);
    with(|launch| {
        launch.check_global(address);
        launch.check(address, size, size.next_power_of_two().min(16), action);
    });
}

pub extern "C" fn load_read_only(address: usize, size: usize) {
    load(address, size, Action::ReadOnly);
}

pub extern "C" fn load_coherent(address: usize, size: usize) {
    load(address, size, Action::CoherentRead);
}
