//! Spells a construct's list of calls in Fortran.

use rex_abi::Routine;
use rex_abi::named::{dependence, way};
use rex_ir::DescriptorLayout;
use rex_ir::host_flow::{Array, RoutineId, VariableId};
use rex_ir::plan::{Call, Claim, Component};

use super::Printer;
use crate::host::code::Code;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn calls(&mut self, calls: &[Call]) {
        let mut rest = calls;
        while let Some(call) = rest.first() {
            let spelled = self.pass_strides(rest).unwrap_or_else(|| {
                self.spell_call(call);
                1
            });
            rest = &rest[spelled..];
        }
    }

    /// What `print` writes, instead of adding it to the code.
    pub(super) fn aside(&mut self, print: impl FnOnce(&mut Self)) -> Code {
        let outer = std::mem::take(&mut self.code);
        print(self);
        std::mem::replace(&mut self.code, outer)
    }

    fn cache(&mut self, routine: RoutineId, array: VariableId, claim: Claim) {
        let routine = &self.unit.host_flow[routine];
        let Array { name: own, module, is_optional, is_allocatable, .. } = &routine.arrays[&array];
        let mut name = own.clone();
        if let Some(module) = module {
            // A name has at most 63 characters.
            name = format!("{}{own:.40}_{}", self.prefix, array.0);
            self.needs.get_mut().imports.insert(format!("use {module}, only: {name} => {own}"));
        }
        let tests = [(*is_optional, "present"), (*is_allocatable, "allocated")];
        let tests = tests.into_iter().filter(|it| it.0).map(|it| self.intrinsic(it.1, &name));
        let procedure = self.literal(&names::plain(&routine.name));
        let claim = self.constant(names::claim(claim));
        self.guarded(&Vec::from_iter(tests), Code::default(), |this| {
            this.invoke(Routine::Cache, &[&procedure, &name, &claim]);
        });
    }

    fn spell_call(&mut self, call: &Call) {
        match call {
            Call::Begin => {
                let [file, procedure] =
                    [&self.place.file, &self.place.procedure].map(|it| self.literal(it));
                self.invoke(Routine::Begin, &[&file, &procedure, &self.place.line.to_string()]);
            }
            Call::Device(number) => self.invoke(Routine::Device, &[&self.spell(number)]),
            Call::Standard(it) => {
                self.invoke(Routine::Standard, &[&self.constant(names::standard(*it))])
            }
            Call::DeviceType(name) => {
                self.invoke(Routine::DeviceType, &[&self.literal(&names::plain(name))])
            }
            Call::Resident(name) => self.invoke(Routine::Resident, &[&self.literal(name)]),
            Call::OnHost => self.invoke(Routine::Device, &["-1"]),
            Call::Enqueue(None) => self.invoke(Routine::AsyncDefault, &[]),
            Call::Enqueue(Some(queue)) => self.invoke(Routine::Async, &[&self.spell(queue)]),
            Call::After(None) => self.invoke(Routine::AfterAll, &[]),
            Call::After(Some(queue)) => self.invoke(Routine::After, &[&self.spell(queue)]),
            Call::AfterDevice(it) => self.invoke(Routine::AfterDevice, &[&self.spell(it)]),
            Call::DefaultQueue(it) => self.invoke(Routine::DefaultQueue, &[&self.spell(it)]),
            Call::Control(kind, condition) => {
                let condition = condition.as_ref().map(|it| format!(", {}", self.spell(it)));
                let kind = self.constant(names::control(*kind));
                self.invoke(Routine::Control, &[&(kind + &condition.unwrap_or_default())]);
            }
            Call::Defer => self.invoke(Routine::Nowait, &[]),
            Call::Depend(kind, item) => {
                let kind = names::dependence(*kind, item).unwrap_or(match self.unit.descriptors {
                    DescriptorLayout::Gfortran => dependence::GNU_DEPOBJ,
                    DescriptorLayout::Flang => dependence::LLVM_DEPOBJ,
                });
                let kind = self.constant(kind);
                match item {
                    Some(item) => self.invoke(Routine::Depend, &[&kind, &self.start(item)]),
                    None => self.invoke(Routine::Depend, &[&kind]),
                }
            }
            Call::Offload { condition, device, host } => {
                let condition = condition.as_ref().map(|it| self.spell(it)).unwrap_or_default();
                self.code
                    .open(format!("if ({}({condition})) then", self.routine(Routine::Offload)));
                self.calls(device);
                if !host.is_empty() {
                    self.code.reopen("else");
                    self.calls(host);
                }
                self.code.close("end if");
            }
            Call::Map(mapping) => self.map(mapping),
            Call::Attach(attachment, base) => self.attach(attachment, base),
            Call::Component(component) => {
                let Component { name, level, offset, bytes, rank, element, .. } = component;
                let kind = format!("{} + {}", self.sum(names::component(component)), self.layout());
                let numbers = format!("{level}, {offset}, {bytes}, {rank}, {element}");
                let selector = self.literal(&format!("%{name}"));
                self.invoke(Routine::Component, &[&kind, &numbers, &selector]);
                self.pick_in_component(&component.picks);
            }
            Call::DynamicType(item) => self.invoke(Routine::DynamicType, &[&self.type_of(item)]),
            Call::Targets => self.invoke(Routine::Targets, &[&self.literal(&self.targets)]),
            Call::WritesUnlisted => self.invoke(Routine::WritesUnlisted, &[]),
            Call::CheckSizes(symbols) => self.check_sizes(symbols),
            Call::FlushOutput => self.call("rex_prints", &[]),
            Call::CountedFrom(it) => self.pass_whole(&self.constant(way::COUNTED), it),
            Call::Reserve(it) => self.pass_whole(&self.constant(names::partial(it.kind)), &it.item),
            Call::ReserveBytes(it, bytes) => self.invoke(
                Routine::Reserve,
                &[&self.constant(names::partial(it.kind)), &bytes.to_string()],
            ),
            // Its pointers have no sections.
            Call::Pass(argument) | Call::PassSection(argument, _) => self.pass(*argument),
            Call::PassComponent(component) => self.pass_component(component),
            Call::PassBound(_, it) => self.invoke(Routine::PassInteger, &[&self.spell(it)]),
            Call::PassNothing(slots) => self.invoke(Routine::PassNothing, &[&slots.to_string()]),
            Call::Request(request, it) => self.invoke(names::request(*request), &[&self.spell(it)]),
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
            Call::DataEnd => self.invoke(Routine::DataEnd, &[]),
            Call::Cache { routine, array, claim } => self.cache(*routine, *array, *claim),
            Call::Waiting(waiting) => self.invoke(names::waiting(*waiting), &[]),
            Call::Region(fallback) => self.fallback(fallback),
            Call::Body(views) => self.body(views),
            Call::If { condition, holds, calls } => {
                let condition = self.spell(condition);
                let test = if *holds { condition } else { format!(".not. ({condition})") };
                self.guarded(&[test], Code::default(), |this| this.calls(calls));
            }
            Call::IfExists { item, calls, otherwise } => {
                let (guards, otherwise) = (self.guards(item), self.aside(|it| it.calls(otherwise)));
                self.guarded(&guards, otherwise, |this| this.calls(calls));
            }
            Call::Each { iterators, calls } => self.for_each(iterators, calls),
            Call::Elements { item, variable, calls } => self.elements(item, *variable, calls),
            Call::Declare { variables, calls } => self.declaring(variables, calls),
        }
    }
}
