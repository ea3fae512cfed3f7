//! What a translated program does at start-up, when it cannot offload, and when its data is wrong.

mod support;

use std::process::Command;

use support::{Run, Tree, command, executable};

const WHERE: &str = r#"
#include <omp.h>
#include <stdio.h>
int main(void) {
  int devices = omp_get_num_devices(), on_host = 0;
  for (int i = 0; i < 2; i++) {
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
  }
  printf("%d %d\n", devices, on_host);
}
"#;

/// `rex run` on the simulator, with `OMP_TARGET_OFFLOAD` left to the test.
fn run(tree: &Tree) -> Command {
    tree.command(&["run", "--device", "sim", "--arch", "sm_90"])
}

#[test]
fn a_program_that_cannot_offload_says_why_once() {
    let tree = Tree::new(&[("a.c", WHERE)]);
    run(&tree).run().prints("1 0\n").never_says("running on the host");
    run(&tree).env("REX_INIT", "lazy").run().prints("1 0\n");
    run(&tree).env("OMP_TARGET_OFFLOAD", "disabled").run().prints("0 1\n").never_says("because");

    let reason = "the GPU is sm_80 and the device code is for sm_90";
    let outcome = run(&tree).env("REX_SIM_ARCH", "sm_80").run().prints("0 1\n");
    assert_eq!(outcome.stderr.matches(reason).count(), 1, "{}", outcome.stderr);
    let mut mandatory = run(&tree);
    mandatory.env("REX_SIM_ARCH", "sm_80").env("OMP_TARGET_OFFLOAD", "MANDATORY");
    mandatory.run().exits(1).says("mandatory").says(reason);

    let mut alone = command(executable(&tree.path("rex-out")));
    alone.env("CUDA_VISIBLE_DEVICES", "").run().prints("0 1\n").says("CUDA driver");

    let libgomp = command("gcc").arg("-print-file-name=libgomp.so.1").run().exits(0).stdout;
    tree.rex(&["build", "--arch", "sm_90", "--engine", "libomptarget"]).exits(0);
    alone.env("LD_PRELOAD", libgomp.trim()).run().prints("0 1\n").says("such as libgomp");
}

#[test]
fn faults_name_the_users_variable_and_line() {
    let source = r#"#include <stdlib.h>
int main(int count, char **arguments) {
  int values[4] = {0}, n = atoi(arguments[count - 1]);
#pragma omp target enter data map(to : values[0 : n % 8]) device(n / 8)
#pragma omp target map(present, tofrom : values[0 : 4])
  values[0] = 1;
  return values[0];
}
"#;
    let tree = Tree::new(&[("a.c", source)]);
    tree.simulate(&["--", "0"]).exits(1).says("a.c:5: `values[0:4]` is not present");
    tree.simulate(&["--", "-1"]).exits(1).says("a.c:4: `values[0:n % 8]` has a negative length");
    tree.simulate(&["--", "20"]).exits(1).says("a.c:4: there is no device 2");
    let log = run(&tree)
        .args(["--engine", "libomptarget", "--", "4"])
        .env("LIBOMPTARGET_INFO", "-1")
        .run();
    log.exits(0).says("Name=values[0:n % 8]").says("a.c:5:");
}

#[test]
fn host_memory_is_reached_only_by_a_program_that_requires_it() {
    let source = r#"
#ifdef SHARED
#pragma omp requires unified_shared_memory
#endif
#include <omp.h>
int main(void) {
  int value = 3, *p = &value, *result = omp_target_alloc(sizeof *result, 0);
#pragma omp target
  *result = *p + 4;
  value = omp_target_is_accessible(p, sizeof *p, 0) ? *result : 0;
  omp_target_free(result, 0);
  value += 10 * omp_target_is_accessible(p, sizeof *p, omp_get_initial_device());
  value += 20 * omp_target_is_accessible(p, sizeof *p, omp_get_num_devices() + 1);
  return value + 40 * omp_target_is_accessible(p, sizeof *p, -2);
}
"#;
    let tree = Tree::new(&[("a.c", source)]);
    tree.simulate(&["-DSHARED"]).exits(17);
    let without = run(&tree).arg("-DSHARED").env("REX_SIM_HOST_MEMORY", "0").run();
    without.exits(1).says("cannot reach host memory");
    tree.simulate(&[]).fails().says("host memory that is not mapped");
}

#[test]
fn a_program_may_ask_whether_the_device_reaches_host_memory() {
    let source = r#"
#include <omp.h>
int main(void) {
  int value = 3, *p = &value;
#pragma omp target if (omp_target_is_accessible(p, sizeof *p, 0))
  *p += !omp_is_initial_device();
  return value;
}
"#;
    let tree = Tree::new(&[("a.c", source)]);
    run(&tree).run().exits(4);
    run(&tree).env("REX_SIM_HOST_MEMORY", "0").run().exits(3);
}

#[test]
fn a_launch_on_resident_data_allocates_and_copies_nothing_for_fortran_descriptors() {
    let source = "
program resident
  type holder
    real, allocatable :: a(:)
  end type
  type(holder) :: h
  character(8) :: text
  !$omp declare target(total)
  integer, save :: total = 5
  call get_command_argument(1, text)
  read (text, *) launches
  allocate (h%a(4), source=0.0)
  !$omp target data map(h)
  do k = 1, launches
    !$omp target
    h%a(2) = h%a(2) + total
    !$omp end target
  end do
  !$omp end target data
  !$omp target map(from: first_named_here)
  first_named_here = 3
  !$omp end target
  print '(2i3)', nint(h%a(2)), nint(first_named_here)
end program
";
    let tree = Tree::new(&[("a.f90", source)]);
    let traffic = |launches, output| {
        let mut command = run(&tree);
        command.args(["--", launches]).env("REX_SIM_COUNTERS", tree.path("counters"));
        command.run().prints(output);
        let counters = tree.read("counters");
        let moves = |line: &&str| ["alloc", "bytes", "copies"].iter().any(|it| line.contains(it));
        counters.lines().filter(moves).map(str::to_owned).collect::<Vec<_>>()
    };
    let once = traffic("1", "  5  3\n");
    assert!(!once.is_empty());
    assert_eq!(once, traffic("4", " 20  3\n"));
}

#[test]
fn a_kernel_prints_after_what_the_host_has_buffered() {
    let source = "
print '(i1)', 1
print '(i1)', shout(2)
k = shout(-3)
print '(i1)', 4
contains
  integer function shout(n)
    !$omp target
    if (n < 0) print '(i1)', -n
    !$omp end target
    shout = n
  end function
end
";
    let tree = Tree::new(&[("a.f90", source)]);
    run(&tree).stdout(std::fs::File::create(tree.path("log")).unwrap()).run().exits(0);
    assert_eq!(tree.read("log"), "1\n2\n3\n4\n");
}

#[test]
fn a_host_file_does_not_compile_with_other_kinds() {
    let source = "subroutine f(x)\n!$omp target map(x)\nx = 1\n!$omp end target\nend\n";
    let tree = Tree::new(&[("a.f90", source)]);
    tree.rex(&["batch", "--emit", "sources"]).exits(0);
    let compile = |flag| {
        let mut compiler = command("gfortran");
        compiler.current_dir(tree.path("")).args(["-fopenmp", "-fsyntax-only", flag]);
        compiler.arg(tree.runtime_module());
        compiler.arg("rex-out/a.f90").run()
    };
    compile("-Wall").exits(0).never_says("Warning");
    compile("-fdefault-real-8").fails().says("kinds_are_as_translated");
}

#[test]
fn a_host_file_compiles_where_an_undeclared_name_hides_an_intrinsic() {
    let uses = ["kind = 2", "call merge(x)", "print *, (x, kind = 1, 2)", "achar(y) = y + 1"];
    let region = "!$omp target map(x)\nx = 1\n!$omp end target\n";
    for statement in uses {
        let source = format!(
            "subroutine f(x)\n{statement}\n{region}end\n\
             subroutine g(x)\n{statement}\ncall h\ncontains\nsubroutine h\n{region}end\nend\n"
        );
        let tree = Tree::new(&[("a.f90", &source)]);
        tree.rex(&["batch", "--emit", "sources"]).exits(0);
        let mut compiler = command("gfortran");
        compiler.current_dir(tree.path("")).args(["-fopenmp", "-fsyntax-only"]);
        compiler.arg(tree.runtime_module());
        compiler.arg("rex-out/a.f90").run().exits(0);
    }
}

#[test]
fn data_that_cannot_be_mapped_is_refused_and_a_useless_map_is_pointed_out() {
    let source = r#"
struct node { struct node *next; };
#pragma omp declare mapper(struct node n) map(n, n.next[0 : 1])
int global;
#pragma omp declare target(global)
void f(double **rows, double *p, struct node list) {
#pragma omp target enter data map(to : rows[0 : 2][0 : 2])
#pragma omp target enter data map(to : list)
#pragma omp target enter data map(self, to : p[0 : 1])
#pragma omp target enter data map(mapper(missing), to : list)
#pragma omp target enter data map(to : global)
}
"#;
    (Tree::new(&[("a.c", source)]).rex(&["check"]).exits(1))
        .says("the rows of this section are separate allocations")
        .says("this mapper invokes itself")
        .says("the `self` modifier is not supported")
        .says("no mapper `missing`")
        .says("this copies nothing");
}

#[test]
fn each_inclusion_of_a_region_has_its_own_directives() {
    let header = "\
#pragma omp target map(tofrom : sum)
{
#ifdef SHARED
#pragma omp parallel for reduction(+ : sum)
#endif
  for (int i = 0; i < 10; i++) sum += i;
}
";
    let source = r#"#include <stdio.h>
int main(void) {
  int sum = 0;
#include "sum.h"
#define SHARED
#include "sum.h"
  printf("%d\n", sum);
}
"#;
    let tree = Tree::new(&[("a.c", source), ("sum.h", header)]);
    run(&tree).run().prints("90\n");
    run(&tree).env("OMP_TARGET_OFFLOAD", "disabled").run().prints("90\n");
}

#[test]
fn a_construct_waits_for_the_task_behind_a_depend_object() {
    let c = r#"#include <omp.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
  int x = 0;
  omp_depend_t object;
#pragma omp depobj(object) depend(inout : x)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : x) shared(x)
    usleep(50000), x = 20;
#pragma omp target map(x) depend(depobj : object)
    x += 1;
  }
  printf("%d\n", x);
}
"#;
    let fortran = "use omp_lib
integer(omp_depend_kind) :: object
integer :: x = 0
!$omp depobj(object) depend(inout: x)
!$omp parallel num_threads(2)
!$omp single
!$omp task depend(out: x) shared(x)
call execute_command_line('sleep 0.05')
x = 20
!$omp end task
!$omp target map(x) depend(depobj: object)
x = x + 1
!$omp end target
!$omp end single
!$omp end parallel
print '(i0)', x
end
";
    for file in [("a.c", c), ("a.f90", fortran)] {
        run(&Tree::new(&[file])).run().prints("21\n");
    }
}
