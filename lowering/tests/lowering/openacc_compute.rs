//! What OpenACC's compute constructs and loops become.

use rex_ir::plan::{Count, Passing, Placement};
use rex_ir::{Code, Language};

use crate::schedule::places_in;
use crate::stages::outline;
use crate::support::{Lowered, lower, lower_c};

fn region(directive: &str, body: &str) -> Lowered {
    let name = directive.split(' ').next().unwrap();
    lower(&format!("!$acc {directive} | {body} | !$acc end {name} | b(1, 1) = s + count"))
}

/// A nest over `j` and `i`, with a directive before each loop unless that is empty.
fn nest(outer: &str, inner: &str, body: &str) -> String {
    let directive = |it: &str| if it.is_empty() { String::new() } else { format!("!$acc {it} | ") };
    let (outer, inner) = (directive(outer), directive(inner));
    format!("{outer}do j = 1, m | {inner}do i = 1, n | {body} | end do | end do")
}

fn over_i(clauses: &str, body: &str) -> String {
    format!("!$acc loop {clauses} | do i = 1, n | {body} | end do")
}

/// The places of the loops of all its kernels.
fn places(lowered: &Lowered) -> String {
    lowered.kernel();
    let each = lowered.plan.kernels.iter().map(|kernel| places_in(kernel, lowered));
    Vec::from_iter(each.filter(|it| !it.is_empty())).join("; ")
}

fn returns(lowered: &Lowered, name: &str) -> bool {
    lowered.transfer(name).is_some_and(|it| it.from)
}

fn c(body: &str) -> Lowered {
    let text = format!(
        "double f(double); | double work(double *a, double *b, int n, int m) {{ | double s = 0; int k = 0; | \
         {body} | return s + k; }}"
    );
    lower_c(Language::C, &text, Default::default())
}

#[test]
fn every_spelling_of_an_independent_nest_fills_the_grid() {
    let body = "t = b(i, j) | a(i, j) = t*t";
    for (construct, outer, inner) in [
        ("parallel", "loop", "loop"),
        ("parallel", "loop gang", "loop vector"),
        ("parallel", "loop gang worker", "loop vector"),
        ("parallel", "loop collapse(2)", ""),
        ("parallel", "loop tile(8, *)", ""),
        ("parallel", "loop gang", ""),
        ("parallel", "loop vector", "loop seq"),
        ("parallel", "loop seq", "loop gang vector"),
        ("parallel", "loop auto", "loop auto"),
        ("parallel", "", ""),
        ("kernels", "", ""),
        ("kernels", "loop gang", "loop vector"),
        ("kernels", "", "loop independent"),
        ("kernels", "loop independent", "loop independent"),
    ] {
        let lowered = region(construct, &nest(outer, inner, body));
        let found = (places(&lowered), outline(&lowered), returns(&lowered, "t"));
        assert_eq!(found, ("j:y i:x".into(), "L".into(), false), "{construct}, {outer}, {inner}");
    }
}

#[test]
fn sizes_keep_the_levels_as_they_are_written() {
    let code = nest("loop gang", "loop worker vector", "a(i, j) = 0");
    let lowered = region("parallel num_gangs(m) num_workers(4) vector_length(32)", &code);
    let geometry = &lowered.kernel().geometry;
    assert_eq!(places(&lowered), "j:teams i:threads");
    assert_eq!(geometry.thread_limit.as_ref().and_then(|it| it.as_integer()), Some(128));
    assert!(matches!(geometry.teams, Count::Given(_)));
}

#[test]
fn only_a_proof_spreads_a_loop_of_kernels_or_auto() {
    for (construct, clauses) in [("kernels", "gang vector"), ("parallel num_gangs(8)", "auto gang")]
    {
        let lowered = region(construct, &over_i(clauses, "a(i, 1) = a(i - 1, 1)"));
        let Placement::InOrder { reason, .. } = &lowered.kernel().loops[0].placement else {
            panic!("{construct}");
        };
        assert_eq!(reason, "one iteration may write a value of `a` that another uses");
        assert_eq!(lowered.kernel().geometry.teams, Count::One);
    }
    let promised = region("kernels", &over_i("independent", "a(i + k, 1) = a(i, 1)"));
    assert_eq!(places(&promised), "i:x");
    let serial = region("serial", &over_i("gang vector", "a(i, 1) = 0"));
    assert_eq!((places(&serial), serial.codes()), ("i:-".into(), vec![]));
}

#[test]
fn a_reduction_that_no_clause_names_reaches_the_host() {
    for update in [
        "s = s + a(i, 1)",
        "s = max(s, a(i, 1))",
        "if (a(i, 1) < s) s = a(i, 1)",
        "do j = 1, m | s = s - a(i, j) | end do",
        "if (a(i, 1) > 0) count = count + 1",
    ] {
        let name = if update.contains("count") { "count" } else { "s" };
        let bare = format!("do i = 1, n | {update} | end do");
        let marked = over_i("", update);
        for (construct, code) in [("parallel", &marked), ("parallel", &bare), ("kernels", &bare)] {
            let lowered = region(construct, code);
            assert!(places(&lowered).contains(":x"), "{code}: {}", places(&lowered));
            assert!(returns(&lowered, name), "{code}");
        }
    }
    for update in [
        "s += a[i];",
        "s += f(a[i]);",
        "s = a[i] > s ? a[i] : s;",
        "if (a[i]) k++;",
        "k = k || a[i] > 0;",
    ] {
        let lowered =
            c(&format!("#pragma acc parallel loop | for (int i = 0; i < n; i++) {update}"));
        assert_eq!(places(&lowered), "i:x", "{update}");
        assert!(returns(&lowered, "s") || returns(&lowered, "k"), "{update}");
    }
}

#[test]
fn any_other_value_that_iterations_hand_on_keeps_them_in_order() {
    for body in [
        "s = 0.5*s + a(i, 1)",
        "s = s + a(i, 1) | b(i, 1) = s",
        "if (a(i, 1) > s) then | s = a(i, 1) | count = i | end if",
    ] {
        let lowered = region("parallel num_gangs(4)", &over_i("gang vector", body));
        assert_eq!((places(&lowered), lowered.codes()), ("i:-".into(), vec![Code::Slow]), "{body}");
        assert!(returns(&lowered, "s") && returns(&lowered, "count") == body.contains("count"));
        assert_eq!(lowered.kernel().geometry.teams, Count::One);
    }
    let scratch =
        region("parallel", &over_i("", "if (i > 3) cycle | tile(1) = a(i, 1) | b(i, 1) = tile(1)"));
    assert_eq!(places(&scratch), "i:-");
}

#[test]
fn a_scalar_whose_address_a_loop_gives_away_is_what_the_callee_makes_of_it() {
    for (callee, after, expected, is_returned) in [
        ("{ *p = x; }", "", "i:x", false),
        ("{ *p += x; }", "", "i:x", true),
        ("{ | #pragma acc atomic | *p += x; }", "", "i:x", true),
        ("{ *p = *p / 2 + x; }", "", "i:-", true),
        (";", "", "i:-", true),
        (";", "a[i] = s;", "i:x", false),
    ] {
        let text = format!(
            "void take(double *p, double x) {callee} | double work(double *a, int n) {{ double s = 0; | \
             #pragma acc parallel loop present(a) | for (int i = 0; i < n; i++) {{ take(&s, a[i]); {after} }} | \
             return s; }}"
        );
        let lowered = lower_c(Language::C, &text, Default::default());
        assert_eq!(
            (&*places(&lowered), returns(&lowered, "s")),
            (expected, is_returned),
            "{callee}"
        );
        assert!(lowered.copy("s").is_none_or(|it| !it.changed), "{callee}");
    }
}

#[test]
fn atomics_do_not_free_the_order_of_a_sum_that_is_one_iteration_s_own() {
    let summed = |element: &str| {
        let body = format!("!$acc atomic | {element} = {element} + a(i, j)");
        places(&region("parallel", &nest("loop", "", &body)))
    };
    assert!(summed("b(j, 1)").ends_with("i:-") && !summed("b(i, 1)").ends_with("i:-"));
}

#[test]
fn an_element_that_all_iterations_update_gets_atomics_or_a_reduction() {
    let lowered = region("parallel", &over_i("", "wide(3) = wide(3) + a(i, 1)"));
    let is_atomic =
        |it: &&rex_ir::plan::StepKind| matches!(it, rex_ir::plan::StepKind::Atomic { .. });
    assert_eq!(
        (places(&lowered), lowered.steps().iter().filter(|it| is_atomic(it)).count()),
        ("i:x".into(), 1)
    );
    let few = region("parallel", &over_i("", "tile(3) = tile(3) + a(i, 1)"));
    let first = c("#pragma acc parallel loop | for (int i = 0; i < n; i++) *b += a[i];");
    for (lowered, name) in [(few, "tile"), (first, "b")] {
        assert!(
            places(&lowered) == "i:x"
                && lowered.copy(name).is_some_and(|it| it.reduction.is_some())
        );
    }
    for body in [
        "if (b(i, 1) > 0) a(1, 1) = a(1, 1) + a(i, 2)",
        "if (mod(i, 2) == 0) wide(1) = wide(1) + 1",
    ] {
        let lowered = region("parallel", &over_i("", body));
        assert!(lowered.steps().iter().any(is_atomic), "{body}");
    }
    let boundary = over_i("", "a(i, 2) = 0 | if (i == 1) a(1, 1) = 2*a(1, 1)");
    assert_eq!(places(&region("parallel", &boundary)), "i:x");
}

#[test]
fn other_scalars_are_firstprivate_in_parallel_and_copied_in_kernels() {
    let code = "s = s + 1 | a(1, 1) = s";
    assert_eq!(region("parallel", code).passing("s"), Some(Passing::Value));
    assert!(returns(&region("kernels", code), "s"));
    assert_eq!(region("parallel", &over_i("", "if (a(i, 1) > 0) s = 1")).codes(), [Code::Trap]);
    let own = format!("{} | a(1, 1) = s", over_i("vector reduction(+:s)", "s = s + b(i, 1)"));
    assert!(!returns(&region("parallel num_gangs(1)", &own), "s"));
    assert!(returns(&region("parallel num_gangs(2)", &own.replace("vector", "gang")), "s"));
}

#[test]
fn a_vector_loop_has_the_temporaries_and_totals_of_its_gang() {
    let inner = over_i("vector", "t = a(i, j) | s = s + t*t");
    let code = format!(
        "!$acc loop gang private(t) | do j = 1, m | s = 0 | {inner} | b(1, j) = s | end do"
    );
    let lowered = region("parallel vector_length(64)", &code);
    assert_eq!(places(&lowered), "j:teams i:threads");
    assert!(lowered.copy("s").is_some_and(|it| it.reduction.is_some()) && !returns(&lowered, "s"));
    assert_eq!(lowered.place("t"), Some(rex_ir::plan::Place::Thread));
}

#[test]
fn loops_over_the_same_columns_are_one_launch_unless_columns_meet() {
    let levels = |body: &str| format!("!$acc loop seq | do j = 2, m | k = j - 1 | {body} | end do");
    let columns = |body| over_i("gang(static:1) vector", body);
    let (down, across) = (columns("a(i, j) = a(i, k)"), columns("a(i, j) = a(i - 1, k)"));
    let skips = columns("if (a(i, j) < 0) cycle | s = s + a(i, j)");
    let shorter = down.replace("1, n", "2, n");
    let many = (1..=21).map(|level| down.replace('j', &level.to_string()).replace("a(i, k)", "0"));
    let many = Vec::from_iter(many).join(" | ");
    for (code, expected) in [
        (levels(&down), "L"),
        (levels(&format!("{down} | if (k > 1) then | {skips} | end if")), "L"),
        (format!("{} | {}", columns("a(i, 1) = 0"), levels(&down)), "L"),
        (format!("k = 2*m | if (b(1, 1) > 0) then | {} | end if", columns("a(i, 1) = k")), "L"),
        (
            format!(
                "select case (m) | case (1:3, 7) | {} | case default | {shorter} | end select",
                columns("a(i, 1) = 0")
            ),
            "host(LL)",
        ),
        (levels(&format!("s = s + 1 | {}", columns("s = s + a(i, j)"))), "host(SL)"),
        (levels(&columns("l = b(i, j) | a(i, j) = a(i, k) + b(l, 1) + b(l, 2) + b(l, 3)")), "L"),
        (levels(&across), "host(L)"),
        (
            format!("t = 0 | do j = 1, m | t = t + b(1, j) | end do | {}", columns("a(i, 1) = t")),
            "SLL",
        ),
        (levels(&format!("{down} | {shorter}")), "host(SLL)"),
        (levels(&format!("{down} | b(1, 1) = a(1, j)")), "host(LS)"),
        (format!("{} | b(1, 1) = k", levels(&down)), "host(SL)S"),
        (format!("{} | {}", columns("a(i, 1) = 0"), columns("b(i, 1) = a(i + 1, 1)")), "LL"),
        (format!("{many} | {}", columns("b(i, 1) = a(i + 1, 99)")), "L"),
        (format!("{many} | {} | {many}", columns("a(i + 1, 7) = 1")), "LLL"),
    ] {
        assert_eq!(outline(&region("parallel", &code)), expected, "{code}");
    }
    for (clauses, expected) in [("gang(static:1) vector", "L"), ("", "host(LL)")] {
        let lowered = c(&format!(
            "#pragma acc parallel | for (int j = 1; j < m; j++) {{ | #pragma acc loop {clauses} | \
             for (int i = 0; i < n; i++) a[j*n + i] += a[(j - 1)*n + i]; | #pragma acc loop {clauses} | \
             for (int i = 0; i < n; i++) b[i] += a[j*n + i]; }}"
        ));
        assert_eq!(outline(&lowered), expected, "pointers may overlap");
    }
}

#[test]
fn what_a_gang_has_for_itself_is_not_shared_by_a_stage() {
    let scratch = over_i("gang", "k = b(i, 1) | tile(k) = 1 | a(i, 1) = tile(k)");
    let handed_on =
        over_i("", "wide(i) = b(i, 1)") + " | " + &over_i("", "a(i, 1) = wide(n + 1 - i)");
    for (code, name, is_kept) in
        [(format!("b(1, 1) = 2 | {scratch}"), "tile", false), (handed_on, "wide", true)]
    {
        let lowered = region("parallel private(tile, wide)", &code);
        let mut captures = lowered.plan.kernels.iter().flat_map(|it| &it.captures);
        assert_eq!(captures.any(|it| lowered.plan.unit[it.symbol].name == name), is_kept, "{code}");
    }
    let pointer = region("parallel", &over_i("", "p => q | a(i, 1) = p(1)"));
    assert_eq!(pointer.transfer("p"), None);
}

#[test]
fn gangs_do_not_repeat_a_loop_that_promises_nothing() {
    let own = over_i("gang", "tile(1) = i | a(i, 1) = tile(1)");
    for other in [
        over_i("auto", "b(i, 2) = b(i - 1, 2)"),
        "do concurrent (i = 1:n) | b(i, 2) = b(i, 2) + 1 | end do".into(),
    ] {
        let lowered = region("parallel num_gangs(4) private(tile)", &format!("{own} | {other}"));
        assert!(!places(&lowered).contains('-'), "{other}: {}", places(&lowered));
    }
}

#[test]
fn only_a_parallel_that_is_one_call_gives_a_gang_routine_many_gangs() {
    let routine = "contains | subroutine raise(x) | !$acc routine gang | real(8) :: x(:) | integer :: c | \
        !$acc loop | do c = 1, size(x) | x(c) = x(c) + 1 | end do | end subroutine";
    for (name, code, teams) in [
        ("parallel", "call raise(a(:, 1))".into(), Count::Open),
        ("serial", "call raise(a(:, 1))".into(), Count::One),
        ("parallel", over_i("", "call raise(a(i, :))"), Count::One),
    ] {
        let lowered = lower(&format!("!$acc {name} | {code} | !$acc end {name} | {routine}"));
        lowered.kernel();
        assert!(lowered.plan.kernels.iter().all(|it| it.geometry.teams == teams), "{name}: {code}");
    }
}
