//! Calls a kernel, once for each thread that runs on one stack.

use super::{schedule, with};
use crate::fault;

/// How many arguments go in registers.
const IN_REGISTERS: usize = 6;

/// A structure is passed on the stack just as that many more arguments would be.
#[derive(Clone, Copy)]
#[repr(C)]
struct OnStack<const N: usize>([u64; N]);

type Kernel<const N: usize> = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, OnStack<N>);

/// Runs the current thread and those after it, until the next has a stack of its own.
pub type Runner = extern "C" fn() -> !;

/// The runner for a kernel's arguments, and those padded to the number that it passes.
pub fn prepare(arguments: &[u64]) -> (Runner, Vec<u64>) {
    macro_rules! runners {
        ($($count:literal)*) => { [$((IN_REGISTERS + $count, run::<$count> as Runner)),*] };
    }
    let runners = runners!(4 8 12 16 24 32 48 64 96 128 256 512 4096);
    let Some(&(count, runner)) = runners.iter().find(|(count, _)| arguments.len() <= *count) else {
        fault::stop(format_args!("cannot pass a kernel {} parameters", arguments.len()))
    };
    (runner, arguments.iter().copied().chain(std::iter::repeat(0)).take(count).collect())
}

extern "C" fn run<const N: usize>() -> ! {
    let (entry, words) = with(|launch| (launch.job.entry, launch.arguments.as_ptr()));
    schedule::run_threads(|| {
        // SAFETY: the entry is a kernel with at most these integer parameters, which the launch
        // keeps. The caller takes them off the stack, so those that it does not have do no harm.
        unsafe {
            let [a, b, c, d, e, f] = words.cast::<[u64; IN_REGISTERS]>().read();
            let kernel = std::mem::transmute::<usize, Kernel<N>>(entry);
            kernel(a, b, c, d, e, f, *words.add(IN_REGISTERS).cast());
        }
    })
}
