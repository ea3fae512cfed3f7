//! What each step of a routine does to arrays, on the host and on a device, with all that it calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use rex_ir::Flow;
use rex_ir::host_flow::{
    self, Call, Conduct, Event, Footprint, HostFlow, Listing, PointId, Purpose, Reach, Revelation,
    RoutineId, Shape, Step, VariableId, each_step,
};
use rex_ir::plan::Claim;

use crate::analysis::host::MAX_CALLS;

type Variables = BTreeSet<VariableId>;

#[derive(Clone, Default)]
pub struct Effects {
    /// What the host touches, each with the most that can still be claimed of it.
    pub touched: BTreeMap<VariableId, Claim>,
    /// What constructs name.
    pub named: Variables,
    /// Those of them that they would copy, since no data construct seems to hold them.
    pub moved: Variables,
    /// What unseen code may have the address of.
    pub escaped: Variables,
    /// What it leaves mapped, and what it unmaps.
    entered: Variables,
    exited: Variables,
    /// It has a construct, whose callees may name more.
    pub launches: bool,
    /// Unseen code runs, in this thread or another.
    pub is_open: bool,
    /// Control may go to an unknown place.
    pub is_lost: bool,
}

#[derive(Default)]
pub struct Survey {
    steps: HashMap<*const Step, Effects>,
    /// The points that other threads run too, or that are in a loop with no work for a device.
    pub shunned: HashSet<PointId>,
    pub whole: Effects,
}

pub struct Surveys<'a> {
    flow: &'a HostFlow,
    /// `None` while it is being made.
    known: HashMap<RoutineId, Option<Rc<Survey>>>,
    depth: usize,
    /// The variables that a routine other than their owner names.
    pub visited: Variables,
}

impl Survey {
    pub fn of(&self, step: &Step) -> Option<&Effects> {
        self.steps.get(&std::ptr::from_ref(step))
    }

    /// What it maps for later routines.
    pub fn left_mapped(&self) -> &Variables {
        &self.whole.entered
    }
}

impl Effects {
    fn of_footprint(footprint: &Footprint, any: VariableId, call: &Call) -> Self {
        let most =
            |position| footprint.parameters.get(position).copied().unwrap_or(Claim::Released);
        let lent = call.lent.iter().map(|&(position, actual)| (actual, most(position)));
        let moved = Variables::from_iter(footprint.copies.then_some(any));
        let mut effects = Self { named: [any].into(), moved, launches: true, ..Self::default() };
        for (variable, most) in
            lent.chain([(any, footprint.storage)]).filter(|it| it.1 < Claim::Untouched)
        {
            effects.touch(variable, most);
        }
        effects
    }

    fn touch(&mut self, variable: VariableId, most: Claim) {
        let known = self.touched.entry(variable).or_insert(most);
        *known = most.min(*known);
    }

    fn give_away(&mut self, variable: VariableId) {
        self.touch(variable, Claim::Released);
        self.escaped.insert(variable);
    }

    /// Adds what `other` does, to the variables that `rename` gives for its own.
    fn add(&mut self, other: &Self, rename: impl Fn(VariableId) -> Option<VariableId>) {
        for (&variable, &most) in &other.touched {
            rename(variable).into_iter().for_each(|it| self.touch(it, most));
        }
        for (own, theirs) in [
            (&mut self.named, &other.named),
            (&mut self.moved, &other.moved),
            (&mut self.escaped, &other.escaped),
            (&mut self.entered, &other.entered),
            (&mut self.exited, &other.exited),
        ] {
            own.extend(theirs.iter().copied().filter_map(&rename));
        }
        self.launches |= other.launches;
        self.is_open |= other.is_open;
        self.is_lost |= other.is_lost;
    }
}

impl<'a> Surveys<'a> {
    pub fn new(flow: &'a HostFlow) -> Self {
        let mut visited = Variables::new();
        for (id, routine) in (0..).map(RoutineId).zip(&flow.routines) {
            let named = named(routine.body.as_deref().unwrap_or_default(), flow).into_iter();
            visited.extend(named.filter(|it| flow[*it].reach.owner() != Some(id)));
        }
        Self { flow, known: HashMap::new(), depth: 0, visited }
    }

    /// `None` if it is not described, calls itself, or is too far down.
    pub fn of(&mut self, routine: RoutineId) -> Option<Rc<Survey>> {
        if let Some(known) = self.known.get(&routine) {
            return known.clone();
        }
        let body = self.flow[routine].body.as_ref().filter(|_| self.depth < MAX_CALLS)?;
        self.known.insert(routine, None);
        self.depth += 1;
        let (survey, handed, listing, regions, entered, moving) = Default::default();
        let mut walk = Walk { all: self, survey, handed, listing, regions, entered, moving };
        walk.steps(body);
        walk.survey.whole.entered = walk.entered;
        let survey = Rc::new(walk.survey);
        self.depth -= 1;
        self.known.insert(routine, Some(Rc::clone(&survey)));
        Some(survey)
    }

    fn call(&mut self, call: &Call) -> Effects {
        let (flow, mut effects) = (self.flow, Effects::default());
        let name = call.routine.and_then(|it| flow[it].link_name.as_ref());
        if let Some((footprint, any)) =
            name.and_then(|it| flow.footprints.get(it)).zip(flow.any_storage)
        {
            return Effects::of_footprint(footprint, any, call);
        }
        // The link step checks that an aware routine's constructs have been translated.
        let is_trusted = |(callee, survey): &(RoutineId, Rc<Survey>)| {
            let name = flow[*callee].link_name.as_ref();
            let name = name.filter(|_| flow[*callee].is_borrowed && survey.whole.launches);
            name.is_none_or(|name| flow.conducts.get(name) == Some(&Conduct::Aware))
        };
        let known = call.routine.and_then(|it| Some((it, self.of(it)?)));
        let Some((callee, survey)) = known.filter(is_trusted) else {
            call.arguments().for_each(|it| effects.give_away(it.1));
            return Effects { is_open: true, is_lost: call.may_keep, ..effects };
        };
        effects.add(&survey.whole, |it| (flow[it].reach.owner() != Some(callee)).then_some(it));
        // Only a language that lets a callee keep addresses lets it jump to a caller's caller.
        effects.is_lost &= call.may_keep;
        for (position, actual) in call.arguments() {
            let is_same_storage = |parameter: &VariableId| {
                matches!(flow[*parameter].reach, Reach::Caller { .. })
                    && !(survey.whole.is_open && self.visited.contains(parameter))
                    && matches!(
                        (flow[actual].shape, flow[*parameter].shape),
                        (Shape::Compact, Shape::Compact)
                            | (Shape::Compact | Shape::Strided, Shape::Strided)
                            | (Shape::Other, Shape::Other)
                    )
            };
            let parameter = flow[callee].parameters.get(position).copied().flatten();
            match parameter.filter(is_same_storage) {
                _ if flow[actual].shape == Shape::Scalar => {}
                Some(parameter) => {
                    let is_lost = effects.is_lost;
                    effects.add(&survey.whole, |it| (it == parameter).then_some(actual));
                    effects.is_lost = is_lost;
                }
                None => effects.give_away(actual),
            }
        }
        effects
    }
}

/// The variables that these steps name, unless they are scalars.
fn named(steps: &[Step], flow: &HostFlow) -> Variables {
    let mut found = host_flow::named(steps);
    found.retain(|it| flow[*it].shape != Shape::Scalar);
    found
}

/// Meets a routine's steps in the order of their text. What is mapped is judged in that order too,
/// since a wrong guess at it costs only time.
struct Walk<'s, 'a> {
    all: &'s mut Surveys<'a>,
    survey: Survey,
    /// What the current statement has handed out, which a call in it may get.
    handed: Vec<VariableId>,
    listing: Option<&'a Listing>,
    /// What each open data region has mapped.
    regions: Vec<&'a [VariableId]>,
    entered: Variables,
    /// How many steps so far would copy something.
    moving: usize,
}

impl<'a> Walk<'_, 'a> {
    fn steps(&mut self, steps: &'a [Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &'a Step) {
        let (flow, mut effects) = (self.all.flow, Effects::default());
        match step {
            Flow::Reads(it) | Flow::Sets(it) | Flow::Hands(it) | Flow::Event(Event::Writes(it))
                if flow[*it].shape == Shape::Scalar =>
            {
                return;
            }
            Flow::Reads(it) => effects.touch(*it, Claim::OnlyRead),
            Flow::Sets(it) | Flow::Event(Event::Writes(it)) => effects.touch(*it, Claim::Released),
            Flow::Hands(it) => {
                effects.touch(*it, Claim::Released);
                self.handed.push(*it);
            }
            Flow::Either(one, other) => {
                return [one, other].into_iter().for_each(|it| self.steps(it));
            }
            Flow::Repeat(body) => {
                let before = self.moving;
                self.steps(body);
                if self.moving == before {
                    self.shun_unless_leaving(body);
                }
                return;
            }
            Flow::Jump => (effects.is_open, effects.is_lost) = (true, true),
            Flow::Event(Event::Point(_)) => return self.handed.clear(),
            Flow::Event(Event::Lists(listing)) => return self.listing = Some(listing),
            Flow::Event(Event::Operation { code, .. }) => effects = self.operation(code),
            Flow::Event(Event::End { .. }) => {
                effects.named.extend(self.regions.pop().unwrap_or(&[]))
            }
            Flow::Event(Event::Call(call)) => {
                effects = self.all.call(call);
                effects.escaped.extend(&self.handed);
                effects.moved.retain(|it| !self.is_mapped(*it));
                self.entered.retain(|it| !effects.exited.contains(it));
                self.entered.extend(&effects.entered);
            }
            Flow::Event(Event::Reveals(Revelation::Synchronisation)) => effects.is_open = true,
            Flow::Event(Event::Concurrent(body)) => {
                self.steps(body);
                each_step(body, &mut |step| self.shun(step));
                // A task may outlast the steps that follow.
                named(body, flow).into_iter().for_each(|it| effects.give_away(it));
                effects.is_open = true;
            }
            _ => return,
        }
        self.moving += usize::from(!effects.moved.is_empty());
        self.survey.whole.add(&effects, Some);
        self.survey.steps.insert(step, effects);
    }

    fn operation(&mut self, code: &[Step]) -> Effects {
        let listing = self.listing.take();
        let (purpose, listed) =
            listing.map_or((Purpose::Compute, &[][..]), |it| (it.purpose, &it.variables));
        let mut effects = Effects { named: named(code, self.all.flow), ..Effects::default() };
        effects.named.extend(listed);
        effects.launches = true;
        if matches!(purpose, Purpose::Compute | Purpose::Region) {
            effects.moved.extend(effects.named.iter().filter(|it| !self.is_mapped(**it)));
        }
        match purpose {
            Purpose::Region => self.regions.push(listed),
            Purpose::Enter => self.entered.extend(listed),
            Purpose::Exit => {
                self.entered.retain(|it| !listed.contains(it));
                effects.exited.extend(listed);
            }
            Purpose::Compute | Purpose::Update => {}
        }
        effects
    }

    fn is_mapped(&self, variable: VariableId) -> bool {
        self.entered.contains(&variable) || self.regions.iter().any(|it| it.contains(&variable))
    }

    fn shun(&mut self, step: &Step) {
        if let Flow::Event(Event::Point(point)) = step {
            self.survey.shunned.insert(*point);
        }
    }

    /// A call before a return is made once, whatever loop it stands in.
    fn shun_unless_leaving(&mut self, steps: &[Step]) {
        if steps.contains(&Event::Return.into()) {
            return;
        }
        for step in steps {
            match step {
                Flow::Either(one, other) => {
                    self.shun_unless_leaving(one);
                    self.shun_unless_leaving(other);
                }
                _ => self.shun(step),
            }
        }
    }
}
