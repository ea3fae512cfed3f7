//! Changes to the user's tokens.

use std::collections::{BTreeMap, HashSet};

use rex_ir::{Meaning, Pieces};

use crate::ast::Tokens;

/// One side of what is put around some tokens.
#[derive(Debug)]
pub(super) struct Side {
    pub tokens: Tokens,
    pub text: Pieces,
}

#[derive(Debug, Default)]
pub struct Edits {
    /// By the token that they stand beside, in the order of the text.
    pub(super) before: BTreeMap<usize, Vec<Side>>,
    pub(super) after: BTreeMap<usize, Vec<Side>>,
    /// By first token: the end of what is replaced, and the new text.
    pub(super) replaced: BTreeMap<usize, (usize, Pieces)>,
    /// Tokens whose white space and comments go too.
    pub(super) silenced: HashSet<usize>,
    /// By first token and end. They change no text.
    meanings: BTreeMap<(usize, usize), Meaning>,
    /// A system macro may use its argument twice, and then clang has two nodes for it.
    wrapped: HashSet<(Tokens, String)>,
    conflict: Option<usize>,
}

impl Edits {
    /// Puts text around some tokens, inside any that was put there before.
    pub fn wrap(&mut self, tokens: Tokens, before: impl Into<Pieces>, after: impl Into<Pieces>) {
        self.surround(tokens, before.into(), after.into(), false);
    }

    /// The same, outside any such text.
    pub fn wrap_outside(&mut self, tokens: Tokens, before: &str, after: &str) {
        self.surround(tokens, before.into(), after.into(), true);
    }

    fn surround(&mut self, tokens: Tokens, before: Pieces, after: Pieces, outside: bool) {
        if tokens.is_empty() || !self.wrapped.insert((tokens.clone(), before.to_string())) {
            return;
        }
        let side = |text| Side { tokens: tokens.clone(), text };
        let left = self.before.entry(tokens.start).or_default();
        left.insert(if outside { 0 } else { left.len() }, side(before));
        let right = self.after.entry(tokens.end - 1).or_default();
        right.insert(if outside { right.len() } else { 0 }, side(after));
    }

    /// Replaces tokens that must have the same new text whenever they are met.
    pub fn replace_always(&mut self, tokens: Tokens, text: String) {
        let text = Pieces::from(text);
        if self.replaced.get(&tokens.start).is_some_and(|old| old.0 == tokens.end && old.1 != text)
        {
            self.conflict = Some(tokens.start);
        }
        self.replace(tokens, text);
    }

    /// Where [`Self::replace_always`] got two texts.
    pub fn conflict(&self) -> Option<usize> {
        self.conflict
    }

    pub fn insert(&mut self, at: usize, text: impl Into<Pieces>) {
        self.wrap(at..at + 1, text, "");
    }

    /// The widest replacement that starts at a token is the one that counts.
    pub fn replace(&mut self, tokens: Tokens, text: impl Into<Pieces>) {
        let narrower = self.replaced.get(&tokens.start).is_none_or(|(end, _)| *end < tokens.end);
        if narrower && !tokens.is_empty() {
            self.replaced.insert(tokens.start, (tokens.end, text.into()));
        }
    }

    pub fn remove_with_comments(&mut self, tokens: Tokens) {
        self.silenced.insert(tokens.start);
        self.replace(tokens, "");
    }

    /// Makes some tokens one part of the text, if they come out with both their ends.
    pub fn mean(&mut self, tokens: Tokens, meaning: Meaning) {
        self.meanings.insert((tokens.start, tokens.end), meaning);
    }

    pub fn meaning(&self, tokens: &Tokens) -> Option<&Meaning> {
        self.meanings.get(&(tokens.start, tokens.end))
    }

    /// The parts that start at a token, from the widest, each with its end. One that would hold
    /// only one side of some added text is none.
    pub(super) fn parts_at(&self, at: usize) -> impl Iterator<Item = (usize, &Meaning)> {
        let parts = self.meanings.range((at, at + 1)..(at + 1, 0)).rev();
        parts.map(|(&(_, end), meaning)| (end, meaning)).filter(move |&(end, _)| {
            let mut sides = self.before.get(&at).into_iter().chain(self.after.get(&(end - 1)));
            sides.all(|all| all.iter().all(|it| it.tokens.start <= at && end <= it.tokens.end))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.wrapped.is_empty() && self.replaced.is_empty()
    }

    /// Whether the token `at` is replaced.
    pub fn removes(&self, at: usize) -> bool {
        self.replaced.range(..=at).any(|(_, (end, _))| *end > at)
    }

    /// Whether the token `at` is replaced, or has text beside it.
    pub fn touches(&self, at: usize) -> bool {
        self.removes(at) || self.before.contains_key(&at) || self.after.contains_key(&at)
    }

    pub(super) fn falls_inside(&self, tokens: &Tokens) -> bool {
        let mut after = self.after.range(tokens.start..tokens.end - 1).flat_map(|it| it.1);
        self.before.range(tokens.start + 1..tokens.end).next().is_some()
            || after.any(|side| !side.text.is_empty())
            || self.replaced.range(tokens.clone()).next().is_some()
    }
}
