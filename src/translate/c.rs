//! Feeds a C or C++ file to its frontend, as the host compiler preprocesses it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rex_ir::{Code, Diagnostic, FileId, Loader, Span};

use super::Translated;
use super::guard::guard;
use crate::error::Result;
use crate::output::Key;
use crate::project::Input;
use crate::{Session, process};

/// Translates a file, exporting those of `device_roots` that it defines, or without them all that
/// it marks `declare target`.
pub fn translate(
    session: &Session,
    input: &Input,
    device_roots: Option<&BTreeSet<String>>,
) -> Result<Translated> {
    let failed = |error| Ok(Translated::new(input, vec![error]));
    let file = match super::load(session, input) {
        Ok(file) => file,
        Err(error) => return failed(error),
    };
    let flags = &input.flags;
    let root = &session.project.root;
    let includes = flags.include_paths.iter().map(|path| format!("-I{}", path.display()));
    let arguments: Vec<_> =
        flags.other.iter().cloned().chain(flags.macro_arguments()).chain(includes).collect();

    let mut command = session.tools.compiler(input.language)?.command();
    command.current_dir(root).env("LC_ALL", "C").args(&arguments).args(rex_c::PREPROCESS_FLAGS);
    let output =
        process::capture(command.arg(process::operand(&input.path, root)), session.terminal)?;
    if !output.status.success() {
        return failed(explain(&String::from_utf8_lossy(&output.stderr), file, &session.files));
    }

    let (environment, unseen) = (Key::of(&output.stdout), system_headers(&output.stdout, root));
    let options = rex_c::Options {
        libclang: session.tools.llvm.libclang()?,
        language: input.language,
        arguments,
        preprocessed: output.stdout,
        directory: root.clone(),
        device_roots: device_roots.cloned().unwrap_or_default(),
        export_declared: device_roots.is_none(),
    };
    let work = || {
        let read = rex_c::translate(file, &options, &session.files);
        let translated =
            Translated::from_unit(input, read.unit, read.diagnostics, session.files.sources());
        Translated {
            includes: read.includes,
            may_define: read.may_define,
            environment,
            unseen,
            ..translated
        }
    };
    guard(file, work).or_else(failed)
}

/// The files that preprocessed text enters with a marker such as `# 1 "/usr/include/math.h" 1 3`.
fn system_headers(preprocessed: &[u8], root: &Path) -> Vec<PathBuf> {
    let path = |line: &[u8]| {
        let marker = line.strip_prefix(b"# 1 \"")?;
        let name = marker.strip_suffix(b" 4").unwrap_or(marker).strip_suffix(b"\" 1 3")?;
        Some(root.join(OsStr::from_bytes(name)))
    };
    Vec::from_iter(
        preprocessed.split(|byte| *byte == b'\n').filter_map(path).collect::<BTreeSet<_>>(),
    )
}

/// The preprocessor's first error, at its own line if it names one.
fn explain(messages: &str, file: FileId, loader: &dyn Loader) -> Diagnostic {
    let split = |line| str::split_once(line, ": fatal error: ").or(line.split_once(": error: "));
    let (place, message) = messages.lines().find_map(split).unwrap_or(("", messages.trim()));
    let span = locate(place, loader).unwrap_or(Span::new(file, 0..0));
    Diagnostic::error(Code::Syntax, span, format!("cannot preprocess: {message}"))
        .help("give rex the defines and include paths of your build, with -D and -I or in rex.toml")
}

/// The line that `path:line:column` names.
fn locate(place: &str, loader: &dyn Loader) -> Option<Span> {
    let (path, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
    let id = loader.load(Path::new(path)).ok()?;
    let file = loader.sources().get(id);
    let range = file.line_range(line.parse::<usize>().ok()?.checked_sub(1)?)?;
    let length = file.text[range.clone()].trim_ascii_end().len();
    Some(Span::new(id, range.start..range.start + length))
}
