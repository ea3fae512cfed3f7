//! The environment variables.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rex_cubin::simulation as names;

use crate::fault;

pub const MAX_DEVICES: usize = 16;

pub struct Settings {
    pub path: Vec<PathBuf>,
    pub seed: u64,
    pub races: bool,
    host_memory: bool,
    full_grids: bool,
    pub devices: usize,
    pub architecture: u32,
    pub counters: Option<PathBuf>,
    pub profile: Option<PathBuf>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    path: env::var_os(names::PATH_VARIABLE)
        .map_or_else(Vec::new, |path| env::split_paths(&path).collect()),
    seed: read(names::SEED_VARIABLE, "a number", |text| text.parse().ok()).unwrap_or(0),
    races: switch(names::RACES_VARIABLE).unwrap_or(false),
    host_memory: switch(names::HOST_MEMORY_VARIABLE).unwrap_or(true),
    full_grids: switch(names::FULL_GRIDS_VARIABLE).unwrap_or(false),
    devices: read(names::DEVICES_VARIABLE, &format!("a number up to {MAX_DEVICES}"), |text| {
        text.parse().ok().filter(|&count| count <= MAX_DEVICES)
    })
    .unwrap_or(1),
    architecture: read(names::ARCH_VARIABLE, "an architecture such as sm_90", |text| {
        text.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
    })
    .unwrap_or(90),
    counters: env::var_os(names::COUNTERS_VARIABLE).map(PathBuf::from),
    // The program may change its directory before it exits.
    profile: env::var_os(rex_profile::DIRECTORY_VARIABLE)
        .and_then(|directory| std::path::absolute(directory).ok()),
});

static HOST_MEMORY_PROMISED: AtomicBool = AtomicBool::new(false);

/// Answers a program that asks whether kernels can reach host memory. Only one that has asked may
/// rely on it, so in any other such an access stays an error.
pub fn promise_host_memory() -> bool {
    HOST_MEMORY_PROMISED.store(SETTINGS.host_memory, Ordering::Relaxed);
    SETTINGS.host_memory
}

pub fn host_memory_is_promised() -> bool {
    HOST_MEMORY_PROMISED.load(Ordering::Relaxed)
}

/// Tells rex's runtime how many iterations of a reduction make a thread worth starting, or 0 for as
/// many threads as an H100 holds. Here each thread waits a dozen times to combine its part.
#[unsafe(no_mangle)]
extern "C" fn rex_sim_iterations_per_thread() -> u64 {
    if SETTINGS.full_grids || SETTINGS.profile.is_some() { 0 } else { 64 }
}

fn switch(name: &str) -> Option<bool> {
    read(name, "0 or 1", |text| match text {
        "0" => Some(false),
        "1" => Some(true),
        _ => None,
    })
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = value.to_str().and_then(parse);
    parsed.or_else(|| fault::stop(format_args!("{name} is {value:?}, but must be {expected}")))
}
