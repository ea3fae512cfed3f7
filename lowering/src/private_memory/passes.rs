//! How often the sequential loops around a statement run it.

use rex_ir::plan::Size;
use rex_ir::{BinaryOp, Expr, ExprKind, LoopControl, SymbolId};

use super::range::Range;
use super::scope::Scope;

/// A sequential loop that is being followed.
#[derive(Clone)]
pub struct Pass {
    pub count: Range,
    /// It deallocates what a pointer leads to.
    pub frees: bool,
}

impl Scope<'_> {
    /// Follows an assignment, which in a loop may count or double its variable.
    pub fn update(&mut self, id: SymbolId, value: &Expr) {
        let start = self.starts.get(&id).copied().unwrap_or(0);
        let around = self.passes.get(start..).unwrap_or_default();
        let is_it = |operand: &Expr| operand.as_variable() == Some(id);
        let range = match &value.kind {
            ExprKind::Binary(op, left, right)
                if !around.is_empty() && (is_it(left) || is_it(right)) =>
            {
                let (own, step) = if is_it(left) { (left, right) } else { (right, left) };
                let passes = around.iter().fold(Range::from(1), |all, it| all * it.count.clone());
                match op {
                    BinaryOp::Add => {
                        self.integer(own) + self.integer(step).union(0.into()) * passes
                    }
                    BinaryOp::Multiply => Range::default(),
                    _ => self.integer(value),
                }
            }
            _ => {
                if !crate::arrays::any_part(value, is_it) {
                    self.starts.insert(id, self.passes.len());
                }
                self.integer(value)
            }
        };
        self.assign(id, range);
    }

    /// The most passes that a loop may have.
    pub fn trip_count(&self, control: &LoopControl) -> Range {
        let (first, limit) = (self.integer(&control.first), self.integer(&control.limit));
        let count = match control.step.as_integer() {
            Some(1..) => first.count_to(limit),
            Some(_) => limit.count_to(first),
            None => first.clone().count_to(limit.clone()).max(limit.count_to(first)),
        };
        Range { low: Some(Size::Constant(0)), ..count.max(0.into()) }
    }

    /// How often the current statement may allocate for pointers before any of it is freed.
    pub fn passes_that_keep(&self) -> Range {
        let keeping = self.passes.iter().filter(|it| !it.frees);
        keeping.fold(1.into(), |all, it| all * it.count.clone())
    }
}
