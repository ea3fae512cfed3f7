//! Finds the statements from which every path ends the program.

use std::collections::{HashMap, HashSet};

use rex_ir::directives::Leaf;

use crate::ast::{self, Label, Name, Stmt, StmtKind};
use crate::program::binding_label;
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityId, EntityKind, ScopeId};
use crate::typing::intrinsics;

/// The routines of the compiler, of C and of MPI that end the program.
const ENDERS: [&str; 4] = ["abort", "exit", "_exit", "mpi_abort"];

/// The outermost of those statements, each with whether the program would end without it too.
pub type Marks = HashMap<*const Stmt, bool>;

/// What a `call` leads to, without a look at its arguments.
pub enum Callee {
    /// Its source, or those of a generic name's procedures.
    Sources(Vec<EntityId>),
    /// By its name, or its name in C.
    Library(String),
}

impl Callee {
    pub fn of(typer: &mut Typer, scope: ScopeId, name: &Name) -> Self {
        let names = &mut typer.names;
        let found = names.lookup(scope, name).unwrap_or_default();
        let (mut specifics, mut sources) = (Vec::new(), Vec::new());
        for &entity in &found {
            match names[entity].kind.clone() {
                EntityKind::Generic(all) => {
                    let owner = names[entity].scope;
                    specifics.extend(all.iter().map(|it| names.specific(owner, it).ok()));
                }
                EntityKind::Object(object) if object.is_dummy || object.is_procedure_pointer() => {
                    return Self::Sources(Vec::new());
                }
                EntityKind::Object(_) => specifics.push(names.external(scope, name, true).ok()),
                _ => specifics.push(Some(entity)),
            }
        }
        if found.is_empty() && !intrinsics::is_host_only(&name.key) {
            specifics.push(names.external(scope, name, true).ok());
        }
        for specific in specifics {
            let own = specific.map(|it| (it, names[it].name.clone()));
            let definition = own.and_then(|(it, own)| names.definition(scope, it, &own).ok());
            match definition.map(|it| (it, &names[it].kind)) {
                Some((it, EntityKind::Procedure(_))) => sources.push(it),
                Some((_, EntityKind::InterfaceBody(body))) => {
                    return Self::Library(binding_label(body).unwrap_or_default());
                }
                _ => return Self::Library(name.key.clone()),
            }
        }
        if sources.is_empty() { Self::Library(name.key.clone()) } else { Self::Sources(sources) }
    }

    pub fn is_ender(&self) -> bool {
        matches!(self, Self::Library(name) if ENDERS.contains(&name.as_str()))
    }
}

/// Marks the statements of a procedure or a region, and says whether its start is such a place.
/// `at_return` says that the program ends after it.
pub fn mark<'p>(
    typer: &mut Typer<'p>,
    scope: ScopeId,
    body: &'p [Stmt],
    at_return: bool,
) -> (Marks, bool) {
    let mut scan = Scan { typer, at_return, labels: HashSet::new(), marks: Marks::new() };
    loop {
        let known = scan.labels.len();
        let ends = scan.block(scope, body, at_return);
        if scan.labels.len() == known {
            return (scan.marks, ends);
        }
    }
}

fn never_returns(typer: &mut Typer, procedure: EntityId) -> bool {
    if let Some(known) = typer.fates.never_returns.get(&procedure) {
        return *known;
    }
    // A recursive call is taken to return.
    typer.fates.never_returns.insert(procedure, false);
    let (EntityKind::Procedure(unit), Ok(scope)) =
        (typer.names[procedure].kind.clone(), typer.names.procedure_scope(procedure))
    else {
        return false;
    };
    if typer.names.depth.enter(unit.span).is_err() {
        return false;
    }
    let ends = mark(typer, scope, &unit.body, false).1;
    typer.names.depth.leave();
    typer.fates.never_returns.insert(procedure, ends);
    ends
}

pub fn is_critical(construct: &ast::Construct) -> bool {
    construct.directive.has_leaf(Leaf::Critical)
}

struct Scan<'a, 'p> {
    typer: &'a mut Typer<'p>,
    at_return: bool,
    /// Those of the marked statements. A loop of jumps never gets here.
    labels: HashSet<Label>,
    marks: Marks,
}

impl<'p> Scan<'_, 'p> {
    /// Whether the program ends from the start of a block, given whether it does from its end.
    fn block(&mut self, scope: ScopeId, body: &'p [Stmt], mut ends: bool) -> bool {
        for stmt in body.iter().rev() {
            let after = ends;
            ends =
                (after && !self.may_escape(stmt, &mut Vec::new())) || self.stmt(scope, stmt, after);
            if ends {
                self.marks.insert(stmt, after);
                self.labels.extend(stmt.label);
            }
        }
        ends
    }

    fn stmt(&mut self, scope: ScopeId, stmt: &'p Stmt, after: bool) -> bool {
        // Whether it runs one of its blocks once, and whether it may run none instead.
        let (chooses, may_pass) = match &stmt.kind {
            StmtKind::Stop { .. } => return true,
            StmtKind::Goto(label) => return self.labels.contains(label),
            StmtKind::Return(None) => return self.at_return,
            StmtKind::Call { procedure, .. } => {
                return procedure.as_name().is_some_and(|name| self.call(scope, name));
            }
            StmtKind::If(branches) => (true, branches.iter().all(|it| it.condition.is_some())),
            StmtKind::SelectCase { cases, .. } => {
                (true, !cases.iter().any(|it| it.values.is_empty()))
            }
            StmtKind::Block { .. } | StmtKind::Associate { .. } => (true, false),
            StmtKind::Construct(construct) => (is_critical(construct), false),
            _ => (false, true),
        };
        let mut ends = chooses && (after || !may_pass);
        let bodies = match stmt.kind {
            StmtKind::Block { .. } => self.typer.names.scoped_bodies(scope, stmt),
            _ => stmt.bodies().into_iter().map(|body| (scope, &body[..])).collect(),
        };
        for (scope, body) in bodies {
            ends &= self.block(scope, body, chooses && after);
        }
        ends
    }

    fn call(&mut self, scope: ScopeId, name: &Name) -> bool {
        match Callee::of(self.typer, scope, name) {
            Callee::Sources(all) => {
                !all.is_empty() && all.into_iter().all(|it| never_returns(self.typer, it))
            }
            library => library.is_ender(),
        }
    }

    /// Whether it may jump to where the program goes on. `inside` has the constructs around it, up
    /// to the statement in question.
    fn may_escape(&self, stmt: &'p Stmt, inside: &mut Vec<&'p Stmt>) -> bool {
        let escapes = match &stmt.kind {
            StmtKind::Return(_) => !self.at_return,
            StmtKind::Exit(name) | StmtKind::Cycle(name) => !inside.iter().any(|it| match name {
                Some(name) => it.name.as_ref().is_some_and(|own| own.key == name.key),
                None => matches!(it.kind, StmtKind::Do(_)),
            }),
            _ => stmt.targets().iter().chain(&stmt.exits()).any(|it| !self.labels.contains(it)),
        };
        inside.push(stmt);
        let escapes =
            escapes || stmt.bodies().into_iter().flatten().any(|it| self.may_escape(it, inside));
        inside.pop();
        escapes
    }
}
