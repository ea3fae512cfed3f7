//! The host waits for a kernel only where it could notice, in Fortran.

use crate::support::{self, REX, Run, Tree};

const QUIET: [&str; 4] = ["quiet", "fixed form", "contained", "data constructs"];
const NOTICED: &str = "clock,wtime,output,file,callee,pointer,binding,operator,finalizer,volatile,\
    flush,threads,macro,included,kernel that may stop,host fallback,before nowait,callback";

fn program() -> Tree {
    let (tree, folder) = (Tree::new(&[]), support::repository().join("tests/cli/programs/waits"));
    for entry in folder.read_dir().unwrap().flatten() {
        tree.write(entry.file_name(), std::fs::read(entry.path()).unwrap());
    }
    tree
}

/// What the program prints, given the waits of its quiet cases.
fn output(quiet: [u32; 4]) -> String {
    let cases = QUIET.into_iter().zip(quiet).chain(NOTICED.split(',').map(|name| (name, 4)));
    cases.chain([("exit", 1)]).map(|(name, waits)| format!("{name} {waits}\n")).collect()
}

#[test]
fn in_a_whole_program() {
    let tree = program();
    tree.simulate(&[]).prints(&output([1; 4]));
    tree.simulate(&["--", "stop"]).prints(&output([1; 4]));
    assert!(!tree.read("rex-out/helpers.F90").contains("rex_"));

    // The caller's own text is the same.
    tree.write("helpers.F90", format!("#define TIMED\n{}", tree.read("helpers.F90")));
    tree.simulate(&[]).prints(&output([4, 1, 1, 1]));
}

#[test]
fn in_files_that_are_compiled_one_by_one() {
    let tree = program();
    let run = |line: &str| {
        let mut words = line.split(' ');
        let mut command = support::command(words.next().unwrap());
        command.current_dir(tree.path("")).args(words).env("REX_SIMULATOR", "1").run().exits(0)
    };
    let fc = |line: &str| run(&format!("{REX} fc {line}"));
    let links_with = |quiet| {
        fc("main.o kernels.o helpers.o old.o probe.o").never_says("each construct");
        tree.rex(&["simulate", "./a.out"]).prints(&output(quiet));
    };
    run("gcc -c probe.c");
    // The external procedure comes after its caller.
    for name in ["kernels.f90", "helpers.F90", "main.F90", "old.f"] {
        fc(&format!("-c {name}"));
    }
    links_with([1; 4]);

    run("gfortran -c old.f");
    run("gfortran -c -DTIMED helpers.F90");
    links_with([4, 4, 1, 1]);

    fc("-c old.f");
    fc("-c -DTIMED helpers.F90");
    links_with([4, 1, 1, 1]);

    // With its source changed, the caller's object cannot be made again.
    tree.write("main.F90", tree.read("main.F90") + "\n");
    fc("main.o kernels.o helpers.o old.o probe.o").says("waits for each construct at its end");
    assert!(tree.rex(&["simulate", "./a.out"]).stdout.starts_with("quiet 4\nfixed form 4\n"));
}

#[test]
fn a_module_that_calls_into_its_submodule_keeps_what_its_callers_assume() {
    let parent = "module m\ninterface\nmodule subroutine add(n)\nend subroutine\nend interface\n\
                  contains\nsubroutine step(n)\ncall add(n)\nend subroutine\nend module";
    let body = "submodule (m) s\ncontains\nmodule procedure add\n!$omp target map(n)\nn = n + 1\n\
                !$omp end target\nend procedure\nend submodule";
    let main = "use m\nn = 0\n!$omp target data map(n)\ncall step(n)\ncall add(n)\n\
                !$omp end target data\nprint '(i0)', n\nend";
    let tree = Tree::new(&[("m.f90", parent), ("s.f90", body), ("main.f90", main)]);
    for line in ["-c m.f90", "-c s.f90", "-c main.f90", "m.o s.o main.o"] {
        let mut fc = tree.command(&["fc"]);
        fc.args(line.split(' ')).env("REX_SIMULATOR", "1");
        fc.run().exits(0).never_says("each construct");
    }
    tree.rex(&["simulate", "./a.out"]).prints("2\n");
}

#[test]
fn the_suites_tiny_launches_are_not_waited_for_one_by_one() {
    for version in ["c", "fortran"] {
        let out = crate::support::work_folder(format!("waits/{version}"));
        let (program, file) =
            (crate::support::repository().join("corpus/bench"), out.join("counters"));
        let mut rex = crate::support::simulate();
        rex.arg(program.join(version)).arg("--out").arg(&out).args([
            "--",
            "launches=50",
            "gauss=16",
        ]);
        rex.env("REX_SIM_COUNTERS", &file).run().exits(0);
        let counters = std::fs::read_to_string(file).unwrap();
        let count = |name| -> u64 {
            counters.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap()
        };
        assert!(count("launches ") > 200 && count("waits ") <= 10, "{version}:\n{counters}");
    }
}
