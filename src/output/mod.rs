//! The output folder. Every file goes through here, which is how rex keeps its promises: it never
//! replaces or deletes a file that it did not create, a file is either whole or absent, and a file
//! whose inputs have not changed is left alone.

mod journal;
mod key;
pub mod whole;

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use journal::{Entry, Journal};
pub use key::Key;

use crate::error::{Error, IoContext, Result};
use crate::project::Project;
use crate::terminal::Terminal;

/// The folder, inside the output folder, for the journal and for intermediate files.
pub const STATE: &str = ".rex";

/// A finished file.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// Absolute.
    pub path: PathBuf,
    /// Stands for its contents.
    pub key: Key,
}

#[derive(Debug)]
pub struct Folder<'a> {
    project: &'a Project,
    path: PathBuf,
    scratch: PathBuf,
    state: Mutex<State>,
    _lock: File,
}

#[derive(Debug)]
struct State {
    journal: Journal,
    /// The files that this run made, or found up to date.
    current: BTreeSet<PathBuf>,
}

impl<'a> Folder<'a> {
    /// Creates the folder if need be, and waits until no other run is using it.
    pub fn open(project: &'a Project, terminal: Terminal) -> Result<Self> {
        Self::open_at(project, &project.out, terminal)
    }

    /// The same for another folder than the project's.
    pub fn open_at(project: &'a Project, out: &Path, terminal: Terminal) -> Result<Self> {
        fs::create_dir_all(out).context("create", out)?;
        let path = out.canonicalize().context("open", out)?;
        let mut inputs = project.groups.iter().flat_map(|group| &group.files);
        if let Some(input) = inputs.find(|input| input.path.starts_with(&path)) {
            let (out, source) = (path.display(), input.path.display());
            let message = format!("the output folder `{out}` holds the source `{source}`");
            return Err(Error::setup(message).help("choose another folder with `--out`"));
        }

        let state = path.join(STATE);
        let lock_path = state.join("lock");
        match fs::create_dir(&state) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let has_files = state.read_dir().context("open", &state)?.next().is_some();
                if state.is_symlink() || has_files && !lock_path.exists() {
                    return Err(not_ours(&state));
                }
            }
            other => other.context("create", &state)?,
        }
        let lock = File::options().create(true).append(true).open(&lock_path);
        let lock = lock.context("create", &lock_path)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            terminal.note(&format!("waiting for another rex that is using `{}`", path.display()));
            lock.lock().context("lock", &lock_path)?;
        }

        let scratch = state.join("scratch");
        if scratch.exists() {
            fs::remove_dir_all(&scratch).context("clear", &scratch)?;
        }
        fs::create_dir(&scratch).context("create", &scratch)?;
        let journal = Journal::open(state.join("journal")).context("open", &state)?;
        let state = Mutex::new(State { journal, current: BTreeSet::new() });
        Ok(Self { project, path, scratch, state, _lock: lock })
    }

    /// Fails if any of `inputs` is one of rex's files here, under whatever name. It then stays.
    pub fn spare(&self, inputs: &BTreeSet<PathBuf>) -> Result<()> {
        let State { journal, current } = &mut *self.state();
        let mut result = Ok(());
        for real in inputs.iter().flat_map(|input| input.canonicalize()) {
            let name = real.strip_prefix(&self.path).ok();
            if let Some(name) = name.filter(|name| journal.entries.contains_key(*name)) {
                current.insert(name.to_owned());
                let message = format!("the input `{}` is one of rex's outputs", real.display());
                let help = "move it out of the output folder, or choose another with `--out`";
                result = result.and(Err(Error::setup(message).help(help)));
            }
        }
        result
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For temporary files. The next run clears it.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Fails unless rex may put a file at `name`.
    pub fn check(&self, name: &Path) -> Result<()> {
        let path = self.path.join(name);
        if let Some(link) = self.link_on_the_way(name) {
            return Err(not_ours(&link));
        }
        if path.exists() && !self.state().journal.entries.contains_key(name) {
            return Err(not_ours(&path));
        }
        Ok(())
    }

    /// rex creates no links, and one could lead out of the folder.
    fn link_on_the_way(&self, name: &Path) -> Option<PathBuf> {
        name.ancestors().map(|part| self.path.join(part)).find(|path| path.is_symlink())
    }

    /// Whether this run has made the file, or found it up to date.
    pub fn is_current(&self, name: &Path) -> bool {
        self.state().current.contains(name)
    }

    pub fn write(&self, name: &Path, origin: &Path, bytes: &[u8]) -> Result<Artifact> {
        self.produce(name, origin, Key::of(bytes), |fresh| {
            fs::write(fresh, bytes).context("write", &self.path.join(name))
        })
    }

    pub fn copy(&self, name: &Path, origin: &Path, from: &Path) -> Result<()> {
        let copy = |fresh: &Path| fs::copy(from, fresh).map(drop).context("copy", from);
        self.produce(name, origin, Key::of_file(from), copy).map(drop)
    }

    /// Has `make` write the file at a temporary path, unless it was made from `key` before.
    /// `origin` is the source that it comes from.
    pub fn produce(
        &self,
        name: &Path,
        origin: &Path,
        key: Key,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Artifact> {
        self.check(name)?;
        let path = self.path.join(name);
        let origin = origin.strip_prefix(&self.project.root).unwrap_or(origin);
        let entry = |key| Entry { origin: origin.to_owned(), key };
        let finished = || entry(Some(key.and([&Key::of_file(&path)])));
        if self.state().journal.entries.get(name) != Some(&finished()) {
            let folder = tempfile::tempdir_in(&self.scratch).context("write in", &self.scratch)?;
            let fresh = folder.path().join(name.file_name().unwrap_or_default());
            self.state().journal.record(name, entry(None)).context("write in", &self.path)?;
            make(&fresh)?;
            let parent = path.parent().unwrap_or(&self.path);
            fs::create_dir_all(parent).context("create", parent)?;
            fs::rename(&fresh, &path).context("write", &path)?;
            self.state().journal.record(name, finished()).context("write in", &self.path)?;
        }
        self.state().current.insert(name.to_owned());
        Ok(Artifact { path, key })
    }

    /// Deletes the files that `is_due` picks by name and origin, if this run should have made them but
    /// did not. Intermediate files mislead nobody, so they stay as long as their source does.
    pub fn sweep(&self, is_due: impl Fn(&Path, &Path) -> bool) -> Result<()> {
        let State { journal, current } = &mut *self.state();
        let is_stale = |(name, entry): &(&PathBuf, &Entry)| {
            let source = self.project.root.join(&entry.origin);
            !current.contains(*name)
                && is_due(name, &entry.origin)
                && (!source.exists()
                    || !name.starts_with(STATE) && self.project.answers_for(&source))
        };
        let stale = journal.entries.iter().filter(is_stale);
        for name in stale.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let path = self.path.join(&name);
            if self.link_on_the_way(&name).is_none() && path.is_file() {
                fs::remove_file(&path).context("remove", &path)?;
                // This stops at the first folder that still holds something.
                let mut folders = path.ancestors().skip(1).take_while(|at| *at != self.path);
                let _ = folders.try_for_each(fs::remove_dir);
            }
            journal.entries.remove(&name);
        }
        journal.compact().context("write in", &self.path)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_ours(path: &Path) -> Error {
    Error::setup(format!("`{}` is in the way, and rex did not create it", path.display()))
        .help("move it, or choose another folder with `--out`")
}
