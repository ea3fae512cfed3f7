//! The host's side of a profile: calls and copies by line and variable, and the wasted ones.

use std::fmt::Write;

use rex_profile::host::{Calls, Construct, Kind, Transfers, Variable, Waste};
use rex_profile::{DIRECTORY_VARIABLE, Process};

use crate::support::{Run, Tree, simulate};

fn read(tree: &Tree) -> Process {
    let [file] = &tree.list("profiles")[..] else { panic!("there is not one profile") };
    Process::parse(tree.read(&format!("profiles/{file}")).as_bytes()).unwrap()
}

fn profile_with(name: &str, source: &str, settings: &[(&str, &str)]) -> Process {
    let tree = Tree::new(&[(name, source)]);
    let mut command = simulate();
    command.current_dir(tree.path("")).envs(settings.iter().copied());
    command.env(DIRECTORY_VARIABLE, tree.path("profiles")).run().exits(0).never_says("warning");
    let process = read(&tree);
    let lines = process.host.constructs.iter().flat_map(|construct| &construct.line);
    lines.for_each(|line| assert_eq!(line.file.to_str(), Some(name)));
    process
}

fn profile(name: &str, source: &str) -> Process {
    profile_with(name, source, &[])
}

fn amount(Transfers { copies, bytes }: Transfers) -> String {
    format!("{copies}/{bytes}")
}

fn row(variable: &Variable) -> String {
    let mut text = match variable.map_type {
        Some(map_type) => format!("{map_type:?} {}", variable.name).to_lowercase(),
        None => format!("{:?} {}", variable.role, variable.name).trim_end().into(),
    };
    let parts = [
        (variable.implicit, "implicit".into()),
        (variable.always, "always".into()),
        (variable.mappings > 0, format!("mapped {}", variable.mappings)),
        (variable.to_device.copies > 0, format!("in {}", amount(variable.to_device))),
        (variable.to_host.copies > 0, format!("out {}", amount(variable.to_host))),
    ];
    parts.iter().filter(|part| part.0).for_each(|part| write!(text, ", {}", part.1).unwrap());
    for wasted in &variable.wasted {
        let reason = match &wasted.waste {
            Waste::SentAgain { still_mapped, came_back, last_moved } => format!(
                "{} what {} at {}",
                if *still_mapped { "has" } else { "had" },
                if *came_back { "came back" } else { "was sent" },
                last_moved.as_ref().map_or(0, |it| it.line)
            ),
            Waste::NeverRead { overwritten: true } => "overwritten".into(),
            Waste::NeverRead { overwritten: false } => "unused".into(),
            Waste::BackUnchanged { written: true } => "rewritten".into(),
            Waste::BackUnchanged { written: false } => "unwritten".into(),
        };
        write!(text, "; {reason} {}", amount(wasted.transfers)).unwrap();
    }
    text
}

/// Compares the constructs, and their variables. An amount is copies and bytes.
#[track_caller]
fn check(process: &Process, expected: &str) {
    let mut text = String::new();
    for construct in process.host.constructs.iter().filter(|it| it.kind != Kind::Outside) {
        let Construct { line, kind, executions, variables, .. } = construct;
        writeln!(text, "{} {kind:?} x{executions}", line.as_ref().map_or(0, |it| it.line)).unwrap();
        variables.iter().for_each(|variable| writeln!(text, "  {}", row(variable)).unwrap());
    }
    assert!(text == expected.trim_start_matches('\n'), "the profile is\n{text}");
}

#[test]
fn a_time_loop_in_which_one_array_stays_on_the_device() {
    let process = profile(
        "src/heat.f90",
        "program heat
  real(8) :: u(100), next(100), k(100)
  integer :: i, step; common next, k
  u = [(i * i * i, i = 1, 100)]; next = u; k = 0.25
  do step = 1, 3
    !$omp target teams distribute parallel do
    do i = 2, 99
      next(i) = u(i) + k(i) * (u(i - 1) + u(i + 1))
    end do
    !$omp target teams distribute parallel do map(tofrom: next, u)
    do i = 1, 100
      u(i) = next(i)
    end do
  end do
  print *, u(2)
end
",
    );
    check(
        &process,
        "
6 Launch x3
  to k, implicit, mapped 3, in 3/2400; had what was sent at 6 2/1600
  tofrom next, implicit, mapped 3, in 3/2400, out 3/2400; had what came back at 10 2/1600
  to u, implicit, mapped 1, in 1/800
10 Launch x3
  tofrom next, mapped 3, in 3/2400, out 3/2400; had what came back at 6 3/2400; unwritten 3/2400
  tofrom u, out 1/800
",
    );
    let Calls { launches, waits, allocations, copies, .. } = process.host.totals;
    assert_eq!([launches, waits, allocations, copies], [6, 7, 4, 17]);
    let Calls { bytes_to_device, bytes_to_host, .. } = process.host.totals;
    assert_eq!([bytes_to_device, bytes_to_host], [8000, 5600]);
    let first = process.host.constructs.iter().find(|it| it.kind == Kind::Launch).unwrap();
    let [launched] = &first.kernels[..] else { panic!("{first:?}") };
    assert_eq!((launched.launches, first.calls.waits, first.calls.allocations), (3, 3, 3));
    assert_eq!(first.calls.allocated_bytes, 2400);

    let kernel = process.kernels.iter().find(|kernel| kernel.name == launched.kernel).unwrap();
    let names = kernel.sites.iter().filter_map(|site| site.target.as_ref()?.name.as_deref());
    assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(names)), ["k", "next", "u"]);
}

#[test]
fn each_kind_of_waste_is_judged_to_the_byte() {
    let source = "char all[64], inner[64], idle[64], scratch[64], same[64], one[64], sum[64];
int main(void) {
  for (int i = 0; i < 64; i++) same[i] = 7, one[i] = 1;
#pragma omp target data map(tofrom: all, inner, same) map(to: idle, scratch, one) map(from: sum)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) {
      all[i] = scratch[i] = same[i] = 7;
      if (i > 0) inner[i] = 1;
    }
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) sum[i] = scratch[i] + one[63];
  }
}
";
    check(
        &profile("a.c", source),
        "
4 DataBegin x1
  tofrom all, mapped 1, in 1/64; overwritten 1/64
  to idle, mapped 1, in 1/64; unused 1/64
  tofrom inner, mapped 1, in 1/64
  to one, mapped 1, in 1/64
  tofrom same, mapped 1, in 1/64; overwritten 1/64
  to scratch, mapped 1, in 1/64; overwritten 1/64
  from sum, mapped 1
4 DataEnd x1
  tofrom all, out 1/64
  to idle
  tofrom inner, out 1/64
  to one
  tofrom same, out 1/64; rewritten 1/64
  to scratch
  from sum, out 1/64
6 Launch x1
  tofrom all, implicit
  tofrom inner, implicit
  tofrom same, implicit
  tofrom scratch, implicit
11 Launch x1
  to one, implicit
  to scratch, implicit
  tofrom sum, implicit
",
    );
}

#[test]
fn updates_of_resident_data() {
    let source = "int main(void) {
  int a[8] = {1};
#pragma omp target enter data map(to: a)
#pragma omp target update to(a[0:4])
  a[7] = 2;
#pragma omp target update to(a)
#pragma omp target map(always, to: a[2:2])
  a[0] += a[7];
#pragma omp target update from(a)
#pragma omp target update from(a)
#pragma omp target update to(a)
  a[1] = 5;
#pragma omp target update to(a[1:1])
#pragma omp target exit data map(delete: a)
}
";
    check(
        &profile("a.c", source),
        "
3 EnterData x1
  to a, mapped 1, in 1/32; unused 1/32
4 Update x1
  to a[0:4], in 1/16; has what was sent at 3 1/16
6 Update x1
  to a, in 1/32
7 Launch x1
  to a[2:2], always, in 1/8; has what was sent at 6 1/8
9 Update x1
  from a, out 1/32
10 Update x1
  from a, out 1/32; unwritten 1/32
11 Update x1
  to a, in 1/32; has what came back at 10 1/32
13 Update x1
  to a[1:1], in 1/4; unused 1/4
14 ExitData x1
  delete a
",
    );
}

#[test]
fn a_copy_that_is_never_read_does_not_make_the_next_one_waste() {
    let source = "int main(void) {
  int a[8] = {1}, b = -1;
  for (int step = 0; step < 3; step++)
#pragma omp target map(to: a) map(from: b)
    b = step == 1 ? a[0] + 5 : step;
}
";
    check(
        &profile("a.c", source),
        "
4 Launch x3
  to a, mapped 3, in 3/96; had what was sent at 4 1/32; unused 1/32
  from b, mapped 3, out 3/12
",
    );
}

#[test]
fn equal_values_of_another_variable_at_one_address_are_not_sent_again() {
    let source = "union { int old[8], new[8]; } both;
int main(void) {
  int *first = both.old, *second = both.new, sum = 0;
#pragma omp target map(to : first[0 : 8]) map(sum)
  sum += first[1] + 1;
  both.new[0] = 0;
#pragma omp target map(to : second[0 : 8]) map(sum)
  sum += second[1] + 1;
  return sum - 2;
}
";
    let constructs = profile("a.c", source).host.constructs;
    let variables = constructs.iter().flat_map(|it| &it.variables);
    let [second] = Vec::from_iter(variables.filter(|it| it.name.starts_with("second")))[..] else {
        panic!("{constructs:?}")
    };
    assert_eq!((second.to_device.copies, second.wasted.len()), (1, 0));
}

#[test]
fn components_rows_and_the_runtimes_own_traffic() {
    let source = "program p
  type tile
    real(8), allocatable :: u(:), v(:)
  end type
  type(tile) :: t
  real(8) :: m(4, 5), weights(3), total
  integer :: i
  allocate(t%u(10), t%v(20), source=1d0)
  m = 0; weights = 2; total = 0
  !$omp target enter data map(to: t) map(alloc: m)
  !$omp target teams distribute parallel do reduction(+: total) firstprivate(weights)
  do i = 1, 5
    m(:, i) = i
    total = total + t%u(i) * weights(1 + mod(i, 3))
  end do
  !$omp target update from(m(1, :), m(4, 1:3))
end
";
    check(
        &profile("a.f90", source),
        "
10 EnterData x1
  alloc m, mapped 1
  to t, mapped 1
  to t%u, mapped 1, in 1/80
  to t%v, mapped 1, in 1/160; unused 1/160
  Pointer t, in 2/128
11 Launch x1
  tofrom m, implicit
  to t, implicit
  to t%u, implicit
  tofrom total
  PrivateCopy, mapped 1, in 1/24
  Scratch, mapped 1
16 Update x1
  from m(1, :), out 1/40
  from m(4, 1:3), out 1/24
",
    );
}

#[test]
fn tasks_threads_devices_and_routines() {
    let source = "#include <omp.h>
int table[16] = {1}, rows[4][16];
int main(void) {
#pragma omp parallel for num_threads(4)
  for (int r = 0; r < 4; r++) {
#pragma omp target nowait device(r % 2) map(from: rows[r][0:16])
    for (int i = 0; i < 16; i++) rows[r][i] = 1;
  }
  for (int pass = 0; pass < 4; pass++)
#pragma omp target device(pass % 2) map(to: table) map(from: rows[0][0:1])
    rows[0][0] = table[0] + pass + 1;
  int *block = omp_target_alloc(64, 0);
  omp_target_memcpy(block, table, 64, 0, 0, 0, omp_get_initial_device());
  omp_target_free(block, 0);
}
";
    let process = profile_with("a.c", source, &[("REX_SIM_DEVICES", "2")]);
    check(
        &process,
        "
0 Routine x3
  Data, in 1/64; had what was sent at 10 1/64
6 Launch x4
  from rows[r][0:16], mapped 4, out 4/256
10 Launch x4
  from rows[0][0:1], mapped 4, out 4/16
  to table, mapped 4, in 4/256; had what was sent at 10 2/128
",
    );
    let outside = process.host.constructs.iter().find(|it| it.kind == Kind::Outside).unwrap();
    assert!(outside.line.is_none() && outside.calls.driver_calls > 0 && outside.calls.copies == 0);
}

#[test]
fn a_program_and_its_shared_library_that_their_own_build_compiles() {
    let main = "program p
  interface
    subroutine greet(text) bind(c)
      character :: text(4)
    end subroutine
  end interface
  character :: text(4)
  text = ['h', 'i', char(10), char(0)]
  !$omp target data map(to: text)
  call greet(text)
  !$omp end target data
end
";
    let library = r#"#include <stdio.h>
void greet(char *text) {
#pragma omp target map(text[0:4])
  printf("%s", text);
}
"#;
    let tree = Tree::new(&[("app/main.f90", main), ("lib/greet.c", library)]);
    let steps = [
        "cc -fopenmp -fPIC -shared lib/greet.c -o libgreet.so",
        "fc -fopenmp app/main.f90 -L. -lgreet -Wl,-rpath,$ORIGIN -o main",
        "simulate ./main",
    ];
    for step in steps {
        let mut command = tree.command(&Vec::from_iter(step.split(' ')));
        command.env("REX_SIMULATOR", "1").env("REX_ARCH", "sm_90");
        command.env(DIRECTORY_VARIABLE, tree.path("profiles")).run().exits(0);
    }
    let process = read(&tree);
    check(
        &process,
        "
9 DataBegin x1
  to text, mapped 1, in 1/4
9 DataEnd x1
  to text
3 Launch x1
  tofrom text[0:4]
",
    );
    let launch = process.host.constructs.iter().find(|it| it.kind == Kind::Launch).unwrap();
    assert_eq!(launch.line, process.kernels[0].place.original);
}
