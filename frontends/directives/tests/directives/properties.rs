//! Seeded property tests.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rex_directives::{Dialect, Parsed, attribute_directives, misspelling, parse};
use rex_ir::Span;
use rex_ir::directives::{self, Directive};

use crate::generate::{Generator, Term};
use crate::{C, CXX, FIXED, FREE, OMP, diagnostics, locate, printed};

const DIALECTS: [Dialect; 4] = [C, CXX, FREE, FIXED];

const FRAGMENTS: &[&str] = &[
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    "::",
    "?",
    "=",
    "*",
    "+",
    "-",
    "<",
    ">",
    ">>",
    "/",
    "%",
    ".",
    "->",
    "\"",
    "'",
    "!",
    "&",
    "\\",
    " ",
    "\n",
    "\0",
    "é",
    "1",
    "1.e",
    ".and.",
    "a",
    "_",
    "()",
    "(int)",
    "/*",
    "end ",
    "do",
    "template",
    "score(1):",
    "omp::sequence(",
];

fn directives() -> impl Strategy<Value = Directive<Term>> {
    prop::collection::vec(0..10_000usize, 0..80)
        .prop_map(|choices| Generator::new(&choices).directive())
}

fn text_of(directive: &Directive<Term>, dialect: Dialect) -> String {
    directives::print(directive, dialect, &|term| term.spelling(dialect).to_owned())
}

/// Without spans, so that directives from different texts can be equal.
fn parse_nowhere(text: &str, dialect: Dialect) -> Option<Directive<directives::syntax::Expr>> {
    match parse(text, OMP, dialect, &|_| Span::default()) {
        Ok(Parsed::Directive(directive)) => Some(directive),
        _ => None,
    }
}

/// Whatever the text is, every span lies in it, and what parses survives a round trip.
fn exercise(text: &str, dialect: Dialect) {
    let hints =
        [misspelling(text, OMP, dialect, &locate), attribute_directives(text, &locate).err()];
    for diagnostic in diagnostics(text, dialect).into_iter().chain(hints.into_iter().flatten()) {
        assert!(text.get(diagnostic.span.range()).is_some(), "{text:?} gave {diagnostic:?}");
    }
    if let Some(directive) = parse_nowhere(text, dialect) {
        let again = printed(&directive, dialect);
        assert_eq!(parse_nowhere(&again, dialect), Some(directive), "{text:?} became {again:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1997),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_grammar_reads_back_the_same_ir(directive in directives()) {
        for dialect in DIALECTS {
            let text = text_of(&directive, dialect);
            let parsed = parse_nowhere(&text, dialect);
            let terms = parsed.and_then(|each| each.resolve(&mut |expr, _| Term::of(expr, dialect)));
            prop_assert_eq!(terms.as_ref(), Some(&directive), "{:?}: {}", dialect, text);
        }
    }

    #[test]
    fn damaged_directives_cause_no_panic(
        directive in directives(),
        edits in prop::collection::vec((any::<Index>(), 0..4usize, select(FRAGMENTS)), 1..4),
    ) {
        for dialect in DIALECTS {
            let mut characters: Vec<char> = text_of(&directive, dialect).chars().collect();
            for (place, removed, inserted) in &edits {
                let start = place.index(characters.len() + 1);
                characters.splice(start..characters.len().min(start + removed), inserted.chars());
            }
            exercise(&String::from_iter(characters), dialect);
        }
    }

    #[test]
    fn arbitrary_text_causes_no_panic(
        start in select(&["", "target map(", "parallel if(", "declare mapper(", "metadirective when("][..]),
        fragments in prop::collection::vec(select(FRAGMENTS), 0..8),
        noise in prop::collection::vec(any::<char>(), 0..2),
    ) {
        let text = format!("{start}{}{})", fragments.concat(), String::from_iter(noise));
        DIALECTS.into_iter().for_each(|dialect| exercise(&text, dialect));
    }
}
