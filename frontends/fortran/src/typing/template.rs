//! Turns a format and its items into a template of `rex_message.cuh`.
//!
//! It keeps text, line ends, blanks and the widths of fields, and passes over other descriptors.

use std::iter::Peekable;

use rex_ir::{BinaryOp, Expr, ExprKind, Intrinsic, Type};

use super::types::character;

/// No message has use for more pieces, or for a wider field.
const MOST: usize = 256;

#[derive(Clone, PartialEq)]
enum Piece {
    Text(Vec<u8>),
    /// A data edit descriptor, as the template spells it after `%`.
    Field(String),
    Colon,
}

/// A template, with the items that have a field in it.
#[derive(Default)]
pub(crate) struct Template {
    pub text: Vec<u8>,
    pub items: Vec<Expr>,
}

impl Template {
    /// Without a format, it is list-directed. An item that is `None` shows as a question mark.
    pub fn new(format: Option<&[u8]>, items: Vec<Option<Expr>>) -> Self {
        let mut template = Self::default();
        let pieces = format.map(|it| group(&mut it.iter().copied().peekable(), 0));
        let has_fields = |all: &Vec<Piece>| all.iter().any(|it| matches!(it, Piece::Field(_)));
        match pieces.filter(|it| items.is_empty() || has_fields(it)) {
            Some(pieces) => template.follow(&pieces, items),
            None => template.list(items),
        }
        template
    }

    /// A character scalar as a message, which needs one buffer however many parts it has.
    pub fn message(value: Expr) -> Expr {
        let (ty, span, mut template) = (value.ty.clone(), value.span, Self::default());
        template.item(Some(value), "a");
        let own = character(Some(template.text.len() as i64));
        let text = Expr::new(ExprKind::Character(template.text), own, span);
        let arguments = [text].into_iter().chain(template.items).map(Some).collect();
        Expr::new(ExprKind::Intrinsic { intrinsic: Intrinsic::Message, arguments }, ty, span)
    }

    fn list(&mut self, items: Vec<Option<Expr>>) {
        let mut after_text = false;
        for item in items {
            let is_text =
                item.as_ref().is_some_and(|it| matches!(it.ty.element(), Type::Character { .. }));
            if item.is_none() || (is_text && !after_text) {
                self.text.push(b' ');
            }
            self.item(item, if is_text { "a" } else { "*" });
            after_text = is_text;
        }
    }

    fn follow(&mut self, pieces: &[Piece], items: Vec<Option<Expr>>) {
        let mut items = items.into_iter().peekable();
        loop {
            let mut rest = pieces.iter().peekable();
            while let Some(piece) = rest.next() {
                match piece {
                    Piece::Text(text) => self.literal(text),
                    _ if items.peek().is_none() => return,
                    Piece::Colon => {}
                    Piece::Field(field) => {
                        let item = items.next().flatten();
                        let count = item.as_ref().map_or(1, |it| numbers_in(&it.ty));
                        self.item(item, field);
                        for _ in 1..count {
                            rest.next_if_eq(&piece);
                        }
                    }
                }
            }
            if items.peek().is_none() {
                return;
            }
            self.text.push(b'\n');
        }
    }

    fn literal(&mut self, text: &[u8]) {
        for &byte in text.iter().filter(|it| **it != 0) {
            self.text.extend(std::iter::repeat_n(byte, if byte == b'%' { 2 } else { 1 }));
        }
    }

    /// The parts of a concatenation are items of their own, which need no storage.
    fn item(&mut self, item: Option<Expr>, field: &str) {
        let Some(item) = item else { return self.text.push(b'?') };
        match item.kind {
            ExprKind::Character(text) if field == "a" => self.literal(&text),
            ExprKind::Binary(BinaryOp::Concatenate, left, right)
                if field == "a" && item.ty.rank() == 0 =>
            {
                [left, right].into_iter().for_each(|it| self.item(Some(*it), field));
            }
            ExprKind::Intrinsic { intrinsic: Intrinsic::Message, arguments } if field == "a" => {
                let mut parts = arguments.into_iter().flatten();
                if let Some(ExprKind::Character(text)) = parts.next().map(|it| it.kind) {
                    self.text.extend(text);
                }
                self.items.extend(parts);
            }
            _ => {
                self.text.extend(format!("%{field}").bytes());
                self.items.push(item);
            }
        }
    }
}

/// How many fields an item takes, at most.
fn numbers_in(ty: &Type) -> usize {
    let count = ty.as_array().map_or(Some(1), |it| it.count()).unwrap_or(u64::MAX);
    let parts = if matches!(ty.element(), Type::Complex { .. }) { 2 } else { 1 };
    count.min(MOST as u64) as usize * parts
}

/// The pieces up to the end of a group, with each repeated as often as it says.
fn group(bytes: &mut Peekable<impl Iterator<Item = u8>>, depth: usize) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while pieces.len() < MOST {
        let count = number(bytes).or_else(|| bytes.next_if_eq(&b'*').map(|_| MOST));
        let times = count.unwrap_or(1);
        let repeated = match bytes.next().map(|it| it.to_ascii_lowercase()) {
            None | Some(b')') => break,
            Some(b'(') if depth < MOST => group(bytes, depth + 1),
            Some(b'h') => {
                pieces.push(Piece::Text(bytes.take(times).collect()));
                continue;
            }
            Some(quote @ (b'\'' | b'"')) => vec![Piece::Text(quoted(bytes, quote))],
            Some(b'/') => vec![Piece::Text(b"\n".into())],
            Some(b'x') => vec![Piece::Text(b" ".into())],
            Some(b':') => vec![Piece::Colon],
            Some(letter) => Vec::from_iter(descriptor(bytes, letter)),
        };
        pieces.extend(std::iter::repeat_n(repeated, times).flatten().take(MOST));
    }
    pieces
}

fn descriptor(bytes: &mut Peekable<impl Iterator<Item = u8>>, first: u8) -> Option<Piece> {
    if !first.is_ascii_alphabetic() || first == b'p' {
        return None;
    }
    let second = bytes.next_if(u8::is_ascii_alphabetic).map(|it| it.to_ascii_lowercase());
    let width = number(bytes).filter(|it| *it > 0);
    let digits = bytes.next_if_eq(&b'.').and_then(|_| number(bytes));
    if digits.is_some() && bytes.next_if(|it| it.eq_ignore_ascii_case(&b'e')).is_some() {
        number(bytes);
    }
    let letter = match (first, second) {
        (b'a' | b'i' | b'f' | b'e' | b'g' | b'l', None) => first.into(),
        (b'b' | b'o' | b'z', None) => 'i',
        (b'd', None) => 'e',
        (b'e', Some(_)) => 's',
        (b't', _) => return Some(Piece::Text(b" ".into())),
        _ => return None,
    };
    let width = width.map_or(String::new(), |it| it.to_string());
    let digits = digits.map_or(String::new(), |it| format!(".{it}"));
    Some(Piece::Field(format!("{width}{digits}{letter}")))
}

fn number(bytes: &mut Peekable<impl Iterator<Item = u8>>) -> Option<usize> {
    let mut value = None;
    while let Some(byte) = bytes.next_if(|it| it.is_ascii_digit() || *it == b' ') {
        if byte != b' ' {
            value = Some((10 * value.unwrap_or(0) + usize::from(byte - b'0')).min(MOST));
        }
    }
    value
}

fn quoted(bytes: &mut Peekable<impl Iterator<Item = u8>>, quote: u8) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(byte) = bytes.next() {
        if byte == quote && bytes.next_if_eq(&quote).is_none() {
            break;
        }
        text.push(byte);
    }
    text
}

#[cfg(test)]
mod tests {
    use rex_ir::{Span, SymbolId};

    use super::*;

    fn template(format: Option<&str>, count: usize) -> String {
        let item = Expr::new(ExprKind::Variable(SymbolId(0)), Type::INT, Span::default());
        let text = Template::new(format.map(str::as_bytes), vec![Some(item); count]).text;
        String::from_utf8_lossy(&text).into_owned()
    }

    #[test]
    fn a_format_gives_each_item_one_field() {
        assert_eq!(
            template(Some("('it''s 5%', 2x, I0, /, 1P2E12.4e3)"), 3),
            "it's 5%%  %i\n%12.4e%12.4e"
        );
        assert_eq!(template(Some("(*(es9.2, :, ', '))"), 2), "%9.2s, %9.2s");
        assert_eq!(template(Some("(3Hk =, i3, ' and ', i3)"), 1), "k =%3i and ");
        assert_eq!(template(Some("(sp, f6.1)"), 2), "%6.1f\n%6.1f");
    }

    #[test]
    fn a_format_without_fields_loses_no_item() {
        assert_eq!(template(Some("('x'"), 2), template(None, 2));
        assert_eq!(template(Some(&"999(".repeat(5000)), 1), "%*");
    }
}
