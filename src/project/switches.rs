//! The settings that choose how regions are translated.

use std::str::FromStr;

use rex_lowering::{OpenMp, Options};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Switches {
    /// `false` asks for the plain translation, which takes no shortcut.
    pub optimize: bool,
    pub openmp_version: OpenMpVersion,
}

impl Switches {
    pub fn lowering(self) -> Options {
        let openmp = if self.openmp_version.0 == 0 { OpenMp::V4_0 } else { OpenMp::Current };
        Options { optimize: self.optimize, openmp }
    }
}

/// The version of OpenMP that the sources were written for, as an index into [`VERSIONS`].
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "&str")]
pub struct OpenMpVersion(usize);

/// Those that have device constructs. All after the first are translated alike.
const VERSIONS: [&str; 6] = ["4.0", "4.5", "5.0", "5.1", "5.2", "6.0"];

impl Default for OpenMpVersion {
    fn default() -> Self {
        Self(VERSIONS.len() - 1)
    }
}

impl FromStr for OpenMpVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = VERSIONS.iter().position(|version| *version == text);
        known.map(Self).ok_or_else(|| {
            format!("`{text}` is none of the OpenMP versions {}", VERSIONS.join(", "))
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
        VERSIONS[version.0]
    }
}
