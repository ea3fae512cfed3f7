//! Decides what `name(...)` and `call name` refer to.

use rex_ir::{Expr, ExprKind, Span, Type};

use super::Typer;
use super::frame::Manner;
use crate::ast::{self, ArgumentValue, Attribute, Name};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, EntityKind, Object};
use crate::typing::intrinsics::{self, Actual, Signature};
use crate::typing::library::{self, Provided, Routine};

impl<'p> Typer<'p> {
    pub(super) fn apply(
        &mut self,
        base: &ast::Expr,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        let has_range =
            arguments.iter().any(|argument| matches!(argument.value, ArgumentValue::Range(_)));
        let value = match &base.kind {
            ast::ExprKind::Name(name) if !has_range && !self.names.is_data(self.scope, name)? => {
                self.named_reference(name, arguments, true, span)?
            }
            ast::ExprKind::Member { base: object, name } => {
                let typed = match self.parent_of(object) {
                    Ok(typed) => typed,
                    Err(error) => {
                        let component = self.project(object, name, base.span).ok_or(error)?;
                        return self.subscripted(component, arguments, span);
                    }
                };
                if self.has_binding(&typed, name) {
                    self.bound_reference(object, typed, name, arguments, span)?
                } else if let Some(call) =
                    self.call_component(&typed, name, arguments, true, span)?
                {
                    call
                } else {
                    let mut member = self.member(typed, name, base.span)?;
                    member.spelling =
                        (self.frame.manner != Manner::Device).then(|| base.to_string());
                    self.subscripted(member, arguments, span)?
                }
            }
            _ => {
                let data = self.expr(base)?;
                self.subscripted(data, arguments, span)?
            }
        };
        if value.ty == Type::Void
            && !matches!(value.kind, ExprKind::Intrinsic { intrinsic: rex_ir::Intrinsic::Null, .. })
        {
            return Err(invalid(span, format!("`{base}` is a subroutine, and has no value")));
        }
        Ok(value)
    }

    pub fn call_statement(
        &mut self,
        procedure: &ast::Expr,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        match &procedure.kind {
            // An intrinsic function does not hide an external subroutine of its name.
            ast::ExprKind::Name(name)
                if intrinsics::signature(&name.key).is_some_and(|each| !each.is_subroutine())
                    && self.names.lookup(self.scope, name)?.is_empty() =>
            {
                let (external, actuals) =
                    (self.names.external(self.scope, name, false)?, self.actuals(arguments)?);
                self.call(external, &actuals, span)
            }
            ast::ExprKind::Name(name) => self.named_reference(name, arguments, false, span),
            ast::ExprKind::Member { base, name } => {
                let object = self.parent_of(base)?;
                if self.has_binding(&object, name) {
                    return self.bound_reference(base, object, name, arguments, span);
                }
                if let Some(call) = self.call_component(&object, name, arguments, false, span)? {
                    return Ok(call);
                }
                self.member(object, name, span)?;
                Err(invalid(span, format!("`{name}` is not a procedure")))
            }
            _ => Err(invalid(span, format!("`{procedure}` is not a procedure"))),
        }
    }

    /// Whether a call's procedure is this intrinsic, and nothing hides it.
    pub fn names_intrinsic(&mut self, procedure: &ast::Expr, key: &str) -> Result<bool> {
        let Some(name) = procedure.as_name().filter(|name| name.key == key) else {
            return Ok(false);
        };
        let found = self.names.lookup(self.scope, name)?;
        let is_declared = |it: &Object| it.has(&Attribute::Intrinsic);
        Ok(found.iter().all(|&entity| self.names.object(entity).is_some_and(is_declared)))
    }

    pub(super) fn actuals(&mut self, arguments: &[ast::Argument]) -> Result<Vec<Actual>> {
        let actual = |argument: &ast::Argument| match &argument.value {
            ArgumentValue::Expr(value) => Ok(Actual {
                keyword: argument.keyword.as_ref().map(|name| name.key.clone()),
                value: self.expr(value)?,
            }),
            ArgumentValue::Label(_) => {
                Err(unsupported(argument.span, "alternate returns cannot be used in device code")
                    .help("return a status, and branch on it"))
            }
            _ => Err(invalid(argument.span, "this is not an actual argument")),
        };
        arguments.iter().map(actual).collect()
    }

    fn named_reference(
        &mut self,
        name: &Name,
        arguments: &[ast::Argument],
        is_function: bool,
        span: Span,
    ) -> Result<Expr> {
        let found = self.names.lookup(self.scope, name)?;
        if found.iter().any(|entity| matches!(self.names[*entity].kind, EntityKind::Generic(_))) {
            return self.generic_reference(name, &found, arguments, span);
        }
        let Some(&entity) = found.first() else {
            return self.implicit_reference(name, None, arguments, span);
        };
        match self.names[entity].kind.clone() {
            EntityKind::Object(_) if self.names.is_procedure_variable(entity) => {
                self.call_variable(entity, name, arguments, is_function, span)
            }
            EntityKind::Object(object) => {
                let declared = Name::new(self.names[entity].name.text(), name.span);
                self.implicit_reference(&declared, Some(&object), arguments, span)
            }
            EntityKind::Type(_) => {
                let (record, actuals) = (self.record(entity)?, self.actuals(arguments)?);
                self.structure_constructor(record, actuals, span)
            }
            EntityKind::Provided(Provided::Routine(routine)) => {
                self.api_call(routine, arguments, span)
            }
            EntityKind::Provided(Provided::Intrinsic(generic)) => {
                self.implicit_reference(&Name::new(generic, name.span), None, arguments, span)
            }
            EntityKind::Provided(_) => {
                Err(unsupported(name.span, format!("`{name}` cannot be called in device code"))
                    .help(instead_of_calling(&name.key)))
            }
            _ => match library::routine(&name.key)
                .filter(|_| matches!(self.names[entity].kind, EntityKind::InterfaceBody(_)))
            {
                Some(routine) => self.api_call(routine, arguments, span),
                None => {
                    let actuals = self.actuals(arguments)?;
                    self.call(entity, &actuals, span)
                }
            },
        }
    }

    /// A procedure with no interface in sight: an intrinsic, or one anywhere in the tree.
    fn implicit_reference(
        &mut self,
        name: &Name,
        declared: Option<&Object>,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        if let Some(routine) = library::routine(&name.key) {
            return self.api_call(routine, arguments, span);
        }
        if !declared
            .is_some_and(|object| object.is_procedure() && !object.has(&Attribute::Intrinsic))
        {
            if let Some(signature) = intrinsics::signature(&name.key) {
                let actuals = match signature.needs_only_type() {
                    // Only a procedure's own frame knows an assumed rank.
                    true => (self.inquire(self.scope, |this| this.actuals(arguments)))
                        .or_else(|_| self.intrinsic_actuals(&signature, arguments))?,
                    false => self.intrinsic_actuals(&signature, arguments)?,
                };
                if let Some(answer) = self.procedure_inquiry(&name.key, &actuals, span) {
                    return Ok(answer);
                }
                if let Some(answer) = self.beyond_rank(signature.name, &actuals, span) {
                    return Ok(answer);
                }
                let is_dynamic =
                    actuals.first().is_some_and(|it| self.unit.is_polymorphic(&it.value));
                let call = self.intrinsic_call(signature, actuals, span)?;
                let units = match name.key.as_str() {
                    "storage_size" if is_dynamic && self.is_device_code() => 8,
                    "sizeof" if is_dynamic && self.is_device_code() => 1,
                    _ => return Ok(call),
                };
                let object = self.actuals(arguments)?.remove(0).value;
                return self.dynamic_size(&object, units, call.ty);
            }
            if matches!(&*name.key, "same_type_as" | "extends_type_of") && self.is_device_code() {
                let actuals = self.actuals(arguments)?;
                return self.compare_types(name.key == "same_type_as", &actuals, span);
            }
            if name.key == "loc" {
                return self.address_of(arguments, span);
            }
            if intrinsics::is_host_only(&name.key) {
                return Err(unsupported(
                    name.span,
                    format!("the intrinsic `{name}` cannot be used in device code"),
                )
                .help(instead_of_calling(&name.key)));
            }
        }
        let (external, actuals) =
            (self.names.external(self.scope, name, declared.is_some())?, self.actuals(arguments)?);
        self.call(external, &actuals, span)
    }

    pub(super) fn intrinsic_call(
        &mut self,
        signature: Signature,
        actuals: Vec<Actual>,
        span: Span,
    ) -> Result<Expr> {
        let output = signature.output();
        let call = intrinsics::call(signature, actuals, self.kinds(), &self.unit, span)?;
        if let ExprKind::Intrinsic { intrinsic, arguments } = &call.kind {
            let escaping = (*intrinsic == rex_ir::Intrinsic::CLoc).then_some(0);
            if let Some(Some(argument)) =
                output.or(escaping).and_then(|position| arguments.get(position))
            {
                self.defines(argument);
            }
        }
        Ok(call)
    }

    fn api_call(
        &mut self,
        routine: &Routine,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        let arguments: Vec<_> =
            self.actuals(arguments)?.into_iter().map(|actual| actual.value).collect();
        let is_plain =
            |value: &Expr| matches!(value.ty, Type::Integer { .. } | Type::Logical { .. });
        if arguments.len() != routine.arguments || !arguments.iter().all(is_plain) {
            return Err(invalid(
                span,
                format!("these are not the arguments of `{}`", routine.name),
            ));
        }
        Ok(Expr::new(
            ExprKind::Api { name: routine.name.to_owned(), arguments },
            routine.returns.ty(),
            span,
        ))
    }

    /// A generic interface may extend an intrinsic, or the constructor of a type.
    fn generic_reference(
        &mut self,
        name: &Name,
        found: &[EntityId],
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        let actuals = self.actuals(arguments)?;
        // A compiled module has only structure constructors in its expressions.
        if !self.is_compiled()
            && let Some(specific) = self.choose_specific(found, &actuals)?
        {
            return self.call(specific, &actuals, span);
        }
        if let Some(ty) =
            found.iter().find(|entity| matches!(self.names[**entity].kind, EntityKind::Type(_)))
        {
            let record = self.record(*ty)?;
            return self.structure_constructor(record, actuals, span);
        }
        match intrinsics::signature(&name.key) {
            Some(signature) => self.intrinsic_call(signature, actuals, span),
            None => Err(invalid(
                span,
                format!("no specific procedure of `{name}` takes these arguments"),
            )),
        }
    }
}

/// The help for a procedure of a library or of the language that only the host has.
fn instead_of_calling(name: &str) -> &'static str {
    match name {
        "random_number" | "rand" | "irand" => {
            "fill an array with the numbers on the host, and read that in device code"
        }
        "cpu_time" | "system_clock" | "omp_get_wtime" => "time the whole region on the host",
        "omp_init_allocator" | "omp_destroy_allocator" => "allocate without an allocator",
        _ if name.contains("_lock") => "guard the statements with `critical` or `atomic` instead",
        _ => "call it on the host, and pass its result to the region",
    }
}
