//! Turns the written files of a group into CUBINs and a program.

mod device;
mod host;
mod link;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use device::Image;

use crate::Session;
use crate::error::{self, Error, Result};
use crate::output::mirror::Placed;
use crate::output::{self, Artifact, Folder};
use crate::project::Purpose;
use crate::translate::{Translated, TranslatedGroup};

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Sources,
    Cubins,
    Programs,
    /// Programs, and their kernels compiled for the simulator.
    Simulation,
}

/// What was built of a group, which may be only a part if there were errors.
#[derive(Debug, Default)]
pub struct Built {
    pub images: Vec<Image>,
    pub program: Option<Program>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub executable: PathBuf,
    /// The folder of the simulator and the CPU builds of its kernels, if they were asked for.
    pub simulation: Option<PathBuf>,
}

pub struct Builder<'a> {
    session: &'a Session<'a>,
    folder: &'a Folder<'a>,
    translated: &'a TranslatedGroup<'a>,
    /// Indexed like the group's files.
    placed: &'a [Option<Placed>],
    name: PathBuf,
}

impl<'a> Builder<'a> {
    pub fn new(
        session: &'a Session,
        folder: &'a Folder,
        translated: &'a TranslatedGroup,
        placed: &'a [Option<Placed>],
    ) -> Self {
        let mut builder = Self { session, folder, translated, placed, name: PathBuf::new() };
        builder.name = match (&translated.group.purpose, builder.mains().next()) {
            (Purpose::Program(name), _) => name.into(),
            (Purpose::Tree, Some(main)) => main.input.path.file_stem().unwrap_or_default().into(),
            _ => "rex_lib".into(),
        };
        builder
    }

    /// Runs nvcc, the simulator's compiler and the host compilers side by side, then links.
    pub fn build(&self, goal: Goal, built: &mut Built) -> Result<()> {
        if goal == Goal::Sources {
            return Ok(());
        }
        let links = goal >= Goal::Programs
            && self.translated.group.purpose != Purpose::Rest
            && !self.translated.has_errors();
        if links {
            self.check_mains()?;
        }
        let simulate = links && goal == Goal::Simulation;
        let device = || {
            let images = self.modules().into_par_iter().map(|it| self.image(&it, simulate));
            let (images, errors): (Vec<_>, Vec<_>) =
                images.collect::<Vec<_>>().into_iter().partition(Result::is_ok);
            built.images = error::all(images)?;
            error::all(errors)?;
            if links && built.images.is_empty() {
                built.images.push(self.empty_image(simulate)?);
            }
            links.then(|| self.image_object(&built.images)).transpose()
        };
        let (image, objects) = rayon::join(device, || links.then(|| self.objects()).transpose());
        if let (Some(image), Some(mut objects)) = (image?, objects?) {
            objects.push(image);
            built.program = Some(Program {
                name: self.name.display().to_string(),
                executable: self.link(&objects)?,
                simulation: simulate.then(|| self.simulation()).transpose()?,
            });
        }
        Ok(())
    }

    fn mains(&self) -> impl Iterator<Item = &'a Translated> + use<'a> {
        self.translated.files.iter().filter(|file| file.has_main)
    }

    /// A configured program may get its main from a library.
    fn check_mains(&self) -> Result<()> {
        let root = &self.session.project.root;
        let name = |file: &Translated| format!("`{}`", crate::loader::name(root, &file.input.path));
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

    fn simulator_folder(&self) -> PathBuf {
        Path::new("bin").join(extend(&self.name, "sim"))
    }
}

/// Adds an extension to any that the path has.
fn extend(path: &Path, extension: &str) -> PathBuf {
    let mut text = path.as_os_str().to_owned();
    text.extend([".".as_ref(), std::ffi::OsStr::new(extension)]);
    text.into()
}
