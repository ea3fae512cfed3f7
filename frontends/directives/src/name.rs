//! Finds the name of a directive. Fortran may leave out the blanks between its keywords, and
//! OpenMP 6.0 may put underscores between those of one leaf.

use std::cmp::Reverse;

use rex_ir::Span;
use rex_ir::directives::{Leaf, Position, followers, is_directive_name, nearest};

use crate::line::Line;
use crate::token::{Kind, Tokens};

/// A place inside a token, or at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub token: usize,
    pub offset: usize,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub position: Position,
    pub leaves: Vec<Leaf>,
    /// Only in fixed form can this be short of the end of a token.
    pub end: Cursor,
}

impl Line<'_> {
    /// The longest directive name at the start of `tokens`.
    pub fn directive_name(&self, tokens: Tokens) -> Option<Name> {
        let start = Cursor { token: tokens.start, offset: 0 };
        let after = |word, position| Some((self.keyword(start, word, tokens.end)?, position));
        let (end, position) = after("end", Position::End)
            .or_else(|| after("begin", Position::Begin))
            .unwrap_or((start, Position::Plain));
        let mut pending = vec![Name { position, leaves: Vec::new(), end }];
        let mut names = Vec::new();
        while let Some(name) = pending.pop() {
            let next = self.after_plus(name.end).filter(|_| !name.leaves.is_empty());
            for leaf in
                followers(self.standard, &name.leaves).filter(|leaf| leaf.exists_in(self.dialect))
            {
                if let Some(end) = self.leaf(next.unwrap_or(name.end), leaf, tokens.end) {
                    pending.push(Name {
                        position,
                        leaves: [&name.leaves[..], &[leaf]].concat(),
                        end,
                    });
                }
            }
            if is_directive_name(&name.leaves) && (self.is_fixed_form() || self.at_end(name.end)) {
                names.push(name);
            }
        }
        // `taskloop` is one leaf, and `task loop` is two.
        names.into_iter().max_by_key(|name| (name.end, Reverse(name.leaves.len())))
    }

    /// The directive name that is all of `tokens`.
    pub fn whole_directive_name(&self, tokens: Tokens) -> Option<Vec<Leaf>> {
        let name = self.directive_name(tokens.clone())?;
        let is_whole = name.end.token + 1 == tokens.end && self.at_end(name.end);
        (is_whole && name.position == Position::Plain).then_some(name.leaves)
    }

    /// Fortran may put a `+` between two leaves.
    fn after_plus(&self, cursor: Cursor) -> Option<Cursor> {
        let is_plus = self.spelling(cursor.token + 1) == "+";
        (self.is_fortran() && self.at_end(cursor) && is_plus)
            .then_some(Cursor { token: cursor.token + 2, offset: 0 })
    }

    fn leaf(&self, start: Cursor, leaf: Leaf, limit: usize) -> Option<Cursor> {
        let mut words = leaf.name(self.dialect).split(' ');
        let first = self.keyword(start, words.next()?, limit)?;
        words.try_fold(first, |cursor, word| {
            self.inside_token(cursor, "_")
                .and_then(|joined| self.inside_token(joined, word))
                .or_else(|| self.keyword(cursor, word, limit))
        })
    }

    fn keyword(&self, cursor: Cursor, word: &str, limit: usize) -> Option<Cursor> {
        let start = match cursor {
            Cursor { offset: 0, .. } => cursor,
            _ if self.at_end(cursor) => Cursor { token: cursor.token + 1, offset: 0 },
            _ if self.is_fortran() => cursor,
            _ => return None,
        };
        let is_name = start.token < limit && self.kind(start.token) == Some(Kind::Name);
        self.inside_token(start, word).filter(|_| is_name)
    }

    fn inside_token(&self, cursor: Cursor, word: &str) -> Option<Cursor> {
        let offset = cursor.offset + word.len();
        let found = self.text(cursor.token..cursor.token + 1).get(cursor.offset..offset)?;
        let is_same = found == word || self.is_fortran() && found.eq_ignore_ascii_case(word);
        is_same.then_some(Cursor { offset, ..cursor })
    }

    fn at_end(&self, cursor: Cursor) -> bool {
        cursor.offset == self.bytes(cursor.token..cursor.token + 1).len()
    }

    /// The first words, if they are nearly a directive's name, with their place and a hint.
    pub fn misspelt_name(&self) -> Option<(String, Span, String)> {
        let names = self.all().take(3).take_while(|at| self.kind(*at) == Some(Kind::Name));
        let words: Vec<_> = names.map(|at| self.spelling(at)).collect();
        let leaves = self.standard.leaves().iter().filter(|leaf| leaf.exists_in(self.dialect));
        let known = leaves.map(|leaf| leaf.name(self.dialect));
        (1..=words.len()).rev().find_map(|count| {
            let written = words[..count].join(" ");
            let meant = nearest(&written, known.clone())?;
            Some((written, self.span(0..count), format!("did you mean `{meant}`?")))
        })
    }
}
