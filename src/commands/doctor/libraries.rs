//! The shared libraries that a program would load.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use rex_cubin::Release;

use super::Finding;
use crate::terminal::Terminal;
use crate::toolchain::process;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    pub name: String,
    /// `None` if the loader cannot find it.
    pub path: Option<PathBuf>,
}

/// In the order in which they are searched for symbols. `None` if the loader does not say.
pub fn loaded_by(program: &Path, terminal: Terminal) -> Option<Vec<Library>> {
    let mut command = Command::new("ldd");
    command.arg(std::path::absolute(program).ok()?).env("LC_ALL", "C");
    let output = process::capture(&mut command, terminal).ok()?;
    output.status.success().then(|| parse(&String::from_utf8_lossy(&output.stdout)))
}

fn parse(listing: &str) -> Vec<Library> {
    let library = |line: &str| {
        let found = line.rsplit_once(" (0x").map(|(found, _)| found.trim());
        let text = found.unwrap_or(line.trim());
        // A library that was linked by its path has no arrow.
        let (name, path) = text.split_once(" => ").unwrap_or((text, text));
        let name = Path::new(name).file_name()?.display().to_string();
        Some(Library { name, path: found.map(|_| path.into()) })
    };
    listing.lines().filter_map(library).collect()
}

/// The latest release of CUDA that the driver supports, if a program would find one.
pub fn driver_release() -> Option<Release> {
    // SAFETY: it is NVIDIA's library or the simulator, and the function has the type that `cuda.h`
    // gives it. The library stays loaded.
    unsafe {
        let open = |name| libloading::Library::new(name).ok();
        let driver =
            Box::leak(Box::new(["libcuda.so", "libcuda.so.1"].into_iter().find_map(open)?));
        let ask =
            driver.get::<unsafe extern "C" fn(*mut u32) -> i32>(b"cuDriverGetVersion").ok()?;
        let mut number = 0;
        (ask(&raw mut number) == 0).then(|| Release::of_driver(number))
    }
}

/// libomptarget opens the driver as `libcuda.so`, which some installations leave out.
pub fn missing_driver(terminal: Terminal) -> Option<Finding> {
    let cache = process::capture(Command::new("/sbin/ldconfig").arg("-p"), terminal).ok()?.stdout;
    let cache = String::from_utf8_lossy(&cache);
    let cached = cache.lines().filter_map(|line| Path::new(line.split_once(" => ")?.1).parent());
    let named = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&named).chain(cached.map(Path::to_owned)).collect();
    let find = |name| folders.iter().map(|folder| folder.join(name)).find(|path| path.exists());
    if find("libcuda.so").is_some() {
        return None;
    }
    let help = match find("libcuda.so.1") {
        Some(driver) => {
            format!("put a link of that name to `{}` on LD_LIBRARY_PATH", driver.display())
        }
        None => "install the NVIDIA driver, or put its folder on LD_LIBRARY_PATH".into(),
    };
    Some(Finding::failed("libomptarget cannot open the CUDA driver as libcuda.so").help(help))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_line_is_understood() {
        let listing = "\tlibomp.so.5 => /a b/libomp.so.5 (0x7f00)\n\tlibx.so => not found\n\
                       \t/lib64/ld.so.2 (0x7f10)\n";
        let library = |name: &str, path: Option<&str>| Library {
            name: name.into(),
            path: path.map(PathBuf::from),
        };
        let expected = [
            library("libomp.so.5", Some("/a b/libomp.so.5")),
            library("libx.so", None),
            library("ld.so.2", Some("/lib64/ld.so.2")),
        ];
        assert_eq!(parse(listing), expected);
    }
}
