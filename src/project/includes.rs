//! What can be told of included files without a preprocessor.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::FileType;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::project::{Input, MacroFlag, loader};

/// The environment variables that change what a preprocessor reads.
pub const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("rex's own patterns are valid")
}

/// The names in C's `#include` and Fortran's `include` lines, whatever conditions are around them.
pub fn names(text: &[u8]) -> Vec<PathBuf> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?im-u)^[ \t]*#?[ \t]*include(?:_next)?[ \t]*["'<]([^"'>\n]+)["'>]"#)
    });
    found(&LINE, text).map(|(name, _)| name.to_owned()).collect()
}

/// The names that `__has_include` asks about.
pub fn tested(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    static TEST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?-u)__has_include(?:_next)?\s*\(\s*["<]([^">\n]+)[">]"#));
    found(&TEST, text).map(|(name, _)| name.to_owned())
}

/// The names that flags include.
pub fn forced(input: &Input) -> impl Iterator<Item = PathBuf> {
    values(input, &["-include", "-imacros"]).map(PathBuf::from)
}

/// Where a compiler that runs in `root` is told to look, besides the folder of the including file.
pub fn folders(input: &Input, root: &Path) -> Vec<PathBuf> {
    let flags = values(input, &["-iquote", "-isystem", "-idirafter"]).map(PathBuf::from);
    let variables = Vec::from_iter(SEARCH_VARIABLES.iter().filter_map(std::env::var_os));
    let others = flags.chain(variables.iter().flat_map(std::env::split_paths));
    let own = forced(input).next().map(|_| root.to_owned());
    let paths = input.flags.include_paths.iter().cloned();
    own.into_iter().chain(paths).chain(others.map(|folder| root.join(folder))).collect()
}

/// A file that a source may include.
pub struct Inclusion {
    pub name: PathBuf,
    /// The file that names it and the place there, unless the command line does.
    pub place: Option<(PathBuf, Range<usize>)>,
    /// With links followed.
    pub path: PathBuf,
}

impl Inclusion {
    /// Whether it is a pipe or a terminal, on which a preprocessor would wait for ever.
    pub fn blocks(&self) -> bool {
        let waits = |kind: FileType| kind.is_fifo() || kind.is_char_device();
        self.path != Path::new("/dev/null")
            && self.path.metadata().is_ok_and(|file| waits(file.file_type()))
    }
}

/// The source and all that its preprocessor might include, also through a macro, once each.
pub fn reachable(input: &Input, root: &Path) -> Vec<Inclusion> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m-u)^[ \t]*#[ \t]*(?:include|define|import|if|elif)[^"<\n]*["<]([^">\n]+)"#)
    });
    let defined = input.flags.macros.iter().filter_map(|flag| match flag {
        MacroFlag::Define(text) => Some(text.split(['"', '<', '>']).nth(1)?.into()),
        MacroFlag::Undefine(_) => None,
    });
    let names = defined.chain(forced(input)).chain([input.path.clone()]);
    let mut pending: Vec<(PathBuf, Option<(PathBuf, _)>)> =
        names.map(|name| (name, None)).collect();
    let (folders, mut seen, mut all) = (folders(input, root), BTreeSet::new(), Vec::new());
    while let Some((name, place)) = pending.pop() {
        let includer = place.as_ref().map_or(&input.path, |(file, _)| file);
        let folders = includer.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
        let mut paths = folders.map(|folder| folder.join(&name));
        let Some(named) = paths.find(|path| path.exists() && !path.is_dir()) else { continue };
        let Some(path) = named.canonicalize().ok().filter(|it| seen.insert(it.clone())) else {
            continue;
        };
        let text = loader::read(&path).unwrap_or_default();
        pending
            .extend(found(&NAME, &text).map(|(name, at)| (name.into(), Some((named.clone(), at)))));
        all.push(Inclusion { name, place, path });
    }
    all
}

/// The first group of each match.
fn found<'a>(pattern: &'a Regex, text: &'a [u8]) -> impl Iterator<Item = (&'a Path, Range<usize>)> {
    let names = pattern.captures_iter(text).filter_map(|groups| groups.get(1));
    names.map(|name| (Path::new(OsStr::from_bytes(name.as_bytes())), name.range()))
}

/// The values of the options, which may be attached or apart.
fn values<'a>(input: &'a Input, options: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let flags = &input.flags.other;
    flags.iter().enumerate().filter_map(|(at, flag)| {
        match options.iter().find_map(|option| flag.strip_prefix(option))? {
            "" => flags.get(at + 1).map(String::as_str),
            attached => Some(attached),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_of_both_languages_are_found() {
        let text = b"# include <a/b.h>\n  INCLUDE 'c.inc' ! caf\xe9\n// #include \"d.h\"\n";
        assert_eq!(names(text), [Path::new("a/b.h"), Path::new("c.inc")]);
    }
}
