//! Groups errors by cause: the same message, whatever names it quotes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::report::{File, Region, Status};

#[derive(Debug, Default)]
pub struct Cause<'a> {
    pattern: String,
    pub code: &'a str,
    /// Only if all its errors give the same.
    pub help: Option<&'a str>,
    pub messages: BTreeSet<&'a str>,
    /// How many regions it is the first obstacle to.
    pub regions: usize,
    pub files: usize,
}

impl Cause<'_> {
    pub fn title(&self) -> &str {
        self.messages.first().filter(|_| self.messages.len() == 1).unwrap_or(&self.pattern.as_str())
    }
}

/// The worst comes first.
pub fn of(files: &[File]) -> Vec<Cause<'_>> {
    let mut causes = BTreeMap::new();
    for file in files {
        let mut seen = BTreeSet::new();
        for error in file.diagnostics.iter().filter(|it| it.severity == "error") {
            let (pattern, help) = (pattern(&error.message), error.help.as_deref());
            let new =
                Cause { pattern: pattern.clone(), code: error.code, help, ..Cause::default() };
            let cause = causes.entry(pattern.clone()).or_insert(new);
            cause.messages.insert(&error.message);
            cause.help = cause.help.filter(|_| cause.help == help);
            cause.files += usize::from(seen.insert(pattern));
        }
        for reason in file.regions.iter().filter_map(reason) {
            causes.entry(pattern(reason)).and_modify(|cause| cause.regions += 1);
        }
    }
    let mut causes = Vec::from_iter(causes.into_values());
    causes.sort_by_key(|cause| Reverse((cause.regions, cause.files)));
    causes
}

pub fn reason(region: &Region) -> Option<&str> {
    match &region.status {
        Status::Refused { reason } => Some(reason),
        Status::Kernel { .. } | Status::Data => None,
    }
}

pub fn index(causes: &[Cause], message: &str) -> Option<usize> {
    causes.iter().position(|cause| cause.messages.contains(message))
}

fn pattern(message: &str) -> String {
    Vec::from_iter(message.split('`').step_by(2)).join("`…`")
}

#[cfg(test)]
mod tests {
    #[test]
    fn quoted_names_do_not_make_another_cause() {
        assert_eq!(super::pattern("`a` calls `b(1)`, twice"), "`…` calls `…`, twice");
    }
}
