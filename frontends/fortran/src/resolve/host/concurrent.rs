//! A `do concurrent` of host code as a kernel, with the clauses that its locality implies.

use std::collections::HashSet;

use rex_ir::omp::{Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Leaf, Position};
use rex_ir::{Construct, Expr, Indirection, Placement, Span, Stmt, Type};

use super::locality::Implied;
use super::{liveness, locality};
use crate::ast::{self, Locality, Name};
use crate::error::{Result, unsupported};
use crate::resolve::expressions::{Manner, Typer};
use crate::resolve::names::EntityId;
use crate::resolve::statements::{ConcurrentNest, Statements, checked, nest};

/// The `target teams loop` construct that a loop of host code stands for.
pub(super) fn offloaded_concurrent<'p>(
    typer: &mut Typer<'p>,
    stmt: &'p ast::Stmt,
    each: &'p ast::Do,
    header: &ast::Concurrent,
) -> Result<Construct> {
    let span = stmt.span;
    let whole = each.whole.ok_or_else(|| {
        unsupported(span, "rex cannot insert a launch around this loop")
            .help("put the loop on lines of its own, outside any macro")
    })?;
    typer.frame.constructs = vec![Leaf::Target, Leaf::Teams, Leaf::Loop];
    let ConcurrentNest { indices, mask, body } =
        Statements::new(typer).kernel_concurrent(stmt, each, header)?;
    let count = Argument::Expr(Expr::integer(indices.len() as i128, Type::INT, span));
    let mut clauses = vec![new_clause(ClauseKind::Collapse, Vec::new(), vec![count], span)];
    for locality in &header.locality {
        clauses.extend(locality_clause(typer, locality, span)?);
    }
    let stated: HashSet<_> =
        clauses.iter().flat_map(Clause::items).filter_map(Expr::root).collect();
    let implied = locality::implied(&typer.unit, &body, &indices, mask.is_some());
    for (symbol, implied, defined) in implied {
        let entity = typer
            .frame
            .symbols
            .iter()
            .find(|(_, each)| **each == symbol)
            .map(|(entity, _)| *entity);
        if let Some(entity) =
            entity.filter(|entity| !typer.is_owned(*entity) && !stated.contains(&symbol))
        {
            clauses.extend(implied_clause(typer, stmt, entity, implied, defined)?);
        }
    }
    let leaves = typer.frame.constructs.clone();
    Ok(Construct {
        directive: Directive {
            span,
            position: Position::Plain,
            leaves,
            arguments: Arguments::default(),
            clauses,
        },
        placement: Placement { whole, ..Placement::default() },
        body: vec![checked(Stmt::new(nest(indices, mask, body, span), span))?],
        atomic: None,
    })
}

fn locality_clause(
    typer: &mut Typer,
    locality: &Locality,
    span: Span,
) -> Result<Option<Clause<Expr>>> {
    let (kind, before, names) = match locality {
        Locality::Local(names) => (ClauseKind::Private, None, names),
        Locality::LocalInit(names) => (ClauseKind::Firstprivate, None, names),
        Locality::Shared(names) => {
            (ClauseKind::Map, Some(Argument::Keyword(Keyword::Tofrom)), names)
        }
        Locality::Reduce(operator, names) => {
            (ClauseKind::Reduction, Some(Argument::Operator(operator.clone())), names)
        }
        Locality::DefaultNone => return Ok(None),
    };
    let mut items = Vec::new();
    for name in names {
        let item = listed(typer, name)?;
        let is_written = item.root().is_some_and(|root| typer.frame.written.contains(&root));
        if kind == ClauseKind::Firstprivate && is_written {
            return Err(unsupported(
                name.span,
                format!("an offloaded loop cannot change its `local_init` variable `{name}`"),
            )
            .help("make it `local`, and assign it at the start of the body"));
        }
        // A shared variable that is only read needs no more than the implicit rules give it.
        if kind != ClauseKind::Map || is_written {
            items.push(Argument::Item(item));
        }
    }
    Ok((!items.is_empty()).then(|| new_clause(kind, Vec::from_iter(before), items, span)))
}

fn listed(typer: &mut Typer, name: &Name) -> Result<Expr> {
    typer.in_manner(Manner::Spelled, |typer| typer.expr(&name.clone().into()))
}

/// `None` for a scalar temporary whose last value may be needed, which lowering sees to.
fn implied_clause(
    typer: &Typer,
    stmt: &ast::Stmt,
    entity: EntityId,
    implied: Implied,
    defined: Span,
) -> Result<Option<Clause<Expr>>> {
    let (symbol, span) = (typer.frame.symbols[&entity], stmt.span);
    let name = &typer.unit[symbol].name;
    let item = vec![Argument::Item(Expr {
        spelling: Some(name.clone()),
        ..typer.reference(symbol, span)
    })];
    let is_variable = typer.unit[symbol].indirection != Indirection::Pointer;
    let is_needed = || is_used_after(typer, stmt, entity);
    match implied {
        Implied::Result => Ok(Some(new_clause(
            ClauseKind::Map,
            vec![Argument::Keyword(Keyword::Tofrom)],
            item,
            span,
        ))),
        Implied::Temporary | Implied::ConditionalTemporary
            if typer.unit.is_plain_scalar(symbol) && is_needed() =>
        {
            Ok(None)
        }
        Implied::Temporary if is_variable => {
            Ok(Some(new_clause(ClauseKind::Private, Vec::new(), item, span)))
        }
        Implied::ConditionalTemporary if is_variable && !is_needed() => {
            Ok(Some(new_clause(ClauseKind::Private, Vec::new(), item, span)))
        }
        _ => Err(unsupported(
            defined,
            format!("rex cannot tell whether the iterations of this loop share `{name}`"),
        )
        .label(span, "the loop")
        .help(format!(
            "say what is meant, with `local({name})`, `shared({name})` or `reduce(+:{name})`"
        ))),
    }
}

/// Whether host code may read what the loop leaves in a variable.
fn is_used_after(typer: &Typer, stmt: &ast::Stmt, entity: EntityId) -> bool {
    let id = typer.names.enclosing_unit(typer.scope);
    let (scope, key) = (&typer.names[id], &typer.names[entity].name.key);
    let is_local = typer.names[entity].scope == id && scope.result != Some(entity);
    let (Some(unit), Some(object), true) = (scope.unit, typer.names.object(entity), is_local)
    else {
        return true;
    };
    let has_other_names = object.is_dummy
        || object.common.is_some()
        || object.equivalenced
        || object.has(&ast::Attribute::Target);
    let is_kept = !scope.is_main_program() && typer.names.is_saved(id, object);
    has_other_names || liveness::is_read_after(unit, stmt, key, is_kept)
}

fn new_clause(
    kind: ClauseKind,
    before: Vec<Argument<Expr>>,
    main: Vec<Argument<Expr>>,
    span: Span,
) -> Clause<Expr> {
    Clause { kind, span, arguments: Arguments { before, main, after: Vec::new() } }
}
