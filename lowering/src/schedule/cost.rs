//! A rough count of the memory traffic of an arrangement, with no knowledge of sizes.

use std::ops::Range;

use rex_ir::Stmt;

use super::Chain;
use crate::analysis::dependence::{LoopId, Stride, Touch, Trace};

/// A loop with fewer iterations stays with its thread.
const SHORT: i128 = 8;
/// The iterations of a loop whose count is not a constant.
const USUAL_TRIPS: f64 = 100.0;
/// The sectors of a warp's request for neighbouring numbers, and for scattered ones.
pub const COALESCED: f64 = 8.0;
pub const SCATTERED: f64 = 32.0;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub accesses: f64,
    /// Those of them that are shared out over the threads of a row or team.
    pub shared_out: f64,
    pub sectors: f64,
}

impl Cost {
    /// Whether most is shared out, at no more than this part of the sectors that a thread has `alone`.
    pub fn is_worth_a_team(&self, alone: &Cost, most: f64) -> bool {
        self.shared_out >= 0.5 * self.accesses && self.sectors <= most * alone.sectors
    }
}

/// Whether the accesses to memory are coalesced, if a loop runs along x.
pub fn is_coalesced(trace: &Trace, id: LoopId) -> bool {
    let touches = weighted(trace, trace.loops[id].touches.clone());
    let global = touches.filter(|it| trace.is_global_memory(it.1));
    let excess =
        |(_, touch, weight): (_, _, f64)| weight * (sectors(trace, touch, id) - 1.5 * COALESCED);
    global.map(excess).sum::<f64>() <= 0.0
}

pub fn is_short(trace: &Trace, id: LoopId) -> bool {
    trace.trips(id).is_some_and(|trips| trips < SHORT)
}

/// How often code runs that stands in a loop.
fn repeats(trace: &Trace, inside: Option<LoopId>) -> f64 {
    let trips = |id| trace.trips(id).map_or(USUAL_TRIPS, |trips| trips as f64);
    trace.around(inside).map(trips).product()
}

/// The touches that reach memory, each with its time and how often it happens. The others count a
/// little, for the arithmetic that they stand for.
pub fn weighted<'t>(
    trace: &'t Trace,
    times: Range<usize>,
) -> impl Iterator<Item = (usize, &'t Touch, f64)> {
    times.map(|time| {
        let touch = &trace.touches[time];
        let share = if trace.is_global_memory(touch) { 1.0 } else { 0.01 };
        let is_invariant = |id: &LoopId| trace.stride(touch, *id) == Stride::Bytes(0);
        // A load that a loop does not change is made once, before it.
        let inside = trace.around(touch.inside).find(|id| share < 1.0 || !is_invariant(id));
        (time, touch, share * repeats(trace, inside))
    })
}

/// For a warp whose lanes have neighbouring iterations of a loop.
pub fn sectors(trace: &Trace, touch: &Touch, id: LoopId) -> f64 {
    match trace.stride(touch, id) {
        _ if !trace.is_global_memory(touch) => COALESCED,
        Stride::Bytes(bytes) => (bytes as f64).clamp(COALESCED, SCATTERED),
        // The further dimension is a little worse, which sorts the loops along y and z.
        Stride::Far { dimension } => SCATTERED + dimension as f64 / 16.0,
        Stride::Unknown => (COALESCED + SCATTERED) / 2.0,
    }
}

/// That of a loop's whole body, if the loop runs along x.
pub fn along(trace: &Trace, id: LoopId) -> Cost {
    let mut cost = Cost::default();
    for (_, touch, weight) in weighted(trace, trace.loops[id].touches.clone()) {
        cost.accesses += weight;
        cost.sectors += weight * sectors(trace, touch, id);
    }
    cost
}

/// That of some code whose chains go to a warp's lanes. The rest takes a request for each access.
pub fn with_chains(trace: &Trace, times: Range<usize>, chains: &[(&Stmt, Chain)]) -> Cost {
    with_lanes(trace, times, chains, |_| None)
}

/// The same, where `called` gives the loop that has the lanes for a touch outside those chains.
pub fn with_lanes(
    trace: &Trace,
    times: Range<usize>,
    chains: &[(&Stmt, Chain)],
    called: impl Fn(&Touch) -> Option<LoopId>,
) -> Cost {
    let mut cost = Cost::default();
    let spans =
        Vec::from_iter(chains.iter().map(|(stmt, chain)| (trace.times(stmt), chain.ids().last())));
    for (time, touch, weight) in weighted(trace, times) {
        let lanes = spans
            .iter()
            .find(|it| it.0.contains(&time))
            .and_then(|it| it.1)
            .or_else(|| called(touch));
        cost.accesses += weight;
        cost.shared_out += lanes.map_or(0.0, |_| weight);
        cost.sectors += weight * lanes.map_or(SCATTERED + 1.0, |id| sectors(trace, touch, id));
    }
    cost
}

/// Puts nested loops in order, with the cheapest innermost, if that is clearly better.
pub fn sort<T>(loops: &mut [(LoopId, T)], trace: &Trace) {
    let Some(innermost) = loops.iter().map(|it| it.0).max() else { return };
    let cost = |id: LoopId| -> f64 {
        let touches = weighted(trace, trace.loops[innermost].touches.clone());
        touches.map(|(_, touch, weight)| weight * sectors(trace, touch, id)).sum()
    };
    let costs = std::collections::BTreeMap::from_iter(loops.iter().map(|it| (it.0, cost(it.0))));
    let now = loops.last().map_or(0.0, |it| costs[&it.0]);
    if costs.values().any(|cost| *cost < 0.8 * now) {
        loops.sort_by(|one, other| costs[&other.0].total_cmp(&costs[&one.0]));
    }
}

/// The chain that makes the most accesses.
pub fn heaviest<'c, 'a>(trace: &Trace, chains: &'c [(&Stmt, Chain<'a>)]) -> Option<&'c Chain<'a>> {
    let weights = chains.iter().map(|it| (&it.1, along(trace, it.1.outermost()).accesses));
    weights.max_by(|one, other| one.1.total_cmp(&other.1)).map(|it| it.0)
}
