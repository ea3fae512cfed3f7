//! The transformational intrinsics that move elements about.

use rex_ir::{BinaryOp, Element, Expr, ExprKind, Intrinsic, Type};

use super::build::{
    self, LOGICAL, argument, binary, characters, index, is_designator, logical, number,
};
use super::linear::Linear;
use super::reduce::Reduction;
use super::shape::{Axis, Position, dimension, scalars, size};
use super::{Lowered, Scalarizer, refuse};

/// `position` with `offset` along `axis`.
fn moved(position: &Position, axis: usize, offset: Linear) -> Vec<Linear> {
    let mut position = position.to_vec();
    position[axis] = offset;
    position
}

fn without(position: &Position, axis: usize) -> Vec<Linear> {
    [&position[..axis], &position[axis + 1..]].concat()
}

/// The position of an element, from its place in array element order.
fn unflatten(mut place: Linear, shape: &[Axis]) -> Vec<Linear> {
    let mut position = Vec::new();
    for axis in &shape[..shape.len().saturating_sub(1)] {
        position.push(place.apply(Intrinsic::Mod, &axis.extent));
        place = place.over(&axis.extent);
    }
    position.push(place);
    position
}

impl Scalarizer<'_> {
    pub(super) fn prepare_transformation(&mut self, expr: &mut Expr) -> Lowered {
        let rank = expr.ty.rank();
        let ExprKind::Intrinsic { intrinsic, arguments } = &mut expr.kind else { return Ok(()) };
        let intrinsic = *intrinsic;
        if intrinsic == Intrinsic::Transfer {
            return self.transfer(expr);
        }
        if Reduction::of(intrinsic, arguments).is_some() {
            self.prepare_reduction(intrinsic, arguments)?;
            return self.locate_in_whole(expr);
        }
        for (at, argument) in arguments.iter_mut().enumerate() {
            let Some(argument) = argument else { continue };
            if intrinsic == Intrinsic::Reshape && at % 2 == 1 {
                self.list_components(argument, rank)?;
                continue;
            }
            self.prepare(argument)?;
            // These read each element of their operands many times.
            let rereads = matches!(intrinsic, Intrinsic::Matmul | Intrinsic::Spread);
            if rereads && self.is_costly(argument) {
                self.materialize(argument)?;
            }
        }
        match (intrinsic, arguments.as_slice()) {
            (Intrinsic::Pack, [Some(array), Some(mask), rest @ ..]) => {
                *expr = self.pack(array, mask, argument(rest, 0))?;
            }
            (Intrinsic::Unpack, [Some(vector), Some(mask), Some(field)]) => {
                *expr = self.unpack(vector, mask, field)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn is_costly(&self, array: &Expr) -> bool {
        match &array.kind {
            _ if array.ty.rank() == 0 || is_designator(array) => false,
            ExprKind::Convert(_) | ExprKind::Intrinsic { intrinsic: Intrinsic::Transpose, .. } => {
                array.operands().iter().any(|operand| self.is_costly(operand))
            }
            _ => true,
        }
    }

    /// Turns a short vector into a constructor of invariant scalars.
    fn list_components(&mut self, vector: &mut Expr, count: usize) -> Lowered {
        if matches!(vector.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Shape, .. }) {
            self.list_inquiries(vector)?;
        }
        let listed = match &vector.kind {
            ExprKind::Constructor(elements) => scalars(elements),
            _ => None,
        };
        let mut components: Vec<Expr> = listed.into_iter().flatten().cloned().collect();
        if components.len() != count {
            self.prepare(vector)?;
            let component = |at| self.element(vector, &[Linear::from(at as i128)]);
            components = (0..count).map(component).collect::<Lowered<_>>()?;
        }
        components.iter_mut().try_for_each(|component| self.invariant(component))?;
        vector.kind = ExprKind::Constructor(components.into_iter().map(Element::Value).collect());
        Ok(())
    }

    /// An element of a transformational intrinsic's result, or the result if it is a scalar.
    pub(super) fn transformed_element(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Option<Expr>],
        ty: &Type,
        at: &Position,
    ) -> Lowered<Expr> {
        let at = &Vec::from_iter(at.iter().map(|offset| self.shortened(offset)));
        if let Some(reduction) = Reduction::of(intrinsic, arguments) {
            return self.reduce(&reduction, ty, at);
        }
        let given = |at| argument(arguments, at);
        match (intrinsic, given(0), given(1)) {
            (Intrinsic::Matmul | Intrinsic::DotProduct, Some(left), Some(right)) => {
                self.inner_product(intrinsic, left, right, ty, at)
            }
            (Intrinsic::Transpose, Some(matrix), _) => {
                self.element(matrix, &at.iter().rev().cloned().collect::<Vec<_>>())
            }
            (Intrinsic::Spread, Some(source), dim) => {
                self.element(source, &without(at, dimension(dim, at.len())?))
            }
            (Intrinsic::Cshift, Some(array), Some(shift)) => {
                let axis = dimension(given(2), at.len())?;
                let from = at[axis].clone() + Linear::of(&self.element(shift, &without(at, axis))?);
                let from = from.apply(Intrinsic::Modulo, &self.shape(array)?[axis].extent);
                self.element(array, &moved(at, axis, from))
            }
            (Intrinsic::Eoshift, Some(array), Some(shift)) => {
                self.end_off(array, shift, given(2), dimension(given(3), at.len())?, at)
            }
            (Intrinsic::Reshape, Some(source), Some(shape)) => {
                self.reshaped_element(source, shape, given(2), given(3), at)
            }
            (Intrinsic::Transfer, Some(source), _) => {
                let arguments = vec![Some(source.clone()), None, at.first().map(Linear::to_expr)];
                Ok(Expr::new(ExprKind::Intrinsic { intrinsic, arguments }, ty.clone(), source.span))
            }
            _ => refuse(
                self.span,
                format!("this use of `{}`", intrinsic.name()),
                "write it as a `do` loop",
            ),
        }
    }

    /// An operation may use an offset several times, so nested ones would double it at each level.
    pub(super) fn shortened(&mut self, offset: &Linear) -> Linear {
        const LONGEST: usize = 32;
        if offset.length() <= LONGEST {
            return offset.clone();
        }
        let value = offset.to_expr();
        Linear::of(&self.temporary("offset", value.ty.clone(), Some(value)))
    }

    /// One of two values, of which only the chosen one is evaluated.
    fn choose(
        &mut self,
        ty: &Type,
        condition: Expr,
        first: impl FnOnce(&mut Self) -> Lowered<Expr>,
        second: impl FnOnce(&mut Self) -> Lowered<Expr>,
    ) -> Lowered<Expr> {
        let chosen = self.temporary("value", ty.clone(), None);
        self.either(
            condition,
            |this| first(this).map(|value| this.store(&chosen, value)),
            |this| second(this).map(|value| this.store(&chosen, value)),
        )?;
        Ok(chosen)
    }

    fn end_off(
        &mut self,
        array: &Expr,
        shift: &Expr,
        boundary: Option<&Expr>,
        axis: usize,
        at: &Position,
    ) -> Lowered<Expr> {
        let (ty, others) = (array.ty.element(), without(at, axis));
        let from = at[axis].clone() + Linear::of(&self.element(shift, &others)?);
        let inside = binary(
            BinaryOp::And,
            from.compare(BinaryOp::GreaterEqual, &Linear::from(0)),
            from.compare(BinaryOp::Less, &self.shape(array)?[axis].extent),
        );
        let outside = |this: &mut Self| match (boundary, ty) {
            (Some(boundary), _) => this.element(boundary, &others),
            (None, Type::Logical { .. }) => Ok(logical(false, ty)),
            (None, Type::Character { .. }) => Ok(characters(b"")),
            (None, _) => Ok(number(0, ty)),
        };
        self.choose(ty, inside, |this| this.element(array, &moved(at, axis, from)), outside)
    }

    fn reshaped_element(
        &mut self,
        source: &Expr,
        shape: &Expr,
        pad: Option<&Expr>,
        order: Option<&Expr>,
        at: &Position,
    ) -> Lowered<Expr> {
        let extents = shape.operands();
        let axes = match order {
            Some(order) => order
                .operands()
                .into_iter()
                .map(|dim| dimension(Some(dim), at.len()))
                .collect::<Lowered<_>>()?,
            None => (0..at.len()).collect::<Vec<_>>(),
        };
        let place = axes.iter().rev().fold(Linear::from(0), |place, axis| {
            place * Linear::of(extents[*axis]) + at[*axis].clone()
        });
        let from = self.shape(source)?;
        let position = unflatten(place.clone(), &from);
        let Some(pad) = pad else { return self.element(source, &position) };
        let (given, padding) = (size(&from), self.shape(pad)?);
        let inside = place.compare(BinaryOp::Less, &given);
        let padded = unflatten((place - given).apply(Intrinsic::Mod, &size(&padding)), &padding);
        let ty = source.ty.element();
        self.choose(
            ty,
            inside,
            |this| this.element(source, &position),
            |this| this.element(pad, &padded),
        )
    }

    fn pack(&mut self, array: &Expr, mask: &Expr, vector: Option<&Expr>) -> Lowered<Expr> {
        let shape = self.shape(array)?;
        let count = match vector {
            Some(vector) => size(&self.shape(vector)?),
            None if mask.ty.rank() == 0 => {
                let counts = [size(&shape), Linear::from(0)].map(|each| each.to_type(&Type::LONG));
                let arguments = counts.into_iter().chain([mask.clone()]);
                Linear::of(&build::intrinsic(Intrinsic::Merge, arguments, &Type::LONG))
            }
            None => {
                let arguments = [Some(mask.clone())];
                Linear::of(&self.transformed_element(
                    Intrinsic::Count,
                    &arguments,
                    &Type::LONG,
                    &[],
                )?)
            }
        };
        let packed = self.temporary_array("packed", array.ty.element(), &[Axis::new(count)])?;
        if let Some(vector) = vector {
            self.copy(&packed, vector, None, &[])?;
        }
        let filled = self.counter("filled");
        self.loops(&shape, |this, at| {
            let selected = this.element(mask, at)?;
            this.when(Some(selected), |this| {
                this.element(array, at).map(|value| this.append(&packed, &filled, value))
            })
        })?;
        Ok(packed)
    }

    fn unpack(&mut self, vector: &Expr, mask: &Expr, field: &Expr) -> Lowered<Expr> {
        let shape = self.shape(mask)?;
        let unpacked = self.temporary_array("unpacked", vector.ty.element(), &shape)?;
        let taken = self.counter("taken");
        self.loops(&shape, |this, at| {
            let target = index(&unpacked, at.iter().map(|offset| (offset.clone() + 1).to_expr()));
            let selected = build::convert(this.element(mask, at)?, &LOGICAL);
            let next = |this: &mut Self| {
                let value = this.element(vector, &[Linear::of(&taken)])?;
                this.store(&target, value);
                this.increment(&taken);
                Ok(())
            };
            this.either(selected, next, |this| {
                this.element(field, at).map(|value| this.store(&target, value))
            })
        })?;
        Ok(unpacked)
    }
}
