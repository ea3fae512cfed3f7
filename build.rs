//! Builds the runtime and the simulator, and lists the files that the `rex` binary carries.
//!
//! `cargo install` ships only a binary, and stable Cargo cannot depend on a static or dynamic
//! library as an artifact. So a nested Cargo builds them, always optimised.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The folders that are carried whole, and where they are unpacked.
const FOLDERS: [(&str, &str); 3] = [
    ("runtime/include", "include"),
    ("runtime/libraries", "libraries"),
    ("runtime/simulator/include", "simulator/include"),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    let target = env::var("TARGET")?;
    println!("cargo::rustc-env=REX_TARGET={target}");

    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // `OUT_DIR` is `<target>/<profile>/build/<package>/out`. All profiles share one nested build.
    let nested = out.ancestors().nth(4).unwrap_or(&out).join("embedded");
    build(&nested, &target, "rex-runtime", "staticlib")?;
    build(&nested, &target, "rex-simulator", "cdylib")?;

    let built = nested.join(&target).join("embedded");
    let mut assets = vec![
        ("lib/librex_runtime.a".to_owned(), strip(&built, "librex_runtime.a", &out)?),
        ("simulator/libcuda.so".to_owned(), strip(&built, "librex_simulator.so", &out)?),
    ];
    for (folder, name) in FOLDERS {
        if root.join(folder).is_dir() {
            list(&root.join(folder), name, &mut assets)?;
        }
    }
    for (name, text) in rex_abi::files() {
        fs::create_dir_all(out.join(name).parent().unwrap_or(&out))?;
        fs::write(out.join(name), text)?;
        assets.push((format!("include/{name}"), out.join(name)));
    }
    assets.sort();

    let mut hasher = DefaultHasher::new();
    let mut table = String::from("&[\n");
    for (name, path) in &assets {
        (name, fs::read(path)?).hash(&mut hasher);
        writeln!(table, "    ({name:?}, include_bytes!({path:?})),")?;
    }
    println!("cargo::rustc-env=REX_ASSETS_HASH={:016x}", hasher.finish());
    Ok(fs::write(out.join("assets.rs"), table + "]\n")?)
}

fn build(target_dir: &Path, target: &str, package: &str, crate_type: &str) -> Result<()> {
    run(Command::new(env::var("CARGO")?)
        .args(["rustc", "--lib", "--profile", "embedded", "--package", package])
        .args(["--crate-type", crate_type, "--target", target, "--target-dir"])
        .arg(target_dir)
        // Lints and instrumentation of the outer build are not for the programs that users link.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_BUILD_BUILD_DIR"))
}

/// Copies a library without the standard library's debug information and bitcode, which are most
/// of its size and of the time that it takes to link.
fn strip(folder: &Path, name: &str, out: &Path) -> Result<PathBuf> {
    let stripped = out.join(name);
    run(Command::new("objcopy")
        .args(["--strip-debug", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .args([&folder.join(name), &stripped]))?;
    Ok(stripped)
}

fn list(folder: &Path, prefix: &str, assets: &mut Vec<(String, PathBuf)>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            list(&entry.path(), &name, assets)?;
        } else {
            assets.push((name, entry.path()));
        }
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed").into()) }
}
