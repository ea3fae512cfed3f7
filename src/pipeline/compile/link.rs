//! Links a program with its CUBINs, the runtime and an OpenMP library.

use std::ffi::OsString;
use std::path::PathBuf;

use rex_backends::image;
use rex_ir::Language;

use super::cubin::Code;
use super::cuda_libraries::{self, Linked};
use super::{Compilation, Image, libraries_for};
use crate::error::{Error, Result};
use crate::output::{Artifact, Key};
use crate::project::Engine;
use crate::toolchain::{Compiler, process};

impl Compilation<'_> {
    /// The object that embeds the CUBINs and registers them.
    pub fn image_object(&self, images: &[Image], engine: Engine) -> Result<Artifact> {
        let contents = |index: &usize| {
            Some(self.translated.files[*index].generated.as_ref()?.contents.clone())
        };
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
        let name = super::extend(&program, "image.c");
        let has_openacc = self.translated.dialect().has_openacc();
        let text = image::print(&embedded, self.libraries(engine)?, has_openacc);
        let source = self.folder.write(&name, self.main_path(), text.as_bytes())?;
        let mut command = self.session.tools.compiler(Language::C)?.command();
        command.current_dir(self.folder.path()).args(["-c", "-fPIC", "-ffunction-sections", "-I"]);
        command.arg(self.session.tools.assets()?.include()).arg(&name);
        let cubins = images.iter().flat_map(|image| image.builds.values().map(|it| &it.cubin));
        let key = Key::of_command(&command).and(cubins.chain([&source]).map(|it| &it.key));
        self.folder.produce(&intermediates.join("image.o"), self.main_path(), key, |fresh| {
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

    pub fn link(&self, objects: &[Artifact], image: &Artifact, engine: Engine) -> Result<PathBuf> {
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

        let mut key = Key::of_command(&command).and(objects().map(|object| &object.key));
        if !group.link_flags.is_empty() {
            // These may name libraries, which can change without our knowing.
            key = Key::of(format!("{:?}", std::time::SystemTime::now()).as_bytes());
        }
        let (name, _) = self.places(engine);
        let program = self.folder.produce(&name, self.main_path(), key, |fresh| {
            let job = format!("link `{}`", self.name.display());
            cuda_libraries::link(self.session, &command, Linked::Translation, |command| {
                process::compile(command.arg("-o").arg(fresh), &job, self.session.terminal)
            })
        })?;
        Ok(program.path)
    }
}
