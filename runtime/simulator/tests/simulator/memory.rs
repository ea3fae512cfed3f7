use crate::support::{launch, launch_with};

#[test]
fn a_host_pointer_is_refused() {
    launch_with("read_other", 1, 1, "copied").gives([7, 0, 0, 0]);
    launch_with("read_other", 1, 1, "host").stops("read of 4 bytes in host memory", &["other"]);
}

#[test]
fn a_missing_copy_leaves_garbage() {
    assert!(launch("read_other", 1, 1).results()[0].unsigned_abs() > 1 << 24);
}

#[test]
fn freed_memory_is_refused() {
    launch_with("read_other", 1, 1, "freed").stops("has been freed", &["other"]);
}

#[test]
fn another_devices_memory_is_refused() {
    launch_with("read_other", 1, 1, "peer").stops("4000 bytes on device 1", &["other"]);
}

#[test]
fn the_host_cannot_touch_device_memory() {
    launch_with("copy", 1, 1, "touched").stops("host code touched device memory", &[]);
}

#[test]
fn device_memory_is_closed_again_with_and_without_protection_keys() {
    for name in ["KEYS", "NO_KEYS"] {
        let touched = launch_with("copy", 1, 1, "touched-later").env(name, 1);
        touched.stops("device memory", &[]);
        launch("heap", 1, 1).env(name, 1).gives([4, 1, 4, 0]);
        launch("store_by_libm", 1, 1).env(name, 1).gives([4, 0, 0, 0]);
    }
}

#[test]
fn an_overrun_by_one_element_is_caught() {
    launch("copy", 8, 125).gives([1, 2, 3, 4]);
    launch("copy", 7, 143).stops("offset 4000 of a device allocation of 4000 bytes", &["copy"]);
    launch("underrun", 1, 1).stops("out of bounds, at offset -4 ", &[]);
    launch("long_memcpy", 1, 1).stops("read of 4000 bytes out of bounds", &["memcpy"]);
    launch_with("copy", 1, 1, "long-copy").stops("copy of 4001 bytes is out of bounds", &[]);
}

#[test]
fn faults_name_the_original_line() {
    launch("underrun", 1, 1).stops("at src/model.f90:12 (kernels.cu:", &[]);
}

#[test]
fn a_misaligned_access_is_caught() {
    launch("misaligned", 1, 1).stops("misaligned read of 4 bytes", &["misaligned"]);
}

#[test]
fn an_overrun_of_a_shared_array_is_caught() {
    launch("shared_overrun", 1, 32).gives([3; 4]);
    let message = "offset 128 of the shared variable `first`";
    launch("shared_overrun", 1, 33).stops(message, &["shared overrun"]);
}

#[test]
fn a_block_does_not_inherit_shared_memory() {
    launch("shared_is_fresh", 10, 1).gives([0; 4]);
}

#[test]
fn another_threads_stack_is_refused() {
    launch("foreign_stack", 1, 1).gives([1, 0, 0, 0]);
    launch("foreign_stack", 1, 2).stops("private memory of another thread", &["foreign stack"]);
}

#[test]
fn the_heap_is_checked_and_limited() {
    launch("heap", 1, 1).gives([4, 1, 4, 0]);
    launch("heap", 1, 2).stops("malloc of 8 bytes that has been freed", &["heap"]);
}

#[test]
fn the_heap_is_charged_for_all_threads_that_would_run_at_once() {
    // 8 MiB hold 512 blocks of 16 KiB.
    launch("borrows_heap", 16, 32).gives([0; 4]);
    launch("borrows_heap", 17, 32).gives([32, 0, 0, 0]);
}

#[test]
fn private_global_constant_and_shared_storage_are_legal() {
    launch("storage", 1, 4).gives([999, 30, 98, 3]);
}

#[test]
fn objects_made_on_the_device_have_virtual_functions() {
    launch("objects", 1, 4).gives([0, 4, 0, 4]);
}
