//! Splits a line of a program's output into numbers and words.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub range: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Digits with no point and no exponent.
    Integer(i128),
    /// Also infinities and NaN.
    Real(f64),
    /// A name, a single other character, or a number that no `f64` holds.
    Word,
}

/// Blanks only separate tokens, since a field's width follows its value.
pub fn split(line: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(first) = line[at..].chars().next() {
        let rest = &line[at..];
        let (length, kind) = number(rest).unwrap_or_else(|| match name_length(rest) {
            0 => (first.len_utf8(), Kind::Word),
            length => (length, Kind::Word),
        });
        if !first.is_whitespace() {
            tokens.push(Token { range: at..at + length, kind });
        }
        at += length;
    }
    tokens
}

fn name_length(text: &str) -> usize {
    text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len())
}

fn digit_count(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The number that `text` starts with, and its length.
fn number(text: &str) -> Option<(usize, Kind)> {
    let sign = usize::from(text.starts_with(['+', '-']));
    let whole = digit_count(&text[sign..]);
    let fraction = text[sign + whole..].strip_prefix('.').map(digit_count);
    if whole + fraction.unwrap_or(0) == 0 {
        let length = sign + name_length(&text[sign..]);
        // This takes `nan`, `inf` and `infinity` in any case.
        return Some((length, Kind::Real(text[..length].parse().ok()?)));
    }
    let (mantissa, rest) = text.split_at(sign + whole + fraction.map_or(0, |digits| digits + 1));
    let (letter, power) = match exponent(rest, fraction.is_some()) {
        Some(exponent) => exponent,
        None if fraction.is_some() => return Some((mantissa.len(), real(mantissa, "0"))),
        None => return Some((mantissa.len(), mantissa.parse().map_or(Kind::Word, Kind::Integer))),
    };
    Some((mantissa.len() + letter + power.len(), real(mantissa, power)))
}

/// The length of the exponent's letter, and its signed digits.
fn exponent(text: &str, after_point: bool) -> Option<(usize, &str)> {
    let letter = usize::from(text.starts_with(['e', 'E', 'd', 'D', 'q', 'Q']));
    let sign = usize::from(text[letter..].starts_with(['+', '-']));
    let digits = digit_count(&text[letter + sign..]);
    let (power, rest) = text[letter..].split_at(sign + digits);
    let is_exponent = match letter {
        // Fortran drops the letter to make room for a third digit. A point would make those
        // digits the next field.
        0 => after_point && sign == 1 && digits == 3 && !rest.starts_with('.'),
        // `12d4` and `3e5a` are more likely hexadecimal.
        _ => digits > 0 && (after_point || sign == 1),
    };
    is_exponent.then_some((letter, power))
}

fn real(mantissa: &str, power: &str) -> Kind {
    let is_zero = !mantissa.contains(|digit| ('1'..='9').contains(&digit));
    match format!("{mantissa}e{power}").parse::<f64>() {
        Ok(value) if value.is_finite() && (value != 0.0 || is_zero) => Kind::Real(value),
        _ => Kind::Word,
    }
}

#[cfg(test)]
mod tests {
    use super::Kind::{Integer, Real, Word};
    use super::*;

    fn kinds(line: &str) -> Vec<Kind> {
        split(line).into_iter().map(|token| token.kind).collect()
    }

    #[test]
    fn the_forms_of_c_and_fortran_are_numbers() {
        let expected = [1.0, 0.25, -1e-100, 1.5e200, 1e6, -0.5, 2.0, f64::INFINITY, -f64::INFINITY];
        let line = "1.0D+00 2.5q-1 -1.0-100 1.5+200 1e+06 -.5 2. +Infinity -inf";
        assert_eq!(kinds(line), expected.map(Real));
        assert!(matches!(kinds("NaN -nan")[..], [Real(a), Real(b)] if a.is_nan() && b.is_nan()));
    }

    #[test]
    fn fields_that_touch_are_told_apart() {
        assert_eq!(
            kinds("1.0-100.5-2.0E+00-3"),
            [Real(1.0), Real(-100.5), Real(-2.0), Integer(-3)]
        );
        assert_eq!(
            kinds("t=1.5s,n=10-100"),
            [Word, Word, Real(1.5), Word, Word, Word, Word, Integer(10), Integer(-100)]
        );
    }

    #[test]
    fn names_and_hexadecimal_digits_are_not_reals() {
        assert_eq!(kinds("x12 info nano \u{e9}1"), [Word; 4]);
        assert_eq!(kinds("123456789d4"), [Integer(123_456_789), Word]);
    }

    #[test]
    fn a_number_out_of_range_keeps_its_text() {
        assert_eq!(kinds("1.0E+400 1.0E-400 0.0E-400"), [Word, Word, Real(0.0)]);
    }
}
