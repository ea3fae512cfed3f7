//! Work runs as late as it may, so each missing wait is an error or a wrong value.

use std::path::PathBuf;
use std::sync::LazyLock;

use rex_cubin::simulation::{FAULT_STATUS, RACES_VARIABLE};

use crate::support::{KERNELS, build_host, line_in, simulated};

const TEXT: &str = include_str!("programs/streams_host.cpp");
static HOST: LazyLock<PathBuf> = LazyLock::new(|| build_host("streams_host"));

/// The status, the output and the errors.
fn run(arguments: &str, races: &str) -> (Option<i32>, String, String) {
    let output = simulated(&HOST)
        .env(RACES_VARIABLE, races)
        .arg(&*KERNELS)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code(), text(&output.stdout).trim().into(), text(&output.stderr))
}

#[track_caller]
fn prints(arguments: &str, expected: &str) {
    let (status, output, errors) = run(arguments, "0");
    assert_eq!((status, &*output), (Some(0), expected), "{errors}");
}

/// Without its wait the case stops, naming the labelled lines. With it, it prints `right`.
#[track_caller]
fn needs_wait(case: &str, message: &str, labels: &[&str], right: &str) {
    let (status, _, errors) = run(case, "1");
    assert!(status == Some(FAULT_STATUS) && errors.contains(message), "{status:?}: {errors}");
    for label in labels {
        let place = format!("streams_host.cpp:{}\n", line_in(TEXT, label));
        assert!(errors.contains(&place), "no {place} in: {errors}");
    }
    assert_eq!(run(&format!("{case} waits"), "1"), (Some(0), right.into(), String::new()));
}

#[test]
fn a_destination_cannot_be_read_early() {
    for case in ["read_pinned", "read_pageable", "read_stack"] {
        needs_wait(case, "reads the destination of a copy", &["download", "early read"], "0");
    }
    needs_wait("neighbours", "reads the destination of a copy of 4 bytes", &[], "8 7 0");
    needs_wait("crossed_round_trip", "reads the destination of a copy of 16384", &[], "1");
    needs_wait("change_destination", "has changed the destination", &[], "9");
}

#[test]
fn a_small_pageable_destination_keeps_its_old_value() {
    prints("read_scalar", "7");
    prints("read_scalar waits", "0");
}

#[test]
fn only_a_pageable_source_may_be_changed() {
    for case in ["change_pinned", "change_registered"] {
        needs_wait(case, "writes the pinned source", &["upload", "early write"], "7 7");
    }
    needs_wait("change_pinned_scalar", "has changed the pinned source", &["upload"], "7 7");
    prints("change_pageable", "7 7");
}

#[test]
fn a_stream_keeps_its_order_through_host_memory() {
    prints("pinned_round_trip", "1");
    prints("pageable_round_trip", "1");
}

#[test]
fn streams_are_ordered_only_by_events_and_waits() {
    prints("other_stream", "1");
    prints("other_stream waits", "2");
    prints("context", "1 1");
    prints("context waits", "1 2");
}

#[test]
fn race_mode_finds_a_missing_order_that_the_results_hide() {
    prints("lucky_order", "1");
    needs_wait("lucky_order", "between streams at offset 12 ", &["launch", "unordered copy"], "1");
    needs_wait("lucky_free", "written by cuMemFreeAsync", &["launch"], "1");
}

#[test]
fn the_legacy_stream_is_ordered_with_the_blocking_ones() {
    prints("legacy", "0 1 1 2 2 7");
}

#[test]
fn a_wait_counts_if_there_is_work_to_wait_for() {
    prints("counted", "1 0 3000 1 5 2");
}

#[test]
fn polling_ends() {
    prints("polled", "3 64 2");
}

#[test]
fn work_ends_while_the_host_waits_without_the_driver() {
    // A call of the driver gives 800 there.
    prints("host_function", "801");
    prints("mapped", "7 1");
}

#[test]
fn what_queued_work_needs_cannot_be_freed() {
    needs_wait("free_for_kernel", "has been freed", &["launch", "free"], "1");
    needs_wait("free_in_stream", "has been freed", &["launch", "free async"], "1");
    needs_wait("free_for_copy", "which a queued copy needs", &["needy copy", "free host"], "7");
    needs_wait("unload", "a module that a queued launch needs", &["launch", "unload"], "");
}

#[test]
fn a_kernel_that_is_left_at_exit_is_reported_and_checked() {
    needs_wait("exit_early", "ends without waiting", &["launch"], "");
}

#[test]
fn rectangles_and_boxes_are_copied() {
    prints("boxes", "7 26 30 0 42 46 1");
}
