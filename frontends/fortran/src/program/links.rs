//! The names by which files know each other's procedures, and which files may call which.

use std::collections::{BTreeSet, HashMap};

use super::outline::{GlobalName, Outline, binding_label, is_separate};
use super::{Member, Program};
use crate::ast::{ProgramUnit, UnitKind};

/// The link name of a procedure or an interface body, given the program unit that it is in if it is a
/// module procedure or a separate one. `None` if rex cannot work out its binding label.
pub(crate) fn link_name(unit: &ProgramUnit, module: Option<&ProgramUnit>) -> Option<String> {
    let name = &unit.name.key;
    if unit.heading.bind.is_some() && !is_separate(unit) {
        return binding_label(unit);
    }
    Some(match module.map(|module| (&module.kind, &module.name.key)) {
        None => format!("{name}_"),
        Some((UnitKind::Submodule { ancestor, .. }, _)) if is_separate(unit) => {
            format!("{}::{name}", ancestor.key)
        }
        Some((UnitKind::Submodule { ancestor, .. }, own)) => {
            format!("{}:{own}::{name}", ancestor.key)
        }
        Some((_, module)) => format!("{module}::{name}"),
    })
}

/// The words by which callers may know it, but for generic names and renames.
fn words(link_name: &str) -> impl Iterator<Item = &str> {
    let last = link_name.rsplit("::").next().unwrap_or(link_name);
    [last].into_iter().chain(last.strip_suffix('_'))
}

impl Outline {
    /// The other names that it gives to procedures of these.
    pub fn aliases_of(&self, names: &BTreeSet<String>) -> Vec<String> {
        self.aliases.iter().filter(|it| names.contains(&it.0)).map(|it| it.1.clone()).collect()
    }

    /// Whether it may call a procedure of one of these names.
    pub fn may_call(&self, names: &BTreeSet<String>) -> bool {
        match names.len() < self.called.len() {
            true => names.iter().any(|name| self.called.contains(name)),
            false => self.called.iter().any(|name| names.contains(name)),
        }
    }
}

impl Program<'_> {
    /// The files that may define a procedure, unless it plainly is not quiet.
    pub fn quiet_definers(&self, link_name: &str) -> Vec<usize> {
        let files = self.definers(link_name);
        let is_silent = |it: &usize| self.files[*it].outline.silent.contains(link_name);
        if files.iter().any(is_silent) { files } else { Vec::new() }
    }

    /// The files that may define a procedure.
    pub fn definers(&self, link_name: &str) -> Vec<usize> {
        let names = match link_name.split_once("::") {
            None => {
                let external = link_name.strip_suffix('_').map(str::to_owned);
                let label = GlobalName::Label(link_name.to_owned());
                Vec::from_iter(external.map(GlobalName::External).into_iter().chain([label]))
            }
            Some((owner, name)) => match owner.split_once(':') {
                Some((ancestor, name)) => {
                    vec![GlobalName::Submodule { ancestor: ancestor.into(), name: name.into() }]
                }
                None => vec![
                    GlobalName::Module(owner.into()),
                    GlobalName::Separate { ancestor: owner.into(), name: name.into() },
                ],
            },
        };
        let places = names.iter().filter_map(|name| self.globals.get(name)).flatten();
        places.map(|place| place.file).collect()
    }
}

/// All the names that these files give to some procedures.
pub fn names_for<'a>(
    link_names: impl IntoIterator<Item = &'a String>,
    files: &[Member],
) -> BTreeSet<String> {
    let mut aliases: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, alias) in files.iter().flat_map(|file| &file.outline.aliases) {
        aliases.entry(name).or_default().push(alias);
    }
    let mut pending = Vec::from_iter(link_names.into_iter().flat_map(|it| words(it)));
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if found.insert(name.to_owned()) {
            pending.extend(aliases.get(name).into_iter().flatten());
        }
    }
    found
}
