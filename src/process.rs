//! Running other tools.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::error::{Error, IoContext, Result};
use crate::terminal::{Terminal, Verbosity};

/// Runs a command to its end, and returns what it printed.
pub fn capture(command: &mut Command, terminal: Terminal) -> Result<Output> {
    terminal.trace(&spell(command));
    let output = command.stdin(Stdio::null()).output();
    output.context("run", Path::new(command.get_program()))
}

/// Runs a compiler or linker and passes on its messages. `job` completes "cannot ...".
pub fn compile(command: &mut Command, job: &str, terminal: Terminal) -> Result<()> {
    let output = capture(command, terminal)?;
    let messages = [output.stdout, output.stderr].concat();
    if output.status.success() {
        terminal.relay(Verbosity::Normal, &messages);
        return Ok(());
    }
    terminal.relay(Verbosity::Quiet, &messages);
    let tool = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    terminal.error(&Error::setup(format!("cannot {job}: {tool} failed ({})", output.status)));
    Err(Error::Sources)
}

/// The command as a user would type it into a shell.
pub fn spell(command: &Command) -> String {
    let mut words = Vec::new();
    if let Some(folder) = command.get_current_dir() {
        words.push(format!("cd {} &&", quote(folder.as_os_str())));
    }
    for (name, value) in command.get_envs() {
        words.push(format!("{}={}", name.display(), quote(value.unwrap_or_default())));
    }
    words.push(quote(command.get_program()));
    words.extend(command.get_args().map(quote));
    words.join(" ")
}

/// One word of a shell command.
pub fn quote(word: &OsStr) -> String {
    let text = word.to_string_lossy();
    if is_plain(word) { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Whether a shell takes the word as it stands.
pub fn is_plain(word: &OsStr) -> bool {
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"+,-./:=@_".contains(byte);
    !word.is_empty() && word.as_encoded_bytes().iter().all(is_safe)
}

/// How to name a file to a tool that runs in `folder`, so that it cannot be taken for an option.
pub fn operand(path: &Path, folder: &Path) -> PathBuf {
    let relative = path.strip_prefix(folder).unwrap_or(path);
    match relative.as_os_str().as_encoded_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(relative),
        _ => relative.to_owned(),
    }
}
