//! Calls of the runtime in Fortran.

mod calls;
mod companions;
mod components;
pub mod concurrent;
mod designator;
mod entries;
mod fallback;
pub mod inclusions;
mod launch;
mod locators;
pub mod points;
mod preamble;
mod scope;
mod stages;
mod views;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rex_abi::Routine;
use rex_abi::named::layout;
use rex_ir::edit::{Edit, Text};
use rex_ir::plan::{Action, Departure, DeviceView, Kernel, Operation, Plan};
use rex_ir::{
    DescriptorLayout, Expr, ExprKind, Global, HostProcedure, Language, SourceForm, Sources, Span,
    Unit, visit,
};

use super::Place;
use super::code::Code;
use super::names::{self, Reporter};
use scope::Needs;

/// The launch code of one file.
pub struct File<'a> {
    plan: &'a Plan,
    prefix: String,
    /// For each of [`rex_ir::HostText::procedures`].
    needs: Vec<Needs>,
    /// For the other procedures, by the places of their `use` statements.
    other_needs: BTreeMap<Span, Needs>,
}

struct Printer<'a> {
    unit: &'a Unit,
    kernels: &'a [Kernel],
    prefix: &'a str,
    /// The name of the file's table of targets.
    targets: String,
    /// See [`Plan::tag`].
    tag: &'a str,
    region: usize,
    place: Place,
    code: Code,
    /// What goes before the user's statements, once the calls have come to those.
    before: Option<Code>,
    needs: RefCell<Needs>,
    /// How many names have been made up for this construct.
    locals: usize,
    /// `code` names the user's variables in a `block` or an `associate` construct.
    has_block: bool,
    /// How many mappers are being expanded.
    depth: usize,
    /// The variables that stand for their device copies here.
    views: &'a [DeviceView],
    /// `code` holds text of the user's that only the host compiler can check.
    has_unchecked_text: Cell<bool>,
}

impl<'a> File<'a> {
    pub fn new(plan: &'a Plan, sources: &Sources) -> Self {
        let needs = plan.unit.host_text.procedures.iter().map(|_| Needs::default()).collect();
        Self {
            plan,
            prefix: scope::prefix(&plan.unit, sources),
            needs,
            other_needs: BTreeMap::new(),
        }
    }

    fn procedure(&self, is_it: impl Fn(&HostProcedure) -> bool) -> Option<usize> {
        self.plan.unit.host_text.procedures.iter().position(is_it)
    }

    /// Declares what `code` needs in its procedure, or else in a `block` around it.
    fn settle(&mut self, procedure: Option<usize>, needs: Needs, code: Code) -> Code {
        let Some(index) = procedure else { return needs.around(&self.prefix, code) };
        self.needs[index].merge(needs);
        code
    }

    /// For each procedure, its `use` statements and its declarations, with their places.
    pub fn specifications(&mut self) -> Vec<[(Span, Code); 2]> {
        let procedures = self.plan.unit.host_text.procedures.iter();
        let each = |(procedure, mut needs): (&HostProcedure, Needs)| {
            for (name, is_intrinsic) in &procedure.functions {
                let attribute = if *is_intrinsic { "intrinsic" } else { "external" };
                needs.declarations.line(format!("{attribute} :: {name}"));
            }
            [
                (procedure.uses, needs.uses(&self.prefix)),
                (procedure.declarations, needs.specification()),
            ]
        };
        procedures.zip(std::mem::take(&mut self.needs)).map(each).collect()
    }

    /// Replaces the inquiries that an operation answers.
    pub fn answers(&self) -> impl Iterator<Item = Edit> {
        self.plan.answered.iter().map(|&index| {
            let span = self.plan.unit.host_text.inquiries[index].span;
            // What follows it keeps its columns.
            let answer = format!("{:1$}", views::answer(&self.prefix, index), span.range().len());
            Edit { span, text: Text::Inline(answer), order: 0 }
        })
    }

    pub fn start(&mut self) -> Code {
        let mut printer = Printer::new(&self.plan.unit, &self.prefix);
        printer.report(&names::program_globals(self.plan));
        printer.invoke(Routine::OffloadInit, &[]);
        let Printer { needs, code, .. } = printer;
        self.settle(self.procedure(|it| it.is_program), needs.into_inner(), code)
    }

    pub fn reporter(&self, reporter: &Reporter) -> Code {
        let mut printer = Printer::new(&self.plan.unit, &self.prefix);
        printer.report(&reporter.globals);
        let mut code = Code::default();
        if reporter.scope.needs_contains {
            code.line("contains");
        }
        code.open(format!("subroutine {}() bind(c)", reporter.name));
        code.append(printer.needs.get_mut().uses(&self.prefix));
        code.append(printer.code);
        code.close("end subroutine");
        code
    }

    /// The word that takes the place of a `return`, where a label or a condition may precede it, and
    /// the lines that follow that word. They end the regions that it leaves.
    pub fn departure(&mut self, departure: &Departure) -> (&'static str, Code) {
        let Departure { statement: early, region, calls } = departure;
        let mut printer = Printer::new(&self.plan.unit, &self.prefix);
        printer.calls(calls);
        let Printer { needs, code, .. } = printer;
        let procedure = self.procedure(|it| it.regions.contains(region));
        let mut code = self.settle(procedure, needs.into_inner(), code);
        code.line("return");
        let is_guarded = early.is_guarded && !self.has_block_at(early.span);
        if is_guarded {
            code.line("end if");
        }
        (if is_guarded { "then" } else { "continue" }, code)
    }

    /// What goes before a construct's body, and what goes after it.
    pub fn construct(&mut self, operation: &Operation, place: &Place) -> (Code, Code) {
        let plan = self.plan;
        let procedure = self.procedure(|it| it.regions.contains(&operation.region));
        let mut printer = Printer {
            kernels: &plan.kernels,
            targets: plan.table_of_targets(),
            tag: &plan.tag,
            region: operation.region,
            place: place.clone(),
            views: &operation.surroundings.views,
            ..Printer::new(&plan.unit, &self.prefix)
        };
        printer.calls(&operation.calls);
        let before = printer.before.take().unwrap_or_else(|| printer.code.split());
        let mut code = match printer.has_block || procedure.is_none() {
            true => printer.preamble(&operation.surroundings, procedure.is_none()),
            false => Code::default(),
        };
        let Printer { needs, code: after, has_unchecked_text, .. } = printer;
        let (needs, prefix) = (needs.into_inner(), &self.prefix);
        let (before, after) = match (procedure, operation.action) {
            (Some(index), _) => {
                self.needs[index].merge(needs);
                (before, after)
            }
            (None, Action::Data) if operation.views().is_empty() => {
                (needs.clone().around(prefix, before), needs.around(prefix, after))
            }
            (None, Action::Data | Action::Launch) => needs.enclose(prefix, before, after),
            (None, _) => (needs.around(prefix, before), after),
        };
        code.append(before);
        // A marker on every line is hard to read, so it is kept for code that may not compile.
        if has_unchecked_text.get() {
            code.pin(place.line);
        }
        (code, after)
    }
}

impl<'a> Printer<'a> {
    fn new(unit: &'a Unit, prefix: &'a str) -> Self {
        Self {
            unit,
            kernels: &[],
            targets: String::new(),
            prefix,
            tag: "",
            region: 0,
            place: Place::default(),
            code: Code::default(),
            before: None,
            needs: RefCell::default(),
            locals: 0,
            has_block: false,
            depth: 0,
            views: &[],
            has_unchecked_text: Cell::default(),
        }
    }

    fn report(&mut self, globals: &[&Global]) {
        for global in globals {
            let variable = self.whole(&self.variable(global.symbol));
            self.invoke(Routine::Global, &[&self.literal(&global.device_name), &variable]);
        }
    }

    fn spell(&self, expr: &Expr) -> String {
        visit::each_expr(expr, &mut |part| {
            if part.kind == ExprKind::Host {
                self.has_unchecked_text.set(true);
            }
        });
        self.unit.spell_with(expr, &|name, arguments| self.intrinsic(name, arguments))
    }

    /// A character constant. Fixed form pads a line that ends inside one, so there it comes in
    /// pieces that fit any line.
    fn literal(&self, text: &str) -> String {
        if text.is_empty() {
            return "''".into();
        }
        let is_fixed = self.unit.language == Language::Fortran(SourceForm::Fixed);
        let pieces =
            text.as_bytes().chunks(if is_fixed { 40 } else { 80 }).map(String::from_utf8_lossy);
        pieces.map(|piece| format!("'{piece}'")).collect::<Vec<_>>().join(" // ")
    }

    /// Calls a procedure of the runtime's module.
    fn call(&mut self, procedure: &str, arguments: &[&str]) {
        self.code.line(format!("call {}({})", self.runtime(procedure), arguments.join(", ")));
    }

    fn invoke(&mut self, routine: Routine, arguments: &[&str]) {
        self.call(&routine.name(), arguments);
    }

    /// The constant for the host compiler's descriptors.
    fn layout(&self) -> String {
        self.constant(match self.unit.descriptors {
            DescriptorLayout::Gfortran => layout::GFORTRAN,
            DescriptorLayout::Flang => layout::FLANG,
        })
    }
}
