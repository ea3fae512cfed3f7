//! Describes host code for [`rex_ir::host_flow`], from its names alone.
//!
//! [`statements`] gives a procedure its branches, loops and jumps, [`accesses`] says what each of its
//! expressions does, and [`variables`] what each name stands for. A callee is described, from
//! whichever file has it, only if it gets a variable whose value a kernel might drop.

mod accesses;
mod calls;
mod statements;
mod variables;

use std::collections::{BTreeSet, HashMap, HashSet};

use rex_ir::SymbolId;
use rex_ir::host_flow::{HostFlow, Reach, RoutineId};

use crate::ast;
use crate::program::View;
use crate::resolve::names::{EntityId, Names, ScopeId};
use variables::Meaning;

/// Through how many calls a variable is followed, which keeps a file's work apart from the size of
/// its tree.
const MAX_CALLS: usize = 8;

/// Where a region stands, and what it has made of the host's variables.
pub struct Site {
    pub stmt: *const ast::Stmt,
    pub scope: ScopeId,
    pub symbols: HashMap<EntityId, SymbolId>,
    pub written: HashSet<SymbolId>,
    /// It is a `do concurrent`.
    pub is_loop: bool,
}

/// The model of one file, as far as it has been made.
struct Model<'a, 'p> {
    names: &'a mut Names<'p>,
    program: &'p View<'p>,
    flow: HostFlow,
    regions: HashMap<*const ast::Stmt, usize>,
    routines: HashMap<*const ast::ProgramUnit, RoutineId>,
    /// The routines of which only the name is known.
    unresolved: HashMap<String, RoutineId>,
    /// The interface bodies that stand for procedures with no source. Only their intents are known.
    interfaces: HashSet<ScopeId>,
    variables: variables::Variables,
    /// The variables whose callees are described, and through how many calls each has come.
    followed: HashMap<EntityId, usize>,
    /// The procedures to describe, or to describe again as more of their arguments are followed.
    pending: BTreeSet<ScopeId>,
}

/// There is a site for each of the unit's regions.
pub fn host_flow<'p>(names: &mut Names<'p>, program: &'p View<'p>, sites: &[Site]) -> HostFlow {
    let regions = sites.iter().enumerate().map(|(index, site)| (site.stmt, index)).collect();
    let pending = sites.iter().map(|site| names.enclosing_unit(site.scope)).collect();
    let (flow, routines, unresolved, interfaces, variables, followed) = Default::default();
    let mut model = Model {
        names,
        program,
        flow,
        regions,
        routines,
        unresolved,
        interfaces,
        variables,
        followed,
        pending,
    };
    for site in sites {
        for (&entity, symbol) in &site.symbols {
            let is_scalar = model.names.object(entity).is_some_and(|it| it.dimensions.is_none());
            if site.written.contains(symbol) && (is_scalar || site.is_loop) {
                model.followed.extend(model.is_local(entity).then_some((entity, 0)));
            }
        }
    }
    while let Some(scope) = model.pending.pop_first() {
        model.describe(scope);
    }
    for (entity, symbol) in sites.iter().flat_map(|site| &site.symbols) {
        if let Some(variable) = model.variables.of(*entity) {
            model.flow[variable].symbols.push(*symbol);
        }
    }
    model.flow.variables.iter_mut().for_each(|variable| variable.symbols.sort());
    model.flow
}

impl<'p> Model<'_, 'p> {
    /// With the procedures that it contains, which may use its variables whenever they are called.
    fn describe(&mut self, scope: ScopeId) {
        let Some(unit) = self.names[scope].unit else { return };
        let routine = self.routine(unit);
        let dummies = self.names[scope].dummies.clone();
        let parameters = dummies.iter().map(|it| self.meaning_of(*it).whole()).collect();
        self.flow[routine].parameters = parameters;
        self.flow[routine].body = Some(statements::procedure(self, scope, unit));
        for inner in &unit.contains {
            let (scope, routine) = (self.names.subprogram_scope(scope, inner), self.routine(inner));
            if self.flow[routine].body.is_none() {
                self.pending.insert(scope);
            }
        }
    }

    fn routine(&mut self, unit: &ast::ProgramUnit) -> RoutineId {
        let entry = self.routines.entry(std::ptr::from_ref(unit));
        *entry.or_insert_with(|| self.flow.add_routine(unit.name.text()))
    }

    fn unresolved(&mut self, name: &ast::Name) -> RoutineId {
        let entry = self.unresolved.entry(name.key.clone());
        *entry.or_insert_with(|| self.flow.add_routine(name.text()))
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
