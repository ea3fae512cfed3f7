//! Finds where launch code can be declared, and what the regions of `use_device_addr` ask of it.

use std::collections::BTreeSet;

use rex_ir::omp::ClauseKind;
use rex_ir::{HostProcedure, Indirection, Inquiry, LAUNCH_INTRINSICS, Span};

use super::scope::EntityId;
use super::{Resolver, mentions};
use crate::ast::{self, Argument, ExprKind, Name, ProgramUnit, StmtKind, TypeKind, UnitKind};
use crate::typing::intrinsics;

/// A variable that stands for its device copy, and the directive that makes it so.
type View = (EntityId, Span);

/// What has been seen of a procedure's body so far.
#[derive(Default)]
struct Seen {
    /// The names that statements outside every region with device addresses mention.
    names: BTreeSet<String>,
    functions: Vec<(String, bool)>,
}

impl<'p> Resolver<'p> {
    /// Notes a unit whose own regions start at `first`, and have just been resolved.
    pub(super) fn note_host_procedure(&mut self, unit: &'p ProgramUnit, first: usize) {
        let (regions, is_program) =
            (first..self.out.unit.regions.len(), unit.kind == UnitKind::Program);
        let has_views = self.out.unit.regions[first..].iter().any(|region| {
            let kinds = [ClauseKind::UseDevicePtr, ClauseKind::UseDeviceAddr];
            kinds.iter().any(|&kind| region.construct.directive.clause(kind).is_some())
        });
        let hidden = &mut self.out.unit.host_text.hidden_intrinsics;
        ast::walk(&unit.body, &mut |stmt| {
            let names = |it: &&&str| stmt.name.as_ref().is_some_and(|name| name.key == **it);
            hidden.extend(LAUNCH_INTRINSICS.iter().filter(names));
        });
        let mut seen = Seen::default();
        if has_views {
            self.scan_host(&unit.body, None, &mut seen);
        }
        let places = unit.uses.zip(unit.execution_start(0)).filter(|(a, b)| a.file == b.file);
        if let Some((uses, declarations)) = places.filter(|_| is_program || !regions.is_empty()) {
            let functions = seen.functions;
            let procedure = HostProcedure { uses, declarations, regions, is_program, functions };
            self.out.unit.host_text.procedures.push(procedure);
        }
    }

    /// Notes the intrinsics that the current scope or frame hides, or that implicit typing may.
    pub(super) fn note_hidden_intrinsics(&mut self, span: Span) {
        for &word in LAUNCH_INTRINSICS {
            let name = Name::new(word, span);
            let is_hidden = self.implied(self.scope, &name).is_some()
                || !self.lookup(self.scope, &name).is_ok_and(|found| found.is_empty())
                || self.frame.symbols.keys().any(|&it| self.tables[it].name.key == word)
                || (word == "storage_size" && self.out.unit.host_text.predates_blocks);
            self.out.unit.host_text.hidden_intrinsics.extend(is_hidden.then_some(word));
        }
    }

    /// `views` is `None` outside every region with device addresses.
    fn scan_host(&mut self, body: &'p [ast::Stmt], views: Option<&[View]>, seen: &mut Seen) {
        for stmt in body {
            let mut inner = views.map(<[_]>::to_vec);
            match views {
                None => seen.names.extend(mentions::in_statement(&stmt.kind)),
                Some(views) => self.scan_viewer(&stmt.kind, views, seen),
            }
            if let StmtKind::Construct(construct) = &stmt.kind {
                let directive = &construct.directive;
                if directive.clause(ClauseKind::UseDevicePtr).is_some() {
                    inner.get_or_insert_default();
                }
                for name in directive.items(ClauseKind::UseDeviceAddr).filter_map(mentions::root) {
                    let entity = self.entity_of(&Name::new(name, directive.span));
                    inner.get_or_insert_default().extend(entity.map(|it| (it, directive.span)));
                }
            }
            for (scope, body) in self.scoped_bodies(stmt) {
                self.in_scope(scope, |this| this.scan_host(body, inner.as_deref(), seen));
            }
        }
    }

    fn entity_of(&mut self, name: &Name) -> Option<EntityId> {
        self.lookup(self.scope, name).ok()?.first().copied()
    }

    fn scan_viewer(&mut self, kind: &StmtKind, views: &[View], seen: &mut Seen) {
        if let StmtKind::Call { arguments, .. } = kind {
            self.note_sequences(arguments, views);
        }
        for application in mentions::applications(kind) {
            let ExprKind::Apply { base, arguments } = &application.kind else { continue };
            let Some(name) = base.as_name() else {
                self.note_sequences(arguments, views);
                continue;
            };
            let entity = self.entity_of(name);
            let object = entity.and_then(|it| self.tables.object(it));
            if object.is_some_and(|it| it.dimensions.is_some()) {
                continue;
            }
            let is_intrinsic = intrinsics::signature(&name.key).is_some();
            let has_only_type = object.is_some_and(|it| {
                let is_text = it.ty.is_some_and(|ty| matches!(ty.kind, TypeKind::Character { .. }));
                it.ty.is_some() && it.attributes.is_empty() && !is_text
            });
            let is_intrinsic = is_intrinsic && object.is_none_or(|it| !it.is_dummy);
            let own = self.tables.own_object(self.tables.enclosing_unit(self.scope), &name.key);
            if has_only_type && own == entity && seen.names.insert(name.key.clone()) {
                seen.functions.push((name.key.clone(), is_intrinsic));
            }
            if ["allocated", "associated", "present"].contains(&name.key.as_str()) {
                self.note_inquiry(application.span, name, arguments, views);
            } else if !is_intrinsic && name.key != "c_loc" {
                self.note_sequences(arguments, views);
            }
        }
    }

    fn note_inquiry(
        &mut self,
        span: Span,
        function: &Name,
        arguments: &[Argument],
        views: &[View],
    ) {
        let [argument] = arguments else { return };
        let Some(name) = argument.as_expr().and_then(ast::Expr::as_name) else { return };
        let entity = self.entity_of(name);
        if let Some(&(_, directive)) = views.iter().find(|view| Some(view.0) == entity) {
            let (variable, of_presence) = (name.key.clone(), function.key == "present");
            self.out.unit.host_text.inquiries.push(Inquiry {
                span,
                directive,
                variable,
                of_presence,
            });
        }
    }

    fn note_sequences(&mut self, arguments: &[Argument], views: &[View]) {
        for actual in arguments.iter().filter_map(Argument::as_expr) {
            let ExprKind::Apply { base, arguments } = &actual.kind else { continue };
            let is_element = arguments.iter().all(|it| it.as_expr().is_some());
            let Some(name) = base.as_name().filter(|_| is_element) else { continue };
            let entity = self.entity_of(name);
            let object = entity.and_then(|it| self.tables.object(it));
            if object.is_none_or(|it| it.indirection() != Indirection::Pointer) {
                let own = views.iter().filter(|view| Some(view.0) == entity);
                self.out.unit.host_text.sequences.extend(own.map(|it| (it.1, name.key.clone())));
            }
        }
    }
}
