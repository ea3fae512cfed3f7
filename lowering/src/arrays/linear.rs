//! Integer expressions as sums of terms, so that bounds and offsets cancel.

use std::ops::{Add, Mul, Sub};

use rex_ir::{BinaryOp, Bound, Expr, ExprKind, Intrinsic, Type, UnaryOp};

use super::build::{binary, compare, convert, integer, intrinsic, same, unary};

#[derive(Clone, Debug, Default)]
pub struct Linear {
    terms: Vec<(i128, Expr)>,
    constant: i128,
    /// It is to be computed in 64 bits.
    wide: bool,
}

impl From<i128> for Linear {
    fn from(constant: i128) -> Self {
        Self { constant, ..Self::default() }
    }
}

fn bytes(ty: &Type) -> u8 {
    match ty {
        Type::Integer { bytes, .. } => *bytes,
        _ => u8::MAX,
    }
}

impl Linear {
    pub fn of(expr: &Expr) -> Self {
        let sum = match &expr.kind {
            ExprKind::Integer(value) => Self::from(*value),
            ExprKind::Parentheses(inner) => Self::of(inner),
            ExprKind::Convert(inner) if bytes(&inner.ty) <= bytes(&expr.ty) => Self::of(inner),
            ExprKind::Unary(UnaryOp::Negate, inner) => Self::of(inner).scaled(-1),
            ExprKind::Binary(BinaryOp::Add, left, right) => Self::of(left) + Self::of(right),
            ExprKind::Binary(BinaryOp::Subtract, left, right) => Self::of(left) - Self::of(right),
            ExprKind::Binary(BinaryOp::Multiply, left, right) => {
                match (left.as_integer(), right.as_integer()) {
                    (Some(factor), _) => Self::of(right).scaled(factor),
                    (_, Some(factor)) => Self::of(left).scaled(factor),
                    _ => Self::term(expr.clone()),
                }
            }
            _ => Self::term(expr.clone()),
        };
        Self { wide: bytes(&expr.ty) > 4 && !sum.terms.is_empty(), ..sum }
    }

    fn term(expr: Expr) -> Self {
        Self { wide: bytes(&expr.ty) > 4, terms: vec![(1, expr)], constant: 0 }
    }

    pub fn constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// How many operations and operands it takes to write.
    pub fn length(&self) -> usize {
        fn length(expr: &Expr) -> usize {
            1 + expr.operands().into_iter().map(length).sum::<usize>()
        }
        self.terms.iter().map(|(_, term)| length(term)).sum()
    }

    pub fn equals(&self, other: &Self) -> bool {
        (self.clone() - other.clone()).constant() == Some(0)
    }

    /// The narrowest of the default and the 64-bit integer that is safe for all of `values`.
    pub fn common_type(values: &[&Self]) -> Type {
        let large = |value: i128| value.saturating_abs() >= 1 << 30;
        let wide = |value: &&Self| {
            value.wide || large(value.constant) || value.terms.iter().any(|term| large(term.0))
        };
        if values.iter().any(wide) { Type::LONG } else { Type::INT }
    }

    pub fn to_expr(&self) -> Expr {
        let ty = Self::common_type(&[self]);
        let constant = (self.constant != 0)
            .then(|| (self.constant.signum(), integer(self.constant.saturating_abs(), &ty)));
        let terms = self.terms.iter().map(|(factor, term)| {
            let term = convert(term.clone(), &ty);
            match factor.saturating_abs() {
                1 => (*factor, term),
                size => (factor.signum(), binary(BinaryOp::Multiply, integer(size, &ty), term)),
            }
        });
        let mut signed: Vec<_> = terms.chain(constant).collect();
        if let Some(positive) = signed.iter().position(|(sign, _)| *sign > 0) {
            signed[..=positive].rotate_right(1);
        }
        let sum = signed.into_iter().fold(None, |sum, (sign, term)| match sum {
            None if sign > 0 => Some(term),
            None => Some(unary(UnaryOp::Negate, term)),
            Some(sum) if sign > 0 => Some(binary(BinaryOp::Add, sum, term)),
            Some(sum) => Some(binary(BinaryOp::Subtract, sum, term)),
        });
        sum.filter(|_| !self.terms.is_empty()).unwrap_or_else(|| integer(self.constant, &ty))
    }

    pub fn to_type(&self, ty: &Type) -> Expr {
        convert(self.to_expr(), ty)
    }

    pub fn to_bound(&self) -> Bound {
        match self.constant().and_then(|value| i64::try_from(value).ok()) {
            Some(value) => Bound::Constant(value),
            None => Bound::OnEntry(Box::new(self.to_expr())),
        }
    }

    pub fn compare(&self, op: BinaryOp, other: &Self) -> Expr {
        let [left, right] = self.beside(other);
        compare(op, left, right)
    }

    /// The quotient, rounded towards zero.
    pub fn over(&self, divisor: &Self) -> Self {
        match (self.constant(), divisor.constant()) {
            (_, Some(unit @ (1 | -1))) => self.clone().scaled(unit),
            (Some(value), Some(divisor)) if divisor != 0 => Self::from(value / divisor),
            (_, Some(..=-2)) => self.clone().scaled(-1).over(&divisor.clone().scaled(-1)),
            _ => {
                let [left, right] = self.beside(divisor);
                Self::term(binary(BinaryOp::Divide, left, right))
            }
        }
    }

    /// An intrinsic of two integers, such as `mod`.
    pub fn apply(&self, function: Intrinsic, other: &Self) -> Self {
        let operands = self.beside(other);
        let ty = operands[0].ty.clone();
        Self::term(intrinsic(function, operands, &ty))
    }

    /// Zero in place of a negative value.
    pub fn clamped(&self) -> Self {
        let is_count = |(factor, term): &(i128, Expr)| {
            use Intrinsic::{Len, Size};
            *factor > 0 && matches!(term.kind, ExprKind::Intrinsic { intrinsic: Size | Len, .. })
        };
        match self.constant() {
            Some(value) => Self::from(value.max(0)),
            None if self.constant >= 0 && self.terms.iter().all(is_count) => self.clone(),
            None => self.apply(Intrinsic::Max, &Self::from(0)),
        }
    }

    fn beside(&self, other: &Self) -> [Expr; 2] {
        let ty = Self::common_type(&[self, other]);
        [self.to_type(&ty), other.to_type(&ty)]
    }

    fn scaled(mut self, by: i128) -> Self {
        self.constant = self.constant.saturating_mul(by);
        self.terms.iter_mut().for_each(|(factor, _)| *factor = factor.saturating_mul(by));
        self.terms.retain(|(factor, _)| *factor != 0);
        self
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant = self.constant.saturating_add(other.constant);
        for (factor, term) in other.terms {
            match self.terms.iter_mut().find(|(_, own)| same(own, &term)) {
                Some((own, _)) => *own = own.saturating_add(factor),
                None => self.terms.push((factor, term)),
            }
        }
        self.terms.retain(|(factor, _)| *factor != 0);
        self.wide = (self.wide || other.wide) && !self.terms.is_empty();
        self
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(other.into().scaled(-1))
    }
}

impl Mul for Linear {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(factor), _) => other.scaled(factor),
            (_, Some(factor)) => self.scaled(factor),
            _ => {
                let [left, right] = [self, other].map(|each| each.to_type(&Type::LONG));
                Self::term(binary(BinaryOp::Multiply, left, right))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rex_ir::{Span, SymbolId};

    use super::*;

    fn variable(id: u32, ty: Type) -> Expr {
        Expr::new(ExprKind::Variable(SymbolId(id)), ty, Span::default())
    }

    #[test]
    fn equal_terms_cancel_wherever_they_stand() {
        let n = variable(0, Type::INT);
        let elsewhere = Expr { span: Span { start: 4, end: 5, ..Span::default() }, ..n.clone() };
        let twice = binary(BinaryOp::Multiply, integer(2, &Type::INT), elsewhere);
        let difference = Linear::of(&twice) - Linear::of(&n) - (Linear::of(&n) - 3);
        assert_eq!(difference.constant(), Some(3));
    }

    #[test]
    fn a_widened_operand_keeps_the_sum_wide() {
        let n = variable(0, Type::INT);
        assert_eq!((Linear::of(&n) + 1).to_expr().ty, Type::INT);
        assert_eq!((Linear::of(&convert(n, &Type::LONG)) + 1).to_expr().ty, Type::LONG);
    }

    #[test]
    fn a_narrowing_conversion_is_not_looked_through() {
        let n = variable(0, Type::LONG);
        assert!(!Linear::of(&convert(n.clone(), &Type::INT)).equals(&Linear::of(&n)));
    }
}
