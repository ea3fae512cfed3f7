use rex_cubin::simulation::RACES_VARIABLE;

use crate::support::launch;

#[test]
fn a_missing_barrier_is_a_race() {
    launch("with_barrier", 3, 64).gives([63, 62, 61, 60]);
    launch("without_barrier", 1, 64).races("data race", &["tile write", "tile read"]);
}

#[test]
fn outside_race_mode_a_missing_barrier_gives_garbage() {
    let results = launch("without_barrier", 1, 64).env(RACES_VARIABLE, 0).results();
    assert_ne!(results, [63, 62, 61, 60]);
}

#[test]
fn syncwarp_orders_memory_and_a_shuffle_does_not() {
    launch("with_syncwarp", 1, 32).gives([1, 0, 3, 2]);
    launch("without_syncwarp", 1, 32).races("data race", &["lane write", "lane read"]);
}

#[test]
fn a_lost_update_is_a_race() {
    launch("atomic_update", 10, 100).gives([1000, 999, -2000, 3000]);
    launch("lost_update", 1, 2).races("data race", &["lost update"]);
    launch("lost_update", 2, 1).races("data race", &["lost update"]);
}

#[test]
fn block_atomics_race_across_blocks() {
    launch("block_atomic", 1, 64).gives([64, 0, 0, 0]);
    launch("block_atomic", 2, 64).races("data race", &["block atomic"]);
}

#[test]
fn stores_of_one_value_are_allowed() {
    launch("same_value", 4, 64).gives([7, 0x101, 0, 0]);
    launch("different_values", 1, 2).races("data race", &["different values"]);
}

#[test]
fn neighbouring_bytes_do_not_conflict() {
    launch("neighbouring_bytes", 4, 64).gives([1; 4]);
}

#[test]
fn a_lock_orders_memory_only_with_fences() {
    launch("fenced_lock", 8, 1024).gives([8192, 0, 0, 0]);
    launch("unfenced_lock", 1, 2).races("data race", &["locked"]);
    launch("separate_locks", 2, 8).races("data race", &["locked"]);
}

#[test]
fn order_passes_along_a_chain_of_flags() {
    launch("relay", 1, 40).gives([42, 42, 0, 0]);
}

#[test]
fn the_last_block_sees_what_was_fenced() {
    launch("fenced_ticket", 1000, 32).gives([499_500, 1000, 0, 0]);
    launch("unfenced_ticket", 9, 32).races("data race", &["partial write", "partial read"]);
}

#[test]
fn read_only_loads_need_unwritten_memory() {
    launch("read_only", 1, 4).gives([5; 4]);
    launch("read_only_written", 1, 1).races("loads as read-only", &["ldg", "ldg write"]);
}

#[test]
fn swapping_a_word_accesses_only_the_bytes_that_change() {
    launch("byte_atomics", 1, 20).gives([5, 0, 20, 0]);
    launch("byte_atomics", 1, 32).stops("offset 3 of the shared variable `counts`", &["byte"]);
}
