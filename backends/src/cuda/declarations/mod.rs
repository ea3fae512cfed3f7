//! What a file declares: types, variables, procedures and kernels.

pub mod component;
pub mod declare;
pub mod kernel;
pub mod procedure;
pub mod record;
pub mod reducer;
pub mod signature;
mod targets;
pub mod types;
