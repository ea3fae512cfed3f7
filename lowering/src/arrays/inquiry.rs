//! Intrinsics that ask about an object without reading it.

use rex_ir::{Element, Expr, ExprKind, Intrinsic, Type};

use super::build::{argument, integer, intrinsic, is_designator};
use super::linear::Linear;
use super::prepare::Subscripts;
use super::shape::{dimension, size};
use super::{Lowered, Scalarizer, refuse};

impl Scalarizer<'_> {
    pub(super) fn inquiry(&mut self, expr: &mut Expr) -> Lowered {
        use Intrinsic::*;
        let ExprKind::Intrinsic { intrinsic, arguments } = &expr.kind else { return Ok(()) };
        let (intrinsic, Some(object)) = (*intrinsic, argument(arguments, 0)) else { return Ok(()) };
        let dim = argument(arguments, 1);
        if let Some(value) = self.constant_bound(intrinsic, object, dim) {
            expr.kind = ExprKind::Integer(value);
            return Ok(());
        }
        let by_shape = dim.is_none_or(|dim| dim.as_integer().is_some()) && !self.is_regular(object);
        let answer = match (intrinsic, object.ty.element()) {
            (Size | Lbound | Ubound, _) if by_shape => {
                let mut array = object.clone();
                self.prepare(&mut array)?;
                let shape = self.shape(&array)?;
                match (intrinsic, dim) {
                    (Lbound, _) => Linear::from(1),
                    (_, None) => size(&shape),
                    _ => shape[dimension(dim, shape.len())?].extent.clamped(),
                }
            }
            (Len, Type::Character { length }) if object.ty.rank() > 0 => match length.constant() {
                Some(length) => Linear::from(i128::from(length)),
                None => return expr.operands_mut().into_iter().try_for_each(|it| self.view(it)),
            },
            (Associated | CLoc | IsContiguous, _)
                if expr.operands().iter().any(|each| {
                    each.ty.rank() > 0 && is_designator(each) && !self.is_regular(each)
                }) =>
            {
                return refuse(
                    expr.span,
                    format!("`{}` of such a section", intrinsic.name()),
                    "ask it of the whole array",
                );
            }
            (Present | Allocated, _) => {
                let mut objects = expr.operands_mut().into_iter();
                return objects.try_for_each(|each| self.designator(each, Subscripts::InPlace));
            }
            _ => return expr.operands_mut().into_iter().try_for_each(|each| self.object(each)),
        };
        *expr =
            Expr { spelling: expr.spelling.take(), span: expr.span, ..answer.to_type(&expr.ty) };
        Ok(())
    }

    /// The size or a bound of a whole array, if its declaration gives it.
    fn constant_bound(&self, asked: Intrinsic, array: &Expr, dim: Option<&Expr>) -> Option<i128> {
        let declared = self.declared_array(array).filter(|_| self.is_regular(array))?;
        let Some(dim) = dim else {
            return declared.count().filter(|_| asked == Intrinsic::Size).map(i128::from);
        };
        let dimension = declared.dimensions.get(usize::try_from(dim.as_integer()? - 1).ok()?)?;
        let extent = dimension.extent().filter(|extent| *extent > 0)?;
        match asked {
            Intrinsic::Size => Some(extent.into()),
            Intrinsic::Lbound => dimension.lower.constant().map(i128::from),
            Intrinsic::Ubound => dimension.upper.constant().map(i128::from),
            _ => None,
        }
    }

    /// Turns `shape`, or `lbound` or `ubound` without a dimension, into a constructor.
    pub(super) fn list_inquiries(&mut self, expr: &mut Expr) -> Lowered {
        let ExprKind::Intrinsic { intrinsic: asked, arguments } = &expr.kind else { return Ok(()) };
        let Some(mut array) = argument(arguments, 0).cloned() else { return Ok(()) };
        self.prepare(&mut array)?;
        let each = if *asked == Intrinsic::Shape { Intrinsic::Size } else { *asked };
        let answers = (1..=array.ty.rank()).map(|dim| {
            let arguments = [array.clone(), integer(dim as i128, &Type::INT)];
            Element::Value(intrinsic(each, arguments, expr.ty.element()))
        });
        expr.kind = ExprKind::Constructor(answers.collect());
        Ok(())
    }
}
