//! Finding the source files of a tree.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rex_ir::{Language, SourceForm};
use walkdir::{DirEntry, WalkDir};

use super::config::{self, Config};
use super::database::Database;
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

/// Refuses a file that the user has named, if its extension is CUDA Fortran's.
pub fn refuse_cuda_fortran(path: &Path) -> Result<()> {
    if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cuf")) {
        return Ok(());
    }
    let message = format!("`{}` is CUDA Fortran, which rex does not translate", path.display());
    Err(Error::setup(message).help("write it with OpenACC or OpenMP"))
}

/// The sources under `folder` that the configuration's globs, which start at `root`, allow.
pub fn sources(
    root: &Path,
    folder: &Path,
    config: &Config,
    build: &Database,
) -> Result<Vec<PathBuf>> {
    let listed = build.0.keys().filter(|path| path.starts_with(folder)).cloned();
    let searched = [Language::C, Language::Fortran(SourceForm::Free)].map(|it| !build.covers(it));
    let is_searched = |language| searched[usize::from(matches!(language, Language::Fortran(_)))];
    let mut found = walk(root, folder, config)?;
    found.retain(|path| language(path).is_some_and(is_searched));
    found.extend(listed);
    found.retain(|path| {
        let relative = path.strip_prefix(root).unwrap_or(path);
        !config.exclude.covers(relative)
            && config.include.as_ref().is_none_or(|it| it.covers(relative))
    });
    Ok(found)
}

/// What a build of the tree may read. That leaves out what an earlier one made.
pub fn other_files(root: &Path, config: &Config) -> Result<Vec<PathBuf>> {
    const BUILT: [&str; 6] = ["a", "d", "mod", "o", "smod", "so"];
    let is_built = |path: &Path| {
        let mut start = [0; 4];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        path.extension().is_some_and(|it| BUILT.iter().any(|built| it == *built))
            || read.is_ok() && start == *b"\x7fELF"
    };
    let mut found = walk(root, root, config)?;
    found.retain(|path| path.is_file() && !path.ends_with(config::FILE_NAME) && !is_built(path));
    Ok(found)
}

/// Links to files are taken. Links to folders are not followed, so a loop of them does no harm.
fn walk(root: &Path, folder: &Path, config: &Config) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| {
        let relative = entry.path().strip_prefix(root).unwrap_or(root);
        entry.depth() == 0 || !(is_foreign(entry) || config.exclude.covers(relative))
    });
    let mut found = Vec::new();
    for entry in entries {
        let entry = entry.map_err(|error| {
            Error::setup(format!("cannot search the tree: {error}"))
                .help("list the folder under `exclude` in rex.toml")
        })?;
        if entry.file_type().is_file() || !entry.path().is_dir() {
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
