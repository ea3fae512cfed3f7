//! Picks the cheapest scheme that is right for a compute region.

use rex_ir::plan::{Contract, Rows, Scheme, Spread};
use rex_ir::{
    CopyKind, Iterations, ListedCopy, LoopControl, LoopNest, Runners, SymbolId, Team, Work,
    WorkKind,
};

use super::copies::{Copies, Iteration};
use super::rules::Rules;
use crate::analysis::{Analysis, Checks, FirstUse};
use crate::offload::{Compute, Launch};
use crate::{device, shape};

/// A compute region, as its kernel will run it.
#[derive(Clone)]
pub struct Schedule {
    pub scheme: Scheme,
    pub spread: Option<Spread>,
    pub launch: Launch,
    pub work: Work,
    pub rows: Option<Rows>,
    /// The inner loops that say how many lanes of a row have work.
    pub guide: Vec<LoopControl>,
    /// What the launch has to check, for a row to have several lanes.
    pub checks: Checks,
    pub unequal: Vec<[SymbolId; 2]>,
}

/// What the choice of a scheme rests on.
pub struct Grounds<'a> {
    pub analysis: &'a Analysis<'a>,
    pub rules: &'a Rules<'a>,
    pub iteration: &'a Iteration<'a>,
    /// That of a hand-tuned kernel, which may rule out what would be cheaper.
    pub contract: Option<&'a Contract>,
}

impl Schedule {
    pub fn new(Compute { launch, mut work }: Compute, iteration: &Iteration) -> Self {
        if work.only_copies() {
            work.sharing.copies.retain(|copy| match copy.kind {
                // The launch makes these.
                CopyKind::First => shape::is_pointed_section(&copy.item, iteration.unit()),
                // A private copy that threads synchronise on must be one for all teams.
                _ => copy.item.root().is_none_or(|id| iteration.among_teams(id) != Copies::One),
            });
        }
        let (spread, rows, guide, checks, unequal) = Default::default();
        Self { scheme: Scheme::Spmd, spread, launch, work, rows, guide, checks, unequal }
    }

    /// Makes it a loop kernel if it can be one. Its block is then the team, so the host must
    /// know what size that team asks for.
    pub fn choose_scheme(&mut self, grounds: &Grounds, knows_size: impl Fn(&Team) -> bool) {
        if grounds.contract.is_some_and(|contract| contract.scheme == Scheme::Spmd) {
            return;
        }
        let Some(mut merged) = one_loop(&self.work, grounds) else { return };
        let Some(nest) = merged.loops() else { return };
        let spread = match (merged.starts_teams, nest.over_teams, &merged.team, nest.over_threads) {
            (true, true, Some(_), true) => None,
            (true, true, None, false) if self.may_spread_teams(&merged, nest, grounds) => {
                Some(Spread::Teams)
            }
            (false, false, Some(team), true) if !self.launch.league => {
                self.may_spread_threads(&merged, team, grounds).then_some(Spread::Threads)
            }
            _ => return,
        };
        merged.kind = WorkKind::Loops(Box::new(LoopNest {
            over_teams: true,
            over_threads: true,
            ..nest.clone()
        }));
        merged.starts_teams = false;
        if knows_size(merged.team.get_or_insert_default()) {
            (self.scheme, self.work, self.spread) = (Scheme::Loop, merged, spread);
            self.launch.league |= spread.is_some();
        }
    }

    /// Whether the program itself says how many teams or threads it wants.
    pub fn is_limited(&self) -> bool {
        let Launch { num_teams, thread_limit, teams_if, is_serial, .. } = &self.launch;
        let is_sized = |work: &Work| work.team.as_ref().is_some_and(|it| it.threads.is_some());
        [num_teams, thread_limit, teams_if].into_iter().any(Option::is_some)
            || *is_serial
            || is_sized(&self.work)
            || shape::contains(&self.work.body, is_sized)
    }

    /// Teams cannot wait for each other, so little tells a thread from a team of one. A copy that
    /// is carried from one iteration to the next can count them.
    fn may_spread_teams(&self, merged: &Work, nest: &LoopNest, grounds: &Grounds) -> bool {
        let is_limited = self.launch.num_teams.is_some() || self.launch.teams_if.is_some();
        let most = if is_limited { FirstUse::Handed } else { FirstUse::Either };
        let is_carried = |(id, first): (SymbolId, FirstUse)| {
            let is_copy = merged.sharing.lists(&CopyKind::First, id)
                || (grounds.rules.is_copied(id) && !merged.sharing.has_copy(id));
            is_copy && first > most && grounds.iteration.among_teams(id) == Copies::Separate
        };
        may_spread(merged, grounds)
            && nest.team_chunk.is_none()
            && (!is_limited || nest.iterations == Iterations::Independent)
            && !shape::contains(&merged.body, |work| work.team.is_some())
            && !grounds.iteration.carried().any(is_carried)
    }

    /// One team is the rule, but iterations that set no limit cannot tell it from many.
    fn may_spread_threads(&self, merged: &Work, team: &Team, grounds: &Grounds) -> bool {
        let scans_array = device::scan::items(merged).any(|it| {
            let ty = it.item.as_variable().map(|id| &grounds.analysis.unit[id].ty);
            ty.is_none_or(|ty| ty != ty.element())
        });
        may_spread(merged, grounds)
            && !scans_array
            && team.threads.is_none()
            && self.launch.thread_limit.is_none()
    }
}

/// Whether a loop may run on more threads than its construct has.
fn may_spread(merged: &Work, grounds: &Grounds) -> bool {
    let Grounds { analysis, contract, .. } = grounds;
    analysis.options.optimize
        && contract.is_none_or(|contract| contract.spread.is_some())
        && !analysis.body(&merged.body).observes_geometry()
}

/// The region as one loop construct, if it does no more than one, and threads can share it out.
fn one_loop(work: &Work, grounds: &Grounds) -> Option<Work> {
    let mut merged = work.clone();
    let mut remarks = Vec::new();
    while merged.loops().is_none() {
        let inner = shape::as_work(shape::sole(&merged.body, &mut remarks)?)?.clone();
        // Copies of the outer constructs become each thread's own.
        let is_shared = |copy: &ListedCopy| {
            let id = copy.item.root().filter(|id| !inner.sharing.has_copy(*id));
            id.is_some_and(|id| match copy.kind {
                CopyKind::Reduction { .. } => grounds.iteration.among_teams(id) != Copies::Separate,
                _ => grounds.iteration.among_threads(id) != Copies::Separate,
            })
        };
        if merged.sharing.copies.iter().any(is_shared) {
            return None;
        }
        merged = combine(merged, inner)?;
    }
    let carries = |copy: &ListedCopy| match copy.kind {
        CopyKind::Linear(_) => true,
        CopyKind::Last { .. } => {
            copy.item.root().is_some_and(|id| merged.sharing.lists(&CopyKind::First, id))
        }
        _ => false,
    };
    let in_order = merged.loops()?.iterations == Iterations::InTurns
        || !device::copies_in_order(&merged, grounds.analysis).is_empty()
        || merged.sharing.copies.iter().any(carries);
    if in_order || merged.is_task || merged.runners != Runners::All {
        return None;
    }
    merged.body.splice(0..0, remarks);
    Some(merged)
}

/// Two constructs as one, if the outer only starts what the inner does not, and no variable gets
/// two different kinds of copy.
fn combine(outer: Work, mut inner: Work) -> Option<Work> {
    let starts_again = (outer.starts_teams && inner.starts_teams)
        || (outer.team.is_some() && inner.is_team_wide());
    let copies_unlisted = outer.sharing.copies_unlisted()
        || (inner.sharing.copies_unlisted() && !outer.only_copies());
    let differs = |copy: &ListedCopy| {
        let mut again = inner.sharing.copies.iter().filter(|it| it.item.root() == copy.item.root());
        again.any(|it| it.kind != copy.kind || it.item.spelling != copy.item.spelling)
    };
    if !outer.only_starts()
        || starts_again
        || copies_unlisted
        || outer.sharing.copies.iter().any(differs)
    {
        return None;
    }
    inner.starts_teams |= outer.starts_teams;
    inner.team = outer.team.or(inner.team);
    inner.is_refused |= outer.is_refused;
    // A later copy of the same variable replaces the outer one.
    inner.sharing.copies.splice(0..0, outer.sharing.copies);
    inner.sharing.shared.extend(outer.sharing.shared);
    inner.sharing.unlisted = outer.sharing.unlisted.or(inner.sharing.unlisted);
    Some(inner)
}
