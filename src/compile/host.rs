//! Compiles host files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use rex_ir::{Language, Loader};

use super::Builder;
use crate::error::{self, Error, IoContext, Result};
use crate::output::mirror::Placed;
use crate::output::{Artifact, Key};
use crate::translate::Translated;
use crate::{loader, process};

/// The runtime's Fortran module, compiled.
struct RuntimeModule {
    folder: PathBuf,
    object: Artifact,
}

impl Builder<'_> {
    /// The objects of all host files.
    pub fn objects(&self) -> Result<Vec<Artifact>> {
        let files = &self.translated.files;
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
        let (file, placed) = self.file(index)?;
        let command = || -> Result<Command> {
            let mut command = self.host_command(file, placed)?;
            command.current_dir(&self.session.project.root);
            command.arg("-I").arg(self.session.tools.assets()?.include());
            for folder in self.folders_left_behind(file, placed) {
                command.arg("-idirafter").arg(folder);
            }
            Ok(command)
        };
        self.compile(index, command()?, &Key::default(), || {
            self.check_rewritten_headers(file, command()?.arg(&placed.host.path))
        })
    }

    /// An absolute path or a flag such as `-isystem` leads past the mirror to the original of a
    /// rewritten header, whose regions the host compiler might then quietly run on the host.
    fn check_rewritten_headers(&self, file: &Translated, command: &mut Command) -> Result<()> {
        let rewritten = file.generated.iter().flat_map(|generated| generated.rewritten.keys());
        let headers = rewritten.filter(|path| **path != file.input.path);
        let headers: BTreeSet<_> = headers.filter_map(|path| path.canonicalize().ok()).collect();
        if headers.is_empty() {
            return Ok(());
        }
        // `-H` lists each header that is read, after a dot for each level and a space.
        let root = &self.session.project.root;
        let listing = process::capture(command.args(["-E", "-H"]), self.session.terminal)?.stderr;
        let lines = listing.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"."));
        let paths = lines.filter_map(|line| line.splitn(2, |byte| *byte == b' ').nth(1));
        let mut paths = paths.flat_map(|path| root.join(OsStr::from_bytes(path)).canonicalize());
        let Some(header) = paths.find(|path| headers.contains(path)) else { return Ok(()) };
        let [source, header] = [&file.input.path, &header].map(|path| loader::name(root, path));
        let message = format!("`{source}` reaches the original of `{header}`, not its translation");
        let help = "include it by a relative path, from the including file or from a `-I` folder";
        self.session.terminal.error(&Error::setup(message).help(help));
        Err(Error::Sources)
    }

    /// Compiles in waves, each of which needs only the modules of those before it.
    fn fortran_objects(&self, files: &[Translated]) -> Result<Vec<Artifact>> {
        let Some(deepest) = files.iter().map(|file| file.modules.depth).max() else {
            return Ok(Vec::new());
        };
        let runtime = self.runtime_module(files[0].input.language)?;
        let modules = self.module_folder(files)?;
        let mut objects: Vec<Option<Artifact>> = vec![None; files.len()];
        for depth in 0..=deepest {
            let wave = (0..files.len()).filter(|&index| files[index].modules.depth == depth);
            let wave = wave.collect::<Vec<_>>().into_par_iter().map(|index| {
                let needed = files[index].modules.needs.iter().flat_map(|&it| &objects[it]);
                let key = modules.key.and(needed.map(|object| &object.key));
                Ok((index, self.fortran_object(index, &runtime, &modules.path, &key)?))
            });
            for (index, object) in error::all(wave.collect())? {
                objects[index] = Some(object);
            }
        }
        Ok(objects.into_iter().flatten().chain([runtime.object]).collect())
    }

    /// The compiler runs among the module files, since it looks for them there first. A stale one
    /// from the user's own build must not win.
    fn fortran_object(
        &self,
        index: usize,
        runtime: &RuntimeModule,
        modules: &Path,
        key: &Key,
    ) -> Result<Artifact> {
        let (file, placed) = self.file(index)?;
        let mut command = self.host_command(file, placed)?;
        command.current_dir(modules).arg("-I").arg(&runtime.folder);
        for folder in self.folders_left_behind(file, placed) {
            command.arg("-I").arg(folder);
        }
        self.compile(index, command, key, || Ok(()))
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

    /// Module files differ between compilers, so the cache holds one for each.
    fn runtime_module(&self, language: Language) -> Result<RuntimeModule> {
        let assets = self.session.tools.assets()?;
        let mut command = self.session.tools.compiler(language)?.command();
        command.args(["-O2", "-fPIC", "-fopenmp", "-c", "-o", "rex_kmp.o"]);
        let key = Key::of_command(command.arg(assets.include().join("rex_kmp.f90")));
        let folder = assets.derived(&format!("fortran-{}", key.as_str()), |fresh| {
            let job = "compile rex's Fortran module";
            process::compile(command.current_dir(fresh), job, self.session.terminal)
        })?;
        Ok(RuntimeModule { object: Artifact { path: folder.join("rex_kmp.o"), key }, folder })
    }

    fn host_command(&self, file: &Translated, placed: &Placed) -> Result<Command> {
        let flags = &file.input.flags;
        let mut command = self.session.tools.compiler(file.input.language)?.command();
        command.args(["-O2", "-fopenmp"]).args(&flags.other).args(flags.macro_arguments());
        if !self.session.project.fused_multiply_add {
            command.arg("-ffp-contract=off");
        }
        for folder in &flags.include_paths {
            let mirrored = placed.mirror.name(folder).map(|name| self.folder.path().join(name));
            let mirrored = mirrored.filter(|mirrored| has_edits(file) && mirrored.is_dir());
            for folder in mirrored.iter().chain([folder]).filter(|folder| folder.is_dir()) {
                command.arg("-I").arg(folder);
            }
        }
        Ok(command)
    }

    /// The original folders of a mirrored file and its headers, from which an include may lead to
    /// a file that is not in the mirror.
    fn folders_left_behind(&self, file: &Translated, placed: &Placed) -> BTreeSet<PathBuf> {
        let sources = self.session.files.sources();
        let includes = file.includes.iter().map(|id| sources.get(*id).path.clone());
        let (mirrored, outside): (Vec<_>, Vec<_>) =
            includes.partition(|path| placed.mirror.name(path).is_some());
        let headers = mirrored.iter().filter(|_| !outside.is_empty());
        let paths = headers.chain([&file.input.path]).filter(|_| has_edits(file));
        paths.filter_map(|path| Some(path.parent()?.to_owned())).collect()
    }

    /// `check` runs first, unless the object is up to date.
    fn compile(
        &self,
        index: usize,
        mut command: Command,
        key: &Key,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Artifact> {
        let (file, placed) = self.file(index)?;
        // A file without edits has no line markers, so messages must come from the original.
        let source = if has_edits(file) { &placed.host.path } else { &file.input.path };
        let folder = command.get_current_dir().unwrap_or(source).to_owned();
        command.arg("-c").arg(process::operand(source, &folder));
        let key = Key::of_command(&command).and([&placed.host.key, key]);
        self.folder.produce(&self.intermediate(index, "o"), &file.input.path, key, |fresh| {
            check()?;
            let name = loader::name(&self.session.project.root, &file.input.path);
            let job = format!("compile `{name}`");
            process::compile(command.arg("-o").arg(fresh), &job, self.session.terminal)
        })
    }

    fn file(&self, index: usize) -> Result<(&Translated, &Placed)> {
        Ok((&self.translated.files[index], self.placed[index].as_ref().ok_or(Error::Sources)?))
    }
}

fn has_edits(file: &Translated) -> bool {
    file.generated.as_ref().is_some_and(|generated| !generated.rewritten.is_empty())
}
