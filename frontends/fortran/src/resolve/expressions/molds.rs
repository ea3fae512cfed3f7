//! What device code knows of a `class` object whose dynamic type only the host can tell.
//!
//! Its *mold* is an array with the bytes of a fresh object of that type. The host makes one where a
//! region needs it, and procedures get it as an extra argument.

use rex_ir::{
    BinaryOp, Bound, Dimension, Expr, ExprKind, Indirection, Intent, Intrinsic, Mold, Span, Stmt,
    StmtKind, Storage, SymbolId, Type,
};

use super::Typer;
use super::frame::FrameKind;
use super::variables::private;
use crate::ast::Name;
use crate::error::{Result, unsupported};
use crate::resolve::names::EntityId;
use crate::typing::types::array;

impl Typer<'_> {
    /// `storage_size` or `sizeof`, as so many units for each byte.
    pub(super) fn dynamic_size(&mut self, object: &Expr, units: i128, ty: Type) -> Result<Expr> {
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

    /// The actual argument for the mold of `object`, which is the callee's or a variable outside it.
    pub(super) fn mold_argument(
        &mut self,
        object: EntityId,
        given: Option<Option<&Expr>>,
        span: Span,
    ) -> Result<Option<Expr>> {
        let object = match given {
            Some(actual) => actual.cloned(),
            None => Some(self.handed_over(object, span)?),
        };
        object.map(|object| self.mold(&object)).transpose()
    }

    /// Notes that device code may give a `class` pointer a target of another type.
    pub fn note_new_target(&mut self, pointer: &Expr) -> Result<()> {
        if self.is_polymorphic(pointer) {
            self.class_pointers.moved = true;
            self.check_class_pointers(pointer.span)?;
        }
        Ok(())
    }

    fn check_class_pointers(&self, span: Span) -> Result<()> {
        let ClassPointers { moved, molded } = self.class_pointers;
        if moved && molded { Err(unknown_type(span)) } else { Ok(()) }
    }

    fn mold(&mut self, object: &Expr) -> Result<Expr> {
        let mut named = match &object.kind {
            ExprKind::Parentheses(inner) => return self.mold(inner),
            _ => object.as_variable(),
        };
        while let Some(selector) = named.and_then(|name| self.frame.selectors.get(&name)) {
            named = *selector;
        }
        let found = self.frame.symbols.iter().find(|(_, symbol)| Some(**symbol) == named);
        let (&entity, &symbol) = found.ok_or_else(|| unknown_type(object.span))?;
        if self.is_owned(entity) && !self.names.object(entity).is_some_and(|it| it.is_dummy) {
            return Err(unknown_type(object.span));
        }
        if self.unit[symbol].indirection == Indirection::Pointer {
            self.class_pointers.molded = true;
            self.check_class_pointers(object.span)?;
        }
        let name = &self.unit[symbol].name;
        let name = Name::new(&format!("{name}_mold"), self.unit[symbol].span);
        let mold = self.names.mold_of(entity, &name);
        let is_new = !self.frame.symbols.contains_key(&mold);
        let mold = self.mold_symbol(mold);
        if is_new && self.frame.kind != FrameKind::Procedure {
            self.unit.molds.push(Mold { symbol: mold, of: symbol });
        }
        Ok(self.reference(mold, object.span))
    }

    pub(super) fn mold_symbol(&mut self, mold: EntityId) -> SymbolId {
        if let Some(symbol) = self.frame.symbols.get(&mold) {
            return *symbol;
        }
        let is_dummy = self.frame.kind == FrameKind::Procedure;
        let dimensions = vec![Dimension { lower: Bound::Carried, upper: Bound::Carried }];
        let ty = array(Type::Integer { bytes: 1, signed: true }, dimensions, !is_dummy);
        let mut symbol = private(&self.names[mold].name, ty);
        symbol.attributes.read_only = true;
        // There is none for an object that is absent or unallocated.
        if is_dummy {
            (symbol.storage, symbol.attributes.optional) = (Storage::Argument(Intent::In), true);
            self.frame.outer.push(mold);
        } else {
            symbol.name = format!("rex_mold_{}", self.unit.molds.len() + 1);
            (symbol.indirection, symbol.attributes.fleeting) = (Indirection::Allocatable, true);
        }
        let symbol = self.unit.add_symbol(symbol);
        self.frame.symbols.insert(mold, symbol);
        symbol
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
