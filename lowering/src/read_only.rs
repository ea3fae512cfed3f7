//! Marks the loads of memory that nothing writes while their kernel runs.
//!
//! nvcc follows a restricted parameter by itself. Other data, such as what lies behind a stored
//! address, gets [`ExprKind::ReadOnly`], or the same mark in the user's own text.

use std::collections::BTreeSet;

use rex_ir::plan::Kernel;
use rex_ir::{
    Access, Bound, Expr, ExprKind, Fragment, Indirection, Intent, IntrinsicClass, Linkage,
    ProcedureId, Stmt, StmtKind, Storage, SymbolId, Type, Unit,
};

use crate::analysis::{Analysis, Memory, Path, Place, Root};

/// What is known of one kernel.
struct Proofs<'a> {
    memory: &'a Memory<'a>,
    restricted: BTreeSet<SymbolId>,
}

/// Marks the loads of every kernel, and those of each procedure that all its callers allow.
pub fn apply(
    kernels: &mut [Kernel],
    memories: &[Memory],
    bodies: &mut [Vec<Stmt>],
    analysis: &Analysis,
) {
    let (unit, mut all) = (analysis.unit, Vec::new());
    for (kernel, memory) in kernels.iter_mut().zip(memories) {
        let restricted = kernel.captures.iter().filter(|capture| capture.restricted);
        let proofs = Proofs { memory, restricted: restricted.map(|it| it.symbol).collect() };
        Marker { unit, kernels: vec![&proofs] }.block(&mut kernel.body);
        all.push(proofs);
    }
    let called_elsewhere = called_elsewhere(analysis);
    for (id, body) in (0..).map(ProcedureId).zip(bodies) {
        if !called_elsewhere.contains(&id) {
            let kernels = all.iter().filter(|it| it.memory.calls.contains(&id)).collect();
            Marker { unit, kernels }.block(body);
        }
    }
}

/// The procedures that may be called from where no kernel's walk looks.
fn called_elsewhere(analysis: &Analysis) -> BTreeSet<ProcedureId> {
    let unit = analysis.unit;
    let mut found = BTreeSet::new();
    for (index, procedure) in unit.procedures.iter().enumerate() {
        if procedure.linkage != Linkage::Internal {
            let id = ProcedureId(index as u32);
            found.extend(analysis.procedure(id).calls.iter().chain([&id]));
        }
    }
    for body in unit.reducers.iter().flat_map(|it| [&it.combiner, &it.initializer]) {
        found.extend(analysis.body(body).calls);
    }
    for symbol in &unit.symbols {
        let dimensions = symbol.ty.as_array().into_iter().flat_map(|array| &array.dimensions);
        let length = match symbol.ty.element() {
            Type::Character { length } => Some(length),
            _ => None,
        };
        for bound in dimensions.flat_map(|it| [&it.lower, &it.upper]).chain(length) {
            if let Bound::OnEntry(value) = bound {
                found.extend(analysis.exprs([&**value]).calls);
            }
        }
    }
    found
}

struct Marker<'a> {
    unit: &'a Unit,
    /// Those that run the code.
    kernels: Vec<&'a Proofs<'a>>,
}

impl Marker<'_> {
    fn block(&self, body: &mut [Stmt]) {
        for stmt in body {
            match &mut stmt.kind {
                StmtKind::Text(fragment) => self.text(fragment),
                StmtKind::Assign { target, value } => {
                    self.parts(target);
                    self.value(value);
                }
                StmtKind::If { .. }
                | StmtKind::While { .. }
                | StmtKind::Loop(_)
                | StmtKind::Evaluate(_) => {
                    stmt.exprs_mut().into_iter().for_each(|expr| self.value(expr));
                }
                _ => stmt.exprs_mut().into_iter().for_each(|expr| self.subscripts(expr)),
            }
            stmt.blocks_mut().into_iter().for_each(|block| self.block(block));
        }
    }

    fn text(&self, fragment: &mut Fragment) {
        for element in &mut fragment.indirect {
            let used = &fragment.uses[element.used];
            let root = Root::Stored { holder: used.symbol, restricted: element.restricted };
            element.read_only = used.pointee == Access::Read && self.is_unwritten(&root.into());
        }
    }

    /// An expression of which only the value is wanted.
    fn value(&self, expr: &mut Expr) {
        self.parts(expr);
        let is_number = expr.ty.is_scalar() && !matches!(expr.ty, Type::Pointer(_));
        if is_number && expr.root().is_some() && self.is_unwritten(&Path::of(expr, self.unit)) {
            mark(expr);
        }
    }

    /// What an expression evaluates on the way to its own value or address.
    fn parts(&self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Index { base, .. } => {
                let holder = self.holder(base).map(|record| Path::of(record, self.unit));
                let is_steady = expr.ty.rank() == 0
                    && holder
                        .is_some_and(|it| self.gains(&it, |memory, _| memory.keeps_addresses()));
                self.parts(base);
                if is_steady {
                    mark(base);
                }
                expr.operands_mut().into_iter().skip(1).for_each(|index| self.value(index));
            }
            ExprKind::Member { base, .. } | ExprKind::Substring { base, .. } => self.parts(base),
            ExprKind::Call { procedure, arguments } => {
                for (dummy, actual) in self.unit[*procedure].arguments.iter().zip(arguments) {
                    let (dummy, Some(actual)) = (&self.unit[*dummy], actual) else { continue };
                    let takes_value =
                        matches!(dummy.storage, Storage::Argument(Intent::In | Intent::Value))
                            && dummy.ty.is_scalar()
                            && dummy.indirection == Indirection::Direct
                            && dummy.attributes.unaliased
                            && !dummy.attributes.optional;
                    if takes_value { self.value(actual) } else { self.parts(actual) }
                }
            }
            ExprKind::Intrinsic { intrinsic, .. }
                if intrinsic.class() != IntrinsicClass::Elemental => {}
            ExprKind::Intrinsic { arguments, .. } => {
                // An optional argument may be passed on absent.
                let may_be_absent = |it: &&mut Expr| it.as_variable().is_some();
                arguments
                    .iter_mut()
                    .flatten()
                    .filter(|it| !may_be_absent(it))
                    .for_each(|it| self.value(it));
            }
            ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Parentheses(_)
            | ExprKind::Convert(_) => {
                expr.operands_mut().into_iter().for_each(|operand| self.value(operand));
            }
            _ => {}
        }
    }

    /// For an expression that may stand for a variable, whose form must stay as it is.
    fn subscripts(&self, expr: &mut Expr) {
        if expr.root().is_some() {
            self.parts(expr);
        }
    }

    /// The record that holds an array's descriptor.
    fn holder<'e>(&self, array: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Member { base, field } = &array.kind else { return None };
        let has_descriptor = self.unit.field(base, *field)?.indirection != Indirection::Direct;
        (has_descriptor && base.ty.rank() == 0 && array.ty.rank() > 0).then_some(base)
    }

    fn is_unwritten(&self, data: &Path) -> bool {
        self.gains(data, |memory, place| !memory.may_write(place))
    }

    /// Whether the data is in device memory, a test holds wherever it may lie, and no restricted
    /// parameter tells nvcc so.
    fn gains(&self, data: &Path, holds: impl Fn(&Memory, &Place) -> bool) -> bool {
        let mut gains = false;
        for Proofs { memory, restricted } in &self.kernels {
            for place in memory.places_in_any_scope(data) {
                match &place {
                    Place::Resident(resident) if holds(memory, &place) => {
                        gains |= resident.own_variable().is_none_or(|it| !restricted.contains(&it));
                    }
                    _ => return false,
                }
            }
        }
        gains
    }
}

fn mark(expr: &mut Expr) {
    let inner = std::mem::replace(expr, Expr::integer(0, Type::INT, expr.span));
    let (ty, span) = (inner.ty.clone(), inner.span);
    *expr = Expr::new(ExprKind::ReadOnly(Box::new(inner)), ty, span);
}
