//! Loops with an `inscan` reduction, whose iterations run side by side between their two phases.

use rex_ir::plan::{Copies, StepKind};
use rex_ir::{
    Access, CopyKind, Indirection, Iterations, ListedCopy, Stmt, StmtKind, Work, WorkKind,
};

use super::Nest;
use crate::analysis::{Analysis, Usage};
use crate::shape::{self, step};

pub fn items(work: &Work) -> impl Iterator<Item = &ListedCopy> {
    work.sharing
        .copies
        .iter()
        .filter(|it| matches!(it.kind, CopyKind::Reduction { scan: true, .. }))
}

/// Where the `scan` directive stands among some statements, and whether it is inclusive.
fn divider(body: &[Stmt]) -> Option<(usize, bool)> {
    body.iter().enumerate().find_map(|(at, stmt)| match shape::as_work(stmt)?.kind {
        WorkKind::Scan { inclusive } => Some((at, inclusive)),
        _ => None,
    })
}

/// A block keeps an element for each warp in shared memory, and shuffles it word by word.
const MOST_ELEMENT_BYTES: u64 = 128;

/// The statements of an iteration, inside any plain blocks.
fn statements(body: &[Stmt]) -> &[Stmt] {
    match Vec::from_iter(body.iter().filter(|it| !shape::is_remark(it)))[..] {
        [Stmt { kind: StmtKind::Block(inner), .. }] => statements(inner),
        _ => body,
    }
}

/// Whether threads can share out a loop that scans.
pub fn is_parallel(work: &Work, analysis: &Analysis) -> bool {
    let (nest, body) = (Nest::of(work, analysis), statements(shape::associated_loops(work).1));
    let (Some(asked), Some((at, inclusive))) = (work.loops(), divider(body)) else { return false };
    let is_plain = |copy: &ListedCopy| match copy.kind {
        CopyKind::Reduction { scan, .. } => {
            let bytes = copy.item.ty.element().size(&analysis.unit.records);
            scan && bytes.is_none_or(|bytes| bytes <= MOST_ELEMENT_BYTES)
                && copy.item.root().is_some_and(|id| work.sharing.copies_of(id).count() == 1)
        }
        CopyKind::Last { conditional } => !conditional,
        CopyKind::Linear(_) => false,
        CopyKind::Private | CopyKind::First => true,
    };
    let (first, second) = (&body[..at], &body[at + 1..]);
    let jumps = |phase: &[Stmt]| {
        shape::has_open_jump(&Stmt::new(StmtKind::Block(phase.to_vec()), work.span))
    };
    let later = analysis.body(second);
    let can_straddle = |stmt: &Stmt| match shape::declared(stmt) {
        Some(id) if later.mentions(id) => inclusive && can_hoist(stmt, first, analysis),
        _ => !matches!(stmt.kind, StmtKind::Definition(_)),
    };
    analysis.options.optimize
        && asked.over_threads
        && asked.iterations != Iterations::InTurns
        && (asked.depth, nest.rectangular) == (nest.controls.len(), nest.controls.len())
        && work.sharing.copies.iter().all(is_plain)
        && !(jumps(first) || jumps(second))
        && first.iter().all(can_straddle)
        && (inclusive || can_swap(first, second, work, analysis))
}

/// Whether a declaration can move to the start of its phase, and leave an assignment behind.
fn can_hoist(stmt: &Stmt, phase: &[Stmt], analysis: &Analysis) -> bool {
    let StmtKind::Declare { symbol, initializer, constant: false } = &stmt.kind else {
        return false;
    };
    let (unit, variable) = (analysis.unit, &analysis.unit[*symbol]);
    let is_inert =
        !(unit.has_lifetime(&variable.ty) || shape::is_sized_at_run_time(variable, unit));
    is_inert
        && variable.indirection == Indirection::Direct
        && (initializer.is_none() || variable.ty.is_scalar())
        && analysis.body(phase).variables.keys().all(|id| unit[*id].name != variable.name)
}

/// An exclusive scan needs its input, which is written second, first. The standard allows that, but
/// programs that are only ever run in order do not all keep its rule.
fn can_swap(first: &[Stmt], second: &[Stmt], work: &Work, analysis: &Analysis) -> bool {
    let (first, second) = (analysis.body(first), analysis.body(second));
    let clash =
        |one: Access, other: Access| one.min(other) > Access::None && one.max(other) > Access::Read;
    let depends = |(id, usage): (&_, &Usage)| {
        let other = second.of(*id);
        items(work).all(|it| it.item.root() != Some(*id))
            && (clash(usage.access, other.access) || clash(usage.pointee, other.pointee))
    };
    !first.variables.iter().any(depends)
}

/// Puts the two phases of a loop that [`is_parallel`] into steps, with the input first.
pub fn divide(body: &mut Vec<Stmt>, copies: &Copies, analysis: &Analysis) {
    let Some((at, inclusive)) = divider(body) else {
        let nest =
            body.iter_mut().filter(|it| matches!(it.kind, StmtKind::Loop(_) | StmtKind::Block(_)));
        return nest.flat_map(Stmt::blocks_mut).for_each(|inner| divide(inner, copies, analysis));
    };
    let (span, second) = (body[at].span, body.split_off(at + 1));
    body.pop();
    let (later, mut first) = (analysis.body(&second), Vec::new());
    for stmt in std::mem::take(body) {
        match stmt.kind {
            StmtKind::Declare { symbol, initializer, .. } if later.mentions(symbol) => {
                let declare = StmtKind::Declare { symbol, initializer: None, constant: false };
                body.push(Stmt::new(declare, stmt.span));
                let target = shape::variable(symbol, analysis.unit, stmt.span);
                first.extend(
                    initializer
                        .map(|value| Stmt::new(StmtKind::Assign { target, value }, stmt.span)),
                );
            }
            _ => first.push(stmt),
        }
    }
    let (input, output) = if inclusive { (first, second) } else { (second, first) };
    let items = copies.copies.iter().filter_map(|it| Some((it.symbol, it.reduction.clone()?)));
    body.push(step(StepKind::ScanInput { items: items.collect(), inclusive }, input, span));
    body.push(step(StepKind::ScanOutput, output, span));
}
