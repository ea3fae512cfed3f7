//! The expressions and list items of directives.

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Evaluator, Role, syntax};
use rex_ir::{Expr, ExprKind, Indirection, Storage, Type};

use crate::ast::{self, Name};
use crate::error::{Result, invalid};
use crate::resolve::expressions::{Bounds, Manner, Typer, host_expr, private};
use crate::syntax::{parse_expression, parse_type_spec};
use crate::typing::fold::{Value, fold};

/// Where a directive stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

/// Errors are recorded, and give `None`.
pub fn resolve_directive(
    typer: &mut Typer,
    directive: &Directive<syntax::Expr>,
    side: Side,
) -> Option<Directive<Expr>> {
    let bare = Directive { clauses: Vec::new(), ..directive.clone() };
    let heading = bare.resolve(&mut |written, role| {
        let resolved =
            typer.in_manner(Manner::Spelled, |typer| clause_expr(typer, written, role, None));
        typer.log.recover(resolved)
    });
    let clauses: Vec<_> =
        directive.clauses.iter().map(|clause| resolve_clause(typer, clause, side)).collect();
    let mut clauses: Vec<_> = clauses.into_iter().collect::<Option<_>>()?;
    clauses.retain_mut(|clause| drop_constants(typer, clause));
    Some(Directive { clauses, ..heading? })
}

fn resolve_clause(
    typer: &mut Typer,
    clause: &Clause<syntax::Expr>,
    side: Side,
) -> Option<Clause<Expr>> {
    let expanded = without_common_blocks(typer, clause);
    let clause = typer.log.recover(expanded)?;
    let scope = typer.names.nested(typer.scope);
    for iterator in clause.iterators() {
        let variable = &iterator.variable;
        let ty = variable.ty.as_ref().map_or(Ok(typer.kinds().integer()), |text| {
            typer.type_spec(&parse_type_spec(text, variable.span)?, Bounds::Carried)
        });
        let (name, ty) = (Name::new(&variable.name, variable.span), typer.log.recover(ty)?);
        typer.bind(scope, &name, private(&name, ty));
    }
    let manner = if side == Side::Host && clause.kind.evaluator() != Evaluator::Device {
        Manner::Host
    } else {
        Manner::Spelled
    };
    let mut resolved = clause.resolve(&mut |written, role| {
        let resolved = typer.in_scope(scope, |typer| {
            typer.in_manner(manner, |typer| clause_expr(typer, written, role, Some(clause.kind)))
        });
        typer.log.recover(resolved)
    })?;
    if matches!(clause.kind, ClauseKind::Private | ClauseKind::Firstprivate) {
        let types = types_of_pointers(typer, &resolved);
        resolved.arguments.main.extend(typer.log.recover(types)?);
    }
    if clause.kind.writes_items() {
        resolved.items().for_each(|item| typer.defines(item));
    }
    Some(resolved)
}

/// A `class` pointer's copy has a type of its own.
fn types_of_pointers(typer: &mut Typer, clause: &Clause<Expr>) -> Result<Vec<Argument<Expr>>> {
    let is_one = |item: &&Expr| {
        typer.unit.is_polymorphic(item)
            && item
                .as_variable()
                .is_some_and(|it| typer.unit[it].indirection == Indirection::Pointer)
    };
    let pointers = Vec::from_iter(clause.items().filter(is_one));
    pointers.into_iter().map(|it| typer.identity(it).map(Argument::Item)).collect()
}

fn without_common_blocks(
    typer: &Typer,
    clause: &Clause<syntax::Expr>,
) -> Result<Clause<syntax::Expr>> {
    let mut expanded = clause.clone();
    expanded.arguments.main.clear();
    for argument in &clause.arguments.main {
        let Argument::Item(syntax::Expr {
            kind: syntax::ExprKind::CommonBlock(block), span, ..
        }) = argument
        else {
            expanded.arguments.main.push(argument.clone());
            continue;
        };
        for member in typer.names.common_members(typer.scope, &block.to_ascii_lowercase(), *span)? {
            let name = &typer.names[member].name;
            let kind = syntax::ExprKind::Name(name.key.clone());
            expanded.arguments.main.push(Argument::Item(syntax::Expr {
                kind,
                span: *span,
                text: name.text().to_owned(),
            }));
        }
    }
    Ok(expanded)
}

/// A named constant needs no sharing or mapping, and each launch passes a procedure variable. Gives whether the clause still has a job.
fn drop_constants(typer: &Typer, clause: &mut Clause<Expr>) -> bool {
    let had_items = clause.items().next().is_some();
    let moves = clause.kind.moves_items();
    clause.arguments.main.retain(|argument| match argument {
        Argument::Item(item) if item.ty == Type::IDENTITY && item.as_variable().is_some() => !moves,
        Argument::Item(item) => !item
            .root()
            .is_some_and(|root| matches!(typer.unit[root].storage, Storage::Constant(_))),
        _ => true,
    });
    !had_items || !clause.arguments.main.is_empty()
}

fn clause_expr(
    typer: &mut Typer,
    written: &syntax::Expr,
    role: Role,
    clause: Option<ClauseKind>,
) -> Result<Expr> {
    let mut text = written.text.clone();
    let typed = parse_expression(&written.text, written.span).and_then(|mut parsed| {
        if ask_pointers(typer, &mut parsed) {
            text = parsed.to_string();
        }
        clause_value(typer, &parsed, role)
    });
    let untyped = |ty| Ok(host_expr(text.clone(), ty, written.span));
    let mut typed = match (typed, role, clause) {
        (Ok(typed), Role::Value, _) => typed,
        (Ok(typed), Role::Item, _) if typed.root().is_some() => typed,
        // These only name things, and the host compiler checks them.
        (_, _, Some(ClauseKind::Depend | ClauseKind::Affinity | ClauseKind::UsesAllocators)) => {
            return untyped(Type::Opaque);
        }
        (_, Role::Value, Some(ClauseKind::If | ClauseKind::AccSelf))
            if typer.frame.manner == Manner::Host =>
        {
            return untyped(typer.kinds().logical());
        }
        (_, Role::Value, _) if typer.frame.manner == Manner::Host => {
            return untyped(typer.kinds().integer());
        }
        (Ok(_), ..) => {
            return Err(invalid(written.span, format!("`{}` is not a variable", written.text)));
        }
        (Err(error), ..) => return Err(error),
    };
    typed.span = written.span;
    // What stands for its device copy has to be declared with a rank.
    if clause.is_some_and(ClauseKind::gives_device_addresses) {
        typer.check_rank(&typed)?;
    }
    Ok(typed)
}

/// NVIDIA's compiler takes `allocated` of a pointer for `associated`, and no other compiler has
/// read the directives of a code that says so. Gives whether `condition` had one.
fn ask_pointers(typer: &mut Typer, condition: &mut ast::Expr) -> bool {
    match &mut condition.kind {
        ast::ExprKind::Paren(operand) | ast::ExprKind::Unary { operand, .. } => {
            ask_pointers(typer, operand)
        }
        ast::ExprKind::Binary { left, right, .. } => {
            ask_pointers(typer, left) | ask_pointers(typer, right)
        }
        ast::ExprKind::Apply { base, arguments } => {
            let (ast::ExprKind::Name(name), [argument]) = (&mut base.kind, &mut arguments[..])
            else {
                return false;
            };
            let asks = name.key == "allocated"
                && typer.names.lookup(typer.scope, name).unwrap_or_default().is_empty()
                && argument.as_expr().is_some_and(|it| is_pointer(typer, it));
            if asks {
                (*name, argument.keyword) = (Name::new("associated", name.span), None);
            }
            asks
        }
        _ => false,
    }
}

fn is_pointer(typer: &mut Typer, designator: &ast::Expr) -> bool {
    let indirection = match typer.expr(designator).map(|it| it.kind) {
        Ok(ExprKind::Variable(id)) => Some(typer.unit[id].indirection),
        Ok(ExprKind::Member { base, field }) => {
            typer.unit.field(&base, field).map(|it| it.indirection)
        }
        _ => None,
    };
    indirection == Some(Indirection::Pointer)
}

fn clause_value(typer: &mut Typer, parsed: &ast::Expr, role: Role) -> Result<Expr> {
    let typed = typer.expr(parsed)?;
    let kind = match fold(&typed, &typer.unit).filter(|_| role == Role::Value) {
        Some(Value::Integer(value)) => ExprKind::Integer(value),
        Some(Value::Logical(truth)) => ExprKind::Logical(truth),
        _ => return Ok(typed),
    };
    Ok(Expr { kind, ..typed })
}
