//! Compiles CUDA files: with nvcc into CUBINs, and with g++ for the simulator.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use rex_cubin::simulation;

use super::Builder;
use crate::error::{self, IoContext, Result};
use crate::output::{Artifact, Key};
use crate::process;
use crate::project::Architecture;
use crate::toolchain::{self, Workplace};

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
    pub cubins: BTreeMap<Architecture, Artifact>,
}

impl<'a> Builder<'a> {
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

    /// Builds a module's CUBINs, and beside that its CPU build if one is wanted.
    pub fn image(&self, module: &Module, simulate: bool) -> Result<Image> {
        let architectures = self.session.tools.architectures();
        let simulated = architectures.first().filter(|_| simulate);
        let (cubins, library) = rayon::join(
            || {
                architectures
                    .par_iter()
                    .map(|it| Ok((it.clone(), self.cubin(module, it)?)))
                    .collect()
            },
            || simulated.map(|architecture| self.cpu_build(module, architecture)).transpose(),
        );
        self.session.terminal.advance();
        let cubins = BTreeMap::from_iter(error::all(cubins)?);
        if let Some((architecture, library)) = simulated.zip(library?) {
            self.name_cpu_build(module, &library, &cubins[architecture])?;
        }
        Ok(Image { members: module.members.iter().map(|(index, _)| *index).collect(), cubins })
    }

    /// libomptarget sees a device only if it is given a CUBIN for it, and a program with no kernel
    /// may still map data.
    pub fn empty_image(&self, simulate: bool) -> Result<Image> {
        let name = self.intermediates().join("empty.cu");
        let cuda = self.folder.write(&name, self.main_path(), b"")?;
        let image = self.image(&Module { members: vec![(0, &cuda)] }, simulate)?;
        Ok(Image { members: Vec::new(), ..image })
    }

    fn cubin(&self, module: &Module, architecture: &Architecture) -> Result<Artifact> {
        let mut command = self.nvcc()?;
        command.arg("-cubin").arg(format!("-arch={architecture}"));
        let origin = self.origin(module);
        let debugs = |(index, _): &(usize, _)| self.translated.files[*index].input.flags.debugs();
        let line_info = module.members.iter().any(debugs).then_some("-lineinfo");
        command.args(line_info);
        if let [(index, cuda)] = module.members[..] {
            let name = self.name(cuda).with_extension(format!("{architecture}.cubin"));
            return self.run_nvcc(
                command,
                &[&self.nvcc_input(index, cuda, architecture)?],
                &name,
                origin,
            );
        }
        let parts = module.members.par_iter().map(|&(index, cuda)| {
            let mut command = self.nvcc()?;
            let number = architecture.capability();
            command.args(line_info).args(["-ltoir", "-rdc=true", "-gencode"]);
            command.arg(format!("arch=compute_{number},code=lto_{number}"));
            let name = self.intermediate(index, &format!("{architecture}.ltoir"));
            let cuda = self.nvcc_input(index, cuda, architecture)?;
            self.run_nvcc(command, &[&cuda], &name, &self.translated.files[index].input.path)
        });
        let parts = error::all(parts.collect())?;
        command.args(["-dlink", "-dlto"]);
        let name =
            super::extend(&Path::new("bin").join(&self.name), &format!("{architecture}.cubin"));
        self.run_nvcc(command, &Vec::from_iter(&parts), &name, origin)
    }

    /// Under `-g`, a copy of the CUDA file with line markers, which would spoil the one that is read.
    fn nvcc_input(
        &self,
        index: usize,
        cuda: &Artifact,
        architecture: &Architecture,
    ) -> Result<Artifact> {
        let file = &self.translated.files[index];
        let device_file = file.generated.as_ref().and_then(|generated| generated.cuda.as_ref());
        let Some(device_file) = device_file.filter(|_| file.input.flags.debugs()) else {
            return Ok(cuda.clone());
        };
        let text = device_file.with_line_markers(&self.session.project.root, &cuda.path);
        let name = self.intermediate(index, &format!("{architecture}.cu"));
        self.folder.write(&name, &file.input.path, text.as_bytes())
    }

    fn nvcc(&self) -> Result<Command> {
        let mut command = Command::new(self.session.tools.nvcc()?);
        command.arg("-std=c++17");
        if !self.session.project.fused_multiply_add {
            command.arg("-fmad=false");
        }
        command.args(&self.session.project.config.cuda.flags);
        Ok(command)
    }

    /// nvcc puts real paths into shell commands, and splits its arguments at commas. So it runs in a
    /// folder away from the user's, on copies with plain names and a link to our headers.
    fn run_nvcc(
        &self,
        mut command: Command,
        inputs: &[&Artifact],
        name: &Path,
        origin: &Path,
    ) -> Result<Artifact> {
        let include = self.session.tools.assets()?.include();
        // Line tables name the headers, and the link will be gone when a debugger looks for them.
        let is_safe =
            process::is_plain(include.as_os_str()) && !include.to_string_lossy().contains(',');
        if is_safe && command.get_args().any(|word| word == "-lineinfo") {
            command.arg("-I").arg(&include);
        }
        let plain_name = |(number, input): (usize, &&Artifact)| {
            let own = input.path.file_name().unwrap_or_default().to_string_lossy();
            let own = own.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
            if number == 0 { own } else { format!("{number}_{own}") }
        };
        let copies: Vec<_> = inputs.iter().enumerate().map(plain_name).collect();
        command.args(&copies).args(["-Iinclude", "-o", "output"]).env("TMPDIR", ".");
        let job = Key::of(name.as_os_str().as_encoded_bytes()).and(inputs.iter().map(|it| &it.key));
        let headers = Key::of(include.as_os_str().as_encoded_bytes());
        self.folder.produce(
            name,
            origin,
            Key::of_command(&command).and([&job, &headers]),
            |fresh| {
                let place = Workplace::enter(&job)?;
                let folder = place.path();
                std::os::unix::fs::symlink(&include, folder.join("include"))
                    .context("write in", folder)?;
                for (input, copy) in inputs.iter().zip(&copies) {
                    fs::copy(&input.path, folder.join(copy)).context("write in", folder)?;
                }
                let job = format!("build `{}`", name.display());
                process::compile(command.current_dir(folder), &job, self.session.terminal)?;
                fs::copy(folder.join("output"), fresh)
                    .map(drop)
                    .context("write", &self.folder.path().join(name))
            },
        )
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
            command.arg("-I").arg(assets.include());
            command.args(project.config.cuda.flags.iter().filter(|flag| flag.starts_with("-D")));
            command
        };
        let name = self.intermediate(module.members[0].0, "so");
        let key = Key::of_command(&command(&name)).and(module.members.iter().map(|it| &it.1.key));
        self.folder.produce(&name, self.origin(module), key, |fresh| {
            let job = format!("compile `{}` for the simulator", sources[0].display());
            process::compile(&mut command(fresh), &job, self.session.terminal)
        })
    }

    /// The simulator finds a CPU build by its CUBIN's contents.
    fn name_cpu_build(&self, module: &Module, library: &Artifact, cubin: &Artifact) -> Result<()> {
        let bytes = fs::read(&cubin.path).context("read", &cubin.path)?;
        let name = self.simulator_folder().join(simulation::library_name(&bytes));
        self.folder.copy(&name, self.origin(module), &library.path)
    }

    /// Puts the simulator beside the CPU builds, and returns their folder.
    pub fn simulation(&self) -> Result<PathBuf> {
        let (name, driver) = (self.simulator_folder(), toolchain::SIMULATOR);
        let original = self.session.tools.assets()?.simulator().join(driver);
        self.folder.copy(&name.join(driver), self.main_path(), &original)?;
        Ok(self.folder.path().join(name))
    }

    fn origin(&self, module: &Module) -> &Path {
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
