//! The environment variables.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rex_cubin::Release;
use rex_cubin::simulation as names;

use crate::fault;

pub const MAX_DEVICES: usize = 16;

pub struct Settings {
    pub path: Vec<PathBuf>,
    pub seed: u64,
    pub races: bool,
    host_memory: bool,
    full_grids: bool,
    /// The visible ones, by their ordinals.
    pub devices: Vec<Gpu>,
    pub driver: Release,
    pub counters: Option<PathBuf>,
    pub profile: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Gpu {
    /// Its place among all the machine's devices, visible or not.
    pub slot: usize,
    pub architecture: u32,
    pub is_busy: bool,
}

impl Gpu {
    /// Its number on the PCI bus.
    pub fn bus(self) -> u32 {
        self.slot as u32 + 1
    }
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    path: env::var_os(names::PATH_VARIABLE)
        .map_or_else(Vec::new, |path| env::split_paths(&path).collect()),
    seed: read(names::SEED_VARIABLE, "a number", |text| text.parse().ok()).unwrap_or(0),
    races: switch(names::RACES_VARIABLE).unwrap_or(false),
    host_memory: switch(names::HOST_MEMORY_VARIABLE).unwrap_or(true),
    full_grids: switch(names::FULL_GRIDS_VARIABLE).unwrap_or(false),
    devices: devices(),
    driver: read(names::DRIVER_VARIABLE, "a release such as 12.4", Release::parse)
        .unwrap_or(Release { major: 13, minor: 0 }),
    counters: env::var_os(names::COUNTERS_VARIABLE).map(PathBuf::from),
    // The program may change its directory before it exits.
    profile: env::var_os(rex_profile::DIRECTORY_VARIABLE)
        .and_then(|directory| std::path::absolute(directory).ok()),
});

fn devices() -> Vec<Gpu> {
    let count = read(names::DEVICES_VARIABLE, &format!("a number up to {MAX_DEVICES}"), |text| {
        text.parse().ok().filter(|&count| count <= MAX_DEVICES)
    });
    let architectures = list(names::ARCH_VARIABLE, "architectures such as sm_90", |text| {
        text.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
    });
    let busy = list(names::BUSY_VARIABLE, "numbers of devices", |text| text.parse::<usize>().ok());
    let count = count.or(Some(architectures.len()).filter(|&count| count > 1));
    let gpu = |slot: usize| Gpu {
        slot,
        architecture: *architectures.get(slot).or(architectures.last()).unwrap_or(&90),
        is_busy: busy.contains(&slot),
    };
    // Unless the simulated machine is described, the variable is about the real one.
    match (count, env::var("CUDA_VISIBLE_DEVICES")) {
        (Some(count), Ok(visible)) => visible_slots(&visible, count).into_iter().map(gpu).collect(),
        _ => (0..count.unwrap_or(1)).map(gpu).collect(),
    }
}

/// As for the driver, the list ends at its first word that names no further device.
fn visible_slots(list: &str, count: usize) -> Vec<usize> {
    let mut slots = Vec::new();
    for word in list.split(',') {
        match word.trim().parse() {
            Ok(slot) if slot < count && !slots.contains(&slot) => slots.push(slot),
            _ => break,
        }
    }
    slots
}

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

fn list<T>(name: &str, items: &str, parse: impl Fn(&str) -> Option<T>) -> Vec<T> {
    let expected = format!("up to {MAX_DEVICES} {items}, separated by commas");
    let all = |text: &str| text.split(',').map(&parse).collect::<Option<Vec<_>>>();
    read(name, &expected, |text| all(text).filter(|all| all.len() <= MAX_DEVICES))
        .unwrap_or_default()
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = value.to_str().and_then(parse);
    parsed.or_else(|| fault::stop(format_args!("{name} is {value:?}, but must be {expected}")))
}

#[test]
fn the_visible_devices_end_at_the_first_that_is_not_there() {
    assert_eq!(visible_slots("2, 0,7,1", 3), [2, 0]);
    assert!(visible_slots("", 3).is_empty());
    assert!(visible_slots("-1,0", 3).is_empty());
}
