//! The elements that a section of a C array names.

use rex_ir::plan::Stretch;
use rex_ir::{BinaryOp, Expr, ExprKind, Subscript, Type, Unit};

/// `None` if they are not known to lie next to each other.
pub fn of(item: &Expr, unit: &Unit) -> Option<Stretch> {
    let mut subscripts = Vec::new();
    let mut base = item;
    while let ExprKind::Index { base: inner, subscripts: own } = &base.kind {
        subscripts.splice(0..0, own);
        base = inner;
    }
    let mut ty = &unit[base.as_variable()?].ty;
    let (mut first, mut lengths) = (Vec::new(), Vec::new());
    let integer = |value| Expr::integer(value, Type::LONG, item.span);
    for subscript in subscripts {
        let (element, whole) = match ty {
            Type::Vector { element, length } => (element, *length),
            Type::Pointer(element) if first.is_empty() => (element, None),
            _ => return None,
        };
        ty = element;
        match subscript {
            Subscript::Index(index) => first.push(index.clone()),
            Subscript::Counted { lower, length, stride: None } => {
                let lower = lower.clone().unwrap_or_else(|| integer(0));
                lengths.push(match (length, lower.as_integer()) {
                    (Some(length), _) => length.clone(),
                    (None, Some(lower)) => integer(i128::from(whole?) - lower),
                    (None, None) => {
                        let rest = ExprKind::Binary(
                            BinaryOp::Subtract,
                            Box::new(integer(whole?.into())),
                            Box::new(lower.clone()),
                        );
                        Expr::new(rest, Type::LONG, item.span)
                    }
                });
                first.push(lower);
            }
            _ => return None,
        }
    }
    let row = crate::shape::vector_lengths(ty).into_iter();
    let mut counts =
        lengths.iter().map(|length| u64::try_from(length.as_integer()?).ok()).chain(row);
    let elements = counts.try_fold(1u64, |product, count| product.checked_mul(count?));
    Some(Stretch { first, lengths, elements })
}
