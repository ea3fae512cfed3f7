//! Name and type resolution, from one file's device constructs outward.
//!
//! Each part uses only those below it. They learn of other files from [`crate::program`].
//!
//! | Part | Does | Keeps |
//! |---|---|---|
//! | [`host`] | finds the device constructs of host code, and describes the flow around them | the regions that it refused |
//! | [`statements`] | types the statements and constructs of device code | the targets of jumps |
//! | [`directives`] | types clauses and mappers | the unit's mappers |
//! | [`expressions`] | types expressions, and the declarations and calls that they need | the unit, and the current frame |
//! | [`names`] | says what a name stands for, and types nothing | scopes and entities |

mod directives;
mod expressions;
mod host;
mod log;
mod names;
mod statements;

use std::sync::Arc;

use rex_ir::directives::Standard;
use rex_ir::host_flow::{Conducts, HostFlow};
use rex_ir::{Diagnostic, HostText, Language, Sources, Unit};

use crate::program::{Member, Outline, Program, Question, View};
use crate::{HostCompiler, ParsedFile, Settings};
use expressions::Typer;

#[derive(Debug)]
pub struct Resolution {
    pub unit: Unit,
    /// They include [`ParsedFile::diagnostics`].
    pub diagnostics: Vec<Diagnostic>,
    pub questions: Vec<Question>,
    /// It was given no host compiler, and has something to ask one.
    pub is_incomplete: bool,
}

/// A file's host code, without its regions.
#[derive(Debug)]
pub struct Survey {
    /// Each device construct stands for region 0.
    pub flow: HostFlow,
    pub questions: Vec<Question>,
}

impl Program<'_> {
    /// Resolves the device constructs of the file at an index. `tree` gives any file's syntax tree.
    /// `conducts` are those of its callees in other files, if it calls an aware one or has constructs.
    pub fn resolve(
        &self,
        index: usize,
        tree: &dyn Fn(usize) -> Arc<ParsedFile>,
        conducts: &Conducts,
        compiler: Option<&HostCompiler>,
    ) -> Resolution {
        let view = View::new(self, index, tree).with_compiler(compiler);
        let (mut unit, diagnostics) = loop {
            let resolved = unit(&view, index, !conducts.is_empty());
            if !view.learn(resolved.1.iter().any(Diagnostic::is_error)) {
                break resolved;
            }
        };
        unit.host_flow.conducts = conducts.clone();
        let is_incomplete = view.is_incomplete();
        Resolution { unit, diagnostics, questions: view.into_questions(), is_incomplete }
    }

    /// Describes all the procedures of that file.
    pub fn survey(&self, index: usize, tree: &dyn Fn(usize) -> Arc<ParsedFile>) -> Survey {
        let view = View::new(self, index, tree);
        let flow = host::survey(&mut names::Names::new(&view), &view, index);
        Survey { flow, questions: view.into_questions() }
    }
}

/// Resolves the first of some files whose trees are all at hand.
pub fn resolve_first(files: Vec<ParsedFile>, settings: Settings, sources: &Sources) -> Resolution {
    let known: Vec<_> = files.iter().map(|it| (sources.get(it.file), Outline::of(it))).collect();
    let members =
        known.iter().map(|(file, outline)| Member { path: &file.path, outline, settings });
    let trees: Vec<_> = files.into_iter().map(Arc::new).collect();
    let tree = |index: usize| Arc::clone(&trees[index]);
    Program::new(members.collect()).resolve(0, &tree, &Conducts::new(), None)
}

fn unit<'p>(program: &'p View<'p>, file: usize, calls_aware: bool) -> (Unit, Vec<Diagnostic>) {
    let parsed = program.file(file);
    let mut typer = Typer::new(program, file, statements::procedure_body);
    let mut refusals = host::Refusals::new();
    // Each further pass skips more regions or statements, or knows more extra arguments, so this ends.
    let sites = loop {
        typer = typer.restart(empty_unit(parsed, program.settings(file)));
        match host::add_regions(&mut typer, &mut refusals) {
            Some(sites) if !typer.instances.is_stale() => break sites,
            _ => {}
        }
    };
    host::add_locators(&mut typer);
    let host_side = host::host_side(&typer);
    let (host_flow, uses) = match calls_aware || !sites.is_empty() {
        true => host::host_flow(&mut typer.names, program, file, &sites),
        false => Default::default(),
    };
    typer.unit.host_text.uses = uses;
    typer.unit.removed.extend(&parsed.removed);
    let mut replaced = parsed.replaced.clone();
    replaced.extend(host::supplements(&mut typer));
    if parsed.followed.has(Standard::OpenAcc) {
        replaced.extend(host::standard_comparisons(&typer));
    }
    let unit = Unit {
        host_side,
        host_flow,
        directives: parsed.directives.clone(),
        replaced,
        renumbering: parsed.renumbering.clone(),
        ..typer.unit
    };
    let mut diagnostics = parsed.diagnostics.clone();
    diagnostics.extend(typer.log.into_diagnostics().into_iter().filter(|_| !parsed.is_cuda));
    Diagnostic::merge_repeats(&mut diagnostics);
    (unit, diagnostics)
}

fn empty_unit(parsed: &ParsedFile, settings: Settings) -> Unit {
    let Settings { descriptors, predates_blocks, .. } = settings;
    let inclusions = parsed.inclusions.clone();
    let including = inclusions.iter().map(|it| (it.id, it.lines)).collect();
    Unit {
        file: parsed.file,
        language: Language::Fortran(parsed.form),
        descriptors,
        host_text: HostText { predates_blocks, inclusions, including, ..HostText::default() },
        ..Unit::default()
    }
}
