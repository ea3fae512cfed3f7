//! Settles which directives a program follows.
//!
//! A preprocessor may hide either standard's directives behind the other's macro, so only reading
//! the files in a dialect shows what it has. They are read as OpenMP first, and in another way only
//! if their text hints that this could change the outcome.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rex_ir::directives::{Directive, Followed, Standard};
use rex_ir::{Diagnostic, Loader, Span, Unit, Warning};
use serde::{Deserialize, Serialize};

use super::Translated;
use crate::Session;
use crate::error::Result;
use crate::project::includes::pattern;
use crate::project::{Dialect, OPENMP_MACRO};

/// What a file has of each standard, in the dialect that it was read in.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Census {
    openacc_directives: usize,
    has_openmp: bool,
    /// The first of OpenMP's device constructs.
    offloading: Option<Span>,
    /// The first OpenACC directive that was a comment.
    pub passed_over: Option<Span>,
    /// The first of those that may have been the only directive to offload its code.
    pub left_out: Option<Span>,
}

impl Census {
    pub fn of(unit: &Unit) -> Self {
        fn offloads<E>(directive: &Directive<E>) -> bool {
            let mut variants = directive.clauses.iter().flat_map(|it| it.arguments.directives());
            directive.is_device_construct() || variants.any(offloads)
        }
        let of = |standard| unit.directives.iter().filter(move |it| it.standard() == standard);
        Self {
            openacc_directives: of(Standard::OpenAcc).count(),
            has_openmp: of(Standard::OpenMp).next().is_some(),
            offloading: of(Standard::OpenMp).find(|it| offloads(it)).map(|it| it.span),
            passed_over: None,
            left_out: None,
        }
    }

    pub fn spans(&mut self) -> impl Iterator<Item = &mut Span> {
        self.offloading.iter_mut().chain(&mut self.passed_over).chain(&mut self.left_out)
    }
}

/// Translates the files of one program in a dialect.
type Translate<'a, T = Vec<Translated>> = dyn Fn(Dialect) -> Result<T> + 'a;

/// The translation of a program for which nothing was asked.
pub fn by_default(
    session: &Session,
    is_openmp_wanted: bool,
    translate: &Translate,
) -> Result<Vec<Translated>> {
    let mut files = translate(Dialect::of(Followed::OpenMp))?;
    if let Some(construct) = files.iter().find_map(|file| file.census.offloading) {
        if let Some((span, file)) = files.iter_mut().find_map(|it| Some((it.census.left_out?, it)))
        {
            let message = "this program has OpenMP device constructs, so rex translates those, \
                           and takes its OpenACC directives for comments";
            let help = "give this code OpenMP directives too, or choose with `directives` in \
                        rex.toml or `--directives`: `openacc`, `both`, or `openmp` to leave it";
            let warning = Diagnostic::warning(Warning::IgnoredOpenAcc, span, message).help(help);
            file.diagnostics.push(warning.label(construct, "the first OpenMP construct"));
        }
        return Ok(files);
    }
    let is_hinted = |file: &Translated| {
        file.census.passed_over.is_some() || any_text(session, [file], |it| HINT.is_match(it))
    };
    if !files.iter().any(is_hinted) {
        return Ok(files);
    }
    let others = as_asked(session, Followed::OpenAcc, is_openmp_wanted, translate)?;
    // A file that cannot be read must not leave the program on the CPU unnoticed.
    let has_openacc = |file: &Translated| {
        file.census.openacc_directives > 0
            || uses_library(session, file)
            || file.has_errors() && any_text(session, [file], |it| DIRECTIVE.is_match(it))
    };
    Ok(if others.iter().any(has_openacc) { others } else { files })
}

/// rex has OpenMP on for the host even where it was not wanted. That must not cost a program the
/// OpenACC directives that it has as alternatives to OpenMP's.
pub fn as_asked<T: AsMut<[Translated]>>(
    session: &Session,
    followed: Followed,
    is_openmp_wanted: bool,
    translate: &Translate<T>,
) -> Result<T> {
    let mut files = translate(Dialect::of(followed))?;
    let is_free = followed == Followed::OpenAcc && !is_openmp_wanted;
    if !is_free || !any_text(session, &*files.as_mut(), may_hide) {
        return Ok(files);
    }
    let mut others = translate(Dialect { followed, hides_openmp: true })?;
    let count = |files: &[Translated]| -> usize {
        files.iter().map(|file| file.census.openacc_directives).sum()
    };
    if count(others.as_mut()) <= count(files.as_mut()) {
        return Ok(files);
    }
    if let Some(file) = others.as_mut().iter_mut().find(|file| file.census.has_openmp) {
        let id = session.files.sources().find(&file.input.path).unwrap_or_default();
        let message = "`_OPENMP` is undefined, as tests of it would hide OpenACC directives, but \
                       this file's OpenMP directives still count on the host";
        let help = "to keep `_OPENMP`, add `-mp` to the compiler's flags";
        let warning = Diagnostic::warning(Warning::HiddenOpenMpMacro, Span::new(id, 0..0), message)
            .help(help);
        file.diagnostics.push(warning);
    }
    Ok(others)
}

/// What may be an OpenACC directive, in any language or form.
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i-u)(?:\$|pragma\W+){}\b", Standard::OpenAcc.sentinel()))
});

/// That, or OpenACC's macro, header or module.
static HINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("{}|{}", DIRECTIVE.as_str(), LIBRARY_MODULES.join("|"))));

const LIBRARY_MODULES: [&str; 3] = ["openacc", "openacc_kinds", "accel_lib"];

fn uses_library(session: &Session, file: &Translated) -> bool {
    let Ok(folder) = session.tools.assets().map(|it| it.openacc()) else { return false };
    let sources = session.files.sources();
    file.modules.uses.iter().any(|name| LIBRARY_MODULES.contains(&name.as_str()))
        || file.unseen.iter().any(|path| path.starts_with(&folder) && path.is_file())
        || file.includes.iter().any(|id| sources.get(*id).path.starts_with(&folder))
}

/// Whether a text may have a device construct of a standard.
pub fn may_offload(text: &[u8], standard: Standard) -> bool {
    static TARGET: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?i-u){}.*target", Standard::OpenMp.sentinel())));
    match standard {
        Standard::OpenMp => TARGET.is_match(text),
        Standard::OpenAcc => DIRECTIVE.is_match(text),
    }
}

/// The same, for any that is followed.
pub fn may_launch(text: &str, dialect: Dialect) -> bool {
    Standard::ALL.iter().any(|it| dialect.followed.has(*it) && may_offload(text.as_bytes(), *it))
}

/// Whether one of the files, or of those that they include, has such a text.
fn any_text<'a>(
    session: &Session,
    files: impl IntoIterator<Item = &'a Translated>,
    is_such: impl Fn(&[u8]) -> bool,
) -> bool {
    let sources = session.files.sources();
    let read =
        |file: &'a Translated| file.includes.iter().copied().chain(sources.find(&file.input.path));
    let ids = BTreeSet::from_iter(files.into_iter().flat_map(read));
    ids.into_iter().any(|id| is_such(&sources.get(id).text))
}

/// Whether a conditional group that has tested `_OPENMP` goes on to speak of OpenACC, or to include
/// a file.
fn may_hide(text: &[u8]) -> bool {
    static TEST: LazyLock<Regex> = LazyLock::new(|| pattern(OPENMP_MACRO));
    if !TEST.is_match(text) {
        return false;
    }
    // For each group that is open, whether it has tested the macro.
    let (mut groups, mut is_alternative) = (Vec::new(), false);
    text.split(|byte| *byte == b'\n').any(|line| {
        let word = line.trim_ascii_start().strip_prefix(b"#").unwrap_or_default().trim_ascii();
        if word.starts_with(b"if") {
            groups.push(false);
        } else if word.starts_with(b"endif") {
            groups.pop();
        }
        if word.starts_with(b"if") || word.starts_with(b"el") {
            is_alternative = word.starts_with(b"el") || word.starts_with(b"ifndef");
            groups.last_mut().into_iter().for_each(|it| *it |= TEST.is_match(word));
        }
        let includes = is_alternative && word.starts_with(b"include");
        groups.contains(&true) && (includes || DIRECTIVE.is_match(line))
    })
}

#[test]
fn only_a_group_that_tests_openmp_may_hide() {
    assert!(may_hide(b"#ifdef _OPENMP\n!$omp do\n#else\n#if X\n!$ACC loop\n#endif\n#endif\n"));
    assert!(may_hide(b"#if !defined(_OPENMP)\n#define LOOP _Pragma(\"acc loop\")\n#endif\n"));
    assert!(!may_hide(b"#if _OPENACC\n#pragma acc loop\n#elif _OPENMP\n#pragma omp for\n#endif"));
    assert!(!may_hide(b"#ifdef _OPENMP\n#include <omp.h>\n#endif\n#pragma acc loop\n"));
}
