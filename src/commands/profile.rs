//! `rex profile`: runs a program, and says where its time on the device goes.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use clap::Args;

use super::{run, verify};
use crate::Session;
use crate::cli::{Common, Launch};
use crate::error::{Error, IoContext, Result};
use crate::output::Folder;
use crate::pipeline::batch;
use crate::pipeline::compile::Goal;
use crate::profile::{self, Hints, Profile, Recording, table};
use crate::project;
use crate::report::{Report, html};
use crate::terminal;
use crate::toolchain::{probe, process};

#[derive(Debug, Args)]
pub struct Options {
    /// Start the program with this command, such as "mpirun -np 2"
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// How many rows of each table to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
}

/// The program that the command line names in place of sources, if it does.
pub fn built_program(common: &Common) -> Option<&Path> {
    let [path] = &common.paths[..] else { return None };
    let is_program =
        project::language(path).is_none() && which::which(Path::new(".").join(path)).is_ok();
    is_program.then_some(path)
}

struct Profiler<'a> {
    session: &'a Session<'a>,
    options: &'a Options,
    folder: &'a Folder<'a>,
    /// The file that the results are counted to.
    origin: &'a Path,
    report: Option<&'a Report>,
}

pub fn profile(
    session: &Session,
    common: &Common,
    launch: &Launch,
    options: &Options,
) -> Result<()> {
    let simulate = run::simulates(session, launch)?;
    if let Some(program) = built_program(common) {
        return profile_built(session, program, launch, options, simulate);
    }
    run::check_one_program(session)?;
    let goal = if simulate { Goal::Simulation } else { Goal::Programs };
    batch::build_then(session, goal, |folder, batch| {
        let mut programs = batch.groups.iter().zip(&batch.built);
        let program = programs.find_map(|(group, it)| Some((group, it.program.as_ref()?)));
        let (group, program) = program.ok_or_else(|| Error::setup("there is no program to run"))?;
        let origin = verify::origin(group);
        let report = Some(&batch.report);
        let profiler = Profiler { session, options, folder, origin, report };
        let mut command = profiler.command(&program.executable, launch)?;
        run::use_device(session, launch, program, &mut command)?;
        profiler.run(command, simulate)
    })
}

fn profile_built(
    session: &Session,
    program: &Path,
    launch: &Launch,
    options: &Options,
    simulate: bool,
) -> Result<()> {
    let origin = &std::path::absolute(program).context("open", program)?;
    let folder = &Folder::open(session.project, session.terminal)?;
    let profiler = Profiler { session, options, folder, origin, report: None };
    let mut command = profiler.command(origin, launch)?;
    if simulate {
        run::announce_simulator(session, launch);
        run::use_simulator_for_built(&mut command, launch.race)?;
    }
    profiler.run(command, simulate)
}

impl Profiler<'_> {
    fn command(&self, executable: &Path, launch: &Launch) -> Result<Command> {
        let launcher = verify::launcher(self.options.launcher.as_deref(), self.session.project)?;
        let mut command = process::launched(&launcher, executable);
        command.args(&launch.arguments);
        Ok(command)
    }

    /// A program that fails still has its profile shown, and passes on its status.
    fn run(&self, mut command: Command, simulate: bool) -> Result<()> {
        for name in [profile::FILE_NAME, html::FILE_NAME] {
            self.folder.check(Path::new(name))?;
        }
        let hints = &Hints::of(&self.session.project.root, self.report);
        let (status, profile) = if simulate {
            self.count(&mut command, hints)?
        } else {
            self.measure(&mut command, hints)?
        };
        if let Some(profile) = &profile {
            self.publish(profile)?;
        }
        match (status.code().or(status.signal().map(|it| 128 + it)), profile) {
            (Some(0), Some(_)) => Ok(()),
            (Some(0), None) => Err(Error::setup("the program did not use the device")
                .help("`rex doctor PROGRAM` says why a program does not offload")),
            (code, _) => {
                self.session.terminal.finding(&format!("the program ended with {status}"));
                Err(Error::Shown(code.unwrap_or(1) as u8))
            }
        }
    }

    fn wait_for(&self, command: &mut Command) -> Result<ExitStatus> {
        self.session.terminal.trace(&process::spell(command));
        command.status().context("run", command.get_program().as_ref())
    }

    fn count(&self, command: &mut Command, hints: &Hints) -> Result<(ExitStatus, Option<Profile>)> {
        let recording = Recording::of(command)?;
        Ok((self.wait_for(command)?, recording.read(&self.session.project.root, hints)?))
    }

    fn measure(
        &self,
        command: &mut Command,
        hints: &Hints,
    ) -> Result<(ExitStatus, Option<Profile>)> {
        let Session { tools, terminal, .. } = self.session;
        let cupti = probe::cupti(tools).ok_or_else(|| {
            Error::setup("the CUDA toolkit has no CUPTI, which times kernels")
                .help("install it, or count on the simulator with `--device sim`")
        })?;
        let library = self.folder.scratch().join("probe.so");
        probe::compile(tools, &library, *terminal)?;
        let log = probe::Log::of(command, &library, &cupti)?;
        let (status, times) = (self.wait_for(command)?, log.read()?);
        let card = probe::card(*terminal).unwrap_or("this machine's GPU".into());
        let has_run = times != probe::Times::default();
        Ok((status, has_run.then(|| Profile::measured(card, times, hints))))
    }

    fn publish(&self, profile: &Profile) -> Result<()> {
        let Self { session, folder, origin, report, .. } = *self;
        let json =
            serde_json::to_string_pretty(profile).map_err(|it| Error::setup(it.to_string()))?;
        let json = folder.write(Path::new(profile::FILE_NAME), origin, (json + "\n").as_bytes())?;
        let page = html::page(report, Some(profile), &session.project.root, folder.path());
        folder.write(Path::new(html::FILE_NAME), origin, page.as_bytes())?;
        let text = format!("\n{}", table::print(profile, self.options.top));
        terminal::print(text)?;
        session.terminal.note(&format!("wrote {} and {}", json.path.display(), html::FILE_NAME));
        Ok(())
    }
}
