//! Finds the native offloading compilers, and builds the untranslated sources with them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use rex_ir::Language;
use rex_ir::directives::{Followed, Standard};

use super::settings::Versions;
use crate::error::{self, Error, IoContext, Result};
use crate::pipeline::compile;
use crate::pipeline::translate::TranslatedGroup;
use crate::project::{Architecture, Input};
use crate::toolchain::process;
use crate::{Session, toolchain};

/// The releases of clang whose programs run on libomptarget 22, the newest first.
const CLANG_RELEASES: [u32; 4] = [22, 21, 20, 19];
/// The newest instruction set that every GCC from 12 on knows. The driver compiles it further.
const GCC_ARCHITECTURE: u32 = 80;

/// A compiler that offloads, with the flags that make it do so at its best.
#[derive(Debug)]
pub struct Native {
    pub path: PathBuf,
    flags: Vec<OsString>,
    link_flags: Vec<OsString>,
}

impl Native {
    /// Its programs link the libomptarget that is one of rex's engines.
    pub fn clang(session: &Session, architecture: &Architecture) -> Result<Self> {
        let table = &session.project.config.bench;
        let usual = CLANG_RELEASES.map(|release| format!("clang-{release}").into());
        let usual = usual.into_iter().chain(["clang".into()]).collect();
        let names: Vec<PathBuf> = table.clang.clone().map_or(usual, |named| vec![named]);
        let mut found = names.iter().flat_map(|name| find(session, name));
        let (path, (prefix, bitcode)) = found
            .find_map(|path| Some((path.clone(), device_runtime(&path, architecture)?)))
            .ok_or_else(|| {
                Error::setup("no clang with a device runtime for NVIDIA GPUs was found")
            })?;

        let (toolkit, openmp) = (session.tools.toolkit()?, session.tools.llvm.offloading()?);
        let mut flags = words(["-O3", "-fopenmp", "-foffload-lto", "-Wno-unknown-cuda-version"]);
        flags.push(format!("--offload-arch={architecture}").into());
        flags.push(joined("--cuda-path=", toolkit));
        flags.push(joined("--libomptarget-nvptx-bc-path=", &bitcode));
        let versions = prefix.join("lib/clang").read_dir().into_iter().flatten().flatten();
        flags.extend(versions.map(|it| joined("-idirafter", &it.path().join("include"))));
        flags.extend(table.clang_flags.iter().map(OsString::from));
        let mut link_flags = Vec::from(compile::search(openmp));
        link_flags.push(joined("-L", &prefix.join("lib")));
        Ok(Self { path, flags, link_flags })
    }

    /// One of GCC's compilers, with `more` flags of the user's.
    pub fn gnu(
        session: &Session,
        name: &Path,
        more: &[String],
        followed: Followed,
        architecture: &Architecture,
    ) -> Result<Self> {
        let path = find(session, name)?;
        let mut ask = Command::new(&path);
        ask.arg("-print-prog-name=accel/nvptx-none/mkoffload");
        // GCC repeats the name of a program that it cannot find.
        if !process::capture(&mut ask, session.terminal)?.stdout.starts_with(b"/") {
            return Err(Error::setup(format!(
                "{}'s nvptx offloading compiler is not installed",
                name.display()
            )));
        }
        let mut flags = words(["-O3", "-foffload=nvptx-none"]);
        flags.extend(followed.has(Standard::OpenMp).then(|| "-fopenmp".into()));
        flags.extend(followed.has(Standard::OpenAcc).then(|| "-fopenacc".into()));
        // Distributions turn these on, and the offloading compiler has neither.
        flags.extend(words(["-fcf-protection=none", "-fno-stack-protector"]));
        let mut device = "-foffload-options=nvptx-none=-O3 -lm -latomic -lgfortran".to_owned();
        if architecture.number() >= GCC_ARCHITECTURE {
            device += &format!(" -misa=sm_{GCC_ARCHITECTURE}");
        }
        flags.extend([device].iter().chain(more).map(OsString::from));
        Ok(Self { path, flags, link_flags: Vec::new() })
    }

    /// Compiles in waves, each of which needs only the modules of those before it.
    pub fn build(&self, session: &Session, group: &TranslatedGroup, output: &Path) -> Result<()> {
        let work = output.parent().unwrap_or(output);
        let mut files = Vec::from_iter(group.files.iter().enumerate());
        files.sort_by_key(|(_, file)| file.modules.depth);
        let mut objects = Vec::new();
        for wave in files.chunk_by(|a, b| a.1.modules.depth == b.1.modules.depth) {
            let wave = wave.par_iter().map(|(index, file)| {
                let object = work.join(format!("{index}.o"));
                run(self.compile(session, &file.input, work).arg("-o").arg(&object), session)?;
                Ok(object)
            });
            objects.extend(error::all(wave.collect())?);
        }
        let has_cxx = group.files.iter().any(|file| file.input.language == Language::Cxx);
        let mut link = Command::new(&self.path);
        link.current_dir(&session.project.base).args(&self.flags).args(objects);
        link.args(&group.group.link_flags).args(&self.link_flags).args(["-latomic", "-lm"]);
        run(link.args(has_cxx.then_some("-lstdc++")).arg("-o").arg(output), session)
    }

    fn compile(&self, session: &Session, input: &Input, work: &Path) -> Command {
        // Fortran compilers write module files where they run.
        let is_fortran = matches!(input.language, Language::Fortran(_));
        let folder = if is_fortran { work } else { &session.project.root };
        let mut command = Command::new(&self.path);
        command.current_dir(folder).args(&self.flags).args(&input.flags.other);
        command.args((!session.project.switches.fused_multiply_add).then_some("-ffp-contract=off"));
        command.args(input.flags.macro_arguments());
        command.args(input.flags.include_paths.iter().map(|path| joined("-I", path)));
        command.arg("-c").arg(process::operand(&input.path, folder));
        command
    }
}

/// The sources of a hand-written version, with each folder replaced by its `.cu` files.
pub fn cuda_sources(base: &Path, versions: &Versions) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for path in &versions.cuda {
        let whole = base.join(path);
        if !whole.metadata().context("open", &whole)?.is_dir() {
            sources.push(path.clone());
            continue;
        }
        let entries = whole.read_dir().context("open", &whole)?.flatten();
        let files = entries.map(|entry| path.join(entry.file_name()));
        sources.extend(files.filter(|file| file.extension().is_some_and(|it| it == "cu")));
    }
    sources.sort();
    Ok(sources)
}

pub fn build_cuda(
    session: &Session,
    versions: &Versions,
    architecture: &Architecture,
    output: &Path,
) -> Result<()> {
    let (project, work) = (session.project, output.parent().unwrap_or(output));
    let nvcc = || -> Result<Command> {
        let mut command = Command::new(session.tools.nvcc()?);
        command.current_dir(&project.base).args(["-O3", "--no-compress"]);
        command.args((!project.switches.fused_multiply_add).then_some("-fmad=false"));
        command.arg(format!("-arch={architecture}")).args(&versions.cuda_flags);
        Ok(command)
    };
    let sources = cuda_sources(&project.base, versions)?;
    let objects = sources.par_iter().enumerate().map(|(index, source)| {
        let (source, object) = (project.base.join(source), work.join(format!("{index}.o")));
        let source = process::operand(&source, &project.base);
        run(nvcc()?.arg("-c").arg(source).arg("-o").arg(&object), session).map(|()| object)
    });
    let objects = error::all(objects.collect())?;
    // A toolkit from NVIDIA's wheels keeps its libraries where nvcc does not look.
    let libraries = joined("-L", &session.tools.toolkit()?.join("lib"));
    run(nvcc()?.args(objects).arg(libraries).arg("-o").arg(output), session)
}

/// The line of `--version` that has the release.
pub fn release(compiler: &Path, session: &Session) -> String {
    let output = process::capture(Command::new(compiler).arg("--version"), session.terminal);
    let text =
        output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
    let line = text.lines().find(|line| line.contains("release")).or(text.lines().next());
    line.unwrap_or_default().to_owned()
}

/// A failure is a native compiler's own affair, so only its first complaint is kept.
pub fn run(command: &mut Command, session: &Session) -> Result<()> {
    let output = process::capture(command, session.terminal)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    session.terminal.trace(messages.trim_end());
    let complaint = messages.lines().find(|line| line.to_lowercase().contains("error"));
    match complaint.or(messages.lines().last()) {
        _ if output.status.success() => Ok(()),
        Some(line) => Err(Error::setup(format!("it does not build: {line}"))),
        None => Err(Error::setup(format!("it does not build: {}", output.status))),
    }
}

/// The folder that holds the device runtime of this clang, and the runtime's bitcode. Debian's
/// packages of it conflict with each other, so set-up unpacks one in rex's own data folder.
fn device_runtime(clang: &Path, architecture: &Architecture) -> Option<(PathBuf, PathBuf)> {
    let own = clang.canonicalize().ok()?.parent()?.parent()?.to_owned();
    let data = toolchain::user_folder("XDG_DATA_HOME", ".local/share");
    let unpacked = data.zip(own.file_name()).map(|(data, name)| data.join(name));
    let names = [
        format!("lib/libomptarget-nvptx-{architecture}.bc"),
        "lib/libomptarget-nvptx.bc".into(),
        "lib/nvptx64-nvidia-cuda/libomptarget-nvptx.bc".into(),
    ];
    [own].into_iter().chain(unpacked).find_map(|prefix| {
        let bitcode = names.iter().map(|name| prefix.join(name)).find(|path| path.is_file())?;
        Some((prefix, bitcode))
    })
}

fn find(session: &Session, name: &Path) -> Result<PathBuf> {
    which::which_in(name, std::env::var_os("PATH"), &session.project.base)
        .map_err(|_| Error::setup(format!("`{}` was not found", name.display())))
}

fn joined(option: &str, path: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), path.as_os_str()])
}

fn words<const N: usize>(words: [&str; N]) -> Vec<OsString> {
    words.map(OsString::from).into()
}
