//! The host's side: its OpenMP library, the regions that it runs itself, and its output.

mod imports;
pub mod league;
pub mod openmp;
pub mod output;
pub mod tasks;
