//! `rex verify`. How outputs are compared is tested beside its code.

use crate::support::{Outcome, Run, Tree};

/// Its argument chooses how it behaves, so that one build serves every case.
const PROGRAM: &str = r#"#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define IS(name) (argc > 1 && !strcmp(argv[1], name))
int main(int argc, char **argv)
{
    int on_device = 0, offload = !IS("host"), start = 0;
#pragma omp target map(from : on_device) if (offload)
    on_device = !omp_is_initial_device();
    if (IS("never")) {
#pragma omp target
        on_device++;
    }
    if (scanf("%d", &start) < 1)
        start = 1;
    printf("time %d\n%s %.9f\n", on_device, argv[0], start + on_device * 1e-8);
    if (IS("write") || (IS("lazy") && !on_device))
        fprintf(fopen("grid.txt", "a"), "cell %f\n", 2.0 + on_device * 0.5);
    return IS("fail") || (IS("break") && on_device);
}
"#;

fn verify(tree: &Tree, arguments: &str) -> Outcome {
    tree.command(&["verify", "--device", "sim"]).args(arguments.split_whitespace()).run()
}

#[test]
fn only_a_run_on_the_device_that_agrees_is_verified() {
    let tree = Tree::new(&[("app.c", PROGRAM), ("five.txt", "5")]);
    let differs = verify(&tree, "").exits(1).says("differs from the original");
    differs.says("line 1: time 1").says("the plain translation differs too");
    tree.write("rex.toml", "[verify]\nignore = ['^time']\nbaseline = 'saved.json'\n");
    verify(&tree, "").exits(2).says("cannot read the baseline");
    verify(&tree, "--rtol 1e-9 --save-baseline").exits(1).says("1.0e-8 relative");
    assert!(!tree.path("saved.json").exists());
    verify(&tree, "--save-baseline")
        .exits(0)
        .says("1 of 2 kernels ran")
        .says("not tried: app.c:12");
    assert_eq!(tree.read("rex-out/rex-verify/app/translation/stdout"), "time 1\napp 1.000000010\n");

    verify(&tree, "").exits(0).says("and the baseline");
    verify(&tree, "--stdin five.txt").exits(3).says("agrees with the original, and differs");
    verify(&tree, "-- other").exits(2).says("with the arguments []");
    verify(&tree, "--baseline five.txt --save-baseline").exits(2).says("is not a baseline");
    assert_eq!(tree.read("five.txt"), "5");

    tree.write("rex.toml", "[verify]\nignore = ['^time']\n");
    verify(&tree, "-- host").exits(1).says("no kernel ran on the device");
    verify(&tree, "-- fail").exits(1).says("the original failed");
    verify(&tree, "-- break").exits(1).says("the translation failed");
    let mut no_device = tree.command(&["verify", "--device", "sim"]);
    no_device.env("REX_SIM_DEVICES", "0").run().exits(1).says("sees no GPU");

    verify(&tree, "--file grid.txt -- write").exits(1).says("in `grid.txt`").says("cell 2.5");
    verify(&tree, "--file grid.txt --atol 0.6 -- write").exits(0).says("2 lines");
    assert!(!tree.path("grid.txt").exists());
    tree.write("grid.txt", "from an earlier run\n");
    verify(&tree, "--file grid.txt").exits(1).says("the original did not write `grid.txt`");
    verify(&tree, "--file grid.txt -- lazy").exits(1).says("translation did not write `grid.txt`");
}

#[test]
fn a_fortran_original_is_serial_unless_it_needs_openmp() {
    let main = "program a\n  use omp_lib\n  use sums\n  implicit none\n  if (omp_get_wtime() >= 0) print *, total()\nend\n";
    let module = "module sums
contains
  real(8) function total()
    real(8) :: s
    s = 0
    !$omp target teams distribute parallel do reduction(+: s)
    do i = 1, 100
      s = s + 1d-150 / i
    end do
    total = s
  end function
end module
";
    let tree = Tree::new(&[("a.f90", main), ("z.f90", module)]);
    verify(&tree, "--launcher env").exits(0).says("built with OpenMP off");
    tree.write("a.f90", main.replace("use omp_lib", "!$ use omp_lib"));
    verify(&tree, "").exits(0).says("so it is built with OpenMP on the host");
    verify(&tree, "--original serial").exits(2).says("cannot build the original of `a`");
}

#[test]
fn bad_settings_are_refused_before_anything_is_built() {
    let tree = Tree::new(&[("app.c", PROGRAM)]);
    verify(&tree, "--rtol nan").exits(2).says("a tolerance is a number");
    verify(&tree, "--save-baseline").exits(2).says("needs a file");
    tree.write("rex.toml", "[verify]\nignore = ['(']\n");
    verify(&tree, "").exits(2).says("rex.toml:2").says("unclosed group");
    assert!(!tree.path("rex-out").exists());
}

#[test]
fn a_region_has_run_when_either_kernel_of_its_pair_has() {
    let tree = Tree::new(&[("a.f90", &crate::STRIDED_PROGRAM.replace("a(1:3)", "a(::2)"))]);
    tree.rex(&["verify", "--device", "sim", "--arch", "sm_90"]).exits(0).says("1 of 1 kernel ran");
}
