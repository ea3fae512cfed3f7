//! A stand-in CUDA driver that runs kernels on the CPU. `docs/simulator.md` is its manual.
//!
//! The program hands over a real CUBIN, which gives the kernels' parameters and limits. The code
//! that runs is the same CUDA text, compiled by g++ with a check before every access. One kernel
//! runs at a time, and in it one block; the block's threads take turns.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("the simulator calls kernels by the x86-64 Linux convention");

mod api;
mod counters;
mod fault;
mod garbage;
mod host;
mod kernel;
mod library;
mod lines;
mod memory;
mod profile;
mod race;
mod settings;
