//! Moves code into a procedure of this file or the other, and passes it the data that it uses.

use super::Case;
use super::access::{Access, Role};
use crate::name::{Implicit, Name};
use crate::program::File;
use crate::syntax::{Accumulates, Argument, Passing, Procedure};

#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    Host,
    /// A device procedure with a loop directive, and its level in OpenACC.
    Loop(&'static str),
    /// A device procedure with a part of an iteration.
    Iteration,
}

impl Case {
    /// Returns the call.
    pub(super) fn outline(
        &mut self,
        callee: Callee,
        arguments: Vec<Argument>,
        write: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let caller = self.file;
        if self.random.chance(50) {
            self.file = File::Other;
        }
        let (locals, body) = self.in_scope(write);
        let procedure = Procedure {
            name: self.global_name("work"),
            file: std::mem::replace(&mut self.file, caller),
            arguments,
            locals,
            body,
            level: match callee {
                Callee::Host => None,
                Callee::Loop(level) => Some(level),
                // Real codes leave `routine` out.
                Callee::Iteration => Some(if self.names.is_multiple_of(3) { "" } else { "seq" }),
            },
            accumulates: (callee == Callee::Iteration)
                .then(|| self.random.pick(&[Accumulates::InPlace, Accumulates::AsResult])),
        };
        self.syntax.procedure(procedure, &mut self.parts)
    }

    fn pass(&mut self, name: &Name, how: Passing, arguments: &mut Vec<Argument>) -> Name {
        if name.is_global && self.random.chance(50) {
            return name.clone();
        }
        let dummy = self.local_name("d");
        let (argument, name) = self.syntax.argument(&self.random, name, dummy, how);
        arguments.push(argument);
        name
    }

    /// Writes host code about a whole variable, which may go into a procedure.
    pub(super) fn with_variable(
        &mut self,
        variable: usize,
        write: impl FnOnce(&mut Self, &Name) -> String,
    ) -> String {
        let name = self.variables[variable].name.clone();
        if self.random.chance(60) {
            return write(self, &name);
        }
        let mut arguments = Vec::new();
        let how = Passing { is_exclusive: true, is_written: true, is_whole: true };
        let name = self.pass(&name, how, &mut arguments);
        self.outline(Callee::Host, arguments, |case| write(case, &name))
    }

    /// Changes the names of accesses into those that a procedure has, and returns its arguments.
    pub(super) fn pass_all(&mut self, accesses: &mut [Access]) -> Vec<Argument> {
        let mut arguments = Vec::new();
        for group in accesses.chunk_by_mut(Access::has_same_owner) {
            // Other threads update such data while the procedure runs.
            let is_shared = group.iter().any(|it| matches!(it.role, Role::Atomic | Role::Ticket));
            let Some(owner) = group[0].owner.clone().filter(|_| self.random.chance(60)) else {
                group.iter_mut().for_each(|it| self.pass_names(it, is_shared, &mut arguments));
                continue;
            };
            let is_written = group.iter().any(|it| {
                it.role != Role::Read
                    && !self.slots[it.slot].part.as_ref().unwrap().is_behind_pointer()
            });
            let how = Passing { is_exclusive: !is_shared, is_written, is_whole: true };
            let owner = self.pass(&owner, how, &mut arguments);
            for access in group {
                access.names = vec![self.slot_name(access.slot, &owner)];
                access.owner = Some(owner.clone());
            }
        }
        arguments
    }

    /// Passes a slot once, or twice where the language lets two arguments be aliases.
    fn pass_names(&mut self, access: &mut Access, is_shared: bool, arguments: &mut Vec<Argument>) {
        let is_written = access.role != Role::Read;
        let mut names = vec![self.random.pick(&access.names), self.random.pick(&access.names)];
        let may_alias = !is_written || names.iter().all(|name| name.is_target);
        names.truncate(if may_alias && self.random.chance(45) { 2 } else { 1 });
        let is_exclusive = !is_written || names.len() == 1 && !is_shared;
        let how = Passing { is_exclusive, is_written, is_whole: false };
        access.names = names.iter().map(|name| self.pass(name, how, arguments)).collect();
        access.owner = None;
        // The first name's section need not cover the second's.
        if let [first, second] = &mut access.names[..] {
            if first.text == second.text {
                access.names.pop();
            } else if second.implicit == Implicit::Found {
                second.implicit = Implicit::Detached;
            }
        }
    }
}
