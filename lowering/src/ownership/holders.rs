//! Whether a designator is device code's own or mapped, in all the calls and whatever the order of
//! the statements.

use std::collections::BTreeMap;
use std::ops::BitOr;

use rex_ir::allocation::Change;
use rex_ir::{
    Expr, ExprKind, Field, Indirection, Intent, Intrinsic, Linkage, Stmt, StmtKind, Storage,
    SymbolId, Type, Unit, visit,
};

use super::is_pointer;
use super::scope::{Code, Scope};
use crate::shape;

/// What some storage may be.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Kinds {
    pub own: bool,
    pub mapped: bool,
    /// It is own, and a pointer was allocated with it.
    pub allocated: bool,
}

const OWN: Kinds = Kinds { own: true, mapped: false, allocated: false };
const MAPPED: Kinds = Kinds { own: false, mapped: true, allocated: false };

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            own: self.own || other.own,
            mapped: self.mapped || other.mapped,
            allocated: self.allocated || other.allocated,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    /// A variable of device code, a dummy or an associate name.
    Name(SymbolId),
    /// The targets that code gives a pointer.
    Given(SymbolId),
    /// Those that it starts with.
    Received(SymbolId),
    /// Those of a pointer component, by its name and offset, which extended types share.
    Field(String, u64),
}

#[derive(Default)]
pub struct Holders {
    kinds: BTreeMap<Node, Kinds>,
    has_grown: bool,
}

fn node_of(field: &Field) -> Node {
    Node::Field(field.name.to_ascii_lowercase(), field.offset)
}

impl Holders {
    pub fn solve(codes: &mut [Code], unit: &Unit) -> Self {
        let mut this = Self::default();
        for procedure in &unit.procedures {
            procedure.result.into_iter().for_each(|id| this.add(Node::Name(id), OWN));
            for &id in &procedure.arguments {
                // A copy by value shares its allocations with the caller's.
                let is_fixed = procedure.linkage != Linkage::Internal
                    || unit[id].storage == Storage::Argument(Intent::Value);
                this.add(Node::Name(id), if is_fixed { MAPPED } else { Kinds::default() });
            }
        }
        this.has_grown = true;
        while std::mem::take(&mut this.has_grown) {
            for code in &mut *codes {
                code.each(&mut |stmt, scope| this.follow(stmt, scope, unit));
            }
        }
        this
    }

    fn add(&mut self, node: Node, more: Kinds) {
        let known = self.kinds.entry(node).or_default();
        self.has_grown |= *known | more != *known;
        *known = *known | more;
    }

    fn get(&self, node: &Node) -> Kinds {
        self.kinds.get(node).copied().unwrap_or_default()
    }

    /// A variable where it has no private copy.
    pub fn of_name(&self, id: SymbolId) -> Kinds {
        self.kinds.get(&Node::Name(id)).copied().unwrap_or(MAPPED)
    }

    /// Where a designator's variable or last component lies. For a pointer, that is not its target.
    pub fn holder(&self, expr: &Expr, scope: &Scope, unit: &Unit) -> Kinds {
        match &expr.kind {
            ExprKind::Variable(id) => match scope.copies.get(id) {
                Some(&is_free) => {
                    if is_free {
                        OWN
                    } else {
                        MAPPED
                    }
                }
                None => self.of_name(*id),
            },
            ExprKind::Index { base, .. }
            | ExprKind::Member { base, .. }
            | ExprKind::Substring { base, .. } => self.data(base, scope, unit),
            _ => Kinds::default(),
        }
    }

    /// Where the data of an expression lies.
    pub fn data(&self, expr: &Expr, scope: &Scope, unit: &Unit) -> Kinds {
        let holder = self.holder(expr, scope, unit);
        let from_host = Kinds { mapped: holder.mapped, ..Kinds::default() };
        let targets = |id| self.get(&Node::Given(id)) | self.get(&Node::Received(id));
        match &expr.kind {
            ExprKind::Variable(id) if is_pointer(expr, unit) => targets(*id) | from_host,
            ExprKind::Member { base, field } if is_pointer(expr, unit) => {
                unit.field(base, *field).map_or(MAPPED, |it| self.get(&node_of(it))) | from_host
            }
            ExprKind::Call { procedure, .. } => {
                unit[*procedure].result.map(targets).unwrap_or_default()
            }
            ExprKind::Convert(inner) | ExprKind::Parentheses(inner)
                if expr.ty.record().is_some() =>
            {
                Kinds { mapped: self.data(inner, scope, unit).mapped, ..Kinds::default() }
            }
            _ => holder,
        }
    }

    fn follow(&mut self, stmt: &Stmt, scope: &Scope, unit: &Unit) {
        for &id in scope.inherited.iter().filter(|&&id| self.of_name(id).mapped).collect::<Vec<_>>()
        {
            self.add(Node::Received(id), MAPPED);
            self.copy_pointers(&unit[id].ty, unit);
        }
        let mut values = Vec::new();
        match &stmt.kind {
            StmtKind::Declare { symbol, initializer, .. } => {
                self.add(Node::Name(*symbol), OWN);
                values.extend(initializer);
            }
            StmtKind::Associate { symbol, target } => {
                self.add(Node::Name(*symbol), self.data(target, scope, unit))
            }
            StmtKind::PointTo { pointer, target: Some(target), .. } => {
                self.give(pointer, self.data(target, scope, unit), unit)
            }
            StmtKind::Allocation(it) if let Change::Allocate { model, .. } = &it.change => {
                self.give(&it.object, Kinds { allocated: true, ..OWN }, unit);
                values.extend(model.iter().map(|it| &it.value));
            }
            StmtKind::Assign { value, .. } => values.push(value),
            _ => {}
        }
        for value in values {
            visit::each_expr(value, &mut |part| {
                if part.ty.record() == value.ty.record() && self.data(part, scope, unit).mapped {
                    self.copy_pointers(&part.ty, unit);
                }
            });
        }
        for expr in stmt.exprs() {
            visit::each_expr(expr, &mut |part| self.note_targets(part, scope, unit));
        }
        for (dummy, actual) in shape::arguments(stmt, unit) {
            if unit[dummy].indirection == Indirection::Pointer {
                self.add(Node::Name(dummy), self.holder(actual, scope, unit));
                self.add(Node::Received(dummy), self.data(actual, scope, unit));
                self.give(actual, self.get(&Node::Given(dummy)), unit);
            } else {
                self.add(Node::Name(dummy), self.data(actual, scope, unit));
            }
        }
    }

    /// Does nothing unless `pointer` is one.
    fn give(&mut self, pointer: &Expr, targets: Kinds, unit: &Unit) {
        match &pointer.kind {
            _ if !is_pointer(pointer, unit) => {}
            ExprKind::Variable(id) => self.add(Node::Given(*id), targets),
            ExprKind::Member { base, field } => {
                unit.field(base, *field).into_iter().for_each(|it| self.add(node_of(it), targets))
            }
            _ => {}
        }
    }

    /// The targets that an expression itself gives to pointers.
    fn note_targets(&mut self, expr: &Expr, scope: &Scope, unit: &Unit) {
        match &expr.kind {
            ExprKind::Intrinsic { intrinsic: Intrinsic::CFPointer, arguments } => {
                arguments.iter().skip(1).flatten().for_each(|it| self.give(it, MAPPED, unit))
            }
            ExprKind::Structure(values) => {
                for (index, value) in values.iter().enumerate() {
                    let kinds = self.data(value, scope, unit);
                    match unit.field(expr, index) {
                        Some(it) if it.indirection == Indirection::Pointer => {
                            self.add(node_of(it), kinds)
                        }
                        _ if kinds.mapped => self.copy_pointers(&value.ty, unit),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// A mapped value is copied, with its pointers to mapped data.
    fn copy_pointers(&mut self, ty: &Type, unit: &Unit) {
        let fields = unit.with_parts(ty.record()).into_iter().flat_map(|it| &unit[it].fields);
        for field in fields.filter(|it| it.indirection == Indirection::Pointer) {
            self.add(node_of(field), MAPPED);
        }
    }
}
