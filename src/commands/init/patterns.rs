//! Names a set of files by a few globs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub type Paths<'a> = BTreeSet<&'a Path>;

/// Fewer files than this are clearer by their names.
const FEWEST: usize = 3;

/// The globs of a table's `files` and `exclude`.
#[derive(Debug, Default)]
pub struct Selection {
    pub taken: Vec<String>,
    pub excluded: Vec<String>,
}

impl Selection {
    /// Of `all` the sources, it gives the `wanted` ones. No glob of it matches one that is `apart`.
    pub fn of(wanted: &Paths, apart: &Paths, all: &Paths) -> Self {
        Self::within(Path::new(""), wanted, apart, all)
    }

    /// The sets hold what is under the folder.
    fn within(folder: &Path, wanted: &Paths, apart: &Paths, all: &Paths) -> Self {
        let (mut own, mut inner) = (Paths::new(), BTreeSet::new());
        for path in wanted {
            match path.ancestors().skip(1).take_while(|it| *it != folder).last() {
                Some(below) => _ = inner.insert(below),
                None => _ = own.insert(path),
            }
        }
        let mut parts = Self { taken: cover(&own, all, false), excluded: Vec::new() };
        for below in inner {
            let [wanted, apart, all] = [wanted, apart, all].map(|paths| under(below, paths));
            let Self { taken, excluded } = Self::within(below, &wanted, &apart, &all);
            parts.taken.extend(taken);
            parts.excluded.extend(excluded);
        }
        if folder.as_os_str().is_empty() || !apart.is_empty() {
            return parts;
        }
        // Its globs are found within the folder, and so must not reach beyond it.
        let excluded = cover_under(folder, &(all - wanted), all, true);
        let whole = Self { taken: vec![literal(folder)], excluded };
        if whole.excluded.is_empty() || whole.length() < parts.length() { whole } else { parts }
    }

    fn length(&self) -> usize {
        self.taken.len() + self.excluded.len()
    }
}

fn under<'a>(folder: &Path, paths: &Paths<'a>) -> Paths<'a> {
    paths.iter().copied().filter(|path| path.starts_with(folder)).collect()
}

/// Globs that match the `wanted` files, and no other of `all`. Unless `names_folders`, they match
/// only files.
pub fn cover(wanted: &Paths, all: &Paths, names_folders: bool) -> Vec<String> {
    let top = wanted.iter().filter_map(|path| path.parent()).reduce(|top, folder| {
        top.ancestors().find(|it| folder.starts_with(it)).unwrap_or(Path::new(""))
    });
    top.map_or_else(Vec::new, |top| cover_under(top, wanted, &under(top, all), names_folders))
}

fn cover_under(top: &Path, wanted: &Paths, all: &Paths, names_folders: bool) -> Vec<String> {
    let mut matches = BTreeMap::<_, Paths>::new();
    for path in all {
        globs(top, path, names_folders)
            .for_each(|it| _ = matches.entry(it).or_default().insert(path));
    }
    let (mut left, mut chosen) = (wanted.clone(), Vec::new());
    matches.retain(|_, paths| paths.is_subset(wanted));
    loop {
        let is_worth = |glob: &Glob, paths: &Paths| {
            paths.len() >= FEWEST || glob.0 == Kind::Folder && paths.len() > 1
        };
        matches.values_mut().for_each(|paths| paths.retain(|path| left.contains(path)));
        matches.retain(|glob, paths| is_worth(glob, paths));
        // Of those that match the same files, the plainest kind, and then the narrowest.
        let best = matches.iter().max_by_key(|(glob, paths)| (paths.len(), glob.0, glob.1.len()));
        let Some((Glob(_, text), paths)) = best else { break };
        left = &left - paths;
        chosen.push(text.clone());
    }
    chosen.extend(left.into_iter().map(literal));
    chosen.sort();
    chosen
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    AtAnyDepth,
    InOneFolder,
    Folder,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Glob(Kind, String);

/// All the globs that a person might write for a file, and that match nothing outside `top`.
fn globs(top: &Path, path: &Path, names_folders: bool) -> impl Iterator<Item = Glob> {
    let [stem, extension] =
        [path.file_stem(), path.extension()].map(|it| literal(it.unwrap_or_default().as_ref()));
    let mut names = vec![format!("*.{extension}")];
    for (at, _) in stem.match_indices(['_', '-']) {
        names.extend([
            format!("{}*.{extension}", &stem[..=at]),
            format!("*{}.{extension}", &stem[at..]),
        ]);
    }
    let mut all = Vec::new();
    for (depth, folder) in path.ancestors().skip(1).take_while(|it| it.starts_with(top)).enumerate()
    {
        let folder = literal(folder);
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        for name in &names {
            all.extend(
                (!start.is_empty()).then(|| Glob(Kind::AtAnyDepth, format!("{start}**/{name}"))),
            );
            all.extend((depth == 0).then(|| Glob(Kind::InOneFolder, format!("{start}{name}"))));
        }
        all.extend((names_folders && !folder.is_empty()).then_some(Glob(Kind::Folder, folder)));
    }
    all.into_iter()
}

fn literal(path: &Path) -> String {
    globset::escape(&path.to_string_lossy()).replace('\\', r"\\")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::project::Globs;

    fn paths(text: &str) -> Paths<'_> {
        text.split_whitespace().map(Path::new).collect()
    }

    #[test]
    fn a_folder_is_named_whole_or_with_its_exceptions() {
        let wanted = paths("lib/a.f lib/b.f lib/deep/c.f io/x.f io/y.f io/z.f app/grid.f");
        let mains = paths("app/test_a.f app/test_b.f app/test_c.f app/model.f");
        let all = &(&wanted | &mains) | &paths("io/mpi.f");
        let Selection { taken, excluded } = Selection::of(&wanted, &mains, &all);
        assert_eq!([taken.join(" "), excluded.join(" ")], ["app/grid.f io lib", "io/mpi.f"]);
        assert_eq!(cover(&mains, &all, false), ["app/model.f", "app/test_*.f"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_globs_give_exactly_the_files(
            files in prop::collection::btree_map(r"([ab]/){0,2}([xy\[]_){0,2}[pq]\.[fc]", 0..5, 1..40)
        ) {
            let with = |is: fn(i32) -> bool| {
                Paths::from_iter(files.iter().filter(|it| is(*it.1)).map(|it| Path::new(it.0)))
            };
            let (wanted, apart, all) = (with(|it| it > 1), with(|it| it == 1), with(|_| true));
            let Selection { taken, excluded } = Selection::of(&wanted, &apart, &all);
            let [taken, excluded, each] = [taken, excluded, cover(&apart, &all, false)].map(|it| Globs::try_from(it).unwrap());
            for path in all {
                prop_assert_eq!(taken.covers(path) && !excluded.covers(path), wanted.contains(path));
                prop_assert_eq!(each.find(path), apart.get(path).copied());
                prop_assert!(!(apart.contains(path) && excluded.covers(path)));
            }
        }
    }
}
