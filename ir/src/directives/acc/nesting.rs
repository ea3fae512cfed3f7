//! Which constructs may stand inside which (OpenACC 3.3, sections 2.5 and 2.9).

use super::LEVELS;
use crate::directives::{ClauseKind, Directive, Keyword, Leaf, Position};
use crate::{Code, Diagnostic, Language};

/// [`check_nesting`](crate::directives::check_nesting) among OpenACC's constructs.
pub fn nesting_error<E, T>(
    directive: &Directive<E>,
    enclosing: &[&Directive<T>],
    language: Language,
) -> Option<Diagnostic> {
    if directive.position == Position::End {
        return None;
    }
    let region = enclosing.iter().find(|outer| outer.computes());
    // A `data` construct in device code can only say that its data is there.
    let is_of_host = directive.is_device_construct() && !directive.has_leaf(Leaf::AccData);
    let atomic = enclosing.iter().find(|outer| outer.is_atomic());
    let (outer, message) = match region.filter(|_| is_of_host).or(atomic) {
        Some(outer) => {
            let (name, outer_name) = (directive.name(language), outer.name(language));
            (outer, format!("`{name}` cannot be nested inside `{outer_name}`"))
        }
        // In `kernels` the levels are wishes, and in `serial` each has one member.
        None if region.is_some_and(|it| !it.has_leaf(Leaf::AccParallel)) => return None,
        None => enclosing.iter().rev().find_map(|outer| {
            let (inner, taken) = clash(directive, outer)?;
            let [inner, taken] = [inner, taken].map(|level| level.name(language));
            Some((outer, format!("a `{inner}` loop cannot be nested inside a `{taken}` loop")))
        })?,
    };
    let error = Diagnostic::error(Code::Structure, directive.span, message);
    Some(error.label(outer.span, "the enclosing construct"))
}

/// The outermost level of a loop and the innermost of one around it, if they are out of order.
fn clash<E, T>(inner: &Directive<E>, outer: &Directive<T>) -> Option<(ClauseKind, ClauseKind)> {
    if !inner.has_leaf(Leaf::AccLoop) {
        return None;
    }
    let first = LEVELS.iter().position(|level| inner.clause(*level).is_some())?;
    let last = LEVELS.iter().rposition(|level| outer.clause(*level).is_some())?;
    let has_dimension = outer.clauses.iter().any(|it| it.labelled(Keyword::Dim).is_some());
    let is_next_dimension = LEVELS[last] == ClauseKind::Gang && has_dimension;
    (first <= last && !is_next_dimension).then_some((LEVELS[first], LEVELS[last]))
}
