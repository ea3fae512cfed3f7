//! The tokens of a CUDA file, each with the user's tokens that it came from.

use std::collections::HashSet;
use std::ops::Range;

use rex_ir::{Diagnostic, FileId, Origin, Span};

use super::{Original, Printed, messages};
use crate::ast::{NodeId, Tokens};
use crate::preprocess::lexer::{Kind, Token, lex};
use crate::preprocess::{self, Expander, Reach};

/// Lets the tree show which functions the device has.
const MARK: &str = "#undef __device__\n#define __device__ __attribute__((annotate(\"device\")))";

pub struct Reread {
    /// The program's macros are expanded in them, as they are in the original's.
    pub tokens: Vec<Token>,
    sources: Vec<Source>,
    /// The tokens that have a source, in order.
    traced: Vec<usize>,
}

#[derive(Clone, Default)]
struct Source {
    /// The original token that it repeats.
    quotes: Option<usize>,
    /// The replacements that it is part of, from the outermost in: their own tokens, and the
    /// original ones that they stand for.
    replacements: Vec<(Tokens, Tokens)>,
    instance: Option<NodeId>,
}

impl Reread {
    pub fn new(printed: Printed, original: &Original) -> Result<Self, Diagnostic> {
        let (tokens, offsets) = preprocess(printed, original)?;
        let sources = vec![Source::default(); tokens.len()];
        let mut reread = Self { tokens, sources, traced: Vec::new() };
        let mut origins = Vec::from_iter(printed.origins);
        origins.sort_by_key(|origin| std::cmp::Reverse(origin.bytes.len()));
        for origin in origins {
            let index = |byte| offsets.partition_point(|&offset| offset < byte);
            reread.trace(index(origin.bytes.start)..index(origin.bytes.end), origin, original)?;
        }
        let is_traced = |at: &usize| reread.place(*at).is_some();
        reread.traced = (0..reread.tokens.len()).filter(is_traced).collect();
        Ok(reread)
    }

    fn trace(
        &mut self,
        own: Tokens,
        origin: &Origin,
        original: &Original,
    ) -> Result<(), Diagnostic> {
        let theirs = original.text.tokens;
        let mut quoted = origin.tokens.clone().filter(|&at| theirs[at].is_code());
        for at in own.clone().filter(|&at| self.tokens[at].is_code()) {
            let (token, source) = (&self.tokens[at], &mut self.sources[at]);
            source.instance = origin.instance.map(NodeId);
            if !origin.is_verbatim {
                source.replacements.push((own.clone(), origin.tokens.clone()));
                continue;
            }
            let next = quoted.next();
            source.quotes = next.filter(|&it| theirs[it].text == token.text);
            if source.quotes.is_none() {
                return Err(messages::other_tokens(original, next.unwrap_or(origin.tokens.start)));
            }
        }
        match quoted.next().filter(|_| origin.is_verbatim) {
            Some(lost) => Err(messages::other_tokens(original, lost)),
            None => Ok(()),
        }
    }

    pub fn quotes(&self, at: usize) -> Option<usize> {
        self.sources.get(at)?.quotes
    }

    /// The original token that one repeats, or the first of those that it helps to replace.
    pub fn place(&self, at: usize) -> Option<usize> {
        let source = self.sources.get(at)?;
        source.quotes.or(source.replacements.last().map(|(_, theirs)| theirs.start))
    }

    /// The original token that one repeats or replaces by itself, as a new name does the old.
    pub fn stands_for(&self, at: usize) -> Option<usize> {
        self.original(&(at..at + 1)).filter(|it| it.len() == 1).map(|it| it.start)
    }

    /// The original tokens that some stand for, without any text that rex has put around them.
    pub fn original(&self, own: &Tokens) -> Option<Tokens> {
        let whole = |&at: &usize| self.source_within(at, own);
        let traced = self.traced_in(own);
        let (first, last) = (traced.iter().find_map(whole)?, traced.iter().rev().find_map(whole)?);
        Some(first.start..last.end).filter(|it| !it.is_empty())
    }

    /// What one of some tokens stands for: its widest replacement among them, or what it repeats.
    pub fn source_within(&self, at: usize, own: &Tokens) -> Option<Tokens> {
        let Source { quotes, replacements, .. } = self.sources.get(at)?;
        let is_inside = |it: &Tokens| own.start <= it.start && it.end <= own.end;
        let replaced = replacements.iter().find(|(tokens, _)| is_inside(tokens));
        replaced.map(|(_, theirs)| theirs.clone()).or(quotes.map(|it| it..it + 1))
    }

    /// The instantiation that some tokens were written for.
    pub fn instance(&self, own: &Tokens) -> Option<NodeId> {
        self.sources[*self.traced_in(own).first()?].instance
    }

    pub fn traced_in(&self, own: &Tokens) -> &[usize] {
        let index = |at| self.traced.partition_point(|&it| it < at);
        &self.traced[index(own.start)..index(own.end.max(own.start))]
    }
}

/// The tokens, and the offset of each or of the macro invocation that it comes from.
fn preprocess(
    printed: Printed,
    original: &Original,
) -> Result<(Vec<Token>, Vec<usize>), Diagnostic> {
    let mut expander = Expander::new(original.sources);
    let (mut tokens, mut pending) =
        (vec![Token::new(Kind::Line, MARK, Span::default())], Vec::new());
    let mut expand = |expander: &mut Expander, pending: &mut Vec<Token>, line: Option<Token>| {
        let expanded = expander.expand(std::mem::take(pending), Reach::User);
        tokens.extend(expanded.map_err(|it| Diagnostic { span: original.start, ..it })?);
        tokens.extend(line);
        Ok(())
    };
    let (text, written) = (printed.text, written_tokens(printed));
    for line in written.chunk_by(|_, next| !next.starts_line) {
        let [hash, keyword, operands @ ..] = line else {
            pending.extend_from_slice(line);
            continue;
        };
        let spelled = |tokens: &[Token]| &text[bytes(tokens)];
        let for_clang = |text: &str| Some(Token::new(Kind::Line, text, hash.span));
        match (&*hash.text, &*keyword.text, operands.first()) {
            ("#", "define" | "undef", Some(name)) => {
                expand(&mut expander, &mut pending, None)?;
                match keyword.is("define") {
                    true => expander.table.define(spelled(operands), preprocess::Origin::User),
                    false => expander.table.undefine(&name.text),
                }
                let line = for_clang(&expander.table.lines_for_clang(&name.text));
                expand(&mut expander, &mut pending, line)?;
            }
            // It is no token of the original's, and may stand in a macro's argument.
            ("#", "pragma", Some(name)) if name.is("unroll") => {}
            ("#", ..) => expand(&mut expander, &mut pending, for_clang(spelled(line)))?,
            _ => pending.extend_from_slice(line),
        }
    }
    expand(&mut expander, &mut pending, None)?;
    let span =
        |token: &Token| token.expansion.map_or(token.span, |it| expander.expansions[it].span);
    let offsets = tokens.iter().map(|token| span(token).start as usize).collect();
    Ok((tokens, offsets))
}

/// A `>>` is two tokens if only one half is the user's.
fn written_tokens(printed: Printed) -> Vec<Token> {
    let edges: HashSet<_> =
        printed.origins.iter().flat_map(|it| [it.bytes.start, it.bytes.end]).collect();
    let mut tokens = Vec::new();
    for token in lex(printed.text.as_bytes(), FileId::default()) {
        let (span, middle) = (token.span, token.span.start + 1);
        if token.is(">>") && edges.contains(&(middle as usize)) {
            let second = Token::new(token.kind, ">", Span { start: middle, ..span });
            tokens.push(Token { text: ">".into(), span: Span { end: middle, ..span }, ..token });
            tokens.push(Token { leading: "".into(), ..second });
        } else {
            tokens.push(token);
        }
    }
    tokens
}

fn bytes(tokens: &[Token]) -> Range<usize> {
    let ends = tokens.first().zip(tokens.last());
    ends.map_or(0..0, |(first, last)| first.span.start as usize..last.span.end as usize)
}
