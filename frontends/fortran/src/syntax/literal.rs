//! Literal constants.

use super::cursor::{Cursor, Parse};
use crate::ast::{Expr, ExprKind, Name};
use crate::reader::text::{decode, skip};

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"')
}

fn radix(letter: u8) -> Option<u32> {
    match letter.to_ascii_lowercase() {
        b'b' => Some(2),
        b'o' => Some(8),
        b'z' | b'x' => Some(16),
        _ => None,
    }
}

impl Cursor<'_> {
    fn digits_end(&self, at: usize) -> usize {
        skip(self.bytes, at, |byte| byte.is_ascii_digit())
    }

    /// The letters of a word such as `.and.` at `at`, and the offset after it.
    pub fn dotted(&self, at: usize) -> Option<(String, usize)> {
        let start = self.solid(at + 1);
        let end = skip(self.bytes, start, |byte| byte.is_ascii_alphabetic());
        let close = self.solid(end);
        (self.byte(at) == b'.' && end > start && self.byte(close) == b'.')
            .then(|| (decode(&self.bytes[start..end]).to_ascii_lowercase(), close + 1))
    }

    /// A literal that starts with a digit or a decimal point.
    pub fn number(&mut self) -> Parse<ExprKind> {
        let start = self.here();
        let whole = self.digits_end(start);
        self.at = whole;
        if self.byte(whole) == b'.' && self.dotted(whole).is_none() {
            self.at = self.digits_end(whole + 1);
        }
        if matches!(self.byte(self.at).to_ascii_lowercase(), b'e' | b'd' | b'q') {
            let digits = self.at + 1 + usize::from(matches!(self.byte(self.at + 1), b'+' | b'-'));
            if self.byte(digits).is_ascii_digit() {
                self.at = self.digits_end(digits);
            }
        }
        let text = self.ascii_from(start);
        if self.at > whole {
            return Ok(ExprKind::Real {
                text: text.to_ascii_lowercase(),
                kind: self.kind_suffix()?,
            });
        }
        let Ok(value) = text.parse() else { return self.fail("an integer of at most 128 bits") };
        match (self.byte(whole), is_quote(self.byte(whole + 1))) {
            (b'h' | b'H', true) => {
                self.at += 1;
                self.quoted().map(ExprKind::Hollerith)
            }
            (b'_', true) => {
                let kind =
                    Expr::new(ExprKind::Integer { value, kind: None }, self.span_from(start));
                self.at += 1;
                Ok(ExprKind::Character { value: self.quoted()?, kind: Some(Box::new(kind)) })
            }
            _ => Ok(ExprKind::Integer { value, kind: self.kind_suffix()? }),
        }
    }

    pub fn kind_suffix(&mut self) -> Parse<Option<Box<Expr>>> {
        if self.byte(self.at) != b'_' {
            return Ok(None);
        }
        self.at += 1;
        let named = self.name_end(self.at).is_some();
        let kind = if named { self.name().map(Expr::from) } else { self.plain_integer() };
        kind.map(|kind| Some(Box::new(kind)))
    }

    /// Digits alone, even where the letter after them could start an exponent.
    pub fn plain_integer(&mut self) -> Parse<Expr> {
        let start = self.here();
        let value = self.digits()?.into();
        Ok(Expr::new(ExprKind::Integer { value, kind: None }, self.span_from(start)))
    }

    /// The characters between the quotes that are next.
    fn quoted(&mut self) -> Parse<Vec<u8>> {
        let (quote, mut start) = (self.peek(), self.here() + 1);
        let mut value = Vec::new();
        loop {
            let close = skip(self.bytes, start, |byte| byte != quote);
            if close >= self.bytes.len() {
                self.at = self.bytes.len();
                return self.fail("a closing quote");
            }
            value.extend_from_slice(&self.bytes[start..close]);
            if self.byte(close + 1) != quote {
                self.at = close + 1;
                return Ok(value);
            }
            value.push(quote);
            start = close + 2;
        }
    }

    /// A literal that starts with a quote. `'ff'z` is an extension.
    pub fn string(&mut self) -> Parse<ExprKind> {
        let value = self.quoted()?;
        match radix(self.byte(self.at)).filter(|_| self.name_end(self.at) == Some(self.at + 1)) {
            Some(radix) => {
                self.at += 1;
                self.boz(&value, radix)
            }
            None => Ok(ExprKind::Character { value, kind: None }),
        }
    }

    /// A literal such as `z'ff'` or `ascii_'text'`, whose quote is next.
    pub fn prefixed_string(&mut self, prefix: &Name) -> Parse<ExprKind> {
        if let Some(kind) = prefix.text().strip_suffix('_') {
            let kind = Some(Box::new(Name::new(kind, prefix.span).into()));
            return Ok(ExprKind::Character { value: self.quoted()?, kind });
        }
        match (prefix.key.len(), radix(prefix.key.as_bytes()[0])) {
            (1, Some(radix)) => self.quoted().and_then(|digits| self.boz(&digits, radix)),
            _ => self.fail("an operator"),
        }
    }

    fn boz(&self, digits: &[u8], radix: u32) -> Parse<ExprKind> {
        u128::from_str_radix(&decode(digits).replace(' ', ""), radix)
            .map(ExprKind::Boz)
            .or_else(|_| self.fail("at most 128 bits in digits of the literal's base"))
    }
}
