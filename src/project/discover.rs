//! Finding the source files of a tree.

use std::path::{Path, PathBuf};

use rex_ir::{Language, SourceForm};
use walkdir::{DirEntry, WalkDir};

use super::config::{self, Config};
use crate::error::{Error, Result};
use crate::output;

/// The language of a file that is compiled on its own, by the extensions that GCC knows.
pub fn language(path: &Path) -> Option<Language> {
    let extension = path.extension()?.to_str()?;
    match extension {
        "c" => Some(Language::C),
        "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" => Some(Language::Cxx),
        _ => match extension.to_ascii_lowercase().as_str() {
            "f" | "for" | "ftn" | "fpp" => Some(Language::Fortran(SourceForm::Fixed)),
            "f90" | "f95" | "f03" | "f08" => Some(Language::Fortran(SourceForm::Free)),
            _ => None,
        },
    }
}

/// The sources under `folder` that the configuration's globs, which start at `root`, allow.
///
/// Links to files are taken. Links to folders are not followed, so a loop of them does no harm.
pub fn sources(root: &Path, folder: &Path, config: &Config) -> Result<Vec<PathBuf>> {
    let relative = |entry: &DirEntry| entry.path().strip_prefix(root).unwrap_or(root).to_owned();
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !(is_foreign(entry) || config.exclude.covers(&relative(entry)))
    });
    let mut found = Vec::new();
    for entry in entries {
        let entry = entry.map_err(|error| {
            Error::setup(format!("cannot search the tree: {error}"))
                .help("list the folder under `exclude` in rex.toml")
        })?;
        if language(entry.path()).is_some()
            && !entry.path().is_dir()
            && config.include.as_ref().is_none_or(|globs| globs.covers(&relative(&entry)))
        {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// Hidden files, other projects, and what rex, CMake or a tool that tags its cache generated.
pub fn is_foreign(entry: &DirEntry) -> bool {
    const MARKS: [&str; 4] = [config::FILE_NAME, output::STATE, "CMakeCache.txt", "CACHEDIR.TAG"];
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || entry.file_type().is_dir() && MARKS.iter().any(|mark| entry.path().join(mark).exists())
}
