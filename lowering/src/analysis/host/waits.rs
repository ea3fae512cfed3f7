//! Where the host waits for the work that constructs leave queued.
//!
//! The runtime has a flag for each thread: the code that is running will wait before anything
//! reveals. `Expect` and `Enter` set it, `Wait` clears it, and `Leave` gives it back its value at the
//! entry, with a wait if that was clear. Code is *in debt* where work may be queued or the flag set.
//! It waits at the last point before each step that reveals, unless it cannot be in debt there.

use std::collections::BTreeMap;
use std::ops::Range;

use rex_ir::Flow;
use rex_ir::host_flow::{Conduct, Event, HostFlow, PointId, Promises, Role, Step};
use rex_ir::plan::Waiting;

use super::conduct::{Callees, reveals};
use super::paths::{At, ENTRY, EXIT, Paths};

/// How a construct may end, from the most freedom to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Queued,
    /// The host could notice its kernel at once.
    Waited,
    /// Its calls cannot be changed.
    Fixed,
    /// It is a task. What came before is waited for first, so that no later wait includes the task.
    Deferred,
}

/// One of a construct's two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Start,
    /// That of a data region.
    End,
}

#[derive(Default)]
pub struct Waits {
    pub at_points: BTreeMap<PointId, Vec<Waiting>>,
    /// By their regions: `Queue`, or a `Wait` that follows.
    pub at_constructs: BTreeMap<(usize, Side), Waiting>,
    pub promises: Promises,
}

/// What a node means for waiting.
#[derive(Clone, PartialEq)]
enum Kind {
    Nothing,
    Reveals,
    CallsAware,
    Point(PointId),
    /// A wait can follow it.
    Construct {
        regions: Range<usize>,
        side: Side,
        may_queue: bool,
    },
}

/// `endings` has one for each region.
pub fn waits(flow: &HostFlow, endings: &[Ending]) -> Waits {
    let callees = Callees::new(flow);
    let mut waits = Waits { promises: callees.promises(), ..Waits::default() };
    for (routine, body) in flow.own_routines() {
        let paths = Paths::new(body);
        let kind = |step| kind(step, &callees, endings);
        let mut kinds =
            Vec::from_iter(paths.nodes.iter().map(|it| it.step.map_or(Kind::Nothing, kind)));
        let is_aware = callees.conduct(routine) == Some(Conduct::Aware);
        if !is_aware {
            kinds[EXIT] = Kind::Reveals;
        }
        waits.place(flow, &paths, &kinds, is_aware);
    }
    waits
}

fn kind(step: &Step, callees: &Callees, endings: &[Ending]) -> Kind {
    let (regions, side) = match step {
        Flow::Event(Event::Operation { regions, .. }) => (regions.clone(), Side::Start),
        Flow::Event(Event::End { regions }) => (regions.clone(), Side::End),
        Flow::Event(Event::Point(point)) => return Kind::Point(*point),
        Flow::Event(Event::Call(call)) => {
            return match call.routine.and_then(|it| callees.conduct(it)) {
                None => Kind::Reveals,
                Some(Conduct::Aware) => Kind::CallsAware,
                Some(Conduct::Quiet) => Kind::Nothing,
            };
        }
        _ => return if reveals(step) { Kind::Reveals } else { Kind::Nothing },
    };
    match endings.get(regions.clone()).and_then(|all| all.iter().max()) {
        Some(Ending::Queued) => Kind::Construct { regions, side, may_queue: true },
        Some(Ending::Waited) => Kind::Construct { regions, side, may_queue: false },
        Some(Ending::Fixed) => Kind::Nothing,
        Some(Ending::Deferred) | None => Kind::Reveals,
    }
}

impl Waits {
    fn place(&mut self, flow: &HostFlow, paths: &Paths, kinds: &[Kind], is_aware: bool) {
        let role = |at: At| match kinds[at] {
            Kind::Point(point) if is_aware => Some(flow[point].role),
            Kind::Point(_) => Some(Role::Statement),
            _ => None,
        };
        let enters = |at| matches!(role(at), Some(Role::Entry | Role::Frame));
        let can_wait = |at: At| matches!(kinds[at], Kind::Point(_) | Kind::Construct { .. });
        // For a place that can wait: it is the last one on some path to a step that reveals.
        let is_last = paths.before(|at| kinds[at] == Kind::Reveals, |at| !can_wait(at));
        let settles = |at| can_wait(at) && is_last[at];
        let queues =
            |at: At| matches!(kinds[at], Kind::Construct { may_queue: true, .. }) && !is_last[at];

        let calls_aware = paths
            .before(|at| kinds[at] == Kind::CallsAware, |at| role(at).is_none() && !settles(at));
        let wants_flag = |at| role(at).is_some() && calls_aware[at] && !is_last[at];
        let may_be_clear =
            paths.after(|at| at == ENTRY || settles(at), |at| !(enters(at) || wants_flag(at)));
        let expects = |at| wants_flag(at) && may_be_clear[at] && !enters(at);

        let borrows = |at| queues(at) || wants_flag(at) || enters(at) && !is_last[at];
        let in_debt = paths.after(borrows, |at| !settles(at));
        let waits = |at| settles(at) && (in_debt[at] || enters(at));

        let is_reached = paths.after(|at| at == ENTRY, |_| true);
        for (at, kind) in kinds.iter().enumerate().filter(|it| is_reached[it.0]) {
            match kind {
                Kind::Point(point) => {
                    let calls = [
                        (enters(at), Waiting::Enter),
                        (waits(at), Waiting::Wait),
                        (expects(at), Waiting::Expect),
                        (role(at) == Some(Role::Exit), Waiting::Leave),
                    ];
                    let calls = Vec::from_iter(calls.iter().filter(|it| it.0).map(|it| it.1));
                    self.at_points.extend((!calls.is_empty()).then_some((*point, calls)));
                }
                Kind::Construct { regions, side, .. } if queues(at) || waits(at) => {
                    let call = if queues(at) { Waiting::Queue } else { Waiting::Wait };
                    self.at_constructs.extend(regions.clone().map(|it| ((it, *side), call)));
                }
                _ => {}
            }
        }
    }
}
