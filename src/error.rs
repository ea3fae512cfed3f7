//! Why a command stops, and the exit status that says so.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The sources have errors, which have been shown.
    #[error("the sources have errors")]
    Sources,
    /// A check failed, and has said why. This is the exit status.
    #[error("a check failed")]
    Shown(u8),
    /// The command line, the configuration or the toolchain is at fault.
    #[error("{message}")]
    Setup { message: String, help: Option<String> },
    /// A place in a configuration file is at fault.
    #[error("{}", .0.message)]
    Config(Box<ConfigError>),
}

#[derive(Clone, Debug)]
pub struct ConfigError {
    pub path: PathBuf,
    pub text: String,
    pub range: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Error {
    pub fn setup(message: impl Into<String>) -> Self {
        Self::Setup { message: message.into(), help: None }
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        match &mut self {
            Self::Sources | Self::Shown(_) => {}
            Self::Setup { help, .. } => *help = Some(text.into()),
            Self::Config(error) => error.help = Some(text.into()),
        }
        self
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::Sources => 1,
            Self::Shown(status) => *status,
            Self::Setup { .. } | Self::Config(_) => 2,
        }
    }
}

/// Says what was being done to which file when the system refused.
pub trait IoContext<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::setup(format!("cannot {verb} `{}`: {error}", path.display())))
    }
}

/// All the values, or the gravest error. Unlike `collect`, it is given work that has all been
/// done, so one bad file does not stop the others.
pub fn all<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let errors = results.iter().filter_map(|result| result.as_ref().err());
    match errors.min_by_key(|error| std::cmp::Reverse(error.status())) {
        Some(error) => Err(error.clone()),
        None => results.into_iter().collect(),
    }
}
