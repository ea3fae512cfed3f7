//! Writes host files and CUDA files into a mirror of the tree.
//!
//! A file is written together with everything that it includes, so that a quoted include finds the
//! rewritten header. When two files need different text at one place, as they do when a shared
//! header holds a region, each gets a mirror of its own under [`VARIANTS`]. So does a file that
//! rewrites a header outside the root.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rex_cubin::simulation::line_map_path;
use rex_ir::{Loader, SourceFile};

use super::{Artifact, Folder, Key};
use crate::Session;
use crate::error::Result;
use crate::loader::common_ancestor;
use crate::project::Purpose;
use crate::translate::{Generated, Translated, TranslatedGroup};

const VARIANTS: &str = "rex-variants";

/// Where one translated file went.
#[derive(Debug)]
pub struct Placed {
    pub mirror: Mirror,
    /// Its key also stands for the files that it includes.
    pub host: Artifact,
    pub cuda: Option<Artifact>,
}

/// A folder of the output that stands for a folder of sources.
#[derive(Debug)]
pub struct Mirror {
    source: PathBuf,
    /// From the output folder.
    output: PathBuf,
}

impl Mirror {
    /// The name in the output folder of a source file or folder.
    pub fn name(&self, source: &Path) -> Option<PathBuf> {
        Some(self.output.join(source.strip_prefix(&self.source).ok()?))
    }
}

enum Text<'a> {
    Original(Arc<SourceFile>),
    New(&'a [u8]),
}

impl Text<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Original(file) => &file.text,
            Self::New(bytes) => bytes,
        }
    }
}

/// The tree as one translated file needs to see it.
struct View<'a> {
    file: &'a Translated,
    purpose: &'a Purpose,
    /// By their paths among the sources.
    texts: BTreeMap<PathBuf, Text<'a>>,
}

/// Writes the files that have no errors. The result is indexed like `groups` and their files.
pub fn write(
    session: &Session,
    folder: &Folder,
    groups: &[TranslatedGroup],
) -> Result<Vec<Vec<Option<Placed>>>> {
    let root = &session.project.root;
    let views: Vec<Vec<_>> = groups.iter().map(|group| views(session, group)).collect();
    let all = || views.iter().flatten().flatten();
    let contested = contested(all());
    // Nothing is written unless everything can be.
    for view in all() {
        let mirror = view.mirror(root, &contested);
        view.texts
            .keys()
            .filter_map(|path| mirror.name(path))
            .try_for_each(|it| folder.check(&it))?;
    }
    let write = |view: &Option<View>| {
        view.as_ref().map(|view| view.write(folder, view.mirror(root, &contested))).transpose()
    };
    views.par_iter().map(|views| views.par_iter().map(write).collect()).collect()
}

fn views<'a>(session: &Session, group: &'a TranslatedGroup) -> Vec<Option<View<'a>>> {
    let sources = session.files.sources();
    let view = |file: &'a Translated| {
        let Generated { rewritten, cuda, .. } = file.generated.as_ref()?;
        let mut texts = BTreeMap::new();
        for id in file.includes.iter().copied().chain(sources.find(&file.input.path)) {
            let original = sources.get(id);
            texts.insert(original.path.clone(), Text::Original(original));
        }
        texts.extend(rewritten.iter().map(|(path, text)| (path.clone(), Text::New(text))));
        if let Some(cuda) = cuda {
            let path = cuda_path(&file.input.path);
            texts.insert(line_map_path(&path), Text::New(cuda.lines.as_bytes()));
            texts.insert(path, Text::New(cuda.text.as_bytes()));
        }
        Some(View { file, purpose: &group.group.purpose, texts })
    };
    group.files.iter().map(view).collect()
}

/// The paths at which views differ.
fn contested<'a>(views: impl Iterator<Item = &'a View<'a>>) -> BTreeSet<&'a Path> {
    let mut first = BTreeMap::new();
    let mut contested = BTreeSet::new();
    for (path, text) in views.flat_map(|view| &view.texts) {
        let (bytes, earlier) = (text.bytes(), *first.entry(path).or_insert(text.bytes()));
        if !std::ptr::eq(bytes, earlier) && bytes != earlier {
            contested.insert(path.as_path());
        }
    }
    contested
}

impl View<'_> {
    fn mirror(&self, root: &Path, contested: &BTreeSet<&Path>) -> Mirror {
        let new = self.texts.iter().filter(|(_, text)| matches!(text, Text::New(_)));
        let source = common_ancestor(root, new.map(|(path, _)| path.as_path()));
        let is_contested = |path: &PathBuf| path.starts_with(root) && contested.contains(&**path);
        if source == root && !self.texts.keys().any(is_contested) {
            return Mirror { source, output: PathBuf::new() };
        }
        let mut output = PathBuf::from(VARIANTS);
        if let Purpose::Program(name) = self.purpose {
            output.push(name);
        }
        output.extend(self.file.input.path.strip_prefix(root));
        Mirror { source, output }
    }

    fn write(&self, folder: &Folder, mirror: Mirror) -> Result<Placed> {
        let own = &self.file.input.path;
        let cuda_path = cuda_path(own);
        let mut host = Artifact { path: own.clone(), key: self.file.environment.clone() };
        let mut cuda = None;
        for (path, text) in &self.texts {
            let Some(name) = mirror.name(path) else {
                host.key = host.key.and([&Key::of(text.bytes())]);
                continue;
            };
            let is_shared = mirror.output.as_os_str().is_empty() && path.exists();
            let written = folder.write(&name, if is_shared { path } else { own }, text.bytes())?;
            if *path == cuda_path {
                cuda = Some(written);
                continue;
            }
            host.key = host.key.and([&written.key]);
            if path == own {
                host.path = written.path;
            }
        }
        Ok(Placed { mirror, host, cuda })
    }
}

fn cuda_path(input: &Path) -> PathBuf {
    let mut name = OsString::from("rex_lib_");
    name.extend([input.file_name().unwrap_or_default(), ".cu".as_ref()]);
    input.with_file_name(name)
}
