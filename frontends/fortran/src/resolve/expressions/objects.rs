//! The types that declarations give to objects.

use rex_ir::{Bound, Dimension, Expr, ExprKind, Indirection, Span, Type};

use super::Typer;
use super::frame::{FrameKind, Manner};
use super::probes::Variables;
use crate::ast::{self, Attribute, Kind, Length, Name, TypeKind, Upper};
use crate::error::{Result, invalid, undeclared, unsupported};
use crate::resolve::names::{EntityKind, Implied, Object, ScopeId};
use crate::typing::fold::fold_integer;
use crate::typing::library::Provided;
use crate::typing::types::{Category, array, character, length_of};

/// What becomes of a bound or length that is not a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// The device evaluates it on entry.
    Evaluated,
    /// Its spelling identifies it, among those of one procedure of the host.
    Named,
    Carried,
}

impl<'p> Typer<'p> {
    /// The value of a constant integer expression of the current scope.
    pub fn constant_integer(&mut self, expr: &ast::Expr) -> Result<i128> {
        let value = self.inquire(self.scope, |this| this.expr(expr));
        let folded = value.as_ref().ok().and_then(|value| fold_integer(value, &self.unit));
        let asked = || self.ask_for_value(expr, &Type::LONG, Variables::Read)?.integer();
        folded.or_else(asked).ok_or_else(|| {
            let message = format!("`{expr}` is not an integer constant that rex can evaluate");
            value.err().unwrap_or_else(|| {
                unsupported(expr.span, message).help("write its value as a literal")
            })
        })
    }

    /// The type that a specifier stands for in the current scope.
    pub fn type_spec(&mut self, spec: &ast::TypeSpec, bounds: Bounds) -> Result<Type> {
        let (kinds, span) = (self.kinds(), spec.span);
        let (category, kind, default) = match &spec.kind {
            TypeKind::Integer(kind) => (Category::Integer, kind, kinds.integer),
            TypeKind::Logical(kind) => (Category::Logical, kind, kinds.integer),
            TypeKind::Real(kind) => (Category::Real, kind, kinds.real),
            TypeKind::Complex(kind) => (Category::Complex, kind, kinds.real),
            TypeKind::DoublePrecision => (Category::Real, &Kind::Default, kinds.double),
            TypeKind::DoubleComplex => (Category::Complex, &Kind::Default, kinds.double),
            TypeKind::Character { kind, .. } => (Category::Character, kind, 1),
            TypeKind::Derived { name, .. } => return self.derived_type(name),
            TypeKind::Assumed | TypeKind::Unlimited | TypeKind::Procedure(_) => {
                return Err(unsupported(
                    span,
                    format!("device code cannot use an object of `{spec}`"),
                )
                .help("pass it to a procedure whose dummy argument has a declared type"));
            }
        };
        let kind = match kind {
            Kind::Default => default.into(),
            Kind::Value(value) => self.constant_integer(value)?,
            Kind::Bytes(bytes) if category == Category::Complex => (bytes / 2).into(),
            Kind::Bytes(bytes) => (*bytes).into(),
        };
        let ty = category.with_kind(kind, span)?;
        match &spec.kind {
            TypeKind::Character { length: Some(length), .. } => self.character_type(length, bounds),
            _ => Ok(ty),
        }
    }

    fn derived_type(&mut self, name: &Name) -> Result<Type> {
        for entity in self.names.lookup(self.scope, name)? {
            match self.names[entity].kind {
                EntityKind::Type(_) => return self.record(entity).map(Type::Record),
                EntityKind::Provided(Provided::AddressType) => {
                    return Ok(Type::Pointer(Box::new(Type::Void)));
                }
                EntityKind::Provided(Provided::IeeeClass(None)) => {
                    return Ok(crate::typing::ieee::class_type(self.unit.descriptors));
                }
                EntityKind::Provided(_) => {
                    return Err(unsupported(
                        name.span,
                        format!("device code cannot use the type `{name}`"),
                    )
                    .help("use it only on the host"));
                }
                _ => {}
            }
        }
        Err(self.names.not_found(self.scope, name, " as a type"))
    }

    fn character_type(&mut self, length: &Length, bounds: Bounds) -> Result<Type> {
        let Length::Value(value) = length else { return Ok(character(None)) };
        Ok(match self.bound(value, bounds)? {
            Bound::Constant(length) => character(Some(length)),
            length => Type::Character { length },
        })
    }

    /// Text of the size of an element whose characters have four bytes, which device code cannot use.
    pub(super) fn wide_text(&mut self, object: &Object) -> Option<Type> {
        let TypeKind::Character { length, kind: Kind::Value(kind) } = &object.ty?.kind else {
            return None;
        };
        self.constant_integer(kind).ok().filter(|kind| *kind == 4)?;
        let count = match object.length.or(length.as_ref()) {
            Some(length) => length_of(&self.character_type(length, Bounds::Carried).ok()?)?,
            None => 1,
        };
        Some(character(count.checked_mul(4)))
    }

    /// The type of an object's elements. The current scope is the one that declares it.
    pub(super) fn element_type(
        &mut self,
        name: &Name,
        object: &Object<'p>,
        bounds: Bounds,
    ) -> Result<Type> {
        if let Some(what) = object.unsupported {
            return Err(unsupported(
                name.span,
                format!("`{name}` is {what}, which device code cannot use"),
            )
            .help("copy its value to a plain variable before the region"));
        }
        let element = match (object.ty, self.names.implied(self.scope, name)) {
            _ if object.enumerator.is_some() => Type::INT,
            (Some(spec), _) => self.type_spec(spec, bounds)?,
            (None, _) if object.is_cray_pointer => Type::LONG,
            (None, Some(Implied::Stated(scope, spec))) => {
                self.in_scope(scope, |this| this.type_spec(spec, Bounds::Carried))?
            }
            (None, Some(Implied::Integer)) => self.kinds().integer(),
            (None, Some(Implied::Real)) => self.kinds().real(),
            (None, None) => return Err(undeclared(name.span, format!("`{name}` has no type"))),
        };
        match (element, object.length) {
            (Type::Character { .. }, Some(length)) => self.character_type(length, bounds),
            (element, _) => Ok(element),
        }
    }

    /// An object's type, given that of its elements.
    pub(super) fn with_dimensions(
        &mut self,
        element: Type,
        name: &Name,
        object: &Object<'p>,
        bounds: Bounds,
    ) -> Result<Type> {
        let indirection = object.indirection();
        let mut contiguous = true;
        let mut dimensions = Vec::new();
        for dimension in object.dimensions.unwrap_or_default() {
            let lower = match &dimension.lower {
                Some(lower) => self.bound(lower, bounds)?,
                None if indirection == Indirection::Direct => Bound::Constant(1),
                None => Bound::Carried,
            };
            let upper = match &dimension.upper {
                Upper::Value(upper) => self.bound(upper, bounds)?,
                Upper::Star => Bound::Unknown,
                Upper::Colon => {
                    contiguous = indirection == Indirection::Allocatable
                        || object.has(&Attribute::Contiguous);
                    Bound::Carried
                }
                Upper::AssumedRank if object.is_dummy => Bound::Carried,
                Upper::AssumedRank => {
                    let message = format!("`{name}` has assumed rank, and is no dummy argument");
                    return Err(invalid(name.span, message));
                }
            };
            dimensions.push(Dimension { lower, upper });
        }
        Ok(array(element, dimensions, contiguous))
    }

    fn bound(&mut self, expr: &ast::Expr, bounds: Bounds) -> Result<Bound> {
        if let Some(value) =
            self.constant_integer(expr).ok().and_then(|value| i64::try_from(value).ok())
        {
            return Ok(Bound::Constant(value));
        }
        let value = match bounds {
            Bounds::Carried => return Ok(Bound::Carried),
            Bounds::Evaluated => self.in_manner(Manner::Device, |this| this.integer(expr))?,
            // Equal spellings give equal expressions, because they share their procedure's span.
            Bounds::Named => {
                let span = self.names[self.scope].unit.map_or(expr.span, |unit| unit.name.span);
                host_expr(expr.to_string().to_ascii_lowercase(), Type::LONG, span)
            }
        };
        Ok(Bound::OnEntry(Box::new(value)))
    }

    /// How the current frame sees the bounds of an object that `scope` declares.
    pub(super) fn bounds_for(&self, scope: ScopeId, object: &Object) -> Bounds {
        match self.frame.kind {
            _ if self.frame.owned.contains(&scope) => Bounds::Evaluated,
            // An absent array has no bounds to share.
            FrameKind::Region(host)
                if self.names.enclosing_unit(host) == scope
                    && !object.has(&Attribute::Optional) =>
            {
                Bounds::Named
            }
            _ => Bounds::Carried,
        }
    }
}

pub fn host_expr(spelling: String, ty: Type, span: Span) -> Expr {
    Expr { spelling: Some(spelling), ..Expr::new(ExprKind::Host, ty, span) }
}

/// A type for another name of the same data, whose bounds come with the data.
pub fn carried(ty: &Type) -> Type {
    let carry = |bound: &Bound| match bound {
        Bound::OnEntry(_) => Bound::Carried,
        other => other.clone(),
    };
    match ty {
        Type::Character { length } => Type::Character { length: carry(length) },
        Type::Array(old) => {
            let dimensions = old
                .dimensions
                .iter()
                .map(|d| Dimension { lower: carry(&d.lower), upper: carry(&d.upper) });
            array(carried(&old.element), dimensions.collect(), old.contiguous)
        }
        other => other.clone(),
    }
}

pub fn is_class(spec: Option<&ast::TypeSpec>) -> bool {
    spec.is_some_and(|spec| matches!(spec.kind, TypeKind::Derived { class: true, .. }))
}

pub(super) fn circular(name: &Name) -> rex_ir::Diagnostic {
    invalid(name.span, format!("the declaration of `{name}` depends on itself"))
}
