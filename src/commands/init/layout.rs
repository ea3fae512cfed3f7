//! Guesses which sources make which program.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::survey::Source;

pub type Members<'a> = BTreeMap<&'a Path, &'a Source>;

pub struct Program<'a> {
    pub main: &'a Source,
    /// Its other files.
    pub members: Members<'a>,
}

/// One for each main program.
pub fn programs(sources: &[Source]) -> Vec<Program<'_>> {
    let (tree, mains) = (Tree::new(sources), sources.iter().filter(|source| source.has_main));
    mains.map(|main| Program { main, members: tree.members(main) }).collect()
}

/// The sources that no program takes, since another file defines the same.
pub fn alternatives<'a>(sources: &'a [Source], programs: &[Program]) -> BTreeSet<&'a Path> {
    let taken = programs.iter().flat_map(|it| it.members.values().chain([&it.main]));
    let paths = BTreeSet::from_iter(taken.clone().map(|source| &source.path));
    let defined = BTreeSet::from_iter(taken.flat_map(|source| source.definitions()));
    let others = sources.iter().filter(|source| !paths.contains(&source.path));
    others
        .filter(|it| it.definitions().any(|name| defined.contains(name)))
        .map(|it| &*it.path)
        .collect()
}

/// The shortest of its stem, its path without the extension and its whole path that no other has.
pub fn name(main: &Source, programs: &[Program]) -> String {
    let ways: [fn(&Path) -> PathBuf; 2] =
        [|path| path.file_stem().unwrap_or_default().into(), |path| path.with_extension("")];
    let is_unique = |way: &&fn(&Path) -> PathBuf| {
        // It must not be the folder in the name of a program that `each` gives either.
        let name = way(&main.path);
        let clashes = |path: &Path| way(path) == name || path.starts_with(&name);
        programs.iter().filter(|other| clashes(&other.main.path)).count() == 1
            && !main.path.parent().is_some_and(|folder| folder.starts_with(&name))
    };
    let name = ways.iter().find(is_unique).map_or(main.path.clone(), |way| way(&main.path));
    // A name with folders could be the folder of another's.
    name.display().to_string().replace('/', "-")
}

/// How many leading names two paths share.
pub fn nearness(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}

struct Tree<'a> {
    /// The files that define each Fortran module.
    providers: BTreeMap<&'a str, Vec<&'a Source>>,
    /// The submodules of each module.
    children: BTreeMap<&'a str, Vec<&'a Source>>,
    /// The files that no `use` leads to, by the nearest folder above them that holds a main program.
    loose: BTreeMap<&'a Path, Vec<&'a Source>>,
    /// Whether each main program is in Fortran, with each folder above it.
    homes: BTreeSet<(&'a Path, bool)>,
}

impl<'a> Tree<'a> {
    fn new(sources: &'a [Source]) -> Self {
        let used = BTreeSet::from_iter(sources.iter().flat_map(|source| &source.uses));
        let mains = sources.iter().filter(|source| source.has_main);
        let homes = BTreeSet::from_iter(
            mains.flat_map(|main| main.path.ancestors().map(|at| (at, main.is_fortran()))),
        );
        let mut tree = Self { providers: [].into(), children: [].into(), loose: [].into(), homes };
        for source in sources.iter().filter(|source| !source.has_main) {
            for name in &source.provides {
                tree.providers.entry(name).or_default().push(source);
                if let Some((ancestor, _)) = name.split_once(':') {
                    tree.children.entry(ancestor).or_default().push(source);
                }
            }
            if !source.provides.iter().any(|name| used.contains(name) || name.contains(':')) {
                tree.loose.entry(tree.home(source)).or_default().push(source);
            }
        }
        tree
    }

    fn home(&self, source: &'a Source) -> &'a Path {
        let has_main =
            |folder: &&Path| [true, false].iter().any(|it| self.homes.contains(&(*folder, *it)));
        source.path.ancestors().find(has_main).unwrap_or(Path::new(""))
    }

    /// No program near it is in its language, so it is for those in the other.
    fn is_unclaimed(&self, source: &'a Source) -> bool {
        !self.homes.contains(&(self.home(source), source.is_fortran()))
    }

    /// The loose files around a main program, and the modules that it and these need. Of files that
    /// define the same, it takes the nearest, and then one that offloads.
    fn members(&self, main: &'a Source) -> Members<'a> {
        let rank =
            |it: &&Source| Reverse((nearness(&it.path, &main.path), !it.standards.is_empty()));
        let around = main.path.ancestors().filter_map(|folder| self.loose.get(folder)).flatten();
        let mut pending = Vec::from_iter(around.copied());
        pending.retain(|it| it.is_fortran() == main.is_fortran() || self.is_unclaimed(it));
        pending.sort_by_key(rank);
        let mut defined = BTreeSet::from_iter(main.definitions());
        pending.retain(|source| {
            let is_new = source.definitions().all(|name| !defined.contains(name));
            defined.extend(source.definitions().filter(|_| is_new));
            is_new
        });
        pending.push(main);
        let mut members = Members::new();
        while let Some(source) = pending.pop() {
            if members.insert(&source.path, source).is_some() {
                continue;
            }
            for name in source.uses.iter().filter(|name| !main.provides.contains(name)) {
                let providers = self.providers.get(name.as_str()).into_iter().flatten();
                pending.extend(providers.copied().min_by_key(rank));
            }
            let children = source.provides.iter().filter_map(|it| self.children.get(it.as_str()));
            pending.extend(children.flatten());
        }
        members.remove(&*main.path);
        members
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(path: &str, provides: &[&str], uses: &[&str]) -> Source {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let (provides, uses) = (names(provides), names(uses));
        Source {
            path: path.into(),
            language: crate::project::discover::language(path.as_ref()).unwrap(),
            has_main: path.contains("main"),
            provides,
            uses,
            ..Source::default()
        }
    }

    fn listing(sources: &[Source]) -> Vec<String> {
        let all = programs(sources);
        all.iter().map(|it| format!("{} {:?}", name(it.main, &all), it.members.keys())).collect()
    }

    #[test]
    fn a_file_goes_to_the_programs_nearest_to_it() {
        let paths = ["a/main.c", "a/util/x.c", "b/main.c", "b/main2.c", "b/y.c", "common/z.c"];
        assert_eq!(
            listing(&paths.map(|path| source(path, &[], &[]))),
            [
                r#"a-main ["a/util/x.c", "common/z.c"]"#,
                r#"b-main ["b/y.c", "common/z.c"]"#,
                r#"main2 ["b/y.c", "common/z.c"]"#,
            ]
        );
    }

    #[test]
    fn languages_mix_unless_each_has_programs_of_its_own() {
        let mixed = ["main.f90", "main2.f90", "x.c"].map(|path| source(path, &[], &[]));
        assert_eq!(listing(&mixed)[0], r#"main ["x.c"]"#);
        let rivals = ["main.f90", "main2.c", "x.c"].map(|path| source(path, &[], &[]));
        assert_eq!(listing(&rivals), ["main []", r#"main2 ["x.c"]"#]);
    }

    #[test]
    fn modules_go_only_where_they_are_used_and_bring_their_submodules() {
        let sources = [
            source("main1.f90", &[], &["grid"]),
            source("main2.f90", &[], &["kinds", "mpi"]),
            source("lib/grid.f90", &["grid"], &["kinds"]),
            source("lib/grid_body.f90", &["grid:body"], &["grid"]),
            source("lib/kinds.f90", &["kinds"], &[]),
        ];
        let expected = [
            r#"main1 ["lib/grid.f90", "lib/grid_body.f90", "lib/kinds.f90"]"#,
            r#"main2 ["lib/kinds.f90"]"#,
        ];
        assert_eq!(listing(&sources), expected);
    }
}
