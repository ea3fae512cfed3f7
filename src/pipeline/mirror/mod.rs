//! Writes host files and CUDA files into a mirror of the tree.
//!
//! A file is written together with everything that it includes, so that a quoted include finds the
//! rewritten header. Files may need different text at one place. For a C or C++ header all the texts
//! are merged (see [`variants`]). Otherwise each such file gets a private mirror under [`VARIANTS`],
//! and so does a file that rewrites a header outside the root.

mod variants;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rex_cubin::simulation::line_map_path;
use rex_ir::{Language, Loader, SourceFile};

use crate::Session;
use crate::error::Result;
use crate::output::{Artifact, Folder, Key};
use crate::pipeline::translate::{Generated, Translated, TranslatedGroup};
use crate::project::Purpose;
use crate::project::loader::common_ancestor;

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
    pub fn is_private(&self) -> bool {
        !self.output.as_os_str().is_empty()
    }

    /// Its own folder under `out`, and the one that it stands for. Both end in a separator.
    pub fn folders(&self, out: &Path) -> (PathBuf, PathBuf) {
        (out.join(&self.output).join(""), self.source.join(""))
    }

    /// The name in the output folder of a source file or folder.
    pub fn name(&self, source: &Path) -> Option<PathBuf> {
        Some(self.output.join(source.strip_prefix(&self.source).ok()?))
    }
}

enum Text<'a> {
    Original(Arc<SourceFile>),
    New(&'a [u8]),
    /// Made here, from the texts of several files.
    Merged(Arc<[u8]>),
}

impl Text<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Original(file) => &file.text,
            Self::New(bytes) => bytes,
            Self::Merged(bytes) => bytes,
        }
    }
}

/// The tree as one translated file needs to see it.
struct View<'a> {
    file: &'a Translated,
    purpose: &'a Purpose,
    mirror: Mirror,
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
    let mut views: Vec<Vec<_>> = groups.iter().map(|group| views(session, group)).collect();
    let mut all: Vec<_> = views.iter_mut().flatten().flatten().collect();
    choose_mirrors(&mut all, root);
    // Nothing is written unless everything can be.
    for view in &all {
        let mut names = view.texts.keys().filter_map(|path| view.mirror.name(path));
        names.try_for_each(|name| folder.check(&name))?;
    }
    all.retain(|view| !view.mirror.is_private());
    merge_headers(&mut all, root);
    let write = |view: Option<View>| view.map(|view| view.write(folder)).transpose();
    views.into_par_iter().map(|views| views.into_par_iter().map(write).collect()).collect()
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
        let mirror = Mirror { source: session.project.root.clone(), output: PathBuf::new() };
        Some(View { file, purpose: &group.group.purpose, mirror, texts })
    };
    group.files.iter().map(view).collect()
}

/// The paths at which views differ.
fn contested<'a, 'b: 'a>(views: impl IntoIterator<Item = &'a View<'b>>) -> BTreeSet<PathBuf> {
    let mut first = BTreeMap::new();
    let mut contested = BTreeSet::new();
    for (path, text) in views.into_iter().flat_map(|view| &view.texts) {
        let (bytes, earlier) = (text.bytes(), *first.entry(path).or_insert(text.bytes()));
        if !std::ptr::eq(bytes, earlier) && bytes != earlier {
            contested.insert(path.clone());
        }
    }
    contested
}

/// Gives a private mirror to each view that cannot share, even with merged headers.
fn choose_mirrors(views: &mut [&mut View], root: &Path) {
    let everywhere = contested(views.iter().map(|view| &**view));
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for view in views.iter_mut() {
        by_source.entry(&view.file.input.path).or_default().push(view);
    }
    for (own, mut views) in by_source {
        let programs_differ = !contested(views.iter().map(|view| &***view)).is_empty();
        for view in &mut views {
            let is_fortran = matches!(view.file.input.language, Language::Fortran(_));
            let cannot_merge =
                |path: &PathBuf| everywhere.contains(path) && (is_fortran || path == own);
            let new = view.texts.iter().filter(|(_, text)| matches!(text, Text::New(_)));
            let source = common_ancestor(root, new.map(|(path, _)| path.as_path()).chain([&**own]));
            if programs_differ || source != root || view.texts.keys().any(cannot_merge) {
                let mut output = PathBuf::from(VARIANTS);
                if let Purpose::Program(name) = view.purpose {
                    output.push(name);
                }
                output.extend(own.strip_prefix(root));
                view.mirror = Mirror { source, output };
            }
        }
    }
}

/// Settles the differences that are left among views that share a mirror.
fn merge_headers(views: &mut [&mut View], root: &Path) {
    let mut selectors = vec![Vec::new(); views.len()];
    for header in contested(views.iter().map(|view| &**view)) {
        let (mut texts, mut original) = (BTreeMap::new(), None);
        for (view, selectors) in views.iter().zip(&mut selectors) {
            match view.texts.get(&header) {
                Some(Text::New(text)) => {
                    let selector =
                        variants::selector(header.strip_prefix(root).unwrap_or(&header), text);
                    selectors.push(selector.clone());
                    texts.insert(selector, *text);
                }
                Some(text) => original = Some((header.as_path(), text.bytes())),
                None => {}
            }
        }
        let merged: Arc<[u8]> = variants::merge(&texts, original).into();
        for text in views.iter_mut().filter_map(|view| view.texts.get_mut(&header)) {
            *text = Text::Merged(Arc::clone(&merged));
        }
    }
    for (view, selectors) in views.iter_mut().zip(selectors) {
        let own = &view.file.input.path;
        if let Some(text) = view.texts.get_mut(own).filter(|_| !selectors.is_empty()) {
            *text = Text::Merged(variants::select(&selectors, own, text.bytes()).into());
        }
    }
}

impl View<'_> {
    fn write(self, folder: &Folder) -> Result<Placed> {
        let mirror = self.mirror;
        let own = &self.file.input.path;
        let cuda_path = cuda_path(own);
        let mut host = Artifact { path: own.clone(), key: self.file.environment.clone() };
        let mut cuda = None;
        for (path, text) in &self.texts {
            let Some(name) = mirror.name(path) else {
                host.key = host.key.and([&Key::of(text.bytes())]);
                continue;
            };
            let is_shared = !mirror.is_private() && path.exists();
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
