//! Constants and types that only the host compiler knows.

use std::fs;

use crate::support::{Run, Tree, command, repository, simulate};

fn compile(tree: &Tree, compiler: &str, source: &str) {
    tree.write("library/base.f90", source);
    command(compiler).current_dir(tree.path("library")).args(["-c", "base.f90"]).run().exits(0);
    fs::remove_file(tree.path("library/base.f90")).unwrap();
}

fn has_the_hosts_bits(compiler: &str) {
    let read = |name| {
        fs::read_to_string(repository().join("tests/cli/programs/compiled").join(name)).unwrap()
    };
    let config = format!(
        "include-paths = ['library']\nlink.flags = ['-Llibrary', '-l:base.o']\n\
         fortran.compiler = '{compiler}'\n"
    );
    let tree = Tree::new(&[("main.f90", &read("main.f90")), ("rex.toml", &config)]);
    compile(&tree, compiler, &read("library/base.f90"));
    simulate().current_dir(tree.path("")).arg(".").run().prints("done\n");
}

#[test]
fn constants_and_layouts_are_gfortrans() {
    has_the_hosts_bits("gfortran");
}

#[test]
fn constants_and_layouts_are_flangs() {
    has_the_hosts_bits("flang-22");
}

const USER: &str =
    "use base\ninteger :: a\n!$omp target map(from: a)\na = n\n!$omp end target\nend\n";

#[test]
fn a_translation_follows_a_module_file_that_only_a_wrapper_finds() {
    let tree = Tree::new(&[("a.f90", USER), ("rex.toml", "fortran.compiler = './wrapper'\n")]);
    tree.script("wrapper", &format!("exec gfortran -I'{}' \"$@\"", tree.path("library").display()));
    tree.rex(&["check"]).exits(1).says("the host compiler does not find it");
    for value in [1234, 5678] {
        compile(
            &tree,
            "gfortran",
            &format!("module base\ninteger, parameter :: n = {value}\nend\n"),
        );
        tree.rex(&["batch", "--emit", "sources"]).exits(0);
        assert!(tree.read("rex-out/rex_lib_a.f90.cu").contains(&format!("n = {value};")));
    }
}

#[test]
fn the_compiler_is_asked_only_for_what_device_code_needs() {
    let unneeded = USER.replace("a = n", "a = 1");
    let tree = Tree::new(&[("a.f90", USER), ("b.f90", USER), ("c.f90", &unneeded)]);
    tree.write("rex.toml", "include-paths = ['library']\nfortran.compiler = './wrapper'\n");
    let log = tree.path("log");
    tree.script("wrapper", &format!("echo \"$@\" >> '{}'\nexec gfortran \"$@\"", log.display()));
    compile(&tree, "gfortran", "module base\ninteger, parameter :: n = 1\nend\n");
    let probes = || tree.read("log").matches("probe.f90").count();
    tree.rex(&["check", "c.f90"]).exits(0);
    assert_eq!(probes(), 0);
    tree.rex(&["check"]).exits(0);
    assert_eq!(probes(), 1);
}

#[test]
fn a_compiled_procedure_is_refused_by_name() {
    let user = USER.replace("a = n", "a = n + abs(n)");
    let tree = Tree::new(&[("a.f90", &user), ("rex.toml", "include-paths = ['library']\n")]);
    let library = "module base\ninteger, parameter :: n = 1\ncontains
integer function abs(i)\nabs = 2 * i\nend function\nend\n";
    compile(&tree, "gfortran", library);
    tree.rex(&["check"])
        .exits(1)
        .says("needs `abs`, and rex has only the data")
        .says("a = n + abs");
}

#[test]
fn mpis_three_interfaces_give_their_kinds_under_rex_fc() {
    let unit = |name: &str, line: &str, value: &str| {
        format!(
            "subroutine {name}(a)\n{line}\ninteger(mpi_address_kind) :: a\n\
             !$omp target map(from: a)\na = {value}\n!$omp end target\nend\n"
        )
    };
    let source = unit("old", "include 'mpif.h'", "mpi_status_size")
        + &unit("usual", "use mpi", "mpi_proc_null")
        + &unit("new", "use mpi_f08", "mpi_comm_world%mpi_val");
    let tree = Tree::new(&[("a.f90", &source)]);
    tree.command(&["fc", "-c", "a.f90"]).env("REX_FC", "mpif90.mpich").run().exits(0);
}

#[test]
fn an_openmp_program_gets_the_host_compilers_own_openacc_module() {
    let user = USER.replace("use base", "use openacc, only: n => acc_handle_kind");
    let tree = Tree::new(&[("a.f90", &user)]);
    tree.rex(&["batch", "--emit", "sources"]).exits(0);
    assert!(tree.read("rex-out/rex_lib_a.f90.cu").contains(" = 4;"));
}
