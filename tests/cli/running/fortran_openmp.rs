//! The parts of OpenMP 5 that rex supplies where a Fortran compiler lacks them.

use crate::support::Tree;

#[test]
fn a_metadirective_chooses_at_run_time() {
    let tree = Tree::new(&[("variants.F90", include_str!("../programs/variants.F90"))]);
    let expected = "FFFF 0\nTTTT 4\nTTTT 4\n  4  6  8 10\n  4  6  8 10\n 11 15 19 23\n";
    tree.simulate(&[]).prints(expected);
}

const MODULES: &str = "module exports
  use omp_lib
end module
module own
  use iso_c_binding
  interface
    type(c_ptr) function omp_get_mapped_ptr(address, device) bind(c)
      import
      type(c_ptr), value :: address
      integer(c_int), value :: device
    end function
  end interface
end module
";

/// Each of its units comes by the names in another way.
const ROUTINES: &str = "program routines
  use iso_c_binding
  use exports
  implicit none
  integer, parameter :: host = omp_initial_device
  integer, target :: a(4) = 1, b(4) = 0
  type(c_ptr) :: copy
  !$omp target enter data map(to: a)
  copy = omp_get_mapped_ptr(c_loc(a), 0)
  call clear(copy)
  print '(i0)', omp_target_memcpy_async(c_loc(b), copy, 16_8, 0_8, 0_8, host, 0, 0)
  !$omp taskwait
  print '(4i2)', b
  call find(c_loc(a))
end program
subroutine clear(copy)
  use iso_c_binding
  use, intrinsic :: omp_lib, only: fill => omp_target_memset, omp_get_default_device
  type(c_ptr) :: copy
  copy = fill(copy, 0, 8_8, omp_get_default_device())
end subroutine
subroutine find(a)
  use omp_lib
  use own
  type(c_ptr) :: a
  print '(l1)', c_associated(omp_get_mapped_ptr(a, 0))
end subroutine
";

#[test]
fn omp_lib_has_the_newer_device_routines() {
    let tree = Tree::new(&[("modules.f90", MODULES), ("main.f90", ROUTINES)]);
    let expected = "0\n 0 0 1 1\nT\n";
    tree.simulate(&[]).prints(expected);
    tree.rex(&["fc", "-c", "modules.f90"]).exits(0);
    tree.rex(&["fc", "main.f90", "modules.o"]).exits(0);
    tree.rex(&["simulate", "./a.out"]).prints(expected);
}
