//! Prints CUDA files and rewritten host files.

pub mod cuda;
pub mod host;
pub mod image;

mod writer;
