//! What generated code and the user's program call.

pub mod c;
mod exports;
pub mod fortran;
