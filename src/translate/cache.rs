//! Keeps translations between runs: one entry for each C or C++ file, and one for all the Fortran
//! files of a group, since any of them may borrow from any other.
//!
//! An entry is named by its flags and tools. It holds while the files that were read are the same,
//! and no file has come or gone in a folder where includes are looked for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rex_ir::{FileId, Loader};
use serde::{Deserialize, Serialize};

use super::{Linking, Translated};
use crate::Session;
use crate::error::Result;
use crate::output::{self, Folder, Key};
use crate::project::Input;

/// The environment variables that change what a preprocessor reads.
const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

pub struct Cache<'a> {
    session: &'a Session<'a>,
    folder: Option<&'a Folder<'a>>,
    /// What all translations depend on.
    common: Key,
    listings: Mutex<HashMap<PathBuf, Key>>,
}

/// Comes first in an entry, so that the rest is decoded only if it holds.
#[derive(Deserialize, Serialize)]
struct Header {
    /// By the ids that they had.
    files: BTreeMap<FileId, File>,
    /// Of the folders that were searched, and of the files that only the host compiler reads.
    surroundings: Key,
    unseen: BTreeSet<PathBuf>,
}

#[derive(Deserialize, Serialize)]
struct File {
    path: PathBuf,
    contents: Key,
    /// The text that a frontend derived from it, and the user's line of each of its lines.
    derived: Option<(Vec<u8>, Vec<u32>)>,
}

impl<'a> Cache<'a> {
    /// With no folder, nothing is kept.
    pub fn new(session: &'a Session, folder: Option<&'a Folder>) -> Self {
        let project = session.project;
        let variables = SEARCH_VARIABLES.map(std::env::var_os);
        let settings = format!("{:?}", (&project.root, project.offload_do_concurrent, variables));
        let rex = Key::of_file(&std::env::current_exe().unwrap_or_default());
        let libclang = Key::of_file(&session.tools.llvm.libclang().unwrap_or_default());
        let common = Key::of(settings.as_bytes()).and([&rex, &libclang]);
        Self { session, folder, common, listings: Mutex::default() }
    }

    /// What `translate` makes of `inputs`, in their order.
    pub fn get(
        &self,
        inputs: &[&Input],
        linking: &Linking,
        translate: impl FnOnce() -> Result<Vec<Translated>>,
    ) -> Result<Vec<Translated>> {
        let (Some(folder), Some(first)) = (self.folder, inputs.first()) else { return translate() };
        // The name is coarser than the key, so that a new file does not leave an old entry behind.
        let request = Key::of(format!("{first:?}{:?}{linking:?}", inputs.last()).as_bytes());
        let name = Path::new(output::STATE).join("translations").join(request.as_str());
        let compiler = Key::of_command(&self.session.tools.compiler(first.language)?.command());
        let tools = self.common.and([&compiler, &Key::of(format!("{inputs:?}").as_bytes())]);
        let stored = std::fs::read(folder.path().join(&name)).unwrap_or_default();
        if let Some(files) = self.decode(&stored, inputs, &tools) {
            files.iter().for_each(|_| self.session.terminal.advance());
            return Ok(files);
        }
        let mut files = translate()?;
        // An error may come from a file that is missing, whose arrival nothing would notice.
        if !files.iter().any(Translated::has_errors)
            && let Some(bytes) = self.encode(&mut files, inputs, &tools)
        {
            folder.write(&name, &first.path, &bytes)?;
        }
        Ok(files)
    }

    fn encode(
        &self,
        translated: &mut [Translated],
        inputs: &[&Input],
        tools: &Key,
    ) -> Option<Vec<u8>> {
        let sources = self.session.files.sources();
        let mut ids: BTreeSet<_> = inputs.iter().filter_map(|it| sources.find(&it.path)).collect();
        translated.iter_mut().for_each(|file| file.visit_file_ids(|id| _ = ids.insert(*id)));
        let describe = |id: FileId| {
            let file = sources.get(id);
            let original = sources.find(&file.path)?;
            let derived = (original != id).then(|| {
                let lines = 0..=file.line_index(file.text.len());
                (file.text.clone(), lines.map(|index| file.line_number(index)).collect())
            });
            let contents = Key::of(&sources.get(original).text);
            Some((id, File { path: file.path.clone(), contents, derived }))
        };
        let files = ids.into_par_iter().map(describe).collect::<Option<_>>()?;
        let unseen = translated.iter().flat_map(|file| file.unseen.clone()).collect();
        let surroundings = self.surroundings(inputs, &files, &unseen).and([tools]);
        postcard::to_stdvec(&(Header { files, surroundings, unseen }, &*translated)).ok()
    }

    fn decode(&self, bytes: &[u8], inputs: &[&Input], tools: &Key) -> Option<Vec<Translated>> {
        let (header, rest) = postcard::take_from_bytes::<Header>(bytes).ok()?;
        if self.surroundings(inputs, &header.files, &header.unseen).and([tools])
            != header.surroundings
        {
            return None;
        }
        let sources = self.session.files.sources();
        let load = |(old, file): (FileId, File)| {
            let id = self.session.files.load(&file.path).ok()?;
            let original = Some(sources.get(id)).filter(|it| Key::of(&it.text) == file.contents)?;
            let derive = |(text, lines)| sources.add(original.derive(text, lines));
            Some((old, file.derived.map_or(id, derive)))
        };
        let ids: HashMap<_, _> = header.files.into_par_iter().map(load).collect::<Option<_>>()?;
        let mut files: Vec<Translated> = postcard::from_bytes(rest).ok()?;
        for (file, input) in files.iter_mut().zip(inputs) {
            file.input = Input::clone(input);
            file.visit_file_ids(|id| *id = ids.get(id).copied().unwrap_or_default());
        }
        Some(files)
    }

    fn surroundings(
        &self,
        inputs: &[&Input],
        files: &BTreeMap<FileId, File>,
        unseen: &BTreeSet<PathBuf>,
    ) -> Key {
        let searched =
            inputs.iter().flat_map(|input| &input.flags.include_paths).map(PathBuf::as_path);
        let beside = files.values().filter_map(|file| file.path.parent());
        let folders: BTreeSet<_> = searched.chain(beside).collect();
        let listings = folders.into_iter().map(|folder| self.listing(folder));
        let keys: Vec<_> = listings.chain(unseen.iter().map(|path| Key::of_file(path))).collect();
        Key::default().and(&keys)
    }

    /// Of the names in a folder. Editors keep hidden files there, which do not count.
    fn listing(&self, folder: &Path) -> Key {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        let list = || {
            let names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
            let names: BTreeSet<_> =
                names.filter(|it| !it.as_encoded_bytes().starts_with(b".")).collect();
            Key::of(format!("{names:?}").as_bytes())
        };
        listings.entry(folder.to_owned()).or_insert_with(list).clone()
    }
}
