//! The environment's limits on teams and threads bind every launch.

mod support;

use support::{Run, Tree};

/// Each loop is right only if its iterations run in order. With an argument, it sets its own limits.
const CHAINS: &str = r#"
#include <omp.h>
#include <stdio.h>
enum { N = 600 };
int main(int count, char **arguments) {
  static int a[N + 1], b[N + 1], c[N + 1], d[N + 1];
  int rows = 20;
  if (count > 1) omp_set_num_teams(1), omp_set_teams_thread_limit(1);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) a[i + 1] = a[i] + 1;
#pragma omp target teams distribute
  for (int i = 0; i < N; i++) b[i + 1] = b[i] + 1;
#pragma omp target parallel for
  for (int i = 0; i < N; i++) c[i + 1] = c[i] + 1;
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < 30; j++) d[30 * i + j + 1] = d[30 * i + j] + 1;
  printf("%d %d %d %d\n", a[N], b[N], c[N], d[N]);
}
"#;

#[test]
fn limits_bind_kernels_that_have_a_thread_for_each_iteration() {
    let tree = Tree::new(&[("a.c", CHAINS)]);
    let run = |arguments: &[&str], settings: &[(&str, &str)]| {
        let mut command = tree.command(&["run", "--device", "sim", "--arch", "sm_90", "--"]);
        command.args(arguments).envs(settings.iter().copied()).env("REX_TRACE", "1").run()
    };
    let in_order = "600 600 600 600\n";
    run(&["own"], &[]).prints(in_order);
    run(&[], &[("OMP_NUM_TEAMS", "1"), ("OMP_THREAD_LIMIT", "1")]).prints(in_order);
    let for_devices = [("OMP_NUM_TEAMS_DEV_0", "1"), ("OMP_THREAD_LIMIT_ALL", "1")];
    run(&[], &[&for_devices[..], &[("OMP_NUM_TEAMS", "9")]].concat()).prints(in_order);

    // The threads of the second kernel stand for teams, and those of the third are one team.
    run(&[], &[("OMP_NUM_TEAMS", "3"), ("OMP_THREAD_LIMIT", "50")])
        .says("grid 3x1x1, block 50x1x1, 4 times")
        .says("grid 1x1x1, block 3x1x1")
        .says("grid 1x1x1, block 50x1x1")
        .says("grid 1x3x1, block 30x1x1, 7 times");
}
