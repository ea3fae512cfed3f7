//! The restrictions on one directive, beyond those that the vocabulary states.

use std::collections::HashMap;

use super::LEVELS;
use super::redundancy::identity;
use crate::directives::syntax::Expr;
use crate::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Operator};
use crate::{Code, Diagnostic, Language};

/// A launch has gangs in this many dimensions at most.
const GANG_DIMENSIONS: usize = 3;

pub fn errors(directive: &Directive<Expr>, language: Language) -> Vec<Diagnostic> {
    let of_clauses = directive.clauses.iter().filter_map(|clause| {
        let message = wrong_argument(clause, language)?;
        Some(Diagnostic::error(Code::Clause, clause.span, message))
    });
    of_clauses.chain(level_in_order(directive, language)).chain(reduced_twice(directive)).collect()
}

fn wrong_argument(clause: &Clause<Expr>, language: Language) -> Option<String> {
    let name = clause.kind.name(language);
    let number = |value: Option<&Expr>| value?.text.parse::<usize>().ok();
    let main = &clause.arguments.main;
    match clause.kind {
        ClauseKind::Collapse if number(clause.value()) == Some(0) => {
            Some(format!("`{name}` needs a value of at least 1"))
        }
        ClauseKind::NumGangs if main.len() > GANG_DIMENSIONS => {
            Some(format!("`{name}` takes at most {GANG_DIMENSIONS} values"))
        }
        ClauseKind::Gang => {
            let label = |argument: &Argument<Expr>| match argument {
                Argument::Labelled(label, _) => *label,
                _ => Keyword::Num,
            };
            let mut labels = std::collections::HashSet::new();
            if let Some(again) = main.iter().map(label).find(|label| !labels.insert(*label)) {
                return Some(format!("`{name}` has two `{}` arguments", again.name()));
            }
            let dimension = number(clause.labelled(Keyword::Dim))?;
            (!(1..=GANG_DIMENSIONS).contains(&dimension)).then(|| "`dim` is 1, 2 or 3".to_owned())
        }
        ClauseKind::Reduction => match clause.arguments.operator()? {
            Operator::Named(operator) => Some(format!("OpenACC has no `{operator}` reduction")),
            _ => None,
        },
        _ => None,
    }
}

fn level_in_order(directive: &Directive<Expr>, language: Language) -> Option<Diagnostic> {
    let seq = directive.clause(ClauseKind::Seq)?;
    let level = directive.clauses.iter().find(|clause| LEVELS.contains(&clause.kind))?;
    let message = format!("`{}` cannot be used with `seq`", level.kind.name(language));
    let error = Diagnostic::error(Code::Clause, level.span, message);
    Some(error.label(seq.span, "it conflicts with this"))
}

fn reduced_twice(directive: &Directive<Expr>) -> impl Iterator<Item = Diagnostic> {
    let mut seen = HashMap::new();
    directive.items(ClauseKind::Reduction).filter_map(move |item| {
        let first = seen.insert(identity(item), item.span)?;
        let message = format!("`{}` is in two reductions", item.text);
        Some(Diagnostic::error(Code::Clause, item.span, message).label(first, "it is already here"))
    })
}
