//! Where objects are finalized: at the ways out of their scope, and for `intent(out)`.

use rex_ir::{ExprKind, Indirection, Intent, Stmt, StmtKind, Storage, visit};

use crate::error::{Result, unsupported};
use crate::resolve::expressions::Typer;

/// Ends the variables that `body` declares wherever control leaves it.
pub(super) fn at_exits(typer: &mut Typer, mut body: Vec<Stmt>) -> Vec<Stmt> {
    let mut ending = Vec::new();
    for stmt in &body {
        if let StmtKind::Declare { symbol, .. } = stmt.kind
            && typer.unit[symbol].indirection != Indirection::Pointer
        {
            let calls = typer.finalization(&typer.reference(symbol, stmt.span));
            ending.extend(typer.log.recover(calls).into_iter().flatten());
        }
    }
    if !ending.is_empty() {
        let mut labels = Vec::new();
        visit::each_stmt(&body, &mut |stmt| {
            if let StmtKind::Label(name) = &stmt.kind {
                labels.push(name.clone());
            }
        });
        before_jumps(&mut body, &ending, &labels, false);
        body.extend(ending);
    }
    body
}

fn before_jumps(body: &mut Vec<Stmt>, ending: &[Stmt], labels: &[String], in_loop: bool) {
    for mut stmt in std::mem::take(body) {
        let leaves = match &stmt.kind {
            StmtKind::Return(_) => true,
            StmtKind::Goto(label) => !labels.contains(label),
            StmtKind::Break | StmtKind::Continue => !in_loop,
            _ => false,
        };
        body.extend(ending.iter().filter(|_| leaves).cloned());
        let in_loop = in_loop || matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::While { .. });
        stmt.blocks_mut().into_iter().for_each(|it| before_jumps(it, ending, labels, in_loop));
        body.push(stmt);
    }
}

/// Ends the `intent(out)` arguments of a call before it. Any other statement stays as it is.
pub(super) fn before_call(typer: &mut Typer, stmt: Stmt) -> Result<Stmt> {
    let StmtKind::Evaluate(call) = &stmt.kind else { return Ok(stmt) };
    let ExprKind::Call { procedure, arguments } = &call.kind else { return Ok(stmt) };
    let mut body = Vec::new();
    for (dummy, actual) in typer.unit[*procedure].arguments.clone().into_iter().zip(arguments) {
        let dummy = &typer.unit[dummy];
        let is_ended = dummy.storage == Storage::Argument(Intent::Out);
        let Some(actual) = actual.as_ref().filter(|it| is_ended && typer.is_finalizable(&it.ty))
        else {
            continue;
        };
        if dummy.ty.rank() != actual.ty.rank() {
            let message = "device code cannot finalize this argument, whose dummy has another rank";
            return Err(unsupported(actual.span, message).help("pass the elements one by one"));
        }
        body.extend(typer.finalization(actual)?);
    }
    if body.is_empty() {
        return Ok(stmt);
    }
    let span = stmt.span;
    body.push(stmt);
    Ok(Stmt::new(StmtKind::Block(body), span))
}
