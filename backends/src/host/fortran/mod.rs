//! Calls of the runtime in Fortran.
//!
//! Each construct is a `block` that uses the runtime's module, so no declaration of the user's
//! procedure changes.

pub mod concurrent;
mod designator;
mod entries;
mod launch;
mod preamble;
mod views;

use std::cell::Cell;
use std::collections::BTreeSet;

use rex_ir::plan::{Action, Fallback, Operation, Plan, Timing};
use rex_ir::{
    DescriptorLayout, EarlyReturn, Expr, ExprKind, Global, Language, SourceForm, Unit, visit,
};

use super::code::Code;
use super::names::{self, Reporter};
use super::{Site, end_directive, print_directive};

struct Printer<'a> {
    unit: &'a Unit,
    code: Code,
    /// The intrinsic procedures that `code` calls. The user may have other uses for their names.
    intrinsics: BTreeSet<&'static str>,
    /// How many mappers are being expanded.
    depth: usize,
    /// The variables that an enclosing `target data` region has declared again, as pointers.
    redeclared: Vec<&'a str>,
    /// `code` holds text of the user's that only the host compiler can check.
    has_unchecked_text: Cell<bool>,
}

/// `code` as a `block` that knows the runtime.
fn with_runtime(code: Code) -> Code {
    let mut block = Code::default();
    block.open("block");
    block.line("use rex_kmp");
    block.append(code);
    block.close("end block");
    block
}

pub fn start(plan: &Plan) -> Code {
    let mut code = reports(&plan.unit, &names::program_globals(plan));
    code.line("call rex_offload_init()");
    with_runtime(code)
}

fn reports(unit: &Unit, globals: &[&Global]) -> Code {
    let mut printer = Printer::new(unit);
    printer.scoped(Code::default(), |this| {
        for global in globals {
            let variable = this.whole(&this.variable(global.symbol));
            this.call("rex_global", &[&this.literal(&global.device_name), &variable]);
        }
    });
    printer.code
}

pub fn reporter(unit: &Unit, reporter: &Reporter) -> Code {
    let mut code = Code::default();
    if reporter.scope.needs_contains {
        code.line("contains");
    }
    code.open(format!("subroutine {}() bind(c)", reporter.name));
    code.line("use rex_kmp");
    code.append(reports(unit, &reporter.globals));
    code.close("end subroutine");
    code
}

/// The word that takes the place of a `return`, where a label or a condition may precede it, and
/// the lines that follow that word.
pub fn early_return(early: &EarlyReturn, regions: usize) -> (&'static str, Code) {
    let mut ends = Code::default();
    (0..regions).for_each(|_| ends.line("call rex_data_end()"));
    let mut code = with_runtime(ends);
    code.line("return");
    if early.is_guarded {
        code.line("end if");
    }
    (if early.is_guarded { "then" } else { "continue" }, code)
}

/// What goes before a construct's body, and what goes after it.
pub fn construct(plan: &Plan, operation: &Operation, site: &Site) -> (Code, Code) {
    let mut printer = Printer::new(&plan.unit);
    printer.redeclared = views::redeclared_around(plan, operation);
    printer.preamble(plan, operation);
    printer.open(operation, site);
    let kernel = operation.kernel.map(|index| &plan.kernels[index]);
    let declarations = kernel.map_or_else(Code::default, |kernel| printer.declarations(kernel));
    printer.scoped(declarations, |this| {
        operation.entries.iter().for_each(|entry| this.entry(entry));
        if operation.writes_unlisted {
            this.call("rex_writes_unlisted", &[]);
        }
        kernel.into_iter().for_each(|kernel| this.launch(kernel, site));
    });
    let mut before = match &operation.action {
        Action::Launch(fallback) => printer.fallback(plan, fallback),
        Action::Data(views) => printer.data(views),
        Action::Enter => printer.stand_alone("rex_enter_data"),
        Action::Exit => printer.stand_alone("rex_exit_data"),
        Action::Update => printer.stand_alone("rex_update"),
    };
    // A marker on every line is hard to read, so it is kept for code that may not compile.
    if printer.has_unchecked_text.get() {
        before.pin(site.line);
    }
    (before, printer.code)
}

impl<'a> Printer<'a> {
    fn new(unit: &'a Unit) -> Self {
        let (code, intrinsics, redeclared) = Default::default();
        Self { unit, code, intrinsics, depth: 0, redeclared, has_unchecked_text: Cell::new(false) }
    }

    fn spell(&self, expr: &Expr) -> String {
        visit::each_expr(expr, &mut |part| {
            if part.kind == ExprKind::Host {
                self.has_unchecked_text.set(true);
            }
        });
        names::spell(self.unit, expr)
    }

    /// A character constant. Fixed form pads a line that ends inside one, so there it comes in
    /// pieces that fit any line.
    fn literal(&self, text: &str) -> String {
        const PIECE: usize = 40;
        if self.unit.language != Language::Fortran(SourceForm::Fixed) || text.is_empty() {
            return format!("'{text}'");
        }
        let pieces = text.as_bytes().chunks(PIECE).map(String::from_utf8_lossy);
        pieces.map(|piece| format!("'{piece}'")).collect::<Vec<_>>().join(" // ")
    }

    fn call(&mut self, procedure: &str, arguments: &[&str]) {
        self.code.line(format!("call {procedure}({})", arguments.join(", ")));
    }

    fn call_with(&mut self, procedure: &str, value: &Expr) {
        self.call(procedure, &[&self.spell(value)]);
    }

    fn intrinsic(&mut self, name: &'static str, arguments: &str) -> String {
        self.intrinsics.insert(name);
        format!("{name}({arguments})")
    }

    /// The constant for the host compiler's descriptors.
    fn layout(&self) -> &'static str {
        match self.unit.descriptors {
            DescriptorLayout::Gfortran => "rex_gfortran",
            DescriptorLayout::Flang => "rex_flang",
        }
    }

    /// Prints `body` in a block of its own if it needs declarations, or calls intrinsics.
    fn scoped(&mut self, declarations: Code, body: impl FnOnce(&mut Self)) {
        let outer = (std::mem::take(&mut self.code), std::mem::take(&mut self.intrinsics));
        body(self);
        let inner = std::mem::replace(&mut self.code, outer.0);
        let intrinsics = Vec::from_iter(std::mem::replace(&mut self.intrinsics, outer.1));
        if declarations.is_empty() && intrinsics.is_empty() {
            return self.code.append(inner);
        }
        self.code.open("block");
        self.code.append(declarations);
        if !intrinsics.is_empty() {
            self.code.line(format!("intrinsic :: {}", intrinsics.join(", ")));
        }
        self.code.append(inner);
        self.code.close("end block");
    }

    /// Everything up to the first list item.
    fn open(&mut self, operation: &Operation, site: &Site) {
        self.code.open("block");
        self.code.line("use rex_kmp");
        self.call(
            "rex_begin",
            &[&self.literal(&site.file), &self.literal(&site.procedure), &site.line.to_string()],
        );
        if let Some(device) = &operation.device {
            self.call_with("rex_device", device);
        }
        match &operation.timing {
            Timing::Immediate => {}
            Timing::Deferred => self.call("rex_nowait", &[]),
            Timing::DeferredIf(it) => {
                self.code.line(format!("if ({}) call rex_nowait()", self.spell(it)))
            }
        }
        self.scoped(Code::default(), |this| {
            operation.dependences.iter().for_each(|it| this.dependence(it))
        });
        let condition = operation.condition.as_ref().map(|condition| self.spell(condition));
        self.code.open(format!("if (rex_offload({})) then", condition.unwrap_or_default()));
    }

    fn stand_alone(&mut self, procedure: &str) -> Code {
        self.code.close("end if");
        self.call(procedure, &[]);
        self.code.close("end block");
        self.code.split()
    }

    fn fallback(&mut self, plan: &Plan, fallback: &Fallback) -> Code {
        self.code.reopen("else");
        self.call("rex_fallback", &[]);
        self.code.directive(print_directive(plan, &fallback.team));
        match &fallback.threads {
            Some(threads) => self.call_with("rex_fallback_threads", threads),
            // A body that starts with `block` would be taken to end with it.
            None if fallback.directive.is_none() => self.code.line("continue"),
            None => {}
        }
        if let Some(directive) = &fallback.directive {
            self.code.directive(print_directive(plan, directive));
        }
        let before = self.code.split();
        let directives = fallback.directive.iter().chain([&fallback.team]);
        directives
            .filter_map(|it| end_directive(plan, it))
            .for_each(|end| self.code.directive(end));
        self.code.close("end if");
        self.code.close("end block");
        before
    }
}
