//! A `do concurrent` of host code as a kernel, with a clause for each locality that it states.

use rex_ir::directives::{
    Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Leaf, Position,
};
use rex_ir::{Construct, Expr, Placement, Span, Stmt, Type};

use crate::ast::{self, Locality, Name};
use crate::error::{Result, unsupported};
use crate::resolve::expressions::{Manner, Typer};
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
        body: vec![checked(Stmt::new(nest(indices, mask, body, &[], span), span))?],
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

fn new_clause(
    kind: ClauseKind,
    before: Vec<Argument<Expr>>,
    main: Vec<Argument<Expr>>,
    span: Span,
) -> Clause<Expr> {
    Clause { kind, span, arguments: Arguments { before, main, after: Vec::new() } }
}
