//! One run over a project: translate, write, build and report.

use std::path::Path;

use rayon::prelude::*;
use rex_ir::Loader;

use crate::error::{self, Error, Result};
use crate::output::Folder;
use crate::pipeline::compile::{self, Built, Compilation, Goal, Program};
use crate::pipeline::translate::{self, TranslatedGroup};
use crate::pipeline::tuning::Tuning;
use crate::pipeline::{messages, mirror};
use crate::report::{self, Report, Summary, html};
use crate::terminal::count;
use crate::{Extra, Session};

/// Translates in memory, and shows the diagnostics.
pub fn translate<'a>(session: &Session<'a>) -> Result<Vec<TranslatedGroup<'a>>> {
    translate_with(session, None)
}

fn translate_with<'a>(
    session: &Session<'a>,
    folder: Option<&Folder>,
) -> Result<Vec<TranslatedGroup<'a>>> {
    let tuning = Tuning::new(session, session.project, &session.project.root)?;
    let mut groups =
        session.terminal.stage("translating", || translate::translate(session, folder))?;
    for file in groups.iter_mut().flat_map(|group| &mut group.files) {
        tuning.apply(file);
        messages::judge(file, &session.project.warnings, session.files.sources());
    }
    messages::show(session, groups.iter_mut().flat_map(|group| &mut group.files));
    Ok(groups)
}

/// Prints the closing summary, and fails if any file has an error.
pub fn conclude(session: &Session, groups: &[TranslatedGroup]) -> Result<()> {
    let Summary { files, regions, kernels, refused, errors, warnings, tuned, .. } =
        Summary::of(groups, session.files.sources());
    let mut text = format!(
        "{}, {} of {} translated, {}",
        count(files, "file"),
        regions - refused,
        count(regions, "region"),
        count(kernels, "kernel")
    );
    if tuned > 0 {
        text += &format!(" ({tuned} tuned by hand)");
    }
    for (number, noun) in [(errors, "error"), (warnings, "warning")] {
        if number > 0 {
            text += &format!(", {}", count(number, noun));
        }
    }
    session.terminal.note(&text);
    if errors > 0 { Err(Error::Sources) } else { Ok(()) }
}

/// Brings the output folder up to date as far as `goal`, and returns the programs.
pub fn build(session: &Session, goal: Goal) -> Result<Vec<Program>> {
    build_then(session, goal, |_, batch| {
        Ok(batch.built.into_iter().filter_map(|built| built.program).collect())
    })
}

/// What a run has made. `built` is indexed like `groups`.
pub struct Batch<'a> {
    pub groups: Vec<TranslatedGroup<'a>>,
    pub built: Vec<Built>,
    pub report: Report,
}

/// Builds, and then goes on to `work` while the folder is still this run's.
pub fn build_then<T>(
    session: &Session,
    goal: Goal,
    work: impl FnOnce(&Folder, Batch) -> Result<T>,
) -> Result<T> {
    let folder = Folder::open(session.project, session.terminal)?;
    let result = fill(session, &folder, goal).and_then(|batch| work(&folder, batch));
    // Whatever went wrong, nothing of an earlier run may stay and look current.
    let swept = folder.sweep(|_, _| true);
    result.and_then(|value| swept.map(|()| value))
}

fn fill<'a>(session: &Session<'a>, folder: &Folder, goal: Goal) -> Result<Batch<'a>> {
    let report_name = Path::new(report::FILE_NAME);
    folder.check(report_name)?;
    let groups = translate_with(session, Some(folder));
    folder.spare(&session.files.sources().paths())?;
    let groups = groups?;
    let placed = mirror::write(session, folder, &groups)?;
    if goal == Goal::BuildFiles {
        compile::copy_rest_of_tree(session, folder)?;
    }
    // A header that is gone from the tree must be gone from the mirror before anything is compiled.
    folder.sweep(|name, origin| name == origin)?;

    let mut built: Vec<_> = groups.iter().map(|_| Built::default()).collect();
    let work = groups.par_iter().zip(&placed).zip(&mut built);
    let results = work.map(|((group, placed), built)| {
        Compilation::new(session, folder, group, placed).build(goal, built)
    });
    let results = session.terminal.stage("building", || results.collect());

    let report = Report::new(session, folder.path(), &groups, &placed, &built);
    let mut json = serde_json::to_vec_pretty(&report).map_err(|it| Error::setup(it.to_string()))?;
    json.push(b'\n');
    let first = groups.iter().flat_map(|group| &group.files).next();
    let origin = first.map_or(folder.path(), |file| &file.input.path);
    folder.write(report_name, origin, &json)?;
    if session.extra == Extra::PortingReport {
        let page = html::page(Some(&report), None, &session.project.root, folder.path());
        let page = folder.write(Path::new(html::FILE_NAME), origin, page.as_bytes())?;
        session.terminal.note(&format!("wrote {}", page.path.display()));
    }
    let lines: Vec<_> = built.iter().flat_map(|built| &built.link_line).collect();
    if !lines.is_empty() {
        compile::write_build_files(folder, origin, &lines)?;
    }

    let concluded = conclude(session, &groups);
    error::all(results)?;
    concluded?;
    Ok(Batch { groups, built, report })
}
