//! The variables of OpenACC's `declare` whose device storage comes and goes with the host's (OpenACC 3.3,
//! section 2.13.2).
//!
//! After each statement that may change an allocatable, a region tells the runtime what storage the
//! variable has now. A pointer's target may have other names, so it is entered and exited by its address.

use rex_ir::directives::{self, Arguments, Clause, ClauseKind, Directive, Leaf, Position, syntax};
use rex_ir::{Construct, Diagnostic, Indirection, Placement, Span, Warning};

use crate::ast::{self, Attribute, ExprKind, Name, ProgramUnit, StmtKind};
use crate::error::unsupported;
use crate::resolve::directives::{Side, resolve_directive};
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityId, EntityKind, Names, ScopeId};

/// A variable whose storage a statement may change.
pub(super) struct Change {
    pub name: Name,
    pub kind: Kind,
    /// Where the region's code can stand, and whether it belongs to the statement before that.
    pub place: Option<(Span, bool)>,
}

pub(super) enum Kind {
    /// With its name in the whole program.
    Variable(String),
    NewTarget,
    /// With the condition of its `if` statement.
    OldTarget(Option<String>),
    /// The same, for one of the [`super::leftovers`].
    Leftover(Option<String>),
}

/// Whether the last unit of a path has a statement with [`changes`].
pub(super) fn are_changed<'p>(typer: &mut Typer<'p>, path: &[&'p ProgramUnit]) -> bool {
    fn any<'p>(names: &mut Names<'p>, scope: ScopeId, body: &'p [ast::Stmt]) -> bool {
        body.iter().any(|stmt| {
            !changes(names, scope, stmt).is_empty()
                || names.scoped_bodies(scope, stmt).iter().any(|it| any(names, it.0, it.1))
        })
    }
    let (scope, body) = (typer.names.scope_at(typer.file, path), path.last().map(|it| &it.body));
    scope.ok().zip(body).is_some_and(|(scope, body)| any(&mut typer.names, scope, body))
}

/// Whether a call may follow the statements inside this one.
pub(super) fn has_room_inside(stmt: &ast::Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Construct(it) => {
            !it.directive.is_atomic() && !it.directive.has_leaf(Leaf::Workshare)
        }
        StmtKind::Where(_) | StmtKind::Forall { .. } => false,
        _ => guarded(stmt).is_none(),
    }
}

/// The condition and the action of an `if` statement.
pub(super) fn guarded(stmt: &ast::Stmt) -> Option<(&ast::Expr, &ast::Stmt)> {
    let StmtKind::If(branches) = &stmt.kind else { return None };
    let [ast::Branch { condition: Some(condition), body }] = &branches[..] else { return None };
    body.first().filter(|it| stmt.span.contains(it.span)).map(|it| (condition, it))
}

/// Regions that trail one statement run from the last to the first. So the target of `move_alloc` takes
/// over the device storage before its source would free it.
pub(super) fn changes(names: &mut Names, scope: ScopeId, stmt: &ast::Stmt) -> Vec<Change> {
    let (condition, action) = guarded(stmt).map_or((None, stmt), |it| (Some(it.0), it.1));
    let objects = |all: &[ast::Argument]| {
        let listed =
            all.iter().filter(|it| it.keyword.is_none()).filter_map(ast::Argument::as_expr);
        Vec::from_iter(listed.filter_map(|it| match &it.kind {
            ExprKind::Apply { base, .. } => base.as_name().cloned(),
            _ => it.as_name().cloned(),
        }))
    };
    let candidates = match &action.kind {
        StmtKind::Allocate { arguments, .. } | StmtKind::Deallocate(arguments) => {
            objects(arguments)
        }
        StmtKind::Assign { target, .. } => Vec::from_iter(target.as_name().cloned()),
        StmtKind::Call { arguments, .. } => {
            arguments.iter().filter_map(|it| it.as_expr()?.as_name().cloned()).collect()
        }
        _ => Vec::new(),
    };
    let after = stmt.closing.map(|it| (it, true));
    let change = |name: Name| {
        let entity = *names.lookup(scope, &name).ok()?.first()?;
        let object = names.object(entity).filter(|it| it.is_resident)?;
        let (kind, place) = match (object.indirection(), &action.kind) {
            (Indirection::Pointer, StmtKind::Allocate { .. }) => {
                (Kind::NewTarget, after.filter(|_| condition.is_none()))
            }
            (Indirection::Pointer, StmtKind::Deallocate(_)) => {
                let before =
                    stmt.opening.filter(|_| stmt.label.is_none()).map(|it| (it.span, false));
                (Kind::OldTarget(condition.map(ToString::to_string)), before)
            }
            (Indirection::Allocatable, StmtKind::Assign { value, .. })
                if object.dimensions.is_some() && is_literal(value) =>
            {
                return None;
            }
            (Indirection::Allocatable, StmtKind::Call { procedure, .. })
                if !may_allocate(names, scope, procedure) =>
            {
                return None;
            }
            (Indirection::Allocatable, _) => (Kind::Variable(full_name(names, entity)), after),
            _ => return None,
        };
        Some(Change { name, kind, place })
    };
    candidates.into_iter().filter_map(change).collect()
}

/// The warning for a `move_alloc` that takes a variable's storage to one that has none on the device.
pub(super) fn lost_by_move(
    names: &mut Names,
    scope: ScopeId,
    stmt: &ast::Stmt,
) -> Option<Diagnostic> {
    let action = guarded(stmt).map_or(stmt, |it| it.1);
    let StmtKind::Call { procedure, arguments } = &action.kind else { return None };
    procedure.as_name().filter(|it| it.key == "move_alloc")?;
    let [only] = &changes(names, scope, stmt)[..] else { return None };
    let from = arguments.iter().find(|it| it.keyword.as_ref().is_none_or(|it| it.key == "from"))?;
    let message =
        format!("this frees the device copy of `{}`, with any values that only it has", only.name);
    let warning = Diagnostic::warning(Warning::LostDeviceCopy, only.name.span, message);
    (from.as_expr()?.as_name()?.key == only.name.key)
        .then(|| warning.help("to move that copy too, list the other variable in `declare create`"))
}

fn is_literal(value: &ast::Expr) -> bool {
    match &value.kind {
        ExprKind::Unary { operand, .. } => is_literal(operand),
        kind => matches!(
            kind,
            ExprKind::Integer { .. } | ExprKind::Real { .. } | ExprKind::Logical { .. }
        ),
    }
}

/// Whether a procedure may have an allocatable argument.
fn may_allocate(names: &mut Names, scope: ScopeId, procedure: &ast::Expr) -> bool {
    let Some(name) = procedure.as_name().filter(|it| it.key != "move_alloc") else { return true };
    names.lookup(scope, name).unwrap_or_default().into_iter().any(|entity| {
        let Ok(inner) = names.procedure_scope(entity) else {
            return matches!(names[entity].kind, EntityKind::Generic(_))
                || names.object(entity).is_some_and(|it| it.ty.is_some());
        };
        let mut dummies = names[inner].dummies.iter().filter_map(|it| names.object(*it));
        dummies.any(|it| it.has(&Attribute::Allocatable))
    })
}

fn full_name(names: &Names, entity: EntityId) -> String {
    let owners = names.chain(names[entity].scope).into_iter().rev().filter_map(|it| names[it].unit);
    Vec::from_iter(owners.map(|it| &it.name).chain([&names[entity].name]).map(|it| &*it.key))
        .join("%")
}

/// The variables of a `declare` outside a module, each with whether it outlives the region.
fn declared(names: &Names, scope: ScopeId, region: &ast::Construct) -> Vec<(EntityId, Span, bool)> {
    let items = region.directive.clauses.iter().flat_map(Clause::items);
    let listed =
        items.flat_map(|item| names.listed(scope, item).into_iter().map(|it| (it, item.span)));
    let described = listed.filter_map(|(entity, span)| {
        let object = names.object(entity).filter(|it| it.is_resident && !it.is_constant())?;
        Some((entity, span, object.common.is_some() || names.is_saved(scope, object)))
    });
    described.collect()
}

/// The saved variables and common blocks of a procedure's `declare`, which keep their device values
/// from call to call.
pub(super) fn lasting(names: &mut Names, scope: ScopeId, region: &ast::Construct) -> Vec<Change> {
    let whole = region.placement.whole;
    let place = Some((Span { end: whole.start, ..whole }, false));
    let mut all = declared(names, scope, region);
    all.retain(|&(entity, _, is_static)| {
        is_static
            && !names[scope].is_main_program()
            && names.object(entity).is_some_and(|it| {
                it.indirection() == Indirection::Direct && it.declare_target.is_none()
            })
    });
    let change = |(entity, span, _): (EntityId, _, _)| {
        let name = Name::new(names[entity].name.text(), span);
        Change { name, kind: Kind::Variable(full_name(names, entity)), place }
    };
    all.into_iter().map(change).collect()
}

/// Makes the region of a `declare` free its local allocatables, and count in internal procedures.
pub(super) fn adopt(typer: &Typer, written: &ast::Construct, region: &mut Construct) {
    let names = &typer.names;
    for (entity, _, is_static) in declared(names, typer.scope, written) {
        if !is_static && names.object(entity).is_some_and(|it| it.has(&Attribute::Allocatable)) {
            region
                .directive
                .arguments
                .main
                .push(directives::Argument::Name(full_name(names, entity)));
        }
    }
    let own = region.placement.whole;
    let last = names[typer.scope].unit.and_then(|unit| unit.contains.last());
    let last = last.and_then(|it| typer.unit.host_text.seen_from(own.file, it.span));
    region.placement.scope = last.map(|it| own.to(it));
}

impl Change {
    /// Errors are recorded, and give `None`.
    pub fn construct(&self, typer: &mut Typer) -> Option<Construct> {
        use directives::Argument;
        let (name, span) = (&self.name, self.name.span);
        let place = self.place.ok_or_else(|| {
            let message =
                format!("rex cannot make the device copy of `{name}` follow this statement");
            unsupported(span, message)
                .help("write it outside any macro, with no label or condition")
        });
        let (whole, is_trailing) = typer.log.recover(place)?;
        let only = |it| Arguments { main: vec![it], ..Arguments::default() };
        let clause = |kind, argument| Clause { kind, span, arguments: only(argument) };
        let spelled = |kind, text: &str| syntax::Expr { kind, span, text: text.to_owned() };
        let item = Argument::Item(spelled(syntax::ExprKind::Name(name.key.clone()), name.text()));
        let mut directive = Directive {
            span,
            position: Position::Plain,
            leaves: vec![Leaf::AccEnterData],
            arguments: Arguments::default(),
            clauses: vec![clause(ClauseKind::DeviceResident, item)],
        };
        if matches!(self.kind, Kind::Leftover(_)) {
            let arguments = Arguments::default();
            directive.clauses[0].kind = ClauseKind::Delete;
            directive.clauses.push(Clause { kind: ClauseKind::Finalize, span, arguments });
        }
        match &self.kind {
            Kind::Variable(full) => directive.arguments = only(Argument::Name(full.clone())),
            Kind::NewTarget => {}
            Kind::OldTarget(condition) | Kind::Leftover(condition) => {
                let test = condition
                    .as_ref()
                    .map(|it| Argument::Expr(spelled(syntax::ExprKind::Other, it)));
                directive.leaves = vec![Leaf::AccExitData];
                directive.clauses.extend(test.map(|it| clause(ClauseKind::If, it)));
            }
        }
        Some(Construct {
            directive: resolve_directive(typer, &directive, Side::Host)?,
            placement: Placement { whole, is_trailing, ..Placement::default() },
            body: Vec::new(),
            atomic: None,
        })
    }
}
