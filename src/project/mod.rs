//! What to work on, and with which settings: the command line, `rex.toml` and the tree together.

pub mod compiler_line;
mod config;
pub mod cuda_libraries;
mod database;
pub mod discover;
mod engine;
mod flags;
pub mod includes;
pub mod loader;
mod offloading;
mod programs;
mod switches;
pub mod warnings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_ir::Language;
use rex_ir::directives::Followed;

#[cfg(test)]
pub use config::Globs;
use config::ProgramTable;
pub use config::{Architecture, Config, FILE_NAME};
pub use database::Database;
pub use discover::{language, other_files};
pub use engine::Engine;
pub use flags::{Flags, MacroFlag};
use loader::common_ancestor;
pub use offloading::{Dialect, OPENMP_MACRO, Offloading, followed_named};
pub use switches::{OpenMpVersion, Switches};
use warnings::Warnings;

use crate::cli::Common;
use crate::error::{Error, IoContext, Result};

#[derive(Debug)]
pub struct Project {
    pub config: Config,
    /// Where the paths in the configuration start.
    pub base: PathBuf,
    /// The folder that the output mirrors, and where globs and the names of files start.
    pub root: PathBuf,
    pub out: PathBuf,
    /// Empty when neither the command line nor the configuration names any.
    pub architectures: Vec<Architecture>,
    /// Those that compilers' flags name. Without the above, they join the default ones.
    pub flagged_architectures: Vec<Architecture>,
    pub engine: Engine,
    pub offload_do_concurrent: bool,
    pub switches: Switches,
    pub warnings: Warnings,
    pub groups: Vec<Group>,
    database: Database,
    /// The files and folders that this run answers for.
    scope: Vec<PathBuf>,
}

/// Files that are translated together, because they may use each other's modules and procedures.
#[derive(Debug)]
pub struct Group {
    pub purpose: Purpose,
    pub files: Vec<Input>,
    pub link_flags: Vec<String>,
    /// As a setting or the flags say. Otherwise its sources decide.
    pub directives: Option<Followed>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A program that the configuration names.
    Program(String),
    /// All the files, when no program is configured. They are a program if they have one main.
    Tree,
    /// The files that are in none of the configured programs. They are not linked.
    Rest,
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub path: PathBuf,
    pub language: Language,
    pub flags: Arc<Flags>,
}

impl Input {
    pub fn read_as(&self, dialect: Dialect) -> Self {
        if self.flags.dialect == dialect {
            return self.clone();
        }
        Self { flags: Arc::new(Flags { dialect, ..Flags::clone(&self.flags) }), ..self.clone() }
    }
}

impl Project {
    pub fn open(options: &Common) -> Result<Self> {
        let mut project = Self::without_files(options)?;
        project.groups = project.find_groups(options, &current_folder()?)?;
        if options.program.is_some() {
            project.scope.clear();
        }
        let files = project.groups.iter().flat_map(|group| &group.files);
        let flagged = files.clone().flat_map(|input| &input.flags.offloading.architectures);
        project.flagged_architectures = flagged.cloned().collect();
        project.switches.unified_shared_memory |=
            files.clone().any(|input| input.flags.offloading.shares_memory);
        project.scope.extend(files.map(|input| input.path.clone()));
        project.scope.sort();
        Ok(project)
    }

    /// The settings alone. The tree is not searched, so there are no groups.
    pub fn without_files(options: &Common) -> Result<Self> {
        let here = current_folder()?;
        let paths = options.paths.iter().map(|path| locate(path)).collect::<Result<Vec<_>>>()?;
        let first = paths.first().unwrap_or(&here);
        let first = first.ancestors().find(|path| path.is_dir()).unwrap_or(&here);
        let around = common_ancestor(first, paths.iter().map(PathBuf::as_path));

        let mut project = Self::configured(options.config.as_deref(), &around, &around, &around)?;
        // A configuration may be kept apart from a tree that is not the user's to change.
        if around.starts_with(&project.base) {
            project.root = project.base.clone();
        }
        project.out = match (&options.out, &project.config.out) {
            (Some(out), _) => here.join(out),
            (None, Some(out)) => project.base.join(out),
            (None, None) => project.root.join("rex-out"),
        };
        if !options.architectures.is_empty() {
            project.architectures = sorted(&options.architectures);
        }
        project.engine = options.engine.unwrap_or(project.engine);
        project.switches.fused_multiply_add &= !options.no_fused_multiply_add;
        project.offload_do_concurrent |= options.offload_do_concurrent;
        project.switches.optimize &= !options.no_optimize;
        project.switches.unified_shared_memory |= options.unified_shared_memory;
        if let Some(version) = options.openmp_version {
            project.switches.openmp_version = version;
        }
        project.warnings = Warnings::new(&project.config, &project.root, &options.warnings, &here);
        project.database = Database::open(&project.config, &project.base, &project.root)?;
        project.database.suggest_compilers(&mut project.config);
        project.scope = paths;
        Ok(project)
    }

    /// With no command line: the settings of `file`, or else of the configuration that is nearest to `near`.
    pub fn configured(file: Option<&Path>, near: &Path, root: &Path, out: &Path) -> Result<Self> {
        let file = match file {
            Some(file) => Some(locate(file)?),
            None => near.ancestors().map(|at| at.join(FILE_NAME)).find(|file| file.is_file()),
        };
        let config = file.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        Ok(Self {
            base: file.as_deref().and_then(Path::parent).unwrap_or(near).to_owned(),
            root: root.to_owned(),
            out: out.to_owned(),
            architectures: sorted(&config.architectures),
            flagged_architectures: Vec::new(),
            engine: config.engine,
            offload_do_concurrent: config.offload_do_concurrent,
            switches: Switches {
                fused_multiply_add: config.fused_multiply_add != Some(false),
                optimize: config.optimize != Some(false),
                openmp_version: config.openmp_version,
                unified_shared_memory: config.unified_shared_memory,
            },
            warnings: Warnings::default(),
            groups: Vec::new(),
            database: Database::default(),
            scope: vec![root.to_owned()],
            config,
        })
    }

    /// Whether this run makes everything that is to be made from `source`.
    pub fn answers_for(&self, source: &Path) -> bool {
        source.ancestors().any(|at| self.scope.binary_search_by(|path| (**path).cmp(at)).is_ok())
    }

    fn find_groups(&self, options: &Common, here: &Path) -> Result<Vec<Group>> {
        let mut selected = self.selected_files()?;
        let group = |purpose, files, table| self.group(purpose, files, table, options, here);
        let plain = ProgramTable::default();
        if self.config.programs.is_empty() && options.program.is_none() {
            return Ok(vec![group(Purpose::Tree, Vec::from_iter(selected), &plain)?]);
        }

        let mut all = selected.clone();
        if !self.scope.contains(&self.root) {
            all.extend(discover::sources(&self.root, &self.root, &self.config, &self.database)?);
        }
        let mut programs = programs::declared(&self.config, &self.root, &all)?;
        if let Some(name) = &options.program {
            let Some(members) = programs.remove(name) else {
                let error = Error::setup(format!("no program is named `{name}`"));
                return Err(error.help(match Vec::from_iter(programs.into_keys()).join(", ") {
                    names if names.is_empty() => format!("declare it in {FILE_NAME}"),
                    names => format!("the programs are {names}"),
                }));
            };
            return Ok(vec![group(Purpose::Program(name.clone()), members.files, members.table)?]);
        }

        programs.retain(|_, members| members.files.iter().any(|file| selected.contains(file)));
        let mut groups = Vec::new();
        for (name, members) in programs {
            members.files.iter().for_each(|file| _ = selected.remove(file));
            groups.push(group(Purpose::Program(name), members.files, members.table)?);
        }
        if !selected.is_empty() {
            let purpose = if groups.is_empty() { Purpose::Tree } else { Purpose::Rest };
            groups.push(group(purpose, Vec::from_iter(selected), &plain)?);
        }
        Ok(groups)
    }

    /// The files that the command line names, and those that the globs allow in its folders.
    fn selected_files(&self) -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        for path in &self.scope {
            discover::refuse_cuda_fortran(path)?;
            let found = match path.is_dir() {
                true => discover::sources(&self.root, path, &self.config, &self.database)?,
                false => Vec::from_iter(discover::language(path).map(|_| path.clone())),
            };
            if found.is_empty() {
                let message = format!("`{}` has no C, C++ or Fortran source", path.display());
                let help = "rex goes by extensions, and by `include` and `exclude` in rex.toml";
                return Err(Error::setup(message).help(help));
            }
            files.extend(found);
        }
        Ok(files)
    }

    fn group(
        &self,
        purpose: Purpose,
        files: Vec<PathBuf>,
        table: &ProgramTable,
        options: &Common,
        here: &Path,
    ) -> Result<Group> {
        let (config, base) = (&self.config, &self.base);
        let link_flags = [&table.link_flags[..], &config.link.flags[..]].concat();
        let link_flags = Flags::parse(config, &link_flags, base)?;
        let links_cuda = cuda_libraries::Mention::is_among(&link_flags.other);
        let mut inputs: Vec<Input> = Vec::new();
        for path in files {
            let listed = self.database.0.get(&path);
            let Some(language) = listed.map(|it| it.language).or(discover::language(&path)) else {
                continue;
            };
            let mut flags = listed.map(|it| it.flags.clone()).unwrap_or_default();
            self.configure(&mut flags, &path, language, table)?;
            flags.override_with(&options.defines, &options.include_paths, here);
            flags.other.extend(options.debug.then(|| "-g".into()));
            flags.offloading.links_cuda = links_cuda;
            // Most files have the flags of the one before.
            let same = inputs.last().map(|last| &last.flags).filter(|last| ***last == flags);
            let flags = same.cloned().unwrap_or_else(|| Arc::new(flags));
            inputs.push(Input { path, language, flags });
        }
        let flags = inputs.iter().map(|input| &*input.flags).chain([&link_flags]);
        let flagged = Offloading::followed_by_all(flags.map(|flags| &flags.offloading));
        let directives = options.directives.or(table.directives).or(config.directives).or(flagged);
        Ok(Group { purpose, files: inputs, link_flags: link_flags.other, directives })
    }

    /// Adds what the configuration says about a file, from the general to the particular.
    fn configure(
        &self,
        flags: &mut Flags,
        path: &Path,
        language: Language,
        program: &ProgramTable,
    ) -> Result<()> {
        let (config, base) = (&self.config, &self.base);
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        let overrides = config.overrides.iter().filter(|table| table.files.covers(relative));
        let mut words = match language {
            Language::C => config.c.flags.clone(),
            Language::Cxx => config.cxx.flags.clone(),
            Language::Fortran(_) => config.fortran.flags.clone(),
        };
        words.extend(overrides.clone().flat_map(|table| table.flags.clone()));
        flags.extend(Flags::parse(config, &words, base)?);
        flags.override_with(&config.defines, &config.include_paths, base);
        flags.override_with(&program.defines, &program.include_paths, base);
        overrides.for_each(|table| flags.override_with(&table.defines, &table.include_paths, base));
        Ok(())
    }
}

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("find", Path::new("."))
}

/// The absolute path through real folders. A file that is a link keeps its own name and place.
fn locate(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().context("open", path)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !real.is_dir() => {
            Ok(Path::new(".").join(folder).canonicalize().context("open", path)?.join(name))
        }
        _ => Ok(real),
    }
}

fn sorted(architectures: &[Architecture]) -> Vec<Architecture> {
    Vec::from_iter(BTreeSet::from_iter(architectures.iter().cloned()))
}
