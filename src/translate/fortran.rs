//! Feeds a group's Fortran files to their frontend, which needs them all to resolve any one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use rex_fortran::{Kinds, Options, ParsedFile, Program, Settings};
use rex_ir::{Code, DescriptorLayout, Diagnostic, Loader, SourceForm, Span};

use super::guard::guard;
use super::{Linking, Modules, Translated, order};
use crate::Session;
use crate::error::{Error, Result};
use crate::loader::common_ancestor;
use crate::output::Key;
use crate::project::{Flags, Input, MacroFlag};
use crate::toolchain::Family;

/// Translates the first `wanted` of the files. The rest are there only to be borrowed from.
pub fn translate(
    session: &Session,
    inputs: &[&Input],
    wanted: usize,
    linking: &Linking,
) -> Result<Vec<Translated>> {
    let parse = |(input, options): (&&Input, Options)| {
        let file = super::load(session, input)?;
        guard(file, || rex_fortran::parse(file, &options, &session.files))
    };
    let results: Vec<_> = inputs.par_iter().zip(all_options(session, inputs)?).map(parse).collect();
    let (mut read, mut parsed, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (input, result)) in inputs.iter().zip(results).enumerate() {
        match result {
            Ok(file) => {
                read.extend((index < wanted).then_some(*input));
                parsed.push((file, settings(session, input)?));
            }
            Err(error) => {
                unread.extend((index < wanted).then(|| Translated::new(input, vec![error])))
            }
        }
    }

    let sources = session.files.sources();
    let program = Program::new(parsed, sources);
    let resolve = |(index, input): (usize, &&Input)| {
        let parsed = program.file(index);
        let translated = guard(parsed.file, || {
            let (mut unit, diagnostics) = program.unit(index);
            unit.imports_are_plain = linking.imports_are_plain;
            Translated::from_unit(input, unit, diagnostics, sources)
        });
        session.terminal.advance();
        let unseen = outside_modules(parsed, &input.flags);
        Translated {
            modules: Modules {
                provides: parsed.provides(),
                uses: parsed.uses(),
                ..Modules::default()
            },
            has_main: parsed.has_main(),
            includes: parsed.included.clone(),
            environment: Key::default()
                .and(&Vec::from_iter(unseen.iter().map(|it| Key::of_file(it)))),
            unseen,
            ..translated.unwrap_or_else(|error| Translated::new(input, vec![error]))
        }
    };
    let mut files: Vec<_> = read.par_iter().enumerate().map(resolve).collect();
    order_modules(&program, &mut files);
    files.extend(unread);
    Ok(files)
}

/// What the file means to the host compiler.
fn settings(session: &Session, input: &Input) -> Result<Settings> {
    Ok(Settings {
        kinds: Kinds::from_flags(input.flags.other.iter().map(String::as_str))
            .map_err(|flag| Error::setup(format!("rex cannot honour `{flag}`")))?,
        descriptors: match session.tools.compiler(input.language)?.family {
            Family::Gnu => DescriptorLayout::Gfortran,
            Family::Llvm => DescriptorLayout::Flang,
        },
        offload_do_concurrent: session.project.offload_do_concurrent,
    })
}

/// Asks the compiler for its own macros once for each set of flags that needs them.
fn all_options(session: &Session, inputs: &[&Input]) -> Result<Vec<Options>> {
    let mut known = BTreeMap::new();
    let mut all = Vec::new();
    for input in inputs {
        let (mut options, flags) = (options(input), &input.flags.other);
        if options.preprocess && !known.contains_key(flags) {
            let compiler = session.tools.compiler(input.language)?;
            known.insert(flags, compiler.predefined(flags, session.terminal)?);
        }
        options.predefined = known.get(flags).cloned();
        all.push(options);
    }
    Ok(all)
}

/// How the host compiler reads the file.
fn options(input: &Input) -> Options {
    let flags = &input.flags;
    let mut options = Options::for_path(&input.path);
    options.include_paths = flags.include_paths.clone();
    for flag in &flags.macros {
        match flag {
            MacroFlag::Define(text) => {
                options.undefines.retain(|name| Some(name.as_str()) != text.split('=').next());
                options.defines.push(text.clone());
            }
            MacroFlag::Undefine(name) => options.undefines.push(name.clone()),
        }
    }
    for flag in &flags.other {
        match flag.as_str() {
            "-cpp" => options.preprocess = true,
            "-nocpp" => options.preprocess = false,
            "-ffree-form" => options.form = SourceForm::Free,
            "-ffixed-form" => options.form = SourceForm::Fixed,
            other => {
                if let Some(length) = other.strip_prefix("-ffixed-line-length") {
                    let length = length.trim_start_matches(['-', '=']).parse().ok();
                    options.fixed_line_length = length.filter(|length| *length > 0);
                }
            }
        }
    }
    options
}

/// The module files that the file may take from an include path.
fn outside_modules(parsed: &ParsedFile, flags: &Flags) -> Vec<PathBuf> {
    let names = parsed.uses().into_iter().map(|name| name + ".mod");
    names.flat_map(|name| flags.include_paths.iter().map(move |at| at.join(&name))).collect()
}

/// Works out what each file must be compiled after, and refuses the files of a cycle.
fn order_modules(program: &Program, files: &mut [Translated]) {
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for index in 0..files.len() {
        for name in program.file(index).provides() {
            providers.entry(name).or_default().push(index);
        }
    }
    // Of several files that define a module, the frontend takes the nearest.
    let needs_of = |index: usize| {
        let nearness = |other: &usize| {
            let shared = common_ancestor(&files[index].input.path, [&*files[*other].input.path]);
            shared.components().count()
        };
        let provider = |name| providers.get(&name)?.iter().copied().max_by_key(nearness);
        program.file(index).uses().into_iter().filter_map(provider).collect()
    };
    let needs: Vec<Vec<_>> = (0..files.len()).map(needs_of).collect();
    let depths = order::depths(&needs);
    for (index, file) in files.iter_mut().enumerate() {
        match depths[index] {
            Some(depth) => (file.modules.needs, file.modules.depth) = (needs[index].clone(), depth),
            None => file.refuse(cycle_error(program, order::cycle(index, &needs, &depths))),
        }
    }
}

fn cycle_error(program: &Program, cycle: Vec<usize>) -> Diagnostic {
    let next = cycle.iter().cycle().skip(1);
    let mut uses: Vec<_> = cycle
        .iter()
        .zip(next)
        .map(|(user, used)| {
            let (user, provided) = (program.file(*user), program.file(*used).provides());
            provided
                .iter()
                .find_map(|name| user.use_span(name))
                .unwrap_or(Span::new(user.file, 0..0))
        })
        .collect();
    // Every file that meets this cycle then gives the same diagnostic, which is shown once.
    let first = (0..cycle.len()).min_by_key(|at| cycle[*at]);
    uses.rotate_left(first.unwrap_or(0));
    let mut uses = uses.into_iter();
    let message = "the modules of these files use each other, so none can be compiled first";
    let error = Diagnostic::error(Code::Structure, uses.next().unwrap_or_default(), message);
    uses.fold(error, |error, span| error.label(span, "the cycle goes on here"))
}
