//! Whether each column can go through a run of statements by itself.

use rex_ir::{CopyKind, ListedCopy};

use super::{Fuser, Run};
use crate::analysis::dependence::{Question, Touch};
use crate::shape;

/// No more pairs of touches are compared for one run of statements.
const MOST_PAIRS: usize = 1_000_000;

impl Fuser<'_> {
    /// Each thread repeats the code between the loops, so what that sets has to be its own.
    pub(super) fn copies(&self, run: &Run) -> Option<Vec<ListedCopy>> {
        let trace = self.trace;
        let touches = &trace.touches[run.times.clone()];
        let listed = run.works.iter().flat_map(|it| &it.0.sharing.copies);
        let mut copies = Vec::from_iter(listed.filter(|it| it.kind.is_reduction()).cloned());
        if !copies.iter().all(|it| self.is_one_total(it, &copies, run)) {
            return None;
        }
        for touch in touches.iter().filter(|it| it.writes && run.columns(it, trace).is_none()) {
            let (id, symbol) = (touch.storage.variable, trace.symbol(touch));
            let is_settled = copies.iter().any(|it| it.item.root() == Some(symbol));
            if touch.storage.is_direct() && (is_settled || run.makes(id, trace)) {
                continue;
            }
            let is_steady = |it: &Touch| match it.writes {
                true => run.columns(it, trace).is_none() && !it.is_atomic,
                false => it.is_set_since(run.times.start),
            };
            let around = trace.loops[run.during.start].parent;
            let is_temporary = trace.is_scalar(touch)
                && (trace.variables[id].is_local || (self.is_own)(symbol))
                && touches.iter().filter(|it| it.storage.variable == id).all(is_steady)
                && !trace.is_read_outside(id, run.times.clone(), around);
            let item = is_temporary.then(|| shape::variable(symbol, trace.unit(), touch.span))?;
            copies.push(ListedCopy::new(CopyKind::Private, item));
        }
        copies.sort_by_key(|it| it.item.root());
        copies.dedup_by_key(|it| it.item.root());
        Some(copies)
    }

    /// Whether nothing uses the variable of a reduction but the loops that reduce it alike.
    fn is_one_total(&self, copy: &ListedCopy, all: &[ListedCopy], run: &Run) -> bool {
        let (trace, Some(id)) = (self.trace, copy.item.as_variable()) else { return false };
        let own = Vec::from_iter(all.iter().filter(|it| it.item.root() == Some(id)));
        let is_original =
            |it: &&Touch| trace.symbol(it) == id && !run.makes(it.storage.variable, trace);
        // Each of those ends with one read and one write of the original.
        own.iter().all(|it| it.kind == copy.kind)
            && trace.touches[run.times.clone()].iter().filter(is_original).count() == 2 * own.len()
    }

    /// Whether two touches reach the same storage only for the same column.
    pub(super) fn are_apart(&self, run: &Run, copies: &[ListedCopy]) -> bool {
        let trace = self.trace;
        let is_shared = |touch: &Touch| {
            let has_copy = copies.iter().any(|it| it.item.root() == Some(trace.symbol(touch)));
            let is_own = run.makes(touch.storage.variable, trace)
                || run
                    .columns(touch, trace)
                    .is_some_and(|it| it.0.sharing.has_copy(trace.symbol(touch)));
            !(touch.storage.is_direct() && (has_copy || is_own))
        };
        let columns = |touch: &Touch| run.columns(touch, trace).filter(|_| !touch.is_bound);
        let are_apart = |pair: [&Touch; 2]| {
            let ask = |same_pass| {
                let checks =
                    trace.keeps_apart(pair, &Question { during: run.during.clone(), same_pass });
                checks.is_some_and(|it| it.is_empty() || self.is_unordered)
            };
            let by_columns = |(one, other): (&(_, Vec<_>), &(_, Vec<_>))| {
                one.1.iter().zip(&other.1).all(|(&a, &b)| ask(Some([a, b])))
            };
            trace.commute(pair[0], pair[1])
                || columns(pair[0]).zip(columns(pair[1])).is_some_and(by_columns)
                || ask(None)
        };
        let are_in_one_loop = |[one, other]: [&Touch; 2]| {
            let both = columns(one).zip(columns(other));
            both.is_some_and(|(one, other)| one.1 == other.1 && !run.repeats(one.1[0], trace))
        };
        let times = run.times.clone().filter(|time| is_shared(&trace.touches[*time]));
        let depth = |time: usize| columns(&trace.touches[time]).map(|it| trace.depth(it.1[0]));
        let groups = trace.groups(times, &run.during, depth);
        let mut budget = 0..MOST_PAIRS;
        let writes = groups.iter().filter(|it| it.outline.writes);
        writes.flat_map(|ours| groups.iter().map(move |it| (ours, it))).all(|(ours, theirs)| {
            let pairs = ours.times.iter().flat_map(|a| theirs.times.iter().map(move |b| [*a, *b]));
            let mut pairs = pairs.map(|pair| pair.map(|time| &trace.touches[time]));
            budget.next().is_some()
                && (are_apart([&ours.outline, &theirs.outline])
                    || pairs.all(|it| {
                        budget.next().is_some() && (are_in_one_loop(it) || are_apart(it))
                    }))
        })
    }
}
