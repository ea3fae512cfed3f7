//! The shape of a prepared expression, and loops over it.

use rex_ir::{
    ArrayType, Bound, Dimension, Element, Expr, ExprKind, Field, Intrinsic, IntrinsicClass, Loop,
    LoopControl, LoopTest, StmtKind, Subscript, Type,
};

use super::build::{argument, array_type, integer, intrinsic};
use super::linear::Linear;
use super::reduce::Reduction;
use super::{Lowered, Scalarizer, refuse};

/// One dimension of an array value.
#[derive(Clone)]
pub struct Axis {
    /// Where a loop along it is best started, for the reader.
    pub start: Linear,
    /// Negative when there are no elements.
    pub extent: Linear,
}

/// A place in an array value, counted from zero along each axis.
pub type Position = [Linear];

/// The indices that a triplet selects.
pub struct Run {
    pub first: Linear,
    pub last: Linear,
    pub step: Linear,
}

impl Axis {
    pub fn new(extent: Linear) -> Self {
        Self { start: Linear::from(1), extent }
    }
}

impl Run {
    fn axis(self) -> Axis {
        let extent = (self.last - self.first.clone() + self.step.clone()).over(&self.step);
        match self.step.constant() {
            Some(1) => Axis { start: self.first, extent },
            _ => Axis::new(extent),
        }
    }
}

pub fn size(shape: &[Axis]) -> Linear {
    shape.iter().fold(Linear::from(1), |count, axis| count * axis.extent.clamped())
}

/// The dimension that an intrinsic's `dim` argument names, counted from zero.
pub fn dimension(dim: Option<&Expr>, rank: usize) -> Lowered<usize> {
    let Some(dim) = dim.filter(|_| rank > 1) else { return Ok(0) };
    match dim.as_integer() {
        Some(value) if (1..=rank as i128).contains(&value) => Ok(value as usize - 1),
        _ => refuse(
            dim.span,
            "a `dim` or `order` argument that is not a constant dimension",
            "choose with `select case`, and write a constant in each case",
        ),
    }
}

impl Scalarizer<'_> {
    pub(super) fn field(&self, base: &Expr, index: usize) -> Option<&Field> {
        let Type::Record(record) = base.ty.element() else { return None };
        self.unit[*record].fields.get(index)
    }

    /// The declared type of an array variable or component.
    pub(super) fn declared_array(&self, whole: &Expr) -> Option<&ArrayType> {
        match &whole.kind {
            ExprKind::Variable(symbol) => self.unit[*symbol].ty.as_array(),
            ExprKind::Member { base, field } => self.field(base, *field)?.ty.as_array(),
            _ => None,
        }
    }

    /// The indices of one dimension of an array variable or component.
    pub(super) fn declared_run(&self, whole: &Expr, at: usize) -> Run {
        let declared = self.declared_array(whole).and_then(|array| array.dimensions.get(at));
        let ask = |inquiry| {
            let dim = integer(at as i128 + 1, &Type::INT);
            Linear::of(&intrinsic(inquiry, [whole.clone(), dim], &Type::LONG))
        };
        let known = |value: i64| Linear::from(i128::from(value));
        let first = declared.and_then(|each| each.lower.constant());
        let first = first.map_or_else(|| ask(Intrinsic::Lbound), known);
        let last =
            declared.filter(|each| each.extent().is_some()).and_then(|each| each.upper.constant());
        let last = last.map_or_else(|| first.clone() + ask(Intrinsic::Size) - 1, known);
        Run { first, last, step: Linear::from(1) }
    }

    /// The indices that a subscript selects, if it is a triplet.
    pub(super) fn run(&self, base: &Expr, at: usize, subscript: &Subscript) -> Option<Run> {
        let Subscript::Triplet { lower, upper, stride } = subscript else { return None };
        let whole = self.declared_run(base, at);
        Some(Run {
            first: lower.as_ref().map_or(whole.first, Linear::of),
            last: upper.as_ref().map_or(whole.last, Linear::of),
            step: stride.as_ref().map_or(whole.step, Linear::of),
        })
    }

    /// Empty for a scalar.
    pub(super) fn shape(&self, expr: &Expr) -> Lowered<Vec<Axis>> {
        match &expr.kind {
            _ if expr.ty.rank() == 0 => Ok(Vec::new()),
            ExprKind::Member { base, .. } | ExprKind::Substring { base, .. }
                if base.ty.rank() > 0 =>
            {
                self.shape(base)
            }
            ExprKind::Variable(_) | ExprKind::Member { .. } => {
                Ok((0..expr.ty.rank()).map(|at| self.declared_run(expr, at).axis()).collect())
            }
            ExprKind::Index { base, subscripts } => {
                let mut axes = Vec::new();
                for (at, subscript) in subscripts.iter().enumerate() {
                    match subscript {
                        Subscript::Index(vector) => axes.extend(self.shape(vector)?),
                        _ => axes.extend(self.run(base, at, subscript).map(Run::axis)),
                    }
                }
                if axes.is_empty() { self.shape(base) } else { Ok(axes) }
            }
            ExprKind::Intrinsic { intrinsic, arguments }
                if intrinsic.class() == IntrinsicClass::Transformational =>
            {
                self.transformed_shape(expr, *intrinsic, arguments)
            }
            _ => self.common_shape(&self.elemental_operands(expr)),
        }
    }

    /// The shape of arrays that conform, with each extent from one where it is a constant.
    pub(super) fn common_shape(&self, operands: &[&Expr]) -> Lowered<Vec<Axis>> {
        let mut common: Vec<Axis> = Vec::new();
        for operand in operands {
            let shape = self.shape(operand)?;
            for (axis, other) in common.iter_mut().zip(&shape) {
                if axis.extent.constant().is_none() && other.extent.constant().is_some() {
                    axis.extent = other.extent.clone();
                }
            }
            if common.is_empty() {
                common = shape;
            }
        }
        Ok(common)
    }

    fn transformed_shape(
        &self,
        expr: &Expr,
        intrinsic: Intrinsic,
        arguments: &[Option<Expr>],
    ) -> Lowered<Vec<Axis>> {
        let given = |at| argument(arguments, at);
        let shape_of = |at| given(at).map_or(Ok(Vec::new()), |array| self.shape(array));
        let extent = |value: &Expr| Axis::new(Linear::of(value));
        let mut shape = shape_of(0)?;
        match (intrinsic, given(1).map(|second| &second.kind)) {
            (Intrinsic::Cshift | Intrinsic::Eoshift, _) => {}
            (Intrinsic::Transpose, _) => shape.reverse(),
            (Intrinsic::Matmul, _) => {
                shape.pop();
                shape.extend(shape_of(1)?.into_iter().skip(1));
            }
            (Intrinsic::Spread, _) => {
                let at = dimension(given(1), shape.len() + 1)?;
                shape.splice(at..at, given(2).map(extent));
            }
            (Intrinsic::Reshape, Some(ExprKind::Constructor(extents))) => {
                shape = scalars(extents).unwrap_or_default().into_iter().map(extent).collect();
            }
            (Intrinsic::Transfer, _) => shape = given(2).map(extent).into_iter().collect(),
            _ => match Reduction::of(intrinsic, arguments) {
                Some(reduction) if !shape.is_empty() => {
                    drop(shape.remove(dimension(reduction.dim, shape.len())?))
                }
                _ => {
                    return refuse(
                        expr.span,
                        format!("this use of `{}`", intrinsic.name()),
                        "write it as a `do` loop",
                    );
                }
            },
        }
        Ok(shape)
    }

    /// Emits a nest of loops that visits each position in array element order.
    pub(super) fn loops(
        &mut self,
        shape: &[Axis],
        body: impl FnOnce(&mut Self, &Position) -> Lowered,
    ) -> Lowered {
        self.directed_loops(shape, &[], body)
    }

    /// The same, but going down the axes that `backwards` marks.
    pub(super) fn directed_loops(
        &mut self,
        shape: &[Axis],
        backwards: &[bool],
        body: impl FnOnce(&mut Self, &Position) -> Lowered,
    ) -> Lowered {
        let mut controls = Vec::new();
        let mut position = Vec::new();
        for (at, axis) in shape.iter().enumerate() {
            let end = axis.start.clone() + axis.extent.clone() - 1;
            let ty = Linear::common_type(&[&axis.start, &end]);
            let (variable, index) = self.symbol(&format!("i{}", self.depth + at + 1), ty.clone());
            let (first, test, limit, step) = match backwards.get(at) {
                Some(true) => (&end, LoopTest::GreaterEqual, &axis.start, -1),
                _ => (&axis.start, LoopTest::LessEqual, &end, 1),
            };
            let (first, limit, step) = (first.to_type(&ty), limit.to_type(&ty), integer(step, &ty));
            controls.push(LoopControl { variable, declares: true, first, test, limit, step });
            position.push(Linear::of(&index) - axis.start.clone());
        }
        self.depth += shape.len();
        let nest = self.nest(controls, |this| body(this, &position));
        self.depth -= shape.len();
        nest
    }

    /// Emits loops around a body, from the innermost out.
    pub(super) fn nest(
        &mut self,
        controls: Vec<LoopControl>,
        body: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let mut body = self.collect(body)?;
        for control in controls {
            let kind = StmtKind::Loop(Box::new(Loop::new(control, body)));
            body = vec![rex_ir::Stmt::new(kind, self.span)];
        }
        self.out.extend(body);
        Ok(())
    }

    /// Declares an array whose lower bounds are 1.
    pub(super) fn temporary_array(
        &mut self,
        name: &str,
        element: &Type,
        shape: &[Axis],
    ) -> Lowered<Expr> {
        let dimension =
            |axis: &Axis| Dimension { lower: Bound::Constant(1), upper: axis.extent.to_bound() };
        let ty = array_type(element, shape.iter().map(dimension).collect());
        self.check_type(&ty, self.span)?;
        Ok(self.temporary(name, ty, None))
    }
}

/// The values of a constructor that lists only scalars.
pub fn scalars(elements: &[Element]) -> Option<Vec<&Expr>> {
    let values = elements.iter().map(|element| match element {
        Element::Value(value) if value.ty.rank() == 0 => Some(value),
        _ => None,
    });
    values.collect()
}
