//! Where device code's allocations go, and how those that cannot be made stop the program.

mod support;

use std::process::Command;

use support::{Run, Tree};

/// Its argument picks the region, and gives `n`.
const SOURCE: &str = "\
module things
  type bag
    real, allocatable :: v(:)
  end type
contains
  function filled(n) result(b)
    type(bag) :: b
    allocate(b%v(n), source=1.)
  end function
  subroutine renew(b)
    type(bag), intent(out) :: b
  end subroutine
  subroutine widen(v)
    real, allocatable :: v(:)
    v = [v, 1.]
  end subroutine
end module
program main
  use things
  type(bag) :: own, kept
  real, allocatable :: w(:)
  real, pointer :: p(:)
  real :: total
  character(16) :: text
  call get_command_argument(1, text); read (text, *) n
  kept = filled(3)
  total = 0
  !$omp target teams distribute parallel do private(own, w, p) map(kept) reduction(+: total)
  do i = 1, 256
    do j = 1, 8
      own = filled(n + mod(j, 3))
      w = own%v(:n)
    end do
    call widen(w)
    total = total + sum(w)
    if (i > 1) cycle
    if (n == 1) call widen(kept%v)
    if (n == 2) kept = own
    if (n == 3) call renew(kept)
    if (n == 4) deallocate(kept%v)
    if (n == 5) allocate(w(1))
    if (n == 6) then
      allocate(p(2))
      p => p(2:)
      deallocate(p)
    end if
  end do
  print '(i0)', nint(total) / 256
end program
";

fn run(tree: &Tree, n: &str, heap_bytes: usize) -> Command {
    let mut command = tree.command(&["run", "--device", "sim", "--", n]);
    command.env("REX_HEAP_SIZE", heap_bytes.to_string());
    command
}

#[test]
fn allocations_fit_the_stack_or_reuse_the_heap_and_others_stop_at_their_line() {
    // The scheduler gives each iteration a team, and otherwise it has a thread.
    let for_teams = Tree::new(&[("a.f90", SOURCE)]);
    run(&for_teams, "100", 0).run().prints("101\n").never_says("device-heap");
    let tree = Tree::new(&[("a.f90", SOURCE), ("rex.toml", "optimize = false")]);
    run(&tree, "100", 0).run().prints("101\n").never_says("device-heap");
    // That is room for a few arrays in each thread, which allocates some twenty.
    let mut on_heap = run(&tree, "100", 256 * 4096);
    on_heap.env("REX_PRIVATE_SIZE", "0").run().prints("101\n");

    let stops = [
        ("1", "a.f90:15: ERROR STOP an assignment cannot reallocate a mapped array"),
        ("2", "a.f90:38: `kept` is mapped"),
        ("3", "a.f90:10: `b` is mapped"),
        ("4", "a.f90:40: ERROR STOP `kept%v` may be mapped"),
        ("5", "a.f90:41: `w` is allocated already"),
        ("6", "a.f90:45: `p` does not point to what device code has allocated"),
        ("1000000", "a.f90:8: `b%v` does not fit the device heap"),
    ];
    for (n, message) in stops {
        let outcome = run(&tree, n, 0).run().fails();
        assert!(outcome.stdout.contains(message), "{outcome:?}");
    }
}
