//! What only OpenMP has: its rules of nesting, its declarations and its variants.

mod declare;
mod nesting;
mod variant;

pub use declare::*;
pub(super) use nesting::nesting_error;
pub use variant::*;
