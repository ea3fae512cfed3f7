//! Finds the sources of the Fortran modules that a file uses.
//!
//! A compiler's module file lacks the bodies of procedures.
//! So beside each one rex leaves a note that says which source it came from, and with which flags.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_ir::{Language, SourceForm};
use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::output::whole;
use crate::project::{self, Flags, Input};

/// A Fortran file as it was compiled.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FortranSource {
    pub path: PathBuf,
    pub flags: Flags,
    /// Where its compiler looked for module files, in order.
    pub module_folders: Vec<PathBuf>,
    /// The modules that it uses, as far as they are known.
    pub uses: Vec<String>,
    /// The names that it gives to procedures which may return with work queued.
    #[serde(default)]
    pub aware_names: BTreeSet<String>,
    /// Allocating a variable of its modules may allocate on the device too.
    #[serde(default)]
    pub declares: bool,
    /// The locators that its modules provide, which only a link step can ask for.
    #[serde(skip)]
    pub located: BTreeSet<String>,
}

/// Named by its version, so that a note of another one is not read.
#[derive(Deserialize, Serialize)]
enum Note {
    V1(FortranSource),
}

const EXTENSION: &str = ".rex-module";

impl FortranSource {
    pub fn input(&self) -> Input {
        let language = project::language(&self.path).unwrap_or(Language::Fortran(SourceForm::Free));
        Input { path: self.path.clone(), language, flags: Arc::new(self.flags.clone()) }
    }

    /// Leaves a note in `folder` for each module that it provides.
    pub fn leave_notes(&self, provides: &[String], folder: &Path) -> Result<()> {
        let note = serde_json::to_vec(&Note::V1(self.clone())).map_err(std::io::Error::from);
        if provides.is_empty() {
            return Ok(());
        }
        let note = note.context("write in", folder)?;
        // Another compiler of a parallel build may be reading one.
        provides.iter().try_for_each(|name| whole::replace(&folder.join(note_name(name)), &note))
    }

    /// The sources of the submodules that have been compiled for the modules that it uses.
    pub fn submodules(&self) -> Vec<Self> {
        let of = |module: &String| {
            let start = format!("{module}@");
            let entries = self.module_folder(module).and_then(|folder| folder.read_dir().ok());
            let entries = entries.into_iter().flatten().flatten();
            let is_note = |name: &str| name.starts_with(&start) && name.ends_with(EXTENSION);
            let notes = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_note));
            BTreeSet::from_iter(notes.map(|entry| entry.path()))
        };
        self.uses.iter().flat_map(of).filter_map(|note| read(&note)).collect()
    }

    /// The source of the module file that the compiler takes.
    fn find(&self, module: &str) -> Option<Self> {
        read(&self.module_folder(module)?.join(note_name(module)))
    }

    fn module_folder(&self, module: &str) -> Option<&PathBuf> {
        let names = match module.split_once(':') {
            None => vec![format!("{module}.mod")],
            Some((parent, own)) => {
                vec![format!("{parent}@{own}.smod"), format!("{parent}-{own}.mod")]
            }
        };
        let has_it = |folder: &&PathBuf| names.iter().any(|name| folder.join(name).exists());
        self.module_folders.iter().find(has_it)
    }

    /// The Fortran files in its folder, as if they had its flags. An external procedure has no
    /// module file to say where it is.
    pub fn neighbours(&self) -> Vec<Self> {
        let entries = self.path.parent().and_then(|folder| folder.read_dir().ok());
        let paths: BTreeSet<_> =
            entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
        let is_fortran =
            |path: &PathBuf| matches!(project::language(path), Some(Language::Fortran(_)));
        let others = paths.into_iter().filter(|path| is_fortran(path) && *path != self.path);
        others
            .map(|path| Self {
                path,
                uses: Vec::new(),
                aware_names: BTreeSet::new(),
                ..self.clone()
            })
            .collect()
    }
}

/// These sources, and then those of the modules that they use, directly or not. Each file comes once,
/// with the flags that it has first.
pub fn closure(sources: impl IntoIterator<Item = FortranSource>) -> Vec<FortranSource> {
    let (mut pending, mut seen) = (VecDeque::from_iter(sources), BTreeSet::new());
    let mut found = Vec::new();
    while let Some(source) = pending.pop_front() {
        if source.path.is_file() && seen.insert(source.path.clone()) {
            pending.extend(source.uses.iter().filter_map(|name| source.find(name)));
            found.push(source);
        }
    }
    found
}

fn read(note: &Path) -> Option<FortranSource> {
    let Note::V1(source) = serde_json::from_slice(&fs::read(note).ok()?).ok()?;
    Some(source)
}

fn note_name(module: &str) -> String {
    format!("{}{EXTENSION}", module.replace(':', "@"))
}
