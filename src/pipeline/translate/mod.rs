//! Translates the files of a group in parallel, in memory.

mod c;
mod cache;
mod conducts;
mod decisions;
pub mod dialect;
mod fortran;
mod neighbours;
mod preprocess;
mod summaries;
mod translated;

use std::collections::BTreeSet;

use rayon::prelude::*;
use rex_ir::host_flow::{Conducts, Summaries};
use rex_ir::{Code, Diagnostic, FileId, Language, Loader, Span};

use cache::Cache;
pub use decisions::{Decisions, Launch, StageOutcome, Transfer};
pub use fortran::Found;
pub use translated::{Fate, Generated, Modules, RegionOutcome, Translated};

use crate::Session;
use crate::error::{self, Result};
use crate::output::Folder;
use crate::project::{Dialect, Group, Input, Purpose};

pub struct TranslatedGroup<'a> {
    pub group: &'a Group,
    /// Its Fortran files come first.
    pub files: Vec<Translated>,
}

/// What a file is told about the others that it is linked with.
#[derive(Clone, Debug, Default)]
pub struct Linking {
    /// What their device code imports. The file exports those that it defines.
    roots: BTreeSet<String>,
    /// They are not known, so it exports all that it marks `declare target`.
    export_declared: bool,
    /// Nothing that they export needs anything of the kernel that calls it.
    imports_are_plain: bool,
    /// The team forms that they export, if that is known.
    team_exports: Option<BTreeSet<String>>,
    /// What their host functions do, as far as the file wants to know.
    summaries: Summaries,
    /// The words that name the functions of which they want to know the same.
    summarised: BTreeSet<String>,
    callees: conducts::Callees,
    /// A C or C++ file is parsed even if it has no device code.
    describes_host: bool,
    /// The sources of its modules have not been looked for, so the host compiler is not asked about any.
    lacks_modules: bool,
    /// The locators that they call in its modules, if they are not at hand.
    located: BTreeSet<String>,
    /// Nothing is lowered or printed.
    only_traits: bool,
}

/// Translates a C or C++ file.
type Translate<'a> = dyn Fn(&Input, &Linking) -> Result<Translated> + Sync + 'a;

impl TranslatedGroup<'_> {
    pub fn dialect(&self) -> Dialect {
        // The objects of one link may differ, and may all lack directives.
        let dialects = self.files.iter().map(|file| file.input.flags.dialect);
        let all = dialects.chain(self.group.directives.map(Dialect::of));
        all.min_by_key(|it| !it.has_openacc()).unwrap_or_default()
    }

    pub fn has_errors(&self) -> bool {
        self.files.iter().any(Translated::has_errors)
    }
}

/// With an output folder, a file is translated only if something that it depends on has changed.
pub fn translate<'a>(
    session: &Session<'a>,
    folder: Option<&Folder>,
) -> Result<Vec<TranslatedGroup<'a>>> {
    let cache = Cache::new(session, folder);
    let groups = session.project.groups.par_iter();
    error::all(groups.map(|group| translate_group(session, &cache, group)).collect())
}

/// The same for one of the project's groups.
pub fn one_group<'a>(
    session: &Session,
    folder: &Folder,
    group: &'a Group,
) -> Result<TranslatedGroup<'a>> {
    translate_group(session, &Cache::new(session, Some(folder)), group)
}

/// One C or C++ file, which exports only what it marks `declare target`.
pub fn c_alone(session: &Session, input: &Input) -> Result<Translated> {
    let linking = Linking { export_declared: true, ..Linking::default() };
    let translate = |input: &Input, linking: &Linking| c::translate(session, input, linking);
    let mut file = translate(input, &linking)?;
    summaries::consult_neighbours(&mut file, &linking, &translate)?;
    if session.switches.lowering().optimize {
        conducts::consult_neighbours(&mut file, &translate)?;
    }
    Ok(file)
}

/// One Fortran file, which may use the modules and procedures of `others`, once those are known.
pub fn fortran_among(
    session: &Session,
    input: &Input,
    others: Option<&[Input]>,
    conducts: &Conducts,
    located: &BTreeSet<String>,
) -> Result<Translated> {
    let inputs: Vec<_> = [input].into_iter().chain(others.unwrap_or_default()).collect();
    let cache = Cache::new(session, None);
    let linking =
        Linking { lacks_modules: others.is_none(), located: located.clone(), ..Linking::default() };
    fortran::translate(session, &cache, &inputs, 1, &linking, Some(conducts))?
        .pop()
        .ok_or(error::Error::Sources)
}

/// What one Fortran file may assume of the procedures that it calls in `others`.
pub fn fortran_conducts(session: &Session, input: &Input, others: &[Input]) -> Result<Found> {
    fortran::conducts(session, &Vec::from_iter([input].into_iter().chain(others)))
}

fn translate_group<'a>(
    session: &Session,
    cache: &Cache,
    group: &'a Group,
) -> Result<TranslatedGroup<'a>> {
    let translate = |dialect| {
        let inputs = Vec::from_iter(group.files.iter().map(|input| input.read_as(dialect)));
        translate_program(session, cache, &inputs, &group.purpose)
    };
    let wants_openmp = group.files.iter().any(|input| input.flags.offloading.host_openmp);
    let files = match group.directives {
        Some(followed) => dialect::as_asked(session, followed, wants_openmp, &translate)?,
        None => dialect::by_default(session, wants_openmp, &translate)?,
    };
    let translated = TranslatedGroup { group, files };
    if translated.dialect().has_openacc() {
        session.project.engine.check_runs_openacc()?;
    }
    Ok(translated)
}

fn translate_program(
    session: &Session,
    cache: &Cache,
    inputs: &[Input],
    purpose: &Purpose,
) -> Result<Vec<Translated>> {
    // What a file learns of the others may change the team forms that it exports, so this repeats.
    let mut withdrawn = BTreeSet::new();
    let (mut imports_are_plain, mut team_exports) = (true, BTreeSet::new());
    let mut files = loop {
        let linking = Linking {
            imports_are_plain,
            team_exports: Some(team_exports.clone()),
            ..Linking::default()
        };
        let files = translate_files(session, cache, inputs, purpose, linking)?;
        let generated = files.iter().flat_map(|file| &file.generated);
        let exported =
            BTreeSet::from_iter(generated.flat_map(|it| it.contents.team_exports.clone()));
        withdrawn.extend(&team_exports - &exported);
        let before =
            (imports_are_plain, std::mem::replace(&mut team_exports, &exported - &withdrawn));
        imports_are_plain &= !files.iter().any(|file| file.exports_need_launch);
        if before.0 == imports_are_plain && before.1 == team_exports {
            break files;
        }
    };
    // A file with errors may well define what the others lack.
    if !files.iter().any(Translated::has_errors) {
        refuse_undefined_imports(&mut files);
    }
    Ok(files)
}

fn translate_files(
    session: &Session,
    cache: &Cache,
    inputs: &[Input],
    purpose: &Purpose,
    mut linking: Linking,
) -> Result<Vec<Translated>> {
    let is_fortran = |input: &&Input| matches!(input.language, Language::Fortran(_));
    let (fortran_inputs, c_inputs): (Vec<_>, Vec<_>) = inputs.iter().partition(is_fortran);
    session.terminal.expect(inputs.len());
    let translate_c = |input: &Input, linking: &Linking| {
        session.terminal.advance();
        if let Some((file, ())) = cache.load(input, linking)? {
            return Ok(Translated { linking: linking.clone(), ..file });
        }
        let mut file = c::translate(session, input, linking)?;
        cache.store(&mut file, linking, &()).map(|()| file)
    };
    let (files, c_files) = rayon::join(
        || {
            fortran::translate(
                session,
                cache,
                &fortran_inputs,
                fortran_inputs.len(),
                &linking,
                None,
            )
        },
        || c_inputs.par_iter().map(|input| translate_c(input, &linking)).collect(),
    );
    let mut files = files?;
    files.extend(error::all(c_files)?);

    // What device code calls in another file becomes device code there, and may call further.
    loop {
        let imports = files.iter().flat_map(|file| file.imports.keys());
        let new: Vec<_> = imports.filter(|name| !linking.roots.contains(*name)).cloned().collect();
        if new.is_empty() {
            let again = |input: &Input, linking: &Linking| {
                session.terminal.expect(1);
                translate_c(input, linking)
            };
            summaries::share(&mut files, &linking, &again)?;
            // Files that are not linked here may meet other definitions.
            let is_program =
                files.iter().filter(|file| file.has_main).count() == 1 && *purpose != Purpose::Rest;
            let is_sound = !files.iter().any(Translated::has_errors);
            if is_program && is_sound && session.switches.lowering().optimize {
                conducts::share(&mut files[fortran_inputs.len()..], &again)?;
            }
            return Ok(files);
        }
        linking.roots.extend(new.iter().cloned());
        files.par_iter_mut().try_for_each(|file| -> Result<()> {
            let may_define = |name| file.may_define.contains(rex_c::defining_word(name));
            if new.iter().any(|name| may_define(name) && !file.exports.contains(name)) {
                session.terminal.expect(1);
                *file = translate_c(&file.input, &linking)?;
            }
            Ok(())
        })?;
    }
}

fn refuse_undefined_imports(files: &mut [Translated]) {
    let exports: BTreeSet<_> = files.iter().flat_map(|file| file.exports.clone()).collect();
    for file in files {
        for (name, span) in file.imports.clone() {
            if !exports.contains(&name) {
                let message = format!("device code needs `{name}`, and no file defines it");
                let help = "add the file that defines it to the program; rex can make device code \
                            only from sources";
                file.refuse(
                    Diagnostic::error(Code::Undeclared, span, message).help(help).tree_wide(),
                );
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
