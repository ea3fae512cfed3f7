//! Takes list items apart.

use rex_ir::plan::Base;
use rex_ir::{
    Code, Diagnostic, Expr, ExprKind, Field, Indirection, RecordId, Span, Subscript, SymbolId,
    Type, Unit,
};

/// A field, by its record and its index there.
pub type FieldId = (RecordId, usize);

pub fn variable(unit: &Unit, symbol: SymbolId, span: Span) -> Expr {
    let known = &unit[symbol];
    let spelling = Some(known.name.clone());
    Expr { spelling, ..Expr::new(ExprKind::Variable(symbol), known.ty.clone(), span) }
}

/// The record of a type's elements.
pub fn record(ty: &Type) -> Option<RecordId> {
    match ty.element() {
        Type::Record(record) => Some(*record),
        _ => None,
    }
}

/// The field that `expr` selects.
pub fn field<'a>(unit: &'a Unit, expr: &Expr) -> Option<(FieldId, &'a Field)> {
    let ExprKind::Member { base, field } = &expr.kind else { return None };
    let owner = match &base.ty {
        Type::Pointer(pointee) => record(pointee)?,
        other => record(other)?,
    };
    Some(((owner, *field), unit[owner].fields.get(*field)?))
}

/// The last whole object on the way to `item` that is stored apart from what leads to it.
pub fn base(unit: &Unit, item: &Expr) -> Base {
    let is_indirect =
        field(unit, item).is_some_and(|(_, it)| it.indirection != Indirection::Direct);
    match &item.kind {
        ExprKind::Member { .. } if is_indirect => Base::Object(item.clone()),
        ExprKind::Index { base: inner, .. } | ExprKind::Member { base: inner, .. }
            if matches!(inner.ty, Type::Pointer(_)) && !has_section(inner) =>
        {
            Base::Pointee((**inner).clone())
        }
        ExprKind::Index { base: inner, .. }
        | ExprKind::Member { base: inner, .. }
        | ExprKind::Substring { base: inner, .. } => base(unit, inner),
        _ => Base::Object(item.clone()),
    }
}

/// Whether `item` lies in the storage of the variable that it starts from.
pub fn is_in_root(unit: &Unit, item: &Expr) -> bool {
    matches!(base(unit, item), Base::Object(object) if field(unit, &object).is_none())
}

/// Whether `item` is, or lies in, a field of its base.
pub fn is_member(unit: &Unit, item: &Expr) -> bool {
    match &item.kind {
        ExprKind::Member { .. } => {
            field(unit, item).is_none_or(|(_, field)| field.indirection == Indirection::Direct)
        }
        ExprKind::Index { base, .. } | ExprKind::Substring { base, .. } => {
            !matches!(base.ty, Type::Pointer(_)) && is_member(unit, base)
        }
        _ => false,
    }
}

fn has_section(expr: &Expr) -> bool {
    let ExprKind::Index { base, subscripts } = &expr.kind else { return false };
    subscripts.iter().any(|subscript| !matches!(subscript, Subscript::Index(_)))
        || has_section(base)
}

/// Refuses an item that is not one block of storage with regular gaps.
pub fn check(item: &Expr) -> Result<(), Diagnostic> {
    let refuse = |message: &str, help: &str| {
        Err(Diagnostic::error(Code::Unsupported, item.span, message).help(help))
    };
    let one_by_one = "list each part in a loop of `enter data` directives, or use OpenMP's mappers";
    let mut current = item;
    loop {
        current = match &current.kind {
            ExprKind::Member { base, .. } if base.ty.rank() > 0 || has_section(base) => {
                return refuse(
                    "a component of each element of an array cannot be mapped",
                    one_by_one,
                );
            }
            ExprKind::Index { base, .. } if has_section(base) && leads_away(base) => {
                return refuse("the rows of this section are separate allocations", one_by_one);
            }
            ExprKind::Index { base, subscripts } => {
                for subscript in subscripts {
                    match subscript {
                        Subscript::Index(index) if index.ty.rank() > 0 => {
                            return refuse(
                                "a vector subscript cannot be mapped",
                                "map a section that holds those elements",
                            );
                        }
                        Subscript::Counted { length: None, .. }
                            if matches!(base.ty, Type::Pointer(_)) =>
                        {
                            return refuse(
                                "the length of this section is not known",
                                "state it, as in `p[0:n]`",
                            );
                        }
                        _ => {}
                    }
                }
                base
            }
            ExprKind::Member { base, .. } | ExprKind::Substring { base, .. } => base,
            _ => return Ok(()),
        };
    }
}

/// The type of what one subscript of each dimension of `expr` selects.
pub fn selected(expr: &Expr) -> &Type {
    let ExprKind::Index { base, subscripts } = &expr.kind else { return &expr.ty };
    if base.ty.rank() > 0 {
        return base.ty.element();
    }
    subscripts.iter().fold(selected(base), |ty, _| match ty {
        Type::Pointer(inner) | Type::Vector { element: inner, .. } => inner,
        other => other,
    })
}

fn leads_away(expr: &Expr) -> bool {
    matches!(selected(expr), Type::Pointer(_))
}
