//! The address space that allocations come from, and who may touch it when.
//!
//! Host code that follows a device pointer faults, as it would with a GPU. Where the processor has
//! protection keys, one instruction opens the arena to the thread that runs a kernel or a copy.
//! Elsewhere their pages are opened as they need them.

use std::arch::asm;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rangemap::RangeSet;
use rustc_hash::FxHashSet;

use crate::fault;

pub const PAGE: usize = 4096;
const ARENA_BYTES: usize = 256 << 30;
/// The arena is open in pieces of this size, only those that are in use: `ulimit -d` counts
/// whatever can be written. It is also the size of a huge page.
pub const PIECE: usize = 2 << 20;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub static ARENA: LazyLock<Range<usize>> = LazyLock::new(|| {
    let start = reserve(ARENA_BYTES + PIECE, libc::PROT_NONE)
        .unwrap_or_else(|| fault::stop("cannot reserve address space; raise `ulimit -v`"));
    let start = start.next_multiple_of(PIECE);
    start..start + ARENA_BYTES
});

/// The protection key of the open pieces. Every thread starts without its use.
static KEY: LazyLock<Option<u32>> = LazyLock::new(|| {
    const DISABLE_ACCESS: usize = 1;
    // SAFETY: a new key protects nothing yet.
    u32::try_from(unsafe { libc::syscall(libc::SYS_pkey_alloc, 0usize, DISABLE_ACCESS) }).ok()
});

fn map(start: usize, length: usize, protection: i32, flags: i32) -> Option<usize> {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing, and a fixed one only empty parts of the arena.
    let start = unsafe { libc::mmap(start as *mut _, length, protection, flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

/// Maps pages that cost nothing until they are touched.
pub fn reserve(length: usize, protection: i32) -> Option<usize> {
    map(0, length, protection, 0)
}

/// The whole units that hold a range.
pub fn round_out(range: &Range<usize>, unit: usize) -> Range<usize> {
    range.start / unit * unit..range.end.next_multiple_of(unit)
}

/// Asks for huge pages within a range that will be touched all over.
pub fn use_huge_pages(range: &Range<usize>) {
    let inner = range.start.next_multiple_of(PIECE)..range.end / PIECE * PIECE;
    if !inner.is_empty() {
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(inner.start as *mut _, inner.len(), libc::MADV_HUGEPAGE) };
    }
}

fn unmappable() -> ! {
    fault::stop(format_args!("cannot map device memory: {}", std::io::Error::last_os_error()))
}

/// Opens or closes the part of a range that lies in the arena.
fn protect(range: &Range<usize>, protection: i32) {
    let pages = round_out(&(range.start.max(ARENA.start)..range.end.min(ARENA.end)), PAGE);
    if pages.is_empty() {
        return;
    }
    let (start, length) = (pages.start, pages.len());
    // SAFETY: the pages belong to the arena, which holds no Rust values.
    let status = unsafe {
        match *KEY {
            Some(key) => libc::syscall(libc::SYS_pkey_mprotect, start, length, protection, key),
            None => libc::mprotect(start as *mut _, length, protection).into(),
        }
    };
    if status != 0 {
        unmappable();
    }
}

/// Without a key, the pages that stay open for good.
fn lent() -> MutexGuard<'static, RangeSet<usize>> {
    static LENT: LazyLock<Mutex<RangeSet<usize>>> = LazyLock::new(Mutex::default);
    LENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A key keeps out no other process, so a range needs this only without one.
pub fn lend(range: Range<usize>) {
    if KEY.is_none() && !range.is_empty() {
        lent().insert(round_out(&range, PAGE));
        protect(&range, READ_WRITE);
    }
}

fn close(range: &Range<usize>) {
    if !range.is_empty() {
        lent().gaps(&round_out(range, PAGE)).for_each(|gap| protect(&gap, libc::PROT_NONE));
    }
}

thread_local! {
    static WINDOWS: Cell<u32> = const { Cell::new(0) };
}

/// Gives this thread the use of a key, or takes it away.
fn allow(key: u32, is_allowed: bool) {
    let rights: u32;
    // SAFETY: the processor has these instructions since it gave a key, whose bits alone change.
    unsafe {
        asm!("rdpkru", in("ecx") 0, out("eax") rights, out("edx") _);
        let rights = rights & !(3 << (2 * key)) | u32::from(!is_allowed) << (2 * key);
        asm!("wrpkru", in("eax") rights, in("ecx") 0, in("edx") 0);
    }
}

/// Keeps the part of a range that lies in the arena accessible to the thread that opened it.
pub struct Window(Range<usize>, PhantomData<*const ()>);

impl Window {
    pub fn open(range: Range<usize>) -> Self {
        match *KEY {
            Some(key) if WINDOWS.replace(WINDOWS.get() + 1) == 0 => allow(key, true),
            Some(_) => {}
            None => protect(&range, READ_WRITE),
        }
        Self(range, PhantomData)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        match *KEY {
            Some(key) if WINDOWS.replace(WINDOWS.get() - 1) == 1 => allow(key, false),
            Some(_) => {}
            None => close(&self.0),
        }
    }
}

/// The open pieces: with a key, all that hold allocations, and without one, those that the running
/// kernel has touched.
#[derive(Default)]
pub struct Pieces {
    open: FxHashSet<usize>,
    /// What to close when the kernel ends.
    borrowed: Vec<Range<usize>>,
}

impl Pieces {
    /// For a new allocation.
    pub fn prepare(&mut self, range: &Range<usize>) {
        if KEY.is_some() {
            self.open(range);
        }
    }

    /// For the running kernel. Returns whether that opened anything.
    pub fn borrow(&mut self, range: &Range<usize>) -> bool {
        let is_new = KEY.is_none() && ARENA.contains(&range.start) && self.open(range);
        self.borrowed.extend(is_new.then(|| round_out(range, PIECE)));
        is_new
    }

    pub fn end_kernel(&mut self) {
        for range in std::mem::take(&mut self.borrowed) {
            close(&range);
            range.step_by(PIECE).for_each(|piece| _ = self.open.remove(&piece));
        }
    }

    fn open(&mut self, range: &Range<usize>) -> bool {
        let (pieces, before) = (round_out(range, PIECE), self.open.len());
        self.open.extend(pieces.clone().step_by(PIECE));
        if self.open.len() > before {
            protect(&pieces, READ_WRITE);
        }
        self.open.len() > before
    }

    /// Gives back the memory of whole pages that hold no allocation.
    pub fn release_pages(&self, pages: &Range<usize>) {
        // SAFETY: nothing refers to them.
        unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
    }

    /// The same for whole pieces, which are also closed.
    pub fn release(&mut self, pieces: Range<usize>) {
        if map(pieces.start, pieces.len(), libc::PROT_NONE, libc::MAP_FIXED).is_none() {
            unmappable();
        }
        pieces.step_by(PIECE).for_each(|piece| _ = self.open.remove(&piece));
    }
}
