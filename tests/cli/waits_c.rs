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
    let expected =
        "swapped 1 2,global 1 1,method 1 1,alias 2 2,read 1 8,reference 1 3,freed 8 16,inside 8 8";
    assert_eq!(copies.join(","), expected);
}
