//! Builds a directive from its words.

use std::ops::Range;

use rex_ir::directives::shape::Parentheses;
use rex_ir::directives::syntax::Expr;
use rex_ir::directives::{
    self, Argument, Arguments, Clause, ClauseKind, Directive, EndDirective, Keyword, Leaf,
    Position, Standard, accepts, followers, nearest,
};
use rex_ir::{Code, Diagnostic, Span};

use crate::line::{Line, Parse};
use crate::name::Name;
use crate::token::{Tokens, Word};

/// A clause before its name is looked up.
#[derive(Clone)]
pub struct RawClause {
    pub name: String,
    /// Those of the name.
    bytes: Range<usize>,
    pub arguments: Option<Tokens>,
}

impl Line<'_> {
    /// The directive that is all of `tokens`, which begin with `name`.
    pub fn directive(
        &self,
        name: Name,
        tokens: Tokens,
    ) -> Result<Directive<Expr>, Vec<Diagnostic>> {
        let words = self.words(name.end.token..tokens.end).map_err(|error| vec![error])?;
        let mut words = words.into_iter();
        let first = words.next().unwrap_or(Word { name: name.end.token, arguments: None });
        let known: Vec<_> = self.clause_names().filter(|_| self.is_fixed_form()).collect();
        let mut clauses = self.raw_clauses(&first, name.end.offset, &known);
        let own_arguments = first.arguments.filter(|_| clauses.is_empty());
        clauses.extend(words.flat_map(|word| self.raw_clauses(&word, 0, &known)));
        self.assemble(name.position, name.leaves, own_arguments, clauses, tokens)
    }

    pub fn assemble(
        &self,
        position: Position,
        leaves: Vec<Leaf>,
        own_arguments: Option<Tokens>,
        clauses: Vec<RawClause>,
        tokens: Tokens,
    ) -> Result<Directive<Expr>, Vec<Diagnostic>> {
        let mut directive = Directive {
            span: self.span(tokens),
            position,
            leaves,
            arguments: Arguments::default(),
            clauses: Vec::new(),
        };
        let mut errors = Vec::from_iter(self.head(&mut directive, own_arguments).err());
        for (index, clause) in clauses.into_iter().enumerate() {
            if index == 0 {
                self.check_name_is_over(&clause, &directive.leaves).map_err(|error| vec![error])?;
            }
            for specification in self.specifications(clause) {
                match self.clause(specification, &directive.leaves) {
                    Ok(clause) => directive.clauses.push(clause),
                    Err(error) => errors.push(error),
                }
            }
        }
        if errors.is_empty() {
            return Ok(directive);
        }
        if self.standard == Standard::OpenAcc {
            directives::settle(&mut directive);
        }
        // What the directive seems to lack may be the very clause that did not parse.
        let of_clauses = |error: &Diagnostic| error.span != directive.span;
        errors
            .extend(directives::check_in(&directive, self.dialect).into_iter().filter(of_clauses));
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

    pub fn clause_names(&self) -> impl Iterator<Item = &'static str> {
        self.standard.clauses().flat_map(|kind| kind.spellings(self.dialect))
    }

    /// The clauses that a word names from `offset` on. Those in `glued` may run together.
    pub fn raw_clauses(&self, word: &Word, mut offset: usize, glued: &[&str]) -> Vec<RawClause> {
        let text = self.spelling(word.name);
        let start = self.bytes(word.name..word.name + 1).start;
        let whole = |range: Range<usize>| RawClause {
            name: text[range.clone()].to_owned(),
            arguments: word.arguments.clone().filter(|_| range.end == text.len()),
            bytes: start + range.start..start + range.end,
        };
        let (first, mut names) = (offset, Vec::new());
        while offset < text.len() {
            let known = glued.iter().filter(|name| text[offset..].starts_with(**name));
            let Some(length) = known.map(|name| name.len()).max() else {
                return vec![whole(first..text.len())];
            };
            names.push(whole(offset..offset + length));
            offset += length;
        }
        names
    }

    /// A leaf where the first clause should be is a mistake in the directive's name, and makes
    /// any judgement of the clauses worthless.
    fn check_name_is_over(&self, first: &RawClause, leaves: &[Leaf]) -> Parse<()> {
        let spells = |name: &str| first.arguments.is_none() && name == first.name;
        let is_clause =
            |leaf: &Leaf| leaf.clauses().iter().any(|kind| spells(kind.name(self.dialect)));
        let stray = self.standard.leaves().iter().find(|leaf| spells(leaf.name(self.dialect)));
        let Some(&stray) = stray.filter(|_| !leaves.iter().any(is_clause)) else { return Ok(()) };
        let directive = directives::directive_name(leaves, self.dialect);
        let message = if leaves.last() == Some(&Leaf::Distribute) && stray == Leaf::Parallel {
            format!("`{directive} parallel` must go on with `{}`", Leaf::For.name(self.dialect))
        } else {
            format!("`{}` cannot follow `{directive}`", first.name)
        };
        Err(Diagnostic::error(Code::Directive, self.span_of_bytes(first.bytes.clone()), message))
    }

    /// `uses_allocators(a; b)` is short for two clauses.
    fn specifications(&self, clause: RawClause) -> Vec<RawClause> {
        let is_list = clause.name == ClauseKind::UsesAllocators.name(self.dialect);
        let Some(tokens) = clause.arguments.clone().filter(|_| is_list) else {
            return vec![clause];
        };
        let ends = tokens.clone().filter(|at| self.spelling(*at) == ";").chain([tokens.end]);
        let mut start = tokens.start;
        let piece = |end| {
            let arguments = Some(std::mem::replace(&mut start, end + 1)..end);
            RawClause { arguments, ..clause.clone() }
        };
        ends.map(piece).collect()
    }

    /// A word as a clause of `leaf`.
    pub fn clause_of(&self, leaf: Leaf, word: &Word) -> Parse<Clause<Expr>> {
        let clause = RawClause {
            name: self.spelling(word.name).into_owned(),
            bytes: self.bytes(word.name..word.name + 1),
            arguments: word.arguments.clone(),
        };
        self.clause(clause, &[leaf])
    }

    fn clause(&self, raw: RawClause, leaves: &[Leaf]) -> Parse<Clause<Expr>> {
        let is_named = |kind: &ClauseKind| kind.spellings(self.dialect).any(|it| it == raw.name);
        let is_taken = |kind: &ClauseKind| leaves.iter().any(|leaf| accepts(*leaf, *kind));
        let found = self.standard.clauses().filter(is_named).max_by_key(is_taken);
        let (kind, leaf) = match (found, leaves) {
            // OpenMP 5.2 renamed it.
            (Some(ClauseKind::Default), [leaf @ Leaf::Metadirective]) => {
                (ClauseKind::Otherwise, *leaf)
            }
            (Some(kind), [leaf, ..]) => (kind, *leaf),
            _ => return Err(self.unknown_clause(&raw, leaves)),
        };
        let closer = raw.arguments.as_ref().map(|tokens| self.bytes(tokens.end..tokens.end + 1));
        let span = self.span_of_bytes(raw.bytes.start..closer.unwrap_or(raw.bytes).end);
        let mut arguments =
            self.parentheses(kind.parentheses(leaf), raw.arguments, &raw.name, span)?;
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
            (Parentheses::Optional(_), Some(tokens))
                if tokens.is_empty() && self.standard == Standard::OpenAcc =>
            {
                Ok(Arguments::default())
            }
            (Parentheses::Never, Some(tokens)) => {
                let message = format!("`{owner}` takes no arguments");
                Err(self.error(tokens.start - 1..tokens.end + 1, message))
            }
            (_, Some(tokens)) => self.arguments(parentheses.shapes(), tokens),
        }
    }

    fn unknown_clause(&self, raw: &RawClause, leaves: &[Leaf]) -> Diagnostic {
        let (word, directive) = (&raw.name, directives::directive_name(leaves, self.dialect));
        let span = self.span_of_bytes(raw.bytes.clone());
        let is_allowed = |kind: &ClauseKind| leaves.iter().any(|leaf| accepts(*leaf, *kind));
        let clauses =
            self.standard.clauses().filter(is_allowed).map(|kind| kind.name(self.dialect));
        let longer = followers(self.standard, leaves).map(|leaf| leaf.name(self.dialect));
        let later_words = (self.standard.leaves())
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
