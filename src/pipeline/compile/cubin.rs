//! Compiles a module of CUDA files into a CUBIN.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use super::Compilation;
use super::device::Module;
use crate::Session;
use crate::error::{self, IoContext, Result};
use crate::output::{Artifact, Key};
use crate::project::Architecture;
use crate::terminal::{Terminal, Verbosity};
use crate::toolchain::{Nvrtc, Workplace, process};

impl Compilation<'_> {
    pub(super) fn cubin(&self, module: &Module, architecture: &Architecture) -> Result<Artifact> {
        let mut command = self.nvcc(module)?;
        command.arg("-cubin").arg(format!("-arch={architecture}"));
        let origin = self.origin(module);
        let debugs = |(index, _): &(usize, _)| self.translated.files[*index].input.flags.debugs();
        let line_info = module.members.iter().any(debugs).then_some("-lineinfo");
        command.args(line_info);
        if let [(index, cuda)] = module.members[..] {
            let name = self.name(cuda).with_extension(format!("{architecture}.cubin"));
            let cuda = self.nvcc_input(index, cuda, architecture)?;
            let nvrtc = if self.needs_nvcc(index) { None } else { self.session.tools.nvrtc()? };
            return match nvrtc {
                Some(nvrtc) => self.run_nvrtc(nvrtc, command, &cuda, &name, origin),
                None => self.run_nvcc(command, &[&cuda], &name, origin),
            };
        }
        let parts = module.members.par_iter().map(|&(index, cuda)| {
            let mut command = self.nvcc(module)?;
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

    /// NVRTC spends more instructions on the addresses of a team's arrays.
    fn needs_nvcc(&self, index: usize) -> bool {
        let generated = self.translated.files[index].generated.as_ref();
        self.session.project.config.cuda.nvrtc.is_none()
            && generated.is_some_and(|generated| generated.contents.has_team_variables)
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
        if !self.session.project.switches.fused_multiply_add {
            command.arg("-fmad=false");
        }
        command.args(&self.session.project.config.cuda.flags).args(self.macros(module));
        Ok(command)
    }

    /// What NVRTC does not take goes to nvcc, whose messages then say whether it is at fault.
    fn run_nvrtc(
        &self,
        nvrtc: &Nvrtc,
        command: Command,
        cuda: &Artifact,
        name: &Path,
        origin: &Path,
    ) -> Result<Artifact> {
        let (terminal, include) = (self.session.terminal, self.session.tools.assets()?.include());
        let mut options: Vec<_> =
            command.get_args().filter(|word| *word != "-cubin").map(OsString::from).collect();
        options.extend(["--device-int128".into(), "-I".into(), include.into()]);
        let job = Job::new(self.session, command, &[cuda], name)?;
        let key = job.key.and([&Key::of_file(&nvrtc.path)]);
        self.folder.produce(name, origin, key, |fresh| {
            terminal.trace(&format!("NVRTC {}", process::quote(cuda.path.as_os_str())));
            let text = fs::read(&cuda.path).context("read", &cuda.path)?;
            let options: Vec<_> = options.iter().map(|word| word.as_encoded_bytes()).collect();
            let compiled = nvrtc.compile(job.inputs[0].0.as_bytes(), &text, &options);
            let Some(cubin) = compiled.cubin else {
                terminal.relay(Verbosity::Verbose, &compiled.messages);
                return job.run(fresh, terminal);
            };
            terminal.relay(Verbosity::Normal, &compiled.messages);
            fs::write(fresh, cubin).context("write", name)
        })
    }

    fn run_nvcc(
        &self,
        command: Command,
        inputs: &[&Artifact],
        name: &Path,
        origin: &Path,
    ) -> Result<Artifact> {
        let job = Job::new(self.session, command, inputs, name)?;
        let key = job.key.clone();
        self.folder.produce(name, origin, key, |fresh| job.run(fresh, self.session.terminal))
    }
}

/// One run of nvcc. It puts real paths into shell commands, and splits its arguments at commas. So it
/// runs in a folder away from the user's, on copies with plain names and a link to our headers.
struct Job {
    command: Command,
    /// Each copy's name, and its original.
    inputs: Vec<(String, PathBuf)>,
    include: PathBuf,
    name: PathBuf,
    /// Stands for the name and the inputs, wherever the tree is.
    place: Key,
    key: Key,
}

impl Job {
    fn new(
        session: &Session,
        mut command: Command,
        inputs: &[&Artifact],
        name: &Path,
    ) -> Result<Self> {
        let include = session.tools.assets()?.include();
        // Line tables name the headers, and the link will be gone when a debugger looks for them.
        let is_safe =
            process::is_plain(include.as_os_str()) && !include.to_string_lossy().contains(',');
        if is_safe && command.get_args().any(|word| word == "-lineinfo") {
            command.arg("-I").arg(&include);
        }
        let place =
            Key::of(name.as_os_str().as_encoded_bytes()).and(inputs.iter().map(|it| &it.key));
        let copy = |(number, input): (usize, &&Artifact)| {
            let own = input.path.file_name().unwrap_or_default().to_string_lossy();
            let own = own.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
            (if number == 0 { own } else { format!("{number}_{own}") }, input.path.clone())
        };
        let inputs: Vec<_> = inputs.iter().enumerate().map(copy).collect();
        command.args(inputs.iter().map(|(copy, _)| copy));
        command.args(["-Iinclude", "-o", "output"]).env("TMPDIR", ".");
        let headers = Key::of(include.as_os_str().as_encoded_bytes());
        let key = Key::of_command(&command).and([&place, &headers]);
        Ok(Self { command, inputs, include, name: name.to_owned(), place, key })
    }

    fn run(mut self, output: &Path, terminal: Terminal) -> Result<()> {
        let workplace = Workplace::enter(&self.place)?;
        let folder = workplace.path();
        symlink(&self.include, folder.join("include")).context("write in", folder)?;
        for (copy, original) in &self.inputs {
            fs::copy(original, folder.join(copy)).context("write in", folder)?;
        }
        let job = format!("build `{}`", self.name.display());
        process::compile(self.command.current_dir(folder), &job, terminal)?;
        fs::copy(folder.join("output"), output).map(drop).context("write", &self.name)
    }
}
