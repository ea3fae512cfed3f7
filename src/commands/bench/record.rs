//! What was built and what was measured. This is the format of the plan and of the results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::statistics::Summary;
use crate::error::{Error, IoContext, Result};
use crate::project::Engine;
use crate::report::text::distinct;

pub const FORMAT: &str = "rex-bench";
/// Rises when a field is removed or changes its meaning.
pub const VERSION: u32 = 1;

/// Paths start at the prepared folder, except those of `Contract::files`.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Record {
    pub format: String,
    pub version: u32,
    pub rex: String,
    pub architecture: String,
    /// The GPU, if anything was timed.
    pub card: Option<String>,
    pub contract: Contract,
    pub probe: Option<Probe>,
    pub comparisons: Vec<Comparison>,
}

/// How every variant is run and judged.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Contract {
    pub relative_tolerance: f64,
    pub absolute_tolerance: f64,
    pub ignore: Vec<String>,
    pub files: Vec<PathBuf>,
    pub stdin: Option<PathBuf>,
    pub launcher: Vec<String>,
}

/// The library that the CUDA driver loads to time kernels and copies, and the CUPTI that it uses.
#[derive(Debug, Deserialize, Serialize)]
pub struct Probe {
    pub library: PathBuf,
    pub cupti: PathBuf,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Comparison {
    pub arguments: Vec<String>,
    /// The untranslated program for the CPU, which decides when no two compilers agree.
    pub original: Option<PathBuf>,
    /// What the variants' results were held to.
    pub reference: Option<String>,
    /// The first is rex's, and ratios are to it.
    pub variants: Vec<Variant>,
}

/// One version of the program, built by one compiler.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Variant {
    pub name: String,
    pub compiler: Compiler,
    /// Only rex's variants have one.
    pub engine: Option<Engine>,
    /// What was built, and by which release of the compiler.
    pub description: String,
    pub status: Status,
    /// Why it has its status, or why a figure is missing.
    pub note: Option<String>,
    pub executable: PathBuf,
    pub kernels: Vec<KernelCounts>,
    /// The simulator's counters for a whole run.
    pub driver: BTreeMap<String, u64>,
    /// Empty unless it is verified.
    pub times: Vec<Timing>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    #[default]
    #[value(skip)]
    Rex,
    Nvcc,
    Clang,
    Gfortran,
    Gcc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Built,
    Absent,
    Skipped,
    /// It did not build, or a run of it did not end well.
    Failed,
    /// Its results differ from the reference, or there is none.
    Unverified,
    Verified,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct KernelCounts {
    /// The same in all variants.
    pub name: String,
    pub symbol: String,
    pub registers: u32,
    pub instructions: usize,
    /// `None` if recursion hides it.
    pub stack_bytes: Option<u32>,
    pub spills: usize,
    /// What it did in a run on the simulator, as `rex-profile.json` has it.
    #[serde(default)]
    pub simulated: Option<Simulated>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Simulated {
    pub launches: u64,
    pub parallelism: f64,
    pub active_lanes: f64,
    pub sectors: u64,
    pub ideal_sectors: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    /// A part of the program that works on resident data, by the program's own clock.
    Compute,
    /// The transfers of such a part, by the same clock.
    Transfer,
    /// All the launches of one kernel, by the GPU's clock.
    Kernel,
    /// A whole run.
    Total,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Timing {
    pub metric: Metric,
    pub name: String,
    #[serde(flatten)]
    pub seconds: Summary,
    /// What the program says that it moves in this time.
    pub bytes: Option<f64>,
    /// Its median over that of the comparison's first variant.
    pub ratio: Option<f64>,
    pub tie: bool,
}

impl Record {
    pub fn read(path: &Path) -> Result<Self> {
        let help = "`rex bench --prepare` makes a folder to measure, with this release of rex";
        let bytes = std::fs::read(path).context("read", path).map_err(|error| error.help(help))?;
        let record = serde_json::from_slice::<Self>(&bytes).ok();
        record.filter(|it| it.format == FORMAT && it.version == VERSION).ok_or_else(|| {
            let message = format!("`{}` is not a plan of version {VERSION}", path.display());
            Error::setup(message).help(help)
        })
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        let json = serde_json::to_string_pretty(self).map_err(|it| Error::setup(it.to_string()))?;
        Ok((json + "\n").into_bytes())
    }
}

impl Variant {
    pub fn set(&mut self, status: Status, note: impl Into<String>) {
        (self.status, self.note) = (status, Some(note.into()));
    }

    pub fn time(&self, metric: Metric, name: &str) -> Option<&Timing> {
        self.times.iter().find(|it| it.metric == metric && it.name == name)
    }

    pub fn kernel(&self, name: &str) -> Option<&KernelCounts> {
        self.kernels.iter().find(|it| it.name == name)
    }
}

impl Comparison {
    /// The names that any variant has a time for, in the order in which they first come.
    pub fn timed(&self, metric: Metric) -> Vec<&str> {
        let times = self.variants.iter().flat_map(|variant| &variant.times);
        distinct(times.filter(|it| it.metric == metric).map(|it| it.name.as_str()))
    }

    pub fn kernels(&self) -> Vec<&str> {
        let kernels = self.variants.iter().flat_map(|variant| &variant.kernels);
        distinct(kernels.map(|it| it.name.as_str()))
    }
}
