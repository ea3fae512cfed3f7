//! What the user can ask for. `batch`, `build` and `check` are the [`batch`] alone, and each other
//! command has a module.

pub mod bench;
pub mod compare_counts;
pub mod doctor;
mod dump;
mod init;
pub mod profile;
mod run;
mod stand_in;
pub mod tune;
pub mod verify;

use clap::CommandFactory;

use crate::Session;
use crate::cli::{Cli, Command, Common, Emit, Utility};
use crate::error::{Error, Result};
use crate::pipeline::batch;
use crate::pipeline::compile::Goal;
use crate::project::compiler_line::Driver;
use crate::project::{Project, loader};
use crate::terminal::{self, Terminal};

/// The frontends recurse as deeply as their limits on nesting allow.
const STACK_BYTES: usize = 256 << 20;

/// Runs a command that works on a project.
pub fn start(command: &Command, terminal: Terminal) -> Result<()> {
    let options = command.common();
    let project = &match command {
        // Its settings and output folder are the current folder's, wherever the program is.
        Command::Profile { .. } if profile::built_program(options).is_some() => {
            Project::without_files(&Common { paths: Vec::new(), ..options.clone() })?
        }
        _ => Project::open(options)?,
    };
    let files = loader::Files::new(&project.root);
    let session = Session { extra: command.extra(), ..Session::new(project, files, terminal) };
    threads(options.jobs.map_or(0, usize::from))?.install(|| execute(&session, command))
}

/// Zero means one for each processor.
fn threads(count: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::setup(format!("cannot start threads: {error}")))
}

/// Runs one that needs no project.
pub fn assist(utility: &Utility, terminal: Terminal) -> Result<()> {
    let stand_in = |driver, words| threads(0)?.install(|| stand_in::run(driver, words, terminal));
    match utility {
        Utility::Cc(line) => stand_in(Driver::C, &line.words),
        Utility::Cxx(line) => stand_in(Driver::Cxx, &line.words),
        Utility::Fc(line) => stand_in(Driver::Fortran, &line.words),
        Utility::Simulate { race, words } => run::simulate(words, *race),
        Utility::Measure(options) => bench::measure_prepared(options, terminal),
        Utility::CompareCounts(options) => compare_counts::compare(options),
        Utility::Doctor(options) => doctor::doctor(options, terminal),
        Utility::Init { folder } => threads(0)?.install(|| init::init(folder, terminal)),
        Utility::Completions { shell } => {
            // The generator would panic at a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "rex", &mut script);
            terminal::print(script)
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
        Command::Profile { common, launch, options } => {
            profile::profile(session, common, launch, options)
        }
        Command::Bench { options, .. } => bench::bench(session, options),
        Command::Check { .. } => batch::conclude(session, &batch::translate(session)?),
        Command::Tune { options, .. } => tune::tune(session, options),
        Command::Dump { phase, .. } => dump::dump(session, *phase),
    }
}
