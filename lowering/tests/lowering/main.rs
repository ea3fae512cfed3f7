//! What lowering decides for a region.

mod contracts;
mod kernels;
mod scalars;
mod shortcuts;
mod support;
