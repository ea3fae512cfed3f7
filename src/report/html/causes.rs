//! Groups errors by cause: the same message, whatever names it quotes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::report::{File, Region, Status};

/// rex puts names between backquotes, and clang between apostrophes.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`[^`]*`|\B'[^']*'\B").expect("the pattern is valid"));

#[derive(Debug, Default)]
pub struct Cause<'a> {
    pattern: String,
    pub code: &'a str,
    /// Only if all its errors give the same.
    pub help: Option<&'a str>,
    /// With how many regions each is the first obstacle to.
    pub messages: BTreeMap<&'a str, usize>,
    pub files: usize,
}

impl Cause<'_> {
    pub fn title(&self) -> &str {
        let only = self.messages.keys().next().filter(|_| self.messages.len() == 1);
        only.copied().unwrap_or(&self.pattern)
    }

    pub fn regions(&self) -> usize {
        self.messages.values().sum()
    }

    /// What each message quotes, with its regions. The worst comes first.
    pub fn variants(&self) -> Vec<(String, usize)> {
        let names = |message| {
            let names = QUOTED.find_iter(message).map(|it| it.as_str().trim_matches(['`', '\'']));
            Vec::from_iter(names).join(" … ")
        };
        let mut variants = Vec::from_iter(self.messages.iter().map(|(it, n)| (names(it), *n)));
        variants.sort_by_key(|(_, regions)| Reverse(*regions));
        variants
    }
}

/// The worst comes first.
pub fn of(files: &[File]) -> Vec<Cause<'_>> {
    let mut causes = BTreeMap::new();
    // Several programs may share a file, and several files a region.
    let (mut seen, mut counted) = (BTreeSet::new(), BTreeSet::new());
    for file in files {
        for error in file.diagnostics.iter().filter(|it| it.severity == "error") {
            let (pattern, help) = (pattern(&error.message), error.help.as_deref());
            let new =
                Cause { pattern: pattern.clone(), code: error.code, help, ..Cause::default() };
            let cause = causes.entry(pattern.clone()).or_insert(new);
            cause.messages.entry(&error.message).or_default();
            cause.help = cause.help.filter(|_| cause.help == help);
            cause.files += usize::from(seen.insert((&file.path, pattern)));
        }
        let refused = file.regions.iter().filter_map(|it| Some((&it.place, reason(it)?)));
        for (_, reason) in refused.filter(|(place, _)| counted.insert(*place)) {
            causes
                .entry(pattern(reason))
                .and_modify(|cause| *cause.messages.entry(reason).or_default() += 1);
        }
    }
    let mut causes = Vec::from_iter(causes.into_values());
    causes.sort_by_key(|cause| Reverse((cause.regions(), cause.files)));
    causes
}

pub fn reason(region: &Region) -> Option<&str> {
    match &region.status {
        Status::Refused { reason } => Some(reason),
        Status::Kernel { .. } | Status::Data => None,
    }
}

pub fn index(causes: &[Cause], message: &str) -> Option<usize> {
    causes.iter().position(|cause| cause.messages.contains_key(message))
}

fn pattern(message: &str) -> String {
    QUOTED.replace_all(message, "`…`").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn quoted_names_do_not_make_another_cause() {
        assert_eq!(super::pattern("`a` calls `b(1)`, twice"), "`…` calls `…`, twice");
        assert_eq!(super::pattern("it's not 'x', it's 'y *'"), "it's not `…`, it's `…`");
    }
}
