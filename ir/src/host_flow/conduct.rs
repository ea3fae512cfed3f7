//! What a call means for work that its caller has left queued on a device.
//!
//! Each file gives the [`Traits`] of its routines, which depend on no other file's. [`conducts`]
//! follows the calls between them, for one file as for a whole program.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Footprint, Footprints};

/// A routine that has none may reveal, so its caller waits first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Conduct {
    /// Neither it nor anything that it calls reveals or has a device construct.
    Quiet,
    /// It waits before it reveals. It may return with work queued, if its caller expects that.
    Aware,
}

/// By the routines' link names.
pub type Conducts = BTreeMap<String, Conduct>;

/// What a routine's own statements do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Traits {
    /// It has a device construct.
    pub launches: bool,
    /// It reveals, or calls a routine that has no name.
    pub reveals: bool,
    /// It has the points that an aware routine needs.
    pub is_capable: bool,
    pub callees: BTreeSet<String>,
}

/// The routines that are safe to call with work queued, as far as one file is concerned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Promises {
    /// Those of other files that it relies on.
    pub assumed: Conducts,
    /// Its own routines, each with whether it is safe.
    pub kept: BTreeMap<String, bool>,
    /// The footprints that it relies on, and those of its own routines.
    pub assumed_footprints: Footprints,
    pub footprints: Footprints,
}

/// The conduct of these routines, given that of some others.
pub fn conducts(traits: &BTreeMap<String, Traits>, others: &Conducts) -> Conducts {
    let mut callers: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (name, own) in traits {
        own.callees.iter().for_each(|callee| callers.entry(callee).or_default().push(name));
    }
    let spread = |starts: &dyn Fn(&Traits) -> bool, passes: &dyn Fn(&Traits) -> bool| {
        let first = traits.iter().filter(|(_, it)| starts(it));
        let (mut pending, mut reached) =
            (Vec::from_iter(first.map(|(name, _)| name.as_str())), BTreeSet::new());
        while let Some(name) = pending.pop() {
            if passes(&traits[name]) && reached.insert(name) {
                pending.extend(callers.get(name).into_iter().flatten());
            }
        }
        reached
    };
    let calls_other = |own: &Traits, test: fn(Option<&Conduct>) -> bool| {
        own.callees.iter().any(|it| !traits.contains_key(it) && test(others.get(it)))
    };
    let aware = spread(
        &|it| it.launches || calls_other(it, |other| other == Some(&Conduct::Aware)),
        &|it| it.is_capable,
    );
    let loud = spread(
        &|it| it.launches || it.reveals || calls_other(it, |other| other != Some(&Conduct::Quiet)),
        &|_| true,
    );
    let conduct = |name: &String| match () {
        () if aware.contains(name.as_str()) => Some((name.clone(), Conduct::Aware)),
        () if loud.contains(name.as_str()) => None,
        () => Some((name.clone(), Conduct::Quiet)),
    };
    traits.keys().filter_map(conduct).collect()
}

impl Promises {
    /// A routine that one of these files relies on, and that they do not all define as safe.
    pub fn broken<'a>(all: &[&'a Promises]) -> Option<&'a str> {
        let mut is_safe = BTreeMap::new();
        for (name, kept) in all.iter().flat_map(|it| &it.kept) {
            *is_safe.entry(name).or_insert(true) &= kept;
        }
        let mut assumed = all.iter().flat_map(|it| it.assumed.keys());
        let is_borne_out = |name: &String, assumed: &Footprint| {
            let definers = all.iter().filter(|it| it.kept.contains_key(name));
            let mut own = definers.map(|it| it.footprints.get(name));
            own.all(|it| it.is_some_and(|it| it.bears_out(assumed)))
        };
        let mut footprints = all.iter().flat_map(|it| &it.assumed_footprints);
        let touching = footprints.find(|it| !is_borne_out(it.0, it.1)).map(|it| it.0);
        assumed.find(|name| is_safe.get(name) != Some(&true)).or(touching).map(String::as_str)
    }
}
