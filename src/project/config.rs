//! The format of `rex.toml`.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use globset::{GlobBuilder, GlobSet};
use rex_ir::directives::Followed;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{Engine, OpenMpVersion, warnings};
use crate::error::{ConfigError, Error, IoContext, Result};

pub const FILE_NAME: &str = "rex.toml";
const VERSION: i64 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    version: Option<i64>,
    pub include: Option<Globs>,
    pub exclude: Globs,
    pub out: Option<PathBuf>,
    pub compile_commands: Option<DatabaseSetting>,
    pub defines: Vec<String>,
    pub include_paths: Vec<PathBuf>,
    pub architectures: Vec<Architecture>,
    pub engine: Engine,
    pub directives: Option<Followed>,
    pub fused_multiply_add: Option<bool>,
    pub offload_do_concurrent: bool,
    pub optimize: Option<bool>,
    pub openmp_version: OpenMpVersion,
    pub warnings: warnings::Table,
    pub unified_shared_memory: bool,
    pub c: CompilerTable,
    pub cxx: CompilerTable,
    pub fortran: CompilerTable,
    pub cuda: CudaTable,
    pub llvm: LlvmTable,
    pub link: LinkTable,
    pub verify: crate::commands::verify::Table,
    pub bench: crate::commands::bench::Table,
    #[serde(rename = "program")]
    pub programs: Vec<Spanned<ProgramTable>>,
    #[serde(rename = "override")]
    pub overrides: Vec<OverrideTable>,
    #[serde(rename = "kernel")]
    pub kernels: Vec<Spanned<crate::pipeline::tuning::Table>>,
    /// The file that this was read from, and its text.
    #[serde(skip)]
    origin: (PathBuf, String),
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a path, `true` or `false`")]
pub enum DatabaseSetting {
    Use(bool),
    Path(PathBuf),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompilerTable {
    pub compiler: Option<PathBuf>,
    pub flags: Vec<Spanned<String>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CudaTable {
    pub toolkit: Option<PathBuf>,
    pub flags: Vec<String>,
    pub nvrtc: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LlvmTable {
    pub prefix: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LinkTable {
    pub flags: Vec<Spanned<String>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProgramTable {
    pub name: Option<String>,
    /// Makes one program of each file or folder that matches, named by its path.
    pub each: Option<Globs>,
    pub files: Globs,
    pub exclude: Globs,
    pub directives: Option<Followed>,
    pub defines: Vec<String>,
    pub include_paths: Vec<PathBuf>,
    pub link_flags: Vec<Spanned<String>>,
}

/// Settings for some files only.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OverrideTable {
    pub files: Globs,
    #[serde(default)]
    pub defines: Vec<String>,
    #[serde(default)]
    pub include_paths: Vec<PathBuf>,
    #[serde(default)]
    pub flags: Vec<Spanned<String>>,
    #[serde(default)]
    pub warnings: warnings::Table,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, std::fs::read_to_string(path).context("read", path)?)
    }

    fn parse(path: &Path, text: String) -> Result<Self> {
        /// Read first, as another version may have other keys.
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<Spanned<i64>>,
        }

        let empty = Self { origin: (path.to_owned(), text), ..Self::default() };
        let text = &empty.origin.1;
        let versioned: Versioned = toml::from_str(text).map_err(|error| empty.explain(&error))?;
        if let Some(version) = versioned.version.filter(|version| *version.get_ref() != VERSION) {
            let message = format!("this rex reads only version {VERSION} of {FILE_NAME}");
            return Err(empty.error(version.span(), message));
        }
        let config: Self = toml::from_str(text).map_err(|error| empty.explain(&error))?;
        Ok(Self { origin: empty.origin, ..config })
    }

    pub fn path(&self) -> &Path {
        &self.origin.0
    }

    /// Whether it was read from a file.
    pub fn exists(&self) -> bool {
        !self.path().as_os_str().is_empty()
    }

    /// An error at a place in the file.
    pub fn error(&self, range: Range<usize>, message: impl Into<String>) -> Error {
        let (path, text) = self.origin.clone();
        let message = message.into();
        Error::Config(Box::new(ConfigError { path, text, range, message, help: None }))
    }

    /// Serde gives an unknown key and the known ones only as text, each between backquotes.
    fn explain(&self, error: &toml::de::Error) -> Error {
        let range = error.span().unwrap_or_default();
        let mut keys = error.message().split('`').skip(1).step_by(2);
        let Some(key) = keys.next().filter(|_| error.message().starts_with("unknown field")) else {
            return self.error(range, error.message());
        };
        let keys: Vec<_> = keys.collect();
        let near = keys.iter().map(|known| (strsim::damerau_levenshtein(key, known), known)).min();
        let help = match near {
            Some((distance, known)) if distance <= key.len().div_ceil(3) => {
                format!("did you mean `{known}`?")
            }
            _ => format!("the keys here are {}", keys.join(", ")),
        };
        self.error(range, format!("unknown key `{key}`")).help(help)
    }
}

/// Patterns for paths from the root. `*` stays within a name, and `**` crosses folders.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(GlobSet);

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSet::builder();
        for pattern in &patterns {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        set.build().map(Self)
    }
}

impl Globs {
    /// The path itself or the nearest folder above it that matches.
    pub fn find<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|path| !path.as_os_str().is_empty() && self.0.is_match(path))
    }

    /// A pattern that matches a folder covers everything in it.
    pub fn covers(&self, path: &Path) -> bool {
        self.find(path).is_some()
    }
}

/// A GPU architecture as nvcc names it, such as `sm_90` or `sm_90a`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Architecture(String);

impl Architecture {
    /// The compute capability, such as `90a`.
    pub fn capability(&self) -> &str {
        self.0.trim_start_matches("sm_")
    }

    /// Its PTX serves later GPUs, which that of an architecture with a suffix does not.
    pub fn is_portable(&self) -> bool {
        !self.0.ends_with(['a', 'f'])
    }

    /// The compute capability without its suffix.
    pub fn number(&self) -> u32 {
        self.capability().trim_end_matches(['a', 'f']).parse().unwrap_or_default()
    }
}

impl Default for Architecture {
    fn default() -> Self {
        Self("sm_90".into())
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix("sm_").unwrap_or_default();
        let digits = number.strip_suffix(['a', 'f']).unwrap_or(number);
        if (2..=3).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Self(text.into()));
        }
        Err(format!("`{text}` is not a GPU architecture such as `sm_90`"))
    }
}

impl TryFrom<String> for Architecture {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text at fault, the message and the help.
    fn rejection(text: &str) -> (&str, String, Option<String>) {
        match Config::parse(Path::new(FILE_NAME), text.into()) {
            Err(Error::Config(error)) => (&text[error.range], error.message, error.help),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn an_unknown_key_gets_the_near_one() {
        let (at, message, help) = rejection("[[program]]\nname = 'a'\nlink_flags = []\n");
        assert_eq!((at, message.as_str()), ("link_flags", "unknown key `link_flags`"));
        assert_eq!(help.as_deref(), Some("did you mean `link-flags`?"));
    }

    #[test]
    fn a_later_version_is_refused_before_its_keys() {
        assert_eq!(rejection("novelty = true\nversion = 2\n").0, "2");
    }

    #[test]
    fn bad_values_are_located() {
        assert!(rejection("architectures = ['ampere']").0.contains("'ampere'"));
        assert!(rejection("exclude = ['a[']").0.contains("'a['"));
        assert_eq!(rejection("defines = 3").0, "3");
        let (at, message, _) = rejection("openmp-version = '3.1'");
        assert!(at == "'3.1'" && message.contains("4.0, 4.5"), "{at} {message}");
    }

    #[test]
    fn a_folder_covers_its_files_and_a_star_stays_in_one_name() {
        let globs = Globs::try_from(vec!["./old/".into(), "src/*.c".into()]).unwrap();
        assert!(globs.covers(Path::new("old/deep/a.c")));
        assert!(globs.covers(Path::new("src/a.c")));
        assert!(!globs.covers(Path::new("src/deep/a.c")));
    }
}
