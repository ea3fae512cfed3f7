//! The scalars whose values have to reach the host, though no data clause names them.
//!
//! Such a scalar is firstprivate by the standard. But nobody adds up a total in order to lose it.

use std::collections::BTreeSet;

use rex_ir::{Stmt, SymbolId, Work};

use super::implied::{Implied, atomic_targets};
use super::work::{Owner, independent};
use crate::analysis::{Analysis, FirstUse, FirstUses};
use crate::shape;

pub struct Results {
    pub scalars: BTreeSet<SymbolId>,
    /// Each of several gangs would add all the terms of one of them.
    pub are_redundant: bool,
}

/// For a region whose loops have the reductions that they imply, and the levels that they ask for.
pub fn of(region: &Work, owner: Owner, implied: &Implied, analysis: &Analysis) -> Results {
    let uses = analysis.region(region);
    let mut of_gangs = BTreeSet::new();
    reduced_by_gangs(&region.body, &mut of_gangs);
    let first = FirstUses::new(&region.body, analysis);
    let is_set = |id: &SymbolId| first.of(*id) == Some(FirstUse::Set);
    of_gangs.extend(atomic_targets(&region.body).into_iter().filter(|id| !is_set(id)));
    let is_total = |id: &SymbolId| {
        let usage = uses.of(*id);
        let in_loop = implied.totals.get(id).is_some_and(|it| it.1);
        (usage.reduced && !usage.read)
            || (in_loop && owner != Owner::Serial)
            || (implied.carried.contains(id) && !is_set(id))
    };
    let is_outer = |id: &&SymbolId| {
        analysis.unit[**id].ty.is_scalar()
            && uses.of(**id).modified()
            && !region.sharing.has_copy(**id)
    };
    let outer = || uses.variables.keys().filter(is_outer).copied();
    let scalars = outer().filter(|id| of_gangs.contains(id) || is_total(id));
    let are_redundant = outer().any(|id| is_total(&id) && !of_gangs.contains(&id));
    Results { scalars: scalars.collect(), are_redundant }
}

fn reduced_by_gangs(body: &[Stmt], found: &mut BTreeSet<SymbolId>) {
    for stmt in body {
        let is_for_gangs = |work: &&Work| {
            independent(work).is_some_and(|nest| nest.over_teams || !nest.over_threads)
        };
        match shape::as_work(stmt).filter(is_for_gangs) {
            Some(work) => {
                let copies = work.sharing.copies.iter();
                let reductions = copies.filter(|it| it.kind.is_reduction());
                found.extend(reductions.filter_map(|it| it.item.as_variable()));
            }
            None => stmt.blocks().into_iter().for_each(|block| reduced_by_gangs(block, found)),
        }
    }
}
