//! The dependency files of `-MD` and its kin.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rex_ir::Language;

use super::outputs::discard;
use crate::Session;
use crate::error::{IoContext, Result};
use crate::pipeline::compile::dialect_flags;
use crate::project::Input;
use crate::project::compiler_line::Arguments;
use crate::toolchain::process;

/// Writes the dependency file from the original, so that it names no file of ours. The
/// object needs `more` as well.
pub fn list(
    session: &Session,
    arguments: &Arguments,
    input: &Input,
    source: &Path,
    object: &Path,
    more: &[PathBuf],
) -> Result<()> {
    let flags = &arguments.dependency_flags;
    let Some(file) = file(arguments, object) else { return Ok(()) };
    let has =
        |starts: &[&str]| flags.iter().any(|it| starts.iter().any(|start| it.starts_with(start)));
    let mut command = session.tools.compiler(input.language)?.command();
    command.arg("-fopenmp").args(&arguments.flags).args(flags).arg("-w").arg(source);
    command.args(dialect_flags(session, input.language, input.flags.dialect)?);
    command.args(session.tools.cuda_headers(&input.flags, input.language)?);
    // gfortran finds modules only when it parses.
    let parses = matches!(input.language, Language::Fortran(_));
    command.arg(if parses { "-fsyntax-only" } else { "-E" });
    if !has(&["-MF", "-Wp,"]) {
        command.arg("-MF").arg(&file);
    }
    if !has(&["-MT", "-MQ"]) {
        command.arg("-MQ").arg(object);
    }
    command.arg("-o").arg(session.project.out.with_extension("i"));
    let job = format!("list the dependencies of `{}`", source.display());
    discard(&file);
    // It may reject directives that only rex needs to understand, and still writes the list.
    if !parses || process::capture(&mut command, session.terminal).is_err() || !file.is_file() {
        process::compile(&mut command, &job, session.terminal)?;
    }
    if more.is_empty() { Ok(()) } else { append(&file, object, more).context("write", &file) }
}

/// The dependency file of `object`, if one is asked for.
pub fn file(arguments: &Arguments, object: &Path) -> Option<PathBuf> {
    let is_wanted = !arguments.dependency_flags.is_empty();
    is_wanted.then(|| named_file(arguments).unwrap_or_else(|| object.with_extension("d")))
}

/// The file in `-MF FILE`, `-MFFILE` or `-Wp,-MD,FILE`.
pub fn named_file(arguments: &Arguments) -> Option<PathBuf> {
    let flags = &arguments.dependency_flags;
    let name = |at: usize| match flags[at].strip_prefix("-MF") {
        Some("") => flags.get(at + 1).map(String::as_str),
        Some(name) => Some(name),
        None => flags[at].strip_prefix("-Wp,")?.split(',').nth(1),
    };
    (0..flags.len()).rev().find_map(name).map(PathBuf::from)
}

/// Each also gets an empty rule, so that Make goes on when it is deleted.
fn append(file: &Path, object: &Path, needed: &[PathBuf]) -> io::Result<()> {
    let word = |path: &Path| {
        path.display().to_string().replace('$', "$$").replace(' ', r"\ ").replace('#', r"\#")
    };
    let mut file = File::options().append(true).open(file)?;
    let words: BTreeSet<_> = needed.iter().map(|path| word(path)).collect();
    words.iter().try_for_each(|needed| writeln!(file, "{}: {needed}\n{needed}:", word(object)))
}
