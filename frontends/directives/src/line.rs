//! The text and tokens of one directive, and the way into its language's grammar.

use std::borrow::Cow;
use std::ops::Range;

use lalrpop_util::ParseError;
use rex_ir::directives::Standard;
use rex_ir::directives::syntax::Expr;
use rex_ir::{Code, Diagnostic, SourceForm, Span};

use crate::token::{Goal, Kind, Syntax, Token, Tokens, Word};
use crate::{Dialect, c, fortran};

/// The deepest that brackets may nest in a directive. All recursion follows brackets.
pub const MAX_NESTING: usize = 48;

/// The most tokens that one directive may have.
pub const MAX_TOKENS: usize = 50_000;

pub type Parse<T> = Result<T, Diagnostic>;

pub struct Line<'a> {
    pub standard: Standard,
    pub dialect: Dialect,
    text: Cow<'a, str>,
    /// Where each byte of `text` is in the caller's text, if they differ.
    offsets: Option<Vec<usize>>,
    tokens: Vec<Token>,
    locate: &'a dyn Fn(Range<usize>) -> Span,
}

impl<'a> Line<'a> {
    pub fn new(
        text: &'a str,
        standard: Standard,
        dialect: Dialect,
        locate: &'a dyn Fn(Range<usize>) -> Span,
    ) -> Self {
        let (text, offsets) = if dialect == Dialect::Fortran(SourceForm::Fixed) {
            let (text, offsets) = fortran::without_blanks(text);
            (Cow::Owned(text), Some(offsets))
        } else {
            (Cow::Borrowed(text), None)
        };
        let tokens = match dialect {
            Dialect::C | Dialect::Cxx => c::tokens(&text, dialect),
            Dialect::Fortran(_) => fortran::tokens(&text),
        };
        Self { standard, dialect, text, offsets, tokens, locate }
    }

    pub fn is_fortran(&self) -> bool {
        matches!(self.dialect, Dialect::Fortran(_))
    }

    pub fn is_fixed_form(&self) -> bool {
        self.dialect == Dialect::Fortran(SourceForm::Fixed)
    }

    pub fn all(&self) -> Tokens {
        0..self.tokens.len()
    }

    /// Forgets all other tokens.
    pub fn keep(&mut self, kept: &[usize]) {
        self.tokens = kept.iter().map(|at| self.tokens[*at].clone()).collect();
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    /// The bytes of some tokens. For none, those of the token that stands in their place.
    pub fn bytes(&self, tokens: Tokens) -> Range<usize> {
        let last = tokens.end.max(tokens.start + 1) - 1;
        let token = |at: usize| self.tokens.get(at).or(self.tokens.last());
        match (token(tokens.start), token(last)) {
            (Some(first), Some(last)) => first.bytes.start..last.bytes.end,
            _ => 0..0,
        }
    }

    pub fn text(&self, tokens: Tokens) -> &str {
        &self.text[self.bytes(tokens)]
    }

    /// A token's text, in lower case where case does not matter.
    pub fn spelling(&self, at: usize) -> Cow<'_, str> {
        let text = self.text(at..at + 1);
        if self.is_fortran() { text.to_ascii_lowercase().into() } else { text.into() }
    }

    /// The spelling of `tokens`, if they are one name.
    pub fn lone_name(&self, tokens: &Tokens) -> Option<Cow<'_, str>> {
        (tokens.len() == 1 && self.kind(tokens.start) == Some(Kind::Name))
            .then(|| self.spelling(tokens.start))
    }

    pub fn span(&self, tokens: Tokens) -> Span {
        self.span_of_bytes(self.bytes(tokens))
    }

    pub fn span_of_bytes(&self, bytes: Range<usize>) -> Span {
        let original = self.offsets.as_ref().and_then(|offsets| {
            let offsets = offsets.get(bytes.clone())?;
            Some(*offsets.first()?..offsets.last()? + 1)
        });
        (self.locate)(original.unwrap_or(bytes))
    }

    pub fn error(&self, tokens: Tokens, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(Code::Directive, self.span(tokens), message)
    }

    /// The error for `tokens` that are not `what` should stand there.
    pub fn expected(&self, what: &str, tokens: Tokens) -> Diagnostic {
        let place = if tokens.is_empty() { " before" } else { ", found" };
        let text = self.text(tokens.clone());
        let error = self.error(tokens.clone(), format!("expected {what}{place} `{text}`"));
        // One missing define spoils every directive that has the macro.
        let is_like_macro = self.lone_name(&tokens).is_some()
            && text.contains('_')
            && !text.contains(char::is_lowercase);
        if !is_like_macro {
            return error;
        }
        let help =
            format!("if `{text}` is a macro, define it with `-D`, or in `defines` in rex.toml");
        error.help(help).tree_wide()
    }

    pub fn past_limit(&self, tokens: Tokens, message: String) -> Diagnostic {
        Diagnostic::error(Code::Limit, self.span(tokens), message)
    }

    /// Makes sure that the tokens are valid, balanced and within the limits.
    pub fn check_tokens(&self) -> Parse<()> {
        if self.tokens.len() > MAX_TOKENS {
            let message = format!("the directive has more than {MAX_TOKENS} tokens");
            return Err(self.past_limit(0..1, message));
        }
        let mut open: Vec<usize> = Vec::new();
        for (at, token) in self.tokens.iter().enumerate() {
            let closes_last = |open: usize| self.tokens[open].kind.closer() == Some(token.kind);
            if token.kind.closer().is_some() {
                open.push(at);
            } else if token.kind == Kind::Invalid
                || token.kind.closes() && !open.pop().is_some_and(closes_last)
            {
                return Err(self.unexpected(at));
            }
            if open.len() > MAX_NESTING {
                let message = format!("brackets nest more than {MAX_NESTING} deep");
                return Err(self.past_limit(at..at + 1, message));
            }
        }
        open.pop().map_or(Ok(()), |at| {
            Err(self.error(at..at + 1, format!("this `{}` is never closed", self.spelling(at))))
        })
    }

    pub fn unexpected(&self, at: usize) -> Diagnostic {
        let text = self.text(at..at + 1);
        let message = match text.chars().find(|it| !it.is_ascii()) {
            Some(it) => format!("unexpected character U+{:04X}, which is not ASCII", u32::from(it)),
            None => format!("unexpected `{text}`"),
        };
        self.error(at..at + 1, message)
    }

    pub fn words(&self, tokens: Tokens) -> Parse<Vec<Word>> {
        match self.read(Goal::Words, tokens.clone())? {
            Syntax::Words(words) => Ok(words),
            _ => Err(self.expected("a name", tokens)),
        }
    }

    /// `name(...)`, if that is all that `tokens` are.
    pub fn call(&self, tokens: Tokens) -> Option<(usize, Tokens)> {
        if self.kind(tokens.start + 1) != Some(Kind::OpenParen) {
            return None;
        }
        match self.words(tokens).ok()?.as_slice() {
            [Word { name, arguments }] => Some((*name, arguments.clone()?)),
            _ => None,
        }
    }

    /// The pieces between the outermost colons. There is always at least one.
    pub fn split_at_colons(&self, tokens: Tokens) -> Parse<Vec<Tokens>> {
        self.split(Goal::Colons, tokens)
    }

    /// The pieces between the outermost commas. There is always at least one.
    pub fn split_at_commas(&self, tokens: Tokens) -> Parse<Vec<Tokens>> {
        self.split(Goal::Commas, tokens)
    }

    fn split(&self, goal: Goal, tokens: Tokens) -> Parse<Vec<Tokens>> {
        match self.read(goal, tokens.clone())? {
            Syntax::Pieces(pieces) => Ok(pieces),
            _ => Err(self.expected("a list", tokens)),
        }
    }

    pub fn expression(&self, tokens: Tokens) -> Parse<Expr> {
        if !tokens.is_empty()
            && let Syntax::Expression(expr) = self.read(Goal::Expression, tokens.clone())?
        {
            return Ok(expr);
        }
        Err(self.expected("an expression", tokens))
    }

    fn read(&self, goal: Goal, tokens: Tokens) -> Parse<Syntax> {
        let goal = (tokens.start, Kind::Goal(goal), tokens.start);
        let real = tokens.clone().filter_map(|at| Some((at, self.kind(at)?, at + 1)));
        let input = std::iter::once(goal).chain(real).map(Ok);
        let result = match self.dialect {
            Dialect::C | Dialect::Cxx => c::EntryParser::new().parse(self, input),
            Dialect::Fortran(_) => fortran::EntryParser::new().parse(self, input),
        };
        result.map_err(|error| match error {
            ParseError::User { error } => error,
            ParseError::InvalidToken { location: at }
            | ParseError::UnrecognizedToken { token: (at, ..), .. }
            | ParseError::ExtraToken { token: (at, ..) } => self.unexpected(at),
            ParseError::UnrecognizedEof { .. } => {
                let last = tokens.end.saturating_sub(1)..tokens.end;
                self.error(
                    last.clone(),
                    format!("something is missing after `{}`", self.text(last)),
                )
            }
        })
    }
}
