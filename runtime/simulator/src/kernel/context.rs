//! The stacks of threads that wait, and the switch from one straight to another.
//!
//! Threads nearly always wait in the same chain of calls. A switch that is one call and one return
//! keeps the processor's predictions of the returns right, as a trip through a scheduler would not.

use std::arch::naked_asm;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::fault;
use crate::memory::{self, PAGE};

/// A GPU thread has at most 512 KB. The rest is for g++'s larger frames and for reporting faults.
const STACK_BYTES: usize = 2 << 20;

/// The stacks that no thread has. Each includes its guard page.
pub struct Stacks {
    unused: Vec<Range<usize>>,
    made: usize,
}

pub fn stacks() -> MutexGuard<'static, Stacks> {
    static STACKS: Mutex<Stacks> = Mutex::new(Stacks { unused: Vec::new(), made: 0 });
    STACKS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stacks {
    #[inline]
    pub fn take(&mut self) -> Range<usize> {
        self.unused.pop().unwrap_or_else(|| self.make())
    }

    #[inline]
    pub fn give_back(&mut self, stack: Range<usize>) {
        self.unused.push(stack);
    }

    #[cold]
    fn make(&mut self) -> Range<usize> {
        let length = PAGE + STACK_BYTES;
        // SAFETY: the guard is the first page of the new mapping.
        let guard =
            |&start: &usize| unsafe { libc::mprotect(start as _, PAGE, libc::PROT_NONE) } == 0;
        let start = memory::reserve(length, libc::PROT_READ | libc::PROT_WRITE).filter(guard);
        let start = start.unwrap_or_else(|| {
            let error = std::io::Error::last_os_error();
            fault::stop(format_args!("cannot make a thread's stack: {error}"))
        });
        // Stacks start at different places in a page, or all would want the same lines of the cache.
        self.made += 1;
        start..start + length - self.made * 7 % 53 * 64
    }
}

/// The stack pointer of code that is not running. Above it lie its registers and return address.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Context(usize);

impl Context {
    /// # Safety
    /// Nothing may be using the stack.
    #[inline]
    pub unsafe fn new(stack: &Range<usize>, start: extern "C" fn() -> !) -> Self {
        let frame = [0, 0, 0, 0, 0, 0, start as usize, 0];
        let pointer = stack.end - size_of_val(&frame);
        // SAFETY: the caller's promise.
        unsafe { (pointer as *mut [usize; 8]).write(frame) };
        Self(pointer)
    }

    pub fn is_set(self) -> bool {
        self.0 != 0
    }
}

/// Leaves the caller's context in `from`, and goes on in the one that is then in `to`.
///
/// # Safety
/// That context must not have been used before.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut Context, to: *const Context) {
    naked_asm!(
        ".irp register, rbp, rbx, r12, r13, r14, r15",
        "push \\register",
        ".endr",
        "mov [rdi], rsp",
        "mov rsp, [rsi]",
        ".irp register, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
    )
}
