//! Scalars that no clause lists, and the clauses that limit a launch.

use rex_ir::plan::{Passing, Scheme, Spread};
use rex_ir::{Code, Language};
use rex_lowering::{OpenMp, Options};

use crate::support::{COMBINED, combined, lower, lower_c, lower_with};

const PLAIN: Options =
    Options { optimize: false, openmp: OpenMp::Current, keeps_order: false, shares_memory: false };
const OLD: Options = Options { optimize: true, openmp: OpenMp::V4_0, ..PLAIN };

#[test]
fn threads_share_a_scalar_that_they_may_pass_to_each_other() {
    let critical = "!$omp critical | a(1, 1) = s | !$omp end critical";
    let cases = [
        ("associate (c => s) | !$omp atomic | c = c + 1 | end associate", Passing::Copied),
        (
            &format!("if (i == 1) then | s = 1 | !$omp flush | else | {critical} | end if"),
            Passing::Copied,
        ),
        (&format!("if (i > 1) then | s = 1 | else | s = 2 | end if | {critical}"), Passing::Value),
        ("s = 0 | !$omp atomic | s = s + 1", Passing::Value),
        ("if (i > 1) s = 1 | !$omp atomic | a(1, 1) = a(1, 1) + s", Passing::Value),
    ];
    for (body, passing) in cases {
        assert_eq!(combined("", body).passing("s"), Some(passing), "{body}");
    }
    assert_eq!(
        combined("", &format!("if (i > 1) s = 1 | {critical}")).codes(),
        [Code::Unsupported]
    );
}

#[test]
fn an_address_is_followed_to_the_atomic_that_uses_it() {
    let passing = |body: &str| {
        let text = format!(
            "void unseen(int *); void set(int *to) {{ *to = 1; }} | void add(int *to) {{ | #pragma omp atomic | ++*to; | }} | \
             void f(int *a, int t) {{ | #pragma omp target parallel for | for (int i = 0; i < 9; i++) {{ {body} | }} }}"
        );
        lower_c(Language::C, &text, Options::default()).passing("t").unwrap()
    };
    assert_eq!(passing("add(&t);"), Passing::Copied);
    assert_eq!(passing("unseen(&t);"), Passing::Copied);
    assert_eq!(passing("unseen(&t); a[i] = t;"), Passing::Value);
    assert_eq!(passing("unseen(&t); | #pragma omp atomic read | a[i] = t;"), Passing::Copied);
    assert_eq!(
        passing("int *p = &t, *q[1] = {p}; | #pragma omp atomic | ++*q[0];"),
        Passing::Copied
    );
    assert_eq!(
        passing("long at; at = (long)&t; | #pragma omp atomic | ++*(int *)at;"),
        Passing::Copied
    );
    assert_eq!(passing("set(&t); | #pragma omp atomic | a[0] += t;"), Passing::Value);
    assert_eq!(
        passing("if (i) t = 1; else t = 2; | #pragma omp critical | a[0] += t++;"),
        Passing::Value
    );
}

#[test]
fn the_plain_translation_copies_only_what_may_be_set_first() {
    let passing = |body| {
        lower_with(&format!("{COMBINED} | do i = 1, n | {body} | end do"), PLAIN).passing("s")
    };
    assert_eq!(passing("if (i > 1) s = 1 | if (i > 1) a(i, 1) = s"), Some(Passing::Value));
    assert_eq!(passing("a(i, 1) = s | s = 1"), Some(Passing::Copied));
    let by_parts = "do i = 1, n | z%re = i | z%im = 0 | a(i, 1) = abs(z) | end do";
    let lowered = lower_with(&format!("complex :: z | {COMBINED} | {by_parts}"), PLAIN);
    assert_eq!(lowered.passing("z"), Some(Passing::Value));
}

#[test]
fn a_mapped_temporary_is_each_threads_own_and_comes_back() {
    let ending = |body| {
        let lowered = lower_with(&format!("{COMBINED} | do i = 1, n | {body} | end do"), OLD);
        assert!(lowered.transfer("s").unwrap().from && lowered.transfer("n").is_none());
        lowered.copy("s").map(|copy| (copy.last, copy.changed))
    };
    assert_eq!(ending("s = i | a(i, 1) = s"), Some((true, false)));
    assert_eq!(ending("if (i == 2) cycle | s = i | a(i, 1) = s"), Some((false, true)));
    assert_eq!(
        ending("do j = 2, m | s = j | a(i, j) = a(i, j - 1) + s | end do"),
        Some((false, true))
    );
    assert_eq!(ending("if (i == 2) s = 1"), None);
    assert_eq!(ending("s = s + 1"), None);
}

#[test]
fn a_call_does_to_its_argument_what_the_callee_does_first() {
    let is_last = |body: &str| {
        let text = format!(
            "{COMBINED} | do i = 1, n | call get(s, i) | a(i, 1) = s | end do | contains | \
             subroutine get(x, k) | real(8) :: x | integer :: k | {body} | end subroutine | \
             subroutine put(x) | real(8) :: x | x = 1 | end subroutine"
        );
        lower_with(&text, OLD).copy("s").map(|copy| copy.last)
    };
    let bodies =
        ["x = k", "call put(x)", "if (k > 1) x = k", "if (k > 1) return | x = k", "x = x + k"];
    assert_eq!(bodies.map(is_last), [Some(true), Some(true), Some(false), Some(false), None]);
}

#[test]
fn a_copy_that_may_outlast_an_iteration_keeps_its_loop() {
    let covers = |(clauses, body)| combined(clauses, body).kernel().geometry.covers;
    let cases = [
        ("", "k = i | a(k, 1) = 0"),
        ("private(tile)", "tile = i | a(i, 1) = tile(m)"),
        ("", "k = k + 1 | a(k, 1) = 0"),
        ("private(k)", "if (i == 1) k = 1 | a(i, 1) = k"),
        ("firstprivate(tile)", "tile(1) = tile(1) + 1 | a(i, 1) = tile(1)"),
    ];
    assert_eq!(cases.map(covers), [true, true, false, false, false]);
}

#[test]
fn a_target_scalar_is_mapped() {
    let lowered = lower("integer, target :: x | !$omp target | x = x + 1 | !$omp end target");
    assert_eq!((lowered.passing("x"), lowered.codes()), (Some(Passing::Mapped), vec![]));
    assert!(lowered.transfer("x").unwrap().from);
}

#[test]
fn a_limit_keeps_a_loop_to_its_construct() {
    let spread = |directive: &str, body: &str| {
        let lowered = lower(&format!("!$omp target {directive} | do i = 1, n | {body} | end do"));
        (lowered.kernel().scheme, lowered.kernel().geometry.spread)
    };
    let (store, count) = ("a(i, 1) = 0", "k = k + 1 | a(k, 1) = 0");
    assert_eq!(spread("parallel do", store), (Scheme::Loop, Some(Spread::Threads)));
    assert_eq!(spread("parallel do thread_limit(m)", store), (Scheme::Loop, None));
    assert_eq!(spread("teams distribute num_teams(m)", store), (Scheme::Loop, Some(Spread::Teams)));
    assert_eq!(
        spread("teams distribute simd num_teams(m) safelen(4)", store),
        (Scheme::Spmd, None)
    );
    assert_eq!(spread("teams distribute", count), (Scheme::Spmd, None));
}
