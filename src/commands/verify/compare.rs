//! Finds the first real difference between two outputs.

use std::ops::Range;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::token::{self, Kind, Token};

/// What a program printed, or wrote to a file.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contents {
    Lines(Vec<String>),
    Binary { bytes: usize, blake3: String },
}

impl Contents {
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.contains(&0) {
            return Self::Binary { bytes: bytes.len(), blake3: blake3::hash(bytes).to_string() };
        }
        Self::text(bytes)
    }

    /// Bytes that are not UTF-8 are spelled out, so that they stay different from each other.
    pub fn text(bytes: &[u8]) -> Self {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().escape_ascii().map(char::from));
        }
        Self::Lines(text.lines().map(String::from).collect())
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub relative: f64,
    pub absolute: f64,
    pub ignored: Vec<Regex>,
}

/// What was compared and found to agree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Agreement {
    pub lines: usize,
    pub binary_files: usize,
    /// The largest relative difference that a tolerance let through.
    pub largest: f64,
    pub nans: usize,
}

/// Each pair has the expected output first.
#[derive(Clone, Debug, PartialEq)]
pub enum Difference<'a> {
    /// `None` where the output has ended.
    Lines {
        places: [Option<Place<'a>>; 2],
        values: Option<[f64; 2]>,
    },
    Binary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place<'a> {
    /// From 1, counting ignored lines too.
    pub number: usize,
    pub line: &'a str,
    /// The bytes of the line that differ. Empty where it has ended.
    pub range: Range<usize>,
}

impl Rules {
    /// Adds what agrees to `agreement`.
    pub fn compare<'a>(
        &self,
        pair: [&'a Contents; 2],
        agreement: &mut Agreement,
    ) -> Result<(), Difference<'a>> {
        let [Contents::Lines(expected), Contents::Lines(actual)] = pair else {
            agreement.binary_files += 1;
            return if pair[0] == pair[1] { Ok(()) } else { Err(Difference::Binary) };
        };
        let mut sides = [self.kept(expected), self.kept(actual)];
        loop {
            match sides.each_mut().map(Iterator::next) {
                [None, None] => return Ok(()),
                [Some(expected), Some(actual)] => self.lines([expected, actual], agreement)?,
                places => return Err(Difference::Lines { places, values: None }),
            }
        }
    }

    fn kept<'a>(&self, lines: &'a [String]) -> impl Iterator<Item = Place<'a>> {
        let is_kept = |line: &str| {
            !line.trim().is_empty() && !self.ignored.iter().any(|pattern| pattern.is_match(line))
        };
        let lines = lines.iter().zip(1..).filter(move |(line, _)| is_kept(line));
        lines.map(|(line, number)| Place { number, line, range: 0..0 })
    }

    fn lines<'a>(
        &self,
        places: [Place<'a>; 2],
        agreement: &mut Agreement,
    ) -> Result<(), Difference<'a>> {
        let lines = [places[0].line, places[1].line];
        let mut sides = lines.map(|line| token::split(line).into_iter());
        let tokens = loop {
            match sides.each_mut().map(Iterator::next) {
                [None, None] => {
                    agreement.lines += 1;
                    return Ok(());
                }
                [Some(a), Some(b)] if self.tokens(lines, [&a, &b], agreement) => {}
                tokens => break tokens,
            }
        };
        let place = |side: usize| {
            let end = lines[side].len();
            let range = tokens[side].as_ref().map_or(end..end, |token| token.range.clone());
            Some(Place { range, ..places[side] })
        };
        let values = tokens[0].as_ref().zip(tokens[1].as_ref()).and_then(|(a, b)| reals([a, b]));
        Err(Difference::Lines { places: [0, 1].map(place), values })
    }

    fn tokens(&self, lines: [&str; 2], [a, b]: [&Token; 2], agreement: &mut Agreement) -> bool {
        match (reals([a, b]), a.kind) {
            (Some(values), _) => self.numbers(values, agreement),
            (None, Kind::Integer(_)) => a.kind == b.kind,
            (None, _) => lines[0][a.range.clone()] == lines[1][b.range.clone()],
        }
    }

    fn numbers(&self, [a, b]: [f64; 2], agreement: &mut Agreement) -> bool {
        if a.is_nan() && b.is_nan() {
            agreement.nans += 1;
            return true;
        }
        if a == b || !a.is_finite() || !b.is_finite() {
            return a == b;
        }
        let relative = relative_difference([a, b]);
        agreement.largest = agreement.largest.max(relative);
        (a - b).abs() <= self.absolute || relative <= self.relative
    }
}

/// The values, if a tolerance applies. One may look like an integer, as `%g` prints 1.0.
fn reals([a, b]: [&Token; 2]) -> Option<[f64; 2]> {
    match (a.kind, b.kind) {
        (Kind::Real(a), Kind::Real(b)) => Some([a, b]),
        (Kind::Real(a), Kind::Integer(b)) => Some([a, b as f64]),
        (Kind::Integer(a), Kind::Real(b)) => Some([a as f64, b]),
        _ => None,
    }
}

pub fn relative_difference([a, b]: [f64; 2]) -> f64 {
    (a - b).abs() / a.abs().max(b.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules() -> Rules {
        Rules { relative: 1e-6, absolute: 0.0, ignored: vec![Regex::new("^time").unwrap()] }
    }

    fn agree(rules: &Rules, expected: &[u8], actual: &[u8]) -> bool {
        let pair = [expected, actual].map(Contents::of);
        rules.compare(pair.each_ref(), &mut Agreement::default()).is_ok()
    }

    #[test]
    fn layout_and_small_differences_do_not_count() {
        for (expected, actual) in [
            ("sum =  1.0000000D+00\r\n", "sum=0.9999999"),
            ("1", "1.0000001"),
            ("1.0000000-100", "0.10000001E-99"),
            ("NaN Infinity -0.0 -0", "-nan inf 0.0 0"),
            ("a\ntime 1\n\nb\n", "time 2\ntime 3\na\nb"),
        ] {
            assert!(agree(&rules(), expected.as_bytes(), actual.as_bytes()), "{expected:?}");
        }
    }

    #[test]
    fn real_differences_count_both_ways() {
        let pairs: [(&[u8], &[u8]); 12] = [
            (b"1.0", b"1.00001"),
            (b"1.0-100", b"1.0-101"),
            (b"10000000000", b"10000000001"),
            (b"0.0", b"1e-300"),
            (b"NaN", b"1.0"),
            (b"inf", b"1e+308"),
            (b"inf", b"-inf"),
            (b"1 2", b"12"),
            (b"a", b"a b"),
            (b"a", b"a\nb"),
            (b"caf\xe9", b"caf\xe8"),
            (b"\0 1.0", b"\0 1.00"),
        ];
        for (a, b) in pairs {
            assert!(!agree(&rules(), a, b) && !agree(&rules(), b, a), "{}", a.escape_ascii());
        }
    }

    #[test]
    fn an_absolute_tolerance_covers_values_near_zero_and_no_nan() {
        let rules = Rules { absolute: 1e-12, ..rules() };
        assert!(agree(&rules, b"0.0", b"-3.1E-17"));
        assert!(!agree(&rules, b"0.0", b"1.0E-11"));
        assert!(!agree(&Rules { relative: 10.0, ..rules }, b"0.0", b"NaN"));
    }

    #[test]
    fn the_first_difference_has_each_side_s_own_place() {
        let pair = ["time 1\nx 1.0 2.0 3.0\n", "x  1.0000001 2.5 4.0\n"];
        let pair = pair.map(|text| Contents::of(text.as_bytes()));
        let result = rules().compare(pair.each_ref(), &mut Agreement::default());
        let Err(Difference::Lines { places: [Some(a), Some(b)], values }) = result else {
            panic!("{result:?}")
        };
        assert_eq!((a.number, &a.line[a.range]), (2, "2.0"));
        assert_eq!((b.number, &b.line[b.range]), (1, "2.5"));
        assert_eq!(values, Some([2.0, 2.5]));
    }
}
