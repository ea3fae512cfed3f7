//! `rex dump`: what a phase makes of each file, on standard output.

use std::io::{self, Write};
use std::path::Path;

use rex_ir::directives::{Standard, advice};
use rex_ir::{Loader, Span, directives};

use crate::cli::Phase;
use crate::error::{IoContext, Result};
use crate::pipeline::batch;
use crate::pipeline::translate::{Fate, Launch, RegionOutcome, StageOutcome, Transfer, Translated};
use crate::project::loader;
use crate::{Session, report};

pub fn dump(session: &Session, phase: Phase) -> Result<()> {
    let groups = batch::translate(session)?;
    let mut out = io::stdout().lock();
    let mut files = groups.iter().flat_map(|group| &group.files);
    match files.try_for_each(|file| print(session, phase, file, &mut out)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        other => other.context("write to", Path::new("standard output"))?,
    }
    batch::conclude(session, &groups)
}

fn print(
    session: &Session,
    phase: Phase,
    file: &Translated,
    out: &mut dyn Write,
) -> io::Result<()> {
    let sources = session.files.sources();
    let mut section = |path: &Path, text: &[u8]| {
        writeln!(out, "==> {} <==", loader::name(&session.project.root, path))?;
        out.write_all(text)
    };
    let mut listing = |text: String| match text.is_empty() {
        true => Ok(()),
        false => section(&file.input.path, text.as_bytes()),
    };
    let (mut phases, mut generated) = (file.phases.iter(), file.generated.iter());
    match phase {
        Phase::Unit => phases.try_for_each(|it| listing(rex_ir::print::unit(&it.unit, sources))),
        Phase::Plan => phases.try_for_each(|it| listing(rex_ir::print::plan(&it.plan, sources))),
        Phase::Directives => phases.flat_map(|it| &it.unit.directives).try_for_each(|directive| {
            let text = directives::print(directive, file.input.language, &|expr| expr.text.clone());
            writeln!(out, "{}: {text}", place(session, directive.span))
        }),
        Phase::Regions => regions(session, file).iter().try_for_each(|it| writeln!(out, "{it}")),
        Phase::Cuda => match generated.find_map(|generated| generated.cuda.as_ref()) {
            Some(cuda) => section(&file.input.path, cuda.text.as_bytes()),
            None => Ok(()),
        },
        Phase::Host => generated
            .flat_map(|generated| &generated.rewritten)
            .try_for_each(|(path, text)| section(path, text)),
    }
}

/// What became of each of a file's regions, line by line.
pub fn regions(session: &Session, file: &Translated) -> Vec<String> {
    let place = |span| place(session, span);
    let lines = |region: &RegionOutcome| {
        let fate = match &region.fate {
            Fate::Kernel { stages, .. } if !stages.is_empty() => "stages".into(),
            Fate::Kernel { name, scheme, .. } => {
                let tuned = region.replacement.as_ref().map(|file| format!(", from {file}"));
                let scheme = report::scheme_name(*scheme);
                format!("{scheme} kernel {name}{}", tuned.unwrap_or_default())
            }
            Fate::DataOperation => "data operation".into(),
            Fate::Refused { reason } => format!("refused: {reason}"),
        };
        let RegionOutcome { span, construct, procedure, .. } = region;
        let heading = format!("{}: {construct} in {procedure}: {fate}", place(*span));
        let details = details(region, &place).into_iter().map(|line| format!("    {line}"));
        [heading].into_iter().chain(details)
    };
    file.regions.iter().flat_map(lines).collect()
}

pub fn place(session: &Session, span: Span) -> String {
    let sources = session.files.sources();
    format!("{}:{}", sources.get(span.file).name, sources.line(span))
}

/// A line for each thing that a region moves or passes, and for each fixed part of its launch.
fn details(region: &RegionOutcome, place: &impl Fn(Span) -> String) -> Vec<String> {
    let transfer = |transfer: &Transfer| {
        let (kind, mut words) = transfer.words(region.standard, &region.construct);
        words.push(kind);
        format!("{}: {}", words.join(" "), transfer.item)
    };
    let mut lines: Vec<_> = region.decisions.transfers.iter().map(transfer).collect();
    let teams = advice::of(region.standard.unwrap_or(Standard::OpenMp)).teams;
    let geometry = |launch| geometry(launch, teams);
    match &region.fate {
        Fate::Kernel { stages, .. } if !stages.is_empty() => {
            for StageOutcome { name, scheme, span, launch } in stages {
                let scheme = report::scheme_name(*scheme);
                lines.push(format!("{}: {scheme} kernel {name}", place(*span)));
                lines.extend(geometry(launch).iter().map(|line| format!("    {line}")));
            }
        }
        _ => lines.extend(region.decisions.launch.iter().flat_map(geometry)),
    }
    lines
}

fn geometry(launch: &Launch, teams: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let counts = [
        (teams, &launch.teams),
        ("threads", &launch.threads),
        ("thread limit", &launch.thread_limit),
    ];
    lines.extend(
        counts.iter().filter_map(|(name, count)| Some(format!("{name}: {}", count.as_ref()?))),
    );
    let loops = launch.loops.iter();
    lines.extend(
        loops.map(|it| format!("loop over {}, line {}: {}", it.variable, it.line, it.place())),
    );
    lines
}
