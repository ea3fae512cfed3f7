//! What a time loop copies when its arrays stay on the device. `tests/generated` has their values.

use std::process::Command;

use crate::support::{Run, Tree, simulate};

const FILES: [(&str, &str); 2] = [
    ("fields.f90", include_str!("../programs/caching/fields.f90")),
    ("main.f90", include_str!("../programs/caching/main.f90")),
];

#[track_caller]
fn count<const N: usize>(
    tree: &Tree,
    run: &mut Command,
    output: &str,
    names: [&str; N],
) -> [u64; N] {
    run.current_dir(tree.path("")).env("REX_SIM_COUNTERS", tree.path("counters"));
    run.run().prints(output);
    let counters = tree.read("counters");
    let value = |name| counters.lines().find_map(|it| it.strip_prefix(name)?.trim().parse().ok());
    names.map(|name| value(name).unwrap())
}

#[track_caller]
fn bytes(tree: &Tree, run: &mut Command) -> [u64; 2] {
    count(tree, run, "10000\n20000\n", ["bytes_to_device", "bytes_to_host"])
}

#[test]
fn a_step_makes_its_launches_and_one_wait() {
    let tree = Tree::new(&[("loop.f90", include_str!("../programs/caching/loop.f90"))]);
    let names = ["driver_calls", "waits", "allocations", "bytes_to_device", "bytes_to_host"];
    let [short, long] = [2, 3].map(|steps| {
        let output = format!("{steps}000 {steps}\n");
        count(&tree, simulate().args(["--", &steps.to_string()]), &output, names)
    });
    assert_eq!(std::array::from_fn(|at| long[at] - short[at]), [4, 1, 0, 0, 0]);
    // Only the data region copies back.
    assert_eq!(long[3..], [16_024, 8000]);
}

#[test]
fn arrays_stay_across_calls_into_another_file() {
    let tree = Tree::new(&FILES);
    tree.write("rex.toml", "offload-do-concurrent = true\n");
    // `u` comes back for each output, and `weight` never.
    assert_eq!(bytes(&tree, &mut simulate()), [24_000, 16_000]);
    let oracle = bytes(&tree, simulate().args(["--engine", "libomptarget"]));
    assert_eq!(oracle, [20 * 32_000, 20 * 16_000]);
}

#[test]
fn nothing_stays_if_a_callee_is_not_compiled_as_its_caller_assumed() {
    let tree = Tree::new(&FILES);
    let build = |offloads_in_callee| {
        let compile = |arguments: &[&str], offloads| {
            tree.write("rex.toml", format!("offload-do-concurrent = {offloads}\n"));
            let mut command = tree.command(&["fc", "-fopenmp"]);
            command.args(arguments).env("REX_SIMULATOR", "1").env("REX_ARCH", "sm_90");
            command.run().exits(0);
        };
        compile(&["-c", "fields.f90"], offloads_in_callee);
        compile(&["-c", "main.f90"], true);
        compile(&["fields.o", "main.o", "-o", "app"], true);
        bytes(&tree, &mut tree.command(&["simulate", "./app"]))
    };
    assert_eq!(build(true), [24_000, 16_000]);
    assert_eq!(build(false), [20 * 8000, 20 * 8000]);
}

#[test]
fn copies_give_way_to_mappings_and_come_back_at_exit() {
    let tree = Tree::new(&[
        ("main.f90", include_str!("../programs/caching/pressure.f90")),
        ("prepare.c", include_str!("../programs/caching/pressure.c")),
        ("driver.h", include_str!("../programs/direct/driver.h")),
    ]);
    let [copies] = count(&tree, &mut simulate(), " 12  5  8\n", ["copies_to_device"]);
    assert!((4..12).contains(&copies), "{copies} copies");
}

#[test]
fn the_host_sees_its_arrays_however_flags_and_input_make_it_touch_them() {
    let module = "module m
  real :: g(100) = 0, seen = 0
contains
  subroutine step(a)
    real :: a(100)
    !$omp target
    a(1) = a(1) + 1
    !$omp end target
#ifdef LOOKS
    seen = seen + a(1)
#endif
  end subroutine
  integer function place()
    place = int(g(1))
  end function
end module
";
    let main = "subroutine twice(is_first)
  use m
  logical :: is_first
  real :: w(100)
  if (is_first) w = 0
  print '(i0)', int(w(1))
  do j = 1, 3
    call step(w)
  end do
end
use m
integer :: b(0:3) = 0
character :: c = '1'
call twice(.true.)
call twice(.false.)
do j = 1, 3
  call step(g)
  read (c, *) b(place())
end do
print '(4i1, i3)', b, int(seen)
end
";
    let tree = Tree::new(&[("m.F90", module), ("main.f90", main)]);
    let compile = |arguments: &str| {
        let mut command = tree.command(&["fc"]);
        command.args(arguments.split(' ')).env("REX_SIMULATOR", "1").env("REX_ARCH", "sm_90");
        command.run().exits(0).never_says("waits after");
    };
    ["-c m.F90", "-fno-automatic -c main.f90", "m.o main.o -o app"].into_iter().for_each(compile);
    tree.rex(&["simulate", "./app"]).prints("0\n3\n0111  0\n");
    ["-DLOOKS -c m.F90", "m.o main.o -o app"].into_iter().for_each(compile);
    tree.rex(&["simulate", "./app"]).prints("0\n3\n0111 27\n");
}
