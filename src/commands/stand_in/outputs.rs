//! The files that a command writes, none of which may be one that it reads.
//!
//! The real compiler cannot see to this, as it is given rex's copies of the sources.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dependencies;
use crate::error::{Error, Result};
use crate::project::compiler_line::{Arguments, Mode};
use crate::project::{self, Flags, Input, includes};

/// Those that exist already, each with its device and inode, which all names of a file share.
pub struct Outputs(Vec<(PathBuf, (u64, u64))>);

impl Outputs {
    /// Fails if one is an input that the command line names, or is plainly a source.
    pub fn of(arguments: &Arguments) -> Result<Self> {
        let products = match arguments.mode {
            Mode::Link => vec![arguments.program().to_owned()],
            Mode::Compile => {
                let objects = arguments.sources().map(|(source, _)| arguments.object(source));
                objects.chain(arguments.output.clone()).collect()
            }
            Mode::Assembly | Mode::Inspect => Vec::from_iter(arguments.output.clone()),
        };
        let lists = products.iter().filter_map(|product| dependencies::file(arguments, product));
        let lists: Vec<_> = lists.chain(dependencies::named_file(arguments)).collect();
        let existing = |path: &PathBuf| Some((path.clone(), identity(path)?));
        let outputs = Self(products.iter().chain(&lists).filter_map(existing).collect());
        outputs.spare(arguments.inputs())?;

        // Preprocessing is a way to make sources.
        let products = products.iter().filter(|_| arguments.mode != Mode::Inspect);
        match products.chain(&lists).find(|path| is_source(path)) {
            Some(path) => Err(refusal(format!("the output `{}` is a source", path.display()))),
            None => Ok(outputs),
        }
    }

    /// For a command whose sources rex does not read: fails if they may include one of the outputs.
    pub fn spare_includes(&self, arguments: &Arguments, here: &Path) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let flags = Flags::parse_words(&arguments.flags, here, |_, message| Error::setup(message));
        let flags = Arc::new(flags.unwrap_or_default());
        arguments.sources().try_for_each(|(path, language)| {
            let input = Input { path: here.join(path), language, flags: Arc::clone(&flags) };
            self.spare(includes::reachable(&input, here).into_iter().map(|it| it.path))
        })
    }

    /// Fails if one of the outputs is among `inputs`.
    pub fn spare(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        for input in inputs {
            let (input, file) = (input.as_ref(), identity(input.as_ref()));
            if let Some((output, _)) = self.0.iter().find(|(_, own)| Some(*own) == file) {
                let (output, input) = (output.display(), input.display());
                return Err(refusal(format!("the output `{output}` is the input `{input}`")));
            }
        }
        Ok(())
    }
}

/// Removes an output that could not be finished, or the build would take it for done.
pub fn discard(output: &Path) {
    if output.is_file() {
        let _ = fs::remove_file(output);
    }
}

/// `None` for what holds no data, such as `/dev/null`.
fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

/// A program may have a source's extension, and is then made again like any other.
fn is_source(path: &Path) -> bool {
    const HEADERS: [&str; 6] = ["h", "hh", "hpp", "hxx", "inc", "cu"];
    let Ok(path) = path.canonicalize() else { return false };
    let is_header = path.extension().is_some_and(|it| HEADERS.iter().any(|header| it == *header));
    let mut start = [0; 4];
    (is_header || project::language(&path).is_some())
        && path.is_file()
        && File::open(&path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start != *b"\x7fELF"
}

fn refusal(message: String) -> Error {
    Error::setup(message).help("give the output another name")
}
