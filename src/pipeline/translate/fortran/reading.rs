//! How the host compiler reads a Fortran file, from its flags.

use std::collections::BTreeMap;

use rex_fortran::{Kinds, Options, ParsedFile, Settings};
use rex_ir::{DescriptorLayout, FileId, SourceForm};

use crate::Session;
use crate::error::{Error, Result};
use crate::project::{Flags, Input, MacroFlag};
use crate::toolchain::Family;

pub struct Reader<'a> {
    session: &'a Session<'a>,
    /// The compiler's own macros, for each set of flags that needs them.
    predefined: BTreeMap<&'a [String], Vec<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(session: &'a Session, inputs: &[&'a Input]) -> Result<Self> {
        let mut predefined = BTreeMap::new();
        for input in inputs {
            session.tools.flags(input)?;
            let flags = &input.flags.other[..];
            if !predefined.contains_key(flags) && options(input, &input.flags).preprocess {
                let compiler = session.tools.compiler(input.language)?;
                predefined.insert(flags, compiler.predefined(flags, session.terminal)?);
            }
        }
        Ok(Self { session, predefined })
    }

    pub fn parse(&self, input: &Input, file: FileId) -> ParsedFile {
        let predefined = self.predefined.get(&input.flags.other[..]).cloned();
        // `new` has met any failure.
        let flags = self.session.tools.flags(input).unwrap_or_default();
        let compiler = self.session.tools.compiler(input.language);
        let expands_included = compiler.is_ok_and(|it| it.family == Family::Llvm);
        let options = Options { predefined, expands_included, ..options(input, &flags) };
        rex_fortran::parse(file, &options, &self.session.files)
    }
}

/// What the file means to the host compiler.
pub fn settings(session: &Session, input: &Input) -> Result<Settings> {
    let standard = input.flags.other.iter().rev().find_map(|flag| flag.strip_prefix("-std="));
    Ok(Settings {
        predates_blocks: matches!(standard, Some("f95" | "f2003")),
        saves_locals: (input.flags.other.iter())
            .any(|flag| flag == "-fno-automatic" || flag.starts_with("-fmax-stack-var-size=")),
        kinds: Kinds::from_flags(input.flags.other.iter().map(String::as_str))
            .map_err(|flag| Error::setup(format!("rex cannot honour `{flag}`")))?,
        descriptors: match session.tools.compiler(input.language)?.family {
            Family::Gnu => DescriptorLayout::Gfortran,
            Family::Llvm => DescriptorLayout::Flang,
        },
        gfortran: session.tools.compiler(input.language)?.gfortran,
        offload_do_concurrent: session.project.offload_do_concurrent,
    })
}

fn options(input: &Input, flags: &Flags) -> Options {
    let mut options = Options::for_path(&input.path);
    options.followed = flags.dialect.followed;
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
