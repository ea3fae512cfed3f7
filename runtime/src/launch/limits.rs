//! The limits on teams and threads that the environment sets, or the routines that stand for it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::engine::target::Target;
use crate::host::openmp;
use crate::interface::c::count;
use crate::launch::geometry::{Limits, Request};
use crate::program::image::{Kernel, traits};

const TEAMS: &str = "OMP_NUM_TEAMS";
const TEAM_THREADS: &str = "OMP_TEAMS_THREAD_LIMIT";
const THREADS: &str = "OMP_THREAD_LIMIT";

/// The variables that the host's library does not hand on: `OMP_THREAD_LIMIT`, and the forms of all three that
/// end in `_DEV_n`, `_DEV` or `_ALL`.
static SETTINGS: LazyLock<BTreeMap<String, u64>> = LazyLock::new(|| {
    let setting = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let name = name.into_string().ok()?;
        let is_ours = [TEAMS, TEAM_THREADS, THREADS].iter().any(|stem| name.starts_with(stem));
        let value = count(value.to_str().filter(|_| is_ours)?.trim().parse().ok()?)?;
        (name != TEAMS && name != TEAM_THREADS).then_some((name, value))
    };
    std::env::vars_os().filter_map(setting).collect()
});

/// The device's value of `nteams-var`, `teams-thread-limit-var` and `thread-limit-var`.
#[inline(always)]
fn control_variables(target: Target) -> [Option<u64>; 3] {
    let [teams, threads] = openmp::team_limits();
    let on_host = [count(teams.into()), count(threads.into()), None];
    if SETTINGS.is_empty() { on_host } else { for_device(target.number, on_host) }
}

/// A variable for devices comes before the host's value, and that before one for all.
#[cold]
fn for_device(device: i32, on_host: [Option<u64>; 3]) -> [Option<u64>; 3] {
    std::array::from_fn(|which| {
        let stem = [TEAMS, TEAM_THREADS, THREADS][which];
        let get = |suffix: &str| SETTINGS.get(&format!("{stem}{suffix}")).copied();
        get(&format!("_DEV_{device}"))
            .or(get("_DEV"))
            .or(on_host[which])
            .or(get(""))
            .or(get("_ALL"))
    })
}

/// Completes what the program's clauses leave open. A clause comes before a control variable.
#[inline(always)]
pub fn apply(target: Target, kernel: &Kernel, request: &mut Request) -> Limits {
    let [teams, team_threads, threads] = control_variables(target);
    let threads = threads.filter(|_| request.thread_limit.is_none());
    let mut limits = Limits { block_threads: threads, ..Limits::default() };
    if request.is_alone {
        (request.teams, request.threads) = (Some(1), Some(1));
        return Limits { grid_threads: Some(1), ..limits };
    }
    if kernel.has(traits::ONE_THREAD) {
        request.threads = Some(1);
    }
    if kernel.has(traits::ONE_TEAM) {
        request.teams = Some(1);
        return limits;
    }
    request.thread_limit = request.thread_limit.or(team_threads);
    let teams = teams.filter(|_| request.teams.is_none());
    if kernel.has(traits::THREADS_ARE_TEAMS) {
        // One team runs its iterations in order. A clause that asks for more counts blocks.
        limits.grid_threads = teams.or(request.teams.filter(|&teams| teams == 1));
        return limits;
    }
    limits.teams = teams;
    if kernel.has(traits::GRID_IS_TEAM) {
        limits.grid_threads =
            [request.threads, request.thread_limit, threads].into_iter().flatten().min();
    }
    limits
}
