//! Where the host can claim to leave an array alone, so that the runtime keeps it on a device.
//!
//! A [`Claim`] holds from the point that makes it until the same routine makes another for that
//! array. It is raised before a construct if a later one may use the same data, and lowered at the
//! last point before the host touches the array, or returns. Making a claim twice does no harm, so
//! paths that meet need not agree.

mod effects;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::Flow;
use rex_ir::host_flow::{
    Event, Footprint, Footprints, HostFlow, PointId, Reach, RoutineId, VariableId,
};
use rex_ir::plan::Claim;

use super::paths::{At, ENTRY, EXIT, Paths};
use effects::{Effects, Survey, Surveys};

/// At each point they are in the order in which they must be made.
pub type Claims = BTreeMap<PointId, Vec<(VariableId, Claim)>>;

pub fn claims(flow: &HostFlow) -> Claims {
    let mut claims = Claims::new();
    if flow.routines.iter().all(|it| it.arrays.is_empty()) {
        return claims;
    }
    let mut surveys = Surveys::new(flow);
    let own = flow.own_routines().filter_map(|(id, body)| Some((id, body, surveys.of(id)?)));
    let own = Vec::from_iter(own);
    let left_mapped = BTreeSet::from_iter(own.iter().flat_map(|it| it.2.left_mapped()));
    for (id, body, survey) in &own {
        // Another routine maps it, and has probably run.
        let is_resident = |it: &VariableId| {
            flow[*it].reach.owner() != Some(*id)
                && left_mapped.contains(it)
                && !survey.left_mapped().contains(it)
        };
        let can_stay = |it: &VariableId| flow[*id].arrays.contains_key(it) && !is_resident(it);
        let arrays = Vec::from_iter(survey.whole.moved.iter().copied().filter(can_stay));
        if !arrays.is_empty() {
            let paths = Paths::new(body);
            Routine::new(flow, *id, &paths, survey, &surveys.visited).place(&arrays, &mut claims);
        }
    }
    claims
}

/// Those of the file's routines that other files may call.
pub fn footprints(flow: &HostFlow) -> Footprints {
    let Some(any) = flow.any_storage else { return Footprints::new() };
    let mut surveys = Surveys::new(flow);
    let footprint = |(id, _): (RoutineId, _)| {
        let name = flow[id].link_name.clone()?;
        let survey = surveys.of(id).filter(|it| !(it.whole.is_open || it.whole.is_lost))?;
        let most = |it: Option<VariableId>| {
            it.and_then(|it| survey.whole.touched.get(&it).copied()).unwrap_or(Claim::Untouched)
        };
        let parameters = flow[id].parameters.iter().copied().map(most).collect();
        let copies = survey.whole.moved.contains(&any);
        Some((name, Footprint { storage: most(Some(any)), parameters, copies }))
    };
    flow.own_routines().filter_map(footprint).collect()
}

struct Routine<'a> {
    flow: &'a HostFlow,
    id: RoutineId,
    paths: &'a Paths<'a>,
    escaped: &'a BTreeSet<VariableId>,
    visited: &'a BTreeSet<VariableId>,
    /// For each node.
    effects: Vec<Option<&'a Effects>>,
    points: Vec<Option<PointId>>,
}

/// The claims that may be in force at a node.
#[derive(Clone, Copy, Default, PartialEq)]
struct Possible(u8);

impl Possible {
    fn only(claim: Claim) -> Self {
        Self(1 << claim as u8)
    }

    fn highest(self) -> Claim {
        let mut raised = [Claim::Untouched, Claim::OnlyRead].into_iter();
        raised.find(|it| self.0 & Self::only(*it).0 != 0).unwrap_or(Claim::Released)
    }
}

impl<'a> Routine<'a> {
    fn new(
        flow: &'a HostFlow,
        id: RoutineId,
        paths: &'a Paths<'a>,
        survey: &'a Survey,
        visited: &'a BTreeSet<VariableId>,
    ) -> Self {
        let steps = || paths.nodes.iter().map(|node| node.step);
        let effects = steps().map(|step| survey.of(step?)).collect();
        let points = steps().map(|step| match step? {
            Flow::Event(Event::Point(point)) if !survey.shunned.contains(point) => Some(*point),
            _ => None,
        });
        let (points, escaped) = (points.collect(), &survey.whole.escaped);
        Self { flow, id, paths, escaped, visited, effects, points }
    }

    fn place(&self, arrays: &[VariableId], claims: &mut Claims) {
        let mut made: BTreeMap<At, BTreeMap<VariableId, Claim>> = BTreeMap::new();
        let mut in_force = BTreeMap::new();
        for &array in arrays {
            in_force.insert(
                array,
                self.follow(array, |at, claim| {
                    made.entry(at).or_default().insert(array, claim);
                }),
            );
        }
        // A claim is made of addresses, so one for another name of the storage lowers it too.
        for &other in self.flow[self.id].arrays.keys() {
            let namesakes = in_force.iter().filter(|it| self.may_overlap(*it.0, other));
            let namesakes = Vec::from_iter(namesakes.map(|it| it.1));
            if namesakes.is_empty() || !self.has_size(other) {
                continue;
            }
            let touch = |at: At| self.effects[at]?.touched.get(&other).copied();
            let most = self.most_at_points(|at| touch(at).unwrap_or(Claim::Untouched));
            for at in (0..most.len()).filter(|at| self.points[*at].is_some()) {
                if namesakes.iter().any(|it| it[at] > most[at]) {
                    let own = in_force.get(&other).map_or(Claim::Released, |it| it[at]);
                    made.entry(at).or_default().entry(other).or_insert(own);
                }
            }
        }
        for (at, here) in made {
            let mut here = Vec::from_iter(here);
            here.sort_by_key(|it| std::cmp::Reverse(it.1));
            claims.extend(self.points[at].map(|point| (point, here)));
        }
    }

    /// Makes the claims for one array, and gives the highest that may be in force after each node.
    fn follow(&self, array: VariableId, mut make: impl FnMut(At, Claim)) -> Vec<Claim> {
        let (paths, nodes) = (self.paths, 0..self.points.len());
        let allowed = Vec::from_iter(nodes.clone().map(|at| self.allowed(at, array)));
        let most = self.most_at_points(|at| allowed[at]);
        let lasts = |at: At| allowed[at] > Claim::Released;
        let moves =
            |at: At| lasts(at) && self.effects[at].is_some_and(|it| it.moved.contains(&array));
        let is_wanted = paths.before(moves, lasts);
        let gains = paths.before(|at| moves(at) && is_wanted[at], |at| self.points[at].is_none());
        let claim = |at: At, before: Possible| match self.points[at] {
            Some(_) if gains[at] && most[at] > Claim::Released => Some(most[at]),
            Some(_) if before.highest() > most[at] && is_wanted[at] => Some(most[at]),
            Some(_) if before.highest() > most[at] => Some(Claim::Released),
            _ => None,
        };

        let mut before = vec![Possible::default(); nodes.len()];
        before[ENTRY] = Possible::only(Claim::Released);
        let mut pending = vec![ENTRY];
        while let Some(at) = pending.pop() {
            let after = claim(at, before[at]).map_or(before[at], Possible::only);
            for &next in &paths.nodes[at].successors {
                if after.0 & !before[next].0 != 0 {
                    before[next].0 |= after.0;
                    pending.push(next);
                }
            }
        }

        let is_set = |at: At| paths.nodes[at].step == Some(&Flow::Sets(array));
        let is_needed = paths.before(|at| !is_set(at) && self.needs(at, array), |at| !is_set(at));
        let mut after = |at: At| {
            // No path that the model knows leads to a point with no claims.
            let new = claim(at, before[at]).filter(|_| before[at] != Possible::default());
            match new.filter(|it| before[at] != Possible::only(*it)) {
                Some(Claim::Released) if !is_needed[at] => make(at, Claim::Discarded),
                Some(new) => make(at, new),
                None => {}
            }
            new.unwrap_or(before[at].highest())
        };
        nodes.map(&mut after).collect()
    }

    /// For each point, the highest claim that holds until the next one.
    fn most_at_points(&self, allowed: impl Fn(At) -> Claim) -> Vec<Claim> {
        let [is_written, is_read] = [Claim::Released, Claim::OnlyRead].map(|claim| {
            self.paths.before(|at| allowed(at) == claim, |at| self.points[at].is_none())
        });
        let most = is_written.into_iter().zip(is_read).map(|it| match it {
            (true, _) => Claim::Released,
            (_, true) => Claim::OnlyRead,
            _ => Claim::Untouched,
        });
        most.collect()
    }

    /// The highest claim that a node does not break.
    fn allowed(&self, at: At, array: VariableId) -> Claim {
        if at == EXIT || self.paths.nodes[at].step == Some(&Flow::Jump) {
            return Claim::Released;
        }
        let Some(effects) = self.effects[at] else { return Claim::Untouched };
        if effects.is_lost || effects.is_open && !self.is_private(array) {
            return Claim::Released;
        }
        let counts =
            |other| other == array || self.may_overlap(array, other) && !self.has_size(other);
        let touches = effects.touched.iter().filter(|it| counts(*it.0));
        touches.map(|it| *it.1).min().unwrap_or(Claim::Untouched)
    }

    /// Whether a node may need the array's value.
    fn needs(&self, at: At, array: VariableId) -> bool {
        if at == EXIT {
            return self.flow[array].reach != Reach::Call(self.id) || self.escaped.contains(&array);
        }
        let is_it = |other: &VariableId| *other == array || self.may_overlap(array, *other);
        self.allowed(at, array) < Claim::Untouched
            || self.effects[at].is_some_and(|it| {
                it.touched.keys().chain(&it.named).any(is_it)
                    || it.launches && !self.is_private(array)
            })
    }

    /// Whether unseen code cannot reach it.
    fn is_private(&self, array: VariableId) -> bool {
        self.flow[array].reach == Reach::Call(self.id)
            && !self.visited.contains(&array)
            && !self.escaped.contains(&array)
    }

    /// Fortran forbids a change of storage that has two names in one call, but old programs pass one
    /// array twice, or pass one that the callee also has from a module.
    fn may_overlap(&self, one: VariableId, other: VariableId) -> bool {
        let reaches = [one, other].map(|it| self.flow[it].reach);
        one != other
            && !reaches.contains(&Reach::Call(self.id))
            && reaches.iter().any(|it| matches!(it, Reach::Caller { .. } | Reach::Anywhere))
    }

    fn has_size(&self, array: VariableId) -> bool {
        self.flow[self.id].arrays.get(&array).is_some_and(|it| it.has_size)
    }
}
