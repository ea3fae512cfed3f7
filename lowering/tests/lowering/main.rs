//! What lowering decides for a region.

mod calls;
mod contracts;
mod directives;
mod kernels;
mod scalars;
mod shortcuts;
mod support;
