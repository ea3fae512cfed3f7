//! Fortran's dynamic types and procedure variables, whose identities come from the host compilers.

use std::fs;

use crate::support::{Tree, repository};

const BASE: &str = "module base
  type, abstract :: eos
  contains
    procedure(pressure_of), deferred :: pressure
    procedure :: sweep
  end type
  abstract interface
    real function pressure_of(self, e)
      import
      class(eos), intent(in) :: self
      real, intent(in) :: e
    end function
  end interface
contains
  subroutine sweep(self, e, f)
    class(eos), intent(in) :: self
    real, intent(inout) :: e(:)
    real, external :: f
    !$omp target teams distribute parallel do
    do i = 1, size(e)
      e(i) = f(self%pressure(e(i)))
    end do
  end subroutine
end module
";

const GAS: &str = "module gas
  use base
  type, extends(eos) :: ideal
    real, allocatable :: gamma(:)
  contains
    procedure :: pressure
  end type
  real, private :: offset = 0
  class(eos), allocatable, private :: fallback
  procedure(same), pointer, private :: change => null()
contains
  real function same(x)
    same = x
  end function
  subroutine tune()
    offset = 1
    change => same
    allocate (fallback, source=ideal([2.]))
  end subroutine
  real function pressure(self, e)
    class(ideal), intent(in) :: self
    real, intent(in) :: e
    select type (fallback)
    type is (ideal)
      pressure = change(self%gamma(1) - offset)*e*(fallback%gamma(1) - 1)
    end select
  end function
end module
subroutine make(state)
  use gas
  class(eos), allocatable :: state
  allocate (state, source=ideal([4.]))
  call tune()
end subroutine
";

const MAIN: &str = "use base
  interface
    subroutine make(state)
      import
      class(eos), allocatable :: state
    end subroutine
  end interface
  class(eos), allocatable :: state
  real :: e(2) = [2, 4]
  call make(state)
  call state%sweep(e, half)
  print '(2f4.1)', e
contains
  real function half(x)
    half = x/2
  end function
end
";

#[test]
fn the_link_adds_the_targets_that_it_takes_and_any_other_stops_by_name() {
    let tree = Tree::new(&[("base/base.f90", BASE), ("gas/gas.f90", GAS), ("main.f90", MAIN)]);
    for source in ["base/base.f90", "gas/gas.f90", "main.f90"] {
        tree.rex(&["fc", "-c", source]).exits(0);
    }
    let link = ["fc", "main.o", "base.o", "gas.o", "-o", "app"];
    tree.rex(&link).exits(0);
    tree.rex(&["simulate", "./app"]).prints(" 3.0 6.0\n");

    tree.rex(&["simulate", "gfortran", "-c", "gas/gas.f90"]).exits(0);
    tree.rex(&link).exits(0);
    tree.rex(&["simulate", "./app"]).fails().says("base.f90:19: `self` has the type `ideal`");
}

#[test]
fn polymorphic_arrays_have_the_strides_of_their_dynamic_types_with_both_compilers() {
    let program =
        fs::read_to_string(repository().join("tests/cli/programs/class_arrays.f90")).unwrap();
    for compiler in ["gfortran", "flang-22"] {
        let settings = format!("[fortran]\ncompiler = \"{compiler}\"\n");
        Tree::new(&[("main.f90", &program), ("rex.toml", &settings)]).simulate(&[]).prints(
            "     2.0     4.0     6.0     8.0 -1 -2 -3 -4\n  7982.0\n  7979.0  7980.0  8000.0  8001.0\n  1  1  1\n",
        );
    }
}
