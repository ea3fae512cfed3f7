//! The host compilers.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, IoContext, Result};
use crate::terminal::Terminal;
use crate::toolchain::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gnu,
    Llvm,
}

#[derive(Clone, Debug)]
pub struct Compiler {
    pub path: PathBuf,
    pub family: Family,
    /// The major release, if it is gfortran.
    pub gfortran: Option<u32>,
}

impl Compiler {
    /// The C or C++ compiler: the one named, else that of `CC` or `CXX`, else the system's.
    pub fn c(named: Option<&Path>, cxx: bool, base: &Path) -> Result<Self> {
        let (language, table) = if cxx { ("C++", "cxx") } else { ("C", "c") };
        let help = format!("install GCC or clang, or name one as `{table}.compiler` in rex.toml");
        let mut build = cc::Build::new();
        build.target(env!("REX_TARGET")).host(env!("REX_TARGET")).opt_level(0).cpp(cxx);
        build.no_default_flags(true).cargo_metadata(false).cargo_warnings(false);
        build.emit_rerun_if_env_changed(false).out_dir(std::env::temp_dir());
        if let Some(named) = named {
            build.compiler(find(named, language, base).map_err(|error| error.help(&help))?);
        }
        let tool = build.try_get_compiler().map_err(|error| {
            Error::setup(format!("cannot find a {language} compiler: {error}")).help(&help)
        })?;
        let path = find(tool.path(), language, base).map_err(|error| error.help(&help))?;
        Ok(Self {
            path,
            family: if tool.is_like_clang() { Family::Llvm } else { Family::Gnu },
            gfortran: None,
        })
    }

    /// The Fortran compiler: the one named, else that of `FC`, else gfortran.
    pub fn fortran(named: Option<&Path>, base: &Path, terminal: Terminal) -> Result<Self> {
        let help = "install gfortran or flang, or name one as `fortran.compiler` in rex.toml";
        let from_environment = super::variable("FC");
        let name = named.or(from_environment.as_deref()).unwrap_or(Path::new("gfortran"));
        let path = find(name, "Fortran", base).map_err(|error| error.help(help))?;
        let version = process::capture(Command::new(&path).arg("--version"), terminal)?.stdout;
        let version = String::from_utf8_lossy(&version);
        let family = if version.contains("GNU Fortran") {
            Family::Gnu
        } else if version.contains("flang") && !version.contains("clang version") {
            Family::Llvm
        } else {
            let message = format!("rex does not know how `{}` lays out data", path.display());
            return Err(Error::setup(message).help(help));
        };
        // As in `GNU Fortran (Debian 12.2.0-14) 12.2.0`.
        let release = || version.split_once(") ")?.1.split('.').next()?.parse().ok();
        Ok(Self { path, family, gfortran: release().filter(|_| family == Family::Gnu) })
    }

    /// The macros that a Fortran compiler defines by itself under `flags`, as `NAME=VALUE`.
    pub fn predefined(&self, flags: &[String], terminal: Terminal) -> Result<Vec<String>> {
        const PER_USE: [&str; 6] =
            ["__FILE__", "__LINE__", "__COUNTER__", "__DATE__", "__TIME__", "__TIMESTAMP__"];
        // flang reads only regular files.
        let empty = tempfile::Builder::new().suffix(".F90").tempfile();
        let empty = empty.context("write in", &std::env::temp_dir())?;
        let mut command = self.command();
        command.args(["-O2", "-fopenmp"]).args(flags).args(["-cpp", "-E", "-dM"]).arg(empty.path());
        let output = process::capture(&mut command, terminal)?;
        if !output.status.success() {
            let reason = String::from_utf8_lossy(&output.stderr);
            let reason = reason.replace(&*empty.path().to_string_lossy(), "<empty file>");
            return Err(Error::setup(format!("cannot preprocess Fortran: {}", reason.trim())));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let macros = text.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        let macros = macros.filter(|(name, _)| !PER_USE.contains(name));
        Ok(macros.map(|(name, value)| format!("{name}={value}")).collect())
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }
}

/// Links are not followed: an MPI wrapper knows its language by the name that it is called by.
pub fn find(name: &Path, language: &str, base: &Path) -> Result<PathBuf> {
    which::which_in(name, std::env::var_os("PATH"), base).map_err(|_| {
        Error::setup(format!("cannot find the {language} compiler `{}`", name.display()))
    })
}
