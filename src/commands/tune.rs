//! `rex tune`: copies a generated kernel into a file of its own, and prints the table that names it.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use rex_ir::Loader;

use crate::Session;
use crate::error::{Error, IoContext, Result};
use crate::output::whole;
use crate::pipeline::messages;
use crate::pipeline::translate::{self, Translated};
use crate::pipeline::tuning::{self, Kernel, table};
use crate::project::loader;

#[derive(Debug, Args)]
pub struct Options {
    /// A line of the region
    #[arg(value_name = "FILE:LINE", value_parser = place)]
    region: (PathBuf, u32),
    /// The new file for its kernel
    #[arg(value_name = "NEW.cu")]
    replacement: PathBuf,
    /// Which of the region's kernels, if a template has several
    #[arg(long, value_name = "N")]
    instance: Option<NonZeroUsize>,
}

fn place(text: &str) -> Result<(PathBuf, u32), &'static str> {
    let parts =
        text.rsplit_once(':').and_then(|(file, line)| Some((file.into(), line.parse().ok()?)));
    parts.ok_or("expected a file and a line, as in `src/solve.f90:31`")
}

pub fn tune(session: &Session, options: &Options) -> Result<()> {
    let (file, kernel) = find(session, options)?;
    let (project, path) = (session.project, &options.replacement);
    let text = format!(
        "// A kernel of `{}` in {}, to be tuned by hand.\n\
         // Keep its name and its parameters. Its table in rex.toml says how it is launched.\n\n{}",
        kernel.procedure,
        loader::name(&project.root, &file).replace(char::is_control, " "),
        kernel.text
    );
    let path = loader::normalize(&std::path::absolute(path).context("find", path)?);
    path.parent().map(fs::create_dir_all).transpose().context("create", &path)?;
    whole::create(&path, text.as_bytes())?;

    let table = table::print(
        &kernel,
        &loader::name(&project.root, &file),
        &loader::name(&project.base, &path),
    );
    crate::terminal::print(format!("\n{table}"))?;
    if kernel.replaces_stages {
        session.terminal.note(
            "this region runs as several launches, and a tuned kernel replaces them all with one; \
             to tune one of its loops, make that a region of its own",
        );
    }
    let name = options.replacement.display();
    session.terminal.note(&format!("wrote {name}; it is used once rex.toml has the table"));
    Ok(())
}

/// The kernel, and the source whose CUDA file has it.
fn find(session: &Session, options: &Options) -> Result<(PathBuf, Kernel)> {
    let (path, line) = &options.region;
    let (real, sources) = (path.canonicalize().context("open", path)?, session.files.sources());
    let mut groups =
        session.terminal.stage("translating", || translate::translate(session, None))?;
    let has_line = |file: &Translated, region: usize| {
        let (span, extent) = (file.regions[region].span, file.regions[region].extent);
        let source = sources.get(span.file);
        (sources.line(span)..=source.line_at(extent.end.saturating_sub(1) as usize)).contains(line)
            && source.path.canonicalize().is_ok_and(|it| it == real)
    };
    let mut found: Vec<(PathBuf, Kernel)> = Vec::new();
    for file in groups.iter_mut().flat_map(|group| &mut group.files) {
        if file.has_errors() && (0..file.regions.len()).any(|region| has_line(file, region)) {
            messages::judge(file, &session.project.warnings, sources);
            messages::show(session, [file]);
            return Err(Error::Sources);
        }
        for kernel in
            tuning::kernels(session, file).into_iter().filter(|it| has_line(file, it.outcome))
        {
            // Several programs may share the file.
            let is_same = |it: &Kernel| it.text == kernel.text && it.source == kernel.source;
            if !found.iter().any(|(at, it)| *at == file.input.path && is_same(it)) {
                found.push((file.input.path.clone(), kernel));
            }
        }
    }
    let place = format!("{}:{line}", path.display());
    match (options.instance.map(usize::from), found.len()) {
        (_, 0) => Err(Error::setup(format!("`{place}` is in no region that has a kernel"))
            .help("`rex dump regions` lists the regions")),
        (None, 1) => Ok(found.remove(0)),
        (Some(number), count) if number <= count => Ok(found.remove(number - 1)),
        (_, count) => {
            let names =
                found.iter().zip(1..).map(|((_, it), number)| format!("{number}: {}", it.name));
            Err(Error::setup(format!("the region at `{place}` has {count} kernels"))
                .help(format!("choose with `--instance`: {}", Vec::from_iter(names).join(", "))))
        }
    }
}
