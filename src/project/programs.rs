//! Sorting a tree's files into programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use toml::Spanned;

use super::config::{Config, ProgramTable};
use crate::error::Result;

/// The files of one configured program.
pub struct Members<'a> {
    pub table: &'a ProgramTable,
    pub files: Vec<PathBuf>,
}

/// Every program that the configuration declares, by name.
pub fn declared<'a>(
    config: &'a Config,
    root: &Path,
    files: &BTreeSet<PathBuf>,
) -> Result<BTreeMap<String, Members<'a>>> {
    let mut programs = BTreeMap::new();
    for spanned in &config.programs {
        for (name, files) in expand(config, spanned, root, files)? {
            let members = Members { table: spanned.get_ref(), files };
            if programs.insert(name.clone(), members).is_some() {
                return Err(
                    config.error(spanned.span(), format!("two programs are named `{name}`"))
                );
            }
        }
    }
    Ok(programs)
}

fn expand(
    config: &Config,
    spanned: &Spanned<ProgramTable>,
    root: &Path,
    files: &BTreeSet<PathBuf>,
) -> Result<BTreeMap<String, Vec<PathBuf>>> {
    let table = spanned.get_ref();
    let error = |message: &str| config.error(spanned.span(), message);
    let candidates = files
        .iter()
        .filter_map(|file| Some((file, file.strip_prefix(root).ok()?)))
        .filter(|(_, relative)| !table.exclude.covers(relative));
    let mut programs = BTreeMap::<String, Vec<PathBuf>>::new();
    match (&table.name, &table.each) {
        (Some(name), None) if is_file_name(name) => drop(programs.entry(name.clone()).or_default()),
        (Some(_), None) => return Err(error("a program's name must be usable as a file's name")),
        (None, Some(each)) => {
            for (file, relative) in candidates.clone() {
                let Some(own) = each.find(relative).filter(|_| !table.files.covers(relative))
                else {
                    continue;
                };
                let name = if own == relative { own.with_extension("") } else { own.to_owned() };
                programs.entry(name.display().to_string()).or_default().push(file.clone());
            }
        }
        _ => return Err(error("a program needs either `name` or `each`")),
    }
    for (file, _) in candidates.filter(|(_, relative)| table.files.covers(relative)) {
        programs.values_mut().for_each(|members| members.push(file.clone()));
    }
    if programs.values().all(Vec::is_empty) {
        let help = format!("patterns start at `{}`", root.display());
        return Err(error("no source file matches this program").help(help));
    }
    Ok(programs)
}

fn is_file_name(name: &str) -> bool {
    !name.is_empty()
        && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}
