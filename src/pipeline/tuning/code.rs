//! The tokens of a replacement or a region, without comments and layout.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Match, Regex};
use rex_backends::cuda::KERNEL_MACRO;

use crate::output::Key;

/// A replacement may add or drop these, since a launch is the same without them.
const QUALIFIERS: [&str; 5] = ["const", "volatile", "__restrict__", "__restrict", "REX_IN_PLACE"];
const RESTRICT: &str = " __restrict__";

pub struct Code<'a> {
    text: &'a str,
    tokens: Vec<Match<'a>>,
}

pub struct Parameters<'a> {
    /// From one parenthesis to the other.
    pub range: Range<usize>,
    pub tokens: Vec<&'a str>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns of this file are valid")
}

fn digest(text: &str) -> String {
    Key::of(text.as_bytes()).as_str()[..12].to_owned()
}

fn unqualified<'a>(tokens: &[Match<'a>]) -> Vec<&'a str> {
    tokens.iter().map(Match::as_str).filter(|token| !QUALIFIERS.contains(token)).collect()
}

impl<'a> Code<'a> {
    pub fn new(text: &'a str) -> Self {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?s)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S"#)
        });
        let is_code = |token: &Match| !matches!(token.as_str().get(..2), Some("//" | "/*"));
        Self { text, tokens: TOKEN.find_iter(text).filter(is_code).collect() }
    }

    /// Every parameter list after [`KERNEL_MACRO`]. There may be several under `#if`.
    pub fn parameters(&self) -> Vec<Parameters<'a>> {
        let list = |at: usize| {
            let rest = self.tokens[at..].strip_prefix(&[self.tokens[at]])?;
            let opens = self.tokens[at].as_str() == KERNEL_MACRO && rest.first()?.as_str() == "(";
            let mut depth = 0;
            let last = rest.iter().take_while(|_| opens).position(|token| {
                depth += i32::from(token.as_str() == "(") - i32::from(token.as_str() == ")");
                depth == 0
            })?;
            let tokens = unqualified(&rest[..=last]);
            Some(Parameters { range: rest[0].start()..rest[last].end(), tokens })
        };
        (0..self.tokens.len()).filter_map(list).collect()
    }

    pub fn unqualified(&self) -> Vec<&'a str> {
        unqualified(&self.tokens)
    }

    /// Stands for what the code does, wherever its region is.
    pub fn digest(&self) -> String {
        digest(&self.words().join(" "))
    }

    /// Whether `wanted` is the digest of this code, or of it without some of its `__restrict__`s. A
    /// kernel that was copied before rex could prove them is still right.
    pub fn had_digest(&self, wanted: &str) -> bool {
        const MOST_TRIED: usize = 10;
        let text = self.words().join(" ");
        let pieces: Vec<_> = text.split(RESTRICT).collect();
        let without = |is_dropped: &dyn Fn(usize) -> bool| {
            let rest = pieces[1..].iter().enumerate();
            let rest =
                rest.flat_map(|(at, piece)| [if is_dropped(at) { "" } else { RESTRICT }, piece]);
            digest(&[pieces[0]].into_iter().chain(rest).collect::<String>()) == wanted
        };
        let mut sets = 0..1usize << (pieces.len() - 1).min(MOST_TRIED);
        sets.any(|set| without(&|at| at < MOST_TRIED && set >> at & 1 == 1)) || without(&|_| true)
    }

    fn words(&self) -> Vec<Cow<'a, str>> {
        // The message of a Fortran `stop` starts with its place.
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"^".*?:\d+: (ERROR STOP|STOP)"#));
        self.tokens.iter().map(|token| PLACE.replace(token.as_str(), "$1")).collect()
    }

    pub fn has_shared_memory(&self) -> bool {
        self.tokens.iter().any(|token| token.as_str() == "__shared__")
    }

    /// The operand of each `#include`, to the end of its first token.
    pub fn includes(&self) -> impl Iterator<Item = Match<'a>> {
        let is_include = |it: &&[Match]| [it[0].as_str(), it[1].as_str()] == ["#", "include"];
        self.tokens.windows(3).filter(is_include).map(|tokens| tokens[2])
    }

    /// The number of lines up to the last `#include`, and any `#endif` straight after it.
    pub fn head(&self) -> usize {
        let Some(last) = self.includes().last() else { return 0 };
        let lines = self.text[..last.end()].lines().count();
        let is_end = |line: &&str| line.replace([' ', '\t'], "").starts_with("#endif");
        lines + self.text.lines().skip(lines).take_while(is_end).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_kernel_does_is_in_its_digest() {
        let of = |text: &str| Code::new(text).digest();
        let kernel = "f(a) { // a.f90:3\n x = 1; printf(\"a.f90:4: STOP 2\"); }";
        assert_eq!(of(kernel), of("f(a){x=1; /* moved */ printf(\"/b/a.f90:19: STOP 2\");}"));
        assert_ne!(of(kernel), of(&kernel.replace("STOP 2", "STOP 3")));
        assert_ne!(of(kernel), of(&kernel.replace("x = 1", "x = 2")));
    }

    #[test]
    fn a_kernel_may_have_gained_a_restrict_and_not_lost_one() {
        let [fewer, more] =
            ["f(int *a, int *__restrict__ b)", "f(int *__restrict__ a, int *__restrict__ b)"]
                .map(Code::new);
        assert!(more.had_digest(&fewer.digest()) && more.had_digest(&more.digest()));
        assert!(!fewer.had_digest(&more.digest()));
    }

    #[test]
    fn parameters_are_found_without_their_qualifiers() {
        let text = "// REX_KERNEL(no)\nvoid REX_KERNEL(void *, const int (*__restrict__ a)[2]) {}";
        let lists = Code::new(text).parameters();
        assert_eq!(lists.len(), 1);
        assert_eq!(lists[0].tokens.concat(), "(void*,int(*a)[2])");
        assert!(Code::new("void REX_KERNEL(int").parameters().is_empty());
    }

    #[test]
    fn the_head_ends_after_the_includes() {
        assert_eq!(Code::new("// a\n#if A\n#include <b>\n#endif\nint c;\n").head(), 4);
        assert_eq!(Code::new("// #include <b>\nint c;\n").head(), 0);
    }
}
