//! The expressions of `#if` and `#elif`, once macros are expanded.

use rex_ir::Code;

use super::limits::EXPRESSION_NESTING;
use super::macros::{in_identifier, starts_identifier};
use super::text::{decode, is_blank, skip};

type Outcome<T> = Result<T, (Code, String)>;

/// Each before any that is its prefix, with its precedence.
const BINARY: [(&str, u8); 18] = [
    ("||", 1),
    ("&&", 2),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("==", 6),
    ("!=", 6),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];

pub fn evaluate(text: &[u8]) -> Outcome<bool> {
    let mut parser = Condition { text, at: 0, depth: 0 };
    let value = parser.conditional()?;
    if !parser.rest().is_empty() {
        return Err(parser.unexpected());
    }
    value.map(|value| value != 0).ok_or((Code::Syntax, "this condition divides by zero".into()))
}

/// A value is `None` after a division by zero, which is harmless in an operand that is not used.
struct Condition<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Condition<'a> {
    fn rest(&mut self) -> &'a [u8] {
        self.at = skip(self.text, self.at, is_blank);
        &self.text[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expect(&mut self, token: &str) -> Outcome<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&mut self) -> (Code, String) {
        let message = match self.rest() {
            [] => "this condition is incomplete".into(),
            rest => {
                let rest = decode(&rest[..rest.len().min(20)]);
                format!("this condition is not a C expression, from `{rest}` on")
            }
        };
        (Code::Syntax, message)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Outcome<Option<i64>>) -> Outcome<Option<i64>> {
        if self.depth == EXPRESSION_NESTING {
            let message = format!("this condition nests more than {EXPRESSION_NESTING} deep");
            return Err((Code::Limit, message));
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self) -> Outcome<Option<i64>> {
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::conditional)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(condition.and_then(|condition| if condition != 0 { then } else { otherwise }))
    }

    fn binary(&mut self, weakest: u8) -> Outcome<Option<i64>> {
        let mut left = self.unary()?;
        loop {
            let rest = self.rest();
            let next = BINARY.iter().find(|(token, _)| rest.starts_with(token.as_bytes()));
            let Some(&(token, level)) = next.filter(|(_, level)| *level >= weakest) else {
                return Ok(left);
            };
            self.at += token.len();
            let right = self.binary(level + 1)?;
            left = left.and_then(|left| apply(token, left, right));
        }
    }

    fn unary(&mut self) -> Outcome<Option<i64>> {
        let operator: fn(i64) -> i64 = match self.rest().first() {
            Some(b'!') => |value| i64::from(value == 0),
            Some(b'~') => |value| !value,
            Some(b'-') => i64::wrapping_neg,
            Some(b'+') => |value| value,
            _ => return self.primary(),
        };
        self.at += 1;
        Ok(self.nested(Self::unary)?.map(operator))
    }

    fn primary(&mut self) -> Outcome<Option<i64>> {
        if self.eat("(") {
            let value = self.nested(Self::conditional)?;
            return self.expect(")").map(|()| value);
        }
        let rest = self.rest();
        let word = &rest[..skip(rest, 0, in_identifier)];
        let (value, length) = match rest {
            [b'\'', byte, b'\'', ..] => (Some(i64::from(*byte)), 3),
            [first, ..] if starts_identifier(*first) => (Some(0), word.len()),
            _ => (number(word), word.len()),
        };
        let value = value.ok_or_else(|| self.unexpected())?;
        self.at += length;
        Ok(Some(value))
    }
}

fn number(word: &[u8]) -> Option<i64> {
    let word = decode(word).to_ascii_lowercase();
    let word = word.trim_end_matches(['u', 'l']);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x', ..] => (&word[2..], 16),
        [b'0', b'b', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}

fn apply(operator: &str, left: i64, right: Option<i64>) -> Option<i64> {
    let right = match operator {
        "||" if left != 0 => return Some(1),
        "&&" if left == 0 => return Some(0),
        _ => right?,
    };
    Some(match operator {
        "||" | "&&" => i64::from(right != 0),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => i64::from(left == right),
        "!=" => i64::from(left != right),
        "<=" => i64::from(left <= right),
        ">=" => i64::from(left >= right),
        "<" => i64::from(left < right),
        ">" => i64::from(left > right),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.wrapping_shr(right as u32),
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}
