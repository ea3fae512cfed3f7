//! The symbols that a kernel's library imports.

use std::arch::naked_asm;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{access, atomic, barrier, heap, services, stack, warp};

/// A place in kernel code: a return address, and the frame pointer there.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Site {
    pub address: usize,
    pub frame: usize,
}

/// Where the current thread last left kernel code.
static SITE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

impl Site {
    #[inline(always)]
    pub fn current() -> Self {
        Self { address: SITE[0].load(Relaxed), frame: SITE[1].load(Relaxed) }
    }

    pub fn restore(self) {
        SITE[0].store(self.address, Relaxed);
        SITE[1].store(self.frame, Relaxed);
    }
}

/// Exports each function under a name, behind a stub that notes the caller in [`SITE`].
macro_rules! export {
    ($($name:ident => $function:path,)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                "mov rax, [rsp]",
                "mov [rip + {site}], rax",
                "mov [rip + {site} + 8], rbp",
                "jmp {function}",
                site = sym SITE,
                function = sym $function,
            )
        }
    )*};
}

export! {
    __tsan_read_range => access::read_range,
    __tsan_write_range => access::write_range,
    __tsan_volatile_read1 => atomic::volatile_read::<1>,
    __tsan_volatile_read2 => atomic::volatile_read::<2>,
    __tsan_volatile_read4 => atomic::volatile_read::<4>,
    __tsan_volatile_read8 => atomic::volatile_read::<8>,
    __tsan_volatile_read16 => atomic::volatile_read::<16>,
    __tsan_volatile_write1 => atomic::volatile_write::<1>,
    __tsan_volatile_write2 => atomic::volatile_write::<2>,
    __tsan_volatile_write4 => atomic::volatile_write::<4>,
    __tsan_volatile_write8 => atomic::volatile_write::<8>,
    __tsan_volatile_write16 => atomic::volatile_write::<16>,
    __rex_sim_load_read_only => access::load_read_only,
    __rex_sim_load_coherent => access::load_coherent,
    __rex_sim_space => access::space,
    __rex_sim_dynamic_shared => services::dynamic_shared,
    __rex_sim_dynamic_shared_size => services::dynamic_shared_size,
    __rex_sim_atomic => atomic::update,
    __rex_sim_fence => atomic::fence,
    __rex_sim_sleep => atomic::sleep,
    __rex_sim_barrier => barrier::wait,
    __rex_sim_collective => warp::collective,
    __rex_sim_clock => services::clock,
    __rex_sim_take_stack => stack::take,
    __rex_sim_trap => services::trap,
    __rex_sim_printf => services::printf,
    __wrap___assert_fail => services::assert_fail,
    __wrap_memcpy => services::copy,
    __wrap_memmove => services::copy,
    __wrap_memset => services::set,
    __wrap_pow => services::power,
    __wrap_powf => services::short_power,
    __wrap_malloc => heap::malloc,
    __wrap_free => heap::free,
    // The forms of `operator new` and `operator delete`.
    __wrap__Znwm => heap::malloc,
    __wrap__Znam => heap::malloc,
    __wrap__ZdlPv => heap::free,
    __wrap__ZdaPv => heap::free,
    __wrap__ZdlPvm => heap::free,
    __wrap__ZdaPvm => heap::free,
}

/// The sanitizer's start-up call, which needs no work here.
#[unsafe(no_mangle)]
extern "C" fn __wrap___tsan_init() {}

static SHARED_MEMORY: AtomicUsize = AtomicUsize::new(0);

/// Places a `__shared__` variable, given its module and offset as thread-local storage.
#[unsafe(no_mangle)]
extern "C" fn __wrap___tls_get_addr(&[_, offset]: &[usize; 2]) -> usize {
    SHARED_MEMORY.load(Relaxed) + offset
}

pub fn set_shared_memory(start: usize) {
    SHARED_MEMORY.store(start, Relaxed);
}
