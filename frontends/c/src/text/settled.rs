//! Finds which edits of some tokens count, and whether any collide.

use std::collections::BTreeMap;

use rex_ir::{Meaning, Pieces};

use super::edits::{Edits, Force, Nesting, Replacement, Wrap};
use crate::ast::Tokens;

/// Edits of which one would be lost.
#[derive(Debug, PartialEq, Eq)]
pub struct Collision {
    pub at: usize,
    /// They give the very same tokens two texts.
    pub is_exact: bool,
}

/// One side of a wrap.
pub(super) struct Side<'e> {
    tokens: &'e Tokens,
    pub text: &'e Pieces,
}

/// Edits that all show in the text.
pub(super) struct Settled<'e> {
    /// By first token. None overlap.
    pub replacements: BTreeMap<usize, &'e Replacement>,
    /// By the token that they stand beside, in the order of the text.
    pub before: BTreeMap<usize, Vec<Side<'e>>>,
    pub after: BTreeMap<usize, Vec<Side<'e>>>,
    meanings: &'e BTreeMap<(usize, usize), Meaning>,
}

fn holds(outer: &Tokens, inner: &Tokens) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

fn overlap(a: &Tokens, b: &Tokens) -> bool {
    a.start < b.end && b.start < a.end
}

fn collision<T>(at: usize, is_exact: bool) -> Result<T, Collision> {
    Err(Collision { at, is_exact })
}

impl<'e> Settled<'e> {
    /// Edits that are wholly outside `text` are no part of it.
    pub fn new(edits: &'e Edits, text: &Tokens) -> Result<Self, Collision> {
        let (replacements, before, after) = Default::default();
        let mut settled = Self { replacements, before, after, meanings: &edits.meanings };
        for new in edits.replacements.values().filter(|it| overlap(&it.tokens, text)) {
            let at = new.tokens.start;
            match settled.replacement_over(at) {
                Some(outer) if outer.force > Force::Plain && holds(&outer.tokens, &new.tokens) => {}
                Some(_) => return collision(at, false),
                None if new.is_contested => return collision(at, true),
                None if !holds(text, &new.tokens) => return collision(at.max(text.start), false),
                None => drop(settled.replacements.insert(at, new)),
            }
        }
        for wrap in edits.wraps.iter().filter(|it| overlap(&it.tokens, text)) {
            if !settled.supersedes(wrap) {
                settled.check(wrap, text)?;
                settled.add(wrap);
            }
        }
        Ok(settled)
    }

    fn replacement_over(&self, at: usize) -> Option<&'e Replacement> {
        let last = self.replacements.range(..=at).next_back();
        last.map(|(_, &it)| it).filter(|it| it.tokens.contains(&at))
    }

    fn supersedes(&self, Wrap { tokens, .. }: &Wrap) -> bool {
        self.replacement_over(tokens.start).is_some_and(|outer| match outer.force {
            Force::Plain => false,
            Force::Supersedes => holds(&outer.tokens, tokens) && outer.tokens != *tokens,
            Force::Erases => holds(&outer.tokens, tokens),
        })
    }

    /// Each side needs a token to stand beside, or a replacement that the wrap holds whole.
    fn check(&self, wrap: &Wrap, text: &Tokens) -> Result<(), Collision> {
        let Tokens { start, end } = wrap.tokens;
        let has_place = |at: usize| {
            let suits = |it: &Replacement| {
                let leads = wrap.nesting == Nesting::Insertion && it.tokens.start == start;
                it.force != Force::Erases && (leads || holds(&wrap.tokens, &it.tokens))
            };
            text.contains(&at) && self.replacement_over(at).is_none_or(suits)
        };
        let sides = [(start, &wrap.before), (end - 1, &wrap.after)];
        match wrap.is_contested || sides.iter().any(|it| !it.1.is_empty() && !has_place(it.0)) {
            true => collision(start.max(text.start), wrap.is_contested),
            false => Ok(()),
        }
    }

    fn add(&mut self, Wrap { tokens, before, after, nesting, .. }: &'e Wrap) {
        let is_outside = *nesting == Nesting::Outside;
        let left = self.before.entry(tokens.start).or_default();
        left.insert(if is_outside { 0 } else { left.len() }, Side { tokens, text: before });
        let right = self.after.entry(tokens.end - 1).or_default();
        right.insert(if is_outside { right.len() } else { 0 }, Side { tokens, text: after });
    }

    /// The parts that start at a token, from the widest, each with its end. One that would hold
    /// only one side of a wrap is none.
    pub fn parts_at(&self, at: usize) -> impl Iterator<Item = (usize, &Meaning)> {
        let parts = self.meanings.range((at, at + 1)..(at + 1, 0)).rev();
        parts.map(|(&(_, end), meaning)| (end, meaning)).filter(move |&(end, _)| {
            let sides = self.before.get(&at).into_iter().chain(self.after.get(&(end - 1)));
            sides.flatten().all(|side| holds(side.tokens, &(at..end)))
        })
    }

    pub fn falls_inside(&self, tokens: &Tokens) -> bool {
        let mut after = self.after.range(tokens.start..tokens.end - 1).flat_map(|it| it.1);
        self.before.range(tokens.start + 1..tokens.end).next().is_some()
            || after.any(|side| !side.text.is_empty())
            || self.replacements.range(tokens.clone()).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The texts that count among the first ten tokens, or where edits collide.
    fn settle(edit: impl FnOnce(&mut Edits)) -> Result<String, usize> {
        let mut edits = Edits::default();
        edit(&mut edits);
        let Settled { replacements, before, after, .. } =
            Settled::new(&edits, &(0..10)).map_err(|it| it.at)?;
        let texts = |sides: BTreeMap<usize, Vec<Side>>| -> String {
            sides.values().flatten().map(|it| it.text.to_string()).collect()
        };
        let replaced: String = replacements.values().map(|it| it.text.to_string()).collect();
        Ok(texts(before) + &replaced + &texts(after))
    }

    type Edit = fn(&mut Edits);

    const INNER: [(Edit, usize); 7] = [
        (|it| it.replace(2..6, "b"), 2),
        (|it| it.replace(2..3, "b"), 2),
        (|it| it.replace(4..5, "b"), 4),
        (|it| it.wrap(3..4, "(", ")"), 3),
        (|it| it.wrap(2..3, "(int)", ""), 2),
        (|it| it.wrap(5..6, "", ".b"), 5),
        (|it| it.insert(4, "b"), 4),
    ];

    /// The outcome of two edits, which must not depend on their order.
    fn both(first: Edit, second: Edit) -> Result<String, usize> {
        let [one, other] = [[first, second], [second, first]]
            .map(|order| settle(|edits| order.iter().for_each(|edit| edit(edits))));
        assert_eq!(one, other);
        one
    }

    #[test]
    fn an_edit_of_replaced_tokens_collides_unless_it_is_superseded() {
        for (inner, at) in INNER {
            assert_eq!(both(|it| it.replace(2..6, "a"), inner), Err(at));
            assert_eq!(both(|it| it.supersede(2..6, "a"), inner), Ok("a".into()));
            assert_eq!(both(|it| it.remove_with_comments(2..6), inner), Ok("".into()));
        }
    }

    #[test]
    fn superseding_does_not_settle_a_crossing_or_a_second_opinion() {
        let outer: Edit = |it| it.supersede(2..6, "a");
        assert_eq!(both(outer, |it| it.replace(5..7, "b")), Err(5));
        assert_eq!(both(outer, |it| it.wrap(0..4, "(", ")")), Err(0));
        assert_eq!(both(outer, |it| it.supersede(2..6, "b")), Err(2));
        assert_eq!(both(outer, |it| it.replace(0..8, "b")), Err(2));
        assert_eq!(both(|it| it.wrap(1..2, "", ".a"), |it| it.wrap(1..2, "", ".b")), Err(1));
        assert_eq!(both(|it| it.remove_with_comments(2..6), |it| it.wrap(2..8, "(", ")")), Err(2));
    }

    #[test]
    fn edits_that_all_show_do_not_collide() {
        let outer: Edit = |it| it.replace(2..6, "a");
        assert_eq!(both(outer, outer), Ok("a".into()));
        assert_eq!(both(outer, |it| it.wrap(2..6, "(", ")")), Ok("(a)".into()));
        assert_eq!(both(outer, |it| it.insert(2, "b")), Ok("ba".into()));
    }

    #[test]
    fn an_edit_cannot_be_half_in_the_text() {
        assert_eq!(settle(|it| it.replace(8..12, "a")), Err(8));
        assert_eq!(settle(|it| it.wrap(8..12, "(", ")")), Err(8));
        assert_eq!(settle(|it| it.replace(10..12, "a")), Ok("".into()));
    }
}
