//! `rex profile`. The simulator's own tests pin its counts.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{self, Outcome, REX, Run, Tree};

/// The manual's example.
const DIFFUSE: &str = include_str!("../programs/diffuse.f90");

/// Exits with its first argument. Rank `r` doubles `64 * (r + 1)` elements.
const RANKS: &str = "#include <mpi.h>
#include <stdlib.h>
int main(int count, char **words) {
  int rank;
  static double a[128];
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int n = 64 * (rank + 1);
#pragma omp target teams distribute parallel for map(tofrom : a[:n])
  for (int i = 0; i < n; i++) a[i] += i;
  MPI_Finalize();
  return atoi(words[1]);
}
";

fn profile(tree: &Tree, options: &[&str]) -> Outcome {
    tree.command(&["profile", "--device", "sim", "--arch", "sm_90"]).args(options).run()
}

fn json(tree: &Tree) -> Value {
    serde_json::from_str(&tree.read("rex-out/rex-profile.json")).unwrap()
}

fn findings(profile: &Value) -> BTreeSet<(u64, String)> {
    let finding = |it: &Value| (it["line"].as_u64().unwrap(), it["kind"].as_str().unwrap().into());
    profile["findings"].as_array().unwrap().iter().map(finding).collect()
}

#[test]
fn the_manual_s_example_is_found_and_mended() {
    let source = DIFFUSE.replace("n = 1024", "n = 300");
    let tree = Tree::new(&[("diffuse.f90", &source)]);
    let table = profile(&tree, &[]).exits(0).stdout;
    assert!(table.contains("An estimate for an H100") && table.contains("stride through `u`, `v`"));
    assert!(table.contains("`target data map(tofrom: u, v)`"), "{table}");
    let first = tree.read("rex-out/rex-profile.json");
    let slow = &json(&tree)["kernels"][0];
    assert_eq!([&slow["file"], &slow["line"]], [&json!("diffuse.f90"), &json!(9)]);
    // Each of 298 threads makes five accesses for each of 298 points, in a sector of its own.
    assert_eq!([&slow["launches"], &slow["sectors"]], [4, 4 * 5 * 298 * 298]);
    assert_eq!(slow["parallelism"], 298.0);
    profile(&tree, &[]).exits(0);
    assert!(first == tree.read("rex-out/rex-profile.json"), "the counts must repeat");

    let mended = source
        .replace("parallel do\n", "parallel do collapse(2)\n")
        .replace("  do step", "  !$omp target data map(tofrom: u) map(alloc: v)\n  do step")
        .replace("  print", "  !$omp end target data\n  print");
    tree.write("diffuse.f90", mended);
    assert!(profile(&tree, &[]).exits(0).stdout.ends_with("No findings.\n"));
    let totals = &json(&tree)["totals"];
    assert_eq!([&totals["launches"], &totals["copies"]], [8, 2]);
    assert_eq!([&totals["bytes_to_device"], &totals["bytes_to_host"]], [720_000, 720_000]);
}

#[test]
fn each_kind_of_loss_is_found_at_its_line_and_nowhere_else() {
    let source = include_str!("../programs/losses.c");
    let tree = Tree::new(&[("losses.c", source)]);
    let table = profile(&tree, &[]).exits(0).stdout;
    let marked = source.lines().zip(2..).filter_map(|(line, next)| {
        let kind = line.strip_prefix("/* ")?.strip_suffix(" */")?;
        (!kind.contains(' ')).then(|| (next, kind.to_owned()))
    });
    assert_eq!(findings(&json(&tree)), marked.collect(), "{table}");
    for help in ["use `map(from: sent)`", "use `map(to: kept)`", "`target data map(to: table)`"] {
        assert!(table.contains(help), "{help} in {table}");
    }
    let page = tree.read("rex-out/rex-report.html");
    assert!(page.contains("Where the time would go") && page.contains("href=\"#finding-0\""));
    assert!(page.contains("<mark>#pragma omp target data map(tofrom : kept)</mark>"), "{page}");
}

#[test]
fn the_benchmark_suite_has_no_findings() {
    for version in ["c", "fortran"] {
        let out = support::work_folder(format!("profile/{version}"));
        let mut rex = support::command(REX);
        rex.args(["profile", "--device", "sim", "--arch", "sm_90", "--out"]).arg(out);
        let table = rex.arg(support::repository().join("corpus/bench").join(version)).run();
        assert!(table.exits(0).stdout.ends_with("No findings.\n"));
    }
}

#[test]
fn the_ranks_of_a_built_program_add_up_even_if_it_fails() {
    let tree = Tree::new(&[("ranks.c", RANKS)]);
    let mut build = tree.command(&["cc", "ranks.c", "-o", "app"]);
    build.env("REX_CC", "mpicc.mpich").env("REX_SIMULATOR", "1").run().exits(0);
    let outcome = profile(&tree, &["app", "--launcher", "mpirun.mpich -np 2", "--", "3"]);
    assert!(outcome.exits(3).says("the program ended with").stdout.contains("over 2 processes"));
    let profile = json(&tree);
    let kernel = &profile["kernels"][0];
    assert_eq!([&kernel["file"], &kernel["line"]], [&json!("ranks.c"), &json!(9)]);
    assert_eq!([&kernel["launches"], &kernel["sectors"]], [2, 2 * 192 / 4]);
    assert_eq!(profile["totals"]["bytes_to_host"], 192 * 8);
    assert!(tree.read("rex-out/rex-report.html").contains("ranks.c:9"));
}

#[test]
fn a_program_that_never_offloads_is_an_error() {
    let source = "int main(int count, char **words) {\n#pragma omp target if(count > 1)\n;\n}";
    let tree = Tree::new(&[("app.c", source)]);
    profile(&tree, &[]).exits(2).says("did not use the device");
    profile(&tree, &["rex-out/bin/app", "--", "offload"]).exits(0);
    assert_eq!(json(&tree)["totals"]["launches"], 1);
}

#[test]
fn on_a_gpu_the_times_are_the_probe_s() {
    let tree = Tree::new(&[("cupti.c", super::bench::CUPTI), ("app.c", super::bench::DRIVER)]);
    tree.script("cuda/bin/nvcc", "exit 1");
    tree.script("cuda/bin/__nvcc_device_query", "echo 90");
    let run = || tree.command(&["profile", "app"]).env("CUDA_HOME", tree.path("cuda")).run();
    let gcc = |line: &str| {
        support::command("gcc").current_dir(tree.path("")).args(line.split(' ')).run().exits(0)
    };
    gcc("app.c -o app");
    run().exits(2).says("has no CUPTI");
    fs::create_dir(tree.path("cuda/lib")).unwrap();
    gcc("-fPIC -shared cupti.c -o cuda/lib/libcupti.so");
    let table = run().exits(0).stdout;
    assert!(table.contains("Kernels 2.00 ms, transfers 1.00 ms.") && !table.contains("estimate"));
    let totals = json!({ "launches": 1, "copies": 1, "bytes_to_device": 64, "bytes_to_host": 0 });
    assert_eq!(json(&tree)["totals"], totals);
}

#[test]
fn counts_are_held_to_nsight_compute_s() {
    let kernel =
        |name| json!({ "name": name, "launches": 2, "threads": 2048, "requests": 7, "sectors": 9 });
    let row = |launch, metric, value| format!("\"{launch}\",\"f(int)\",\"{metric}\",\"{value}\"\n");
    let mut log =
        "==PROF== Connected\n\"ID\",\"Kernel Name\",\"Metric Name\",\"Metric Value\"\n".to_owned();
    for launch in 0..2 {
        log += &row(launch, "launch__thread_count", "1,024");
        log += &row(launch, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", "3");
        log += &row(launch, "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "1");
    }
    let profile = json!({ "kernels": [kernel("f")] }).to_string();
    let tree = Tree::new(&[("profile.json", &profile), ("ncu.csv", &log)]);
    let table = tree.rex(&["compare-counts", "profile.json", "ncu.csv"]).exits(0).stdout;
    assert!(table.ends_with("|        2 |   2,048 |    7 / 0 |   9 / 8\n"), "{table}");
}
