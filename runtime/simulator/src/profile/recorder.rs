//! Merges the traces of each warp's lanes into requests, and counts one launch.
//!
//! A lane whose trace is full pauses until the others have caught up, so the memory is fixed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rex_profile::kernel::{Action, Counts, Space, Traffic};
use rustc_hash::FxHashMap;

use super::sectors::{self, Footprint};
use super::sites::Sites;
use super::trace::{CURRENT, Event, Happening, Key};
use super::{Scene, with_totals};
use crate::host::Contents;
use crate::kernel::{Job, lanes};

/// The events that fill a trace, and the room that each has. That is no whole number of pages, so
/// that the lanes' traces do not all want the same lines of the cache.
const FULL: usize = 256;
const ROOM: usize = FULL + 4;
/// How often a warp's lanes may poll before a paused one goes on without them. It may hold their lock.
const MOST_POLLS: u32 = 1 << 14;

/// The traces of an earlier launch, to be used again.
static SPARE: Mutex<Vec<Event>> = Mutex::new(Vec::new());

#[derive(Clone, Default)]
struct Warp {
    /// Where each lane's trace begins and ends among the warp's events.
    heads: [u16; 32],
    tails: [u16; 32],
    depths: [u64; 32],
    accesses: [u64; 32],
    instructions: [u64; 32],
    requests: u64,
    /// The lanes that are ready, and those whose traces are full.
    running: u32,
    paused: u32,
    polls: u32,
    /// The position of the latest call at each depth.
    calls: Vec<u32>,
}

pub struct Recorder {
    pub counts: Counts,
    /// Whether the kernel keeps private memory outside registers.
    pub has_stack: bool,
    threads: usize,
    /// What a thread does before its first jump.
    first_work: super::decode::Work,
    events: Vec<Event>,
    warps: Vec<Warp>,
    /// The thread that [`CURRENT`] belongs to.
    current: Option<usize>,
    sites: Sites,
    footprint: Footprint,
    atomics: FxHashMap<usize, u64>,
    /// For each place that calls `pow`: its exponent, unless that has varied, and its calls.
    powers: FxHashMap<usize, (Option<f64>, u64)>,
    contents: MutexGuard<'static, Contents>,
}

impl Recorder {
    pub fn start(job: &Job) -> Option<Box<Self>> {
        let function = job.library.code.as_ref()?.function(job.entry);
        let threads = job.geometry.block.count() as usize;
        let mut events = std::mem::take(&mut *SPARE.lock().unwrap_or_else(PoisonError::into_inner));
        events.resize(events.len().max(threads.next_multiple_of(32) * ROOM), Event::default());
        CURRENT.work.iter().for_each(|measure| measure.store(0, Relaxed));
        let mut sites = with_totals(job, |totals| std::mem::take(&mut totals.sites));
        sites.start_launch();
        let kernel = job.kernel;
        Some(Box::new(Self {
            counts: Counts { launches: 1, ..Counts::default() },
            has_stack: kernel.frame_bytes > 0 || kernel.recursion.is_some() || function.allocas,
            threads,
            first_work: function.first_work,
            events,
            warps: Vec::new(),
            current: None,
            sites,
            footprint: Footprint::default(),
            atomics: FxHashMap::default(),
            powers: FxHashMap::default(),
            contents: Contents::lock()?,
        }))
    }

    pub fn start_block(&mut self) {
        let starts = std::array::from_fn(|lane| (lane * ROOM) as u16);
        let warps = (0..self.threads).step_by(32).map(|first| Warp {
            heads: starts,
            tails: starts,
            depths: [Key::OUTERMOST; 32],
            running: u32::MAX >> (32 - (self.threads - first).min(32)),
            ..Warp::default()
        });
        self.warps.extend(warps);
    }

    fn base(&mut self, warp: usize) -> usize {
        self.events.as_mut_ptr() as usize + warp * 32 * ROOM * size_of::<Event>()
    }

    #[inline]
    pub fn enter(&mut self, thread: usize) {
        let (base, lane) = (self.base(thread / 32), thread % 32);
        let warp = &self.warps[thread / 32];
        CURRENT.next.store(base + usize::from(warp.tails[lane]) * size_of::<Event>(), Relaxed);
        CURRENT.limit.store(base + (lane * ROOM + FULL) * size_of::<Event>(), Relaxed);
        CURRENT.depth.store(warp.depths[lane], Relaxed);
        self.current = Some(thread);
    }

    /// Takes what the current thread has done, and says which it was.
    #[inline]
    pub fn leave(&mut self) -> Option<usize> {
        let thread = self.current.take()?;
        let (base, lane) = (self.base(thread / 32), thread % 32);
        let warp = &mut self.warps[thread / 32];
        warp.tails[lane] = ((CURRENT.next.load(Relaxed) - base) / size_of::<Event>()) as u16;
        warp.depths[lane] = CURRENT.depth.load(Relaxed);
        warp.instructions[lane] += CURRENT.work[0].load(Relaxed);
        CURRENT.work[0].store(0, Relaxed);
        Some(thread)
    }

    /// A thread can no longer run. Returns whether it was the last of its warp that could.
    #[inline]
    pub fn stop(&mut self, thread: usize, is_paused: bool) -> bool {
        let warp = &mut self.warps[thread / 32];
        warp.running &= !(1 << (thread % 32));
        warp.paused |= u32::from(is_paused) << (thread % 32);
        warp.running == 0
    }

    #[inline]
    pub fn resume(&mut self, thread: usize) {
        self.warps[thread / 32].running |= 1 << (thread % 32);
    }

    /// Counts a poll, and says whether paused lanes have waited too long.
    pub fn is_starved(&mut self, warp: usize) -> bool {
        let warp = &mut self.warps[warp];
        warp.polls = if warp.paused == 0 { 0 } else { warp.polls + 1 };
        warp.polls > MOST_POLLS
    }

    /// Makes requests until the next depends on what a paused lane has yet to do, or else of all
    /// that there is. Returns the paused lanes that have room again.
    pub fn merge(&mut self, number: usize, is_forced: bool, scene: &Scene) -> u32 {
        let current = self.leave();
        let Warp { mut heads, mut tails, paused, .. } = self.warps[number];
        let awaited = if is_forced { 0 } else { paused };
        let mut present: u32 =
            (0..32).map(|lane| u32::from(heads[lane] < tails[lane]) << lane).sum();
        let all = std::mem::take(&mut self.events);
        let events = &all[number * 32 * ROOM..][..32 * ROOM];
        let mut addresses = [0; 32];
        while present != 0 && awaited & !present == 0 {
            let (mut least, mut members, mut count) = (Key::LAST, 0, 0);
            for lane in lanes(present) {
                let event = events[usize::from(heads[lane])];
                if event.key != least {
                    if event.key > least {
                        continue;
                    }
                    (least, members, count) = (event.key, 0, 0);
                }
                addresses[count % 32] = event.address;
                (members, count) = (members | 1 << lane, count + 1);
            }
            for lane in lanes(members) {
                heads[lane] += 1;
                present ^= u32::from(heads[lane] == tails[lane]) << lane;
            }
            self.count(number, least, members, &mut addresses[..count], scene);
        }
        self.events = all;
        let (events, mut freed) = (&mut self.events[number * 32 * ROOM..], 0);
        for lane in 0..32 {
            let left = usize::from(heads[lane])..usize::from(tails[lane]);
            if left.len() <= FULL / 2 {
                heads[lane] = (lane * ROOM) as u16;
                tails[lane] = heads[lane] + left.len() as u16;
                if !left.is_empty() {
                    events.copy_within(left, lane * ROOM);
                }
                freed |= paused & 1 << lane;
            }
        }
        let warp = &mut self.warps[number];
        (warp.heads, warp.tails, warp.paused) = (heads, tails, paused & !freed);
        if warp.paused == 0 {
            warp.polls = 0;
        }
        if let Some(thread) = current {
            self.enter(thread);
        }
        freed
    }

    #[inline(always)]
    fn count(&mut self, warp: usize, key: Key, members: u32, at: &mut [usize], scene: &Scene) {
        let (warp, counts) = (&mut self.warps[warp], &mut self.counts);
        let (size, action, space) = match key.happening() {
            Happening::Iteration => return,
            Happening::Call => {
                warp.calls.resize(key.depth(), 0);
                return warp.calls.push(key.position());
            }
            Happening::Access { size, action, space } => (size, action, space),
        };
        let accesses = at.len() as u64;
        let mut traffic = Traffic { requests: 1, accesses, ..Traffic::default() };
        if !sectors::is_dense(at, size) {
            traffic.strided_accesses = sectors::strided(at);
            at.sort_unstable();
        }
        let atomics = if action == Action::Atomic { accesses } else { 0 };
        if atomics > 0 {
            traffic.atomic_conflicts = accesses - at.chunk_by(usize::eq).count() as u64;
        }
        match space {
            Space::Stack => counts.stack_accesses += accesses,
            Space::Shared => {
                counts.shared_requests += 1;
                counts.shared_accesses += accesses;
                counts.shared_atomics += atomics;
            }
            Space::Global | Space::Heap => {
                let footprint = &mut self.footprint;
                (traffic.sectors, traffic.ideal_sectors) = sectors::count(
                    at,
                    size,
                    #[inline(always)]
                    |sectors| footprint.add(sectors, action),
                );
                self.contents.access(at, size, action, scene.memory);
                warp.requests += 1;
                match members {
                    u32::MAX => warp.accesses.iter_mut().for_each(|accesses| *accesses += 1),
                    _ => lanes(members).for_each(|lane| warp.accesses[lane] += 1),
                }
                counts.sectors += traffic.sectors;
                counts.ideal_sectors += traffic.ideal_sectors;
                counts.heap_accesses += if space == Space::Heap { accesses } else { 0 };
                counts.atomics += atomics;
                counts.atomic_conflicts += traffic.atomic_conflicts;
                for same in at.chunk_by(usize::eq).take(atomics as usize) {
                    *self.atomics.entry(same[0]).or_default() += same.len() as u64;
                }
            }
        }
        let calls = &warp.calls[..key.depth().min(warp.calls.len())];
        self.sites.add(key, calls, traffic, at, scene);
    }

    /// Counts the block that has run, if any. Its traces have been merged.
    pub fn end_block(&mut self) {
        let (counts, mut requests) = (&mut self.counts, 0);
        let first = self.first_work.instructions();
        for (warp, threads) in self.warps.drain(..).zip((1..=self.threads).rev().step_by(32)) {
            let threads = threads.min(32) as u64;
            let most = |values: [u64; 32]| values.into_iter().max().unwrap_or(0);
            counts.threads += threads;
            counts.working_threads += warp.accesses.iter().filter(|&&it| it > 0).count() as u64;
            counts.working_warps += u64::from(warp.requests > 0);
            counts.accesses += warp.accesses.iter().sum::<u64>();
            counts.instructions += warp.instructions.iter().sum::<u64>() + threads * first;
            let instructions = most(warp.instructions) + first;
            counts.warp_instructions += instructions;
            raise(&mut counts.busiest_thread_instructions, instructions);
            raise(&mut counts.busiest_thread_accesses, most(warp.accesses));
            raise(&mut counts.busiest_warp_requests, warp.requests);
            requests += warp.requests;
        }
        counts.requests += requests;
        counts.working_blocks += u64::from(requests > 0);
        raise(&mut counts.busiest_block_requests, requests);
    }

    pub fn count_power(&mut self, place: usize, exponent: f64) {
        let (constant, calls) = self.powers.entry(place).or_insert((Some(exponent), 0));
        (*constant, *calls) = (constant.filter(|&it| it == exponent), *calls + 1);
    }

    pub fn finish(self, job: &Job) {
        CURRENT.limit.store(usize::MAX, Relaxed);
        let mut counts = self.counts;
        let [_, real, divisions, math, private] = std::array::from_fn(|index| {
            CURRENT.work[index].load(Relaxed) + counts.threads * u64::from(self.first_work.0[index])
        });
        (counts.real_operations, counts.divisions, counts.math_calls) = (real, divisions, math);
        counts.stack_accesses += if self.has_stack { private } else { 0 };
        let is_simple = |exponent: f64| exponent.abs() <= 4.0 && (2.0 * exponent).fract() == 0.0;
        let powers = self.powers.into_values().filter(|it| it.0.is_some_and(is_simple));
        counts.simple_powers = powers.map(|it| it.1).sum();
        counts.busiest_address_atomics = self.atomics.into_values().max().unwrap_or(0);
        [
            counts.footprint_sectors,
            counts.read_footprint_sectors,
            counts.written_footprint_sectors,
        ] = self.footprint.sectors();
        with_totals(job, |totals| {
            totals.sites = self.sites;
            totals.add_launch(job, counts);
        });
        *SPARE.lock().unwrap_or_else(PoisonError::into_inner) = self.events;
    }
}

fn raise(most: &mut u64, value: u64) {
    *most = value.max(*most);
}
