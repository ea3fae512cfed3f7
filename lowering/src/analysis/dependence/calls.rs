//! The run through a called procedure, whose dummies stand for its actual arguments.

use rex_ir::{Expr, ExprKind, Indirection, Intent, Linkage, ProcedureId, SymbolId, Type};

use super::tracer::{Destination, Frame, Key, Tracer};
use super::{Cause, Selector, Storage, Value};
use crate::shape;

/// No call is followed once the trace is this long.
const MOST_TOUCHES: usize = 50_000;

/// An actual argument, once the caller has evaluated it.
enum Actual {
    Storage(Storage),
    Value(Value),
}

impl<'a> Tracer<'a> {
    pub fn call(
        &mut self,
        callee: ProcedureId,
        arguments: &'a [Option<Expr>],
        call: &Expr,
    ) -> Value {
        let (unit, span) = (self.unit(), call.span);
        let procedure = &unit[callee];
        let is_seen = procedure.linkage != Linkage::Imported
            && !procedure.declared_in_text
            && procedure.result.is_none_or(|it| unit[it].indirection != Indirection::Pointer);
        if !is_seen || self.calls.contains(&callee) || self.now() > MOST_TOUCHES {
            self.lose_track(Cause::Call(callee), span);
            return self.unknown();
        }
        if self.trace.analysis.procedure(callee).needs_team() {
            self.obstruct(Cause::Team, span);
        }
        let mut actuals = Vec::new();
        for (&dummy, actual) in procedure.arguments.iter().zip(arguments) {
            actuals.push((dummy, actual.as_ref().map(|it| (it, self.actual(dummy, it)))));
        }

        let caller = std::mem::take(&mut self.frame);
        self.calls.push(callee);
        // The bounds of the arrays may name any of the scalars.
        actuals.sort_by_key(|(dummy, _)| unit[*dummy].ty.rank());
        for (dummy, actual) in actuals {
            match actual {
                Some((expr, actual)) => self.pass(dummy, expr, actual),
                None => drop(self.declare(dummy)),
            }
        }
        let result = procedure.result.map(|result| self.declare(result));
        self.block(&procedure.body);
        self.arrive(&Destination::Return);
        self.state.has_left = false;
        let value = match result {
            Some(result) if self.followed(&result).is_some() => self.contents(&result),
            _ => self.unknown(),
        };
        self.calls.pop();
        let Frame { jumps, .. } = std::mem::replace(&mut self.frame, caller);
        if !jumps.is_empty() {
            self.lose_track(Cause::Unfollowed, span);
        }
        value
    }

    fn actual(&mut self, dummy: SymbolId, actual: &'a Expr) -> Actual {
        let symbol = &self.unit()[dummy];
        let is_constant =
            |id: SymbolId| matches!(self.unit()[id].storage, rex_ir::Storage::Constant(_));
        let by_value = symbol.storage == rex_ir::Storage::Argument(Intent::Value)
            || actual.root().is_some_and(is_constant);
        let storage = match actual.as_variable() {
            _ if by_value => None,
            Some(id) if symbol.indirection == Indirection::Pointer => {
                (self.unit()[id].indirection == Indirection::Pointer).then(|| self.named(id))
            }
            _ if symbol.indirection == Indirection::Pointer => None,
            _ => self.storage(actual),
        };
        // It has the data of its operand under another type, or is a pointer that is not followed.
        let is_hidden = match &actual.kind {
            ExprKind::Convert(inner) => matches!(inner.ty.element(), Type::Record(_)),
            _ => symbol.indirection == Indirection::Pointer,
        };
        if storage.is_none() && is_hidden {
            self.lose_track(Cause::Unfollowed, actual.span);
        }
        storage.map_or_else(|| Actual::Value(self.value(actual)), Actual::Storage)
    }

    /// Makes a dummy stand for its argument.
    fn pass(&mut self, dummy: SymbolId, expr: &Expr, actual: Actual) {
        let (unit, span) = (self.unit(), expr.span);
        let mut storage = match actual {
            Actual::Storage(storage) => storage,
            Actual::Value(value) => {
                let own = self.declare(dummy);
                return self.store(&own, Some(value), span, None);
            }
        };
        let symbol = &unit[dummy];
        let is = |intent| symbol.storage == rex_ir::Storage::Argument(intent);
        let array = symbol.ty.as_array().filter(|_| symbol.indirection == Indirection::Direct);
        let is_packed = array.is_some_and(|array| array.needs_contiguous())
            && expr.ty.rank() > 0
            && !unit.is_contiguous(expr);
        let is_renewed = is(Intent::Out) && matches!(symbol.ty.element(), Type::Record(_));
        if is_packed {
            self.touch(&storage, false, span, None);
        }
        if is_renewed || (is_packed && !is(Intent::In)) {
            self.store(&storage, None, span, None);
        }
        let has_other_elements = shape::has_other_elements(&symbol.ty, &expr.ty)
            || matches!(symbol.ty.element(), Type::Character { .. });
        if array.is_some() || has_other_elements {
            let mut key = self.arrangement(&mut storage, expr.ty.rank() == 0 || has_other_elements);
            for dimension in array.iter().flat_map(|array| &array.dimensions) {
                key.extend([self.bound(&dimension.lower), self.bound(&dimension.upper)]);
            }
            if has_other_elements {
                key.push(self.any(None, None));
            }
            storage.selectors.push(Selector::View(key));
        }
        self.frame.names.insert(dummy, storage);
    }

    /// The values that say which elements a view has, and in which order. If it `runs_on`, it may
    /// reach those after the ones that it was given.
    fn arrangement(&mut self, storage: &mut Storage, runs_on: bool) -> Vec<Value> {
        let mut key = Vec::new();
        let last = storage.selectors.len().saturating_sub(1);
        for (at, selector) in storage.selectors.iter_mut().enumerate() {
            let Selector::Subscripts(indices) = selector else { continue };
            for index in indices {
                let is_any = index.value.atoms().any(|it| self.trace.atoms[it.0].is_any);
                let varies = self.varying([&index.value]);
                let name = Key::Operation("view".into(), vec![index.value.clone()]);
                let is_open = runs_on && at == last;
                key.push(match is_any || is_open {
                    true => self.function(Some(name), varies),
                    false => 0.into(),
                });
                if is_open {
                    index.value = index.value.clone() + self.any(None, None);
                }
            }
        }
        key
    }

    /// What an associate name stands for. `None` if that is a value, which it then holds.
    pub fn bind(&mut self, symbol: SymbolId, target: &'a Expr) -> Option<Storage> {
        let mut storage = match self.actual(symbol, target) {
            Actual::Storage(storage) => storage,
            Actual::Value(_) if matches!(target.kind, ExprKind::Text(_)) => {
                self.lose_track(Cause::Unfollowed, target.span);
                return None;
            }
            value => {
                self.pass(symbol, target, value);
                return None;
            }
        };
        if target.ty.rank() > 0 && target.as_variable().is_none() {
            let key = self.arrangement(&mut storage, false);
            storage.selectors.push(Selector::View(key));
        }
        Some(storage)
    }
}
