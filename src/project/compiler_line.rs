//! Sorts a GCC-style command line into what rex needs to tell apart.

use std::path::{Path, PathBuf};

use rex_ir::Language;
use rex_ir::directives::Followed;

use crate::error::{Error, IoContext, Result};
use crate::project;
use crate::project::cuda_libraries::Mention;
use crate::project::warnings::{self, Level};
use crate::project::{Engine, Offloading, flags, followed_named, loader};

/// Options whose value may be the next argument.
const TAKES_A_VALUE: [&str; 34] = [
    ALLOW,
    WARN,
    DENY,
    ENGINE,
    DIRECTIVES,
    "-o",
    "--output",
    "-x",
    "-D",
    "-U",
    "-I",
    "-J",
    "-L",
    "-l",
    "-T",
    "-u",
    "-z",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-module-dir",
    "-fintrinsic-modules-path",
    "-target",
    "--param",
    "-Xassembler",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
];

/// Options, by their start, that ask for what rex does in the compiler's place.
const REPLACED: [&str; 5] =
    ["-fopenmp=", "-fopenmp-targets", "-foffload", "--offload-arch", "-lgomp"];

/// Options, by their start, that only the linker reads.
const FOR_THE_LINKER: [&str; 11] = [
    "-l",
    "-L",
    "-T",
    "-z",
    "-Wl,",
    "-Xlinker",
    "-shared",
    "-static",
    "-rdynamic",
    "-pie",
    "-no-pie",
];

/// rex's own options, which the real compiler must not see.
const NO_OPTIMIZE: &str = "--no-optimize";
const ALLOW: &str = "--allow";
const WARN: &str = "--warn";
const DENY: &str = "--deny";
const ENGINE: &str = "--engine";
const DIRECTIVES: &str = "--directives";

/// Response files may name each other, this deep.
const RESPONSE_DEPTH: usize = 16;

/// The compiler that a command line is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    C,
    Cxx,
    Fortran,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    #[default]
    Link,
    Compile,
    Assembly,
    /// It makes no code: preprocessing, listing dependencies or checking syntax.
    Inspect,
}

/// A part of the linker's command line.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Source(PathBuf, Language),
    /// An object, a library, or a source in a language that rex does not translate.
    File(String),
    Flag(String),
}

#[derive(Debug, Default)]
pub struct Arguments {
    pub mode: Mode,
    pub output: Option<PathBuf>,
    /// Files and flags in their order, without those that are listed below.
    pub items: Vec<Item>,
    /// The flags that bear on compiling.
    pub flags: Vec<String>,
    /// `-MD` and its relatives.
    pub dependency_flags: Vec<String>,
    /// Where Fortran module files go.
    pub module_folder: Option<PathBuf>,
    pub no_optimize: bool,
    pub engine: Option<Engine>,
    pub directives: Option<Followed>,
    pub warnings: warnings::Options,
    pub offloading: Offloading,
    /// The whole line for the real compiler, without rex's options and those of `offloading`.
    pub foreign: Vec<String>,
    /// The files that options name to be read, and response files.
    other_inputs: Vec<PathBuf>,
}

impl Arguments {
    /// `folder` is where the command runs.
    pub fn parse(driver: Driver, words: &[String], folder: &Path) -> Result<Self> {
        let mut parsed = Self::default();
        let mut forced = None;
        let words = expand(words, folder, RESPONSE_DEPTH, &mut parsed.other_inputs)?;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') || word == "-" {
                parsed.foreign.push(word.clone());
                parsed.items.push(file(driver, forced.as_deref(), word)?);
                continue;
            }
            let next = TAKES_A_VALUE.contains(&word.as_str()).then(|| words.next());
            let next =
                next.map(|it| it.ok_or_else(|| Error::setup(format!("`{word}` needs a value"))));
            let next = next.transpose()?;
            if parsed.take_own(&word, next.as_deref())? {
                continue;
            }
            let value =
                |option| word.strip_prefix(option).map(|rest| next.clone().unwrap_or(rest.into()));
            let whole = || [word.clone()].into_iter().chain(next.clone());
            let starts = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
            parsed.foreign.extend(whole());
            match word.as_str() {
                "-c" => parsed.mode = parsed.mode.max(Mode::Compile),
                "-S" => parsed.mode = parsed.mode.max(Mode::Assembly),
                "-E" | "-M" | "-MM" | "-fsyntax-only" => parsed.mode = Mode::Inspect,
                _ if starts(&REPLACED) => {}
                "--output" => parsed.output = next.map(PathBuf::from),
                _ if starts(&["--output="]) => {
                    parsed.output = value("--output=").map(PathBuf::from)
                }
                _ if starts(&["-o"]) => parsed.output = value("-o").map(PathBuf::from),
                _ if starts(&["-x"]) => forced = value("-x").filter(|name| name != "none"),
                _ if starts(&["-M", "-Wp,-M"]) => parsed.dependency_flags.extend(whole()),
                _ => {
                    if let Some(folder) = value("-J").or_else(|| value("-module-dir")) {
                        parsed.module_folder = Some(folder.into());
                    }
                    let read = ["-include", "-imacros", "-T"].into_iter().find_map(value);
                    parsed.other_inputs.extend(read.map(PathBuf::from));
                    if !starts(&FOR_THE_LINKER) && !matches!(word.as_str(), "-v" | "-u" | "-r") {
                        parsed.flags.extend(whole());
                    }
                    parsed.items.extend(whole().map(Item::Flag));
                }
            }
        }
        parsed.offloading.links_cuda = Mention::is_among(&parsed.foreign);
        Ok(parsed)
    }

    /// Whether the option is for rex alone. `next` is its value, if that stands apart.
    fn take_own(&mut self, word: &str, next: Option<&str>) -> Result<bool> {
        let (option, value) = word.split_once('=').unwrap_or((word, next.unwrap_or_default()));
        match option {
            NO_OPTIMIZE => self.no_optimize = true,
            ALLOW => self.warnings.add(Level::Allow, value).map_err(Error::setup)?,
            WARN => self.warnings.add(Level::Warn, value).map_err(Error::setup)?,
            DENY => self.warnings.add(Level::Deny, value).map_err(Error::setup)?,
            ENGINE => self.engine = Some(Engine::named(value, "`--engine`")?),
            DIRECTIVES => self.directives = Some(directives_named(value, "`--directives`")?),
            _ => {
                let taken = self.offloading.take(word);
                return taken.map_err(|it| flags::refusal(word, it, Error::setup));
            }
        }
        Ok(true)
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Path, Language)> {
        self.items.iter().filter_map(|item| match item {
            Item::Source(path, language) => Some((path.as_path(), *language)),
            Item::File(_) | Item::Flag(_) => None,
        })
    }

    /// Every file that the command line names to be read.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let files = self.items.iter().filter_map(|item| match item {
            Item::Source(path, _) => Some(path.as_path()),
            Item::File(name) => Some(Path::new(name)),
            Item::Flag(_) => None,
        });
        files.chain(self.other_inputs.iter().map(PathBuf::as_path))
    }

    /// What compiling `source` makes.
    pub fn object(&self, source: &Path) -> PathBuf {
        let usual = || Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        self.output.clone().unwrap_or_else(usual)
    }

    /// What linking makes.
    pub fn program(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new("a.out"))
    }

    /// A source in one of our languages that a compiler would take, and rex does not.
    pub fn untranslatable(&self) -> Option<&str> {
        const EXTENSIONS: [&str; 4] = ["i", "ii", "f77", "f18"];
        self.items.iter().find_map(|item| {
            let Item::File(name) = item else { return None };
            let extension = Path::new(name).extension()?;
            EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)).then_some(name.as_str())
        })
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.items.contains(&Item::Flag(flag.into()))
    }
}

/// `origin` is the option or variable that gave the name.
pub fn directives_named(name: &str, origin: &str) -> Result<Followed> {
    followed_named(name).map_err(|fault| Error::setup(format!("{origin} names `{name}`: {fault}")))
}

/// `forced` is the language of the last `-x`.
fn file(driver: Driver, forced: Option<&str>, name: String) -> Result<Item> {
    super::discover::refuse_cuda_fortran(Path::new(&name))?;
    let language = match (forced, project::language(Path::new(&name))) {
        (Some("c"), _) => Some(Language::C),
        (Some("c++"), _) => Some(Language::Cxx),
        (Some(other), _) if other.starts_with("assembler") || other.ends_with("-header") => None,
        (Some(other), _) => {
            let error = Error::setup(format!("rex cannot honour `-x {other}`"));
            return Err(error.help("use the file's extension, `-cpp` or `-ffree-form`"));
        }
        (None, Some(Language::C)) if driver == Driver::Cxx => Some(Language::Cxx),
        (None, language) => language,
    };
    Ok(match language {
        Some(language) => Item::Source(name.into(), language),
        None => Item::File(name),
    })
}

/// Replaces each `@file` by the words in the file, which is added to `read`.
fn expand(
    words: &[String],
    folder: &Path,
    depth: usize,
    read: &mut Vec<PathBuf>,
) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for word in words {
        let Some(path) =
            word.strip_prefix('@').map(|name| folder.join(name)).filter(|path| path.is_file())
        else {
            all.push(word.clone());
            continue;
        };
        let text = loader::read_text(&path).context("read", &path)?;
        let text = String::from_utf8(text).map_err(std::io::Error::other).context("read", &path)?;
        let inner = shlex::split(&text.replace("\r\n", "\n")).filter(|_| depth > 0);
        let fault = || Error::setup(format!("`{word}` has an open quote, or names itself"));
        all.extend(expand(&inner.ok_or_else(fault)?, folder, depth - 1, read)?);
        read.push(path);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(driver: Driver, line: &str) -> Arguments {
        Arguments::parse(driver, &shlex::split(line).unwrap(), Path::new("/")).unwrap()
    }

    #[test]
    fn a_compile_line_is_sorted() {
        let line = "-O2 -fopenmp -I inc -include x.c -MD -MT a.o -MFa.d -J mod -o a.o -c a.c";
        let parsed = parse(Driver::C, line);
        assert_eq!(
            (parsed.mode, parsed.output.as_deref()),
            (Mode::Compile, Some(Path::new("a.o")))
        );
        assert_eq!(parsed.flags, ["-O2", "-I", "inc", "-include", "x.c", "-J", "mod"]);
        assert_eq!(parsed.dependency_flags, ["-MD", "-MT", "a.o", "-MFa.d"]);
        assert_eq!(parsed.module_folder.as_deref(), Some(Path::new("mod")));
        assert_eq!(Vec::from_iter(parsed.sources()), [(Path::new("a.c"), Language::C)]);
    }

    #[test]
    fn a_link_line_keeps_its_order_and_loses_the_other_runtime() {
        let parsed = parse(Driver::Cxx, "a.c -lgomp -foffload=nvptx-none -l m b.o -oapp");
        let flag = |text: &str| Item::Flag(text.into());
        let source = Item::Source("a.c".into(), Language::Cxx);
        assert_eq!(parsed.items, [source, flag("-l"), flag("m"), Item::File("b.o".into())]);
        assert_eq!((parsed.mode, parsed.flags.len()), (Mode::Link, 0));
    }
}
