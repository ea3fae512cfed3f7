//! What rex needs to know about the flags of a host compiler.

use std::path::{Path, PathBuf};

use rex_fortran::Kinds;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::config::Config;
use super::{Dialect, Offloading};
use crate::error::{Error, Result};

/// Flags, by their start, under which the host would read the source, lay out data or compute
/// otherwise than the kernels do. [`Kinds`] knows more.
const CHANGES_MEANING: [&str; 14] = [
    "-mlong-double-",
    "-mms-bitfields",
    "-fshort-wchar",
    "-fsingle-precision-constant",
    "-fsso-struct",
    "-funsigned-bitfields",
    "-funsigned-char",
    "-fno-signed-char",
    "-fbackslash",
    "-fd-lines-as-code",
    "-ff2c",
    "-finit-local-zero",
    "-finit-real=zero",
    "-fno-align-commons",
];

/// Flags, by their start, that bring in another OpenMP runtime or the compiler's own offloading.
const OTHER_RUNTIME: [&str; 6] = [
    "-lgomp",
    "-fopenmp=libgomp",
    "-fopenmp-targets",
    "--offload-arch",
    "-foffload",
    "-fno-openmp",
];

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum MacroFlag {
    /// `NAME` or `NAME=VALUE`.
    Define(String),
    Undefine(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Flags {
    /// A later one overrides an earlier one.
    pub macros: Vec<MacroFlag>,
    /// Absolute, in the order of search.
    pub include_paths: Vec<PathBuf>,
    pub other: Vec<String>,
    #[serde(default)]
    pub offloading: Offloading,
    /// No flag sets it: it is settled for a whole program, from `offloading` and much else.
    #[serde(default)]
    pub dialect: Dialect,
}

/// Why a flag is refused, and what to do instead.
pub type Objection = (&'static str, &'static str);

/// `fault` makes the error from its message.
pub fn refusal(flag: &str, (reason, help): Objection, fault: impl Fn(String) -> Error) -> Error {
    fault(format!("rex cannot honour `{flag}`: {reason}")).help(help)
}

impl Flags {
    /// Sorts the flags of a table, whose paths start at `base`.
    pub fn parse(config: &Config, flags: &[Spanned<String>], base: &Path) -> Result<Self> {
        let words: Vec<_> = flags.iter().map(|flag| flag.get_ref().clone()).collect();
        Self::parse_words(&words, base, |index, message| config.error(flags[index].span(), message))
    }

    /// `fault` makes an error about the word at an index.
    pub fn parse_words(
        words: &[String],
        base: &Path,
        fault: impl Fn(usize, String) -> Error,
    ) -> Result<Self> {
        let mut parsed = Self::default();
        let mut words = words.iter().enumerate();
        while let Some((index, text)) = words.next() {
            let is_taken = objection(text).map_or_else(|| parsed.offloading.take(text), Err);
            if is_taken.map_err(|it| refusal(text, it, |message| fault(index, message)))? {
                continue;
            }
            let Some((option @ ("-D" | "-U" | "-I" | "-L"), attached)) = text.split_at_checked(2)
            else {
                parsed.other.push(text.clone());
                continue;
            };
            let value = match attached {
                "" => words.next().map(|(_, word)| word.as_str()),
                _ => Some(attached),
            };
            let value = value.ok_or_else(|| fault(index, format!("`{text}` needs a value")))?;
            match option {
                "-D" => parsed.macros.push(MacroFlag::Define(value.into())),
                "-U" => parsed.macros.push(MacroFlag::Undefine(value.into())),
                "-I" => parsed.include_paths.push(folder(base, value.as_ref())),
                _ => parsed.other.push(format!("-L{}", base.join(value).display())),
            }
        }
        Ok(parsed)
    }

    /// Adds flags as if they followed these on a command line.
    pub fn extend(&mut self, later: Self) {
        self.macros.extend(later.macros);
        self.include_paths.extend(later.include_paths);
        self.other.extend(later.other);
        self.offloading.extend(&later.offloading);
    }

    /// Adds settings that take precedence over those so far.
    pub fn override_with(&mut self, defines: &[String], include_paths: &[PathBuf], base: &Path) {
        for define in defines {
            let name = |text: &str| text.split('=').next().map(str::to_owned);
            self.macros.retain(
                |flag| !matches!(flag, MacroFlag::Define(earlier) if name(earlier) == name(define)),
            );
            self.macros.push(MacroFlag::Define(define.clone()));
        }
        self.include_paths.splice(0..0, include_paths.iter().map(|path| folder(base, path)));
    }

    /// Removes the flags that say where Fortran module files go, and gives their folders.
    pub fn forget_module_folder(&mut self) -> Vec<String> {
        let (mut words, mut folders) = (std::mem::take(&mut self.other).into_iter(), Vec::new());
        while let Some(flag) = words.next() {
            match ["-J", "-module-dir"].iter().find_map(|option| flag.strip_prefix(option)) {
                Some("") => folders.extend(words.next()),
                Some(folder) => folders.push(folder.to_owned()),
                None => self.other.push(flag),
            }
        }
        folders
    }

    /// Device code is C++17, unless the last flag that chooses a standard asks for a later C++.
    pub fn device_standard(&self) -> u8 {
        let standard = self.other.iter().rfind(|flag| flag.starts_with("-std="));
        if standard.is_some_and(|flag| flag.contains("++2")) { 20 } else { 17 }
    }

    /// Whether the last flag that chooses an amount of debug information asks for some.
    pub fn debugs(&self) -> bool {
        let mut levels = self.other.iter().filter_map(|flag| flag.strip_prefix("-g"));
        let is_level = |rest: &&str| {
            matches!(
                rest.trim_start_matches("gdb"),
                "" | "0" | "1" | "2" | "3" | "line-tables-only"
            ) || rest.starts_with("dwarf")
        };
        levels.rfind(is_level).is_some_and(|level| !level.ends_with('0'))
    }

    /// All of them, as a compiler takes them.
    pub fn arguments(&self) -> Vec<String> {
        let includes = self.include_paths.iter().map(|path| format!("-I{}", path.display()));
        self.other.iter().cloned().chain(self.macro_arguments()).chain(includes).collect()
    }

    pub fn macro_arguments(&self) -> impl Iterator<Item = String> {
        self.macros.iter().map(|flag| match flag {
            MacroFlag::Define(text) => format!("-D{text}"),
            MacroFlag::Undefine(name) => format!("-U{name}"),
        })
    }
}

/// The real path, so that a folder in the tree is seen to be there.
fn folder(base: &Path, path: &Path) -> PathBuf {
    base.join(path).canonicalize().unwrap_or_else(|_| base.join(path))
}

fn objection(flag: &str) -> Option<Objection> {
    let is_in = |starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));
    if is_in(&CHANGES_MEANING) || Kinds::from_flags([flag]).is_err() {
        Some(("host code and kernels would disagree under it", "say it in the source instead"))
    } else if is_in(&OTHER_RUNTIME) {
        Some(("rex does the offloading, on LLVM's OpenMP runtime", "remove the flag"))
    } else if flag.starts_with('@') {
        Some(("it has to see every flag", "list the file's flags here"))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> Result<Flags> {
        let flags: Vec<_> = words.iter().map(|word| Spanned::new(0..0, word.to_string())).collect();
        Flags::parse(&Config::default(), &flags, Path::new("/base"))
    }

    #[test]
    fn values_may_be_attached_or_apart() {
        let flags = parse(&["-DA=1", "-U", "B", "-I", "inc", "-Llib", "-fopenmp", "-O3"]).unwrap();
        assert_eq!(flags.macro_arguments().collect::<Vec<_>>(), ["-DA=1", "-UB"]);
        assert_eq!(flags.include_paths, [Path::new("/base/inc")]);
        assert_eq!(flags.other, ["-L/base/lib", "-O3"]);
    }

    #[test]
    fn the_last_debug_level_counts() {
        let debugs = |words| parse(words).unwrap().debugs();
        assert!(debugs(&["-g"]) && debugs(&["-g0", "-ggdb3", "-gz"]) && debugs(&["-gdwarf-4"]));
        assert!(!debugs(&["-g", "-g0"]) && !debugs(&["-gcc-toolchain"]));
    }

    #[test]
    fn later_settings_win() {
        let mut flags = parse(&["-DN=1", "-DNN", "-Ia"]).unwrap();
        flags.override_with(&["N=2".into()], &["b".into()], Path::new("/here"));
        assert_eq!(flags.macro_arguments().collect::<Vec<_>>(), ["-DNN", "-DN=2"]);
        assert_eq!(flags.include_paths, [Path::new("/here/b"), Path::new("/base/a")]);
    }

    #[test]
    fn flags_that_change_layout_or_runtime_are_refused() {
        for flag in ["-freal-4-real-8", "-fdefault-real-16", "-fpack-struct=2", "-lgomp", "-D"] {
            assert!(parse(&[flag]).is_err(), "{flag}");
        }
        assert_eq!(parse(&["-fdefault-real-8"]).unwrap().other, ["-fdefault-real-8"]);
    }
}
