//! Hand-tuned kernels: the `[[kernel]]` tables of `rex.toml`. See `docs/tuning.md`.
//!
//! A file that has any is lowered a second time, to launch them as their tables say. Each is then
//! spliced into the CUDA text, so that whatever builds or simulates that text needs to know nothing
//! of it.

mod code;
mod kernel;
mod messages;
pub mod table;

use std::path::{Path, PathBuf};

use rex_backends::cuda::{KERNEL_MACRO, Replacement};
use rex_ir::plan::{Contract, Plan, Premises};
use rex_ir::{Code as Kind, Diagnostic, FileId, Loader, Sources, Span, Unit};
use toml::Spanned;

use code::Code;
pub use kernel::{Kernel, kernels};
use messages::Breach;
pub use table::Table;

use crate::Session;
use crate::error::Result;
use crate::pipeline::translate::{Generated, Translated};
use crate::project::{self, Project};

/// The tables of one configuration, with their files read.
pub struct Tuning<'a> {
    session: &'a Session<'a>,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    table: &'a Table,
    /// The table's heading.
    span: Span,
    /// With links followed.
    source: PathBuf,
    replacement: FileId,
}

/// A kernel, and the table whose replacement stands for it.
type Choice<'a> = (&'a Kernel, &'a Entry<'a>);

/// Whether one of the project's tables names this source.
pub fn is_tuned(project: &Project, source: &Path) -> bool {
    let names = |table: &Spanned<Table>| {
        let named = project.root.join(&table.get_ref().file).canonicalize();
        named.is_ok_and(|named| source.canonicalize().is_ok_and(|source| source == named))
    };
    project.config.kernels.iter().any(names)
}

impl<'a> Tuning<'a> {
    /// The tables name sources from `root`.
    pub fn new(session: &'a Session<'a>, project: &'a Project, root: &Path) -> Result<Self> {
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
        Ok(Self { session, entries })
    }

    /// Replaces the file's tuned kernels, or refuses the file. Gives the files that it then needs.
    pub fn apply(&self, file: &mut Translated) -> Vec<PathBuf> {
        if self.entries.is_empty() || file.has_errors() {
            return Vec::new();
        }
        let source = file.input.path.canonicalize().unwrap_or_default();
        let entries: Vec<_> = self.entries.iter().filter(|it| it.source == source).collect();
        let kernels = if entries.is_empty() { Vec::new() } else { kernels(self.session, file) };
        let mut said = Vec::new();
        let mut chosen = self.choose(&entries, &kernels, &mut said);
        if let Some(phases) = file.phases.as_ref().filter(|_| !chosen.is_empty()) {
            let plan = self.lower(&phases.unit, &mut chosen, &mut said);
            if !said.iter().any(Diagnostic::is_error) {
                file.adopt(&plan, self.sources());
                let singles = rex_backends::cuda::singles(&plan, self.sources());
                said.extend(chosen.iter().filter_map(|&(kernel, entry)| {
                    let wanted = singles.get(&kernel.name).map_or("", |it| &it.parameters);
                    self.replace(file, (kernel, entry), wanted).err()
                }));
            }
        }
        file.diagnostics.append(&mut said);
        if file.has_errors() {
            file.generated = None;
        }
        let needed = entries.iter().flat_map(|entry| [entry.replacement, entry.span.file]);
        needed.map(|id| self.sources().get(id).path.clone()).collect()
    }

    fn sources(&self) -> &Sources {
        self.session.files.sources()
    }

    /// The plain translation has kernels of its own, and does without the tables of other ones.
    fn is_plain(&self) -> bool {
        !self.session.switches.optimize
    }

    fn choose<'k>(
        &self,
        entries: &[&'k Entry],
        kernels: &'k [Kernel],
        said: &mut Vec<Diagnostic>,
    ) -> Vec<Choice<'k>> {
        let mut chosen = Vec::new();
        for &entry in entries {
            let Some(kernel) = kernels.iter().find(|kernel| entry.table.names(kernel)) else {
                said.push(entry.lost(kernels));
                continue;
            };
            // Programs with different defines may each have their own replacement.
            let fits = |it: &Entry| it.table.names(kernel) && it.table.fits(kernel);
            let fitting = entries.iter().filter(|it| fits(it));
            match fitting.min_by_key(|it| *it.table.contract(kernel) != kernel.contract) {
                Some(best) if best.span == entry.span => {
                    said.extend(entry.table.launch.is_none().then(|| entry.unrecorded(kernel)));
                    chosen.push((kernel, entry));
                }
                Some(best)
                    if fits(entry)
                        && best.table.contract(kernel) == entry.table.contract(kernel) =>
                {
                    said.push(
                        Diagnostic::error(Kind::Tuned, entry.span, "two tables name this kernel")
                            .label(best.span, "the other one"),
                    );
                }
                Some(_) => {}
                None if self.is_plain() => said.push(entry.passed_over(kernel)),
                None if kernels.iter().any(|it| entry.table.fits(it)) => {
                    said.push(entry.lost(kernels))
                }
                None => said.push(self.outdated(entry, kernel)),
            }
        }
        chosen
    }

    /// Lowers the unit under the contracts, and drops those that it cannot keep.
    fn lower(&self, unit: &Unit, chosen: &mut Vec<Choice>, said: &mut Vec<Diagnostic>) -> Plan {
        loop {
            let contracts = chosen.iter().map(|(it, entry)| (it.region, entry.table.contract(it)));
            let (options, contracts) = (self.session.switches.lowering(), contracts.collect());
            let (plan, found) =
                rex_lowering::lower_tuned(unit.clone(), self.sources(), options, &contracts);
            let count = chosen.len();
            chosen.retain(|&(kernel, entry)| {
                let Some(breach) = breach((kernel, entry), &plan) else { return true };
                said.push(match self.is_plain() {
                    true => entry.passed_over(kernel),
                    false => entry.breached(breach, kernel, self.sources()),
                });
                false
            });
            if chosen.len() == count {
                said.extend(found.into_iter().filter(Diagnostic::is_error));
                return plan;
            }
        }
    }

    /// `wanted` are the parameters of the generated kernel.
    fn replace(
        &self,
        file: &mut Translated,
        (kernel, entry): Choice,
        wanted: &str,
    ) -> Result<(), Diagnostic> {
        let Some(Generated { cuda: Some(cuda), contents, .. }) = &mut file.generated else {
            return Ok(());
        };
        let source = self.sources().get(entry.replacement);
        let text = text_of(&source.text);
        let code = Code::new(&text);
        check_parameters(kernel.span, wanted, &code, entry.replacement)?;
        if let Some(name) = code.includes().find(|name| name.as_str() != "<") {
            let span = Span::new(entry.replacement, name.range());
            let error = Diagnostic::error(Kind::Tuned, span, "a replacement is one file");
            return Err(error.help("copy the text into it; it may include only `<...>` headers"));
        }
        contents.has_team_variables |= code.has_shared_memory();
        let head = code.head();
        cuda.replace(&kernel.name, &Replacement { name: &source.name, text: &text, head });
        file.regions[kernel.outcome].replacement = Some(source.name.clone());
        Ok(())
    }

    /// The error for a table whose fingerprint is not that of the kernel that it names.
    fn outdated(&self, entry: &Entry, kernel: &Kernel) -> Diagnostic {
        let text = text_of(&self.sources().get(entry.replacement).text);
        let error = match check_parameters(
            kernel.span,
            &kernel.parameters,
            &Code::new(&text),
            entry.replacement,
        ) {
            Ok(()) => entry.changed(kernel, self.sources()),
            Err(error) => error.label(entry.span, entry.label()),
        };
        entry.with_renewal(error, kernel, self.sources())
    }
}

/// Compares what lowering made of a contract with the contract.
fn breach((kernel, entry): Choice, plan: &Plan) -> Option<Breach> {
    let Some(planned) = plan.kernels.iter().find(|it| it.region == kernel.region) else {
        return Some(Breach::Launch("it cannot be translated for that launch"));
    };
    if let Some(reason) = entry.table.contract(kernel).breach(&Contract::of(planned, &plan.unit)) {
        return Some(Breach::Launch(reason));
    }
    let (list, name) = entry.table.premises.unproved(&Premises::of(planned, &plan.unit))?;
    Some(Breach::Premise(list, name.to_owned()))
}

/// `wanted` is the list that the launch of the region at `span` passes.
fn check_parameters(
    span: Span,
    wanted: &str,
    replacement: &Code,
    file: FileId,
) -> Result<(), Diagnostic> {
    let (lists, tokens) = (replacement.parameters(), Code::new(wanted).unqualified());
    if lists.is_empty() {
        let message = format!("this replacement has no kernel named `{KERNEL_MACRO}`");
        return Err(Diagnostic::error(Kind::Tuned, Span::new(file, 0..0), message));
    }
    let Some(other) = lists.into_iter().find(|list| list.tokens != tokens) else { return Ok(()) };
    let message = "this region's parameters no longer match those of its tuned kernel";
    Err(Diagnostic::error(Kind::Tuned, span, message)
        .label(Span::new(file, other.range), "the tuned kernel takes these")
        .help(format!("the launch passes `{wanted}`")))
}

/// A byte-order mark is legal only at the start of a file, which a replacement will not be.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replacen('\u{feff}', "   ", 1)
}
