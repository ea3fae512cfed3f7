//! The Fortran frontend.
//!
//! [`parse`] reads one file into a syntax tree. A [`Program`] indexes all the files of a tree, and
//! resolves each one to a [`rex_ir::Unit`]. Resolution is lazy: it starts from the file's device
//! constructs, and types only what they need, from whichever file declares it.

pub mod ast;
pub mod reader;
pub mod syntax;

mod compiled;
mod error;
mod program;
mod resolve;
mod settings;
mod typing;

pub use compiled::{HostCompiler, Probe};
pub use program::{
    AllOffers, Answer, Member, Offers, Outline, Program, Question, Wants, names_for,
};
pub use reader::Options;
pub use resolve::{Resolution, Survey, resolve_first};
pub use settings::{Kinds, Settings};
pub use syntax::{ParsedFile, parse};
