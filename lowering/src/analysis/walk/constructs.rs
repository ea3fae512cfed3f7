//! Constructs: their private copies, and what threads tell each other through them.

use rex_ir::{
    Access, Atomic, AtomicOperation, CopyKind, Expr, MemoryOrder, SymbolId, Type, Work, WorkKind,
};

use super::Walk;
use crate::analysis::Usage;
use crate::analysis::facts::{Action, Fact, Root};
use crate::shape;

impl Walk<'_> {
    /// A construct that is all of its kernel.
    pub fn region(&mut self, work: &Work) {
        self.work(work, true);
    }

    pub(super) fn work(&mut self, work: &Work, is_outermost: bool) {
        if let WorkKind::Atomic { atomic, order, .. } = &work.kind {
            self.uses.communicates = true;
            self.uses.fences |= *order != MemoryOrder::Relaxed;
            return self.atomic(atomic);
        }
        let excludes = matches!(work.kind, WorkKind::Exclusive(_) | WorkKind::Turn { .. });
        let fences = excludes || matches!(work.kind, WorkKind::Flush | WorkKind::Barrier);
        self.uses.communicates |= fences;
        self.uses.fences |= fences;
        self.uses.binds_to_team |= work.binds_to_team();
        let copied: Vec<_> = (work.sharing.copies.iter())
            .filter_map(|copy| Some((&copy.kind, &copy.item, copy.item.root()?)))
            .collect();
        let counters: Vec<_> =
            shape::associated_loops(work).0.iter().map(|it| it.variable).collect();
        let copies: Vec<_> = copied.iter().map(|it| it.2).chain(counters.iter().copied()).collect();
        let outer = self.synchronising;
        self.synchronising |= excludes;
        let fresh = copied.iter().filter(|it| !matches!(it.0, CopyKind::First));
        self.vary(fresh.map(|it| it.2).chain(counters.iter().copied()));
        let has_records = |it: &SymbolId| {
            let ty = &self.unit[*it].ty;
            matches!(ty.element(), Type::Record(_)) && self.unit.holds_addresses(ty)
        };
        let is_unlisted = work.is_task || work.sharing.copies_unlisted();
        self.lose_picks(is_unlisted || copies.iter().any(has_records));
        let inside = self.hiding(&copies, |walk| walk.block(&work.body));
        self.synchronising = outer;
        if is_unlisted {
            for symbol in Vec::from_iter(self.uses.variables.keys().copied()) {
                self.note(|_| Fact::Bind(symbol, Root::Copy(symbol).into()));
                if shape::has_own_components(&self.unit[symbol], self.unit) {
                    self.uses.allocates = true;
                    self.uses.fields.copied.insert(symbol);
                    self.manage(symbol);
                }
            }
        }

        let ends_kernel = is_outermost || work.starts_teams;
        for ((kind, item, symbol), inside) in copied.into_iter().zip(inside) {
            let inside = inside.filter(|_| !counters.contains(&symbol));
            match kind {
                CopyKind::Reduction { scan, .. } => {
                    let is_sized_late = item.as_variable().is_none()
                        || shape::is_sized_at_run_time(&self.unit[symbol], self.unit);
                    self.uses.allocates |= is_sized_late && work.sharing.bins(symbol).is_none();
                    self.reduced(item, symbol, ends_kernel && !scan)
                }
                _ if shape::is_pointed_section(item, self.unit) => {
                    // It takes its place from the pointer, which a name in the body no longer reaches.
                    self.uses.allocates = true;
                    let data = if kind.is_first() { Access::Read } else { Access::None };
                    self.record(symbol, Access::Read, data, item.span);
                    self.touch(|walk| walk.path(item), data, false);
                    item.operands().into_iter().skip(1).for_each(|bound| self.value(bound));
                }
                _ => self.original(kind, item, symbol, inside),
            }
        }
        work.values().into_iter().for_each(|value| self.value(value));
    }

    fn atomic(&mut self, atomic: &Atomic) {
        let reads = atomic.operation == AtomicOperation::Read;
        let results: Vec<_> = atomic.results().collect();
        let outer = std::mem::replace(&mut self.synchronising, true);
        self.designator(&atomic.target, if reads { Access::Read } else { Access::Write });
        self.synchronising = outer;
        for expr in atomic.exprs().into_iter().skip(1) {
            let stored = results.iter().any(|result| std::ptr::eq(*result, expr));
            self.designator(expr, if stored { Access::Write } else { Access::Read });
        }
        if !results.is_empty() {
            self.value(&atomic.target);
        }
        if matches!(atomic.target.ty, Type::Pointer(_)) {
            self.hand_loose_to(|_| Root::Unknown.into());
        }
    }

    /// What a data-sharing clause does to the original, given what the body does to the copy.
    fn original(&mut self, kind: &CopyKind, item: &Expr, symbol: SymbolId, inside: Option<Usage>) {
        let runtime_sized = shape::is_sized_at_run_time(&self.unit[symbol], self.unit);
        let is_deep = shape::has_own_components(&self.unit[symbol], self.unit);
        self.uses.allocates |= runtime_sized || is_deep;
        self.uses.fields.copied.extend(is_deep.then_some(symbol));
        self.manage(symbol);
        let follows = runtime_sized || self.unit[symbol].attributes.optional;
        let access = match kind {
            // Its components are allocated as the original's are.
            CopyKind::Private if is_deep && inside.is_some() => Access::Read,
            CopyKind::Private if follows && inside.is_some() => {
                self.uses.add(symbol, Usage { shaped: true, span: item.span, ..Usage::default() });
                return;
            }
            CopyKind::Private => return,
            CopyKind::First if inside.is_none() => return,
            CopyKind::First => Access::Read,
            _ => Access::Write,
        };
        let pointee = inside.map_or(Access::None, |usage| usage.pointee);
        self.record(symbol, access, pointee, item.span).shaped = true;
        let addresses = self.unit.holds_addresses(&item.ty);
        self.touch(|walk| walk.path(item), access, addresses);
        self.runs_methods(symbol, self.unit.has_lifetime(&item.ty));
    }

    fn reduced(&mut self, item: &Expr, symbol: SymbolId, ends_kernel: bool) {
        let unit = self.unit;
        self.mention(item, Access::Write);
        let usage = self.record(symbol, Access::None, Access::None, item.span);
        (usage.reduced, usage.shaped) = (true, true);
        let action =
            if ends_kernel && item.ty.is_scalar() { Action::Finish } else { Action::Write };
        self.note(|walk| Fact::Access(walk.path(item), action));
        // A declared reduction may be any of the unit's.
        let reducers = unit.reducers.iter().flat_map(|it| [&it.combiner, &it.initializer]);
        if self.facts.is_some() {
            let calls = self.scope(|walk| reducers.for_each(|body| walk.block(body))).calls;
            self.uses.calls.extend(calls);
        }
        self.runs_methods(symbol, !unit.reducers.is_empty());
    }

    /// Code that no statement shows may write all that a variable's addresses lead to.
    fn runs_methods(&mut self, symbol: SymbolId, does: bool) {
        let data = match &self.unit[symbol].ty {
            Type::Pointer(target) => target,
            ty => ty,
        };
        if does && self.unit.holds_addresses(data) {
            let target = Root::Target { pointer: symbol, typed: false };
            self.touch(|_| target.into(), Access::Write, true);
        }
    }
}
