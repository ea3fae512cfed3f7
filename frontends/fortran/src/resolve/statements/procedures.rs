//! The body of a procedure that device code calls.

use rex_ir::{ProcedureId, Stmt, StmtKind, visit};

use super::locals::with_declarations;
use super::{Statements, checked, note_hidden_intrinsics, note_host_copies};
use crate::error::Result;
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityId, EntityKind};
use crate::typing::operators::filling;

/// Types it in the current frame, which is its own. Errors are recorded.
pub fn procedure_body(typer: &mut Typer, procedure: EntityId, id: ProcedureId) -> Vec<Stmt> {
    let body = procedure_code(typer, procedure, id);
    let body = typer.log.recover(body).unwrap_or_default();
    note_host_copies(typer, &body);
    if visit::any_stmt(&body, &|stmt| matches!(stmt.kind, StmtKind::Construct(_))) {
        note_hidden_intrinsics(typer, typer.unit[id].span);
    }
    body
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
            let mut body = typer.renewals(&typer.unit[id].arguments.clone())?;
            body.extend(Statements::new(typer).jump_scope(code, |this| this.block(code)));
            Ok(with_declarations(typer, &unit.specification, body))
        }
        _ => Ok(Vec::new()),
    }
}
