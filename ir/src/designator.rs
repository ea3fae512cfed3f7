//! Questions about designators and types that need the unit's tables.

use std::collections::BTreeSet;

use crate::{
    Expr, ExprKind, Field, Indirection, RecordId, Subscript, Symbol, SymbolId, Type, Unit,
};

impl Unit {
    /// The field that a [`ExprKind::Member`] selects, unless that is a part of a complex number.
    pub fn field(&self, base: &Expr, index: usize) -> Option<&Field> {
        let Type::Record(record) = base.ty.element() else { return None };
        self[*record].fields.get(index)
    }

    /// That of the variable or field that a designator ends with.
    pub fn indirection(&self, expr: &Expr) -> Indirection {
        match &expr.kind {
            ExprKind::Variable(symbol) => self[*symbol].indirection,
            ExprKind::Member { base, field } => {
                self.field(base, *field).map_or(Indirection::Direct, |field| field.indirection)
            }
            _ => Indirection::Direct,
        }
    }

    /// A designator's variable and components, without subscripts, as Fortran spells them.
    pub fn path(&self, designator: &Expr) -> String {
        match &designator.kind {
            ExprKind::Variable(symbol) => self[*symbol].name.clone(),
            ExprKind::Member { base, field } if let Some(field) = self.field(base, *field) => {
                format!("{}%{}", self.path(base), field.name)
            }
            _ => designator.operands().first().map_or(String::new(), |base| self.path(base)),
        }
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

    /// The types of the components that begin and end with an object.
    pub fn parts(&self, record: RecordId) -> impl Iterator<Item = RecordId> {
        let own = self[record].fields.iter().filter(|it| it.indirection != Indirection::Pointer);
        own.filter_map(|field| field.ty.record())
    }

    /// Some records, and those types at any depth.
    pub fn with_parts(&self, records: impl IntoIterator<Item = RecordId>) -> BTreeSet<RecordId> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(records));
        while let Some(record) = pending.pop() {
            if found.insert(record) {
                pending.extend(self.parts(record));
            }
        }
        found
    }

    /// Whether one object of a type may lie in an allocation of another.
    pub fn holds_itself(&self, record: RecordId) -> bool {
        self.with_parts(self.parts(record)).contains(&record)
    }

    /// Whether a variable is allocatable, or has allocatable components of its own.
    pub fn has_allocations(&self, id: SymbolId) -> bool {
        match self[id].indirection {
            Indirection::Allocatable => true,
            Indirection::Pointer => false,
            Indirection::Direct => self.owns_allocations(&self[id].ty),
        }
    }

    /// Whether device code makes those allocations, and frees them.
    pub fn manages(&self, id: SymbolId) -> bool {
        self[id].attributes.reallocated && self.has_allocations(id)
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
            _ if self.is_polymorphic(array) => false,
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
