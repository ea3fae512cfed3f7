//! Walks host code to find its device constructs, opening only the scopes around them.

use rex_ir::omp::{ClauseKind, Leaf};
use rex_ir::{Code, Construct, Diagnostic, EarlyReturn, RefusedRegion, Region, Span};

use super::clauses::Side;
use super::collect::function_form;
use super::frame::{Frame, FrameKind};
use super::scope::{EntityKind, ScopeId};
use super::{Resolver, mentions};
use crate::ast::{self, DoKind, Prefix, ProgramUnit, SpecKind, StmtKind, UnitKind};
use crate::error::{Result, unsupported};
use crate::typing::intrinsics;

impl<'p> Resolver<'p> {
    /// `path` leads from a unit of the file to the one to walk.
    pub(super) fn walk_unit(&mut self, path: &mut Vec<&'p ProgramUnit>) {
        let Some(&unit) = path.last() else { return };
        self.host_specification(&unit.specification);
        let mut needs_scope = unit.specification.iter().any(declares_for_device)
            || (unit.kind == UnitKind::Program && unit.starts.len() > 1);
        ast::walk(&unit.body, &mut |stmt| needs_scope |= self.concerns_device(stmt));
        let first = self.out.unit.regions.len();
        if needs_scope {
            let scope = self.scope_at(path);
            if let Some(scope) = self.recover(scope) {
                self.in_scope(scope, |this| {
                    this.export_globals();
                    this.add_requirements();
                    this.host_block(&unit.body);
                    this.note_host_procedure(unit, first);
                });
            }
        } else {
            self.note_host_procedure(unit, first);
        }
        if unit.kind == UnitKind::Program {
            self.out.unit.program_start = self.program_start(unit);
        }
        for inner in &unit.contains {
            path.push(inner);
            self.walk_unit(path);
            path.pop();
        }
    }

    pub(super) fn scope_at(&mut self, path: &[&'p ProgramUnit]) -> Result<ScopeId> {
        let outermost = self.global_scope(self.file, path[0])?;
        Ok(path[1..].iter().fold(outermost, |host, unit| self.subprogram_scope(host, unit)))
    }

    /// Starting late is harmless, and starting among statement functions does not compile, so
    /// whatever may be one counts as one.
    fn program_start(&mut self, program: &'p ProgramUnit) -> Option<Span> {
        let leading = program.body.iter().map_while(function_form);
        let is_array = |this: &mut Self, name| {
            let scope = this.global_scope(this.file, program).ok()?;
            let entity = *this.lookup(scope, name).ok()?.first()?;
            this.tables.object(entity)?.dimensions
        };
        program.execution_start(
            leading.take_while(|(name, ..)| is_array(self, name).is_none()).count(),
        )
    }

    fn concerns_device(&self, stmt: &ast::Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Construct(construct) => construct.directive.is_device_construct(),
            StmtKind::BadDirective(bad) => bad.device,
            StmtKind::Do(each) if matches!(each.kind, DoKind::Concurrent(_)) => {
                self.program.settings(self.file).offload_do_concurrent || self.program.maps_data()
            }
            StmtKind::Block { specification, .. } => specification.iter().any(declares_for_device),
            _ => false,
        }
    }

    /// Takes the directives that are rex's business away from the host compiler.
    fn host_specification(&mut self, specification: &[ast::Spec]) {
        for spec in specification {
            match &spec.kind {
                SpecKind::Interface(interface) => interface
                    .bodies
                    .iter()
                    .for_each(|body| self.host_specification(&body.specification)),
                SpecKind::BadDirective(bad) if bad.device => {
                    self.diagnostics.extend(bad.errors.iter().cloned())
                }
                SpecKind::Directive(construct) if declares_for_device(spec) => {
                    self.diagnostics.extend(construct.errors.iter().cloned());
                    self.withdraw(construct);
                }
                _ => {}
            }
        }
    }

    /// The default memory order also governs the host's `atomic` constructs, so it stays.
    fn withdraw(&mut self, construct: &ast::Construct) {
        let (directive, spans) = (&construct.directive, &construct.placement.directive);
        let is_order = |kind| kind == ClauseKind::AtomicDefaultMemOrder;
        match directive.clauses.iter().filter(|clause| is_order(clause.kind)).count() {
            0 => self.out.unit.removed.extend(spans),
            count if count == directive.clauses.len() => {}
            _ => self.report(unsupported(
                directive.span,
                "`atomic_default_mem_order` needs a `requires` directive of its own",
            )),
        }
    }

    /// Defines the current scope's `declare target` variables, for this file and for others. One
    /// that cannot be modelled is reported where device code uses it.
    fn export_globals(&mut self) {
        let mut entities: Vec<_> =
            self.tables[self.scope].names.values().flatten().copied().collect();
        entities.sort();
        for entity in entities {
            let name = self.tables[entity].name.clone();
            if self
                .tables
                .object(entity)
                .is_some_and(|object| self.tables.is_saved(self.scope, object))
            {
                self.global(entity, &name).ok();
            }
        }
    }

    fn host_block(&mut self, body: &'p [ast::Stmt]) {
        body.iter().for_each(|stmt| self.host_stmt(stmt));
    }

    fn host_stmt(&mut self, stmt: &'p ast::Stmt) {
        match &stmt.kind {
            StmtKind::Construct(construct) if construct.directive.is_device_construct() => {
                let (span, name) =
                    (construct.directive.span, construct.directive.name(self.out.unit.language));
                self.region(stmt, span, name, |this| {
                    let checked = this.check_device_views(construct);
                    this.recover(checked);
                    this.construct(construct, Side::Host)
                });
                if construct.directive.has_leaf(Leaf::Target) {
                    return;
                }
                self.early_returns(&construct.body);
            }
            StmtKind::BadDirective(bad) if bad.device => {
                self.region(stmt, stmt.span, bad.name.clone(), |this| {
                    this.diagnostics.extend(bad.errors.iter().cloned());
                    None
                })
            }
            StmtKind::Do(each) => {
                if let DoKind::Concurrent(header) = &each.kind {
                    return self.host_concurrent(stmt, each, header);
                }
            }
            StmtKind::Block { specification, .. } => self.host_specification(specification),
            _ => {}
        }
        for (scope, body) in self.scoped_bodies(stmt) {
            self.in_scope(scope, |this| this.host_block(body));
        }
    }

    /// The blocks directly inside a statement of host code, each with its scope.
    pub(super) fn scoped_bodies(&mut self, stmt: &'p ast::Stmt) -> Vec<(ScopeId, &'p [ast::Stmt])> {
        match &stmt.kind {
            StmtKind::Block { specification, body } => {
                let scope = self.tables.nested(self.scope);
                self.collect(scope, specification);
                vec![(scope, body)]
            }
            StmtKind::Associate { associations, body } => {
                let scope = self.tables.nested(self.scope);
                for (name, selector) in associations {
                    self.tables.add(scope, name, EntityKind::Alias { selector, guard: None });
                }
                vec![(scope, body)]
            }
            StmtKind::SelectType { name, selector, guards } => {
                let guarded = |guard: &'p ast::Guard| {
                    let scope = self.tables.nested(self.scope);
                    if let Some(name) = name.as_ref().or(selector.as_name()) {
                        let alias = EntityKind::Alias { selector, guard: Some(&guard.kind) };
                        self.tables.add(scope, name, alias);
                    }
                    (scope, guard.body.as_slice())
                };
                guards.iter().map(guarded).collect()
            }
            _ => stmt.bodies().into_iter().map(|body| (self.scope, body.as_slice())).collect(),
        }
    }

    /// Notes the `return` statements in the body of a data construct.
    fn early_returns(&mut self, body: &[ast::Stmt]) {
        let mut guard = None;
        ast::walk(body, &mut |stmt| match stmt.kind {
            StmtKind::If(_) => guard = Some(stmt.span),
            StmtKind::Return(_) if self.out.unit.returns.iter().all(|it| it.span != stmt.span) => {
                let is_guarded = guard.is_some_and(|guard| guard.contains(stmt.span));
                self.out.unit.returns.push(EarlyReturn { span: stmt.span, is_guarded });
            }
            _ => {}
        });
    }

    /// Code that sees device addresses is put in a `block`, where gfortran makes an implicitly
    /// typed variable local unless it has appeared before.
    fn check_device_views(&mut self, construct: &ast::Construct) -> Result<()> {
        let directive = &construct.directive;
        let Some(clause) = directive
            .clause(ClauseKind::UseDevicePtr)
            .or(directive.clause(ClauseKind::UseDeviceAddr))
        else {
            return Ok(());
        };
        for key in mentions::in_block(&construct.body) {
            let name = ast::Name::new(&key, clause.span);
            let is_known = intrinsics::signature(&key).is_some()
                || !self.lookup(self.scope, &name).is_ok_and(|found| found.is_empty());
            if !is_known && self.implied(self.scope, &name).is_some() {
                return Err(unsupported(
                    clause.span,
                    format!(
                        "the body of this construct uses `{name}`, which may be typed implicitly"
                    ),
                )
                .help("declare it, or add `implicit none`"));
            }
        }
        Ok(())
    }

    fn host_concurrent(
        &mut self,
        stmt: &'p ast::Stmt,
        each: &'p ast::Do,
        header: &ast::Concurrent,
    ) {
        let mut units =
            self.tables.chain(self.scope).into_iter().filter_map(|scope| self.tables[scope].unit);
        let is_pure = units.any(is_pure);
        let asked = self.program.settings(self.file).offload_do_concurrent;
        let stays = |message: String| Diagnostic::warning(Code::Trap, stmt.span, message);
        if asked && !is_pure {
            self.region(stmt, stmt.span, "do concurrent".into(), |this| {
                let construct = this.offloaded_concurrent(stmt, each, header);
                this.recover(construct)
            });
        } else if asked {
            self.report(stays(
                "this `do concurrent` runs where its procedure is called, since a \
                 pure procedure cannot launch a kernel"
                    .into(),
            ));
        } else if let Some(name) =
            mentions::in_block(&each.body).iter().find(|name| self.program.maps(name))
        {
            let warning = stays(format!(
                "this `do concurrent` runs on the CPU, and uses `{name}`, which the \
                 program maps to a device"
            ));
            self.report(warning.help(
                "offload `do concurrent`, or keep the two copies in step with `target update`",
            ));
        }
    }

    /// Resolves one device construct of host code, or refuses it.
    fn region(
        &mut self,
        stmt: &ast::Stmt,
        span: Span,
        name: String,
        resolve: impl FnOnce(&mut Self) -> Option<Construct>,
    ) {
        let key = std::ptr::from_ref(stmt);
        let unit = self.tables[self.tables.enclosing_unit(self.scope)].unit;
        let procedure = unit.map_or(String::new(), |unit| unit.name.text().to_owned());
        if !self.refusals.contains_key(&key) {
            let errors = self.diagnostics.len();
            let (construct, mappers) =
                self.in_frame(Frame::new(FrameKind::Region(self.scope)), self.scope, |this| {
                    let construct = resolve(this);
                    this.note_aliases();
                    construct.iter().for_each(|it| this.note_hidden_intrinsics(it.directive.span));
                    construct.iter().for_each(|each| this.note_host_copies(&each.body));
                    construct.iter().for_each(|each| this.warn_of_nominal_sizes(each));
                    (construct, this.mappers_in_scope())
                });
            let parsed = self.program.file(self.file);
            let unsound = parsed.diagnostics.iter().find(|each| each.is_error() && !parsed.sound);
            let error = self.first_error(errors).or(unsound);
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
                return self.out.unit.regions.push(region);
            }
            self.refusals.insert(key, error.map_or(String::new(), |error| error.message.clone()));
            self.out.is_stale = true;
        }
        let reason = self.refusals[&key].clone();
        self.out.unit.refused.push(RefusedRegion { procedure, construct: name, span, reason });
    }
}

pub(super) fn is_pure(unit: &ProgramUnit) -> bool {
    let has = |prefix| unit.heading.prefixes.contains(&prefix);
    has(Prefix::Pure) || (has(Prefix::Elemental) && !has(Prefix::Impure))
}

fn declares_for_device(spec: &ast::Spec) -> bool {
    let SpecKind::Directive(construct) = &spec.kind else { return false };
    matches!(
        construct.directive.leaves[..],
        [Leaf::DeclareTarget | Leaf::DeclareMapper | Leaf::Requires]
    )
}
