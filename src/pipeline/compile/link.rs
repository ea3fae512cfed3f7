//! Links a program with its CUBINs, the runtime and an OpenMP library.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rex_backends::image;
use rex_ir::Language;

use super::cubin::Code;
use super::cuda_libraries::{self, Linked};
use super::{Compilation, Image, libraries_for};
use crate::error::{Error, IoContext, Result};
use crate::output::{Artifact, Key};
use crate::project::Engine;
use crate::toolchain::{Compiler, LinkInputs, process};

impl Compilation<'_> {
    /// The object that embeds the CUBINs and registers them.
    pub fn image_object(&self, images: &[Image], engine: Engine) -> Result<Artifact> {
        let contents = |index: &usize| self.contents(*index);
        let is_direct = engine == Engine::Direct;
        let build = |code: &Code| image::Build {
            cubin: self.name(&code.cubin).to_owned(),
            // libomptarget loads no PTX.
            ptx: code.ptx.as_ref().filter(|_| is_direct).map(|ptx| self.name(ptx).to_owned()),
        };
        let mut embedded: Vec<_> = (images.iter())
            .map(|image| image::Image {
                builds: image.builds.values().map(build).collect(),
                files: image.members.iter().filter_map(contents).collect(),
            })
            .collect();
        let has_no_cubin = |index: &usize| images.iter().all(|it| !it.members.contains(index));
        let rest = (0..self.placed.len()).filter(has_no_cubin).filter_map(|index| contents(&index));
        let rest: Vec<_> = rest.filter(|rest| *rest != image::Contents::default()).collect();
        if !rest.is_empty() {
            embedded.push(image::Image { builds: Vec::new(), files: rest });
        }

        let (program, intermediates) = self.places(engine);
        let cubins = images.iter().flat_map(|image| image.builds.values().map(|it| &it.cubin.key));
        let names = [super::extend(&program, "image.c"), intermediates.join("image.o")];
        self.embed(&embedded, &Key::default().and(cubins), names, engine)
    }

    /// Runs a link `command` with an image that is empty, so that what the host code lacks shows
    /// before the device code is built. It does nothing unless a CUDA file has changed.
    pub fn try_link(
        &self,
        job: &str,
        command: impl FnOnce(&Artifact) -> Result<Command>,
    ) -> Result<()> {
        let cuda = Vec::from_iter(self.placed.iter().flatten().flat_map(|it| &it.cuda));
        if cuda.is_empty() {
            return Ok(());
        }
        let name = |part: &str| self.intermediates().join("trial").join(part);
        let key = Key::default().and(cuda.iter().map(|it| &it.key));
        let tried = self.folder.produce(&name("stamp"), self.main_path(), key, |fresh| {
            let empty = self.folder.write(&name("empty"), self.main_path(), b"")?;
            let image = image::Image {
                builds: vec![image::Build { cubin: name("empty"), ptx: None }],
                files: (0..self.placed.len()).filter_map(|index| self.contents(index)).collect(),
            };
            let (names, engine) = (["image.c", "image.o"].map(name), self.session.project.engine);
            let command = command(&self.embed(&[image], &empty.key, names, engine)?)?;
            cuda_libraries::link(self.session, &command, Linked::Translation, |command| {
                command.arg("-o").arg(fresh.with_extension("out"));
                process::try_out(command, job, self.session.terminal)
            })?;
            fs::write(fresh, "").context("write in", self.folder.path())
        });
        tried.map(drop)
    }

    fn contents(&self, index: usize) -> Option<image::Contents> {
        Some(self.translated.files[index].generated.as_ref()?.contents.clone())
    }

    /// `code` stands for the files that the images name.
    fn embed(
        &self,
        images: &[image::Image],
        code: &Key,
        [source, object]: [PathBuf; 2],
        engine: Engine,
    ) -> Result<Artifact> {
        let has_openacc = self.translated.dialect().has_openacc();
        let text = image::print(images, self.libraries(engine)?, has_openacc);
        let written = self.folder.write(&source, self.main_path(), text.as_bytes())?;
        let mut command = self.session.tools.compiler(Language::C)?.command();
        command.current_dir(self.folder.path()).args(["-c", "-fPIC", "-ffunction-sections", "-I"]);
        command.arg(self.session.tools.assets()?.include()).arg(&source);
        let key = Key::of_command(&command).and([code, &written.key]);
        self.folder.produce(&object, self.main_path(), key, |fresh| {
            process::compile(
                command.arg("-o").arg(fresh),
                "embed the CUBINs",
                self.session.terminal,
            )
        })
    }

    pub(super) fn openmp_libraries(&self, engine: Engine) -> Result<Vec<OsString>> {
        super::openmp_libraries(self.session, self.libraries(engine)?, &self.compilers()?)
    }

    fn libraries(&self, engine: Engine) -> Result<image::Libraries> {
        Ok(libraries_for(engine, &self.compilers()?, &self.translated.group.link_flags))
    }

    fn compilers(&self) -> Result<Vec<&Compiler>> {
        let files = self.translated.group.files.iter();
        let compilers = files.map(|input| self.session.tools.compiler(input.language));
        let mut compilers = compilers.collect::<Result<Vec<_>>>()?;
        compilers.dedup_by_key(|compiler| &compiler.path);
        Ok(compilers)
    }

    /// It lacks only the output.
    pub(super) fn link_command(
        &self,
        objects: &[Artifact],
        image: &Artifact,
        engine: Engine,
    ) -> Result<Command> {
        let objects = || objects.iter().chain([image]);
        let (tools, group) = (&self.session.tools, self.translated.group);
        let cxx = group.files.iter().find(|input| input.language == Language::Cxx);
        let fortran = group.files.iter().find(|it| matches!(it.language, Language::Fortran(_)));
        // Its compiler knows its language's libraries, and its flags may add some.
        let leader = fortran.or(cxx).or(group.files.first()).ok_or(Error::Sources)?;

        let mut command = tools.compiler(leader.language)?.command();
        command.current_dir(&self.session.project.base);
        command.args(&leader.flags.other).args(objects().map(|object| &object.path));
        command.args(&group.link_flags).arg(tools.assets()?.library());
        command.arg("-Wl,--gc-sections").args(self.openmp_libraries(engine)?);
        if group.link_flags.is_empty() && engine == Engine::Libomptarget {
            // With no library of the user's to check, the linker need not read all of LLVM's.
            command.arg("-Wl,--allow-shlib-undefined");
        }
        command.args(fortran.and(cxx).map(|_| "-lstdc++"));
        Ok(command)
    }

    pub fn link(&self, objects: &[Artifact], image: &Artifact, engine: Engine) -> Result<PathBuf> {
        let command = self.link_command(objects, image, engine)?;
        let (name, intermediates) = self.places(engine);
        let (record, terminal) = (intermediates.join("link-inputs-1"), self.session.terminal);
        let mut inputs = LinkInputs::as_recorded(&self.folder.path().join(&record));
        let objects = objects.iter().chain([image]).map(|object| &object.key);
        let key = Key::of_command(&command).and(objects.chain([&inputs.identity]));
        let program = self.folder.produce(&name, self.main_path(), key, |fresh| {
            cuda_libraries::link(self.session, &command, Linked::Translation, |command| {
                inputs.link(command, fresh, &self.link_job(), terminal)
            })?;
            inputs.forget(self.folder.path());
            self.folder.write(&record, self.main_path(), &inputs.bytes()).map(drop)
        })?;
        Ok(program.path)
    }

    pub(super) fn link_job(&self) -> String {
        format!("link `{}`", self.name.display())
    }
}
