//! How launches fit the stack and the heap. With no heap, a run succeeds only if all fits the stack.

mod support;

use std::process::Command;

use support::{Run, Tree};

/// Its arguments are the numbers of columns and levels. It prints 5 times their product.
const COLUMNS: &str = "
module physics
  integer :: bands = 2
  !$omp declare target(bands)
contains
  real(8) function total(n, x)
    !$omp declare target
    real(8) :: x(n), flux(size(x), bands)
    flux = spread(x, 2, bands)
    total = sum(flux) / bands
  end function
  subroutine advance(t, totals)
    real(8) :: t(:, :), totals(:), work(size(t, 2), 4)
    !$omp target teams distribute parallel do private(work)
    do i = 1, size(t, 1)
      work = 1
      totals(i) = sum(work) + total(size(t, 2), t(i, :))
    end do
  end subroutine
end module
program columns
  use physics
  real(8), allocatable :: t(:, :), totals(:)
  character(16) :: text
  call get_command_argument(1, text); read (text, *) n
  call get_command_argument(2, text); read (text, *) levels
  allocate (t(n, levels), totals(2 * n), source=1d0)
  call advance(t, totals(:n))
  call advance(t, totals(n + n:n + 1:-1))
  print '(i0)', nint(sum(totals)) / 2
end program
";

fn run(tree: &Tree, arguments: &[&str], heap_bytes: usize) -> Command {
    let mut command = tree.command(&["run", "--device", "sim", "--arch", "sm_90", "--"]);
    command.args(arguments).env("REX_HEAP_SIZE", heap_bytes.to_string()).env("REX_TRACE", "1");
    command
}

#[test]
fn private_automatic_and_packed_arrays_need_no_heap() {
    let tree = Tree::new(&[("a.f90", COLUMNS)]);
    run(&tree, &["256", "0"], 0).run().prints("0\n");
    run(&tree, &["3", "137"], 1 << 20).run().prints("2055\n");
    // Seven columns of 8-byte reals, and 16 bytes more for each of the three arrays.
    run(&tree, &["256", "500"], 0).run().prints("640000\n").says("28048 bytes of private arrays");
}

#[test]
fn what_the_stack_cannot_hold_goes_on_the_heap() {
    let tree = Tree::new(&[("a.f90", COLUMNS)]);
    let full = "the device heap has no room for a private array of 16000 bytes";
    let few = run(&tree, &["3", "500"], 0).run().fails();
    assert!(few.stdout.contains(full), "{}", few.stdout);
    run(&tree, &["3", "500"], 1 << 20).run().prints("7500\n").says("8192 bytes of private arrays");

    let mut limited = run(&tree, &["1024", "10"], 700_000);
    limited
        .env("REX_PRIVATE_SIZE", "100")
        .run()
        .prints("51200\n")
        .says("grid 17x1x1, block 32x1x1");

    let mut refused = run(&tree, &["2", "10000"], 1 << 22);
    let outcome = refused.env("REX_PRIVATE_SIZE", "1000000").run().prints("100000\n");
    assert_eq!(outcome.stderr.matches("go on its heap").count(), 1, "{}", outcome.stderr);
}

#[test]
fn private_arrays_and_reduced_sections_of_c_need_no_heap() {
    let source = r#"
#include <stdio.h>
int main(int count, char **arguments) {
  int n = 1000 * count, rows[n][3], totals[n], *total = totals;
  for (int i = 0; i < n; i++) total[i] = 0;
#pragma omp target teams distribute parallel for private(rows) reduction(+ : total[:n / 10])
  for (int i = 0; i < 300; i++) {
    rows[0][0] = i, rows[n - 1][2] = 1;
    *(total + 7) += rows[0][0] + rows[n - 1][2];
  }
  printf("%d\n", total[7]);
}
"#;
    run(&Tree::new(&[("a.c", source)]), &[], 0).run().prints("45150\n").says("12432 bytes");
}

#[test]
fn large_frames_leave_the_stack_and_fewer_threads_share_the_heap() {
    let source = "
module columns
  type table
    real(8) :: cells(50000)
  end type
contains
  recursive integer function depth(n) result(levels)
    integer :: marks(5000)
    marks(n + 1) = 1
    levels = 0
    if (n > 0) levels = depth(n - 1) + marks(n + 1)
  end function
end module
program frames
  use columns
  real(8), dimension(4000) :: a, b, c, d, e, f, g, h, p, q, r, s
  type(table) :: t
  integer :: found(100)
  !$omp target teams distribute parallel do private(a, b, c, d, e, f, g, h, p, q, r, s, t)
  do i = 1, 100
    a(i) = 1; b(i) = 1; c(i) = 1; d(i) = 1; e(i) = 1; f(i) = 1; t%cells(i) = 1
    g(i) = 1; h(i) = 1; p(i) = 1; q(i) = 1; r(i) = 1; s(i) = 1
    found(i) = a(i) + b(i) + c(i) + d(i) + e(i) + f(i) + g(i) + h(i) + p(i) + q(i) + r(i) + s(i)
    found(i) = found(i) + t%cells(i) + depth(7)
  end do
  print '(i0)', sum(found)
end program
";
    // Otherwise each array shrinks to the one element that its thread uses.
    let tree = Tree::new(&[("a.f90", source), ("rex.toml", "optimize = false")]);
    run(&tree, &[], 8 << 20).run().prints("2000\n").says("block 4x1x1");
}

#[test]
fn large_local_arrays_of_c_go_on_the_heap() {
    let source = r#"
#include <stdio.h>
static int last(int i) {
  int rows[300][400], size = sizeof rows / sizeof rows[0];
  rows[i][399] = size;
  return rows[i][399];
}
int main(void) {
  int total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 0; i < 100; i++) {
    double a[4000], b[4000];
    double c[4000];
    a[i] = b[i] = c[i] = 1;
    total += a[i] + b[i] + c[i] + last(i);
  }
  printf("%d", total);
}
"#;
    run(&Tree::new(&[("a.c", source)]), &[], 8 << 20).run().prints("30300").says("block 4x1x1");
}

#[test]
fn recursion_and_allocation_are_found_in_methods_and_other_files() {
    let main = r#"
#include <cstdio>
#include <cstdlib>
#pragma omp declare target
bool borrows(int bytes);
struct Tree {
  int walk(int n) const {
    volatile int marks[64];
    marks[n % 64] = 1;
    return n == 0 ? 0 : walk(n - 1) + marks[n % 64];
  }
};
#pragma omp end declare target
int main(int count, char **arguments) {
  int depth = atoi(arguments[1]), result;
#pragma omp target map(from : result)
  result = Tree().walk(depth) + borrows(9 << 20);
  printf("%d\n", result);
  if (count < 3) return 0;
#pragma omp target map(result)
  {
    volatile int cells[100000] = {};
    cells[depth] = 1, result = cells[result];
  }
}
"#;
    let other = r#"
#include <cstdlib>
#pragma omp declare target
bool borrows(int bytes) {
  void *volatile block = malloc(bytes);
  free(block);
  return block;
}
#pragma omp end declare target
"#;
    let tree = Tree::new(&[("a.cpp", main), ("b.cpp", other)]);
    let walk = |arguments: &[&str]| run(&tree, arguments, 1 << 24);
    walk(&["200"]).run().prints("201\n");
    walk(&["500"]).run().fails().says("stack overflowed").says("a.cpp:");
    walk(&["500"]).env("REX_STACK_SIZE", "200000").run().prints("501\n");
    let refused = walk(&["200"]).env("REX_STACK_SIZE", "1000000").run();
    refused.prints("201\n").says("refused REX_STACK_SIZE");
    walk(&["1", "frame"]).run().exits(1).says("a.cpp:20: each thread needs 400000 bytes of stack");
}
