//! Finds the array reductions that need no private copies, as their elements are only updated.

use rex_ir::directives::Operator;
use rex_ir::plan::{Contract, Scheme, Slot};
use rex_ir::{
    Atomic, AtomicOperation, AtomicOperator, CopyKind, Expr, ExprKind, Fragment, Indirection,
    ListedCopy, Meaning, Stmt, StmtKind, SymbolId, Type, Work, visit,
};

use super::scheme::Schedule;
use crate::analysis::Analysis;
use crate::device;

/// What all the bins of a kernel may take of shared memory.
const BUDGET_BYTES: u64 = 32 << 10;
/// Further sets of an array's bins, which spare lanes from meeting, stop at this size.
const SETS_BYTES: u64 = 16 << 10;
/// A copy of up to this many elements is cheaper than bins, and may lie in registers.
const FEW_ELEMENTS: u64 = 16;

/// Fills in [`rex_ir::DataSharing::binned`], and returns the bytes of shared memory that takes beside
/// those that are `used`.
pub fn choose(
    schedule: &mut Schedule,
    used: u64,
    contract: Option<&Contract>,
    analysis: &Analysis,
) -> u64 {
    let may_span_league = contract.is_none_or(|it| it.parameters.contains(&Slot::Ending));
    let budget = BUDGET_BYTES.saturating_sub(used);
    let mut chooser = Chooser { analysis, may_span_league, left: budget };
    if analysis.options.optimize {
        let is_league = schedule.scheme == Scheme::Loop && schedule.launch.league;
        chooser.work(&mut schedule.work, is_league);
    }
    budget - chooser.left
}

struct Chooser<'a> {
    analysis: &'a Analysis<'a>,
    may_span_league: bool,
    left: u64,
}

struct Candidate {
    symbol: SymbolId,
    /// Of one set of its bins, if that is a constant.
    bytes: Option<u64>,
    is_real_sum: bool,
}

impl Chooser<'_> {
    fn block(&mut self, body: &mut [Stmt]) {
        for stmt in body {
            match &mut stmt.kind {
                StmtKind::Work(work) => self.work(work, false),
                _ => stmt.blocks_mut().into_iter().for_each(|block| self.block(block)),
            }
        }
    }

    fn work(&mut self, work: &mut Work, is_league: bool) {
        let is_league = is_league || work.starts_teams;
        let may_have_bins =
            if is_league { self.may_span_league } else { work.team.is_some() || work.is_divided() };
        let listed = work.sharing.copies.iter().filter(|_| may_have_bins);
        let mut candidates = Vec::from_iter(listed.filter_map(|copy| self.candidate(copy, work)));
        candidates.sort_by_key(|it| it.bytes.unwrap_or(u64::MAX));
        for (at, Candidate { symbol, bytes, is_real_sum }) in candidates.iter().enumerate() {
            let share = self.left / (candidates.len() - at) as u64 / 8 * 8;
            let room = match *bytes {
                Some(one) if one <= share => {
                    one << (share.min(SETS_BYTES) / one).clamp(1, 32).ilog2()
                }
                // Only a league has scratch memory for sums that do not fit.
                _ if *is_real_sum && !is_league => continue,
                Some(_) => 0,
                None => share,
            };
            self.left -= room;
            work.sharing.binned.push((*symbol, room));
            drop_copies(&mut work.body, *symbol);
        }
        self.block(&mut work.body);
    }

    fn candidate(&self, copy: &ListedCopy, work: &Work) -> Option<Candidate> {
        let CopyKind::Reduction { operator, scan: false } = &copy.kind else { return None };
        let (unit, symbol) = (self.analysis.unit, copy.item.root()?);
        let variable = &unit[symbol];
        let (element, count) = match (&variable.ty, copy.item.as_variable()) {
            (Type::Array(array), _) if copy.item.ty.rank() > 0 => (&array.element, array.count()),
            (ty @ Type::Vector { .. }, Some(_)) => {
                let mut lengths = crate::shape::vector_lengths(ty).into_iter();
                (ty.element(), lengths.try_fold(1u64, |all, it| all.checked_mul(it?)))
            }
            (ty @ Type::Vector { .. }, None) => {
                (ty.element(), device::stretch(&copy.item, unit)?.elements)
            }
            (Type::Pointer(rows), None) => {
                (rows.element(), device::stretch(&copy.item, unit)?.elements)
            }
            _ => return None,
        };
        let operator = atomic_operator(operator)?;
        let (bytes, is_real_sum) = match (element, operator) {
            (Type::Real { bytes: 4 }, AtomicOperator::Add) => (24, true),
            (Type::Real { bytes: 8 }, AtomicOperator::Add) => (32, true),
            (Type::Complex { bytes: 4 }, AtomicOperator::Add) => (48, true),
            (Type::Complex { bytes: 8 }, AtomicOperator::Add) => (64, true),
            (Type::Real { bytes: bytes @ (4 | 8) }, AtomicOperator::Min | AtomicOperator::Max)
            | (
                Type::Integer { bytes: bytes @ ..=8, .. } | Type::Logical { bytes: bytes @ ..=8 },
                _,
            ) => (u64::from(*bytes), false),
            _ => return None,
        };
        let is_candidate = count.is_none_or(|count| count > FEW_ELEMENTS)
            && variable.indirection != Indirection::Pointer
            && !variable.attributes.volatile
            && work
                .sharing
                .copies_of(symbol)
                .all(|it| it.kind == copy.kind && it.item.spelling == copy.item.spelling)
            && work.sharing.copies_of(symbol).next().is_some_and(|it| std::ptr::eq(it, copy))
            && Updates { analysis: self.analysis, symbol, operator, kind: &copy.kind }
                .are_all(&work.body);
        let bytes = count.map(|count| count.saturating_mul(bytes).min(1 << 40).next_multiple_of(8));
        is_candidate.then_some(Candidate { symbol, bytes, is_real_sum })
    }
}

/// Inner constructs that reduce it again use the same bins.
fn drop_copies(body: &mut [Stmt], symbol: SymbolId) {
    for stmt in body {
        if let StmtKind::Work(work) = &mut stmt.kind {
            work.sharing.copies.retain(|copy| copy.item.root() != Some(symbol));
            work.sharing.shared.push(symbol);
        }
        stmt.blocks_mut().into_iter().for_each(|block| drop_copies(block, symbol));
    }
}

fn atomic_operator(operator: &Operator) -> Option<AtomicOperator> {
    Some(match operator {
        Operator::Add | Operator::Subtract => AtomicOperator::Add,
        Operator::Multiply => AtomicOperator::Multiply,
        Operator::BitAnd => AtomicOperator::BitAnd,
        Operator::BitOr => AtomicOperator::BitOr,
        Operator::BitXor => AtomicOperator::BitXor,
        Operator::And => AtomicOperator::And,
        Operator::Or => AtomicOperator::Or,
        Operator::Equivalent => AtomicOperator::Equivalent,
        Operator::NotEquivalent => AtomicOperator::NotEquivalent,
        Operator::Min => AtomicOperator::Min,
        Operator::Max => AtomicOperator::Max,
        Operator::Named(_) => return None,
    })
}

/// Asks whether code names an array only to update its elements with one operator.
struct Updates<'a> {
    analysis: &'a Analysis<'a>,
    symbol: SymbolId,
    operator: AtomicOperator,
    kind: &'a CopyKind,
}

impl Updates<'_> {
    fn are_all(&self, body: &[Stmt]) -> bool {
        body.iter().all(|stmt| self.is_update(stmt) || self.only_holds_them(stmt))
    }

    fn is_absent<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> bool {
        !self.analysis.exprs(exprs).mentions(self.symbol)
    }

    fn is_update(&self, stmt: &Stmt) -> bool {
        let Some(Atomic { target, operation, .. }) = rex_ir::update::of(stmt) else { return false };
        let (ExprKind::Index { base, .. }, AtomicOperation::Update { operand, .. }) =
            (&target.kind, &operation)
        else {
            return false;
        };
        base.as_variable() == Some(self.symbol)
            && target.ty.is_scalar()
            && operation.combiner() == Some(self.operator)
            && self.is_absent(target.operands().into_iter().skip(1).chain([operand]))
    }

    fn only_holds_them(&self, stmt: &Stmt) -> bool {
        let is_plain = match &stmt.kind {
            StmtKind::Text(fragment) => self.in_text(fragment),
            StmtKind::Work(work) => {
                let named =
                    work.sharing.copies.iter().filter(|it| it.item.root() != Some(self.symbol));
                !work.is_task
                    && !work.sharing.copies_unlisted()
                    && !work.sharing.broadcast.contains(&self.symbol)
                    && work.sharing.copies_of(self.symbol).all(|it| it.kind == *self.kind)
                    && self.is_absent(work.values().into_iter().chain(named.map(|it| &it.item)))
            }
            StmtKind::Declare { .. } => {
                !self.analysis.body(std::slice::from_ref(stmt)).mentions(self.symbol)
            }
            _ => true,
        };
        is_plain
            && stmt.exprs().into_iter().all(|expr| self.only_asks_shape(expr))
            && stmt.blocks().into_iter().all(|block| self.are_all(block))
    }

    /// The loops of an array statement ask for its bounds.
    fn only_asks_shape(&self, expr: &Expr) -> bool {
        let mut in_text = false;
        visit::each_expr(expr, &mut |part| {
            in_text |= matches!(&part.kind, ExprKind::Text(text) if text.uses.iter().any(|it| it.symbol == self.symbol));
        });
        let usage = self.analysis.exprs([expr]).of(self.symbol);
        !in_text && usage.access.max(usage.pointee) == rex_ir::Access::None
    }

    /// Each use must also be an element that the text marks, which one in a macro is not.
    fn in_text(&self, fragment: &Fragment) -> bool {
        let uses = fragment.uses.iter().enumerate().filter(|(_, it)| it.symbol == self.symbol);
        let uses = Vec::from_iter(uses.map(|(at, _)| at));
        let marked = fragment.text.parts().into_iter().filter(|(meaning, text)| {
            matches!(meaning, Meaning::Access { .. }) && text.array() == Some(self.symbol)
        });
        uses.is_empty()
            || (uses.iter().all(|&at| fragment.updates.contains(&(at, self.operator)))
                && marked.count() == uses.len())
    }
}
