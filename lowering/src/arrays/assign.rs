//! Assignment and pointer assignment.

use std::cmp::Ordering;

use rex_ir::{BinaryOp, Bound, Expr, ExprKind, Indirection, Intrinsic, StmtKind, Storage, Type};

use super::build::{LOGICAL, binary, characters, has_call, intrinsic, is_designator, is_null};
use super::linear::Linear;
use super::overlap::Order;
use super::prepare::Subscripts;
use super::shape::{scalars, size};
use super::{Lowered, Scalarizer, refuse};

/// So many elements stay in registers.
const FEW: usize = 8;

impl Scalarizer<'_> {
    /// An assignment that does not allocate its target.
    pub(super) fn assign(&mut self, mut target: Expr, mut value: Expr) -> Lowered {
        let allocatable = self.unit.indirection(&target) == Indirection::Allocatable;
        if allocatable && target.ty == (Type::Character { length: Bound::Carried }) {
            return refuse(
                target.span,
                "assignment that sets the deferred length of a mapped variable",
                "allocate it on the host, and assign to its substring `(:)`",
            );
        }
        self.check_assigned(&target)?;
        if target.ty.rank() == 0 {
            let is_made = !is_designator(&value);
            self.scalar(&mut value)?;
            self.scalar(&mut target)?;
            match is_made && value.as_variable().is_some_and(|id| self.unit.manages(id)) {
                true if self.unit.owns_allocations(&target.ty) => {
                    self.copy_object(&target, value, true)
                }
                _ => self.store(&target, value),
            }
            return Ok(());
        }
        self.prepare_target(&mut target)?;
        if !allocatable && self.assign_listed(&target, &value)? {
            return Ok(());
        }
        self.prepare(&mut value)?;
        if allocatable {
            self.forbid_reallocation(&target, &value)?;
        }
        self.assign_prepared(&target, &value, None)
    }

    pub(super) fn prepare_target(&mut self, target: &mut Expr) -> Lowered {
        self.prepare(target)?;
        let whole = target.clone();
        let mut part = target;
        while is_designator(part) {
            let mut operands = part.operands_mut().into_iter();
            let Some(base) = operands.next() else { break };
            for vector in operands.filter(|subscript| subscript.ty.rank() > 0) {
                if self.reads(vector).iter().any(|read| self.may_alias(&whole, read.designator)) {
                    self.materialize(vector)?;
                }
            }
            part = base;
        }
        Ok(())
    }

    /// Assigns a constructor of a few scalars one by one, if none of them reads the target.
    fn assign_listed(&mut self, target: &Expr, value: &Expr) -> Lowered<bool> {
        let ExprKind::Constructor(elements) = &value.kind else { return Ok(false) };
        let listed =
            scalars(elements).filter(|values| values.len() <= FEW && target.ty.rank() == 1);
        let reads_target = self.callee_may_read(target, value)
            || self.reads(value).iter().any(|read| self.may_alias(target, read.designator));
        let is_text = matches!(value.ty.element(), Type::Character { .. });
        let Some(values) = listed.filter(|_| !reads_target && !is_text) else { return Ok(false) };
        for (at, value) in values.into_iter().enumerate() {
            let element = self.element(target, &[Linear::from(at as i128)])?;
            self.assign(element, value.clone())?;
        }
        Ok(true)
    }

    /// Stops the program where Fortran would give an allocatable array the shape of the value.
    fn forbid_reallocation(&mut self, target: &Expr, value: &Expr) -> Lowered {
        let axes = self.shape(target)?.into_iter().zip(self.shape(value)?);
        let tests = axes.filter(|(own, other)| !own.extent.equals(&other.extent));
        let tests = tests
            .map(|(own, other)| own.extent.compare(BinaryOp::NotEqual, &other.extent.clamped()));
        if let Some(condition) = tests.reduce(|left, right| binary(BinaryOp::Or, left, right)) {
            let code = Some(characters(b"an assignment cannot reallocate a mapped array"));
            self.when(Some(condition), |this| {
                this.emit(StmtKind::Stop { code, error: true });
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Assigns prepared arrays, under a mask that the assignment does not change.
    pub(super) fn assign_prepared(
        &mut self,
        target: &Expr,
        value: &Expr,
        mask: Option<&Expr>,
    ) -> Lowered {
        let shape = self.common_shape(&[target, value])?;
        let through_temporary = |this: &mut Self| {
            let saved = this.temporary_array("temporary", target.ty.element(), &shape)?;
            this.copy(&saved, value, mask, &[])?;
            this.copy(target, &saved, mask, &[])?;
            this.promise_independence(shape.len());
            Ok(())
        };
        let is_ordered = |order: &Order| order.axes.iter().any(|axis| axis.is_ne());
        let order = self.loop_order(target, &[value]);
        let order = order.filter(|it| !(is_ordered(it) && self.is_spread(target)));
        let Some(order) = order else { return through_temporary(self) };
        let is_free = !is_ordered(&order) && !has_call(value);
        let backwards: Vec<_> = order.axes.into_iter().map(Ordering::is_lt).collect();
        let directly = |this: &mut Self| {
            this.copy(target, value, mask, &backwards)?;
            if is_free {
                this.promise_independence(shape.len());
            }
            Ok(())
        };
        // Pointers rarely overlap, and a test costs far less than a temporary on the device heap.
        let is_small = size(&shape).constant().is_some_and(|count| count <= FEW as i128);
        let testable =
            !is_small && order.unless.iter().chain([&target]).all(|each| self.is_regular(each));
        let tests = order.unless.iter().map(|other| {
            intrinsic(Intrinsic::Overlap, [target.clone(), (*other).clone()], &LOGICAL)
        });
        match tests.reduce(|left, right| binary(BinaryOp::Or, left, right)) {
            None => directly(self),
            Some(shared) if testable => self.either(shared, through_temporary, directly),
            Some(_) => through_temporary(self),
        }
    }

    /// Stores each element as soon as it is computed.
    pub(super) fn copy(
        &mut self,
        target: &Expr,
        value: &Expr,
        mask: Option<&Expr>,
        backwards: &[bool],
    ) -> Lowered {
        let shape = self.common_shape(&[target, value])?;
        self.directed_loops(&shape, backwards, |this, at| {
            let selected = mask.map(|mask| this.element(mask, at)).transpose()?;
            this.when(selected, |this| this.copy_element(target, value, at))
        })
    }

    pub(super) fn copy_element(&mut self, target: &Expr, value: &Expr, at: &[Linear]) -> Lowered {
        let (value, target) = (self.element(value, at)?, self.element(target, at)?);
        self.store(&target, value);
        Ok(())
    }

    pub(super) fn point_to(&mut self, mut statement: StmtKind) -> Lowered {
        let StmtKind::PointTo { pointer, bounds, target } = &mut statement else { return Ok(()) };
        self.check_pointer(pointer)?;
        self.designator(pointer, Subscripts::InPlace)?;
        for (lower, upper) in bounds {
            [Some(lower), upper.as_mut()]
                .into_iter()
                .flatten()
                .try_for_each(|each| self.scalar(each))?;
        }
        match target {
            Some(target) if is_null(target) => {}
            Some(target) if matches!(target.kind, ExprKind::Call { .. }) => self.call(target)?,
            Some(target) if target.ty.rank() > 0 && !self.is_regular(target) => {
                return refuse(
                    target.span,
                    "a pointer to such a section",
                    "point at a section of the whole array, with triplets only",
                );
            }
            Some(target) => self.designator(target, Subscripts::InPlace)?,
            None => {}
        }
        self.emit(statement);
        Ok(())
    }

    /// Refuses a pointer whose association device code cannot change.
    pub(super) fn check_pointer(&self, pointer: &Expr) -> Lowered {
        let storage = pointer.as_variable().map(|symbol| &self.unit[symbol].storage);
        match (&pointer.ty, storage) {
            (Type::Array(_), Some(Storage::Global(_))) => refuse(
                pointer.span,
                "changing the target of a module's array pointer",
                "use a local pointer",
            ),
            (Type::Character { .. }, None) => refuse(
                pointer.span,
                "changing the target of a character component",
                "use a local pointer",
            ),
            _ => Ok(()),
        }
    }
}
