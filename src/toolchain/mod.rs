//! The tools that rex drives. Each is looked for when it is first needed, so that a C program
//! needs no Fortran compiler, and translating needs no nvcc.

mod assets;
mod cuda;
mod host;
mod link_inputs;
mod llvm;
mod nvrtc;
pub mod probe;
pub mod process;
pub mod ptx;
mod workplace;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rex_ir::Language;

pub use assets::Assets;
pub use cuda::DeviceCode;
pub use host::{Compiler, Family};
pub use link_inputs::LinkInputs;
pub use llvm::Llvm;
pub use nvrtc::Nvrtc;
pub use workplace::Workplace;

use crate::error::{Error, Result};
use crate::project::{Architecture, Flags, Input, Project};
use crate::report::text::distinct;
use crate::terminal::Terminal;

/// The simulator's file, which a program takes for the CUDA driver.
pub const SIMULATOR: &str = "libcuda.so";

#[derive(Debug)]
pub struct Toolchain<'a> {
    project: &'a Project,
    terminal: Terminal,
    pub llvm: Llvm,
    c: OnceLock<Result<Compiler>>,
    cxx: OnceLock<Result<Compiler>>,
    fortran: OnceLock<Result<Compiler>>,
    nvcc: OnceLock<Result<PathBuf>>,
    nvrtc: OnceLock<Result<Nvrtc>>,
    assets: OnceLock<Result<Assets>>,
    gpus: OnceLock<Vec<Architecture>>,
    targets: OnceLock<Vec<Architecture>>,
}

impl<'a> Toolchain<'a> {
    pub fn new(project: &'a Project, terminal: Terminal) -> Self {
        let prefix = project.config.llvm.prefix.as_ref().map(|path| project.base.join(path));
        Self {
            project,
            terminal,
            llvm: Llvm::new(prefix),
            c: OnceLock::new(),
            cxx: OnceLock::new(),
            fortran: OnceLock::new(),
            nvcc: OnceLock::new(),
            nvrtc: OnceLock::new(),
            assets: OnceLock::new(),
            gpus: OnceLock::new(),
            targets: OnceLock::new(),
        }
    }

    pub fn compiler(&self, language: Language) -> Result<&Compiler> {
        let Project { config, base, .. } = self.project;
        match language {
            Language::C => once(&self.c, || Compiler::c(config.c.compiler.as_deref(), false, base)),
            Language::Cxx => {
                once(&self.cxx, || Compiler::c(config.cxx.compiler.as_deref(), true, base))
            }
            Language::Fortran(_) => once(&self.fortran, || {
                Compiler::fortran(config.fortran.compiler.as_deref(), base, self.terminal)
            }),
        }
    }

    /// A file's flags, with the macros and headers of its dialect.
    pub fn flags<'i>(&self, input: &'i Input) -> Result<Cow<'i, Flags>> {
        let mut flags = Cow::Borrowed(&*input.flags);
        if flags.dialect.has_openacc() {
            let flags = flags.to_mut();
            flags.macros.splice(0..0, flags.dialect.macros());
            self.assets()?.supply_openacc(flags, input.language);
        }
        let headers = self.cuda_headers(&flags, input.language)?;
        if !headers.is_empty() {
            flags.to_mut().other.extend(headers);
        }
        Ok(flags)
    }

    /// The flags with which C finds the headers of the CUDA runtime and cuBLAS, after any others. A file
    /// gets them if it is given a toolkit's headers, or is linked with those libraries.
    pub fn cuda_headers(&self, flags: &Flags, language: Language) -> Result<Vec<String>> {
        let is_given = || {
            let system = flags.other.windows(2).filter(|pair| pair[0] == "-isystem");
            let folders = flags.include_paths.iter().map(PathBuf::as_path);
            (folders.chain(system.map(|pair| Path::new(&pair[1]))))
                .any(|folder| folder.join("cuda_runtime_api.h").is_file())
        };
        if matches!(language, Language::Fortran(_)) || !(flags.offloading.links_cuda || is_given())
        {
            return Ok(Vec::new());
        }
        let toolkit = self.toolkit().ok().filter(|_| !is_given()).map(|it| it.join("include"));
        let folders = toolkit.into_iter().chain([self.assets()?.libraries().join("cublas")]);
        Ok(folders.flat_map(|it| ["-idirafter".into(), it.display().to_string()]).collect())
    }

    /// Where the toolkit has a library, or would have it.
    pub fn in_toolkit(&self, file: &str) -> Result<PathBuf> {
        let folder = self.toolkit()?.join("lib64");
        Ok(if folder.is_dir() { folder } else { folder.with_file_name("lib") }.join(file))
    }

    pub fn nvcc(&self) -> Result<&Path> {
        let Project { config, base, .. } = self.project;
        let toolkit = config.cuda.toolkit.as_ref().map(|path| base.join(path));
        once(&self.nvcc, || cuda::find_nvcc(toolkit)).map(PathBuf::as_path)
    }

    /// Fails if nvcc says that it does not know the architecture.
    pub fn check_architecture(&self, architecture: &Architecture) -> Result<()> {
        let nvcc = self.nvcc()?;
        let targets = self.targets.get_or_init(|| cuda::targets(nvcc, self.terminal));
        cuda::check_target(nvcc, targets, architecture)
    }

    /// Unless the configuration says, it is used if the toolkit has it and nvcc is given no flags.
    pub fn nvrtc(&self) -> Result<Option<&Nvrtc>> {
        let load = || once(&self.nvrtc, || Nvrtc::load(self.nvcc()?));
        let cuda = &self.project.config.cuda;
        match cuda.nvrtc {
            Some(is_wanted) => is_wanted.then(load).transpose(),
            None => Ok(cuda.flags.is_empty().then(load).and_then(Result::ok)),
        }
    }

    /// The simulator relies on GCC's instrumentation, whatever compiles the host code.
    pub fn simulator_compiler(&self) -> Result<PathBuf> {
        host::find(Path::new("g++"), "C++", &self.project.base)
            .map_err(|error| error.help("the simulator compiles kernels with it; install g++"))
    }

    /// The folder that nvcc is installed in.
    pub fn toolkit(&self) -> Result<&Path> {
        Ok(self.nvcc()?.ancestors().nth(2).unwrap_or("/".as_ref()))
    }

    pub fn assets(&self) -> Result<&Assets> {
        once(&self.assets, Assets::unpack)
    }

    pub fn gpus(&self) -> &[Architecture] {
        self.gpus.get_or_init(|| cuda::find_gpus(self.nvcc().ok(), self.terminal))
    }

    /// What to build for: never empty.
    pub fn architectures(&self) -> Vec<Architecture> {
        let own = match self.project.architectures.as_slice() {
            [] if self.gpus().is_empty() => &[Architecture::default()],
            [] => self.gpus(),
            named => return named.to_vec(),
        };
        distinct(own.iter().chain(&self.project.flagged_architectures).cloned())
    }
}

fn once<T>(cell: &OnceLock<Result<T>>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(find).as_ref().map_err(Clone::clone)
}

/// Where the CPU builds of kernels go when another build links them, for `rex simulate`.
pub fn simulated_kernels() -> Result<PathBuf> {
    Ok(cache()?.join("kernels"))
}

fn cache() -> Result<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
        .ok_or_else(|| Error::setup("rex needs a cache folder").help("set HOME or XDG_CACHE_HOME"))
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// rex's part of one of the user's XDG base directories.
pub fn user_folder(name: &str, in_home: &str) -> Option<PathBuf> {
    let folder = variable(name).filter(|folder| folder.is_absolute());
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("rex"))
}
