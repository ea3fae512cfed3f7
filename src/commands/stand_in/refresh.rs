//! Brings Fortran objects up to date at link time.
//!
//! A kernel holds copies of procedures from other files, and its launch depends on what they do.
//! A build does not compile the caller again when only the body of one has changed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rex_fortran::AllOffers;
use rex_ir::Loader;

use super::modules::{FortranSource, closure};
use super::record::{Borrowed, Offered, Record};
use super::{Setup, compile};
use crate::Session;
use crate::error::{Error, Result};
use crate::output::Key;
use crate::pipeline::messages;
use crate::project::Flags;

pub const MARK_IT: &str =
    "mark its definition `declare target` or `acc routine`, in the same program or shared library";

pub struct Refreshed {
    pub record: Record,
    /// Stands in for the build's object, if the host code had to change as well.
    pub object: Option<PathBuf>,
}

/// The Fortran files of a link.
pub struct FortranFiles<'a> {
    /// Those that have device code.
    pub sources: Vec<FortranSource>,
    offered: &'a [Offered],
    offers: AllOffers<'a>,
}

impl<'a> FortranFiles<'a> {
    pub fn new(records: &[Record], offered: &'a [Offered]) -> Self {
        let sources = records.iter().flat_map(|it| &it.fortran).map(|it| it.by.clone()).collect();
        Self { sources, offered, offers: offered.iter().map(|it| &it.offers).collect() }
    }

    /// Those with the types and procedures that a file's kernels choose among.
    fn choices(&self, borrowed: &Borrowed) -> Vec<FortranSource> {
        let needed = self.offers.needed_for(&borrowed.wants).into_iter();
        needed.map(|index| self.offered[index].by.clone()).collect()
    }
}

/// Translates a Fortran file again if the link adds to its choices, or if a file that its device code came from has changed, or may not be
/// one of the `linked` sources. If `is_doubted`, it does so whenever it can. `out` is a temporary output folder.
pub fn refresh(
    setup: &Setup,
    record: Record,
    linked: &FortranFiles,
    is_doubted: bool,
    out: &Path,
) -> Result<Refreshed> {
    let has_changed =
        |(path, key): &&(PathBuf, Key)| fs::read(path).is_ok_and(|text| Key::of(&text) != *key);
    let borrowed = record.fortran.iter().flat_map(|borrowed| &borrowed.from);
    let changed = borrowed.chain(&record.tuned).find(has_changed).map(|(path, _)| path);
    let is_doubted = is_doubted && record.fortran.as_ref().is_some_and(can_be_compiled_again);
    let choices = record.fortran.as_ref().map(|it| linked.choices(it)).unwrap_or_default();
    let has_read = |source: &FortranSource| {
        let mut read = record.fortran.iter().flat_map(|it| &it.from).map(|it| &it.0);
        source.path == record.source || read.any(|path| *path == source.path)
    };
    if changed.is_none()
        && choices.iter().all(has_read)
        && !is_doubted
        && record.fortran.as_ref().is_none_or(|it| !it.is_provisional && it.by.located.is_empty())
    {
        return Ok(Refreshed { record, object: None });
    }
    let source = record.source.display();
    let refuse = |message: String, help: &str| {
        setup.terminal.error(&Error::setup(message).help(help));
        Error::Sources
    };
    let stale = |changed: &Path| {
        refuse(
            format!("the object of `{source}` is out of date"),
            &format!("`{}` has changed; compile the source again", changed.display()),
        )
    };
    let old = record.fortran.as_ref().ok_or_else(|| stale(changed.unwrap_or(&record.source)))?;
    let root = old.by.module_folders.first().filter(|it| it.is_dir()).unwrap_or(&setup.here);
    let mut project = setup.project(root, out)?;
    (project.switches, project.offload_do_concurrent) = (record.switches, old.offloads_loops);
    setup.with_project(&project, |session| {
        let (mut file, borrowed) =
            compile::translate_fortran(session, &old.by, Some(&linked.sources), &choices)?;
        let tuned = compile::tune(session, &mut file)?;
        file.diagnostics.retain(|it| it.is_error() || compile::leaves_out_a_target(it));
        let warnings = compile::warnings(session, &file.input, &Default::default())?;
        messages::judge(&mut file, &warnings, session.files.sources());
        messages::show(session, [&mut file]);
        if compile::lacks_a_name(&file) {
            let message = format!("device code in `{source}` needs what no object defines");
            return Err(refuse(message, MARK_IT));
        }
        let is_same_source = borrowed.own == old.own;
        let fresh = Record::of(session, &file, Some(borrowed), &tuned);
        match fresh {
            Some(fresh) if fresh.host == record.host => {
                Ok(Refreshed { record: fresh, object: None })
            }
            Some(fresh) if is_same_source => {
                let object = out.with_extension("o");
                crate::terminal::alias(&object, &record.source);
                file.input.flags = flags_elsewhere(session, &old.by).into();
                compile::host_object(session, file, &record.source, &object, true)?;
                Ok(Refreshed { record: fresh, object: Some(object) })
            }
            None if is_same_source => Err(Error::Sources),
            _ => Err(stale(&record.source)),
        }
    })
}

/// Whether its source is as it was, and its module files are still there.
fn can_be_compiled_again(Borrowed { by, own, modules, .. }: &Borrowed) -> bool {
    fs::read(&by.path).is_ok_and(|text| Some(Key::of(&text)) == *own)
        && closure([by.clone()]).len() == *modules
}

/// Its flags, such that it reads the build's module files and writes none of them.
pub fn flags_elsewhere(session: &Session, source: &FortranSource) -> Flags {
    let mut flags = source.flags.clone();
    flags.forget_module_folder();
    flags.other.push(format!("-J{}", session.project.out.display()));
    flags.include_paths.extend(source.module_folders.last().cloned());
    flags
}

/// The linker's `words`, with the new objects in place of those that they stand for.
pub fn substitute(words: &[OsString], all: &[Refreshed]) -> Vec<OsString> {
    let new = all.iter().filter_map(|it| Some((&it.record.source, it.object.as_ref()?)));
    let (mut new, mut words) = (Vec::from_iter(new), words.to_vec());
    for word in &mut words {
        if !new.is_empty()
            && Path::new(word).is_file()
            && let Ok([only]) = Record::read(word.as_ref()).as_deref()
            && let Some(at) = new.iter().position(|(source, _)| **source == only.source)
        {
            *word = new.swap_remove(at).1.into();
        }
    }
    // The rest are parts of archives or of joined objects. The first definition is the one that counts.
    let first = new.iter().map(|(_, object)| OsString::from(object));
    let allow = (!new.is_empty()).then(|| "-Wl,--allow-multiple-definition".into());
    first.chain(words).chain(allow).collect()
}
