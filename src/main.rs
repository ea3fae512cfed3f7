//! The `rex` command. Files, processes and the terminal belong to this crate, and the rules of
//! directives do not.
//!
//! [`commands`] has a module for each thing that the user can ask for. They stand on a [`project`],
//! which says what to work on; the [`pipeline`], which translates and builds it with the
//! [`toolchain`] into the [`output`] folder; the [`report`] of what became of it; and the [`profile`] of a run.

mod cli;
mod commands;
mod error;
mod output;
mod pipeline;
mod profile;
mod project;
mod report;
mod terminal;
mod toolchain;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command, Invocation, MessageFormat};
use project::{Project, Switches, loader};
use terminal::{Format, Terminal, Verbosity};
use toolchain::Toolchain;

/// Syntax trees are many small objects, on which the C library's allocator spends a third of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Each program is also linked for the engine that was not chosen.
    BothEngines,
    /// Every file's unit and plan, which take much memory.
    Phases,
}

fn main() -> ExitCode {
    let invocation = Cli::parse().invocation;
    let terminal = match &invocation {
        Invocation::Sources(command) => terminal_for(command),
        Invocation::Utility(_) => Terminal::new(Verbosity::Normal, Format::Human),
    };
    let result = match &invocation {
        Invocation::Sources(command) => commands::start(command, terminal),
        Invocation::Utility(utility) => commands::assist(utility, terminal),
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
