//! Chooses among the variants of a `metadirective` or a procedure (OpenMP 5.2, sections 7.3 to 7.5).

mod matching;

use std::cmp::Reverse;

use crate::Diagnostic;
use crate::directives::syntax::Expr;
use crate::directives::{Argument, Clause, ClauseKind, Directive, Leaf, Selector};

/// Where the code that makes the choice runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Host,
    Device,
}

/// The OpenMP context of a `metadirective` or a call.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub place: Place,
    /// The leaves of the constructs around it in its procedure, from the outermost in.
    pub constructs: &'a [Leaf],
    /// Directives that precede it in its file. Only the `requires` among them matter.
    pub preceding: &'a [Directive<Expr>],
}

/// `if (first condition) first choice, else if ..., else otherwise`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection<'a, T> {
    /// The choices that depend on a condition known only at run time. Mostly there are none.
    pub dynamic: Vec<(&'a Expr, T)>,
    pub otherwise: T,
}

/// Gives the value of a constant expression, with 0 for false.
pub type Fold<'a> = &'a mut dyn FnMut(&Expr) -> Option<i128>;

/// What a `metadirective` stands for. `None` is no directive, as is `nothing`.
pub fn select_directive<'a>(
    metadirective: &'a Directive<Expr>,
    context: &Context,
    fold: Fold,
) -> Result<Selection<'a, Option<&'a Directive<Expr>>>, Diagnostic> {
    let variant = |clause: &'a Clause<Expr>| {
        let directive = clause.arguments.directives().next()?;
        (directive.leaves != [Leaf::Nothing] || !directive.clauses.is_empty()).then_some(directive)
    };
    let mut clauses: Vec<_> = metadirective.clauses_of(ClauseKind::When).collect();
    // Among equal scores, a clause that spells out its variant goes first.
    clauses.sort_by_key(|clause| clause.arguments.main.is_empty());
    let candidates = clauses.into_iter().map(|clause| (clause, variant(clause)));
    select(candidates, metadirective.clause(ClauseKind::Otherwise).and_then(variant), context, fold)
}

/// Which of a procedure's `declare variant` directives a call takes, by index. `None` is the
/// base procedure. Given one `begin declare variant`, it tells whether that applies.
pub fn select_variant<'a>(
    declarations: &[&'a Directive<Expr>],
    context: &Context,
    fold: Fold,
) -> Result<Selection<'a, Option<usize>>, Diagnostic> {
    let candidates = (declarations.iter().enumerate())
        .filter_map(|(index, each)| Some((each.clause(ClauseKind::Match)?, Some(index))));
    select(candidates, None, context, fold)
}

fn select<'a, T>(
    candidates: impl Iterator<Item = (&'a Clause<Expr>, T)>,
    otherwise: T,
    context: &Context,
    fold: Fold,
) -> Result<Selection<'a, T>, Diagnostic> {
    let mut compatible = Vec::new();
    for (clause, choice) in candidates {
        if let Some(found) = matching::against(clause, context, fold)? {
            compatible.push((clause, found, choice));
        }
    }
    let clauses: Vec<_> = compatible.iter().map(|(clause, ..)| *clause).collect();
    compatible.sort_by_cached_key(|(clause, found, _)| {
        let is_outdone = clauses.iter().any(|other| is_strict_subset(clause, other));
        Reverse(if is_outdone { 0 } else { found.score })
    });
    let mut dynamic = Vec::new();
    for (_, found, choice) in compatible {
        match found.condition {
            Some(condition) => dynamic.push((condition, choice)),
            None => return Ok(Selection { dynamic, otherwise: choice }),
        }
    }
    Ok(Selection { dynamic, otherwise })
}

fn is_strict_subset(small: &Clause<Expr>, large: &Clause<Expr>) -> bool {
    is_subset(small, large) && !is_subset(large, small)
}

fn is_subset(small: &Clause<Expr>, large: &Clause<Expr>) -> bool {
    let covers = |large: &Selector<Expr>, small: &Selector<Expr>| {
        let is_listed = |property| large.properties.iter().any(|each| is_same(each, property));
        large.name == small.name && small.properties.iter().all(is_listed)
    };
    small.selectors().all(|(set, selector)| {
        large.selectors().any(|(other_set, other)| set == other_set && covers(other, selector))
    })
}

fn is_same(first: &Argument<Expr>, second: &Argument<Expr>) -> bool {
    match (first, second) {
        (Argument::Expr(first), Argument::Expr(second)) => first.text == second.text,
        (Argument::Clause(first), Argument::Clause(second)) => first.kind == second.kind,
        _ => first == second,
    }
}
