//! Calls of the runtime in C and C++.

mod calls;
mod entries;
pub mod fallback;
pub mod inclusions;
pub mod lambdas;
pub mod macros;
mod points;
mod section;
mod stages;
pub mod templates;
mod views;

use rex_abi::{Constant, Routine};
use rex_ir::directives::Association;
use rex_ir::plan::{Kernel, Operation, Plan};
use rex_ir::{Assumption, Expr, ImplicitGlobal, Language, Linkage, SymbolId, Type, Unit};

use super::Place;
use super::code::Code;
use super::names::{Reporter, identity};

struct Printer<'a> {
    unit: &'a Unit,
    kernels: &'a [Kernel],
    place: &'a Place,
    /// The construct stands in a template.
    is_instance: bool,
    /// A declaration opens its data region, which therefore ends on every way out of its block.
    ends_with_block: bool,
    code: Code,
    /// What goes before the user's statements, once the calls have come to those.
    before: Option<Code>,
    /// The calls on the device, for all instantiations.
    on_device: Code,
    /// The variables of the mappers being expanded, outermost first.
    mappers: Vec<Option<SymbolId>>,
}

const UNUSED: &str = "__attribute__((__unused__))";

fn sum(constants: Vec<Constant>) -> String {
    Vec::from_iter(constants.into_iter().map(Constant::c)).join(" | ")
}

pub fn prologue(plan: &Plan) -> Code {
    let mut code = Code::default();
    code.preprocessor("#include \"rex_kmp.h\"".to_owned());
    assumptions(&plan.unit, &mut code);
    for kernel in &plan.kernels {
        code.line(format!("REX_EXTERN struct rex_kernel *{}(void);", identity(&kernel.name)));
    }
    code
}

/// Stops a compiler that would give the host other macros than the kernels have.
fn assumptions(unit: &Unit, code: &mut Code) {
    for (name, assumption) in &unit.assumptions {
        let (test, state) = match assumption {
            Assumption::Undefined => ("ifdef", "without"),
            _ => ("ifndef", "with"),
        };
        code.preprocessor(format!("#{test} {name}"));
        code.preprocessor(format!("#error \"rex translated this file {state} -D{name}\""));
        code.preprocessor("#endif".to_owned());
        if let Assumption::Spelled(text) = assumption {
            code.line(format!("REX_TRANSLATED_WITH({name}, {text});"));
        }
    }
}

pub fn start() -> Code {
    let mut code = Code::default();
    // Declarations may follow it.
    code.line(format!("  int rex_started {UNUSED} = ({}(), 0);", Routine::OffloadInit.name()));
    code
}

/// By the end of a file, `using namespace` may have given a plain name a second meaning.
fn name_at_end(unit: &Unit, global: SymbolId) -> String {
    let name = &unit[global].name;
    match unit.language {
        Language::Cxx => format!("::{}", name.trim_start_matches("::")),
        _ => name.clone(),
    }
}

pub fn reporter(unit: &Unit, reporter: &Reporter) -> Code {
    let mut code = Code::default();
    code.line(format!("REX_EXTERN void {}(void);", reporter.name));
    code.open(format!("void {}(void) {{", reporter.name));
    for global in &reporter.globals {
        let (device, host) = (&global.device_name, name_at_end(unit, global.symbol));
        code.line(format!("{}(\"{device}\", &{host}, sizeof {host});", Routine::Global.name()));
    }
    code.close("}");
    // These run after the file's own initializers, whenever the device starts.
    for global in reporter.globals.iter().filter(|it| it.starts_as_on_host) {
        let name = &global.device_name;
        code.line(format!(
            "static int rex_sent_{name} {UNUSED} = ({}(\"{name}\"), 0);",
            Routine::SendGlobal.name()
        ));
    }
    code
}

/// Tells the runtime of [`Unit::implicit_globals`], before any code can change them.
pub fn implicit_globals(unit: &Unit) -> Code {
    let mut code = Code::default();
    code.open("__attribute__((__constructor__(101))) static void rex_implicit_globals(void) {");
    for ImplicitGlobal { global, is_written } in &unit.implicit_globals {
        let (global, symbol) = (&unit[*global], &unit[unit[*global].symbol]);
        let (device, host) = (&global.device_name, name_at_end(unit, global.symbol));
        let is_pointer = matches!(symbol.ty, Type::Pointer(_));
        let storage = match global.linkage {
            Linkage::Imported => "0, 0".to_owned(),
            _ => format!("&{host}, sizeof {host}"),
        };
        let [written, pointer] = [*is_written, is_pointer].map(u8::from);
        let routine = Routine::ImplicitGlobal.name();
        code.line(format!("{routine}(\"{device}\", {storage}, {written}, {pointer});"));
    }
    code.close("}");
    code
}

/// What goes before a construct's body, and what goes after it. `numbers` gets what the choice
/// among several `instances` needs.
pub fn construct(
    plan: &Plan,
    instances: &[Operation],
    place: &Place,
    numbers: &mut Code,
) -> (Code, Code) {
    let arm = |instance: &Operation| {
        let mut printer = Printer::new(plan, instance, place);
        printer.calls(instance.on_device());
        printer.code
    };
    let mut printer = Printer::new(plan, &instances[0], place);
    printer.on_device =
        templates::choose(plan, instances, instances.iter().map(arm).collect(), numbers);
    printer.code.open("{");
    printer.calls(&instances[0].calls);
    printer.code.close("}");
    match printer.before {
        Some(before) => (before, printer.code),
        None => (printer.code, Code::default()),
    }
}

impl<'a> Printer<'a> {
    fn new(plan: &'a Plan, operation: &Operation, place: &'a Place) -> Self {
        let (unit, kernels) = (&plan.unit, &plan.kernels);
        let region = &unit.regions[operation.region];
        let is_instance = !region.template_arguments.is_empty();
        let ends_with_block = region.construct.directive.association() == Association::Declaration;
        let (code, before, on_device, mappers) = Default::default();
        Self {
            unit,
            kernels,
            place,
            is_instance,
            ends_with_block,
            code,
            before,
            on_device,
            mappers,
        }
    }

    /// Declares a variable that hides one of the user's on purpose.
    fn shadow(&mut self, declaration: String) {
        let pragma = |what: &str| format!("#pragma GCC diagnostic {what}");
        self.code.preprocessor(pragma("push"));
        self.code.preprocessor(pragma("ignored \"-Wshadow\""));
        self.code.line(declaration);
        self.code.preprocessor(pragma("pop"));
    }

    /// An expression as an operand, or as a macro's argument.
    fn operand(&self, expr: &Expr) -> String {
        let text = self.unit.spell(expr);
        if text.chars().all(|it| it.is_alphanumeric() || it == '_') {
            text
        } else {
            format!("({text})")
        }
    }
}
