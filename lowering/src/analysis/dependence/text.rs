//! The run through the user's own text, by its model or else by the names that it uses.

use std::collections::BTreeSet;

use rex_ir::{Access, Expr, ExprKind, Fragment, Linkage, Model, Span, SymbolId, Type};

use super::tracer::Tracer;
use super::{Cause, Index, Selector, Storage, Touch, Trace, Value};
use crate::analysis::Root;

/// In C, a store changes only objects of its own kind. Bytes and records have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Integer(u8),
    Real(u8),
    Address,
}

impl Kind {
    pub fn of(ty: &Type) -> Option<Self> {
        match *ty {
            Type::Integer { bytes: bytes @ 2.., .. } => Some(Self::Integer(bytes)),
            Type::Real { bytes } | Type::Complex { bytes } => Some(Self::Real(bytes)),
            Type::Pointer(_) => Some(Self::Address),
            _ => None,
        }
    }
}

impl Trace<'_> {
    /// The kinds of all that the code stores where a pointer may lead, if they are known.
    pub(super) fn stored_kinds(&self) -> Option<BTreeSet<Kind>> {
        let is_exposed = |touch: &&Touch| {
            let variable = &self.variables[touch.storage.variable];
            let is_hidden = variable.is_followed
                || (variable.is_local && !self.memory.may_keep_address(variable.symbol));
            touch.writes && !(touch.storage.is_direct() && is_hidden)
        };
        let kinds = self.touches.iter().filter(is_exposed).map(|it| it.storage.kind);
        kinds.collect::<Option<_>>().filter(|_| self.is_complete())
    }
}

impl<'a> Tracer<'a> {
    pub fn text(&mut self, fragment: &'a Fragment, span: Span) {
        match &fragment.model {
            Some(model) => self.in_model(model, |_| {}),
            None => self.unmodelled(fragment, span),
        }
    }

    pub fn text_value(&mut self, fragment: &'a Fragment, expr: &Expr) -> Value {
        match fragment.model.as_deref() {
            Some(model @ Model { value: Some(value), .. }) => {
                self.in_model(model, |this| match value.ty {
                    Type::Pointer(_) => this.pointer(value),
                    _ => this.value(value),
                })
            }
            _ => {
                self.text(fragment, expr.span);
                self.unknown()
            }
        }
    }

    /// What an expression in the user's text designates, if that is all that it does.
    pub fn text_storage(&mut self, fragment: &'a Fragment) -> Option<Storage> {
        let model = fragment.model.as_ref().filter(|model| model.steps.is_empty())?;
        self.in_model(model, |this| this.storage(model.value.as_ref()?))
    }

    fn in_model<T>(&mut self, model: &'a Model, then: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_model, true);
        self.block(&model.steps);
        let result = then(self);
        self.is_in_model = outer;
        result
    }

    /// A value by which a pointer such as `a + j * n` later leads to the elements of `a`.
    fn pointer(&mut self, sum: &'a Expr) -> Value {
        let ExprKind::Binary(_, base, offset) = &sum.kind else { return self.value(sum) };
        let (storage, offset) = (self.pointee(base), self.value(offset));
        let Some((storage, start)) = storage else {
            self.value(base);
            return self.unknown();
        };
        self.trace.variables[storage.variable].has_alias |= storage.is_direct();
        let offset = start + offset;
        let address = self.function(None, self.varying(storage.values().chain([&offset])));
        if offset.is_small() {
            self.addresses.insert(address.clone(), (storage, offset));
        }
        address
    }

    /// Such text may do anything to what it names, and to the globals of what it calls.
    fn unmodelled(&mut self, fragment: &Fragment, span: Span) {
        let (unit, analysis) = (self.unit(), self.trace.analysis);
        let mut callees = BTreeSet::from_iter(fragment.calls.iter().copied());
        callees.extend(fragment.calls.iter().flat_map(|it| &analysis.procedure(*it).calls));
        if fragment.makes_addresses || fragment.hides_addresses || fragment.reinterprets {
            return self.lose_track(Cause::Unfollowed, span);
        }
        if fragment.has_effects {
            self.obstruct(Cause::Output, span);
        }
        fragment.api_calls.iter().for_each(|name| self.routine(name, span));
        for callee in callees {
            let uses = analysis.procedure(callee);
            let is_global = |id: &SymbolId| matches!(unit[*id].storage, rex_ir::Storage::Global(_));
            if unit[callee].linkage == Linkage::Imported || uses.variables.keys().any(is_global) {
                return self.lose_track(Cause::Call(callee), span);
            }
            let causes = [
                (uses.has_effects, Cause::Output),
                (uses.communicates, Cause::Synchronisation),
                (uses.needs_team(), Cause::Team),
            ];
            causes.into_iter().filter(|it| it.0).for_each(|it| self.obstruct(it.1, span));
            uses.api.keys().for_each(|name| self.routine(name, span));
        }
        for each in &fragment.uses {
            let (own, ty) = (self.named(each.symbol), &unit[each.symbol].ty);
            let is_flat = matches!(ty, Type::Pointer(target) if !unit.holds_addresses(target));
            let repoints = each.access > Access::Read && unit.holds_addresses(ty);
            if repoints || (each.pointee > Access::None && !is_flat) {
                return self.lose_track(Cause::Unfollowed, each.span);
            }
            if each.pointee > Access::None {
                let path = Root::Target { pointer: each.symbol, typed: false }.into();
                let selectors = vec![Selector::Target(self.contents(&own))];
                self.somewhere(
                    Storage { selectors, path, kind: None, ..own },
                    each.pointee,
                    each.span,
                );
            }
            self.somewhere(own, each.access, each.span);
        }
    }

    /// Touches any of the elements in some storage.
    fn somewhere(&mut self, mut storage: Storage, access: Access, span: Span) {
        let variable = &self.trace.variables[storage.variable];
        let is_array = matches!(self.unit()[variable.symbol].ty, Type::Vector { .. });
        if !storage.is_direct() || (is_array && !variable.is_local) {
            let index = Index { value: self.unknown(), bytes: Some(1) };
            storage.selectors.push(Selector::Subscripts(vec![index]));
        }
        let start = self.now();
        if access > Access::None {
            self.touch(&storage, false, span, None);
        }
        if access > Access::Read {
            self.store(&storage, None, span, None);
        }
        self.trace.touches[start..].iter_mut().for_each(|touch| touch.is_guess = true);
    }
}
