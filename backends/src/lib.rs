//! Prints CUDA files and rewritten host files.

pub mod host;
pub mod image;
