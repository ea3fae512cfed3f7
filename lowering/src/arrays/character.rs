//! Character operations, whose results need storage.

use rex_ir::{BinaryOp, Bound, Expr, ExprKind, Intrinsic, Type};

use super::build::{characters, intrinsic, is_designator};
use super::linear::Linear;
use super::shape::Axis;
use super::{Lowered, Scalarizer};

fn substring(base: &Expr, first: Linear, last: Option<Linear>) -> Expr {
    let (first, last) =
        (Some(Box::new(first.to_expr())), last.map(|last| Box::new(last.to_expr())));
    let kind = ExprKind::Substring { base: Box::new(base.clone()), first, last };
    Expr::new(kind, Type::Character { length: Bound::Carried }, base.span)
}

fn ask(inquiry: Intrinsic, arguments: impl IntoIterator<Item = Expr>) -> Linear {
    Linear::of(&intrinsic(inquiry, arguments, &Type::LONG))
}

impl Scalarizer<'_> {
    /// The length of a lowered value that can be evaluated again.
    pub(super) fn length(&self, text: &Expr) -> Linear {
        match text.ty {
            Type::Character { length: Bound::Constant(length) } => i128::from(length.max(0)).into(),
            _ => ask(Intrinsic::Len, [text.clone()]),
        }
    }

    /// Makes a lowered value one that can be evaluated more than once.
    pub(super) fn settle_characters(&mut self, text: &mut Expr) {
        match &mut text.kind {
            ExprKind::Call { .. } => self.name_result(text),
            ExprKind::Parentheses(inner) | ExprKind::Convert(inner) => {
                self.settle_characters(inner)
            }
            _ => {}
        }
    }

    /// Finishes an operation on lowered operands whose result is of character type.
    pub(super) fn character_operation(&mut self, expr: &mut Expr) -> Lowered {
        use Intrinsic::{Adjustl, Adjustr, LenTrim, Max, Repeat, Trim, Verify};
        let (kind, start) = (expr.kind.clone(), Linear::from(1));
        let (operation, mut operands) = match kind {
            ExprKind::Binary(BinaryOp::Concatenate, left, right) => (None, vec![*left, *right]),
            ExprKind::Intrinsic {
                intrinsic: name @ (Adjustl | Adjustr | Repeat | Trim),
                arguments,
            } => (Some(name), arguments.into_iter().flatten().collect()),
            _ => return Ok(()),
        };
        for operand in &mut operands {
            if !is_designator(operand) {
                self.invariant(operand)?;
            }
        }
        let Some(text) = operands.first() else { return Ok(()) };
        let (length, trimmed) = (self.length(text), ask(LenTrim, [text.clone()]));
        *expr = match (operation, operands.get(1)) {
            (None, Some(right)) => {
                let joined = self.text(length.clone() + self.length(right), text.clone());
                self.store(&substring(&joined, length + 1, None), right.clone());
                joined
            }
            (Some(Repeat), Some(count)) => {
                let count = Linear::of(count);
                let repeated = self.text(length.clone() * count.clone(), characters(b""));
                self.loops(&[Axis::new(count)], |this, at| {
                    let before = at[0].clone() * length.clone();
                    let part = substring(&repeated, before.clone() + 1, Some(before + length));
                    this.store(&part, text.clone());
                    Ok(())
                })?;
                repeated
            }
            (Some(Adjustl), _) => {
                let first = ask(Verify, [text.clone(), characters(b" ")]).apply(Max, &start);
                self.text(length, substring(text, first, None))
            }
            (Some(Adjustr), _) => {
                let adjusted = self.text(length.clone(), characters(b""));
                self.store(&substring(&adjusted, length - trimmed + 1, None), text.clone());
                adjusted
            }
            _ => substring(text, start, Some(self.shortened(&trimmed))),
        };
        Ok(())
    }

    fn text(&mut self, length: Linear, value: Expr) -> Expr {
        self.temporary("text", Type::Character { length: length.to_bound() }, Some(value))
    }
}
