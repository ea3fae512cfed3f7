//! The sequential code of a kernel or a procedure.

mod allocation;
pub mod call;
pub mod designator;
pub mod expr;
pub mod intrinsic;
pub mod literal;
pub mod loops;
pub mod output;
pub mod stmt;
pub mod text;
