//! Constructs: their private copies, and what threads tell each other through them.

use rex_ir::omp::{Argument, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::{Access, Atomic, AtomicOperation, Construct, Expr, SymbolId, Type};

use super::Walk;
use crate::analysis::Usage;
use crate::analysis::facts::{Action, Fact, Root};
use crate::shape;

impl Walk<'_> {
    /// A construct that is all of its kernel.
    pub fn region(&mut self, construct: &Construct) {
        self.construct(construct, true);
    }

    pub(super) fn construct(&mut self, construct: &Construct, is_outermost: bool) {
        let directive = &construct.directive;
        let leaf = |leaves: &[Leaf]| leaves.iter().any(|leaf| directive.has_leaf(*leaf));
        let fences = leaf(&[Leaf::Critical, Leaf::Flush, Leaf::Ordered, Leaf::Barrier]);
        self.uses.communicates |= fences || leaf(&[Leaf::Atomic]);
        self.uses.fences |= fences;
        if let Some(atomic) = &construct.atomic {
            self.uses.fences |= shape::memory_order(directive, self.unit) != Keyword::Relaxed;
            return self.atomic(atomic);
        }
        self.uses.binds_to_team |= directive.leaves.iter().any(|leaf| shape::binds_to_team(*leaf));
        let copied: Vec<_> = shape::copied_items(directive)
            .filter_map(|(clause, item)| Some((clause.kind, item, item.root()?)))
            .collect();
        let counters = shape::associated_loops(construct).0.into_iter().map(|it| it.variable);
        let copies: Vec<_> = copied.iter().map(|it| it.2).chain(counters).collect();
        let outer = self.synchronising;
        self.synchronising |= leaf(&[Leaf::Critical, Leaf::Ordered]);
        let inside = self.copying(&copies, |walk| walk.block(&construct.body));
        self.synchronising = outer;
        if leaf(&[Leaf::Task, Leaf::Taskloop]) || shape::copies_by_default(directive) {
            for symbol in Vec::from_iter(self.uses.variables.keys().copied()) {
                self.note(|_| Fact::Bind(symbol, Root::Copy(symbol).into()));
                if shape::has_own_components(&self.unit[symbol], self.unit) {
                    self.uses.allocates = true;
                    self.uses.fields.copied.insert(symbol);
                }
            }
        }

        let ends_kernel = is_outermost || leaf(&[Leaf::Teams]);
        for ((kind, item, symbol), inside) in copied.into_iter().zip(inside) {
            let inside = inside.filter(|_| !self.is_counter(construct, symbol));
            match kind {
                ClauseKind::Reduction => self.reduced(item, symbol, ends_kernel),
                _ => self.original(kind, item, symbol, inside),
            }
        }
        self.clause_values(directive);
    }

    fn is_counter(&self, construct: &Construct, symbol: SymbolId) -> bool {
        shape::associated_loops(construct).0.iter().any(|control| control.variable == symbol)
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

    fn clause_values(&mut self, directive: &Directive<Expr>) {
        use ClauseKind::*;
        for clause in &directive.clauses {
            if matches!(clause.kind, NumThreads | Schedule | DistSchedule | Filter | Linear)
                || shape::is_parallel_if(directive, clause)
            {
                clause.arguments.iter().for_each(|argument| self.argument(argument));
            }
        }
    }

    fn argument(&mut self, argument: &Argument<Expr>) {
        match argument {
            Argument::Expr(value) => self.value(value),
            Argument::Call(_, arguments) => {
                arguments.iter().for_each(|argument| self.argument(argument))
            }
            _ => {}
        }
    }

    /// What a data-sharing clause does to the original, given what the body does to the copy.
    fn original(&mut self, kind: ClauseKind, item: &Expr, symbol: SymbolId, inside: Option<Usage>) {
        let runtime_sized = shape::is_sized_at_run_time(&self.unit[symbol], self.unit);
        let is_deep = shape::has_own_components(&self.unit[symbol], self.unit);
        self.uses.allocates |= runtime_sized || is_deep;
        self.uses.fields.copied.extend(is_deep.then_some(symbol));
        let follows = runtime_sized || self.unit[symbol].attributes.optional;
        let access = match kind {
            // Its components are allocated as the original's are.
            ClauseKind::Private if is_deep && inside.is_some() => Access::Read,
            ClauseKind::Private if follows && inside.is_some() => {
                self.uses.add(symbol, Usage { shaped: true, span: item.span, ..Usage::default() });
                return;
            }
            ClauseKind::Private => return,
            ClauseKind::Firstprivate if inside.is_none() => return,
            ClauseKind::Firstprivate => Access::Read,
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
        self.uses.allocates |=
            shape::is_sized_at_run_time(&unit[symbol], unit) || item.as_variable().is_none();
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
