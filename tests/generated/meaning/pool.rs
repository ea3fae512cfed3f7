//! The few names that one case uses for everything.
//!
//! Most end in the case's seed. The others mean something to CUDA, to a library or to rex. The cases
//! of a program share a file scope, so each has one of those for its namespaces and its file scope,
//! and keeps the rest to functions and classes.

use super::entity::Kind;
use super::scope::{EntityId, Form};
use super::{Case, Language};
use crate::random::Random;

/// No two cases of a program may have the same name for themselves.
pub const CASES_PER_PROGRAM: usize = FREE.len() + DECLARED.len();

/// No header of the host declares these.
const FREE: [&str; 26] = [
    "min",
    "max",
    "threadIdx",
    "blockIdx",
    "blockDim",
    "gridDim",
    "warpSize",
    "float2",
    "int4",
    "dim3",
    "uint3",
    "double2",
    "rsqrt",
    "norm",
    "sinpi",
    "saturate",
    "atomicAdd",
    "make_float2",
    "cub",
    "clock64",
    "umin",
    "normcdf",
    "size",
    "swap",
    "Index",
    "cudaError",
];

/// The host's headers declare these, and no probe uses them.
const DECLARED: [&str; 4] = ["y1", "j0", "gamma", "remainder"];

/// The headers declare these, and probes use them wherever they are not hidden.
const IN_USE: [&str; 5] = ["abs", "sqrt", "fmax", "size_t", "std"];

/// Only C leaves these free.
const ONLY_C: [&str; 15] = [
    "new",
    "class",
    "this",
    "template",
    "bool",
    "true",
    "delete",
    "namespace",
    "private",
    "operator",
    "try",
    "typename",
    "and",
    "using",
    "nullptr",
];

pub struct Pool {
    own: Vec<String>,
    /// The names that are only for functions and classes.
    borrowed: Vec<String>,
    /// The name that is a macro at this point.
    pub defined: Option<String>,
}

impl Pool {
    pub fn new(random: &Random, language: Language, seed: u64) -> Self {
        let for_c = if language == Language::C { &ONLY_C[..] } else { &[] };
        let specials = [&FREE[..], &DECLARED, for_c].concat();
        // A stride that shares no factor with their number gives a few seeds some of each list.
        let special = |turn: usize| specials[turn * 7 % specials.len()];
        let own_special = special(seed as usize);
        let mut own = ["a", "b", "c", "d", "e", "f", "N"].map(|it| format!("{it}{seed}")).to_vec();
        own.push(own_special.into());
        let other = special(random.between(0..=1000) as usize);
        let borrowed = [other, random.pick(&IN_USE)].into_iter().filter(|&it| it != own_special);
        Self { own, borrowed: borrowed.map(String::from).collect(), defined: None }
    }

    /// The names that a header or another case may declare at file scope.
    pub fn foreign(&self) -> impl Iterator<Item = &str> {
        let declared = self.own.iter().filter(|it| DECLARED.contains(&it.as_str()));
        self.borrowed.iter().chain(declared).map(String::as_str)
    }
}

impl Case {
    /// Any name that is not a macro.
    pub(super) fn any_name(&self) -> String {
        let Pool { own, borrowed, defined } = &self.pool;
        let names = own.iter().chain(borrowed).filter(|&it| Some(it) != defined.as_ref());
        self.random.pick(&Vec::from_iter(names)).clone()
    }

    /// Whether a name may be declared in the current scope, if nothing else has it there.
    pub(super) fn suits_scope(&self, name: &str) -> bool {
        let is_outer = *self.scopes.form() == Form::Namespace;
        let is_foreign = || self.pool.foreign().any(|it| it == name);
        let is_borrowed = self.pool.borrowed.iter().any(|it| it == name);
        let is_taken = is_borrowed || (is_foreign() && self.scopes.is_at_file_scope());
        // Compilers disagree over such names, and rex refuses most of them.
        let is_unwanted = is_outer && self.scopes.would_be_ambiguous(name);
        !((is_outer && is_taken) || is_unwanted || self.scopes.is_template_parameter(name))
    }

    /// A name that the current scope does not have yet.
    pub(super) fn free_name(&mut self) -> Option<String> {
        self.attempt(|case| Some(case.any_name()).filter(|it| case.is_free(it)))
    }

    pub(super) fn is_free(&self, name: &str) -> bool {
        self.suits_scope(name) && self.scopes.own(self.scopes.current, name).is_empty()
    }

    /// Declares a free name, which hides others but is of no use until it is defined.
    pub(super) fn begin(&mut self) -> Option<(String, EntityId)> {
        let name = self.free_name()?;
        let entity = self.scopes.declare(&name, Kind::Unusable);
        Some((name, entity))
    }

    /// Whether the library's names in some text are neither hidden nor macros.
    pub(super) fn sees_library(&self, text: &str) -> bool {
        let is_hidden = |word: &str| {
            self.pool.defined.as_deref() == Some(word)
                || self.scopes.find(word).iter().any(|&it| self.scopes[it].kind != Kind::Foreign)
        };
        !text.split(|it: char| !it.is_alphanumeric() && it != '_').any(is_hidden)
    }
}
