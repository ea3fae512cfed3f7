//! The *mold* of a `class` variable is an array with the bytes of a fresh object of its dynamic type.
//! The host makes it, so it serves types that have no source too.

use rex_ir::{
    BinaryOp, CompanionKind, Expr, ExprKind, Indirection, Intent, Intrinsic, Span, Stmt, StmtKind,
    Storage, SymbolId, Type,
};

use crate::error::{Result, unsupported};
use crate::resolve::expressions::Typer;

impl Typer<'_> {
    /// `storage_size` or `sizeof`, as so many units for each byte.
    pub fn dynamic_size(&mut self, object: &Expr, units: i128, ty: Type) -> Result<Expr> {
        let (arguments, span) = (vec![Some(self.mold(object)?)], object.span);
        let size = ExprKind::Intrinsic { intrinsic: Intrinsic::Size, arguments };
        let factors = [Expr::integer(units, ty.clone(), span), Expr::new(size, ty.clone(), span)];
        let [units, size] = factors.map(Box::new);
        Ok(Expr::new(ExprKind::Binary(BinaryOp::Multiply, units, size), ty, span))
    }

    /// Gives the `intent(out)` arguments among these the default values of their dynamic types.
    pub fn renewals(&mut self, dummies: &[SymbolId]) -> Result<Vec<Stmt>> {
        let mut renewals = Vec::new();
        for &dummy in dummies {
            let symbol = &self.unit[dummy];
            if symbol.attributes.polymorphic && symbol.storage == Storage::Argument(Intent::Out) {
                let (object, span) = (self.reference(dummy, symbol.span), symbol.span);
                let arguments = vec![Some(object.clone()), Some(self.mold(&object)?)];
                let call = ExprKind::Intrinsic { intrinsic: Intrinsic::Renew, arguments };
                renewals
                    .push(Stmt::new(StmtKind::Evaluate(Expr::new(call, Type::Void, span)), span));
            }
        }
        Ok(renewals)
    }

    /// Notes that device code may give a `class` pointer a target of another type.
    pub fn note_new_target(&mut self, pointer: &Expr) -> Result<()> {
        if self.unit.is_polymorphic(pointer) {
            self.dynamics.class_pointers.moved = true;
            self.check_class_pointers(pointer.span)?;
        }
        Ok(())
    }

    fn check_class_pointers(&self, span: Span) -> Result<()> {
        let ClassPointers { moved, molded } = self.dynamics.class_pointers;
        if moved && molded { Err(unknown_type(span)) } else { Ok(()) }
    }

    pub(super) fn mold(&mut self, object: &Expr) -> Result<Expr> {
        let mut named = match &object.kind {
            ExprKind::Parentheses(inner) => return self.mold(inner),
            _ => object.as_variable(),
        };
        while let Some(selector) = named.and_then(|name| self.frame.selectors.get(&name)) {
            named = selector.as_variable();
        }
        let found = named.and_then(|symbol| Some((self.entity_of(symbol)?, symbol)));
        let (entity, symbol) = found.ok_or_else(|| unknown_type(object.span))?;
        let is_local =
            self.is_owned(entity) && !self.names.object(entity).is_some_and(|it| it.is_dummy);
        if is_local || self.unit.whereabouts.located.iter().any(|it| it.symbol == symbol) {
            return Err(unknown_type(object.span));
        }
        if self.unit[symbol].indirection == Indirection::Pointer {
            self.dynamics.class_pointers.molded = true;
            self.check_class_pointers(object.span)?;
        }
        Ok(self.companion(entity, CompanionKind::Mold, object.span))
    }
}

/// What a file's device code does with `class` pointers. A mold is made before the region, so it
/// does not follow one to a new target.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ClassPointers {
    moved: bool,
    molded: bool,
}

fn unknown_type(span: Span) -> rex_ir::Diagnostic {
    unsupported(span, "device code needs this object's dynamic type, and cannot tell it")
        .help("use a `class` variable that gets its type on the host")
}
