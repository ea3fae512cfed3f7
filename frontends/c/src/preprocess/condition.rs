//! The value of an `#if` expression (C17 6.10.1), after macro replacement.

use super::lexer::{Kind, Token};

const MAX_DEPTH: usize = 256;

const PRECEDENCE: &[&[&str]] = &[
    &["||", "or"],
    &["&&", "and"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Value { bits: truth.into(), unsigned: false }
    }
}

/// `None` when only the host compiler can tell, as with `__has_include`.
pub fn evaluate(tokens: &[Token], cxx: bool) -> Option<bool> {
    let mut parser = Parser { tokens, cxx };
    let value = parser.conditional(0)?;
    parser.tokens.is_empty().then_some(value.bits != 0)
}

struct Parser<'a> {
    tokens: &'a [Token],
    cxx: bool,
}

impl<'a> Parser<'a> {
    fn take(&mut self, test: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        let (first, rest) = self.tokens.split_first().filter(|(first, _)| test(first))?;
        self.tokens = rest;
        Some(first)
    }

    fn conditional(&mut self, depth: usize) -> Option<Value> {
        let condition = self.binary(0, depth)?;
        if self.take(|token| token.is("?")).is_none() {
            return Some(condition);
        }
        let then = self.conditional(depth + 1)?;
        self.take(|token| token.is(":"))?;
        let otherwise = self.conditional(depth + 1)?;
        let bits = if condition.bits != 0 { then.bits } else { otherwise.bits };
        Some(Value { bits, unsigned: then.unsigned || otherwise.unsigned })
    }

    fn binary(&mut self, level: usize, depth: usize) -> Option<Value> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(operator) = self.take(|token| operators.contains(&&*token.text)) {
            left = apply(&operator.text, left, self.binary(level + 1, depth)?);
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<Value> {
        let token = self.take(|_| depth < MAX_DEPTH)?;
        match (&*token.text, token.kind) {
            ("(", _) => self.conditional(depth + 1).filter(|_| self.take(|t| t.is(")")).is_some()),
            ("+", _) => self.unary(depth + 1),
            ("-", _) => Some(apply("-", false.into(), self.unary(depth + 1)?)),
            ("~", _) => self.unary(depth + 1).map(|value| Value { bits: !value.bits, ..value }),
            ("!" | "not", _) => Some((self.unary(depth + 1)?.bits == 0).into()),
            (name, Kind::Name) => Some((self.cxx && name == "true").into()),
            (text, Kind::Number) => integer(text),
            (text, _) => match text.as_bytes() {
                [b'\'', byte, b'\''] => Some(Value { bits: i64::from(*byte), unsigned: false }),
                _ => None,
            },
        }
    }
}

fn integer(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let digits = text.trim_end_matches(['u', 'l']);
    let value = match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    let bits = value.ok()? as i64;
    Some(Value { bits, unsigned: text.contains('u') || bits < 0 })
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let shifts = matches!(operator, "<<" | ">>");
    let unsigned = left.unsigned || (right.unsigned && !shifts);
    let widen =
        |value: Value| if unsigned { (value.bits as u64).into() } else { value.bits.into() };
    let (a, b): (i128, i128) = (widen(left), widen(right));
    let bits = match operator {
        "||" | "or" => return (a != 0 || b != 0).into(),
        "&&" | "and" => return (a != 0 && b != 0).into(),
        "==" => return (a == b).into(),
        "!=" => return (a != b).into(),
        "<" => return (a < b).into(),
        ">" => return (a > b).into(),
        "<=" => return (a <= b).into(),
        ">=" => return (a >= b).into(),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a.wrapping_shl(b as u32),
        ">>" => a.wrapping_shr(b as u32),
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        // The host compiler accepted the line, so a division by zero is not evaluated.
        "/" => a.checked_div(b).unwrap_or(0),
        _ => a.checked_rem(b).unwrap_or(0),
    };
    Value { bits: bits as i64, unsigned }
}
