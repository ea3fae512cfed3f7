//! The OpenMP library that runs the program's host constructs, whichever that is.

use std::ffi::c_int;
use std::sync::{LazyLock, OnceLock};

use crate::library::{Library, functions};

functions!(Threads {
    set_count = c"omp_set_num_threads": fn(c_int);
    set_active_levels = c"omp_set_max_active_levels": fn(c_int);
    default_device = c"omp_get_default_device": fn() -> c_int;
    set_default_device = c"omp_set_default_device": fn(c_int);
    thread = c"omp_get_thread_num": fn() -> c_int;
    team_size = c"omp_get_num_threads": fn() -> c_int;
    level = c"omp_get_level": fn() -> c_int;
    thread_limit = c"omp_get_thread_limit": fn() -> c_int;
    team = c"omp_get_team_num": fn() -> c_int;
    teams = c"omp_get_num_teams": fn() -> c_int;
    wait_for_tasks = c"GOMP_taskwait": fn();
});

// These came with OpenMP 5.1.
functions!(Teams {
    most = c"omp_get_max_teams": fn() -> c_int;
    thread_limit = c"omp_get_teams_thread_limit": fn() -> c_int;
});

#[inline(always)]
pub fn threads() -> Option<&'static Threads> {
    static THREADS: OnceLock<Option<Threads>> = OnceLock::new();
    THREADS.get_or_init(|| Threads::load(Library::PROGRAM).ok()).as_ref()
}

#[inline(always)]
pub fn default_device() -> c_int {
    /// Under `OMP_TARGET_OFFLOAD=mandatory`, libgomp 13 starts with this if it has no device itself.
    const INVALID: c_int = -4;
    // SAFETY: it only reads a control variable.
    threads()
        .map(|host| unsafe { (host.default_device)() })
        .filter(|&it| it != INVALID)
        .unwrap_or(0)
}

pub fn set_default_device(number: c_int) {
    // SAFETY: it only sets a control variable.
    threads().into_iter().for_each(|host| unsafe { (host.set_default_device)(number) });
}

pub fn is_in_parallel_region() -> bool {
    // SAFETY: it only reads a control variable.
    threads().is_some_and(|host| unsafe { (host.level)() } > 0)
}

/// `nteams-var` and `teams-thread-limit-var`, which are 0 unless they are set.
#[inline(always)]
pub fn team_limits() -> [c_int; 2] {
    static TEAMS: LazyLock<Option<Teams>> = LazyLock::new(|| Teams::load(Library::PROGRAM).ok());
    // SAFETY: these two only read control variables.
    TEAMS.as_ref().map_or([0; 2], |it| unsafe { [(it.most)(), (it.thread_limit)()] })
}
