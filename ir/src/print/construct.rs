//! Directives with their code, before lowering.

use super::Printer;
use crate::directives::{self, Directive};
use crate::{Atomic, AtomicOperation, AtomicOperator, Captured, Construct, Expr};

impl Printer<'_> {
    pub(super) fn directive(&self, directive: &Directive<Expr>) -> String {
        format!(
            "{} {}",
            directive.standard().sentinel(),
            directives::print(directive, self.unit.language, &|expr| self.expr(expr))
        )
    }

    pub(super) fn construct(&mut self, construct: &Construct) {
        let directive = self.directive(&construct.directive);
        match &construct.atomic {
            Some(atomic) => self.line(format!("{directive}: {}", self.atomic(atomic))),
            None if construct.body.is_empty() => self.line(directive),
            None => self.block(directive, &construct.body),
        }
    }

    pub(super) fn atomic(&self, atomic: &Atomic) -> String {
        let target = self.expr(&atomic.target);
        let mut text = match &atomic.operation {
            AtomicOperation::Read => target,
            AtomicOperation::Write(value) => format!("{target} = {}", self.expr(value)),
            AtomicOperation::Update { operator, operand, reversed } => {
                let (name, operand) = (operator_name(*operator), self.expr(operand));
                let (left, right) =
                    if *reversed { (&operand, &target) } else { (&target, &operand) };
                format!("{target} = {name}({left}, {right})")
            }
            AtomicOperation::Exchange { expected, desired } => {
                format!("{target} = {} if it is {}", self.expr(desired), self.expr(expected))
            }
        };
        if let Some((into, when)) = &atomic.capture {
            let when = match when {
                Captured::Before => "before",
                Captured::After => "after",
                Captured::OnFailure => "on failure",
            };
            text += &format!(", captured {when} in {}", self.expr(into));
        }
        if let Some(outcome) = &atomic.outcome {
            text += &format!(", outcome in {}", self.expr(outcome));
        }
        text
    }
}

fn operator_name(operator: AtomicOperator) -> &'static str {
    match operator {
        AtomicOperator::Add => "add",
        AtomicOperator::Subtract => "subtract",
        AtomicOperator::Multiply => "multiply",
        AtomicOperator::Divide => "divide",
        AtomicOperator::BitAnd => "bit_and",
        AtomicOperator::BitOr => "bit_or",
        AtomicOperator::BitXor => "bit_xor",
        AtomicOperator::ShiftLeft => "shift_left",
        AtomicOperator::ShiftRight => "shift_right",
        AtomicOperator::And => "and",
        AtomicOperator::Or => "or",
        AtomicOperator::Equivalent => "eqv",
        AtomicOperator::NotEquivalent => "neqv",
        AtomicOperator::Min => "min",
        AtomicOperator::Max => "max",
        AtomicOperator::MinNumber => "fmin",
        AtomicOperator::MaxNumber => "fmax",
    }
}
