//! Array and structure constructors.

use rex_ir::{
    Element, Expr, ExprKind, Indirection, Intrinsic, LoopControl, LoopTest, RecordId, Span,
    SymbolId, Type,
};

use super::Typer;
use super::objects::Bounds;
use crate::ast;
use crate::error::{Result, invalid, unsupported};
use crate::typing::fold::{fold_integer, simplified, trip_count};
use crate::typing::intrinsics::Actual;
use crate::typing::operators::{assigned, convert, filling};
use crate::typing::types::{conform, same_element, shaped, value_element};

impl Typer<'_> {
    pub fn array_constructor(
        &mut self,
        spec: Option<&ast::TypeSpec>,
        items: &[ast::Expr],
        span: Span,
    ) -> Result<Expr> {
        let mut element = spec.map(|spec| self.type_spec(spec, Bounds::Carried)).transpose()?;
        let (elements, count) = self.elements(items, &mut element, spec.is_some())?;
        let element =
            element.ok_or_else(|| invalid(span, "an empty array constructor needs a type"))?;
        Ok(Expr::new(ExprKind::Constructor(elements), shaped(element, &[count]), span))
    }

    /// The items, and how many elements they give. The first value sets `ty` unless it is `stated`.
    fn elements(
        &mut self,
        items: &[ast::Expr],
        ty: &mut Option<Type>,
        stated: bool,
    ) -> Result<(Vec<Element>, Option<u64>)> {
        let (mut elements, mut total) = (Vec::new(), Some(0u64));
        for item in items {
            let (element, count) = match &item.kind {
                ast::ExprKind::ImpliedDo { items, control } => {
                    self.repetition(items, control, ty, stated)?
                }
                _ => {
                    let value = self.expr(item)?;
                    let ty = ty.get_or_insert_with(|| value_element(&value.ty));
                    if !stated && !same_element(&value.ty, ty) {
                        return Err(invalid(
                            item.span,
                            "the values of an array constructor must have one type and kind",
                        ));
                    }
                    let count = conform([&value])?
                        .into_iter()
                        .try_fold(1u64, |all, each| all.checked_mul(each?));
                    (Element::Value(assigned(value, ty)?), count)
                }
            };
            elements.push(element);
            total = total.zip(count).and_then(|(total, count)| total.checked_add(count));
        }
        Ok((elements, total))
    }

    fn repetition(
        &mut self,
        items: &[ast::Expr],
        control: &ast::DoControl,
        ty: &mut Option<Type>,
        stated: bool,
    ) -> Result<(Element, Option<u64>)> {
        let scope = self.names.nested(self.scope);
        let variable = self.bind_index(scope, &control.variable, None)?;
        let control = self.loop_control(control, variable, true)?;
        let (elements, each) = self.in_scope(scope, |this| this.elements(items, ty, stated))?;
        let [first, limit, step] = [&control.first, &control.limit, &control.step]
            .map(|part| fold_integer(part, &self.unit));
        let count = (|| trip_count(first?, limit?, step?)?.checked_mul(each?))();
        Ok((Element::Repeat { control: Box::new(control), elements }, count))
    }

    pub fn loop_control(
        &mut self,
        control: &ast::DoControl,
        variable: SymbolId,
        declares: bool,
    ) -> Result<LoopControl> {
        let (ty, name) = (self.unit[variable].ty.clone(), &control.variable);
        if !matches!(ty, Type::Integer { .. }) {
            return Err(unsupported(
                name.span,
                format!("the loop variable `{name}` must be an integer in device code"),
            )
            .help("count with an integer, and compute the value from it"));
        }
        self.frame.written.insert(variable);
        let mut part = |written: &ast::Expr| self.integer(written).map(|value| convert(value, &ty));
        let (first, limit) = (part(&control.first)?, part(&control.last)?);
        let step =
            control.step.as_ref().map_or(Ok(Expr::integer(1, ty.clone(), name.span)), part)?;
        let step = simplified(step, &self.unit);
        if step.as_integer() == Some(0) {
            return Err(invalid(step.span, "the step of a loop cannot be zero"));
        }
        Ok(LoopControl { variable, declares, first, test: LoopTest::Through, limit, step })
    }

    pub(super) fn structure_constructor(
        &mut self,
        record: RecordId,
        actuals: Vec<Actual>,
        span: Span,
    ) -> Result<Expr> {
        let fields = self.unit[record].fields.clone();
        let mut values: Vec<Option<Expr>> = vec![None; fields.len()];
        for (position, Actual { keyword, value }) in actuals.into_iter().enumerate() {
            let index = keyword.map_or(Some(position), |key| self.field_index(record, &key));
            match index.and_then(|index| values.get_mut(index)) {
                Some(slot @ None) => *slot = Some(value),
                _ => {
                    return Err(invalid(
                        value.span,
                        format!("`{}` has no component for this value", self.unit[record].name),
                    ));
                }
            }
        }
        let values = fields.into_iter().zip(values).map(|(field, value)| {
            let null = Expr::new(
                ExprKind::Intrinsic { intrinsic: Intrinsic::Null, arguments: Vec::new() },
                field.ty.clone(),
                span,
            );
            match (value.or(field.default), field.indirection) {
                (None, Indirection::Allocatable) => Ok(null),
                (Some(value), Indirection::Allocatable | Indirection::Pointer)
                    if value.kind == null.kind =>
                {
                    Ok(null)
                }
                (Some(value), _) if field.ty == Type::IDENTITY => self.procedure_target(value),
                (Some(target), Indirection::Pointer)
                    if field.dynamic.is_none()
                        && same_element(&target.ty, &field.ty)
                        && target.ty.rank() == field.ty.rank() =>
                {
                    self.defines(&target);
                    Ok(target)
                }
                (Some(value), Indirection::Direct) => filling(value, &field.ty),
                (Some(value), Indirection::Allocatable)
                    if value.ty.rank() == field.ty.rank()
                        && !self.records.facts(record).has_class_part =>
                {
                    assigned(value, &field.ty)
                }
                (Some(value), _) => Err(unsupported(
                    value.span,
                    format!("device code cannot give this value to the component `{}`", field.name),
                )
                .help("give the components their values one by one")),
                (None, _) => {
                    Err(invalid(span, format!("the component `{}` needs a value", field.name)))
                }
            }
        });
        let kind = ExprKind::Structure(values.collect::<Result<_>>()?);
        let object = Expr::new(kind, Type::Record(record), span);
        let parts = object.operands().into_iter().zip(&self.unit[record].fields);
        for (value, _) in parts.filter(|(_, field)| field.indirection != Indirection::Pointer) {
            let is_null =
                matches!(value.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. });
            if !is_null && self.unit.owns_allocations(&value.ty) {
                self.check_class_parts(value)?;
            }
        }
        Ok(object)
    }
}
