//! Calls whose procedure is chosen at run time.
//!
//! Device code knows a dynamic type or a procedure by its *identity*: the host's address of the type's
//! table, or of the procedure's code. So what the host has stored in an object needs no translation.
//! A frontend lists the [`Target`]s that the program has, and writes each choice as a
//! [`crate::StmtKind::Select`] on [`crate::Intrinsic::Which`]. Every call is then a direct one.

use crate::{Expr, ExprKind, Field, RecordId, SymbolId, Type, Unit};

impl Type {
    /// Of an identity, and so of a dummy procedure or a procedure pointer. Zero stands for none.
    pub const IDENTITY: Type = Type::Integer { bytes: 8, signed: false };
}

/// A type or procedure whose identity the runtime gives to a file's device code.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    /// `None` for a procedure.
    pub record: Option<RecordId>,
    /// `None` if nothing tells it from another.
    pub symbol: Option<HostSymbol>,
}

/// A name in the symbol table of the host's program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostSymbol {
    pub name: String,
    /// For a name to which the compiler adds a number: the last part of its source's path.
    pub numbered_in: Option<String>,
}

/// What only the running program knows of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamic {
    /// It is polymorphic, and its descriptor has its type's identity at this offset.
    Type { at: u64 },
    /// It is a procedure's identity.
    Procedure,
}

/// A variable that the host makes for a launch, to tell the kernel about another.
#[derive(Clone, Debug, PartialEq)]
pub struct Companion {
    pub symbol: SymbolId,
    pub of: SymbolId,
    pub kind: CompanionKind,
    /// What the variable is, which its symbol does not say of a procedure.
    pub is_pointer: bool,
    pub is_optional: bool,
    /// The kernel counts on the host's check of it, even if it does not read it.
    pub is_trusted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompanionKind {
    /// An array with the bytes of a fresh object of the dynamic type.
    Mold,
    /// The identity of the dynamic type, which the host checks to be one of the targets.
    Type,
    /// The identity of a procedure. It has the name of the variable, and takes its place.
    Procedure,
}

impl Unit {
    /// Whether the dynamic type of an expression may extend its declared one. The strides of such an
    /// array are in bytes.
    pub fn is_polymorphic(&self, expr: &Expr) -> bool {
        let is_class = |symbol: SymbolId| self[symbol].attributes.polymorphic;
        let is_declared_so = match &expr.kind {
            ExprKind::Variable(symbol) => is_class(*symbol),
            ExprKind::Call { procedure, .. } => self[*procedure].result.is_some_and(is_class),
            ExprKind::Member { base, field } => {
                self.field(base, *field).is_some_and(Field::is_polymorphic)
            }
            ExprKind::Index { base, .. } | ExprKind::Parentheses(base) => self.is_polymorphic(base),
            _ => false,
        };
        is_declared_so && self.child_of(expr).is_none()
    }

    /// A parent component is its child's designator under the parent's type. This gives it its own.
    pub fn child_of(&self, expr: &Expr) -> Option<Expr> {
        let Type::Record(given) = expr.ty else { return None };
        let declared = match &expr.kind {
            ExprKind::Variable(symbol) => &self[*symbol].ty,
            ExprKind::Member { base, field } => &self.field(base, *field)?.ty,
            ExprKind::Index { base, .. } => base.ty.element(),
            _ => return None,
        };
        matches!(declared, Type::Record(own) if self.lineage(*own).skip(1).any(|it| it == given))
            .then(|| Expr { ty: declared.clone(), ..expr.clone() })
    }

    /// A record and those that it extends, from the most derived.
    pub fn lineage(&self, record: RecordId) -> impl Iterator<Item = RecordId> {
        std::iter::successors(Some(record), |each| self[*each].parent)
    }

    /// The targets that extend a record, each with its index.
    pub fn extensions(&self, record: RecordId) -> impl Iterator<Item = (usize, RecordId)> {
        let types = self.targets.iter().enumerate().filter_map(|(at, it)| Some((at, it.record?)));
        types.filter(move |&(_, it)| self.lineage(it).skip(1).any(|parent| parent == record))
    }
}
