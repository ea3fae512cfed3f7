//! What the end-to-end tests share: scratch trees, running `rex`, and judging what it did.

#![allow(dead_code, reason = "each test program uses a part of this module")]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const REX: &str = env!("CARGO_BIN_EXE_rex");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A folder that lasts between runs of the tests, so that unchanged work is not done again.
pub fn work_folder(name: impl AsRef<Path>) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A command that cannot hang the tests, and that the developer's own settings do not reach.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.arg("600").arg(program).stdin(Stdio::null());
    for (name, _) in std::env::vars_os() {
        let is_setting = |start: &&str| name.to_string_lossy().starts_with(start);
        if ["OMP_", "ACC_", "LIBOMPTARGET_", "REX_", "CLICOLOR"].iter().any(is_setting) {
            command.env_remove(name);
        }
    }
    command.env("XDG_CACHE_HOME", work_folder("cache")).env("OMP_NUM_THREADS", "3");
    command
}

/// `rex run` on the simulator in race mode, where a fall back to the host is an error.
pub fn simulate() -> Command {
    let mut command = command(REX);
    command.args(["run", "--race", "--arch", "sm_90"]).env("OMP_TARGET_OFFLOAD", "mandatory");
    command
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub trait Run {
    fn run(&mut self) -> Outcome;
}

impl Run for Command {
    fn run(&mut self) -> Outcome {
        let output = self.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    fn require(self, holds: bool, what: &str) -> Self {
        let Self { status, stdout, stderr } = &self;
        assert!(holds, "expected {what}\nstatus: {status:?}\nstdout:\n{stdout}\nstderr:\n{stderr}");
        self
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        let holds = self.status == Some(status);
        self.require(holds, &format!("exit status {status}"))
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        let holds = self.status != Some(0);
        self.require(holds, "a failure")
    }

    /// It succeeded, and this is all of its standard output.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.stdout == text;
        self.exits(0).require(holds, &format!("the output:\n{text}"))
    }

    /// Its standard error holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.require(holds, &format!("the message {text:?}"))
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let holds = !self.stderr.contains(text);
        self.require(holds, &format!("no message {text:?}"))
    }
}

/// A source tree in a temporary folder.
pub struct Tree(TempDir);

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    /// Writes the source of the runtime's Fortran module, and gives its path.
    pub fn runtime_module(&self) -> PathBuf {
        rex_abi::files().for_each(|(name, text)| self.write(name, text));
        self.path("rex_kmp.f90")
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The files under a folder, sorted, without rex's hidden state.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let folder = self.path(folder);
        let walk = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter();
        let files = walk.filter_entry(|entry| entry.file_name() != ".rex").map(Result::unwrap);
        let files = files.filter(|entry| !entry.file_type().is_dir());
        files
            .map(|entry| entry.path().strip_prefix(&folder).unwrap().display().to_string())
            .collect()
    }

    pub fn report(&self) -> serde_json::Value {
        report(&self.path("rex-out"))
    }

    /// `rex` with these arguments, in the tree.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = command(REX);
        command.current_dir(self.path("")).args(arguments);
        command
    }

    pub fn rex(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).run()
    }

    /// Runs the tree's program as [`simulate`] does.
    pub fn simulate(&self, arguments: &[&str]) -> Outcome {
        simulate().current_dir(self.path("")).args(arguments).run()
    }

    /// The same, with the outcome on the direct engine, whose output must be the other's.
    #[track_caller]
    pub fn simulate_on_both_engines(&self) -> Outcome {
        let oracle = self.simulate(&["--engine", "libomptarget"]).exits(0).stdout;
        self.simulate(&[]).prints(&oracle)
    }
}

pub fn report(out: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(out.join("rex-report.json")).unwrap()).unwrap()
}

/// The one program that was built in an output folder.
pub fn executable(out: &Path) -> PathBuf {
    out.join(report(out)["programs"][0]["executable"].as_str().unwrap())
}

/// What a folder's program prints when it is built with OpenMP off, or its `expected.txt`.
pub fn expected_output(program: &Path, work: &Path) -> String {
    let script = repository().join("scripts/expected-output");
    command(script).args([program, work]).run().exits(0).stdout
}
