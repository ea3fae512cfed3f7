//! Dummy procedures and procedure pointers, whose values are identities.

use rex_ir::{
    Attributes, BinaryOp, Companion, CompanionKind, Expr, ExprKind, Intent, Intrinsic, Span,
    Storage, Symbol, SymbolId, Type,
};

use super::{Known, no_identity};
use crate::ast::{self, Attribute, Name, TypeKind};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::{Bounds, FrameKind, Typer};
use crate::resolve::names::{EntityId, EntityKind, Object, ScopeId};
use crate::typing::intrinsics::Actual;

pub fn is_null(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. })
}

impl<'p> Typer<'p> {
    /// One that is absent has no identity, so only its callers know it to be optional.
    pub fn describe_procedure_variable(&self, name: &Name, object: &Object) -> Result<Symbol> {
        if object.has(&Attribute::Pointer) && object.has(&Attribute::Optional) {
            return Err(unsupported(
                name.span,
                format!("`{name}` is an optional procedure pointer, which device code cannot use"),
            )
            .help("make it a plain optional procedure, or always pass it"));
        }
        let is_variable =
            object.has(&Attribute::Pointer) && !object.has(&Attribute::Intent(ast::Intent::In));
        let storage = match () {
            () if !object.is_dummy && self.names.is_saved(self.scope, object) => Storage::Static,
            () if !object.is_dummy => Storage::Automatic,
            () => Storage::Argument(if is_variable { Intent::InOut } else { Intent::In }),
        };
        let attributes = Attributes {
            read_only: !is_variable,
            unaliased: true,
            optional: object.has(&Attribute::Optional) && self.frame.kind == FrameKind::Inquiry,
            thread_private: object.thread_private,
            ..Attributes::default()
        };
        Ok(Symbol { storage, attributes, ..Symbol::local(name.text(), Type::IDENTITY, name.span) })
    }

    /// Has the host give a region the identity in one of its procedure variables.
    pub fn note_procedure_variable(&mut self, entity: EntityId, symbol: SymbolId) {
        let Some(object) = self.names.object(entity) else { return };
        if matches!(self.frame.kind, FrameKind::Region(_))
            && self.unit[symbol].ty == Type::IDENTITY
            && !self.is_owned(entity)
        {
            let (kind, is_pointer) = (CompanionKind::Procedure, object.has(&Attribute::Pointer));
            let is_optional = object.has(&Attribute::Optional);
            let companion =
                Companion { symbol, of: symbol, kind, is_pointer, is_optional, is_trusted: false };
            self.unit.companions.push(companion);
        }
    }

    /// The identity of the procedure that a name stands for, unless that is data or varies.
    pub fn named_procedure(&mut self, entity: EntityId, name: &Name) -> Result<Option<Expr>> {
        let procedure = match (&self.names[entity].kind, self.instances.known(entity)) {
            (_, Some(Known::Procedure(procedure))) => procedure,
            _ if !self.is_device_code() || self.names.is_procedure_variable(entity) => {
                return Ok(None);
            }
            (EntityKind::Object(object), _) if object.has(&Attribute::Intrinsic) => {
                return Err(unsupported(
                    name.span,
                    format!("device code cannot pass the intrinsic `{name}`"),
                )
                .help("pass a function of your own that calls it"));
            }
            (EntityKind::Object(object), _) if object.is_procedure() => self.names.external(
                self.scope,
                &Name::new(self.names[entity].name.text(), name.span),
                true,
            )?,
            (
                EntityKind::Procedure(_) | EntityKind::InterfaceBody(_) | EntityKind::Generic(_),
                _,
            ) => {
                let specific = self.names.specific(self.scope, name)?;
                let own = Name::new(self.names[specific].name.text(), name.span);
                self.names.definition(self.scope, specific, &own)?
            }
            _ => return Ok(None),
        };
        Ok(Some(self.target(procedure, None, name.span)))
    }

    /// What a dummy procedure is known to be.
    pub fn known_procedure(&self, actual: &Expr) -> Option<Known> {
        self.as_target(actual).map(Known::Procedure)
    }

    /// Each launch gets the host's value of a procedure pointer, so the device cannot keep its own.
    pub fn check_procedure_pointer(&self, pointer: &Expr) -> Result<()> {
        let entity = pointer.as_variable().and_then(|it| self.entity_of(it));
        match entity.and_then(|it| self.names.object(it)?.declare_target) {
            Some(_) => Err(unsupported(
                pointer.span,
                "device code cannot change a procedure pointer that is declared for the device",
            )
            .help("give it its target on the host, or use a local pointer")),
            None => Ok(()),
        }
    }

    /// The value that a procedure pointer gets from a target, or from `null()`.
    pub fn procedure_target(&mut self, target: Expr) -> Result<Expr> {
        match target.ty {
            _ if is_null(&target) => Ok(no_identity(target.span)),
            Type::IDENTITY => Ok(target),
            _ => Err(invalid(target.span, "this is not a procedure")),
        }
    }

    /// `associated` or `present`, if it asks about a procedure.
    pub fn procedure_inquiry(&self, name: &str, actuals: &[Actual], span: Span) -> Option<Expr> {
        let first = &actuals.first().filter(|it| it.value.ty == Type::IDENTITY)?.value;
        if !matches!(name, "associated" | "present") {
            return None;
        }
        let binary = |operator, left: &Expr, right: Expr| {
            let kind = ExprKind::Binary(operator, Box::new(left.clone()), Box::new(right));
            Expr::new(kind, self.kinds().logical(), span)
        };
        let is_set = binary(BinaryOp::NotEqual, first, no_identity(span));
        Some(match actuals.get(1) {
            Some(other) => {
                binary(BinaryOp::And, &is_set, binary(BinaryOp::Equal, first, other.value.clone()))
            }
            None => is_set,
        })
    }

    /// `name(arguments)`, where that is a procedure variable.
    pub fn call_variable(
        &mut self,
        entity: EntityId,
        name: &Name,
        arguments: &[ast::Argument],
        is_function: bool,
        span: Span,
    ) -> Result<Expr> {
        let (identity, actuals) = (self.name(name)?, self.actuals(arguments)?);
        let object = self.names.object(entity).cloned().unwrap_or_default();
        let scope = self.names[entity].scope;
        self.call_value(identity, (scope, name, &object), &actuals, is_function, span)
    }

    /// `object%name(arguments)`, if that is a procedure pointer component.
    pub fn call_component(
        &mut self,
        object: &Expr,
        name: &Name,
        arguments: &[ast::Argument],
        is_function: bool,
        span: Span,
    ) -> Result<Option<Expr>> {
        let Type::Record(record) = *object.ty.element() else { return Ok(None) };
        let Some((scope, declared)) = self.component_declaration(record, name) else {
            return Ok(None);
        };
        if !declared.is_procedure() {
            return Ok(None);
        }
        let (identity, mut actuals) =
            (self.member(object.clone(), name, span)?, self.actuals(arguments)?);
        if let Some(interface) = self.names.interface_of(scope, declared.ty, None)? {
            let attributes = Vec::from_iter(declared.attributes.iter().map(|it| (*it).clone()));
            actuals = self.with_passed_object(interface, &attributes, object, &actuals)?;
        }
        self.call_value(identity, (scope, name, &declared), &actuals, is_function, span).map(Some)
    }

    fn component_declaration(
        &self,
        record: rex_ir::RecordId,
        name: &Name,
    ) -> Option<(ScopeId, Object<'p>)> {
        self.unit.lineage(record).map(|it| self.records.facts(it)).find_map(|facts| {
            let mut all = facts.definition.components.iter();
            let object = all.find_map(|it| {
                Some(Object::declared(it, it.entities.iter().find(|it| it.name.key == name.key)?))
            })?;
            Some((self.names[facts.entity].scope, object))
        })
    }

    fn call_value(
        &mut self,
        identity: Expr,
        (scope, name, object): (ScopeId, &Name, &Object<'p>),
        actuals: &[Actual],
        is_function: bool,
        span: Span,
    ) -> Result<Expr> {
        let interface = self.names.interface_of(scope, object.ty, object.interface)?;
        let actuals = match interface {
            Some(interface) => self.in_order(interface, actuals, span)?,
            None => actuals.iter().map(|it| Some(it.value.clone())).collect(),
        };
        if let Some(procedure) = self.as_target(&identity) {
            return self.call_in_order(procedure, actuals, &Default::default(), span);
        }
        if let Some(interface) = interface {
            return self.call_any(interface, true, name, identity, actuals, span);
        }
        let is_typed = !matches!(object.ty.map(|it| &it.kind), Some(TypeKind::Procedure(_)));
        let result = match (is_function, is_typed) {
            (false, _) => Some(Type::Void),
            (true, true) => {
                Some(self.inquire(scope, |this| this.element_type(name, object, Bounds::Carried))?)
            }
            (true, false) => None,
        };
        self.call_implicit(result, name, identity, actuals, span)
    }
}
