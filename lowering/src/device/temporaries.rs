//! Scalars that no clause lists, and that each iteration of a loop may set before it reads them.
//!
//! Threads that shared one would race on it, so each gets a copy. The original ends with the last
//! iteration's value, or with that of some iteration that has changed it.

use std::collections::BTreeSet;

use rex_ir::Work;
use rex_ir::plan::{Place, PrivateCopy};

use super::{Context, Lowerer, Nest};
use crate::analysis::{FirstUse, FirstUses};
use crate::shape;

impl Lowerer<'_> {
    pub(super) fn temporary_copies(&self, work: &Work, context: &Context) -> Vec<PrivateCopy> {
        let is_shared = |symbol: &&_| {
            work.is_over_threads()
                || (work.is_over_teams() && !context.block_local.contains(*symbol))
        };
        let known =
            BTreeSet::from_iter(context.temporaries.keys().chain(&work.sharing.temporaries));
        let candidates = known.into_iter().filter(is_shared);
        let candidates: Vec<_> =
            candidates.copied().filter(|it| !work.sharing.has_copy(*it)).collect();
        if candidates.is_empty() {
            return Vec::new();
        }
        let (nest, body) = (Nest::of(work, self.analysis), shape::associated_loops(work).1);
        let (uses, first) = (self.analysis.body(body), FirstUses::new(body, self.analysis));
        let around = self
            .analysis
            .exprs(nest.controls.iter().flat_map(|it| [&it.first, &it.limit, &it.step]));
        let orders = uses.fences || uses.has_locks();
        let copy = |symbol| {
            let is_temporary = match first.of(symbol)? {
                FirstUse::Set => true,
                FirstUse::Handed => !uses.has_locks(),
                FirstUse::Either => !orders,
                FirstUse::Read => false,
            };
            let last = first.of(symbol) == Some(FirstUse::Set)
                && first.always_sets(symbol)
                && nest.rectangular == nest.controls.len()
                && !around.mentions(symbol);
            let is_counter = nest.controls.iter().any(|control| control.variable == symbol);
            (is_temporary && uses.of(symbol).modified() && !is_counter).then_some(PrivateCopy {
                symbol,
                place: Place::Thread,
                first: !last,
                last,
                changed: !last,
                unless_alone: context.temporaries.get(&symbol) == Some(&true),
                reduction: None,
                section: None,
                parts: Vec::new(),
                owner: None,
            })
        };
        candidates.into_iter().filter_map(copy).collect()
    }
}
