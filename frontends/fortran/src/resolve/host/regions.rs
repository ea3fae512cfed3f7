//! Walks host code to find its device constructs, opening only the scopes around them.

use std::collections::HashMap;

use rex_ir::directives::Standard;
use rex_ir::{Construct, Diagnostic, EarlyReturn, RefusedRegion, Region, Span, Warning};

use super::concurrent::offloaded_concurrent;
use super::flow::Site;
use super::host_text::note_host_procedure;
use super::leftovers;
use super::residents::{self, Change};
use super::specification::{
    check_declared, declares_for_device, export_globals, host_specification, program_start,
};
use super::traps::{warn_of_idle_loops, warn_of_nominal_sizes};
use crate::ast::{self, DoKind, ProgramUnit, StmtKind, UnitKind, mentions};
use crate::error::{Result, unsupported};
use crate::resolve::directives::{Mappers, Side, add_requirements};
use crate::resolve::expressions::{Frame, FrameKind, Typer};
use crate::resolve::names::ScopeId;
use crate::resolve::statements::{Statements, note_hidden_intrinsics, note_host_copies};
use crate::typing::intrinsics;

/// Why each refused region was refused, by its statement's address in the syntax tree, and its place.
pub type Refusals = HashMap<(*const ast::Stmt, Span), String>;

/// Adds the regions of the typer's file to its unit, but for those that were refused before, and
/// gives the site of each. `None` if it refused another, whose leavings are then in the unit.
pub fn add_regions(typer: &mut Typer, refusals: &mut Refusals) -> Option<Vec<Site>> {
    let (units, known) = (&typer.program.file(typer.file).units, refusals.len());
    let mut walk = Walk {
        typer,
        refusals,
        mappers: Mappers::default(),
        sites: Vec::new(),
        calls_runtime: false,
        leftovers: Vec::new(),
    };
    units.iter().for_each(|unit| walk.walk_unit(&mut vec![unit]));
    (walk.refusals.len() == known).then_some(walk.sites)
}

struct Walk<'a, 'p> {
    typer: &'a mut Typer<'p>,
    refusals: &'a mut Refusals,
    mappers: Mappers,
    sites: Vec<Site>,
    /// Calls of the runtime may follow the current statement.
    calls_runtime: bool,
    /// Those of the current unit.
    leftovers: Vec<String>,
}

impl<'p> Walk<'_, 'p> {
    /// `path` leads from a unit of the file to the one to walk.
    fn walk_unit(&mut self, path: &mut Vec<&'p ProgramUnit>) {
        let Some(&unit) = path.last() else { return };
        host_specification(self.typer, &unit.specification);
        warn_of_idle_loops(self.typer, unit);
        let mut needs_scope = unit.specification.iter().any(declares_for_device)
            || (unit.kind == UnitKind::Program && unit.starts.len() > 1);
        self.calls_runtime = !unit.is_pure();
        ast::walk(&unit.body, &mut |stmt| needs_scope |= concerns_device(self.typer, stmt));
        self.leftovers = leftovers::unbalanced(self.typer, unit);
        needs_scope = needs_scope
            || !self.leftovers.is_empty()
            || (self.typer.program.declares_allocations()
                && residents::are_changed(self.typer, path));
        let first = self.typer.unit.regions.len();
        if needs_scope {
            let scope = self.typer.names.scope_at(self.typer.file, path);
            if let Some(scope) = self.typer.log.recover(scope) {
                self.typer.in_scope(scope, |typer| {
                    export_globals(typer);
                    add_requirements(typer);
                    if typer.names[scope].is_module() {
                        check_declared(typer);
                    }
                });
                leftovers::keep_locals(&self.typer.names, scope, &mut self.leftovers);
                self.host_block(scope, &unit.body);
                if let Some(last) =
                    unit.body.last().filter(|it| !matches!(it.kind, StmtKind::Return(_)))
                {
                    self.follow(scope, last, leftovers::at_end(unit, &self.leftovers));
                }
                self.typer.in_scope(scope, |typer| note_host_procedure(typer, unit, first));
            }
        } else {
            note_host_procedure(self.typer, unit, first);
        }
        if unit.kind == UnitKind::Program {
            self.typer.unit.program_start = program_start(self.typer, unit);
        }
        for inner in &unit.contains {
            path.push(inner);
            self.walk_unit(path);
            path.pop();
        }
    }

    fn host_block(&mut self, scope: ScopeId, body: &'p [ast::Stmt]) {
        body.iter().for_each(|stmt| self.host_stmt(scope, stmt));
    }

    fn host_stmt(&mut self, scope: ScopeId, stmt: &'p ast::Stmt) {
        match &stmt.kind {
            StmtKind::Construct(construct) if construct.directive.is_device_construct() => {
                let (span, name) =
                    (construct.directive.span, construct.directive.name(self.typer.unit.language));
                self.own_region(scope, stmt, span, name, |typer| {
                    let views = check_device_views(typer, construct);
                    typer.log.recover(views);
                    let mut resolved = Statements::new(typer).construct(construct, Side::Host)?;
                    if construct.is_implicit() {
                        residents::adopt(typer, construct, &mut resolved);
                    }
                    Some(resolved)
                });
                if construct.is_implicit() {
                    let lasting = residents::lasting(&mut self.typer.names, scope, construct);
                    self.follow(scope, stmt, lasting);
                }
                if construct.directive.computes() {
                    return;
                }
                early_returns(&mut self.typer.unit.returns, &construct.body);
            }
            StmtKind::BadDirective(bad) if bad.device => {
                self.own_region(scope, stmt, stmt.span, bad.name.clone(), |typer| {
                    typer.log.report_all(&bad.errors);
                    None
                })
            }
            StmtKind::Do(each) => {
                if let DoKind::Concurrent(header) = &each.kind {
                    return self.host_concurrent(scope, stmt, each, header);
                }
            }
            StmtKind::Block { specification, .. } => host_specification(self.typer, specification),
            _ => {}
        }
        let calls_runtime = self.calls_runtime;
        if calls_runtime && self.typer.program.declares_allocations() {
            let changes = residents::changes(&mut self.typer.names, scope, stmt);
            self.typer
                .log
                .report_all(residents::lost_by_move(&mut self.typer.names, scope, stmt).as_slice());
            self.follow(scope, stmt, changes);
        }
        if calls_runtime && !self.leftovers.is_empty() {
            let exits = leftovers::at_return(&mut self.typer.names, scope, stmt, &self.leftovers);
            self.follow(scope, stmt, exits);
        }
        self.calls_runtime &= residents::has_room_inside(stmt);
        for (scope, body) in self.typer.names.scoped_bodies(scope, stmt) {
            self.host_block(scope, body);
        }
        self.calls_runtime = calls_runtime;
    }

    /// Adds the regions that keep device storage in step with the host's. They move no values and
    /// queue no work, so the host's flow does without them.
    fn follow(&mut self, scope: ScopeId, stmt: &ast::Stmt, changes: Vec<Change>) {
        for change in changes {
            self.region(scope, stmt, change.name.span, "declare".into(), |typer| {
                change.construct(typer)
            });
        }
    }

    /// The region that a statement is.
    fn own_region(
        &mut self,
        scope: ScopeId,
        stmt: &ast::Stmt,
        span: Span,
        name: String,
        resolve: impl FnOnce(&mut Typer<'p>) -> Option<Construct>,
    ) {
        let region = self.typer.unit.regions.len();
        if let Some(Frame { symbols, written, .. }) = self.region(scope, stmt, span, name, resolve)
        {
            let is_loop = self.typer.unit.regions[region].returns_scalars;
            self.sites.push(Site { stmt, region, symbols, written, is_loop });
        }
    }

    fn host_concurrent(
        &mut self,
        scope: ScopeId,
        stmt: &'p ast::Stmt,
        each: &'p ast::Do,
        header: &ast::Concurrent,
    ) {
        let names = &self.typer.names;
        let mut units = names.chain(scope).into_iter().filter_map(|scope| names[scope].unit);
        let is_pure = units.any(ProgramUnit::is_pure);
        let asked = self.typer.program.settings(self.typer.file).offload_do_concurrent;
        if asked && !is_pure {
            self.own_region(scope, stmt, stmt.span, "do concurrent".into(), |typer| {
                let construct = offloaded_concurrent(typer, stmt, each, header);
                typer.log.recover(construct)
            });
        } else if asked {
            let message = "this `do concurrent` runs where its procedure is called, since a pure \
                           procedure cannot launch a kernel";
            let warning = Diagnostic::warning(Warning::ConcurrentInPure, stmt.span, message);
            let help = "to offload it, remove `pure` or move the loop to the caller";
            self.typer.log.report(warning.help(help));
        } else if let Some(name) =
            mentions::in_block(&each.body).iter().find(|name| self.typer.program.maps(name))
        {
            let message = format!(
                "this `do concurrent` runs on the CPU, and uses `{name}`, which the \
                 program maps to a device"
            );
            let warning = Diagnostic::warning(Warning::ConcurrentOnHost, stmt.span, message);
            let follows_openmp =
                self.typer.program.file(self.typer.file).followed.has(Standard::OpenMp);
            let update = if follows_openmp { "target update" } else { "update" };
            self.typer.log.report(warning.help(format!(
                "set `offload-do-concurrent = true` in rex.toml, or keep the two copies in step \
                 with `{update}`",
            )));
        }
    }

    /// Resolves one device construct of host code, or refuses it.
    fn region(
        &mut self,
        scope: ScopeId,
        stmt: &ast::Stmt,
        span: Span,
        name: String,
        resolve: impl FnOnce(&mut Typer<'p>) -> Option<Construct>,
    ) -> Option<Frame> {
        let key = (std::ptr::from_ref(stmt), span);
        let unit = self.typer.names[self.typer.names.enclosing_unit(scope)].unit;
        let procedure = unit.map_or(String::new(), |unit| unit.name.text().to_owned());
        if !self.refusals.contains_key(&key) {
            let errors = self.typer.log.count();
            let (construct, mappers, frame) =
                self.typer.in_frame(Frame::new(FrameKind::Region(scope)), scope, |typer| {
                    let construct = resolve(typer);
                    typer.note_aliases();
                    typer.note_extensions();
                    if let Some(construct) = &construct {
                        note_hidden_intrinsics(typer, construct.directive.span);
                        note_host_copies(typer, &construct.body);
                        typer.check_polymorphic_arrays(&construct.body);
                        warn_of_nominal_sizes(typer, construct);
                    }
                    (construct, self.mappers.in_scope(typer), std::mem::take(&mut typer.frame))
                });
            let parsed = self.typer.program.file(self.typer.file);
            let unsound = parsed.diagnostics.iter().find(|each| each.is_error() && !parsed.sound);
            self.typer.log.report_all(unsound.cloned().as_slice());
            self.typer.log.blame(errors, span);
            let error = self.typer.log.first_error(errors);
            if let (Some(construct), None) = (construct, error) {
                let region = Region {
                    procedure,
                    construct,
                    mappers,
                    macros: Vec::new(),
                    declarations: Vec::new(),
                    template_arguments: Vec::new(),
                    aliases: Vec::new(),
                    inherited: Vec::new(),
                    latent: Vec::new(),
                    has_constant_object: false,
                    returns_scalars: matches!(stmt.kind, ast::StmtKind::Do(_)),
                };
                self.typer.unit.regions.push(region);
                return Some(frame);
            }
            self.refusals.insert(key, error.map_or(String::new(), |error| error.message.clone()));
        }
        let reason = self.refusals[&key].clone();
        self.typer.unit.refused.push(RefusedRegion { procedure, construct: name, span, reason });
        None
    }
}

fn concerns_device(typer: &Typer, stmt: &ast::Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Construct(construct) => construct.directive.is_device_construct(),
        StmtKind::BadDirective(bad) => bad.device,
        StmtKind::Do(each) if matches!(each.kind, DoKind::Concurrent(_)) => {
            typer.program.settings(typer.file).offload_do_concurrent || typer.program.maps_data()
        }
        StmtKind::Block { specification, .. } => specification.iter().any(declares_for_device),
        _ => false,
    }
}

/// Notes the `return` statements in the body of a data construct.
fn early_returns(returns: &mut Vec<EarlyReturn>, body: &[ast::Stmt]) {
    let mut guard = None;
    ast::walk(body, &mut |stmt| match stmt.kind {
        StmtKind::If(_) => guard = Some(stmt.span),
        StmtKind::Return(_) if returns.iter().all(|it| it.span != stmt.span) => {
            let is_guarded = guard.is_some_and(|guard| guard.contains(stmt.span));
            returns.push(EarlyReturn { span: stmt.span, is_guarded });
        }
        _ => {}
    });
}

/// Code that sees device addresses is put in a `block`, where gfortran makes an implicitly
/// typed variable local unless it has appeared before.
fn check_device_views(typer: &mut Typer, construct: &ast::Construct) -> Result<()> {
    let directive = &construct.directive;
    let Some(clause) = directive.clauses.iter().find(|it| it.kind.gives_device_addresses()) else {
        return Ok(());
    };
    for key in mentions::in_block(&construct.body) {
        let name = ast::Name::new(&key, clause.span);
        let is_known = intrinsics::signature(&key).is_some()
            || !typer.names.lookup(typer.scope, &name).is_ok_and(|found| found.is_empty());
        if !is_known && typer.names.implied(typer.scope, &name).is_some() {
            return Err(unsupported(
                clause.span,
                format!("the body of this construct uses `{name}`, which may be typed implicitly"),
            )
            .help("declare it, or add `implicit none`"));
        }
    }
    Ok(())
}
