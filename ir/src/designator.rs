//! Questions about designators and types that need the unit's tables.

use crate::{Expr, ExprKind, Field, Indirection, Subscript, Symbol, SymbolId, Type, Unit};

impl Unit {
    /// The field that a [`ExprKind::Member`] selects, unless that is a part of a complex number.
    pub fn field(&self, base: &Expr, index: usize) -> Option<&Field> {
        let Type::Record(record) = base.ty.element() else { return None };
        self[*record].fields.get(index)
    }

    /// Whether a value of this type may hold a pointer or a descriptor.
    pub fn holds_addresses(&self, ty: &Type) -> bool {
        match ty.element() {
            Type::Record(record) => {
                let leads_on = |it: &Field| {
                    it.indirection != Indirection::Direct || self.holds_addresses(&it.ty)
                };
                self[*record].fields.iter().any(leads_on)
            }
            ty => matches!(ty, Type::Pointer(_) | Type::Opaque | Type::Void),
        }
    }

    /// Whether a value of this type, or each of its elements, has allocatable components.
    pub fn owns_allocations(&self, ty: &Type) -> bool {
        let Type::Record(record) = ty.element() else { return false };
        self[*record].fields.iter().any(|field| match field.indirection {
            Indirection::Allocatable => true,
            Indirection::Pointer => false,
            Indirection::Direct => self.owns_allocations(&field.ty),
        })
    }

    /// Whether a variable is a scalar that is always there, and that only its program changes.
    pub fn is_plain_scalar(&self, id: SymbolId) -> bool {
        let Symbol { ty, indirection, attributes, .. } = &self[id];
        ty.is_scalar()
            && *indirection == Indirection::Direct
            && !(attributes.optional || attributes.volatile)
    }

    /// Whether an array is simply contiguous (Fortran 2018, 9.5.4).
    pub fn is_contiguous(&self, array: &Expr) -> bool {
        let declared = |ty: &Type, indirection| {
            indirection == Indirection::Allocatable
                || ty.as_array().is_some_and(|array| array.contiguous)
        };
        match &array.kind {
            ExprKind::Variable(symbol) => declared(&self[*symbol].ty, self[*symbol].indirection),
            ExprKind::Member { base, field } if base.ty.rank() == 0 => {
                self.field(base, *field).is_some_and(|field| declared(&field.ty, field.indirection))
            }
            ExprKind::Index { base, subscripts } => {
                let mut partial = subscripts.iter().skip_while(|subscript| {
                    matches!(
                        subscript,
                        Subscript::Triplet { lower: None, upper: None, stride: None }
                    )
                });
                let strided =
                    matches!(partial.next(), Some(Subscript::Triplet { stride: Some(_), .. }));
                !strided
                    && partial.all(|subscript| matches!(subscript, Subscript::Index(_)))
                    && self.is_contiguous(base)
            }
            _ => false,
        }
    }
}
