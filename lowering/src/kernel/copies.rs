//! Whether a variable of a region, or of a team, can be one for each thread.
//!
//! Real codes leave their temporaries out of `private` clauses, and need that. A valid program can
//! tell only if its threads pass the variable's value to each other.

use std::collections::BTreeSet;

use rex_ir::{CopyKind, DataSharing, Stmt, SymbolId, Work, visit};

use crate::analysis::{Analysis, FirstUse, FirstUses, Memory, Uses};
use crate::shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copies {
    Separate,
    One,
    /// It may be a temporary, or a message from one thread to another.
    Unclear,
}

pub struct Iteration<'a> {
    analysis: &'a Analysis<'a>,
    memory: &'a Memory<'a>,
    uses: Uses,
    first: FirstUses,
    /// The scalars that it hands on, and then reads with no synchronisation.
    unguarded: BTreeSet<SymbolId>,
}

impl<'a> Iteration<'a> {
    /// The body of the loops that are all of a region, or else all its code.
    pub fn of(region: &Work, memory: &'a Memory<'a>, analysis: &'a Analysis<'a>) -> Self {
        let body = innermost(region);
        let (uses, mut first) = (analysis.body(body), FirstUses::new(body, analysis));
        let mut unguarded = std::mem::take(&mut first.loaded);
        unguarded.retain(|id| {
            first.of(*id) == Some(FirstUse::Handed) && !(uses.fences || uses.has_locks())
        });
        visit::each_stmt(body, &mut |stmt| {
            let target = shape::as_work(stmt).and_then(|it| Some(&it.atomic()?.target));
            let guarded = analysis.exprs(target);
            unguarded.retain(|id| !guarded.mentions(*id));
        });
        Self { analysis, memory, uses, first, unguarded }
    }

    pub fn unit(&self) -> &rex_ir::Unit {
        self.analysis.unit
    }

    /// Whether `atomic`, `critical` or a lock may work on a variable. If another file's did, the
    /// iteration's own plain read would race with it.
    pub fn may_synchronise_on(&self, id: SymbolId) -> bool {
        self.memory.may_synchronise_on(id, !self.unguarded.contains(&id))
    }

    /// Nothing is known of the elements of an array.
    fn first_use(&self, id: SymbolId) -> FirstUse {
        match self.analysis.unit[id].ty.is_scalar() {
            true => self.first.of(id).unwrap_or(FirstUse::Set),
            false => FirstUse::Either,
        }
    }

    /// How likely an iteration is to read what an earlier one of its thread has left in a copy.
    pub fn carried(&self) -> impl Iterator<Item = (SymbolId, FirstUse)> {
        let modified = self.uses.variables.iter().filter(|(_, usage)| usage.modified());
        modified.map(|(&id, _)| (id, self.first_use(id)))
    }

    /// Whether a thread that runs all the iterations may keep a value from one to the next, in a
    /// copy that the loop or the region makes.
    pub fn keeps_state(&self, own: &DataSharing, is_copied: impl Fn(SymbolId) -> bool) -> bool {
        self.carried().any(|(id, first)| {
            let is_listed = own.has_copy(id);
            match own.lists(&CopyKind::First, id) || (is_copied(id) && !is_listed) {
                true => first > FirstUse::Set,
                // A private copy starts with no value, so some iteration must give it one.
                false => {
                    is_listed && first > FirstUse::Handed && self.analysis.unit[id].ty.is_scalar()
                }
            }
        })
    }

    /// Teams cannot wait for each other, so they tell each other things only by `atomic`.
    pub fn among_teams(&self, id: SymbolId) -> Copies {
        let is_message = self.first_use(id) != FirstUse::Set && self.may_synchronise_on(id);
        if is_message { Copies::One } else { Copies::Separate }
    }

    pub fn among_threads(&self, id: SymbolId) -> Copies {
        let (uses, is_plain) = (&self.uses, !self.analysis.options.optimize);
        let orders = uses.fences || uses.has_locks();
        match self.first_use(id) {
            _ if self.among_teams(id) == Copies::One => Copies::One,
            _ if !uses.of(id).modified() => Copies::Separate,
            FirstUse::Read if orders || uses.calls_unknown || is_plain => Copies::One,
            FirstUse::Either if orders => Copies::Unclear,
            FirstUse::Handed if uses.has_locks() => Copies::Unclear,
            _ => Copies::Separate,
        }
    }
}

fn innermost(work: &Work) -> &[Stmt] {
    if work.loops().is_some() {
        return shape::associated_loops(work).1;
    }
    let inner = shape::sole(&work.body, &mut Vec::new()).and_then(shape::as_work);
    inner.filter(|inner| inner.atomic().is_none()).map_or(&work.body, innermost)
}
