//! Whether the host may read what a region leaves in a variable.

use rex_ir::Code;

use crate::locality::offloaded;
use crate::support::{COMBINED, lower};

/// Each case is the code before and after a loop that may set `k`, with any further files. `#`
/// stands for the declaration of its array.
#[track_caller]
fn assert_read(expected: bool, cases: &[&[&str]]) {
    for case in cases {
        let text = format!(
            "subroutine s(a) | {} | do concurrent (i = 1:4) | if (a(i) < 0) cycle \
             | k = i; a(i) = k | end do | {} | end",
            case[0].replace('#', "real a(4) | "),
            case[1]
        );
        let files = [&[&*text], &case[2..]].concat();
        assert_eq!(offloaded(&files).passing("k").is_some(), expected, "{case:?}");
    }
}

#[test]
fn a_value_is_followed_along_every_path() {
    assert_read(
        true,
        &[
            &["#do n = 1, 2; print *, k", "end do"],
            &["#do while (k < 3)", "end do"],
            &["#1 print *, k", "if (a(1) > 0) goto 1"],
            &["#", "if (a(1) > 0) k = 0 | print *, k"],
            &["#do", "if (a(1) > 0) exit | k = 0 | end do | print *, k"],
            &["#o: do; print *, k; do", "if (a(1) > 0) cycle o | k = 0 | end do; k = 0; end do o"],
            &["#", "select case (n) | case (1) | k = 0 | case (2) | k = 1 | end select | n = k"],
            &["#", "read (*, *, end=1) n | k = 0 | 1 print *, k"],
            &["#", "write (*, *, err=1) n | k = 0 | 1 print *, k"],
            &["#", "goto (1, 2) n | 1 k = 0 | 2 print *, k"],
            &["#", "call f(*1) | k = 0 | 1 print *, k"],
            &["#assign 1 to n", "goto n | k = 0 | 1 print *, k"],
            &["#", "a(:2) = [(k, k = 1, 2)] | print *, k"],
        ],
    );
    assert_read(
        false,
        &[
            &["#print *, k", ""],
            &["#do n = 1, 2; k = n; print *, k", "end do"],
            &["#", "do k = 1, 2; print *, k; end do"],
            &["#", "do concurrent (k = 1:4) | a(k) = 0 | end do"],
            &["#", "if (a(1) > 0) then; k = 0; else; k = 1; end if; print *, k"],
            &[
                "#",
                "select case (n) | case default | k = 0 | case (2) | k = 1 | end select | n = k",
            ],
            &["#goto 1", "stop | 1 print *, k"],
            &["#", "block | integer k | print *, k | end block"],
            &["#", "print *, (a(k), k = 1, 4)"],
        ],
    );
}

#[test]
fn a_variable_is_read_by_its_other_names() {
    assert_read(
        true,
        &[
            &["#save k; print *, k", ""],
            &["#common k", "k = 0"],
            &["#target k", "call f | k = 0"],
            &["#namelist /all/ k", "write (*, all)"],
            &["#f(x) = x + k", "print *, f(1.)"],
            &["#associate (q => k)", "print *, q | end associate"],
            &["#", "block | real v(k) | v = 0 | end block"],
            &["#entry t(a, k)", ""],
            &["#", "call show | contains | subroutine show; print *, k; end subroutine"],
        ],
    );
    assert_read(
        false,
        &[
            &["#save k", ""],
            &["#", "call own | contains | subroutine own; k = 1; print *, k; end subroutine"],
        ],
    );
}

#[test]
fn a_directive_may_read_it_or_set_only_a_copy() {
    let target = "!$omp target | k = 0 | a(1) = k | !$omp end target";
    let shared = "!$omp end single | k = 0 | !$omp end parallel";
    assert_read(
        true,
        &[
            &["#", "!$omp target update to(a(:k))"],
            &["#", &format!("{target} | print *, k")],
            &["#", "!$omp parallel private(k) | k = 0 | !$omp end parallel | print *, k"],
            &["#!$omp parallel | print *, k | !$omp single", shared],
        ],
    );
    assert_read(false, &[&["#", target]]);
}

#[test]
fn a_call_into_another_file_does_what_its_callee_does() {
    let module = |body: &str| {
        format!("module m | contains | subroutine f(n, x) | integer x | {body} | end | end")
    };
    let then_print = "call f(1, k) | print *, k";
    let setter = "subroutine g(x) | integer x | x = 0 | end";
    let declared = |intent: &str| {
        format!("#interface | subroutine f(n, x) | integer{intent} :: x | end | end interface")
    };
    assert_read(
        false,
        &[
            &["use m | #", then_print, &module("x = n")],
            &["use m | #", "call f(x=k, n=1) | print *, k", &module("x = n")],
            &["use m | #", then_print, &module("call g(x)"), setter],
            &["use m | #", then_print, &module("intent(out) x | if (n > 0) x = 1")],
            &["use m | #", "call f(1, k)", &module("if (n > 0) x = 1")],
            &["#", "call g(k) | print *, k", setter],
            &[&declared(", intent(out)"), then_print],
        ],
    );
    assert_read(
        true,
        &[
            &["use m | #", then_print, &module("if (n > 0) return | x = n")],
            &["use m | #", then_print, &module("value x | x = n")],
            &["use m | #", "call f(1, k)", &module("x = x + n")],
            &["use m | #", "call f(k, k)", &module("x = n")],
            &["use m | #", "call f(1, k)", &module("real v(x) | x = n")],
            &["use m | #", "call f(1, k)", &module("call f(n, x) | x = n")],
            &["use m | #", "call f(1, k)", &module("call unseen(x) | x = n")],
            &["use absent | integer i, k | #", "call g(k)", setter],
            &["#procedure(), pointer :: g", "call g(k)", setter],
            &["#", "n = h(k) | print *, k", "function h(j) | j = 0 | h = 0 | end"],
            &[&declared(""), "call f(1, k)"],
        ],
    );
}

#[test]
fn an_array_is_replaced_only_as_a_whole() {
    let is_refused = |after: &str, dummy: &str| {
        let text = format!(
            "use m | real a(4), w(4) | do concurrent (i = 1:4) | if (a(i) < 0) cycle | w = i \
             | a(i) = w(2) | end do | {after} | print *, w | end"
        );
        let module =
            format!("module m | contains | subroutine f(x) | real {dummy} | x = 0 | end | end");
        offloaded(&[&text, &module]).codes() == [Code::Unsupported]
    };
    assert!(!is_refused("w(:) = 0", "x(:)") && !is_refused("call f(w)", "x(:)"));
    assert!(is_refused("call f(w)", "x(2)") && is_refused("call f(w(2:))", "x(:)"));
    assert!(is_refused("w(1) = 0", "x") && is_refused("where (a > 0) w = 0", "x"));
}

#[test]
fn a_lost_result_is_a_warning_if_the_host_may_read_it() {
    let codes = |directive: &str, after: &str| {
        lower(&format!("{directive} | do i = 1, n | s = s + a(i, 1) | end do | {after}")).codes()
    };
    assert_eq!(codes(COMBINED, "print *, s"), [Code::Trap]);
    assert_eq!(codes(COMBINED, "s = 0 | print *, s"), []);
    assert_eq!(codes(&format!("{COMBINED} reduction(+: s)"), "print *, s"), []);
    let unmapped = "!$omp target | !$omp teams distribute parallel do reduction(+: s)";
    assert_eq!(codes(unmapped, "!$omp end target | print *, s"), [Code::Trap]);
}
