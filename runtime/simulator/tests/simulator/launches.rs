use std::fs;
use std::process::Command;

use rex_cubin::simulation::{COUNTERS_VARIABLE, PATH_VARIABLE, SEED_VARIABLE};
use rex_cubin::{Cubin, Parameter};

use crate::support::{
    DIRECTORY, KERNELS, build_image, launch, launch_with, program, simulated, succeed,
};

#[test]
fn the_cubin_gives_parameters_resources_and_globals() {
    let bytes = fs::read(&*KERNELS).unwrap();
    assert_eq!(rex_cubin::length(&bytes).unwrap(), bytes.len());
    let cubin = Cubin::parse(&bytes).unwrap();
    assert_eq!(cubin.architecture, 90);
    let kernel = |name| cubin.kernel(name).unwrap();
    assert_eq!(
        kernel("copy").parameters,
        [0, 8, 16, 24].map(|offset| Parameter { offset, size: 8 })
    );
    assert_eq!(kernel("copy").thread_limit(), 1024);
    assert_eq!(kernel("with_barrier").shared_bytes, 256);
    assert!(kernel("storage").stack_bytes >= Some(200_000));
    assert!(kernel("climbs").recursion.is_some() && kernel("climbs").stack_bytes.is_none());
    assert!(kernel("borrows_heap").allocates && kernel("borrows_heap").recursion.is_none());
    assert!(!kernel("climbs").allocates);
    assert_eq!(kernel("bounded").launch_bound, Some(64));
    assert_eq!(cubin.global("table").unwrap().size, 12);
    assert!((0..bytes.len()).step_by(997).all(|length| Cubin::parse(&bytes[..length]).is_err()));
}

#[test]
fn grids_and_blocks_have_three_dimensions() {
    launch("indices", "2,3,4", "5,6,7").gives([5040, 654, 321, 24]);
}

#[test]
fn illegal_geometry_is_refused() {
    launch("indices", 0, 1).stops("the grid (0, 1, 1) is not between", &[]);
    launch("indices", "1,65536", 1).stops("the grid (1, 65536, 1) is not between", &[]);
    launch("indices", 1, "1,1,65").stops("the block (1, 1, 65) is not between", &[]);
    launch("indices", 1, "64,32").stops("2048 threads, but the device allows 1024", &[]);
}

#[test]
fn a_kernels_own_thread_limit_holds() {
    launch("bounded", 1, 64).gives([1; 4]);
    launch("bounded", 1, 65).stops("launch bounds allow 64", &[]);
    launch("many_registers", 1, 256).gives([1; 4]);
    launch("many_registers", 1, 1000).stops("registers allow", &[]);
}

#[test]
fn the_seed_decides_the_order() {
    let order = |seed| launch("arrival_order", 50, 50).env(SEED_VARIABLE, seed).results();
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}

#[test]
fn printf_prints_device_strings_only() {
    assert_eq!(launch("prints", 1, 1).stdout(), "text 2.5 3%\n0 0 0 0\n");
    launch_with("prints_other", 1, 1, "host").stops("in host memory", &["print"]);
}

#[test]
fn assertions_and_processor_faults_are_reported() {
    launch("asserts", 1, 1).stops("assertion `in[1] == 0` failed", &["assert"]);
    launch("divides", 1, 1).stops("division by zero", &["divide"]);
    launch("recurses", 1, 1).stops("stack overflowed", &[]);
}

#[test]
fn an_alloca_must_fit_the_stack_limit() {
    launch("takes_stack", 1, 4).gives([1; 4]);
    launch("takes_stack", 1, 5).stops("alloca of 1280 bytes", &["alloca"]);
}

#[test]
fn recursive_calls_must_fit_the_stack_limit() {
    launch("climbs", 1, 1).gives([3, 0, 0, 0]);
    launch("climbs", 1, 10).stops("recursive calls take", &[]);
}

#[test]
fn a_frame_is_set_aside_for_every_thread_that_the_device_holds() {
    launch("huge_frame", 1, 1).stops("no room for 400000 bytes of stack", &[]);
}

#[test]
fn bad_settings_are_explained() {
    launch("copy", 1, 1).env(SEED_VARIABLE, "x").stops("must be a number", &[]);
    launch("copy", 1, 1).env(PATH_VARIABLE, "").stops("no directory in REX_SIM_PATH", &[]);
}

#[test]
fn libomptarget_runs_a_linked_image_on_two_devices() {
    let cubin = build_image("linked", &["linked_kernel.cu", "linked_function.cu"].map(program));
    let (host, counters) = (DIRECTORY.join("omptarget_host"), DIRECTORY.join("counters"));
    let libraries = ["-L/usr/lib/llvm-22/lib", "-Wl,-rpath,/usr/lib/llvm-22/lib,--no-as-needed"];
    let mut compiler = Command::new("g++");
    compiler.arg(program("omptarget_host.cpp")).args(libraries).args(["-lomp", "-lomptarget"]);
    succeed(compiler.arg("-o").arg(&host));

    let mut run = simulated(&host);
    run.arg(cubin).env(COUNTERS_VARIABLE, &counters);
    let output = run.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    // Each launch adds (1 + 2 + 3 + 4) * 140 to its own device's 1000.
    assert_eq!(String::from_utf8_lossy(&output.stdout), "6600\n12200\n");
    let counters = fs::read_to_string(counters).unwrap();
    for line in ["launches 12", "module_loads 2", "bytes_to_device 384", "bytes_to_host 400"] {
        assert!(counters.lines().any(|counter| counter == line), "no `{line}` in:\n{counters}");
    }
}
