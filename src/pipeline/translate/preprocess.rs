//! Runs the host compiler's preprocessor, and makes sense of its line markers and failures.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rex_ir::{Code, Diagnostic, FileId, Loader, Span};

use crate::Session;
use crate::error::Result;
use crate::project::Input;
use crate::project::includes::{self, Inclusion};
use crate::toolchain::process;

/// A few macros that double each other can expand without practical end.
const MOST_OUTPUT: u64 = 64 << 20;
const MOST_MEMORY: u64 = 1 << 30;
const MOST_TIME: Duration = Duration::from_secs(600);

/// The preprocessed text of `file`, or why there is none.
pub fn preprocess(
    session: &Session,
    input: &Input,
    file: FileId,
    arguments: &[String],
) -> Result<Result<Vec<u8>, Diagnostic>> {
    let root = &session.project.root;
    let mut command = session.tools.compiler(input.language)?.command();
    command.current_dir(root).env("LC_ALL", "C").args(arguments).args(rex_c::PREPROCESS_FLAGS);
    command.arg(process::operand(&input.path, root));
    let (mut has_looked, mut stuck) = (false, None);
    let is_stuck = |waited| {
        if !std::mem::replace(&mut has_looked, true) {
            stuck = includes::reachable(input, root)
                .into_iter()
                .find(Inclusion::blocks)
                .map(|it| not_a_file(session, file, it));
        }
        if waited >= MOST_TIME {
            let message = format!("preprocessing takes over {} seconds", MOST_TIME.as_secs());
            stuck = Some(Diagnostic::error(Code::Limit, Span::new(file, 0..0), message));
        }
        stuck.is_some()
    };
    let output =
        process::capture_within(&command, MOST_MEMORY, MOST_OUTPUT, is_stuck, session.terminal)?;
    if let Some(error) = stuck {
        return Ok(Err(error));
    }
    let is_cut_off = output.stdout.len() as u64 == MOST_OUTPUT;
    if output.status.success() && !is_cut_off {
        return Ok(Ok(output.stdout));
    }

    let span = |place: Option<(&Path, usize)>| {
        let span = place.and_then(|(path, line)| line_span(path, line, &session.files));
        span.unwrap_or(Span::new(file, 0..0))
    };
    let messages = String::from_utf8_lossy(&output.stderr);
    if is_cut_off || ["out of memory", "memory exhausted"].iter().any(|it| messages.contains(it)) {
        let (text, memory) = (MOST_OUTPUT >> 20, MOST_MEMORY >> 20);
        let message =
            format!("preprocessing needs over {text} MiB of text or {memory} MiB of memory");
        let error = Diagnostic::error(Code::Limit, span(last_line(&output.stdout)), message);
        return Ok(Err(error.help("look for a runaway macro here or further on")));
    }
    let split = |line| str::split_once(line, ": fatal error: ").or(line.split_once(": error: "));
    let (place, message) = messages.lines().find_map(split).unwrap_or(("", messages.trim()));
    let error = Diagnostic::error(
        Code::Syntax,
        span(locate(place)),
        format!("cannot preprocess: {message}"),
    );
    // As GCC and clang say that a header is missing.
    let is_missing = [": No such file or directory", "' file not found"];
    let is_tree_wide = is_missing.iter().any(|it| message.ends_with(it));
    Ok(Err(Diagnostic { is_tree_wide, ..error }.help(
        "give rex the defines and include paths of your build, with -D and -I or in rex.toml",
    )))
}

fn not_a_file(
    session: &Session,
    file: FileId,
    Inclusion { name, place, .. }: Inclusion,
) -> Diagnostic {
    let span = place.and_then(|(path, at)| Some(Span::new(session.files.load(&path).ok()?, at)));
    let message = format!("`{}` cannot be read: it is not a regular file", name.display());
    Diagnostic::error(Code::Syntax, span.unwrap_or(Span::new(file, 0..0)), message)
}

/// The system headers that preprocessed text came from.
pub fn system_headers(preprocessed: &[u8], root: &Path) -> Vec<PathBuf> {
    let markers = preprocessed.split(|byte| *byte == b'\n').filter_map(Marker::parse);
    let entered = markers.filter(|marker| marker.flags.starts_with(b" 1 3"));
    let paths: BTreeSet<_> = entered.map(|marker| marker.path).collect();
    paths.into_iter().map(|path| root.join(path)).collect()
}

/// `# 12 "name" flags`, which says where the next line comes from.
struct Marker<'a> {
    line: usize,
    path: &'a Path,
    flags: &'a [u8],
}

impl<'a> Marker<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let text = text.strip_prefix(b"# ")?;
        let open = text.iter().position(|byte| *byte == b'"')?;
        let close = text.iter().rposition(|byte| *byte == b'"')?;
        Some(Self {
            line: std::str::from_utf8(&text[..open]).ok()?.trim().parse().ok()?,
            path: Path::new(OsStr::from_bytes(text.get(open + 1..close)?)),
            flags: &text[close + 1..],
        })
    }
}

/// Where the preprocessor had got to.
fn last_line(preprocessed: &[u8]) -> Option<(&Path, usize)> {
    let mut lines = preprocessed.rsplit(|byte| *byte == b'\n').skip(1).enumerate();
    lines.find_map(|(after, line)| Marker::parse(line).map(|it| (it.path, it.line + after)))
}

/// Reads `path:line:column`.
fn locate(place: &str) -> Option<(&Path, usize)> {
    let (path, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
    Some((Path::new(path), line.parse().ok()?))
}

fn line_span(path: &Path, line: usize, loader: &dyn Loader) -> Option<Span> {
    let id = loader.load(path).ok()?;
    let file = loader.sources().get(id);
    let range = file.line_range(line.checked_sub(1)?)?;
    let length = file.text[range.clone()].trim_ascii_end().len();
    Some(Span::new(id, range.start..range.start + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] =
        b"# 1 \"a.c\"\n# 1 \"/usr/x.h\" 1 3 4\nint x;\n# 2 \"a.c\" 2\n\nint y = 1+1+";

    #[test]
    fn markers_give_system_headers_and_the_last_line() {
        assert_eq!(system_headers(TEXT, Path::new("/root")), [Path::new("/usr/x.h")]);
        assert_eq!(last_line(TEXT), Some((Path::new("a.c"), 3)));
    }
}
