//! Array constructors.

use rex_ir::{
    Bound, Dimension, Element, Expr, ExprKind, Indirection, Intrinsic, LoopControl, StmtKind, Type,
};

use super::build::{array_type, index, intrinsic};
use super::linear::Linear;
use super::shape::{Axis, scalars, size};
use super::{Lowered, Scalarizer};

fn is_literal(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(expr.kind, Integer(_) | Real(_) | Logical(_) | Character(_))
}

impl Scalarizer<'_> {
    /// Replaces a constructor by a variable that has its value.
    pub(super) fn constructor(&mut self, expr: &mut Expr) -> Lowered {
        let ExprKind::Constructor(elements) = &expr.kind else { return Ok(()) };
        let (element, listed) = (expr.ty.element(), scalars(elements));
        let stated = expr.ty.as_array().filter(|array| array.count().is_some());
        if let Some(values) =
            listed.as_ref().filter(|values| values.iter().all(|each| is_literal(each)))
        {
            let whole = Dimension {
                lower: Bound::Constant(1),
                upper: Bound::Constant(values.len() as i64),
            };
            let ty =
                array_type(element, stated.map_or(vec![whole], |array| array.dimensions.clone()));
            let (symbol, table) = self.symbol("values", ty.clone());
            self.unit.symbols[symbol.index()].attributes.read_only = true;
            let initializer = Some(Expr { ty, ..expr.clone() });
            self.emit(StmtKind::Declare { symbol, initializer, constant: true });
            *expr = table;
            return Ok(());
        }
        let mut elements = elements.clone();
        self.prepare_outermost(&mut elements)?;
        let count = match stated.and_then(|array| array.count()) {
            Some(count) => Linear::from(i128::from(count)),
            None => self.count(&elements)?,
        };
        let values = self.temporary_array("values", element, &[Axis::new(count)])?;
        match scalars(&elements) {
            Some(listed) => {
                for (at, value) in listed.into_iter().enumerate() {
                    self.store(
                        &index(&values, [Linear::from(at as i128 + 1).to_expr()]),
                        value.clone(),
                    );
                }
            }
            None => {
                let filled = self.counter("filled");
                self.fill(&values, &filled, &elements, true)?;
            }
        }
        *expr = match stated.filter(|array| array.dimensions.len() > 1) {
            Some(array) => self.reshaped(values, &array.dimensions),
            None => values,
        };
        Ok(())
    }

    /// Prepares what is outside any implied `do`, so that counting and filling share it.
    fn prepare_outermost(&mut self, elements: &mut [Element]) -> Lowered {
        elements.iter_mut().try_for_each(|element| match element {
            Element::Value(value) if value.ty.rank() == 0 => self.scalar(value),
            Element::Value(value) => self.prepare(value),
            Element::Repeat { control, .. } => self.fix_control(control),
        })
    }

    pub(super) fn fix_control(&mut self, control: &mut LoopControl) -> Lowered {
        control.declares = true;
        let LoopControl { first, limit, step, .. } = control;
        [first, limit, step].into_iter().try_for_each(|bound| self.invariant(bound))
    }

    fn count(&mut self, elements: &[Element]) -> Lowered<Linear> {
        let mut count = Linear::from(0);
        for element in elements {
            count = count
                + match element {
                    Element::Value(value) => size(&self.shape(value)?),
                    Element::Repeat { control, elements } if scalars(elements).is_some() => {
                        let [first, limit, step] =
                            [&control.first, &control.limit, &control.step].map(Linear::of);
                        (limit - first + step.clone()).over(&step).clamped()
                            * Linear::from(elements.len() as i128)
                    }
                    Element::Repeat { control, elements } => {
                        let total = self.counter("count");
                        self.nest(vec![(**control).clone()], |this| {
                            let mut elements = elements.clone();
                            this.prepare_outermost(&mut elements)?;
                            let more = this.count(&elements)?;
                            this.store(&total, (Linear::of(&total) + more).to_type(&Type::LONG));
                            Ok(())
                        })?;
                        Linear::of(&total)
                    }
                };
        }
        Ok(count)
    }

    fn fill(
        &mut self,
        values: &Expr,
        filled: &Expr,
        elements: &[Element],
        prepared: bool,
    ) -> Lowered {
        let mut elements = elements.to_vec();
        if !prepared {
            self.prepare_outermost(&mut elements)?;
        }
        elements.iter().try_for_each(|element| match element {
            Element::Value(value) => self.loops(&self.shape(value)?, |this, at| {
                let value = this.element(value, at)?;
                this.append(values, filled, value);
                Ok(())
            }),
            Element::Repeat { control, elements } => self
                .nest(vec![(**control).clone()], |this| this.fill(values, filled, elements, false)),
        })
    }

    /// Stores a value after the `filled` elements that an array already has.
    pub(super) fn append(&mut self, values: &Expr, filled: &Expr, value: Expr) {
        self.increment(filled);
        self.store(&index(values, [filled.clone()]), value);
    }

    /// A name for the elements of a one-dimensional variable, with other constant bounds.
    fn reshaped(&mut self, values: Expr, dimensions: &[Dimension]) -> Expr {
        let carried = Dimension { lower: Bound::Carried, upper: Bound::Carried };
        let ty = array_type(values.ty.element(), vec![carried; dimensions.len()]);
        let pointer = self.temporary("shaped", ty, None);
        if let Some(symbol) = pointer.as_variable() {
            self.unit.symbols[symbol.index()].indirection = Indirection::Pointer;
        }
        let bound =
            |bound: &Bound| Linear::from(i128::from(bound.constant().unwrap_or(0))).to_expr();
        let bounds =
            dimensions.iter().map(|each| (bound(&each.lower), Some(bound(&each.upper)))).collect();
        self.emit(StmtKind::PointTo { pointer: pointer.clone(), bounds, target: Some(values) });
        pointer
    }

    /// Lowers a scalar `transfer`, or prepares an array one. Either is left without its mold.
    pub(super) fn transfer(&mut self, expr: &mut Expr) -> Lowered {
        let ExprKind::Intrinsic { arguments, .. } = &mut expr.kind else { return Ok(()) };
        arguments.resize(3, None);
        let [Some(source), mold @ Some(_), count] = arguments.as_mut_slice() else { return Ok(()) };
        *mold = None;
        let width = |ty: &Type| {
            ty.element().size(&self.unit.records).map(|size| Linear::from(i128::from(size)))
        };
        let (from, Some(to)) = (width(&source.ty), width(&expr.ty)) else {
            return super::refuse(
                expr.span,
                "`transfer` to a type whose size is not a constant",
                "use a mold of constant size",
            );
        };
        self.prepare(source)?;
        if source.ty.rank() > 0 {
            self.materialize(source)?;
        }
        match count {
            Some(count) => self.invariant(count)?,
            None if expr.ty.rank() > 0 => {
                let length =
                    || Linear::of(&intrinsic(Intrinsic::Len, [source.clone()], &Type::LONG));
                let bytes = from.unwrap_or_else(length) * size(&self.shape(source)?);
                *count = Some((bytes + to.clone() - 1).over(&to).to_expr());
            }
            None => {}
        }
        Ok(())
    }
}
