//! Builds a directive from its words.

use std::ops::Range;

use rex_ir::omp::shape::Parentheses;
use rex_ir::omp::syntax::Expr;
use rex_ir::omp::{
    self, Argument, Arguments, Clause, ClauseKind, Directive, EndDirective, Keyword, Leaf,
    Position, accepts, followers, nearest,
};
use rex_ir::{Code, Diagnostic, Span};

use crate::line::{Line, Parse};
use crate::name::Name;
use crate::token::{Tokens, Word};

/// The name of a clause, before it is looked up.
struct ClauseName {
    text: String,
    bytes: Range<usize>,
}

impl Line<'_> {
    /// The directive that is all of `tokens`, which begin with `name`.
    pub fn directive(
        &self,
        name: Name,
        tokens: Tokens,
    ) -> Result<Directive<Expr>, Vec<Diagnostic>> {
        let words = self.words(name.end.token..tokens.end).map_err(|error| vec![error])?;
        let mut directive = Directive {
            span: self.span(tokens),
            position: name.position,
            leaves: name.leaves,
            arguments: Arguments::default(),
            clauses: Vec::new(),
        };
        let mut errors = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let mut names = self.clause_names(word, if index == 0 { name.end.offset } else { 0 });
            let last = names.pop();
            if index == 0 {
                let own = word.arguments.clone().filter(|_| last.is_none());
                errors.extend(self.head(&mut directive, own).err());
            }
            let bare = names.into_iter().map(|name| (name, None));
            for (name, arguments) in bare.chain(last.map(|name| (name, word.arguments.clone()))) {
                match self.clause(name, arguments, &directive.leaves) {
                    Ok(clause) => directive.clauses.push(clause),
                    Err(error) => errors.push(error),
                }
            }
        }
        if errors.is_empty() {
            return Ok(directive);
        }
        // What the directive seems to lack may be the very clause that did not parse.
        let of_clauses = |error: &Diagnostic| error.span != directive.span;
        errors.extend(omp::check_in(&directive, self.dialect).into_iter().filter(of_clauses));
        errors.sort();
        Err(errors)
    }

    /// Checks the `begin` or `end`, and reads the directive's own arguments.
    fn head(&self, directive: &mut Directive<Expr>, arguments: Option<Tokens>) -> Parse<()> {
        let name = directive.name(self.dialect);
        if !self.has_position(directive) {
            let message = format!("there is no `{name}` directive");
            return Err(Diagnostic::error(Code::Directive, directive.span, message));
        }
        let parentheses = match (directive.position, directive.leaves.as_slice()) {
            (Position::Plain, [leaf]) | (Position::End, [leaf @ Leaf::Critical]) => {
                leaf.parentheses()
            }
            _ => Parentheses::Never,
        };
        directive.arguments = self.parentheses(parentheses, arguments, &name, directive.span)?;
        Ok(())
    }

    fn has_position(&self, directive: &Directive<Expr>) -> bool {
        let is_delimited = match directive.leaves.as_slice() {
            [Leaf::Metadirective] => true,
            [leaf] => leaf.has_begin() && !self.is_fortran(),
            _ => false,
        };
        match directive.position {
            Position::Plain => true,
            Position::End if self.is_fortran() => {
                directive.end_directive() != EndDirective::Forbidden
            }
            Position::Begin | Position::End => is_delimited,
        }
    }

    /// The clauses that a word names from `offset` on. Only fixed form can run several together.
    fn clause_names(&self, word: &Word, mut offset: usize) -> Vec<ClauseName> {
        let text = self.spelling(word.name);
        let start = self.bytes(word.name..word.name + 1).start;
        let whole = |range: Range<usize>| ClauseName {
            text: text[range.clone()].to_owned(),
            bytes: start + range.start..start + range.end,
        };
        let (first, mut names) = (offset, Vec::new());
        while offset < text.len() {
            let known = ClauseKind::ALL.iter().map(|kind| kind.name(self.dialect));
            let longest = known.filter(|name| text[offset..].starts_with(name)).map(str::len).max();
            let Some(length) = longest.filter(|_| self.is_fixed_form()) else {
                return vec![whole(first..text.len())];
            };
            names.push(whole(offset..offset + length));
            offset += length;
        }
        names
    }

    /// A word as a clause of `leaf`.
    pub fn clause_of(&self, leaf: Leaf, word: &Word) -> Parse<Clause<Expr>> {
        let text = self.spelling(word.name).into_owned();
        let name = ClauseName { text, bytes: self.bytes(word.name..word.name + 1) };
        self.clause(name, word.arguments.clone(), &[leaf])
    }

    fn clause(
        &self,
        name: ClauseName,
        arguments: Option<Tokens>,
        leaves: &[Leaf],
    ) -> Parse<Clause<Expr>> {
        let found = ClauseKind::ALL.iter().find(|kind| kind.name(self.dialect) == name.text);
        let is_taken = |kind: &ClauseKind| leaves.iter().any(|leaf| accepts(*leaf, *kind));
        let is_stray_leaf = arguments.is_none() && self.is_leaf(&name.text);
        let found = found.filter(|kind| !is_stray_leaf || is_taken(kind));
        let (kind, leaf) = match (found, leaves) {
            // OpenMP 5.2 renamed it.
            (Some(ClauseKind::Default), [leaf @ Leaf::Metadirective]) => {
                (ClauseKind::Otherwise, *leaf)
            }
            (Some(kind), [leaf, ..]) => (*kind, *leaf),
            _ => return Err(self.unknown_clause(&name, leaves)),
        };
        let closer = arguments.as_ref().map(|tokens| self.bytes(tokens.end..tokens.end + 1));
        let span = self.span_of_bytes(name.bytes.start..closer.unwrap_or(name.bytes).end);
        let mut arguments =
            self.parentheses(kind.parentheses(leaf), arguments, &name.text, span)?;
        spell_storage_as_before(&mut arguments, leaf);
        Ok(Clause { kind, span, arguments })
    }

    fn parentheses(
        &self,
        parentheses: Parentheses,
        arguments: Option<Tokens>,
        owner: &str,
        span: Span,
    ) -> Parse<Arguments<Expr>> {
        match (parentheses, arguments) {
            (Parentheses::Required(_), None) => {
                let message = format!("`{owner}` needs arguments in parentheses");
                Err(Diagnostic::error(Code::Directive, span, message))
            }
            (_, None) => Ok(Arguments::default()),
            (Parentheses::Never, Some(tokens)) => {
                let message = format!("`{owner}` takes no arguments");
                Err(self.error(tokens.start - 1..tokens.end + 1, message))
            }
            (_, Some(tokens)) => self.arguments(parentheses.shapes(), tokens),
        }
    }

    fn is_leaf(&self, word: &str) -> bool {
        Leaf::ALL.iter().any(|leaf| leaf.name(self.dialect) == word)
    }

    fn unknown_clause(&self, name: &ClauseName, leaves: &[Leaf]) -> Diagnostic {
        let (word, directive) = (&name.text, omp::directive_name(leaves, self.dialect));
        let span = self.span_of_bytes(name.bytes.clone());
        if self.is_leaf(word) {
            let message = format!("`{word}` cannot follow `{directive}` here");
            return Diagnostic::error(Code::Directive, span, message);
        }
        let is_allowed = |kind: &&ClauseKind| leaves.iter().any(|leaf| accepts(*leaf, **kind));
        let clauses = ClauseKind::ALL.iter().filter(is_allowed).map(|kind| kind.name(self.dialect));
        let longer = followers(leaves).map(|leaf| leaf.name(self.dialect));
        let later_words = Leaf::ALL
            .iter()
            .filter_map(|leaf| leaf.name(self.dialect).strip_prefix(&directive)?.strip_prefix(' '));
        let mut error = Diagnostic::error(Code::Clause, span, format!("unknown clause `{word}`"));
        error.help = nearest(word, clauses.chain(longer).chain(later_words))
            .map(|meant| format!("did you mean `{meant}`?"));
        error
    }
}

/// OpenMP 6.0's `storage` is what earlier versions call `alloc`, or `release` on leaving.
fn spell_storage_as_before(arguments: &mut Arguments<Expr>, leaf: Leaf) {
    for argument in arguments.before.iter_mut().chain(&mut arguments.main) {
        if let Argument::Keyword(keyword @ Keyword::Storage) = argument {
            *keyword = if leaf == Leaf::TargetExitData { Keyword::Release } else { Keyword::Alloc };
        }
    }
}
