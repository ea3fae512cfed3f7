//! Shows ranges of tokens as the user wrote them, with edits.
//!
//! A macro invocation stays as it is when all of it is in the range and no edit falls inside it.
//! Otherwise its expansion is shown, which is always right, only harder to read.

mod edits;
mod render;
mod settled;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rex_ir::{Piece, Pieces, Sources, Span, TokenRun};

use crate::ast::Tokens;
use crate::library;
use crate::preprocess::lexer::{Kind, Token};
use crate::preprocess::{Definition, Expansion};
pub use edits::Edits;
pub use settled::Collision;

pub struct Text<'a> {
    pub tokens: &'a [Token],
    expansions: &'a [Expansion],
    sources: &'a Sources,
    /// The tokens of each invocation that may be shown as written.
    intact: HashMap<usize, Tokens>,
}

impl<'a> Text<'a> {
    pub fn new(tokens: &'a [Token], expansions: &'a [Expansion], sources: &'a Sources) -> Self {
        let unsafe_names = unsafe_names(tokens, expansions);
        let mut intact: HashMap<usize, Tokens> = HashMap::new();
        for (index, token) in tokens.iter().enumerate() {
            let Some(id) = token.expansion else { continue };
            let Expansion { pinned, macros, .. } = &expansions[id];
            if !pinned && !macros.iter().any(|each| unsafe_names.contains(&*each.name)) {
                intact.entry(id).or_insert(index..index).end = index + 1;
            }
        }
        intact.retain(|_, range| !tokens[range.clone()].iter().any(|token| token.synthetic));
        Self { tokens, expansions, sources, intact }
    }

    pub fn is(&self, at: usize, text: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(text))
    }

    pub fn span(&self, tokens: &Tokens) -> Span {
        let last = tokens.end.saturating_sub(1).max(tokens.start);
        match (self.tokens.get(tokens.start), self.tokens.get(last)) {
            (Some(first), Some(last)) => first.span.to(last.span),
            _ => self.tokens.last().map(|last| last.span).unwrap_or_default(),
        }
    }

    /// The same, with the whole of any macro invocation at either end.
    pub fn written_span(&self, tokens: &Tokens) -> Span {
        let ends = [tokens.start, tokens.end.saturating_sub(1)].map(|at| {
            let expansion = self.tokens.get(at).and_then(|token| token.expansion);
            expansion.map_or(self.span(&(at..at + 1)), |id| self.expansions[id].span)
        });
        ends[0].to(ends[1])
    }

    /// Where the token `at` ends in its file, unless it is in the middle of a macro's expansion.
    pub fn end_of(&self, at: usize) -> Option<Span> {
        let token = self.tokens.get(at)?;
        let Some(id) = token.expansion else { return Some(token.span) };
        let rest = self.tokens[at + 1..].iter().take_while(|next| next.expansion == Some(id));
        rest.clone().all(|next| next.is(";")).then(|| self.expansions[id].span)
    }

    /// Whether two ranges have the same tokens.
    pub fn same(&self, a: &Tokens, b: &Tokens) -> bool {
        let texts = |range: &Tokens| self.tokens[range.clone()].iter().map(|token| &token.text);
        texts(a).eq(texts(b))
    }

    /// Tokens as the host compiler can read them in their own place, on one line.
    pub fn host(&self, tokens: &Tokens) -> String {
        crate::preprocess::lexer::join(&self.tokens[tokens.clone()])
    }

    /// The same, for device code.
    pub fn unedited(&self, run: TokenRun) -> Pieces {
        let text = self.host(&run.tokens);
        Piece::Tokens(run, text).into()
    }

    /// The lines of the comments before a token, without their markers.
    pub fn comments(&self, at: usize) -> Vec<String> {
        let leading = self.tokens.get(at).map_or("", |token| &token.leading);
        let lines = leading.lines().map(str::trim).filter(|line| !line.starts_with("#pragma "));
        let bare = lines.map(|line| line.trim_matches(['/', '*']).trim_end());
        bare.filter(|line| !line.is_empty()).map(|line| line.trim_start().to_string()).collect()
    }

    /// A `#pragma unroll` line just before a token.
    pub fn unroll_hint(&self, at: usize) -> Option<&str> {
        let lines = self.tokens.get(at)?.leading.lines().map(str::trim);
        lines.rev().find(|line| !line.is_empty()).filter(|line| line.starts_with("#pragma unroll"))
    }
}

/// Macros that cannot stay in force through a whole device file: those with two definitions, and
/// those whose name may also stand for something else, in the user's code or in generated code.
fn unsafe_names<'a>(tokens: &'a [Token], expansions: &'a [Expansion]) -> HashSet<&'a str> {
    let names = tokens.iter().filter(|token| token.kind == Kind::Name);
    let mut found: HashSet<&str> = names.map(|token| &*token.text).collect();
    let mut first: HashMap<&str, &Rc<Definition>> = HashMap::new();
    for definition in expansions.iter().flat_map(|expansion| &expansion.macros) {
        let name = &*definition.name;
        if !first.entry(name).or_insert(definition).same_as(definition)
            || !name.starts_with(|initial: char| initial.is_ascii_uppercase())
            || is_capitalized_word(name)
            || library::provides_macro(name)
        {
            found.insert(name);
        }
    }
    found
}

/// Generated code has names of this form, such as `Slot`.
fn is_capitalized_word(name: &str) -> bool {
    let bytes = name.as_bytes();
    bytes.iter().all(u8::is_ascii_alphabetic) && bytes.len() > 2 && bytes[1].is_ascii_lowercase()
}
