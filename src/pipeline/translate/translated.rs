//! What is kept of a file once its unit has been lowered and printed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rex_backends::{cuda, host, image};
use rex_ir::directives::{Standard, standard_of_line};
use rex_ir::host_flow::{Exchange, Promises, Traits};
use rex_ir::plan::{Plan, Scheme};
use rex_ir::{
    Construct, Diagnostic, FileId, Home, Linkage, Loader, Procedure, Sources, Span, Unit,
};

use serde::{Deserialize, Serialize};

use super::dialect::Census;
use super::{Decisions, Linking, StageOutcome};
use crate::output::Key;
use crate::pipeline::tuning;
use crate::project::Input;
use crate::{Extra, Session};

#[derive(Deserialize, Serialize)]
pub struct Translated {
    #[serde(skip)]
    pub input: Input,
    pub diagnostics: Vec<Diagnostic>,
    /// Only for `rex dump` and for tuning. The cache does not keep them.
    #[serde(skip)]
    pub phases: Option<Box<Phases>>,
    pub regions: Vec<RegionOutcome>,
    pub census: Census,
    pub has_main: bool,
    /// The files that it includes, without system headers.
    pub includes: Vec<FileId>,
    /// The paths, from any folder that is searched, whose contents decide which files it includes.
    pub searched: BTreeSet<PathBuf>,
    /// The files that the host compiler may read and rex does not, such as system headers.
    pub unseen: Vec<PathBuf>,
    /// Stands for what the host compiler reads besides the file, `includes` and the tree's modules.
    pub environment: Key,
    pub modules: Modules,
    /// The device procedures and variables that it needs from other files.
    pub imports: BTreeMap<String, Span>,
    pub exports: BTreeSet<String>,
    /// The labels of the locators that its host code calls, with the other files that must provide them.
    pub locates: BTreeMap<String, PathBuf>,
    /// A procedure that it exports needs something of the kernel that calls it.
    pub exports_need_launch: bool,
    /// The names that it might export, if another file imported them.
    pub may_define: BTreeSet<String>,
    pub summaries: Exchange,
    pub promises: Promises,
    /// The names that a C or C++ file's own functions may call.
    pub calls: BTreeSet<String>,
    /// Those of its functions, if it has been parsed.
    pub traits: BTreeMap<String, Traits>,
    /// What it was told when it was translated.
    #[serde(skip)]
    pub linking: Linking,
    /// `None` after an error.
    pub generated: Option<Generated>,
}

/// What lies between a file and its generated text.
pub struct Phases {
    /// As its frontend gave it.
    pub unit: Unit,
    pub plan: Plan,
}

/// A Fortran file's part in the order of compilation.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Modules {
    pub provides: Vec<String>,
    pub uses: Vec<String>,
    /// Allocating a variable of its modules may allocate on the device too.
    pub declares: bool,
    /// It was translated without asking the host compiler, and would have asked.
    pub needs_compiler: bool,
    pub offers: rex_fortran::Offers,
    pub wants: rex_fortran::Wants,
    /// What its modules declare may change its host code, even if it has no region.
    pub shapes_host: bool,
    /// The files of its group whose modules it uses, by index.
    pub needs: Vec<usize>,
    /// Greater than that of each file that it needs.
    pub depth: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Generated {
    /// The new text of each file that has edits.
    pub rewritten: BTreeMap<PathBuf, Vec<u8>>,
    pub cuda: Option<cuda::DeviceFile>,
    pub contents: image::Contents,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct RegionOutcome {
    pub span: Span,
    /// The directive with its body, as far as that is known.
    pub extent: Span,
    pub procedure: String,
    pub construct: String,
    /// `None` for a loop of the language itself.
    pub standard: Option<Standard>,
    pub fate: Fate,
    pub decisions: Decisions,
    /// The file of the hand-tuned kernel that stands for the generated one.
    pub replacement: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Fate {
    /// With `stages`, the name and scheme are those of the first.
    Kernel {
        name: String,
        scheme: Scheme,
        stages: Vec<StageOutcome>,
    },
    DataOperation,
    Refused {
        reason: String,
    },
}

impl Translated {
    /// A file of which nothing is known but these diagnostics.
    pub fn new(input: &Input, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            input: input.clone(),
            diagnostics,
            phases: None,
            regions: Vec::new(),
            census: Census::default(),
            has_main: false,
            includes: Vec::new(),
            searched: BTreeSet::new(),
            unseen: Vec::new(),
            environment: Key::default(),
            modules: Modules::default(),
            imports: BTreeMap::new(),
            exports: BTreeSet::new(),
            locates: BTreeMap::new(),
            exports_need_launch: false,
            may_define: BTreeSet::new(),
            summaries: Exchange::default(),
            promises: Promises::default(),
            calls: BTreeSet::new(),
            traits: BTreeMap::new(),
            linking: Linking::default(),
            generated: None,
        }
    }

    /// Lowers and prints a unit. It is lowered even after errors, to find those of other regions.
    pub fn from_unit(
        session: &Session,
        input: &Input,
        unit: Unit,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let sources = session.files.sources();
        let kept = keeps_phases(session, input).then(|| unit.clone());
        let census = Census::of(&unit);
        let (plan, more) = rex_lowering::lower(unit, sources, session.switches.lowering());
        diagnostics.extend(more);
        let mut file = Self { census, ..Self::new(input, diagnostics) };
        file.has_main = plan.unit.program_start.is_some();
        file.exports_need_launch = plan.exports_need_launch;
        file.summaries = plan.summaries.clone();
        file.promises = plan.promises.clone();
        file.note_linkage(&plan.unit);
        for located in &plan.unit.whereabouts.located {
            if let Home::Module { label, file: Some(path) } = &located.home {
                file.locates.insert(label.clone(), path.clone());
            }
        }
        file.adopt(&plan, sources);
        file.phases = kept.map(|unit| Box::new(Phases { unit, plan }));
        file
    }

    /// Takes its regions' fates from a plan, and its generated text unless it has errors.
    pub fn adopt(&mut self, plan: &Plan, sources: &Sources) {
        self.regions = outcomes(plan, &self.diagnostics, sources);
        if !self.has_errors() {
            match generate(plan, sources) {
                Ok(generated) => self.generated = Some(generated),
                Err(error) => self.refuse(error),
            }
        }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn visit_file_ids(&mut self, visit: impl FnMut(&mut FileId)) {
        let diagnostics = self.diagnostics.iter_mut().flat_map(|diagnostic| {
            let labels = diagnostic.labels.iter_mut().map(|(span, _)| span);
            labels.chain(&mut diagnostic.blocks).chain([&mut diagnostic.span])
        });
        let regions = self.regions.iter_mut().flat_map(|it| {
            let stages =
                if let Fate::Kernel { stages, .. } = &mut it.fate { stages } else { &mut [][..] };
            stages.iter_mut().map(|it| &mut it.span).chain([&mut it.span, &mut it.extent])
        });
        let spans = diagnostics.chain(regions).chain(self.imports.values_mut());
        let spans = spans.chain(self.census.spans());
        spans.map(|span| &mut span.file).chain(&mut self.includes).for_each(visit);
    }

    /// Notes the names by which it looked for included files.
    pub fn looked_for(mut self, names: impl IntoIterator<Item = PathBuf>) -> Self {
        for name in names {
            self.searched.extend(name.parent().map(PathBuf::from));
            // A folder's listing leaves out hidden files.
            if name.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".")) {
                self.searched.insert(name);
            }
        }
        self
    }

    /// An error in the device file. Outside the regions, it is in something that any may use.
    pub fn refuse_device_code(&mut self, error: Diagnostic) {
        let is_shared = !self.regions.iter().any(|region| region.extent.contains(error.span));
        self.refuse_kernels(error, is_shared);
    }

    pub fn refuse(&mut self, error: Diagnostic) {
        self.refuse_kernels(error, false);
    }

    fn refuse_kernels(&mut self, mut error: Diagnostic, all: bool) {
        let at = error.span;
        let is_hit = |region: &&mut RegionOutcome| {
            matches!(region.fate, Fate::Kernel { .. }) && (all || region.extent.contains(at))
        };
        for region in self.regions.iter_mut().filter(is_hit) {
            region.fate = Fate::Refused { reason: error.message.clone() };
            error.block(region.span);
        }
        self.diagnostics.push(error);
        self.generated = None;
    }

    fn note_linkage(&mut self, unit: &Unit) {
        // A team form is imported only beside its plain form.
        let needed = |it: &&Procedure| it.plain_form().is_none() || it.linkage != Linkage::Imported;
        let procedures =
            unit.procedures.iter().filter(needed).map(|it| (&it.name, it.linkage, it.span));
        let globals =
            unit.globals.iter().map(|it| (&it.device_name, it.linkage, unit[it.symbol].span));
        for (name, linkage, span) in procedures.chain(globals) {
            match linkage {
                Linkage::Internal => {}
                Linkage::Exported => drop(self.exports.insert(name.clone())),
                Linkage::Imported => drop(self.imports.insert(name.clone(), span)),
            }
        }
    }
}

pub fn keeps_phases(session: &Session, input: &Input) -> bool {
    session.extra == Extra::Phases || tuning::is_tuned(session.project, &input.path)
}

fn generate(plan: &Plan, sources: &Sources) -> Result<Generated, Diagnostic> {
    let mut rewritten = BTreeMap::new();
    for (path, text) in host::rewrite(plan, sources)? {
        if sources.find(&path).is_none_or(|original| sources.get(original).text != text) {
            rewritten.insert(path, text);
        }
    }
    Ok(Generated {
        rewritten,
        cuda: cuda::print(plan, sources),
        contents: image::Contents::of(plan),
    })
}

fn outcomes(plan: &Plan, diagnostics: &[Diagnostic], sources: &Sources) -> Vec<RegionOutcome> {
    let unit = &plan.unit;
    let operations: BTreeMap<_, _> = plan.operations.iter().map(|it| (it.region, it)).collect();
    let lowered = unit.regions.iter().enumerate().map(|(index, region)| {
        let construct = &region.construct;
        let operation = operations.get(&index);
        let fate = match operation.map(|operation| &plan.kernels[operation.kernels.clone()]) {
            Some(all @ [first, ..]) => Fate::Kernel {
                name: first.name.clone(),
                scheme: first.scheme,
                stages: all.iter().filter_map(|it| StageOutcome::of(unit, it, sources)).collect(),
            },
            Some([]) => Fate::DataOperation,
            None => Fate::Refused { reason: reason(construct, diagnostics) },
        };
        RegionOutcome {
            span: construct.directive.span,
            extent: construct.placement.whole,
            procedure: region.procedure.clone(),
            construct: construct.directive.name(unit.language),
            standard: (!region.returns_scalars).then(|| construct.directive.standard()),
            fate,
            decisions: operation.map(|it| Decisions::of(plan, it, sources)).unwrap_or_default(),
            replacement: None,
        }
    });
    let standard_at = |span: Span| {
        let file = sources.get(span.file);
        let line = file.line_range(file.line_index(span.start as usize))?;
        standard_of_line(&String::from_utf8_lossy(&file.text[line]))
    };
    let refused = unit.refused.iter().map(|region| RegionOutcome {
        span: region.span,
        extent: region.span,
        procedure: region.procedure.clone(),
        construct: region.construct.clone(),
        standard: standard_at(region.span),
        fate: Fate::Refused { reason: region.reason.clone() },
        decisions: Decisions::default(),
        replacement: None,
    });
    let mut outcomes: Vec<_> = lowered.chain(refused).collect();
    outcomes.sort_by_key(|outcome| outcome.span);
    outcomes
}

/// The first error in the region. Failing that, it is in something that the region needs.
fn reason(region: &Construct, diagnostics: &[Diagnostic]) -> String {
    let errors = diagnostics.iter().filter(|it| it.blocks.contains(&region.directive.span));
    let error = errors.min_by_key(|it| !region.placement.whole.contains(it.span));
    error.map(|error| error.message.clone()).unwrap_or_default()
}
