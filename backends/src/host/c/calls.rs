//! Spells a construct's list of calls in C.

use rex_abi::Routine;
use rex_abi::named::way;
use rex_ir::plan::{Apart, Argument, Call, Component, HostVariable, Iterations, Way};
use rex_ir::{Alias, AliasOf, Expr, SymbolId, Type};

use super::{Printer, UNUSED, sum};
use crate::host::code::Code;
use crate::host::names::{self, c_string, identity};

impl Printer<'_> {
    pub(super) fn calls(&mut self, calls: &[Call]) {
        calls.iter().for_each(|call| self.call(call));
    }

    pub(super) fn invoke(&mut self, routine: Routine, arguments: &[&str]) {
        self.code.line(format!("{}({});", routine.name(), arguments.join(", ")));
    }

    fn call(&mut self, call: &Call) {
        match call {
            Call::Begin => {
                let [file, procedure] =
                    [&self.place.file, &self.place.procedure].map(|it| c_string(it.as_bytes()));
                self.invoke(Routine::Begin, &[&file, &procedure, &self.place.line.to_string()]);
            }
            Call::Device(number) => self.invoke(Routine::Device, &[&self.operand(number)]),
            Call::Standard(it) => self.invoke(Routine::Standard, &[&names::standard(*it).c()]),
            Call::DeviceType(name) => {
                self.invoke(Routine::DeviceType, &[&c_string(name.as_bytes())])
            }
            Call::OnHost => self.invoke(Routine::Device, &["-1"]),
            Call::Enqueue(None) => self.invoke(Routine::AsyncDefault, &[]),
            Call::Enqueue(Some(queue)) => self.invoke(Routine::Async, &[&self.operand(queue)]),
            Call::After(None) => self.invoke(Routine::AfterAll, &[]),
            Call::After(Some(queue)) => self.invoke(Routine::After, &[&self.operand(queue)]),
            Call::AfterDevice(it) => self.invoke(Routine::AfterDevice, &[&self.operand(it)]),
            Call::DefaultQueue(it) => self.invoke(Routine::DefaultQueue, &[&self.operand(it)]),
            Call::Control(kind, condition) => {
                self.invoke(Routine::Control, &[&names::control(*kind).c(), &self.truth(condition)])
            }
            Call::Defer => self.invoke(Routine::Nowait, &[]),
            Call::Depend(kind, item) => {
                let kind = names::dependence(*kind, item).map_or("REX_DEPOBJ".into(), |it| it.c());
                let address = item.as_ref().map(|item| format!("&{}", self.section(item).first));
                self.invoke(Routine::Depend, &[&kind, address.as_deref().unwrap_or("0")]);
            }
            Call::Offload { condition, host, .. } => {
                let condition = self.truth(condition);
                self.code.open(format!("if ({}({condition})) {{", Routine::Offload.name()));
                self.code.append(std::mem::take(&mut self.on_device));
                if !host.is_empty() {
                    self.code.reopen("} else {");
                    self.calls(host);
                }
                self.code.close("}");
            }
            Call::Map(mapping) => self.map(mapping),
            Call::Attach(attachment, base) => self.attach(attachment, base),
            Call::Component(component) => {
                let Component { name, level, offset, bytes, rank, element, .. } = component;
                let kind = sum(names::component(component));
                let numbers = format!("{level}, {offset}, {bytes}, {rank}, {element}");
                let selector = c_string(format!(".{name}").as_bytes());
                self.invoke(Routine::Component, &[&kind, &numbers, &selector]);
                self.pick(&component.picks);
            }
            Call::WritesUnlisted => self.invoke(Routine::WritesUnlisted, &[]),
            // The device reads the same declarations, and prints into the same buffer.
            Call::CheckSizes(_) | Call::FlushOutput | Call::Resident(_) => {}
            // Its structures have no descriptors.
            Call::DynamicType(_) | Call::Targets => {}
            Call::PassComponent(_) => {}
            Call::CountedFrom(it) => {
                let name = it.root().map_or("", |id| &self.unit[id].name);
                let [address, bytes] = ["&", "sizeof "].map(|it| format!("{it}{name}"));
                self.invoke(Routine::Pass, &[&way::COUNTED.c(), &address, &bytes]);
            }
            Call::Reserve(it) => {
                let section = self.section(&it.item);
                let (first, bytes) = (format!("&{}", section.first), section.bytes());
                self.invoke(Routine::Pass, &[&names::partial(it.kind).c(), &first, &bytes]);
            }
            Call::ReserveBytes(it, bytes) => {
                self.invoke(Routine::Reserve, &[&names::partial(it.kind).c(), &bytes.to_string()])
            }
            Call::Pass(argument) => self.pass(*argument),
            Call::PassSection(argument, item) => {
                let Argument::Variable { symbol, apart, .. } = *argument else { return };
                let section = self.section(item);
                let ways = sum([vec![way::COPY], names::assumptions(false, apart)].concat());
                let (base, first) = (&self.unit[symbol].name, format!("&{}", section.first));
                self.invoke(Routine::PassSection, &[&ways, base, &first, &section.bytes()]);
            }
            Call::PassBound(_, it) => self.invoke(Routine::PassInteger, &[&self.operand(it)]),
            Call::PassNothing(slots) => {
                (0..*slots).for_each(|_| self.invoke(Routine::PassInteger, &["0"]));
            }
            Call::Request(request, it) => {
                self.invoke(names::request(*request), &[&self.operand(it)])
            }
            Call::Loop(iterations) => self.iterations(iterations),
            Call::Launch(kernel) => self.launch(Routine::Launch, *kernel),
            Call::Stages(stages) => {
                self.invoke(Routine::StagesBegin, &[]);
                self.stages(stages);
                self.invoke(Routine::StagesEnd, &[]);
            }
            Call::Fallback => self.invoke(Routine::Fallback, &[]),
            Call::Enter => self.invoke(Routine::EnterData, &[]),
            Call::Exit => self.invoke(Routine::ExitData, &[]),
            Call::Update => self.invoke(Routine::Update, &[]),
            Call::DataBegin => self.invoke(Routine::DataBegin, &[]),
            Call::DataEnd if self.ends_with_block => {}
            Call::DataEnd => self.invoke(Routine::DataEnd, &[]),
            Call::Waiting(waiting) => self.invoke(names::waiting(*waiting), &[]),
            // It stands at a point.
            Call::Cache { .. } => {}
            Call::Region(fallback) => self.fallback(fallback),
            Call::Body(views) => self.body(views),
            Call::If { condition, holds, calls } => {
                let test =
                    format!("if ({}{})", if *holds { "" } else { "!" }, self.operand(condition));
                self.guarded(&test, calls);
            }
            Call::IfExists { calls, .. } => self.calls(calls),
            Call::Each { iterators, calls } => self.for_each(iterators, calls),
            Call::Elements { item, variable, calls } => self.elements(item, *variable, calls),
            Call::Declare { variables, calls } => {
                variables.iter().for_each(|variable| self.declare(variable));
                self.calls(calls);
            }
        }
    }

    fn truth(&self, condition: &Option<Expr>) -> String {
        condition.as_ref().map_or("1".to_owned(), |it| format!("!!{}", self.operand(it)))
    }

    pub(super) fn launch(&mut self, routine: Routine, kernel: usize) {
        self.invoke(routine, &[&format!("{}()", identity(&self.kernels[kernel].name))]);
    }

    fn guarded(&mut self, test: &str, calls: &[Call]) {
        let outer = std::mem::take(&mut self.code);
        self.calls(calls);
        let inner: Code = std::mem::replace(&mut self.code, outer);
        if let Some(statement) = inner.only_line() {
            return self.code.line(format!("{test} {statement}"));
        }
        self.code.open(format!("{test} {{"));
        self.code.append(inner);
        self.code.close("}");
    }

    fn declare(&mut self, variable: &HostVariable) {
        let Alias { symbol, of } = match variable {
            HostVariable::Alias(alias) => alias,
            HostVariable::Inherited(member) => {
                let name = &self.unit[*member].name;
                let declarator = format!("__typeof__(this->{name}) &{name}");
                return self.shadow(format!("{declarator} {UNUSED} = this->{name};"));
            }
            // C has neither modules nor dynamic types.
            HostVariable::Import(_) | HostVariable::Located(_) | HostVariable::Companion(_) => {
                return;
            }
        };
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

    fn pass(&mut self, argument: Argument) {
        match argument {
            Argument::Variable { symbol, way, apart, .. } => self.pass_variable(symbol, way, apart),
            Argument::Extent { symbol, dimension } => {
                let symbol = &self.unit[symbol];
                let levels = dimension + usize::from(matches!(symbol.ty, Type::Pointer(_)));
                let length = format!("rex_length({}{})", symbol.name, "[0]".repeat(levels));
                self.invoke(Routine::PassInteger, &[&length]);
            }
            // A vector starts at zero, and has neither a stride nor a character length.
            Argument::Lower { .. } | Argument::Stride { .. } | Argument::Length(_) => {
                self.invoke(Routine::PassInteger, &["0"]);
            }
            Argument::Supplied(it) => {
                self.invoke(Routine::Pass, &[&names::supplied(it).c(), "0", "0"])
            }
        }
    }

    fn pass_variable(&mut self, symbol: SymbolId, way: Way, apart: Option<Apart>) {
        let name = &self.unit[symbol].name;
        // The launch for one instantiation must compile in the others.
        let pointer = if self.is_instance { format!("rex_pointer({name})") } else { name.clone() };
        let (constant, address) = match way {
            Way::Value if apart.is_some() => (way::ADDRESS, pointer),
            // It may have no address.
            Way::Value if self.unit.holds_addresses(&self.unit[symbol].ty) => {
                return self.code.line(format!("rex_pass_pointer({name});"));
            }
            Way::Value => return self.code.line(format!("rex_pass_value({name});")),
            Way::Kept(keeping) => {
                let (routine, number) = names::kept(keeping);
                return self.invoke(routine, &[&number]);
            }
            Way::Translated => (way::TRANSLATED, pointer),
            _ => (names::way(way), format!("&{name}")),
        };
        let is_read = matches!(way, Way::CurrentValue | Way::Copy) || way.keeps();
        let bytes = if is_read { format!("sizeof {name}") } else { "0".to_owned() };
        let ways = sum([vec![constant], names::assumptions(false, apart)].concat());
        self.invoke(Routine::Pass, &[&ways, &address, &bytes]);
    }

    fn iterations(&mut self, iterations: &Iterations) {
        let Iterations { axis, ty, first, limit, converts, to_last, step } = iterations;
        let cast = match *ty {
            Type::Integer { bytes: bytes @ ..=4, signed } => {
                let name = ["char", "short", "int"][usize::from(bytes / 2)];
                format!("({} {name})", if signed { "signed" } else { "unsigned" })
            }
            _ => String::new(),
        };
        let [first, limit] = [(first, converts[0]), (limit, converts[1])].map(|(it, converts)| {
            format!("{}{}", if converts { &cast } else { "" }, self.operand(it))
        });
        let (axis, step) = (names::AXES[*axis].c(), self.operand(step));
        if let Type::Integer { bytes: 8, signed: false } = ty {
            let arguments: [&str; 5] = [&axis, &first, &limit, &to_last.to_string(), &step];
            return self.invoke(Routine::UnsignedLoop, &arguments);
        }
        let last = match to_last {
            0 => limit,
            _ => format!("(rex_long){limit} {} 1", if *to_last > 0 { '+' } else { '-' }),
        };
        self.invoke(Routine::Loop, &[&axis, &first, &last, &step]);
    }
}
