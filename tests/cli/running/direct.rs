//! What the direct engine asks of the driver, and that its pool and its queue cannot be noticed.

use std::process::Command;

use rex_cubin::simulation::FAULT_STATUS;

use crate::support::{Run, Tree, command, executable};

fn tree(source: &str) -> Tree {
    Tree::new(&[("a.c", source), ("driver.h", include_str!("../programs/direct/driver.h"))])
}

fn run(tree: &Tree, arguments: &[&str]) -> Command {
    let mut command = tree.command(&["run", "--race", "--arch", "sm_90"]);
    command.args(arguments).env("OMP_TARGET_OFFLOAD", "mandatory");
    command
}

#[test]
fn a_steady_loop_makes_the_calls_of_hand_written_cuda() {
    let tree = tree(include_str!("../programs/direct/costs.c"));
    run(&tree, &[]).run().prints(
        "ten with nowait: 12 calls, 1 waits, 0 allocations\n\
         three reductions: 2 calls, 1 waits, 0 allocations\n\
         two stages: 3 calls, 1 waits, 0 allocations\n\
         two faces: 3 calls, 1 waits, 0 allocations\n\
         not resident: 4 calls, 1 waits, 0 allocations\n\
         allocating: 2 calls, 0 waits, 0 allocations\n\
         34200 570 -570 150 0 3\n",
    );
    let synchronous = run(&tree, &[]).env("REX_SYNC", "1").run().exits(0).stdout;
    assert!(synchronous.starts_with("ten with nowait: 22 calls, 11 waits"), "{synchronous}");
}

#[test]
fn deferred_constructs_end_where_openmp_says_under_either_host_library() {
    let tree = tree(include_str!("../programs/direct/deferred.c"));
    for compiler in ["gcc", "clang-22"] {
        tree.write("rex.toml", format!("version = 1\n[c]\ncompiler = \"{compiler}\"\n"));
        for (flag, last) in [("-DQUEUED", 9), ("-DTASKS", 42)] {
            let outcome = run(&tree, &[flag]).env("REX_SIM_DEVICES", "2").run();
            outcome.prints(&format!("4 5 6 7 17 598000 {last}\n")).never_says("warning");
        }
    }
}

#[test]
fn the_device_routines_agree_with_libomptargets() {
    let tree = tree(include_str!("../programs/direct/routines.c"));
    let on = |engine| run(&tree, &["--engine", engine]).env("REX_SIM_DEVICES", "2").run();
    let expected = on("libomptarget").exits(0).stdout;
    assert!(
        expected.starts_with("2 0 ") && expected.ends_with(" 0 1 1 0 38 1 0 1 0\n"),
        "{expected}"
    );
    on("direct").prints(&expected);
}

#[test]
fn the_pool_gives_way_when_memory_runs_short() {
    let tree = tree(include_str!("../programs/direct/memory.c"));
    run(&tree, &["--", "40", "10", "38", "10"]).run().prints("0 frees\n");
    run(&tree, &["--", "40", "10", "60"]).run().prints("2 frees\n");
    let refused = run(&tree, &["--", "70"]).run().exits(1);
    refused.says("a.c:10: device 0 is out of memory: a list item needs 73400320 bytes");
}

#[test]
fn the_pool_hides_no_overrun_and_no_missing_copy() {
    let source = "int main(int count, char **arguments) {
  int a[100] = {7}, seen;
#pragma omp target map(to : a)
  a[1] = a[0];
#pragma omp target map(alloc : a[0 : 99]) map(from : seen)
  seen = a[count > 1 ? 99 : 0];
  return seen == 7;
}
";
    let tree = tree(source);
    run(&tree, &[]).run().exits(0);
    run(&tree, &["--", "over"]).run().exits(FAULT_STATUS).says("`a` of 396 bytes").says("a.c:6");
}

#[test]
fn a_block_is_not_reused_while_another_stream_has_it() {
    let source = r#"#include "driver.h"
int main(void) {
  char a[64] = {1}, b[64] = {2}, *p = a, *q = b, seen[2] = {0};
  void *stream;
  DRIVER(int (*)(void **, int), "cuStreamCreate")(&stream, 1);
  int (*copy)(void *, void *, size_t, void *) = DRIVER(__typeof__(copy), "cuMemcpyDtoHAsync");
#pragma omp target data map(to : p[0 : 64]) use_device_ptr(p)
  copy(seen, p, 1, stream);
#pragma omp target data map(to : q[0 : 64]) use_device_ptr(q)
  copy(seen + 1, q, 1, stream);
  DRIVER(int (*)(void *), "cuStreamSynchronize")(stream);
  return 10 * seen[0] + seen[1];
}
"#;
    run(&tree(source), &[]).run().exits(12);
}

#[test]
fn a_kernel_that_reaches_the_hosts_memory_is_ordered_with_the_host() {
    let source = r#"#include "driver.h"
int main(int count, char **arguments) {
  struct { int *p; } view;
  int *p, seen;
  DRIVER(int (*)(int **, size_t, unsigned), "cuMemHostAlloc")(&p, 64, 3);
  view.p = p;
  p[0] = 0;
  if (count == 1) {
#pragma omp target map(to : view)
    view.p[0] = 5;
    seen = p[0];
  } else if (count == 3) {
#pragma omp target is_device_ptr(p)
    p[0] = 7;
    seen = p[0];
  } else {
#pragma omp target is_device_ptr(p) nowait depend(out : p[0])
    p[0] = 6;
#pragma omp target map(to : p[0 : 4]) map(from : seen) depend(in : p[0])
    seen = p[0];
  }
  return seen;
}
"#;
    let tree = tree(source);
    run(&tree, &[]).run().exits(5);
    run(&tree, &["--", "chain"]).run().exits(6);
    run(&tree, &["--", "by", "value"]).run().exits(7);
}

#[test]
fn a_failure_names_the_kernels_that_were_queued() {
    let source = r#"#include <stdio.h>
#include <stdlib.h>
int a[4];
#pragma omp declare target(a)
int main(void) {
  printf("%s\n%s\n", getenv("LD_LIBRARY_PATH"), getenv("REX_SIM_PATH"));
  for (int i = 0; i < 3; i++) {
#pragma omp target nowait
    a[0]++;
  }
#pragma omp target nowait
  a[1]++;
}
"#;
    let tree = tree(source);
    let found = run(&tree, &[]).run().never_says("warning").exits(0).stdout;
    let (libraries, builds) = found.trim_end().split_once('\n').unwrap();
    let simulator = format!("{}/libcuda.so", libraries.split(':').next().unwrap());

    // A driver that reports an illegal address at each wait, and leaves the rest to the simulator.
    tree.write("faulty/driver.txt", "int cuStreamSynchronize(void *stream) { return 700; }\n");
    let mut compiler = command("gcc");
    compiler.current_dir(tree.path("faulty")).args([
        "-shared",
        "-o",
        "libcuda.so",
        "-Wl,--no-as-needed",
    ]);
    compiler.arg(simulator).args(["-x", "c", "driver.txt"]).run().exits(0);
    let mut program = command(executable(&tree.path("rex-out")));
    program.env("LD_LIBRARY_PATH", tree.path("faulty")).env("REX_SIM_PATH", builds);
    let late = program.run().exits(1).says("device 0 failed (error 700").says("REX_SYNC=1");
    late.says(" at a.c:8, 3 times\n").says(" at a.c:11\n");
    let at_once = program.env("REX_SYNC", "1").run().exits(1);
    at_once.says("in this kernel:").says(" at a.c:8\n").never_says("a.c:11");
}

#[test]
fn the_trace_shows_each_mapping_copy_and_wait() {
    let source = "int main(void) {
  int a[4] = {0};
#pragma omp target enter data map(to : a[0 : 2])
#pragma omp target update from(a[1 : 1])
#pragma omp target exit data map(delete : a[0 : 2])
#pragma omp target data map(a[0 : 2])
#pragma omp target map(a[1 : 3])
  a[1]++;
}
";
    (run(&tree(source), &[]).env("REX_TRACE", "1").run().exits(1))
        .says("create a[0:2]: 8 bytes at ")
        .says("references to a[0:2]: 1\n")
        .says("send a[0:2]: 8 bytes")
        .says("fetch a[1:1]: 4 bytes")
        .says("wait for device 0\n")
        .says("remove a[0:2]: 8 bytes")
        .says("a.c:7: `a[1:3]` of 12 bytes at ")
        .says("is partly present on device 0, in `a[0:2]` of 8 bytes");
}

#[test]
fn a_launch_maps_the_blocks_that_it_reaches_and_skips_those_that_are_unchanged() {
    let tree = Tree::new(&[("a.f90", include_str!("../programs/direct/blocks.f90"))]);
    let trace = run(&tree, &[]).env("REX_TRACE", "1").run().prints("  4 14  9\n").stderr;
    let (alone, resident) = trace.split_once("enter data").unwrap();
    let sizes = alone.lines().filter(|line| line.contains("implicit"));
    let sizes = sizes.filter_map(|line| line.split(": ").nth(2)?.split(' ').next());
    assert_eq!(Vec::from_iter(sizes), ["64", "128", "16", "16"], "{alone}");
    let findings = resident.lines().filter_map(|line| Some(line.split_once("components: ")?.1));
    let again = ["3, all unchanged", "603, all unchanged"];
    let expected = [["3, all resident", "603, all resident"], again, again].concat();
    assert_eq!(Vec::from_iter(findings), expected);
}

#[test]
fn many_small_mappings_share_a_block_and_long_copies_go_either_way() {
    let tree = tree(include_str!("../programs/direct/copies.c"));
    // In each of three passes, `b` and the arrays of each size go both ways, and the pointers one.
    run(&tree, &["--", "0"]).run().prints("2 allocations, 21 copies, 150 297\n");
    run(&tree, &["--", "1"]).run().exits(FAULT_STATUS).says("out of bounds, at offset 16 of");

    let long = |setting, passes| {
        let mut command = run(&tree, &["--", "long", passes]);
        command.env("REX_STAGING", setting).env("REX_SIM_COUNTERS", tree.path("counters"));
        command.env("REX_TRACE", "1").run().prints("0 wrong\n").stderr
    };
    long("1", "2");
    assert!(tree.read("counters").contains("copies_to_host 18\n"), "{}", tree.read("counters"));
    assert_eq!(long("auto", "7").matches("time a copy").count(), 6);
}
