//! The CUDA toolkit, and the GPUs of this machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::project::Architecture;
use crate::terminal::Terminal;
use crate::toolchain::process;

const HELP: &str = "name a CUDA toolkit as `cuda.toolkit` in rex.toml or in CUDA_HOME, put nvcc \
                    on the path, or run `make setup` in rex's sources to install one";

/// CUDA 13 has no code generator for GPUs before this one.
const OLDEST_OF_CUDA_13: u32 = 75;

/// What a compiler makes of one CUDA file.
pub struct DeviceCode {
    /// Empty if the target is a virtual architecture.
    pub cubin: Vec<u8>,
    pub ptx: Vec<u8>,
}

/// A toolkit that the user named or has on the path comes before the one that set-up installed.
pub fn find_nvcc(configured: Option<PathBuf>) -> Result<PathBuf> {
    let nvcc = |toolkit: &Path| std::path::absolute(toolkit.join("bin/nvcc")).ok();
    let nvcc = |toolkit: &Path| nvcc(toolkit).filter(|path| path.is_file());
    let named = [
        ("`cuda.toolkit`", configured),
        ("CUDA_HOME", super::variable("CUDA_HOME")),
        ("CUDA_PATH", super::variable("CUDA_PATH")),
    ];
    if let Some((by, toolkit)) = named.into_iter().find_map(|(by, path)| Some((by, path?))) {
        let message = format!("{by} names `{}`, which has no bin/nvcc", toolkit.display());
        return nvcc(&toolkit).ok_or_else(|| Error::setup(message).help(HELP));
    }
    // nvcc finds the rest of its toolkit from the path that it is called by.
    let on_path = which::which("nvcc").ok().and_then(|path| path.canonicalize().ok());
    on_path
        .or_else(|| nvcc(&super::user_folder("XDG_DATA_HOME", ".local/share")?.join("cuda")))
        .or_else(|| nvcc(Path::new("/usr/local/cuda")))
        .ok_or_else(|| Error::setup("cannot find nvcc").help(HELP))
}

/// The architectures of the GPUs that a program would see. Empty when there is none.
pub fn find_gpus(nvcc: Option<&Path>, terminal: Terminal) -> Vec<Architecture> {
    // This is what `nvcc -arch=native` asks, and it honours CUDA_VISIBLE_DEVICES.
    let query = nvcc.map(|nvcc| nvcc.with_file_name("__nvcc_device_query"));
    let mut command = match query.filter(|query| query.is_file()) {
        Some(query) => Command::new(query),
        None => {
            let mut command = Command::new("nvidia-smi");
            command.args(["--query-gpu=compute_cap", "--format=csv,noheader"]);
            command
        }
    };
    match process::capture(&mut command, terminal) {
        Ok(output) if output.status.success() => parse(&String::from_utf8_lossy(&output.stdout)),
        _ => Vec::new(),
    }
}

/// The architectures that nvcc compiles for. Empty when it does not say.
pub fn targets(nvcc: &Path, terminal: Terminal) -> Vec<Architecture> {
    let output = process::capture(Command::new(nvcc).arg("--list-gpu-code"), terminal);
    let listed = output.map(|it| it.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().flat_map(str::parse).collect()
}

pub fn check_target(nvcc: &Path, targets: &[Architecture], wanted: &Architecture) -> Result<()> {
    if targets.is_empty() || targets.iter().any(|it| it.number() == wanted.number()) {
        return Ok(());
    }
    let help = if wanted.number() < OLDEST_OF_CUDA_13 {
        format!(
            "CUDA 13 dropped the GPUs before sm_{OLDEST_OF_CUDA_13}; name a CUDA 12 toolkit as \
             `cuda.toolkit` in rex.toml or in CUDA_HOME"
        )
    } else {
        let targets = Vec::from_iter(targets.iter().map(ToString::to_string)).join(", ");
        format!(
            "name a later toolkit, or build with `--arch` for an earlier GPU, whose PTX serves \
             later ones: {targets}"
        )
    };
    Err(Error::setup(format!("`{}` cannot compile for {wanted}", nvcc.display())).help(help))
}

fn parse(capabilities: &str) -> Vec<Architecture> {
    let words = capabilities.split([',', '\n']).map(|word| word.trim().replace('.', ""));
    let found: BTreeSet<_> = words.filter_map(|word| format!("sm_{word}").parse().ok()).collect();
    Vec::from_iter(found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_tools_are_understood() {
        let names = |text| super::parse(text).iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(names("90,80"), ["sm_80", "sm_90"]);
        assert_eq!(names("9.0\n9.0\n"), ["sm_90"]);
        assert!(names("No devices were found\n").is_empty());
    }
}
