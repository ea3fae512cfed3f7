//! The scalars that each iteration of an independent loop sets for itself, and that no clause lists.
//!
//! One that no other code reads becomes private. Any other is left to the loop's threads, which
//! give the original a last value.

use std::collections::BTreeSet;

use rex_ir::{Access, CopyKind, ListedCopy, Stmt, StmtKind, SymbolId, Work, visit};

use super::implied::{atomic_targets, is_variable};
use super::work::is_independent;
use crate::analysis::{Analysis, FirstUse, FirstUses};
use crate::shape;

type Symbols = BTreeSet<SymbolId>;

/// `is_seen` says whether code outside may read what this code leaves in a variable.
pub fn privatize(code: &mut Work, is_seen: &dyn Fn(SymbolId) -> bool, analysis: &Analysis) {
    let Work { sharing, body, .. } = code;
    scope(body, &|id| !sharing.lists(&CopyKind::Private, id) && is_seen(id), analysis);
}

/// Gives a region its own copies of the mapped scalars that bring no value in, and take none out.
pub fn keep_on_device(region: &mut Work, is_idle: &dyn Fn(SymbolId) -> bool, analysis: &Analysis) {
    let (uses, first) = (analysis.region(region), FirstUses::new(&region.body, analysis));
    let is_temporary = |id: &SymbolId| {
        is_idle(*id)
            && uses.of(*id).modified()
            && !uses.of(*id).reduced
            && first.of(*id).is_none_or(|it| it == FirstUse::Set)
    };
    let own = uses.variables.keys().copied().filter(is_temporary);
    let copies = Vec::from_iter(own.map(|id| copy(CopyKind::Private, id, region, analysis)));
    region.sharing.copies.extend(copies);
}

/// Takes over the private scalars of the sequential loops in some code, if it has no other use for
/// their names. The scheduler can then see through those loops.
pub fn hoist(code: &mut Work, analysis: &Analysis) {
    fn take(
        body: &mut [Stmt],
        is_free: &impl Fn(&ListedCopy) -> bool,
        taken: &mut Vec<ListedCopy>,
    ) {
        for stmt in body {
            match &mut stmt.kind {
                StmtKind::Work(work) if is_independent(work) => continue,
                StmtKind::Work(work) => {
                    taken.extend(work.sharing.copies.extract_if(.., |it| is_free(it)))
                }
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|block| take(block, is_free, taken));
        }
    }
    let (uses, mut declared, mut taken) = (analysis.body(&code.body), Symbols::new(), Vec::new());
    visit::each_stmt(&code.body, &mut |stmt| declared.extend(shape::declared(stmt)));
    let is_free = |copy: &ListedCopy| {
        let is_unused =
            |id| !(uses.mentions(id) || declared.contains(&id) || code.sharing.has_copy(id));
        let id = copy.item.as_variable().filter(|&id| analysis.unit.is_plain_scalar(id));
        copy.kind == CopyKind::Private && id.is_some_and(is_unused)
    };
    take(&mut code.body, &is_free, &mut taken);
    taken.sort_by_key(|it| it.item.root());
    taken.dedup_by_key(|it| it.item.root());
    code.sharing.copies.append(&mut taken);
    hoist_in(&mut code.body, analysis);
}

/// The same for each independent loop.
pub fn hoist_in(body: &mut [Stmt], analysis: &Analysis) {
    each_outermost(body, &mut |work| hoist(work, analysis));
}

/// The code of a region, or of one iteration.
fn scope(body: &mut [Stmt], is_seen: &dyn Fn(SymbolId) -> bool, analysis: &Analysis) {
    let (mut rest, mut found) = (body.to_vec(), Vec::new());
    each_outermost(&mut rest, &mut |work| {
        let own = temporaries(work, analysis);
        let private = own.iter().map(|it| copy(CopyKind::Private, it.0, work, analysis));
        let private = Vec::from_iter(private);
        work.sharing.copies.extend(private);
        found.push(own);
    });
    let read = read_in(&rest, analysis);
    let mut found = found.into_iter();
    each_outermost(body, &mut |work| {
        let controls = shape::associated_loops(work).0;
        let bounds =
            analysis.exprs(controls.iter().flat_map(|it| [&it.first, &it.limit, &it.step]));
        for (id, first) in found.next().unwrap_or_default() {
            let kind =
                if first <= Some(FirstUse::Set) { CopyKind::Private } else { CopyKind::First };
            match read.contains(&id) || bounds.mentions(id) || is_seen(id) {
                true => work.sharing.temporaries.extend(first.map(|_| id)),
                false => work.sharing.copies.push(copy(kind, id, work, analysis)),
            }
        }
        let own = Symbols::from_iter(work.sharing.copies.iter().filter_map(|it| it.item.root()));
        let reduced = |id| work.sharing.copies_of(id).any(|it| it.kind.is_reduction());
        let totals = Symbols::from_iter(own.iter().copied().filter(|&id| reduced(id)));
        let outer = Symbols::from_iter(analysis.body(&work.body).variables.into_keys());
        let is_seen = |id| totals.contains(&id) || (outer.contains(&id) && !own.contains(&id));
        scope(&mut work.body, &is_seen, analysis);
    });
}

fn copy(kind: CopyKind, id: SymbolId, work: &Work, analysis: &Analysis) -> ListedCopy {
    ListedCopy::new(kind, shape::variable(id, analysis.unit, work.span))
}

/// The independent loops that no other is around.
fn each_outermost(body: &mut [Stmt], action: &mut impl FnMut(&mut Work)) {
    for stmt in body {
        match &mut stmt.kind {
            StmtKind::Work(work) if is_independent(work) => action(work),
            _ => stmt.blocks_mut().into_iter().for_each(|block| each_outermost(block, action)),
        }
    }
}

/// The variables whose values some code may read, also those that it declares.
fn read_in(body: &[Stmt], analysis: &Analysis) -> Symbols {
    let mut found = Symbols::from_iter(FirstUses::new(body, analysis).all_read());
    let uses = analysis.body(body).variables;
    found.extend(uses.into_iter().filter(|it| it.1.access == Access::Escape).map(|it| it.0));
    found
}

/// Each with what comes before its reads. One that the loop never reads may hold a result.
fn temporaries(work: &Work, analysis: &Analysis) -> Vec<(SymbolId, Option<FirstUse>)> {
    let (controls, body, _) = shape::associated_loops(work);
    let (uses, first) = (analysis.body(body), FirstUses::new(body, analysis));
    let (atomic, mut counters) = (atomic_targets(body), Symbols::new());
    visit::each_stmt(body, &mut |stmt| {
        if let StmtKind::Loop(nest) = &stmt.kind {
            counters.insert(nest.control.variable);
        }
    });
    let temporary = |&id: &SymbolId| {
        let is_candidate = is_variable(id, analysis.unit)
            && uses.of(id).modified()
            && first.starts_afresh(id)
            && !(work.sharing.has_copy(id)
                || atomic.contains(&id)
                || work.sharing.shared.contains(&id))
            && !controls.iter().any(|it| it.variable == id);
        is_candidate.then(|| (id, first.of(id).or(counters.contains(&id).then_some(FirstUse::Set))))
    };
    uses.variables.keys().filter_map(temporary).collect()
}
