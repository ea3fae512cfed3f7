//! The Fortran frontend.

pub mod ast;
pub mod reader;
pub mod syntax;

pub use syntax::ParsedFile;
