//! Finds the OpenACC compute constructs that are passed over, and have no OpenMP twin.
//!
//! A code for both standards has OpenMP's directive next to OpenACC's, or inside its construct.

use rex_ir::directives::{Leaf, Standard};
use rex_ir::{Language, SourceForm, Span};

#[derive(Default)]
pub(super) struct Twins {
    first_alone: Option<Span>,
    /// The OpenACC construct that may still get a twin.
    pending: Option<Span>,
    /// That lasts until its `end` directive, and not only until the next statement.
    awaits_end: bool,
    /// There has been an OpenMP construct since the last statement outside it.
    is_paired: bool,
}

impl Twins {
    /// Takes a line of a directive, from after its sentinel.
    pub fn directive(&mut self, standard: Standard, text: &[u8], span: Span) {
        if self.first_alone.is_some() {
            return;
        }
        // Blanks between the words are optional.
        let letters = text.iter().filter(|it| !it.is_ascii_whitespace());
        let letters = Vec::from_iter(letters.map(u8::to_ascii_lowercase));
        let ended = letters.strip_prefix(b"end");
        let Some(rest) = after_compute(standard, ended.unwrap_or(&letters)) else { return };
        match (standard, ended) {
            (Standard::OpenMp, _) => self.is_paired |= ended.is_none(),
            (Standard::OpenAcc, None) => {
                (self.pending, self.awaits_end) = (Some(span), !rest.starts_with(b"loop"))
            }
            (Standard::OpenAcc, Some(_)) if self.awaits_end => self.settle(),
            (Standard::OpenAcc, Some(_)) => {}
        }
    }

    pub fn statement(&mut self) {
        if !self.awaits_end {
            self.settle();
        }
    }

    fn settle(&mut self) {
        let first_alone = self.first_alone.or(self.pending.filter(|_| !self.is_paired));
        *self = Self { first_alone, ..Self::default() };
    }

    pub fn first_alone(&self) -> Option<Span> {
        self.first_alone
    }
}

/// What follows the longest name that the letters start with, if that is a compute construct's.
fn after_compute(standard: Standard, letters: &[u8]) -> Option<&[u8]> {
    let rest = |leaf: &Leaf| {
        let mut words = leaf.name(Language::Fortran(SourceForm::Free)).split(' ');
        Some((words.try_fold(letters, |rest, word| rest.strip_prefix(word.as_bytes()))?, *leaf))
    };
    let (rest, leaf) = standard.leaves().iter().filter_map(rest).min_by_key(|it| it.0.len())?;
    leaf.computes().then_some(rest)
}
