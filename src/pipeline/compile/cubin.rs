//! Compiles a module of CUDA files into a CUBIN, and keeps the PTX that comes on the way.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use rex_ir::Language;

use super::Compilation;
use super::device::Module;
use super::job::Job;
use crate::error::{self, IoContext, Result};
use crate::output::{Artifact, Key};
use crate::project::Architecture;
use crate::terminal::Verbosity;
use crate::toolchain::{DeviceCode, Nvrtc, process, ptx};

/// A module, compiled for one architecture.
#[derive(Debug)]
pub struct Code {
    pub cubin: Artifact,
    /// `None` if it would not serve later GPUs.
    pub ptx: Option<Artifact>,
}

impl Compilation<'_> {
    pub(super) fn code(&self, module: &Module, architecture: &Architecture) -> Result<Code> {
        let (cubin, ptx) = match module.members[..] {
            [(index, cuda)] => self.alone(module, index, cuda, architecture)?,
            _ => self.linked(module, architecture)?,
        };
        Ok(Code { cubin, ptx: architecture.is_portable().then_some(ptx) })
    }

    /// The CUBIN and the PTX of a single file, which one run of the compiler gives.
    fn alone(
        &self,
        module: &Module,
        index: usize,
        cuda: &Artifact,
        architecture: &Architecture,
    ) -> Result<(Artifact, Artifact)> {
        let mut command = self.nvcc(module)?;
        command.arg("-cubin").arg(format!("-arch={architecture}"));
        let name = self.name(cuda).with_extension(format!("{architecture}.cubin"));
        let cuda = self.nvcc_input(index, cuda, architecture)?;
        let (nvrtc, options) = (self.nvrtc(index)?, options_for_nvrtc(&command));
        let job = Job::new(self.session, command, architecture, &[&cuda], &name)?;
        let key = job.key.and(&nvrtc.map(|nvrtc| Key::of_file(&nvrtc.path)));
        let compiled = LazyCell::new(|| {
            let quick = nvrtc.map(|nvrtc| self.run_nvrtc(nvrtc, options, &job, &cuda));
            quick.transpose()?.flatten().map_or_else(|| job.run_for_code(), Ok)
        });
        let keep = |name: &Path, part: fn(&DeviceCode) -> &[u8]| {
            self.folder.produce(name, self.origin(module), key.clone(), |fresh| {
                let code = compiled.as_ref().map_err(Clone::clone)?;
                fs::write(fresh, part(code)).context("write", name)
            })
        };
        let ptx_name = self.intermediate(index, &format!("{architecture}.ptx"));
        let cubin =
            keep(&self.intermediate(index, &format!("{architecture}.cubin")), |it| &it.cubin)?;
        Ok((self.show(module, cubin, &name)?, keep(&ptx_name, |it| &it.ptx)?))
    }

    /// The files become one module of PTX, which is then assembled.
    fn linked(&self, module: &Module, architecture: &Architecture) -> Result<(Artifact, Artifact)> {
        let name = self.intermediates().join(format!("linked.{architecture}.ptx"));
        let ptx = match self.shares_only_variables(module) {
            true => self.joined(module, architecture, &name)?,
            false => self.optimised_together(module, architecture, &name)?,
        };
        let (options, origin) = (["-cubin", &format!("-arch={architecture}")], self.origin(module));
        let cubin = self.run_nvcc(
            module,
            architecture,
            &options,
            &[&ptx],
            &name.with_extension("cubin"),
            origin,
        )?;
        let name =
            super::extend(&Path::new("bin").join(&self.name), &format!("{architecture}.cubin"));
        Ok((self.show(module, cubin, &name)?, ptx))
    }

    /// Copies an intermediate file to where users look. A run that fails early removes only the copy,
    /// and the next need not make the file again.
    fn show(
        &self,
        module: &Module,
        Artifact { path, key }: Artifact,
        name: &Path,
    ) -> Result<Artifact> {
        let copy = |fresh: &Path| fs::copy(&path, fresh).map(drop).context("write", name);
        self.folder.produce(name, self.origin(module), key, copy)
    }

    /// C's variables may start as each other's addresses, and `-G` adds tables, which only the
    /// device linker can join.
    fn shares_only_variables(&self, module: &Module) -> bool {
        let is_plain = |(index, _): &(usize, _)| {
            let file = &self.translated.files[*index];
            matches!(file.input.language, Language::Fortran(_))
                && file.generated.iter().all(|it| !it.contents.calls_other_files)
        };
        let flags = &self.session.project.config.cuda.flags;
        module.members.iter().all(is_plain)
            && !flags.iter().any(|it| it == "-G" || it == "--device-debug")
    }

    /// Each file is optimised by itself, so they run side by side, and an edit costs only its own.
    fn joined(
        &self,
        module: &Module,
        architecture: &Architecture,
        name: &Path,
    ) -> Result<Artifact> {
        let part = |&(index, cuda): &(usize, _)| self.part(module, index, cuda, architecture);
        let parts = error::all(module.members.par_iter().with_max_len(1).map(part).collect())?;
        let key = Key::of_file(&std::env::current_exe().unwrap_or_default());
        let key = key.and(parts.iter().map(|part| &part.key));
        let joined = self.folder.produce(name, self.origin(module), key, |fresh| {
            let read = |it: &Artifact| fs::read(&it.path).context("read", &it.path);
            let texts = parts.iter().map(|it| Ok(String::from_utf8_lossy(&read(it)?).into_owned()));
            fs::write(fresh, ptx::join(&texts.collect::<Result<Vec<_>>>()?)).context("write", name)
        })?;
        // Many edits change only the comments of a CUDA file.
        Ok(Artifact { key: Key::of(&fs::read(&joined.path).context("read", name)?), ..joined })
    }

    /// The PTX of one file, which leaves the variables of others undefined.
    fn part(
        &self,
        module: &Module,
        index: usize,
        cuda: &Artifact,
        architecture: &Architecture,
    ) -> Result<Artifact> {
        let mut command = self.nvcc(module)?;
        command.args([
            "-ptx",
            "-rdc=true",
            &format!("-arch=compute_{}", architecture.capability()),
        ]);
        let name = self.intermediate(index, &format!("{architecture}.part.ptx"));
        let cuda = self.nvcc_input(index, cuda, architecture)?;
        let (nvrtc, options) = (self.nvrtc(index)?, options_for_nvrtc(&command));
        let job = Job::new(self.session, command, architecture, &[&cuda], &name)?;
        let key = job.key.and(&nvrtc.map(|nvrtc| Key::of_file(&nvrtc.path)));
        self.folder.produce(&name, &self.translated.files[index].input.path, key, |fresh| {
            let quick = nvrtc.map(|nvrtc| self.run_nvrtc(nvrtc, options, &job, &cuda));
            match quick.transpose()?.flatten() {
                Some(code) => fs::write(fresh, code.ptx).context("write", &name),
                None => job.run(fresh),
            }
        })
    }

    /// The device linker inlines the files' procedures into each other.
    fn optimised_together(
        &self,
        module: &Module,
        architecture: &Architecture,
        name: &Path,
    ) -> Result<Artifact> {
        let target = format!("arch=compute_{0},code=lto_{0}", architecture.capability());
        let parts = module.members.par_iter().map(|&(index, cuda)| {
            // CUDA 12 takes code for the link-time optimiser only inside a fat binary.
            let options = ["-fatbin", "-rdc=true", "-gencode", &target];
            let name = self.intermediate(index, &format!("{architecture}.fatbin"));
            let cuda = self.nvcc_input(index, cuda, architecture)?;
            let origin = &self.translated.files[index].input.path;
            self.run_nvcc(module, architecture, &options, &[&cuda], &name, origin)
        });
        let parts = error::all(parts.collect())?;
        let target = format!("-arch={architecture}");
        let options = ["-cubin", &target, "-dlink", "-dlto", "-Xnvlink", "--emit-ptx"];
        self.run_nvcc(
            module,
            architecture,
            &options,
            &Vec::from_iter(&parts),
            name,
            self.origin(module),
        )
    }

    fn run_nvcc(
        &self,
        module: &Module,
        architecture: &Architecture,
        options: &[&str],
        inputs: &[&Artifact],
        name: &Path,
        origin: &Path,
    ) -> Result<Artifact> {
        let mut command = self.nvcc(module)?;
        command.args(options);
        let job = Job::new(self.session, command, architecture, inputs, name)?;
        self.folder.produce(name, origin, job.key.clone(), |fresh| job.run(fresh))
    }

    /// `None` if a file is left to nvcc. NVRTC spends more instructions on the addresses of a
    /// team's arrays.
    fn nvrtc(&self, index: usize) -> Result<Option<&Nvrtc>> {
        let generated = self.translated.files[index].generated.as_ref();
        let needs_nvcc = self.session.project.config.cuda.nvrtc.is_none()
            && generated.is_some_and(|generated| generated.contents.has_team_variables);
        if needs_nvcc { Ok(None) } else { self.session.tools.nvrtc() }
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

    pub(super) fn standard(&self, module: &Module) -> u8 {
        let flags =
            module.members.iter().map(|(index, _)| &self.translated.files[*index].input.flags);
        flags.map(|flags| flags.device_standard()).max().unwrap_or_default()
    }

    fn nvcc(&self, module: &Module) -> Result<Command> {
        let mut command = Command::new(self.session.tools.nvcc()?);
        command.arg(format!("-std=c++{}", self.standard(module)));
        // The runtime sizes the stacks of kernels that recurse or have private arrays.
        command.arg("--ptxas-options=--suppress-stack-size-warning");
        if !self.session.project.switches.fused_multiply_add {
            command.arg("-fmad=false");
        }
        command.args(&self.session.project.config.cuda.flags).args(self.macros(module));
        let debugs = |(index, _): &(usize, _)| self.translated.files[*index].input.flags.debugs();
        command.args(module.members.iter().any(debugs).then_some("-lineinfo"));
        Ok(command)
    }

    /// What NVRTC does not take goes to nvcc, whose messages then say whether it is at fault.
    fn run_nvrtc(
        &self,
        nvrtc: &Nvrtc,
        mut options: Vec<OsString>,
        job: &Job,
        cuda: &Artifact,
    ) -> Result<Option<DeviceCode>> {
        let (terminal, include) = (self.session.terminal, self.session.tools.assets()?.include());
        options.extend(["--device-int128".into(), "-I".into(), include.into()]);
        terminal.trace(&format!("NVRTC {}", process::quote(cuda.path.as_os_str())));
        let text = fs::read(&cuda.path).context("read", &cuda.path)?;
        let options: Vec<_> = options.iter().map(|word| word.as_encoded_bytes()).collect();
        let compiled = nvrtc.compile(job.first_input().as_bytes(), &text, &options);
        let level = if compiled.code.is_some() { Verbosity::Normal } else { Verbosity::Verbose };
        terminal.relay(level, &compiled.messages);
        Ok(compiled.code)
    }
}

/// Those of a command for nvcc, but for the kind of its output.
fn options_for_nvrtc(command: &Command) -> Vec<OsString> {
    command.get_args().filter(|word| *word != "-cubin" && *word != "-ptx").map(Into::into).collect()
}
