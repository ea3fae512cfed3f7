//! Finds the sources of the Fortran modules that a file uses.
//!
//! A compiler's module file has neither the bodies of procedures nor a format that rex could read.
//! So beside each one rex leaves a note that says which source it came from, and with which flags.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_ir::{Language, SourceForm};
use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::project::{self, Flags, Input};
use crate::translate::Modules;

/// A Fortran file as it was compiled.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FortranSource {
    pub path: PathBuf,
    pub flags: Flags,
    /// Where its compiler looked for module files, in order.
    pub module_folders: Vec<PathBuf>,
}

#[derive(Deserialize, Serialize)]
struct Note {
    source: FortranSource,
    uses: Vec<String>,
}

impl FortranSource {
    pub fn input(&self) -> Input {
        let language = project::language(&self.path).unwrap_or(Language::Fortran(SourceForm::Free));
        Input { path: self.path.clone(), language, flags: Arc::new(self.flags.clone()) }
    }

    /// Leaves a note in `folder` for each module that it provides.
    pub fn leave_notes(&self, modules: &Modules, folder: &Path) -> Result<()> {
        let note = Note { source: self.clone(), uses: modules.uses.clone() };
        for name in &modules.provides {
            let path = folder.join(note_name(name));
            // Another compiler of a parallel build may be reading it.
            let write = || -> std::io::Result<()> {
                let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
                fresh.as_file().set_permissions(fs::metadata(&self.path)?.permissions())?;
                fresh.write_all(&serde_json::to_vec(&note)?)?;
                fresh.persist(&path)?;
                Ok(())
            };
            write().context("write", &path)?;
        }
        Ok(())
    }

    /// The sources of these modules, and of those that they use in turn.
    pub fn closure(&self, uses: &[String]) -> Vec<Self> {
        let mut seen = BTreeSet::from([self.path.clone()]);
        let mut found = Vec::new();
        let mut pending = vec![Note { source: self.clone(), uses: uses.to_vec() }];
        while let Some(user) = pending.pop() {
            for note in user.uses.iter().filter_map(|name| user.source.find(name)) {
                if note.source.path.is_file() && seen.insert(note.source.path.clone()) {
                    found.push(note.source.clone());
                    pending.push(note);
                }
            }
        }
        found
    }

    /// The note beside the module file that the compiler takes.
    fn find(&self, module: &str) -> Option<Note> {
        let names = match module.split_once(':') {
            None => vec![format!("{module}.mod")],
            Some((parent, own)) => {
                vec![format!("{parent}@{own}.smod"), format!("{parent}-{own}.mod")]
            }
        };
        let has_it = |folder: &&PathBuf| names.iter().any(|name| folder.join(name).exists());
        let folder = self.module_folders.iter().find(has_it)?;
        serde_json::from_slice(&fs::read(folder.join(note_name(module))).ok()?).ok()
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
        others.map(|path| Self { path, ..self.clone() }).collect()
    }
}

fn note_name(module: &str) -> String {
    format!("{}.rex-module", module.replace(':', "@"))
}
