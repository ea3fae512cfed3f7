//! Describes host code for [`rex_ir::host_flow`], from its names alone.
//!
//! [`statements`] gives a procedure its branches, loops and jumps, [`accesses`] says what each of its
//! expressions does, and [`variables`] what each name stands for. All of a file's procedures are
//! described. One of another file is only if it gets a variable whose value a kernel might drop, or if
//! [`arrays`] might stay on a device across its call.

mod accesses;
mod arrays;
mod calls;
mod implied;
mod items;
mod points;
mod statements;
mod variables;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rex_ir::host_flow::{HostFlow, Reach, RoutineId};
use rex_ir::{Span, SymbolId};

use crate::ast;
use crate::program::{View, is_separate, link_name};
use crate::resolve::names::{EntityId, EntityKind, Names, ScopeId};
use variables::Meaning;

/// Through how many calls a variable is followed, which keeps a file's work apart from the size of
/// its tree.
const MAX_CALLS: usize = 8;

/// Where a region stands, and what it has made of the host's variables.
pub struct Site {
    pub stmt: *const ast::Stmt,
    /// Its index among the unit's.
    pub region: usize,
    pub symbols: HashMap<EntityId, SymbolId>,
    pub written: HashSet<SymbolId>,
    /// It is a `do concurrent`.
    pub is_loop: bool,
}

/// The model of one file, as far as it has been made.
struct Model<'a, 'p> {
    names: &'a mut Names<'p>,
    program: &'p View<'p>,
    file: usize,
    flow: HostFlow,
    /// `None` in a survey, where every device construct counts as a region.
    regions: Option<HashMap<*const ast::Stmt, usize>>,
    routines: HashMap<*const ast::ProgramUnit, RoutineId>,
    /// The routines of which only the name is known, with any link name.
    unresolved: HashMap<(String, Option<String>), RoutineId>,
    /// The interface bodies that stand for procedures with no source. Only their intents are known.
    interfaces: HashSet<ScopeId>,
    variables: variables::Variables,
    types: implied::Types,
    arrays: arrays::Arrays,
    /// The variables whose callees are described, and through how many calls each has come.
    followed: HashMap<EntityId, usize>,
    /// The procedures to describe, or to describe again as more of their arguments are followed.
    pending: BTreeSet<ScopeId>,
    /// See [`rex_ir::HostText::uses`].
    uses: BTreeMap<RoutineId, Span>,
}

pub fn survey<'p>(names: &mut Names<'p>, program: &'p View<'p>, file: usize) -> HostFlow {
    let mut model = Model::new(names, program, file);
    model.describe_pending();
    model.flow
}

/// There is a site for each region that is a statement. Also gives [`rex_ir::HostText::uses`].
pub fn host_flow<'p>(
    names: &mut Names<'p>,
    program: &'p View<'p>,
    file: usize,
    sites: &[Site],
) -> (HostFlow, BTreeMap<RoutineId, Span>) {
    let mut model = Model::new(names, program, file);
    model.regions = Some(sites.iter().map(|site| (site.stmt, site.region)).collect());
    for site in sites {
        for (&entity, symbol) in &site.symbols {
            let is_scalar = model.names.object(entity).is_some_and(|it| it.dimensions.is_none());
            if site.written.contains(symbol) && (is_scalar || site.is_loop) {
                model.followed.extend(model.is_local(entity).then_some((entity, 0)));
            }
        }
    }
    model.describe_pending();
    model.describe_sought();
    model.name_arrays();
    for (entity, symbol) in sites.iter().flat_map(|site| &site.symbols) {
        if let Some(variable) = model.variables.of(*entity) {
            model.flow[variable].symbols.push(*symbol);
        }
    }
    model.flow.variables.iter_mut().for_each(|variable| variable.symbols.sort());
    (model.flow, model.uses)
}

impl<'a, 'p> Model<'a, 'p> {
    fn new(names: &'a mut Names<'p>, program: &'p View<'p>, file: usize) -> Self {
        let units = program.file(file).units.iter();
        let pending = units.filter_map(|unit| names.global_scope(file, unit).ok()).collect();
        let (flow, routines, unresolved, interfaces) = Default::default();
        let (regions, variables, types, arrays, followed, uses) = Default::default();
        Self {
            names,
            program,
            file,
            flow,
            regions,
            routines,
            unresolved,
            interfaces,
            variables,
            types,
            arrays,
            followed,
            pending,
            uses,
        }
    }

    fn describe_pending(&mut self) {
        while let Some(scope) = self.pending.pop_first() {
            self.describe(scope);
        }
    }

    /// With the procedures that it contains, which may use its variables whenever they are called.
    fn describe(&mut self, scope: ScopeId) {
        let Some(unit) = self.names[scope].unit else { return };
        if !self.names[scope].is_module() && unit.kind != ast::UnitKind::BlockData {
            let routine = self.routine(scope, unit);
            let dummies = self.names[scope].dummies.clone();
            let parameters = dummies.iter().map(|it| self.meaning_of(*it).whole()).collect();
            self.flow[routine].parameters = parameters;
            self.flow[routine].is_borrowed =
                self.names[scope].file != self.file || self.interfaces.contains(&scope);
            self.arrays.stake = self.stake_in(scope);
            self.flow[routine].body = Some(statements::procedure(self, scope, unit));
        }
        for inner in &unit.contains {
            let scope = self.names.subprogram_scope(scope, inner);
            let routine = self.routine(scope, inner);
            if self.flow[routine].body.is_none() {
                self.pending.insert(scope);
            }
        }
    }

    /// `scope` is the unit's own.
    fn routine(&mut self, scope: ScopeId, unit: &ast::ProgramUnit) -> RoutineId {
        let host = self.names[scope].parent;
        self.routine_in(
            host.filter(|_| !self.interfaces.contains(&scope) || is_separate(unit)),
            unit,
        )
    }

    /// `host` is the scope that contains it, unless it is an external procedure.
    fn routine_in(&mut self, host: Option<ScopeId>, unit: &ast::ProgramUnit) -> RoutineId {
        if let Some(&known) = self.routines.get(&std::ptr::from_ref(unit)) {
            return known;
        }
        let routine = self.flow.add_routine(unit.name.text());
        let is_linked = unit.kind != ast::UnitKind::Program
            && host.is_none_or(|host| self.names[host].is_module());
        let module = host.and_then(|host| self.names[host].unit);
        self.flow[routine].link_name = link_name(unit, module).filter(|_| is_linked);
        self.routines.insert(std::ptr::from_ref(unit), routine);
        routine
    }

    /// The routine for a procedure with an explicit interface.
    fn specific(&mut self, entity: EntityId) -> Option<RoutineId> {
        let (name, host) = (self.names[entity].name.clone(), self.names[entity].scope);
        match self.names[entity].kind {
            // An external procedure is an entity of its own scope.
            EntityKind::Procedure(unit)
                if self.names[host].unit.is_some_and(|it| std::ptr::eq(it, unit)) =>
            {
                Some(self.routine(host, unit))
            }
            EntityKind::Procedure(unit) => Some(self.routine_in(Some(host), unit)),
            EntityKind::InterfaceBody(unit) => {
                let module = self.names[host].unit.filter(|_| is_separate(unit));
                Some(self.unresolved(&name, link_name(unit, module)))
            }
            _ => None,
        }
    }

    fn unresolved(&mut self, name: &ast::Name, link_name: Option<String>) -> RoutineId {
        *self.unresolved.entry((name.key.clone(), link_name.clone())).or_insert_with(|| {
            let routine = self.flow.add_routine(name.text());
            self.flow[routine].link_name = link_name;
            routine
        })
    }

    /// Goes on with a variable in the procedure that gets it as a dummy argument.
    fn follow(&mut self, actual: EntityId, callee: ScopeId, position: usize) {
        let calls = self.followed.get(&actual).copied().filter(|calls| *calls < MAX_CALLS);
        if let Some((calls, &dummy)) = calls.zip(self.names[callee].dummies.get(position))
            && !self.followed.contains_key(&dummy)
        {
            self.followed.insert(dummy, calls + 1);
            self.pending.insert(callee);
        }
    }

    /// Says that code may reach what a name stands for without naming it.
    fn expose(&mut self, meaning: &Meaning) {
        meaning.variables().iter().for_each(|it| self.flow[*it].reach = Reach::Anywhere);
    }
}
