//! Full builds of the corpus's largest C application, each with one job.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::REX;
use crate::timing::{Cost, measure};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/bench/c");

pub fn with_rex(configuration: &str) -> Cost {
    let work = tempfile::tempdir().unwrap();
    fs::write(work.path().join("rex.toml"), configuration).unwrap();
    let flags = ["-q", "-j1", "--arch", "sm_90", "--config", "rex.toml", "--out", "out"];
    measure(work.path(), |time| time.args([REX, "build", SOURCES]).args(flags))
}

/// With the toolkit and the device runtime that `scripts/setup --tests` installs.
pub fn with_clang(flags: &[&str]) -> Cost {
    let home = || env::home_dir().unwrap().join(".local/share");
    let data = env::var_os("XDG_DATA_HOME").map_or_else(home, PathBuf::from).join("rex");
    let libraries = data.join("llvm-19/lib");
    let paths = [
        ("--cuda-path=", data.join("cuda")),
        ("--libomptarget-nvptx-bc-path=", libraries.join("libomptarget-nvptx-sm_90.bc")),
        ("-idirafter", libraries.join("clang/19/include")),
        ("-L", "/usr/lib/llvm-22/lib".into()),
        ("-L", libraries),
    ];
    let files = Path::new(SOURCES).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let sources = files.filter(|path| path.extension().is_some_and(|it| it == "c"));
    let work = tempfile::tempdir().unwrap();
    measure(work.path(), |time| {
        time.args(["clang-19", "-DSCAN_ON_HOST", "-O2", "-fopenmp", "--offload-arch=sm_90"])
            .args(flags);
        time.args(paths.map(|(option, path)| format!("{option}{}", path.display())));
        time.args(sources).args(["-Wno-unknown-cuda-version", "-lm"])
    })
}
