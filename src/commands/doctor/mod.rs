//! `rex doctor`: checks the toolchain, or why a program does not offload.

mod binary;
mod libraries;
mod program;
mod toolchain;

use std::path::PathBuf;

use clap::Args;

use crate::cli::Common;
use crate::error::{Error, Result};
use crate::project::{Architecture, Engine, Project};
use crate::terminal::Terminal;
use crate::toolchain::Toolchain;

#[derive(Debug, Args)]
pub struct Options {
    /// A program or shared library to examine, instead of the toolchain
    #[arg(value_name = "PROGRAM")]
    program: Option<PathBuf>,
    /// The configuration [default: the nearest rex.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Check for this GPU architecture; may be repeated [default: this machine's]
    #[arg(long = "arch", value_name = "sm_NN", value_delimiter = ',')]
    architectures: Vec<Architecture>,
    /// Check the toolchain for this engine [default: the configuration's]
    #[arg(long, value_enum, conflicts_with = "program")]
    engine: Option<Engine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Health {
    Ok,
    /// Worth knowing, and no obstacle to everybody.
    Note,
    Failed,
}

#[derive(Clone, Debug)]
struct Finding {
    health: Health,
    text: String,
    help: Option<String>,
}

type Findings = Vec<(&'static str, Finding)>;

impl Finding {
    fn ok(text: impl Into<String>) -> Self {
        Self { health: Health::Ok, text: text.into(), help: None }
    }

    fn note(text: impl Into<String>) -> Self {
        Self { health: Health::Note, ..Self::ok(text) }
    }

    fn failed(text: impl Into<String>) -> Self {
        Self { health: Health::Failed, ..Self::ok(text) }
    }

    fn help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        match result {
            Ok(text) => Self::ok(text),
            Err(Error::Setup { message, help }) => Self { help, ..Self::failed(message) },
            Err(error) => Self::failed(error.to_string()),
        }
    }
}

pub fn doctor(options: &Options, terminal: Terminal) -> Result<()> {
    let project = Project::without_files(&Common {
        paths: vec![".".into()],
        config: options.config.clone(),
        architectures: options.architectures.clone(),
        engine: options.engine,
        ..Common::default()
    })?;
    let tools = Toolchain::new(&project, terminal);
    let (findings, status) = match &options.program {
        Some(path) => {
            let named = &options.architectures;
            let gpus = if named.is_empty() { tools.gpus() } else { named };
            let driver = named.is_empty().then(libraries::driver_release).flatten();
            (program::examine(path, gpus, driver, terminal)?, 1)
        }
        None => (toolchain::examine(&tools, project.engine, terminal), 2),
    };
    crate::terminal::print(table(&findings))?;
    let has_failed = findings.iter().any(|(_, finding)| finding.health == Health::Failed);
    if has_failed { Err(Error::Shown(status)) } else { Ok(()) }
}

fn table(findings: &Findings) -> String {
    let width = findings.iter().map(|(subject, _)| subject.len()).max().unwrap_or(0);
    let mut table = String::new();
    for (subject, Finding { health, text, help }) in findings {
        let mut heading = match health {
            Health::Ok => ["ok", subject],
            Health::Note => ["note", subject],
            Health::Failed => ["FAILED", subject],
        };
        let help = help.iter().map(|help| format!("help: {help}"));
        for line in text.lines().map(String::from).chain(help) {
            let [health, subject] = std::mem::take(&mut heading);
            table += &format!("{health:6}  {subject:width$}  {line}\n");
        }
    }
    table
}
