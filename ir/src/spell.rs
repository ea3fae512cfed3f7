//! Expressions as the host's language spells them.

use crate::{
    BinaryOp, Expr, ExprKind, Intrinsic, Language, Storage, Subscript, Type, UnaryOp, Unit,
};

/// Spells a call of an intrinsic, given its arguments. The user may have hidden its name.
pub type Intrinsics<'a> = &'a dyn Fn(&'static str, &str) -> String;

fn plainly(name: &'static str, arguments: &str) -> String {
    format!("{name}({arguments})")
}

impl Unit {
    /// An expression that the host evaluates.
    pub fn spell(&self, expr: &Expr) -> String {
        self.spell_with(expr, &plainly)
    }

    pub fn spell_with(&self, expr: &Expr, intrinsics: Intrinsics) -> String {
        // No compiler accepts this, so a frontend's omission cannot pass unseen.
        let unknown = || "<an expression that rex cannot spell>".to_owned();
        Speller { unit: self, intrinsics }.any(expr).unwrap_or_else(unknown)
    }

    /// Whether the host can be given it, and computes exactly what the device does.
    pub fn can_spell(&self, expr: &Expr) -> bool {
        Speller { unit: self, intrinsics: &plainly }.exact(expr).is_some()
    }

    pub(crate) fn spelling(&self, expr: &Expr) -> Option<String> {
        Speller { unit: self, intrinsics: &plainly }.any(expr)
    }
}

struct Speller<'a> {
    unit: &'a Unit,
    intrinsics: Intrinsics<'a>,
}

impl Speller<'_> {
    /// In a clause, the runtime makes the conversions.
    fn any(&self, expr: &Expr) -> Option<String> {
        match (&expr.spelling, &expr.kind) {
            (None, ExprKind::Variable(symbol)) => Some(self.unit[*symbol].name.clone()),
            (None, ExprKind::Convert(inner) | ExprKind::Parentheses(inner)) => {
                Some(format!("({})", self.any(inner)?))
            }
            _ => self.exact(expr),
        }
    }

    fn exact(&self, expr: &Expr) -> Option<String> {
        let is_fortran = matches!(self.unit.language, Language::Fortran(_));
        match &expr.kind {
            ExprKind::Integer(value) if is_fortran && i32::try_from(value.abs()).is_err() => {
                Some(format!("{value}_8"))
            }
            _ if expr.spelling.is_some() => expr.spelling.clone(),
            ExprKind::Integer(value) => Some(value.to_string()),
            ExprKind::Variable(symbol) => match &self.unit[*symbol].storage {
                // Device code may have declared it.
                Storage::Constant(value) => self.exact(&Expr { spelling: None, ..*value.clone() }),
                _ => Some(self.unit[*symbol].name.clone()),
            },
            _ if is_fortran => self.tree(expr),
            _ => None,
        }
    }

    fn operand(&self, expr: &Expr) -> Option<String> {
        let text = self.exact(expr)?;
        let is_primary = match expr.kind {
            _ if expr.spelling.is_some() => text.chars().all(char::is_alphanumeric),
            ExprKind::Unary(..) | ExprKind::Binary(..) => false,
            _ => !text.starts_with('-'),
        };
        Some(if is_primary { text } else { format!("({text})") })
    }

    /// Fortran's scalars, without the real arithmetic that two compilers may round differently.
    fn tree(&self, expr: &Expr) -> Option<String> {
        let is_integer = |it: &Expr| matches!(it.ty, Type::Integer { .. });
        Some(match (&expr.kind, &expr.ty) {
            (ExprKind::Logical(value), _) => format!(".{value}."),
            (ExprKind::Real(digits), Type::Real { bytes }) => {
                let point = if digits.contains(['.', 'e']) { "" } else { "." };
                format!("{digits}{point}_{bytes}")
            }
            (ExprKind::Parentheses(inner), _) => self.operand(inner)?,
            (ExprKind::Convert(inner), Type::Integer { bytes, .. }) if is_integer(inner) => {
                (self.intrinsics)("int", &format!("{}, {bytes}", self.exact(inner)?))
            }
            (ExprKind::Index { base, subscripts }, _) if base.ty.rank() > 0 => {
                let index = |it: &Subscript| match it {
                    Subscript::Index(index) if index.ty.rank() == 0 => self.exact(index),
                    _ => None,
                };
                let indices: Option<Vec<_>> = subscripts.iter().map(index).collect();
                format!("{}({})", self.designator(base)?, indices?.join(", "))
            }
            (ExprKind::Member { base, field }, _) if base.ty.rank() == 0 => {
                format!("{}%{}", self.designator(base)?, self.unit.field(base, *field)?.name)
            }
            (ExprKind::Unary(UnaryOp::Not, inner), _) => format!(".not. {}", self.operand(inner)?),
            (ExprKind::Unary(UnaryOp::Negate, inner), _) => format!("-{}", self.operand(inner)?),
            (ExprKind::Binary(op, left, right), _) => {
                let word = operator(*op, &left.ty)?;
                format!("{} {word} {}", self.operand(left)?, self.operand(right)?)
            }
            (ExprKind::Intrinsic { intrinsic, arguments }, _) => {
                let arguments = Vec::from_iter(arguments.iter().flatten());
                (self.intrinsics)(intrinsic.name(), &self.arguments(*intrinsic, &arguments, expr)?)
            }
            _ => return None,
        })
    }

    /// No part of a named constant's value can be selected.
    fn designator(&self, base: &Expr) -> Option<String> {
        let storage = &self.unit[base.root()?].storage;
        self.exact(base).filter(|_| !matches!(storage, Storage::Constant(_)))
    }

    fn arguments(&self, intrinsic: Intrinsic, arguments: &[&Expr], call: &Expr) -> Option<String> {
        use Intrinsic::*;
        match (intrinsic, arguments, &call.ty) {
            (Allocated | Associated | Present, [object], _) => self.designator(object),
            (Size, [array], Type::Integer { bytes, .. }) => {
                Some(format!("{}, kind={bytes}", self.designator(array)?))
            }
            (Size | Lbound | Ubound, [array, dim], Type::Integer { bytes, .. }) => {
                Some(format!("{}, {}, {bytes}", self.designator(array)?, dim.as_integer()?))
            }
            (Max | Min | Mod, _, Type::Integer { bytes, .. }) => {
                // They must have one kind.
                let of_kind = |it: &&Expr| match it.kind {
                    ExprKind::Integer(value) => Some(format!("{value}_{bytes}")),
                    _ => self.exact(it),
                };
                Some(arguments.iter().map(of_kind).collect::<Option<Vec<_>>>()?.join(", "))
            }
            _ => None,
        }
    }
}

fn operator(op: BinaryOp, operands: &Type) -> Option<&'static str> {
    use BinaryOp::*;
    Some(match (op, operands) {
        (Add, Type::Integer { .. }) => "+",
        (Subtract, Type::Integer { .. }) => "-",
        (Multiply, Type::Integer { .. }) => "*",
        (Divide, Type::Integer { .. }) => "/",
        (And, _) => ".and.",
        (Or, _) => ".or.",
        (Equivalent, _) => ".eqv.",
        (NotEquivalent, _) => ".neqv.",
        (_, Type::Integer { .. } | Type::Real { .. }) => match op {
            Equal => "==",
            NotEqual => "/=",
            Less => "<",
            LessEqual => "<=",
            Greater => ">",
            GreaterEqual => ">=",
            _ => return None,
        },
        _ => return None,
    })
}
