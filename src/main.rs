//! The `rex` command. Files, processes and the terminal belong to this crate, and OpenMP does not.
//!
//! A [`Project`] says what to work on. [`translate`] does so in memory, [`output`] writes the
//! result, [`compile`] drives the [`toolchain`] over it, and [`batch`] ties these together.

mod batch;
mod bench;
mod cli;
mod compile;
mod compiler_line;
mod doctor;
mod dump;
mod error;
mod html;
mod includes;
mod init;
mod loader;
mod output;
mod process;
mod project;
mod report;
mod run;
mod stand_in;
mod terminal;
mod toolchain;
mod translate;
mod tuning;
mod verify;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use cli::{Cli, Command, Emit, Invocation, MessageFormat, Utility};
use compile::Goal;
use compiler_line::Driver;
use error::{Error, IoContext, Result};
use project::{Project, Switches};
use terminal::{Format, Terminal, Verbosity};
use toolchain::Toolchain;

/// Syntax trees are many small objects, on which the C library's allocator spends a third of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The frontends recurse as deeply as their limits on nesting allow.
const STACK_BYTES: usize = 256 << 20;

/// What every step of a run shares.
pub struct Session<'a> {
    project: &'a Project,
    tools: Toolchain<'a>,
    files: loader::Files,
    terminal: Terminal,
    /// The project's, except where a step has to translate in another way.
    switches: Switches,
    extra: Extra,
}

impl<'a> Session<'a> {
    fn new(project: &'a Project, files: loader::Files, terminal: Terminal) -> Self {
        let (tools, switches) = (Toolchain::new(project, terminal), project.switches);
        Self { project, tools, files, terminal, switches, extra: Extra::Nothing }
    }
}

/// What only some commands want of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    Nothing,
    PortingReport,
    /// Every file's parsed directives, which take much memory.
    Directives,
}

fn main() -> ExitCode {
    let invocation = Cli::parse().invocation;
    let terminal = match &invocation {
        Invocation::Sources(command) => terminal_for(command),
        Invocation::Utility(_) => Terminal::new(Verbosity::Normal, Format::Human),
    };
    let result = match &invocation {
        Invocation::Sources(command) => start(command, terminal),
        Invocation::Utility(utility) => assist(utility, terminal),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal.error(&error);
            error.status().into()
        }
    }
}

fn terminal_for(command: &Command) -> Terminal {
    let options = command.common();
    let verbosity = match (options.quiet, options.verbose) {
        (true, _) => Verbosity::Quiet,
        (_, true) => Verbosity::Verbose,
        _ => Verbosity::Normal,
    };
    let format = match (options.message_format, command) {
        (MessageFormat::Human, _) => Format::Human,
        (_, Command::Batch { .. } | Command::Build { .. } | Command::Check { .. }) => Format::Json,
        _ => Format::JsonOnStandardError,
    };
    Terminal::new(verbosity, format)
}

fn start(command: &Command, terminal: Terminal) -> Result<()> {
    let options = command.common();
    let project = &Project::open(options)?;
    let files = loader::Files::new(&project.root);
    let session = Session { extra: command.extra(), ..Session::new(project, files, terminal) };
    threads(options.jobs.map_or(0, usize::from))?.install(|| execute(&session, command))
}

/// Zero means one for each processor.
fn threads(count: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::setup(format!("cannot start threads: {error}")))
}

fn assist(utility: &Utility, terminal: Terminal) -> Result<()> {
    let stand_in = |driver, words| threads(0)?.install(|| stand_in::run(driver, words, terminal));
    match utility {
        Utility::Cc(line) => stand_in(Driver::C, &line.words),
        Utility::Cxx(line) => stand_in(Driver::Cxx, &line.words),
        Utility::Fc(line) => stand_in(Driver::Fortran, &line.words),
        Utility::Simulate { race, words } => run::simulate(words, *race),
        Utility::Measure(options) => bench::measure_prepared(options, terminal),
        Utility::Doctor(options) => doctor::doctor(options, terminal),
        Utility::Init { folder } => threads(0)?.install(|| init::init(folder, terminal)),
        Utility::Completions { shell } => {
            // The generator would panic at a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "rex", &mut script);
            std::io::stdout().write_all(&script).context("write", Path::new("standard output"))
        }
    }
}

fn execute(session: &Session, command: &Command) -> Result<()> {
    match command {
        Command::Batch { emit, .. } => {
            let goal = match emit {
                Emit::Sources => Goal::Sources,
                Emit::Cubins => Goal::Cubins,
                Emit::BuildFiles => Goal::BuildFiles,
            };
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
        Command::Verify { launch, options, .. } => verify::verify(session, launch, options),
        Command::Bench { options, .. } => bench::bench(session, options),
        Command::Check { .. } => batch::conclude(session, &batch::translate(session)?),
        Command::Tune { options, .. } => tuning::start(session, options),
        Command::Dump { phase, .. } => dump::dump(session, *phase),
    }
}
