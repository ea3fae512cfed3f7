//! Parses one directive, with the places of its words.

use std::ops::Range;

use rex_directives::Parsed;
use rex_ir::directives::{self, Standard};
use rex_ir::{Diagnostic, Language, Span};

use super::Syntax;
use crate::preprocess::Pragma;
use crate::preprocess::lexer::{Token, join};

/// The outcome of parsing one [`Pragma`].
pub enum Reading {
    Known {
        directive: Syntax,
        errors: Vec<Diagnostic>,
    },
    /// With a warning, if it looks like a misspelt standard one.
    Unknown(Vec<Diagnostic>),
    Invalid(Vec<Diagnostic>),
    /// Neither rex nor the host compiler is to act on it.
    Comment,
}

impl Reading {
    pub fn of(pragma: &Pragma, language: Language) -> Self {
        let text = join(&pragma.words);
        let mut end = 0;
        let mut range_of = |word: &Token| {
            let start = end + usize::from(text[end..].starts_with(' '));
            end = start + word.text.len();
            start..end
        };
        let ranges: Vec<Range<usize>> = pragma.words.iter().map(&mut range_of).collect();
        let locate = |range: Range<usize>| {
            let first = ranges.partition_point(|word| word.end <= range.start);
            let last = ranges.partition_point(|word| word.start < range.end).max(first + 1);
            let spans = pragma.words.iter().take(last).skip(first).map(|word| word.span);
            let at_end = pragma.words.last().map_or(pragma.span, |word| word.span);
            spans.reduce(Span::to).unwrap_or(at_end)
        };
        match rex_directives::parse(&text, pragma.standard, language, &locate) {
            Ok(Parsed::Directive(directive)) => {
                Reading::Known { errors: directives::check_in(&directive, language), directive }
            }
            Ok(Parsed::Unknown) if pragma.standard == Standard::OpenAcc => Reading::Comment,
            Ok(Parsed::Unknown) => Reading::Unknown(Vec::from_iter(rex_directives::misspelling(
                &text,
                pragma.standard,
                language,
                &locate,
            ))),
            Err(errors) => Reading::Invalid(errors),
        }
    }

    pub fn directive(&self) -> Option<&Syntax> {
        match self {
            Reading::Known { directive, .. } => Some(directive),
            _ => None,
        }
    }

    pub fn errors(&self) -> &[Diagnostic] {
        match self {
            Reading::Known { errors, .. } | Reading::Invalid(errors) | Reading::Unknown(errors) => {
                errors
            }
            Reading::Comment => &[],
        }
    }
}
