//! A position in the text of one statement.
//!
//! There is no separate lexer: Fortran has no reserved words, and in fixed form no token
//! boundaries, so what a run of characters is depends on what the parser is looking for.

use rex_ir::{Code, Diagnostic, SourceForm, Span};

use crate::ast::{Label, Name, Other, OtherKind};
use crate::reader::limits::{EXPRESSION_HEIGHT, EXPRESSION_NESTING};
use crate::reader::text::{Text, decode, skip};

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Expected { what: &'static str, at: usize },
    TooDeep,
    TooHigh,
}

pub type Parse<T> = Result<T, Failure>;

pub struct Cursor<'a> {
    text: &'a Text,
    pub bytes: &'a [u8],
    pub at: usize,
    pub form: SourceForm,
    depth: usize,
    /// The height of the tallest finished operand of the expression being parsed.
    pub height: usize,
    /// Why part of the statement was replaced by a stand-in. See [`Cursor::recover`].
    pub fault: Option<Failure>,
}

pub fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a Text, form: SourceForm) -> Self {
        Self { text, bytes: text.bytes(), at: 0, form, depth: 0, height: 0, fault: None }
    }

    /// The byte at an offset, or zero past the end.
    pub fn byte(&self, at: usize) -> u8 {
        if at < self.bytes.len() { self.bytes[at] } else { 0 }
    }

    /// The first offset from `at` on that is not a blank.
    pub fn solid(&self, mut at: usize) -> usize {
        while self.byte(at) == b' ' {
            at += 1;
        }
        at
    }

    /// Where the next token starts.
    pub fn here(&self) -> usize {
        self.solid(self.at)
    }

    pub fn peek(&self) -> u8 {
        self.byte(self.here())
    }

    pub fn is_done(&self) -> bool {
        self.here() >= self.bytes.len()
    }

    pub fn span_from(&self, start: usize) -> Span {
        self.text.span(start..self.at)
    }

    pub fn fail<T>(&self, what: &'static str) -> Parse<T> {
        Err(Failure::Expected { what, at: self.here() })
    }

    pub fn done(&self) -> Parse<()> {
        if self.is_done() { Ok(()) } else { self.fail("the end of the statement") }
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let at = self.here();
        let found = self.byte(at) == byte;
        if found {
            self.at = at + 1;
        }
        found
    }

    pub fn sees(&self, token: &str) -> bool {
        self.bytes.get(self.here()..).is_some_and(|rest| rest.starts_with(token.as_bytes()))
    }

    pub fn eat_token(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.at = self.here() + token.len();
        }
        found
    }

    pub fn expect(&mut self, byte: u8) -> Parse<()> {
        if self.eat(byte) {
            return Ok(());
        }
        self.fail(match byte {
            b'(' => "`(`",
            b')' => "`)`",
            b']' => "`]`",
            b',' => "`,`",
            b':' => "`:`",
            b'=' => "`=`",
            b'/' => "`/`",
            _ => "other punctuation",
        })
    }

    /// Takes a keyword, in which a space stands for optional blanks.
    pub fn keyword(&mut self, word: &str) -> bool {
        let mut at = self.here();
        for &letter in word.as_bytes() {
            if letter == b' ' {
                at = self.solid(at);
            } else if self.byte(at).to_ascii_lowercase() == letter {
                at += 1;
            } else {
                return false;
            }
        }
        let next = self.byte(at);
        let runs_on = self.form == SourceForm::Free
            && word.ends_with(|last: char| last.is_ascii_alphabetic())
            && (next.is_ascii_alphabetic() || next == b'_');
        if !runs_on {
            self.at = at;
        }
        !runs_on
    }

    /// Takes the first keyword of a table that is next, and gives its value.
    pub fn one_of<T: Clone>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let first = self.peek().to_ascii_lowercase();
        let found =
            table.iter().find(|(word, _)| word.as_bytes()[0] == first && self.keyword(word));
        found.map(|(_, value)| value.clone())
    }

    /// The end of the name at `at`, if one starts there.
    pub fn name_end(&self, at: usize) -> Option<usize> {
        self.byte(at).is_ascii_alphabetic().then(|| skip(self.bytes, at, in_name))
    }

    /// The text from `start` up to the cursor, which is known to be ASCII.
    pub fn ascii_from(&self, start: usize) -> &'a str {
        std::str::from_utf8(&self.bytes[start..self.at]).unwrap_or_default()
    }

    pub fn name(&mut self) -> Parse<Name> {
        let start = self.here();
        let Some(end) = self.name_end(start) else { return self.fail("a name") };
        self.at = end;
        Ok(Name::new(self.ascii_from(start), self.span_from(start)))
    }

    /// Takes a name and the token after it, if both are next and the token is not the start of
    /// `==`, `=>` or `::`.
    pub fn name_before(&mut self, token: &str) -> Option<Name> {
        let after = self.solid(self.name_end(self.here())?);
        let rest = self.bytes[after..].strip_prefix(token.as_bytes())?;
        if matches!((token, rest.first()), ("=", Some(b'=' | b'>')) | (":", Some(b':'))) {
            return None;
        }
        let name = self.name().ok();
        self.at = after + token.len();
        name
    }

    /// An unsigned number with no kind, such as a label.
    pub fn digits(&mut self) -> Parse<Label> {
        let start = self.here();
        let end = skip(self.bytes, start, |byte| byte.is_ascii_digit());
        let Ok(value) = decode(&self.bytes[start..end]).parse() else {
            return self.fail("a number");
        };
        self.at = end;
        Ok(value)
    }

    /// The offset after the quoted text or bracketed group at `at`, or else after one byte.
    pub fn after_group(&self, mut at: usize) -> usize {
        let mut depth = 0_usize;
        while at < self.bytes.len() {
            match self.bytes[at] {
                quote @ (b'\'' | b'"') => at = skip(self.bytes, at + 1, |byte| byte != quote),
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            at += 1;
            if depth == 0 {
                break;
            }
        }
        at.min(self.bytes.len())
    }

    /// Items separated by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(b',') {
            items.push(item(self)?);
        }
        items.shrink_to_fit();
        Ok(items)
    }

    /// A list that is the rest of the statement, and may be empty.
    pub fn rest_list<T>(&mut self, item: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        if self.is_done() { Ok(Vec::new()) } else { self.list(item) }
    }

    /// A list in parentheses, which may be empty.
    pub fn tuple<T>(&mut self, item: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        self.parenthesised(
            |this| if this.peek() == b')' { Ok(Vec::new()) } else { this.list(item) },
        )
    }

    pub fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.expect(b'(')?;
        let value = inner(self)?;
        self.expect(b')').map(|()| value)
    }

    /// Parses a part if `present`.
    pub fn when<T>(
        &mut self,
        present: impl FnOnce(&mut Self) -> bool,
        part: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<Option<T>> {
        if present(self) { part(self).map(Some) } else { Ok(None) }
    }

    /// Parses a part if `byte` is next, which belongs to the part.
    pub fn at_byte<T>(
        &mut self,
        byte: u8,
        part: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<Option<T>> {
        self.when(|this| this.peek() == byte, part)
    }

    /// Parses a part if `byte` is next, and introduces it.
    pub fn after_byte<T>(
        &mut self,
        byte: u8,
        part: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<Option<T>> {
        self.when(|this| this.eat(byte), part)
    }

    /// Parses a part unless the statement ends here.
    pub fn trailing<T>(&mut self, part: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<Option<T>> {
        self.when(|this| !this.is_done(), part)
    }

    /// Runs one level of a recursive rule.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.depth == EXPRESSION_NESTING {
            return Err(Failure::TooDeep);
        }
        self.depth += 1;
        let value = inner(self);
        self.depth -= 1;
        value
    }

    /// Counts a new node above the operands parsed so far.
    pub fn grow(&mut self) -> Parse<()> {
        self.height += 1;
        if self.height > EXPRESSION_HEIGHT { Err(Failure::TooHigh) } else { Ok(()) }
    }

    /// Parses the rest of a statement that opens, divides or closes a block. If that fails, the
    /// statement still takes its place in the structure, as `stand_in`.
    pub fn recover<T>(&mut self, rest: impl FnOnce(&mut Self) -> Parse<T>, stand_in: T) -> T {
        rest(self).and_then(|value| self.done().map(|()| value)).unwrap_or_else(|failure| {
            self.fault = Some(failure);
            self.at = self.bytes.len();
            stand_in
        })
    }

    pub fn explain(&self, failure: Failure) -> String {
        match failure {
            Failure::Expected { what, at } if at >= self.bytes.len() => {
                format!("expected {what} at the end")
            }
            Failure::Expected { what, at } => {
                let found = &self.bytes[at..self.bytes.len().min(at + 20)];
                format!("expected {what} at `{}`", decode(found))
            }
            Failure::TooDeep => format!("an expression nests more than {EXPRESSION_NESTING} deep"),
            Failure::TooHigh => {
                format!("an expression chains more than {EXPRESSION_HEIGHT} operations")
            }
        }
    }

    pub fn diagnostic(&self, failure: Failure, span: Span) -> Diagnostic {
        let code =
            if matches!(failure, Failure::Expected { .. }) { Code::Syntax } else { Code::Limit };
        Diagnostic::error(code, span, self.explain(failure))
    }

    /// The statement, as one that failed to parse.
    pub fn unparsed(&self, failure: Failure) -> Other {
        let (kind, what) = match failure {
            Failure::Expected { .. } => (OtherKind::Invalid, "that does not parse"),
            Failure::TooDeep | Failure::TooHigh => (OtherKind::Limit, "past rex's limits"),
        };
        self.other(kind, format!("a statement {what} ({})", self.explain(failure)))
    }

    /// The statement, as one that is only classified.
    pub fn other(&self, kind: OtherKind, reason: impl Into<String>) -> Other {
        let words = self.bytes.split(|&byte| !in_name(byte));
        let names = words.filter(|word| word.first().is_some_and(u8::is_ascii_alphabetic));
        let names = names.map(|name| decode(name).to_ascii_lowercase()).collect();
        Other { names, ..Other::new(kind, reason) }
    }
}
