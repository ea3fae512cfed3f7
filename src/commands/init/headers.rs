//! Follows the includes of a tree, to learn which folders the compiler must search.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::layout::nearness;
use super::survey::Source;
use crate::project::loader::normalize;
use crate::project::{discover, includes};

/// Every file of the tree by its last name, with its path from the root.
pub struct Index<'a> {
    root: &'a Path,
    files: BTreeMap<OsString, Vec<PathBuf>>,
}

/// What some sources include, directly or not. Paths are from the root.
#[derive(Debug, Default)]
pub struct Reach {
    pub folders: BTreeSet<PathBuf>,
    pub files: BTreeSet<PathBuf>,
    /// The names that lead out of the tree.
    pub outside: BTreeSet<PathBuf>,
}

impl<'a> Index<'a> {
    pub fn new(root: &'a Path) -> Self {
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let walk = walk.filter_entry(|entry| entry.depth() == 0 || !discover::is_foreign(entry));
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for entry in walk.flatten().filter(|entry| entry.path().is_file()) {
            let relative = entry.path().strip_prefix(root).map(Path::to_owned);
            files.entry(entry.file_name().to_owned()).or_default().extend(relative);
        }
        Self { root, files }
    }

    pub fn follow<'b>(&self, sources: impl IntoIterator<Item = &'b Source>) -> Reach {
        let mut reach = Reach::default();
        let mut pending: Vec<_> =
            sources.into_iter().map(|it| (it.path.clone(), it.includes.clone())).collect();
        while let Some((includer, names)) = pending.pop() {
            for name in names {
                let Some(file) = self.find(&includer, &name, &mut reach.folders) else {
                    reach.outside.insert(name);
                    continue;
                };
                if reach.files.insert(file.clone()) {
                    let text = std::fs::read(self.root.join(&file)).unwrap_or_default();
                    pending.push((file, includes::names(&text)));
                }
            }
        }
        reach
    }

    /// The file beside its includer, or else the nearest of that name, whose folder is then noted.
    fn find(
        &self,
        includer: &Path,
        name: &Path,
        folders: &mut BTreeSet<PathBuf>,
    ) -> Option<PathBuf> {
        let beside = normalize(&self.root.join(includer).with_file_name(name));
        if beside.is_file() {
            return Some(beside.strip_prefix(self.root).unwrap_or(&beside).to_owned());
        }
        let candidates = self.files.get(name.file_name()?)?.iter().filter(|it| it.ends_with(name));
        let file = candidates.max_by_key(|file| nearness(file, includer))?;
        folders.insert(file.ancestors().nth(name.components().count())?.to_owned());
        Some(file.clone())
    }
}
