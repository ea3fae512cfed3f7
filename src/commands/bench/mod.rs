//! `rex bench` and `rex measure`: rex against the native compilers, on the same programs.
//!
//! [`prepare`] builds every variant into a folder that can move to another machine, and describes
//! it in a [`Record`]. [`measure`] runs them on a GPU and adds their times to the record, which
//! [`table`] and [`chart`] show.

mod chart;
mod execute;
mod measure;
mod native;
mod prepare;
mod record;
mod settings;
mod statistics;
mod symbol;
mod table;

use std::fs;
use std::path::Path;

pub use settings::{MeasureOptions, Options, Table};

use record::{Compiler, Record, Status};

use crate::Session;
use crate::commands::verify;
use crate::error::{Error, IoContext, Result};
use crate::output::whole;
use crate::pipeline::batch;
use crate::pipeline::compile::Goal;
use crate::terminal::{self, Terminal};
use crate::toolchain::probe::card;
use crate::toolchain::process;

/// The name of the prepared folder in the output folder, and of the results without extensions.
const NAME: &str = "rex-bench";
const PLAN: &str = "plan.json";

pub fn bench(session: &Session, options: &Options) -> Result<()> {
    let terminal = session.terminal;
    let card = card(terminal).filter(|_| !options.prepare && !session.tools.gpus().is_empty());
    let simulate = card.is_none() && !options.prepare;
    let goal = if simulate { Goal::Simulation } else { Goal::Programs };
    batch::build_then(session, goal, |folder, batch| {
        let (groups, built) = (&batch.groups[..], batch.built);
        let mut record = prepare::prepare(session, options, folder, groups, built)?;
        let origin = groups.first().map_or(folder.path(), verify::origin);
        folder.write(&Path::new(NAME).join(PLAN), origin, &record.to_json()?)?;
        let prepared = folder.path().join(NAME);
        match card {
            Some(card) => measure::measure(&mut record, &prepared, card, &options.runs, terminal)?,
            None if simulate => terminal.note("no GPU found, so these are counts and not times"),
            None => terminal.note(&format!("`rex measure` can now time `{}`", prepared.display())),
        }
        let write = |name: &Path, bytes: &[u8]| folder.write(name, origin, bytes).map(drop);
        publish(&record, folder.path(), write, terminal)
    })
}

pub fn measure_prepared(options: &MeasureOptions, terminal: Terminal) -> Result<()> {
    let prepared = options.folder.canonicalize().context("open", &options.folder)?;
    let mut record = Record::read(&prepared.join(PLAN))?;
    if let Some(launcher) = &options.launcher {
        record.contract.launcher = process::launcher(launcher)?;
    }
    for comparison in record.comparisons.iter_mut().filter(|_| !options.arguments.is_empty()) {
        comparison.arguments = options.arguments.clone();
    }
    let help = "check the NVIDIA driver with nvidia-smi; the simulator says nothing about speed";
    let card = card(terminal).ok_or_else(|| Error::setup("no GPU found").help(help))?;
    let out = options.out.as_ref().unwrap_or(&prepared);
    fs::create_dir_all(out).context("create", out)?;
    measure::measure(&mut record, &prepared, card, &options.runs, terminal)?;
    publish(&record, out, |name, bytes| whole::replace(&out.join(name), bytes), terminal)
}

/// Prints the table and writes the results. It fails if one of rex's own programs did.
fn publish(
    record: &Record,
    out: &Path,
    write: impl Fn(&Path, &[u8]) -> Result<()>,
    terminal: Terminal,
) -> Result<()> {
    let text = table::print(record);
    let files = [
        ("txt", text.clone().into_bytes()),
        ("json", record.to_json()?),
        ("svg", chart::draw(record).into_bytes()),
    ];
    for (extension, bytes) in files {
        write(&Path::new(NAME).with_extension(extension), &bytes)?;
    }
    terminal::print(text)?;
    terminal.note(&format!("wrote {}.txt, .json and .svg", out.join(NAME).display()));
    let mut variants = record.comparisons.iter().flat_map(|comparison| &comparison.variants);
    let failed = variants.any(|it| {
        it.compiler == Compiler::Rex && matches!(it.status, Status::Failed | Status::Unverified)
    });
    if failed { Err(Error::Shown(1)) } else { Ok(()) }
}
