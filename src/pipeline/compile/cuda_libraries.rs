//! Links the CUDA runtime and cuBLAS so that one program runs on a GPU and on the simulator.
//!
//! A trial link without them shows which of their routines the program calls. Each of those then goes
//! through a pointer that is set at start-up, as `rex_libraries.h` describes.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSymbol, SymbolKind};
use rex_backends::image::routes::{self, Route};
use rex_cubin::Release;
use rex_ir::Language;

use crate::Session;
use crate::error::{Error, IoContext, Result};
use crate::project::cuda_libraries::{Mention, joined};
use crate::toolchain::{self, process};

/// Makes a link succeed whatever it lacks, and keep all that it was given.
pub const TRIAL: &str = "-Wl,--no-gc-sections,--unresolved-symbols=ignore-all,--noinhibit-exec";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linked {
    Translation,
    /// Its regions run on the host, so it gives the libraries the host's addresses.
    Original,
}

/// A link's arguments, without those libraries.
pub fn without(words: impl IntoIterator<Item: AsRef<OsStr>>) -> Vec<OsString> {
    joined(words).into_iter().filter(|word| Mention::of(word).is_none()).collect()
}

/// Runs a link that lacks only its output.
pub fn link(
    session: &Session,
    command: &Command,
    linked: Linked,
    finish: impl FnOnce(&mut Command) -> Result<()>,
) -> Result<()> {
    let linker = Linker { session, command };
    let words = joined(command.get_args());
    if !Mention::is_among(&words) {
        return finish(linker.again().args(command.get_args()));
    }
    let work = tempfile::tempdir().context("write in", &std::env::temp_dir())?;
    let mut wanted = linker.unresolved(&without(&words), work.path())?;
    let (mut kept, mut routes) = (Vec::new(), Vec::new());
    for word in &words {
        let Some(mention) = Mention::of(word) else {
            kept.push(word.clone());
            continue;
        };
        let names = Vec::from_iter(wanted.extract_if(.., |it| mention.library.may_define(it)));
        let found = linker.find(&mention, &words)?;
        let is_opened = found.is_none() && !mention.is_static;
        let opened = is_opened.then(|| linker.shared_library(&mention)).transpose()?;
        if !is_opened {
            kept.extend(linker.words_for(word, &mention, found)?);
        }
        routes.extend(names.into_iter().map(|routine| Route { routine, opened: opened.clone() }));
    }
    let object = linker.compile(&routes, linked, work.path())?;
    let routed = routes.iter().map(|route| format!("-Wl,--wrap={}", route.routine));
    finish(linker.again().arg(object).args(routed).args(kept).args(["-ldl", "-lrt", "-lpthread"]))
}

struct Linker<'a> {
    session: &'a Session<'a>,
    command: &'a Command,
}

impl Linker<'_> {
    /// The command with no arguments.
    fn again(&self) -> Command {
        let mut command = Command::new(self.command.get_program());
        command.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(self.folder());
        command
    }

    fn folder(&self) -> &Path {
        self.command.get_current_dir().unwrap_or(Path::new("."))
    }

    /// The symbols that nothing defines. If the trial fails so will the real link, which gives the reason.
    fn unresolved(&self, words: &[OsString], work: &Path) -> Result<Vec<String>> {
        let (mut command, trial) = (self.again(), work.join("trial"));
        // Those symbols stay only beside their relocations, and the last flag about stripping counts.
        command.args(words.iter().filter(|word| *word != "-s"));
        command.args([TRIAL, "-Wl,--emit-relocs,--strip-debug"]);
        process::capture(command.arg("-o").arg(&trial), self.session.terminal)?;
        let bytes = fs::read(&trial).unwrap_or_default();
        let Ok(file) = object::File::parse(&*bytes) else { return Ok(Vec::new()) };
        let needed = file.symbols().filter(|it| it.is_undefined() && !it.is_weak());
        // One that a shared library defines has got its kind from there.
        let unresolved = needed.filter(|it| it.kind() != SymbolKind::Text);
        let names = BTreeSet::from_iter(unresolved.filter_map(|it| it.name().ok()));
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    /// The file that the linker would take.
    fn find(&self, mention: &Mention, words: &[OsString]) -> Result<Option<PathBuf>> {
        if !mention.is_searched {
            return Ok(Some(self.folder().join(&mention.file)));
        }
        let folders = words.iter().filter_map(|word| word.as_bytes().strip_prefix(b"-L"));
        let mut files =
            folders.map(|it| self.folder().join(OsStr::from_bytes(it)).join(&mention.file));
        if let Some(file) = files.find(|file| file.is_file()) {
            return Ok(Some(file));
        }
        let question = format!("-print-file-name={}", mention.file);
        let answer = process::capture(self.again().arg(question), self.session.terminal)?.stdout;
        let file = Path::new(OsStr::from_bytes(answer.trim_ascii()));
        Ok((file.is_absolute() && file.is_file()).then(|| file.to_owned()))
    }

    /// A simulated program has to start too, so the loader is told where a shared library is.
    fn words_for(
        &self,
        word: &OsStr,
        mention: &Mention,
        found: Option<PathBuf>,
    ) -> Result<Vec<OsString>> {
        let Some(file) = found else {
            let own = self.session.tools.in_toolkit(&mention.file)?;
            return Ok(vec![if own.is_file() { own.into() } else { word.into() }]);
        };
        let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
        let is_needed = |it: &PathBuf| {
            !(mention.is_static || it.ends_with("stubs") || it.starts_with("/usr/lib"))
        };
        let search = folder.filter(is_needed).map(|folder| super::search(&folder));
        Ok([word.to_owned()].into_iter().chain(search.into_iter().flatten()).collect())
    }

    /// The name that the toolkit's release gives it, and where the toolkit would have it.
    fn shared_library(&self, mention: &Mention) -> Result<[PathBuf; 2]> {
        let (tools, mut file) = (&self.session.tools, mention.file.clone());
        if file.ends_with(".so") {
            let nvcc = tools.nvcc()?;
            let said =
                process::capture(Command::new(nvcc).arg("--version"), self.session.terminal)?;
            let release = Release::of_tool(&String::from_utf8_lossy(&said.stdout));
            let unknown =
                || Error::setup(format!("`{}` does not tell its release", nvcc.display()));
            file = format!("{file}.{}", release.ok_or_else(unknown)?.major);
        }
        let path = tools.in_toolkit(&file)?;
        Ok([file.into(), path])
    }

    fn compile(&self, routes: &[Route], linked: Linked, work: &Path) -> Result<PathBuf> {
        let (tools, source) = (&self.session.tools, work.join("libraries.c"));
        let simulator = tools.assets()?.simulator().join(toolchain::SIMULATOR);
        let text = routes::print(routes, (linked == Linked::Original).then_some(&simulator));
        fs::write(&source, text).context("write", &source)?;
        let (mut command, object) =
            (tools.compiler(Language::C)?.command(), source.with_extension("o"));
        command.args(["-c", "-fPIC", "-I"]).arg(tools.assets()?.libraries()).arg(&source);
        let job = "route the calls of CUDA's libraries";
        process::compile(command.arg("-o").arg(&object), job, self.session.terminal)?;
        Ok(object)
    }
}
