//! Which arrays stay on the device. A comment lists the claims that come before each line: `+a` for
//! untouched, `~a` for only read, `-a` for released, and `0a` for discarded.

use rex_ir::plan::{Call, Claim};

use crate::support::lower_files;

/// `K a b` stands for a kernel that writes `a` and reads `b`.
#[track_caller]
fn check(text: &str) {
    let lines = text.split(['|', '\n']).map(str::trim);
    let lines = Vec::from_iter(lines.map(|line| line.split_once(" ! ").unwrap_or((line, ""))));
    let (mut source, mut starts) = (String::new(), Vec::new());
    for (line, _) in &lines {
        starts.push(source.len() as u32);
        source += &match Vec::from_iter(line.split(' '))[..] {
            ["K", to, from, ref clauses @ ..] => format!(
                "!$omp target {}\n{to}(1) = {from}(1)\n!$omp end target\n",
                clauses.join(" ")
            ),
            _ => format!("{line}\n"),
        };
    }
    let plan = lower_files(&[&source], Default::default(), Default::default(), None).plan;
    let (flow, mut found) = (&plan.unit.host_flow, vec![Vec::new(); lines.len()]);
    for insertion in &plan.insertions {
        let line = starts.partition_point(|it| *it <= flow[insertion.point].span.start) - 1;
        for call in &insertion.calls {
            let Call::Cache { array, claim, .. } = call else { continue };
            let sign = match claim {
                Claim::Untouched => '+',
                Claim::OnlyRead => '~',
                Claim::Released => '-',
                Claim::Discarded => '0',
            };
            found[line].push(format!("{sign}{}", flow[*array].name));
        }
        found[line].sort();
    }
    let wrong =
        lines.iter().zip(found).filter(|((_, expected), found)| *expected != found.join(" "));
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong:?}\nin {text}");
}

/// The statements follow a kernel in a time loop.
#[track_caller]
fn in_loop(declarations: &str, [first, statements, last]: [&str; 3]) {
    let claims =
        |claims: &str| if claims.is_empty() { String::new() } else { format!(" ! {claims}") };
    check(&format!(
        "module m | real :: g(9) | contains
         subroutine reads(x) | real :: x(:) | print *, x(1) | end subroutine
         subroutine writes(x) | real :: x(9) | x(2) = 0 | end subroutine
         subroutine sizes(x) | real, intent(out) :: x(:) | print *, size(x) | end subroutine
         subroutine gives(x) | real :: x(9) | call unseen(x) | end subroutine
         subroutine reads_g() | print *, g | end subroutine
         end module
         subroutine s() | use m | {declarations}
         do it = 1, 9 | K a a{} | {statements} | end do | end{}",
        claims(first),
        claims(last)
    ));
}

#[test]
fn the_host_takes_an_array_back_only_for_what_it_does() {
    let local = |parts: [&str; 3]| in_loop("real :: a(9)", parts);
    local(["+a", "x = size(a) | call unseen(x) | call sizes(a)", "0a"]);
    local(["+a", "x = a(1) ! ~a", "0a"]);
    local(["+a", "if (x > 0) call reads(a) ! ~a", "0a"]);
    local(["+a", "if (x > 0) then | call writes(a) ! -a | end if", "0a"]);
    local(["+a", "if (x > 0) a = 0 ! 0a", "0a"]);
    local(["+a", "if (x > 0) then | do i = 1, 9 ! -a | a(i) = 0 | end do | end if", "0a"]);
    local(["+a", "if (x > 0) return ! 0a | if (y > 0) stop | if (z > 0) exit", "0a"]);
    local(["+a", "associate (z => a(2:)) ! ~a | x = z(1) | end associate", "0a"]);
    local(["+a", "if (x > 0) call reads(a(2:)) ! ~a", "0a"]);
    local(["+a", "call sizes(a(i:mod(i, 2))) | if (x > 0) call writes(a(i + 1)) ! -a", "0a"]);
    for copied in ["a(::2)", "a([1, 2])", "a(int(g))"] {
        local(["+a", &format!("if (x > 0) call sizes({copied}) ! -a"), "-a"]);
    }
    local(["+a", "if (x > 0) call writes(%ref(a)) ! -a", "-a"]);
    local(["", "a(1) = 0", ""]);
}

#[test]
fn unseen_code_reaches_all_but_a_local_array_that_it_was_never_given() {
    for statement in ["call unseen(a)", "call gives(a)", "call unseen(a(2))"] {
        in_loop(&format!("real :: a(9) | {statement}"), ["", "call unseen()", ""]);
    }
    in_loop("real, save :: a(9)", ["", "call unseen()", ""]);
    in_loop("real, save :: a(9)", ["", "!$omp barrier", ""]);
    in_loop("real, save :: a(9)", ["+a", "call reads_g() | print *, 1", "-a"]);
    check(
        "program p | real :: a(9) | do | K a a | call unseen(q) | end do
           contains | subroutine q() | a = 0 | end subroutine | end",
    );
}

#[test]
fn an_array_with_other_names_is_never_claimed() {
    for declaration in [
        "real, target :: a(9)",
        "real, pointer :: a(:)",
        "real, volatile :: a(9)",
        "real :: a(9) | common a",
        "real :: a(9), b | equivalence (a, b)",
        "real :: a(9) | namelist /n/ a",
        "real :: a(9) | i = loc(a)",
        "real :: a(9) | block | real :: a | x = 1 | end block",
        "real :: a(9) | !$omp single private(a) | x = 1 | !$omp end single",
        "real, allocatable :: a(:) | logical :: allocated",
    ] {
        in_loop(declaration, ["", "x = 1", ""]);
    }
}

#[test]
fn claims_follow_arguments_and_module_arrays_through_calls() {
    let module = "module m | real :: g(9) | contains
        subroutine step(x) | real :: x(:) | K x g | end subroutine
        subroutine show() | print *, g | end subroutine | end module";
    check(&format!(
        "{module} | program p | use m, only: step, show | real :: a(9)
         do it = 1, 9 | call step(a) ! +a +g | if (it == 5) call show() ! ~g | end do
         print *, a ! -a | end ! -g"
    ));
    // The callee could get a copy of a section with gaps.
    check(
        "subroutine s(a) | real :: a(:) | do | call t(a) | end do | end
           subroutine t(x) | real :: x(9) | K x x | end",
    );
}

#[test]
fn another_argument_may_be_the_same_array() {
    check(
        "subroutine s(a, b, c) | real :: a(9), b(9), c(*) | do it = 1, 9 | K a a ! +a
           b(1) = 0 ! -b | if (x > 0) x = c(1) ! ~a | end do | end ! -a",
    );
}

#[test]
fn only_what_would_be_copied_again_is_claimed() {
    check("subroutine s(a, b, c) | real :: a(9), b(9), c(9) | K a b ! +a | K c a | end ! -a");
    check(
        "subroutine s() | real :: a(9), c(3) | !$omp target data map(a)
           do it = 1, 9 | K a c ! +c | end do | !$omp end target data | end ! 0c",
    );
    check(
        "subroutine s(a) | real :: a(9) | !$omp target enter data map(to: a) | K a a | K a a | end",
    );
    check(
        "subroutine s(a) | real :: a(9) | !$omp parallel | K a a | K a a | !$omp end parallel | end",
    );
    check(
        "subroutine s(k) | integer :: k(9) | real :: a(9) | do it = 1, 9
           K a a map(a(1:k(1))) ! +a ~k | K k k ! +k | end do | end ! -k 0a",
    );
}
