//! Finds where launch code can be declared, and what the regions of `use_device_addr` ask of it.

use std::collections::BTreeSet;

use rex_ir::directives::ClauseKind;
use rex_ir::{HostProcedure, HostText, Indirection, Inquiry, LAUNCH_INTRINSICS, Span};

use crate::ast::{
    self, Argument, ExprKind, Name, ProgramUnit, StmtKind, TypeKind, UnitKind, mentions,
};
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityId, Names, ScopeId};
use crate::typing::intrinsics;

/// A variable that stands for its device copy, and the directive that makes it so.
type View = (EntityId, Span);

/// Notes a unit whose own regions start at `first`, and have just been resolved.
pub(super) fn note_host_procedure<'p>(typer: &mut Typer<'p>, unit: &'p ProgramUnit, first: usize) {
    let (regions, is_program) = (first..typer.unit.regions.len(), unit.kind == UnitKind::Program);
    let mut clauses =
        typer.unit.regions[first..].iter().flat_map(|it| &it.construct.directive.clauses);
    let has_views = clauses.any(|it| it.kind.gives_device_addresses());
    let hidden = &mut typer.unit.host_text.hidden_intrinsics;
    ast::walk(&unit.body, &mut |stmt| {
        let names = |it: &&&str| stmt.name.as_ref().is_some_and(|name| name.key == **it);
        hidden.extend(LAUNCH_INTRINSICS.iter().filter(names));
    });
    let (names, text) = (&mut typer.names, &mut typer.unit.host_text);
    let mut scan = Scan { names, text, mentioned: BTreeSet::new(), functions: Vec::new() };
    if has_views {
        scan.block(typer.scope, &unit.body, None);
    }
    let places = unit.uses.zip(unit.execution_start(0));
    if let Some((uses, declarations)) = places.filter(|_| is_program || !regions.is_empty()) {
        let (mut functions, names) = (scan.functions, &typer.names);
        // Launch code may name a dummy procedure before any call shows it to be one.
        let dummies = names[typer.scope].dummies.iter().filter(|_| !regions.is_empty());
        let unstated = dummies.filter(|it| {
            names.is_procedure_variable(**it)
                && names.object(**it).is_some_and(|it| !it.is_procedure())
        });
        functions.extend(unstated.map(|it| (names[*it].name.key.clone(), false)));
        functions.sort();
        functions.dedup();
        let procedure = HostProcedure { uses, declarations, regions, is_program, functions };
        typer.unit.host_text.procedures.push(procedure);
    }
}

/// A walk over one procedure's body.
struct Scan<'a, 'p> {
    names: &'a mut Names<'p>,
    text: &'a mut HostText,
    /// The names that statements outside every region with device addresses have mentioned so far.
    mentioned: BTreeSet<String>,
    functions: Vec<(String, bool)>,
}

impl<'p> Scan<'_, 'p> {
    /// `views` is `None` outside every region with device addresses.
    fn block(&mut self, scope: ScopeId, body: &'p [ast::Stmt], views: Option<&[View]>) {
        for stmt in body {
            let mut inner = views.map(<[_]>::to_vec);
            match views {
                None => self.mentioned.extend(mentions::in_statement(&stmt.kind)),
                Some(views) => self.scan_viewer(scope, &stmt.kind, views),
            }
            if let StmtKind::Construct(construct) = &stmt.kind {
                let directive = &construct.directive;
                if directive.clause(ClauseKind::UseDevicePtr).is_some() {
                    inner.get_or_insert_default();
                }
                let views = directive.clauses.iter().filter(|it| {
                    it.kind.gives_device_addresses() && it.kind != ClauseKind::UseDevicePtr
                });
                for name in views.flat_map(|it| it.items()).filter_map(mentions::root) {
                    let entity = self.entity_of(scope, &Name::new(name, directive.span));
                    inner.get_or_insert_default().extend(entity.map(|it| (it, directive.span)));
                }
            }
            for (scope, body) in self.names.scoped_bodies(scope, stmt) {
                self.block(scope, body, inner.as_deref());
            }
        }
    }

    fn entity_of(&mut self, scope: ScopeId, name: &Name) -> Option<EntityId> {
        self.names.lookup(scope, name).ok()?.first().copied()
    }

    fn scan_viewer(&mut self, scope: ScopeId, kind: &StmtKind, views: &[View]) {
        if let StmtKind::Call { arguments, .. } = kind {
            self.note_sequences(scope, arguments, views);
        }
        for application in mentions::applications(kind) {
            let ExprKind::Apply { base, arguments } = &application.kind else { continue };
            let Some(name) = base.as_name() else {
                self.note_sequences(scope, arguments, views);
                continue;
            };
            let entity = self.entity_of(scope, name);
            let object = entity.and_then(|it| self.names.object(it));
            if object.is_some_and(|it| it.dimensions.is_some()) {
                continue;
            }
            let is_intrinsic = intrinsics::signature(&name.key).is_some();
            let has_only_type = object.is_some_and(|it| {
                let is_text = it.ty.is_some_and(|ty| matches!(ty.kind, TypeKind::Character { .. }));
                it.ty.is_some() && it.attributes.is_empty() && !is_text
            });
            let is_intrinsic = is_intrinsic && object.is_none_or(|it| !it.is_dummy);
            let own = self.names.own_object(self.names.enclosing_unit(scope), &name.key);
            if has_only_type && own == entity && self.mentioned.insert(name.key.clone()) {
                self.functions.push((name.key.clone(), is_intrinsic));
            }
            if ["allocated", "associated", "present"].contains(&name.key.as_str()) {
                self.note_inquiry(scope, application.span, name, arguments, views);
            } else if !is_intrinsic && name.key != "c_loc" {
                self.note_sequences(scope, arguments, views);
            }
        }
    }

    fn note_inquiry(
        &mut self,
        scope: ScopeId,
        span: Span,
        function: &Name,
        arguments: &[Argument],
        views: &[View],
    ) {
        let [argument] = arguments else { return };
        let Some(name) = argument.as_expr().and_then(ast::Expr::as_name) else { return };
        let entity = self.entity_of(scope, name);
        if let Some(&(_, directive)) = views.iter().find(|view| Some(view.0) == entity) {
            let (variable, of_presence) = (name.key.clone(), function.key == "present");
            self.text.inquiries.push(Inquiry { span, directive, variable, of_presence });
        }
    }

    fn note_sequences(&mut self, scope: ScopeId, arguments: &[Argument], views: &[View]) {
        for actual in arguments.iter().filter_map(Argument::as_expr) {
            let ExprKind::Apply { base, arguments } = &actual.kind else { continue };
            let is_element = arguments.iter().all(|it| it.as_expr().is_some());
            let Some(name) = base.as_name().filter(|_| is_element) else { continue };
            let entity = self.entity_of(scope, name);
            let object = entity.and_then(|it| self.names.object(it));
            if object.is_none_or(|it| it.indirection() != Indirection::Pointer) {
                let own = views.iter().filter(|view| Some(view.0) == entity);
                self.text.sequences.extend(own.map(|it| (it.1, name.key.clone())));
            }
        }
    }
}
