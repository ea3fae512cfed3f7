//! Adds the calls by which constructs leave their work queued, and the host waits for it later.

use std::collections::BTreeSet;

use rex_ir::host_flow::{Event, HostFlow, each_step};
use rex_ir::plan::{Call, Departure, Insertion, Operation, Plan, Waiting};
use rex_ir::{Flow, Sources, Span, Unit};

use crate::analysis::{self, Ending, Side};

/// `noticed` are the regions whose kernels may print or stop.
pub fn wait_later(unit: &Unit, sources: &Sources, plan: &mut Plan, noticed: &BTreeSet<usize>) {
    let waits = analysis::waits(&unit.host_flow, &endings(unit, plan, noticed));
    for operation in &mut plan.operations {
        for side in [Side::Start, Side::End] {
            if let Some(&call) = waits.at_constructs.get(&(operation.region, side)) {
                add(operation, side, call);
            }
        }
    }
    for (point, calls) in waits.at_points {
        plan.insertions
            .push(Insertion { point, calls: calls.into_iter().map(Call::Waiting).collect() });
    }
    plan.promises = waits.promises;
    leave_after_departures(unit, sources, plan);
}

/// A `return` that ends data regions leaves its routine after that, so their work may stay queued.
fn leave_after_departures(unit: &Unit, sources: &Sources, plan: &mut Plan) {
    let leave = Call::Waiting(Waiting::Leave);
    for Departure { statement, calls, .. } in &mut plan.departures {
        let (file, at) = (sources.get(statement.span.file), statement.span);
        let line = |span: Span| file.line_index(span.start as usize);
        let is_its_own = |it: &&mut Insertion| {
            let span = unit.host_flow[it.point].span;
            it.calls.contains(&leave) && span.file == at.file && line(span) == line(at)
        };
        if let Some(insertion) = plan.insertions.iter_mut().find(is_its_own) {
            insertion.calls.retain(|call| *call != leave);
            let queued = calls.drain(..).flat_map(|end| [Call::Waiting(Waiting::QueueEnd), end]);
            *calls = queued.chain([leave.clone()]).collect();
        }
    }
    plan.insertions.retain(|it| !it.calls.is_empty());
}

fn endings(unit: &Unit, plan: &Plan, noticed: &BTreeSet<usize>) -> Vec<Ending> {
    let mut endings = vec![Ending::Fixed; unit.regions.len()];
    let mentions = mentions(&unit.host_flow, unit.regions.len());
    for site in &plan.sites {
        for operation in site.inclusions.iter().flat_map(|it| &plan.operations[it.clone()]) {
            let region = operation.region;
            endings[region] = match () {
                () if operation.own_calls().contains(&&Call::Defer) => Ending::Deferred,
                // One text would need other calls each time.
                () if site.inclusions.len() > 1 || mentions[region] > 1 => Ending::Fixed,
                () if plan.shares_memory || noticed.contains(&region) => Ending::Waited,
                () if operation.calls.iter().any(has_own_order) => Ending::Waited,
                () => Ending::Queued,
            };
        }
    }
    endings
}

/// A wait does not concern a queue that the program names, and comes too late for a new device.
fn has_own_order(call: &Call) -> bool {
    matches!(call, Call::Enqueue(_) | Call::Control(..))
}

/// How often the model has each region.
fn mentions(flow: &HostFlow, regions: usize) -> Vec<usize> {
    let mut counts = vec![0; regions];
    for (_, body) in flow.own_routines() {
        each_step(body, &mut |step| {
            if let Flow::Event(Event::Operation { regions, .. }) = step {
                counts.get_mut(regions.clone()).into_iter().flatten().for_each(|it| *it += 1);
            }
        });
    }
    counts
}

fn add(Operation { calls, .. }: &mut Operation, side: Side, call: Waiting) {
    let body = calls.iter().position(|it| matches!(it, Call::Body(_)));
    let (at, call) = match (side, call) {
        (Side::Start, Waiting::Queue) => (1, call),
        (Side::Start, _) => (body.unwrap_or(calls.len()), call),
        (Side::End, Waiting::Queue) => (calls.len() - 1, Waiting::QueueEnd),
        (Side::End, _) => (calls.len(), call),
    };
    calls.insert(at, Call::Waiting(call));
}
