//! Finds the conduct of a program's procedures, from as few of its files as can matter.
//!
//! It starts at the files with device constructs. It goes up to the files that have the name of an
//! aware procedure, and down to those that define what an aware one calls. No other file is resolved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;
use rex_fortran::{Program, names_for};
use rex_ir::guard;
use rex_ir::host_flow::{Conduct, Conducts, Traits, conducts};
use serde::{Deserialize, Serialize};

use super::{Asked, Job, Surveyed};

/// The traits of a file's procedures, which hold while the program gives the same answers.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Traced {
    routines: BTreeMap<String, Traits>,
    asked: Asked,
    #[serde(skip)]
    pub is_new: bool,
}

#[derive(Default)]
pub struct Solved {
    traits: BTreeMap<String, Traits>,
    conducts: Conducts,
}

/// What a file that is compiled alone has learnt from others.
#[derive(Default)]
pub struct Found {
    pub conducts: Conducts,
    /// The files that must be linked as they are, for the quiet ones among those to be so.
    pub quiet_sources: BTreeSet<PathBuf>,
    /// The names that it gives to aware procedures.
    pub aware_names: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Compiled {
    Together,
    OneByOne,
}

impl Traced {
    /// A module is compiled before its submodules, so it waits before it calls into them. `provided`
    /// are the file's modules and submodules.
    fn hide_submodules(&mut self, provided: &[String]) {
        let own = BTreeSet::from_iter(self.routines.keys().cloned());
        let is_separate = |name: &String| {
            let module = name.split_once("::").map(|(module, _)| module);
            provided.iter().any(|it| Some(it.as_str()) == module) && !own.contains(name)
        };
        for traits in self.routines.values_mut() {
            traits.reveals |= traits.callees.iter().any(is_separate);
            traits.callees.retain(|name| !is_separate(name));
        }
    }
}

impl Job<'_> {
    pub(super) fn solve(&self, program: &Program, files: &[Surveyed], how: Compiled) -> Solved {
        let all = || 0..files.len();
        let launches = |it: &usize| files[*it].outline.may_launch(files[*it].settings);
        let mut pending = BTreeSet::from_iter(all().filter(launches));
        let mut solved = Solved::default();
        while self.session.switches.lowering().optimize && !pending.is_empty() {
            let trace = |&index: &usize| {
                let mut traced = self.trace(program, files, index);
                if how == Compiled::OneByOne {
                    traced.hide_submodules(&self.tree(&files[index]).provides());
                }
                files[index].traits.get_or_init(|| traced);
            };
            Vec::from_iter(pending).par_iter().with_max_len(1).for_each(trace);
            solved = Solved::new(files);
            let names = names_for(solved.aware(), program.members());
            pending = all().filter(|it| files[*it].outline.may_call(&names)).collect();
            pending.extend(solved.wanted(program).flat_map(|name| program.quiet_definers(name)));
            pending.extend(solved.conducts.keys().flat_map(|name| program.definers(name)));
            pending.retain(|it| files[*it].traits.get().is_none());
        }
        solved
    }

    fn trace(&self, program: &Program, files: &[Surveyed], index: usize) -> Traced {
        let file = &files[index];
        let holds = |it: &&Traced| self.holds(program, files, index, &it.asked);
        if let Some(stored) = file.stored_traits.as_ref().filter(holds) {
            return stored.clone();
        }
        let traced = guard(file.file, || {
            let survey = program.survey(index, &|other| self.tree(&files[other]));
            let routines = rex_lowering::traits(&survey.flow, &file.input.path.to_string_lossy());
            let answers = self.answers(program, files, index, &survey.questions);
            Traced { routines, asked: Asked { questions: survey.questions, answers }, is_new: true }
        });
        traced.unwrap_or_default()
    }
}

impl Solved {
    fn new(files: &[Surveyed]) -> Self {
        let mut traits = BTreeMap::new();
        for (name, own) in files.iter().flat_map(Surveyed::routines) {
            // Only the linker knows which of two definitions counts.
            traits
                .entry(name.clone())
                .and_modify(|it| *it = Traits { reveals: true, ..Traits::default() })
                .or_insert_with(|| own.clone());
        }
        Self { conducts: conducts(&traits, &Conducts::new()), traits }
    }

    fn aware(&self) -> impl Iterator<Item = &String> {
        self.conducts.iter().filter(|it| *it.1 == Conduct::Aware).map(|it| it.0)
    }

    fn has_debts(&self, own: &Traits) -> bool {
        own.launches || own.callees.iter().any(|it| self.conducts.get(it) == Some(&Conduct::Aware))
    }

    /// The callees whose traits are lacking, and might save a wait.
    fn wanted(&self, program: &Program) -> impl Iterator<Item = &String> {
        let is_lacking = |name: &&String| !self.traits.contains_key(*name);
        let lacking = self.traits.values().flat_map(|it| &it.callees).filter(is_lacking);
        let hoped = lacking.filter(|name| !program.quiet_definers(name).is_empty());
        let at_best =
            conducts(&self.traits, &hoped.map(|it| (it.clone(), Conduct::Quiet)).collect());
        let debtors = self.traits.values().filter(|it| self.has_debts(it));
        let may_be_quiet = |name: &str| at_best.get(name) == Some(&Conduct::Quiet);
        self.reached(debtors.flat_map(|it| &it.callees), may_be_quiet)
            .into_iter()
            .filter(is_lacking)
    }

    /// These routines, and all that are called by those among them that `pass`.
    fn reached<'s>(
        &'s self,
        names: impl IntoIterator<Item = &'s String>,
        pass: impl Fn(&str) -> bool,
    ) -> BTreeSet<&'s String> {
        let (mut pending, mut reached) = (Vec::from_iter(names), BTreeSet::new());
        while let Some(name) = pending.pop() {
            if reached.insert(name) {
                let traits = self.traits.get(name).filter(|_| pass(name));
                pending.extend(traits.into_iter().flat_map(|it| &it.callees));
            }
        }
        reached
    }

    /// The conduct of a file's callees in others. It is told nothing if no work is queued in it.
    pub fn told(&self, file: &Surveyed) -> Conducts {
        let own = file.traits.get().map(|it| &it.routines);
        let Some(own) = own.filter(|all| all.values().any(|it| self.has_debts(it))) else {
            return Conducts::new();
        };
        let others = own.values().flat_map(|it| &it.callees).filter(|it| !own.contains_key(*it));
        others.filter_map(|name| Some((name.clone(), *self.conducts.get(name)?))).collect()
    }

    pub fn found(&self, file: &Surveyed, files: &[Surveyed]) -> Found {
        let conducts = self.told(file);
        let quiet = conducts.iter().filter(|it| *it.1 == Conduct::Quiet).map(|it| it.0);
        let quiet = self.reached(quiet, |_| true);
        let defines_one = |it: &&Surveyed| it.routines().any(|it| quiet.contains(it.0));
        let others = files.iter().filter(|it| it.position != file.position);
        let quiet_sources = others.filter(defines_one).map(|it| it.input.path.clone()).collect();

        let members = Vec::from_iter(files.iter().map(Surveyed::member));
        let own = BTreeSet::from_iter(file.routines().map(|it| it.0));
        let mut aware_names =
            names_for(self.aware().filter(|it| own.contains(it)), &[file.member()]);
        aware_names.extend(file.outline.aliases_of(&names_for(self.aware(), &members)));
        Found { conducts, quiet_sources, aware_names }
    }
}

impl Surveyed<'_> {
    fn routines(&self) -> impl Iterator<Item = (&String, &Traits)> {
        self.traits.get().into_iter().flat_map(|it| &it.routines)
    }
}
