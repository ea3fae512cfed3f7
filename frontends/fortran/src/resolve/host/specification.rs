//! What the specification parts of host code declare for the device.

use rex_ir::Span;
use rex_ir::directives::{ClauseKind, Leaf, Standard};

use crate::ast::mentions::function_form;
use crate::ast::{self, ProgramUnit, SpecKind};
use crate::error::unsupported;
use crate::resolve::expressions::Typer;
use crate::resolve::statements::note_hidden_intrinsics;

/// Takes the directives that are rex's business away from the host compiler.
pub(super) fn host_specification(typer: &mut Typer, specification: &[ast::Spec]) {
    for spec in specification {
        match &spec.kind {
            SpecKind::Interface(interface) => interface
                .bodies
                .iter()
                .for_each(|body| host_specification(typer, &body.specification)),
            SpecKind::BadDirective(bad) if bad.device => typer.log.report_all(&bad.errors),
            SpecKind::Directive(construct) if declares_for_device(spec) => {
                typer.log.report_all(&construct.errors);
                if construct.directive.standard() == Standard::OpenMp {
                    withdraw(typer, construct);
                }
            }
            _ => {}
        }
    }
}

/// The default memory order also governs the host's `atomic` constructs, so it stays.
fn withdraw(typer: &mut Typer, construct: &ast::Construct) {
    let (directive, spans) = (&construct.directive, &construct.placement.directive);
    let is_order = |kind| kind == ClauseKind::AtomicDefaultMemOrder;
    match directive.clauses.iter().filter(|clause| is_order(clause.kind)).count() {
        0 => typer.unit.removed.extend(spans),
        count if count == directive.clauses.len() => {}
        _ => typer.log.report(unsupported(
            directive.span,
            "`atomic_default_mem_order` needs a `requires` directive of its own",
        )),
    }
}

/// Defines the current scope's `declare target` variables, for this file and for others. One
/// that cannot be modelled is reported where device code uses it.
pub(super) fn export_globals(typer: &mut Typer) {
    let mut entities: Vec<_> = typer.names[typer.scope].names.values().flatten().copied().collect();
    entities.sort();
    for entity in entities {
        let name = typer.names[entity].name.clone();
        if typer
            .names
            .object(entity)
            .is_some_and(|object| typer.names.is_saved(typer.scope, object))
            && typer.global(entity, &name).is_err()
        {
            typer.program.need_missed();
        }
    }
}

/// Has the file's modules tell where those of their variables are that regions cannot name.
pub fn add_locators(typer: &mut Typer) {
    for unit in &typer.program.file(typer.file).units {
        let scope = typer.add_locators(unit);
        if let Some(scope) = typer.log.recover(scope).flatten() {
            typer.in_scope(scope, |typer| note_hidden_intrinsics(typer, unit.span));
        }
    }
}

/// Reports what a module's `declare` directives cannot give a device copy.
pub(super) fn check_declared(typer: &mut Typer) {
    let directives = typer.names[typer.scope].directives.clone();
    let declares = directives.iter().filter(|it| it.directive.has_leaf(Leaf::AccDeclare));
    for clause in declares.flat_map(|it| &it.directive.clauses) {
        if matches!(clause.kind, ClauseKind::Present | ClauseKind::Deviceptr) {
            let error =
                unsupported(clause.span, "this clause cannot stand in a module's `declare`");
            typer.log.report(error.help("use `create`, `copyin`, `device_resident` or `link`"));
        }
        for item in clause
            .items()
            .filter(|it| typer.names.listed(typer.scope, it).is_empty())
            .collect::<Vec<_>>()
        {
            let found = typer.names.lookup(typer.scope, &ast::Name::new(&item.text, item.span));
            let mut objects = found.iter().flatten().filter_map(|it| typer.names.object(*it));
            if !objects.any(|it| it.is_constant() || it.declare_target.is_some()) {
                let message =
                    format!("`{}` is not a whole variable that this module declares", item.text);
                let error = unsupported(item.span, message);
                typer.log.report(error.help("list the variable in the module that declares it"));
            }
        }
    }
}

/// Starting late is harmless, and starting among statement functions does not compile, so
/// whatever may be one counts as one.
pub(super) fn program_start<'p>(typer: &mut Typer<'p>, program: &'p ProgramUnit) -> Option<Span> {
    let leading = program.body.iter().map_while(function_form);
    let is_array = |typer: &mut Typer<'p>, name| {
        let scope = typer.names.global_scope(typer.file, program).ok()?;
        let entity = *typer.names.lookup(scope, name).ok()?.first()?;
        typer.names.object(entity)?.dimensions
    };
    program
        .execution_start(leading.take_while(|(name, ..)| is_array(typer, name).is_none()).count())
}

pub(super) fn declares_for_device(spec: &ast::Spec) -> bool {
    let SpecKind::Directive(construct) = &spec.kind else { return false };
    matches!(
        construct.directive.leaves[..],
        [Leaf::DeclareTarget
            | Leaf::DeclareMapper
            | Leaf::Requires
            | Leaf::AccDeclare
            | Leaf::AccRoutine]
    )
}
