//! Brings the procedures that device code calls into the unit.

use std::collections::HashMap;

use rex_ir::{
    Bound, Diagnostic, Indirection, Intent, Linkage, Procedure, ProcedureId, Storage, SymbolId,
    Type,
};

use super::Typer;
use super::dynamic::Known;
use super::frame::{Frame, FrameKind};
use super::objects::Bounds;
use super::variables::{needed_at, private};
use crate::ast::{self, Name};
use crate::error::{Result, unsupported};
use crate::program::binding_label;
use crate::resolve::names::{EntityId, EntityKind, Names};

/// A procedure, with what its arguments and those of its hosts are known to be.
type Specialization = (EntityId, Vec<(EntityId, Known)>);

#[derive(Clone, Debug)]
pub struct Instance {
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
    /// With its first error, and the others.
    Failed(Diagnostic, Vec<Diagnostic>),
}

/// The procedures that the unit has needed so far.
#[derive(Default)]
pub struct Instances {
    known: HashMap<Specialization, Instance>,
    /// What `class` arguments and dummy procedures are in the current procedure.
    dynamic_types: Vec<(EntityId, Known)>,
    /// The extra arguments of each recursive procedure, as far as they are known.
    recursive_outer: HashMap<EntityId, Vec<EntityId>>,
    is_stale: bool,
}

impl Instances {
    pub fn procedures(&self) -> impl Iterator<Item = EntityId> {
        self.known.keys().map(|(procedure, _)| *procedure)
    }

    /// Whether the unit has calls with too few extra arguments, or discarded procedures.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Notes that the unit has procedures that nothing calls, and that may be incomplete.
    pub fn discard(&mut self) {
        self.is_stale = true;
    }

    /// None of the procedures, but what has been learnt of their extra arguments.
    pub(super) fn for_next_pass(self) -> Self {
        Self { recursive_outer: self.recursive_outer, ..Self::default() }
    }

    pub(super) fn is_pure(&self, id: ProcedureId, names: &Names) -> bool {
        let mut all = self.known.iter().filter(|it| it.1.id == id).map(|it| &names[it.0.0].kind);
        all.any(|kind| matches!(kind, EntityKind::Procedure(unit) if unit.is_pure()))
    }

    pub(super) fn known(&self, dummy: EntityId) -> Option<Known> {
        self.dynamic_types.iter().rfind(|(each, _)| *each == dummy).map(|(_, record)| *record)
    }
}

impl<'p> Typer<'p> {
    pub fn instantiate(
        &mut self,
        procedure: EntityId,
        mut dynamic_types: Vec<(EntityId, Known)>,
        call: &Name,
    ) -> Result<Instance> {
        let scope = self.names.procedure_scope(procedure)?;
        let hosts = &self.names.chain(scope)[1..];
        dynamic_types.extend(
            self.instances
                .dynamic_types
                .iter()
                .filter(|(dummy, _)| hosts.contains(&self.names[*dummy].scope)),
        );
        let key = (procedure, dynamic_types);
        if let Some(instance) = self.instances.known.get_mut(&key) {
            match &mut instance.state {
                State::Failed(first, others) => {
                    self.log.report_all(others);
                    return Err(first.clone());
                }
                State::Open { recursive } => *recursive = true,
                State::Done => {}
            }
            return Ok(instance.clone());
        }
        let outer_types = std::mem::replace(&mut self.instances.dynamic_types, key.1.clone());
        let frame = Frame {
            owned: vec![scope],
            constructs: vec![rex_ir::directives::Leaf::Target],
            ..Frame::new(FrameKind::Procedure)
        };
        self.log.enter_call(call.span, call.text());
        let instance =
            self.deeper(call.span, |this| this.in_frame(frame, scope, |this| this.build(key)));
        self.log.leave_call();
        self.instances.dynamic_types = outer_types;
        instance.map_err(|error| needed_at(error, call))
    }

    fn build(&mut self, key: Specialization) -> Result<Instance> {
        let (procedure, errors) = (key.0, self.log.count());
        let heading = self.heading(procedure)?;
        if let EntityKind::InterfaceBody(interface) = self.names[procedure].kind {
            let id = self.import(heading, interface)?;
            let instance = Instance { id, outer: Vec::new(), state: State::Done };
            self.instances.known.insert(key, instance.clone());
            return Ok(instance);
        }
        // A recursive call needs the extra arguments before they are known, so it takes those of
        // the last pass over the file. There is another pass while they grow.
        for entity in self.instances.recursive_outer.get(&procedure).cloned().unwrap_or_default() {
            match self.names[entity].kind {
                EntityKind::Companion(..) => self.companion_symbol(entity),
                _ => self.variable(entity, &self.names[entity].name.clone())?,
            };
        }
        let (id, assumed) = (self.unit.add_procedure(heading), self.frame.outer.clone());
        self.instances.known.insert(
            key.clone(),
            Instance { id, outer: assumed.clone(), state: State::Open { recursive: false } },
        );
        let body = match self.names[procedure].kind {
            EntityKind::Dispatcher(_) => self.dispatcher_body(procedure, id),
            _ => (self.type_body)(self, procedure, id),
        };
        self.unit.procedures[id.index()].body = body;
        let outer = self.frame.outer.clone();
        if outer != assumed
            && matches!(self.instances.known[&key].state, State::Open { recursive: true })
        {
            self.instances.recursive_outer.insert(procedure, outer.clone());
            self.instances.is_stale = true;
        }
        self.finish_arguments(id);
        let mut errors = self.log.errors(errors).into_iter();
        let state =
            errors.next().map_or(State::Done, |first| State::Failed(first, errors.collect()));
        let instance = Instance { id, outer, state };
        self.instances.known.insert(key, instance.clone());
        Ok(instance)
    }

    /// Declares a C function, which another file's device code defines.
    fn import(&mut self, heading: Procedure, interface: &ast::ProgramUnit) -> Result<ProcedureId> {
        for symbol in heading.arguments.iter().chain(&heading.result).map(|each| &self.unit[*each])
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
        Ok(self.unit.add_procedure(Procedure {
            name,
            parent: None,
            linkage: Linkage::Imported,
            ..heading
        }))
    }

    fn heading(&mut self, procedure: EntityId) -> Result<Procedure> {
        let (name, scope) = (self.names[procedure].name.clone(), self.scope);
        let (dummies, result) = (self.names[scope].dummies.clone(), self.names[scope].result);
        let mut own = |entity: EntityId| self.variable(entity, &self.names[entity].name.clone());
        let arguments: Vec<_> = dummies.into_iter().map(&mut own).collect::<Result<_>>()?;
        let mut result = result.map(own).transpose()?;
        if let EntityKind::StatementFunction { declared, .. } = self.names[procedure].kind.clone() {
            let ty = self.element_type(&name, &declared, Bounds::Carried)?;
            result = Some(self.unit.add_symbol(private(&name, ty)));
        }
        // An `intent(out)` argument is created afresh on entry.
        let is_fresh =
            |dummy: &&SymbolId| self.unit[**dummy].storage == Storage::Argument(Intent::Out);
        for symbol in arguments.iter().filter(is_fresh).chain(&result) {
            self.check_local(&self.unit[*symbol])?;
            if result.is_some() {
                self.check_unfinalized(&self.unit[*symbol])?;
            }
        }
        let host = self.names[scope]
            .parent
            .and_then(|host| self.names[self.names.enclosing_unit(host)].unit);
        Ok(Procedure {
            name: name.text().to_owned(),
            parent: host.map(|unit| unit.name.text().to_owned()),
            span: self.names[scope].unit.map_or(name.span, |unit| unit.name.span),
            linkage: Linkage::Internal,
            mangled: false,
            heading: None,
            declared_in_text: false,
            arguments,
            result,
            elemental: self.names[scope].is_elemental,
            body: Vec::new(),
            macros: Vec::new(),
            form: rex_ir::Form::Plain,
        })
    }

    /// Lists the extra arguments, and marks the arguments that the procedure only reads.
    fn finish_arguments(&mut self, id: ProcedureId) {
        let outer = self.frame.outer.iter().filter_map(|entity| self.frame.symbols.get(entity));
        self.unit.procedures[id.index()].arguments.extend(outer);
        for argument in self.unit[id].arguments.clone() {
            let symbol = &mut self.unit.symbols[argument.index()];
            let is_unchanged = symbol.attributes.unaliased
                && !self.frame.synchronizes
                && !self.frame.written.contains(&argument);
            if is_unchanged && symbol.storage == Storage::Argument(Intent::InOut) {
                symbol.storage = Storage::Argument(Intent::In);
            }
        }
    }
}
