//! `rex init`: writes a first `rex.toml` from what a tree holds.

mod headers;
mod layout;
mod patterns;
mod survey;
mod tables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rex_ir::Language;
use rex_ir::directives::Standard;

use headers::{Index, Reach};
use patterns::{Paths, Selection};
use survey::Source;
use tables::Table;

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
/// A longer list gets lines of its own.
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
    let found = Vec::from_iter(sources.iter().map(|source| source.path.clone()));
    let found = Paths::from_iter(found.iter().map(PathBuf::as_path));
    let included = index.follow(&sources).files;
    sources.retain(|source| !included.contains(&source.path));
    let programs = layout::programs(&sources);
    let alternatives = layout::alternatives(&sources, &programs);
    let kept = Vec::from_iter(sources.iter().filter(|it| !alternatives.contains(&*it.path)));
    let all = Paths::from_iter(kept.iter().map(|source| &*source.path));

    let mut text = HEADING.to_owned() + directives(&kept);
    let reasons = [
        (sources.len() < found.len(), "\n# Other files include some of these."),
        (
            !alternatives.is_empty(),
            "\n# Some of these define what other files do. To use one, exclude the other instead.",
        ),
    ];
    text.extend(reasons.iter().filter(|it| it.0).map(|it| it.1));
    if all != found {
        text += &format!("\n{}", list("exclude", patterns::cover(&(&found - &all), &found, true)));
    }
    let tables = if programs.len() < 2 { Vec::new() } else { tables::tables(&programs) };
    let paths = Vec::from_iter(tables.iter().map(|it| include_paths(&index.follow(it.sources()))));
    // Programs that search other folders may have headers of one name.
    let are_shared = BTreeSet::from_iter(paths.iter().filter(|it| !it.is_empty())).len() < 2;
    if are_shared {
        text += &include_paths(&index.follow(kept.iter().copied()));
    }
    text += &mpi_wrappers(&index, &kept);
    if !tables.is_empty() {
        text +=
            "\n# Each program's files are a guess, from the folders and from Fortran's modules.";
    }
    for (table, paths) in tables.iter().zip(&paths) {
        text += &program_table(table, &programs, &all);
        text += if are_shared { "" } else { paths };
    }
    text
}

fn program_table(table: &Table, programs: &[layout::Program], all: &Paths) -> String {
    let mut files = Paths::from_iter(table.shared.keys().copied());
    let mut mains = Paths::from_iter(table.programs.iter().map(|it| &*it.main.path));
    let heading = match table.programs[..] {
        [only] => {
            files.append(&mut mains);
            format!("name = {}\n", toml::Value::from(layout::name(only.main, programs)))
        }
        _ => list("each", patterns::cover(&mains, all, false)),
    };
    let Selection { taken, excluded } = Selection::of(&files, &mains, all);
    format!("\n[[program]]\n{heading}{}{}", list("files", taken), list("exclude", excluded))
}

/// Only a preprocessor could tell which standards count, so the setting is a suggestion.
fn directives(sources: &[&Source]) -> &'static str {
    let standards = BTreeSet::from_iter(sources.iter().flat_map(|it| &it.standards));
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
    list("include-paths", reach.folders.iter().map(name).collect())
}

/// A wrapper that is not installed would stop rex, so it is only suggested.
fn mpi_wrappers(index: &Index, sources: &[&Source]) -> String {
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
        let own = || sources.iter().copied().filter(|source| table(source.language).0 == name);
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

/// Nothing, if there are no items.
fn list(key: &str, items: Vec<String>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| toml::Value::from(item).to_string()).collect();
    let line = format!("{key} = [{}]\n", items.join(", "));
    if items.is_empty() || line.len() <= WIDTH {
        return if items.is_empty() { String::new() } else { line };
    }
    let mut lines = Vec::<String>::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() + 2 <= WIDTH) {
            Some(line) => *line += &format!(" {item},"),
            None => lines.push(format!("    {item},")),
        }
    }
    format!("{key} = [\n{}\n]\n", lines.join("\n"))
}
