//! `flag == .false.`, which NVIDIA's compiler takes and the host compilers do not. Codes have it
//! under `#ifdef _OPENACC`, where no other compiler has looked.

use rex_ir::{Span, Type};

use crate::ast::{self, ExprKind, Operator, ProgramUnit, mentions};
use crate::resolve::expressions::{Manner, Typer};
use crate::resolve::statements::procedure_body;

/// The longest operator with a blank on each side. A longer gap may hold a continuation.
const LONGEST_GAP: u32 = " .eq. ".len() as u32;

/// The text that gives such comparisons a standard form, and leaves what follows in its columns.
pub fn standard_comparisons(of: &Typer) -> Vec<(Span, String)> {
    let (mut typer, mut replaced) = (Typer::new(of.program, of.file, procedure_body), Vec::new());
    typer.unit.descriptors = of.unit.descriptors;
    for unit in &of.program.file(of.file).units {
        in_unit(&mut typer, &mut vec![unit], &mut replaced);
    }
    replaced
}

fn in_unit<'p>(
    typer: &mut Typer<'p>,
    path: &mut Vec<&'p ProgramUnit>,
    replaced: &mut Vec<(Span, String)>,
) {
    let Some(&unit) = path.last() else { return };
    let mut has_any = false;
    ast::walk(&unit.body, &mut |stmt| has_any |= !mentions::against_truth(&stmt.kind).is_empty());
    if has_any && let Ok(scope) = typer.names.scope_at(typer.file, path) {
        typer.in_scope(scope, |typer| in_block(typer, &unit.body, replaced));
    }
    for inner in &unit.contains {
        path.push(inner);
        in_unit(typer, path, replaced);
        path.pop();
    }
}

fn in_block<'p>(typer: &mut Typer<'p>, body: &'p [ast::Stmt], replaced: &mut Vec<(Span, String)>) {
    for stmt in body {
        for operation in mentions::against_truth(&stmt.kind) {
            replaced.extend(restated(typer, operation).into_iter().flatten());
        }
        for (scope, body) in typer.names.scoped_bodies(typer.scope, stmt) {
            typer.in_scope(scope, |typer| in_block(typer, body, replaced));
        }
    }
}

fn restated(typer: &mut Typer, operation: &ast::Expr) -> Option<[(Span, String); 2]> {
    let ExprKind::Binary { operator, left, right } = &operation.kind else { return None };
    let ExprKind::Logical { value, .. } = right.kind else { return None };
    let is_negation = match operator {
        Operator::Equal => !value,
        Operator::NotEqual => value,
        _ => return None,
    };
    let gap = right.span.start.checked_sub(left.span.end)?;
    if left.span.file != right.span.file || !(2..=LONGEST_GAP).contains(&gap) {
        return None;
    }
    // The operator may be a defined one, of a derived type.
    let operand = |typer: &mut Typer| typer.in_manner(Manner::Host, |typer| typer.expr(left));
    if !matches!(typer.inquire(typer.scope, operand).ok()?.ty.element(), Type::Logical { .. }) {
        return None;
    }
    let opening = if is_negation { "(.not." } else { "(" };
    let tail = Span { start: left.span.end, ..right.span };
    let width = tail.range().len().checked_sub(opening.len() + 1)? + 1;
    let head = Span { end: left.span.start, ..left.span };
    Some([(head, opening.into()), (tail, format!("{:width$}", ")"))])
}
