//! The archives of `make gpu-bundle` and `make dist`, unpacked far from the checkout.

use crate::support::{self, REX, Run, Tree};

#[test]
fn the_bundle_runs_on_its_own_libraries() {
    let tree = Tree::new(&[]);
    let archive = tree.path("bundle.tar.xz");
    let mut pack = support::command(support::repository().join("scripts/gpu-bundle"));
    pack.env("WORK", support::work_folder("bundle")).env("ONLY", "apps/").env("QUICK", "1");
    pack.arg(REX).arg(&archive).run().exits(0);
    support::command("tar").current_dir(tree.path("")).arg("-xf").arg(&archive).run().exits(0);

    let run = |engine| {
        let mut run = support::command(tree.path("rex-gpu-bundle/run"));
        run.args(["--simulator", "apps/heat"]).env("ENGINE", engine);
        run.env("WRAPPER", "env LD_DEBUG=files").run()
    };
    for (engine, has_llvm) in [("direct", false), ("libomptarget", true)] {
        assert!(run(engine).exits(0).stdout.ends_with(" pass\n1 passed, 0 failed\n"));
        let log = tree.read("rex-gpu-bundle/logs/apps-heat.err");
        let loaded: Vec<_> = log.lines().filter(|line| line.contains("calling init:")).collect();
        assert_eq!(loaded.iter().any(|line| line.contains("libomptarget")), has_llvm, "{log}");
        assert!(loaded.iter().all(|line| line.contains("/rex-gpu-bundle/")), "{loaded:#?}");
    }

    // This sanitizer finds a fault in its race check alone, and prints as the real one does.
    let sanitizer =
        "[ $2 != racecheck ] || exit 99\nshift 4\necho ========= SANITIZER\nexec \"$@\"\n";
    tree.script("bin/compute-sanitizer", sanitizer);
    let all = |budget| {
        let path = format!("{}:{}", tree.path("bin").display(), std::env::var("PATH").unwrap());
        let mut run = support::command(tree.path("rex-gpu-bundle/run"));
        run.args(["--simulator", "--all"]).env("PATH", path).env("BUDGET", budget).run()
    };
    all("400").exits(1);
    let summary = "corpus: ok\nmemcheck: ok\nlibomptarget: ok\nracecheck: FAILED\nsynccheck: ok\n";
    assert_eq!(tree.read("rex-gpu-bundle/results/summary.txt"), summary);
    assert!(tree.read("rex-gpu-bundle/results/racecheck.txt").contains("exit status 99"));
    assert!(all("0").stdout.ends_with("synccheck: skipped: out of time\n"));

    tree.write("rex-gpu-bundle/programs/apps/heat/expected.txt", "something else");
    assert!(run("direct").exits(1).stdout.contains("FAIL: wrong output"));
}

#[test]
fn the_distribution_runs_its_example() {
    let tree = Tree::new(&[]);
    let archive = tree.path("rex.tar.gz");
    support::command(support::repository().join("scripts/dist"))
        .arg(REX)
        .arg(&archive)
        .run()
        .exits(0);
    let mut tar = support::command("tar");
    tar.current_dir(tree.path(""))
        .args(["--strip-components=1", "-xf"])
        .arg(&archive)
        .run()
        .exits(0);

    let mut run = support::command(tree.path("bin/rex"));
    run.current_dir(tree.path("example")).env("XDG_CACHE_HOME", tree.path("cache"));
    let outcome = run.args(["run", "--device", "sim"]).env("OMP_TARGET_OFFLOAD", "mandatory").run();
    assert!(outcome.exits(0).stdout.contains("agree with the exact solution"));
}
