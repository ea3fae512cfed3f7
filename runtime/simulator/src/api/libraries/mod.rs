//! The libraries that take device addresses. `docs/libraries.md` is their manual.
//!
//! The CUDA runtime and cuBLAS are replaced, and MPI is let into device memory while it runs. Each
//! routine gets a `gate`. A program that rex has linked asks for the gates of its CUDA libraries, as
//! those may be static or absent. All other calls are redirected in the loader's `imports`.

mod cublas;
mod cudart;
mod gate;
mod imports;
mod mpi;

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use cublas::Product;
pub use imports::redirect;
pub use mpi::Claims;

use super::copy::Side;
use super::queue::{Kind, Mark};
use super::{CURRENT, Driver, locked};
use crate::fault;
use crate::host::visit;
use crate::settings::{self, SETTINGS};

#[derive(Default)]
pub struct Libraries {
    pub claims: Claims,
    /// The program's own streams then meet the runtime's.
    pub are_called: bool,
    /// The last copies and fills that the program has taken for synchronous.
    synchronous: Vec<Mark>,
    handles: cublas::Handles,
    times: cudart::Times,
}

/// The program is an original that `rex verify` has built. Its regions run on the host, so device
/// memory is the host's, and nothing stays queued.
static SERVES_HOST: AtomicBool = AtomicBool::new(false);

fn serves_host() -> bool {
    SERVES_HOST.load(Relaxed)
}

/// Runs a routine of a CUDA library, for which a thread that has chosen no device has the first.
fn serve<T>(routine: impl FnOnce() -> T) -> T {
    if CURRENT.get().is_none() && !SETTINGS.devices.is_empty() {
        CURRENT.set(Some(0));
    }
    super::lock().libraries.are_called = true;
    let result = routine();
    serves_host().then(finish_all);
    result
}

fn finish_all() {
    if !super::work::IN_HOST_FUNCTION.get() {
        locked(|driver| driver.due = driver.queues.ends(|_| true));
    }
}

impl Driver {
    /// Where a copy finds an address that the program says is on a device.
    fn device_side(&self, address: usize) -> Side {
        let is_known =
            settings::host_memory_is_promised() || self.memory.find(address, 1).is_some();
        if is_known { self.side(address) } else { Side::Device }
    }

    /// Comes after a copy or a fill that has no stream, and may return before it is done.
    fn note_synchronous(&mut self) {
        let last = self.queues.ends(|stream| stream.kind == Kind::Legacy);
        self.libraries.synchronous = last;
    }
}

/// The gate of a routine of a CUDA library, unless the real one serves as well.
fn cuda_gate(name: &str) -> Option<usize> {
    // nvcc's code registers its kernels without a driver, and begins each launch with this.
    const LAUNCH: &str = "__cudaPushCallConfiguration";
    if name.starts_with("__") && name != LAUNCH {
        return None;
    }
    Some(gate::of(name, |name| {
        let what =
            if name == LAUNCH { "a launch with `<<<...>>>`".into() } else { format!("`{name}`") };
        let refuse = move |_: &mut gate::Call| {
            fault::stop(format_args!(
                "the simulator does not have {what}\n  it is called at {}\n  \
                 docs/libraries.md lists the routines that it has; any other needs a GPU",
                visit::origin()
            ))
        };
        cudart::routine(name).or_else(|| cublas::routine(name)).unwrap_or_else(|| Box::new(refuse))
    }))
}

/// For `rex_libraries.h`.
#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_library_routine_1(name: *const c_char, is_original: bool) -> usize {
    if is_original {
        SERVES_HOST.store(true, Relaxed);
        settings::promise_host_memory();
    }
    // SAFETY: the caller passes a C string.
    cuda_gate(&unsafe { CStr::from_ptr(name) }.to_string_lossy()).unwrap_or(0)
}
