//! Preprocessing, with every token's origin kept.
//!
//! The host compiler's output says what it defines and which headers it finds, but not where a
//! token came from. So the user's files are read again here under the same definitions. The result
//! is one [`Stream`] in which the user's macros are expanded, while system headers and their macros
//! are left to clang. Clang thus parses the very branches that the host compiler does, and each
//! node of its tree is a range of tokens that can be shown as the user wrote it.

mod assumptions;
mod condition;
mod expand;
pub mod lexer;
mod macros;
mod operators;
mod reader;
mod respell;
mod transcript;

use std::collections::BTreeSet;

use rex_ir::{Assumption, FileId, Renumbering, Span};

pub use expand::{Expander, Expansion, Reach};
pub use macros::{Definition, Origin, Table};
pub use reader::Reader;
pub use respell::respell;
pub use transcript::Transcript;

use lexer::Token;

#[derive(Debug, Default)]
pub struct Stream {
    /// The main file, or the copy of it that was read.
    pub file: FileId,
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    pub expansions: Vec<Expansion>,
    /// The macros at the end of the file.
    pub macros: Table,
    pub includes: Vec<FileId>,
    pub assumptions: Vec<(String, Assumption)>,
    /// The names of all the user's macros.
    pub macro_names: BTreeSet<String>,
    pub renumbering: Renumbering,
}

/// An OpenMP directive that has not been parsed.
#[derive(Debug)]
pub struct Pragma {
    /// What follows `omp`, after macro replacement.
    pub words: Vec<Token>,
    pub span: Span,
    pub attribute: bool,
}

impl Pragma {
    /// Tells a device construct even if it does not parse.
    pub fn starts_with_target(&self) -> bool {
        self.words.first().is_some_and(|word| word.is("target"))
    }
}
