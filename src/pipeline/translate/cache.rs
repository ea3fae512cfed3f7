//! Keeps translations between runs, with one entry for each file.
//!
//! An entry is named by its flags and tools. It holds while the files that were read are the same,
//! and no file has come or gone in a folder where includes are looked for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rex_ir::{FileId, Loader, Span};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::translated::keeps_phases;
use super::{Linking, Translated};
use crate::Session;
use crate::error::Result;
use crate::output::{self, Folder, Key};
use crate::project::Input;
use crate::project::includes::{self, SEARCH_VARIABLES};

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
    unseen: Vec<PathBuf>,
    searched: BTreeSet<PathBuf>,
}

#[derive(Deserialize, Serialize)]
struct File {
    path: PathBuf,
    contents: Key,
    /// The text that a frontend derived from it, and the user's line of each of its lines.
    derived: Option<(Vec<u8>, Vec<u32>)>,
    /// The line that includes it, if each inclusion has its own id. That line's file has a lower one.
    included_at: Option<Span>,
}

impl<'a> Cache<'a> {
    /// With no folder, nothing is kept.
    pub fn new(session: &'a Session, folder: Option<&'a Folder>) -> Self {
        let project = session.project;
        let variables = SEARCH_VARIABLES.map(std::env::var_os);
        let settings = (&project.root, project.offload_do_concurrent, session.switches, variables);
        let rex = Key::of_file(&std::env::current_exe().unwrap_or_default());
        let libclang = Key::of_file(&session.tools.llvm.libclang().unwrap_or_default());
        let common = Key::of(format!("{settings:?}").as_bytes()).and([&rex, &libclang]);
        Self { session, folder, common, listings: Mutex::default() }
    }

    /// An earlier translation of `input`, and what was stored with it.
    pub fn load<T: DeserializeOwned>(
        &self,
        input: &Input,
        linking: &Linking,
    ) -> Result<Option<(Translated, T)>> {
        let Some(folder) = self.folder.filter(|_| !keeps_phases(self.session, input)) else {
            return Ok(None);
        };
        let Ok(bytes) = std::fs::read(folder.path().join(name(input, linking))) else {
            return Ok(None);
        };
        Ok(self.decode(&bytes, input, &self.tools(input)?))
    }

    pub fn store(
        &self,
        file: &mut Translated,
        linking: &Linking,
        more: &impl Serialize,
    ) -> Result<()> {
        // An error may come from a file that is missing, whose arrival nothing would notice.
        let Some(folder) = self.folder.filter(|_| !file.has_errors()) else { return Ok(()) };
        if let Some(bytes) = self.encode(file, more, &self.tools(&file.input)?) {
            folder.write(&name(&file.input, linking), &file.input.path, &bytes)?;
        }
        Ok(())
    }

    fn tools(&self, input: &Input) -> Result<Key> {
        let compiler = Key::of_command(&self.session.tools.compiler(input.language)?.command());
        Ok(self.common.and([&compiler]))
    }

    fn encode(&self, file: &mut Translated, more: &impl Serialize, tools: &Key) -> Option<Vec<u8>> {
        let sources = self.session.files.sources();
        let mut ids = BTreeSet::from_iter(sources.find(&file.input.path));
        file.visit_file_ids(|id| _ = ids.insert(*id));
        let including = ids.iter().flat_map(|id| sources.including_lines(*id));
        ids.extend(Vec::from_iter(including.map(|line| line.file)));
        let describe = |id: FileId| {
            let file = sources.get(id);
            let original = sources.find(&file.path)?;
            let included_at = sources.including_lines(id).first().copied();
            let derived = (original != id && included_at.is_none()).then(|| {
                let lines = 0..=file.line_index(file.text.len());
                (file.text.clone(), lines.map(|index| file.line_number(index)).collect())
            });
            let contents = self.session.files.key(original);
            Some((id, File { path: file.path.clone(), contents, derived, included_at }))
        };
        let mut header = Header {
            files: ids.into_iter().map(describe).collect::<Option<_>>()?,
            surroundings: Key::default(),
            unseen: file.unseen.clone(),
            searched: file.searched.clone(),
        };
        header.surroundings = self.surroundings(&file.input, &header).and([tools]);
        postcard::to_stdvec(&(header, &*file, more)).ok()
    }

    fn decode<T: DeserializeOwned>(
        &self,
        bytes: &[u8],
        input: &Input,
        tools: &Key,
    ) -> Option<(Translated, T)> {
        let (header, rest) = postcard::take_from_bytes::<Header>(bytes).ok()?;
        if self.surroundings(input, &header).and([tools]) != header.surroundings {
            return None;
        }
        let (files, sources) = (&self.session.files, self.session.files.sources());
        let mut ids = HashMap::new();
        for (old, file) in header.files {
            let id = files.load(&file.path).ok().filter(|id| files.key(*id) == file.contents)?;
            let new = match (file.derived, file.included_at) {
                (Some((text, lines)), _) => sources.add(sources.get(id).derive(text, lines)),
                (_, Some(line)) => {
                    sources.include(id, Span { file: *ids.get(&line.file)?, ..line })
                }
                (None, None) => id,
            };
            ids.insert(old, new);
        }
        let (mut file, more): (Translated, T) = postcard::from_bytes(rest).ok()?;
        file.input = input.clone();
        file.visit_file_ids(|id| *id = ids.get(id).copied().unwrap_or_default());
        Some((file, more))
    }

    fn surroundings(&self, input: &Input, header: &Header) -> Key {
        let given = includes::folders(input, &self.session.project.root);
        let beside = header.files.values().filter_map(|file| file.path.parent());
        let folders: BTreeSet<_> = given.iter().map(PathBuf::as_path).chain(beside).collect();
        let paths = folders.iter().flat_map(|at| header.searched.iter().map(|path| at.join(path)));
        let listings = paths.map(|path| self.listing(&path));
        let unseen = header.unseen.iter().map(|path| Key::of_file(path));
        Key::default().and(&Vec::from_iter(listings.chain(unseen)))
    }

    /// Of the names in a folder. Editors keep hidden files there, which do not count.
    fn listing(&self, folder: &Path) -> Key {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        let list = || {
            let names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
            let names: BTreeSet<_> =
                names.filter(|it| !it.as_encoded_bytes().starts_with(b".")).collect();
            Key::of(format!("{:?}", (folder.is_file(), names)).as_bytes())
        };
        listings.entry(folder.to_owned()).or_insert_with(list).clone()
    }
}

fn name(input: &Input, linking: &Linking) -> PathBuf {
    let request = Key::of(format!("{input:?}{linking:?}").as_bytes());
    Path::new(output::STATE).join("translations").join(request.as_str())
}
