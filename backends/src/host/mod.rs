//! Host files: the user's bytes, with each device construct turned into calls of the runtime.

mod c;
mod code;
mod edits;
mod fallback;
mod fortran;
mod names;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rex_ir::edit::{Disjoint, Edit, Text};
use rex_ir::host_flow::Setting;
use rex_ir::plan::{Departure, Insertion, Operation, Plan, Site};
use rex_ir::{ConcurrentLoop, Diagnostic, Language, Placement, Sources, Span};

use code::Code;
use edits::Original;
pub use edits::marked_fortran;
use fallback::Context;
pub(crate) use names::{c_string, chosen, commons_reporter, identity, reporters};

/// The changes that a plan makes to the user's files.
fn edits(plan: &Plan, sources: &Sources) -> Vec<Edit> {
    let is_fortran = matches!(plan.unit.language, Language::Fortran(_));
    let fortran = is_fortran.then(|| fortran::File::new(plan, sources));
    let macros = c::macros::unwanted(plan);
    let mut rewriter =
        Rewriter { plan, sources, macros, edits: Vec::new(), instances: Code::default(), fortran };
    plan.sites.iter().for_each(|site| rewriter.site(site));
    plan.departures.iter().for_each(|each| rewriter.departure(each));
    plan.insertions.iter().for_each(|each| rewriter.insertion(each));
    plan.unit.host_side().concurrent_loops.iter().for_each(|each| rewriter.concurrent(each));
    rewriter.rewrite(plan.unit.host_side(), &plan.rewrites, Context::Procedure);
    rewriter.file();
    rewriter.edits
}

/// The new text of the unit's own file, and of each included file that has edits, by the path among
/// the sources that it stands for.
pub fn rewrite(plan: &Plan, sources: &Sources) -> Result<Vec<(PathBuf, Vec<u8>)>, Diagnostic> {
    let (unit, mut edits) = (&plan.unit, edits(plan, sources));
    let mut copies = fortran::inclusions::redirect(plan, sources, &mut edits);
    let edits = Disjoint::new(edits, sources)?;
    let (language, renumbering) = (unit.language, &unit.renumbering);
    let apply = |id| {
        let file = &sources.get(id);
        let text = edits::apply(Original { id, file, language, renumbering }, &edits);
        (copies.remove(&id).unwrap_or_else(|| file.path.clone()), text)
    };
    Ok(BTreeSet::from_iter(edits.files().chain([unit.file])).into_iter().map(apply).collect())
}

/// Where a construct is, for the runtime's messages.
#[derive(Clone, Default)]
struct Place {
    file: String,
    procedure: String,
    line: u32,
}

struct Rewriter<'a> {
    plan: &'a Plan,
    sources: &'a Sources,
    /// The user's macros that must not change new code.
    macros: BTreeSet<&'a str>,
    edits: Vec<Edit>,
    /// The numbers of the instantiations of templates, for the end of the file.
    instances: Code,
    fortran: Option<fortran::File<'a>>,
}

/// The orders of insertions at one place. Constructs end from the innermost out, before the next
/// begins.
const PROLOGUE: i64 = i64::MIN;
const SPECIFICATION: i64 = -2;
const PROGRAM_START: i64 = 0;
const POINT: i64 = 1;
const EPILOGUE: i64 = i64::MAX;

/// What may stand around the same statements, from the outside in.
#[derive(Clone, Copy)]
enum Wrapper {
    Label,
    /// With its region, as several may start at one place.
    Launch(usize),
    Layers,
    Locals,
}

impl Wrapper {
    fn opening(self, whole: Span) -> i64 {
        let (layer, region) = match self {
            Self::Label => (0, 0),
            Self::Launch(region) => (1, region as i64),
            Self::Layers => (2, 0),
            Self::Locals => (3, 0),
        };
        POINT + 1 + ((i64::from(whole.start) * 4 + layer) << 24) + region
    }
}

impl Rewriter<'_> {
    fn is_fortran(&self) -> bool {
        self.fortran.is_some()
    }

    /// Lines indented like the user's code at `span`.
    fn render(&self, code: &Code, span: Span) -> Vec<String> {
        let file = self.sources.get(span.file);
        let first = file.line_index(span.start as usize);
        let lines = (first..first + 8).filter_map(|index| file.text.get(file.line_range(index)?));
        // Directives often stand in the first column, whatever the code around them does.
        let mut statements = lines
            .filter(|line| !matches!(line.trim_ascii_start().first(), None | Some(b'#' | b'!')));
        let columns = |line: &[u8]| {
            let blanks = line.iter().take_while(|byte| byte.is_ascii_whitespace());
            blanks.map(|&byte| if byte == b'\t' { 4 } else { 1 }).sum()
        };
        let lines = code.render(self.plan.unit.language, statements.next().map_or(0, columns));
        c::macros::shield(&self.macros, code, lines)
    }

    fn insert(&mut self, at: Span, order: i64, code: &Code) {
        self.edits.push(Edit::insert(at, order, self.render(code, at)));
    }

    fn close(&mut self, whole: Span, wrapper: Wrapper, code: &Code) {
        let (end, lines) = (Span { start: whole.end, ..whole }, self.render(code, whole));
        self.edits.push(Edit::insert(end, -wrapper.opening(whole), lines));
    }

    /// Puts `code` in the place of a directive.
    fn replace(&mut self, spans: &[Span], code: &Code) {
        for (index, &span) in spans.iter().enumerate() {
            let lines = if index == 0 { self.render(code, span) } else { Vec::new() };
            self.edits.push(Edit::replace(span, lines));
        }
    }

    /// Text that a C file includes several times has other host code each time.
    fn site(&mut self, site: &Site) {
        let operations = &self.plan.operations;
        let inclusions = site.inclusions.iter().map(|range| &operations[range.clone()]);
        if site.inclusions.len() == 1 || self.is_fortran() {
            return inclusions.for_each(|instances| self.operation(instances, Context::Region));
        }
        let mut edits = std::mem::take(&mut self.edits);
        let versions = Vec::from_iter(inclusions.map(|instances| {
            self.operation(instances, Context::Inclusion);
            std::mem::take(&mut self.edits)
        }));
        edits.extend(c::inclusions::merge(operations[site.inclusions[0].start].region, &versions));
        self.edits = edits;
    }

    /// A construct has several operations if it stands in a template.
    fn operation(&mut self, instances: &[Operation], context: Context) {
        let operation = &instances[0];
        let region = &self.plan.unit.regions[operation.region];
        let Placement { directive, end, whole, is_trailing, .. } = &region.construct.placement;
        let span = region.construct.directive.span;
        let place = Place {
            file: names::plain(&self.sources.get(span.file).name),
            procedure: names::plain(&region.procedure),
            line: self.sources.line(span),
        };
        let (before, after) = if let Some(fortran) = &mut self.fortran {
            fortran.construct(operation, &place)
        } else {
            c::construct(self.plan, instances, &place, &mut self.instances)
        };

        let wrapper = Wrapper::Launch(operation.region);
        if *is_trailing {
            self.close(*whole, wrapper, &before);
        } else {
            self.insert(*whole, wrapper.opening(*whole), &before);
        }
        self.close(*whole, wrapper, &after);
        if operation.kernels.is_empty() {
            self.replace(directive, &Code::default());
            self.replace(end, &Code::default());
        }
        if let Some(fallback) = operation.fallback() {
            self.rewrite(&self.plan.unit, &fallback.rewrites, context);
        }
    }

    fn concurrent(&mut self, each: &ConcurrentLoop) {
        let (header, end) = fortran::concurrent::restate(self.plan.unit.host_side(), each);
        let landing = fortran::concurrent::landing(each);
        if !landing.is_empty() {
            self.insert(each.whole, Wrapper::Label.opening(each.whole), &landing);
        }
        self.replace(&each.lines, &header);
        if !end.is_empty() {
            self.close(each.whole, Wrapper::Locals, &end);
        }
    }

    /// Only Fortran may leave a data region by `return`.
    fn departure(&mut self, departure: &Departure) {
        let Some(fortran) = &mut self.fortran else { return };
        let (span, (opening, code)) = (departure.statement.span, fortran.departure(departure));
        self.edits.push(Edit { span, text: Text::Inline(opening.into()), order: 0 });
        let lines = self.render(&code, span);
        self.edits.push(Edit::insert(Span { start: span.end, ..span }, PROLOGUE, lines));
    }

    fn insertion(&mut self, insertion: &Insertion) {
        let Some(fortran) = &mut self.fortran else { return self.c_insertion(insertion) };
        let point = self.plan.unit.host_flow[insertion.point];
        let (code, at) =
            (fortran.insertion(insertion), Span { end: point.span.start, ..point.span });
        let word = match point.setting {
            // The last two are C's.
            Setting::Free | Setting::Declaration | Setting::Trailing => {
                return self.insert(at, POINT, &code);
            }
            Setting::Labelled => "continue",
            Setting::Guarded => "then",
        };
        let texts = fortran::points::word(word, at, self.plan.unit.language, self.sources);
        self.edits.extend(texts.into_iter().map(|text| Edit { span: at, text, order: POINT }));
        if point.setting == Setting::Labelled {
            self.insert(at, POINT, &code);
        } else {
            self.insert(at, POINT, &code.indented());
            let mut end = Code::default();
            end.line("end if");
            let after = Span { start: point.span.end, ..point.span };
            self.edits.push(Edit::insert(after, PROLOGUE, self.render(&end, at)));
        }
    }

    /// The edits that belong to no construct.
    fn file(&mut self) {
        let unit = &self.plan.unit;
        for region in &unit.dormant {
            self.replace(&[region.directive], &c::templates::dormant(region));
        }
        for (index, lambda) in unit.lambdas.iter().enumerate() {
            let (before, after) = c::lambdas::wrap(index, lambda);
            let Span { file, start, end } = lambda.span;
            for (at, text) in [(start, before), (end, after)] {
                let span = Span { file, start: at, end: at };
                self.edits.push(Edit { span, text: Text::Inline(text), order: 0 });
            }
        }
        for (span, name) in &unit.namesakes {
            let end = Span { start: span.end, ..*span };
            self.edits.push(Edit::insert(*span, EPILOGUE, c::macros::hide(name)));
            self.edits.push(Edit::insert(end, PROLOGUE, vec![c::macros::restore(name)]));
        }
        let rewritten: Vec<Span> = self.edits.iter().map(|edit| edit.span).collect();
        for (span, text) in &unit.replaced {
            // A metadirective that selects a device construct is rewritten as that construct.
            if !rewritten
                .iter()
                .any(|it| it.file == span.file && it.start < span.end && span.start < it.end)
            {
                self.edits.push(Edit { span: *span, text: Text::Inline(text.clone()), order: 0 });
            }
        }
        self.edits.extend(unit.removed.iter().map(|&span| Edit::replace(span, Vec::new())));

        if let Some(start) = unit.program_start {
            let code = self.fortran.as_mut().map_or_else(c::start, fortran::File::start);
            self.insert(start, PROGRAM_START, &code);
        }
        for reporter in reporters(self.plan) {
            let code = match &self.fortran {
                Some(fortran) => fortran.reporter(&reporter),
                None => c::reporter(unit, &reporter),
            };
            self.insert(reporter.scope.at, PROGRAM_START, &code);
        }
        if let Some(mut fortran) = self.fortran.take() {
            for (at, uses) in fortran.other_uses() {
                self.insert(at, SPECIFICATION, &uses);
            }
            for [(first, uses), (last, declarations)] in fortran.specifications() {
                self.insert(first, SPECIFICATION, &uses);
                self.insert(last, SPECIFICATION + 1, &declarations);
            }
            for (at, name) in unit.host_text.targets.union(&unit.host_side().host_text.targets) {
                let mut code = Code::default();
                code.line(format!("target :: {name}"));
                self.insert(*at, SPECIFICATION + 1, &code);
            }
            self.edits.extend(fortran.answers());
            for (at, code) in fortran.locators() {
                self.insert(at, POINT, &code);
            }
            let (length, code) = (self.sources.get(unit.file).text.len(), fortran.commons());
            if !code.is_empty() {
                self.insert(Span::new(unit.file, length..length), EPILOGUE, &code);
            }
        } else {
            let length = self.sources.get(unit.file).text.len();
            let end = Span::new(unit.file, length..length);
            if !unit.implicit_globals.is_empty() {
                self.insert(end, PROGRAM_START, &c::implicit_globals(unit));
            }
            let mut prologue = c::prologue(self.plan);
            if !self.instances.is_empty() || !unit.dormant.is_empty() || !unit.lambdas.is_empty() {
                prologue.append(c::templates::prologue(unit));
                let epilogue = c::templates::epilogue(std::mem::take(&mut self.instances));
                self.edits.push(Edit::insert(end, EPILOGUE, epilogue.render(unit.language, 0)));
            }
            let lines = prologue.render(unit.language, 0);
            self.edits.push(Edit::insert(Span::new(unit.file, 0..0), PROLOGUE, lines));
        }
    }
}
