//! Changes to the user's tokens. Two that collide are an error, unless one supersedes the other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use rex_ir::{Meaning, Pieces};

use crate::ast::Tokens;

#[derive(Debug, Default)]
pub struct Edits {
    /// By first token, from the widest.
    pub(super) replacements: BTreeMap<(usize, Reverse<usize>), Replacement>,
    pub(super) wraps: Vec<Wrap>,
    /// Indices of those, by their tokens and the text before them.
    known_wraps: HashMap<(Tokens, String), usize>,
    /// The tokens at their ends.
    wrapped: HashSet<usize>,
    /// By first token and end. They change no text.
    pub(super) meanings: BTreeMap<(usize, usize), Meaning>,
}

#[derive(Debug)]
pub(super) struct Replacement {
    pub tokens: Tokens,
    pub text: Pieces,
    pub force: Force,
    /// Another of the same force has another text.
    pub is_contested: bool,
}

/// Of two replacements of the same tokens, the greater counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Force {
    Plain,
    Supersedes,
    /// It also takes the white space and comments before it, and what is wrapped around it.
    Erases,
}

#[derive(Debug)]
pub(super) struct Wrap {
    pub tokens: Tokens,
    pub before: Pieces,
    pub after: Pieces,
    pub nesting: Nesting,
    /// Another has the same text before the same tokens, and another after them.
    pub is_contested: bool,
}

/// Where a wrap stands among those that were made before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nesting {
    Inside,
    Outside,
    /// Inside, and it only stands before its token, or before whatever takes that token's place.
    Insertion,
}

impl Edits {
    /// Puts text around some tokens, inside any that was put there before.
    pub fn wrap(&mut self, tokens: Tokens, before: impl Into<Pieces>, after: impl Into<Pieces>) {
        self.surround(tokens, before.into(), after.into(), Nesting::Inside);
    }

    /// The same, outside any such text.
    pub fn wrap_outside(&mut self, tokens: Tokens, before: &str, after: &str) {
        self.surround(tokens, before.into(), after.into(), Nesting::Outside);
    }

    pub fn insert(&mut self, at: usize, text: impl Into<Pieces>) {
        self.surround(at..at + 1, text.into(), Pieces::default(), Nesting::Insertion);
    }

    /// Takes back what has been inserted before a token.
    pub fn drop_insertions(&mut self, at: usize) {
        let inserted = self.wraps.iter_mut().filter(|it| it.nesting == Nesting::Insertion);
        inserted.filter(|it| it.tokens.start == at).for_each(|it| it.before = Pieces::default());
    }

    /// Clang has several nodes for the same tokens in a template's instantiations, and where a
    /// system macro uses its argument twice. So an edit may be made again, and counts once.
    fn surround(&mut self, tokens: Tokens, before: Pieces, after: Pieces, nesting: Nesting) {
        if tokens.is_empty() {
            return;
        }
        let key = (tokens.clone(), before.to_string());
        let index = *self.known_wraps.entry(key).or_insert(self.wraps.len());
        match self.wraps.get_mut(index) {
            Some(known) => known.is_contested |= known.after != after,
            None => {
                self.wrapped.extend([tokens.start, tokens.end - 1]);
                self.wraps.push(Wrap { tokens, before, after, nesting, is_contested: false });
            }
        }
    }

    /// Gives some tokens a new text. It collides with any other edit of them.
    pub fn replace(&mut self, tokens: Tokens, text: impl Into<Pieces>) {
        self.put(tokens, text.into(), Force::Plain);
    }

    /// Gives some tokens a new text that owes nothing to their other edits, earlier or later, and
    /// drops those. What is wrapped around all the tokens stays.
    pub fn supersede(&mut self, tokens: Tokens, text: impl Into<Pieces>) {
        self.put(tokens, text.into(), Force::Supersedes);
    }

    /// Replaces a word, unless an earlier edit has replaced it, alone or with more.
    pub fn respell(&mut self, tokens: Tokens, text: impl Into<Pieces>) {
        if !tokens.clone().all(|at| self.removes(at)) {
            self.replace(tokens, text);
        }
    }

    /// Supersedes some tokens with nothing at all.
    pub fn remove_with_comments(&mut self, tokens: Tokens) {
        self.put(tokens, Pieces::default(), Force::Erases);
    }

    fn put(&mut self, tokens: Tokens, text: Pieces, force: Force) {
        let key = (tokens.start, Reverse(tokens.end));
        match self.replacements.get_mut(&key) {
            _ if tokens.is_empty() => {}
            Some(known) if known.force == force => known.is_contested |= known.text != text,
            Some(known) if known.force > force => {}
            _ => {
                let replacement = Replacement { tokens, text, force, is_contested: false };
                self.replacements.insert(key, replacement);
            }
        }
    }

    /// Makes some tokens one part of the text, if they come out with both their ends.
    pub fn mean(&mut self, tokens: Tokens, meaning: Meaning) {
        self.meanings.insert((tokens.start, tokens.end), meaning);
    }

    pub fn meaning(&self, tokens: &Tokens) -> Option<&Meaning> {
        self.meanings.get(&(tokens.start, tokens.end))
    }

    pub fn is_empty(&self) -> bool {
        self.wraps.is_empty() && self.replacements.is_empty()
    }

    /// Whether the token `at` is replaced.
    pub fn removes(&self, at: usize) -> bool {
        self.replacements.range(..=(at, Reverse(0))).rev().any(|(_, it)| it.tokens.end > at)
    }

    /// Whether the token `at` is replaced, or has text beside it.
    pub fn touches(&self, at: usize) -> bool {
        self.removes(at) || self.wrapped.contains(&at)
    }
}
