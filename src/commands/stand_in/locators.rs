//! Compiles a module again at link time, with the locators that other objects call in it.
//!
//! When it was first compiled, nothing could know that a kernel would need its private variables. Its
//! new object comes first in the link, so the rest of the program uses that one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::modules::FortranSource;
use super::record::Record;
use super::refresh::{FortranFiles, Refreshed, flags_elsewhere, refresh};
use super::{Setup, compile};
use crate::error::{Error, Result};
use crate::pipeline::messages;

/// Replaces or adds the objects of the modules in which the others call locators.
pub fn add(
    setup: &Setup,
    mut all: Vec<Refreshed>,
    linked: &FortranFiles,
) -> Result<Vec<Refreshed>> {
    for (index, source) in wanted(all.iter().map(|it| &it.record)).into_values().enumerate() {
        let out = setup.scratch.path().join(format!("located{index}"));
        let Some(at) = all.iter().position(|it| it.record.source == source.path) else {
            all.push(provide(setup, &source, linked, &out)?);
            continue;
        };
        let mut record = all.remove(at).record;
        record.fortran.iter_mut().for_each(|it| it.by.located = source.located.clone());
        all.insert(at, refresh(setup, record, linked, false, &out)?);
    }
    Ok(all)
}

/// The modules' sources, by their paths, each with the locators that it must provide.
fn wanted<'a>(records: impl Iterator<Item = &'a Record>) -> BTreeMap<PathBuf, FortranSource> {
    let mut sources = BTreeMap::new();
    for (label, source) in records.flat_map(|it| &it.fortran).flat_map(|it| &it.locates) {
        let fresh = || FortranSource { located: BTreeSet::new(), ..source.clone() };
        sources.entry(source.path.clone()).or_insert_with(fresh).located.insert(label.clone());
    }
    sources
}

/// For a source whose object has no record, as it needed nothing of rex.
fn provide(
    setup: &Setup,
    source: &FortranSource,
    linked: &FortranFiles,
    out: &Path,
) -> Result<Refreshed> {
    let root = source.module_folders.first().filter(|it| it.is_dir()).unwrap_or(&setup.here);
    setup.with_project(&setup.project(root, out)?, |session| {
        let (mut file, borrowed) =
            compile::translate_fortran(session, source, Some(&linked.sources), &[])?;
        file.diagnostics.retain(|diagnostic| diagnostic.is_error());
        messages::show(session, [&mut file]);
        let record = Record::of(session, &file, Some(borrowed), &[]).ok_or(Error::Sources)?;
        let object = out.with_extension("o");
        file.input.flags = flags_elsewhere(session, source).into();
        compile::host_object(session, file, &source.path, &object, true)?;
        Ok(Refreshed { record, object: Some(object) })
    })
}
