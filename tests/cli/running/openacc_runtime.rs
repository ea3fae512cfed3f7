//! OpenACC at run time: missing waits, the cost of a queue, presence errors and the choice of a device.

use crate::support::{Outcome, Run, Tree};

/// Its first argument names a case. With a second, the case has the waits that it needs.
const MAIN: &str = r#"#define _GNU_SOURCE
#include <dlfcn.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CASE(name) if (!strcmp(words[1], name))
#define WAIT if (count > 2) acc_wait_all()
enum { N = 4000 };
static int a[N], b[N];
static void add(int *to, const int *from, int n, int queue) {
#pragma acc parallel loop present(to[0:n], from[0:n]) async(queue) /* add */
    for (int i = 0; i < n; i++) to[i] += from[i] + 1;
}
int main(int count, char **words) {
    int sum = 0, few[4] = {0};
    if (count > 3) acc_set_device_num(atoi(words[3]), acc_device_nvidia);
#pragma acc enter data copyin(a, b)
    add(a, b, N, 1);
    CASE("queues") { WAIT; add(b, a, N, 2); }
    CASE("construct") { WAIT; add(b, a, N, acc_async_sync); }
    CASE("update") {
        WAIT;
#pragma acc update self(a) /* update */
    }
    CASE("array") {
#pragma acc update self(a) async(1) /* array */
        WAIT;
        sum = a[N / 2];
    }
    CASE("scalar") {
#pragma acc parallel loop reduction(+:sum) async(1) /* scalar */
        for (int i = 0; i < N; i++) sum += a[i];
        acc_wait(2);
        WAIT;
        printf("%d ", sum);
    }
    CASE("loop") for (int step = atoi(words[2]); step > 0; step--) {
        add(a, b, N, 1);
#pragma acc update self(a[0:4]) async(1)
#pragma acc wait
    }
    CASE("library") {
        int (*fill)(void *, int, size_t, void *) = dlsym(RTLD_DEFAULT, "cuMemsetD8Async");
        acc_wait_async(1, 3);
        fill(acc_deviceptr(b), 1, 1, acc_get_cuda_stream(3));
        acc_wait(3);
        fill((char *)acc_deviceptr(b) + 1, 1, 1, 0);
    }
    CASE("swap") {
        struct { int *p, *q; } s = {a, b};
#pragma acc enter data copyin(s) attach(s.p, s.q) wait
        s.p = b, s.q = a;
#pragma acc serial present(s)
        { int *t = s.p; s.p = s.q; s.q = t; }
#pragma acc serial present(s) copyout(sum)
        sum = s.q[0];
        int *unnamed = acc_deviceptr(b);
#pragma acc parallel loop
        for (int i = 0; i < N; i++) unnamed[i] += 7;
    }
    CASE("absent") add(few, b, 4, 1);
    CASE("part") {
        acc_copyin(few, 8);
#pragma acc update device(few) /* part */
    }
    CASE("routine") acc_update_self(few, sizeof few);
    CASE("negative") add(a, b, N, -9);
    CASE("lifetime") {
#pragma acc exit data copyout(a) /* lifetime */
        sum = a[0];
    }
#pragma acc wait
#pragma acc exit data copyout(b)
    printf("%d %d on %d", sum, b[0], acc_get_device_type() == acc_device_host ? -1
                                         : acc_get_device_num(acc_device_nvidia));
    return 0;
}
"#;

fn run(tree: &Tree, settings: &str, arguments: &str) -> Outcome {
    let mut command = tree.command(&["simulate", "rex-out/bin/main"]);
    command.envs(settings.split(' ').filter_map(|setting| setting.split_once('=')));
    command.args(arguments.split(' ')).env("REX_SIM_COUNTERS", "counters").run()
}

fn place(label: &str) -> String {
    let index = MAIN.lines().position(|line| line.ends_with(&format!("/* {label} */")));
    format!("main.c:{}", index.unwrap() + 1)
}

fn counter(tree: &Tree, name: &str) -> u32 {
    let value = |line: &str| line.strip_prefix(name)?.trim().parse().ok();
    tree.read("counters").lines().find_map(value).unwrap()
}

#[test]
fn one_program_meets_each_rule() {
    let tree = Tree::new(&[("main.c", MAIN)]);
    tree.rex(&["build", "--simulator", "--arch", "sm_90"]).exits(0);
    let missing_waits = [
        ("queues", "with async(2)", "add", "0 2 on 0"),
        ("construct", "without async", "add", "0 2 on 0"),
        ("update", "a wait is missing", "update", "0 0 on 0"),
        ("array", "reads the destination of a copy of 16000 bytes from `a`", "array", "1 0 on 0"),
        (
            "scalar",
            "reads the destination of a copy of 4 bytes from `sum`",
            "scalar",
            "4000 4000 0 on 0",
        ),
    ];
    for (case, message, label, right) in missing_waits {
        run(&tree, "", case).exits(70).says(message).says(&place(label));
        run(&tree, "", &format!("{case} waits")).prints(right).never_says("rex");
    }

    let warning =
        format!("warning: a wait is missing before the copy back at {}", place("lifetime"));
    run(&tree, "", "lifetime").prints("1 0 on 0").says(&warning).says(&place("add"));
    run(&tree, "REX_SIM_RACES=1", "lifetime").exits(70).says(&place("lifetime"));

    // A step is a launch, a copy and a wait.
    let costs = ["loop 1", "loop 11"].map(|case| {
        run(&tree, "", case).exits(0);
        ["driver_calls", "waits"].map(|name| counter(&tree, name))
    });
    assert_eq!([costs[1][0] - costs[0][0], costs[1][1] - costs[0][1]], [30, 10]);

    // The program's own work is in a queue's stream, and then in the default one.
    run(&tree, "", "library").prints("0 257 on 0").never_says("rex");

    run(&tree, "", "swap").prints("1 7 on 0");

    let absent = format!("{}: `to[0:n]` is not present on device 0", place("add"));
    run(&tree, "", "absent").exits(1).says(&absent);
    let part = "`few` is only partly present on device 0: of its 16 bytes";
    run(&tree, "", "part").exits(1).says(part).says(&place("part"));
    run(&tree, "", "routine").exits(1).says("acc_update_self: the data at");
    run(&tree, "", "negative").exits(1).says("there is no queue -9");

    run(&tree, "ACC_DEVICE_TYPE=HOST", "queues").prints("0 2 on -1");
    assert_eq!(counter(&tree, "contexts"), 0);
    run(&tree, "REX_SIM_DEVICES=3 ACC_DEVICE_NUM=2", "queues waits").prints("0 2 on 2");
    run(&tree, "REX_SIM_DEVICES=3", "queues waits 1").prints("0 2 on 1");
    assert_eq!(counter(&tree, "contexts"), 1);
    run(&tree, "ACC_DEVICE_NUM=1", "queues waits").prints("0 2 on 0").says("there is no device 1");
    run(&tree, "ACC_DEVICE_TYPE=radeon", "queues")
        .exits(1)
        .says("the types are `nvidia` and `host`");
}
