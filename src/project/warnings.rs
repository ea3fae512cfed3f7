//! Which warnings are allowed or denied, and where. See `docs/warnings.md`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use rex_ir::directives::nearest;
use rex_ir::{Code, Warning};
use serde::Deserialize;

use super::Config;
use super::config::Globs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Allow,
    Warn,
    Deny,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
enum Selector {
    All,
    Code(Code),
    One(Warning),
}

impl Selector {
    fn known() -> impl Iterator<Item = (&'static str, Self)> {
        let both =
            |it: &Warning| [(it.name(), Self::One(*it)), (it.code().name(), Self::Code(it.code()))];
        Warning::ALL.iter().flat_map(both).chain([("all", Self::All)])
    }

    /// How closely it names a warning, if it does.
    fn closeness(self, warning: Warning) -> Option<u8> {
        match self {
            Self::All => Some(0),
            Self::Code(code) => (code == warning.code()).then_some(1),
            Self::One(one) => (one == warning).then_some(2),
        }
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if let Some((_, selector)) = Self::known().find(|it| it.0 == name) {
            return Ok(selector);
        }
        let names = || Self::known().map(|it| it.0);
        let by_part = || names().find(|it| name.len() > 3 && it.contains(&name));
        Err(match nearest(&name, names()).or_else(by_part) {
            Some(near) => format!("no warning is named `{name}`; did you mean `{near}`?"),
            None => {
                let names = Vec::from_iter(Warning::ALL.iter().map(|it| it.name())).join(", ");
                format!("no warning is named `{name}`; the names are {names}")
            }
        })
    }
}

/// `[warnings]` of `rex.toml`, and `warnings` of an override.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    allow: Vec<Selector>,
    warn: Vec<Selector>,
    deny: Vec<Selector>,
}

/// The same on a command line.
#[derive(Clone, Debug, Default, Args)]
#[group(skip)]
pub struct Options {
    /// Do not show these warnings, or those in a file or folder; a code or `all` names several
    #[arg(long, value_name = REQUEST)]
    allow: Vec<Request>,
    /// Show them as warnings, whatever rex.toml says
    #[arg(long, value_name = REQUEST)]
    warn: Vec<Request>,
    /// Make them errors
    #[arg(long, value_name = REQUEST)]
    deny: Vec<Request>,
}

const REQUEST: &str = "NAMES[:PATH]";

impl Options {
    pub fn add(&mut self, level: Level, request: &str) -> Result<(), String> {
        let requests = match level {
            Level::Allow => &mut self.allow,
            Level::Warn => &mut self.warn,
            Level::Deny => &mut self.deny,
        };
        request.parse().map(|request| requests.push(request))
    }
}

#[derive(Clone, Debug)]
struct Request {
    names: Vec<Selector>,
    /// The start of its path that leads out of a folder, and the pattern that follows.
    files: Option<(PathBuf, Globs)>,
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (names, path) = text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1)));
        let files = |path: &str| {
            let (start, pattern) = path.split_at(path.len() - strip_start(path).len());
            let pattern = if pattern.is_empty() { "*" } else { pattern };
            let globs = Globs::try_from(vec![pattern.to_owned()]).map_err(|it| it.to_string())?;
            Ok::<_, String>((start.into(), globs))
        };
        Ok(Self {
            names: names.split(',').map(|it| it.to_owned().try_into()).collect::<Result<_, _>>()?,
            files: path.map(files).transpose()?,
        })
    }
}

/// Without the `/`, `./` and `../` that it starts with.
fn strip_start(mut path: &str) -> &str {
    while let Some(rest) = ["/", "./", "../"].iter().find_map(|it| path.strip_prefix(it)) {
        path = rest;
    }
    if matches!(path, "." | "..") { "" } else { path }
}

#[derive(Debug)]
struct Rule {
    level: Level,
    names: Vec<Selector>,
    /// Patterns, and the folder that they start from.
    files: Option<(PathBuf, Globs)>,
}

#[derive(Debug, Default)]
pub struct Warnings(Vec<Rule>);

impl Warnings {
    /// Patterns start at `root`. Those of the options may also start `here`.
    pub fn new(config: &Config, root: &Path, options: &Options, here: &Path) -> Self {
        const LEVELS: [Level; 3] = [Level::Allow, Level::Warn, Level::Deny];
        let mut rules = Vec::new();
        let overrides = config.overrides.iter().map(|it| (&it.warnings, Some(&it.files)));
        for (table, files) in [(&config.warnings, None)].into_iter().chain(overrides) {
            for (level, names) in LEVELS.into_iter().zip([&table.allow, &table.warn, &table.deny]) {
                let files = files.map(|globs| (root.to_owned(), globs.clone()));
                rules.push(Rule { level, names: names.clone(), files });
            }
        }
        let requests = LEVELS.into_iter().zip([&options.allow, &options.warn, &options.deny]);
        for (level, requests) in requests {
            for Request { names, files } in requests {
                rules.extend([root, here].map(|folder| {
                    let from = |start| super::loader::normalize(&folder.join(start));
                    let files = files.as_ref().map(|(start, globs)| (from(start), globs.clone()));
                    Rule { level, names: names.clone(), files }
                }));
            }
        }
        Self(rules)
    }

    /// A rule for some files beats one for all, then the closer name wins, and then the later rule.
    pub fn level(&self, warning: Warning, file: &Path) -> Level {
        let rank = |rule: &Rule| {
            let closeness = rule.names.iter().filter_map(|it| it.closeness(warning)).max()?;
            let covers = |(folder, globs): &(PathBuf, Globs)| {
                file.strip_prefix(folder).is_ok_and(|it| globs.covers(it))
            };
            rule.files.as_ref().is_none_or(covers).then_some((rule.files.is_some(), closeness))
        };
        let ranked = self.0.iter().filter_map(|rule| Some((rank(rule)?, rule.level)));
        ranked.max_by_key(|it| it.0).map_or(Level::Warn, |it| it.1)
    }
}

#[cfg(test)]
mod tests {
    use super::Level::*;
    use super::*;

    fn level(config: &str, flags: &[(Level, &str)], file: &str) -> Level {
        let mut options = Options::default();
        flags.iter().for_each(|(level, text)| options.add(*level, text).unwrap());
        let config = toml::from_str(config).unwrap();
        let warnings = Warnings::new(&config, "/tree".as_ref(), &options, "/tree/build".as_ref());
        warnings.level(Warning::OneTeam, &Path::new("/tree").join(file))
    }

    #[test]
    fn the_most_particular_rule_wins_and_then_the_flag() {
        let config = "warnings = { deny = ['all'], allow = ['one-team'] }\n\
                      [[override]]\nfiles = ['hot']\nwarnings.deny = ['slow']";
        assert_eq!(level("", &[(Deny, "trap,one-thread")], "a.c"), Warn);
        assert_eq!(level(config, &[(Deny, "all")], "a.c"), Allow);
        assert_eq!(level(config, &[(Warn, "one-team")], "a.c"), Warn);
        assert_eq!(level(config, &[(Allow, "one-team")], "hot/a.c"), Deny);
        assert_eq!(level(config, &[(Allow, "slow:hot/a.*")], "hot/a.c"), Allow);
    }

    #[test]
    fn a_flag_names_files_from_the_root_or_from_here() {
        for path in ["old", "./old/", "../old", "/tree/old", "**/*.c", "..", "{old,new}/a.c"] {
            assert_eq!(level("", &[(Deny, &format!("all:{path}"))], "old/a.c"), Deny, "{path}");
        }
        assert_eq!(level("", &[(Deny, "all:old")], "older/a.c"), Warn);
    }

    #[test]
    fn an_unknown_name_gets_the_near_one() {
        let fault = |name: &str| name.parse::<Request>().unwrap_err();
        assert!(fault("lost_results").ends_with("did you mean `lost-result`?"));
        assert!(fault("slow,scattered:src").ends_with("did you mean `scattered-access`?"));
        assert!(fault("unsupported").contains("one-team, one-thread"));
    }

    #[test]
    fn the_manual_has_each_warning_under_its_code() {
        let manual = include_str!("../../docs/warnings.md");
        for warning in Warning::ALL {
            let row = format!("| `{}` | `{}` |", warning.name(), warning.code().name());
            assert!(manual.contains(&row), "docs/warnings.md lacks {row}");
        }
    }
}
