//! Adds up the files that a run's processes leave on the simulator.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use rex_profile::host::{self, Calls, Waste};
use rex_profile::{Line, Process, kernel};
use tempfile::TempDir;

use super::{
    Behaviour, Construct, Evidence, Hints, Kernel, Profile, Seconds, Shape, Site, Totals, findings,
    model,
};
use crate::error::{Error, IoContext, Result};
use crate::project::loader;
use crate::report::Place;

/// The folder in which the processes of one command leave their counts.
pub struct Recording(TempDir);

impl Recording {
    pub fn of(command: &mut Command) -> Result<Self> {
        let folder = tempfile::tempdir().context("create", &std::env::temp_dir())?;
        command.env(rex_profile::DIRECTORY_VARIABLE, folder.path());
        Ok(Self(folder))
    }

    /// `None` if no process launched or copied anything. Files are named from `root`.
    pub fn read(self, root: &Path, hints: &Hints) -> Result<Option<Profile>> {
        let folder = self.0.path();
        let mut processes = Vec::new();
        for entry in folder.read_dir().context("open", folder)? {
            let path = entry.context("read", folder)?.path();
            if path.extension().is_some_and(|it| it == rex_profile::EXTENSION) {
                let process = Process::parse(&fs::read(&path).context("read", &path)?);
                processes.push(process.map_err(|error| Error::setup(error.to_string()))?);
            }
        }
        let is_used =
            processes.iter().any(|it| it.host.totals.launches + it.host.totals.copies > 0);
        Ok(is_used.then(|| profile(processes, root, hints)))
    }
}

fn profile(processes: Vec<Process>, root: &Path, hints: &Hints) -> Profile {
    let count = processes.len();
    let (kernels, hosts): (Vec<_>, Vec<_>) =
        processes.into_iter().map(|it| (it.kernels, it.host.constructs)).unzip();
    let kernels = merge(kernels.concat(), |it| it.name.clone(), add_kernel);
    let kernels = Vec::from_iter(kernels.into_iter().filter_map(|it| kernel(it, root)));
    let constructs = merge(hosts.concat(), |it| (it.line.clone(), it.kind), add_construct);
    let mut constructs = Vec::from_iter(constructs.into_iter().map(|it| construct(it, root)));
    constructs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));

    let mut totals = Calls::default();
    constructs.iter().for_each(|it| totals += it.calls);
    let seconds = Seconds {
        kernels: kernels.iter().fold(0.0, |sum, it| sum + it.seconds),
        transfers: model::transfers(totals.copies, totals.bytes_to_device + totals.bytes_to_host),
        calls: Some(model::calls(&totals)),
    };
    let mut profile = Profile::new(seconds, Totals::Counted(totals), kernels);
    profile.findings = findings::of(&profile.kernels, &constructs, hints);
    Profile { processes: Some(count), constructs, ..profile }
}

/// One item for each key, in the keys' order.
fn merge<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, T)) -> Vec<T> {
    let mut merged = BTreeMap::new();
    for item in items {
        match merged.get_mut(&key(&item)) {
            Some(sum) => add(sum, item),
            None => drop(merged.insert(key(&item), item)),
        }
    }
    merged.into_values().collect()
}

fn add_kernel(sum: &mut kernel::Kernel, other: kernel::Kernel) {
    sum.shapes.extend(other.shapes);
    sum.sites.extend(other.sites);
}

fn add_construct(sum: &mut host::Construct, other: host::Construct) {
    sum.executions += other.executions;
    sum.calls += other.calls;
    sum.variables.extend(other.variables);
}

fn add_variable(sum: &mut host::Variable, other: host::Variable) {
    sum.mappings += other.mappings;
    sum.to_device += other.to_device;
    sum.to_host += other.to_host;
    sum.wasted.extend(other.wasted);
}

fn place(line: Option<Line>, root: &Path) -> Option<Place> {
    line.map(|Line { file, line }| Place { file: loader::name(root, &file), line })
}

/// A variable of the CUDA file has its symbol for a name.
fn demangled(name: String) -> String {
    let symbol = cpp_demangle::Symbol::new(&name).ok().filter(|_| name.starts_with("_Z"));
    symbol.map(|it| it.to_string().replace("rex_program::", "")).unwrap_or(name)
}

fn kernel(raw: kernel::Kernel, root: &Path) -> Option<Kernel> {
    let counts = raw.counts();
    let shapes = merge(raw.shapes, |it| (it.grid, it.block), |sum, it| sum.counts += it.counts);
    let mut shapes = Vec::from_iter(shapes.iter().map(|shape| {
        let (seconds, limit) = model::launches(shape);
        let kernel::Shape { grid, block, occupancy, counts, .. } = *shape;
        Shape { grid, block, occupancy, seconds, limit, counts }
    }));
    shapes.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));

    let sites = raw.sites.into_iter().map(|site| Site {
        place: place(site.place.original, root),
        variable: site.target.and_then(|it| it.name).map(demangled),
        action: site.action,
        space: site.space,
        traffic: site.traffic,
    });
    let key = |it: &Site| (it.place.clone(), it.variable.clone(), it.action, it.space);
    let mut sites = merge(sites.collect(), key, |sum, it| sum.traffic += it.traffic);
    sites.sort_by_key(|it| Reverse((it.needless_sectors(), it.traffic.accesses)));

    let seconds = shapes.iter().map(|it| it.seconds).reduce(|a, b| a + b)?;
    let evidence = Evidence::Counted(Box::new(Behaviour {
        parallelism: counts.parallelism(),
        active_lanes: counts.active_lanes(),
        counts,
        registers: raw.registers,
        frame_bytes: raw.frame_bytes,
        shared_bytes: raw.shared_bytes,
        shapes,
        sites,
    }));
    Some(Kernel { name: raw.name, place: place(raw.place.original, root), seconds, evidence })
}

fn construct(raw: host::Construct, root: &Path) -> Construct {
    let host::Construct { line, kind, executions, calls, variables, .. } = raw;
    let key = |it: &host::Variable| (it.role, it.name.clone(), it.map_type, it.implicit, it.always);
    let mut variables = merge(variables, key, add_variable);
    for variable in &mut variables {
        for wasted in &mut variable.wasted {
            if let Waste::SentAgain { last_moved: Some(line), .. } = &mut wasted.waste {
                line.file = loader::name(root, &line.file).into();
            }
        }
        let wasted = std::mem::take(&mut variable.wasted);
        variable.wasted = merge(wasted, |it| it.waste.clone(), |a, b| a.transfers += b.transfers);
    }
    let bytes = calls.bytes_to_device + calls.bytes_to_host;
    let seconds = model::transfers(calls.copies, bytes) + model::calls(&calls);
    Construct { place: place(line, root), kind, seconds, executions, calls, variables }
}
