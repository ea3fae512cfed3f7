//! Asks the scheduler for the best arrangement that a region's launch allows.

use rex_ir::plan::{Scheme, Spread};
use rex_ir::{Expr, LoopControl, SymbolId, Team, Work, WorkKind};

use super::copies::Copies;
use super::geometry::Host;
use super::scheme::{Grounds, Schedule};
use crate::analysis::Memory;
use crate::analysis::dependence::Trace;
use crate::device::scan;
use crate::schedule::{self, collapse, rows, team};
use crate::shape;

pub struct Nests<'a> {
    pub grounds: &'a Grounds<'a>,
    pub host: &'a Host<'a>,
    pub memory: &'a Memory<'a>,
}

impl Nests<'_> {
    /// For a schedule that has its scheme. `trace` is of `work`, which is a copy of its code.
    pub fn arrange(&self, schedule: &mut Schedule, work: &Work, mut trace: Trace) {
        trace.compares_values = true;
        if scan::items(&schedule.work).next().is_some() {
            return;
        }
        if schedule.scheme == Scheme::Loop {
            let is_open = |team: &Team| team.threads.is_none() && team.condition.is_none();
            let may_have_teams = schedule.work.team.as_ref().is_some_and(is_open)
                && schedule.launch.league
                && schedule.launch.num_teams.is_none();
            self.on_grid(schedule, work, &trace, may_have_teams);
        } else if let Some(spread) = self.without_teams(schedule) {
            *schedule = spread;
        } else {
            schedule.work = self.asking(work, &trace, |grounds| team::arrange(work, grounds));
        }
    }

    fn trace<'w>(&'w self, work: &'w Work) -> Trace<'w> {
        let mut trace = Trace::of(work, self.memory, self.grounds.analysis);
        trace.compares_values = true;
        trace
    }

    fn asking<T>(&self, work: &Work, trace: &Trace, ask: impl FnOnce(schedule::Grounds) -> T) -> T {
        let Grounds { analysis, rules, iteration, .. } = self.grounds;
        let is_loop_kernel = work.is_over_teams() && work.is_over_threads();
        let is_own = |id: SymbolId| {
            is_loop_kernel
                && rules.is_copied(id)
                && analysis.unit[id].ty.is_scalar()
                && iteration.among_threads(id) == Copies::Separate
        };
        let can_count = |control: &LoopControl| self.host.can_always_count(control);
        ask(schedule::Grounds { trace, is_own: &is_own, can_count: &can_count })
    }

    /// Says whether a loop kernel's inner loops now use the grid.
    fn on_grid(
        &self,
        schedule: &mut Schedule,
        work: &Work,
        trace: &Trace,
        may_have_teams: bool,
    ) -> bool {
        let Grounds { rules, iteration, .. } = self.grounds;
        let carries = iteration.keeps_state(&schedule.work.sharing, |id| rules.is_copied(id));
        let may_reorder = !(carries || may_be_alone(schedule));
        let depth = |it: &Work| it.loops().map(|it| it.depth);
        let collapsed =
            self.asking(work, trace, |grounds| collapse::arrange(work, may_reorder, grounds));
        let is_deeper = collapsed.as_ref().is_some_and(|it| depth(it) > depth(work));
        let (in_rows, in_teams) = {
            let again = collapsed.as_ref().map(|it| (it, self.trace(it)));
            let (work, trace) = again.as_ref().map_or((work, trace), |it| (it.0, &it.1));
            let in_teams = may_have_teams.then(|| team::sectors(work, trace)).flatten();
            (self.asking(work, trace, |grounds| rows::arrange(work, grounds)), in_teams)
        };
        if let Some(collapsed) = collapsed {
            schedule.work = collapsed;
        }
        // Rows need no shared memory, and suit short loops too.
        match in_rows.filter(|rows| in_teams.is_none_or(|teams| teams >= 0.8 * rows.sectors)) {
            Some(arranged) => {
                (schedule.work, schedule.checks) = (arranged.work, arranged.checks);
                schedule.unequal = arranged.unequal;
                (schedule.rows, schedule.guide) = (Some(arranged.rows), arranged.guide);
            }
            None if in_teams.is_some() => self.give_teams(schedule),
            None => return is_deeper,
        }
        true
    }

    /// Gives each iteration of a loop kernel a team.
    fn give_teams(&self, schedule: &mut Schedule) {
        let work = &mut schedule.work;
        (work.team, work.starts_teams, work.waits) = (None, true, false);
        if let WorkKind::Loops(nest) = &mut work.kind {
            nest.over_threads = false;
        }
        (schedule.scheme, schedule.spread) = (Scheme::Spmd, None);
        let work = &schedule.work;
        let arranged = self.asking(work, &self.trace(work), |grounds| team::arrange(work, grounds));
        schedule.work = arranged;
    }

    /// A loop kernel in the place of teams whose threads never wait for each other.
    fn without_teams(&self, schedule: &Schedule) -> Option<Schedule> {
        let launch = &schedule.launch;
        let scans = shape::contains(&schedule.work.body, |work| scan::items(work).next().is_some());
        if scans
            || launch.num_teams.is_some()
            || launch.thread_limit.is_some()
            || launch.teams_if.is_some()
        {
            return None;
        }
        let mut plain = Schedule { work: team::without_teams(&schedule.work)?, ..schedule.clone() };
        plain.choose_scheme(self.grounds, |team| *team == Team::default());
        let work = plain.work.clone();
        let is_spread = plain.spread == Some(Spread::Teams)
            && self.on_grid(&mut plain, &work, &self.trace(&work), false);
        let is_apart = plain
            .rows
            .is_none_or(|rows| !rows.are_together && !rows.are_checked && !plain.guide.is_empty());
        let is_left = shape::contains(&plain.work.body, |work| {
            work.loops().is_some_and(|it| {
                !it.over_lanes && it.iterations == rex_ir::Iterations::Independent
            })
        });
        (is_spread && is_apart && plain.unequal.is_empty() && !is_left).then_some(plain)
    }
}

/// Whether the program's clauses, or an overlap, may ask for one thread, which runs the iterations in order.
pub fn may_be_alone(schedule: &Schedule) -> bool {
    let (launch, team) = (&schedule.launch, schedule.work.team.clone().unwrap_or_default());
    let may_be_one = |count: &Expr| count.as_integer().is_none_or(|count| count <= 1);
    let has_one_team = !launch.league
        || schedule.spread == Some(Spread::Threads)
        || launch.teams_if.is_some()
        || launch.num_teams.iter().any(may_be_one);
    let has_one_thread = schedule.spread == Some(Spread::Teams)
        || team.condition.is_some()
        || team.threads.iter().chain(&launch.thread_limit).any(may_be_one);
    (has_one_team && has_one_thread) || !launch.setting.checks.is_empty()
}
