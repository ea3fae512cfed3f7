//! The file of results that were verified earlier.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::compare::Contents;
use crate::error::{Error, IoContext, Result};
use crate::output::whole;
use crate::project::loader;

const FORMAT: &str = "rex-baseline";
/// Rises when a field is removed or changes its meaning.
const VERSION: u32 = 1;

/// What one run of a program gave.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Results {
    pub arguments: Vec<String>,
    pub stdout: Contents,
    pub files: BTreeMap<String, Contents>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Baseline {
    #[serde(flatten)]
    header: Header,
    pub programs: BTreeMap<String, Results>,
}

impl Default for Baseline {
    fn default() -> Self {
        let header = Header { format: FORMAT.into(), version: VERSION };
        Self { header, programs: BTreeMap::new() }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = loader::read_text(path).context("read the baseline", path);
        let bytes = bytes.map_err(|error| error.help("`--save-baseline` writes one"))?;
        match serde_json::from_slice::<Header>(&bytes).ok().filter(|it| it.format == FORMAT) {
            None => Err(Error::setup(format!("`{name}` is not a baseline"))),
            Some(Header { version: VERSION, .. }) => {
                serde_json::from_slice(&bytes).map_err(|error| {
                    Error::setup(format!("the baseline `{name}` is damaged: {error}"))
                })
            }
            Some(Header { version, .. }) => Err(Error::setup(format!(
                "the baseline `{name}` has version {version}, and this rex reads version {VERSION}"
            ))
            .help("use the rex that saved it, or remove it and save a new one")),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).map_err(std::io::Error::from);
        whole::replace(path, (json.context("write", path)? + "\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_back_as_they_were_saved() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("baseline.json");
        let results = Results {
            arguments: vec!["a b".into()],
            stdout: Contents::of(b"caf\xe9 1.0\n"),
            files: [("grid.bin".into(), Contents::of(b"\0\x01"))].into(),
        };
        let programs = BTreeMap::from([("app".to_owned(), results)]);
        Baseline { programs: programs.clone(), ..Baseline::default() }.write(&path).unwrap();
        assert_eq!(Baseline::read(&path).unwrap().programs, programs);
    }

    #[test]
    fn other_files_and_other_versions_are_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (text, message) in [
            ("int main;", "is not a baseline"),
            (r#"{"format": "other", "version": 1}"#, "is not a baseline"),
            (r#"{"format": "rex-baseline", "version": 2, "programs": 0}"#, "has version 2"),
            (r#"{"format": "rex-baseline", "version": 1, "programs": 0}"#, "is damaged"),
        ] {
            std::fs::write(file.path(), text).unwrap();
            let error = Baseline::read(file.path()).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
