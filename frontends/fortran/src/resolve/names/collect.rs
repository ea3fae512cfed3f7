//! Fills a scope from its specification part.

use rex_ir::Span;
use rex_ir::directives::{Clause, ClauseKind, Keyword, Leaf, syntax};

use super::scope::{Enumerator, Unseen};
use super::{DeclareTarget, EntityId, EntityKind, Names, Object, Scope, ScopeId};
use crate::ast::mentions::{designated, function_form};
use crate::ast::{self, Attribute, Name, ProgramUnit, SpecKind, StmtKind, UnitKind};
use crate::error::{ADD_SOURCE, Result, undeclared};
use crate::program::GlobalName;

impl<'p> Names<'p> {
    /// The scope of a program unit that no other contains.
    pub fn global_scope(&mut self, file: usize, unit: &'p ProgramUnit) -> Result<ScopeId> {
        let UnitKind::Submodule { ancestor, parent } = &unit.kind else {
            return Ok(self.unit_scope(file, unit, None));
        };
        let name = match parent {
            Some(name) => {
                GlobalName::Submodule { ancestor: ancestor.key.clone(), name: name.key.clone() }
            }
            None => GlobalName::Module(ancestor.key.clone()),
        };
        let written = parent.as_ref().unwrap_or(ancestor);
        let Some((host_file, host)) = self.program.find(&name, file, written.span)? else {
            return Err(undeclared(
                written.span,
                format!("`{written}` has no source in this tree"),
            )
            .help(ADD_SOURCE)
            .tree_wide());
        };
        self.depth.enter(written.span)?;
        let host = self.global_scope(host_file, host);
        self.depth.leave();
        Ok(self.unit_scope(file, unit, Some(host?)))
    }

    pub fn subprogram_scope(&mut self, host: ScopeId, unit: &'p ProgramUnit) -> ScopeId {
        self.unit_scope(self[host].file, unit, Some(host))
    }

    /// The scope of the last of some units, each of which contains the next.
    pub fn scope_at(&mut self, file: usize, path: &[&'p ProgramUnit]) -> Result<ScopeId> {
        let outermost = self.global_scope(file, path[0])?;
        Ok(path[1..].iter().fold(outermost, |host, unit| self.subprogram_scope(host, unit)))
    }

    /// The blocks directly inside a statement of host code, each with its scope, which is the same
    /// every time.
    pub fn scoped_bodies(
        &mut self,
        outer: ScopeId,
        stmt: &'p ast::Stmt,
    ) -> Vec<(ScopeId, &'p [ast::Stmt])> {
        let key = std::ptr::from_ref(stmt);
        let known = self.construct_scopes.remove(&key);
        let scopes = known.unwrap_or_else(|| self.open_construct(outer, stmt));
        let all = scopes.iter().copied().chain(std::iter::repeat(outer));
        let bodies = all.zip(stmt.bodies().into_iter().map(Vec::as_slice)).collect();
        if !scopes.is_empty() {
            self.construct_scopes.insert(key, scopes);
        }
        bodies
    }

    /// A scope for each block of a construct that declares names.
    fn open_construct(&mut self, outer: ScopeId, stmt: &'p ast::Stmt) -> Vec<ScopeId> {
        match &stmt.kind {
            StmtKind::Block { specification, .. } => {
                let scope = self.nested(outer);
                self.collect(scope, specification);
                vec![scope]
            }
            StmtKind::Associate { associations, .. } => {
                let scope = self.nested(outer);
                for (name, selector) in associations {
                    self.add(scope, name, EntityKind::Alias { selector, guard: None });
                }
                vec![scope]
            }
            StmtKind::SelectType { name, selector, guards } => {
                let guarded = |guard: &'p ast::Guard| {
                    let scope = self.nested(outer);
                    if let Some(name) = name.as_ref().or(selector.as_name()) {
                        let alias = EntityKind::Alias { selector, guard: Some(&guard.kind) };
                        self.add(scope, name, alias);
                    }
                    scope
                };
                guards.iter().map(guarded).collect()
            }
            _ => Vec::new(),
        }
    }

    fn unit_scope(
        &mut self,
        file: usize,
        unit: &'p ProgramUnit,
        parent: Option<ScopeId>,
    ) -> ScopeId {
        if let Some(scope) = self.unit_scopes.get(&std::ptr::from_ref(unit)) {
            return *scope;
        }
        let scope = self.add_scope(Scope { unit: Some(unit), parent, file, ..Scope::default() });
        self.unit_scopes.insert(std::ptr::from_ref(unit), scope);
        match parent.filter(|_| unit.kind == UnitKind::ModuleProcedure) {
            Some(host) => self.collect_separate_interface(scope, host, &unit.name),
            None => self.collect_heading(scope, unit),
        }
        self.collect(scope, &unit.specification);
        for inner in &unit.contains {
            self.add(scope, &inner.name, EntityKind::Procedure(inner));
        }
        self.collect_statement_functions(scope, &unit.body);
        scope
    }

    fn collect_heading(&mut self, scope: ScopeId, unit: &'p ProgramUnit) {
        self[scope].is_elemental = unit.heading.prefixes.contains(&ast::Prefix::Elemental);
        for dummy in &unit.heading.dummies {
            let entity = self.amend(scope, dummy, |object| {
                object.is_dummy = true;
                object.unsupported = (dummy.key == "*").then_some("an alternate return");
            });
            self[scope].dummies.push(entity);
        }
        if unit.kind == UnitKind::Function {
            let name = unit.heading.result.as_ref().unwrap_or(&unit.name);
            let result = self.amend(scope, name, |object| object.ty = unit.heading.ty.as_ref());
            self[scope].result = Some(result);
        }
    }

    /// `module procedure name` takes its dummy arguments and result from its interface.
    fn collect_separate_interface(&mut self, scope: ScopeId, host: ScopeId, name: &Name) {
        let hosts = self.chain(host);
        let named = hosts.iter().filter_map(|each| self[*each].names.get(&name.key)).flatten();
        let interface = named.into_iter().find_map(|entity| match self[*entity].kind {
            EntityKind::InterfaceBody(body) => Some(body),
            _ => None,
        });
        if let Some(interface) = interface {
            self.collect_heading(scope, interface);
            self.collect(scope, &interface.specification);
        }
    }

    pub fn collect(&mut self, scope: ScopeId, specification: &'p [ast::Spec]) {
        for spec in specification {
            self.collect_spec(scope, spec);
        }
        for construct in self[scope].directives.clone() {
            self.collect_directive(scope, construct);
        }
    }

    fn collect_spec(&mut self, scope: ScopeId, spec: &'p ast::Spec) {
        match &spec.kind {
            SpecKind::Use(statement) => self[scope].uses.push(statement),
            SpecKind::ImplicitNone => self[scope].implicit_none = true,
            SpecKind::Implicit(rules) => self[scope].implicit.extend(rules),
            SpecKind::Declaration(ast::Declaration { ty, attributes, entities }) => {
                for entity in entities {
                    self.amend(scope, &entity.name, |each| {
                        each.declare(Some(ty), attributes, entity)
                    });
                    self.collect_access(scope, &entity.name, attributes);
                }
            }
            SpecKind::Attribute { attribute, entities } => {
                self.collect_attribute(scope, attribute, entities)
            }
            SpecKind::Access { public, names } if names.is_empty() => {
                self[scope].private_by_default = !public;
            }
            SpecKind::Access { public, names } => {
                self[scope].access.extend(names.iter().map(|name| (name.key(), *public)));
            }
            SpecKind::Type(definition) => {
                self.add(scope, &definition.name, EntityKind::Type(definition));
                self.collect_access(scope, &definition.name, &definition.attributes);
            }
            SpecKind::Interface(interface) => self.collect_interface(scope, interface, spec.span),
            SpecKind::Enum(entities) => {
                let mut previous = None;
                for entity in entities {
                    previous = Some(self.amend(scope, &entity.name, |object| {
                        object.declare(None, &[], entity);
                        object.enumerator = Some(Enumerator { previous });
                    }));
                }
            }
            SpecKind::Common(blocks) => {
                blocks.iter().for_each(|block| self.collect_common(scope, block))
            }
            SpecKind::Equivalence(sets) => {
                self[scope].equivalences.extend(sets.iter().map(Vec::as_slice));
                for name in sets.iter().flatten().flat_map(designated) {
                    self.amend(scope, name, |object| object.equivalenced = true);
                }
            }
            SpecKind::Data(sets) => sets.iter().for_each(|set| self.collect_data(scope, set)),
            SpecKind::CrayPointer(pairs) => {
                self.has_pointees = true;
                for (pointer, pointee) in pairs {
                    let pointer = self.amend(scope, pointer, |it| it.is_cray_pointer = true);
                    self.amend(scope, &pointee.name, |object| {
                        object.declare(None, &[], pointee);
                        object.cray_pointer = Some(pointer);
                    });
                }
            }
            SpecKind::StatementFunction { name, dummies, value } => {
                self.collect_statement_function(scope, name, dummies.iter().collect(), value);
            }
            SpecKind::Directive(construct) => self[scope].directives.push(construct),
            SpecKind::Other(other) if other.kind == ast::OtherKind::MissingInclude => {
                self[scope].unseen.push(Unseen::Include(spec.span, other.reason.clone()))
            }
            SpecKind::Other(other) => self.collect_unparsed(scope, other, spec.span),
            SpecKind::Namelist(groups) => {
                for name in groups.iter().flat_map(|(_, names)| names) {
                    // It may be another scope's, so the statement declares nothing.
                    if self.own_object(scope, &name.key).is_some() {
                        self.amend(scope, name, |object| object.in_namelist = true);
                    }
                }
            }
            SpecKind::Import(_) | SpecKind::BadDirective(_) => {}
        }
    }

    fn collect_access(&mut self, scope: ScopeId, name: &Name, attributes: &[Attribute]) {
        if let Some(access) =
            attributes.iter().find(|a| matches!(a, Attribute::Public | Attribute::Private))
        {
            self[scope].access.insert(name.key.clone(), *access == Attribute::Public);
        }
    }

    fn collect_attribute(
        &mut self,
        scope: ScopeId,
        attribute: &'p Attribute,
        entities: &'p [ast::Entity],
    ) {
        self[scope].saves_all |= entities.is_empty() && *attribute == Attribute::Save;
        // These two can also be given to a variable of a module or host.
        let declares = !matches!(attribute, Attribute::Volatile | Attribute::Asynchronous);
        for entity in entities.iter().filter(|entity| !entity.name.key.starts_with('/')) {
            // An interface body turns out to declare a procedure pointer.
            if *attribute == Attribute::Pointer
                && let Some(&[only]) = self[scope].names.get(&entity.name.key).map(Vec::as_slice)
                && let EntityKind::InterfaceBody(body) = self[only].kind
            {
                self[scope].names.remove(&entity.name.key);
                self.give_interface(scope, body);
            }
            if declares || self.own_object(scope, &entity.name.key).is_some() {
                let attributes = std::slice::from_ref(attribute);
                self.amend(scope, &entity.name, |object| object.declare(None, attributes, entity));
            }
        }
    }

    fn collect_interface(&mut self, scope: ScopeId, interface: &'p ast::Interface, span: Span) {
        for body in &interface.bodies {
            // The interface of a dummy procedure leaves it a dummy argument.
            if self.own_object(scope, &body.name.key).is_some() {
                self.give_interface(scope, body);
            } else {
                self.add(scope, &body.name, EntityKind::InterfaceBody(body));
            }
        }
        if let Some(generic) = &interface.generic {
            let specifics =
                interface.bodies.iter().map(|body| &body.name).chain(&interface.procedures);
            self.add(
                scope,
                &Name::new(&generic.key(), span),
                EntityKind::Generic(specifics.collect()),
            );
        }
    }

    fn give_interface(&mut self, scope: ScopeId, body: &'p ProgramUnit) {
        let interface = self.add_unlisted(scope, &body.name, EntityKind::InterfaceBody(body));
        self.amend(scope, &body.name, |object| {
            object.attributes.push(&Attribute::External);
            object.interface = Some(interface);
        });
    }

    fn collect_common(&mut self, scope: ScopeId, block: &'p ast::CommonBlock) {
        let key = block.name.as_ref().map_or(String::new(), |name| name.key.clone());
        for entity in &block.entities {
            let member = self.amend(scope, &entity.name, |object| {
                object.declare(None, &[], entity);
                object.common = Some(key.clone());
            });
            self[scope].commons.entry(key.clone()).or_default().push(member);
        }
    }

    fn collect_data(&mut self, scope: ScopeId, set: &'p ast::DataSet) {
        for name in set.objects.iter().flat_map(designated) {
            self.amend(scope, name, |object| {
                if !object.data.last().is_some_and(|last| std::ptr::eq(*last, set)) {
                    object.data.push(set);
                }
            });
        }
    }

    /// Any word of a declaration that was not understood may be a name that it declares.
    fn collect_unparsed(&mut self, scope: ScopeId, other: &ast::Other, span: Span) {
        for word in &other.names {
            let unseen = Unseen::Statement(span, other.reason.clone());
            self.add(scope, &Name::new(word, span), EntityKind::Unknown(unseen));
        }
    }

    fn collect_directive(&mut self, scope: ScopeId, construct: &ast::Construct) {
        let directive = &construct.directive;
        if directive.has_leaf(Leaf::Threadprivate) {
            for item in directive.arguments.items() {
                self.amend_listed(scope, item, |object| object.thread_private = true);
            }
        }
        if directive.has_leaf(Leaf::AccDeclare) {
            directive.clauses.iter().for_each(|clause| self.collect_declared(scope, clause));
        }
        let host_only =
            directive.clause(ClauseKind::DeviceType).is_some_and(|c| c.has(Keyword::Host));
        if directive.has_leaf(Leaf::DeclareTarget) && !host_only {
            let entered = [ClauseKind::To, ClauseKind::Enter, ClauseKind::Local]
                .map(|kind| directive.items(kind));
            for item in directive.arguments.items().chain(entered.into_iter().flatten()) {
                self.amend_listed(scope, item, |object| {
                    object.declare_target = Some(DeclareTarget::Enter)
                });
            }
            for item in directive.items(ClauseKind::Link) {
                self.amend_listed(scope, item, |object| {
                    object.declare_target = Some(DeclareTarget::Link)
                });
            }
        }
    }

    /// Outside modules, a `declare` also has a data region.
    fn collect_declared(&mut self, scope: ScopeId, clause: &Clause<syntax::Expr>) {
        let change: fn(&mut Object) = match clause.kind {
            ClauseKind::Present | ClauseKind::Deviceptr => return,
            ClauseKind::Link if self[scope].is_module() => {
                |it| it.declare_target = Some(DeclareTarget::Link)
            }
            _ if self[scope].is_module() => {
                |it| (it.is_resident, it.declare_target) = (true, Some(DeclareTarget::Enter))
            }
            ClauseKind::Create | ClauseKind::DeviceResident => |it| {
                it.is_resident = true;
                it.declare_target =
                    it.declare_target.or(it.common.as_ref().map(|_| DeclareTarget::Enter));
            },
            _ => |it| it.is_resident = it.common.is_some(),
        };
        clause.items().for_each(|item| self.amend_listed(scope, item, change));
    }

    fn amend_listed(&mut self, scope: ScopeId, item: &syntax::Expr, change: fn(&mut Object<'p>)) {
        for entity in self.listed(scope, item) {
            self.amend(scope, &self[entity].name.clone(), change);
        }
    }

    /// The scope's own variables that a list item stands for, or is a section of.
    pub fn listed(&self, scope: ScopeId, item: &syntax::Expr) -> Vec<EntityId> {
        match &item.kind {
            syntax::ExprKind::Name(key) => Vec::from_iter(self.own_object(scope, key)),
            syntax::ExprKind::Index { base, .. } => self.listed(scope, base),
            syntax::ExprKind::CommonBlock(name) => {
                self[scope].commons.get(&name.to_ascii_lowercase()).cloned().unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// `f(a, b) = ...` at the start of a body defines a function unless `f` is, or may be, an
    /// array.
    fn collect_statement_functions(&mut self, scope: ScopeId, body: &'p [ast::Stmt]) {
        for (name, dummies, value) in body.iter().map_while(function_form) {
            let declared = self.lookup(scope, name);
            let is_function = match declared.as_deref() {
                Ok([]) => self.unseen_source(scope).is_none(),
                Ok([entity, ..]) => self.object(*entity).is_some_and(|o| o.dimensions.is_none()),
                Err(_) => false,
            };
            if !is_function {
                break;
            }
            self.collect_statement_function(scope, name, dummies, value);
            self[scope].statement_functions += 1;
        }
    }

    fn collect_statement_function(
        &mut self,
        scope: ScopeId,
        name: &Name,
        dummies: Vec<&'p Name>,
        value: &'p ast::Expr,
    ) {
        let entity = self.amend(scope, name, |_| {});
        let declared = Box::new(self.object(entity).cloned().unwrap_or_default());
        self[entity].kind = EntityKind::StatementFunction { dummies, value, declared };
    }
}
