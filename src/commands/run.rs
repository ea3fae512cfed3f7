//! `rex run` and `rex simulate`, which become the program that they start.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rex_cubin::simulation;

use crate::Session;
use crate::cli::{Device, Launch};
use crate::error::{Error, IoContext, Result};
use crate::pipeline::batch;
use crate::pipeline::compile::{self, Goal, Program};
use crate::project::Purpose;
use crate::toolchain::{self, Assets, process};

/// Returns only on failure. The program takes over the process, so its status and signals are ours.
pub fn run(session: &Session, launch: &Launch) -> Result<()> {
    check_one_program(session)?;
    let simulate = simulates(session, launch)?;
    let programs = batch::build(session, if simulate { Goal::Simulation } else { Goal::Programs })?;
    let program = programs.first().ok_or_else(|| Error::setup("there is no program to run"))?;

    let mut command = Command::new(&program.executable);
    use_device(session, launch, program, command.args(&launch.arguments))?;
    session.terminal.trace(&process::spell(&command));
    Err(command.exec()).context("run", &program.executable)
}

/// Makes a command that starts `program` find the simulator, if it was built for that.
pub fn use_device(
    session: &Session,
    launch: &Launch,
    program: &Program,
    command: &mut Command,
) -> Result<()> {
    if let Some(kernels) = &program.simulation {
        announce_simulator(session, launch);
        use_simulator(command, vec![kernels.clone()], launch.race)?;
        if env::var_os(simulation::ARCH_VARIABLE).is_none() {
            command.env(simulation::ARCH_VARIABLE, session.tools.architectures()[0].to_string());
        }
    }
    Ok(())
}

pub fn announce_simulator(session: &Session, launch: &Launch) {
    if launch.device == Device::Auto && !launch.race {
        session.terminal.note("no GPU found; running on the simulator");
    }
}

/// `rex simulate`: becomes any command, with the simulator as its driver.
pub fn simulate(words: &[OsString], race: bool) -> Result<()> {
    let (program, arguments) = words.split_first().ok_or_else(|| Error::setup("nothing to run"))?;
    let mut command = Command::new(program);
    use_simulator_for_built(command.args(arguments), race)?;
    Err(command.exec()).context("run", program.as_ref())
}

/// For a command that starts programs which were built before.
pub fn use_simulator_for_built(command: &mut Command, race: bool) -> Result<()> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    // `rex build --simulator` leaves a program's kernels beside it.
    let beside = words.flat_map(|word| compile::extend(word.as_ref(), "sim").canonicalize());
    let kernels = beside.chain([toolchain::simulated_kernels()?]).collect();
    use_simulator(command, kernels, race)
}

fn use_simulator(command: &mut Command, kernels: Vec<PathBuf>, race: bool) -> Result<()> {
    prepend(command, "LD_LIBRARY_PATH", vec![Assets::unpack()?.simulator()])?;
    prepend(command, simulation::PATH_VARIABLE, kernels)?;
    // libomptarget's pool would hide overruns, and hand out old values as fresh memory.
    command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
    command.envs(race.then_some((simulation::RACES_VARIABLE, "1")));
    Ok(())
}

pub fn check_one_program(session: &Session) -> Result<()> {
    let names = session.project.groups.iter().filter_map(|group| match &group.purpose {
        Purpose::Program(name) => Some(name.as_str()),
        Purpose::Tree | Purpose::Rest => None,
    });
    match names.collect::<Vec<_>>().as_slice() {
        [] | [_] => Ok(()),
        names => Err(Error::setup("there are several programs")
            .help(format!("choose one with `--program`: {}", names.join(", ")))),
    }
}

pub fn simulates(session: &Session, launch: &Launch) -> Result<bool> {
    match launch.device {
        Device::Gpu if launch.race => Err(Error::setup("only the simulator can look for races")),
        Device::Gpu if session.tools.gpus().is_empty() => {
            let help = "check the NVIDIA driver with nvidia-smi, or use `--device sim`";
            Err(Error::setup("no GPU found").help(help))
        }
        Device::Gpu => Ok(false),
        Device::Sim => Ok(true),
        Device::Auto => Ok(launch.race || session.tools.gpus().is_empty()),
    }
}

/// Puts folders first in a search path of the program's environment.
fn prepend(command: &mut Command, variable: &str, mut folders: Vec<PathBuf>) -> Result<()> {
    let inherited = env::var_os(variable).unwrap_or_default();
    folders.extend(env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty()));
    let joined = env::join_paths(&folders).map_err(|_| {
        Error::setup(format!("{variable} cannot hold the folders {folders:?}"))
            .help("use folders with no colon in their paths")
    })?;
    command.env(variable, joined);
    Ok(())
}
