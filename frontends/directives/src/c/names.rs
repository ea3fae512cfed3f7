//! Makes one token of each C++ name, with its qualifiers and template arguments, so that the
//! colons and commas inside it separate nothing.

use crate::token::{Kind, Token};

/// How far to look for the `>` of a template's arguments, in tokens.
const LOOKAHEAD: usize = 256;

pub fn join(text: &str, tokens: &[Token]) -> Vec<Token> {
    let mut joined = Vec::new();
    let mut rest = tokens;
    while let Some(first) = rest.first() {
        let length = name_length(text, rest);
        joined.push(match length {
            0 => first.clone(),
            _ => Token { kind: Kind::Name, bytes: first.bytes.start..rest[length - 1].bytes.end },
        });
        rest = &rest[length.max(1)..];
    }
    joined
}

/// How many of the first tokens are one name.
fn name_length(text: &str, tokens: &[Token]) -> usize {
    let is = |at: usize, kind| tokens.get(at).is_some_and(|token| token.kind == kind);
    let mut length = 0;
    loop {
        let qualifier = usize::from(is(length, Kind::DoubleColon));
        if (length > 0 && qualifier == 0) || !is(length + qualifier, Kind::Name) {
            return length;
        }
        length += qualifier + 1;
        if &text[tokens[length - 1].bytes.clone()] == "template" && is(length, Kind::Name) {
            length += 1;
        }
        length += template_arguments(text, &tokens[length..]).unwrap_or(0);
    }
}

/// The length of a leading `<...>`. Comparisons that look the same, such as `a < b > (c)`, have
/// the same extent either way.
fn template_arguments(text: &str, tokens: &[Token]) -> Option<usize> {
    let spelling = |token: &Token| &text[token.bytes.clone()];
    if spelling(tokens.first()?) != "<" {
        return None;
    }
    let (mut angles, mut brackets) = (0usize, 0usize);
    for (at, token) in tokens.iter().enumerate().take(LOOKAHEAD) {
        match spelling(token) {
            _ if token.kind.closer().is_some() => brackets += 1,
            _ if token.kind.closes() => brackets = brackets.checked_sub(1)?,
            _ if brackets > 0 => {}
            "<" => angles += 1,
            closer @ (">" | ">>") => angles = angles.checked_sub(closer.len())?,
            "?" | ":" | "=" | "&&" | "||" | "and" | "or" => return None,
            _ => {}
        }
        if angles == 0 {
            let next = tokens.get(at + 1).map(|token| token.kind);
            let is_comparison = matches!(next, Some(Kind::Name | Kind::Literal | Kind::Prefix));
            return (!is_comparison).then_some(at + 1);
        }
    }
    None
}
