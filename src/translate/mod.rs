//! Translates the files of a group in parallel, in memory.

mod anatomy;
mod c;
mod fortran;
mod guard;
mod order;
mod translated;

use std::collections::BTreeSet;

use rayon::prelude::*;
use rex_ir::{Code, Diagnostic, FileId, Language, Loader, Span};

pub use anatomy::{Anatomy, Launch, Transfer};
pub use translated::{Fate, Generated, Modules, RegionOutcome, Translated};

use crate::Session;
use crate::error::{self, Result};
use crate::project::{Group, Input};

pub struct TranslatedGroup<'a> {
    pub group: &'a Group,
    /// Its Fortran files come first.
    pub files: Vec<Translated>,
}

impl TranslatedGroup<'_> {
    pub fn has_errors(&self) -> bool {
        self.files.iter().any(Translated::has_errors)
    }
}

pub fn translate<'a>(session: &Session<'a>) -> Result<Vec<TranslatedGroup<'a>>> {
    let groups = session.project.groups.par_iter();
    error::all(groups.map(|group| translate_group(session, group)).collect())
}

/// One C or C++ file, which exports only what it marks `declare target`.
pub fn c_alone(session: &Session, input: &Input) -> Result<Translated> {
    Ok(c::translate(session, input, &BTreeSet::new())?.0)
}

/// One Fortran file, which may use the modules and procedures of `others`.
pub fn fortran_among(session: &Session, input: &Input, others: &[Input]) -> Result<Translated> {
    let inputs: Vec<_> = [input].into_iter().chain(others).collect();
    fortran::translate(session, &inputs, 1)?.pop().ok_or(error::Error::Sources)
}

fn translate_group<'a>(session: &Session, group: &'a Group) -> Result<TranslatedGroup<'a>> {
    let is_fortran = |input: &&Input| matches!(input.language, Language::Fortran(_));
    let (fortran_inputs, c_inputs): (Vec<_>, Vec<_>) = group.files.iter().partition(is_fortran);
    let mut roots = BTreeSet::new();
    session.terminal.expect(group.files.len());
    let (files, c_files) = rayon::join(
        || fortran::translate(session, &fortran_inputs, fortran_inputs.len()),
        || {
            c_inputs
                .par_iter()
                .map(|input| c::translate(session, input, &roots))
                .inspect(|_| session.terminal.advance())
                .collect()
        },
    );
    let (mut files, mut c_files) = (files?, error::all(c_files)?);

    // What device code calls in another file becomes device code there, and may call further.
    loop {
        let all = files.iter().chain(c_files.iter().map(|(file, _)| file));
        let imports = all.flat_map(|file| file.imports.keys());
        let new: Vec<_> = imports.filter(|name| !roots.contains(*name)).cloned().collect();
        if new.is_empty() {
            break;
        }
        roots.extend(new.iter().cloned());
        c_files.par_iter_mut().try_for_each(|(file, may_define)| -> Result<()> {
            if new.iter().any(|name| may_define.contains(name) && !file.exports.contains(name)) {
                *file = c::translate(session, &file.input, &roots)?.0;
            }
            Ok(())
        })?;
    }

    files.extend(c_files.into_iter().map(|(file, _)| file));
    let mut translated = TranslatedGroup { group, files };
    // A file with errors may well define what the others lack.
    if !translated.has_errors() {
        refuse_undefined_imports(&mut translated.files);
    }
    Ok(translated)
}

fn refuse_undefined_imports(files: &mut [Translated]) {
    let exports: BTreeSet<_> = files.iter().flat_map(|file| file.exports.clone()).collect();
    for file in files {
        for (name, span) in file.imports.clone() {
            if !exports.contains(&name) {
                let message = format!("device code needs `{name}`, and no file defines it");
                let help = "add the file that defines it to the program; rex can make device code \
                            only from sources";
                file.refuse(Diagnostic::error(Code::Undeclared, span, message).help(help));
            }
        }
    }
}

fn load(session: &Session, input: &Input) -> Result<FileId, Diagnostic> {
    session.files.load(&input.path).map_err(|error| {
        let span = Span::new(session.files.placeholder(&input.path), 0..0);
        Diagnostic::error(Code::Syntax, span, format!("cannot read this file: {error}"))
    })
}
