//! The files that a linker has read. Flags may name libraries in many ways, and only the linker knows
//! which it takes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::process;
use crate::error::Result;
use crate::output::Key;
use crate::terminal::Terminal;

/// The name of its record has the version of this form.
#[derive(Deserialize, Serialize)]
pub struct LinkInputs {
    /// It is new whenever one of the files has changed.
    pub identity: Key,
    files: BTreeMap<PathBuf, Key>,
}

impl LinkInputs {
    pub fn as_recorded(record: &Path) -> Self {
        let holds = |it: &Self| {
            !it.files.is_empty() && it.files.iter().all(|(path, key)| Key::of_file(path) == *key)
        };
        let recorded = fs::read(record).ok().and_then(|it| serde_json::from_slice(&it).ok());
        recorded.filter(holds).unwrap_or_else(|| Self {
            identity: Key::of(format!("{:?}", SystemTime::now()).as_bytes()),
            files: BTreeMap::new(),
        })
    }

    /// Empty if a name is not UTF-8, and the next run then links again.
    pub fn bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// Runs a link command, and notes its files. `job` completes "cannot ...".
    pub fn link(
        &mut self,
        command: &mut Command,
        output: &Path,
        job: &str,
        terminal: Terminal,
    ) -> Result<()> {
        let here = command.get_current_dir().unwrap_or(Path::new("")).to_owned();
        let path = |name: &[u8]| here.join(OsStr::from_bytes(name));
        // A folder changes when a library comes into it, which may hide another.
        let words =
            command.get_args().flat_map(|word| word.as_bytes().split(|it| b",=@".contains(it)));
        let words =
            words.map(|word| word.strip_prefix(b"-L").or(word.strip_prefix(b"-T")).unwrap_or(word));
        let mut files = Vec::from_iter(words.filter(|it| !it.is_empty()).map(path));

        let ended = process::capture(command.args(["-Wl,--trace", "-o"]).arg(output), terminal)?;
        let (named, mut stdout) = (files.len(), Vec::new());
        for line in ended.stdout.split_inclusive(|byte| *byte == b'\n') {
            // Some linkers have an archive or its member in parentheses.
            let whole = line.trim_ascii_end();
            let parts = [whole].into_iter().chain(whole.split(|it| b"()".contains(it)));
            match parts.map(path).find(|it| it.is_file()) {
                Some(file) => files.push(file),
                None => stdout.extend(line),
            }
        }
        let is_traced = files.len() > named;
        let stamp = |path: PathBuf| (path.clone(), Key::of_file(&path));
        self.files = files.into_iter().filter(|it| is_traced && it.exists()).map(stamp).collect();
        process::conclude(command, Output { stdout, ..ended }, job, terminal)
    }

    /// Leaves out the files of a folder, whose changes are known in another way.
    pub fn forget(&mut self, folder: &Path) {
        self.files.retain(|path, _| !path.starts_with(folder));
    }
}
