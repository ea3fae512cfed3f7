//! One element of a prepared expression.

use rex_ir::{Expr, ExprKind, IntrinsicClass, Subscript, Type};

use super::build::index;
use super::shape::Position;
use super::{Lowered, Scalarizer};

impl Scalarizer<'_> {
    /// A lowered scalar. Any statements that it needs are emitted.
    pub(super) fn element(&mut self, array: &Expr, at: &Position) -> Lowered<Expr> {
        let mut element = array.clone();
        if array.ty.rank() > 0 {
            self.select(&mut element, at)?;
            self.scalar(&mut element)?;
        }
        Ok(element)
    }

    /// For each operand, whether the expression applies to it element by element. An elemental
    /// procedure takes the arrays of its host whole.
    pub(super) fn elemental_places(&self, expr: &Expr) -> Vec<bool> {
        let ExprKind::Call { procedure, arguments } = &expr.kind else {
            return vec![true; expr.operands().len()];
        };
        let pairs = self.unit[*procedure].arguments.iter().zip(arguments);
        let present = pairs.filter(|(_, actual)| actual.is_some());
        present.map(|(dummy, _)| self.unit[*dummy].ty.rank() == 0).collect()
    }

    pub(super) fn elemental_operands<'e>(&self, expr: &'e Expr) -> Vec<&'e Expr> {
        let operands = expr.operands().into_iter().zip(self.elemental_places(expr));
        operands.filter_map(|(operand, elemental)| elemental.then_some(operand)).collect()
    }

    /// Replaces the array operands of an elemental operation by their elements.
    pub(super) fn select_operands(&mut self, expr: &mut Expr, at: &Position) -> Lowered {
        let places = self.elemental_places(expr);
        for (operand, elemental) in expr.operands_mut().into_iter().zip(places) {
            if elemental && operand.ty.rank() > 0 {
                self.select(operand, at)?;
            }
        }
        Ok(())
    }

    fn select(&mut self, expr: &mut Expr, at: &Position) -> Lowered {
        let mut ty = expr.ty.element().clone();
        match &mut expr.kind {
            ExprKind::Member { base, field } if base.ty.rank() > 0 => {
                self.select(base, at)?;
                // In `a(:)%x(2)`, the component is an array whose subscripts follow.
                if let Some(array @ Type::Array(_)) =
                    self.field(base, *field).map(|field| &field.ty)
                {
                    ty = array.clone();
                }
            }
            ExprKind::Variable(_) | ExprKind::Member { .. } => {
                let indices = at.iter().enumerate().map(|(dimension, offset)| {
                    (self.declared_run(expr, dimension).first + offset.clone()).to_expr()
                });
                *expr = index(expr, indices.collect::<Vec<_>>());
            }
            ExprKind::Index { base, subscripts } => self.select_subscripts(base, subscripts, at)?,
            ExprKind::Intrinsic { intrinsic, arguments }
                if intrinsic.class() == IntrinsicClass::Transformational =>
            {
                *expr = self.transformed_element(*intrinsic, arguments, &ty, at)?;
                return Ok(());
            }
            _ => self.select_operands(expr, at)?,
        }
        (expr.ty, expr.spelling) = (ty, None);
        Ok(())
    }

    fn select_subscripts(
        &mut self,
        base: &mut Expr,
        subscripts: &mut [Subscript],
        at: &Position,
    ) -> Lowered {
        let mut offsets = at.iter();
        for (dimension, subscript) in subscripts.iter_mut().enumerate() {
            if matches!(subscript, Subscript::Index(index) if index.ty.rank() == 0) {
                continue;
            }
            let Some(offset) = offsets.next() else { break };
            if let Some(run) = self.run(base, dimension, subscript) {
                *subscript = Subscript::Index((run.first + offset.clone() * run.step).to_expr());
            } else if let Subscript::Index(vector) = subscript {
                self.select(vector, std::slice::from_ref(offset))?;
            }
        }
        if offsets.len() == at.len() { self.select(base, at) } else { Ok(()) }
    }
}
