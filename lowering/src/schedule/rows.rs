//! Gives each iteration of a loop kernel a row of threads, its lanes, for the loops inside it.
//!
//! Every lane runs the code between those loops for itself, on its own copies of the variables, and
//! the first lane alone stores what others can see. A row may span many blocks, unless its lanes
//! have to wait for each other or combine a reduction.

use std::collections::BTreeSet;
use std::ops::Range;

use rex_ir::plan::{Rows, StepKind};
use rex_ir::{CopyKind, ListedCopy, LoopControl, Stmt, StmtKind, SymbolId, Work, WorkKind};

use super::chain::{self, Chain};
use super::{Grounds, collapse, cost};
use crate::analysis::Checks;
use crate::analysis::dependence::{Group, LoopId, Question, Touch, Trace, VariableId};
use crate::shape::{self, step};

/// A loop kernel's construct, with the steps of its rows.
pub struct Arranged {
    pub work: Work,
    pub rows: Rows,
    /// The loops that say how many lanes have work, if the host can count them.
    pub guide: Vec<LoopControl>,
    /// The variables whose data the launch has to find apart, or else give each row one lane.
    pub checks: Checks,
    /// The same for integers that it has to find unequal.
    pub unequal: Vec<[SymbolId; 2]>,
    /// See [`cost::Cost`].
    pub sectors: f64,
}

struct Row<'a> {
    grounds: Grounds<'a>,
    trace: &'a Trace<'a>,
    work: &'a Work,
    /// The innermost of the construct's loops.
    id: LoopId,
    chains: Vec<(&'a Stmt, Chain<'a>)>,
    /// The touches of what the lanes share.
    shared: &'a [Group],
    checks: Checks,
    has_barriers: bool,
    reduces: bool,
}

/// `None` if that is not possible, or no gain.
pub fn arrange<'a>(work: &'a Work, grounds: Grounds<'a>) -> Option<Arranged> {
    let trace = grounds.trace;
    let own = collapse::free_loops(work, trace)?;
    let (id, during) = (own.last()?.0, trace.nest(own[0].0));
    let is_plain =
        own.iter().all(|it| (grounds.can_count)(it.1) && trace.has_fixed_bounds(it.0, &during))
            && trace.obstacles(own[0].0).next().is_none()
            && !work.sharing.copies.iter().any(|copy| copy.kind.is_last());
    let (_, body, remarks) = shape::associated_loops(work);
    let (chains, shared, checks) = Default::default();
    let mut row = Row {
        grounds,
        trace,
        work,
        id,
        chains,
        shared,
        checks,
        has_barriers: false,
        reduces: false,
    };
    if !is_plain || !row.has_plain_variables() {
        return None;
    }
    row.chains = chain::choose(body, trace, &|chain| row.accepts(chain));
    let heaviest = cost::heaviest(trace, &row.chains)?.clone();
    row.checks.extend(row.chains.iter().flat_map(|it| &it.1.checks));
    let shared = row.shared_touches();
    row.shared = &shared;
    let mut lowered = row.block(body, false)?;
    trim(&mut lowered);
    row.has_barriers = rex_ir::visit::any_stmt(&lowered, &is_barrier);

    let alone = cost::along(trace, id);
    let in_rows = cost::with_chains(trace, trace.loops[id].touches.clone(), &row.chains);
    let (are_adjacent, share) =
        (cost::is_coalesced(trace, id), in_rows.shared_out / in_rows.accesses);
    let is_worth = match are_adjacent {
        // It gains only if there are too few rows to fill the device.
        true => share >= 0.9 && !row.has_barriers && (!row.reduces || heaviest.is_asked),
        false => share >= 0.5 && in_rows.sectors <= 1.05 * alone.sectors,
    };
    let is_value = |pair: &[SymbolId; 2]| pair.iter().all(|&id| trace.is_given_integer(id));
    let unequal = row.checks.iter().copied().filter(is_value).collect();
    row.checks.retain(|pair| !is_value(pair));
    let guide = Vec::from_iter(heaviest.loops.iter().map(|it| it.1.clone()));
    let is_counted = guide.iter().all(grounds.can_count);
    let mut arranged = Work { body: remarks, ..work.clone() };
    arranged.body.extend(chain::nested(own.iter().map(|it| it.1), lowered, work.span));
    is_worth.then(|| Arranged {
        work: arranged,
        rows: Rows {
            are_together: row.has_barriers || row.reduces,
            are_adjacent,
            are_checked: !row.checks.is_empty(),
        },
        guide: if is_counted { guide } else { Vec::new() },
        checks: row.checks,
        unequal,
        sectors: in_rows.sectors,
    })
}

impl<'a> Row<'a> {
    fn touches(&self, times: Range<usize>) -> &'a [Touch] {
        &self.trace.touches[times]
    }

    /// Whether each thread has a copy of it that is no part of a total.
    fn is_own(&self, id: VariableId) -> bool {
        let variable = &self.trace.variables[id];
        !self.is_total(id)
            && (variable.is_local
                || self.work.sharing.lists(&CopyKind::First, variable.symbol)
                || (self.grounds.is_own)(variable.symbol))
    }

    /// Whether the kernel combines the copies of all its threads.
    fn is_total(&self, id: VariableId) -> bool {
        let variable = &self.trace.variables[id];
        variable.reduced.is_some() && variable.owner == Some(self.id)
    }

    fn is_private(&self, touch: &Touch) -> bool {
        touch.storage.is_direct() && self.is_own(touch.storage.variable)
    }

    /// Totals are only added to, no scalar is shared, and no pointer leads to a thread's own data.
    fn has_plain_variables(&self) -> bool {
        self.touches(self.trace.loops[self.id].touches.clone()).iter().all(|touch| {
            let (id, is_direct) = (touch.storage.variable, touch.storage.is_direct());
            let variable = &self.trace.variables[id];
            match () {
                () if !is_direct => !self.trace.may_be_local(touch),
                () if self.is_total(id) => touch.update == variable.reduced && !touch.is_atomic,
                () if self.is_own(id) => !touch.is_atomic,
                () => {
                    let is_copied = self.work.sharing.has_copy(variable.symbol);
                    let is_scalar = self.trace.unit()[variable.symbol].ty.is_scalar();
                    !touch.writes || (!is_copied && (touch.is_atomic || !is_scalar))
                }
            }
        })
    }

    /// Whether the lanes can run a chain, with nothing that they would have to share.
    fn accepts(&self, chain: &Chain) -> bool {
        let (trace, outermost) = (self.trace, chain.outermost());
        let has_copy = |(&id, kind): (&VariableId, &CopyKind)| match kind {
            CopyKind::Private => self.is_own(id),
            CopyKind::Reduction { .. } => self.is_own(id) || self.is_total(id),
            _ => false,
        };
        let is_counter =
            |touch: &Touch| chain.loops.iter().any(|it| it.1.variable == trace.symbol(touch));
        let leaves_nothing = |touch: &Touch| {
            let id = touch.storage.variable;
            !(touch.writes && self.is_private(touch))
                || trace.is_made_in(id, outermost)
                || chain.copies.contains_key(&id)
                || is_counter(touch)
        };
        let is_combined = |copy: &&ListedCopy| match copy.kind {
            CopyKind::Reduction { .. } => {
                self.is_kernel_total(copy)
                    || copy.item.as_variable().is_some_and(|it| trace.unit().is_plain_scalar(it))
            }
            _ => true,
        };
        chain.copies.iter().all(has_copy)
            && chain.listed.iter().all(is_combined)
            && self.touches(trace.loops[outermost].touches.clone()).iter().all(leaves_nothing)
    }

    fn is_kernel_total(&self, copy: &ListedCopy) -> bool {
        let is_it = |(id, variable): (usize, &crate::analysis::dependence::Variable)| {
            Some(variable.symbol) == copy.item.root() && self.is_total(id)
        };
        let mut listed =
            copy.item.root().into_iter().flat_map(|it| self.work.sharing.copies_of(it));
        self.trace.variables.iter().enumerate().any(is_it) && listed.any(|it| it.kind == copy.kind)
    }

    /// The code of a row. It `repeats` if it stands in a sequential loop there.
    fn block(&mut self, body: &'a [Stmt], repeats: bool) -> Option<Vec<Stmt>> {
        let mut lowered: Vec<Stmt> = Vec::new();
        for stmt in body {
            let times = self.trace.times(stmt);
            let holds_chain = self.chains.iter().any(|it| {
                let inner = self.trace.times(it.0);
                times.start <= inner.start && inner.end <= times.end
            });
            let piece = match chain::at(&self.chains, stmt).cloned() {
                Some(chain) => self.lanes(stmt, &chain)?,
                // Every lane would say it, or one would stop while the others go on.
                None if !holds_chain && self.has_effects(stmt) => return None,
                None if !holds_chain && !self.stores(times.clone()) => {
                    lowered.push(stmt.clone());
                    continue;
                }
                None if !holds_chain && self.may_guard(stmt) => {
                    step(StepKind::FirstLane, vec![stmt.clone()], stmt.span)
                }
                None => {
                    lowered.push(self.around(stmt, repeats)?);
                    continue;
                }
            };
            let [before, after] = self.meetings(stmt, repeats);
            let barrier = || step(StepKind::RowBarrier, Vec::new(), stmt.span);
            let code = lowered.iter().rposition(|it| !shape::is_remark(it));
            if before && !code.is_some_and(|at| is_barrier(&lowered[at])) {
                lowered.insert(code.map_or(0, |at| at + 1), barrier());
            }
            lowered.push(piece);
            lowered.extend(after.then(barrier));
        }
        Some(lowered)
    }

    fn has_effects(&self, stmt: &Stmt) -> bool {
        let uses = self.trace.analysis().body(std::slice::from_ref(stmt));
        uses.has_effects || (uses.may_stop && self.stores(self.trace.times(stmt)))
    }

    /// Whether some touches write what is not the thread's own.
    fn stores(&self, times: Range<usize>) -> bool {
        self.touches(times).iter().any(|touch| touch.writes && !self.is_private(touch))
    }

    /// Whether the other lanes can do without a statement.
    fn may_guard(&self, stmt: &Stmt) -> bool {
        let times = self.trace.times(stmt);
        let is_seen = |touch: &Touch| {
            touch.writes
                && self.is_private(touch)
                && self.trace.is_read_outside(
                    touch.storage.variable,
                    times.clone(),
                    self.trace.loop_around(&times),
                )
        };
        shape::declared(stmt).is_none()
            && !shape::has_open_jump(stmt)
            && !self.touches(times.clone()).iter().any(is_seen)
    }

    /// A statement that every lane passes through, for those inside it.
    fn around(&mut self, stmt: &'a Stmt, repeats: bool) -> Option<Stmt> {
        let inner =
            Vec::from_iter(stmt.blocks().into_iter().flatten().map(|it| self.trace.times(it)));
        let mut own =
            self.trace.times(stmt).filter(|time| !inner.iter().any(|it| it.contains(time)));
        if shape::as_work(stmt).is_some() || own.any(|time| self.stores(time..time + 1)) {
            return None;
        }
        let repeats = repeats || matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::While { .. });
        let mut lowered = stmt.clone();
        for (block, source) in lowered.blocks_mut().into_iter().zip(stmt.blocks()) {
            *block = self.block(source, repeats)?;
        }
        Some(lowered)
    }

    fn lanes(&mut self, stmt: &Stmt, chain: &Chain) -> Option<Stmt> {
        // A reduction that a construct lists ends with a store after its loop.
        let after = self.trace.loops[chain.outermost()].touches.end..self.trace.times(stmt).end;
        let is_shared = |touch: &Touch| {
            touch.writes && !self.is_private(touch) && !self.is_total(touch.storage.variable)
        };
        let totals = BTreeSet::from_iter(
            (self.touches(self.trace.times(stmt)).iter())
                .filter(|touch| self.is_total(touch.storage.variable))
                .map(|touch| self.trace.symbol(touch)),
        );
        if self.touches(after).iter().any(is_shared) {
            return None;
        }
        let mut work = chain.work(self.trace);
        work.sharing.copies.retain(|copy| {
            let is_total = copy.item.root().is_some_and(|it| totals.contains(&it));
            // Each lane has its own already.
            let is_own = copy.kind == CopyKind::Private && !chain.listed.contains(&copy);
            !(is_own || (is_total && copy.kind != CopyKind::Private))
        });
        let is_reduction = |copy: &&ListedCopy| matches!(copy.kind, CopyKind::Reduction { .. });
        for copy in work.sharing.copies.iter().filter(is_reduction) {
            copy.item.as_variable().filter(|it| self.trace.unit().is_plain_scalar(*it))?;
            self.reduces = true;
        }
        if let WorkKind::Loops(nest) = &mut work.kind {
            nest.over_lanes = true;
        }
        Some(Stmt::new(StmtKind::Work(Box::new(work)), stmt.span))
    }

    fn shared_touches(&self) -> Vec<Group> {
        let trace = self.trace;
        let is_shared = |time: &usize| {
            let touch = &trace.touches[*time];
            !self.is_private(touch) && !self.is_total(touch.storage.variable)
        };
        let lanes = |time| {
            self.lanes_at(time).map(|ids| Vec::from_iter(ids.into_iter().map(|id| trace.depth(id))))
        };
        trace.groups(
            trace.loops[self.id].touches.clone().filter(is_shared),
            &self.inner_loops(),
            lanes,
        )
    }

    fn inner_loops(&self) -> Range<LoopId> {
        self.id + 1..self.trace.nest(self.id).end
    }

    /// The loops of the chain that runs at some time.
    fn lanes_at(&self, time: usize) -> Option<Vec<LoopId>> {
        let next = self.chains.partition_point(|it| self.trace.times(it.0).end <= time);
        let holder = self.chains.get(next).filter(|it| self.trace.times(it.0).contains(&time));
        holder.map(|it| it.1.ids().collect())
    }

    /// Whether another lane may use what a statement stores, before it and after it.
    fn meetings(&mut self, stmt: &Stmt, repeats: bool) -> [bool; 2] {
        let (trace, times, shared) = (self.trace, self.trace.times(stmt), self.shared);
        let split = |group: &'a Group| {
            let [start, end] =
                [times.start, times.end].map(|it| group.times.partition_point(|time| *time < it));
            (
                [&group.times[..if repeats { end } else { start }], &group.times[end..]],
                &group.times[start..end],
            )
        };
        let at = |time: usize| (time, &trace.touches[time]);
        let outline = |group: &'a Group| (group.times[0], &group.outline);
        let mut meets = [false; 2];
        for ours in shared.iter().filter(|it| it.outline.writes && !split(it).1.is_empty()) {
            for theirs in shared {
                let (sides, writes) = (split(theirs).0, split(ours).1);
                for (meets, others) in meets.iter_mut().zip(sides).filter(|it| !it.1.is_empty()) {
                    let mut pairs =
                        writes.iter().flat_map(|a| others.iter().map(|b| [*a, *b].map(at)));
                    *meets = *meets
                        || !(self.are_on_one_lane([ours, theirs].map(outline))
                            || pairs.all(|pair| self.are_on_one_lane(pair)));
                }
            }
        }
        if repeats { [meets.contains(&true); 2] } else { meets }
    }

    /// Whether two touches, each with its time, reach the same storage only from the same lane.
    fn are_on_one_lane(&mut self, pair: [(usize, &Touch); 2]) -> bool {
        let (trace, touches) = (self.trace, pair.map(|it| it.1));
        let [one, other] = pair.map(|it| self.lanes_at(it.0));
        // Outside the chains, only the first lane writes.
        let are_first = one.is_none() && other.is_none() && touches.iter().all(|it| it.writes);
        if are_first || trace.commute(touches[0], touches[1]) {
            return true;
        }
        let during = self.inner_loops();
        let ask =
            |same_pass| trace.keeps_apart(touches, &Question { during: during.clone(), same_pass });
        let by_counters = || {
            let (one, other) = one.zip(other).filter(|it| it.0.len() == it.1.len())?;
            let pairs = one.into_iter().zip(other).map(|(one, other)| [one, other]);
            let pinned = |pair| trace.count_alike(pair, &during).then(|| ask(Some(pair))).flatten();
            let is_plain = !touches.iter().any(|touch| touch.is_bound);
            pairs.map(pinned).collect::<Option<Vec<_>>>().filter(|_| is_plain)
        };
        let checks = ask(None).map(|checks| vec![checks]).or_else(by_counters);
        checks.map(|checks| self.checks.extend(checks.into_iter().flatten())).is_some()
    }
}

fn is_barrier(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Step(step) if step.kind == StepKind::RowBarrier)
}

/// Drops the barriers at both ends of a row, as other rows are independent of it.
fn trim(body: &mut Vec<Stmt>) {
    body.pop_if(|last| is_barrier(last));
    if body.first().is_some_and(is_barrier) {
        body.remove(0);
    }
}
