//! Nodes with several GPUs, which may be busy, hidden or of mixed generations, and their drivers.

use std::collections::BTreeMap;

use crate::support::{Outcome, Run, Tree};

/// Runs the largest block on each device that its arguments name, and prints 1 for each, or 0 where
/// the host ran it. Its two files are device-linked.
const MAIN: &str = r#"#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
int read_one(void);
int main(int count, char **words)
{
    printf("%d:", omp_get_num_devices());
    for (int i = 1; i < count; i++) {
        int result = -1;
        omp_set_default_device(atoi(words[i]));
#pragma omp target parallel num_threads(1024) map(result)
        if (omp_get_thread_num() == 0)
            result = omp_is_initial_device() ? 0 : read_one();
        printf(" %d", result);
    }
    return 0;
}
"#;

const READ_ONE: &str = "#pragma omp declare target\nint one = 1;\n#pragma omp end declare target
int read_one(void) { return one; }\n";

struct Node(Tree);

impl Node {
    fn new(architectures: &str) -> Self {
        let tree = Tree::new(&[("main.c", MAIN), ("one.c", READ_ONE)]);
        tree.rex(&["build", "--simulator", "--arch", architectures]).exits(0);
        Self(tree)
    }

    /// `settings` are for the environment, and `devices` for the program.
    fn run(&self, settings: &str, devices: &str) -> Outcome {
        let mut command = self.0.command(&["simulate", "rex-out/bin/main"]);
        command.env_remove("CUDA_VISIBLE_DEVICES").env("REX_TRACE", "1");
        command.envs(settings.split(' ').filter_map(|setting| setting.split_once('=')));
        command.args(devices.split(' ')).env("REX_SIM_COUNTERS", "counters").run()
    }

    /// Of the last run: contexts, modules and those among them that were PTX.
    fn opened(&self) -> [u32; 3] {
        let text = self.0.read("counters");
        let counters = BTreeMap::from_iter(text.lines().filter_map(|line| line.split_once(' ')));
        ["contexts", "module_loads", "ptx_loads"].map(|name| counters[name].parse().unwrap())
    }
}

#[test]
fn a_process_opens_only_the_gpus_that_it_uses() {
    let node = Node::new("sm_90");
    node.run("REX_SIM_DEVICES=4", "1 1").prints("4: 1 1").never_says("device 0");
    assert_eq!(node.opened(), [1, 1, 0]);
    node.run("REX_SIM_DEVICES=4", "3 2 3").prints("4: 1 1 1");
    assert_eq!(node.opened(), [2, 2, 0]);

    let busy = "REX_SIM_DEVICES=3 REX_SIM_BUSY=0";
    node.run(busy, "1 2").prints("3: 1 1").never_says("on the host");
    node.run(busy, "0 1").prints("3: 0 1").says("GPU 0").says("CUDA_ERROR_DEVICE_UNAVAILABLE");
    let mandatory = format!("{busy} OMP_TARGET_OFFLOAD=mandatory");
    node.run(&mandatory, "2").prints("3: 1");
    node.run(&mandatory, "0").exits(1).says("mandatory");
    node.run(&format!("{mandatory} CUDA_VISIBLE_DEVICES=2,0"), "0").prints("2: 1");
}

#[test]
fn each_gpu_gets_its_best_code_under_cudas_number() {
    let node = Node::new("sm_80,sm_86");
    let mixed = "REX_SIM_ARCH=sm_75,sm_120,sm_89,sm_80";
    (node.run(mixed, "1 2 3").prints("4: 1 1 1").never_says("on the host"))
        .says("the PTX for sm_86 on device 1")
        .says("the CUBIN for sm_86 on device 2")
        .says("the CUBIN for sm_80 on device 3");
    assert_eq!(node.opened(), [3, 3, 1]);
    let unfit = "the GPU is sm_75 and the device code is for sm_80, sm_86";
    node.run(mixed, "0 3").prints("4: 0 1").says(unfit);
    let reordered = node.run(&format!("{mixed} CUDA_VISIBLE_DEVICES=3,1"), "0");
    reordered.prints("2: 1").says("the CUBIN for sm_80 on device 0");

    let old = node.run("REX_SIM_ARCH=sm_80 REX_SIM_DRIVER=11.8", "0").prints("0: 0");
    old.says("the NVIDIA driver is too old: it supports CUDA 11.8, and the device code is built");
}

#[test]
fn the_default_gpu_is_opened_at_the_start_unless_the_program_may_choose_another() {
    let source = |choice: &str, clause: &str| {
        format!(
            "use omp_lib\nwrite (0, *) 'started'\n{choice}\n!$omp target {clause}\n!$omp end target\nend\n"
        )
    };
    let wide = "call omp_set_default_device(1_8)";
    for (choice, clause, device) in [("", "", 0), ("", "device(1)", 1), (wide, "", 1)] {
        let tree = Tree::new(&[("a.f90", &source(choice, clause))]);
        tree.command(&["fc", "a.f90"]).env("REX_SIMULATOR", "1").run().exits(0);
        let mut run = tree.command(&["simulate", "./a.out"]);
        run.env_remove("CUDA_VISIBLE_DEVICES").env("REX_SIM_ARCH", "sm_120,sm_120");
        let log = run.env("REX_TRACE", "1").run().exits(0).stderr;
        let (before, _) = log.split_once("started").unwrap();
        assert_eq!(before.contains("open device"), device == 0, "{log}");
        assert!(!log.contains(&format!("open device {}", 1 - device)), "{log}");
    }
}
