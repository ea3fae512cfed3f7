//! Follows the user's tokens through the strings that printers put together.
//!
//! [`traced`] puts invisible brackets around some text. The writer takes them out before it lays
//! the text out, and notes where each pair has ended up.

use std::collections::VecDeque;

use rex_ir::{Origin, TokenRun};

/// An opening bracket is a description between two of these.
const START: char = '\u{fdd3}';
const END: char = '\u{fdd4}';

pub fn traced(run: &TokenRun, is_verbatim: bool, text: &str) -> String {
    let TokenRun { tokens, instance } = run;
    let instance = instance.map(|it| it.to_string()).unwrap_or_default();
    format!("{START}{},{},{is_verbatim},{instance}{START}{text}{END}", tokens.start, tokens.end)
}

/// The text without any such brackets.
pub fn untraced(text: &str) -> String {
    Brackets::split(text).0
}

/// The origin that a description gives, and the text after its bracket.
fn opening(text: &str) -> Option<(Origin, &str)> {
    let (description, rest) = text.strip_prefix(START)?.split_once(START)?;
    let mut fields = description.split(',');
    let tokens = fields.next()?.parse().ok()?..fields.next()?.parse().ok()?;
    let is_verbatim = fields.next()?.parse().ok()?;
    Some((Origin { bytes: 0..0, tokens, is_verbatim, instance: fields.next()?.parse().ok() }, rest))
}

/// The brackets of some text that is being laid out.
#[derive(Default)]
pub struct Brackets {
    /// Each with its offset in the plain text. One without an origin closes.
    ahead: VecDeque<(usize, Option<Origin>)>,
    /// Indices of the origins that have started and not ended.
    open: Vec<usize>,
}

impl Brackets {
    pub fn split(mut text: &str) -> (String, Self) {
        let (mut plain, mut brackets, mut depth) = (String::new(), Self::default(), 0usize);
        let has_any = text.contains(START) || text.contains(END);
        while has_any && let Some(at) = text.find([START, END]) {
            plain.push_str(&text[..at]);
            let (bracket, after) = text[at..].split_at(START.len_utf8());
            if let Some((origin, rest)) = opening(&text[at..]) {
                brackets.ahead.push_back((plain.len(), Some(origin)));
                (text, depth) = (rest, depth + 1);
            } else if bracket.starts_with(END) && depth > 0 {
                brackets.ahead.push_back((plain.len(), None));
                (text, depth) = (after, depth - 1);
            } else {
                plain.push_str(bracket);
                text = after;
            }
        }
        (plain + text, brackets)
    }

    pub fn is_empty(&self) -> bool {
        self.ahead.is_empty()
    }

    /// Notes that the plain text up to `offset` has become the output up to `written`.
    pub fn reach(&mut self, offset: usize, written: usize, origins: &mut Vec<Origin>) {
        while self.ahead.front().is_some_and(|next| next.0 <= offset) {
            if let Some((_, Some(origin))) = self.ahead.pop_front() {
                self.open.push(origins.len());
                origins.push(Origin { bytes: written..written, ..origin });
            } else if let Some(index) = self.open.pop() {
                origins[index].bytes.end = written;
            }
        }
    }
}
