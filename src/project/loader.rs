//! The frontends' way to files.

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rex_ir::{FileId, Loader, SourceFile, Sources};

use crate::output::Key;

/// Spans hold 32-bit offsets, and derived text may be longer than its source.
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Debug)]
pub struct Files {
    root: PathBuf,
    /// Where the names of files start. It is empty for absolute names.
    names: PathBuf,
    sources: Sources,
    keys: Mutex<HashMap<FileId, Key>>,
}

impl Files {
    pub fn new(root: &Path) -> Self {
        let (sources, keys) = Default::default();
        Self { root: root.to_owned(), names: root.to_owned(), sources, keys }
    }

    pub fn with_absolute_names(root: &Path) -> Self {
        Self { names: PathBuf::new(), ..Self::new(root) }
    }

    /// The absolute path without `.` and `..`. Symbolic links stay where they can, since the
    /// output tree must have a file under the name that it is included by.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let path = self.root.join(path);
        let tidy = normalize(&path);
        if tidy == path {
            return Ok(tidy);
        }
        let real = path.canonicalize()?;
        Ok(if tidy.canonicalize().is_ok_and(|other| other == real) { tidy } else { real })
    }

    /// Stands for a file's contents, which are digested only once.
    pub fn key(&self, id: FileId) -> Key {
        let keys = || self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        let known = keys().get(&id).cloned();
        known.unwrap_or_else(|| {
            let key = Key::of(&self.sources.get(id).text);
            keys().insert(id, key.clone());
            key
        })
    }

    /// Stands for a file that cannot be read, so that a diagnostic can name it.
    pub fn placeholder(&self, path: &Path) -> FileId {
        let file = SourceFile::new(path.to_owned(), name(&self.names, path), Vec::new());
        self.sources.add(file.derive(Vec::new(), Vec::new()))
    }
}

impl Loader for Files {
    fn sources(&self) -> &Sources {
        &self.sources
    }

    fn load(&self, path: &Path) -> io::Result<FileId> {
        let path = self.resolve(path)?;
        if let Some(id) = self.sources.find(&path) {
            return Ok(id);
        }
        let text = read(&path)?;
        // A frontend would find no directive in it, and so no fault.
        if !text.contains(&b'\n') && text.trim_ascii().contains(&b'\r') {
            return Err(io::Error::other("its lines end in CR alone; save it with LF or CRLF"));
        }
        let name = name(&self.names, &path);
        Ok(self.sources.add(SourceFile::new(path, name, text)))
    }
}

/// Only a regular file, as another kind may never end.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > LARGEST_FILE {
        return Err(io::Error::other("it is larger than 1 GiB"));
    }
    let text = std::fs::read(path)?;
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is UTF-16; save it as UTF-8"));
    }
    Ok(text)
}

/// A file that a user may have saved, without its byte-order mark.
pub fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    let text = read(path)?;
    Ok(text.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(text))
}

/// How messages and reports name a file: from the root if it is under it.
pub fn name(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}

/// Removes `.` and `..` from an absolute path without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}

/// The deepest folder, from `folder` up, that holds all of `paths`.
pub fn common_ancestor<'a>(folder: &Path, paths: impl IntoIterator<Item = &'a Path>) -> PathBuf {
    let mut ancestor = folder.to_owned();
    for path in paths {
        while !path.starts_with(&ancestor) && ancestor.pop() {}
    }
    ancestor
}
