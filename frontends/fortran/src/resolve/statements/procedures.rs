//! The body of a procedure that device code calls.

use rex_ir::directives::{Arguments, Clause, ClauseKind, Directive, Leaf, Position};
use rex_ir::{Construct, ProcedureId, Stmt, StmtKind, visit};

use super::locals::with_declarations;
use super::{Statements, checked, note_hidden_intrinsics, note_host_copies};
use crate::ast;
use crate::error::Result;
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityId, EntityKind};
use crate::typing::operators::filling;

/// Types it in the current frame, which is its own. Errors are recorded.
pub fn procedure_body(typer: &mut Typer, procedure: EntityId, id: ProcedureId) -> Vec<Stmt> {
    typer.frame.is_ending = typer.fates.is_last_form(procedure);
    let omissions = typer.fates.omissions;
    let body = procedure_code(typer, procedure, id);
    typer.fates.incomplete.extend((typer.fates.omissions > omissions).then_some(procedure));
    let body = typer.log.recover(body).unwrap_or_default();
    typer.note_pointee_views();
    note_host_copies(typer, &body);
    typer.check_polymorphic_arrays(&body);
    if visit::any_stmt(&body, &|stmt| matches!(stmt.kind, StmtKind::Construct(_))) {
        note_hidden_intrinsics(typer, typer.unit[id].span);
    }
    body
}

/// The `routine` directive that says which levels a procedure's `loop` constructs may use.
fn level(typer: &mut Typer, procedure: EntityId) -> Option<Stmt> {
    let is_level =
        |kind| matches!(kind, ClauseKind::Gang | ClauseKind::Worker | ClauseKind::Vector);
    let all = typer.names.routine_directives(procedure).into_iter().map(|it| &it.1.directive);
    let (span, level) =
        all.flat_map(|it| &it.clauses).find(|it| is_level(it.kind)).map(|it| (it.span, it.kind))?;
    let directive = Directive {
        span,
        position: Position::Plain,
        leaves: vec![Leaf::AccRoutine],
        arguments: Arguments::default(),
        clauses: vec![Clause { kind: level, span, arguments: Arguments::default() }],
    };
    let (placement, body) = Default::default();
    let construct = Construct { directive, placement, body, atomic: None };
    Some(Stmt::new(StmtKind::Construct(Box::new(construct)), span))
}

fn procedure_code(typer: &mut Typer, procedure: EntityId, id: ProcedureId) -> Result<Vec<Stmt>> {
    match (typer.names[procedure].kind.clone(), typer.unit[id].result) {
        (EntityKind::StatementFunction { value, .. }, Some(result)) => {
            let target = typer.reference(result, value.span);
            let value = filling(typer.expr(value)?, &target.ty)?;
            let span = value.span;
            Ok(vec![checked(Stmt::new(StmtKind::Assign { target, value }, span))?])
        }
        (EntityKind::Procedure(unit), _) => {
            let code = &unit.body[typer.names[typer.scope].statement_functions..];
            let mut has_loops = false;
            ast::walk(code, &mut |stmt| {
                has_loops |= matches!(&stmt.kind, ast::StmtKind::Construct(it) if it.directive.has_leaf(Leaf::AccLoop));
            });
            let mut body = Vec::from_iter(has_loops.then(|| level(typer, procedure)).flatten());
            body.extend(typer.renewals(&typer.unit[id].arguments.clone())?);
            body.extend(Statements::new(typer).jump_scope(code, |this| this.block(code)));
            Ok(with_declarations(typer, &unit.specification, body))
        }
        _ => Ok(Vec::new()),
    }
}
