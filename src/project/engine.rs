//! What drives the GPU in a linked program. Translation is the same for every engine.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// rex's runtime calls the CUDA driver itself
    #[default]
    Direct,
    /// LLVM 22's offloading library, as under clang
    Libomptarget,
}

impl Engine {
    pub fn other(self) -> Self {
        match self {
            Self::Direct => Self::Libomptarget,
            Self::Libomptarget => Self::Direct,
        }
    }

    pub fn check_runs_openacc(self) -> Result<()> {
        match self {
            Self::Direct => Ok(()),
            Self::Libomptarget => Err(Error::setup("OpenACC runs only on the direct engine")
                .help("leave out `--engine libomptarget`, and `engine` in rex.toml")),
        }
    }

    /// `origin` is the option or variable that gave the name.
    pub fn named(name: &str, origin: &str) -> Result<Self> {
        Self::from_str(name, false).map_err(|_| {
            let all = Vec::from_iter(Self::value_variants().iter().map(Self::to_string));
            Error::setup(format!("{origin} names `{name}`, which is no engine"))
                .help(format!("the engines are {}", all.join(", ")))
        })
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Direct => "direct",
            Self::Libomptarget => "libomptarget",
        })
    }
}
