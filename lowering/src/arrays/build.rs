//! Builds and compares expressions.

use rex_ir::visit::each_expr;
use rex_ir::{
    ArrayType, BinaryOp, Dimension, Expr, ExprKind, Intrinsic, Span, Subscript, SymbolId, Type,
    UnaryOp,
};

pub const LOGICAL: Type = Type::Logical { bytes: 4 };

pub fn integer(value: i128, ty: &Type) -> Expr {
    Expr::integer(value, ty.clone(), Span::default())
}

pub fn logical(value: bool, ty: &Type) -> Expr {
    Expr::new(ExprKind::Logical(value), ty.clone(), Span::default())
}

pub fn real(digits: &str, ty: &Type) -> Expr {
    Expr::new(ExprKind::Real(digits.into()), ty.clone(), Span::default())
}

/// A whole number of any numeric type.
pub fn number(value: i128, ty: &Type) -> Expr {
    match ty {
        Type::Integer { .. } => integer(value, ty),
        _ => convert(integer(value, &Type::INT), ty),
    }
}

pub fn characters(text: &[u8]) -> Expr {
    let ty = Type::Character { length: rex_ir::Bound::Constant(text.len() as i64) };
    Expr::new(ExprKind::Character(text.to_vec()), ty, Span::default())
}

pub fn convert(value: Expr, ty: &Type) -> Expr {
    let span = value.span;
    match (&value.kind, ty) {
        _ if value.ty == *ty => value,
        (ExprKind::Integer(whole), Type::Integer { .. }) => integer(*whole, ty),
        _ => Expr::new(ExprKind::Convert(Box::new(value)), ty.clone(), span),
    }
}

/// An operation whose result has the type of its left operand.
pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let (ty, span) = (left.ty.clone(), left.span);
    Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span)
}

pub fn compare(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    Expr { ty: LOGICAL, ..binary(op, left, right) }
}

pub fn unary(op: UnaryOp, operand: Expr) -> Expr {
    let (ty, span) = (operand.ty.clone(), operand.span);
    Expr::new(ExprKind::Unary(op, Box::new(operand)), ty, span)
}

pub fn intrinsic(
    intrinsic: Intrinsic,
    arguments: impl IntoIterator<Item = Expr>,
    ty: &Type,
) -> Expr {
    let arguments = arguments.into_iter().map(Some).collect();
    Expr::new(ExprKind::Intrinsic { intrinsic, arguments }, ty.clone(), Span::default())
}

/// An element of an array.
pub fn index(base: &Expr, indices: impl IntoIterator<Item = Expr>) -> Expr {
    let subscripts = indices.into_iter().map(Subscript::Index).collect();
    let kind = ExprKind::Index { base: Box::new(base.clone()), subscripts };
    Expr::new(kind, base.ty.element().clone(), base.span)
}

pub fn array_type(element: &Type, dimensions: Vec<Dimension>) -> Type {
    Type::Array(Box::new(ArrayType { element: element.clone(), dimensions, contiguous: true }))
}

/// An argument of an intrinsic, by its place in the standard's order.
pub fn argument(arguments: &[Option<Expr>], at: usize) -> Option<&Expr> {
    arguments.get(at)?.as_ref()
}

pub fn is_designator(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(expr.kind, Variable(_) | Index { .. } | Member { .. } | Substring { .. })
}

pub fn is_null(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. })
}

pub fn any_part(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    each_expr(expr, &mut |part| found |= test(part));
    found
}

pub fn has_call(expr: &Expr) -> bool {
    any_part(expr, |part| matches!(part.kind, ExprKind::Call { .. }))
}

pub fn mentions(expr: &Expr, symbols: &[SymbolId]) -> bool {
    any_part(expr, |part| part.as_variable().is_some_and(|symbol| symbols.contains(&symbol)))
}

/// Whether two expressions are written alike, wherever they stand.
pub fn same(one: &Expr, other: &Expr) -> bool {
    fn forget_places(expr: &mut Expr) {
        (expr.span, expr.spelling) = (Span::default(), None);
        expr.operands_mut().into_iter().for_each(forget_places);
    }
    let (mut one, mut other) = (one.clone(), other.clone());
    forget_places(&mut one);
    forget_places(&mut other);
    one == other
}
