//! `rex bench` and `rex measure`. Scripts stand in for a GPU's programs, and report fixed times.

use serde_json::{Value, json};

use crate::support::{self, Outcome, Run, Tree};

const SCALE_C: &str = r#"#include <stdio.h>
static void scale(int n, double *a)
{
#pragma omp target teams distribute parallel for map(a[:n])
    for (int i = 0; i < n; i++)
        a[i] *= 2;
}
int main(void)
{
    double a[4] = {1, 2, 3, 4};
    scale(4, a);
    scale(4, a);
    printf("%g\n", a[3]);
}
"#;

/// `crowded` holds more values than its launch bounds leave registers for.
const SCALE_CUDA: &str = "__global__ void scale(int n, double *a) { a[threadIdx.x] *= n; }
__global__ void __launch_bounds__(1024, 2) crowded(double *a) {
  double x[24];
  for (int i = 0; i < 24; i++) x[i] = a[99 * i + threadIdx.x];
  __syncthreads();
  for (int i = 0; i < 24; i++) a[i] = x[i];
}
int main() {}
";

/// Hands the probe one kernel of 2 ms, one copy to the device of 1 ms and one within it.
pub const CUPTI: &str = r#"#include <stdint.h>
#include <string.h>
static void (*request)(uint8_t **, size_t *, size_t *);
static void (*complete)(void *, uint32_t, uint8_t *, size_t, size_t);
int cuptiActivityRegisterCallbacks(void *a, void *b) { request = a, complete = b; return 0; }
int cuptiActivityEnable(int kind) { return kind != 1 && kind != 10; }
int cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, uint8_t **record) {
  *record = *record ? *record + 128 : buffer;
  return *record >= buffer + used;
}
int cuptiActivityFlushAll(uint32_t flags) {
  uint64_t records[3][16] = {{10, 0, 5, 2000005, [13] = (uint64_t)"_Z5solvePd"},
                             {1 | 1ul << 32, 64, 7, 1000007}, {1 | 8ul << 32, 0, 0, 9000000}};
  uint8_t *buffer;
  size_t size, most;
  request(&buffer, &size, &most);
  complete(0, 0, memcpy(buffer, records, sizeof records), size, sizeof records);
  return 0;
}
"#;

/// Does what the CUDA driver does about a probe.
pub const DRIVER: &str = r#"#include <dlfcn.h>
#include <stdlib.h>
int main(void) {
  const char *probe = getenv("CUDA_INJECTION64_PATH");
  if (probe) ((int (*)(void))dlsym(dlopen(probe, RTLD_NOW), "InitializeInjection"))();
}
"#;

/// A prepared folder, on a machine whose `nvidia-smi` names a card.
struct Machine(Tree);

impl Machine {
    /// Each variant is a compiler and the body of its program, which finds its run's number in `$n`.
    fn new(variants: &[(&str, &str)]) -> Self {
        let machine = Self(Tree::new(&[]));
        machine.0.script("bin/nvidia-smi", "echo 'Test Card, 1.2'");
        let variants = variants.iter().map(|(name, body)| {
            machine
                .0
                .script(name, &format!("echo {name} >>order; n=$(grep -c {name} order)\n{body}"));
            json!({ "name": name, "compiler": name, "executable": name })
        });
        let comparison = json!({ "arguments": ["a b"], "variants": Vec::from_iter(variants) });
        let contract = json!({ "relative_tolerance": 1e-6, "ignore": ["^took"] });
        let plan = json!({ "format": "rex-bench", "version": 1, "contract": contract,
                           "comparisons": [comparison] });
        machine.0.write("plan.json", plan.to_string());
        machine
    }

    fn edit_plan(&self, edit: impl FnOnce(&mut Value)) {
        let mut plan = serde_json::from_str(&self.0.read("plan.json")).unwrap();
        edit(&mut plan);
        self.0.write("plan.json", plan.to_string());
    }

    fn measure(&self, options: &[&str]) -> Outcome {
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        self.0.command(&["measure", ".", "--repeats", "3"]).args(options).env("PATH", path).run()
    }

    fn variants(&self) -> Vec<Value> {
        variants(&self.0.read("rex-bench.json"))
    }

    fn statuses(&self) -> Vec<String> {
        self.variants().iter().map(|it| it["status"].as_str().unwrap().to_owned()).collect()
    }
}

fn variants(json: &str) -> Vec<Value> {
    let record: Value = serde_json::from_str(json).unwrap();
    assert_eq!((&record["format"], &record["version"]), (&json!("rex-bench"), &json!(1)));
    record["comparisons"][0]["variants"].as_array().unwrap().clone()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// The words of the table's line that starts with `start`.
fn row(table: &str, start: &str) -> String {
    let line =
        table.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{table}"));
    Vec::from_iter(line.split_whitespace()).join(" ")
}

#[test]
fn variants_take_turns_and_a_difference_inside_the_spread_is_a_tie() {
    let check = r#"[ "$1 $OMP_TARGET_OFFLOAD" = "a b mandatory" ] || exit 9; echo took $$"#;
    let body = |result, seconds| {
        format!("{check}; echo {result}; echo rex-bench '<solve>' compute {seconds} >&2")
    };
    let machine = Machine::new(&[
        ("rex", &body("1.0", "$((n + 7))")),
        ("nvcc", &body("1.0000001", "9")),
        ("clang", &body("1.0", "25")),
    ]);
    let table = machine.measure(&[]).exits(0).stdout;
    let rounds = "rex nvcc clang, rex nvcc clang, nvcc clang rex, clang rex nvcc";
    assert_eq!(machine.0.read("order").trim().replace('\n', " "), rounds.replace(',', ""));
    assert!(table.starts_with("Times on Test Card, driver 1.2"), "{table}");
    assert_eq!(
        row(&table, "<solve>"),
        "<solve> | 10.0 s 20.0% | 9.00 s 0.0% tie | 25.0 s 0.0% 2.50x"
    );
    let first = &machine.variants()[0]["times"];
    assert_eq!(named(first, "<solve>")["samples"], json!([9.0, 10.0, 11.0]));
    assert_eq!(named(first, "wall clock")["samples"].as_array().unwrap().len(), 3);
    assert!(machine.0.read("rex-bench.svg").contains("&lt;solve&gt;"));
    assert_eq!(machine.0.read("rex-bench.txt"), table);
}

#[test]
fn one_wrong_run_takes_away_all_of_a_variant_s_times() {
    let late = "if [ $n = 4 ]; then echo 1.5; else echo 1.0; fi";
    let machine = Machine::new(&[("rex", late), ("nvcc", "echo 1.0"), ("clang", "echo 1.0")]);
    let table = machine.measure(&[]).exits(1).stdout;
    assert!(table.contains("NOT VERIFIED: its results differ") && table.contains("1.5"), "{table}");
    assert_eq!(machine.statuses(), ["unverified", "verified", "verified"]);
    assert_eq!(machine.variants()[0]["times"], json!([]));
}

#[test]
fn a_native_compiler_s_faults_are_reported_and_are_not_rex_s() {
    let machine = Machine::new(&[
        ("rex", "echo 1"),
        ("nvcc", "echo 2"),
        ("clang", "echo 1"),
        ("gfortran", "echo no luck >&2; exit 3"),
    ]);
    let table = machine.measure(&[]).exits(0).stdout;
    assert_eq!(machine.statuses(), ["verified", "unverified", "verified", "failed"]);
    assert!(table.contains("FAILED: it ended with exit status: 3: no luck"), "{table}");
}

#[test]
fn with_no_second_compiler_the_original_decides() {
    let machine =
        Machine::new(&[("rex", "echo 1"), ("nvcc", "echo 1"), ("clang", "exec sleep 99")]);
    let options = ["--skip", "nvcc", "--timeout", "5"];
    let table = machine.measure(&options).exits(1).stdout;
    assert!(table.contains("no other compiler confirms") && table.contains("more than 5 s"));
    assert_eq!(machine.statuses(), ["unverified", "skipped", "failed"]);

    machine.edit_plan(|plan| plan["comparisons"][0]["original"] = json!("original"));
    for (result, status) in [(1, 0), (2, 1)] {
        machine.0.script("original", &format!("echo {result}"));
        machine.measure(&["--skip", "nvcc,clang"]).exits(status);
    }
}

#[test]
fn programs_that_print_only_ignored_lines_agree_on_nothing() {
    let machine = Machine::new(&[("rex", "echo took 1"), ("clang", "echo took 2")]);
    assert!(machine.measure(&[]).exits(1).stdout.contains("no result to compare"));
}

#[test]
fn a_result_file_must_be_written_by_each_run() {
    let writes = "echo 7 >result";
    let machine = Machine::new(&[("rex", writes), ("nvcc", "true"), ("clang", writes)]);
    machine.edit_plan(|plan| plan["contract"]["files"] = json!(["result"]));
    assert!(machine.measure(&[]).exits(0).stdout.contains("it did not write `result`"));
    assert_eq!(machine.statuses(), ["verified", "failed", "verified"]);
}

#[test]
fn the_probe_times_kernels_and_finds_a_variant_that_stayed_on_the_host() {
    let on_gpu = "./driver; echo 1";
    let machine = Machine::new(&[("rex", on_gpu), ("clang", on_gpu), ("gfortran", "echo 1")]);
    let tree = &machine.0;
    tree.write("probe.c", include_str!("../../../src/toolchain/probe.c"));
    tree.write("cupti.c", CUPTI);
    tree.write("driver.c", DRIVER);
    for line in ["-shared probe.c -o probe.so", "-shared cupti.c -o cupti.so", "driver.c -o driver"]
    {
        let mut gcc = support::command("gcc");
        gcc.current_dir(tree.path("")).arg("-fPIC").args(line.split(' ')).run().exits(0);
    }
    machine.edit_plan(|plan| plan["probe"] = json!({ "library": "probe.so", "cupti": "cupti.so" }));
    let table = machine.measure(&[]).exits(0).stdout;
    assert_eq!(row(&table, "solve"), "solve | 2.00 ms 0.0% | 2.00 ms 0.0% tie");
    assert_eq!(row(&table, "transfers"), "transfers | 1.00 ms 0.0% | 1.00 ms 0.0% tie");
    assert!(row(&table, "gfortran").ends_with("it ran no kernel on the GPU"), "{table}");
}

#[test]
fn nothing_is_timed_without_a_gpu_or_a_plan() {
    let machine = Machine::new(&[("rex", "echo 1")]);
    machine.0.script("bin/nvidia-smi", "exit 9");
    machine.measure(&[]).exits(2).says("no GPU found");
    machine.edit_plan(|plan| plan["version"] = json!(2));
    machine.measure(&[]).exits(2).says("is not a plan of version 1");
    assert!(!machine.0.path("order").exists());
}

#[test]
fn without_a_gpu_there_are_counts_and_no_times() {
    let config = "[[bench.compare]]\ncuda = ['cuda']\n";
    let tree = Tree::new(&[("app.c", SCALE_C), ("cuda/app.cu", SCALE_CUDA), ("rex.toml", config)]);
    let mut bench = tree.command(&["bench", "--arch", "sm_90"]);
    let outcome = bench.env("CUDA_VISIBLE_DEVICES", "").run().exits(0).says("counts and not times");
    assert_eq!(row(&outcome.stdout, "bytes to device"), "bytes to device | 64 32.0 | 64 32.0");

    let variants = variants(&tree.read("rex-out/rex-bench.json"));
    let [rex, cuda, clang, twin] = &variants[..] else { panic!("{variants:?}") };
    assert_eq!([&rex["engine"], &twin["engine"]], ["direct", "libomptarget"]);
    let calls = |variant: &Value| variant["driver"]["driver_calls"].as_u64().unwrap();
    assert!(calls(rex) < calls(twin), "{}", outcome.stdout);
    assert!(variants.iter().all(|variant| variant["times"] == json!([])));
    let count = |variant: &Value, kernel, what: &str| {
        named(&variant["kernels"], kernel)[what].as_u64().unwrap()
    };
    for what in ["registers", "instructions"] {
        let counts = [cuda, rex, clang].map(|variant| count(variant, "scale", what));
        assert!(counts[0] > 0 && counts[1] < counts[2], "{what}: {counts:?}");
    }
    for what in ["stack_bytes", "spills"] {
        assert!(count(rex, "scale", what) == 0 && count(cuda, "crowded", what) > 0, "{what}");
    }
    assert_eq!(named(&rex["kernels"], "scale")["simulated"]["launches"], 2);
    assert!(outcome.stdout.contains("parallelism, lanes, sectors"));
    assert!(tree.read("rex-out/rex-bench.svg").contains("which are not times"));
}

#[test]
fn the_counts_of_a_pair_are_those_of_the_kernels_that_ran() {
    let kernels = |source: &str, arguments: &[&str]| {
        let tree = Tree::new(&[("app.f90", source)]);
        let mut bench = tree.command(&["bench", "--arch", "sm_90", "--skip", "gfortran", "--"]);
        bench.args(arguments).env("CUDA_VISIBLE_DEVICES", "").run().exits(0);
        let kernels = variants(&tree.read("rex-out/rex-bench.json"))[0]["kernels"].clone();
        let describe = |it: &Value| {
            (it["name"].to_string(), it["symbol"].as_str().unwrap().ends_with("_general"))
        };
        Vec::from_iter(kernels.as_array().unwrap().iter().map(describe))
    };
    let [fill, general] = ["fill", "fill, general"].map(|name| format!("{name:?}"));
    let source = crate::STRIDED_PROGRAM;
    assert_eq!(kernels(source, &[]), [(fill.clone(), false)]);
    assert_eq!(kernels(source, &["reversed"]), [(fill.clone(), false), (general, true)]);
    assert_eq!(kernels(&source.replace("a(1:3)", "a(::2)"), &[]), [(fill, true)]);
}

#[test]
fn a_prepared_folder_can_move_and_names_the_compilers_that_are_absent() {
    let config = "[bench]\ngfortran = 'no-such-compiler'\n";
    let tree = Tree::new(&[("app.f90", crate::FORTRAN_PROGRAM), ("rex.toml", config)]);
    let table = tree.rex(&["bench", "--prepare", "--arch", "sm_90"]).exits(0).stdout;
    assert_eq!(row(&table, "gfortran"), "gfortran absent: `no-such-compiler` was not found");

    // The launcher lets rex's program run its host fallback, in place of a GPU.
    let machine = Machine::new(&[]);
    support::command("cp")
        .arg("-RT")
        .arg(tree.path("rex-out/rex-bench"))
        .arg(machine.0.path(""))
        .run()
        .exits(0);
    drop(tree);
    let table = machine.measure(&["--launcher", "env OMP_TARGET_OFFLOAD=disabled"]).exits(0).stdout;
    for name in ["rex ", "rex-libomptarget"] {
        assert!(row(&table, name).contains("agrees with the original on the CPU"), "{table}");
    }
}

#[test]
fn a_table_that_names_no_program_or_no_file_is_refused() {
    for (table, message) in
        [("programs = ['ap']", "no program has this name"), ("cuda = ['missing.cu']", "missing.cu")]
    {
        let config = format!("[[bench.compare]]\n{table}\n");
        let tree = Tree::new(&[("app.c", SCALE_C), ("rex.toml", &config)]);
        tree.rex(&["bench", "--prepare", "--arch", "sm_90"]).exits(2).says(message);
    }
}
