//! One run of one program: what it gave, and how long its parts took.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rex_cubin::simulation;
use wait_timeout::ChildExt;

use super::record::{Contract, Metric, Probe};
use super::symbol;
use crate::commands::verify::Contents;
use crate::error::{Error, IoContext, Result};
use crate::output::Key;
use crate::toolchain::probe::{Log, Times};
use crate::toolchain::process;

/// Starts a line of standard error in which a program reports on a part of itself.
const REPORT: &str = "rex-bench";

#[derive(Debug, PartialEq)]
pub struct Sample {
    pub metric: Metric,
    pub name: String,
    pub seconds: f64,
    pub bytes: Option<f64>,
}

pub struct Outcome {
    /// Standard output, and then each file of the contract.
    pub results: Vec<Contents>,
    pub samples: Vec<Sample>,
}

pub struct Runner<'a> {
    pub prepared: &'a Path,
    pub contract: &'a Contract,
    pub arguments: &'a [String],
    pub timeout: u32,
}

pub struct Ended {
    stdout: Vec<u8>,
    stderr: String,
    wall: Duration,
}

impl Runner<'_> {
    /// Gives the wall clock and the program's own times.
    pub fn plain(&self, executable: &Path) -> Result<Outcome> {
        let (results, ended) = self.run(&mut self.command(executable))?;
        let mut samples = reported(&ended.stderr);
        samples.push(total("wall clock", ended.wall.as_secs_f64()));
        Ok(Outcome { results, samples })
    }

    /// Gives the GPU's times. The probe slows each launch, so the host's times are not taken.
    pub fn probed(&self, executable: &Path, probe: &Probe) -> Result<Outcome> {
        let mut command = self.command(executable);
        let [library, cupti] = [&probe.library, &probe.cupti].map(|it| self.prepared.join(it));
        let log = Log::of(&mut command, &library, &cupti)?;
        let (results, _) = self.run(&mut command)?;
        Ok(Outcome { results, samples: on_device(&log.read()?) })
    }

    pub fn on_host(&self, executable: &Path) -> Result<Vec<Contents>> {
        Ok(self.run(self.command(executable).env("OMP_TARGET_OFFLOAD", "disabled"))?.0)
    }

    fn command(&self, executable: &Path) -> Command {
        let mut command = command(&self.contract.launcher, &self.prepared.join(executable));
        // Without its kernels, a simulator on the library path cannot pass for a GPU.
        command.args(self.arguments).env_remove(simulation::PATH_VARIABLE);
        command
    }

    fn run(&self, command: &mut Command) -> Result<(Vec<Contents>, Ended)> {
        let stamp = |path: &PathBuf| path.exists().then(|| Key::of_file(path));
        let before = Vec::from_iter(self.contract.files.iter().map(stamp));
        let stdin = self.contract.stdin.as_ref().map(|path| self.prepared.join(path));
        let ended = to_end(command, stdin.as_deref(), self.timeout)?;
        let mut results = vec![Contents::text(&ended.stdout)];
        for (path, before) in self.contract.files.iter().zip(before) {
            if stamp(path) == before {
                return Err(Error::setup(format!("it did not write `{}`", path.display())));
            }
            results.push(Contents::of(&fs::read(path).context("read", path)?));
            if before.is_none() {
                fs::remove_file(path).context("remove", path)?;
            }
        }
        Ok((results, ended))
    }
}

pub fn command(launcher: &[String], executable: &Path) -> Command {
    let mut command = process::launched(launcher, executable);
    if launcher.is_empty() {
        // A program that prints its own name must print the same one in every variant.
        command.arg0("program");
    }
    command.env("OMP_TARGET_OFFLOAD", "mandatory");
    command
}

/// Fails unless the program ends well and in time. It prints into files, so no reader delays it.
pub fn to_end(command: &mut Command, stdin: Option<&Path>, timeout: u32) -> Result<Ended> {
    let stdin = stdin.map(|path| File::open(path).context("open", path)).transpose()?;
    let program = PathBuf::from(command.get_program());
    let run = || {
        let mut outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
        command.stdin(stdin.map_or(Stdio::null(), Stdio::from));
        command.stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
        let start = Instant::now();
        let mut child = command.spawn()?;
        let status = child.wait_timeout(Duration::from_secs(timeout.into()))?;
        let wall = start.elapsed();
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let mut printed = [Vec::new(), Vec::new()];
        for (file, bytes) in outputs.iter_mut().zip(&mut printed) {
            file.rewind()?;
            file.read_to_end(bytes)?;
        }
        let [stdout, stderr] = printed;
        Ok((status, Ended { stdout, stderr: String::from_utf8_lossy(&stderr).into(), wall }))
    };
    match run().context("run", &program)? {
        (Some(status), ended) if status.success() => Ok(ended),
        (Some(status), ended) => {
            let mut lines = ended.stderr.lines().map(str::trim);
            let words = lines.find(|line| !line.is_empty() && !line.starts_with(REPORT));
            let words = words.map(|line| format!(": {line}")).unwrap_or_default();
            Err(Error::setup(format!("it ended with {status}{words}")))
        }
        (None, _) => Err(Error::setup(format!("it ran for more than {timeout} s"))),
    }
}

/// Reads the lines `rex-bench PART compute|transfer|bytes NUMBER`. Those of one kind add up.
fn reported(stderr: &str) -> Vec<Sample> {
    let (mut samples, mut bytes) = (Vec::<Sample>::new(), BTreeMap::new());
    for words in stderr.lines().map(|line| Vec::from_iter(line.split_whitespace())) {
        let [REPORT, name, what, number] = words[..] else { continue };
        let Some(number) = number.parse().ok().filter(|it: &f64| it.is_finite()) else { continue };
        let metric = match what {
            "compute" => Metric::Compute,
            "transfer" => Metric::Transfer,
            "bytes" => {
                *bytes.entry(name).or_default() += number;
                continue;
            }
            _ => continue,
        };
        match samples.iter_mut().find(|it| it.metric == metric && it.name == name) {
            Some(sample) => sample.seconds += number,
            None => {
                samples.push(Sample { metric, name: name.into(), seconds: number, bytes: None })
            }
        }
    }
    for sample in samples.iter_mut().filter(|it| it.metric == Metric::Compute) {
        sample.bytes = bytes.get(sample.name.as_str()).copied();
    }
    samples
}

/// Nothing comes of times with no kernel among them.
fn on_device(Times { kernels, copies, .. }: &Times) -> Vec<Sample> {
    let names = symbol::names(&Vec::from_iter(kernels.keys().map(String::as_str)));
    let seconds = || kernels.values().map(|it| it.seconds);
    let sample = |(name, seconds)| Sample { metric: Metric::Kernel, name, seconds, bytes: None };
    let mut samples = Vec::from_iter(names.into_iter().zip(seconds()).map(sample));
    if !samples.is_empty() {
        samples.extend([total("kernels", seconds().sum()), total("transfers", copies.seconds)]);
    }
    samples
}

fn total(name: &str, seconds: f64) -> Sample {
    Sample { metric: Metric::Total, name: name.into(), seconds, bytes: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_s_reports_add_up_and_other_lines_are_left_alone() {
        let stderr = "rex-bench solve bytes 8\nrex-bench solve compute  1.5E+00\nwarning\n\
                      rex-bench solve compute 0.5\nrex-bench solve compute NaN\nrex-bench x y 1\n";
        let expected = Sample {
            metric: Metric::Compute,
            name: "solve".into(),
            seconds: 2.0,
            bytes: Some(8.0),
        };
        assert_eq!(reported(stderr), [expected]);
    }

    #[test]
    fn copies_alone_are_no_evidence_of_a_kernel() {
        let copies = crate::toolchain::probe::Tally { count: 1, seconds: 1.0 };
        assert_eq!(on_device(&Times { copies, ..Times::default() }), []);
    }
}
