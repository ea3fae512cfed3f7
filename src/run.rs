//! `rex run`: builds one program and becomes it.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rex_cubin::simulation;

use crate::cli::{Device, Launch};
use crate::compile::{Goal, Program};
use crate::error::{Error, IoContext, Result};
use crate::project::Purpose;
use crate::{Session, batch, process};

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
        if launch.device == Device::Auto && !launch.race {
            session.terminal.note("no GPU found; running on the simulator");
        }
        prepend(command, "LD_LIBRARY_PATH", kernels)?;
        prepend(command, simulation::PATH_VARIABLE, kernels)?;
        // libomptarget's pool would hide overruns, and hand out old values as fresh memory.
        command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
        if env::var_os(simulation::ARCH_VARIABLE).is_none() {
            command.env(simulation::ARCH_VARIABLE, session.tools.architectures()[0].to_string());
        }
        if launch.race {
            command.env(simulation::RACES_VARIABLE, "1");
        }
    }
    Ok(())
}

fn check_one_program(session: &Session) -> Result<()> {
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

/// Puts a folder first in a search path of the program's environment.
fn prepend(command: &mut Command, variable: &str, folder: &Path) -> Result<()> {
    let inherited = env::var_os(variable).unwrap_or_default();
    let inherited = env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty());
    let joined =
        env::join_paths([folder.to_owned()].into_iter().chain(inherited)).map_err(|_| {
            Error::setup(format!("{variable} cannot hold `{}`", folder.display()))
                .help("use a folder with no colon in its path")
        })?;
    command.env(variable, joined);
    Ok(())
}
