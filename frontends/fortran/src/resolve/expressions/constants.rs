//! Named constants, and the initial values of variables.

use std::collections::HashMap;
use std::ops::Range;

use rex_ir::{
    Bound, Code, DescriptorLayout, Diagnostic, Expr, ExprKind, Indirection, Intrinsic, Span,
    Storage, Symbol, SymbolId, Type,
};

use super::Typer;
use super::objects::{Bounds, circular};
use super::probes::Variables;
use super::projections::Projections;
use super::variables::{needed_at, private};
use crate::ast::mentions::designated;
use crate::ast::{self, Initializer, Name};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, Object};
use crate::typing::fold::{MAX_ELEMENTS, MAX_PARTS, Value, fold, trip_count};
use crate::typing::operators::{filling, is_real_literal};
use crate::typing::types::{Category, character, shape_of};

/// One element that a `data` statement initializes: its variable, and its position there.
type DataTarget = (EntityId, usize);

#[derive(Default)]
pub(super) struct Constants {
    named: HashMap<EntityId, Result<SymbolId>>,
    pub projections: Projections,
    /// How large the constants and initial values are so far.
    parts: usize,
}

impl<'p> Typer<'p> {
    pub(super) fn named_constant(&mut self, entity: EntityId, used: &Name) -> Result<SymbolId> {
        if !self.constants.named.contains_key(&entity) {
            let (name, scope) = (self.names[entity].name.clone(), self.names[entity].scope);
            let object = self.names.object(entity).cloned().unwrap_or_default();
            self.constants.named.insert(entity, Err(circular(&name)));
            let value = self.deeper(name.span, |this| {
                this.inquire(scope, |this| {
                    let value = this.constant_value(&name, &object);
                    match value {
                        Err(error) if error.code != Code::Limit => {
                            this.hosts_constant(entity, &object).unwrap_or(Err(error))
                        }
                        other => other,
                    }
                })
            });
            let symbol = value.map(|value| self.unit.add_symbol(constant(&name, value)));
            self.constants.named.insert(entity, symbol);
        }
        self.constants.named[&entity].clone().map_err(|error| needed_at(error, used))
    }

    fn constant_value(&mut self, name: &Name, object: &Object<'p>) -> Result<Expr> {
        let value = match (object.initializer, object.enumerator.map(|each| each.previous)) {
            (Some(Initializer::Value(value)), _) => self.expr(value)?,
            (None, Some(None)) => Expr::integer(0, Type::INT, name.span),
            (None, Some(Some(previous))) => {
                let previous = self.named_constant(previous, name)?;
                let value = self.folded(&self.reference(previous, name.span))?.integer();
                Expr::integer(value.unwrap_or_default() + 1, Type::INT, name.span)
            }
            _ => return Err(invalid(name.span, format!("the constant `{name}` has no value"))),
        };
        let ty = self.constant_type(name, object, fold(&value, &self.unit).as_ref())?;
        self.literal(value, &ty)
    }

    /// The same from the host compiler, if rex could use its answer.
    fn hosts_constant(&mut self, entity: EntityId, object: &Object<'p>) -> Option<Result<Expr>> {
        let name = &self.names[entity].name.clone();
        let count =
            self.constant_type(name, object, None).ok()?.as_array().and_then(|it| it.count());
        (count <= Some(MAX_ELEMENTS as u64)).then_some(())?;
        let value = self.ask_for_constant(entity)?;
        let ty = self.constant_type(name, object, Some(&value)).ok()?;
        Some(self.keep(value.stored(&ty)?, &ty, name.span))
    }

    /// The value gives it an assumed length or an implied shape.
    fn constant_type(
        &mut self,
        name: &Name,
        object: &Object<'p>,
        value: Option<&Value>,
    ) -> Result<Type> {
        let mut element = self.element_type(name, object, Bounds::Carried)?;
        if let (Type::Character { length: Bound::Carried }, Some(value)) = (&element, value)
            && let Some(Value::Character(text)) = value.elements().first()
        {
            element = character(Some(text.len() as i64));
        }
        let mut ty = self.with_dimensions(element, name, object, Bounds::Carried)?;
        if let (Type::Array(array), Some(Value::Array { extents, .. })) = (&mut ty, value) {
            for (dimension, extent) in array.dimensions.iter_mut().zip(extents) {
                if let (Bound::Constant(lower), Bound::Unknown) =
                    (&dimension.lower, &dimension.upper)
                {
                    dimension.upper = Bound::Constant(lower.saturating_add(*extent as i64 - 1));
                }
            }
        }
        Ok(ty)
    }

    fn folded(&self, value: &Expr) -> Result<Value> {
        fold(value, &self.unit).ok_or_else(|| not_evaluated(value.span))
    }

    /// The literal that a variable of type `ty` holds once a constant is assigned to it.
    pub fn literal(&mut self, value: Expr, ty: &Type) -> Result<Expr> {
        let value = filling(value, ty)?;
        // The user's digits stay.
        if is_real_literal(&value) && value.ty == *ty && !self.is_compiled() {
            return Ok(value);
        }
        let stored = self.folded(&value)?.stored(ty).ok_or_else(|| not_evaluated(value.span))?;
        self.keep(stored, ty, value.span)
    }

    /// A value as a literal, if the unit has room for it.
    fn keep(&mut self, mut value: Value, ty: &Type, span: Span) -> Result<Expr> {
        let parts = self.constants.parts + value.parts();
        if parts > MAX_PARTS {
            let message =
                format!("the constants of this file's device code have over {MAX_PARTS} parts");
            return Err(Diagnostic::error(Code::Limit, span, message)
                .help("compute large tables in variables, and copy them to the device"));
        }
        self.constants.parts = parts;
        self.settle_nans(&mut value, span)?;
        Ok(value.to_expr(ty, &self.unit, span))
    }

    /// Gives NaNs the bits that they have on the host. A module file keeps none of their own, and flang
    /// keeps no sign. A literal of CUDA has only a sign.
    fn settle_nans(&self, value: &mut Value, span: Span) -> Result<()> {
        let is_local = !self.names[self.scope].is_module();
        let keeps_sign = is_local && self.unit.descriptors == DescriptorLayout::Gfortran;
        let mut has_payload = false;
        value.each_real(&mut |x| {
            if x.is_nan() {
                has_payload |= x.abs().to_bits() != f64::NAN.to_bits();
                *x = if keeps_sign { f64::NAN.copysign(*x) } else { f64::NAN };
            }
        });
        match has_payload && is_local {
            true => Err(Diagnostic::error(
                Code::Limit,
                span,
                "a constant of device code cannot be a NaN with a payload",
            )
            .help("keep it in a variable, and copy that to the device")),
            false => Ok(()),
        }
    }

    /// The initializer of a variable or component, in the current scope. One scalar stands for all
    /// the elements of an array.
    pub(super) fn initializer(
        &mut self,
        initializer: &Initializer,
        ty: &Type,
        span: Span,
    ) -> Result<Expr> {
        match initializer {
            Initializer::Value(value) => {
                let literal = self.initial_literal(value, ty, true)?;
                self.check_spelled(ty, Some(&literal), span)?;
                Ok(literal)
            }
            Initializer::Pointer(target) => match self.expr(target)? {
                null @ Expr {
                    kind: ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. }, ..
                } => Ok(if *ty == Type::IDENTITY {
                    super::no_identity(span)
                } else {
                    Expr { ty: ty.clone(), ..null }
                }),
                _ => Err(unsupported(
                    target.span,
                    "in device code, a pointer can only start as `null()`",
                )
                .help("give it its target with `=>` in a statement")),
            },
            Initializer::Data(values) => {
                let values = self.data_values(values, ty, |_| true)?;
                self.data_literal(values.into_iter().enumerate().collect(), ty, span)
            }
        }
    }

    /// The literal for a constant expression of the current scope. If `may_be_scalar`, that of a scalar
    /// is not repeated to fill an array.
    pub(super) fn initial_literal(
        &mut self,
        value: &ast::Expr,
        ty: &Type,
        may_be_scalar: bool,
    ) -> Result<Expr> {
        let typed = self.expr(value);
        let is_scalar = may_be_scalar && typed.as_ref().is_ok_and(|it| it.ty.rank() == 0);
        let ty = if is_scalar { ty.element() } else { ty };
        match typed.and_then(|typed| self.literal(typed, ty)) {
            Err(error) if error.code != Code::Limit => {
                let answer = self.ask_for_value(value, ty, Variables::Inquired);
                self.keep(answer.and_then(|it| it.stored(ty)).ok_or(error)?, ty, value.span)
            }
            other => other,
        }
    }

    /// Refuses an initial value, given or default, that has too many scalars to write out.
    pub(super) fn check_spelled(&self, ty: &Type, value: Option<&Expr>, span: Span) -> Result<()> {
        if self.spelled(ty, value) <= MAX_ELEMENTS as u64 {
            return Ok(());
        }
        let message = format!("the initial value of this variable has over {MAX_ELEMENTS} parts");
        Err(Diagnostic::error(Code::Limit, span, message)
            .help("assign it in a statement, and copy it to the device"))
    }

    /// How many scalars an initial value has in CUDA, where only zeros can be left out.
    fn spelled(&self, ty: &Type, value: Option<&Expr>) -> u64 {
        let is_zero = |value| match fold(value, &self.unit) {
            Some(Value::Real(number)) => number.to_bits() == 0,
            other => matches!(other, Some(Value::Integer(0) | Value::Logical(false))),
        };
        let each = match (ty.element(), value) {
            (Type::Record(record), _) => {
                let parts = self.unit[*record].fields.iter().map(|it| match it.indirection {
                    Indirection::Direct => {
                        self.spelled(&it.ty, it.default.as_ref()).max(it.default.is_some().into())
                    }
                    Indirection::Pointer => it.default.is_some().into(),
                    _ => 1,
                });
                parts.fold(value.is_some().into(), u64::saturating_add)
            }
            (_, value) => value.is_some_and(|value| !is_zero(value)).into(),
        };
        each.saturating_mul(ty.as_array().and_then(|array| array.count()).unwrap_or(1))
    }

    pub fn initial_value(&mut self, entity: EntityId, ty: &Type) -> Result<Option<Expr>> {
        let Some(object) =
            self.names.object(entity).filter(|object| object.is_initialized()).cloned()
        else {
            return Ok(None);
        };
        let span = self.names[entity].name.span;
        self.inquire(self.names[entity].scope, |this| {
            if let Some(initializer) = object.initializer {
                return this.initializer(initializer, ty, span).map(Some);
            }
            let mut given = Vec::new();
            for set in object.data {
                let mut targets = Vec::new();
                set.objects.iter().try_for_each(|each| this.data_targets(each, &mut targets))?;
                let is_needed = |run: Range<usize>| {
                    targets.iter().take(run.end).skip(run.start).any(|it| it.0 == entity)
                };
                let values = this.data_values(&set.values, ty, is_needed)?;
                let pairs = targets.into_iter().zip(values);
                given.extend(
                    pairs
                        .filter(|((owner, _), _)| *owner == entity)
                        .map(|((_, at), value)| (at, value)),
                );
            }
            this.data_literal(given, ty, span).map(Some)
        })
    }

    /// A literal with values at some positions, and zeros elsewhere.
    fn data_literal(&mut self, given: Vec<(usize, Value)>, ty: &Type, span: Span) -> Result<Expr> {
        let zero = match Category::of(ty) {
            Some(Category::Logical) => Value::Logical(false),
            Some(Category::Character) => Value::Character(Vec::new()),
            Some(_) => Value::Integer(0),
            None => given.first().map_or(Value::Null, |(_, value)| value.clone()),
        };
        let build = || {
            let mut whole = zero.stored(ty)?;
            for (position, value) in given {
                let slot = match &mut whole {
                    Value::Array { elements, .. } => elements.get_mut(position)?,
                    scalar => scalar,
                };
                let value = value.convert(ty)?;
                (std::mem::discriminant(slot) == std::mem::discriminant(&value))
                    .then(|| *slot = value)?;
            }
            Some(whole)
        };
        self.keep(build().ok_or_else(|| not_evaluated(span))?, ty, span)
    }

    /// Only the runs of equal values that are needed are evaluated.
    fn data_values(
        &mut self,
        values: &[ast::DataValue],
        ty: &Type,
        is_needed: impl Fn(Range<usize>) -> bool,
    ) -> Result<Vec<Value>> {
        let (mut all, mut parts) = (Vec::new(), 0);
        for ast::DataValue { repeat, value } in values {
            let count = repeat.as_ref().map_or(Ok(1), |count| self.constant_integer(count))?;
            let count =
                usize::try_from(count).ok().filter(|count| *count <= MAX_ELEMENTS - all.len());
            let count = count.ok_or_else(|| not_evaluated(value.span))?;
            let folded = match is_needed(all.len()..all.len() + count) {
                true if matches!(value.kind, ast::ExprKind::Boz(_))
                    && Category::of(ty) != Some(Category::Integer) =>
                {
                    return Err(unsupported(
                        value.span,
                        "only an integer can be given by its bits here",
                    )
                    .help("use `transfer` in the declaration"));
                }
                true => self.expr(value).and_then(|typed| self.folded(&typed))?,
                false => Value::Null,
            };
            parts += count * folded.parts();
            if parts > MAX_PARTS {
                return Err(not_evaluated(value.span));
            }
            all.extend(std::iter::repeat_n(folded, count));
        }
        Ok(all)
    }

    fn data_targets(&mut self, object: &ast::Expr, targets: &mut Vec<DataTarget>) -> Result<()> {
        let refused = || not_evaluated(object.span);
        if let ast::ExprKind::ImpliedDo { items, control } = &object.kind {
            let (first, last) =
                (self.constant_integer(&control.first)?, self.constant_integer(&control.last)?);
            let step = control.step.as_ref().map_or(Ok(1), |step| self.constant_integer(step))?;
            let count = trip_count(first, last, step).filter(|count| *count <= MAX_ELEMENTS as u64);
            let scope = self.names.nested(self.scope);
            let index = Expr::integer(first, self.kinds().integer(), object.span);
            let symbol =
                self.bind(scope, &control.variable, constant(&control.variable, index.clone()));
            for pass in 0..count.ok_or_else(refused)? {
                let value = Expr {
                    kind: ExprKind::Integer(first + i128::from(pass) * step),
                    ..index.clone()
                };
                self.unit.symbols[symbol.index()].storage = Storage::Constant(Box::new(value));
                self.in_scope(scope, |this| {
                    items.iter().try_for_each(|item| this.data_targets(item, targets))
                })?;
            }
            return Ok(());
        }
        let name = *designated(object).first().ok_or_else(refused)?;
        let (entity, designator) = (self.names.entity(self.scope, name)?, self.expr(object)?);
        let positions =
            self.positions(&designator).filter(|each| each.len() <= MAX_ELEMENTS - targets.len());
        targets
            .extend(positions.ok_or_else(refused)?.into_iter().map(|position| (entity, position)));
        Ok(())
    }

    /// The positions in storage order that a whole variable, element or section covers.
    fn positions(&self, designator: &Expr) -> Option<Vec<usize>> {
        match &designator.kind {
            ExprKind::Variable(_) => {
                let count = shape_of(&designator.ty)
                    .into_iter()
                    .try_fold(1u64, |all, each| all.checked_mul(each?))?;
                (count <= MAX_ELEMENTS as u64).then(|| (0..count as usize).collect())
            }
            ExprKind::Index { base, subscripts } if base.as_variable().is_some() => {
                crate::typing::fold::positions(&base.ty, subscripts, &self.unit)
            }
            _ => None,
        }
    }
}

pub(super) fn constant(name: &Name, value: Expr) -> Symbol {
    let mut symbol = private(name, value.ty.clone());
    symbol.attributes.read_only = true;
    Symbol { storage: Storage::Constant(Box::new(value)), ..symbol }
}

fn not_evaluated(span: Span) -> Diagnostic {
    unsupported(span, "rex cannot evaluate this constant")
        .help("write its value as a literal, or compute it in a variable")
}
