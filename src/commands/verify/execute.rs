//! Runs one of the two programs, and collects what it gave.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use super::baseline::Results;
use super::compare::Contents;
use super::settings::Settings;
use crate::error::{IoContext, Result};
use crate::output::{Folder, Key};
use crate::terminal::Terminal;
use crate::toolchain::process;

/// How many of the last lines of a failed program's messages are shown.
const LAST_WORDS: usize = 12;

pub struct Run {
    pub status: ExitStatus,
    /// The end of its standard error, or of its output if that is empty.
    pub last_words: String,
    /// Only the named files that this run wrote are among them.
    pub results: Results,
}

pub struct Runner<'a> {
    pub settings: &'a Settings,
    pub terminal: Terminal,
    pub folder: &'a Folder<'a>,
    /// The program's name.
    pub name: &'a str,
    pub origin: &'a Path,
}

impl Runner<'_> {
    pub fn command(&self, executable: &Path) -> Command {
        let mut command = process::launched(&self.settings.launcher, executable);
        if self.settings.launcher.is_empty() {
            // A program that prints its own name must print the same one on both sides.
            command.arg0(self.name);
        }
        command.args(&self.settings.arguments);
        command
    }

    /// Where the outputs of both sides are kept, from the output folder.
    pub fn record(&self) -> PathBuf {
        Path::new("rex-verify").join(self.name)
    }

    pub fn run(&self, side: &str, command: &mut Command) -> Result<Run> {
        let keep = |name: &Path, bytes: &[u8]| {
            self.folder.write(&self.record().join(side).join(name), self.origin, bytes).map(drop)
        };
        let stamp = |path: &PathBuf| path.exists().then(|| Key::of_file(path));
        let stamps: Vec<_> = self.settings.files.iter().map(stamp).collect();
        command.stdin(match &self.settings.stdin {
            Some(path) => File::open(path).context("open", path)?.into(),
            None => Stdio::null(),
        });
        self.terminal.trace(&process::spell(command));
        let output = command.output().context("run", Path::new(command.get_program()))?;
        keep("stdout".as_ref(), &output.stdout)?;
        keep("stderr".as_ref(), &output.stderr)?;

        let mut files = BTreeMap::new();
        for (path, before) in self.settings.files.iter().zip(stamps) {
            // What an earlier run left must not pass for this one's result.
            if stamp(path).is_none_or(|after| Some(after) == before) {
                continue;
            }
            let (name, bytes) = (path.display().to_string(), fs::read(path).context("read", path)?);
            keep(&Path::new("files").join(name.replace('/', "%").replace("..", "%%")), &bytes)?;
            if before.is_none() {
                // The other program starts without it too, as it may append or insist on a new file.
                fs::remove_file(path).context("move", path)?;
            }
            files.insert(name, Contents::of(&bytes));
        }
        let messages = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let stdout = Contents::text(&output.stdout);
        let results = Results { arguments: self.settings.spelled_arguments(), stdout, files };
        Ok(Run { status: output.status, last_words: last_words(messages), results })
    }
}

impl Settings {
    pub fn spelled_arguments(&self) -> Vec<String> {
        self.arguments.iter().map(|word| word.display().to_string()).collect()
    }
}

fn last_words(messages: &[u8]) -> String {
    let text = String::from_utf8_lossy(messages);
    let lines: Vec<_> = text.trim_end().lines().collect();
    let last = &lines[lines.len().saturating_sub(LAST_WORDS)..];
    last.iter().flat_map(|line| ["\n  | ", line]).collect()
}
