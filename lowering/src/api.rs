//! The routines of OpenMP and OpenACC that device code can call.

/// Routines whose answer depends on the current team.
const TEAM: &[&str] = &[
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_max_threads",
    "omp_set_num_threads",
    "omp_in_parallel",
    "omp_get_level",
    "omp_get_active_level",
    "omp_get_ancestor_thread_num",
    "omp_get_team_size",
];

/// Routines whose answer depends on the shape of the launch.
const LEAGUE: &[&str] =
    &["omp_get_team_num", "omp_get_num_teams", "omp_get_thread_limit", "omp_get_num_procs"];

pub const DEVICE_NUMBER: &str = "omp_get_device_num";

const OTHER: &[&str] = &[
    DEVICE_NUMBER,
    "omp_is_initial_device",
    "acc_on_device",
    "omp_get_dynamic",
    "omp_set_dynamic",
    "omp_get_nested",
    "omp_get_cancellation",
    "omp_get_proc_bind",
    "omp_get_max_active_levels",
    "omp_get_supported_active_levels",
    "omp_get_max_task_priority",
    "omp_init_lock",
    "omp_destroy_lock",
    "omp_set_lock",
    "omp_unset_lock",
    "omp_test_lock",
    "omp_free",
];

pub fn needs_team(name: &str) -> bool {
    TEAM.contains(&name)
}

pub fn observes_geometry(name: &str) -> bool {
    needs_team(name) || LEAGUE.contains(&name)
}

pub fn is_supported(name: &str) -> bool {
    observes_geometry(name) || allocates(name) || OTHER.contains(&name)
}

/// Routines that keep the size of the next team in the block's shared state.
pub fn uses_requested_threads(name: &str) -> bool {
    matches!(name, "omp_set_num_threads" | "omp_get_max_threads")
}

pub fn is_lock_routine(name: &str) -> bool {
    name.ends_with("_lock")
}

pub fn allocates(name: &str) -> bool {
    matches!(name, "omp_alloc" | "omp_calloc" | "omp_aligned_alloc" | "omp_aligned_calloc")
}
