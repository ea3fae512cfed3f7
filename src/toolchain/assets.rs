//! The runtime, its headers and the simulator, which the binary carries.

use std::fs;
use std::path::{Path, PathBuf};

use rex_ir::Language;

use crate::error::{IoContext, Result};
use crate::project::Flags;

/// Each file's name and contents, as `build.rs` lists them.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The unpacked files. Their folder is named after their contents, so it never changes.
#[derive(Clone, Debug)]
pub struct Assets(PathBuf);

impl Assets {
    /// Differs between builds of rex whose runtimes differ.
    pub const IDENTITY: &str = concat!("runtime-", env!("REX_ASSETS_HASH"));

    /// The headers of device code, by their names without a folder.
    pub fn headers() -> Vec<(&'static str, &'static [u8])> {
        let header =
            |&(path, text): &(&'static str, _)| Some((path.split_once("include/")?.1, text));
        FILES.iter().filter_map(header).collect()
    }

    pub fn unpack() -> Result<Self> {
        let folder = super::cache()?.join(Self::IDENTITY);
        create_once(&folder, |fresh| {
            for (name, bytes) in FILES {
                let path = fresh.join(name);
                fs::create_dir_all(path.parent().unwrap_or(fresh)).context("create", &path)?;
                fs::write(&path, bytes).context("write", &path)?;
            }
            Ok(())
        })?;
        Ok(Self(folder))
    }

    pub fn include(&self) -> PathBuf {
        self.0.join("include")
    }

    /// The folder of OpenACC's headers, which is searched only with OpenACC on.
    pub fn openacc(&self) -> PathBuf {
        self.include().join("openacc")
    }

    /// Makes a compiler find those headers ahead of its own, and after the user's.
    pub fn supply_openacc(&self, flags: &mut Flags, language: Language) {
        match language {
            Language::Fortran(_) => flags.include_paths.push(self.openacc()),
            _ => {
                let folder = self.openacc().display().to_string();
                // Directives stay in headers that are not rewritten.
                flags.other.extend(["-isystem".into(), folder, "-Wno-unknown-pragmas".into()]);
            }
        }
    }

    /// The folder of `rex_libraries.h`, and of `cublas` with the headers that a toolkit may lack.
    pub fn libraries(&self) -> PathBuf {
        self.0.join("libraries")
    }

    pub fn library(&self) -> PathBuf {
        self.0.join("lib/librex_runtime.a")
    }

    /// The folder of the simulator's `libcuda.so` and of its own `include`.
    pub fn simulator(&self) -> PathBuf {
        self.0.join("simulator")
    }

    /// A folder beside these files for something that is made from them.
    pub fn derived(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let folder = self.0.join(name);
        create_once(&folder, fill)?;
        Ok(folder)
    }
}

/// Makes a folder appear whole, however many processes try at once.
fn create_once(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent).context("create", parent)?;
    let fresh = tempfile::tempdir_in(parent).context("write in", parent)?;
    fill(fresh.path())?;
    match fs::rename(fresh.path(), folder) {
        Err(_) if folder.is_dir() => Ok(()),
        other => other.context("create", folder),
    }
}
