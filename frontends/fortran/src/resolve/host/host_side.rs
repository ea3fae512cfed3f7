//! The device code of a file that the host compiler reads too, and may not understand.
//!
//! A kernel gets its own copy of each procedure, so a file's unit lacks those that only other files
//! call. They are resolved here, into a unit that no device code is printed from.

use std::collections::HashSet;

use rex_ir::directives::Standard;
use rex_ir::{ConcurrentLoop, Indirection, Local, Symbol, Unit};

use crate::ast::{self, DoKind, Locality, Name, ProgramUnit, StmtKind};
use crate::resolve::expressions::Typer;
use crate::resolve::names::EntityKind;
use crate::resolve::statements::procedure_body;

/// What a statement is part of.
#[derive(Clone, Copy, PartialEq)]
enum Code {
    Host,
    /// Host code whose outermost `do concurrent` loops are kernels.
    Offloading,
    Device,
}

/// See [`Unit::host_side`]. The file's own kernels must have been resolved.
pub fn host_side(typer: &Typer) -> Option<Box<Unit>> {
    let called = typer.instances.procedures().filter_map(|it| match typer.names[it].kind {
        EntityKind::Procedure(unit) => Some(std::ptr::from_ref(unit)),
        _ => None,
    });
    let (called, mut side) =
        (called.collect(), Typer::new(typer.program, typer.file, procedure_body));
    side.unit.language = typer.unit.language;
    side.unit.descriptors = typer.unit.descriptors;
    for unit in &typer.program.file(typer.file).units {
        survey_unit(&mut side, &mut vec![unit], &called);
    }
    let unit = side.unit;
    (!unit.host_procedures.is_empty() || !unit.concurrent_loops.is_empty()).then(|| Box::new(unit))
}

fn survey_unit<'p>(
    typer: &mut Typer<'p>,
    path: &mut Vec<&'p ProgramUnit>,
    called: &HashSet<*const ProgramUnit>,
) {
    let Some(&unit) = path.last() else { return };
    let (mut has_directives, mut has_loops) = (false, false);
    ast::walk(&unit.body, &mut |stmt| {
        has_directives |= matches!(&stmt.kind, StmtKind::Construct(it)
            if it.directive.standard() == Standard::OpenMp && !it.is_host_only);
        has_loops |= restated(stmt).is_some();
    });
    let is_called = called.contains(&std::ptr::from_ref(unit)) || unit.is_for_device();
    if (has_loops || (has_directives && is_called))
        && let Ok(scope) = typer.names.scope_at(typer.file, path)
    {
        let offloads = typer.program.settings(typer.file).offload_do_concurrent;
        let may_be_called =
            path.iter().any(|it| it.is_pure()) && (offloads || typer.program.computes());
        let code = match () {
            () if offloads && !may_be_called => Code::Offloading,
            () if is_called || may_be_called => Code::Device,
            () => Code::Host,
        };
        typer.in_scope(scope, |typer| survey_block(typer, &unit.body, code));
        if has_directives && is_called {
            let entity = typer.names.add_unlisted(scope, &unit.name, EntityKind::Procedure(unit));
            let errors = typer.log.count();
            // One that no device can run is left as it is.
            let instance = typer.instantiate(entity, Vec::new(), &unit.name).ok();
            let instance = instance.filter(|_| typer.log.first_error(errors).is_none());
            typer.unit.host_procedures.extend(instance.map(|it| it.id));
        }
    }
    for inner in &unit.contains {
        path.push(inner);
        survey_unit(typer, path, called);
        path.pop();
    }
}

fn survey_block<'p>(typer: &mut Typer<'p>, body: &'p [ast::Stmt], code: Code) {
    for stmt in body {
        if let Some((each, header)) = restated(stmt).filter(|_| code != Code::Host) {
            let found = concurrent_loop(typer, stmt, each, header, code == Code::Offloading);
            typer.unit.concurrent_loops.extend(found);
        }
        let is_kernel = match &stmt.kind {
            StmtKind::Construct(construct) => construct.directive.computes(),
            StmtKind::Do(each) => {
                code == Code::Offloading && matches!(each.kind, DoKind::Concurrent(_))
            }
            _ => false,
        };
        let code = if is_kernel { Code::Device } else { code };
        for (scope, body) in typer.names.scoped_bodies(typer.scope, stmt) {
            typer.in_scope(scope, |typer| survey_block(typer, body, code));
        }
    }
}

/// A kernel's own locality is in its clauses, which its fallback honours.
fn concurrent_loop(
    typer: &mut Typer,
    stmt: &ast::Stmt,
    each: &ast::Do,
    header: &ast::Concurrent,
    is_kernel: bool,
) -> Option<ConcurrentLoop> {
    let mut locals = Vec::new();
    for control in header.controls.iter().filter(|_| header.ty.is_some()) {
        let scope = typer.names.nested(typer.scope);
        let symbol = typer.bind_index(scope, &control.variable, header.ty.as_ref()).ok()?;
        locals.push(Local { symbol, is_initialized: false });
    }
    for locality in header.locality.iter().filter(|_| !is_kernel) {
        let (Locality::Local(names) | Locality::LocalInit(names)) = locality else { continue };
        for name in names {
            locals.push(local_copy(typer, name, matches!(locality, Locality::LocalInit(_)))?);
        }
    }
    let lines = each.lines.clone()?;
    let whole = each.whole.or(lines.first().copied().filter(|_| locals.is_empty()))?;
    Some(ConcurrentLoop { lines, label: stmt.label, plain: each.plain.clone(), whole, locals })
}

/// `None` if no declaration could spell its type.
fn local_copy(typer: &mut Typer, name: &Name, is_initialized: bool) -> Option<Local> {
    let outside = typer.inquire(typer.scope, |typer| typer.name(name)).ok()?.as_variable()?;
    let outside = &typer.unit[outside];
    let symbol = Symbol { name: name.text().to_owned(), ..outside.clone() };
    let sized = match symbol.indirection {
        Indirection::Pointer => symbol.ty.element(),
        _ => &symbol.ty,
    };
    sized.size(&typer.unit.records).filter(|_| !symbol.attributes.polymorphic)?;
    Some(Local { symbol: typer.unit.add_symbol(symbol), is_initialized })
}

/// A `do concurrent` with a type or a locality, or with a label that a launch must not hide.
fn restated(stmt: &ast::Stmt) -> Option<(&ast::Do, &ast::Concurrent)> {
    let StmtKind::Do(each) = &stmt.kind else { return None };
    let DoKind::Concurrent(header) = &each.kind else { return None };
    (header.ty.is_some() || !header.locality.is_empty() || stmt.label.is_some())
        .then_some((each, header))
}
