//! From a project's sources to its programs.
//!
//! [`translate`] works in memory, [`tuning`] puts in the user's own kernels, [`mirror`] writes the
//! result, and [`compile`] drives the toolchain over it. [`batch`] runs these in order.

pub mod batch;
pub mod compile;
pub mod messages;
pub mod mirror;
pub mod translate;
pub mod tuning;
