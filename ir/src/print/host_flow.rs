//! The model of host code.

use std::ops::Range;

use super::{Printer, list, place};
use crate::host_flow::{
    Call, Event, Listing, ParameterUse, Reach, Revelation, RoutineId, Step, VariableId,
};
use crate::{Flow, Sources};

impl Printer<'_> {
    pub(super) fn host_flow(&mut self, sources: &Sources) {
        let flow = &self.unit.host_flow;
        let mut owned = vec![Vec::new(); flow.routines.len()];
        for variable in &flow.variables {
            let (RoutineId(owner), word) = match variable.reach {
                Reach::Call(routine) => (routine, ""),
                Reach::Saved(routine) => (routine, "saved "),
                Reach::Caller { routine, is_whole: true } => (routine, "the caller's "),
                Reach::Caller { routine, .. } => (routine, "part of the caller's "),
                Reach::Global | Reach::Anywhere => continue,
            };
            owned[owner].push(format!("{word}{}", variable.name));
        }
        for (routine, owned) in flow.routines.iter().zip(owned) {
            let Some(body) = &routine.body else { continue };
            let parameters =
                routine.parameters.iter().map(|it| it.map_or("_", |it| &flow[it].name));
            self.paragraph();
            self.braces(format!("host {}({})", routine.name, list(parameters)), |printer| {
                if !owned.is_empty() {
                    printer.line(format!("only names reach {}", list(owned)));
                }
                printer.host_steps(body, sources);
            });
        }
        for (name, uses) in &flow.imported {
            let verbs = uses.iter().map(|it| match it {
                ParameterUse::Replaces => "replaces",
                ParameterUse::Ignores => "ignores",
                ParameterUse::Reads => "reads",
                ParameterUse::Keeps => "may keep",
            });
            self.paragraph();
            self.line(format!("host {name}, in another file: {}", list(verbs)));
        }
    }

    fn host_steps(&mut self, steps: &[Step], sources: &Sources) {
        let verb = |step: &&Step| access(step).map(|(verb, _)| verb);
        let is_point = |step: &&Step| matches!(step, Flow::Event(Event::Point(_)));
        let steps = Vec::from_iter(steps.iter().filter(|it| !is_point(it)));
        for run in steps.chunk_by(|a, b| verb(a).is_some() && verb(a) == verb(b)) {
            let Some(verb) = verb(&run[0]) else {
                self.host_step(run[0], sources);
                continue;
            };
            let mut seen = std::collections::HashSet::new();
            let variables = run.iter().copied().filter_map(access).filter(|it| seen.insert(it.1));
            let names = variables.map(|it| &self.unit.host_flow[it.1].name);
            self.line(format!("{verb} {}", list(names)));
        }
    }

    fn host_block(&mut self, heading: &str, steps: &[Step], sources: &Sources) {
        self.braces(heading, |printer| printer.host_steps(steps, sources));
    }

    fn host_step(&mut self, step: &Step, sources: &Sources) {
        match step {
            Flow::Either(one, other) if other.is_empty() => {
                self.host_block("perhaps", one, sources)
            }
            Flow::Either(one, other) => {
                self.host_block("either", one, sources);
                self.host_block("or", other, sources);
            }
            Flow::Repeat(body) => self.host_block("repeat", body, sources),
            Flow::Jump => self.line("may go anywhere"),
            Flow::Event(event) => self.host_event(event, sources),
            Flow::Reads(_) | Flow::Sets(_) | Flow::Hands(_) | Flow::Label => {}
        }
    }

    fn host_event(&mut self, event: &Event, sources: &Sources) {
        let region = |regions: &Range<usize>| {
            let span = self.unit.regions[regions.start].construct.directive.span;
            format!("region at {}", place(span, sources))
        };
        match event {
            Event::Operation { regions, code } if code.is_empty() => self.line(region(regions)),
            Event::Operation { regions, code } => self.host_block(&region(regions), code, sources),
            Event::End { regions } => self.line(format!("end of {}", region(regions))),
            Event::Call(call) => self.line(self.routine_call(call)),
            Event::Reveals(Revelation::InputOutput) => self.line("does input or output"),
            Event::Reveals(Revelation::Clock) => self.line("reads a clock"),
            Event::Reveals(Revelation::Synchronisation) => self.line("synchronises"),
            Event::Reveals(Revelation::Exit) => self.line("ends the program"),
            Event::Concurrent(body) => self.host_block("concurrently", body, sources),
            Event::Goto(target) => self.line(format!("goto {}", target.0)),
            Event::Target(target) => self.line(format!("{}:", target.0)),
            Event::Return => self.line("return"),
            Event::Stop => self.line("stop"),
            Event::Lists(Listing { variables, .. }) if !variables.is_empty() => {
                let names = variables.iter().map(|it| &self.unit.host_flow[*it].name);
                self.line(format!("lists {}", list(names)));
            }
            Event::Writes(_) | Event::Forgets(_) | Event::Lists(_) | Event::Point(_) => {}
        }
    }

    fn routine_call(&self, call: &Call) -> String {
        let flow = &self.unit.host_flow;
        let lent = call.arguments().map(|(at, it)| format!("{}: {}", at + 1, flow[it].name));
        format!("calls {}({})", call.routine.map_or("?", |it| &flow[it].name), list(lent))
    }
}

fn access(step: &Step) -> Option<(&'static str, VariableId)> {
    match *step {
        Flow::Reads(variable) => Some(("reads", variable)),
        Flow::Sets(variable) => Some(("sets", variable)),
        Flow::Hands(variable) => Some(("reads or writes", variable)),
        Flow::Event(Event::Writes(variable)) => Some(("writes", variable)),
        Flow::Event(Event::Forgets(variable)) => Some(("forgets", variable)),
        _ => None,
    }
}
