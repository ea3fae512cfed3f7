//! Keeps host code from the memory of queued copies: any access to a destination, and a change to a
//! pinned source.
//!
//! Pages are closed where that can disturb nothing else. The bytes that share a page with other
//! data are compared with a snapshot, when work is next run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rangemap::RangeMap;

use super::queue::Mark;
use super::{stepping, this_thread};
use crate::fault;
use crate::host::{self, Origin};
use crate::memory::{self, PAGE};

#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    Pageable,
    /// The program's own, pinned by `cuMemHostRegister`.
    Registered,
    /// The driver's, whose pages hold nothing else of the program.
    Allocated,
}

pub struct Guard {
    pub runs: Vec<Range<usize>>,
    pub is_destination: bool,
    pub backing: Backing,
    /// Of the other side.
    pub name: Option<Arc<str>>,
    pub origin: Origin,
    pub thread: libc::pthread_t,
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bytes: usize = self.runs.iter().map(Range::len).sum();
        let (end, way) =
            if self.is_destination { ("destination", "from") } else { ("pinned source", "to") };
        let name = self.name.as_ref().map_or("the device".into(), |name| format!("`{name}`"));
        write!(f, "the {end} of a copy of {bytes} bytes {way} {name}, without waiting for it")?;
        write!(f, "\n  the copy was queued at {}", self.origin)
    }
}

pub fn pages_around(range: &Range<usize>) -> Range<usize> {
    range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE)
}

fn pages_within(range: &Range<usize>) -> Range<usize> {
    let start = range.start.next_multiple_of(PAGE).min(range.end);
    start..(range.end / PAGE * PAGE).max(start)
}

impl Guard {
    fn pages(&self) -> impl Iterator<Item = Range<usize>> {
        let is_whole = self.is_destination && self.backing == Backing::Allocated;
        let pages = self.runs.iter().map(if is_whole { pages_around } else { pages_within });
        pages.filter(|pages| !pages.is_empty())
    }

    fn edges(&self) -> impl Iterator<Item = Range<usize>> {
        let edges = self.runs.iter().flat_map(|run| {
            let inner = pages_within(run);
            [run.start..inner.start, inner.end..run.end]
        });
        edges.filter(|edge| !edge.is_empty())
    }

    fn overlaps(&self, range: &Range<usize>) -> bool {
        let later = &self.runs[self.runs.partition_point(|run| run.end <= range.start)..];
        later.first().is_some_and(|run| run.start < range.end)
    }
}

#[derive(Default)]
struct Guards {
    /// Each with the bytes of its edges.
    all: BTreeMap<Mark, (Guard, Vec<u8>)>,
    /// The protection of the pages that do not have their own.
    closed: RangeMap<usize, c_int>,
    /// How many threads are running queued work, which may use these pages.
    lifted: usize,
    /// How often pages have been opened.
    openings: u64,
}

thread_local! {
    /// A fault of this thread is not to be looked up.
    static HAS_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// Another thread's access to pageable memory is then no proof of a missing wait.
pub static SEVERAL_THREADS: AtomicBool = AtomicBool::new(false);

fn with<T>(action: impl FnOnce(&mut Guards) -> T) -> T {
    static GUARDS: LazyLock<Mutex<Guards>> = LazyLock::new(Mutex::default);
    stepping::stop();
    let mut guards = GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
    HAS_LOCK.set(true);
    let result = action(&mut guards);
    HAS_LOCK.set(false);
    result
}

/// What the program's pages allow. Its stacks can be executed if any of its files asks for that.
pub static OPEN: LazyLock<c_int> = LazyLock::new(|| {
    unsafe extern "C" fn asks(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes an object's headers.
        let headers =
            unsafe { std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into()) };
        headers
            .iter()
            .any(|it| it.p_type == libc::PT_GNU_STACK && it.p_flags & libc::PF_X != 0)
            .into()
    }
    // SAFETY: the callback has the type that it must.
    let is_asked = unsafe { libc::dl_iterate_phdr(Some(asks), std::ptr::null_mut()) } != 0;
    libc::PROT_READ | libc::PROT_WRITE | if is_asked { libc::PROT_EXEC } else { 0 }
});

pub fn protect(pages: &Range<usize>, protection: c_int) -> bool {
    // SAFETY: a fault in these pages is handled, and they get back what they allowed.
    unsafe { libc::mprotect(pages.start as *mut _, pages.len(), protection) == 0 }
}

/// A destination may be on the thread's stack, where a handler then cannot run.
pub fn provide_signal_stack() {
    const BYTES: usize = 1 << 20;
    // SAFETY: the first call only fills the structure, and the new stack is never unmapped.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &mut stack);
        if stack.ss_flags & libc::SS_DISABLE != 0
            && let Some(start) = memory::reserve(BYTES, libc::PROT_READ | libc::PROT_WRITE)
        {
            let stack = libc::stack_t { ss_sp: start as *mut _, ss_flags: 0, ss_size: BYTES };
            libc::sigaltstack(&stack, std::ptr::null_mut());
        }
    }
}

fn edge_bytes(edge: Range<usize>) -> &'static [u8] {
    // SAFETY: the program has handed these bytes to a copy, and their page is open.
    unsafe { std::slice::from_raw_parts(edge.start as *const u8, edge.len()) }
}

impl Guards {
    /// Closes a guard's pages, and gives the bytes of its edges.
    fn arm(closed: &mut RangeMap<usize, c_int>, guard: &Guard) -> Vec<u8> {
        let mut snapshot = Vec::new();
        for edge in guard.edges() {
            let page = pages_around(&edge);
            let hidden = closed.get(&page.start).is_some_and(|&it| it == libc::PROT_NONE);
            // An edge lies in one page, or in two if its run has no page of its own.
            let hidden = hidden || closed.get(&(page.end - 1)) == Some(&libc::PROT_NONE);
            if hidden {
                protect(&page, *OPEN);
            }
            snapshot.extend_from_slice(edge_bytes(edge));
            for (range, protection) in closed.overlapping(&page).filter(|_| hidden) {
                protect(&(range.start.max(page.start)..range.end.min(page.end)), *protection);
            }
        }
        for pages in guard.pages() {
            if !guard.is_destination {
                for gap in Vec::from_iter(closed.gaps(&pages)) {
                    protect(&gap, libc::PROT_READ);
                    closed.insert(gap, libc::PROT_READ);
                }
                continue;
            }
            if !closed.contains_key(&pages.start) {
                // Memory that cannot be written must fault as it would in the copy.
                // SAFETY: the byte is the destination's, and keeps its value.
                let byte = unsafe { AtomicU8::from_ptr(pages.start as *mut u8) };
                let _ = byte.fetch_update(Relaxed, Relaxed, Some);
            }
            protect(&pages, libc::PROT_NONE);
            closed.insert(pages, libc::PROT_NONE);
        }
        snapshot
    }

    fn judge(&mut self, address: usize, is_write: bool, instruction: usize) {
        let broken = self.all.values().map(|(guard, _)| guard).find(|guard| {
            guard.overlaps(&(address..address + 1))
                && (is_write || guard.is_destination)
                && (guard.backing != Backing::Pageable || guard.thread == this_thread())
        });
        if let Some(guard) = broken.map(ToString::to_string) {
            // The unwinder may have to read a stack that is closed.
            self.open_all();
            let (verb, place) =
                (if is_write { "writes" } else { "reads" }, host::backtrace(instruction));
            fault::stop(format_args!("host code {verb} {guard}\n  the access is at {place}"));
        }
    }

    /// Gives the pages that are no longer there.
    fn open_all(&mut self) -> Vec<Range<usize>> {
        self.openings += u64::from(!self.closed.is_empty());
        let closed = std::mem::take(&mut self.closed).into_iter();
        closed.map(|(pages, _)| pages).filter(|pages| !protect(pages, *OPEN)).collect()
    }
}

pub fn add(mark: Mark, guard: Guard) {
    if guard.backing != Backing::Allocated && guard.pages().next().is_some() {
        provide_signal_stack();
    }
    with(|guards| {
        let snapshot = (guards.lifted == 0).then(|| Guards::arm(&mut guards.closed, &guard));
        guards.all.insert(mark, (guard, snapshot.unwrap_or_default()));
    });
}

/// Guards are [`Lifted`] meanwhile.
pub fn remove(mark: Mark) {
    with(|guards| guards.all.remove(&mark));
}

pub fn remove_all() {
    with(|guards| {
        guards.open_all();
        guards.all.clear();
    });
}

pub fn is_closed(address: usize) -> bool {
    with(|guards| guards.closed.contains_key(&address))
}

/// The bytes of these copies' destinations whose pages stay open.
pub fn open_edges(is_meant: impl Fn(Mark) -> bool) -> Vec<Range<usize>> {
    with(|Guards { all, closed, .. }| {
        let edges =
            all.iter().filter(|it| is_meant(*it.0)).flat_map(|(_, (guard, _))| guard.edges());
        edges.filter(|edge| !closed.overlaps(&pages_around(edge))).collect()
    })
}

/// Stops the program if an access to this address is one to a copy's memory.
pub fn judge(address: usize, is_write: bool, instruction: usize) {
    with(|guards| guards.judge(address, is_write, instruction));
}

/// The queued copies into any of these bytes. One of this thread that is not `is_ordered` is an error.
pub fn copies_into(runs: &[Range<usize>], is_ordered: impl Fn(Mark) -> bool) -> Vec<Mark> {
    with(|guards| {
        let into = guards.all.iter().filter(|(_, (guard, _))| {
            guard.is_destination && runs.iter().any(|run| guard.overlaps(run))
        });
        let marks = into.map(|(mark, (guard, _))| {
            if guard.thread == this_thread() && !is_ordered(*mark) {
                let origin = host::visit::origin();
                fault::stop(format_args!("the copy at {origin} reads {guard}"));
            }
            *mark
        });
        marks.collect()
    })
}

/// Leaves the memory to queued work while it lives.
pub struct Lifted(());

impl Lifted {
    /// Stops the program if the host has changed what it should not.
    pub fn new() -> Self {
        with(|guards| {
            guards.lifted += 1;
            if guards.lifted > 1 {
                return;
            }
            let gone = guards.open_all();
            for (guard, snapshot) in guards.all.values() {
                if gone.iter().any(|pages| guard.overlaps(pages)) {
                    fault::stop(format_args!("host code has freed {guard}"));
                }
                let may_be_shared =
                    guard.backing == Backing::Pageable && SEVERAL_THREADS.load(Relaxed);
                if !may_be_shared && !guard.edges().flat_map(edge_bytes).eq(snapshot) {
                    fault::stop(format_args!("host code has changed {guard}"));
                }
            }
        });
        Self(())
    }

    /// For one that has been forgotten.
    pub fn end() {
        with(|Guards { all, closed, lifted, .. }| {
            *lifted -= 1;
            for (guard, snapshot) in all.values_mut().filter(|_| *lifted == 0) {
                *snapshot = Guards::arm(closed, guard);
            }
        });
    }
}

impl Drop for Lifted {
    fn drop(&mut self) {
        Self::end();
    }
}

/// Handles a fault that a guard may have caused, and says whether to try the access again.
pub fn resolve_fault(address: usize, is_write: bool, instruction: usize) -> bool {
    thread_local! {
        static OPENINGS_SEEN: Cell<u64> = const { Cell::new(0) };
    }
    if HAS_LOCK.get() {
        return false;
    }
    with(|guards| {
        if !guards.closed.contains_key(&address) {
            // Another thread may have opened the page since.
            return OPENINGS_SEEN.replace(guards.openings) != guards.openings;
        }
        guards.judge(address, is_write, instruction);
        let byte = address..address + 1;
        guards.openings += 1;
        guards.closed.remove(pages_around(&byte));
        protect(&pages_around(&byte), *OPEN)
    })
}
