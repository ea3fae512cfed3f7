//! A file's device code, as its object carries it to the link step.
//!
//! It lies in a section of its own. The linker joins the sections of exactly those objects that it
//! takes, so archives and linker scripts need no treatment here.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use rex_backends::cuda::DeviceFile;
use rex_backends::image::Contents;
use rex_fortran::{Offers, Wants};
use rex_ir::Span;
use rex_ir::host_flow::{Conduct, Promises};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::modules::FortranSource;
use crate::Session;
use crate::commands::dump;
use crate::error::{Error, IoContext, Result};
use crate::output::Key;
use crate::pipeline::translate::Translated;
use crate::project::{Flags, Switches};
use crate::terminal::Terminal;
use crate::toolchain::{Assets, process};

const SECTION: &str = ".rex_device";
const OFFERED: &str = ".rex_offered";
const PASSED_OVER: &str = ".rex_passed_over";

#[derive(Deserialize, Serialize)]
pub struct Record {
    /// Host code, device code and runtime must all be from one rex.
    rex: String,
    pub source: PathBuf,
    /// They say whether kernels get debug information.
    pub flags: Flags,
    pub switches: Switches,
    /// Of the rewritten host files.
    pub host: Key,
    pub cuda: Option<DeviceFile>,
    pub contents: Contents,
    pub imports: BTreeSet<String>,
    pub exports: BTreeSet<String>,
    pub promises: Promises,
    pub fortran: Option<Borrowed>,
    /// The hand-tuned kernels in `cuda` and their configuration, as they were.
    pub tuned: Vec<(PathBuf, Key)>,
}

/// Fortran device code holds copies of procedures from other files. A build does not compile it
/// again when only the body of one changes, so the link step has to notice.
#[derive(Debug, Deserialize, Serialize)]
pub struct Borrowed {
    pub by: FortranSource,
    /// Of its own text.
    pub own: Option<Key>,
    /// The other files as they were.
    pub from: Vec<(PathBuf, Key)>,
    /// How many sources it has found for its modules, its own included.
    pub modules: usize,
    /// The sources whose procedures it takes to be quiet. Their objects make no promises.
    pub quiet: Vec<(PathBuf, Key)>,
    /// The macros with which it has read the sources of its modules.
    pub macros: Vec<(PathBuf, Key)>,
    /// It takes the `do concurrent` loops of those files to be offloaded, as its own are.
    pub offloads_loops: bool,
    /// It needs an external procedure or a submodule, and only the link step knows the right one.
    pub is_provisional: bool,
    pub wants: Wants,
    /// The labels of the locators that it calls in other files' modules, with their sources.
    pub locates: Vec<(String, FortranSource)>,
}

impl Record {
    /// `None` if the file needs nothing of rex.
    pub fn of(
        session: &Session,
        file: &Translated,
        fortran: Option<Borrowed>,
        tuned: &[PathBuf],
    ) -> Option<Self> {
        let generated = file.generated.as_ref()?;
        if generated.rewritten.is_empty() && generated.cuda.is_none() {
            return None;
        }
        let texts: Vec<_> = generated.rewritten.values().map(|text| Key::of(text)).collect();
        let mut promises = file.promises.clone();
        promises.assumed.retain(|_, conduct| fortran.is_none() || *conduct != Conduct::Quiet);
        Some(Self {
            rex: Assets::IDENTITY.into(),
            source: file.input.path.clone(),
            flags: Flags::clone(&file.input.flags),
            switches: session.switches,
            host: Key::default().and(&texts),
            cuda: generated.cuda.clone(),
            contents: generated.contents.clone(),
            imports: file.imports.keys().cloned().collect(),
            exports: file.exports.clone(),
            promises,
            fortran,
            tuned: as_they_are(tuned.iter().cloned()),
        })
    }

    pub fn attach(&self, object: &Path, scratch: &Path, terminal: Terminal) -> Result<()> {
        add_section(object, SECTION, self, scratch, terminal)
    }

    /// The records of the objects that were linked into a file.
    pub fn read(linked: &Path) -> Result<Vec<Self>> {
        Self::among(&fs::read(linked).context("read", linked)?)
    }

    fn among(linked: &[u8]) -> Result<Vec<Self>> {
        let records = section(linked, SECTION);
        let is_ours = |records: &Vec<Self>| records.iter().all(|it| it.rex == Assets::IDENTITY);
        records.ok().filter(is_ours).ok_or_else(|| {
            Error::setup("an object was compiled by another version of rex")
                .help("compile it again")
        })
    }
}

/// The place of OpenACC directives that a file was not asked to follow, which the link step tells of.
#[derive(Deserialize, Serialize)]
pub struct PassedOver(pub String);

impl PassedOver {
    pub fn attach(session: &Session, span: Span, object: &Path) -> Result<()> {
        let place = Self(dump::place(session, span));
        add_section(object, PASSED_OVER, &place, &session.project.out, session.terminal)
    }
}

/// A Fortran file whose types or procedures other files' kernels may have to choose among.
#[derive(Deserialize, Serialize)]
pub struct Offered {
    pub by: FortranSource,
    pub offers: Offers,
}

impl Offered {
    pub fn attach(&self, session: &Session, object: &Path) -> Result<()> {
        add_section(object, OFFERED, self, &session.project.out, session.terminal)
    }
}

/// What the objects of a linked file bring.
#[derive(Default)]
pub struct Carried {
    pub records: Vec<Record>,
    pub offered: Vec<Offered>,
    pub passed_over: Vec<PassedOver>,
    /// OpenACC's routines are called also by files that have no record.
    pub calls_openacc: bool,
}

impl Carried {
    pub fn by(linked: &Path) -> Result<Self> {
        let bytes = fs::read(linked).context("read", linked)?;
        let is_wanted = |symbol: object::Symbol| {
            symbol.is_undefined() && symbol.name().is_ok_and(|it| it.starts_with("rex_acc_"))
        };
        Ok(Self {
            records: Record::among(&bytes)?,
            offered: section(&bytes, OFFERED).unwrap_or_default(),
            passed_over: section(&bytes, PASSED_OVER).unwrap_or_default(),
            calls_openacc: object::File::parse(&*bytes).is_ok_and(|it| it.symbols().any(is_wanted)),
        })
    }

    /// A finished program should not carry its kernels' source.
    pub fn remove(linked: &Path, terminal: Terminal) -> Result<()> {
        edit(
            linked,
            &[SECTION, OFFERED, PASSED_OVER].map(|it| format!("--remove-section={it}")),
            terminal,
        )
    }
}

fn add_section(
    object: &Path,
    name: &str,
    value: &impl Serialize,
    scratch: &Path,
    terminal: Terminal,
) -> Result<()> {
    let path = scratch.join(name);
    let bytes = serde_json::to_vec(value).map_err(std::io::Error::from);
    bytes.and_then(|bytes| fs::write(&path, bytes)).context("write", &path)?;
    edit(object, &[format!("--add-section={name}={}", path.display())], terminal)
}

/// The values that the linker has joined in a section.
fn section<T: DeserializeOwned>(linked: &[u8], name: &str) -> serde_json::Result<Vec<T>> {
    let file = object::File::parse(linked).ok();
    let section = file.and_then(|file| file.section_by_name(name)?.data().ok());
    serde_json::Deserializer::from_slice(section.unwrap_or_default()).into_iter().collect()
}

pub fn as_they_are(paths: impl Iterator<Item = PathBuf>) -> Vec<(PathBuf, Key)> {
    paths.filter_map(|path| Some((path.clone(), Key::of(&fs::read(path).ok()?)))).collect()
}

fn edit(file: &Path, options: &[String], terminal: Terminal) -> Result<()> {
    // A build may try a command with `-o /dev/null`.
    if !file.is_file() {
        return Ok(());
    }
    let mut command = Command::new("objcopy");
    command.args(options).arg(Path::new(".").join(file));
    process::compile(&mut command, &format!("finish `{}`", file.display()), terminal)
}
