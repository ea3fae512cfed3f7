//! Builds the untranslated sources for the CPU, with the host compilers alone.

use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use rex_ir::Language;

use super::settings::Original;
use crate::Session;
use crate::error::{self, Error, Result};
use crate::output::{self, Folder, Key};
use crate::pipeline::compile::cuda_libraries::{self, Linked};
use crate::pipeline::compile::{self, LIBOMP, Program};
use crate::pipeline::translate::TranslatedGroup;
use crate::project::{Dialect, Input};
use crate::toolchain::{Family, process};

impl Original {
    pub fn description(self, dialect: Dialect) -> &'static str {
        match (self, dialect.has_openacc()) {
            (Self::Openmp, false) => "with OpenMP on the host",
            (Self::Serial, false) => "with OpenMP off",
            (Self::Openmp, true) => "with OpenMP on the host and `_OPENACC` defined",
            (Self::Serial, true) => "with OpenACC and OpenMP off",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Openmp => Self::Serial,
            Self::Serial => Self::Openmp,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Openmp => "openmp",
            Self::Serial => "serial",
        }
    }
}

pub struct OriginalBuild<'a> {
    pub session: &'a Session<'a>,
    pub folder: &'a Folder<'a>,
    pub group: &'a TranslatedGroup<'a>,
    /// The translation, which is linked again whenever a source, a header or a flag changes.
    pub program: &'a Program,
}

impl OriginalBuild<'_> {
    /// Builds it as asked, or else in the best way that its compilers accept.
    pub fn build(&self, asked: Option<Original>) -> Result<(Original, PathBuf)> {
        let first = asked.map_or_else(|| self.preferred(), Ok)?;
        match self.build_as(first) {
            Ok(executable) => Ok((first, executable)),
            Err(error) if asked.is_some() => Err(error),
            Err(error) => {
                let executable = self.build_as(first.other()).map_err(|_| error)?;
                let [failed, built] =
                    [first, first.other()].map(|it| it.description(self.group.dialect()));
                let note = format!("the original does not build {failed}, so it is built {built}");
                self.session.terminal.note(&note);
                Ok((first.other(), executable))
            }
        }
    }

    /// OpenMP keeps the meaning of data-sharing clauses. But gfortran's target regions on the host
    /// have crashed, and given wrong results, on programs that are right.
    fn preferred(&self) -> Result<Original> {
        if self.group.dialect().has_openacc() {
            return Ok(Original::Serial);
        }
        Ok(match self.inputs().find(|input| is_fortran(input)) {
            Some(input) if self.session.tools.compiler(input.language)?.family == Family::Gnu => {
                Original::Serial
            }
            _ => Original::Openmp,
        })
    }

    fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.group.files.iter().map(|file| &file.input)
    }

    fn build_as(&self, how: Original) -> Result<PathBuf> {
        let name = Path::new(output::STATE).join("original").join(how.name());
        let (name, key) = (name.join(&self.program.name), Key::of_file(&self.program.executable));
        let built = self.folder.produce(&name, super::origin(self.group), key, |fresh| {
            let objects = self.objects(how, fresh.parent().unwrap_or(fresh))?;
            let finish = |command: &mut Command| self.run(command.arg("-o").arg(fresh), how);
            cuda_libraries::link(
                self.session,
                &self.link_command(&objects)?,
                Linked::Original,
                finish,
            )
        })?;
        Ok(built.path)
    }

    /// Compiles in waves, each of which needs only the modules of those before it.
    fn objects(&self, how: Original, work: &Path) -> Result<Vec<PathBuf>> {
        let files = &self.group.files;
        let objects: Vec<_> = (0..files.len()).map(|at| work.join(format!("{at}.o"))).collect();
        for depth in 0..=files.iter().map(|file| file.modules.depth).max().unwrap_or(0) {
            let wave = files.par_iter().zip(&objects).filter(|it| it.0.modules.depth == depth);
            let wave = wave.map(|(file, object)| {
                self.run(self.compile_command(&file.input, how, work)?.arg("-o").arg(object), how)
            });
            error::all(wave.collect())?;
        }
        Ok(objects)
    }

    fn compile_command(&self, input: &Input, how: Original, work: &Path) -> Result<Command> {
        let project = self.session.project;
        let compiler = self.session.tools.compiler(input.language)?;
        let mut command = compiler.command();
        // Fortran compilers write module files where they run.
        let folder = if is_fortran(input) { work } else { &project.root };
        command.current_dir(folder).arg("-O2").args(match (how, compiler.family) {
            (Original::Serial, _) => &[][..],
            (Original::Openmp, Family::Gnu) => &["-fopenmp", "-foffload=disable"],
            (Original::Openmp, Family::Llvm) => &["-fopenmp"],
        });
        command.args(&input.flags.other).args(input.flags.macro_arguments());
        if !project.switches.fused_multiply_add {
            command.arg("-ffp-contract=off");
        }
        for path in input.flags.include_paths.iter().filter(|path| path.is_dir()) {
            command.arg("-I").arg(path);
        }
        command.args(self.session.tools.cuda_headers(&input.flags, input.language)?);
        // OpenACC's directives are always off, but the sources may call its routines anyway.
        let (session, dialect) = (self.session, input.flags.dialect);
        if how == Original::Openmp {
            command.args(compile::dialect_flags(session, input.language, dialect)?);
        } else if dialect.has_openacc() {
            command.args(compile::openacc_library(session, input.language)?);
        }
        command.arg("-c").arg(process::operand(&input.path, folder));
        Ok(command)
    }

    /// The compiler's own OpenMP library is linked either way, as the program may call its routines.
    fn link_command(&self, objects: &[PathBuf]) -> Result<Command> {
        let tools = &self.session.tools;
        let cxx = self.inputs().find(|input| input.language == Language::Cxx);
        let fortran = self.inputs().find(|input| is_fortran(input));
        let leader = fortran.or(cxx).or(self.inputs().next()).ok_or(Error::Sources)?;
        let compiler = tools.compiler(leader.language)?;
        let mut command = compiler.command();
        command.current_dir(&self.session.project.base).args(&leader.flags.other);
        command.args(objects).args(&self.group.group.link_flags).arg("-fopenmp");
        if self.group.dialect().has_openacc() {
            command.arg(tools.assets()?.library()).args(["-lpthread", "-ldl"]);
        }
        // Where GCC's offloading compiler is installed, the link would start it.
        command.args((compiler.family == Family::Gnu).then_some("-foffload=disable"));
        if compiler.family == Family::Llvm {
            // LLVM keeps the device memory routines in a library of their own.
            let offloading = tools.llvm.offloading().ok();
            let own = || tools.llvm.libomp(&[compiler]);
            let folder = offloading.map(Path::to_owned).or_else(own);
            command.args(folder.iter().flat_map(|folder| compile::search(folder)));
            command.arg(LIBOMP).args(offloading.map(|_| "-lomptarget"));
        }
        command.args(["-latomic", "-lm"]).args(fortran.and(cxx).map(|_| "-lstdc++"));
        Ok(command)
    }

    /// Warnings about these sources have been shown while the translation was built.
    fn run(&self, command: &mut Command, how: Original) -> Result<()> {
        let output = process::capture(command, self.session.terminal)?;
        if output.status.success() {
            return Ok(());
        }
        let (name, messages) = (&self.program.name, String::from_utf8_lossy(&output.stderr));
        let how = how.description(self.group.dialect());
        Err(Error::setup(format!("cannot build the original of `{name}` {how}:\n{messages}")))
    }
}

fn is_fortran(input: &Input) -> bool {
    matches!(input.language, Language::Fortran(_))
}
