//! The record of which files in the output folder are rex's own, and what they were made from.
//!
//! A file is entered before it is created, and entries are only appended while a run lasts. So
//! whenever a run is killed, the next one knows every file that it may replace.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Key;

/// The first line. The others are entries, in JSON.
const VERSION: &[u8] = b"version 1\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The source that the file comes from, by its path from the root.
    pub origin: PathBuf,
    /// Of its inputs and its own state when it was finished. `None` until then.
    pub key: Option<Key>,
}

/// A name as JSON can hold it, even if it is not UTF-8.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Name {
    Text(String),
    Bytes(OsString),
}

impl From<&Path> for Name {
    fn from(path: &Path) -> Self {
        path.to_str().map_or_else(|| Self::Bytes(path.into()), |text| Self::Text(text.into()))
    }
}

impl From<Name> for PathBuf {
    fn from(name: Name) -> Self {
        match name {
            Name::Text(text) => text.into(),
            Name::Bytes(bytes) => bytes.into(),
        }
    }
}

#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: File,
    pub entries: BTreeMap<PathBuf, Entry>,
}

impl Journal {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let mut file = File::options().create(true).append(true).open(&path)?;
        let text = fs::read(&path)?;
        if text.is_empty() {
            file.write_all(VERSION)?;
        } else if text.starts_with(b"version ")
            && text.contains(&b'\n')
            && !text.starts_with(VERSION)
        {
            return Err(io::Error::other(
                "another release of rex wrote it; remove the output folder",
            ));
        }
        // A killed run may have left half a line, which is skipped and must not spoil the next.
        if text.last().is_some_and(|byte| *byte != b'\n') {
            file.write_all(b"\n")?;
        }
        let entries = text
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<(Name, Name, Option<Key>)>(line).ok())
            .map(|(name, origin, key)| (PathBuf::from(name), Entry { origin: origin.into(), key }))
            .filter(|(name, _)| name.components().all(|part| matches!(part, Component::Normal(_))))
            .collect();
        Ok(Self { path, file, entries })
    }

    pub fn record(&mut self, name: &Path, entry: Entry) -> io::Result<()> {
        self.file.write_all(&line(name, &entry)?)?;
        self.entries.insert(name.to_owned(), entry);
        Ok(())
    }

    /// Replaces the file by one that has only the current entries.
    pub fn compact(&mut self) -> io::Result<()> {
        let lines = self.entries.iter().map(|(name, entry)| line(name, entry));
        let lines = [Ok(VERSION.to_vec())].into_iter().chain(lines);
        let fresh = self.path.with_extension("new");
        fs::write(&fresh, lines.collect::<io::Result<Vec<_>>>()?.concat())?;
        fs::rename(&fresh, &self.path)?;
        self.file = File::options().append(true).open(&self.path)?;
        Ok(())
    }
}

fn line(name: &Path, entry: &Entry) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&(Name::from(name), Name::from(&*entry.origin), &entry.key))?;
    line.push(b'\n');
    Ok(line)
}
