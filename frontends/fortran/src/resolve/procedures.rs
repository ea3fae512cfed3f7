//! Brings the procedures that device code calls into the unit.

use rex_ir::{
    Bound, Diagnostic, Indirection, Intent, Linkage, Procedure, ProcedureId, RecordId, Stmt,
    StmtKind, Storage, Symbol, SymbolId, Type, visit,
};

use super::Resolver;
use super::frame::{Frame, FrameKind};
use super::objects::Bounds;
use super::scope::{EntityId, EntityKind, Object, ScopeId};
use super::variables::needed_at;
use crate::ast::{self, Attribute, Name};
use crate::error::{Result, invalid, undeclared, unsupported};
use crate::program::{GlobalName, binding_label, is_separate};
use crate::typing::operators::filling;

/// A procedure, with the types that its `class` arguments and those of its hosts are known to have.
pub(super) type Specialization = (EntityId, Vec<(EntityId, RecordId)>);

#[derive(Clone, Debug)]
pub(super) struct Instance {
    pub id: ProcedureId,
    /// The variables that follow its own arguments.
    pub outer: Vec<EntityId>,
    state: State,
}

#[derive(Clone, Debug)]
enum State {
    Open {
        recursive: bool,
    },
    Done,
    /// With its first error.
    Failed(Diagnostic),
}

impl<'p> Resolver<'p> {
    /// The external procedure of this name, wherever the tree has it.
    pub(super) fn external(&mut self, name: &Name, declared: bool) -> Result<EntityId> {
        let global = GlobalName::External(name.key.clone());
        let Some((file, unit)) =
            self.program.find(&global, self.tables[self.scope].file, name.span)?
        else {
            if !declared && self.unseen_source(self.scope).is_some() {
                return Err(self.not_found(name, ""));
            }
            return Err(undeclared(
                name.span,
                format!("device code calls `{name}`, which has no Fortran source in this tree"),
            )
            .help("add its source to the tree, or move the call out of the region"));
        };
        let scope = self.global_scope(file, unit)?;
        Ok(*self.externals.entry(scope).or_insert_with(|| {
            self.tables.add_unlisted(scope, &unit.name, EntityKind::Procedure(unit))
        }))
    }

    /// The procedure with the code that an interface stands for. A C function has only its
    /// interface.
    pub(super) fn definition(&mut self, procedure: EntityId, name: &Name) -> Result<EntityId> {
        let EntityKind::InterfaceBody(body) = self.tables[procedure].kind else {
            return Ok(procedure);
        };
        if !is_separate(body) {
            return match binding_label(body) {
                Some(label) => Ok(self.labelled(label, name)?.unwrap_or(procedure)),
                None => self.external(name, true),
            };
        }
        let mut owner = self.tables[procedure].scope;
        let ancestor = self
            .tables
            .chain(owner)
            .last()
            .and_then(|module| self.tables[*module].unit)
            .map(|unit| unit.name.key.clone());
        let global =
            GlobalName::Separate { ancestor: ancestor.unwrap_or_default(), name: name.key.clone() };
        if let Some((file, submodule)) =
            self.program.find(&global, self.tables[owner].file, name.span)?
        {
            owner = self.global_scope(file, submodule)?;
        }
        let mut named = self.tables[owner].names.get(&name.key).into_iter().flatten().copied();
        named
            .find(|entity| matches!(self.tables[*entity].kind, EntityKind::Procedure(_)))
            .ok_or_else(|| {
                undeclared(name.span, format!("no submodule in this tree defines `{name}`"))
            })
    }

    /// The Fortran procedure with a binding label, which is external or in a module.
    fn labelled(&mut self, label: String, name: &Name) -> Result<Option<EntityId>> {
        let global = GlobalName::Label(label.clone());
        let Some((file, unit)) =
            self.program.find(&global, self.tables[self.scope].file, name.span)?
        else {
            return Ok(None);
        };
        let Some(inner) =
            unit.contains.iter().find(|each| binding_label(each).as_ref() == Some(&label))
        else {
            return self.external(&Name::new(unit.name.text(), name.span), true).map(Some);
        };
        let module = self.global_scope(file, unit)?;
        self.specific(module, &inner.name).map(Some)
    }

    pub(super) fn procedure_scope(&mut self, procedure: EntityId) -> Result<ScopeId> {
        let host = self.tables[procedure].scope;
        match self.tables[procedure].kind.clone() {
            // An external procedure is an entity of its own scope, which already exists.
            EntityKind::Procedure(unit) => Ok(self.subprogram_scope(host, unit)),
            EntityKind::InterfaceBody(unit) => {
                let scope = self.subprogram_scope(host, unit);
                self.tables[scope].is_interface = !is_separate(unit);
                Ok(scope)
            }
            EntityKind::StatementFunction { dummies, .. } => {
                self.statement_function_scope(procedure, &dummies)
            }
            _ => {
                let name = &self.tables[procedure].name;
                Err(invalid(name.span, format!("`{name}` is not a procedure")))
            }
        }
    }

    /// A statement function's dummies have the types that their names have outside it.
    fn statement_function_scope(
        &mut self,
        function: EntityId,
        dummies: &[&'p Name],
    ) -> Result<ScopeId> {
        if let Some(scope) = self.statement_functions.get(&function) {
            return Ok(*scope);
        }
        let host = self.tables[function].scope;
        let scope = self.tables.nested(host);
        for name in dummies {
            let outside =
                self.lookup(host, name)?.first().and_then(|entity| self.tables.object(*entity));
            let (ty, length) = outside.map_or((None, None), |object| (object.ty, object.length));
            let attributes = vec![&Attribute::Value];
            let dummy = self.tables.amend(scope, name, |object| {
                *object = Object { ty, length, attributes, is_dummy: true, ..Object::default() }
            });
            self.tables[scope].dummies.push(dummy);
        }
        self.statement_functions.insert(function, scope);
        Ok(scope)
    }

    pub(super) fn instantiate(
        &mut self,
        procedure: EntityId,
        mut dynamic_types: Vec<(EntityId, RecordId)>,
        call: &Name,
    ) -> Result<Instance> {
        let scope = self.procedure_scope(procedure)?;
        let hosts = &self.tables.chain(scope)[1..];
        dynamic_types.extend(
            self.dynamic_types
                .iter()
                .filter(|(dummy, _)| hosts.contains(&self.tables[*dummy].scope)),
        );
        let key = (procedure, dynamic_types);
        if let Some(instance) = self.out.instances.get_mut(&key) {
            match &mut instance.state {
                State::Failed(error) => return Err(error.clone()),
                State::Open { recursive } => *recursive = true,
                State::Done => {}
            }
            return Ok(instance.clone());
        }
        let outer_types = std::mem::replace(&mut self.dynamic_types, key.1.clone());
        let frame = Frame {
            owned: vec![scope],
            constructs: vec![rex_ir::omp::Leaf::Target],
            ..Frame::new(FrameKind::Procedure)
        };
        let instance = self.in_call(call.span, call.text(), |this| {
            this.in_frame(frame, scope, |this| this.build(key))
        });
        self.dynamic_types = outer_types;
        instance.map_err(|error| needed_at(error, call))
    }

    fn build(&mut self, key: Specialization) -> Result<Instance> {
        let (procedure, errors) = (key.0, self.diagnostics.len());
        let heading = self.heading(procedure)?;
        if let EntityKind::InterfaceBody(interface) = self.tables[procedure].kind {
            let id = self.import(heading, interface)?;
            let instance = Instance { id, outer: Vec::new(), state: State::Done };
            self.out.instances.insert(key, instance.clone());
            return Ok(instance);
        }
        // A recursive call needs the extra arguments before they are known, so it takes those of
        // the last pass over the file. There is another pass while they grow.
        for entity in self.recursive_outer.get(&procedure).cloned().unwrap_or_default() {
            match self.tables[entity].kind {
                EntityKind::Mold(_) => self.mold_symbol(entity),
                _ => self.variable(entity, &self.tables[entity].name.clone())?,
            };
        }
        let (id, assumed) = (self.out.unit.add_procedure(heading), self.frame.outer.clone());
        self.out.instances.insert(
            key.clone(),
            Instance { id, outer: assumed.clone(), state: State::Open { recursive: false } },
        );
        let body = self.procedure_body(procedure, id);
        let body = self.recover(body).unwrap_or_default();
        self.note_host_copies(&body);
        if visit::any_stmt(&body, &|stmt| matches!(stmt.kind, StmtKind::Construct(_))) {
            self.note_hidden_intrinsics(self.out.unit[id].span);
        }
        self.out.unit.procedures[id.index()].body = body;
        let outer = self.frame.outer.clone();
        if outer != assumed
            && matches!(self.out.instances[&key].state, State::Open { recursive: true })
        {
            self.recursive_outer.insert(procedure, outer.clone());
            self.out.is_stale = true;
        }
        self.finish_arguments(id);
        let state = self.first_error(errors).cloned().map_or(State::Done, State::Failed);
        let instance = Instance { id, outer, state };
        self.out.instances.insert(key, instance.clone());
        Ok(instance)
    }

    /// Declares a C function, which another file's device code defines.
    fn import(&mut self, heading: Procedure, interface: &ast::ProgramUnit) -> Result<ProcedureId> {
        for symbol in
            heading.arguments.iter().chain(&heading.result).map(|each| &self.out.unit[*each])
        {
            let has_descriptor = symbol.indirection != Indirection::Direct
                || symbol.ty.as_array().is_some_and(|array| {
                    array.dimensions.iter().any(|each| each.upper == Bound::Carried)
                });
            if has_descriptor || matches!(symbol.ty.element(), Type::Character { .. }) {
                return Err(unsupported(
                    symbol.span,
                    format!("device code cannot pass `{}` to a C function", symbol.name),
                )
                .help(
                    "pass numbers, plain derived types, and explicit-shape or \
                     assumed-size arrays of them",
                ));
            }
        }
        let name = binding_label(interface).unwrap_or_default();
        Ok(self.out.unit.add_procedure(Procedure {
            name,
            parent: None,
            linkage: Linkage::Imported,
            ..heading
        }))
    }

    fn heading(&mut self, procedure: EntityId) -> Result<Procedure> {
        let (name, scope) = (self.tables[procedure].name.clone(), self.scope);
        let (dummies, result) = (self.tables[scope].dummies.clone(), self.tables[scope].result);
        let mut own = |entity: EntityId| self.variable(entity, &self.tables[entity].name.clone());
        let arguments: Vec<_> = dummies.into_iter().map(&mut own).collect::<Result<_>>()?;
        let mut result = result.map(own).transpose()?;
        if let EntityKind::StatementFunction { declared, .. } = self.tables[procedure].kind.clone()
        {
            let ty = self.element_type(&name, &declared, Bounds::Carried)?;
            result = Some(self.out.unit.add_symbol(super::variables::private(&name, ty)));
        }
        // An `intent(out)` argument is created afresh on entry.
        let is_fresh =
            |dummy: &&SymbolId| self.out.unit[**dummy].storage == Storage::Argument(Intent::Out);
        for symbol in arguments.iter().filter(is_fresh).chain(&result) {
            self.check_local(&self.out.unit[*symbol])?;
        }
        let host = self.tables[scope]
            .parent
            .and_then(|host| self.tables[self.tables.enclosing_unit(host)].unit);
        Ok(Procedure {
            name: name.text().to_owned(),
            parent: host.map(|unit| unit.name.text().to_owned()),
            span: self.tables[scope].unit.map_or(name.span, |unit| unit.name.span),
            linkage: Linkage::Internal,
            mangled: false,
            heading: None,
            declared_in_text: false,
            arguments,
            result,
            elemental: self.tables[scope].is_elemental,
            body: Vec::new(),
            macros: Vec::new(),
        })
    }

    fn procedure_body(&mut self, procedure: EntityId, id: ProcedureId) -> Result<Vec<Stmt>> {
        match (self.tables[procedure].kind.clone(), self.out.unit[id].result) {
            (EntityKind::StatementFunction { value, .. }, Some(result)) => {
                let target = self.reference(result, value.span);
                let value = filling(self.expr(value)?, &target.ty)?;
                let span = value.span;
                Ok(vec![self.checked(Stmt::new(StmtKind::Assign { target, value }, span))?])
            }
            (EntityKind::Procedure(unit), _) => {
                let code = &unit.body[self.tables[self.scope].statement_functions..];
                let mut body = self.renewals(&self.out.unit[id].arguments.clone())?;
                body.extend(self.jump_scope(code, |this| this.block(code)));
                Ok(self.with_declarations(&unit.specification, body))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Lists the extra arguments, and marks the arguments that the procedure only reads.
    fn finish_arguments(&mut self, id: ProcedureId) {
        let outer = self.frame.outer.iter().filter_map(|entity| self.frame.symbols.get(entity));
        self.out.unit.procedures[id.index()].arguments.extend(outer);
        for argument in self.out.unit[id].arguments.clone() {
            let symbol = &mut self.out.unit.symbols[argument.index()];
            let is_unchanged = symbol.attributes.unaliased
                && !self.frame.synchronizes
                && !self.frame.written.contains(&argument);
            if is_unchanged && symbol.storage == Storage::Argument(Intent::InOut) {
                symbol.storage = Storage::Argument(Intent::In);
            }
        }
    }

    /// Checks that device code can create and drop a variable.
    fn check_local(&self, symbol: &Symbol) -> Result<()> {
        let name = &symbol.name;
        let problem = match symbol.indirection {
            Indirection::Allocatable => Some("is allocatable".to_owned()),
            Indirection::Direct => {
                self.needs_management(&symbol.ty).map(|what| format!("has {what}"))
            }
            Indirection::Pointer => return Ok(()),
        };
        if let Some(problem) = problem {
            return Err(unsupported(
                symbol.span,
                format!("`{name}` {problem}, so device code cannot create it"),
            )
            .help("use an automatic array, or allocate it on the host and pass it in"));
        }
        self.check_spelled(symbol.ty.element(), None, symbol.span)?;
        match symbol.ty.element() {
            Type::Record(record) => self.facts(*record).unknown_default.clone().map_or(Ok(()), Err),
            _ => Ok(()),
        }
    }

    /// Puts before `body` a declaration for each variable of the current scope that it uses.
    pub(super) fn with_declarations(
        &mut self,
        specification: &[ast::Spec],
        body: Vec<Stmt>,
    ) -> Vec<Stmt> {
        self.check_specification(specification);
        let is_local = |entity: EntityId, symbol: SymbolId| {
            self.tables[entity].scope == self.scope
                && self.tables[self.scope].result != Some(entity)
                && self.out.unit[symbol].storage == Storage::Automatic
        };
        let mut locals: Vec<_> = self
            .frame
            .symbols
            .iter()
            .map(|(a, b)| (*a, *b))
            .filter(|(a, b)| is_local(*a, *b))
            .collect();
        locals.sort();
        let declarations = locals.into_iter().filter_map(|(entity, symbol)| {
            let declaration = self.declaration(entity, symbol);
            self.recover(declaration).flatten()
        });
        declarations.collect::<Vec<_>>().into_iter().chain(body).collect()
    }

    /// A saved variable needs none: it is a global if it changes, and a constant if not.
    fn declaration(&mut self, entity: EntityId, id: SymbolId) -> Result<Option<Stmt>> {
        let symbol = self.out.unit[id].clone();
        self.check_local(&symbol)?;
        let is_automatic = symbol.ty.size(&self.out.unit.records).is_none();
        let is_saved = self
            .tables
            .object(entity)
            .is_some_and(|object| self.tables.is_saved(self.scope, object));
        if is_saved && !is_automatic && self.frame.written.contains(&id) {
            self.out.unit.symbols[id.index()].storage = Storage::Global(self.saved_local(entity)?);
            return Ok(None);
        }
        let initializer = self.initial_value(entity, &symbol.ty)?;
        if let (Some(value), Indirection::Direct) = (&initializer, symbol.indirection) {
            self.out.unit.symbols[id.index()].storage = Storage::Constant(Box::new(value.clone()));
            return Ok(None);
        }
        Ok(Some(Stmt::new(
            StmtKind::Declare { symbol: id, initializer, constant: false },
            symbol.span,
        )))
    }
}
