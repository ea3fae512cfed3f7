//! Turns atomic updates that every iteration makes to one scalar into a reduction over each block.
//!
//! Nothing in the kernel looks at the scalar, so nothing can tell when an update arrives. Each block
//! ends with one atomic update, which keeps other kernels' right too.

use rex_ir::directives::Operator;
use rex_ir::plan::{Contract, Scheme, Slot};
use rex_ir::{
    AtomicOperation, AtomicOperator, CopyKind, ListedCopy, Stmt, StmtKind, Storage, SymbolId, Type,
    Work,
};

use super::scheme::Schedule;
use crate::analysis::{Analysis, Memory};
use crate::shape;

pub fn gather(
    schedule: &mut Schedule,
    contract: Option<&Contract>,
    memory: &Memory,
    analysis: &Analysis,
) {
    // One thread adds in a known order.
    let is_unordered = !super::nests::may_be_alone(schedule);
    let (unit, work) = (analysis.unit, &mut schedule.work);
    let is_open = schedule.scheme == Scheme::Loop && schedule.launch.league && is_unordered;
    let is_allowed = contract.is_none_or(|it| it.parameters.contains(&Slot::Ending));
    let mut certain = Vec::new();
    unconditional(&work.body, &mut certain);
    if !(analysis.options.optimize && is_open && is_allowed) || certain.is_empty() {
        return;
    }
    let uses = analysis.body(&work.body);
    let polls = |it: &Work| it.atomic().is_some_and(|it| it.operation == AtomicOperation::Read);
    if shape::contains(&work.body, polls) || uses.fences || uses.has_locks() || uses.calls_unknown {
        return;
    }
    for (id, operator) in certain {
        let mut rest = work.body.clone();
        remove_updates(&mut rest, id, &operator);
        let copies =
            |it: &Work| it.sharing.has_copy(id) || it.is_task || it.sharing.copies_unlisted();
        let is_copied = copies(work) || shape::contains(&work.body, copies);
        let is_exposed =
            matches!(unit[id].storage, Storage::Global(_)) || unit[id].attributes.volatile;
        let is_alone = unit.is_plain_scalar(id)
            && uses.mentions(id)
            && !is_copied
            && !is_exposed
            && !analysis.body(&rest).mentions(id)
            && !memory.has_other_names(&memory.passed(id, false));
        if is_alone {
            let kind = CopyKind::Reduction { operator, scan: false };
            work.sharing.copies.push(ListedCopy::new(kind, shape::variable(id, unit, work.span)));
            work.sharing.gathered.push(id);
        }
    }
}

/// A rare update costs less than a reduction.
fn unconditional(body: &[Stmt], found: &mut Vec<(SymbolId, Operator)>) {
    for stmt in body {
        match &stmt.kind {
            StmtKind::Work(work) => found.extend(update(work)),
            StmtKind::Block(inner) => unconditional(inner, found),
            StmtKind::Loop(nest) => unconditional(&nest.body, found),
            _ => {}
        }
    }
}

fn update(work: &Work) -> Option<(SymbolId, Operator)> {
    let atomic = work.atomic().filter(|it| it.results().next().is_none())?;
    let AtomicOperation::Update { operator, operand, reversed } = &atomic.operation else {
        return None;
    };
    let is_exact = matches!(
        (&atomic.target.ty, &operand.ty),
        (Type::Integer { bytes: 4 | 8, .. }, Type::Integer { .. })
            | (Type::Real { bytes: 4 | 8 }, Type::Integer { .. } | Type::Real { .. })
    );
    let is_alike = atomic.target.ty == operand.ty;
    let operator = match operator {
        AtomicOperator::Add => Operator::Add,
        AtomicOperator::Subtract if !reversed => Operator::Add,
        AtomicOperator::BitOr => Operator::BitOr,
        AtomicOperator::BitXor => Operator::BitXor,
        AtomicOperator::BitAnd => Operator::BitAnd,
        AtomicOperator::Min if is_alike => Operator::Min,
        AtomicOperator::Max if is_alike => Operator::Max,
        _ => return None,
    };
    Some((atomic.target.as_variable().filter(|_| is_exact)?, operator))
}

/// Leaves only the operands of such updates.
fn remove_updates(body: &mut [Stmt], id: SymbolId, operator: &Operator) {
    for stmt in body {
        if shape::as_work(stmt).and_then(update) == Some((id, operator.clone())) {
            stmt.kind = StmtKind::Evaluate(stmt.exprs()[1].clone());
        }
        stmt.blocks_mut().into_iter().for_each(|block| remove_updates(block, id, operator));
    }
}
