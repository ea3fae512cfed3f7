//! The components that a piece of device code may reach, with the procedures that it calls.

use std::collections::{BTreeSet, HashSet};

use rex_ir::omp::{Argument, ClauseKind};
use rex_ir::{
    Bound, Expr, ExprKind, Field, Fragment, Indirection, Intent, IntrinsicClass, Linkage,
    ProcedureId, RecordId, Stmt, StmtKind, Storage, SymbolId, Type, Unit, visit,
};

use super::designator;

/// A field, in its own record and in any that extends or repeats that one.
type Key = (String, u64);

fn key(field: &Field) -> Key {
    (field.name.to_ascii_lowercase(), field.offset)
}

#[derive(Default)]
pub struct Reach {
    named: HashSet<Key>,
    /// The fields of records that are used as a whole.
    within: HashSet<Key>,
    written: HashSet<Key>,
    writes_allocatable: bool,
    /// It gets to records by a way that no map follows: a global, a pointer or an address.
    strays: bool,
}

struct Walk<'a> {
    unit: &'a Unit,
    reach: Reach,
    called: BTreeSet<ProcedureId>,
    pending: Vec<ProcedureId>,
    whole: HashSet<RecordId>,
}

impl Reach {
    pub fn of(unit: &Unit, body: &[Stmt]) -> Self {
        let (reach, called, pending, whole) = Default::default();
        let mut walk = Walk { unit, reach, called, pending, whole };
        walk.body(body);
        while let Some(id) = walk.pending.pop() {
            let procedure = &unit[id];
            procedure.arguments.iter().chain(&procedure.result).for_each(|&it| walk.bounds(it));
            walk.body(&procedure.body);
        }
        walk.reach
    }

    pub fn names(&self, field: &Field) -> bool {
        self.named.contains(&key(field))
    }

    pub fn reaches(&self, field: &Field) -> bool {
        self.names(field) || self.within.contains(&key(field))
    }

    /// Whether it may write the field's data through the field.
    pub fn writes(&self, field: &Field) -> bool {
        self.written.contains(&key(field))
    }

    /// Whether it may write an allocatable component that no mapped variable leads to.
    pub fn writes_unlisted(&self) -> bool {
        self.writes_allocatable && self.strays
    }
}

impl Walk<'_> {
    fn body(&mut self, body: &[Stmt]) {
        visit::each_stmt(body, &mut |stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Text(fragment) => self.text(fragment),
            StmtKind::Declare { symbol, .. } => self.bounds(*symbol),
            StmtKind::Assign { target, value } => {
                self.value(target, true);
                return self.value(value, false);
            }
            // What is done with the other name is seen where it is done.
            StmtKind::Associate { .. } | StmtKind::PointTo { .. } => {
                return stmt.exprs().into_iter().for_each(|it| self.designator(it, true));
            }
            StmtKind::Construct(construct) => {
                for clause in &construct.directive.clauses {
                    for argument in clause.arguments.iter() {
                        match argument {
                            Argument::Expr(value) => self.value(value, false),
                            Argument::Item(item) if clause.kind == ClauseKind::Copyprivate => {
                                self.value(item, true)
                            }
                            Argument::Item(item) => self.designator(item, true),
                            _ => {}
                        }
                    }
                }
            }
            _ => {}
        }
        use StmtKind::*;
        let only_reads =
            matches!(stmt.kind, If { .. } | Select { .. } | Loop(_) | While { .. } | Print(_));
        stmt.exprs().into_iter().for_each(|expr| self.value(expr, !only_reads));
    }

    fn text(&mut self, fragment: &Fragment) {
        fragment.calls.iter().for_each(|&id| self.call(id));
    }

    fn call(&mut self, id: ProcedureId) {
        if self.called.insert(id) {
            self.pending.push(id);
        }
    }

    fn bounds(&mut self, symbol: SymbolId) {
        let ty = &self.unit[symbol].ty;
        let dimensions = ty.as_array().into_iter().flat_map(|array| &array.dimensions);
        let length =
            if let Type::Character { length } = ty.element() { Some(length) } else { None };
        for bound in dimensions.flat_map(|each| [&each.lower, &each.upper]).chain(length) {
            if let Bound::OnEntry(value) = bound {
                self.value(value, false);
            }
        }
    }

    /// An expression whose records, if it has any, are used as a whole.
    fn value(&mut self, expr: &Expr, written: bool) {
        designator::record(&expr.ty).into_iter().for_each(|record| self.record(record));
        self.designator(expr, written);
    }

    fn record(&mut self, record: RecordId) {
        if !self.whole.insert(record) {
            return;
        }
        for field in &self.unit[record].fields {
            self.reach.within.insert(key(field));
            self.write(field);
            designator::record(&field.ty).into_iter().for_each(|inner| self.record(inner));
        }
    }

    fn write(&mut self, field: &Field) {
        self.reach.written.insert(key(field));
        self.reach.writes_allocatable |= field.indirection == Indirection::Allocatable;
    }

    /// An expression that stands for a place, whose components are reached only where named.
    fn designator(&mut self, expr: &Expr, written: bool) {
        let unit = self.unit;
        let has_parts = || unit.owns_allocations(&expr.ty);
        if let Some((_, field)) = designator::field(unit, expr) {
            self.reach.named.insert(key(field));
            self.reach.strays |= field.indirection == Indirection::Pointer && has_parts();
            if written {
                self.write(field);
            }
        }
        let mut operands = expr.operands().into_iter();
        match &expr.kind {
            ExprKind::Variable(symbol) => {
                self.reach.strays |=
                    matches!(unit[*symbol].storage, Storage::Global(_)) && has_parts();
            }
            ExprKind::Text(fragment) => self.text(fragment),
            ExprKind::Member { .. }
            | ExprKind::Index { .. }
            | ExprKind::Substring { .. }
            | ExprKind::ReadOnly(_) => {
                operands.next().into_iter().for_each(|base| self.designator(base, written));
            }
            ExprKind::Call { procedure, arguments } => {
                return self.arguments(*procedure, arguments);
            }
            ExprKind::Intrinsic { intrinsic, .. } => {
                use rex_ir::Intrinsic::CLoc;
                let is_inquiry = intrinsic.class() == IntrinsicClass::Inquiry && *intrinsic != CLoc;
                let may_write =
                    intrinsic.class() == IntrinsicClass::Subroutine || *intrinsic == CLoc;
                for operand in operands.by_ref() {
                    self.reach.strays |= may_write && unit.owns_allocations(&operand.ty);
                    match is_inquiry {
                        true => self.designator(operand, false),
                        false => self.value(operand, may_write),
                    }
                }
            }
            _ => {}
        }
        operands.for_each(|operand| self.value(operand, false));
    }

    fn arguments(&mut self, id: ProcedureId, arguments: &[Option<Expr>]) {
        self.call(id);
        let procedure = &self.unit[id];
        for (index, actual) in arguments.iter().enumerate() {
            let Some(actual) = actual else { continue };
            let dummy = procedure.arguments.get(index).map(|&it| &self.unit[it]);
            let dummy = dummy.filter(|_| procedure.linkage != Linkage::Imported);
            match dummy.map(|it| (&it.storage, it.indirection)) {
                Some((Storage::Argument(Intent::In), Indirection::Direct)) => {
                    self.designator(actual, false)
                }
                Some((Storage::Argument(Intent::In | Intent::InOut), _)) => {
                    self.designator(actual, true)
                }
                Some((Storage::Argument(Intent::Value), _)) => self.value(actual, false),
                _ => self.value(actual, true),
            }
        }
    }
}
