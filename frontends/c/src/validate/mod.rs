//! Checks that the printed CUDA file means what the user's text meant.
//!
//! That text has moved to another scope and another language. So the file is parsed again
//! ([`reread`]), each of its expressions is put beside the one that it came from ([`pairing`]), and
//! the two must agree in form, type, value and the entities that they name ([`comparison`]). The
//! differences that are [`permitted`] are listed. Any other, and any error, is a refusal.

mod comparison;
mod messages;
mod pairing;
mod permitted;
mod reread;

use std::collections::HashSet;

use rex_ir::{Diagnostic, Origin, Sources, Span, Unit};

use crate::ast::Ast;
use crate::clang::{self, Header};
use crate::device::Input;
use crate::preprocess::Table;
use crate::text::Text;
use crate::unevaluated::Operands;
use crate::{Options, internal};
use comparison::Trees;
use reread::Reread;

/// A CUDA file, and how it is compiled.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    pub text: &'a str,
    pub origins: &'a [Origin],
    /// The files that it may include, by name.
    pub headers: &'a [Header<'a>],
    /// The one among them that declares CUDA's own functions for a C++ compiler.
    pub prelude: &'a str,
    /// The year of its C++, such as 17.
    pub standard: u8,
}

/// A source file as clang understood it.
pub struct Original<'a> {
    ast: &'a Ast,
    text: &'a Text<'a>,
    macros: &'a Table,
    unevaluated: &'a Operands,
    options: &'a Options,
    sources: &'a Sources,
    /// Where the variables are declared that generated code may declare anew.
    symbols: HashSet<Span>,
    /// For an error that is nowhere in the user's text.
    start: Span,
}

impl<'a> Original<'a> {
    pub(crate) fn new(input: Input<'a>, unit: &Unit) -> Self {
        let Input { ast, text, macros, unevaluated, options, sources, .. } = input;
        let symbols = unit.symbols.iter().map(|symbol| symbol.span).collect();
        let start = Span::new(unit.file, 0..0);
        Self { ast, text, macros, unevaluated, options, sources, symbols, start }
    }

    /// The reasons to refuse a CUDA file that was printed from this file's unit.
    pub fn check(&self, printed: Printed) -> Vec<Diagnostic> {
        let mut found = self.refusals(printed).unwrap_or_else(|error| vec![error]);
        found.sort();
        found.dedup_by_key(|error| (error.span.file, self.sources.line(error.span)));
        // Clang says only once what led to the errors in a template of the headers.
        if found.len() > 1 {
            found.retain(|error| error.span != self.start);
        }
        found
    }

    fn refusals(&self, printed: Printed) -> Result<Vec<Diagnostic>, Diagnostic> {
        let reread = Reread::new(printed, self)?;
        let arguments = clang::arguments::for_device(self.options, printed);
        let file = clang::File {
            tokens: &reread.tokens,
            arguments,
            headers: printed.headers,
            is_cxx: true,
        };
        let device = clang::parse(&self.options.libclang, file)
            .map_err(|message| internal(self.start.file, message))?;
        let trees = Trees {
            original: self,
            host: self.ast,
            device: &device,
            reread: &reread,
            around: None,
            is_stored: false,
        };
        // Clang recovers from an error by guessing, so the differences after one tell nothing.
        Ok(match device.errors.is_empty() {
            true => pairing::differences(trees).iter().map(|it| trees.refusal(it)).collect(),
            false => device.errors.iter().map(|error| trees.rejection(error)).collect(),
        })
    }
}
