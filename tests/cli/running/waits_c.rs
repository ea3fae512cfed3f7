//! In C and C++, the host waits and copies only where it could notice.

use crate::support::{self, REX, Run, Tree};

/// With the probe that prints how often the host has waited, if the program asks.
fn program(name: &str, has_probe: bool) -> Tree {
    let (tree, programs) = (Tree::new(&[]), support::repository().join("tests/cli/programs"));
    let files = programs.join(name).read_dir().unwrap().flatten().map(|it| it.path());
    for path in files.chain(has_probe.then(|| programs.join("waits/probe.c"))) {
        tree.write(path.file_name().unwrap(), std::fs::read(&path).unwrap());
    }
    tree
}

/// The library's own waits count too.
fn c_output(other_file: u32, quiet: u32) -> String {
    let noticed = ["clock", "macro", "volatile", "pointer", "longjmp", "threads", "callback"];
    let noticed = noticed.map(|name| format!("{name} 4\n")).concat();
    format!("other file {other_file}\nquiet {quiet}\n{noticed}library 8\nexit 1\n")
}

#[test]
fn in_a_whole_c_program() {
    let tree = program("waits_c", true);
    tree.simulate(&[]).prints(&c_output(1, 1));
    assert!(!tree.read("rex-out/library.c").contains("REX_AWARE"));
    tree.write("steps.c", format!("#define TIMED\n{}", tree.read("steps.c")));
    tree.simulate(&[]).prints(&c_output(4, 1));

    // Clang rejects a nested function, which must not stop the build.
    tree.write(
        "steps.c",
        "#include \"shared.h\"\nvoid steps(int n) { void f() { bump(); } while (n--) f(); }",
    );
    tree.simulate(&[]).prints(&c_output(4, 1)).never_says("warning");
}

#[test]
fn in_c_files_that_are_compiled_one_by_one() {
    let tree = program("waits_c", true);
    let run = |line: &str| {
        let mut words = line.split(' ');
        let mut command = support::command(words.next().unwrap());
        command.current_dir(tree.path("")).args(words).env("REX_SIMULATOR", "1").run().exits(0)
    };
    let cc = |line: &str| run(&format!("{REX} cc {line}"));
    let link = || cc("main.o steps.o kernels.o library.o probe.o");
    run("gcc -c probe.c library.c");
    cc("-std=c89 -pedantic-errors -Wall -Wextra -Wshadow -Werror -c main.c steps.c kernels.c");
    link().never_says("each construct");
    tree.rex(&["simulate", "./a.out"]).prints(&c_output(1, 1));

    cc("-DTIMED -c steps.c");
    link().never_says("each construct");
    tree.rex(&["simulate", "./a.out"]).prints(&c_output(4, 1));

    run("gcc -DTIMED -c steps.c");
    link().says("`steps` is not linked as its callers were compiled to expect");
    assert!(tree.rex(&["simulate", "./a.out"]).stdout.starts_with("other file 4\nquiet 4\n"));
}

#[test]
fn in_methods_templates_and_lambdas() {
    let waits = "methods 1\nlambda 1\ndestructor 4\nalgorithm 4\nexception 4\ncallback 4\nexit 1\n";
    let tree = program("waits_cxx", true);
    tree.write("rex.toml", "[cxx]\nflags = ['-std=c++17', '-Wall', '-Wshadow', '-Werror']");
    tree.simulate(&[]).prints(waits);
}

#[test]
fn a_time_loop_copies_only_what_the_host_may_use() {
    let tree = program("keeping_c", false);
    let split = |line: &str| {
        let [name, sum, sent, fetched] = Vec::from_iter(line.split(' '))[..] else {
            panic!("{line}")
        };
        (sum.to_owned(), format!("{name} {sent} {fetched}"))
    };
    let run = |options| tree.simulate(options).exits(0).stdout.lines().map(split).unzip();
    let [(sums, copies), (plain_sums, _)]: [(Vec<_>, Vec<_>); 2] =
        [run(&[]), run(&["--no-optimize"])];
    assert_eq!(sums, plain_sums);
    let expected = "swapped 1 2,global 1 1,method 1 1,alias 2 2,read 1 8,reference 1 3,freed 8 16,attached 5 9,inside 8 8";
    assert_eq!(copies.join(","), expected);
}

#[test]
fn arrays_stay_through_calls_of_other_files_while_those_leave_them_alone() {
    let main = "#include <stdio.h>\n#include <stdlib.h>
        struct grid { double *u; int n, steps; };\nvoid step(struct grid *);
        int main(void) {
            struct grid g = {calloc(4096, 8), 4096, 0};
            while (g.steps < 8) step(&g);
            printf(\"%g\\n\", g.u[0]);
        }";
    let step = "struct grid { double *u; int n, steps; };\nvoid step(struct grid *g) {
            double *u = g->u;
            #pragma omp target teams distribute parallel for map(u[:g->n])
            for (int i = 0; i < 4096; i++) u[i]++;
            g->steps++;
            #ifdef DOUBLED
            u[0] *= 2;
            #endif
        }";
    let tree = Tree::new(&[("main.c", main), ("step.c", step)]);
    let run = |words: &[&str], sum: &str| {
        let mut command = tree.command(words);
        command.env("REX_SIM_COUNTERS", tree.path("counts")).run().prints(sum);
        let counts = tree.read("counts");
        let bytes = counts.lines().find_map(|it| it.strip_prefix("bytes_to_device "));
        bytes.unwrap().parse::<u64>().unwrap() / (4096 * 8)
    };
    assert_eq!(run(&["run", "--arch", "sm_90"], "8\n"), 1);

    let cc = |line: &str| {
        tree.command(&["cc"]).args(line.split(' ')).env("REX_SIMULATOR", "1").run().exits(0)
    };
    cc("-c main.c step.c");
    cc("main.o step.o").never_says("each construct");
    assert_eq!(run(&["simulate", "./a.out"], "8\n"), 1);
    cc("-c -DDOUBLED step.c");
    cc("main.o step.o").says("`step` is not linked as its callers were compiled to expect");
    assert_eq!(run(&["simulate", "./a.out"], "510\n"), 8);
}

#[test]
fn a_cxx_file_needs_no_more_of_its_library_than_before() {
    let text = "int main() {\nint x = 1;\n#pragma omp target map(x)\nx--;\nreturn x;\n}";
    let tree = Tree::new(&[("a.cpp", text)]);
    for words in [&["c++", "-c", "a.cpp"][..], &["cc", "a.o"], &["simulate", "./a.out"]] {
        tree.command(words).env("REX_SIMULATOR", "1").run().exits(0);
    }
}
