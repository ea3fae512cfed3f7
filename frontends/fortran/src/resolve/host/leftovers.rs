//! The local variables that a procedure enters on the device and does not exit.
//!
//! Their storage ends with the call. Codes get away with that where locals are static. On a stack, the
//! next variable at that address would seem to be present, with another's values. So each return exits
//! them.

use std::collections::BTreeMap;

use rex_ir::directives::{Leaf, Standard};
use rex_ir::host_flow::Setting;
use rex_ir::{Indirection, Span};

use super::residents::{Change, Kind, guarded};
use crate::ast::{self, Name, ProgramUnit, StmtKind, UnitKind, mentions};
use crate::resolve::expressions::Typer;
use crate::resolve::names::{Names, ScopeId};

/// The names that more of a unit's statements enter than exit.
pub(super) fn unbalanced(typer: &Typer, unit: &ProgramUnit) -> Vec<String> {
    let is_followed = typer.program.file(typer.file).followed.has(Standard::OpenAcc);
    if !is_followed
        || unit.kind == UnitKind::Program
        || typer.program.settings(typer.file).saves_locals
    {
        return Vec::new();
    }
    let mut counts = BTreeMap::<&str, i32>::new();
    ast::walk(&unit.body, &mut |stmt| {
        let (step, names) = match &stmt.kind {
            StmtKind::Construct(it) => {
                let has = |leaf| i32::from(it.directive.has_leaf(leaf));
                let items = it.directive.clauses.iter().flat_map(|clause| clause.items());
                let whole =
                    items.filter(|item| !item.text.contains('%')).filter_map(mentions::root);
                (has(Leaf::AccEnterData) - has(Leaf::AccExitData), Vec::from_iter(whole))
            }
            StmtKind::Call { procedure, arguments } => {
                let routine = procedure.as_name().and_then(|it| it.key.strip_prefix("acc_"));
                let has = |words: [&str; 2]| {
                    i32::from(routine.is_some_and(|it| words.iter().any(|word| it.contains(word))))
                };
                let first = arguments.first().and_then(ast::Argument::as_expr);
                let names = first.into_iter().flat_map(mentions::designated).map(|it| &*it.key);
                (has(["copyin", "create"]) - has(["copyout", "delete"]), names.collect())
            }
            _ => return,
        };
        names.into_iter().for_each(|name| *counts.entry(name).or_default() += step);
    });
    counts.into_iter().filter(|it| it.1 > 0).map(|it| it.0.to_owned()).collect()
}

/// Keeps those that are automatic variables of a scope.
pub(super) fn keep_locals(names: &Names, scope: ScopeId, keys: &mut Vec<String>) {
    keys.retain(|key| {
        let entity = names.own_object(scope, key).filter(|it| names[scope].result != Some(*it));
        entity.and_then(|it| names.object(it)).is_some_and(|it| {
            !(it.is_dummy || it.is_constant() || it.common.is_some() || names.is_saved(scope, it))
                && it.indirection() != Indirection::Pointer
        })
    });
}

/// `keys` are names in the procedure's scope, which a construct around the statement may hide.
pub(super) fn at_return(
    names: &mut Names,
    scope: ScopeId,
    stmt: &ast::Stmt,
    keys: &[String],
) -> Vec<Change> {
    let (condition, action) = guarded(stmt).map_or((None, stmt), |it| (Some(it.0), it.1));
    // The condition is evaluated twice.
    let is_plain = mentions::applications(&stmt.kind).is_empty() && stmt.label.is_none();
    let Some(opening) =
        stmt.opening.filter(|_| is_plain && matches!(action.kind, StmtKind::Return(_)))
    else {
        return Vec::new();
    };
    let unit = names.enclosing_unit(scope);
    let visible = keys.iter().filter(|key| {
        let found = names.lookup(scope, &Name::new(key, stmt.span));
        found.is_ok_and(|found| found.first().copied() == names.own_object(unit, key))
    });
    visible.map(|key| exit(key, stmt.span, opening.span, condition)).collect()
}

pub(super) fn at_end(unit: &ProgramUnit, keys: &[String]) -> Vec<Change> {
    let Some((place, Setting::Free)) = unit.finish else { return Vec::new() };
    keys.iter().map(|key| exit(key, place, place, None)).collect()
}

fn exit(key: &str, span: Span, place: Span, condition: Option<&ast::Expr>) -> Change {
    let kind = Kind::Leftover(condition.map(ToString::to_string));
    Change { name: Name::new(key, span), kind, place: Some((place, false)) }
}
