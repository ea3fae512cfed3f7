//! Finds the OpenACC compute constructs that are passed over, and have no OpenMP twin.
//!
//! A code for both standards writes the two directives next to each other, with no statement between.

use rex_ir::directives::{Leaf, Standard};
use rex_ir::{Language, SourceForm, Span};

#[derive(Default)]
pub(super) struct Twins {
    first_alone: Option<Span>,
    /// The OpenACC construct among the directives since the last statement.
    pending: Option<Span>,
    /// Whether there is an OpenMP one among them.
    is_paired: bool,
}

impl Twins {
    /// Takes a line of a directive, from after its sentinel.
    pub fn directive(&mut self, standard: Standard, text: &[u8], span: Span) {
        if self.first_alone.is_some() || !computes(standard, text) {
            return;
        }
        match standard {
            Standard::OpenMp => self.is_paired = true,
            Standard::OpenAcc => self.pending = self.pending.or(Some(span)),
        }
    }

    pub fn statement(&mut self) {
        let is_paired = std::mem::take(&mut self.is_paired);
        self.first_alone = self.first_alone.or(self.pending.take().filter(|_| !is_paired));
    }

    pub fn first_alone(&self) -> Option<Span> {
        self.first_alone
    }
}

/// By the longest name that the text starts with. Blanks between the words are optional.
fn computes(standard: Standard, text: &[u8]) -> bool {
    let letters = || text.iter().filter(|it| !it.is_ascii_whitespace()).map(u8::to_ascii_lowercase);
    let name = |leaf: &Leaf| leaf.name(Language::Fortran(SourceForm::Free));
    let starts = |leaf: &&Leaf| {
        let mut written = letters();
        name(leaf).bytes().filter(|it| *it != b' ').all(|it| written.next() == Some(it))
    };
    let longest = standard.leaves().iter().filter(starts).max_by_key(|leaf| name(leaf).len());
    longest.is_some_and(|leaf| leaf.computes())
}
