//! Whether the iterations of a loop may run at once, and what copies they then need.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rex_ir::directives::Operator;
use rex_ir::{CopyKind, Iterations, Language, LoopTest, SymbolId, Type};

use super::{Cause, LoopId, Obstacle, Question, Touch, Trace, UNTRACED, VariableId};
use crate::analysis::{Checks, Place};

/// No more pairs of touches are compared for one loop.
const MOST_PAIRS: usize = 4_000_000;

/// So many are compared sooner than they are sorted into groups.
const FEW_PAIRS: usize = 1000;

/// What independent iterations need. A construct that has the loop adds the copies that it lists.
#[derive(Clone, Debug, Default)]
pub struct Freedom {
    /// Each is `Private`, `Last` or a `Reduction`.
    pub copies: BTreeMap<VariableId, CopyKind>,
    pub checks: Checks,
}

impl Trace<'_> {
    /// Whether the program says that no iteration writes an element that another uses.
    pub fn is_promised(&self, id: LoopId) -> bool {
        let repetition = &self.loops[id];
        let asked = repetition.work.and_then(|work| work.loops());
        asked.is_some_and(|asked| asked.iterations == Iterations::Independent)
            || repetition.source.is_some_and(|nest| nest.promise.is_independent)
    }

    pub fn freedom(&self, id: LoopId) -> Result<Freedom, Obstacle> {
        let repetition = &self.loops[id];
        let here = |cause| Obstacle { span: repetition.span, cause };
        let (Some(_), Some(counter)) = (repetition.source, &repetition.counter) else {
            return Err(here(Cause::Jump));
        };
        if let Some(obstacle) = self.obstacles(id).next() {
            return Err(obstacle.clone());
        }
        if !counter.counts {
            return Err(here(Cause::Uncounted));
        }
        if let Some(span) = repetition.exit {
            return Err(Obstacle { span, cause: Cause::Jump });
        }
        if let Some(variable) = counter.variable.filter(|_| !self.has_own_counter(id)) {
            return Err(here(Cause::Kept(self.variables[variable].symbol)));
        }
        let mut bounds =
            self.touches[repetition.touches.clone()].iter().take_while(|it| it.is_bound);
        if let Some(touch) = bounds.find(|it| Some(it.storage.variable) == counter.variable) {
            return Err(here(Cause::Dependence(self.name(touch))));
        }
        self.check_listed_copies(id)?;

        let mut by_variable: BTreeMap<_, Vec<&Touch>> = BTreeMap::new();
        for touch in &self.touches[repetition.touches.clone()] {
            let (variable, is_direct) = (touch.storage.variable, touch.storage.is_direct());
            let is_counter = Some(variable) == counter.variable;
            if !(is_direct && (is_counter || self.is_made_in(variable, id))) {
                by_variable.entry((variable, is_direct)).or_default().push(touch);
            }
        }
        let (mut freedom, mut shared) = (Freedom::default(), Vec::<&[&Touch]>::new());
        for (&(variable, is_direct), touches) in &by_variable {
            let Err(obstacle) = self.conflict(id, touches, touches, &mut freedom.checks) else {
                shared.push(touches);
                continue;
            };
            let copy = self.copy(id, variable, touches, obstacle.clone())?;
            let has_other_names = || {
                let others = by_variable.iter().filter(|it| *it.0 != (variable, true));
                others.flat_map(|it| it.1).any(|other| {
                    let question = Question { during: self.nest(id), same_pass: None };
                    self.keeps_apart([touches[0], other], &question) != Some(Checks::new())
                })
            };
            if !is_direct || self.variables[variable].has_alias || has_other_names() {
                return Err(obstacle);
            }
            freedom.copies.insert(variable, copy);
        }
        for (at, one) in shared.iter().enumerate() {
            for other in &shared[at + 1..] {
                self.conflict(id, one, other, &mut freedom.checks)?;
            }
        }
        Ok(freedom)
    }

    /// The reductions that a loop's construct lists are no touches inside it.
    fn check_listed_copies(&self, id: LoopId) -> Result<(), Obstacle> {
        let Some(work) = self.loops[id].work.filter(|work| !work.is_over_threads()) else {
            return Ok(());
        };
        for copy in &work.sharing.copies {
            if let (CopyKind::Reduction { operator, .. }, Some(symbol)) =
                (&copy.kind, copy.item.root())
                && self.analysis.options.keeps_order
                && rounds(&super::updates::combining(operator), &copy.item.ty)
            {
                return Err(Obstacle { span: copy.span, cause: Cause::Sum(symbol) });
            }
        }
        Ok(())
    }

    /// Compares the touches of two variables, or those of one among themselves.
    fn conflict(
        &self,
        id: LoopId,
        ours: &[&Touch],
        theirs: &[&Touch],
        checks: &mut Checks,
    ) -> Result<(), Obstacle> {
        let distinct = |touches: &[&'_ Touch]| -> Vec<usize> {
            let mut seen = BTreeSet::new();
            let is_new = |at: &usize| {
                let it = touches[*at];
                seen.insert((&it.storage, it.writes, it.is_bound, it.is_atomic.then_some(*at)))
            };
            (0..touches.len()).filter(is_new).collect()
        };
        if !ours.iter().chain(theirs).any(|touch| touch.writes) || self.are_strangers(ours, theirs)
        {
            return Ok(());
        }
        let question = Question { during: self.nest(id), same_pass: Some([id, id]) };
        let (left, right) = (distinct(ours), distinct(theirs));
        if left.len() * right.len() > FEW_PAIRS
            && self.are_outlines_apart(id, [ours, theirs], &question)
        {
            return Ok(());
        }
        if left.len() * right.len() > MOST_PAIRS {
            return Err(Obstacle { span: self.loops[id].span, cause: Cause::Unfollowed });
        }
        for (one, other) in left.iter().flat_map(|a| right.iter().map(|b| (ours[*a], theirs[*b]))) {
            let commute = || self.commute(one, other) && !self.is_own_sum(id, one);
            if !(one.writes || other.writes) || commute() {
                continue;
            }
            let levels =
                || self.levels([one, other], &question.during).filter(|_| self.compares_values);
            match self.keeps_apart([one, other], &question).or_else(|| Some([levels()?].into())) {
                Some(needed) if needed.is_empty() => {}
                _ if self.is_promised(id) && self.is_covered_by_promise(id, one, other) => {}
                Some(needed) if !self.may_move_limit(id, [one, other]) => checks.extend(needed),
                _ => {
                    let [a, b] = [one, other].map(|it| self.name(it));
                    let is_one = a == b && one.storage.target() == other.storage.target();
                    let cause = if is_one { Cause::Dependence(a) } else { Cause::Overlap(a, b) };
                    return Err(Obstacle {
                        span: if one.writes { one.span } else { other.span },
                        cause,
                    });
                }
            }
        }
        Ok(())
    }

    /// Whether the groups of two variables' touches in a loop show that none can meet.
    fn are_outlines_apart(&self, id: LoopId, touches: [&[&Touch]; 2], question: &Question) -> bool {
        let [ours, theirs] = touches.map(|own| {
            let key = |it: &Touch| (it.storage.variable, it.storage.is_direct());
            let times =
                self.loops[id].touches.clone().filter(|at| key(&self.touches[*at]) == key(own[0]));
            self.groups(times, &question.during, |_| ())
        });
        let are_apart = |pair: [&Touch; 2]| {
            !pair.iter().any(|it| it.writes)
                || self.keeps_apart(pair, question) == Some(Checks::new())
        };
        ours.len() * theirs.len() <= MOST_PAIRS
            && ours.iter().all(|one| theirs.iter().all(|it| are_apart([&one.outline, &it.outline])))
    }

    /// Its variable and components, without subscripts.
    pub fn name(&self, touch: &Touch) -> String {
        let unit = self.unit();
        let fields = touch.storage.path.fields.iter();
        let fields = fields.filter_map(|&(record, at)| Some(&*unit[record].fields.get(at)?.name));
        let names = Vec::from_iter([&*unit[self.symbol(touch)].name].into_iter().chain(fields));
        names.join(if matches!(unit.language, Language::Fortran(_)) { "%" } else { "." })
    }

    pub fn symbol(&self, touch: &Touch) -> SymbolId {
        self.variables[touch.storage.variable].symbol
    }

    /// A plain `for` reads its limit before each pass. Even one thread that runs it in the place of
    /// many, after a check has failed, would read it only once.
    fn may_move_limit(&self, id: LoopId, touches: [&Touch; 2]) -> bool {
        let repetition = &self.loops[id];
        let is_for = repetition.source.is_some_and(|it| it.control.test != LoopTest::Through);
        is_for
            && repetition.work.is_none()
            && touches.iter().any(|it| it.is_bound && it.inside == repetition.parent)
            && !touches[0].storage.has_other_kind(&touches[1].storage)
    }

    /// Atomic updates by one operator may happen in any order.
    pub fn commute(&self, one: &Touch, other: &Touch) -> bool {
        let ty = &self.analysis.unit[self.symbol(one)].ty;
        let is_ordered = self.analysis.options.keeps_order
            && one.update.as_ref().is_some_and(|operator| rounds(operator, ty));
        one.is_atomic && other.is_atomic && one.update == other.update && !is_ordered
    }

    /// Whether a plain loop adds, with rounding, to one element that a loop around it selects. The
    /// source fixes the order of that sum, and threads would only queue for the element.
    fn is_own_sum(&self, id: LoopId, touch: &Touch) -> bool {
        let ty = &self.analysis.unit[self.symbol(touch)].ty;
        let moves_in = |id| {
            let mut atoms = touch.storage.values().flat_map(|value| value.atoms());
            atoms.any(|atom| self.atoms[atom.0].varies.contains(&id))
        };
        let mut around = std::iter::successors(self.loops[id].parent, |it| self.loops[*it].parent);
        touch.update.as_ref().is_some_and(|operator| rounds(operator, ty))
            && self.loops[id].work.is_none()
            && !self.is_promised(id)
            && !moves_in(id)
            && around.any(moves_in)
    }

    /// Programs leave their temporaries out of such a promise. Those are written and then read, with
    /// subscripts that do not come from the counter.
    fn is_covered_by_promise(&self, id: LoopId, one: &Touch, other: &Touch) -> bool {
        let is_read_back = |write: &Touch| {
            let inside = self.touches[self.loops[id].touches.clone()].iter();
            let mut later = inside.skip_while(|it| !std::ptr::eq(*it, write));
            later.any(|it| !it.writes && it.storage.path == write.storage.path)
        };
        let counter = self.loops[id].counter.as_ref().map(|it| it.atom);
        let moves = |touch: &Touch| {
            touch.storage.values().flat_map(|value| value.atoms()).any(|atom| {
                let varies = &self.atoms[atom.0].varies;
                let is_traced = Some(atom) == counter || !varies.contains(&UNTRACED);
                varies.contains(&id) && (is_traced || !is_read_back(touch))
            })
        };
        !(one.is_bound || other.is_bound)
            && [one, other].into_iter().all(|it| !it.writes || moves(it))
    }

    /// The copy that ends the conflicts on a variable.
    fn copy(
        &self,
        id: LoopId,
        variable: VariableId,
        touches: &[&Touch],
        conflict: Obstacle,
    ) -> Result<CopyKind, Obstacle> {
        let (repetition, own) = (&self.loops[id], &self.variables[variable]);
        let ty = &self.analysis.unit[own.symbol].ty;
        let because = |cause| Err(Obstacle { cause, ..conflict.clone() });
        if let Some(operator) = &touches[0].update
            && touches.iter().all(|it| it.update == touches[0].update && !it.is_atomic)
            && (own.reduced.as_ref() == Some(operator) || (own.is_followed && ty.is_scalar()))
            && (own.reduced.is_some() || !(own.drops_nan && own.may_be_nan))
        {
            let is_listed = |id: LoopId| self.loops[id].unordered.contains(&variable);
            let is_shared_out = own.reduced.is_some()
                && own
                    .owner
                    .and_then(|id| self.loops[id].work)
                    .is_none_or(|it| it.is_over_teams() || it.is_over_threads());
            let is_free =
                own.reduced.as_ref() == Some(operator) || self.around(Some(id)).any(is_listed);
            let may_reorder = is_free && (is_shared_out || !self.analysis.options.keeps_order);
            return match rounds(operator, ty) && !may_reorder {
                true => because(Cause::Sum(own.symbol)),
                false => Ok(CopyKind::Reduction { operator: operator.clone(), scan: false }),
            };
        }
        let start = repetition.touches.start;
        let mut reads = self.reads(variable).filter(|time| repetition.touches.contains(time));
        let is_copyable = own.is_followed
            || (own.is_local
                && own.reduced.is_none()
                && !(self.analysis.unit.holds_addresses(ty)
                    || self.memory.may_keep_address(own.symbol)));
        if !is_copyable
            || touches.iter().any(|it| it.is_atomic || it.is_bound)
            || reads.any(|time| self.set_since(time).is_none_or(|since| since < start))
        {
            return Err(conflict);
        }
        match self.is_needed_after(variable, id) {
            false => Ok(CopyKind::Private),
            true if repetition.always_sets.contains(&variable) => {
                Ok(CopyKind::Last { conditional: false })
            }
            true => because(Cause::Kept(own.symbol)),
        }
    }

    fn reads(&self, variable: VariableId) -> impl Iterator<Item = usize> {
        self.variables[variable].times.iter().copied().filter(|&time| !self.touches[time].writes)
    }

    /// The time from which a read gets only what has been written since.
    fn set_since(&self, time: usize) -> Option<usize> {
        let read = &self.touches[time];
        if self.variables[read.storage.variable].is_followed {
            return read.since;
        }
        let times = &self.variables[read.storage.variable].times;
        let mut earlier = times[..times.partition_point(|it| *it < time)].iter().rev().copied();
        earlier.find(|&time| self.touches[time].writes && self.covers(&self.touches[time], read))
    }

    /// Whether a loop could as well count with a variable that only it has.
    pub fn has_own_counter(&self, id: LoopId) -> bool {
        let variable = self.loops[id].counter.as_ref().and_then(|it| it.variable);
        variable.is_none_or(|it| self.variables[it].is_followed && !self.is_needed_after(it, id))
    }

    /// Whether any other code may read what a loop leaves in a variable.
    fn is_needed_after(&self, variable: VariableId, id: LoopId) -> bool {
        let (own, repetition) = (&self.variables[variable], &self.loops[id]);
        let is_copy = matches!(self.memory.passed(own.symbol, false), Place::Local(_));
        !(own.is_local || is_copy)
            || own.reduced.is_some()
            || self.has_last_copy(own.symbol, id)
            || self.is_read_outside(variable, repetition.touches.clone(), repetition.parent)
    }

    /// Whether a read at another time may get what is written at some `times`, in a loop `around`.
    pub fn is_read_outside(
        &self,
        variable: VariableId,
        times: Range<usize>,
        around: Option<LoopId>,
    ) -> bool {
        let is_reached = |time: usize| {
            let since = self.set_since(time);
            let is_later = |start: usize| since.is_none_or(|since| since < start);
            let repeats = |id: LoopId| {
                let touches = &self.loops[id].touches;
                touches.contains(&time) && is_later(touches.start)
            };
            (time >= times.end && is_later(times.end)) || self.around(around).any(repeats)
        };
        // An inquiry about its allocation is no read.
        self.unit()[self.variables[variable].symbol].attributes.reallocated
            || self.reads(variable).filter(|time| !times.contains(time)).any(is_reached)
    }

    /// Whether a construct around a loop hands its copy of a variable on.
    fn has_last_copy(&self, symbol: SymbolId, id: LoopId) -> bool {
        let own = self.loops[id].work;
        let works = self.around(Some(id)).filter_map(|id| self.loops[id].work);
        let mut around = works.filter(|work| own.is_none_or(|own| !std::ptr::eq(own, *work)));
        around.any(|work| work.sharing.copies_of(symbol).any(|copy| copy.kind.is_last()))
    }
}

/// Whether the order of an operation changes its result.
fn rounds(operator: &Operator, ty: &Type) -> bool {
    let is_exact = matches!(ty.element(), Type::Integer { .. } | Type::Logical { .. });
    !is_exact && !matches!(operator, Operator::Min | Operator::Max)
}
