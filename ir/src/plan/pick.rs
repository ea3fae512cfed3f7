//! The elements of an array of records to which a kernel keeps.

use crate::{BinaryOp, SymbolId};

/// One element. An array whose shape is constant, and which is no Fortran variable, has a single
/// subscript that counts all its elements from zero. The element need not exist.
pub type Pick = Vec<Term>;

/// An integer that the host works out in 64 bits, from scalars that the kernel gets by value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Constant(i32),
    Variable(SymbolId),
    /// A sum, a difference or a product, of which one side at least has a variable.
    Binary(BinaryOp, Box<[Term; 2]>),
}

impl Term {
    pub fn binary(operator: BinaryOp, left: Term, right: Term) -> Option<Term> {
        use {BinaryOp::*, Term::Constant};
        Some(match (operator, left, right) {
            (Add, Constant(a), Constant(b)) => Constant(a.checked_add(b)?),
            (Subtract, Constant(a), Constant(b)) => Constant(a.checked_sub(b)?),
            (Multiply, Constant(a), Constant(b)) => Constant(a.checked_mul(b)?),
            (Add | Subtract, term, Constant(0))
            | (Add, Constant(0), term)
            | (Multiply, term, Constant(1)) => term,
            (Add | Subtract | Multiply, left, right) => {
                Term::Binary(operator, Box::new([left, right]))
            }
            _ => return None,
        })
    }

    /// As C and Fortran both write it. `name` is told whether its variable is an operand.
    pub fn spell(&self, name: &impl Fn(SymbolId, bool) -> String) -> String {
        let operand = |term: &Term| match term {
            Term::Variable(id) => name(*id, true),
            Term::Constant(0..) => term.spell(name),
            _ => format!("({})", term.spell(name)),
        };
        match self {
            Term::Constant(value) => value.to_string(),
            Term::Variable(id) => name(*id, false),
            Term::Binary(operator, operands) => {
                let sign = match operator {
                    BinaryOp::Add => '+',
                    BinaryOp::Subtract => '-',
                    _ => '*',
                };
                format!("{} {sign} {}", operand(&operands[0]), operand(&operands[1]))
            }
        }
    }
}
