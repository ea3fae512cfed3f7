//! Where the host waits. A comment lists the calls that each line gets.

use std::collections::BTreeMap;

use rex_ir::host_flow::{Conduct, Conducts, Promises, Traits, conducts};
use rex_ir::plan::{Call, Waiting};

use crate::support::lower_files;

/// `K` stands for a kernel. A construct's calls are listed at its first line.
#[track_caller]
fn check_with(text: &str, options: rex_lowering::Options) {
    let lines = Vec::from_iter(text.split(['|', '\n']).map(str::trim));
    let parts = lines.iter().map(|line| line.split_once(" ! ").unwrap_or((line, "")));
    let code = |line| if line == "K" { "!$omp target\nw(1) = 1\n!$omp end target" } else { line };
    let (mut source, mut starts) = (String::new(), Vec::new());
    for (line, _) in parts.clone() {
        starts.push(source.len() as u32);
        source += &format!("{}\n", code(line));
    }
    let lowered = lower_files(&[&source], Default::default(), options, None);
    assert!(!lowered.diagnostics.iter().any(|it| it.is_error()), "{:#?}", lowered.diagnostics);
    let (plan, mut found) = (&lowered.plan, vec![Vec::new(); lines.len()]);
    let points = plan.insertions.iter().map(|it| (plan.unit.host_flow[it.point].span, &it.calls));
    let region = |index: usize| plan.unit.regions[index].construct.directive.span;
    for (span, calls) in
        points.chain(plan.operations.iter().map(|it| (region(it.region), &it.calls)))
    {
        let name = |call: &Call| match call {
            Call::Waiting(Waiting::QueueEnd) => Some("queue-end".to_owned()),
            Call::Waiting(waiting) => Some(format!("{waiting:?}").to_lowercase()),
            _ => None,
        };
        let line = starts.partition_point(|start| *start <= span.start) - 1;
        found[line].extend(calls.iter().filter_map(name));
    }
    let wrong = parts.zip(found).filter(|((_, expected), found)| *expected != found.join(" "));
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong:?}\nin {text}");
}

#[track_caller]
fn check(text: &str) {
    check_with(text, Default::default());
}

const MODULE: &str = "module m | use omp_lib | use iso_c_binding | implicit none
    real :: w(9), x | integer :: i | logical :: on | character(9) :: text | integer, volatile :: flag
    type plain | real :: r | procedure(loud), pointer, nopass :: p | end type
    type bound | real :: r | contains | procedure, nopass :: act => loud, rest => quiet | end type
    type ending | real :: r | contains | final :: finish | end type
    type open | real :: r | end type
    type(plain) :: pl | type(bound) :: bo | type(open) :: op | type(ending), allocatable :: en
    class(bound), pointer :: any | procedure(loud), pointer :: pointed
    interface operator(.twice.) | module procedure clock | end interface
    interface operator(+) | module procedure add | end interface
    interface either | module procedure quiet, loud | end interface
    interface calm | module procedure quiet | end interface
    contains
    subroutine loud() | print *, x | end subroutine
    recursive subroutine quiet(n) | integer :: n | if (n > 0) call quiet(n - 1) | x = sqrt(x) | end
    subroutine indirect() | call loud() | end subroutine
    real function clock(y) | real, intent(in) :: y | call cpu_time(clock) | end function
    pure integer function risky() | risky = 1 | if (on) error stop | end function
    type(open) function add(a, b) | type(open), intent(in) :: a, b | print *, 1 | add = a | end
    subroutine finish(it) | type(ending) :: it | call loud() | end subroutine";

/// The statements follow a kernel in a main program.
#[track_caller]
fn after_kernel(statements: &str, at_end: &str) {
    let program = format!("program p | use m | K ! queue | {statements} | end ! {at_end}");
    check(&format!("{MODULE} | end module | {}", program.trim_end_matches(" ! ")));
}

#[test]
fn whatever_reveals_is_waited_for() {
    let statements = "call cpu_time(x) | call system_clock(i) | call date_and_time(text)
        x = omp_get_wtime() | print *, x | write (i, *) x | read *, x | flush (6) | call unseen(x)
        call loud() | call indirect() | call either() | call pointed() | call pl%p() | call bo%act()
        call any%rest(1) | x = w(int(clock(x))) | x = .twice. x | op = op + op | deallocate (en) | en = ending(1)
        i = flag | flag = 1 | write (text, *) pl%r, clock(x) | stop | error stop | call exit(0)
        call execute_command_line(text) | i = omp_target_memcpy(c_null_ptr) | sync all
        !$omp barrier | !$omp flush | !$omp taskwait";
    for statement in statements.split(['|', '\n']) {
        after_kernel(&format!("x = 1 | {statement} ! wait | x = 2"), "");
    }
}

#[test]
fn quiet_code_is_not() {
    after_kernel(
        "x = sqrt(x) + bo%r + pl%r + en%r | call quiet(3) | call calm(3) | write (text, '(i3)') i
         call random_number(x) | i = omp_get_thread_num() + len_trim(text) | op%r = op%r + 1
         associate (it => bo) | x = it%r | end associate | allocate (en) | op = open(1) | call bo%rest(1)",
        "wait",
    );
}

#[test]
fn a_wait_stands_at_the_last_point() {
    after_kernel(
        "if (on) x = clock(x) ! wait | if (on) then | call loud() ! wait | end if",
        "wait",
    );
    after_kernel("if (on) then ! wait | x = 1 | else if (clock(x) > 0) then | x = 2 | end if", "");
    after_kernel("call loud() ! wait | call loud()", "");
    after_kernel("do i = 1, 9 | call loud() ! wait | K ! queue | end do", "wait");
    after_kernel("do while (clock(x) < 1) ! wait | K ! queue | end do ! wait", "");
    after_kernel("go to 10 | call loud() | 10 call loud() ! wait", "");
    after_kernel("do 10 i = 1, 9 | 10 if (on) call loud() ! wait", "wait");
    after_kernel("x = 1; call loud() ! wait", "");
    after_kernel("where (w > 0) w = risky() ! wait", "");
    after_kernel("block ! wait | real :: b(risky()) | end block", "");
    after_kernel("block | type(ending) :: e | x = 1 ! wait | end block", "");
}

#[test]
fn a_construct_waits_where_it_must() {
    after_kernel("!$omp target | print *, 1 | !$omp end target", "wait");
    after_kernel("!$omp target | if (on) stop | !$omp end target", "wait");
    after_kernel(
        "!$omp target update to(w) ! queue | !$omp target enter data map(to: w) ! queue",
        "wait",
    );
    after_kernel(
        "!$omp target data map(w) ! queue queue-end | K ! queue | !$omp end target data",
        "wait",
    );
    after_kernel("!$omp target update to(w) if(clock(x) > 0) ! wait queue", "wait");
    after_kernel("!$omp target update to(w) nowait ! wait | call unseen()", "");
    after_kernel("!$omp parallel ! wait | K ! queue | K ! wait | !$omp end parallel", "");
    after_kernel("!$omp parallel do ! wait | do i = 1, 9 | K | end do", "");
}

#[test]
fn an_aware_procedure_leaves_the_wait_to_its_caller() {
    check(&format!(
        "{MODULE}
         subroutine leaf() | if (on) return ! enter leave | K ! queue | end ! leave
         real function value() | K ! enter queue | value = 1 | end ! leave
         subroutine driver() | if (on) x = clock(x) ! enter wait | call leaf() ! expect | call leaf()
           if (on) call inner() | 10 return ! leave
           contains | subroutine inner() | call leaf() ! enter | end subroutine ! leave | end subroutine
         subroutine mixed() | x = value() + clock(x) ! enter wait | x = value() + value() ! expect | end ! leave
         subroutine sized() | real :: b(risky()) | K ! queue | end ! wait
         subroutine ends() | type(ending) :: e | K ! queue | end ! wait
         subroutine twice() | K | entry again() | x = 1 | end
         subroutine outer() | call sized() | call ends() | call twice() | end
         subroutine given(f) | external f | call leaf() ! enter | call f() ! wait | end ! leave
         end module
         program p | use m | call driver() ! expect | call sized() ! wait | end"
    ));
}

#[test]
fn the_plain_translation_always_waits() {
    let options = rex_lowering::Options { optimize: false, ..Default::default() };
    check_with("subroutine s(w) | real :: w(9) | K | K | end", options);
}

#[test]
fn conduct_follows_the_calls() {
    let routine = |name: &str, facts: &str, callees: &str| {
        let [launches, reveals, is_capable] = ['l', 'r', 'c'].map(|it| facts.contains(it));
        let callees = callees.split_whitespace().map(String::from).collect();
        (name.to_owned(), Traits { launches, reveals, is_capable, callees })
    };
    let traits = BTreeMap::from([
        routine("kernel", "lrc", "unknown"),
        routine("even", "c", "odd"),
        routine("odd", "c", "even kernel"),
        routine("stuck", "l", ""),
        routine("above_stuck", "c", "stuck"),
        routine("calm", "", "calm far_calm"),
        routine("doubtful", "c", "calm unknown"),
        routine("remote", "c", "far_kernel"),
    ]);
    let named =
        |all: &[(&str, Conduct)]| Conducts::from_iter(all.iter().map(|it| (it.0.into(), it.1)));
    let (aware, quiet) = (Conduct::Aware, Conduct::Quiet);
    let others = named(&[("far_calm", quiet), ("far_kernel", aware)]);
    let expected =
        [("kernel", aware), ("even", aware), ("odd", aware), ("calm", quiet), ("remote", aware)];
    assert_eq!(conducts(&traits, &others), named(&expected));

    let caller = Promises { assumed: named(&[("f", aware)]), ..Promises::default() };
    let callee = |is_safe| Promises { kept: [("f".into(), is_safe)].into(), ..Promises::default() };
    assert_eq!(Promises::broken(&[&caller, &callee(true)]), None);
    assert_eq!(Promises::broken(&[&caller]), Some("f"));
    assert_eq!(Promises::broken(&[&caller, &callee(true), &callee(false)]), Some("f"));
}
