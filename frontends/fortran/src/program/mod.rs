//! All the Fortran files of a tree, indexed by the global names that they define.
//!
//! A [`Program`] holds only [`Outline`]s. Resolving a file asks it [`Question`]s, and asks the caller
//! for the syntax trees that the answers lead to. So the result depends on nothing but the file, the
//! answers, and the files that those name.

mod compiled;
mod links;
mod offers;
mod outline;
mod view;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rex_ir::directives::Leaf;
use serde::{Deserialize, Serialize};

pub(crate) use links::link_name;
pub use links::names_for;
pub use offers::{AllOffers, Offers, Wants};
pub use outline::Outline;
pub(crate) use outline::{GlobalName, binding_label, is_separate};
pub(crate) use view::View;

use crate::{Probe, Settings};

/// One file of a program.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub path: &'a Path,
    pub outline: &'a Outline,
    pub settings: Settings,
}

#[derive(Debug, Default)]
pub struct Program<'a> {
    files: Vec<Member<'a>>,
    globals: HashMap<&'a GlobalName, Vec<Place>>,
    /// The kinds of directive that occur anywhere.
    leaves: HashSet<Leaf>,
    /// The names of the variables that any data construct maps.
    mapped: HashSet<&'a str>,
    /// The files that may have a kernel.
    offloading: Vec<usize>,
    declares_allocations: bool,
    offers: AllOffers<'a>,
    /// The link may add files.
    pub is_partial: bool,
    /// The labels of the locators that regions call in other files than their own.
    located: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    file: usize,
    unit: usize,
}

/// Something that resolving a file needed to know of the program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Question(Ask);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
enum Ask {
    Definitions {
        name: GlobalName,
        from: PathBuf,
    },
    HasModule(String),
    /// What the host compiler says of a module, under the flags of a file.
    Compiled {
        module: String,
        from: PathBuf,
    },
    HasDirective(Leaf),
    Computes,
    DeclaresAllocations,
    OffloadsElsewhere,
    MapsData,
    Maps(String),
    Extensions(String),
    ReferencedProcedures,
    IsWhole,
    /// By the start of their labels.
    Located(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Flag(bool),
    /// By their indices.
    Files(Vec<usize>),
    /// Whatever the host compiler makes of this, for the file at an index.
    Compiled(usize, Probe),
    /// Each with the index of its file.
    Names(Vec<(usize, String)>),
    Labels(BTreeSet<String>),
}

impl<'q> FromIterator<&'q Question> for Wants {
    fn from_iter<I: IntoIterator<Item = &'q Question>>(questions: I) -> Self {
        let mut wants = Self::default();
        for question in questions {
            match &question.0 {
                Ask::Extensions(name) => drop(wants.types.insert(name.clone())),
                Ask::ReferencedProcedures => wants.procedures = true,
                _ => {}
            }
        }
        wants
    }
}

impl<'a> Program<'a> {
    pub fn new(files: Vec<Member<'a>>) -> Self {
        let mut program = Self::default();
        for (file, Member { outline, settings, .. }) in files.iter().enumerate() {
            for (name, unit) in &outline.globals {
                program.globals.entry(name).or_default().push(Place { file, unit: *unit });
            }
            program.declares_allocations |= outline.declares_allocations;
            program.leaves.extend(&outline.leaves);
            program.mapped.extend(outline.mapped.iter().map(String::as_str));
            if settings.offload_do_concurrent || outline.leaves.iter().any(|it| it.computes()) {
                program.offloading.push(file);
            }
        }
        Self { offers: files.iter().map(|it| &it.outline.offers).collect(), files, ..program }
    }

    /// Tells it which [`rex_ir::Locator`]s its modules must provide, and says whether that is news.
    pub fn locate(&mut self, labels: BTreeSet<String>) -> bool {
        std::mem::replace(&mut self.located, labels) != self.located
    }

    fn labels(&self, prefix: &str) -> BTreeSet<String> {
        self.located.iter().filter(|it| it.starts_with(prefix)).cloned().collect()
    }

    pub fn members(&self) -> &[Member<'a>] {
        &self.files
    }

    /// The answer to a question of the file at `index`.
    pub fn answer(&self, index: usize, question: &Question) -> Answer {
        let names = |all: Vec<(usize, &str)>| {
            Answer::Names(all.into_iter().map(|(file, name)| (file, name.to_owned())).collect())
        };
        Answer::Flag(match &question.0 {
            Ask::Extensions(name) => return names(self.offers.extending(name)),
            Ask::ReferencedProcedures => return names(self.offers.referenced()),
            Ask::Definitions { name, from } => {
                return Answer::Files(self.nearest(name, from).iter().map(|it| it.file).collect());
            }
            Ask::Compiled { module, from } => {
                let file = self.files.iter().position(|it| it.path == from);
                return Answer::Compiled(file.unwrap_or(index), Probe::of_module(module));
            }
            Ask::Located(prefix) => return Answer::Labels(self.labels(prefix)),
            Ask::HasModule(name) => self.globals.contains_key(&GlobalName::Module(name.clone())),
            Ask::HasDirective(leaf) => self.leaves.contains(leaf),
            Ask::DeclaresAllocations => self.declares_allocations,
            Ask::Computes => self.leaves.iter().any(|it| it.computes()),
            Ask::OffloadsElsewhere => self.offloading.iter().any(|file| *file != index),
            Ask::IsWhole => !self.is_partial,
            Ask::MapsData => !self.mapped.is_empty(),
            Ask::Maps(name) => self.mapped.contains(name.as_str()),
        })
    }

    /// The definitions of a name whose paths have most in common with `from`.
    fn nearest(&self, name: &GlobalName, from: &Path) -> Vec<Place> {
        let places = self.globals.get(name).map_or(&[][..], Vec::as_slice);
        let nearness = |place: &Place| {
            let path = self.files[place.file].path;
            path.components().zip(from.components()).take_while(|(a, b)| a == b).count()
        };
        let best = places.iter().map(nearness).max();
        places.iter().copied().filter(|place| Some(nearness(place)) == best).collect()
    }
}
