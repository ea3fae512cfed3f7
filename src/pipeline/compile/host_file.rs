//! How to compile one host file from its mirror.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rex_ir::{Language, Loader};

use super::openacc_module;
use crate::Session;
use crate::error::{Error, Result};
use crate::output::Folder;
use crate::pipeline::mirror::Placed;
use crate::pipeline::translate::Translated;
use crate::project::loader;
use crate::toolchain::process;

pub struct HostFile<'a> {
    pub session: &'a Session<'a>,
    pub folder: &'a Folder<'a>,
    pub file: &'a Translated,
    pub placed: &'a Placed,
}

impl HostFile<'_> {
    /// The compiler with its flags, to run in the root. It lacks only the files.
    pub fn command(&self) -> Result<Command> {
        let (session, input) = (self.session, &self.file.input);
        let mut command = session.tools.compiler(input.language)?.command();
        command.current_dir(&session.project.root).args(["-O2", "-fopenmp"]);
        let flags = session.tools.flags(input)?;
        command.args(&flags.other).args(flags.macro_arguments());
        if !session.project.switches.fused_multiply_add {
            command.arg("-ffp-contract=off");
        }
        for folder in &flags.include_paths {
            let mirrored =
                self.placed.mirror.name(folder).map(|name| self.folder.path().join(name));
            let mirrored = mirrored.filter(|_| self.has_edits());
            for folder in mirrored.iter().chain([folder]).filter(|folder| folder.is_dir()) {
                command.arg("-I").arg(folder);
            }
        }
        if flags.dialect.has_openacc() {
            command.args(openacc_module(session, input.language)?);
        }
        if self.has_edits() {
            // Launch code calls C, for which Fortran 95 has no words.
            if input
                .flags
                .other
                .iter()
                .rfind(|it| it.starts_with("-std="))
                .is_some_and(|it| it == "-std=f95")
            {
                command.args(["-std=f2003", "-fno-realloc-lhs"]);
            }
            if !self.is_fortran() {
                command.arg("-I").arg(session.tools.assets()?.include());
            }
            for folder in self.folders_left_behind() {
                command.arg(if self.is_fortran() { "-I" } else { "-idirafter" }).arg(folder);
            }
        }
        Ok(command)
    }

    /// A file without edits has no line markers, so messages must come from the original.
    pub fn source(&self) -> &Path {
        if self.has_edits() { &self.placed.host.path } else { &self.file.input.path }
    }

    /// An absolute path or a flag such as `-isystem` leads past the mirror to the original of a
    /// rewritten header, whose regions the host compiler might then quietly run on the host.
    pub fn check_rewritten_headers(&self) -> Result<()> {
        let own = &self.file.input.path;
        let rewritten = self.file.generated.iter().flat_map(|generated| generated.rewritten.keys());
        let headers = rewritten.filter(|path| *path != own);
        let headers: BTreeSet<_> = headers.filter_map(|path| path.canonicalize().ok()).collect();
        if headers.is_empty() || self.is_fortran() {
            return Ok(());
        }
        // `-H` lists each header that is read, after a dot for each level and a space.
        let (root, terminal) = (&self.session.project.root, self.session.terminal);
        let mut command = self.command()?;
        let listing = process::capture(command.args(["-E", "-H"]).arg(self.source()), terminal)?;
        let lines = listing.stderr.split(|byte| *byte == b'\n').filter(|it| it.starts_with(b"."));
        let paths = lines.filter_map(|line| line.splitn(2, |byte| *byte == b' ').nth(1));
        let mut paths = paths.flat_map(|path| root.join(OsStr::from_bytes(path)).canonicalize());
        let Some(header) = paths.find(|path| headers.contains(path)) else { return Ok(()) };
        let [source, header] = [own, &header].map(|path| loader::name(root, path));
        let message = format!("`{source}` reaches the original of `{header}`, not its translation");
        let help = "include it by a relative path, from the including file or from a `-I` folder";
        terminal.error(&Error::setup(message).help(help));
        Err(Error::Sources)
    }

    /// The original folders of the file and its headers, from which an include may lead to a file
    /// that is not in the mirror.
    fn folders_left_behind(&self) -> BTreeSet<PathBuf> {
        let sources = self.session.files.sources();
        let includes = self.file.includes.iter().map(|id| sources.get(*id).path.clone());
        let (mirrored, outside): (Vec<_>, Vec<_>) =
            includes.partition(|path| self.placed.mirror.name(path).is_some());
        let headers = mirrored.iter().filter(|_| !outside.is_empty());
        let paths = headers.chain([&self.file.input.path]);
        paths.filter_map(|path| Some(path.parent()?.to_owned())).collect()
    }

    fn has_edits(&self) -> bool {
        self.file.generated.as_ref().is_some_and(|generated| !generated.rewritten.is_empty())
    }

    fn is_fortran(&self) -> bool {
        matches!(self.file.input.language, Language::Fortran(_))
    }
}
