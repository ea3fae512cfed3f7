use rex_cubin::simulation::RACES_VARIABLE;

use crate::support::launch;

#[test]
fn a_divergent_barrier_is_caught_through_calls() {
    launch("divergent_barrier", 1, 64)
        .stops("different barriers", &["odd barrier", "even barrier"]);
}

#[test]
fn barriers_vote_and_do_not_wait_for_exited_threads() {
    launch("legal_barriers", 1, 100).gives([7, 0, 1, 9]);
}

#[test]
fn an_absent_lane_gives_garbage() {
    assert_eq!(launch("guarded_sum", 1, 21).results()[0], 210);
    assert_eq!(launch("unguarded_sum", 1, 32).results()[0], 496);
    assert_ne!(launch("unguarded_sum", 1, 21).results()[0], 210);
}

#[test]
fn votes_and_shuffles_exchange_values() {
    launch("votes", 1, 32).gives([0x0202_0202, 0, 7, 9]);
}

#[test]
fn a_lane_must_be_in_its_mask() {
    launch("unnamed_lane", 1, 16).gives([1; 4]);
    launch("unnamed_lane", 1, 17).stops("lane 16 is not named", &["unnamed"]);
}

#[test]
fn a_named_lane_must_arrive() {
    launch("missing_lane", 1, 16).gives([1; 4]);
    launch("missing_lane", 1, 32).stops("waiting for lanes 0xffffffff", &["missing", "elsewhere"]);
}

#[test]
fn polling_between_plain_writes_is_no_deadlock() {
    let launch = launch("busy_poller", 1, 1).env(RACES_VARIABLE, 0);
    assert_eq!(launch.results()[0], 16_999_999);
}

#[test]
fn a_lock_that_is_never_released_is_a_deadlock() {
    launch("held_lock", 1, 2).stops("deadlock", &["held"]);
}
