//! Declares the local variables of a procedure or a `block`.

use rex_ir::directives::Leaf;
use rex_ir::{Indirection, Span, Stmt, StmtKind, Storage, SymbolId};

use crate::ast::{self, SpecKind};
use crate::error::{Result, unsupported};
use crate::resolve::expressions::Typer;
use crate::resolve::names::EntityId;

/// Puts before `body` a declaration for each variable of the current scope that it uses.
pub(super) fn with_declarations(
    typer: &mut Typer,
    specification: &[ast::Spec],
    body: Vec<Stmt>,
) -> Vec<Stmt> {
    check_specification(typer, specification);
    let is_local = |entity: EntityId, symbol: SymbolId| {
        typer.names[entity].scope == typer.scope
            && typer.names[typer.scope].result != Some(entity)
            && typer.unit[symbol].storage == Storage::Automatic
    };
    let mut locals: Vec<_> = typer
        .frame
        .symbols
        .iter()
        .map(|(a, b)| (*a, *b))
        .filter(|(a, b)| is_local(*a, *b))
        .collect();
    locals.sort();
    let declarations = locals.into_iter().filter_map(|(entity, symbol)| {
        let declaration = local_declaration(typer, entity, symbol);
        typer.log.recover(declaration).flatten()
    });
    let body = declarations.collect::<Vec<_>>().into_iter().chain(body).collect();
    super::finalization::at_exits(typer, body)
}

/// A saved variable needs none: it is a global if it changes, and a constant if not.
fn local_declaration(typer: &mut Typer, entity: EntityId, id: SymbolId) -> Result<Option<Stmt>> {
    let symbol = typer.unit[id].clone();
    typer.check_local(&symbol)?;
    let is_automatic = symbol.ty.size(&typer.unit.records).is_none();
    let is_saved =
        typer.names.object(entity).is_some_and(|object| typer.names.is_saved(typer.scope, object));
    if is_saved && !is_automatic && typer.frame.written.contains(&id) {
        typer.unit.symbols[id.index()].storage = Storage::Global(typer.saved_local(entity)?);
        return Ok(None);
    }
    let initializer = typer.initial_value(entity, &symbol.ty)?;
    if let (Some(value), Indirection::Direct) = (&initializer, symbol.indirection) {
        typer.unit.symbols[id.index()].storage = Storage::Constant(Box::new(value.clone()));
        return Ok(None);
    }
    Ok(Some(Stmt::new(StmtKind::Declare { symbol: id, initializer, constant: false }, symbol.span)))
}

/// Reports the directives among the declarations of device code that rex cannot honour.
fn check_specification(typer: &mut Typer, specification: &[ast::Spec]) {
    for spec in specification {
        match &spec.kind {
            SpecKind::BadDirective(bad) => typer.log.report_all(&bad.errors),
            SpecKind::Directive(construct) if construct.directive.has_leaf(Leaf::Allocate) => {
                typer.log.report(allocate_refused(construct.directive.span));
            }
            _ => {}
        }
    }
}

fn allocate_refused(span: Span) -> rex_ir::Diagnostic {
    unsupported(span, "the `allocate` directive cannot be used in device code")
        .help("use an `allocate` clause")
}
