//! Turns the written files of a group into CUBINs and a program.

mod build_files;
mod cubin;
pub mod cuda_libraries;
mod device;
mod host;
mod host_file;
mod job;
mod link;
mod runtime;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use build_files::{LinkLine, copy_rest_of_tree, write_build_files};
pub use device::Image;
pub use host_file::HostFile;
pub use runtime::{
    LIBOMP, UNTRANSLATED_OPENACC, dialect_flags, libraries_for, openacc_library, openacc_module,
    openmp_libraries, runtime_module, search, shared_runtime,
};

use crate::error::{self, Error, Result};
use crate::output::{self, Artifact, Folder};
use crate::pipeline::mirror::Placed;
use crate::pipeline::translate::{Translated, TranslatedGroup};
use crate::project::{Engine, Purpose};
use crate::{Extra, Session};

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Sources,
    Cubins,
    /// All that the user's own build needs to run in the output folder.
    BuildFiles,
    Programs,
    /// Programs, and their kernels compiled for the simulator.
    Simulation,
}

/// What was built of a group, which may be only a part if there were errors.
#[derive(Debug, Default)]
pub struct Built {
    pub images: Vec<Image>,
    pub program: Option<Program>,
    pub link_line: Option<LinkLine>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub executable: PathBuf,
    /// The same objects, linked for the other engine, if that was asked for.
    pub twin: Option<Result<PathBuf>>,
    /// The folder of the simulator and the CPU builds of its kernels, if they were asked for.
    pub simulation: Option<PathBuf>,
}

/// Compiles and links one group.
pub struct Compilation<'a> {
    session: &'a Session<'a>,
    folder: &'a Folder<'a>,
    translated: &'a TranslatedGroup<'a>,
    /// Indexed like the group's files.
    placed: &'a [Option<Placed>],
    name: PathBuf,
}

impl<'a> Compilation<'a> {
    pub fn new(
        session: &'a Session,
        folder: &'a Folder,
        translated: &'a TranslatedGroup,
        placed: &'a [Option<Placed>],
    ) -> Self {
        let mut compilation = Self { session, folder, translated, placed, name: PathBuf::new() };
        compilation.name = match (&translated.group.purpose, compilation.mains().next()) {
            (Purpose::Program(name), _) => name.into(),
            (Purpose::Tree, Some(main)) => main.input.path.file_stem().unwrap_or_default().into(),
            _ => "rex_lib".into(),
        };
        compilation
    }

    pub fn build(&self, goal: Goal, built: &mut Built) -> Result<()> {
        let is_whole =
            self.translated.group.purpose != Purpose::Rest && !self.translated.has_errors();
        match goal {
            Goal::Sources => {}
            Goal::BuildFiles if is_whole => {
                built.link_line = Some(self.link_line(&mut built.images)?)
            }
            Goal::Programs | Goal::Simulation if is_whole => {
                built.program = Some(self.program(goal == Goal::Simulation, &mut built.images)?);
            }
            _ => self.images(false, &mut built.images)?,
        }
        Ok(())
    }

    /// The host code comes first, as it is quicker to build and more likely to fail.
    fn program(&self, simulate: bool, images: &mut Vec<Image>) -> Result<Program> {
        self.check_mains()?;
        let (objects, engine) = (self.objects()?, self.session.project.engine);
        self.try_link(&self.link_job(), |image| self.link_command(&objects, image, engine))?;
        let device = self.device_object(simulate, images)?;
        let twin =
            || self.link(&objects, &self.image_object(images, engine.other())?, engine.other());
        let has_twin =
            self.session.extra == Extra::BothEngines && !self.translated.dialect().has_openacc();
        Ok(Program {
            name: self.name.display().to_string(),
            executable: self.link(&objects, &device, engine)?,
            twin: has_twin.then(twin),
            simulation: simulate.then(|| self.simulation()).transpose()?,
        })
    }

    /// The device code for a program that rex does not start, and may never see. It is also
    /// compiled for `rex simulate`, unless there is a GPU or `REX_SIMULATOR` says otherwise.
    pub fn object_for_other_builds(&self, images: &mut Vec<Image>) -> Result<Artifact> {
        let simulate = match crate::toolchain::variable("REX_SIMULATOR") {
            Some(setting) => setting != Path::new("0"),
            None => self.session.tools.gpus().is_empty(),
        };
        let object = self.device_object(simulate, images)?;
        if simulate {
            device::publish(&self.simulation()?)?;
        }
        Ok(object)
    }

    fn device_object(&self, simulate: bool, images: &mut Vec<Image>) -> Result<Artifact> {
        self.images(simulate, images)?;
        if images.is_empty() {
            images.push(self.empty_image(simulate)?);
        }
        self.image_object(images, self.session.project.engine)
    }

    /// Keeps those that were built, also when others fail.
    fn images(&self, simulate: bool, images: &mut Vec<Image>) -> Result<()> {
        let modules = self.modules();
        self.session.terminal.expect(modules.len());
        let results: Vec<_> =
            modules.par_iter().with_max_len(1).map(|module| self.image(module, simulate)).collect();
        let (built, failed): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
        *images = error::all(built)?;
        error::all(failed).map(drop)
    }

    fn mains(&self) -> impl Iterator<Item = &'a Translated> + use<'a> {
        self.translated.files.iter().filter(|file| file.has_main)
    }

    /// A configured program may get its main from a library.
    fn check_mains(&self) -> Result<()> {
        let root = &self.session.project.root;
        let name = |file: &Translated| {
            format!("`{}`", crate::project::loader::name(root, &file.input.path))
        };
        let mains: Vec<_> = self.mains().map(name).collect();
        match mains.len() {
            0 if self.translated.group.purpose == Purpose::Tree => {
                let error = Error::setup("none of these files has a main program");
                Err(error.help("`rex batch` translates without linking"))
            }
            0 | 1 => Ok(()),
            _ => {
                Err(Error::setup(format!("there are several main programs: {}", mains.join(", ")))
                    .help("name the files of one, or give each a `[[program]]` table in rex.toml"))
            }
        }
    }

    /// The source that the outputs of the whole group are counted to.
    fn main_path(&self) -> &Path {
        let file = self.mains().next().or(self.translated.files.first());
        file.map_or(&self.session.project.root, |file| &file.input.path)
    }

    fn name<'b>(&self, artifact: &'b Artifact) -> &'b Path {
        artifact.path.strip_prefix(self.folder.path()).unwrap_or(&artifact.path)
    }

    fn intermediates(&self) -> PathBuf {
        Path::new(output::STATE).join("build").join(extend(&self.name, "d"))
    }

    fn intermediate(&self, index: usize, extension: &str) -> PathBuf {
        let path = &self.translated.files[index].input.path;
        let relative = path.strip_prefix(&self.session.project.root).unwrap_or(path);
        self.intermediates().join(extend(relative, extension))
    }

    /// Where the program for an engine goes, and its intermediate files.
    fn places(&self, engine: Engine) -> (PathBuf, PathBuf) {
        if engine == self.session.project.engine {
            return (Path::new("bin").join(&self.name), self.intermediates());
        }
        let folder = self.intermediates().join("twin");
        (folder.join("program"), folder)
    }

    fn simulator_folder(&self) -> PathBuf {
        Path::new("bin").join(extend(&self.name, "sim"))
    }
}

/// Adds an extension to any that the path has.
pub fn extend(path: &Path, extension: &str) -> PathBuf {
    let mut text = path.as_os_str().to_owned();
    text.extend([".".as_ref(), std::ffi::OsStr::new(extension)]);
    text.into()
}
