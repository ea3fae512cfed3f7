//! The vocabulary of OpenMP 3.0 to 6.0 and OpenACC 3.3: which directives, clauses and keywords
//! exist, what their arguments look like, and what is allowed where. Parsers, checks and printers
//! all read it.

mod acc_shapes;
mod clause;
mod keyword;
mod leaf;
mod meaning;
mod selector;
mod standard;

pub mod shape;

pub use clause::*;
pub use keyword::*;
pub use leaf::*;
pub use meaning::*;
pub use selector::*;
pub use standard::*;

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = (word.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= limit)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate))
        .filter(|(distance, _)| *distance <= limit)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Names as a message lists them: "`a`, `b` or `c`".
pub fn alternatives<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}
