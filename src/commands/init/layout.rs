//! Guesses which sources make which program.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rex_ir::Language;

use super::survey::Source;

#[derive(Debug, PartialEq, Eq)]
pub struct Program {
    pub name: String,
    /// Files, and folders of which it takes every source.
    pub members: BTreeSet<PathBuf>,
}

/// One for each main program.
pub fn programs(sources: &[Source]) -> Vec<Program> {
    let tree = Tree::new(sources);
    let mains: Vec<_> = sources.iter().filter(|source| source.has_main).collect();
    let program = |main: &&Source| Program {
        name: name(main, &mains),
        members: tree.shorten(&tree.members(main)),
    };
    mains.iter().map(program).collect()
}

/// The shortest of its stem, its path without the extension and its whole path that no other has.
fn name(main: &Source, mains: &[&Source]) -> String {
    let ways: [fn(&Path) -> PathBuf; 2] =
        [|path| path.file_stem().unwrap_or_default().into(), |path| path.with_extension("")];
    let is_unique = |way: &&fn(&Path) -> PathBuf| {
        mains.iter().filter(|other| way(&other.path) == way(&main.path)).count() == 1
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
    /// How many sources there are in and under each folder.
    sizes: BTreeMap<&'a Path, usize>,
    /// Whether each main program is in Fortran, with each folder above it.
    homes: BTreeSet<(&'a Path, bool)>,
}

impl<'a> Tree<'a> {
    fn new(sources: &'a [Source]) -> Self {
        let used = BTreeSet::from_iter(sources.iter().flat_map(|source| &source.uses));
        let mains = sources.iter().filter(|source| source.has_main);
        let homes = BTreeSet::from_iter(
            mains.flat_map(|main| main.path.ancestors().map(|at| (at, is_fortran(main)))),
        );
        let sizes = sizes(sources.iter().map(|source| source.path.as_path()));
        let mut tree =
            Self { providers: [].into(), children: [].into(), loose: [].into(), sizes, homes };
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
        !self.homes.contains(&(self.home(source), is_fortran(source)))
    }

    /// A main program, the loose files around it, and the modules that these need.
    fn members(&self, main: &'a Source) -> BTreeSet<&'a Path> {
        let around = main.path.ancestors().filter_map(|folder| self.loose.get(folder)).flatten();
        let around = around
            .filter(|source| is_fortran(source) == is_fortran(main) || self.is_unclaimed(source));
        let mut pending: Vec<_> = around.copied().chain([main]).collect();
        let mut members = BTreeSet::new();
        while let Some(source) = pending.pop() {
            if !members.insert(source.path.as_path()) {
                continue;
            }
            for name in &source.uses {
                let providers = self.providers.get(name.as_str()).into_iter().flatten();
                pending.extend(providers.max_by_key(|it| nearness(&it.path, &main.path)));
            }
            let children = source.provides.iter().filter_map(|it| self.children.get(it.as_str()));
            pending.extend(children.flatten());
        }
        members
    }

    /// Names a folder instead of its sources, where all of them are members.
    fn shorten(&self, members: &BTreeSet<&Path>) -> BTreeSet<PathBuf> {
        let taken = sizes(members.iter().copied());
        let is_whole =
            |path: &&Path| !path.as_os_str().is_empty() && taken.get(path) == self.sizes.get(path);
        let widest =
            |path: &&Path| path.ancestors().take_while(is_whole).last().map(Path::to_owned);
        members.iter().filter_map(widest).collect()
    }
}

fn is_fortran(source: &Source) -> bool {
    matches!(source.language, Language::Fortran(_))
}

fn sizes<'a>(files: impl Iterator<Item = &'a Path>) -> BTreeMap<&'a Path, usize> {
    let mut sizes = BTreeMap::new();
    files.flat_map(Path::ancestors).for_each(|path| *sizes.entry(path).or_default() += 1);
    sizes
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
        programs(sources).iter().map(|it| format!("{} {:?}", it.name, it.members)).collect()
    }

    #[test]
    fn a_file_goes_to_the_programs_nearest_to_it() {
        let paths = ["a/main.c", "a/util/x.c", "b/main.c", "b/main2.c", "b/y.c", "common/z.c"];
        assert_eq!(
            listing(&paths.map(|path| source(path, &[], &[]))),
            [
                r#"a-main {"a", "common"}"#,
                r#"b-main {"b/main.c", "b/y.c", "common"}"#,
                r#"main2 {"b/main2.c", "b/y.c", "common"}"#,
            ]
        );
    }

    #[test]
    fn languages_mix_unless_each_has_programs_of_its_own() {
        let mixed = ["main.f90", "main2.f90", "x.c"].map(|path| source(path, &[], &[]));
        assert_eq!(listing(&mixed)[0], r#"main {"main.f90", "x.c"}"#);
        let rivals = ["main.f90", "main2.c", "x.c"].map(|path| source(path, &[], &[]));
        assert_eq!(listing(&rivals), [r#"main {"main.f90"}"#, r#"main2 {"main2.c", "x.c"}"#]);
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
        let expected = [r#"main1 {"lib", "main1.f90"}"#, r#"main2 {"lib/kinds.f90", "main2.f90"}"#];
        assert_eq!(listing(&sources), expected);
    }
}
