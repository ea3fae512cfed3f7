//! Builds the programs in `programs/`, and runs them on the simulator.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use rex_cubin::simulation::{self, FAULT_STATUS};

pub const KERNELS_TEXT: &str = include_str!("programs/kernels.cu");

/// Holds everything built, and the simulator as `libcuda.so`.
pub static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("simulator");
    if directory.exists() {
        fs::remove_dir_all(&directory).unwrap();
    }
    fs::create_dir_all(&directory).unwrap();
    let simulator = env::current_exe().unwrap().with_file_name("librex_simulator.so");
    fs::copy(simulator, directory.join("libcuda.so")).unwrap();
    directory
});

/// `kernels.cu` is built from a copy, beside a line map with one entry.
pub static KERNELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = DIRECTORY.join("kernels.cu");
    fs::write(&source, KERNELS_TEXT).unwrap();
    let line = line("underrun");
    let map = format!("{line}\t12\tsrc/model.f90\n{}\t0\t\n", line + 1);
    fs::write(simulation::line_map_path(&source), map).unwrap();
    build_image("kernels", &[source])
});

static HOST: LazyLock<PathBuf> = LazyLock::new(|| build_host("driver_host"));

/// Builds a program that calls the driver.
pub fn build_host(name: &str) -> PathBuf {
    let host = DIRECTORY.join(name);
    let object = host.with_extension("o");
    succeed(nvcc().args(["-c", "-g"]).arg(program(&format!("{name}.cpp"))).arg("-o").arg(&object));
    succeed(
        Command::new("g++")
            .arg(object)
            .arg("-L")
            .arg(&*DIRECTORY)
            .args(["-lcuda", "-o"])
            .arg(&host),
    );
    host
}

pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/simulator/programs").join(name)
}

fn nvcc() -> Command {
    let named = env::var_os("CUDA_HOME").map(|home| Path::new(&home).join("bin/nvcc"));
    let path = named.or_else(|| which::which("nvcc").ok());
    let mut nvcc = Command::new(path.expect("nvcc is needed, on PATH or in CUDA_HOME"));
    nvcc.arg("-arch=sm_90");
    nvcc
}

pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Builds a CUBIN and its CPU library, and returns the CUBIN's path.
pub fn build_image(name: &str, sources: &[PathBuf]) -> PathBuf {
    let cubin = DIRECTORY.join(name).with_extension("cubin");
    let linking = if sources.len() > 1 { &["-rdc=true", "-dlink"][..] } else { &[] };
    succeed(nvcc().arg("-cubin").args(linking).args(sources).arg("-o").arg(&cubin));
    let library = DIRECTORY.join(simulation::library_name(&fs::read(&cubin).unwrap()));
    let prelude =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("include").join(simulation::PRELUDE_NAME);
    let arguments = simulation::compiler_arguments(&prelude, 90, sources, &library);
    succeed(Command::new("g++").args(arguments));
    cubin
}

/// A command that runs a program on the simulator, in race mode.
pub fn simulated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("LD_LIBRARY_PATH", &*DIRECTORY);
    command.env(simulation::PATH_VARIABLE, &*DIRECTORY).env(simulation::RACES_VARIABLE, "1");
    command.env(simulation::DEVICES_VARIABLE, "2");
    command
}

/// The number of the line that has this label.
pub fn line_in(text: &str, label: &str) -> usize {
    let comment = format!("// [{label}]");
    text.lines().position(|line| line.ends_with(&comment)).expect(label) + 1
}

fn line(label: &str) -> usize {
    line_in(KERNELS_TEXT, label)
}

pub struct Launch(Command);

pub fn launch(kernel: &str, grid: impl ToString, block: impl ToString) -> Launch {
    launch_with(kernel, grid, block, "fresh")
}

pub fn launch_with(kernel: &str, grid: impl ToString, block: impl ToString, other: &str) -> Launch {
    launch_in(&KERNELS, kernel, grid, block, other)
}

pub fn launch_in(
    cubin: &Path,
    kernel: &str,
    grid: impl ToString,
    block: impl ToString,
    other: &str,
) -> Launch {
    let mut command = simulated(&HOST);
    command.arg(cubin).args([kernel, &grid.to_string(), &block.to_string(), other]);
    Launch(command)
}

impl Launch {
    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.0.env(name, value.to_string());
        self
    }

    #[track_caller]
    pub fn stdout(mut self) -> String {
        let Output { status, stdout, stderr } = self.0.output().unwrap();
        assert!(status.success(), "{status}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn results(self) -> Vec<i32> {
        self.stdout().split_whitespace().map(|word| word.parse().unwrap()).collect()
    }

    /// Runs it plainly, in race mode and for a profile, each of which checks accesses its own way.
    fn in_each_mode(&mut self) -> [Output; 3] {
        let (none, profiles) = (Path::new(""), &*DIRECTORY.join("profiles"));
        [("0", none), ("1", none), ("0", profiles)].map(|(races, profiles)| {
            self.0.env(simulation::RACES_VARIABLE, races);
            self.0.env(rex_profile::DIRECTORY_VARIABLE, profiles).output().unwrap()
        })
    }

    /// Checks the results under several seeds.
    #[track_caller]
    pub fn gives(mut self, expected: [i32; 4]) {
        let expected = expected.map(|value| value.to_string()).join(" ");
        for seed in ["0", "1", "2"] {
            self.0.env(simulation::SEED_VARIABLE, seed);
            for output in self.in_each_mode() {
                let errors = String::from_utf8_lossy(&output.stderr);
                assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), expected, "{errors}");
            }
        }
    }

    /// Checks that the simulator stops the program with this message, naming the labelled lines.
    #[track_caller]
    pub fn stops(mut self, message: &str, labels: &[&str]) {
        for output in self.in_each_mode() {
            check_fault(&output, message, labels);
        }
    }

    /// The same for a fault that only race mode sees.
    #[track_caller]
    pub fn races(mut self, message: &str, labels: &[&str]) {
        check_fault(&self.0.output().unwrap(), message, labels);
    }
}

#[track_caller]
fn check_fault(output: &Output, message: &str, labels: &[&str]) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(FAULT_STATUS), "{}: {errors}", output.status);
    assert!(errors.contains(message), "no `{message}` in: {errors}");
    for label in labels {
        let place = format!("kernels.cu:{}\n", line(label));
        assert!(errors.contains(&place), "no {place} in: {errors}");
    }
}
