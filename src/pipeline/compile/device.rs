//! Sorts CUDA files into modules, and builds each one for the GPU and for the simulator.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use rex_cubin::simulation;

use super::Compilation;
use super::cubin::Code;
use crate::error::{self, IoContext, Result};
use crate::output::{Artifact, Key};
use crate::project::Architecture;
use crate::toolchain;
use crate::toolchain::process;

/// The files whose device code is loaded as one module.
#[derive(Debug)]
pub struct Module<'a> {
    /// Indices into the group's files, with their CUDA files.
    pub members: Vec<(usize, &'a Artifact)>,
}

/// A module, compiled.
#[derive(Debug)]
pub struct Image {
    /// Indices into the group's files.
    pub members: Vec<usize>,
    pub builds: BTreeMap<Architecture, Code>,
}

impl Image {
    pub fn cubins(&self) -> impl Iterator<Item = (&Architecture, &Artifact)> {
        self.builds.iter().map(|(architecture, code)| (architecture, &code.cubin))
    }
}

impl<'a> Compilation<'a> {
    /// A file stands alone unless it shares a device procedure or variable with another.
    pub fn modules(&self) -> Vec<Module<'a>> {
        let files = &self.translated.files;
        let names = |index: usize| files[index].imports.keys().chain(&files[index].exports);
        let mut users = BTreeMap::new();
        for name in (0..files.len()).flat_map(names) {
            *users.entry(name).or_insert(0) += 1;
        }
        let cuda = self.placed.iter().enumerate();
        let cuda =
            cuda.filter_map(|(index, placed)| Some((index, placed.as_ref()?.cuda.as_ref()?)));
        let (linked, alone): (Vec<_>, Vec<_>) = cuda.partition(|&(index, _)| {
            !files[index].imports.is_empty() || names(index).any(|name| users[name] > 1)
        });
        let mut modules: Vec<_> =
            alone.into_iter().map(|it| Module { members: vec![it] }).collect();
        if !linked.is_empty() && !self.translated.has_errors() {
            modules.push(Module { members: linked });
        }
        modules
    }

    /// Builds a module for each architecture, and beside that for the CPU if that is wanted.
    pub fn image(&self, module: &Module, simulate: bool) -> Result<Image> {
        let builds = self.session.tools.architectures().into_par_iter().map(|architecture| {
            let (code, library) = rayon::join(
                || self.code(module, &architecture),
                || simulate.then(|| self.cpu_build(module, &architecture)).transpose(),
            );
            let code = code?;
            if let Some(library) = library? {
                self.name_cpu_build(module, &library, &code)?;
            }
            Ok((architecture, code))
        });
        let builds = builds.collect();
        self.session.terminal.advance();
        let builds = BTreeMap::from_iter(error::all(builds)?);
        Ok(Image { members: module.members.iter().map(|(index, _)| *index).collect(), builds })
    }

    /// A GPU is a device only if there is a CUBIN for it, and a program with no kernel
    /// may still map data.
    pub fn empty_image(&self, simulate: bool) -> Result<Image> {
        let name = self.intermediates().join("empty.cu");
        let cuda = self.folder.write(&name, self.main_path(), b"")?;
        let image = self.image(&Module { members: vec![(0, &cuda)] }, simulate)?;
        Ok(Image { members: Vec::new(), ..image })
    }

    /// The flags that tell a module's files what its others lack.
    pub(super) fn macros(&self, module: &Module) -> Vec<String> {
        let files =
            || module.members.iter().filter_map(|(index, _)| self.translated.files.get(*index));
        let is_exported = |name: &str| files().any(|file| file.exports.contains(name));
        let macros =
            files().flat_map(|file| &file.generated).flat_map(|it| it.contents.macros(is_exported));
        macros.map(|name| format!("-D{name}")).collect()
    }

    fn cpu_build(&self, module: &Module, architecture: &Architecture) -> Result<Artifact> {
        let (tools, project) = (&self.session.tools, self.session.project);
        let (compiler, assets) = (tools.simulator_compiler()?, tools.assets()?);
        let prelude = assets.simulator().join("include").join(simulation::PRELUDE_NAME);
        let sources: Vec<_> = module.members.iter().map(|(_, cuda)| &cuda.path).collect();
        let command = |output: &Path| {
            let mut command = Command::new(&compiler);
            let number = architecture.number();
            command.args(simulation::compiler_arguments(&prelude, number, &sources, output));
            command.arg(format!("-std=gnu++{}", self.standard(module)));
            command.arg("-I").arg(assets.include());
            command.args(project.config.cuda.flags.iter().filter(|flag| flag.starts_with("-D")));
            command.args(self.macros(module));
            command
        };
        let name = self.intermediate(module.members[0].0, &format!("{architecture}.so"));
        let key = Key::of_command(&command(&name)).and(module.members.iter().map(|it| &it.1.key));
        self.folder.produce(&name, self.origin(module), key, |fresh| {
            let job = format!("compile `{}` for the simulator", sources[0].display());
            process::compile(&mut command(fresh), &job, self.session.terminal)
        })
    }

    /// The simulator finds a CPU build by its CUBIN's contents, and a CUBIN by those of its PTX.
    fn name_cpu_build(&self, module: &Module, library: &Artifact, code: &Code) -> Result<()> {
        let copy = |file: &Artifact, after: &Artifact, name: fn(&[u8]) -> String| {
            let name = name(&fs::read(&after.path).context("read", &after.path)?);
            self.folder.copy(&self.simulator_folder().join(name), self.origin(module), &file.path)
        };
        copy(library, &code.cubin, simulation::library_name)?;
        code.ptx.iter().try_for_each(|ptx| copy(&code.cubin, ptx, simulation::compiled_name))
    }

    /// Puts the simulator beside the CPU builds, and returns their folder.
    pub fn simulation(&self) -> Result<PathBuf> {
        let (name, driver) = (self.simulator_folder(), toolchain::SIMULATOR);
        let original = self.session.tools.assets()?.simulator().join(driver);
        self.folder.copy(&name.join(driver), self.main_path(), &original)?;
        Ok(self.folder.path().join(name))
    }

    pub(super) fn origin(&self, module: &Module) -> &Path {
        &self.translated.files[module.members[0].0].input.path
    }
}

/// Puts CPU builds where `rex simulate` finds them, wherever their programs are moved.
pub fn publish(folder: &Path) -> Result<()> {
    let shared = toolchain::simulated_kernels()?;
    fs::create_dir_all(&shared).context("create", &shared)?;
    for entry in folder.read_dir().context("read", folder)?.flatten() {
        let copy = || -> std::io::Result<()> {
            let fresh = tempfile::NamedTempFile::new_in(&shared)?;
            fs::copy(entry.path(), &fresh)?;
            fresh.persist(shared.join(entry.file_name()))?;
            Ok(())
        };
        if entry.file_name() != toolchain::SIMULATOR {
            copy().context("write in", &shared)?;
        }
    }
    Ok(())
}
