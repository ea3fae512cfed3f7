//! The OpenMP directives that are comments when only OpenACC is followed. Many codes describe each
//! loop in both, and the host compiler must not act on OpenMP's description.
//!
//! This works on tokens, as such a directive may name what only an OpenMP build declares.

use std::ops::Range;

use rex_ir::directives::{Association, Leaf, Standard};
use rex_ir::{Code, Diagnostic};

use crate::preprocess::Stream;
use crate::preprocess::lexer::{Kind, Token, step_over};
use crate::sites::{Reading, Syntax, governs, variants};

/// A directive that parsed, with the tokens of itself and its statement.
struct Extent<'a> {
    pragma: usize,
    directive: &'a Syntax,
    tokens: Range<usize>,
}

pub fn openmp(stream: &Stream, readings: &mut [Reading]) {
    let is_kept = |it: &&Token| it.is_code() || matches!(it.kind, Kind::Pragma(_));
    let tokens = Vec::from_iter(stream.tokens.iter().filter(is_kept).cloned());
    let places = tokens.iter().enumerate().filter_map(|(at, token)| match token.kind {
        Kind::Pragma(index) => Some((at, index)),
        _ => None,
    });
    let places: Vec<_> = places.collect();
    let extent = |&(at, pragma): &(usize, usize)| {
        let directive = readings[pragma].directive()?;
        let end = if governs(directive) { statement_end(&tokens, at) } else { at + 1 };
        Some(Extent { pragma, directive, tokens: at..end })
    };
    let extents: Vec<_> = places.iter().filter_map(extent).collect();
    let launches =
        |it: &&Extent| variants(it.directive).chain([it.directive]).any(Syntax::computes);
    let mut covered = Vec::from_iter(extents.iter().filter(launches).map(|it| it.tokens.clone()));
    let (launches, mut orphans) = (Vec::from_iter(extents.iter().filter(launches)), Vec::new());
    for extent in extents.iter().filter(|it| it.directive.standard() == Standard::OpenMp) {
        let holds = |outer: &&Extent| outer.tokens.contains(&extent.tokens.start);
        let launch = launches.iter().copied().rfind(holds).map(|it| it.directive.standard());
        if launch != Some(Standard::OpenAcc) && !shares_loop(extent, &extents, &tokens) {
            continue;
        }
        covered.push(extent.tokens.clone());
        // Each thread of a team that stayed would do all the work.
        if let [Leaf::For | Leaf::Sections | Leaf::Single, ..] = extent.directive.leaves[..] {
            let teams = extents.iter().filter(|it| it.directive.has_leaf(Leaf::Parallel));
            match teams.rev().find(holds) {
                Some(team) => covered.push(team.tokens.clone()),
                None => orphans.push(extent.pragma),
            }
        }
    }
    for (at, index) in places {
        let pragma = &stream.pragmas[index];
        let is_comment = pragma.device_construct().is_some()
            || readings[index].directive().is_some_and(is_for_device)
            || covered.iter().any(|it| it.contains(&at));
        if orphans.contains(&index) {
            let message =
                "a team of a calling function shares out this work, which OpenACC offloads";
            let error = Diagnostic::error(Code::Unsupported, pragma.span, message);
            readings[index] = Reading::Invalid(vec![error.help("put it in `#ifndef _OPENACC`")]);
        } else if is_comment && pragma.standard == Standard::OpenMp {
            readings[index] = Reading::Comment;
        }
    }
}

fn is_for_device(directive: &Syntax) -> bool {
    use Leaf::{DeclareMapper, DeclareTarget, Requires};
    matches!(directive.leaves[..], [DeclareTarget | DeclareMapper | Requires])
        || variants(directive).any(Syntax::is_device_construct)
}

/// Whether OpenMP's directive of a loop has only directives between it and a compute construct.
fn shares_loop(extent: &Extent, all: &[Extent], tokens: &[Token]) -> bool {
    let start = extent.tokens.start;
    let run = tokens[start..].iter().take_while(|it| matches!(it.kind, Kind::Pragma(_))).count();
    let next = &all[all.partition_point(|it| it.tokens.start < start)..];
    extent.directive.association() == Association::Loop
        && next
            .iter()
            .take_while(|it| it.tokens.start < start + run)
            .any(|it| it.directive.computes())
}

/// The place after the statement that starts at `at`, with any directives before it.
fn statement_end(tokens: &[Token], mut at: usize) -> usize {
    let is = |at: usize, word| tokens.get(at).is_some_and(|it| it.is(word));
    // The `if` and `do` statements that go on after the statement in hand.
    let mut open = Vec::new();
    while let Some(token) = tokens.get(at) {
        at = match &*token.text {
            _ if matches!(token.kind, Kind::Pragma(_)) => at + 1,
            "for" | "while" | "switch" => step_over(tokens, at + 1),
            "if" => {
                open.push("else");
                step_over(tokens, at + 1 + usize::from(is(at + 1, "constexpr")))
            }
            "do" => {
                open.push("while");
                at + 1
            }
            _ if token.kind == Kind::Name && is(at + 1, ":") => at + 2,
            _ => {
                let mut end = simple_end(tokens, at);
                loop {
                    match open.pop() {
                        Some("else") if is(end, "else") => break end + 1,
                        Some("while") => end = simple_end(tokens, end),
                        Some(_) => {}
                        None => return end,
                    }
                }
            }
        };
    }
    tokens.len()
}

/// The same for a block, or a statement that holds no other.
fn simple_end(tokens: &[Token], start: usize) -> usize {
    let mut at = start;
    while let Some(token) = tokens.get(at) {
        match &*token.text {
            "{" if at == start => return step_over(tokens, at),
            "(" | "[" | "{" => at = step_over(tokens, at),
            ";" => return at + 1,
            "}" => break,
            _ => at += 1,
        }
    }
    at
}
