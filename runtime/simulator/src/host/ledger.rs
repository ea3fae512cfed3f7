//! Adds up the driver's calls by construct and variable.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rex_profile::Line;
use rex_profile::host::{
    Calls, Construct, Host, Kind, Launches, MapType, Role, Transfers, Variable, Waste, Wasted,
};

use super::{Direction, is_profiled};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: Option<Line>,
    pub kind: Kind,
}

/// A variable, as a construct lists it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listing {
    pub role: Role,
    pub name: Arc<str>,
    pub map_type: Option<MapType>,
    pub implicit: bool,
    pub always: bool,
}

impl Listing {
    pub fn unlisted(role: Role, name: Option<Arc<str>>) -> Self {
        Self {
            role,
            name: name.unwrap_or_default(),
            map_type: None,
            implicit: false,
            always: false,
        }
    }
}

#[derive(Default)]
pub struct Page {
    pub executions: u64,
    pub calls: Calls,
    pub kernels: BTreeMap<String, u64>,
    variables: BTreeMap<Listing, Entry>,
}

#[derive(Default)]
struct Entry {
    mappings: u64,
    to_device: Transfers,
    to_host: Transfers,
    wasted: BTreeMap<Waste, Transfers>,
}

static PAGES: Mutex<BTreeMap<Arc<Place>, Page>> = Mutex::new(BTreeMap::new());

/// Does nothing unless there is a profile.
pub fn write(place: &Arc<Place>, change: impl FnOnce(&mut Page)) {
    if is_profiled() {
        let mut pages = PAGES.lock().unwrap_or_else(PoisonError::into_inner);
        change(pages.entry(place.clone()).or_default());
    }
}

/// One variable of one construct.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub(super) place: Arc<Place>,
    pub(super) listing: Listing,
    /// It is for bytes that have gone in one copy with others of the variable.
    pub(super) is_joined: bool,
}

fn one_copy(bytes: usize) -> Transfers {
    Transfers { copies: 1, bytes: bytes as u64 }
}

impl Account {
    fn write(&self, change: impl FnOnce(&mut Entry)) {
        write(&self.place, |page| change(page.variables.entry(self.listing.clone()).or_default()));
    }

    pub(super) fn open(&self) {
        self.write(|_| {});
    }

    pub(super) fn add_mapping(&self) {
        self.write(|entry| entry.mappings += 1);
    }

    pub(super) fn add_copy(&self, direction: Direction, bytes: usize) {
        self.write(|entry| match direction {
            Direction::ToDevice => entry.to_device += one_copy(bytes),
            Direction::ToHost => entry.to_host += one_copy(bytes),
        });
    }

    pub(super) fn add_waste(&self, waste: Waste, bytes: usize) {
        self.write(|entry| {
            let sum = entry.wasted.entry(waste).or_default();
            let copies = u64::from(!self.is_joined || sum.copies == 0);
            *sum += Transfers { copies, ..one_copy(bytes) };
        });
    }
}

pub fn finish() -> Host {
    let pages = std::mem::take(&mut *PAGES.lock().unwrap_or_else(PoisonError::into_inner));
    let mut host = Host::default();
    for (place, Page { executions, calls, kernels, variables }) in pages {
        host.totals += calls;
        let kernels = kernels.into_iter().map(|(kernel, launches)| Launches { kernel, launches });
        host.constructs.push(Construct {
            line: place.line.clone(),
            kind: place.kind,
            executions,
            calls,
            kernels: kernels.collect(),
            variables: variables.into_iter().map(variable).collect(),
        });
    }
    host
}

fn variable((listing, entry): (Listing, Entry)) -> Variable {
    let Listing { role, name, map_type, implicit, always } = listing;
    let Entry { mappings, to_device, to_host, wasted } = entry;
    let wasted = wasted.into_iter().map(|(waste, transfers)| Wasted { waste, transfers }).collect();
    let name = name.to_string();
    Variable { name, role, map_type, implicit, always, mappings, to_device, to_host, wasted }
}
