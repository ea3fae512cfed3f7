//! The `rex` command. Files, processes and the terminal belong to this crate, and OpenMP does not.
//!
//! A [`Project`] says what to work on. [`translate`] does so in memory, [`output`] writes the
//! result, [`compile`] drives the [`toolchain`] over it, and [`batch`] ties these together.

mod batch;
mod cli;
mod compile;
mod dump;
mod error;
mod loader;
mod output;
mod process;
mod project;
mod report;
mod run;
mod terminal;
mod toolchain;
mod translate;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command, Emit};
use compile::Goal;
use error::{Error, Result};
use project::Project;
use terminal::{Terminal, Verbosity};
use toolchain::Toolchain;

/// The frontends recurse as deeply as their limits on nesting allow.
const STACK_BYTES: usize = 256 << 20;

/// What every step of a run shares.
pub struct Session<'a> {
    project: &'a Project,
    tools: Toolchain<'a>,
    files: loader::Files,
    terminal: Terminal,
}

fn main() -> ExitCode {
    let command = Cli::parse().command;
    let terminal = Terminal::new(match command.common() {
        options if options.quiet => Verbosity::Quiet,
        options if options.verbose => Verbosity::Verbose,
        _ => Verbosity::Normal,
    });
    match start(&command, terminal) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal.error(&error);
            error.status().into()
        }
    }
}

fn start(command: &Command, terminal: Terminal) -> Result<()> {
    let options = command.common();
    let project = &Project::open(options)?;
    let tools = Toolchain::new(project, terminal);
    let session = Session { project, tools, files: loader::Files::new(&project.root), terminal };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.jobs.map_or(0, usize::from))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::setup(format!("cannot start threads: {error}")))?;
    pool.install(|| execute(&session, command))
}

fn execute(session: &Session, command: &Command) -> Result<()> {
    match command {
        Command::Batch { emit, .. } => {
            let goal = if *emit == Emit::Sources { Goal::Sources } else { Goal::Cubins };
            batch::build(session, goal).map(drop)
        }
        Command::Build { simulator, .. } => {
            let goal = if *simulator { Goal::Simulation } else { Goal::Programs };
            for program in batch::build(session, goal)? {
                session.terminal.note(&format!("built {}", program.executable.display()));
            }
            Ok(())
        }
        Command::Run { launch, .. } => run::run(session, launch),
        Command::Check { .. } => batch::conclude(session, &batch::translate(session)?),
        Command::Dump { phase, .. } => dump::dump(session, *phase),
    }
}
