//! Calls of the runtime in C and C++.

mod entries;
pub mod fallback;
pub mod inclusions;
pub mod lambdas;
pub mod macros;
mod section;
pub mod templates;

use std::collections::BTreeSet;

use rex_ir::plan::{
    AXES, Action, Count, DeviceView, Kernel, Operation, Parameter, Passing, Plan, Timing,
};
use rex_ir::{
    Alias, AliasOf, Assumption, Diagnostic, Expr, ImplicitGlobal, Language, Linkage, LoopControl,
    LoopTest, SymbolId, Type, Unit,
};

use super::code::Code;
use super::names::{self, Reporter, c_string, identity};
use super::{Site, fallbacks};

struct Printer<'a> {
    unit: &'a Unit,
    code: Code,
    /// The variables of the mappers being expanded, outermost first.
    mappers: Vec<Option<SymbolId>>,
}

const UNUSED: &str = "__attribute__((__unused__))";

/// A constant of `rex_kmp.h`.
fn constant(word: &str) -> String {
    format!("REX_{}", word.to_uppercase())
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
    code.line(format!("  int rex_started {UNUSED} = (rex_offload_init(), 0);"));
    code
}

pub fn reporter(unit: &Unit, reporter: &Reporter) -> Code {
    let mut code = Code::default();
    code.line(format!("REX_EXTERN void {}(void);", reporter.name));
    code.open(format!("void {}(void) {{", reporter.name));
    for global in &reporter.globals {
        let (device, host) = (&global.device_name, &unit[global.symbol].name);
        code.line(format!("rex_global(\"{device}\", &{host}, sizeof {host});"));
    }
    code.close("}");
    // These run after the file's own initializers, whenever the device starts.
    for global in reporter.globals.iter().filter(|it| it.starts_as_on_host) {
        let name = &global.device_name;
        code.line(format!(
            "static int rex_sent_{name} {UNUSED} = (rex_send_global(\"{name}\"), 0);"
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
        let (device, host) = (&global.device_name, &symbol.name);
        let is_pointer = matches!(symbol.ty, Type::Pointer(_));
        let storage = match global.linkage {
            Linkage::Imported => "0, 0".to_owned(),
            _ => format!("&{host}, sizeof {host}"),
        };
        let [written, pointer] = [*is_written, is_pointer].map(u8::from);
        code.line(format!("rex_implicit_global(\"{device}\", {storage}, {written}, {pointer});"));
    }
    code.close("}");
    code
}

/// What goes before a construct's body, and what goes after it. `numbers` gets what the choice
/// among several `instances` needs.
pub fn construct(
    plan: &Plan,
    instances: &[Operation],
    site: &Site,
    numbers: &mut Code,
) -> Result<(Code, Code), Diagnostic> {
    let offloads = instances.iter().map(|it| Printer::new(&plan.unit).offload(plan, it)).collect();
    let offload = templates::choose(plan, instances, offloads, numbers);
    let packs = fallbacks(instances).flat_map(|it| &it.packs).map(String::as_str);
    let packs = Vec::from_iter(BTreeSet::from_iter(packs));
    let frame = |it, offload| Printer::new(&plan.unit).frame(it, site, &packs, offload);
    let first = frame(&instances[0], Code::default());
    match instances[1..].iter().find(|it| frame(it, Code::default()) != first) {
        Some(other) => Err(templates::disagreement(plan, other)),
        None => Ok(frame(&instances[0], offload)),
    }
}

impl<'a> Printer<'a> {
    fn new(unit: &'a Unit) -> Self {
        Self { unit, code: Code::default(), mappers: Vec::new() }
    }

    /// What runs only when there is a device.
    fn offload(mut self, plan: &Plan, operation: &Operation) -> Code {
        let region = &self.unit.regions[operation.region];
        for name in region.inherited.iter().map(|&member| &self.unit[member].name) {
            self.shadow(format!("__typeof__(this->{name}) &{name} {UNUSED} = this->{name};"));
        }
        region.aliases.iter().for_each(|alias| self.alias(alias));
        operation.entries.iter().for_each(|entry| self.entry(entry));
        if let Some(kernel) = operation.kernel {
            self.launch(&plan.kernels[kernel]);
        }
        self.code
    }

    /// Declares a variable that hides one of the user's on purpose.
    fn shadow(&mut self, declaration: String) {
        let pragma = |what: &str| format!("#pragma GCC diagnostic {what}");
        self.code.preprocessor(pragma("push"));
        self.code.preprocessor(pragma("ignored \"-Wshadow\""));
        self.code.line(declaration);
        self.code.preprocessor(pragma("pop"));
    }

    fn alias(&mut self, Alias { symbol, of }: &Alias) {
        let (declarator, value) = match of {
            AliasOf::Capture { holder, lambda, capture } => {
                let member = &self.unit.lambdas[*lambda].captures[*capture].member;
                ("auto &", format!("rex_as_{lambda}({holder})->{member}"))
            }
            AliasOf::Element { pack, index } => {
                ("auto &", format!("rex_element<{index}>::rex_of({pack}...)"))
            }
            AliasOf::Value(value) => ("const auto ", value.clone()),
        };
        let name = &self.unit[*symbol].name;
        self.code.line(format!("{declarator}{name} {UNUSED} = {value};"));
    }

    fn frame(
        mut self,
        operation: &Operation,
        site: &Site,
        packs: &[&str],
        offload: Code,
    ) -> (Code, Code) {
        self.open(operation, site);
        self.code.append(offload);
        let before = match &operation.action {
            Action::Launch(fallback) => self.fallback(fallback, packs),
            Action::Data(views) => self.data(views, site),
            Action::Enter => self.stand_alone("rex_enter_data();"),
            Action::Exit => self.stand_alone("rex_exit_data();"),
            Action::Update => self.stand_alone("rex_update();"),
        };
        (before, self.code)
    }

    /// An expression as an operand, or as a macro's argument.
    fn operand(&self, expr: &Expr) -> String {
        let text = names::spell(self.unit, expr);
        if text.chars().all(|it| it.is_alphanumeric() || it == '_') {
            text
        } else {
            format!("({text})")
        }
    }

    fn call(&mut self, function: &str, value: &Expr) {
        self.code.line(format!("{function}({});", self.operand(value)));
    }

    /// Everything before the list items.
    fn open(&mut self, operation: &Operation, site: &Site) {
        let (file, procedure) =
            (c_string(site.file.as_bytes()), c_string(site.procedure.as_bytes()));
        self.code.open("{");
        self.code.line(format!("rex_begin({file}, {procedure}, {});", site.line));
        if let Some(device) = &operation.device {
            self.call("rex_device", device);
        }
        match &operation.timing {
            Timing::Immediate => {}
            Timing::Deferred => self.code.line("rex_nowait();"),
            Timing::DeferredIf(it) => {
                self.code.line(format!("if ({}) rex_nowait();", self.operand(it)))
            }
        }
        operation.dependences.iter().for_each(|dependence| self.dependence(dependence));
        let condition = operation.condition.as_ref().map(|it| format!("!!{}", self.operand(it)));
        self.code.open(format!("if (rex_offload({})) {{", condition.as_deref().unwrap_or("1")));
    }

    fn stand_alone(&mut self, call: &str) -> Code {
        self.code.close("}");
        self.code.line(call);
        self.code.close("}");
        self.code.split()
    }

    fn data(&mut self, views: &[DeviceView], site: &Site) -> Code {
        self.code.close("}");
        self.code.line("rex_data_begin();");
        // Declarations start a block, as C89 wants.
        self.code.open("{");
        let device = |name: &str| format!("rex_device_{name}_{}", site.line);
        for view in views {
            let name = &self.unit[view.symbol].name;
            let address = if view.pointer { name.clone() } else { format!("&{name}") };
            let begin = view
                .section
                .as_ref()
                .map_or(address.clone(), |it| format!("&{}", self.section(it).first));
            let (ty, device) = (format!("__typeof__({address})"), device(name));
            let value = format!("({ty})rex_device_address({address}, {begin})");
            self.code.line(format!("{ty} {device} {UNUSED} = {value};"));
        }
        let mut macros = Vec::new();
        for view in views {
            let name = &self.unit[view.symbol].name;
            let device = device(name);
            if view.pointer {
                self.shadow(format!("__typeof__({device}) {name} {UNUSED} = {device};"));
            } else if self.unit.language == Language::Cxx {
                self.shadow(format!("__typeof__(*{device}) &{name} {UNUSED} = *{device};"));
            } else {
                // C has no other way to give storage a second name.
                self.code.preprocessor(format!("#pragma push_macro(\"{name}\")"));
                self.code.preprocessor(format!("#undef {name}"));
                self.code.preprocessor(format!("#define {name} (*{device})"));
                macros.push(name);
            }
        }
        let before = self.code.split();
        macros
            .iter()
            .for_each(|name| self.code.preprocessor(format!("#pragma pop_macro(\"{name}\")")));
        self.code.close("}");
        self.code.line("rex_data_end();");
        self.code.close("}");
        before
    }

    fn launch(&mut self, kernel: &Kernel) {
        kernel.parameters.iter().for_each(|parameter| self.parameter(kernel, parameter));
        let geometry = &kernel.geometry;
        for (function, count) in
            [("rex_teams", &geometry.teams), ("rex_threads", &geometry.threads)]
        {
            if let Count::Given(count) = count {
                self.call(function, count);
            }
        }
        if let Some(limit) = &geometry.thread_limit {
            self.call("rex_thread_limit", limit);
        }
        if let Some(condition) = &geometry.teams_if {
            self.code.line(format!("if (!{}) rex_teams(1);", self.operand(condition)));
        }
        if let Some(condition) = &geometry.parallel_if {
            self.code.line(format!("if (!{}) rex_threads(1);", self.operand(condition)));
        }
        for (axis, loops) in AXES.iter().zip(&geometry.axes) {
            loops.iter().for_each(|control| self.axis(axis, control));
        }
        self.code.line(format!("rex_launch({}());", identity(&kernel.name)));
    }

    fn axis(&mut self, axis: &str, control: &LoopControl) {
        let [mut first, mut limit, step] =
            [&control.first, &control.limit, &control.step].map(|it| self.operand(it));
        // The count is in signed 64 bits, so what the loop's own conversions change is done first.
        let ty = &self.unit[control.variable].ty;
        if let Type::Integer { bytes: bytes @ ..=4, signed } = *ty {
            let name = ["char", "short", "int"][usize::from(bytes / 2)];
            let cast = format!("({} {name})", if signed { "signed" } else { "unsigned" });
            let is_small =
                |bound: &Expr| bound.as_integer().is_some_and(|it| (0..128).contains(&it));
            if control.first.ty != *ty && !is_small(&control.first) {
                first.insert_str(0, &cast);
            }
            let has_sign = matches!(control.limit.ty, Type::Integer { bytes: ..=4, signed: true });
            if bytes == 4 && !signed && has_sign && !is_small(&control.limit) {
                limit.insert_str(0, &cast);
            }
        }
        let descends = control.step.as_integer().is_some_and(|step| step < 0);
        let to_last = match control.test {
            LoopTest::Greater => 1,
            LoopTest::NotEqual if descends => 1,
            LoopTest::Less | LoopTest::NotEqual => -1,
            LoopTest::LessEqual | LoopTest::GreaterEqual | LoopTest::Through => 0,
        };
        let axis = constant(axis);
        self.code.line(match to_last {
            _ if matches!(ty, Type::Integer { bytes: 8, signed: false }) => {
                format!("rex_unsigned_loop({axis}, {first}, {limit}, {to_last}, {step});")
            }
            0 => format!("rex_loop({axis}, {first}, {limit}, {step});"),
            1 => format!("rex_loop({axis}, {first}, (rex_long){limit} + 1, {step});"),
            _ => format!("rex_loop({axis}, {first}, (rex_long){limit} - 1, {step});"),
        });
    }

    fn parameter(&mut self, kernel: &Kernel, parameter: &Parameter) {
        let name = |symbol: &SymbolId| &self.unit[*symbol].name;
        let is_instance = !self.unit.regions[kernel.region].template_arguments.is_empty();
        let line = match parameter {
            Parameter::Variable(symbol) => {
                let name = name(symbol);
                match names::passing(kernel, *symbol) {
                    Passing::Value => format!("rex_pass_value({name});"),
                    Passing::ValueUnlessPresent => {
                        format!("rex_pass(REX_CURRENT_VALUE, &{name}, sizeof {name});")
                    }
                    // The launch for one instantiation must compile in the others.
                    Passing::Translated if is_instance => {
                        format!("rex_pass(REX_TRANSLATED, rex_pointer({name}), 0);")
                    }
                    Passing::Translated => format!("rex_pass(REX_TRANSLATED, {name}, 0);"),
                    Passing::DeviceAddress => format!("rex_pass(REX_ADDRESS, &{name}, 0);"),
                    Passing::Copied => format!("rex_pass(REX_COPY, &{name}, sizeof {name});"),
                    Passing::Mapped | Passing::BoundsOnly => {
                        format!("rex_pass(REX_MAPPED, &{name}, 0);")
                    }
                }
            }
            Parameter::PresentCopy(symbol) => {
                format!("rex_pass(REX_PRESENT_COPY, &{}, 0);", name(symbol))
            }
            Parameter::Extent { symbol, dimension } => {
                let levels =
                    dimension + usize::from(matches!(self.unit[*symbol].ty, Type::Pointer(_)));
                format!("rex_pass_integer(rex_length({}{}));", name(symbol), "[0]".repeat(levels))
            }
            // A vector starts at zero, and has neither a stride nor a character length.
            Parameter::Lower { .. } | Parameter::Stride { .. } | Parameter::Length(_) => {
                "rex_pass_integer(0);".to_owned()
            }
            Parameter::Origin { axis } => {
                format!("rex_pass({}, 0, 0);", constant(&format!("origin_{}", AXES[*axis])))
            }
            Parameter::Room => "rex_pass(REX_ROOM, 0, 0);".to_owned(),
            Parameter::DeviceNumber => "rex_pass(REX_DEVICE_NUMBER, 0, 0);".to_owned(),
            Parameter::Scratch(items) => {
                for section in items.iter().map(|item| self.section(item)).collect::<Vec<_>>() {
                    self.code.line(format!(
                        "rex_pass(REX_PARTIAL, &{}, {});",
                        section.first,
                        section.bytes()
                    ));
                }
                "rex_pass(REX_SCRATCH, 0, 0);".to_owned()
            }
        };
        self.code.line(line);
    }
}
