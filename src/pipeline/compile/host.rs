//! Compiles host files.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use rayon::prelude::*;
use rex_ir::Language;

use super::{Compilation, HostFile, runtime_module};
use crate::error::{self, Error, IoContext, Result};
use crate::output::{Artifact, Key};
use crate::pipeline::translate::Translated;
use crate::project::loader;
use crate::toolchain::process;

impl Compilation<'_> {
    /// The objects of all host files.
    pub fn objects(&self) -> Result<Vec<Artifact>> {
        let files = &self.translated.files;
        self.session.terminal.expect(files.len());
        let fortran = files.partition_point(|it| matches!(it.input.language, Language::Fortran(_)));
        let (fortran_objects, mut objects): (_, Vec<_>) = rayon::join(
            || self.fortran_objects(&files[..fortran]),
            || (fortran..files.len()).into_par_iter().map(|index| self.c_object(index)).collect(),
        );
        match fortran_objects {
            Ok(more) => objects.extend(more.into_iter().map(Ok)),
            Err(error) => objects.push(Err(error)),
        }
        error::all(objects)
    }

    fn c_object(&self, index: usize) -> Result<Artifact> {
        self.compile(index, &Key::default(), |_| {})
    }

    /// Compiles in waves, each of which needs only the modules of those before it.
    fn fortran_objects(&self, files: &[Translated]) -> Result<Vec<Artifact>> {
        let Some(deepest) = files.iter().map(|file| file.modules.depth).max() else {
            return Ok(Vec::new());
        };
        let runtime = runtime_module(self.session, files[0].input.language)?;
        let modules = self.module_folder(files)?;
        let mut objects: Vec<Option<Artifact>> = vec![None; files.len()];
        for depth in 0..=deepest {
            let wave = (0..files.len()).filter(|&index| files[index].modules.depth == depth);
            let wave = wave.collect::<Vec<_>>().into_par_iter().map(|index| {
                let needed = files[index].modules.needs.iter().flat_map(|&it| &objects[it]);
                let key = modules.key.and(needed.map(|object| &object.key));
                // The compiler looks for module files where it runs first, and a stale one from the
                // user's own build must not win.
                let adjust = |command: &mut Command| {
                    command.current_dir(&modules.path).arg("-I").arg(&runtime.folder);
                };
                Ok((index, self.compile(index, &key, adjust)?))
            });
            for (index, object) in error::all(wave.collect())? {
                objects[index] = Some(object);
            }
        }
        Ok(objects.into_iter().flatten().chain([runtime.object]).collect())
    }

    /// A folder for module files that holds none but those of `files`. Its key changes when it is
    /// emptied, so that they are all made again.
    fn module_folder(&self, files: &[Translated]) -> Result<Artifact> {
        let name = self.intermediates().join("modules");
        let path = self.folder.path().join(&name);
        let provided: BTreeSet<_> = files.iter().flat_map(|file| &file.modules.provides).collect();
        let key = Key::of(format!("{provided:?}").as_bytes());
        let stamp = self.folder.produce(&name.join("stamp"), self.main_path(), key, |fresh| {
            if path.exists() {
                fs::remove_dir_all(&path).context("clear", &path)?;
            }
            fs::write(fresh, "").context("write in", &path)
        })?;
        Ok(Artifact { path, key: Key::of_file(&stamp.path) })
    }

    fn compile(
        &self,
        index: usize,
        key: &Key,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Artifact> {
        let (session, file) = (self.session, &self.translated.files[index]);
        let placed = self.placed[index].as_ref().ok_or(Error::Sources)?;
        let host = HostFile { session, folder: self.folder, file, placed };
        let mut command = host.command()?;
        adjust(&mut command);
        let source =
            process::operand(host.source(), command.get_current_dir().unwrap_or(host.source()));
        let key = Key::of_command(command.arg("-c").arg(source)).and([&placed.host.key, key]);
        let object =
            self.folder.produce(&self.intermediate(index, "o"), &file.input.path, key, |fresh| {
                host.check_rewritten_headers()?;
                let job =
                    format!("compile `{}`", loader::name(&session.project.root, &file.input.path));
                process::compile(command.arg("-o").arg(fresh), &job, session.terminal)
            });
        session.terminal.advance();
        object
    }
}
