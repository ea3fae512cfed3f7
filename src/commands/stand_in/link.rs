//! Links objects that carry device code. A first link finds out which objects take part; their
//! device code is then built, and a second link adds it and the runtime.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rayon::prelude::*;
use rex_ir::directives::Followed;
use rex_ir::{Language, SourceForm, Span};

use super::outputs::discard;
use super::record::{Carried, PassedOver, Record};
use super::refresh::{FortranFiles, MARK_IT, refresh, substitute};
use super::{Setup, callees, locators};
use crate::error::{self, Error, Result};
use crate::output::{Artifact, Folder};
use crate::pipeline::compile::cuda_libraries::{self, Linked};
use crate::pipeline::compile::{self as build, Compilation, LIBOMP};
use crate::pipeline::mirror;
use crate::pipeline::translate::{Generated, Translated, TranslatedGroup};
use crate::project::{Group, Input, Purpose};
use crate::toolchain::{Family, process};

/// An object or library in which clang or flang compiled a construct calls one of these.
const LIBOMP_ENTRIES: [&str; 4] =
    ["__kmpc_global_thread_num", "__kmpc_fork_call", "__kmpc_fork_teams", "__kmpc_flush"];

/// `words` are the linker's files and flags.
pub fn link(setup: &Setup, words: &[OsString], output: &Path) -> Result<()> {
    let (Carried { records, offered, passed_over, calls_openacc }, needs_libomp) =
        discover(setup, words)?;
    if let Some(PassedOver(place)) = passed_over.first() {
        setup.terminal.note(&format!(
            "the OpenACC directives at {place} and elsewhere were taken for comments; `-fopenacc` \
             translates them, and `-fno-openacc` silences this"
        ));
    }
    let has_openacc = calls_openacc || records.iter().any(|it| it.flags.dialect.has_openacc());
    let linked = FortranFiles::new(&records, &offered);
    let is_doubted = callees::broken(records.iter()).is_some();
    let refreshed = records.into_par_iter().enumerate().map(|(index, record)| {
        refresh(
            setup,
            record,
            &linked,
            is_doubted,
            &setup.scratch.path().join(format!("again{index}")),
        )
    });
    let refreshed = locators::add(setup, error::all(refreshed.collect())?, &linked)?;
    let words = substitute(words, &refreshed);
    let mut records: Vec<_> = refreshed.into_iter().map(|it| it.record).collect();
    if let Some(callee) = callees::broken(records.iter()) {
        setup.terminal.note(&format!(
            "`{callee}` is not linked as its callers were compiled to expect, so the program waits \
             for each construct at its end, and keeps no array on the device between them"
        ));
        records.iter_mut().for_each(|record| record.contents.always_waits = true);
    }
    check_names(&records, setup)?;

    let name = output.file_name().unwrap_or_default().display().to_string();
    let link_flags = Vec::from_iter(needs_libomp.then(|| LIBOMP.to_owned()));
    let directives = has_openacc.then_some(Followed::OpenAcc);
    let group =
        Group { purpose: Purpose::Program(name), files: Vec::new(), link_flags, directives };
    let out = build::extend(&setup.here.join(output), "rex");
    let flags = records.iter().map(|record| &record.flags.offloading).chain([&setup.offloading]);
    let mut project = setup.project(Path::new("/"), &out)?;
    project.flagged_architectures = flags.flat_map(|it| it.architectures.clone()).collect();
    setup.with_project(&project, |session| {
        if has_openacc {
            session.project.engine.check_runs_openacc()?;
        }
        let has_device_code = !records.is_empty() || calls_openacc;
        let groups =
            [TranslatedGroup { group: &group, files: records.into_iter().map(restore).collect() }];
        let command = |image: Option<&Artifact>| -> Result<Command> {
            let mut command = setup.compiler(session)?.command();
            command.args(&words);
            let mut files = groups[0].files.iter().map(|file| file.input.language);
            if let Some(language) = files.find(|language| matches!(language, Language::Fortran(_)))
            {
                command.arg(build::runtime_module(session, language)?.object.path);
            }
            if let Some(image) = image {
                command
                    .arg(&image.path)
                    .args(build::shared_runtime(&session.tools.assets()?.library()));
            }
            let libraries = build::libraries_for(session.project.engine, &[], &group.link_flags);
            command.args(build::openmp_libraries(session, libraries, &[setup.compiler(session)?])?);
            command.args(has_openacc.then_some(build::UNTRANSLATED_OPENACC));
            Ok(command)
        };
        let (job, mut image) = (format!("link `{}`", output.display()), None);
        if has_device_code {
            let folder = Folder::open(session.project, session.terminal)?;
            let placed = mirror::write(session, &folder, &groups)?;
            let compilation = Compilation::new(session, &folder, &groups[0], &placed[0]);
            let tried = compilation.try_link(&job, |image| command(Some(image)));
            let tried = tried.inspect_err(|_| discard(output));
            let object = tried.and_then(|()| compilation.object_for_other_builds(&mut Vec::new()));
            folder.sweep(|_, _| true)?;
            image = Some(object?);
        }
        cuda_libraries::link(session, &command(image.as_ref())?, Linked::Translation, |command| {
            process::compile(command.arg("-o").arg(output), &job, session.terminal)
        })?;
        if has_device_code || !passed_over.is_empty() || !offered.is_empty() {
            Carried::remove(output, session.terminal).inspect_err(|_| discard(output))?;
        }
        Ok(())
    })
}

/// What the objects that take part bring, and whether any part needs LLVM's OpenMP library.
fn discover(setup: &Setup, words: &[OsString]) -> Result<(Carried, bool)> {
    let trial = setup.scratch.path().join("trial");
    setup.with_session(&setup.here, &trial, |session| {
        let mut command = setup.compiler(session)?.command();
        let needed = words.iter().filter(|word| *word != "-v" && *word != LIBOMP);
        command.args(cuda_libraries::without(needed)).arg(cuda_libraries::TRIAL);
        // A shared library asks for them by libomp's name for its version.
        let trace = |name| format!("-Wl,--trace-symbol={name},--trace-symbol={name}@VERSION");
        command.args(LIBOMP_ENTRIES.map(trace));
        // If this fails so will the real link, which then gives the reason.
        let output = process::capture(command.arg("-o").arg(&trial), session.terminal)?;
        let is_linked = output.status.success() || trial.exists();
        let carried = if is_linked { Carried::by(&trial)? } else { Carried::default() };
        let traced = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let calls_libomp = LIBOMP_ENTRIES.iter().any(|name| traced.contains(name));
        let is_llvm = setup.compiler(session)?.family == Family::Llvm;
        Ok((carried, is_llvm || calls_libomp || words.iter().any(|word| word == LIBOMP)))
    })
}

fn check_names(records: &[Record], setup: &Setup) -> Result<()> {
    let exports: BTreeSet<_> = records.iter().flat_map(|record| &record.exports).collect();
    let (mut sources, mut missing) = (BTreeSet::new(), BTreeSet::new());
    let mut errors = Vec::new();
    for record in records {
        let source = record.source.display();
        if record.cuda.is_some() && !sources.insert(&record.source) {
            let error = Error::setup(format!("two objects have the device code of `{source}`"));
            errors.push(error.help("compile it through two files that include it"));
        }
        let names = record.imports.iter().filter(|it| !exports.contains(it) && missing.insert(*it));
        errors.extend(names.map(|name| {
            Error::setup(format!(
                "device code in `{source}` needs `{name}`, and no object defines it"
            ))
            .help(MARK_IT)
        }));
    }
    errors.iter().for_each(|error| setup.terminal.error(error));
    if errors.is_empty() { Ok(()) } else { Err(Error::Sources) }
}

/// As much of a translated file as building its device code needs.
fn restore(record: Record) -> Translated {
    let language = match record.fortran {
        Some(_) => Language::Fortran(SourceForm::Free),
        None => Language::C,
    };
    let input = Input { path: record.source, language, flags: Arc::new(record.flags) };
    let cuda = record.cuda;
    Translated {
        imports: record.imports.into_iter().map(|name| (name, Span::default())).collect(),
        exports: record.exports,
        generated: Some(Generated {
            rewritten: Default::default(),
            cuda,
            contents: record.contents,
        }),
        ..Translated::new(&input, Vec::new())
    }
}
