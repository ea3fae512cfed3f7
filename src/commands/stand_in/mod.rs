//! `rex cc`, `rex c++` and `rex fc`, which stand in for the compilers in an existing build.

mod callees;
mod compile;
mod dependencies;
mod link;
mod locators;
mod modules;
mod outputs;
mod record;
mod refresh;
mod scratch;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rex_ir::{Language, SourceForm};
use tempfile::TempDir;

use outputs::Outputs;

use crate::error::{self, Error, IoContext, Result};
use crate::pipeline::compile::dialect_flags;
use crate::project::compiler_line::{Arguments, Driver, Item, Mode};
use crate::project::loader::Files;
use crate::project::{Dialect, Engine, Flags, Offloading, Project};
use crate::terminal::{self, Terminal};
use crate::toolchain::{self, Compiler};
use crate::{Extra, Session};

/// What the steps of one command share.
struct Setup {
    driver: Driver,
    here: PathBuf,
    scratch: TempDir,
    outputs: Outputs,
    no_optimize: bool,
    engine: Option<Engine>,
    offloading: Offloading,
    terminal: Terminal,
}

pub fn run(driver: Driver, words: &[String], terminal: Terminal) -> Result<()> {
    let here = std::env::current_dir().context("find", Path::new("."))?;
    let arguments = Arguments::parse(driver, words, &here)?;
    let scratch = tempfile::tempdir().context("write in", &std::env::temp_dir())?;
    let (outputs, no_optimize) = (Outputs::of(&arguments)?, arguments.no_optimize);
    let named = toolchain::variable("REX_ENGINE");
    let named = named.map(|name| Engine::named(&name.to_string_lossy(), "REX_ENGINE"));
    let engine = arguments.engine.or(named.transpose()?);
    let offloading = arguments.offloading.clone();
    let setup = Setup { driver, here, scratch, outputs, no_optimize, engine, offloading, terminal };
    let files = arguments.items.iter().filter(|item| !matches!(item, Item::Flag(_))).count();
    let sources = arguments.sources().count();
    if let Some(name) = arguments.untranslatable().filter(|_| arguments.mode != Mode::Inspect) {
        let error = Error::setup(format!("rex cannot translate `{name}`"));
        return Err(error.help("compile a source that is not preprocessed, with a usual extension"));
    }
    match arguments.mode {
        Mode::Inspect => {
            setup.outputs.spare_includes(&arguments, &setup.here)?;
            setup.hand_over(&arguments, true)
        }
        Mode::Link if files == 0 => setup.hand_over(&arguments, false),
        Mode::Link => setup.link(&arguments),
        _ if sources == 0 => setup.hand_over(&arguments, false),
        Mode::Assembly => Err(Error::setup("assembly cannot carry device code").help("use `-c`")),
        Mode::Compile if sources < files || sources > 1 && arguments.output.is_some() => {
            Err(Error::setup("rex cannot compile these files in one command"))
        }
        Mode::Compile => {
            let compile = |(index, source): (usize, (&Path, Language))| {
                setup.compile(&arguments, index, source, &arguments.object(source.0))
            };
            error::all(arguments.sources().enumerate().map(compile).collect()).map(drop)
        }
    }
}

impl Setup {
    /// Becomes the real compiler, for a command that makes no code from sources.
    fn hand_over(self, arguments: &Arguments, reads_sources: bool) -> Result<()> {
        let compiler = |session: &Session| {
            let mut command = self.compiler(session)?.command();
            command.args(&arguments.foreign);
            command.args((reads_sources || arguments.offloading.host_openmp).then_some("-fopenmp"));
            if reads_sources {
                let dialect = Dialect::of(compile::asked(session, arguments)?.unwrap_or_default());
                let language = arguments.sources().next().map_or(self.language(), |it| it.1);
                command.args(dialect_flags(session, language, dialect)?);
                // The compiler judges the flags of a command that makes no code.
                let flags =
                    Flags::parse_words(&arguments.flags, &self.here, |_, it| Error::setup(it));
                command.args(session.tools.cuda_headers(&flags.unwrap_or_default(), language)?);
            }
            Ok(command)
        };
        let mut command = self.with_session(&self.here, self.scratch.path(), compiler)?;
        drop(self);
        let error = command.exec();
        Err(error).context("run", Path::new(command.get_program()))
    }

    fn compile(
        &self,
        arguments: &Arguments,
        index: usize,
        (path, language): (&Path, Language),
        object: &Path,
    ) -> Result<()> {
        let out = self.scratch.path().join(index.to_string());
        let piped = out.with_extension(if language == Language::Cxx { "cpp" } else { "c" });
        let is_piped = path == Path::new("-");
        if is_piped {
            let copy = File::create(&piped).and_then(|mut to| io::copy(&mut io::stdin(), &mut to));
            copy.context("write", &piped)?;
            terminal::alias(&piped, "<stdin>".as_ref());
        }
        let source = (if is_piped { &piped } else { path }, language);
        self.with_session(&self.here, &out, |session| {
            compile::compile(session, arguments, &self.outputs, source, object)
        })
    }

    fn link(&self, arguments: &Arguments) -> Result<()> {
        let word = |(index, item): (usize, &Item)| match item {
            Item::Source(path, language) => {
                let object = self.scratch.path().join(format!("{index}.o"));
                terminal::alias(&object, path);
                self.compile(arguments, index, (path, *language), &object)?;
                Ok(OsString::from(object))
            }
            Item::File(word) | Item::Flag(word) => Ok(word.into()),
        };
        let words = error::all(arguments.items.iter().enumerate().map(word).collect())?;
        let output = arguments.program();
        if arguments.has_flag("-r") {
            // The result is an object again, and carries the records on.
            return self.with_session(&self.here, self.scratch.path(), |session| {
                let mut command = self.compiler(session)?.command();
                command.args(words).arg("-o").arg(output);
                crate::toolchain::process::compile(&mut command, "join the objects", self.terminal)
            });
        }
        link::link(self, &words, output)
    }

    fn compiler<'a>(&self, session: &'a Session) -> Result<&'a Compiler> {
        session.tools.compiler(self.language())
    }

    fn language(&self) -> Language {
        match self.driver {
            Driver::C => Language::C,
            Driver::Cxx => Language::Cxx,
            Driver::Fortran => Language::Fortran(SourceForm::Free),
        }
    }

    fn with_session<T>(
        &self,
        root: &Path,
        out: &Path,
        work: impl FnOnce(&Session) -> Result<T>,
    ) -> Result<T> {
        self.with_project(&self.project(root, out)?, work)
    }

    fn project(&self, root: &Path, out: &Path) -> Result<Project> {
        let config = toolchain::variable("REX_CONFIG");
        let mut project = Project::configured(config.as_deref(), &self.here, root, out)?;
        self.outputs.spare([project.config.path()])?;
        // CC, CXX and FC are likely to name rex itself.
        let config = &mut project.config;
        for (table, variable, usual) in [
            (&mut config.c, "REX_CC", "cc"),
            (&mut config.cxx, "REX_CXX", "c++"),
            (&mut config.fortran, "REX_FC", "gfortran"),
        ] {
            let named = toolchain::variable(variable).or(table.compiler.take());
            table.compiler = Some(named.unwrap_or(usual.into()));
        }
        if let Some(setting) = toolchain::variable("REX_OPTIMIZE") {
            project.switches.optimize = setting != Path::new("0");
        }
        project.switches.optimize &= !self.no_optimize;
        if let Some(setting) = toolchain::variable("REX_UNIFIED_SHARED_MEMORY") {
            project.switches.unified_shared_memory = setting != Path::new("0");
        }
        project.switches.unified_shared_memory |= self.offloading.shares_memory;
        project.engine = self.engine.unwrap_or(project.engine);
        Ok(project)
    }

    fn with_project<T>(
        &self,
        project: &Project,
        work: impl FnOnce(&Session) -> Result<T>,
    ) -> Result<T> {
        // A build compiles in many folders, and files of one name must still get different symbols.
        let session =
            Session::new(project, Files::with_absolute_names(&project.root), self.terminal);
        // Whether a source has tuned kernels is looked up after its translation.
        work(&Session { extra: Extra::Phases, ..session })
    }
}
