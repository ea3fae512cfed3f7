//! Hand-tuned kernels: the `[[kernel]]` tables of `rex.toml`. See `docs/tuning.md`.
//!
//! A replacement is spliced into a file's CUDA text after translation, so that whatever builds or
//! simulates that text needs to know nothing of it.

mod code;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use rex_backends::cuda::{DeviceFile, KERNEL_MACRO, Replacement};
use rex_ir::{Code as Kind, Diagnostic, FileId, Loader, Span};
use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use code::Code;

use crate::Session;
use crate::error::Result;
use crate::pipeline::translate::{Fate, Generated, Translated};
use crate::project::loader::Files;
use crate::project::{self, Project};

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub file: PathBuf,
    pub procedure: String,
    /// Which of the procedure's kernels, from 1.
    pub number: Option<NonZeroUsize>,
    pub replacement: PathBuf,
    /// Of the generated kernel that the replacement stands for.
    pub fingerprint: String,
}

/// The tables of one configuration, with their files read.
pub struct Tuning<'a> {
    files: &'a Files,
    entries: Vec<Entry<'a>>,
    /// The plain translation has kernels of its own, and does without the tables of other ones.
    is_plain: bool,
}

struct Entry<'a> {
    table: &'a Table,
    /// The table's heading.
    span: Span,
    /// With links followed.
    source: PathBuf,
    replacement: FileId,
}

/// A kernel as rex generates it.
pub struct Kernel {
    /// An index into the file's regions.
    pub region: usize,
    pub span: Span,
    pub name: String,
    pub procedure: String,
    pub number: usize,
    /// Its function, named as in a replacement.
    pub text: String,
}

impl<'a> Tuning<'a> {
    /// The tables name sources from `root`.
    pub fn new(session: &'a Session, project: &'a Project, root: &Path) -> Result<Self> {
        let (config, files) = (&project.config, &session.files);
        let entry = |spanned: &'a Spanned<Table>| {
            let table = spanned.get_ref();
            let unreadable = |path: &Path, error: std::io::Error| {
                config.error(spanned.span(), format!("cannot read `{}`: {error}", path.display()))
            };
            let load = |path: &Path| files.load(path).map_err(|error| unreadable(path, error));
            let source = root.join(&table.file);
            if project::language(&source).is_none() {
                let error = config.error(spanned.span(), "`file` must be a source, not a header");
                return Err(error.help("name the source whose CUDA file has the kernel"));
            }
            Ok(Entry {
                table,
                span: Span::new(load(config.path())?, spanned.span()),
                source: source.canonicalize().map_err(|error| unreadable(&source, error))?,
                replacement: load(&project.base.join(&table.replacement))?,
            })
        };
        let entries = config.kernels.iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { files, entries, is_plain: !session.switches.optimize })
    }

    /// Replaces the file's tuned kernels, or refuses the file. Gives the files that it then needs.
    pub fn apply(&self, file: &mut Translated) -> Vec<PathBuf> {
        if self.entries.is_empty() || file.has_errors() {
            return Vec::new();
        }
        let source = file.input.path.canonicalize().unwrap_or_default();
        let entries: Vec<_> = self.entries.iter().filter(|it| it.source == source).collect();
        let kernels = if entries.is_empty() { Vec::new() } else { kernels(file) };
        let mut errors = Vec::new();
        for entry in &entries {
            let Some(kernel) = kernels.iter().find(|kernel| entry.names(kernel)) else {
                errors.push(entry.lost(&kernels));
                continue;
            };
            // Programs with different defines may each have their own replacement.
            let fingerprint = Code::new(&kernel.text).fingerprint();
            let fits = |it: &&&Entry| it.names(kernel) && it.table.fingerprint == fingerprint;
            match entries.iter().find(fits) {
                Some(first) if first.span == entry.span => {
                    errors.extend(self.replace(file, kernel, entry).err());
                }
                Some(first) if fits(&entry) => errors.push(
                    Diagnostic::error(Kind::Tuned, entry.span, "two tables name this kernel")
                        .label(first.span, "the other one"),
                ),
                Some(_) => {}
                None if self.is_plain => file.diagnostics.push(entry.passed_over(kernel)),
                None => errors.push(self.outdated(entry, kernel, &kernels)),
            }
        }
        errors.into_iter().for_each(|error| file.refuse(error));
        let needed = entries.iter().flat_map(|entry| [entry.replacement, entry.span.file]);
        needed.map(|id| self.files.sources().get(id).path.clone()).collect()
    }

    fn replace(
        &self,
        file: &mut Translated,
        kernel: &Kernel,
        entry: &Entry,
    ) -> Result<(), Diagnostic> {
        let source = self.files.sources().get(entry.replacement);
        let text = text_of(&source.text);
        let code = Code::new(&text);
        check_parameters(kernel, &code, entry.replacement)?;
        if let Some(name) = code.includes().find(|name| name.as_str() != "<") {
            let span = Span::new(entry.replacement, name.range());
            let error = Diagnostic::error(Kind::Tuned, span, "a replacement is one file");
            return Err(error.help("copy the text into it; it may include only `<...>` headers"));
        }
        if let Some(Generated { cuda: Some(cuda), contents, .. }) = &mut file.generated {
            contents.note_tuned(&kernel.name);
            contents.has_team_variables |= code.has_shared_memory();
            let head = code.head();
            cuda.replace(&kernel.name, &Replacement { name: &source.name, text: &text, head });
        }
        file.regions[kernel.region].replacement = Some(source.name.clone());
        Ok(())
    }

    /// The error for a table whose fingerprint is not that of the kernel that it names.
    fn outdated(&self, entry: &Entry, kernel: &Kernel, all: &[Kernel]) -> Diagnostic {
        if entry.moved_to(all).is_some() {
            return entry.lost(all);
        }
        let source = self.files.sources().get(entry.replacement);
        let error = check_parameters(kernel, &Code::new(&text_of(&source.text)), entry.replacement)
            .err()
            .unwrap_or_else(|| {
                let message =
                    format!("this region's kernel has changed since `{}` was tuned", source.name);
                Diagnostic::error(Kind::Tuned, kernel.span, message)
            });
        let place = self.files.sources().get(kernel.span.file);
        let help = format!(
            "{}`rex tune {}:{} NEW.cu` writes the kernel as it is now. Carry the change over, then \
             set `fingerprint = \"{}\"`",
            error.help.as_ref().map(|help| format!("{help}\n")).unwrap_or_default(),
            place.name,
            place.line_at(kernel.span.start as usize),
            Code::new(&kernel.text).fingerprint()
        );
        error.label(entry.span, "its table").help(help)
    }
}

impl Entry<'_> {
    fn names(&self, kernel: &Kernel) -> bool {
        self.table.procedure == kernel.procedure
            && self.table.number.map_or(1, usize::from) == kernel.number
    }

    fn moved_to<'k>(&self, kernels: &'k [Kernel]) -> Option<&'k Kernel> {
        kernels.iter().find(|it| Code::new(&it.text).fingerprint() == self.table.fingerprint)
    }

    fn passed_over(&self, kernel: &Kernel) -> Diagnostic {
        let message = "the plain translation does without this region's tuned kernel";
        Diagnostic::warning(Kind::Tuned, kernel.span, message)
            .label(self.span, "this table has another kernel's fingerprint")
    }

    /// The error for a table whose kernel is not where it says.
    fn lost(&self, kernels: &[Kernel]) -> Diagnostic {
        let Table { file, procedure, number, .. } = self.table;
        let (file, number) = (file.display(), number.map_or(1, usize::from));
        match self.moved_to(kernels) {
            Some(kernel) => {
                let message =
                    format!("the tuned kernel is no longer number {number} of `{procedure}`");
                let Kernel { procedure, number, span, .. } = kernel;
                Diagnostic::error(Kind::Tuned, self.span, message)
                    .label(*span, "this region has its fingerprint")
                    .help(format!("set `procedure = {procedure:?}` and `number = {number}`"))
            }
            None => {
                let message = format!("`{file}` has no kernel number {number} in `{procedure}`");
                Diagnostic::error(Kind::Tuned, self.span, message)
                    .help("correct or remove this table; `rex dump regions` lists the kernels")
            }
        }
    }
}

fn check_parameters(kernel: &Kernel, replacement: &Code, file: FileId) -> Result<(), Diagnostic> {
    let (wanted, lists) = (Code::new(&kernel.text).parameters().pop(), replacement.parameters());
    let Some(wanted) = wanted.filter(|_| !lists.is_empty()) else {
        let message = format!("this replacement has no kernel named `{KERNEL_MACRO}`");
        return Err(Diagnostic::error(Kind::Tuned, Span::new(file, 0..0), message));
    };
    let Some(other) = lists.into_iter().find(|list| list.tokens != wanted.tokens) else {
        return Ok(());
    };
    let message = "this region's parameters no longer match those of its tuned kernel";
    let list = Vec::from_iter(kernel.text[wanted.range].split_whitespace()).join(" ");
    Err(Diagnostic::error(Kind::Tuned, kernel.span, message)
        .label(Span::new(file, other.range), "the tuned kernel takes these")
        .help(format!("the launch passes `{list}`")))
}

/// The file's kernels, in the order of their regions.
pub fn kernels(file: &Translated) -> Vec<Kernel> {
    let cuda: Option<&DeviceFile> = file.generated.as_ref().and_then(|it| it.cuda.as_ref());
    let mut kernels: Vec<Kernel> = Vec::new();
    for (index, region) in file.regions.iter().enumerate() {
        let Fate::Kernel { name, .. } = &region.fate else { continue };
        let Some(text) = cuda.and_then(|cuda| cuda.function(name)) else { continue };
        kernels.push(Kernel {
            region: index,
            span: region.span,
            name: name.clone(),
            procedure: region.procedure.clone(),
            number: kernels.iter().filter(|it| it.procedure == region.procedure).count() + 1,
            text: text.replacen(name, KERNEL_MACRO, 1),
        });
    }
    kernels
}

/// A byte-order mark is legal only at the start of a file, which a replacement will not be.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replacen('\u{feff}', "   ", 1)
}
