//! What may declare names out of rex's sight, and the modules that the host compiler brings into it.

use std::collections::HashSet;

use rex_ir::Diagnostic;

use super::lookup::Module;
use super::scope::Unseen;
use super::{EntityKind, Names, ScopeId};
use crate::ast::{Attribute, Name, ProgramUnit};
use crate::error::{ADD_SOURCE, Result, missing_include, undeclared, unsupported};
use crate::typing::library::{Library, is_mpi_module};

impl<'p> Names<'p> {
    /// A module that has no source.
    pub(super) fn compiled_module(&mut self, from: ScopeId, name: &Name) -> Result<Module> {
        let Some((file, unit)) = self.program.compiled_module(&name.key, self[from].file) else {
            self.may_be_hidden |= !is_mpi_module(&name.key);
            return Ok(Module::Missing);
        };
        self.compiled_scope(file, unit, name).map(Module::Source)
    }

    /// The scope of a unit in an answer of the host compiler. Its procedures have no statements, so
    /// only their names are kept.
    pub fn compiled_scope(
        &mut self,
        file: usize,
        unit: &'p ProgramUnit,
        name: &Name,
    ) -> Result<ScopeId> {
        let scope = self.global_scope(file, unit)?;
        if !self[scope].unseen.is_empty() {
            return Ok(scope);
        }
        self[scope].unseen.push(Unseen::Compiled(name.clone()));
        for entity in Vec::from_iter(self[scope].names.values().flatten().copied()) {
            let is_procedure = match &self[entity].kind {
                EntityKind::Object(it) => it.is_procedure() && !it.has(&Attribute::Intrinsic),
                other => matches!(other, EntityKind::Procedure(_) | EntityKind::InterfaceBody(_)),
            };
            if is_procedure {
                self[entity].kind = EntityKind::Unknown(Unseen::Compiled(name.clone()));
            }
        }
        Ok(scope)
    }

    /// Something out of sight that could declare any name in a scope.
    pub fn unseen_source(&mut self, scope: ScopeId) -> Option<Unseen> {
        self.find_unseen(self.chain(scope), &|it, _| !matches!(it, Unseen::Compiled(_)))
    }

    /// The same, once a name has been sought in vain. The host compiler may be asked for the modules.
    pub fn miss_modules(&mut self, scope: ScopeId) -> Option<Unseen> {
        let program = self.program;
        self.find_unseen(self.chain(scope), &|unseen, file| {
            if let Unseen::Module(module) = unseen {
                program.miss(&module.key, file);
            }
            false
        });
        self.unseen_source(scope)
    }

    /// Whether there is such a thing other than MPI, which keeps to names of its own. The answer does
    /// not depend on what the host compiler has been asked.
    pub fn has_unseen_but_mpi(&mut self, scope: ScopeId) -> bool {
        let counts = |unseen: &Unseen, _| match unseen {
            Unseen::Module(module) | Unseen::Compiled(module) => !is_mpi_module(&module.key),
            _ => true,
        };
        self.find_unseen(self.chain(scope), &counts).is_some()
    }

    /// Has the host compiler asked for the modules that would hide a host's constant if they had its
    /// name. A kernel has the value built in, so nothing else would show that.
    pub fn doubt(&mut self, scope: ScopeId, name: &Name) {
        if !self.may_be_hidden {
            return;
        }
        let (program, mut passed) = (self.program, self.chain(scope));
        let found =
            passed.iter().position(|it| self.visible(*it, name).is_ok_and(|it| !it.is_empty()));
        passed.truncate(found.unwrap_or(0));
        passed.retain(|it| self.doubted.insert(*it));
        self.find_unseen(passed, &|unseen, file| {
            if let Unseen::Module(module) = unseen
                && !is_mpi_module(&module.key)
            {
                program.miss(&module.key, file);
                program.need_missed();
            }
            false
        });
    }

    /// The first that `counts`, which is also given the file that has it, in some scopes and the
    /// modules that they use.
    fn find_unseen(
        &mut self,
        mut pending: Vec<ScopeId>,
        counts: &dyn Fn(&Unseen, usize) -> bool,
    ) -> Option<Unseen> {
        let mut seen: HashSet<_> = pending.iter().copied().collect();
        pending.reverse();
        while let Some(each) = pending.pop() {
            let file = self[each].file;
            if let Some(unseen) = self[each].unseen.iter().find(|it| counts(it, file)) {
                return Some(unseen.clone());
            }
            for statement in self[each].uses.clone().into_iter().filter(|each| !each.only) {
                match self.module(each, statement) {
                    Ok(Module::Source(module)) if seen.insert(module) => pending.push(module),
                    Ok(Module::Missing) => {
                        let unseen = Unseen::Module(statement.module.clone());
                        if counts(&unseen, file) {
                            return Some(unseen);
                        }
                    }
                    _ => {}
                }
            }
        }
        None
    }

    /// The error stands at what is out of sight, which is one cause for all the names.
    pub(super) fn unknown(&self, name: &Name, unseen: &Unseen) -> Diagnostic {
        let error = match unseen {
            Unseen::Compiled(module) => {
                let message = format!(
                    "device code needs `{}`, and rex has only the data of the compiled module `{}`",
                    name.key, module.key
                );
                let help = format!("{ADD_SOURCE}; or use this name only on the host");
                undeclared(module.span, message).help(help).tree_wide()
            }
            Unseen::Module(module)
                if Library::named(&module.key).is_some()
                    || self.program.has_module(&module.key)
                    || self.program.answer_for(&module.key).is_some() =>
            {
                let message = format!("rex finds no `{}` in the module `{}`", name.key, module.key);
                undeclared(module.span, message).tree_wide().help(
                    "check its spelling, that it is public, and that rex has your build's defines",
                )
            }
            Unseen::Module(module) => {
                let message = format!(
                    "the module `{}` has no source in this tree, and the host compiler does not find it",
                    module.key
                );
                let help = format!(
                    "{ADD_SOURCE}; or name the folder of its `.mod` file with `-I`, or a wrapper such \
                     as `mpif90` as the compiler"
                );
                undeclared(module.span, message).help(help).tree_wide()
            }
            Unseen::Include(span, file) => missing_include(file, *span),
            Unseen::Statement(span, reason) => {
                let message = "rex does not understand this statement, and device code needs a \
                               name that it may declare";
                unsupported(*span, message)
                    .help("correct the statement, or declare the name in one of its own")
                    .label(*span, reason)
            }
        };
        error.label(name.span, format!("`{name}` is needed here"))
    }
}
