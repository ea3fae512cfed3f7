//! Times a program's kernels and copies by the GPU's clock, through `probe.c` and the toolkit's CUPTI.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rex_ir::Language;
use tempfile::NamedTempFile;

use super::{Toolchain, process};
use crate::error::{IoContext, Result};
use crate::terminal::Terminal;

pub const SOURCE: &str = include_str!("probe.c");

/// The model and driver of this machine's GPUs.
pub fn card(terminal: Terminal) -> Option<String> {
    let mut command = Command::new("nvidia-smi");
    command.args(["--query-gpu=name,driver_version", "--format=csv,noheader"]);
    let output = process::capture(&mut command, terminal).ok().filter(|it| it.status.success())?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut cards = Vec::from_iter(text.lines().map(|line| line.replace(", ", ", driver ")));
    cards.dedup();
    Some(cards.join("; ")).filter(|cards| !cards.is_empty())
}

/// The toolkit's profiling library, if it has one.
pub fn cupti(tools: &Toolchain) -> Option<PathBuf> {
    let toolkit = tools.toolkit().ok()?;
    let folders = ["lib", "lib64", "extras/CUPTI/lib64"].map(|name| toolkit.join(name));
    let files = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let is_cupti = |name: OsString| name.as_encoded_bytes().starts_with(b"libcupti.so");
    files.filter(|entry| is_cupti(entry.file_name())).map(|entry| entry.path()).min()
}

/// Leaves its source beside the library.
pub fn compile(tools: &Toolchain, library: &Path, terminal: Terminal) -> Result<()> {
    let file = library.with_extension("c");
    fs::write(&file, SOURCE).context("write", &file)?;
    let mut command = tools.compiler(Language::C)?.command();
    command.args(["-O2", "-shared", "-fPIC"]).arg(file).args(["-ldl", "-o"]).arg(library);
    process::compile(&mut command, "compile the probe", terminal)
}

/// The file that the processes of one command write to.
pub struct Log(NamedTempFile);

impl Log {
    /// Has the CUDA driver load the probe into each process of a command.
    pub fn of(command: &mut Command, library: &Path, cupti: &Path) -> Result<Self> {
        let file = NamedTempFile::new().context("create", &std::env::temp_dir())?;
        command.env("CUDA_INJECTION64_PATH", library).env("REX_PROBE_CUPTI", cupti);
        command.env("REX_PROBE_LOG", file.path());
        Ok(Self(file))
    }

    pub fn read(self) -> Result<Times> {
        let bytes = fs::read(self.0.path()).context("read", self.0.path())?;
        Ok(Times::parse(&String::from_utf8_lossy(&bytes)))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Times {
    /// By symbol.
    pub kernels: BTreeMap<String, Tally>,
    /// Between the host and a device.
    pub copies: Tally,
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub count: u64,
    pub seconds: f64,
}

impl Times {
    fn parse(log: &str) -> Self {
        let mut times = Self::default();
        let number = |text: &str| text.parse::<u64>().unwrap_or_default();
        for line in log.lines() {
            let (tally, nanoseconds) = match Vec::from_iter(line.splitn(3, ' '))[..] {
                ["kernel", time, symbol] => (times.kernels.entry(symbol.into()).or_default(), time),
                ["copy", time, ref motion @ ..] => {
                    match motion.first().and_then(|it| it.split_once(' ')) {
                        Some(("to", bytes)) => times.bytes_to_device += number(bytes),
                        Some(("from", bytes)) => times.bytes_to_host += number(bytes),
                        _ => {}
                    }
                    (&mut times.copies, time)
                }
                _ => continue,
            };
            tally.count += 1;
            tally.seconds += number(nanoseconds) as f64 / 1e9;
        }
        times
    }
}

#[test]
fn a_log_adds_up() {
    let log = "kernel 500000000 a b\ncopy 250000000 to 8\nkernel 1000000000 a b\n\
               copy 250000000 from 16\ncopy 500000000\ncut sh";
    let expected = Times {
        kernels: [("a b".into(), Tally { count: 2, seconds: 1.5 })].into(),
        copies: Tally { count: 3, seconds: 1.0 },
        bytes_to_device: 8,
        bytes_to_host: 16,
    };
    assert_eq!(Times::parse(log), expected);
}
