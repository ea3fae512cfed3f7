//! Checks each access of a kernel, just before it happens.

use std::collections::HashMap;

use fastrand::Rng;

use super::hooks::Site;
use super::{Launch, State, with};
use crate::memory::{ARENA, Kind, Region};
use crate::race::{Access, Action, Shadow};
use crate::{garbage, settings};

const CACHE_ENTRIES: usize = 512;

/// The region that an instruction touched last, and will very likely touch again.
#[derive(Clone, Copy)]
pub struct Cached {
    start: usize,
    end: usize,
    index: u32,
    kind: Kind,
}

const NOTHING: Cached = Cached { start: 0, end: 0, index: 0, kind: Kind::Constant };

/// A write that races unless it turns out to have stored the value that was there.
struct Suspect {
    address: usize,
    before: Vec<u8>,
    earlier: Access,
    access: Access,
}

/// The regions that a launch has touched.
pub struct Regions {
    cache: [Cached; CACHE_ENTRIES],
    by_start: HashMap<usize, u32>,
    shadows: Vec<Shadow>,
    shared: Vec<Region>,
    suspects: Vec<Suspect>,
}

impl Default for Regions {
    fn default() -> Self {
        Self {
            cache: [NOTHING; CACHE_ENTRIES],
            by_start: HashMap::new(),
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

    pub fn forget(&mut self, start: usize) {
        if let Some(index) = self.by_start.remove(&start) {
            self.shadows[index as usize] = Shadow::new(0, false);
            self.cache.fill(NOTHING);
        }
    }

    fn touch(&mut self, region: &Region, random: &mut Rng) -> Cached {
        let index = *self.by_start.entry(region.start).or_insert_with(|| {
            if region.kind == Kind::Shared {
                // SAFETY: the region lies in its library's shared storage.
                unsafe { garbage::fill(region.start, region.length, random) };
                self.shared.push(region.clone());
            }
            self.shadows.push(Shadow::new(region.length, region.kind == Kind::Shared));
            self.shadows.len() as u32 - 1
        });
        Cached { start: region.start, end: region.end(), index, kind: region.kind }
    }
}

/// The bytes at an address that has passed [`Launch::check`].
fn bytes<'a>(address: usize, size: usize) -> &'a [u8] {
    // SAFETY: the kernel may access them, and it is not running while they are looked at.
    unsafe { std::slice::from_raw_parts(address as *const u8, size) }
}

impl Launch<'_> {
    #[inline(always)]
    pub(super) fn is_private(&self, address: usize) -> bool {
        address.wrapping_sub(self.stack.start) < self.stack.end - self.stack.start
    }

    /// Stops the program unless the current thread may make this access.
    #[inline(always)]
    pub(super) fn check(&mut self, address: usize, size: usize, alignment: usize, action: Action) {
        self.check_alignment(address, size, alignment, action);
        if self.is_private(address) && size <= self.stack.end - address {
            return;
        }
        let entry = (Site::current().address >> 2) % CACHE_ENTRIES;
        let region = self.regions.cache[entry];
        if address < region.start || address >= region.end || size > region.end - address {
            self.regions.cache[entry] = self.find(address, size, action);
        }
        if action.writes() {
            self.idle = 0;
            if self.regions.cache[entry].kind == Kind::Constant {
                self.illegal(address, size, action);
            }
        }
        if self.order.is_some() {
            self.check_race(entry, address, size, action);
        }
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
        ours.then(|| self.regions.touch(region, self.job.random))
    }

    /// Under unified shared memory, the host's pages with these bytes. Like a guard, they have no
    /// shadow.
    fn host_memory(&self, address: usize, size: usize) -> Option<Cached> {
        const PAGE: usize = 4096;
        let is_hosts = settings::host_memory_is_promised()
            && address >= PAGE
            && !ARENA.contains(&address)
            && !self.job.library.image.contains(&address)
            && !self.threads.iter().any(|thread| thread.stack.contains(&address));
        let end = address.checked_add(size)?.checked_next_multiple_of(PAGE)?;
        is_hosts.then_some(Cached {
            start: address / PAGE * PAGE,
            end,
            index: 0,
            kind: Kind::Guard,
        })
    }

    #[cold]
    fn find(&mut self, address: usize, size: usize, action: Action) -> Cached {
        self.reachable(address, size).unwrap_or_else(|| self.illegal(address, size, action))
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

    #[inline(never)]
    fn check_race(&mut self, entry: usize, address: usize, size: usize, action: Action) {
        // A copy's write is announced before its read, so only another write proves it done.
        if action.writes() {
            self.settle_writes();
        }
        let region = self.regions.cache[entry];
        let (Some(order), false) =
            (&self.order, matches!(region.kind, Kind::Constant | Kind::Guard))
        else {
            return;
        };
        let site = (Site::current().address - self.job.library.image.start) as u32;
        let access = Access { thread: order.id(self.current), time: order.now, action, site };
        let Regions { shadows, suspects, .. } = &mut self.regions;
        let mut certain = None;
        let range = (address - region.start, size);
        shadows[region.index as usize].access(range, access, order, |offset, size, earlier| {
            let address = region.start + offset;
            if action == Action::Write && earlier.action != Action::ReadOnly {
                let before = bytes(address, size).to_vec();
                suspects.push(Suspect { address, before, earlier, access });
            } else {
                certain.get_or_insert((address, earlier));
            }
        });
        if let Some((address, earlier)) = certain {
            self.race(address, earlier, access, self.trace(self.current).collect());
        }
    }

    /// Judges the current thread's last write, now that it has happened.
    #[inline]
    pub(super) fn settle_writes(&mut self) {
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

    fn check_global_load(&mut self, address: usize, size: usize, action: Action) {
        if self.space(address) != Space::Global {
            self.fail("a load with a cache hint, such as __ldg, of shared or private memory");
        }
        self.check(address, size, size.next_power_of_two().min(16), action);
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

// g++ reports a 16-byte access for types that are aligned to 8.
pub extern "C" fn read<const SIZE: usize>(address: usize) {
    with(|launch| launch.check(address, SIZE, SIZE.min(8), Action::Read));
}

pub extern "C" fn write<const SIZE: usize>(address: usize) {
    with(|launch| launch.check(address, SIZE, SIZE.min(8), Action::Write));
}

pub extern "C" fn read_range(address: usize, size: usize) {
    if size > 0 {
        with(|launch| launch.check(address, size, 1, Action::Read));
    }
}

pub extern "C" fn write_range(address: usize, size: usize) {
    if size > 0 {
        with(|launch| launch.check(address, size, 1, Action::Write));
    }
}

pub extern "C" fn load_read_only(address: usize, size: usize) {
    with(|launch| launch.check_global_load(address, size, Action::ReadOnly));
}

pub extern "C" fn load_coherent(address: usize, size: usize) {
    with(|launch| launch.check_global_load(address, size, Action::CoherentRead));
}
