//! `allocate`, and the assignments that allocate or that copy allocatable components.

use rex_ir::allocation::{Allocation, Change, Model, Shape};
use rex_ir::{Bound, Expr, ExprKind, Indirection, Intrinsic, IntrinsicClass, StmtKind, Type, Unit};

use super::build::{LOGICAL, intrinsic, is_designator, same};
use super::linear::Linear;
use super::prepare::Subscripts;
use super::{Lowered, Scalarizer, refuse};

/// Whether an assignment is only valid if its allocatable array has the value's shape already.
pub fn keeps_shape(target: &Expr, value: &Expr, unit: &Unit) -> bool {
    fn has_operand(value: &Expr, target: &Expr, unit: &Unit) -> bool {
        let is_elemental = match &value.kind {
            ExprKind::Call { procedure, .. } => {
                let dummies = &unit[*procedure].arguments;
                unit[*procedure].elemental && dummies.iter().all(|it| unit[*it].ty.rank() == 0)
            }
            ExprKind::Intrinsic { intrinsic, .. } => intrinsic.class() == IntrinsicClass::Elemental,
            ExprKind::Constructor(_) | ExprKind::Structure(_) => false,
            _ => !is_designator(value),
        };
        same(value, target)
            || (is_elemental && value.operands().iter().any(|it| has_operand(it, target, unit)))
    }
    target.ty.rank() > 0 && (value.ty.rank() == 0 || has_operand(value, target, unit))
}

/// Whether an array has the lower bounds of a variable or component, and not 1.
fn is_whole(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Variable(_) => true,
        ExprKind::Member { base, .. } => base.ty.rank() == 0,
        ExprKind::Convert(inner) => is_whole(inner),
        _ => false,
    }
}

fn has_deferred_length(object: &Expr) -> bool {
    *object.ty.element() == Type::Character { length: Bound::Carried }
}

impl Scalarizer<'_> {
    pub(super) fn allocation(&mut self, Allocation { object, change }: Allocation) -> Lowered {
        if object.ty.rank() > 0 && has_deferred_length(&object) {
            let what = "allocating an array of characters whose length is not a constant";
            return refuse(object.span, what, "give it a constant length");
        }
        let outer = std::mem::replace(&mut self.own, object.root());
        let lowered = match change {
            Change::Assign { value, .. } => self.reassign(object, value),
            Change::Allocate { shape, model, may_fail } => {
                self.allocate(object, shape, model, may_fail)
            }
            change => self.rearrange(object, change),
        };
        self.own = outer;
        lowered
    }

    /// A change that takes no memory.
    fn rearrange(&mut self, mut object: Expr, mut change: Change) -> Lowered {
        self.designator(&mut object, Subscripts::InPlace)?;
        if let Change::MoveFrom(from) = &mut change {
            self.designator(from, Subscripts::InPlace)?;
            [&object, from].into_iter().try_for_each(|it| self.check_text(it))?;
        }
        self.change(&object, change);
        Ok(())
    }

    fn change(&mut self, object: &Expr, change: Change) {
        self.emit(StmtKind::Allocation(Box::new(Allocation { object: object.clone(), change })));
    }

    /// Refuses to hand the allocation of a character component on, as a variable's has another form.
    pub(super) fn check_text(&self, object: &Expr) -> Lowered {
        if matches!(object.ty, Type::Character { .. }) && object.as_variable().is_none() {
            let what = "handing on the allocation of a character component";
            return refuse(
                object.span,
                what,
                "use a local variable, and assign it to the component",
            );
        }
        Ok(())
    }

    fn allocate(
        &mut self,
        mut object: Expr,
        mut shape: Shape,
        model: Option<Model>,
        may_fail: bool,
    ) -> Lowered {
        self.designator(&mut object, Subscripts::Now)?;
        shape.exprs_mut().into_iter().try_for_each(|bound| self.scalar(bound))?;
        let mut source = None;
        if let Some(Model { mut value, is_copied }) = model {
            let is_whole = is_whole(&value);
            if is_copied || value.ty.rank() > 0 || has_deferred_length(&object) {
                self.prepare(&mut value)?;
            }
            let given = self.shape_from(&object, &value, is_whole)?;
            shape.length = shape.length.or(given.length);
            if shape.bounds.is_empty() {
                shape.bounds = given.bounds;
            }
            source = is_copied.then_some(value);
        }
        self.change(&object, Change::Allocate { shape, model: None, may_fail });
        let Some(value) = source else { return Ok(()) };
        let has_room =
            may_fail.then(|| intrinsic(Intrinsic::Allocated, [object.clone()], &LOGICAL));
        self.when(has_room, |this| this.copy(&object, &value, None, &[]))
    }

    /// What an object takes from a prepared value.
    fn shape_from(&mut self, object: &Expr, value: &Expr, is_whole: bool) -> Lowered<Shape> {
        let bounds = self.shape(value)?.into_iter().map(|axis| {
            let lower = if is_whole { axis.start } else { Linear::from(1) };
            (lower.to_expr(), (lower + axis.extent - 1).to_expr())
        });
        let length = match &object.ty {
            Type::Character { length: Bound::Carried } => Some(self.length(value).to_expr()),
            Type::Character { length: Bound::OnEntry(length) } => Some((**length).clone()),
            Type::Character { .. } => Some(self.length(object).to_expr()),
            _ => None,
        };
        Ok(Shape { bounds: bounds.collect(), length })
    }

    /// An assignment to an object of device code's own.
    pub(super) fn reassign(&mut self, mut target: Expr, mut value: Expr) -> Lowered {
        let is_allocatable = self.unit.indirection(&target) == Indirection::Allocatable;
        if !is_allocatable || keeps_shape(&target, &value, self.unit) {
            return self.assign(target, value);
        }
        let is_whole = is_whole(&value);
        self.designator(&mut target, Subscripts::Now)?;
        self.prepare(&mut value)?;
        let is_at_risk = self.may_depend_on(&value, &target);
        let mut shape = self.shape_from(&target, &value, is_whole)?;
        if is_at_risk && !value.ty.is_scalar() {
            for bound in shape.exprs_mut().into_iter().filter(|it| it.as_integer().is_none()) {
                self.save(bound);
            }
            match value.ty.rank() {
                0 => self.save(&mut value),
                _ => self.materialize(&mut value)?,
            }
        }
        self.change(&target, Change::Reshape(shape));
        let promises = !is_at_risk && !super::build::has_call(&value) && target.ty.rank() > 0;
        self.copy(&target, &value, None, &[])?;
        if promises {
            self.promise_independence(target.ty.rank());
        }
        Ok(())
    }

    /// Assigns lowered scalars that have allocatable components. A value that `is_spent` is a
    /// temporary that nothing else needs.
    pub(super) fn copy_object(&mut self, target: &Expr, mut value: Expr, mut is_spent: bool) {
        let is_temporary = target.root().is_some_and(|id| id.index() >= self.first_temporary);
        let in_place = !is_temporary && target.root() != self.own;
        let is_apart = is_designator(&value)
            && !value.ty.record().is_some_and(|it| self.unit.holds_itself(it));
        if !(in_place || is_temporary || is_spent || is_apart) {
            self.save(&mut value);
            is_spent = true;
        }
        match is_spent && !in_place {
            true => self.change(target, Change::Take(value)),
            false => self.change(target, Change::Assign { value, in_place }),
        }
    }

    /// Refuses to assign a mapped object whose components device code cannot all copy.
    pub(super) fn check_assigned(&self, target: &Expr) -> Lowered {
        let is_own =
            |id: rex_ir::SymbolId| Some(id) == self.own || id.index() >= self.first_temporary;
        let unit = &*self.unit;
        let fields =
            unit.with_parts(target.ty.record()).into_iter().flat_map(|it| &unit[it].fields);
        let mut fields = fields.filter(|it| it.indirection == Indirection::Allocatable);
        match fields.find(|it| it.ty.element().size(&unit.records).is_none()) {
            Some(field) if !target.root().is_some_and(is_own) => refuse(
                self.span,
                format!("assigning a mapped object with the component `{}`", field.name),
                "assign its components one by one",
            ),
            _ => Ok(()),
        }
    }

    /// Replaces a lowered call whose result has allocations by a variable that frees them.
    pub(super) fn receive(&mut self, call: &mut Expr) {
        let ExprKind::Call { procedure, .. } = call.kind else { return };
        let result = self.unit[procedure].result.filter(|id| self.unit.has_allocations(*id));
        let Some(result) = result.map(|id| &self.unit[id]) else { return };
        let indirection = result.indirection;
        if indirection == Indirection::Direct && call.ty.rank() > 0 {
            return self.name_result(call);
        }
        let mut ty = call.ty.clone();
        if let Type::Array(array) = &mut ty {
            array.dimensions.iter_mut().for_each(|it| it.upper = Bound::Carried);
        }
        let (symbol, variable) = self.symbol("result", ty);
        let declared = &mut self.unit.symbols[symbol.index()];
        (declared.indirection, declared.attributes.reallocated) = (indirection, true);
        self.emit(StmtKind::Declare { symbol, initializer: None, constant: false });
        let call = std::mem::replace(call, variable.clone());
        let is_whole = indirection == Indirection::Allocatable;
        self.change(&variable, if is_whole { Change::MoveFrom(call) } else { Change::Take(call) });
    }
}
