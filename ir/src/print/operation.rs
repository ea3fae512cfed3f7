//! What the host does at a device construct.

use super::transfer::{map_type, modifiers};
use super::{Printer, list, place, qualified};
use crate::Sources;
use crate::plan::{
    AXES, Action, Argument, Call, Claim, Component, ComponentKind, Control, Decision,
    DependenceKind, Insertion, Mapping, Operation, Pick, Request, Stage, Supplied, Term, Waiting,
};

impl Printer<'_> {
    pub(super) fn operation(&mut self, operation: &Operation, sources: &Sources) {
        let action = match operation.action {
            Action::Launch => "launch",
            Action::Data => "data",
            Action::Enter => "enter",
            Action::Exit => "exit",
            Action::Update => "update",
            Action::Control => "control",
        };
        let region = &self.unit.regions[operation.region];
        let at = place(region.construct.directive.span, sources);
        self.paragraph();
        self.braces(format!("{action} in {} at {at}", region.procedure), |printer| {
            printer.template_arguments(region);
            printer.calls(&operation.calls, operation.action);
        });
    }

    pub(super) fn insertion(&mut self, insertion: &Insertion, sources: &Sources) {
        let flow = &self.unit.host_flow;
        let point = flow[insertion.point];
        let heading = format!("in {} at {}", flow[point.routine].name, place(point.span, sources));
        self.paragraph();
        self.braces(heading, |printer| printer.calls(&insertion.calls, Action::Data));
    }

    fn calls(&mut self, calls: &[Call], action: Action) {
        calls.iter().for_each(|call| self.host_call(call, action));
    }

    /// Leaves out what only serves the host compiler, and the tests of whether an item exists.
    fn host_call(&mut self, call: &Call, action: Action) {
        let line = match call {
            Call::Begin | Call::Standard(_) | Call::CheckSizes(_) => return,
            Call::IfExists { calls, .. } | Call::Declare { calls, .. } => {
                return self.calls(calls, action);
            }
            Call::Offload { condition, device, host } => {
                let condition = condition.as_ref().map(|it| format!(" if {}", self.expr(it)));
                let heading = format!("on a device{}", condition.unwrap_or_default());
                self.braces(heading, |printer| printer.calls(device, action));
                if !host.is_empty() {
                    self.braces("else", |printer| printer.calls(host, action));
                }
                return;
            }
            Call::If { condition, holds, calls } => {
                let word = if *holds { "if" } else { "unless" };
                let heading = format!("{word} {}", self.expr(condition));
                return self.braces(heading, |printer| printer.calls(calls, action));
            }
            Call::Each { iterators, calls } => {
                let names = list(iterators.iter().map(|it| &it.variable.name));
                return self.braces(format!("for {names}"), |printer| printer.calls(calls, action));
            }
            Call::Elements { item, calls, .. } => {
                let heading = format!("mapper of {}", self.expr(item));
                return self.braces(heading, |printer| printer.calls(calls, action));
            }
            Call::Stages(stages) => return self.braces("stages", |it| it.stages(stages)),
            Call::Device(number) => format!("device: {}", self.expr(number)),
            Call::Resident(name) => format!("resident: {name}"),
            Call::DeviceType(name) => format!("device type: {name}"),
            Call::OnHost => "device: the host".into(),
            Call::Enqueue(None) => "in the default queue".into(),
            Call::Enqueue(Some(queue)) => format!("in queue {}", self.expr(queue)),
            Call::After(None) => "after all queues".into(),
            Call::After(Some(queue)) => format!("after queue {}", self.expr(queue)),
            Call::AfterDevice(number) => format!("queues of device {}", self.expr(number)),
            Call::DefaultQueue(queue) => format!("default queue: {}", self.expr(queue)),
            Call::Control(kind, condition) => {
                let verb = match kind {
                    Control::Synchronize => "synchronize",
                    Control::Start => "start",
                    Control::ShutDown => "shut down",
                    Control::Select => "select",
                };
                condition.as_ref().map_or(verb.into(), |it| format!("{verb} if {}", self.expr(it)))
            }
            Call::Defer => "deferred".into(),
            Call::Depend(kind, item) => {
                let item = item.as_ref().map_or("all memory".into(), |it| self.expr(it));
                format!("depends {}: {item}", dependence(*kind))
            }
            Call::Map(mapping) => self.mapping(mapping, action) + &self.picks(&mapping.picks),
            Call::Attach(..) => "    attached".into(),
            Call::Component(it) => component(it) + &self.picks(&it.picks),
            Call::DynamicType(_) => "    of its dynamic type".into(),
            Call::Targets => {
                format!("targets: {}", list(self.unit.targets.iter().map(|it| it.name.clone())))
            }
            Call::WritesUnlisted => "may write components that are not listed".into(),
            Call::FlushOutput => "flush output".into(),
            Call::CountedFrom(it) => format!("counted from {}", self.expr(it)),
            Call::Reserve(it) | Call::ReserveBytes(it, _) => {
                format!("reserve parts of {}", self.expr(&it.item))
            }
            Call::Pass(argument) | Call::PassBound(argument, _) => {
                format!("pass {}", self.slot(*argument))
            }
            Call::PassSection(_, item) => format!("pass copy({})", self.expr(item)),
            Call::PassComponent(it) => {
                let facts = [(it.restricted, "restricted"), (it.apart.is_some(), "apart")];
                qualified(format!("pass component {}", self.expr(&it.array)), ", ", facts)
            }
            Call::PassNothing(slots) => format!("pass {slots} zeros"),
            Call::Request(Request::Teams, count) => format!("teams: {}", self.expr(count)),
            Call::Request(Request::Threads, count) => format!("threads: {}", self.expr(count)),
            Call::Request(Request::Gap, it) => format!("one lane unless: {}", self.unit.spell(it)),
            Call::Request(Request::ThreadLimit, it) => format!("thread limit: {}", self.expr(it)),
            Call::Loop(it) => {
                let [first, limit, step] = [&it.first, &it.limit, &it.step].map(|it| self.expr(it));
                let last = if it.to_last == 0 { "through" } else { "until" };
                format!("along {}: {first} {last} {limit} by {step}", AXES[it.axis])
            }
            Call::Launch(_) => "launch".into(),
            Call::Fallback => "wait for dependences".into(),
            Call::Enter => "enter".into(),
            Call::Exit => "exit".into(),
            Call::Update => "update".into(),
            Call::DataBegin => "begin".into(),
            Call::DataEnd => "end".into(),
            Call::Waiting(Waiting::Queue | Waiting::QueueEnd) => "stays queued".into(),
            Call::Waiting(Waiting::Wait) => "wait".into(),
            Call::Waiting(Waiting::Expect) => "expect queued work".into(),
            Call::Waiting(Waiting::Enter) => "enter an aware procedure".into(),
            Call::Waiting(Waiting::Leave) => "leave it".into(),
            Call::Cache { array, claim, .. } => {
                let state = match claim {
                    Claim::Untouched => "is untouched",
                    Claim::OnlyRead => "is only read",
                    Claim::Released => "is released",
                    Claim::Discarded => "is discarded",
                };
                format!("{} {state}", self.unit.host_flow[*array].name)
            }
            Call::Region(_) => "run on the host".into(),
            Call::Body(views) => {
                let names = list(views.iter().map(|view| self.name(view.symbol)));
                let addresses = format!("device address: {names}");
                qualified("host code", ", ", [(!views.is_empty(), addresses.as_str())])
            }
        };
        self.line(line);
    }

    fn stages(&mut self, stages: &[Stage]) {
        stages.iter().for_each(|stage| self.stage(stage));
    }

    fn stage(&mut self, stage: &Stage) {
        let decisions = list(stage.decisions().iter().map(|decision| match decision {
            Decision::Known(value) => self.expr(value),
            Decision::Checked(value, at) => format!("{} or decision {at}", self.expr(value)),
            Decision::Left(at) => format!("decision {at}"),
        }));
        match stage {
            Stage::Launch { calls, .. } => {
                self.braces("launch", |printer| printer.calls(calls, Action::Launch));
            }
            Stage::Unsure(body) => self.braces("if the host cannot decide", |it| it.stages(body)),
            Stage::Keep { slot, bytes } => {
                self.line(format!("keep {} bytes in slot {slot}", self.expr(bytes)));
            }
            Stage::If { then, otherwise, .. } => {
                self.braces(format!("if {decisions}"), |printer| printer.stages(then));
                if !otherwise.is_empty() {
                    self.braces("else", |printer| printer.stages(otherwise));
                }
            }
            Stage::Count { variable, body, .. } => {
                let heading = format!("for {} = {decisions}", self.name(*variable));
                self.braces(heading, |printer| printer.stages(body));
            }
            Stage::Repeat(body) => self.braces("repeat", |printer| printer.stages(body)),
            Stage::Break => self.line("break"),
            Stage::Continue => self.line("continue"),
        }
    }

    fn mapping(&self, Mapping { item, transfer, .. }: &Mapping, action: Action) -> String {
        let mut words = modifiers(*transfer);
        words.push(if transfer.private { "private" } else { map_type(*transfer, action) });
        let facts = [
            (transfer.if_reached, "only if another name reaches it"),
            (transfer.back_if_reached, "copied back only if another name reaches it"),
            (transfer.alone_if_reached, "one thread if it has another name"),
        ];
        qualified(format!("{}: {}", words.join(" "), self.expr(item)), ", ", facts)
    }

    fn picks(&self, picks: &[Pick]) -> String {
        let term = |term: &Term| term.spell(&|id, _| self.unit[id].name.clone());
        picks.iter().map(|pick| format!(", at ({})", list(pick.iter().map(term)))).collect()
    }

    fn slot(&self, argument: Argument) -> String {
        use crate::plan::Way::*;
        let bound = |word, symbol, dimension: usize| {
            format!("{word}({}, {})", self.name(symbol), dimension + 1)
        };
        match argument {
            Argument::Variable { symbol, way, .. } => {
                let word = match way {
                    Value => "value",
                    CurrentValue => "current_value",
                    Address => "address",
                    Mapped => "mapped",
                    Translated => "translated",
                    PresentCopy => "present",
                    Copy => "copy",
                    Kept(_) => "kept",
                    Keep | KeepPointer => "first_value",
                    KeepBlank => "shape",
                    Consult => "consulted",
                    Result => "result",
                };
                format!("{word}({})", self.name(symbol))
            }
            Argument::Lower { symbol, dimension } => bound("lower", symbol, dimension),
            Argument::Extent { symbol, dimension } => bound("extent", symbol, dimension),
            Argument::Stride { symbol, dimension } => bound("stride", symbol, dimension),
            Argument::Length(symbol) => format!("length({})", self.name(symbol)),
            Argument::Supplied(Supplied::DeviceNumber) => "device_number()".into(),
            Argument::Supplied(Supplied::Origin { axis }) => format!("origin({})", AXES[axis]),
            Argument::Supplied(Supplied::Room) => "room()".into(),
            Argument::Supplied(Supplied::Ending) => "ending()".into(),
            Argument::Supplied(Supplied::Scratch) => "scratch()".into(),
        }
    }
}

fn dependence(kind: DependenceKind) -> &'static str {
    match kind {
        DependenceKind::In => "in",
        DependenceKind::Inout => "inout",
        DependenceKind::Mutexinoutset => "mutexinoutset",
        DependenceKind::Inoutset => "inoutset",
        DependenceKind::Object => "depobj",
    }
}

fn component(component: &Component) -> String {
    let kind = match component.kind {
        ComponentKind::Embedded => "embedded",
        ComponentKind::Allocatable | ComponentKind::Target => "mapped",
        ComponentKind::Resident | ComponentKind::Pointer | ComponentKind::Address => {
            "attached if present"
        }
        ComponentKind::Kept => "left on the host",
        ComponentKind::Again => "as above",
        ComponentKind::Extension => "if of this type",
    };
    let text = format!("{}.{}: {kind}", "    ".repeat(component.level), component.name);
    qualified(text, ", ", [(component.unwritten, "not written")])
}
