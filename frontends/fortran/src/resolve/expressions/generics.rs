//! Chooses among the specific procedures of a generic name, operator or binding.

use rex_ir::{Expr, RecordId, Span, Type};

use super::Typer;
use crate::ast::{self, Attribute, Binding, GenericName, Name};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, EntityKind, ScopeId};
use crate::typing::intrinsics::Actual;

/// A specific binding of a type.
struct Bound<'p> {
    name: &'p Name,
    procedure: &'p Name,
    attributes: &'p [Attribute],
    /// The scope of the type that declares it.
    scope: ScopeId,
}

impl<'p> Typer<'p> {
    /// The specific procedure of these generic interfaces that takes the arguments.
    pub(super) fn choose_specific(
        &mut self,
        generics: &[EntityId],
        actuals: &[Actual],
    ) -> Result<Option<EntityId>> {
        let (mut candidates, mut unseen) = (Vec::new(), None);
        for generic in generics {
            let EntityKind::Generic(specifics) = self.names[*generic].kind.clone() else {
                continue;
            };
            for name in specifics {
                match self.names.specific(self.names[*generic].scope, name) {
                    Ok(specific) => candidates.push((specific, actuals.to_vec())),
                    Err(error) => unseen = unseen.or(Some(error)),
                }
            }
        }
        let chosen = self.best_match(&candidates)?.map(|index| candidates[index].0);
        // One that is out of sight would come before an elemental match, and before no match at all.
        let is_exact = |it| self.interface(it).is_ok_and(|it| self.accepts(&it, actuals, false));
        unseen.filter(|_| !chosen.is_some_and(is_exact)).map_or(Ok(chosen), Err)
    }

    /// An exact match comes before an elemental one. A candidate that cannot be typed matters only
    /// if no other matches: two specific procedures never take the same arguments.
    pub(super) fn best_match(
        &mut self,
        candidates: &[(EntityId, Vec<Actual>)],
    ) -> Result<Option<usize>> {
        let (mut exact, mut elemental, mut failure) = (None, None, None);
        for (index, (procedure, actuals)) in candidates.iter().enumerate() {
            match self.interface(*procedure) {
                Ok(interface) if self.accepts(&interface, actuals, false) => {
                    // Interfaces of procedures are not compared.
                    let Some(unsure) = actuals.iter().find(|it| it.value.ty == Type::IDENTITY)
                    else {
                        return Ok(Some(index));
                    };
                    if exact.replace(index).is_some() {
                        return Err(unsupported(
                            unsure.value.span,
                            "rex cannot choose a specific procedure by this argument",
                        )
                        .help("call the specific procedure by its own name"));
                    }
                }
                Ok(interface) if interface.elemental && self.accepts(&interface, actuals, true) => {
                    elemental = elemental.or(Some(index));
                }
                Ok(_) => {}
                Err(error) => failure = Some(error),
            }
        }
        let found = exact.or(elemental);
        failure.filter(|_| found.is_none()).map_or(Ok(found), Err)
    }

    /// The call that a defined operation or assignment stands for, if there is one.
    pub fn defined(
        &mut self,
        generic: &GenericName,
        operands: &[Actual],
        span: Span,
    ) -> Result<Option<Expr>> {
        let generics = self.names.lookup(self.scope, &Name::new(&generic.key(), span))?;
        if let Some(specific) = self.choose_specific(&generics, operands)? {
            return self.call(specific, operands, span).map(Some);
        }
        for (position, operand) in operands.iter().enumerate() {
            let Type::Record(record) = *operand.value.ty.element() else { continue };
            let bindings = self.specific_bindings(record, &generic.key());
            let (mut own, mut candidates) = (Vec::new(), Vec::new());
            for binding in bindings {
                let procedure = self.names.specific(binding.scope, binding.procedure)?;
                if self.passed_position(procedure, binding.attributes)? == Some(position) {
                    candidates.push((procedure, operands.to_vec()));
                    own.push(binding);
                }
            }
            if let Some(index) = self.best_match(&candidates)? {
                return self
                    .bound_call(&operand.value, &own[index], &candidates[index], span)
                    .map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn has_binding(&self, object: &Expr, name: &Name) -> bool {
        let Type::Record(record) = *object.ty.element() else { return false };
        !self.specific_bindings(record, &name.key).is_empty()
    }

    /// The specific bindings that a generic or specific binding stands for, after overriding.
    fn specific_bindings(&self, record: RecordId, key: &str) -> Vec<Bound<'p>> {
        let generic =
            self.records.bindings(record, &self.unit).filter_map(|binding| match binding {
                Binding::Generic { name, specifics } if name.key() == key => Some(specifics),
                _ => None,
            });
        let keys = generic.flatten().map(|name| name.key.as_str()).chain([key]);
        keys.filter_map(|key| self.specific_binding(record, key)).collect()
    }

    fn specific_binding(&self, record: RecordId, key: &str) -> Option<Bound<'p>> {
        self.unit.lineage(record).find_map(|owner| {
            let facts = self.records.facts(owner);
            facts.definition.bindings.iter().find_map(|binding| match binding {
                Binding::Specific { name, procedure, attributes } if name.key == key => {
                    Some(Bound {
                        name,
                        procedure,
                        attributes,
                        scope: self.names[facts.entity].scope,
                    })
                }
                _ => None,
            })
        })
    }

    /// `object%name(arguments)`, where `written` is how the user wrote the object.
    pub(super) fn bound_reference(
        &mut self,
        written: &ast::Expr,
        object: Expr,
        name: &Name,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        let parent = match &written.kind {
            ast::ExprKind::Member { name, .. } => self.parent_component(&object, name)?,
            _ => None,
        };
        let object = parent.unwrap_or(object);
        let Type::Record(record) = *object.ty.element() else {
            return Err(invalid(span, "this object has no bindings"));
        };
        let (bindings, given) =
            (self.specific_bindings(record, &name.key), self.actuals(arguments)?);
        let mut candidates = Vec::new();
        for binding in &bindings {
            let procedure = self.names.specific(binding.scope, binding.procedure)?;
            candidates.push((
                procedure,
                self.with_passed_object(procedure, binding.attributes, &object, &given)?,
            ));
        }
        let chosen = if candidates.len() == 1 { Some(0) } else { self.best_match(&candidates)? };
        let index = chosen.ok_or_else(|| {
            invalid(span, format!("no specific binding of `{name}` takes these arguments"))
        })?;
        self.bound_call(&object, &bindings[index], &candidates[index], span)
    }

    fn bound_call(
        &mut self,
        object: &Expr,
        binding: &Bound,
        (procedure, actuals): &(EntityId, Vec<Actual>),
        span: Span,
    ) -> Result<Expr> {
        if !self.unit.is_polymorphic(object)
            || binding.attributes.contains(&Attribute::NonOverridable)
        {
            return self.call(*procedure, actuals, span);
        }
        let passed = self.passed_position(*procedure, binding.attributes)?;
        let actuals = self.in_order(*procedure, actuals, span)?;
        self.call_binding(object, (binding.name, *procedure, passed), actuals, span)
    }

    /// The procedure that a type binds to the name of a specific binding.
    pub(super) fn bound_procedure(
        &mut self,
        record: RecordId,
        key: &str,
    ) -> Result<Option<EntityId>> {
        let binding = self.specific_binding(record, key);
        binding.map(|it| self.names.specific(it.scope, it.procedure)).transpose()
    }

    /// Where the object goes among a procedure's arguments, given its binding's or component's attributes.
    fn passed_position(
        &mut self,
        procedure: EntityId,
        attributes: &[Attribute],
    ) -> Result<Option<usize>> {
        if attributes.contains(&Attribute::NoPass) {
            return Ok(None);
        }
        let named = attributes.iter().find_map(|attribute| match attribute {
            Attribute::Pass(name) => name.as_ref(),
            _ => None,
        });
        let scope = self.names.procedure_scope(procedure)?;
        let mut dummies = self.names[scope].dummies.iter().map(|it| &self.names[*it].name.key);
        Ok(named.and_then(|name| dummies.position(|key| *key == name.key)).or(Some(0)))
    }

    pub(super) fn with_passed_object(
        &mut self,
        procedure: EntityId,
        attributes: &[Attribute],
        object: &Expr,
        given: &[Actual],
    ) -> Result<Vec<Actual>> {
        let mut actuals = given.to_vec();
        let Some(position) = self.passed_position(procedure, attributes)? else {
            return Ok(actuals);
        };
        let dummies = self.interface(procedure)?.dummies;
        let positional = given.iter().take_while(|actual| actual.keyword.is_none()).count();
        let keyword =
            dummies.get(position).filter(|_| position > positional).map(|dummy| dummy.key.clone());
        actuals.insert(position.min(positional), Actual { keyword, value: object.clone() });
        Ok(actuals)
    }
}
