//! Each launch takes the first kernel of a pair only if its arguments are as that one assumes.

use crate::support::{self, Run, Tree};

/// What a program prints, and for each of its launches whether it took the first kernel.
fn launches(name: &str, source: &str, output: &str) -> Vec<bool> {
    let tree = Tree::new(&[(name, source)]);
    let mut command = support::simulate();
    let trace =
        command.current_dir(tree.path("")).env("REX_TRACE", "1").run().prints(output).stderr;
    let launches = trace.lines().filter(|line| line.contains(": launch "));
    launches.map(|line| !line.contains("_general,")).collect()
}

#[test]
fn a_pointer_reaches_all_of_the_mapping_that_it_leads_into() {
    let output = "new, apart 1\nnew, the same 4\npresent, apart 9\n\
                  present, beyond the sections 10\nunlisted, apart 19\nunlisted, in one mapping 2\n\
                  device, apart 19\ndevice, the same 40\n";
    let taken = launches("a.c", include_str!("../programs/overlap.c"), output);
    assert_eq!(taken, [true, false].repeat(4));
}

#[test]
fn an_array_with_bounds_reaches_its_own_elements() {
    let taken = launches("a.f90", include_str!("../programs/overlap.f90"), "   4.0  10.0\n");
    assert_eq!(taken, [true, false, false]);
}

#[test]
fn components_are_parameters_where_the_launch_finds_them_compact_and_apart() {
    let output = "  60.0  10.0\n   4.0  10.0   2.0\n   7.0   8.0   9.0\n";
    let taken = launches("a.f90", include_str!("../programs/components.f90"), output);
    assert_eq!(taken, [true, false, true, false, false, true, true, true]);
}

#[test]
fn a_pointer_component_that_a_kernel_has_changed_is_read_on_the_device() {
    let source = "
program swap
  type pair
    real, pointer :: a(:), b(:)
  end type
  type(pair) :: q
  real, pointer :: spare(:)
  real :: u(300)
  allocate (q%a(300), q%b(300))
  q%a = 1; q%b = 2
  !$omp target enter data map(to: q, q%a, q%b)
  !$omp target private(spare)
  spare => q%a; q%a => q%b; q%b => spare
  !$omp end target
  !$omp target teams distribute parallel do
  do i = 1, 300
    u(i) = q%a(i)
  end do
  print '(i0)', nint(sum(u))
end program
";
    assert_eq!(launches("a.f90", source, "600\n").last(), Some(&false));
}
