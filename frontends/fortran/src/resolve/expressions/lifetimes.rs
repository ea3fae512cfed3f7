//! Which objects device code can create, copy and drop.

use rex_ir::{Expr, Indirection, Span, Symbol, Type};

use super::Typer;
use crate::ast::{self, Binding, Length, TypeKind};
use crate::error::{Result, unsupported};

impl Typer<'_> {
    /// Checks that device code can create and drop a variable.
    pub fn check_local(&self, symbol: &Symbol) -> Result<()> {
        if symbol.indirection == Indirection::Pointer {
            return Ok(());
        }
        if symbol.indirection == Indirection::Allocatable && symbol.attributes.polymorphic {
            let message =
                format!("`{}` is polymorphic, so device code cannot allocate it", symbol.name);
            return Err(unsupported(symbol.span, message)
                .help("declare it with `type` in place of `class`, or allocate it on the host"));
        }
        self.check_created(&symbol.ty, symbol.span)
    }

    /// The same for a function's result, or its `intent(out)` argument. A statement finalizes those
    /// of a subroutine, and an expression has no place for that.
    pub(super) fn check_unfinalized(&self, symbol: &Symbol) -> Result<()> {
        if symbol.indirection != Indirection::Pointer && self.is_finalizable(&symbol.ty) {
            let name = &symbol.name;
            let message = format!("`{name}` has a final procedure, so a function cannot create it");
            return Err(unsupported(symbol.span, message)
                .help("make it an `intent(out)` argument of a subroutine"));
        }
        Ok(())
    }

    /// The same for any object of a type.
    pub fn check_created(&self, ty: &Type, span: Span) -> Result<()> {
        self.check_spelled(ty.element(), None, span)?;
        let mut records = self.unit.with_parts(ty.record()).into_iter();
        records.find_map(|it| self.records.facts(it).unknown_default.clone()).map_or(Ok(()), Err)
    }

    /// Checks that an object which may be allocated is no `character(*)` dummy. It keeps its length,
    /// and its type would pass for one of deferred length.
    pub fn check_length(&self, object: &Expr) -> Result<()> {
        let is_text = matches!(object.ty, Type::Character { .. })
            && self.unit.indirection(object) != Indirection::Direct;
        let Some(id) = object.as_variable().filter(|_| is_text) else { return Ok(()) };
        let entity = self.frame.symbols.iter().find(|it| *it.1 == id);
        let declared = entity.and_then(|it| self.names.object(*it.0));
        let length = declared.and_then(|it| match it.ty.map(|spec| &spec.kind) {
            Some(TypeKind::Character { length, .. }) => it.length.or(length.as_ref()),
            _ => it.length,
        });
        if matches!(length, Some(Length::Assumed)) {
            let message = "device code cannot allocate a character variable of assumed length";
            return Err(unsupported(object.span, message)
                .help("declare it with `character(:)`, or with a constant length"));
        }
        Ok(())
    }

    /// Checks that a copy of an object needs no allocation of a dynamic type.
    pub(super) fn check_class_parts(&self, object: &Expr) -> Result<()> {
        let mut records = self.unit.with_parts(object.ty.record()).into_iter();
        if records.any(|it| self.records.facts(it).has_class_part) {
            let message =
                "device code cannot copy an object with polymorphic allocatable components";
            return Err(
                unsupported(object.span, message).help("assign its other components one by one")
            );
        }
        Ok(())
    }

    /// Checks that intrinsic assignment to an object does no more than copy it.
    pub fn check_copied(&self, target: &Expr) -> Result<()> {
        let records = self.unit.with_parts(target.ty.record());
        let assigns = |binding: &Binding| {
            matches!(binding, Binding::Generic { name: ast::GenericName::Assignment, .. })
        };
        let mut components = records.iter().flat_map(|it| self.unit.parts(*it));
        let what = match () {
            () if self.unit.is_polymorphic(target) => "an unknown dynamic type",
            () if self.unit.child_of(target).is_some() => "an extension around it",
            () if self.is_finalizable(&target.ty) => "a final procedure",
            () if components.any(|it| self.records.bindings(it, &self.unit).any(assigns)) => {
                "components with defined assignment"
            }
            () => return self.check_class_parts(target),
        };
        let message = format!("device code cannot assign a whole object that has {what}");
        Err(unsupported(target.span, message).help("assign its components one by one"))
    }
}
