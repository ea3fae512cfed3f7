//! Checks each tool that rex drives, by using it.

use std::fs;
use std::path::Path;
use std::process::Command;

use rex_cubin::Release;
use rex_cubin::choice::Unfit;
use rex_ir::{Language, SourceForm};

use super::{Finding, Findings, Health, libraries};
use crate::error::{Error, IoContext, Result};
use crate::pipeline::compile;
use crate::project::Engine;
use crate::terminal::Terminal;
use crate::toolchain::{Family, Toolchain, process};

const C_TRIAL: &str = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n";
const FORTRAN_TRIAL: &str = "use omp_lib\nprint *, omp_get_max_threads()\nend\n";
const CUDA_TRIAL: &str = "#include \"rex_device.cuh\"\n__global__ void trial() {}\n";
/// How many lines of a tool's complaint are shown.
const COMPLAINT_LINES: usize = 4;

pub fn examine(tools: &Toolchain, engine: Engine, terminal: Terminal) -> Findings {
    let trials = Trials { tools, terminal };
    let fortran = Language::Fortran(SourceForm::Free);
    let path = |path: &Path| path.display().to_string();
    let libclang = tools.llvm.libclang().map(|it| path(&it));
    let simulator = tools.simulator_compiler().and_then(|it| trials.version(&it));
    let offloading = tools.llvm.offloading().map(path);
    let offloading = match engine {
        Engine::Direct => only_for("programs of `--engine libomptarget`", offloading),
        Engine::Libomptarget => offloading.into(),
    };
    vec![
        ("C compiler", trials.compiler(Language::C, "trial.c", C_TRIAL).into()),
        ("C++ compiler", trials.compiler(Language::Cxx, "trial.cpp", C_TRIAL).into()),
        (
            "Fortran compiler",
            only_for("Fortran sources", trials.compiler(fortran, "trial.f90", FORTRAN_TRIAL)),
        ),
        ("libclang", only_for("C and C++ sources", libclang)),
        ("libomptarget", offloading),
        ("rex's runtime", tools.assets().map(|it| path(&it.library())).into()),
        ("nvcc", trials.nvcc().into()),
        ("simulator", simulator.into()),
        ("GPU", trials.gpu(engine)),
    ]
}

/// A tool that some projects do without.
fn only_for(purpose: &str, result: Result<String>) -> Finding {
    match Finding::from(result) {
        Finding { health: Health::Failed, text, help } => {
            Finding { help, ..Finding::note(format!("{text}\n{purpose} need it")) }
        }
        finding => finding,
    }
}

struct Trials<'a> {
    tools: &'a Toolchain<'a>,
    terminal: Terminal,
}

impl Trials<'_> {
    fn compiler(&self, language: Language, name: &str, source: &str) -> Result<String> {
        let compiler = self.tools.compiler(language)?;
        let help = "install the compiler's OpenMP headers and library, or name another compiler in \
                    rex.toml";
        let mut command = compiler.command();
        command.arg("-fopenmp");
        if compiler.family == Family::Llvm {
            let folder = self.tools.llvm.libomp(&[compiler]);
            command.args(folder.iter().flat_map(|folder| compile::search(folder)));
        }
        self.compile(&mut command, name, source, help)?;
        self.version(&compiler.path)
    }

    fn nvcc(&self) -> Result<String> {
        let (nvcc, architectures) = (self.tools.nvcc()?, self.tools.architectures());
        let help = "nvcc needs a g++ that it supports on the path; `make setup` in rex's sources \
                    installs CUDA 13.0";
        for architecture in &architectures {
            self.tools.check_architecture(architecture)?;
            let mut command = Command::new(nvcc);
            command
                .args(["-std=c++17", "-cubin", "-Iinclude"])
                .arg(format!("-arch={architecture}"));
            self.compile(command.env("TMPDIR", "."), "trial.cu", CUDA_TRIAL, help)?;
        }
        let names: Vec<_> = architectures.iter().map(ToString::to_string).collect();
        Ok(format!("{}\nit compiles for {}", self.version(nvcc)?, names.join(", ")))
    }

    fn gpu(&self, engine: Engine) -> Finding {
        let names: Vec<_> = self.tools.gpus().iter().map(ToString::to_string).collect();
        if names.is_empty() {
            return Finding::note("none found, so `rex run` uses the simulator")
                .help("if this machine has one, check its NVIDIA driver with nvidia-smi");
        }
        let missing =
            (engine == Engine::Libomptarget).then(|| libraries::missing_driver(self.terminal));
        missing.flatten().unwrap_or_else(|| self.driver(&names.join(", ")))
    }

    fn driver(&self, gpus: &str) -> Finding {
        let Some(driver) = libraries::driver_release() else {
            return Finding::failed("the CUDA driver cannot be opened as libcuda.so.1")
                .help("put its folder on LD_LIBRARY_PATH");
        };
        let nvcc = self.tools.nvcc().and_then(|nvcc| self.version(nvcc));
        match nvcc.ok().and_then(|text| Release::of_tool(&text)) {
            Some(toolkit) if !driver.loads_cubins_of(toolkit) => {
                let unfit = Unfit::Driver { driver, toolkit };
                Finding::failed(unfit.fault()).help(unfit.remedy())
            }
            _ => Finding::ok(format!("{gpus}, with a driver for CUDA {driver}")),
        }
    }

    /// Compiles a source in a folder of its own, where `include` leads to rex's headers.
    fn compile(&self, command: &mut Command, name: &str, source: &str, help: &str) -> Result<()> {
        let folder = tempfile::tempdir().context("write in", &std::env::temp_dir())?;
        let folder = folder.path();
        fs::write(folder.join(name), source).context("write in", folder)?;
        if let Ok(assets) = self.tools.assets() {
            let linked = std::os::unix::fs::symlink(assets.include(), folder.join("include"));
            linked.context("write in", folder)?;
        }
        let output = process::capture(command.current_dir(folder).arg(name), self.terminal)?;
        if output.status.success() {
            return Ok(());
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        let complaint = Vec::from_iter(messages.lines().take(COMPLAINT_LINES)).join("\n");
        let tool = command.get_program().display();
        Err(Error::setup(format!("`{tool}` cannot compile a small test\n{complaint}")).help(help))
    }

    /// The tool's path, and the line of its `--version` that names its release.
    fn version(&self, tool: &Path) -> Result<String> {
        let output = process::capture(Command::new(tool).arg("--version"), self.terminal)?;
        let text = String::from_utf8_lossy(&output.stdout);
        let line = text.lines().find(|line| line.contains(", release ")).or(text.lines().next());
        Ok(format!("{}: {}", tool.display(), line.unwrap_or("of unknown version")))
    }
}
