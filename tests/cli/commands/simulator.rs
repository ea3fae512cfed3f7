//! Mistakes in real OpenMP programs, which the simulator must catch at the user's line.

use rex_cubin::simulation::FAULT_STATUS;

use crate::support::{Outcome, REX, Run, Tree, command};

/// Runs `body`, which starts on line 5.
fn run_c(body: &str) -> Outcome {
    let head = "#include <omp.h>\n#include <stdio.h>\n#include <stdlib.h>\nint main(void) {";
    Tree::new(&[("a.c", &format!("{head}{body}}}\n"))]).simulate(&[])
}

#[test]
fn only_memory_in_use_counts_towards_a_limit_on_data() {
    // The blocks come to 5 GB, which the simulator puts at ever new addresses.
    let source = "#include <stdlib.h>
int main(void) {
  int left = 100000;
#pragma omp target map(left)
  for (char *volatile block; left > 0 && (block = malloc(16 << 10)); left--) free(block);
  return left;
}
";
    let tree = Tree::new(&[("a.c", source)]);
    let mut limited = command("prlimit");
    limited.args(["--data=3221225472", REX, "run", "--device", "sim", "--arch", "sm_90"]);
    limited.current_dir(tree.path("")).run().exits(0);
}

#[test]
fn an_unmapped_host_pointer() {
    let outcome = run_c(
        "
        struct { int *data; } list = {calloc(4, sizeof(int))};
        #pragma omp target map(list)
        list.data[0] = 1;
        ",
    );
    outcome.exits(FAULT_STATUS).says("host memory").says("a.c:7");
}

#[test]
fn an_overrun_of_a_mapped_section() {
    let source = "program p
  integer :: i, a(100)
  !$omp target teams distribute parallel do map(from: a(1:50))
  do i = 1, 51
    a(i) = i
  end do
end
";
    Tree::new(&[("a.f90", source)]).simulate(&[]).exits(FAULT_STATUS).says("a.f90:5");
}

#[test]
fn a_missing_copy() {
    let outcome = run_c(
        r#"
        long in[2] = {0, 0}, out[2] = {7, 7}, seen;
        #pragma omp target map(alloc : in) map(to : out) map(from : seen)
        { seen = in[0]; out[0] = 8; }
        printf("%s %ld\n", seen == 0 ? "copied" : "garbage", out[0]);
        "#,
    );
    outcome.prints("garbage 7\n");
}

#[test]
fn a_missing_barrier() {
    let program = |barrier: &str| {
        run_c(&format!(
            r#"
            int tile[64], out[64];
            #pragma omp target parallel num_threads(64) map(alloc : tile) map(from : out)
            {{
                int me = omp_get_thread_num();
                tile[me] = me;
                {barrier}
                out[me] = tile[63 - me];
            }}
            printf("%d\n", out[0]);
            "#
        ))
    };
    program("").exits(FAULT_STATUS).says("race").says("a.c:9").says("a.c:11");
    program("#pragma omp barrier").prints("63\n");
}

#[test]
fn a_lost_update() {
    let program = |atomic: &str| {
        run_c(&format!(
            r#"
            int count = 0;
            #pragma omp target teams distribute parallel for map(count)
            for (int i = 0; i < 1000; i++) {{
                {atomic}
                count += 1;
            }}
            printf("%d\n", count);
            "#
        ))
    };
    program("").exits(FAULT_STATUS).says("race").says("a.c:9");
    program("#pragma omp atomic").prints("1000\n");
}

#[test]
fn a_store_to_memory_that_is_loaded_as_read_only() {
    let source = "program p
  type holder
    real, allocatable :: a(:)
  end type
  type(holder) :: h
  h%a = [1, 2]
  call twice(h, h)
contains
  subroutine twice(from, to)
    type(holder) :: from, to
    !$omp target
    to%a(1) = 2 * from%a(1)
    !$omp end target
  end subroutine
end
";
    let outcome = Tree::new(&[("a.f90", source)]).simulate(&[]);
    outcome.exits(FAULT_STATUS).says("loads as read-only").says("a.f90:12");
}

#[test]
fn a_fault_names_the_variable_and_its_directives() {
    let outcome = run_c(
        "
        int a[4], *device;
        #pragma omp target enter data map(to : a[0:4])
        device = omp_get_mapped_ptr(a, 0);
        #pragma omp target exit data map(delete : a[0:4])
        #pragma omp target is_device_ptr(device)
        *device = 1;
        ",
    );
    let outcome =
        outcome.exits(FAULT_STATUS).says("allocation `a` of 16 bytes that has been freed");
    outcome.says("mapped at a.c:6, and freed at a.c:8\n").says("launched at a.c:9\n");
}

#[test]
fn host_code_that_touches_device_memory_is_named() {
    let source = "program p
  real, target :: field(100)
  !$omp target data map(from: field)
  !$omp target data use_device_addr(field)
  call clear(field)
  !$omp end target data
  !$omp end target data
end
";
    let other = "subroutine clear(a)\n  real :: a(100)\n  a(3) = 0\nend\n";
    let tree = Tree::new(&[("a.f90", source), ("b.f90", other)]);
    let touched = |arguments| {
        let outcome = tree.simulate(arguments).exits(FAULT_STATUS).says("mapped at a.f90:3\n");
        outcome.says("touched device memory: a write at offset 8 of a device allocation `field`")
    };
    touched(&[]).says("  at clear_+0x").says("compile with -g");
    tree.write("rex.toml", "[fortran]\nflags = [\"-g\"]\n");
    touched(&[]).says("b.f90:3\n    called from ").says("a.f90:5\n");
}
