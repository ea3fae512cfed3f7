//! What lowering decides for a region.

mod kernels;
mod scalars;
mod shortcuts;
mod support;
