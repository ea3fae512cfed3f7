//! Running other tools.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::error::{Error, IoContext, Result};
use crate::terminal::{Terminal, Verbosity};

const PATIENCE: Duration = Duration::from_secs(2);

/// Runs a command to its end, and returns what it printed.
pub fn capture(command: &mut Command, terminal: Terminal) -> Result<Output> {
    terminal.trace(&spell(command));
    let output = command.stdin(Stdio::null()).output();
    output.context("run", Path::new(command.get_program()))
}

/// Like [`capture`], for a tool that its input can send into a runaway. It fails when it needs more
/// than `memory` bytes, and is cut off when it has printed `output` bytes. Every [`PATIENCE`] that
/// it runs, `is_stuck` is asked whether to kill it.
pub fn capture_within(
    command: &Command,
    memory: u64,
    output: u64,
    mut is_stuck: impl FnMut(Duration) -> bool,
    terminal: Terminal,
) -> Result<Output> {
    terminal.trace(&spell(command));
    let mut shell = Command::new("/bin/sh");
    // The limit cannot be set if a lower one already holds.
    let script = format!(r#"ulimit -d {} 2>/dev/null; exec "$@""#, memory / 1024);
    shell.args(["-c", &script, "sh"]).arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut run = || -> io::Result<Output> {
        // A compiler's work is done by a child of its own, which has to be killed with it.
        let mut child = shell.process_group(0).spawn()?;
        let (pipe, group) = (child.stdout.take(), format!("-{}", child.id()));
        let (sender, receiver) = mpsc::channel();
        let printed = thread::Builder::new().spawn(move || {
            let mut stdout = Vec::new();
            // The pipe closes here, which ends a tool that goes on writing.
            pipe.map(|pipe| pipe.take(output).read_to_end(&mut stdout)).transpose().map(|_| stdout)
        })?;
        thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
        let mut waited = Duration::ZERO;
        let rest = loop {
            match receiver.recv_timeout(PATIENCE) {
                Err(mpsc::RecvTimeoutError::Timeout) => waited += PATIENCE,
                ended => break ended.map_err(io::Error::other)??,
            }
            if is_stuck(waited) {
                Command::new("/bin/sh").args(["-c", r#"kill -s KILL -- "$0""#, &group]).output()?;
            }
        };
        let stdout = printed.join().map_err(|_| io::Error::other("a thread panicked"))??;
        Ok(Output { stdout, ..rest })
    };
    run().context("run", Path::new(command.get_program()))
}

/// Runs a compiler or linker and passes on its messages. `job` completes "cannot ...".
pub fn compile(command: &mut Command, job: &str, terminal: Terminal) -> Result<()> {
    let output = capture(command, terminal)?;
    conclude(command, output, job, terminal)
}

/// The same for a command that will be run again, whose warnings can wait until then.
pub fn try_out(command: &mut Command, job: &str, terminal: Terminal) -> Result<()> {
    let output = capture(command, terminal)?;
    if output.status.success() { Ok(()) } else { conclude(command, output, job, terminal) }
}

/// Passes on the messages of a compiler or linker that has run.
pub fn conclude(command: &Command, output: Output, job: &str, terminal: Terminal) -> Result<()> {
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

/// The words of a `--launcher`.
pub fn launcher(option: &str) -> Result<Vec<String>> {
    shlex::split(option).ok_or_else(|| Error::setup("`--launcher` has an open quote"))
}

/// Starts a program through a launcher, or by itself if that has no words.
pub fn launched(launcher: &[String], executable: &Path) -> Command {
    let mut command = Command::new(launcher.first().map_or(executable, Path::new));
    if let [_, words @ ..] = launcher {
        command.args(words).arg(executable);
    }
    command
}
