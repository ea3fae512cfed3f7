//! Scalar expressions, which may hold array ones.

use rex_ir::{
    Bound, Expr, ExprKind, Indirection, Intrinsic, IntrinsicClass, Span, StmtKind, Storage, Type,
};

use super::build::{LOGICAL, intrinsic, is_designator, is_null};
use super::prepare::Subscripts;
use super::{Lowered, Scalarizer, refuse};

impl Scalarizer<'_> {
    /// Lowers a scalar in place, and emits the statements that must come before it.
    pub(super) fn scalar(&mut self, expr: &mut Expr) -> Lowered {
        if matches!(expr.kind, ExprKind::Text(_) | ExprKind::Host) {
            return Ok(());
        }
        if is_designator(expr) {
            return self.designator(expr, Subscripts::InPlace);
        }
        self.check_type(&expr.ty, expr.span)?;
        self.check_intrinsic(expr)?;
        match &expr.kind {
            ExprKind::Call { .. } => self.call(expr),
            ExprKind::Structure(_) => self.structure(expr),
            ExprKind::Intrinsic { intrinsic, .. }
                if intrinsic.class() == IntrinsicClass::Inquiry =>
            {
                self.inquiry(expr)
            }
            ExprKind::Intrinsic { intrinsic, arguments }
                if intrinsic.class() == IntrinsicClass::Transformational =>
            {
                match intrinsic {
                    Intrinsic::Null => Ok(()),
                    Intrinsic::Repeat | Intrinsic::Trim => self.operation(expr),
                    Intrinsic::Transfer => self.transfer(expr),
                    Intrinsic::Formatted | Intrinsic::Message => {
                        expr.operands_mut().into_iter().try_for_each(|it| self.print_item(it))
                    }
                    _ => {
                        let (intrinsic, mut arguments) = (*intrinsic, arguments.clone());
                        self.prepare_reduction(intrinsic, &mut arguments)?;
                        *expr = self.transformed_element(intrinsic, &arguments, &expr.ty, &[])?;
                        Ok(())
                    }
                }
            }
            _ => self.operation(expr),
        }
    }

    fn operation(&mut self, expr: &mut Expr) -> Lowered {
        expr.operands_mut().into_iter().try_for_each(|operand| self.scalar(operand))?;
        if matches!(expr.ty, Type::Character { .. }) {
            self.character_operation(expr)
        } else {
            Ok(())
        }
    }

    /// Lowers a scalar, or an array that is needed whole.
    pub(super) fn object(&mut self, expr: &mut Expr) -> Lowered {
        if expr.ty.rank() == 0 || is_null(expr) { self.scalar(expr) } else { self.view(expr) }
    }

    /// A structure constructor with arrays or pointers becomes a variable.
    fn structure(&mut self, expr: &mut Expr) -> Lowered {
        let ExprKind::Structure(values) = &expr.kind else { return Ok(()) };
        let field = |at| self.field(expr, at).cloned();
        let fields: Vec<_> = (0..values.len()).filter_map(field).zip(values.clone()).collect();
        let is_plain = |(field, value): &(rex_ir::Field, Expr)| {
            let is_bytes =
                field.indirection == Indirection::Direct && !self.unit.owns_allocations(&field.ty);
            is_null(value) || field.ty.rank() == 0 && is_bytes
        };
        if fields.iter().all(is_plain) {
            return expr.operands_mut().into_iter().try_for_each(|value| self.scalar(value));
        }
        let record = self.temporary("value", expr.ty.clone(), None);
        for (at, (field, value)) in fields.into_iter().enumerate() {
            let kind = ExprKind::Member { base: Box::new(record.clone()), field: at };
            let part = Expr::new(kind, field.ty, value.span);
            match field.indirection {
                Indirection::Direct => self.assign(part, value)?,
                Indirection::Pointer => {
                    self.point_to(StmtKind::PointTo {
                        pointer: part,
                        bounds: Vec::new(),
                        target: Some(value),
                    })?;
                }
                Indirection::Allocatable if is_null(&value) => {}
                Indirection::Allocatable => {
                    let is_allocated = (self.unit.indirection(&value) == Indirection::Allocatable)
                        .then(|| intrinsic(Intrinsic::Allocated, [value.clone()], &LOGICAL));
                    self.when(is_allocated, |this| this.reassign(part, value))?;
                }
            }
        }
        *expr = record;
        Ok(())
    }

    pub(super) fn check_type(&self, ty: &Type, span: Span) -> Lowered {
        match ty.element() {
            Type::Real { bytes } | Type::Complex { bytes } if !matches!(bytes, 4 | 8) => refuse(
                span,
                format!("a real number of {bytes} bytes"),
                "use a kind of 4 or 8 bytes",
            ),
            _ if ty.is_strings() => refuse(
                span,
                "a new array of characters whose length is not a constant",
                "give it a constant length, or work on one element at a time",
            ),
            _ => Ok(()),
        }
    }

    /// Checks the last part of a designator.
    pub(super) fn check_object(&self, expr: &Expr) -> Lowered {
        let symbol = expr.as_variable().map(|symbol| &self.unit[symbol]);
        if symbol.is_some_and(|symbol| symbol.spelling.is_some()) {
            return Ok(());
        }
        let has_view = symbol.is_some_and(|symbol| !matches!(symbol.storage, Storage::Global(_)));
        match (&expr.ty, self.unit.indirection(expr)) {
            (Type::Character { .. }, Indirection::Direct) => Ok(()),
            (Type::Character { length }, _)
                if !has_view && (symbol.is_some() || *length == Bound::Carried) =>
            {
                refuse(
                    expr.span,
                    "this allocatable or pointer character variable",
                    "pass it to a `character(*)` dummy argument, and put the region there",
                )
            }
            (ty, _) if ty.is_strings() && (has_view || symbol.is_none()) => Ok(()),
            (ty, _) => self.check_type(ty, expr.span),
        }
    }
}
