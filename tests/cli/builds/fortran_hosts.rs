//! Fortran host files under other compilers, other flags and MPI.

use crate::support::{Outcome, Run, Tree, command, expected_output, repository, simulate};

/// Each rank keeps part of a ring on a device of its own, and gets its neighbour's last cell.
const RING: &str = "program ring
  use mpi
  use omp_lib
  implicit none
  integer :: rank, ranks, ierr, i, step, device, cells(0:4), sums(5), mine(5), all(5, 2)
  call mpi_init(ierr)
  call mpi_comm_rank(mpi_comm_world, rank, ierr)
  call mpi_comm_size(mpi_comm_world, ranks, ierr)
  call omp_set_default_device(mod(rank, omp_get_num_devices()))
  cells = [(4 * rank + i, i = 0, 4)]
  !$omp target data map(tofrom: cells) map(alloc: sums)
  do step = 1, 2
    !$omp target update from(cells(4:4))
    call mpi_sendrecv(cells(4), 1, mpi_integer, mod(rank + 1, ranks), 0, cells(0), 1, &
      mpi_integer, modulo(rank - 1, ranks), 0, mpi_comm_world, mpi_status_ignore, ierr)
    !$omp target update to(cells(0:0))
    !$omp target teams distribute parallel do
    do i = 1, 4
      sums(i) = cells(i - 1) + cells(i)
    end do
    !$omp target map(from: device)
    cells(1:) = sums(:4)
    device = omp_get_device_num()
    !$omp end target
  end do
  !$omp end target data
  mine = [device, cells(1:)]
  call mpi_gather(mine, 5, mpi_integer, all, 5, mpi_integer, 0, mpi_comm_world, ierr)
  if (rank == 0) print '(i0, 4i3)', all
  call mpi_finalize(ierr)
end program ring
";

#[test]
fn two_ranks_run_on_two_devices() {
    let tree =
        Tree::new(&[("ring.f90", RING), ("rex.toml", "fortran.compiler = 'mpif90.mpich'\n")]);
    tree.rex(&["build", "--simulator", "--arch", "sm_90"]).exits(0);
    let mut run = tree.command(&["simulate", "mpiexec.mpich", "-n", "2", "rex-out/bin/ring"]);
    run.env("REX_SIM_DEVICES", "2").env("OMP_TARGET_OFFLOAD", "mandatory");
    // The ranks talk through shared memory, whatever networks the machine has.
    run.env("UCX_TLS", "self,sm").env("REX_TRACE", "1");
    let log = run.run().prints("0 24 12  8 12\n1 16 20 24 28\n").stderr;
    // Each rank opens its own device alone.
    assert_eq!(
        ["open device 0", "open device 1"].map(|it| log.matches(it).count()),
        [1, 1],
        "{log}"
    );
}

#[test]
fn flang_compiles_the_host_files() {
    let tree = Tree::new(&[("rex.toml", "fortran.compiler = 'flang-22'\n")]);
    let program = repository().join("corpus/fortran/lifetimes");
    let expected = expected_output(&program, &tree.path("serial"));
    let mut run = simulate();
    run.arg(program).arg("--config").arg(tree.path("rex.toml")).arg("--out").arg(tree.path("out"));
    run.run().prints(&expected);
}

/// Compiles a translated file by hand, with flags that rex did not see.
fn compile_translated(source: &str, compiler: &str, flags: &[&str]) -> Outcome {
    let tree = Tree::new(&[("p.f90", source)]);
    tree.rex(&["batch", "--emit", "sources"]).exits(0);
    let mut compile = command(compiler);
    compile.current_dir(tree.path("")).args(["-fopenmp", "-c"]);
    compile.arg(tree.runtime_module()).arg("rex-out/p.f90");
    compile.args(flags).run()
}

#[test]
fn a_host_file_with_other_kinds_than_its_kernels_does_not_compile() {
    let source = "real :: a(4)\ninteger :: n\nn = 2\n!$omp target\na = n\n!$omp end target\nend\n";
    for compiler in ["gfortran", "flang-22"] {
        compile_translated(source, compiler, &[]).exits(0);
        for flag in ["-fdefault-real-8", "-fdefault-integer-8"] {
            let outcome = compile_translated(source, compiler, &[flag]);
            outcome.fails().says("CHARACTER(").says("p.f90:4:");
        }
    }
}

#[test]
fn a_fortran_95_program_builds_under_its_own_standard() {
    let source = "module m\ninteger :: g = 2\n!$omp declare target(g)\nend module
program p\nuse m\ninteger, allocatable :: a(:)\nallocate(a(2))
!$omp target\na = g\n!$omp end target\nprint '(2i2)', a\nend program\n";
    let tree = Tree::new(&[("p.f90", source), ("rex.toml", "fortran.flags = ['-std=f95']\n")]);
    simulate().current_dir(tree.path("")).arg(".").run().prints(" 2 2\n");
}

#[test]
fn a_region_with_device_addresses_asks_and_calls_as_before() {
    let source = "subroutine s(a, none, o)
implicit none
integer, allocatable :: a(:), none(:)
integer, optional :: o
integer :: twice
!$omp target data map(a, none, o) use_device_addr(a, none, o)
print '(3l2, i2)', allocated(a), allocated(none), present(o), twice(size(a))
!$omp end target data
end
integer function twice(n)
twice = 2 * n
end
";
    compile_translated(source, "gfortran", &["-std=f2018"]).exits(0);
}

#[test]
fn a_pointer_whose_strides_gfortran_hides_stops_at_its_line() {
    let source = "module m\ntype t\nreal :: h = 1\ncontains\nprocedure, nopass :: s\nend type
type pair\ntype(t) :: first, second\nend type\ncontains\nsubroutine s\nend subroutine\nend module
use m\ntype(pair), target :: a(3)\ntype(t), target :: b(3)\ntype(t), pointer :: p(:)
p => b(3:1:-2)\ndo i = 1, 2\n!$omp target\np(2)%h = 7\n!$omp end target
if (b(1)%h /= 7) stop\np => a%first\nend do\nend\n";
    let tree = Tree::new(&[("p.f90", source)]);
    let outcome = simulate().current_dir(tree.path("")).arg(".").run();
    outcome.fails().says("p.f90:20: p points to a component of each element");
}

#[test]
fn a_compiler_error_in_a_clause_is_at_its_directive() {
    let source = "implicit none\ninteger :: a(4)\n!$omp target update to(a(1:last(1)))\nend\n";
    compile_translated(source, "gfortran", &[]).fails().says("p.f90:3:");
}

#[test]
fn a_return_that_a_macro_spells_cannot_leave_a_data_region() {
    let source = "#define CHECK if (a > 0) return\nsubroutine s(a)\n!$omp target data map(a)
                  CHECK\n!$omp end target data\nend\n";
    Tree::new(&[("s.F90", source)]).rex(&["check"]).exits(1).says("plain `return`");
}
