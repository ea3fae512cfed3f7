//! Puts all that the host does at a construct in order, as one list of calls.

mod caching;
mod launch;
mod returns;
mod sites;
mod stages;
mod surroundings;
mod waits;

use rex_ir::directives::{ClauseKind, IteratorDefinition, Standard};
use rex_ir::plan::{
    Action, Call, ComponentKind, Fallback, HostVariable, Kernel, Layer, Mapping, Operation, Passing,
};
use rex_ir::{Companion, CompanionKind, Expr, SymbolId, Unit};

use crate::data::{Data, Entry};
use crate::kernel::Launches;
use crate::offload::{Choice, Dependence, Offload, OffloadKind};
pub use caching::cache_arrays;
pub use returns::departures;
pub use sites::{safest, sites};
pub use surroundings::{answered, surround};
pub use waits::wait_later;

/// What a compute region has beside its data.
pub struct Launch<'a> {
    pub offload: &'a Offload,
    /// The whole region as one kernel, which need not be among those that are launched.
    pub whole: &'a Kernel,
    pub launches: &'a Launches<'a>,
    /// The index of their first kernel in the plan.
    pub index: usize,
    pub fallback: Fallback,
    /// It or a procedure of the unit has output statements.
    pub prints: bool,
}

pub fn operation(
    unit: &Unit,
    region: usize,
    offload: &Offload,
    data: Data,
    launch: Option<Launch>,
) -> Operation {
    let own = &unit.regions[region];
    let mut variables = Vec::from_iter(own.inherited.iter().copied().map(HostVariable::Inherited));
    variables.extend(own.aliases.iter().cloned().map(HostVariable::Alias));
    let mut components = data.entries.iter().flat_map(Entry::all_components);
    let mut has_targets = components.any(|it| it.dispatched || it.kind == ComponentKind::Extension);
    let mut device = Vec::from_iter(data.entries.into_iter().map(entry));
    device.extend(data.writes_unlisted.then_some(Call::WritesUnlisted));

    let kernels = launch.as_ref().map_or(0..0, |it| it.index..it.index + it.launches.kernels.len());
    let mut host = Vec::new();
    if let Some(launch) = launch {
        let companions = Vec::from_iter(companions(unit, launch.whole));
        has_targets |= companions.iter().any(|it| it.kind == CompanionKind::Type);
        let captured = launch.whole.captures.iter().map(|it| it.symbol);
        let named = Vec::from_iter(captured.chain(companions.iter().map(|it| it.of)));
        variables.extend(imports(unit, &named));
        variables.extend(companions.into_iter().cloned().map(HostVariable::Companion));
        device.extend(launch::calls(unit, &launch));
        host = on_host(unit, launch.fallback);
    }

    let mut calls = opening(offload);
    calls.extend(has_targets.then_some(Call::Targets));
    let (condition, device) = (offload.condition.clone(), declaring(variables, device));
    if let OffloadKind::Control(kind) = offload.kind {
        calls.push(Call::Control(kind, condition));
    } else {
        calls.push(Call::Offload { condition, device, host });
    }
    let (action, ending) = match offload.kind {
        OffloadKind::Control(_) => (Action::Control, Vec::new()),
        OffloadKind::Compute => (Action::Launch, Vec::new()),
        OffloadKind::Data => {
            (Action::Data, vec![Call::DataBegin, Call::Body(data.views), Call::DataEnd])
        }
        OffloadKind::Enter => (Action::Enter, vec![Call::Enter]),
        OffloadKind::Exit => (Action::Exit, vec![Call::Exit]),
        OffloadKind::Update => (Action::Update, vec![Call::Update]),
    };
    calls.extend(ending);
    Operation { region, kernels, action, calls, surroundings: Default::default() }
}

/// Where and when the construct runs. The host's own run of it must wait for the same.
fn opening(offload: &Offload) -> Vec<Call> {
    let (mut calls, queue) = (vec![Call::Begin], &offload.queue);
    calls
        .extend((offload.standard != Standard::OpenMp).then_some(Call::Standard(offload.standard)));
    calls.extend(offload.device_types.iter().cloned().map(Call::DeviceType));
    calls.extend(offload.residents.iter().cloned().map(Call::Resident));
    calls.extend(offload.device.clone().map(Call::Device));
    for (choice, call) in [(&offload.on_host, Call::OnHost), (&queue.deferred, Call::Defer)] {
        calls.extend(choice.clone().map(|choice| match choice {
            Choice::Always => call,
            Choice::If(condition) => Call::If { condition, holds: true, calls: vec![call] },
        }));
    }
    calls.extend(queue.after_device.clone().map(Call::AfterDevice));
    calls.extend(queue.after.iter().cloned().map(Call::After));
    calls.extend(queue.own.clone().map(Call::Enqueue));
    calls.extend(queue.new_default.clone().map(Call::DefaultQueue));
    for Dependence { iterators, kind, item } in queue.dependences.iter().cloned() {
        let call = Call::Depend(kind, item.clone());
        let call = match item {
            Some(item) => if_exists(item, vec![call]),
            None => call,
        };
        calls.push(each(iterators, call));
    }
    calls
}

fn entry(entry: Entry) -> Call {
    let Entry { iterators, condition, item, base, transfer, attachment, components, picks, mapper } =
        entry;
    let by_record = !components.is_empty();
    let mapping = Mapping { item: item.clone(), base: base.clone(), transfer, by_record, picks };
    let mut calls = vec![Call::Map(mapping)];
    calls.extend(attachment.map(|attachment| Call::Attach(attachment, base)));
    let is_extended =
        components.iter().any(|it| it.level == 1 && it.kind == ComponentKind::Extension);
    calls.extend(is_extended.then(|| Call::DynamicType(item.clone())));
    calls.extend(components.into_iter().map(Call::Component));
    calls.extend(mapper.map(|mapper| Call::Elements {
        item: item.clone(),
        variable: mapper.variable,
        calls: mapper.entries.into_iter().map(self::entry).collect(),
    }));
    if let Some(condition) = condition {
        calls = vec![Call::If { condition, holds: true, calls }];
    }
    each(iterators, if_exists(item, calls))
}

fn on_host(unit: &Unit, fallback: Fallback) -> Vec<Call> {
    let shared = fallback.layers.iter().flat_map(|layer| match layer {
        Layer::Directive(team) => team.items(ClauseKind::Shared).filter_map(Expr::root).collect(),
        Layer::Saved(symbols) => symbols.clone(),
        _ => Vec::new(),
    });
    let variables = imports(unit, &Vec::from_iter(shared)).collect();
    let mut calls = vec![Call::Fallback];
    calls.extend(declaring(variables, vec![Call::Region(Box::new(fallback))]));
    calls
}

/// Those whose values a kernel takes, or whose checks it counts on.
fn companions<'u>(unit: &'u Unit, kernel: &Kernel) -> impl Iterator<Item = &'u Companion> {
    unit.companions.iter().filter(|it| match kernel.capture(it.symbol) {
        Some(capture) if capture.passing != Passing::BoundsOnly => true,
        _ => it.is_trusted && kernel.capture(it.of).is_some(),
    })
}

/// Those of `symbols` that only the kernel's callees can name.
fn imports(unit: &Unit, symbols: &[SymbolId]) -> impl Iterator<Item = HostVariable> {
    let imports = unit.imports.iter().filter(|it| symbols.contains(&it.symbol));
    let located = unit.whereabouts.located.iter().filter(|it| symbols.contains(&it.symbol));
    imports.cloned().map(HostVariable::Import).chain(located.cloned().map(HostVariable::Located))
}

fn declaring(variables: Vec<HostVariable>, calls: Vec<Call>) -> Vec<Call> {
    if variables.is_empty() { calls } else { vec![Call::Declare { variables, calls }] }
}

fn each(iterators: Vec<IteratorDefinition<Expr>>, call: Call) -> Call {
    if iterators.is_empty() { call } else { Call::Each { iterators, calls: vec![call] } }
}

fn if_exists(item: Expr, calls: Vec<Call>) -> Call {
    Call::IfExists { item, calls, otherwise: Vec::new() }
}
