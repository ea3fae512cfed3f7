//! The losses that a change to the source could save.
//!
//! They are judged by what a kernel or construct does, and not by its time, so that a small test
//! case shows them. What any version must pay, such as a gather's sectors, is no finding.

mod kernels;
mod transfers;

use serde::Serialize;

use super::{Construct, Hints, Kernel};
use crate::report::Place;

/// How many variables or lines a message names.
const NAMED: usize = 4;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub kernel: Option<String>,
    pub variables: Vec<String>,
    /// The estimate for the kernel, or for the copies or calls, that it is about.
    pub seconds: f64,
    pub message: String,
    pub help: String,
    /// The other lines that it is about.
    pub related: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OneThread,
    OneBlock,
    IdleBlocks,
    IdleLanes,
    FewThreads,
    Strided,
    RepeatedStores,
    Descriptors,
    Stack,
    Heap,
    Contention,
    Power,
    SmallLaunches,
    SentAgain,
    NeverRead,
    BackUnchanged,
    SmallCopies,
}

impl Kind {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// The costliest come first.
pub fn of(kernels: &[Kernel], constructs: &[Construct], hints: &Hints) -> Vec<Finding> {
    let mut findings = Vec::from_iter(kernels.iter().flat_map(|it| kernels::of(it, hints)));
    findings.extend(transfers::of(constructs, hints));
    findings.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    findings
}

/// `a, b, c, d and 3 more`.
fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    match items.split_at_checked(NAMED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

fn quoted(names: &[String]) -> String {
    some_of(names.iter().map(|name| format!("`{name}`")))
}

fn is_component(name: &str, of: &str) -> bool {
    name.strip_prefix(of).is_some_and(|rest| ["%", ".", "->"].iter().any(|it| rest.starts_with(it)))
}
