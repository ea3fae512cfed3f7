//! Seeded property tests.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rex_directives::{Dialect, Parsed, attribute_directives, misspelling, parse};
use rex_ir::Span;
use rex_ir::directives::syntax::{Expr, ExprKind};
use rex_ir::directives::{self, Directive, Standard};

use crate::generate::{Generator, Term};
use crate::{ACC, C, CXX, FIXED, FREE, OMP, diagnostics_of, locate, printed};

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

const STARTS: &[(Standard, &str)] = &[
    (OMP, ""),
    (OMP, "target map("),
    (OMP, "parallel if("),
    (OMP, "declare mapper("),
    (OMP, "metadirective when("),
    (ACC, ""),
    (ACC, "data copy("),
    (ACC, "loop gang(static"),
    (ACC, "wait(devnum:"),
    (ACC, "routine bind("),
];

fn directives() -> impl Strategy<Value = Directive<Term>> {
    (select(&Standard::ALL[..]), prop::collection::vec(0..10_000usize, 0..80))
        .prop_map(|(standard, choices)| Generator::new(standard, &choices).directive())
}

/// What a parser keeps of a directive.
fn settled(directive: &Directive<Term>) -> Option<Directive<Term>> {
    let spelled = |term: &Term| {
        let text = term.spelling(C).to_owned();
        Expr { kind: ExprKind::Other, span: Span::default(), text }
    };
    let mut spelled = directive.resolve(&mut |term, _| Some(spelled(term)))?;
    if directive.standard() == Standard::OpenAcc {
        directives::settle(&mut spelled);
    }
    spelled.resolve(&mut |expr, _| Term::of(expr, C))
}

fn text_of(directive: &Directive<Term>, dialect: Dialect) -> String {
    directives::print(directive, dialect, &|term| term.spelling(dialect).to_owned())
}

/// Without spans, so that directives from different texts can be equal.
fn parse_nowhere(text: &str, standard: Standard, dialect: Dialect) -> Option<Directive<Expr>> {
    match parse(text, standard, dialect, &|_| Span::default()) {
        Ok(Parsed::Directive(directive)) => Some(directive),
        _ => None,
    }
}

/// Whatever the text is, every span lies in it, and what parses survives a round trip.
fn exercise(text: &str, standard: Standard, dialect: Dialect) {
    let hints =
        [misspelling(text, standard, dialect, &locate), attribute_directives(text, &locate).err()];
    for diagnostic in
        diagnostics_of(standard, text, dialect).into_iter().chain(hints.into_iter().flatten())
    {
        assert!(text.get(diagnostic.span.range()).is_some(), "{text:?} gave {diagnostic:?}");
    }
    if let Some(directive) = parse_nowhere(text, standard, dialect) {
        let again = printed(&directive, dialect);
        assert_eq!(
            parse_nowhere(&again, standard, dialect),
            Some(directive),
            "{text:?} became {again:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1997),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_grammar_reads_back_the_same_ir(directive in directives()) {
        for dialect in DIALECTS {
            let text = text_of(&directive, dialect);
            let parsed = parse_nowhere(&text, directive.standard(), dialect);
            let terms = parsed.and_then(|each| each.resolve(&mut |expr, _| Term::of(expr, dialect)));
            prop_assert_eq!(terms, Some(settled(&directive).unwrap()), "{:?}: {}", dialect, text);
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
            exercise(&String::from_iter(characters), directive.standard(), dialect);
        }
    }

    #[test]
    fn arbitrary_text_causes_no_panic(
        (standard, start) in select(STARTS),
        fragments in prop::collection::vec(select(FRAGMENTS), 0..8),
        noise in prop::collection::vec(any::<char>(), 0..2),
    ) {
        let text = format!("{start}{}{})", fragments.concat(), String::from_iter(noise));
        DIALECTS.into_iter().for_each(|dialect| exercise(&text, standard, dialect));
    }
}
