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

use rex_ir::directives::{Leaf, Standard};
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
    /// The first OpenACC directive, if they are not followed and so are not among those.
    pub openacc: Option<Span>,
    pub expansions: Vec<Expansion>,
    /// The macros at the end of the file.
    pub macros: Table,
    pub includes: Vec<FileId>,
    pub assumptions: Vec<(String, Assumption)>,
    /// The names of all the user's macros.
    pub macro_names: BTreeSet<String>,
    pub renumbering: Renumbering,
}

/// A directive that has not been parsed.
#[derive(Debug)]
pub struct Pragma {
    pub standard: Standard,
    /// What follows `omp` or `acc`, after macro replacement.
    pub words: Vec<Token>,
    pub span: Span,
    pub attribute: bool,
}

impl Pragma {
    /// Tells a device construct by its first word, even if it does not parse.
    pub fn device_construct(&self) -> Option<Leaf> {
        let first = self.words.first().map(|word| &*word.text);
        let constructs = self.standard.leaves().iter().filter(|it| it.is_device_construct());
        constructs.copied().find(|it| it.name(rex_ir::Language::C).split(' ').next() == first)
    }
}
