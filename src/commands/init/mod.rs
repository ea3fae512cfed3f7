//! `rex init`: writes a first `rex.toml` from what a tree holds.

mod headers;
mod layout;
mod survey;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rex_ir::Language;
use rex_ir::directives::Standard;

use headers::{Index, Reach};
use survey::Source;

use crate::error::{Error, IoContext, Result};
use crate::output::whole;
use crate::project::loader::Files;
use crate::project::{Config, FILE_NAME, discover};
use crate::terminal::{Terminal, count};

const HEADING: &str = "\
# Written by `rex init`, from the tree alone. Add the defines and flags of your build.
version = 1

# defines = [\"NAME\", \"NAME=VALUE\"]
# architectures = [\"sm_80\", \"sm_90\"]
";
/// A longer list gets a line for each item.
const WIDTH: usize = 100;

pub fn init(folder: &Path, terminal: Terminal) -> Result<()> {
    let path = folder.join(FILE_NAME);
    let root = folder.canonicalize().context("open", folder)?;
    if !root.is_dir() {
        return Err(Error::setup(format!("`{}` is not a folder", folder.display())));
    }
    if path.symlink_metadata().is_ok() {
        let error = Error::setup(format!("`{}` already exists", path.display()));
        return Err(error.help("edit it, or move it away to start afresh"));
    }
    let sources = survey_tree(&root)?;
    let mains = sources.iter().filter(|source| source.has_main).count();
    let found = format!("{}, {}", count(sources.len(), "source"), count(mains, "main program"));
    let text = compose(&root, sources);
    whole::create(&path, text.as_bytes())?;
    terminal.note(&format!("wrote `{}`: {found}; try `rex check` next", path.display()));
    Ok(())
}

fn survey_tree(root: &Path) -> Result<Vec<Source>> {
    let mut paths = discover::sources(root, root, &Config::default(), &Default::default())?;
    if paths.is_empty() {
        return Err(Error::setup(format!("`{}` has no C, C++ or Fortran source", root.display())));
    }
    paths.sort();
    let files = Files::new(root);
    let read = |path: &PathBuf| Some(Source::read(&files, root, path, discover::language(path)?));
    paths.par_iter().filter_map(read).collect()
}

fn compose(root: &Path, mut sources: Vec<Source>) -> String {
    let index = Index::new(root);
    let mut text = HEADING.to_owned();
    let everything = index.follow(&sources);
    let is_included = |source: &mut Source| everything.files.contains(&source.path);
    let included: Vec<_> = sources.extract_if(.., is_included).collect();
    if !included.is_empty() {
        text += "\n# Other files include these.\n";
        text += &list("exclude", included.iter().map(|source| glob(&source.path)));
    }

    let programs = layout::programs(&sources);
    if programs.len() < 2 {
        text += &include_paths(&everything);
        text += directives(&sources);
        return text + &mpi_wrappers(&index, &sources);
    }
    text += &mpi_wrappers(&index, &sources);
    text += "\n# Each program's files are a guess, from the folders and from Fortran's modules.";
    text += "\n# Of files that are alternatives to each other, keep one.";
    for program in programs {
        let is_member = |it: &&Source| it.path.ancestors().any(|at| program.members.contains(at));
        text += &format!("\n[[program]]\nname = {}\n", toml::Value::from(program.name.as_str()));
        text += &list("files", program.members.iter().map(|path| glob(path)));
        text += &include_paths(&index.follow(sources.iter().filter(is_member)));
        text += directives(sources.iter().filter(is_member));
    }
    text
}

/// Only a preprocessor could tell which standards count, so the setting is a suggestion.
fn directives<'a>(sources: impl IntoIterator<Item = &'a Source>) -> &'static str {
    let standards = BTreeSet::from_iter(sources.into_iter().flat_map(|it| &it.standards));
    match (standards.contains(&Standard::OpenAcc), standards.contains(&Standard::OpenMp)) {
        (false, _) => "",
        (true, false) => {
            "# directives = \"openacc\"    # rex finds this itself, by a second reading\n"
        }
        (true, true) => {
            "# These sources seem to have both OpenACC and OpenMP offloading, and rex then takes OpenMP.\n\
             # directives = \"openacc\"    # or \"openmp\", or \"both\"\n"
        }
    }
}

fn include_paths(reach: &Reach) -> String {
    let name = |folder: &PathBuf| match folder.as_os_str().is_empty() {
        true => ".".to_owned(),
        false => folder.display().to_string(),
    };
    match reach.folders.is_empty() {
        true => String::new(),
        false => list("include-paths", reach.folders.iter().map(name)),
    }
}

/// A wrapper that is not installed would stop rex, so it is only suggested.
fn mpi_wrappers(index: &Index, sources: &[Source]) -> String {
    let table = |language| match language {
        Language::C => ("c", "mpicc"),
        Language::Cxx => ("cxx", "mpicxx"),
        Language::Fortran(_) => ("fortran", "mpif90"),
    };
    let mut tables: Vec<_> = sources.iter().map(|source| table(source.language)).collect();
    tables.sort_unstable();
    tables.dedup();
    let mut text = String::new();
    for (name, wrapper) in tables {
        let own = || sources.iter().filter(|source| table(source.language).0 == name);
        let headers = index.follow(own()).outside;
        if ["mpi.h", "mpif.h"].iter().any(|header| headers.contains(Path::new(header)))
            || own().flat_map(|source| &source.uses).any(|it| it == "mpi" || it == "mpi_f08")
        {
            let mark = if which::which(wrapper).is_ok() { "" } else { "# " };
            text += &format!(
                "\n# The sources use MPI.\n{mark}[{name}]\n{mark}compiler = \"{wrapper}\"\n"
            );
        }
    }
    text
}

fn glob(path: &Path) -> String {
    globset::escape(&path.to_string_lossy()).replace('\\', r"\\")
}

fn list(key: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.map(|item| toml::Value::from(item).to_string()).collect();
    match format!("{key} = [{}]\n", items.join(", ")) {
        line if line.len() <= WIDTH => line,
        _ => format!("{key} = [\n    {},\n]\n", items.join(",\n    ")),
    }
}
