//! Prints CUDA files and rewritten host files.
