//! LLVM's libraries. The runtime knows the structures of one release of libomptarget.

use std::path::{Path, PathBuf};

use super::{Compiler, Family};
use crate::error::{Error, Result};

const RELEASE: u32 = 22;

#[derive(Debug)]
pub struct Llvm {
    /// The folders that may hold the libraries, in the order of search.
    folders: Vec<PathBuf>,
}

impl Llvm {
    pub fn new(configured: Option<PathBuf>) -> Self {
        let prefixes = configured.map(|prefix| vec![prefix]).unwrap_or_else(|| {
            let clang = which::which(format!("clang-{RELEASE}")).or_else(|_| which::which("clang"));
            let beside_clang = clang.ok().and_then(|clang| prefix_of(&clang));
            let usual = [format!("/usr/lib/llvm-{RELEASE}"), "/usr/local".into(), "/usr".into()];
            beside_clang.into_iter().chain(usual.map(PathBuf::from)).collect()
        });
        Self { folders: prefixes.iter().flat_map(|prefix| library_folders(prefix)).collect() }
    }

    pub fn libclang(&self) -> Result<PathBuf> {
        let names = [format!("libclang-{RELEASE}.so.1"), format!("libclang.so.{RELEASE}.1")];
        let paths = self.folders.iter().flat_map(|at| names.iter().map(|name| at.join(name)));
        paths.into_iter().find(|path| path.is_file()).ok_or_else(|| missing("libclang", "libclang"))
    }

    /// The folder of a libomp of any release, and for preference that of one of these compilers.
    /// `None` leaves it to the linker's own search.
    pub fn libomp(&self, compilers: &[&Compiler]) -> Option<PathBuf> {
        let llvm = compilers.iter().filter(|compiler| compiler.family == Family::Llvm);
        let beside = llvm.filter_map(|it| prefix_of(&it.path)).flat_map(|it| library_folders(&it));
        beside.chain(self.folders.iter().cloned()).find(|it| it.join("libomp.so").is_file())
    }

    /// The folder of libomptarget, and of the libomp that goes with it.
    pub fn offloading(&self) -> Result<&Path> {
        let target = format!("libomptarget.so.{RELEASE}.1");
        let folder = self.folders.iter().find(|folder| folder.join(&target).is_file());
        let folder = folder.ok_or_else(|| missing("libomptarget", "liboffload"))?;
        if !folder.join("libomp.so").is_file() {
            return Err(missing("libomp", "libomp"));
        }
        Ok(folder)
    }
}

fn prefix_of(tool: &Path) -> Option<PathBuf> {
    Some(tool.canonicalize().ok()?.parent()?.parent()?.to_owned())
}

fn library_folders(prefix: &Path) -> [PathBuf; 3] {
    ["lib", "lib64", concat!("lib/", env!("REX_TARGET"))].map(|name| prefix.join(name))
}

fn missing(library: &str, package: &str) -> Error {
    Error::setup(format!("cannot find LLVM {RELEASE}'s {library}")).help(format!(
        "install it (Debian: {package}-{RELEASE}-dev), or name LLVM's folder as `llvm.prefix` in \
         rex.toml"
    ))
}
