//! The environment variables.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use rex_cubin::simulation as names;

use crate::fault;

pub const MAX_DEVICES: usize = 16;

pub struct Settings {
    pub path: Vec<PathBuf>,
    pub seed: u64,
    pub races: bool,
    pub devices: usize,
    pub architecture: u32,
    pub counters: Option<PathBuf>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    path: env::var_os(names::PATH_VARIABLE)
        .map_or_else(Vec::new, |path| env::split_paths(&path).collect()),
    seed: read(names::SEED_VARIABLE, "a number", |text| text.parse().ok()).unwrap_or(0),
    races: read(names::RACES_VARIABLE, "0 or 1", |text| match text {
        "0" => Some(false),
        "1" => Some(true),
        _ => None,
    })
    .unwrap_or(false),
    devices: read(names::DEVICES_VARIABLE, &format!("a number up to {MAX_DEVICES}"), |text| {
        text.parse().ok().filter(|&count| count <= MAX_DEVICES)
    })
    .unwrap_or(1),
    architecture: read(names::ARCH_VARIABLE, "an architecture such as sm_90", |text| {
        text.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
    })
    .unwrap_or(90),
    counters: env::var_os(names::COUNTERS_VARIABLE).map(PathBuf::from),
});

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = value.to_str().and_then(parse);
    parsed.or_else(|| fault::stop(format_args!("{name} is {value:?}, but must be {expected}")))
}
