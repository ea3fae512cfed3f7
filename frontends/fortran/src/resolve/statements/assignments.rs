//! Assignments, pointer assignments and `nullify`.

use rex_ir::{Expr, ExprKind, Indirection, Intrinsic, Span, Stmt, StmtKind, Storage, Type};

use crate::ast::{self, ArgumentValue, GenericName};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::{Typer, no_identity};
use crate::typing::fold::as_host_computes;
use crate::typing::intrinsics::Actual;
use crate::typing::operators::{assignable, assigned};
use crate::typing::types::{Category, conform, same_element, shape_of, shaped, value_element};

/// A designator that is about to be defined.
pub(super) fn defined_variable(typer: &mut Typer, written: &ast::Expr) -> Result<Expr> {
    let target = typer.expr(written)?;
    match target.root().map(|root| &typer.unit[root].storage) {
        Some(Storage::Constant(_)) => {
            return Err(invalid(written.span, format!("`{written}` is a constant")));
        }
        Some(_) => typer.defines(&target),

        None => {
            return Err(unsupported(
                written.span,
                format!("device code cannot assign to `{written}`"),
            )
            .help("associate a pointer with the function's result, and assign to that"));
        }
    }
    Ok(target)
}

pub(super) fn assignment(
    typer: &mut Typer,
    target: &ast::Expr,
    value: &ast::Expr,
    span: Span,
) -> Result<StmtKind> {
    let (target, value) = (defined_variable(typer, target)?, typer.expr(value)?);
    let is_intrinsic = Category::of(&target.ty).is_some()
        && assignable(&value.ty, &target.ty)
        && (value.ty.rank() == 0 || value.ty.rank() == target.ty.rank());
    if !is_intrinsic {
        let operands =
            [&target, &value].map(|value| Actual { keyword: None, value: value.clone() });
        if let Some(mut call) = typer.defined(&GenericName::Assignment, &operands, span)? {
            enclose_right_side(typer, &mut call);
            return Ok(StmtKind::Evaluate(call));
        }
        typer.check_copied(&target)?;
    }
    if target.ty.rank() == 0 && value.ty.rank() > 0 {
        return Err(invalid(span, "an array cannot be assigned to a scalar"));
    }
    if typer.unit.indirection(&target) == Indirection::Allocatable {
        typer.check_length(&target)?;
    }
    conform([&target, &value])?;
    let value = as_host_computes(assigned(value, &target.ty)?, &typer.unit);
    Ok(StmtKind::Assign { target, value })
}

/// A defined assignment takes its right side as if in parentheses (Fortran 2018, 15.4.3.4.3).
fn enclose_right_side(typer: &Typer, call: &mut Expr) {
    let ExprKind::Call { procedure, arguments } = &mut call.kind else { return };
    let unit = &typer.unit;
    let dummy = unit[*procedure].arguments.get(1).map(|dummy| &unit[*dummy]);
    let Some((Some(value), dummy)) = arguments.get_mut(1).zip(dummy) else { return };
    if value.root().is_some() && dummy.indirection == Indirection::Direct {
        let (ty, span) = (shaped(value_element(&value.ty), &shape_of(&value.ty)), value.span);
        *value = Expr::new(ExprKind::Parentheses(Box::new(value.clone())), ty, span);
    }
}

pub(super) fn pointer_assignment(
    typer: &mut Typer,
    pointer: &ast::Expr,
    target: &ast::Expr,
) -> Result<StmtKind> {
    let (pointer, ranges) = match &pointer.kind {
        ast::ExprKind::Apply { base, arguments } => {
            (defined_variable(typer, base)?, arguments.as_slice())
        }
        _ => (defined_variable(typer, pointer)?, &[][..]),
    };
    let mut bounds = Vec::new();
    for range in ranges {
        let (lower, upper) = match &range.value {
            ArgumentValue::Range(triplet) => (triplet.lower.as_ref(), triplet.upper.as_ref()),
            _ => (None, None),
        };
        let lower = typer
            .integer(lower.ok_or_else(|| {
                invalid(range.span, "a pointer's new bounds need a lower bound")
            })?)?;
        bounds.push((lower, upper.map(|upper| typer.integer(upper)).transpose()?));
    }
    let target = typer.expr(target)?;
    if matches!(target.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. }) {
        return point(typer, pointer, bounds, None);
    }
    let extends = match (&pointer.ty, &target.ty) {
        (Type::Record(own), Type::Record(given)) => typer.unit.lineage(*given).any(|it| it == *own),
        _ => false,
    };
    if !same_element(&pointer.ty, &target.ty) && !extends {
        return Err(unsupported(
            target.span,
            "in device code, a pointer and its target must have the same declared type",
        )
        .help("declare the pointer with its target's type"));
    }
    point(typer, pointer, bounds, Some(target))
}

fn point(
    typer: &mut Typer,
    pointer: Expr,
    bounds: Vec<(Expr, Option<Expr>)>,
    target: Option<Expr>,
) -> Result<StmtKind> {
    let span = pointer.span;
    if pointer.ty == Type::IDENTITY {
        typer.check_procedure_pointer(&pointer)?;
        return Ok(StmtKind::Assign {
            target: pointer,
            value: target.unwrap_or(no_identity(span)),
        });
    }
    if let Some(target) = &target {
        typer.defines(target);
        typer.note_new_target(&pointer)?;
    }
    let retyping = typer.retyping(&pointer, target.as_ref())?;
    let pointing = StmtKind::PointTo { pointer, bounds, target };
    Ok(match retyping {
        Some(first) => StmtKind::Block(vec![first, Stmt::new(pointing, span)]),
        None => pointing,
    })
}

pub(super) fn nullify(typer: &mut Typer, pointers: &[ast::Argument]) -> Result<StmtKind> {
    let nullified = pointers.iter().filter_map(ast::Argument::as_expr).map(|written| {
        let pointer = defined_variable(typer, written)?;
        Ok(Stmt::new(point(typer, pointer, Vec::new(), None)?, written.span))
    });
    nullified.collect::<Result<_>>().map(StmtKind::Block)
}
