//! The host's side: its OpenMP library, the regions that it runs itself, its output, and the
//! arrays that it leaves alone.

pub mod claims;
pub mod current;
pub mod imports;
pub mod league;
pub mod openmp;
pub mod output;
pub mod tasks;
pub mod waits;
