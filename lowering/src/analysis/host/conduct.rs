//! The traits of a file's routines, and the conduct of each routine that it calls.

use std::collections::BTreeMap;

use rex_ir::Flow;
use rex_ir::host_flow::{
    self, Conduct, Conducts, Event, HostFlow, Promises, Role, RoutineId, Step, Traits,
};

use super::paths::{ENTRY, EXIT, Paths};

/// The traits of the file's own routines. Those without a link name get one that starts with `file`.
pub fn traits(flow: &HostFlow, file: &str) -> BTreeMap<String, Traits> {
    let mut all = BTreeMap::new();
    for (id, body) in flow.own_routines() {
        let own = of_routine(flow, file, &Paths::new(body));
        // Only the linker knows which of two definitions counts.
        all.entry(name(flow, file, id))
            .and_modify(|it| *it = Traits { reveals: true, ..Traits::default() })
            .or_insert(own);
    }
    all
}

/// What is known of the routines that one file defines or calls.
pub struct Callees<'a> {
    flow: &'a HostFlow,
    traits: BTreeMap<String, Traits>,
    own: Conducts,
}

impl<'a> Callees<'a> {
    pub fn new(flow: &'a HostFlow) -> Self {
        let traits = traits(flow, "");
        Self { flow, own: host_flow::conducts(&traits, &flow.conducts), traits }
    }

    /// `None` if it may reveal.
    pub fn conduct(&self, routine: RoutineId) -> Option<Conduct> {
        let name = name(self.flow, "", routine);
        let known = if self.traits.contains_key(&name) { &self.own } else { &self.flow.conducts };
        known.get(&name).copied()
    }

    pub fn promises(&self) -> Promises {
        let called = self.traits.values().flat_map(|it| &it.callees);
        let outside = called.filter(|name| !self.traits.contains_key(*name));
        let assumed = outside.filter_map(|it| Some((it.clone(), *self.flow.conducts.get(it)?)));
        let named = self.flow.own_routines().filter_map(|it| self.flow[it.0].link_name.as_ref());
        let kept = named.map(|name| (name.clone(), self.own.contains_key(name)));
        Promises { assumed: assumed.collect(), kept: kept.collect(), ..Promises::default() }
    }
}

fn name(flow: &HostFlow, file: &str, routine: RoutineId) -> String {
    flow[routine].link_name.clone().unwrap_or_else(|| format!("{file}#{}", routine.0))
}

fn of_routine(flow: &HostFlow, file: &str, paths: &Paths) -> Traits {
    let mut traits = Traits { is_capable: is_capable(flow, paths), ..Traits::default() };
    for step in paths.nodes.iter().filter_map(|node| node.step) {
        match step {
            Flow::Event(Event::Operation { .. }) => traits.launches = true,
            Flow::Event(Event::Call(call)) => match call.routine {
                Some(callee) => drop(traits.callees.insert(name(flow, file, callee))),
                None => traits.reveals = true,
            },
            _ => traits.reveals |= reveals(step),
        }
    }
    traits
}

/// Whatever the callees do.
pub fn reveals(step: &Step) -> bool {
    matches!(step, Flow::Jump | Flow::Event(Event::Reveals(_) | Event::Concurrent(_)))
}

/// Whether it can tell the runtime of its entry before it does anything, and of each return after.
fn is_capable(flow: &HostFlow, paths: &Paths) -> bool {
    let role = |at: usize| match paths.nodes[at].step {
        Some(Flow::Event(Event::Point(point))) => Some(flow[*point].role),
        _ => None,
    };
    let is_entry = |at| matches!(role(at), Some(Role::Entry | Role::Frame));
    let acts = |at: usize| {
        paths.nodes[at].step.is_some_and(|step| {
            reveals(step) || matches!(step, Flow::Event(Event::Call(_) | Event::Operation { .. }))
        })
    };
    let all = || 0..paths.nodes.len();
    let [entry] = Vec::from_iter(all().filter(|at| is_entry(*at)))[..] else { return false };
    let outside = paths.after(|at| at == ENTRY, |at| at != entry);
    let inside = paths.after(|at| at == entry, |at| role(at) != Some(Role::Exit));
    let left = paths.after(|at| role(at) == Some(Role::Exit), |_| true);
    let is_lost = |at: usize| matches!(paths.nodes[at].step, Some(Flow::Jump));
    let is_astray = |at| is_lost(at) || (outside[at] || left[at]) && acts(at);
    let leaves = role(entry) == Some(Role::Frame) || !inside[EXIT];
    leaves && !inside[entry] && !outside[EXIT] && !all().any(is_astray)
}
