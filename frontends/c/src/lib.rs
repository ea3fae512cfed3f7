//! The C and C++ frontend.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rex_ir::{Code, Diagnostic, FileId, Language, Loader, Span, Unit};

/// What to add to the host compiler's command line to get [`Options::preprocessed`].
pub const PREPROCESS_FLAGS: &[&str] = &["-E", "-dD", "-dI", "-fopenmp"];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The libclang shared library. A process loads the first one that it is given.
    pub libclang: PathBuf,
    /// [`Language::C`] or [`Language::Cxx`].
    pub language: Language,
    /// The file's flags for the host compiler. Those that say where system headers are, or that
    /// change the language or a layout, are picked out for clang.
    pub arguments: Vec<String>,
    /// The host compiler's output for the file, with its flags and [`PREPROCESS_FLAGS`].
    pub preprocessed: Vec<u8>,
    /// Where the host compiler ran, for relative paths in `arguments` and `preprocessed`.
    pub directory: PathBuf,
    /// The functions and variables that other files' device code imports, by `Procedure::name`
    /// and `Global::device_name`. Those that this file defines are exported from it.
    pub device_roots: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Translation {
    /// The file has `main` if `unit.program_start` is set.
    pub unit: Unit,
    pub diagnostics: Vec<Diagnostic>,
    /// The files that it includes, without system headers.
    pub includes: Vec<FileId>,
    /// At least every external function and variable that it defines. A file is worth translating
    /// again when one of these joins [`Options::device_roots`].
    pub may_define: BTreeSet<String>,
}

pub fn translate(file: FileId, options: &Options, _loader: &dyn Loader) -> Translation {
    let unit = Unit { file, language: options.language, ..Unit::default() };
    let error = Diagnostic::error(Code::Unsupported, Span::new(file, 0..0), "C is not read yet");
    Translation { unit, diagnostics: vec![error], ..Translation::default() }
}
