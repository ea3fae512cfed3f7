//! The program as the resolution of one file sees it. Every question is noted.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use elsa::FrozenMap;
use rex_ir::Span;
use rex_ir::directives::Leaf;

use super::compiled::Compiled;
use super::{Answer, Ask, GlobalName, Place, Program, Question};
use crate::ast::ProgramUnit;
use crate::error::{Result, undeclared};
use crate::{HostCompiler, ParsedFile, Settings};

pub(crate) struct View<'a> {
    pub(super) program: &'a Program<'a>,
    /// The file that is being resolved.
    pub(super) own: usize,
    tree: &'a dyn Fn(usize) -> Arc<ParsedFile>,
    /// The trees that resolution has met, and may point into.
    pub(super) held: FrozenMap<usize, Arc<ParsedFile>>,
    pub(super) asked: RefCell<BTreeSet<Question>>,
    pub(super) compiler: Option<&'a HostCompiler<'a>>,
    pub(super) compiled: RefCell<Compiled>,
    /// The answers that take a pass over all files.
    lists: RefCell<BTreeMap<Question, Vec<(usize, String)>>>,
}

impl<'a> View<'a> {
    pub fn new(
        program: &'a Program,
        own: usize,
        tree: &'a dyn Fn(usize) -> Arc<ParsedFile>,
    ) -> Self {
        let (asked, compiler, compiled, lists) = Default::default();
        Self { program, own, tree, held: FrozenMap::new(), asked, compiler, compiled, lists }
    }

    pub fn into_questions(self) -> Vec<Question> {
        Vec::from_iter(self.asked.into_inner())
    }

    pub fn file(&self, index: usize) -> &ParsedFile {
        self.held.get(&index).unwrap_or_else(|| self.held.insert(index, (self.tree)(index)))
    }

    pub fn settings(&self, index: usize) -> Settings {
        self.program.files[self.member(index)].settings
    }

    /// The labels that start so, of the locators that other files call.
    pub fn located(&self, prefix: &str) -> BTreeSet<String> {
        self.asked.borrow_mut().insert(Question(Ask::Located(prefix.to_owned())));
        self.program.labels(prefix)
    }

    fn holds(&self, ask: Ask) -> bool {
        let question = Question(ask);
        let answer = self.program.answer(self.own, &question);
        self.asked.borrow_mut().insert(question);
        answer == Answer::Flag(true)
    }

    fn listed(&self, ask: Ask) -> Vec<(usize, String)> {
        let question = Question(ask);
        let mut known = self.lists.borrow_mut();
        let list = known.entry(question.clone()).or_insert_with(|| {
            match self.program.answer(self.own, &question) {
                Answer::Names(names) => names,
                _ => Vec::new(),
            }
        });
        self.asked.borrow_mut().insert(question);
        list.clone()
    }

    /// The types that may extend one of this name, each with its file.
    pub fn extending(&self, name: &str) -> Vec<(usize, String)> {
        self.listed(Ask::Extensions(name.to_owned()))
    }

    /// The procedures whose addresses the program may take, each with its file.
    pub fn referenced(&self) -> Vec<(usize, String)> {
        self.listed(Ask::ReferencedProcedures)
    }

    pub fn own(&self) -> usize {
        self.own
    }

    pub fn path(&self, index: usize) -> &Path {
        self.program.files[index].path
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.holds(Ask::HasModule(name.to_owned()))
    }

    pub fn has_directive(&self, leaf: Leaf) -> bool {
        self.holds(Ask::HasDirective(leaf))
    }

    /// Whether any file has a compute construct.
    pub fn computes(&self) -> bool {
        self.holds(Ask::Computes)
    }

    /// See [`ParsedFile::declares_allocations`].
    pub fn declares_allocations(&self) -> bool {
        self.holds(Ask::DeclaresAllocations)
    }

    /// Whether this file has the main program, and no other can have a kernel.
    pub fn offloads_only_here(&self) -> bool {
        self.file(self.own).has_main() && !self.holds(Ask::OffloadsElsewhere)
    }

    pub fn is_whole(&self) -> bool {
        self.holds(Ask::IsWhole)
    }

    pub fn maps_data(&self) -> bool {
        self.holds(Ask::MapsData)
    }

    /// Whether a data construct anywhere maps a variable of this name.
    pub fn maps(&self, name: &str) -> bool {
        self.holds(Ask::Maps(name.to_owned()))
    }

    /// The program unit with a global name, and its file. Where several files define the name,
    /// it is the one whose path has most in common with that of the file `from`.
    pub fn find(
        &self,
        name: &GlobalName,
        from: usize,
        span: Span,
    ) -> Result<Option<(usize, &ProgramUnit)>> {
        let from = self.program.files[self.member(from)].path;
        let ask = Ask::Definitions { name: name.clone(), from: from.to_owned() };
        self.asked.borrow_mut().insert(Question(ask));
        let unit = |place: &Place| &self.file(place.file).units[place.unit];
        let nearest = self.program.nearest(name, from);
        let Some((first, others)) = nearest.split_first() else { return Ok(None) };
        // Files that include the same text define the same thing.
        let origin = |place: &Place| self.file(place.file).origins[place.unit];
        match others.iter().find(|other| origin(other) != origin(first)) {
            None => Ok(Some((first.file, unit(first)))),
            Some(other) => {
                let (name, again) = (&unit(first).name, &unit(other).name);
                Err(undeclared(again.span, format!("more than one file defines `{name}`"))
                    .label(name.span, "the other definition")
                    .label(span, "device code needs it here")
                    .help("add the file that is not part of this build to `exclude` in rex.toml")
                    .tree_wide())
            }
        }
    }
}
