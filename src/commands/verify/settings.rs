//! The options of `rex verify`, and the `[verify]` table that they override.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use regex::Regex;
use serde::Deserialize;

use super::compare::Rules;
use crate::cli::Launch;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::toolchain::process;

/// Lets through a sum of doubles in another order, and little else.
const DEFAULT_RELATIVE: f64 = 1e-6;

/// How programs are started and compared, here and in `rex bench`.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Comparison")]
pub struct Comparison {
    /// Real numbers agree when they differ by at most this part of the larger [default: 1e-6]
    #[arg(long, value_name = "X", visible_alias = "rtol")]
    relative_tolerance: Option<Tolerance>,
    /// They also agree when they differ by at most this [default: 0]
    #[arg(long, value_name = "X", visible_alias = "atol")]
    absolute_tolerance: Option<Tolerance>,
    /// Leave out the lines that match this regular expression; may be repeated
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<Pattern>,
    /// Also compare this file, which the program writes; may be repeated
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Give each program this file as standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Start each program with this command, such as "mpirun -np 2"
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
}

#[derive(Debug, Default, Args)]
pub struct Options {
    #[command(flatten)]
    comparison: Comparison,
    /// How to build the original [default: serial if gfortran compiles it, else openmp]
    #[arg(long, value_enum, value_name = "HOW")]
    original: Option<Original>,
    /// Also compare with the results in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Save the results in the baseline, if they agree with the original's
    #[arg(long)]
    save_baseline: bool,
}

impl From<Comparison> for Options {
    fn from(comparison: Comparison) -> Self {
        Self { comparison, ..Self::default() }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    relative_tolerance: Option<Tolerance>,
    absolute_tolerance: Option<Tolerance>,
    ignore: Vec<Pattern>,
    files: Vec<PathBuf>,
    arguments: Vec<String>,
    stdin: Option<PathBuf>,
    launcher: Vec<String>,
    original: Option<Original>,
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Original {
    /// With OpenMP on, target regions on the host, and OpenACC's macro if the translation has it
    Openmp,
    /// With all directives off, and their libraries linked
    Serial,
}

#[derive(Debug)]
pub struct Settings {
    pub rules: Rules,
    /// From the current folder, where the programs run.
    pub files: Vec<PathBuf>,
    pub arguments: Vec<OsString>,
    pub stdin: Option<PathBuf>,
    pub launcher: Vec<String>,
    pub original: Option<Original>,
    pub baseline: Option<PathBuf>,
    pub save_baseline: bool,
}

/// The words of `--launcher`, or else the configuration's.
pub fn launcher(option: Option<&str>, project: &Project) -> Result<Vec<String>> {
    option.map_or_else(|| Ok(project.config.verify.launcher.clone()), process::launcher)
}

impl Settings {
    pub fn new(project: &Project, options: &Options, launch: &Launch) -> Result<Self> {
        let (table, comparison) = (&project.config.verify, &options.comparison);
        let path = |given: &Option<PathBuf>, configured: &Option<PathBuf>| {
            given.clone().or_else(|| Some(project.base.join(configured.as_ref()?)))
        };
        let relative = comparison.relative_tolerance.or(table.relative_tolerance);
        let absolute = comparison.absolute_tolerance.or(table.absolute_tolerance);
        let mut files = [&table.files[..], &comparison.files[..]].concat();
        files.sort();
        files.dedup();
        let settings = Self {
            rules: Rules {
                relative: relative.map_or(DEFAULT_RELATIVE, |it| it.0),
                absolute: absolute.map_or(0.0, |it| it.0),
                ignored: table
                    .ignore
                    .iter()
                    .chain(&comparison.ignore)
                    .map(|it| it.0.clone())
                    .collect(),
            },
            files,
            arguments: match launch.arguments.is_empty() {
                true => table.arguments.iter().map(OsString::from).collect(),
                false => launch.arguments.clone(),
            },
            stdin: path(&comparison.stdin, &table.stdin),
            launcher: launcher(comparison.launcher.as_deref(), project)?,
            original: options.original.or(table.original),
            baseline: path(&options.baseline, &table.baseline),
            save_baseline: options.save_baseline,
        };
        if settings.save_baseline && settings.baseline.is_none() {
            return Err(Error::setup("`--save-baseline` needs a file to save in")
                .help("name it with `--baseline`, or as `verify.baseline` in rex.toml"));
        }
        Ok(settings)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Tolerance(f64);

impl TryFrom<f64> for Tolerance {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        let is_valid = value.is_finite() && value >= 0.0;
        is_valid.then_some(Self(value)).ok_or("a tolerance is a number that is not negative")
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Regex::new(text).map(Self)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
