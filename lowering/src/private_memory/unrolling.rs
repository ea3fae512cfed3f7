//! Unrolls the short loops that subscript a thread's small arrays.
//!
//! An array can be in registers only if all its subscripts are constants. The device's compiler
//! unrolls by the size of a loop's body alone, and so leaves such arrays on the stack.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use rex_ir::plan::{Place, SMALL_VARIABLE_BYTES, StepKind};
use rex_ir::{
    BinaryOp, Expr, ExprKind, Indirection, Loop, LoopEnd, LoopTest, Stmt, StmtKind, Storage,
    SymbolId, Unit, Unrolling, visit,
};

/// The most passes of one loop.
const MOST_PASSES: i128 = 16;
/// The most expressions that a nest may come to.
const MOST_TERMS: i128 = 8000;

/// The most statements of a procedure that such a loop calls, as each call is inlined.
const MOST_STATEMENTS: usize = 8;

/// The values of the variables of the unrolled loops around some code.
type Counters = BTreeMap<SymbolId, RangeInclusive<i128>>;

/// For one function, whose constructs are lowered.
pub fn choose(body: &mut [Stmt], unit: &Unit) {
    let mut arrays = BTreeSet::new();
    visit::each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Declare { symbol, initializer: None, .. } => arrays.extend([*symbol]),
        StmtKind::Step(step) => {
            if let StepKind::Copies(all) = &step.kind {
                arrays.extend(
                    all.copies.iter().filter(|it| it.place == Place::Thread).map(|it| it.symbol),
                );
            }
        }
        _ => {}
    });
    arrays.retain(|id| {
        let (symbol, bytes) = (&unit[*id], unit[*id].ty.size(&unit.records));
        symbol.ty.rank() > 0
            && symbol.indirection == Indirection::Direct
            && bytes.is_some_and(|it| it <= SMALL_VARIABLE_BYTES)
    });
    if !arrays.is_empty() {
        Chooser { unit, arrays }.block(body, &Counters::new());
    }
}

struct Chooser<'a> {
    unit: &'a Unit,
    /// Those that registers could hold.
    arrays: BTreeSet<SymbolId>,
}

impl Chooser<'_> {
    fn block(&self, body: &mut [Stmt], around: &Counters) {
        for stmt in body {
            let is_small = self.terms(stmt, around) <= MOST_TERMS;
            let mut inner = around.clone();
            if let StmtKind::Loop(nest) = &mut stmt.kind
                && let Some(values) = self.values(nest, around).filter(|_| is_small)
            {
                nest.unrolling = Unrolling::Whole;
                inner.insert(nest.control.variable, values);
            }
            stmt.blocks_mut().into_iter().for_each(|block| self.block(block, &inner));
        }
    }

    /// The size of a statement, with all its loops unrolled that are worth it.
    fn terms(&self, stmt: &Stmt, around: &Counters) -> i128 {
        let (mut own, mut passes, mut inner) = (0, 1, around.clone());
        stmt.exprs().into_iter().for_each(|expr| visit::each_expr(expr, &mut |_| own += 1));
        if let StmtKind::Loop(nest) = &stmt.kind
            && let Some(values) = self.values(nest, around)
        {
            passes = values.end() - values.start() + 1;
            inner.insert(nest.control.variable, values);
        }
        let inside = stmt.blocks().into_iter().flatten().map(|it| self.terms(it, &inner));
        inside.fold(0, i128::saturating_add).saturating_mul(passes).saturating_add(own)
    }

    /// The values of a loop's variable, if they are few and some array needs them as constants.
    fn values(&self, nest: &Loop, around: &Counters) -> Option<RangeInclusive<i128>> {
        let control = &nest.control;
        let (first, limit) =
            (self.range(&control.first, around)?, self.range(&control.limit, around)?);
        let values = match control.step.as_integer()? {
            1.. => *first.start()..=*limit.end(),
            _ => *limit.start()..=*first.end(),
        };
        let is_plain = control.test == LoopTest::Through
            && nest.end != LoopEnd::Count
            && nest.unrolling != Unrolling::Never;
        let is_short = (1..=MOST_PASSES).contains(&(values.end() - values.start() + 1));
        (is_plain && is_short && self.is_wanted(control.variable, &nest.body)).then_some(values)
    }

    fn range(&self, expr: &Expr, around: &Counters) -> Option<RangeInclusive<i128>> {
        match &expr.kind {
            ExprKind::Integer(value) => i32::try_from(*value).ok().map(|_| *value..=*value),
            ExprKind::Parentheses(inner) | ExprKind::Convert(inner) => self.range(inner, around),
            ExprKind::Variable(id) => match &self.unit[*id].storage {
                Storage::Constant(value) => self.range(value, around),
                _ => around.get(id).cloned(),
            },
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.range(left, around)?, self.range(right, around)?);
                match op {
                    BinaryOp::Add => Some(left.start() + right.start()..=left.end() + right.end()),
                    BinaryOp::Subtract => {
                        Some(left.start() - right.end()..=left.end() - right.start())
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether a variable subscripts one of the arrays, in a body that calls nothing large.
    fn is_wanted(&self, counter: SymbolId, body: &[Stmt]) -> bool {
        let (mut subscripts, mut is_open) = (false, false);
        visit::each_stmt(body, &mut |stmt| {
            is_open |= matches!(stmt.kind, StmtKind::Step(_) | StmtKind::Print(_));
            for expr in stmt.exprs() {
                visit::each_expr(expr, &mut |expr| match &expr.kind {
                    ExprKind::Index { base, .. }
                        if base.as_variable().is_some_and(|it| self.arrays.contains(&it)) =>
                    {
                        visit::each_expr(expr, &mut |it| {
                            subscripts |= it.as_variable() == Some(counter)
                        });
                    }
                    ExprKind::Call { procedure, .. } => {
                        is_open |= self.unit[*procedure].body.len() > MOST_STATEMENTS
                    }
                    _ => {}
                });
            }
        });
        subscripts && !is_open
    }
}
