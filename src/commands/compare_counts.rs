//! `rex compare-counts`: holds the simulator's counts to a GPU's, as Nsight Compute read them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Deserialize;

use crate::error::{Error, IoContext, Result};
use crate::report::text::{self, Side, number};
use crate::terminal;

#[derive(Debug, Args)]
pub struct Options {
    /// A rex-profile.json from the simulator
    profile: PathBuf,
    /// What `ncu --csv` wrote for the same run
    log: PathBuf,
}

#[derive(Deserialize)]
struct Profile {
    kernels: Vec<Kernel>,
}

#[derive(Default, Deserialize)]
struct Kernel {
    name: String,
    launches: u64,
    threads: u64,
    requests: u64,
    sectors: u64,
}

#[derive(Deserialize)]
struct Row {
    #[serde(rename = "ID")]
    launch: String,
    #[serde(rename = "Kernel Name")]
    kernel: String,
    #[serde(rename = "Metric Name")]
    metric: String,
    #[serde(rename = "Metric Value")]
    value: String,
}

pub fn compare(Options { profile, log }: &Options) -> Result<()> {
    let damaged = |path: &Path, error: &dyn std::error::Error| {
        Error::setup(format!("cannot read `{}`: {error}", path.display()))
    };
    let simulated: Profile = serde_json::from_slice(&fs::read(profile).context("read", profile)?)
        .map_err(|error| damaged(profile, &error))?;
    let measured =
        measured(&fs::read(log).context("read", log)?).map_err(|it| damaged(log, &it))?;
    if measured.is_empty() {
        return Err(Error::setup(format!("`{}` has no counts", log.display())));
    }
    let counts = |it: &Kernel| [it.launches, it.threads, it.requests, it.sectors];
    let cell = |(ours, theirs): (u64, u64)| match ours == theirs {
        true => number(ours),
        false => format!("{} / {}", number(ours), number(theirs)),
    };
    let row = |kernel: &Kernel| {
        let theirs = measured.get(&kernel.name).map(counts).unwrap_or_default();
        let cells = counts(kernel).into_iter().zip(theirs).map(cell);
        Vec::from_iter([kernel.name.clone()].into_iter().chain(cells))
    };
    let heading =
        ["simulator / GPU, where they differ", "launches", "threads", "requests", "sectors"];
    let rows =
        [heading.map(String::from).to_vec()].into_iter().chain(simulated.kernels.iter().map(row));
    let side = |column| if column == 0 { Side::Left } else { Side::Right };
    let table = text::table(&Vec::from_iter(rows), side, " | ");
    terminal::print(table)
}

/// The log also has the profiler's own messages, which start with `==`.
fn measured(log: &[u8]) -> csv::Result<BTreeMap<String, Kernel>> {
    let (mut kernels, mut launches) = (BTreeMap::<_, Kernel>::new(), BTreeSet::new());
    for row in csv::ReaderBuilder::new().comment(Some(b'=')).from_reader(log).deserialize() {
        let Row { launch, kernel, metric, value } = row?;
        let name = kernel.split('(').next().unwrap_or_default().to_owned();
        let kernel = kernels.entry(name).or_default();
        kernel.launches += u64::from(launches.insert(launch));
        let sum = match metric.as_str() {
            "launch__thread_count" => &mut kernel.threads,
            it if it.starts_with("l1tex__t_requests_pipe_lsu_mem_global_op_") => {
                &mut kernel.requests
            }
            it if it.starts_with("l1tex__t_sectors_pipe_lsu_mem_global_op_") => &mut kernel.sectors,
            _ => continue,
        };
        *sum += value.replace(',', "").parse::<f64>().unwrap_or_default() as u64;
    }
    Ok(kernels)
}
