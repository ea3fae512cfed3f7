//! The options of `rex bench` and `rex measure`, and the `[bench]` table.

use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;
use toml::Spanned;

use super::record::Compiler;
use crate::commands::verify;

#[derive(Debug, Args)]
#[group(id = "bench")]
pub struct Options {
    /// Only build, into a folder that `rex measure` can time on another machine
    #[arg(long, conflicts_with_all = ["repeats", "timeout"])]
    pub prepare: bool,
    #[command(flatten)]
    pub runs: Runs,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
    #[command(flatten)]
    pub comparison: verify::Comparison,
}

#[derive(Debug, Args)]
pub struct MeasureOptions {
    /// What `rex bench --prepare` made
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Write the results here [default: DIR]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Start every program with this command, instead of the one that was prepared
    #[arg(long, value_name = "COMMAND")]
    pub launcher: Option<String>,
    #[command(flatten)]
    pub runs: Runs,
    /// The programs' arguments, instead of those that were prepared
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Runs {
    /// How many times each variant is timed
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..))]
    pub repeats: u16,
    /// A run that takes longer fails
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Leave out this compiler; may be repeated
    #[arg(long, value_name = "COMPILER", value_delimiter = ',')]
    pub skip: Vec<Compiler>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    pub clang: Option<PathBuf>,
    pub clang_flags: Vec<String>,
    pub gfortran: Option<PathBuf>,
    pub gfortran_flags: Vec<String>,
    pub gcc: Option<PathBuf>,
    pub gcc_flags: Vec<String>,
    #[serde(rename = "compare")]
    pub comparisons: Vec<Versions>,
}

/// Versions of one program, which must all give the same results.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Versions {
    /// With none, the table is about each program that no other table names.
    pub programs: Vec<Spanned<String>>,
    /// The files, and folders of `.cu` files, of a hand-written version.
    pub cuda: Vec<PathBuf>,
    pub cuda_flags: Vec<String>,
    /// For timed runs only: they may ask for more work than the simulator can do.
    pub arguments: Vec<String>,
}

impl Table {
    /// The table that names this program, by its index.
    pub fn naming(&self, program: &str) -> Option<usize> {
        let names = |it: &Versions| it.programs.iter().any(|name| name.get_ref() == program);
        self.comparisons.iter().position(names)
    }

    pub fn versions_of(&self, program: &str) -> Option<&Versions> {
        let general = || self.comparisons.iter().position(|it| it.programs.is_empty());
        self.comparisons.get(self.naming(program).or_else(general)?)
    }
}
