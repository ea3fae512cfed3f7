//! `rex-profile.json`: what a run did on the device, and where its time would go. See
//! `docs/profile.md`.
//!
//! [`counted`] adds up what the simulator left, the [`model`] gives each part a time, and
//! [`findings`] says which parts could be faster. On a GPU the times are measured instead.

mod counted;
mod findings;
mod hints;
mod model;
pub mod table;

use rex_profile::host::{self, Calls};
use rex_profile::kernel::{Action, Counts, Space, Traffic};
use serde::Serialize;

pub use counted::Recording;
pub use findings::Finding;
pub use hints::Hints;
pub use model::Limit;

use crate::report::Place;
use crate::toolchain::probe::Times;

pub const FILE_NAME: &str = "rex-profile.json";
/// Rises when a field is removed or changes its meaning.
const VERSION: u32 = 1;

/// Its lists start with what takes longest.
#[derive(Debug, Serialize)]
pub struct Profile {
    format: &'static str,
    version: u32,
    rex: &'static str,
    /// The GPU that the times were measured on. Without one they are estimates.
    pub card: Option<String>,
    pub processes: Option<usize>,
    pub seconds: Seconds,
    pub totals: Totals,
    pub kernels: Vec<Kernel>,
    pub constructs: Vec<Construct>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seconds {
    pub kernels: f64,
    pub transfers: f64,
    /// Launches, waits and allocations. They are not measured.
    pub calls: Option<f64>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Totals {
    Counted(Calls),
    Measured { launches: u64, copies: u64, bytes_to_device: u64, bytes_to_host: u64 },
}

#[derive(Debug, Serialize)]
pub struct Kernel {
    pub name: String,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub seconds: f64,
    #[serde(flatten)]
    pub evidence: Evidence,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Evidence {
    Counted(Box<Behaviour>),
    Measured { launches: u64 },
}

/// What the simulator saw a kernel do.
#[derive(Debug, Serialize)]
pub struct Behaviour {
    pub parallelism: f64,
    pub active_lanes: f64,
    #[serde(flatten)]
    pub counts: Counts,
    pub registers: u32,
    pub frame_bytes: u32,
    pub shared_bytes: u32,
    /// Never empty.
    pub shapes: Vec<Shape>,
    /// Those that touch the most needless sectors come first.
    pub sites: Vec<Site>,
}

/// The launches of a kernel that had one grid and block.
#[derive(Debug, Serialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub occupancy: f64,
    pub seconds: f64,
    pub limit: Limit,
    #[serde(flatten)]
    pub counts: Counts,
}

/// A line's reads, writes or atomics of one variable.
#[derive(Debug, Serialize)]
pub struct Site {
    #[serde(flatten)]
    pub place: Option<Place>,
    pub variable: Option<String>,
    pub action: Action,
    pub space: Space,
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// What the host asked of the device at one line.
#[derive(Debug, Serialize)]
pub struct Construct {
    #[serde(flatten)]
    pub place: Option<Place>,
    pub kind: host::Kind,
    /// Without its kernel's.
    pub seconds: f64,
    pub executions: u64,
    #[serde(flatten)]
    pub calls: Calls,
    pub variables: Vec<host::Variable>,
}

impl Profile {
    fn new(seconds: Seconds, totals: Totals, mut kernels: Vec<Kernel>) -> Self {
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Self {
            format: "rex-profile",
            version: VERSION,
            rex: env!("CARGO_PKG_VERSION"),
            card: None,
            processes: None,
            seconds,
            totals,
            kernels,
            constructs: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub fn measured(card: String, times: Times, hints: &Hints) -> Self {
        let Times { kernels, copies, bytes_to_device, bytes_to_host } = times;
        let seconds = Seconds {
            kernels: kernels.values().fold(0.0, |sum, it| sum + it.seconds),
            transfers: copies.seconds,
            calls: None,
        };
        let launches = kernels.values().map(|it| it.count).sum();
        let totals =
            Totals::Measured { launches, copies: copies.count, bytes_to_device, bytes_to_host };
        let kernels = kernels.into_iter().map(|(name, tally)| {
            let place = hints.get(&name).map(|it| it.place.clone());
            let evidence = Evidence::Measured { launches: tally.count };
            Kernel { name, place, seconds: tally.seconds, evidence }
        });
        Self { card: Some(card), ..Self::new(seconds, totals, kernels.collect()) }
    }
}

impl Seconds {
    pub fn total(self) -> f64 {
        self.kernels + self.transfers + self.calls.unwrap_or(0.0)
    }
}

impl Kernel {
    pub fn behaviour(&self) -> Option<&Behaviour> {
        match &self.evidence {
            Evidence::Counted(behaviour) => Some(behaviour),
            Evidence::Measured { .. } => None,
        }
    }

    pub fn launches(&self) -> u64 {
        match &self.evidence {
            Evidence::Counted(behaviour) => behaviour.counts.launches,
            Evidence::Measured { launches } => *launches,
        }
    }
}

impl Site {
    pub fn needless_sectors(&self) -> u64 {
        self.traffic.sectors.saturating_sub(self.traffic.ideal_sectors)
    }
}

/// How many blocks a grid has, or threads a block.
fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}
