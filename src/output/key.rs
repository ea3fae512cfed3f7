//! Digests of everything that an output depends on.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Key(String);

impl Key {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_hex()[..32].to_owned())
    }

    /// Changes when the file does, without reading it.
    pub fn of_file(path: &Path) -> Self {
        let stamp = path.metadata().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
        Self::of(format!("{:?}", stamp.ok()).as_bytes())
    }

    /// Changes with the command line and with the tool itself.
    pub fn of_command(command: &Command) -> Self {
        let tool = Self::of_file(Path::new(command.get_program()));
        Self::of(format!("{command:?}").as_bytes()).and([&tool])
    }

    pub fn and<'a>(&self, others: impl IntoIterator<Item = &'a Key>) -> Self {
        let text = others.into_iter().fold(self.0.clone(), |text, other| text + &other.0);
        Self::of(text.as_bytes())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
