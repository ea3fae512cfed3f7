//! What code does to storage, in the terms that the code itself names it by.

use rex_ir::{Expr, ExprKind, Indirection, Intrinsic, RecordId, SymbolId, Type, Unit};

/// Some storage: where a designator starts, and the fields that it then selects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    pub root: Root,
    pub fields: Vec<(RecordId, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    /// The data that a name stands for.
    Name(SymbolId),
    /// A private copy of it.
    Copy(SymbolId),
    /// All that the addresses in a variable lead to. If `typed`, what a pointer points to is
    /// treated as having the type that the pointer's says.
    Target {
        pointer: SymbolId,
        typed: bool,
    },
    /// Numbers behind an address that is stored in a variable, or in what that points to.
    Stored {
        holder: SymbolId,
        restricted: Option<usize>,
    },
    /// A value with no name.
    Temporary,
    /// The target of a null pointer.
    Nothing,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Read,
    Write,
    /// A write that may change a pointer or a descriptor.
    Repoint,
    /// A write through a name that is `const`, if any code of the kernel casts that away.
    WriteByCast,
    /// The same through a pointer to `const` data that holds no addresses.
    WriteDataByCast,
    /// The store of a reduction's result, after every thread has ended its own code.
    Finish,
    /// A write by which threads may communicate.
    Synchronise,
    /// The same, which a procedure of another file is only suspected of.
    SynchroniseUnseen,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Access(Path, Action),
    /// A dummy, a pointer or an associate name may stand for this storage.
    Bind(SymbolId, Path),
    /// Some code may cast `const` away.
    DropsConst,
    /// In some scope, the name stands for a private copy.
    Copied(SymbolId),
    /// Any of the holders may get the address of any of the others.
    Share {
        addresses: Vec<Path>,
        holders: Vec<Path>,
    },
}

impl From<Root> for Path {
    fn from(root: Root) -> Self {
        Self { root, fields: Vec::new() }
    }
}

impl Path {
    /// Where the data of an expression lies.
    pub fn of(expr: &Expr, unit: &Unit) -> Self {
        match &expr.kind {
            ExprKind::Variable(id) => Root::Name(*id).into(),
            ExprKind::Index { base, .. } | ExprKind::Member { base, .. }
                if matches!(base.ty, Type::Pointer(_)) =>
            {
                let target = |pointer| Root::Target { pointer, typed: true };
                base.as_variable().map_or(Root::Unknown, target).into()
            }
            ExprKind::Index { base, .. }
            | ExprKind::Substring { base, .. }
            | ExprKind::ReadOnly(base) => Self::of(base, unit),
            ExprKind::Member { base, field } => {
                let mut path = Self::of(base, unit);
                // Anything else is a part of a complex number.
                if let Type::Record(record) = base.ty.element() {
                    path.fields.push((*record, *field));
                }
                path
            }
            ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. } => Root::Nothing.into(),
            // The parent part of an object is that object's storage.
            ExprKind::Convert(_) if matches!(expr.ty.element(), Type::Record(_)) => {
                Root::Unknown.into()
            }
            ExprKind::Call { procedure, .. }
                if (unit[*procedure].result)
                    .is_none_or(|result| unit[result].indirection == Indirection::Pointer) =>
            {
                Root::Unknown.into()
            }
            _ => Root::Temporary.into(),
        }
    }
}
