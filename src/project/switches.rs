//! The settings that choose how regions are translated.

use std::str::FromStr;

use rex_lowering::{OpenMp, Options};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Switches {
    /// `false` asks for the plain translation, which takes no shortcut.
    pub optimize: bool,
    pub openmp_version: OpenMpVersion,
    pub fused_multiply_add: bool,
    pub unified_shared_memory: bool,
}

impl Switches {
    pub fn lowering(self) -> Options {
        Options {
            optimize: self.optimize,
            openmp: VERSIONS[self.openmp_version.0].1,
            keeps_order: !self.fused_multiply_add,
            shares_memory: self.unified_shared_memory,
        }
    }
}

/// The version of OpenMP that the sources were written for, as an index into [`VERSIONS`].
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "&str")]
pub struct OpenMpVersion(usize);

const VERSIONS: &[(&str, OpenMp)] = &OpenMp::VERSIONS;

impl Default for OpenMpVersion {
    fn default() -> Self {
        Self(VERSIONS.len() - 1)
    }
}

impl FromStr for OpenMpVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = VERSIONS.iter().position(|(version, _)| *version == text);
        known.map(Self).ok_or_else(|| {
            let all = OpenMp::VERSIONS.map(|(version, _)| version).join(", ");
            format!("`{text}` is none of the OpenMP versions {all}")
        })
    }
}

impl TryFrom<String> for OpenMpVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<OpenMpVersion> for &str {
    fn from(version: OpenMpVersion) -> Self {
        VERSIONS[version.0].0
    }
}
