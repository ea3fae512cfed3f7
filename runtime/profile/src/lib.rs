//! The file in which the simulator leaves one process's counts. `docs/counts.md` says how they
//! are counted.

pub mod host;
pub mod kernel;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A directory in which each process leaves a file of its own when it exits.
pub const DIRECTORY_VARIABLE: &str = "REX_SIM_PROFILE";
/// The extension of those files. They get it once they are whole.
pub const EXTENSION: &str = "json";
pub const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("damaged profile: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the profile has version {0}, and this rex reads version {VERSION}")]
    Version(u32),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub version: u32,
    /// Those that were launched, by name. One that ran on several devices is there once.
    pub kernels: Vec<kernel::Kernel>,
    pub host: host::Host,
}

impl Process {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        match serde_json::from_slice::<Header>(bytes)?.version {
            VERSION => Ok(serde_json::from_slice(bytes)?),
            other => Err(Error::Version(other)),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: PathBuf,
    pub line: u32,
}

/// Defines a struct of counts, which add up field by field.
macro_rules! sums {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)* }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl std::ops::AddAssign for $name {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                $(self.$field = self.$field.saturating_add(other.$field);)*
            }
        }
    };
}
use sums;

#[test]
fn another_version_is_refused_before_its_fields_are_read() {
    assert!(matches!(Process::parse(br#"{"version": 2}"#), Err(Error::Version(2))));
    assert!(matches!(Process::parse(br#"{"version": 1}"#), Err(Error::Json(_))));
}
