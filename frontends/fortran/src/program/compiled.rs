//! The part of a [`View`] that comes from the host compiler. It is asked only when resolution cannot do
//! without, and its answers count as further files, after the program's own.

use std::collections::{BTreeMap, HashMap};

use super::{Ask, Question, View};
use crate::ast::ProgramUnit;
use crate::compiled::{HostCompiler, Probe};

#[derive(Default)]
pub(super) struct Compiled {
    /// The index of each answer, by its probe. `None` if there is none.
    answers: HashMap<Probe, Option<usize>>,
    /// The modules that may have a name which was sought, each with a file that uses it.
    missed: BTreeMap<String, usize>,
    /// The result depends on them, even if it has no errors.
    are_needed: bool,
    /// Something would have been asked, had there been a compiler.
    is_incomplete: bool,
}

impl<'a> View<'a> {
    pub fn with_compiler(mut self, compiler: Option<&'a HostCompiler<'a>>) -> Self {
        self.compiler = compiler;
        self
    }

    pub fn is_compiled(&self, file: usize) -> bool {
        file >= self.program.files.len()
    }

    /// The probe's own module in the answer, and the index of that.
    pub fn ask(&self, from: usize, probe: Probe) -> Option<(usize, &ProgramUnit)> {
        let mut compiled = self.compiled.borrow_mut();
        compiled.is_incomplete |= self.compiler.is_none();
        let index = self.program.files.len() + compiled.answers.len();
        let index = *compiled.answers.entry(probe).or_insert_with_key(|probe| {
            self.held.insert(index, self.compiler?(self.member(from), probe)?);
            Some(index)
        });
        index.zip(self.file(index?).units.first())
    }

    /// A module with no source, if the compiler has been asked for it or it is part of the answer `from`.
    pub fn compiled_module(&self, name: &str, from: usize) -> Option<(usize, &ProgramUnit)> {
        if self.is_compiled(from) {
            return Some((from, self.file(from).units.iter().find(|it| it.name.key == name)?));
        }
        let index = self.answer_for(name)?;
        Some((index, self.file(index).units.first()?))
    }

    /// The index of what the compiler has said of a module.
    pub fn answer_for(&self, module: &str) -> Option<usize> {
        *self.compiled.borrow().answers.get(&Probe::of_module(module))?
    }

    /// Notes that a module with no source, which the file `from` uses, may have what was sought.
    pub fn miss(&self, module: &str, from: usize) {
        if !self.is_compiled(from) {
            self.compiled.borrow_mut().missed.entry(module.to_owned()).or_insert(from);
        }
    }

    /// Notes that what has been missed matters, although no error says so.
    pub fn need_missed(&self) {
        self.compiled.borrow_mut().are_needed = true;
    }

    /// Asks for the modules that a resolution has missed, if it needs them. Says whether it has learnt
    /// anything, so that another one may do better.
    pub fn learn(&self, has_errors: bool) -> bool {
        let (missed, are_needed) = {
            let compiled = &mut *self.compiled.borrow_mut();
            (std::mem::take(&mut compiled.missed), std::mem::take(&mut compiled.are_needed))
        };
        let mut has_learnt = false;
        for (module, from) in missed.into_iter().filter(|_| has_errors || are_needed) {
            let probe = Probe::of_module(&module);
            if !self.compiled.borrow().answers.contains_key(&probe) {
                let path = self.program.files[from].path.to_owned();
                self.asked.borrow_mut().insert(Question(Ask::Compiled { module, from: path }));
                has_learnt |= self.ask(from, probe).is_some();
            }
        }
        has_learnt
    }

    /// Whether it would have asked a compiler, and has none.
    pub fn is_incomplete(&self) -> bool {
        self.compiled.borrow().is_incomplete
    }

    /// The file of the program whose settings hold for a file.
    pub(super) fn member(&self, file: usize) -> usize {
        if self.is_compiled(file) { self.own } else { file }
    }
}
