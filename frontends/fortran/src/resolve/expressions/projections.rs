//! One component of a structure constant, where rex cannot make a value of the whole.

use std::collections::HashMap;

use rex_ir::{Expr, Span, SymbolId};

use super::Typer;
use super::constants::constant;
use super::objects::Bounds;
use crate::ast::{self, Argument, Attribute, ExprKind, Initializer, Name};
use crate::resolve::names::{EntityId, EntityKind, Object, ScopeId};

/// The constants that stand for components, by the expressions that give their values.
pub(super) type Projections = HashMap<*const ast::Expr, SymbolId>;

/// An expression, with the scope that it stands in.
type Scoped<'p> = (ScopeId, &'p ast::Expr);

struct Component<'p> {
    /// That of its type.
    scope: ScopeId,
    name: &'p Name,
    object: Object<'p>,
}

impl<'p> Typer<'p> {
    /// `base%name`, as a constant of its own.
    pub(super) fn project(&mut self, base: &ast::Expr, name: &Name, span: Span) -> Option<Expr> {
        let ((scope, value), component) = self.component_value(self.scope, base, name)?;
        if !self.constants.projections.contains_key(&std::ptr::from_ref(value)) {
            let Component { name: declared, object, .. } = &component;
            let ty = self.inquire(component.scope, |this| {
                let element = this.element_type(declared, object, Bounds::Carried)?;
                this.with_dimensions(element, declared, object, Bounds::Carried)
            });
            let literal =
                self.inquire(scope, |this| this.initial_literal(value, &ty?, false)).ok()?;
            let name = Name::new(&format!("{base}%{name}").replace('%', "_"), declared.span);
            let symbol = self.unit.add_symbol(constant(&name, literal));
            self.constants.projections.insert(value, symbol);
        }
        Some(self.reference(self.constants.projections[&std::ptr::from_ref(value)], span))
    }

    fn component_value(
        &mut self,
        scope: ScopeId,
        base: &ast::Expr,
        name: &Name,
    ) -> Option<(Scoped<'p>, Component<'p>)> {
        let (scope, ty, arguments) = self.constructor_of(scope, base)?;
        let mut components = self.components_of(ty)?;
        let is_component = |keyword: &Name| components.iter().any(|it| it.name.key == keyword.key);
        // The parent may be given as a whole.
        arguments.iter().flat_map(|it| &it.keyword).all(is_component).then_some(())?;
        let position = components.iter().position(|it| it.name.key == name.key)?;
        let component = components.swap_remove(position);
        let is_its = |(index, it): &(usize, &Argument)| {
            it.keyword.as_ref().map_or(*index == position, |it| it.key == name.key)
        };
        let value = match (arguments.iter().enumerate().find(is_its), component.object.initializer)
        {
            (Some((_, argument)), _) => (scope, argument.as_expr()?),
            (None, Some(Initializer::Value(default))) => (component.scope, default),
            (None, _) => return None,
        };
        Some((value, component))
    }

    /// The type and the arguments of the structure constructor that a constant designator leads to.
    fn constructor_of(
        &mut self,
        scope: ScopeId,
        designator: &ast::Expr,
    ) -> Option<(ScopeId, EntityId, &'p [Argument])> {
        self.nested_once(designator.span, |this| {
            let (scope, value) = match &designator.kind {
                ExprKind::Member { base, name } => {
                    let (value, component) = this.component_value(scope, base, name)?;
                    component.object.dimensions.is_none().then_some(value)?
                }
                _ => {
                    let entity = *this.names.lookup(scope, designator.as_name()?).ok()?.first()?;
                    let object = this
                        .names
                        .object(entity)
                        .filter(|it| it.is_constant() && it.dimensions.is_none())?;
                    let Initializer::Value(value) = object.initializer? else { return None };
                    (this.names[entity].scope, value)
                }
            };
            match &value.kind {
                ExprKind::Apply { base, arguments } => {
                    Some((scope, this.type_entity(scope, base.as_name()?)?, &arguments[..]))
                }
                _ => this.constructor_of(scope, value),
            }
        })
    }

    fn type_entity(&mut self, scope: ScopeId, name: &Name) -> Option<EntityId> {
        let found = self.names.lookup(scope, name).ok()?;
        found.into_iter().find(|it| matches!(self.names[*it].kind, EntityKind::Type(_)))
    }

    /// In the order of a structure constructor.
    fn components_of(&mut self, ty: EntityId) -> Option<Vec<Component<'p>>> {
        let (EntityKind::Type(definition), scope) =
            (self.names[ty].kind.clone(), self.names[ty].scope)
        else {
            return None;
        };
        definition.unparsed.is_empty().then_some(())?;
        let mut components = Vec::new();
        for attribute in &definition.attributes {
            if let Attribute::Extends(parent) = attribute {
                let ty = self.type_entity(scope, parent)?;
                components = self.nested_once(parent.span, |this| this.components_of(ty))?;
            }
        }
        for declaration in &definition.components {
            components.extend(declaration.entities.iter().map(|entity| Component {
                scope,
                name: &entity.name,
                object: Object::declared(declaration, entity),
            }));
        }
        Some(components)
    }

    fn nested_once<T>(
        &mut self,
        span: Span,
        step: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        self.deeper(span, |this| Ok(step(this))).ok()?
    }
}
