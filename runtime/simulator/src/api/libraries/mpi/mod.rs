//! Makes the program's MPI GPU-aware.
//!
//! Device memory is open to a thread while it is inside any routine of MPI's C interface, which the
//! Fortran interfaces call. So MPI itself moves the data, by whatever means it has. As on a GPU, it
//! waits for no stream: where the `buffers` of a routine are known, their bytes become `claims`.

mod buffers;
mod claims;
mod library;

use std::cell::Cell;

use buffers::Signature;
pub use claims::Claims;
use library::{LIBRARY, Library};

use super::gate::{self, Call, Handler, Words};
use crate::api::{Driver, lock, locked, work};
use crate::kernel::signals;
use crate::memory::{ARENA, Window};

thread_local! {
    /// MPI and the functions that it calls back use its routines too.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A routine's name without its prefix, if it has the form of C's: one capital, and no suffix of a
/// Fortran compiler's.
fn stem(name: &str) -> Option<&str> {
    let (prefix, stem) = name.split_once('_')?;
    let is_c = stem.contains(char::is_lowercase) && !stem.ends_with('_');
    (matches!(prefix, "MPI" | "PMPI" | "MPIX" | "PMPIX") && is_c).then_some(stem)
}

pub fn is_routine(name: &str) -> bool {
    stem(name).is_some()
}

/// What a routine means to the simulator, beside running it.
enum Meaning {
    Transfers(Signature),
    /// It starts, or may complete, one request or a list of them.
    Starts {
        is_list: bool,
    },
    Completes {
        is_list: bool,
    },
    /// The same for a request that is passed by value.
    Inspects,
    FreesRequest,
    FreesDatatype,
    /// The libraries that it loads bring their own handlers of faults.
    Initializes,
    Other,
}

impl Meaning {
    fn of(stem: &str) -> Self {
        match stem {
            "start" => Self::Starts { is_list: false },
            "startall" => Self::Starts { is_list: true },
            "wait" | "test" => Self::Completes { is_list: false },
            "waitall" | "waitany" | "waitsome" | "testall" | "testany" | "testsome" => {
                Self::Completes { is_list: true }
            }
            "request_get_status" => Self::Inspects,
            "request_free" => Self::FreesRequest,
            "init" | "init_thread" | "session_init" => Self::Initializes,
            "type_free" => Self::FreesDatatype,
            _ => Signature::of(stem).map_or(Self::Other, Self::Transfers),
        }
    }
}

/// `real` is the library's routine.
pub fn gate(name: &str, real: usize) -> usize {
    gate::of(name, |name| -> Handler {
        let stem = stem(name).unwrap_or_default().to_lowercase();
        match stem.as_str() {
            "query_cuda_support" => return Box::new(|call| call.answer(1)),
            "gpu_query_support" => return Box::new(move |call| query_support(call, real)),
            _ => {}
        }
        let (name, meaning) = (name.trim_start_matches('P'), Meaning::of(&stem));
        Box::new(move |call| {
            let words = call.words();
            let mut run = || {
                let _window = Window::open(0..0);
                // SAFETY: it is the routine that the program has called.
                unsafe { call.forward(real) }
            };
            if IS_INSIDE.replace(true) {
                run();
                return;
            }
            let _leaving = Leaving;
            for &address in words.iter().filter(|word| ARENA.contains(word)) {
                lock().memory.lend(address);
            }
            // A host function has its place in a stream's order.
            match LIBRARY.as_ref().filter(|_| !work::IN_HOST_FUNCTION.get()) {
                Some(library) => follow(library, name, &meaning, &words, run),
                None => _ = run(),
            }
        })
    })
}

struct Leaving;

impl Drop for Leaving {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
    }
}

/// MPICH's, whose first argument is a kind of GPU.
fn query_support(call: &mut Call, real: usize) {
    const CUDA: i32 = 0;
    if call.int() == CUDA && call.out().set(1).is_ok() {
        return call.answer(0);
    }
    // SAFETY: it is the routine that the program has called.
    unsafe { call.forward(real) };
}

/// Runs a routine, and keeps the claims of its buffers for as long as MPI may use them.
fn follow(
    library: &Library,
    name: &'static str,
    meaning: &Meaning,
    words: &Words,
    run: impl FnOnce() -> u32,
) {
    let requests = |is_list| match is_list {
        true => library.requests(words[1], words[0] as i32),
        false => library.requests(words[0], 1),
    };
    // A GPU-aware MPI makes `cudaMemcpy` and `cudaMemset` wait for their buffers' sake.
    if !lock().libraries.synchronous.is_empty() {
        locked(|driver| driver.due.append(&mut driver.libraries.synchronous));
    }
    match meaning {
        Meaning::Transfers(signature) => {
            let claim = lock_if_any(signature.touches(library, words), |driver, touches| {
                driver.claim(name, touches)
            });
            let has_succeeded = run() == 0;
            let Some(claim) = claim else { return };
            let request = signature.request.filter(|_| has_succeeded);
            let request = request.and_then(|index| library.requests(words[index], 1).pop());
            let driver = &mut *lock();
            match request {
                Some(request) if signature.is_persistent => {
                    driver.libraries.claims.keep(request, claim);
                }
                Some(request) => driver.libraries.claims.open(request, claim),
                None => driver.libraries.claims.close(claim, &driver.queues),
            }
        }
        &Meaning::Starts { is_list } => {
            lock_if_any(requests(is_list), Driver::start_requests);
            run();
        }
        // Whether they are complete or not, the program can now have learnt that they are.
        &Meaning::Completes { is_list } => {
            lock_if_any(requests(is_list), Driver::complete_requests);
            run();
        }
        Meaning::Inspects => {
            lock().complete_requests(vec![library.handle(words[0])]);
            run();
        }
        Meaning::FreesRequest => {
            lock_if_any(requests(false), Driver::free_requests);
            run();
        }
        Meaning::FreesDatatype => {
            library.forget_datatypes();
            run();
        }
        Meaning::Initializes => _ = signals::keeping_handlers(run),
        Meaning::Other => _ = run(),
    }
}

fn lock_if_any<T, R>(list: Vec<T>, action: impl FnOnce(&mut Driver, Vec<T>) -> R) -> Option<R> {
    (!list.is_empty()).then(|| action(&mut lock(), list))
}
