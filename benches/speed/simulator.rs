//! The simulator against serial execution, on the kernels of `benches/simulator`.

use std::path::{Path, PathBuf};
use std::process::Command;

use rex_cubin::simulation::RACES_VARIABLE;
use rex_profile::DIRECTORY_VARIABLE;
use tempfile::TempDir;

use crate::timing::{Cost, best, measure};
use crate::{REX, Row};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/simulator/main.f90");
const GOALS: &str = "≤ 20, ≤ 60";
/// As many as the program makes.
const ALLOCATIONS: u64 = 100_000;

#[derive(Clone, Copy)]
enum Mode {
    Serial,
    Plain,
    Race,
    Profile,
}

struct Programs(TempDir);

impl Programs {
    fn build() -> Self {
        let work = tempfile::tempdir().unwrap();
        std::fs::copy(SOURCE, work.path().join("main.f90")).unwrap();
        measure(work.path(), |time| time.args(["gfortran", "-O2", "main.f90", "-o", "serial"]));
        measure(work.path(), |time| time.args([REX, "build", "--simulator", "--arch", "sm_90"]));
        Self(work)
    }

    fn words(&self, mode: Mode) -> Vec<PathBuf> {
        let path = |name| self.0.path().join(name);
        match mode {
            Mode::Serial => vec![path("serial")],
            _ => vec![REX.into(), "simulate".into(), path("rex-out/bin/main")],
        }
    }

    /// The processor time of one step, as the program measures it.
    fn step(&self, mode: Mode, shape: &str, size: u32, steps: u32) -> Cost {
        let words = self.words(mode);
        let mut command = Command::new(&words[0]);
        match mode {
            Mode::Serial | Mode::Plain => &mut command,
            Mode::Race => command.env(RACES_VARIABLE, "1"),
            Mode::Profile => command.env(DIRECTORY_VARIABLE, self.0.path().join("profiles")),
        };
        let output = command.args(&words[1..]).arg(shape).arg(size.to_string());
        let output = output.arg(steps.to_string()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let seconds = String::from_utf8_lossy(&output.stdout).trim().parse().unwrap();
        Cost { seconds, elapsed: seconds, kilobytes: 0 }
    }

    fn slowdown(&self, shape: &str, size: u32, steps: u32) -> String {
        let [serial, plain, race, profile] = best([
            &|| self.step(Mode::Serial, shape, size, 10 * steps),
            &|| self.step(Mode::Plain, shape, size, steps),
            &|| self.step(Mode::Race, shape, size, steps),
            &|| self.step(Mode::Profile, shape, size, steps),
        ]);
        let [plain, race, profile] = [plain, race, profile].map(|it| it.seconds / serial.seconds);
        format!("plain {plain:.1}, race {race:.1}, profile {profile:.1}")
    }

    fn kilobytes(&self, shape: &str) -> u64 {
        let words = self.words(Mode::Plain);
        measure(Path::new("."), |time| time.args(words).args([shape, "8", "1"])).kilobytes
    }
}

pub fn rows() -> Vec<Row> {
    let programs = Programs::build();
    let slowdown = |shape| programs.slowdown(shape, 1000, 10);
    let launch = |shape| programs.step(Mode::Plain, shape, 8, 50_000);
    let [few, many] = best([&|| launch("launches"), &|| launch("allocations")]);
    let bytes = 1024 * (programs.kilobytes("allocations") - programs.kilobytes("launches"));
    vec![
        ("stencil / serial", slowdown("stencil"), GOALS),
        ("large stencil / serial", programs.slowdown("stencil", 3000, 2), GOALS),
        ("reduction / serial", slowdown("reduction"), GOALS),
        ("large reduction / serial", programs.slowdown("reduction", 3000, 2), GOALS),
        ("physics / serial", slowdown("physics"), ""),
        ("columns / serial", slowdown("columns"), ""),
        ("teams / serial", slowdown("teams"), ""),
        ("histogram / serial", slowdown("histogram"), ""),
        ("a tiny launch", format!("{:.1} µs", 1e6 * few.seconds), ""),
        ("the same among many allocations", format!("{:.1} µs", 1e6 * many.seconds), ""),
        ("memory for each of those", format!("{} bytes", bytes / ALLOCATIONS), ""),
    ]
}
