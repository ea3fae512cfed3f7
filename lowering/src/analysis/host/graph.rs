//! The paths through one routine of the host.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rex_ir::Flow;
use rex_ir::host_flow::{
    Call, Event, ParameterUse, RoutineId, Step, Target, VariableId, each_step,
};

use super::Readers;

/// An index into [`Graph::points`].
type At = usize;

const ENTRY: At = 0;
const EXIT: At = 1;

#[derive(Default)]
pub struct Graph {
    points: Vec<Point>,
    reads: HashMap<VariableId, Vec<(At, Reader)>>,
    /// Where it may go anywhere, and so read anything.
    jumps: Vec<At>,
    /// The point after each region.
    regions: HashMap<usize, (At, Reader)>,
    /// The variables whose addresses a callee may keep.
    given_away: HashSet<VariableId>,
}

#[derive(Default)]
struct Point {
    predecessors: Vec<At>,
    /// What gets a new value on the way in.
    sets: Option<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reader {
    /// The kernel of one construct, by its first region.
    Kernel(usize),
    Any,
}

/// The points from which a read of one variable's value can be reached.
pub struct Live(HashMap<At, Reader>);

impl Graph {
    pub fn new(body: &[Step], summary: &dyn Fn(RoutineId, usize) -> ParameterUse) -> Self {
        let graph = Self { points: vec![Point::default(), Point::default()], ..Self::default() };
        let (targets, placed) = Default::default();
        let (at, reader, is_shared) = (ENTRY, Reader::Any, false);
        let mut walk = Walk { graph, summary, targets, placed, at, reader, is_shared };
        walk.steps(body);
        walk.leave_for(EXIT);
        let lost = walk.targets.iter().filter(|(target, _)| !walk.placed.contains(target));
        walk.graph.jumps.extend(lost.map(|(_, at)| at));
        walk.graph
    }

    pub fn gives_away(&self, variable: VariableId) -> bool {
        self.given_away.contains(&variable)
    }

    pub fn live(&self, variable: VariableId) -> Live {
        let reads = self.reads.get(&variable).into_iter().flatten().copied();
        self.back_from(reads.chain(self.jumps.iter().map(|at| (*at, Reader::Any))), variable)
    }

    pub fn after(&self, live: &Live, region: usize) -> Option<Readers> {
        Some(self.readers(live, self.regions.get(&region)?.0, region))
    }

    pub fn on_entry(&self, live: &Live, region: usize) -> Readers {
        self.readers(live, ENTRY, region)
    }

    pub fn reads_first(&self, variable: VariableId) -> bool {
        self.live(variable).0.contains_key(&ENTRY)
    }

    pub fn always_sets(&self, variable: VariableId) -> bool {
        !self.back_from([(EXIT, Reader::Any)], variable).0.contains_key(&ENTRY)
    }

    fn readers(&self, live: &Live, at: At, region: usize) -> Readers {
        match live.0.get(&at) {
            None => Readers::Nobody,
            Some(reader) if self.regions.get(&region).is_some_and(|it| it.1 == *reader) => {
                Readers::Itself
            }
            Some(_) => Readers::Others,
        }
    }

    /// Meets only the points where the variable is live, and each of them twice at most.
    fn back_from(
        &self,
        reads: impl IntoIterator<Item = (At, Reader)>,
        variable: VariableId,
    ) -> Live {
        let (mut pending, mut live) = (Vec::from_iter(reads), HashMap::new());
        while let Some((at, reader)) = pending.pop() {
            let reader = match live.get(&at) {
                None => reader,
                Some(&known) if known == reader || known == Reader::Any => continue,
                Some(_) => Reader::Any,
            };
            live.insert(at, reader);
            if self.points[at].sets != Some(variable) {
                pending.extend(self.points[at].predecessors.iter().map(|at| (*at, reader)));
            }
        }
        Live(live)
    }
}

/// Adds a routine's steps to its graph, in order.
struct Walk<'a> {
    graph: Graph,
    summary: &'a dyn Fn(RoutineId, usize) -> ParameterUse,
    targets: HashMap<Target, At>,
    placed: HashSet<Target>,
    at: At,
    reader: Reader,
    /// Another thread may launch a kernel between any two steps, so that none ends a value.
    is_shared: bool,
}

impl Walk<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Flow::Reads(variable) | Flow::Hands(variable) => self.read(*variable),
                Flow::Sets(variable) => self.set(*variable),
                Flow::Either(one, other) => self.either(one, other),
                Flow::Repeat(body) => self.repeat(body),
                Flow::Jump => self.graph.jumps.push(self.at),
                Flow::Label => {}
                Flow::Event(event) => self.event(event),
            }
        }
    }

    fn event(&mut self, event: &Event) {
        match event {
            Event::Operation { regions, code } => self.operation(regions, code),
            Event::Forgets(variable) => self.set(*variable),
            Event::Lists(listing) => listing.variables.iter().for_each(|it| self.read(*it)),
            Event::Call(call) => self.call(call),
            Event::Concurrent(body) if holds_operation(body) => {
                let outer = std::mem::replace(&mut self.is_shared, true);
                self.repeat(body);
                self.is_shared = outer;
            }
            Event::Concurrent(body) => self.either(body, &[]),
            Event::Goto(target) => {
                let target = self.target(*target);
                self.leave_for(target);
            }
            Event::Target(target) => {
                self.placed.insert(*target);
                let (from, target) = (self.at, self.target(*target));
                self.graph.points[target].predecessors.push(from);
                self.at = target;
            }
            Event::Return => self.leave_for(EXIT),
            Event::Stop => self.at = self.point(Vec::new(), None),
            Event::Writes(_) | Event::End { .. } | Event::Reveals(_) | Event::Point(_) => {}
        }
    }

    fn either(&mut self, one: &[Step], other: &[Step]) {
        let fork = self.at;
        self.steps(one);
        let first = std::mem::replace(&mut self.at, fork);
        self.steps(other);
        self.at = self.point(vec![first, self.at], None);
    }

    fn repeat(&mut self, body: &[Step]) {
        let head = self.point(vec![self.at], None);
        self.at = head;
        self.steps(body);
        self.graph.points[head].predecessors.push(self.at);
        self.at = self.point(vec![head], None);
    }

    /// What a kernel sets is a copy, so the host's value outlasts it.
    fn operation(&mut self, regions: &Range<usize>, code: &[Step]) {
        let (reader, outer) = (Reader::Kernel(regions.start), (self.reader, self.is_shared));
        (self.reader, self.is_shared) = (reader, false);
        self.either(code, &[]);
        (self.reader, self.is_shared) = outer;
        self.graph.regions.extend(regions.clone().map(|region| (region, (self.at, reader))));
    }

    /// One variable may be lent twice, so all the reads come first.
    fn call(&mut self, call: &Call) {
        let mut replaced = Vec::new();
        call.parts.iter().for_each(|it| self.read(it.1));
        for &(position, variable) in &call.lent {
            match call.routine.map_or(ParameterUse::Keeps, |it| (self.summary)(it, position)) {
                ParameterUse::Replaces => replaced.push(variable),
                ParameterUse::Ignores => {}
                ParameterUse::Keeps if call.may_keep => {
                    self.graph.given_away.insert(variable);
                }
                ParameterUse::Keeps | ParameterUse::Reads => self.read(variable),
            }
        }
        replaced.into_iter().for_each(|variable| self.set(variable));
    }

    fn read(&mut self, variable: VariableId) {
        self.graph.reads.entry(variable).or_default().push((self.at, self.reader));
    }

    fn set(&mut self, variable: VariableId) {
        if !self.is_shared {
            self.at = self.point(vec![self.at], Some(variable));
        }
    }

    /// No path leads to the steps that follow.
    fn leave_for(&mut self, destination: At) {
        self.graph.points[destination].predecessors.push(self.at);
        self.at = self.point(Vec::new(), None);
    }

    fn target(&mut self, target: Target) -> At {
        let known = self.targets.get(&target).copied();
        let at = known.unwrap_or_else(|| self.point(Vec::new(), None));
        self.targets.insert(target, at);
        at
    }

    fn point(&mut self, predecessors: Vec<At>, sets: Option<VariableId>) -> At {
        self.graph.points.push(Point { predecessors, sets });
        self.graph.points.len() - 1
    }
}

fn holds_operation(steps: &[Step]) -> bool {
    let mut found = false;
    each_step(steps, &mut |step| found |= matches!(step, Flow::Event(Event::Operation { .. })));
    found
}
