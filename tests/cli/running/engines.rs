//! Choosing the engine, and what each one makes a program depend on.

use crate::support::{self, Run, Tree};
use crate::{C_PROGRAM, FORTRAN_PROGRAM};

const BIT: &str = "REX_LIBOMPTARGET";

/// The OpenMP and LLVM libraries that a program loads, in their order.
fn libraries(tree: &Tree, program: &str) -> Vec<String> {
    let listed = support::command("ldd").arg(tree.path(program)).run().exits(0).stdout;
    let names = listed.lines().filter_map(|line| Some(line.trim().split_once(".so")?.0.to_owned()));
    names.filter(|name| name.contains("omp") || name.contains("LLVM")).collect()
}

#[test]
fn a_change_of_engine_only_links_again() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    let is_chosen = || tree.read("rex-out/bin/a.image.c").contains(BIT);
    tree.simulate(&[]).prints("72\n");
    assert!(!is_chosen());

    tree.write("rex.toml", "engine = 'libomptarget'");
    tree.simulate(&["-v"]).prints("72\n").says("-lomptarget").never_says("-fopenmp");
    assert!(is_chosen());
    assert_eq!(libraries(&tree, "rex-out/bin/a"), ["libomp", "libomptarget", "libLLVM"]);
    tree.simulate(&["--engine", "direct"]).prints("72\n");
    assert!(!is_chosen());
}

#[test]
fn a_stand_in_takes_its_engine_from_a_flag_then_a_variable() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM)]);
    let fc = |words: &[&str], variable| {
        let mut command = tree.command(&["fc"]);
        command.args(words).env("REX_ENGINE", variable).env("REX_SIMULATOR", "0").run()
    };
    let is_chosen = || tree.read("a.out.rex/bin/a.out.image.c").contains(BIT);
    fc(&["--engine", "direct", "-c", "a.f90"], "").exits(0);
    fc(&["a.o"], "libomptarget").exits(0);
    assert!(is_chosen());
    fc(&["a.o", "--engine=direct"], "libomptarget").exits(0);
    assert!(!is_chosen());
    fc(&["--engine", "direct", "--version"], "").exits(0);
    fc(&["a.o"], "cuda").exits(2).says("REX_ENGINE names `cuda`");
}

#[test]
fn fortran_needs_no_llvm() {
    let tree = Tree::new(&[("a.f90", FORTRAN_PROGRAM), ("rex.toml", "llvm.prefix = 'nowhere'")]);
    // The loader names each library that rex, its tools or the program load, at any time.
    let rex = |words: &[&str]| {
        let mut command = tree.command(words);
        command.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", tree.path("loaded/by"));
        command.env("CUDA_VISIBLE_DEVICES", "").env("REX_SIMULATOR", "1").run().exits(0)
    };
    std::fs::create_dir(tree.path("loaded")).unwrap();
    rex(&["doctor"]);
    rex(&["run"]).prints("72\n").never_says("on the host");
    rex(&["verify"]);
    rex(&["profile"]);
    assert!(rex(&["bench", "--skip", "gfortran"]).stdout.contains("absent: cannot find LLVM 22"));
    rex(&["doctor", "rex-out/bin/a"]);
    rex(&["batch", "--emit", "build-files"]);
    rex(&["fc", "a.f90"]);
    rex(&["simulate", "./a.out"]).prints("72\n").never_says("on the host");

    let logs = tree.list("loaded").into_iter().map(|name| tree.read(&format!("loaded/{name}")));
    let loaded = String::from_iter(logs);
    assert!(loaded.contains("file=libgomp.so") && loaded.contains("file=libcuda.so"));
    for name in ["libomp", "libLLVM", "libclang"] {
        assert!(!loaded.contains(&format!("/{name}")), "{name} was loaded");
    }
    let needed = tree.rex(&["build", "--engine", "libomptarget"]);
    needed.exits(2).says("cannot find LLVM 22's libomptarget");
}

#[test]
fn libomp_runs_a_program_of_which_llvm_compiled_a_part() {
    let part = "void part(void) {\n#pragma omp barrier\n}\n";
    let main = format!("{C_PROGRAM}void part(void);\nvoid (*use)(void) = part;\n");
    let tree = Tree::new(&[("a.c", &main), ("part.c", part)]);
    for (config, library) in [
        ("", "libgomp"),
        ("c.compiler = 'clang-22'", "libomp"),
        ("link.flags = ['-lomp']", "libomp"),
    ] {
        tree.write("rex.toml", config);
        tree.simulate(&[]).prints("56\n");
        assert_eq!(libraries(&tree, "rex-out/bin/a"), [library], "{config}");
    }

    tree.write("rex.toml", "");
    let cc = |compiler, line: &str| {
        let mut command = tree.command(&["cc"]);
        command
            .args(line.split(' '))
            .env("REX_CC", compiler)
            .env("REX_SIMULATOR", "0")
            .run()
            .exits(0)
    };
    cc("gcc", "-c a.c");
    cc("clang-22", "-fPIC -c part.c");
    cc("clang-22", "-shared part.o -o libpart.so");
    for line in ["a.o part.o", "a.o -L. -lpart -Wl,-rpath,$ORIGIN"] {
        cc("gcc", line);
        assert_eq!(libraries(&tree, "a.out"), ["libomp"], "{line}");
    }
}

#[test]
fn libgomp_does_not_get_a_construct_that_was_not_translated() {
    let source = "int x;\nint main(void) {\n#pragma omp target update to(x)\n}\n";
    let tree = Tree::new(&[("a.c", source)]);
    let mut gcc = support::command("gcc");
    gcc.current_dir(tree.path("")).args(["-fopenmp", "-foffload=disable", "-c", "a.c"]);
    gcc.run().exits(0);
    tree.rex(&["cc", "a.o"]).exits(1).says("GOMP_target_update_ext");
}

#[test]
fn host_routines_and_plain_libraries_work_as_on_libomp() {
    let library = "#include <omp.h>
int present(void *p) { return omp_get_num_devices() + 2 * omp_target_is_present(p, 0); }
";
    let main = "program p
  use omp_lib
  use iso_c_binding
  interface
    integer(c_int) function present(x) bind(c)
      import
      integer(c_int) :: x
    end function
  end interface
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest
  integer(c_int) :: x = 0
  call omp_init_lock_with_hint(lock, omp_sync_hint_contended)
  call omp_init_nest_lock_with_hint(nest, omp_sync_hint_none)
  print '(l1, i2)', omp_test_lock(lock), omp_test_nest_lock(nest)
  print '(i0)', present(x)
  !$omp target enter data map(to: x)
  print '(i0)', present(x)
  print '(i0)', omp_pause_resource(omp_pause_soft, omp_get_initial_device())
end
";
    let config = "exclude = ['*.c']\nlink.flags = ['./libplain.so']";
    let tree = Tree::new(&[("a.f90", main), ("plain.c", library), ("rex.toml", config)]);
    tree.rex(&["cc", "-shared", "-fPIC", "plain.c", "-o", "libplain.so"]).exits(0);
    tree.simulate(&[]).prints("T 1\n1\n3\n0\n");
}
