//! Writes some constants, with all the declarations that they need, as a text that compiles alone.
//!
//! Each scope becomes a module, in which its own names and those that it gets from others mean what
//! they did. So expressions are printed as they stand.

use std::collections::{BTreeSet, HashMap};

use rex_ir::Type;

use super::Typer;
use crate::ast::{
    self, ArgumentValue, Attribute, ExprKind, Initializer, Kind, Length, Name, TypeKind, Upper,
};
use crate::resolve::names::{EntityId, EntityKind, Implied, Object, ScopeId};
use crate::typing::library::{Library, Provided};
use crate::typing::types::{Category, describe, length_of};
use crate::{Kinds, Probe};

/// The name of a constant that stands for an expression.
pub(super) const ANSWER: &str = "rex_answer";

/// What the name of a variable means in an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Variables {
    /// The expression is a constant, so it only asks for the variable's kind or size.
    Inquired,
    /// It may not be one, and is not worth a question.
    Read,
}

#[derive(Default)]
struct Module {
    uses: BTreeSet<String>,
    /// The modules that those name, by their numbers.
    needs: BTreeSet<usize>,
    declarations: Vec<String>,
}

pub(super) struct Closure<'t, 'p> {
    typer: &'t mut Typer<'p>,
    /// The probe is compiled with the flags of one file.
    kinds: Kinds,
    variables: Variables,
    /// The first is the one that is asked about.
    modules: Vec<(ScopeId, Module)>,
    /// Whether each could be declared.
    entities: HashMap<EntityId, bool>,
}

impl<'t, 'p> Closure<'t, 'p> {
    /// `None` for what the host compiler has said itself.
    pub fn new(typer: &'t mut Typer<'p>, scope: ScopeId, variables: Variables) -> Option<Self> {
        let file = Some(typer.names[scope].file).filter(|it| !typer.program.is_compiled(*it))?;
        let (kinds, modules) =
            (typer.program.settings(file).kinds, vec![(scope, Module::default())]);
        Some(Self { typer, kinds, variables, modules, entities: HashMap::new() })
    }

    pub fn finish(self) -> Probe {
        let mut text = String::new();
        self.write(0, &mut BTreeSet::new(), &mut text);
        Probe::of_constants(&text, "rex_scope_0")
    }

    fn write(&self, number: usize, done: &mut BTreeSet<usize>, text: &mut String) {
        let Module { uses, needs, declarations } = &self.modules[number].1;
        if done.insert(number) {
            needs.iter().for_each(|other| self.write(*other, done, text));
            let lines =
                String::from_iter(uses.iter().chain(declarations).map(|it| format!("{it}\n")));
            *text += &format!("module rex_scope_{number}\n{lines}public\nend module\n");
        }
    }

    fn number(&mut self, scope: ScopeId) -> usize {
        self.modules.iter().position(|it| it.0 == scope).unwrap_or_else(|| {
            self.modules.push((scope, Module::default()));
            self.modules.len() - 1
        })
    }

    fn module(&mut self, scope: ScopeId) -> &mut Module {
        let number = self.number(scope);
        &mut self.modules[number].1
    }

    pub fn declare_answer(&mut self, value: &ast::Expr, ty: &Type) -> Option<()> {
        let scope = self.modules[0].0;
        let (declaration, value) = (typed(ANSWER, ty, ", parameter")?, self.expr(scope, value)?);
        self.module(scope).declarations.push(format!("{declaration} = {value}"));
        Some(())
    }

    /// Says whether it could.
    pub fn declare(&mut self, entity: EntityId) -> bool {
        if let Some(known) = self.entities.get(&entity) {
            return *known;
        }
        self.entities.insert(entity, false);
        let (name, scope) = (self.typer.names[entity].name.clone(), self.typer.names[entity].scope);
        if self.typer.names.depth.enter(name.span).is_err() {
            return false;
        }
        let text = self.declaration(entity, &name, scope);
        self.typer.names.depth.leave();
        let Some(text) = text else { return false };
        self.module(scope).declarations.push(text);
        self.entities.insert(entity, true);
        true
    }

    fn declaration(&mut self, entity: EntityId, name: &Name, scope: ScopeId) -> Option<String> {
        let (program, file) = (self.typer.program, self.typer.names[scope].file);
        (program.is_compiled(file) || program.settings(file).kinds == self.kinds).then_some(())?;
        match self.typer.names[entity].kind.clone() {
            EntityKind::Object(object)
                if object.enumerator.is_some() && object.initializer.is_none() =>
            {
                let value = match object.enumerator?.previous {
                    Some(previous) => self
                        .declare(previous)
                        .then(|| format!("{} + 1", self.typer.names[previous].name))?,
                    None => "0".into(),
                };
                Some(format!("integer(4), parameter :: {name} = {value}"))
            }
            EntityKind::Object(object) if object.is_constant() => {
                self.object(scope, name, &object, ", parameter")
            }
            EntityKind::Object(_) if self.variables == Variables::Inquired => {
                let variable = self.typer.inquire(scope, |typer| typer.describe(entity)).ok()?;
                typed(&name.key, &variable.symbol.ty, "")
            }
            EntityKind::Type(definition) => self.definition(scope, definition),
            _ => None,
        }
    }

    /// Of a type whose components are all plain data.
    fn definition(&mut self, scope: ScopeId, definition: &'p ast::DerivedType) -> Option<String> {
        (definition.unparsed.is_empty() && definition.parameters.is_empty()).then_some(())?;
        let mut text = "type".to_owned();
        for attribute in &definition.attributes {
            if let Attribute::Extends(parent) = attribute {
                self.name(scope, parent)?;
                text += &format!(", extends({parent})");
            }
        }
        text += &format!(" :: {}\n", definition.name);
        for declaration in &definition.components {
            for entity in &declaration.entities {
                let object = Object::declared(declaration, entity);
                (object.indirection() == rex_ir::Indirection::Direct).then_some(())?;
                text += &(self.object(scope, &entity.name, &object, "")? + "\n");
            }
        }
        Some(text + "end type")
    }

    fn object(
        &mut self,
        scope: ScopeId,
        name: &Name,
        object: &Object<'p>,
        attributes: &str,
    ) -> Option<String> {
        let ty = match (object.ty, self.typer.names.implied(scope, name)) {
            _ if object.enumerator.is_some() => "integer(4)".into(),
            (Some(ty), _) | (None, Some(Implied::Stated(_, ty))) => self.ty(scope, ty)?,
            (None, Some(Implied::Integer)) => "integer".into(),
            (None, implied) => implied.map(|_| "real".into())?,
        };
        let mut text = format!("{ty}{attributes} :: {name}");
        let mut bounds = Vec::new();
        for dimension in object.dimensions.unwrap_or_default() {
            let lower =
                dimension.lower.as_ref().map_or(Some("1".into()), |it| self.expr(scope, it))?;
            bounds.push(match &dimension.upper {
                Upper::Value(upper) => format!("{lower}:{}", self.expr(scope, upper)?),
                _ => format!("{lower}:*"),
            });
        }
        text.extend((!bounds.is_empty()).then(|| format!("({})", bounds.join(", "))));
        if let Some(length) = object.length {
            self.length(scope, length)?;
            text += &format!("*({length})");
        }
        match object.initializer {
            Some(Initializer::Value(value)) => {
                Some(format!("{text} = {}", self.expr(scope, value)?))
            }
            Some(_) => None,
            None => Some(text),
        }
    }

    fn ty(&mut self, scope: ScopeId, ty: &ast::TypeSpec) -> Option<String> {
        let kind = match &ty.kind {
            TypeKind::Integer(kind)
            | TypeKind::Real(kind)
            | TypeKind::Complex(kind)
            | TypeKind::Logical(kind) => kind,
            TypeKind::DoublePrecision | TypeKind::DoubleComplex => &Kind::Default,
            TypeKind::Character { length, kind } => {
                length.iter().try_for_each(|it| self.length(scope, it))?;
                kind
            }
            TypeKind::Derived { name, .. } => {
                return self.name(scope, name).map(|()| format!("type({ty})"));
            }
            _ => return None,
        };
        if let Kind::Value(kind) = kind {
            self.mentions(scope, kind)?;
        }
        Some(ty.to_string())
    }

    fn length(&mut self, scope: ScopeId, length: &Length) -> Option<()> {
        if let Length::Value(value) = length { self.mentions(scope, value) } else { Some(()) }
    }

    fn expr(&mut self, scope: ScopeId, expr: &ast::Expr) -> Option<String> {
        self.mentions(scope, expr).map(|()| expr.to_string())
    }

    /// Declares all that an expression names.
    fn mentions(&mut self, scope: ScopeId, expr: &ast::Expr) -> Option<()> {
        let mut parts: Vec<&ast::Expr> = Vec::new();
        match &expr.kind {
            // These would not be printed as they are.
            ExprKind::Character { value, .. } | ExprKind::Hollerith(value)
                if str::from_utf8(value).is_err() =>
            {
                return None;
            }
            ExprKind::Integer { kind, .. }
            | ExprKind::Real { kind, .. }
            | ExprKind::Logical { kind, .. }
            | ExprKind::Character { kind, .. } => parts.extend(kind.as_deref()),
            ExprKind::Boz(_) | ExprKind::Hollerith(_) => {}
            ExprKind::Name(name) => self.name(scope, name)?,
            ExprKind::Apply { base, arguments } => {
                let is_intrinsic = base.as_name().is_some_and(|it| self.is_intrinsic(scope, it));
                parts.extend((!is_intrinsic).then_some(&**base));
                for argument in arguments {
                    match &argument.value {
                        ArgumentValue::Range(it) => {
                            parts.extend([&it.lower, &it.upper, &it.stride].into_iter().flatten())
                        }
                        _ => parts.push(argument.as_expr()?),
                    }
                }
            }
            ExprKind::Member { base: inner, .. }
            | ExprKind::Paren(inner)
            | ExprKind::Unary { operand: inner, .. } => parts.push(inner),
            ExprKind::Complex(left, right) | ExprKind::Binary { left, right, .. } => {
                parts.extend([&**left, right])
            }
            ExprKind::Constructor { ty, items } => {
                ty.iter().try_for_each(|it| self.ty(scope, it).map(drop))?;
                parts.extend(items);
            }
            ExprKind::ImpliedDo { items, control } => {
                self.name(scope, &control.variable)?;
                parts.extend(
                    items.iter().chain([&control.first, &control.last]).chain(&control.step),
                );
            }
            ExprKind::Coindex { .. } => return None,
        }
        parts.into_iter().try_for_each(|part| self.mentions(scope, part))
    }

    /// A constant expression calls no other function, whatever a generic interface adds to its name.
    fn is_intrinsic(&mut self, scope: ScopeId, function: &Name) -> bool {
        let names = &mut self.typer.names;
        let Ok(found) = names.lookup(scope, function) else { return false };
        found.into_iter().all(|entity| match &names[entity].kind {
            EntityKind::Generic(_) => self.variables == Variables::Inquired,
            EntityKind::Object(it) => it.has(&Attribute::Intrinsic),
            _ => false,
        })
    }

    /// Makes a name mean in a scope's module what it does in the scope.
    fn name(&mut self, scope: ScopeId, name: &Name) -> Option<()> {
        let names = &mut self.typer.names;
        let found = names.lookup(scope, name).ok()?;
        let is_generic = |it: &EntityId| matches!(names[*it].kind, EntityKind::Generic(_));
        let entity = found.into_iter().find(|it| !is_generic(it));
        let entity = entity.or_else(|| names.entity(scope, name).ok())?;
        let (own, owner) = (names[entity].name.key.clone(), names[entity].scope);
        let module = match self.typer.names[entity].kind {
            EntityKind::Provided(Provided::Routine(_)) => return None,
            EntityKind::Provided(_) => {
                Library::provider(&own, self.typer.unit.descriptors)?.to_owned()
            }
            _ if owner == scope => return self.declare(entity).then_some(()),
            _ => {
                self.declare(entity).then_some(())?;
                let number = self.number(owner);
                self.module(scope).needs.insert(number);
                format!("rex_scope_{number}")
            }
        };
        self.module(scope).uses.insert(format!("use {module}, only: {} => {own}", name.key));
        Some(())
    }
}

/// The declaration of something of an intrinsic type. What is not constant about it is deferred.
fn typed(name: &str, ty: &Type, attributes: &str) -> Option<String> {
    let (element, has_length) = match (Category::of(ty)?, length_of(ty)) {
        (Category::Character, Some(length)) => (format!("character({length})"), true),
        (Category::Character, None) => ("character(:)".into(), false),
        _ => (describe(ty), true),
    };
    let dimensions = ty.as_array().map_or(&[][..], |array| &array.dimensions);
    let constant =
        |it: &rex_ir::Dimension| Some(format!("{}:{}", it.lower.constant()?, it.upper.constant()?));
    let bounds = dimensions.iter().map(constant).collect::<Option<Vec<_>>>().filter(|_| has_length);
    let deferred = if bounds.is_none() { ", allocatable" } else { "" };
    let bounds = bounds.unwrap_or_else(|| vec![":".into(); dimensions.len()]).join(", ");
    let bounds = if bounds.is_empty() { bounds } else { format!("({bounds})") };
    Some(format!("{element}{attributes}{deferred} :: {name}{bounds}"))
}
