//! Which procedure a reference of host code calls, and what it lends to it.

use rex_ir::Flow;
use rex_ir::host_flow::{Call, Event, Revelation, Step};
use rex_ir::omp::Leaf;

use super::accesses::Accesses;
use super::variables::Meaning;
use crate::ast::mentions::designated;
use crate::ast::{Argument, Attribute, Name};
use crate::resolve::names::{EntityId, EntityKind, ScopeId};
use crate::typing::intrinsics;
use crate::typing::library::Provided;

const CLOCKS: [&str; 4] = ["cpu_time", "system_clock", "date_and_time", "omp_get_wtime"];

/// What the name in a reference stands for.
#[derive(Clone, Copy)]
enum Callee {
    /// An intrinsic that only computes, or a structure constructor.
    Computation,
    /// Any other procedure of the compiler's.
    Library,
    /// One with an explicit interface.
    Specific(EntityId),
    External,
    /// A generic name, a dummy procedure, or whatever else leaves the procedure open.
    Unknown,
}

impl Accesses<'_, '_, '_> {
    /// An expression need not evaluate its functions (Fortran 2018, 10.1.7).
    pub fn function(&mut self, name: &Name, arguments: &[Argument]) {
        match self.callee(name, false) {
            Callee::Computation => self.arguments(arguments, Flow::Reads),
            callee => {
                let call = self.call(name, callee, arguments);
                self.steps.push(Step::perhaps(vec![call]));
            }
        }
    }

    pub fn subroutine(&mut self, name: &Name, arguments: &[Argument]) {
        match self.callee(name, true) {
            Callee::Computation => self.arguments(arguments, Flow::Hands),
            callee => {
                let call = self.call(name, callee, arguments);
                self.steps.push(call);
            }
        }
    }

    fn callee(&mut self, name: &Name, is_subroutine: bool) -> Callee {
        let names = &mut *self.model.names;
        let implicit = || match intrinsics::signature(&name.key) {
            Some(it) if it.is_subroutine() == is_subroutine => Callee::Computation,
            _ if intrinsics::is_host_only(&name.key) => Callee::Library,
            _ => Callee::External,
        };
        let entity = match names.lookup(self.scope, name).as_deref() {
            Ok([]) => return implicit(),
            Ok(&[entity]) => entity,
            _ => return Callee::Unknown,
        };
        match &names[entity].kind {
            EntityKind::Object(it) if it.is_dummy || it.has(&Attribute::Pointer) => Callee::Unknown,
            // A module may give an external procedure another name.
            EntityKind::Object(_) if names[entity].name.key != name.key => Callee::Unknown,
            EntityKind::Object(it) if it.has(&Attribute::External) => Callee::External,
            EntityKind::Object(it) if it.has(&Attribute::Intrinsic) || !it.is_procedure() => {
                implicit()
            }
            EntityKind::Procedure(_) | EntityKind::InterfaceBody(_) => Callee::Specific(entity),
            EntityKind::Type(_) | EntityKind::Provided(Provided::Intrinsic(_)) => {
                Callee::Computation
            }
            EntityKind::Provided(_) => Callee::Library,
            _ => Callee::Unknown,
        }
    }

    /// Adds the steps of the arguments, and gives that of the call.
    fn call(&mut self, name: &Name, callee: Callee, arguments: &[Argument]) -> Step {
        if matches!(&*name.key, "loc" | "%loc") {
            for root in arguments.iter().filter_map(Argument::as_expr).flat_map(designated) {
                let meaning = self.model.meaning(self.scope, root);
                self.model.expose(&meaning);
            }
        }
        let wholes = Vec::from_iter(arguments.iter().map(|it| self.followed(it)));
        let is_followed = wholes.iter().any(Option::is_some);
        let definition = is_followed.then(|| self.definition(name, callee)).flatten();
        let mut lent = Vec::new();
        for ((index, argument), whole) in arguments.iter().enumerate().zip(wholes) {
            let position = match &argument.keyword {
                Some(keyword) => self.position(callee, keyword),
                None => Some(index),
            };
            match (whole, definition, position) {
                (Some(Meaning::Variable(entity, variable)), Some(scope), Some(position)) => {
                    self.model.follow(entity, scope, position);
                    lent.push((position, variable));
                }
                _ => self.arguments(std::slice::from_ref(argument), Flow::Hands),
            }
        }
        let model = &mut *self.model;
        let routine = match (definition.and_then(|scope| model.names[scope].unit), callee) {
            (Some(unit), _) => Some(model.routine(unit)),
            (_, Callee::Library) if CLOCKS.contains(&&*name.key) => {
                return Event::Reveals(Revelation::Clock).into();
            }
            (_, Callee::Unknown) => None,
            (_, Callee::Specific(entity)) => match model.names[entity].kind {
                EntityKind::Procedure(unit) => Some(model.routine(unit)),
                _ => Some(model.unresolved(name)),
            },
            _ => Some(model.unresolved(name)),
        };
        Event::Call(Call { routine, lent, may_keep: false }).into()
    }

    /// The variable that an argument is, if it is followed into the callee.
    fn followed(&mut self, argument: &Argument) -> Option<Meaning> {
        let meaning = self.model.meaning(self.scope, argument.as_expr()?.as_name()?);
        let Meaning::Variable(entity, variable) = meaning else { return None };
        (self.model.followed.contains_key(&entity) && !self.is_hidden(variable)).then_some(meaning)
    }

    /// The scope of the procedure that runs, or else that of its interface.
    fn definition(&mut self, name: &Name, callee: Callee) -> Option<ScopeId> {
        let names = &mut *self.model.names;
        // The host compiler chooses among variants.
        if self.model.program.has_directive(Leaf::DeclareVariant) {
            return None;
        }
        let procedure = match callee {
            Callee::Specific(entity) => {
                let declared = names[entity].name.clone();
                names.definition(self.scope, entity, &declared).unwrap_or(entity)
            }
            Callee::External if names.unseen_source(self.scope).is_none() => {
                names.external(self.scope, name, true).ok()?
            }
            _ => return None,
        };
        let scope = names.procedure_scope(procedure).ok()?;
        if matches!(names[procedure].kind, EntityKind::InterfaceBody(_)) {
            self.model.interfaces.insert(scope);
        }
        Some(scope)
    }

    /// Keywords are those of the interface in sight, which need not be the definition's.
    fn position(&mut self, callee: Callee, keyword: &Name) -> Option<usize> {
        let (Callee::Specific(entity), names) = (callee, &mut *self.model.names) else {
            return None;
        };
        let scope = names.procedure_scope(entity).ok()?;
        names[scope].dummies.iter().position(|dummy| names[*dummy].name.key == keyword.key)
    }
}
