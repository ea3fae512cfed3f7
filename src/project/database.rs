//! `compile_commands.json`, which says what an existing build compiles and how.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rex_ir::Language;
use serde::Deserialize;

use super::Flags;
use super::config::{Config, DatabaseSetting};
use crate::error::{Error, IoContext, Result};
use crate::project::compiler_line::{Arguments, Driver};

const FILE_NAME: &str = "compile_commands.json";

/// Options that are followed by a path, which starts at the command's own folder.
const BEFORE_A_PATH: [&str; 5] = ["-include", "-imacros", "-isystem", "-iquote", "-idirafter"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

#[derive(Debug)]
pub struct Compilation {
    pub language: Language,
    /// `None` if the build already goes through rex.
    pub compiler: Option<PathBuf>,
    pub flags: Flags,
}

/// The sources under the root that the build compiles. Of several commands for one, the first holds.
#[derive(Debug, Default)]
pub struct Database(pub BTreeMap<PathBuf, Compilation>);

impl Database {
    pub fn open(config: &Config, base: &Path, root: &Path) -> Result<Self> {
        let usual = [root.join(FILE_NAME), root.join("build").join(FILE_NAME)];
        let path = match &config.compile_commands {
            Some(DatabaseSetting::Path(path)) => Some(base.join(path)),
            Some(DatabaseSetting::Use(false)) => None,
            _ => usual.into_iter().find(|path| path.is_file()),
        };
        let Some(path) = path else { return Ok(Self::default()) };
        let fault = |reason: &dyn std::fmt::Display| {
            Error::setup(format!("cannot use `{}`: {reason}", path.display()))
                .help("set `compile-commands = false` in rex.toml to do without it")
        };
        let text = crate::project::loader::read_text(&path).context("read", &path)?;
        let entries: Vec<Entry> = serde_json::from_slice(&text).map_err(|error| fault(&error))?;
        let mut database = Self::default();
        for entry in entries {
            let folder = path.with_file_name("").join(&entry.directory);
            // A file that the build has yet to generate, or one that has since been deleted.
            let Ok(file) = super::locate(&folder.join(&entry.file)) else { continue };
            if file.starts_with(root)
                && !database.0.contains_key(&file)
                && let Some(compilation) = entry.read(&folder).map_err(|error| fault(&error))?
            {
                database.0.insert(file, compilation);
            }
        }
        Ok(database)
    }

    /// Whether the build, and not a search of the tree, says which files of this language there are.
    pub fn covers(&self, language: Language) -> bool {
        let is_fortran = |language| matches!(language, Language::Fortran(_));
        self.0.values().any(|it| is_fortran(it.language) == is_fortran(language))
    }

    /// Takes the build's compilers where the configuration names none.
    pub fn suggest_compilers(&self, config: &mut Config) {
        for compilation in self.0.values() {
            let table = match compilation.language {
                Language::C => &mut config.c,
                Language::Cxx => &mut config.cxx,
                Language::Fortran(_) => &mut config.fortran,
            };
            table.compiler = table.compiler.take().or_else(|| compilation.compiler.clone());
        }
    }
}

impl Entry {
    fn read(self, folder: &Path) -> Result<Option<Compilation>> {
        let words = self.arguments.or_else(|| shlex::split(self.command.as_ref()?));
        let words = words.unwrap_or_default();
        let is = |word: &str, name: &str| Path::new(word).file_name() == Some(name.as_ref());
        let (compiler, name, words) = match &words[..] {
            [first, name, rest @ ..] if is(first, "rex") => (None, name, rest),
            [first, name, rest @ ..] if is(first, "ccache") || is(first, "sccache") => {
                (Some(name), name, rest)
            }
            [name, rest @ ..] => (Some(name), name, rest),
            [] => return Err(Error::setup(format!("`{}` has no command", self.file.display()))),
        };
        let driver = if name.contains("++") { Driver::Cxx } else { Driver::C };
        let arguments = Arguments::parse(driver, words, folder)?;
        let Some((_, language)) = arguments.sources().next() else { return Ok(None) };

        let mut kept = Vec::new();
        let mut words = arguments.flags.iter();
        while let Some(word) = words.next() {
            kept.push(word.clone());
            if BEFORE_A_PATH.contains(&word.as_str()) {
                let absolute = |path: &String| match folder.join(path) {
                    found if found.exists() => found.display().to_string(),
                    _ => path.clone(),
                };
                kept.extend(words.next().map(absolute));
            }
        }
        let mut flags = Flags::parse_words(&kept, folder, |_, message| Error::setup(message))?;
        flags.offloading = arguments.offloading;
        // rex keeps module files in its own folder.
        flags.forget_module_folder();
        let place =
            |name: &String| if name.contains('/') { folder.join(name) } else { name.into() };
        Ok(Some(Compilation { language, compiler: compiler.map(place), flags }))
    }
}
