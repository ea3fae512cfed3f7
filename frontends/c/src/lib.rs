//! The C and C++ frontend.
//!
//! [`preprocess`] turns the user's files into one stream of tokens, [`sites`] parses the directives
//! in it and leaves probes in their places, [`clang`] parses that into an [`ast`], and [`device`]
//! builds the unit from the tree and the tokens' own [`text`]. Once the unit has been printed,
//! [`validate`] compares the CUDA file with that tree.

mod ast;
mod clang;
mod constexpr;
mod device;
mod instantiations;
mod library;
mod outline;
mod passed_over;
mod preprocess;
mod sites;
mod text;
mod unevaluated;
mod validate;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use rex_ir::directives::Standard;
use rex_ir::host_flow::Footprints;
use rex_ir::{Code, Diagnostic, FileId, Language, Loader, Span, Unit, guard};

use ast::Ast;
use outline::Outline;
pub use outline::defining_word;
use preprocess::{Pragma, Reader, Stream, Transcript};
use sites::{Parameters, Probed, Reading};
use text::Text;
pub use validate::{Original, Printed};

/// What to add to the host compiler's command line to get [`Options::preprocessed`].
pub const PREPROCESS_FLAGS: &[&str] = &["-E", "-dD", "-dI", "-fopenmp", "-Wfatal-errors"];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The libclang shared library. A process loads the first one that it is given.
    pub libclang: PathBuf,
    /// [`Language::C`] or [`Language::Cxx`].
    pub language: Language,
    pub followed: rex_ir::directives::Followed,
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
    /// Exports all that is `declare target`, for when the other files are not known.
    pub export_declared: bool,
    /// The [`defining_word`]s of the host's functions whose summaries other files want.
    pub summarised: BTreeSet<String>,
    /// Those of the functions that it calls in other files.
    pub footprints: Footprints,
    /// The file is parsed for its host code, even if it has no device code.
    pub describes_host: bool,
    /// Functions may get [team forms](rex_ir::Form).
    pub offers_team_forms: bool,
    /// See [`Unit::team_exports`].
    pub team_exports: Option<BTreeSet<String>>,
}

#[derive(Debug, Default)]
pub struct Translation {
    /// The file has `main` if `unit.program_start` is set.
    pub unit: Unit,
    pub diagnostics: Vec<Diagnostic>,
    /// The files that it includes, without system headers.
    pub includes: Vec<FileId>,
    /// At least every external function and variable that it defines. A file is worth translating
    /// again when a name whose [`defining_word`] is one of these joins [`Options::device_roots`].
    pub may_define: BTreeSet<String>,
    /// The names that its own functions may call.
    pub calls: BTreeSet<String>,
    /// Its first OpenACC directive, if those are not followed.
    pub openacc: Option<Span>,
}

/// The stack for clang's tree, which is walked recursively up to a limit on its depth.
const STACK_BYTES: usize = 256 << 20;

/// Hands a file's translation to `finish`, with the tree that the CUDA file is checked against if
/// the file has device code. A panic becomes an error of the file.
pub fn translate<T: Send>(
    file: FileId,
    options: &Options,
    loader: &dyn Loader,
    finish: impl FnOnce(Translation, Option<&Original>) -> T + Send,
) -> Result<T, Diagnostic> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let work = || guard(file, || translate_here(file, options, loader, finish))?;
        let started = thread.spawn_scoped(scope, work);
        let started =
            started.map_err(|error| internal(file, format!("cannot start a thread: {error}")))?;
        started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn internal(file: FileId, message: String) -> Diagnostic {
    Diagnostic::error(Code::Internal, Span::new(file, 0..0), message)
}

fn translate_here<T>(
    file: FileId,
    options: &Options,
    loader: &dyn Loader,
    finish: impl FnOnce(Translation, Option<&Original>) -> T,
) -> Result<T, Diagnostic> {
    let (mut stream, readings) = read(file, options, loader)?;
    let Outline { program_start, may_define, calls } = Outline::of(&stream);
    let directives: Vec<_> = readings.iter().filter_map(Reading::directive).cloned().collect();
    let is_unread_construct = |(pragma, reading): (&Pragma, &Reading)| {
        pragma.device_construct().is_some() && !matches!(reading, Reading::Comment)
    };
    let comments =
        stream.pragmas.iter().zip(&readings).filter(|it| matches!(it.1, Reading::Comment));
    let removed = BTreeSet::from_iter(comments.map(|it| it.0.span)).into_iter().collect();
    let is_parsed = options.describes_host
        || directives.iter().any(sites::concerns_device)
        || stream.pragmas.iter().zip(&readings).any(is_unread_construct)
        || !options.summarised.is_disjoint(&may_define)
        || options.device_roots.iter().any(|root| may_define.contains(defining_word(root)));
    let parsed = is_parsed.then(|| parse(file, &mut stream, &readings, options)).transpose()?;
    let Stream { macro_names, renumbering, includes, assumptions, openacc, .. } = stream;
    let translation = |unit, mut diagnostics: Vec<Diagnostic>| {
        diagnostics.extend(readings.iter().flat_map(Reading::errors).cloned());
        diagnostics.sort();
        Diagnostic::merge_repeats(&mut diagnostics);
        let unit = Unit { macro_names, renumbering, ..unit };
        Translation { unit, diagnostics, includes, may_define, calls, openacc }
    };
    let (file, language) = (stream.file, options.language);
    let unit = Unit { file, language, directives, removed, program_start, ..Unit::default() };
    let Some((probed, ast)) = parsed else {
        return Ok(finish(translation(unit, Vec::new()), None));
    };
    let input = device::Input {
        ast: &ast,
        text: &Text::new(&probed.tokens, &stream.expansions, loader.sources()),
        macros: &stream.macros,
        sites: &probed.sites,
        templates: &probed.templates,
        unread: &probed.unread,
        unevaluated: &unevaluated::Operands::of(&probed.tokens),
        options,
        sources: loader.sources(),
    };
    let (unit, diagnostics) = device::build(input, unit);
    let original = Original::new(input, &unit);
    Ok(finish(translation(Unit { assumptions, ..unit }, diagnostics), Some(&original)))
}

fn parse(
    file: FileId,
    stream: &mut Stream,
    readings: &[Reading],
    options: &Options,
) -> Result<(Probed, Ast), Diagnostic> {
    let pass = |stream: &Stream, parameters: &Parameters| {
        let probed = Probed::new(stream, readings, parameters, options.language);
        clang::check_size(&probed.tokens)?;
        let source = clang::File {
            tokens: &probed.tokens,
            arguments: clang::arguments::for_source(options),
            headers: &[],
            is_cxx: options.language == Language::Cxx,
        };
        let mut ast = clang::parse(&options.libclang, source).map_err(|it| internal(file, it))?;
        instantiations::forget(&mut ast, &probed.instantiations);
        Ok((probed, ast))
    };
    let (probed, ast) = pass(stream, &Parameters::default())?;
    let is_relaxed = constexpr::relax(&ast, &probed.tokens, &mut stream.tokens);
    // Only a tree shows which templates are around a construct.
    let parameters = device::template_parameters(&ast, &probed);
    if !parameters.is_empty() || is_relaxed { pass(stream, &parameters) } else { Ok((probed, ast)) }
}

/// Preprocesses a file and parses its directives. It does so a second time if macros or
/// attributes spell directives or lambdas in a file that may be rewritten.
fn read(
    file: FileId,
    options: &Options,
    loader: &dyn Loader,
) -> Result<(Stream, Vec<Reading>), Diagnostic> {
    let transcript = Transcript::read(&options.preprocessed);
    let pass = |derived: &HashMap<FileId, FileId>| {
        let stream = Reader::read(file, &transcript, derived, options, loader)?;
        let readings = stream.pragmas.iter().map(|it| Reading::of(it, options.language));
        let mut readings: Vec<_> = readings.collect();
        if !options.followed.has(Standard::OpenMp) {
            passed_over::openmp(&stream, &mut readings);
        }
        Ok((stream, readings))
    };
    let (stream, readings): (Stream, Vec<Reading>) = pass(&HashMap::new())?;
    let rewritten = stream.pragmas.iter().zip(&readings).filter_map(|(pragma, reading)| {
        let is_edited = reading.directive().is_some_and(sites::concerns_device);
        (is_edited || matches!(reading, Reading::Comment)).then_some(pragma.span.file)
    });
    let rewritten: BTreeSet<FileId> = rewritten.collect();
    let lambdas = options.language == Language::Cxx && !rewritten.is_empty();
    let derived = preprocess::respell(&stream, rewritten, lambdas, loader.sources());
    if derived.is_empty() { Ok((stream, readings)) } else { pass(&derived) }
}
