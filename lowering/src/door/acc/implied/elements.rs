//! The arrays and components of which all iterations of a loop reach the same element.

use std::collections::BTreeSet;

use rex_ir::{Access, CopyKind, Indirection, ListedCopy, Stmt, Storage, SymbolId, Type, visit};

use super::{Pass, Stater, only_updates};
use crate::analysis::Analysis;
use crate::analysis::dependence::{Question, Touch};
use crate::shape;

/// The most that each thread gets of an array, for a reduction that no clause names.
const FEW_BYTES: u64 = 256;

impl Stater<'_> {
    /// The copy that a loop needs of an array, of which a construct around it has a copy already.
    pub(super) fn again(
        &self,
        copy: &ListedCopy,
        is_for_gangs: bool,
        pass: &Pass,
    ) -> Option<ListedCopy> {
        let (trace, id) = (self.trace, copy.item.root()?);
        let is_pointer = matches!(trace.unit()[id].ty, Type::Pointer(_));
        let is_its =
            |it: &&Touch| trace.symbol(it) == id && !(is_pointer && it.storage.is_direct());
        let touches = Vec::from_iter(pass.touches.iter().map(|it| it.1).filter(is_its));
        let mut writes = touches.iter().copied().filter(|it| it.writes && !it.is_atomic);
        let usage = self.analysis.body(pass.body).of(id);
        let is_unseen = !trace.is_complete() && usage.access.max(usage.pointee) > Access::Read;
        if copy.kind.is_reduction() {
            let is_needed = is_unseen || writes.any(|it| self.depth == 0 || !self.moves(it, pass));
            return is_needed.then(|| copy.clone());
        }
        // The iterations of one gang follow each other, so they may use its array in any way.
        let are_apart = |pair| {
            let during = trace.nest(pass.loops[0]);
            pass.loops.iter().all(|&id| {
                let question = Question { during: during.clone(), same_pass: Some([id, id]) };
                trace.keeps_apart(pair, &question).is_some()
            })
        };
        let meets =
            is_unseen || writes.any(|write| touches.iter().any(|it| !are_apart([write, it])));
        let earlier = &trace.touches[..trace.loops[pass.loops[0]].touches.start];
        let has_value = copy.kind.is_first()
            || !trace.is_complete()
            || earlier.iter().any(|it| it.writes && is_its(&it));
        let kind = match only_updates(touches.iter().copied()).filter(|_| trace.is_complete()) {
            Some(operator) => CopyKind::Reduction { operator, scan: false },
            None if has_value => CopyKind::First,
            None => CopyKind::Private,
        };
        (is_for_gangs && meets).then(|| ListedCopy { kind, ..copy.clone() })
    }

    fn moves(&self, touch: &Touch, pass: &Pass) -> bool {
        pass.loops.iter().all(|&id| self.trace.moves(touch, id))
    }

    /// Sees to the touches of one array or component that reach the same element in all iterations.
    pub(super) fn settle(
        &self,
        touches: &[(usize, &Touch)],
        pass: &Pass,
        copies: &mut Vec<ListedCopy>,
        atomic: &mut BTreeSet<usize>,
    ) -> bool {
        let fixed =
            Vec::from_iter(touches.iter().filter(|it| !it.1.is_guess && !self.moves(it.1, pass)));
        let trace = self.trace;
        let is_repeated = |touch: &Touch| {
            pass.loops
                .iter()
                .any(|&id| !trace.moves(touch, id) && !trace.is_for_one_pass(touch, id))
        };
        let question = Question { during: trace.nest(pass.loops[0]), same_pass: None };
        let may_meet = |pair| trace.keeps_apart(pair, &question).is_none();
        let is_read = |write| fixed.iter().any(|it| !it.1.writes && may_meet([write, it.1]));
        let writes = fixed.iter().filter(|it| it.1.writes && !it.1.is_atomic && is_repeated(it.1));
        let writes = Vec::from_iter(writes.filter(|it| is_read(it.1)));
        if writes.is_empty() {
            return true;
        }
        let meets = |other| writes.iter().any(|it| may_meet([it.1, other]));
        if fixed.iter().any(|it| it.1.update.is_none() && meets(it.1)) {
            return false;
        }
        let symbol = self.trace.symbol(writes[0].1);
        if let Some(copy) = inner_reduction(pass.body, symbol, &pass.counters, self.analysis)
            .filter(|_| fixed.len() == touches.len())
        {
            copies.push(copy);
            return true;
        }
        if let Some(copy) = self.small_reduction(symbol, pass) {
            copies.push(copy);
            return true;
        }
        let mut updates = BTreeSet::new();
        visit::each_stmt(pass.body, &mut |stmt| {
            let is_update =
                rex_ir::update::of(stmt).is_some_and(|it| it.target.root() == Some(symbol));
            updates.extend(is_update.then(|| self.trace.times(stmt)).into_iter().flatten());
        });
        let is_possible =
            !self.analysis.options.keeps_order && writes.iter().all(|it| updates.contains(&it.0));
        atomic.extend(writes.iter().map(|it| it.0).filter(|_| is_possible));
        is_possible
    }

    /// The copy of a few numbers that a loop only updates: an array, or the first that a pointer leads to.
    fn small_reduction(&self, id: SymbolId, pass: &Pass) -> Option<ListedCopy> {
        let (trace, unit) = (self.trace, self.analysis.unit);
        let (ty, is_pointer) = (&unit[id].ty, matches!(unit[id].ty, Type::Pointer(_)));
        let own = pass.touches.iter().map(|it| it.1).filter(|it| trace.symbol(it) == id);
        let mut data = own.filter(|it| !(is_pointer && it.storage.is_direct() && !it.writes));
        let operator = only_updates(data.clone()).filter(|_| trace.is_complete())?;
        let variable = shape::variable(id, unit, trace.loops[pass.loops[0]].span);
        let item = match ty {
            Type::Pointer(target)
                if target.is_scalar() && data.all(|it| it.storage.is_first_element()) =>
            {
                shape::first_elements(&variable, 1)
            }
            Type::Pointer(_) => return None,
            _ => ty.size(&unit.records).filter(|it| *it <= FEW_BYTES).and(Some(variable))?,
        };
        // A called procedure would not see the copy of a variable that it names itself.
        let is_named = self.analysis.body(pass.body).mentions(id)
            && !matches!(unit[id].storage, Storage::Global(_));
        let is_plain = ty.element().is_scalar()
            && unit[id].indirection == Indirection::Direct
            && !unit[id].attributes.optional;
        (is_named && is_plain)
            .then(|| ListedCopy::new(CopyKind::Reduction { operator, scan: false }, item))
    }
}

/// The copy that a loop in some code makes of all of an array, or of a section with fixed bounds.
fn inner_reduction(
    body: &[Stmt],
    array: SymbolId,
    counters: &[SymbolId],
    analysis: &Analysis,
) -> Option<ListedCopy> {
    let is_fixed = |copy: &ListedCopy| {
        let (uses, item) = (analysis.body(body), analysis.exprs([&copy.item]));
        let is_steady = |id: &SymbolId| {
            *id == array
                || (uses.mentions(*id) && !uses.of(*id).modified() && !counters.contains(id))
        };
        item.variables.keys().all(is_steady)
    };
    let mut found = None;
    visit::each_stmt(body, &mut |stmt| {
        let copies = shape::as_work(stmt).into_iter().flat_map(|it| it.sharing.copies_of(array));
        found = found.or(copies.into_iter().find(|it| it.kind.is_reduction()));
    });
    found.filter(|it| it.item.as_variable().is_some() || is_fixed(it)).cloned()
}
