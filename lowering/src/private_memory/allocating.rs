//! The part of the walk that follows `allocate` and the assignments that allocate.

use rex_ir::allocation::{Allocation, Change, Shape};
use rex_ir::plan::{PrivateCopy, Size};
use rex_ir::{
    Expr, ExprKind, Indirection, Procedure, RecordId, Span, Stmt, StmtKind, SymbolId, Type, visit,
};

use super::allocations::{self, Allocated};
use super::passes::Pass;
use super::range::Range;
use super::scope::{self, Axis, Scope};
use super::walk::{Account, Runner, UNKNOWN_BYTES, Walk};
use crate::shape;

impl Walk<'_> {
    /// Notes what a statement allocates. The result of its call, if it has one, is `returned`.
    pub fn allocation(&mut self, allocation: &Allocation, span: Span, scope: &mut Scope) {
        let (unit, object) = (self.memory.unit, &allocation.object);
        let more = match &allocation.change {
            Change::Allocate { shape, .. } | Change::Reshape(shape) => {
                let origin = (span, unit.path(object));
                Allocated { axes: Some(axes(shape, object, scope)), origin, ..Default::default() }
            }
            Change::MoveFrom(from) | Change::Take(from) if from.root().is_none() => {
                std::mem::take(&mut self.returned)
            }
            Change::MoveFrom(from) => self.allocated(from, span, scope),
            Change::Take(value) | Change::Assign { value, in_place: false } => {
                self.allocated(value, span, scope).element()
            }
            Change::Deallocate => {
                let own = scope.allocations.of_mut(object, unit);
                return own.into_iter().for_each(|it| it.is_freed = true);
            }
            _ => return,
        };
        let is_target = matches!(allocation.change, Change::Allocate { .. })
            && unit.indirection(object) == Indirection::Pointer;
        if let (true, Some(id), Some(axes)) = (is_target, object.as_variable(), &more.axes) {
            scope.give_axes(id, axes.clone());
        }
        self.add(object, more, span, scope);
    }

    fn add(&mut self, object: &Expr, mut more: Allocated, span: Span, scope: &mut Scope) {
        let unit = self.memory.unit;
        let is_loose = is_loose(object, unit);
        if !is_loose && scope.allocations.of(object, unit).is_none() {
            return;
        }
        let is_guess = more.axes.as_mut().is_some_and(|it| Allocated::guess(it, &object.ty, unit));
        if is_guess && !allocations::is_text(&object.ty) {
            self.warn(span, &unit.path(object));
        }
        if !is_loose {
            return scope
                .allocations
                .of_mut(object, unit)
                .into_iter()
                .for_each(|it| it.join(more.clone()));
        }
        // Nothing says when it is freed.
        let bytes = (more.bytes(&object.ty, 1.into(), unit) * scope.passes_that_keep()).high;
        if bytes.is_none() {
            self.warn(span, &unit.path(object));
        }
        let bytes = bytes.unwrap_or(Size::Constant(UNKNOWN_BYTES));
        if let Some(bytes) = self.counted(span, bytes) {
            let known = self.loose.remove(&span);
            self.loose.insert(span, known.into_iter().fold(bytes, Size::max));
        }
    }

    /// What a value has allocated.
    fn allocated(&mut self, value: &Expr, span: Span, scope: &Scope) -> Allocated {
        if let Some(known) = scope.allocations.of(value, self.memory.unit) {
            return known;
        }
        if value.root().is_none() {
            let mut all = Allocated::default();
            for operand in value.operands().into_iter().filter(|it| it.ty == value.ty) {
                all.join(self.allocated(operand, span, scope).element());
            }
            return all;
        }
        let (found, is_guess) = self.on_host(value, span, scope, &mut Vec::new());
        if is_guess {
            let help = "use the mapped object's components where they are, in place of a copy";
            self.advise(span, &self.memory.unit.path(value), help);
        }
        found
    }

    /// The same for a mapped one, and whether the host cannot tell all of it.
    fn on_host(
        &self,
        value: &Expr,
        span: Span,
        scope: &Scope,
        around: &mut Vec<RecordId>,
    ) -> (Allocated, bool) {
        let unit = self.memory.unit;
        let mut axes = (unit.indirection(value) == Indirection::Allocatable)
            .then(|| if value.ty.rank() > 0 { scope.shape(value) } else { Vec::new() });
        let mut is_guess = axes.as_mut().is_some_and(|it| Allocated::guess(it, &value.ty, unit));
        let mut found = Allocated { axes, origin: (span, unit.path(value)), ..Default::default() };
        let Some(record) = value.ty.record() else { return (found, is_guess) };
        if around.contains(&record) {
            return (found, true);
        }
        around.push(record);
        for (index, field) in unit[record].fields.iter().enumerate() {
            let is_part = match field.indirection {
                Indirection::Direct => unit.owns_allocations(&field.ty),
                Indirection::Allocatable => field.ty.element().size(&unit.records).is_some(),
                Indirection::Pointer => false,
            };
            if let Some(member) = allocations::member(value, index, unit).filter(|_| is_part) {
                let (inner, has_guess) = self.on_host(&member, span, scope, around);
                found.fields.insert(index, inner);
                is_guess |= has_guess;
            }
        }
        around.pop();
        (found, is_guess)
    }

    /// Follows the scope of some private copies, and gives its bytes with what they allocate.
    pub fn with_copies(
        &mut self,
        copies: &[PrivateCopy],
        body: &[Stmt],
        span: Span,
        scope: &mut Scope,
    ) -> Vec<Size> {
        let (mut bytes, mut managed) = (Vec::new(), Vec::new());
        for copy in copies.iter().filter(|it| it.owner.is_some() || !it.parts.is_empty()) {
            managed.push((copy.symbol, scope.allocations.variables.get(&copy.symbol).cloned()));
            bytes.extend(copy.owner.and_then(|_| self.start_copy(copy.symbol, span, scope)));
        }
        bytes.extend(self.block(body, scope));
        [bytes, self.ending(managed, scope)].concat()
    }

    /// Starts a copy that device code manages. Gives what the launch knows, and the walk does not.
    fn start_copy(&mut self, id: SymbolId, span: Span, scope: &mut Scope) -> Option<Size> {
        let unit = self.memory.unit;
        let variable = shape::variable(id, unit, span);
        if scope.allocations.of(&variable, unit).is_some() {
            return None;
        }
        let (mut found, is_guess) = self.on_host(&variable, span, scope, &mut Vec::new());
        let leaves_components = is_guess && unit.owns_allocations(&variable.ty);
        if leaves_components {
            found.fields.clear();
        }
        scope.allocations.variables.insert(id, found);
        leaves_components.then(|| self.counted(unit[id].span, Size::Components)).flatten()
    }

    /// Ends the scope of some variables, each of which may have hidden another. Gives their bytes.
    pub fn ending(
        &mut self,
        variables: Vec<(SymbolId, Option<Allocated>)>,
        scope: &mut Scope,
    ) -> Vec<Size> {
        let mut found = Vec::new();
        for (id, outer) in variables {
            found.extend(self.end(id, scope));
            match outer {
                Some(outer) => scope.allocations.variables.insert(id, outer),
                None => scope.allocations.variables.remove(&id),
            };
        }
        found
    }

    /// What a variable that ends its scope may have had allocated.
    fn end(&mut self, id: SymbolId, scope: &Scope) -> Option<Size> {
        let unit = self.memory.unit;
        let (symbol, found) =
            (&unit[id], scope.allocations.of(&shape::variable(id, unit, unit[id].span), unit)?);
        let count = match symbol.indirection {
            Indirection::Direct if symbol.ty.rank() > 0 => scope::count(scope.axes(id)),
            Indirection::Direct => 1.into(),
            _ => 0.into(),
        };
        let bytes = found.bytes(&symbol.ty, count, unit).high;
        if bytes.is_none() {
            self.guess_allocation();
        }
        self.counted(symbol.span, bytes.unwrap_or(Size::Constant(UNKNOWN_BYTES)))
    }

    /// A team needs spare memory only if the allocations are its own.
    pub fn guess_allocation(&mut self) {
        self.guesses |= self.account == Account::Thread || self.kernel.shares_allocations;
    }

    /// The bytes of some allocations, if they belong to this account.
    fn counted(&mut self, span: Span, bytes: Size) -> Option<Size> {
        match (self.kernel.shares_allocations && self.runner != Runner::Alone, self.account) {
            (_, Account::Team | Account::Shared) | (true, Account::Room) => None,
            (true, Account::Thread) if self.runner == Runner::Team => {
                let known = self.for_team.remove(&span);
                self.for_team.insert(span, known.into_iter().fold(bytes, Size::max));
                None
            }
            (shares, _) => {
                self.warnings.extend(shares.then(|| (span, super::warnings::beside_a_teams(span))));
                Some(bytes)
            }
        }
    }

    /// Follows a loop. What is allocated in one pass may set a size in the next.
    pub fn repeated(&mut self, stmt: &Stmt, body: &[Stmt], scope: &mut Scope) -> Option<Size> {
        let unit = self.memory.unit;
        let count = match &stmt.kind {
            StmtKind::Loop(nest) => scope.trip_count(&nest.control),
            _ => Range::default(),
        };
        let frees = visit::any_stmt(body, &|it| {
            matches!(&it.kind, StmtKind::Allocation(it)
                if it.change == Change::Deallocate && is_loose(&it.object, unit))
        });
        scope.passes.push(Pass { count, frees });
        let start = (!scope.allocations.variables.is_empty()).then(|| scope.clone());
        let mut bytes = self.block(body, scope);
        if let Some(start) =
            start.filter(|start| scope.allocations.variables != start.allocations.variables)
        {
            let first = scope.allocations.clone();
            scope.restart(&start);
            bytes = self.block(body, scope);
            let grown = scope.allocations.widen(&first, unit);
            if !grown.is_empty() {
                scope.restart(&start);
                bytes = self.block(body, scope);
            }
            grown.into_iter().for_each(|(span, name)| self.warn(span, &name));
        }
        scope.passes.pop();
        bytes
    }

    /// Gives the dummies what their actual arguments have allocated.
    pub fn lend(&self, callee: &Procedure, actuals: &[Option<Expr>], from: &Scope, to: &mut Scope) {
        let unit = self.memory.unit;
        for (&dummy, actual) in callee.arguments.iter().zip(actuals) {
            let Some(actual) = actual.as_ref().filter(|_| unit.has_allocations(dummy)) else {
                continue;
            };
            let found = from
                .allocations
                .of(actual, unit)
                .or(is_loose(actual, unit).then(Allocated::default));
            let is_whole = unit[dummy].indirection == Indirection::Allocatable;
            to.allocations
                .variables
                .extend(found.map(|it| (dummy, if is_whole { it } else { it.element() })));
        }
        let result = callee.result.filter(|id| unit.has_allocations(*id));
        to.allocations.variables.extend(result.map(|id| (id, Allocated::default())));
    }

    /// The other way, after the call.
    pub fn take_back(
        &mut self,
        callee: &Procedure,
        actuals: &[Option<Expr>],
        from: &Scope,
        to: &mut Scope,
    ) {
        let unit = self.memory.unit;
        let found =
            |id: SymbolId| from.allocations.of(&shape::variable(id, unit, unit[id].span), unit);
        for (&dummy, actual) in callee.arguments.iter().zip(actuals) {
            if let (Some(actual), Some(more), true) = (actual, found(dummy), unit.manages(dummy)) {
                match to.allocations.of_mut(actual, unit) {
                    Some(own) if unit[dummy].indirection == Indirection::Allocatable => *own = more,
                    Some(own) => own.fields = more.fields,
                    None => self.add(actual, more, actual.span, to),
                }
            }
        }
        self.returned = callee.result.and_then(found).unwrap_or_default();
    }
}

/// Whether no variable's scope ends its allocation.
fn is_loose(object: &Expr, unit: &rex_ir::Unit) -> bool {
    let is_pointer = unit.indirection(object) == Indirection::Pointer;
    !matches!(object.kind, ExprKind::Call { .. })
        && (is_pointer || shape::is_behind_pointer(object, unit))
}

fn axes(shape: &Shape, object: &Expr, scope: &Scope) -> Vec<Axis> {
    let bounds = shape.bounds.iter().map(|(lower, upper)| {
        let lower = scope.integer(lower);
        Axis { extent: lower.clone().count_to(scope.integer(upper)), lower }
    });
    let is_deferred =
        matches!(object.ty, Type::Character { ref length } if length.constant().is_none());
    let length = shape.length.iter().filter(|_| is_deferred);
    bounds.chain(length.map(|it| Axis { lower: 1.into(), extent: scope.integer(it) })).collect()
}
