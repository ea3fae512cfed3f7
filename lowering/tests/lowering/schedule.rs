//! Which loops go on threads, and which dependences keep them off.

use rex_ir::Code;
use rex_ir::plan::{Kernel, Placement, Scheme, StepKind};
use rex_lowering::Options;

use crate::support::{Lowered, lower, lower_files, lower_with};

/// Each loop's variable with its place, such as `j:y i:x`. One that runs in order has `-`.
pub fn places(lowered: &Lowered) -> String {
    places_in(lowered.kernel(), lowered)
}

pub fn places_in(kernel: &Kernel, lowered: &Lowered) -> String {
    let place = |placement: &Placement| match placement {
        Placement::InOrder { .. } => "-",
        other => other.name(),
    };
    let loops = kernel.loops.iter();
    let each =
        loops.map(|it| format!("{}:{}", lowered.plan.unit[it.variable].name, place(&it.placement)));
    Vec::from_iter(each).join(" ")
}

fn outer(clauses: &str, body: &str) -> String {
    format!("!$omp target teams distribute parallel do {clauses} | do j = 1, m | {body} | end do")
}

fn inner(clauses: &str, body: &str) -> Lowered {
    lower(&outer(clauses, &format!("do i = 1, n | {body} | end do")))
}

fn reason(lowered: &Lowered) -> &str {
    match &lowered.kernel().loops[1].placement {
        Placement::InOrder { reason, .. } => reason,
        other => panic!("{other:?}"),
    }
}

fn barriers(lowered: &Lowered) -> usize {
    lowered.steps().into_iter().filter(|it| **it == StepKind::RowBarrier).count()
}

#[test]
fn an_independent_inner_loop_runs_along_x() {
    for body in [
        "a(i, j) = b(i - 1, j) + b(i + 1, j)",
        "a(2*i, j) = a(2*i - 3, j)",
        "a(i + n, j) = a(i, j)",
        "a(1 - i, j) = a(i, j)",
        "a(i, j) = a(i + 1, j - 1)",
        "k = i + 1 | a(k, j) = 2*a(i + 1, j)",
        "if (b(i, j) > 0) then | s = 1 | else | s = 2 | end if | a(i, j) = s",
        "if (b(i, j) < 0) cycle | a(i, j) = 1",
        "if (b(i, j) < 0) then | print *, i | error stop | end if | a(i, j) = 1",
        "do k = 1, 4 | tile(k) = k | end do | a(i, j) = tile(1) + tile(4)",
    ] {
        let lowered = inner("private(s, k, tile)", body);
        assert!(places(&lowered).starts_with("j:y i:x"), "{body}: {}", places(&lowered));
        assert!(lowered.kernel().geometry.covers, "{body}");
    }
}

#[test]
fn a_dependence_keeps_a_loop_in_order_and_is_named() {
    for (body, cause) in [
        ("a(i, j) = a(i - 1, j)", "value of `a`"),
        ("a(i, j) = a(i + 1, j)", "value of `a`"),
        ("a(i + n - 1, j) = a(i, j)", "value of `a`"),
        ("a(i/2, j) = b(i, j)", "value of `a`"),
        ("a(int(b(i, j)), j) = 1", "value of `a`"),
        ("a(l*i, j) = i", "value of `a`"),
        ("a(n + 1 - i, j) = a(i, j)", "value of `a`"),
        ("if (b(i, j) > 0) s = 1 | a(i, j) = s", "value of `s`"),
        ("do k = 1, 3 | tile(k) = k | end do | a(i, j) = tile(4) | tile(4) = i", "value of `tile`"),
        ("if (b(i, j) < 0) exit | a(i, j) = 1", "end early"),
        ("a(i, j) = omp_get_thread_num()", "team"),
        ("print *, a(i, j)", "prints"),
    ] {
        let lowered = inner("private(s, k, tile)", body);
        assert!(reason(&lowered).contains(cause), "{body}: {}", reason(&lowered));
    }
}

#[test]
fn time_levels_are_compared_at_the_launch() {
    let levels = |clauses| inner(clauses, "a(i, j + k) = a(i - 1, j + l)");
    assert_eq!(
        (places(&levels("")).as_str(), levels("").kernel().geometry.unequal.len()),
        ("j:y i:x", 1)
    );
    assert_eq!(places(&levels("map(to: k)")), "j:x i:-");
}

#[test]
fn a_promise_does_not_cover_a_temporary() {
    let place = |body: &str| {
        let nest = format!("do concurrent (i = 1:n) | {body} | end do");
        places(&lower(&outer("private(tile, count)", &nest)))
    };
    assert_eq!(place("a(int(b(i, j)), j) = a(int(b(i, j)), j) + 1"), "j:y i:x");
    let packs = "count = 1 | if (b(i, j) > 0) count = 2 | tile(count) = i | a(i, j) = tile(1)";
    assert_eq!(place(packs), "j:x i:-");
}

#[test]
fn a_loop_that_starts_from_its_own_counter_stays_in_order() {
    let lowered = lower(&outer("", "i = j | do i = i, n | a(i, j) = 1 | end do"));
    assert!(reason(&lowered).contains("`i`"));
}

#[test]
fn a_bound_that_may_fail_is_not_evaluated_before_its_time() {
    let place = |limit: &str| {
        let nest = format!(
            "b(1, j) = 0 | do k = 1, l | do i = 1, {limit} | c(i, k, j) = 0 | end do | end do"
        );
        places(&lower(&format!("real :: c(n, 9, m) | {}", outer("", &nest))))
    };
    assert_eq!([place("n/2"), place("n/l")], ["j:y k:x i:x", "j:y k:- i:x"]);
}

#[test]
fn work_on_private_data_does_not_hide_a_stride() {
    let work = "do k = 1, 900 | do l = 1, 900 | s = s/2 + k | end do | end do";
    let body = format!("b(1, j) = 0 | do i = 1, n | s = 0 | {work} | a(i, j) = s | end do");
    assert!(
        lower(&outer("private(s)", &body))
            .kernel()
            .geometry
            .rows
            .is_some_and(|it| !it.are_adjacent)
    );
}

#[test]
fn linearised_subscripts_are_taken_apart() {
    let place = |subscripts: &str| {
        let body = format!("do i = 1, n | do k = 1, l | {subscripts} | end do | end do");
        let lowered = lower(&outer("", &body));
        lowered
            .kernel()
            .loops
            .iter()
            .filter(|it| matches!(it.placement, Placement::Axis(_)))
            .count()
    };
    assert_eq!(place("a(k + l*(i - 1), j) = 1"), 3);
    assert_eq!(place("a(i + n*(k - 1), j) = 1"), 3);
    assert_eq!(place("a(k + l*i, j) = a(k + l*i + 1, j)"), 1);
}

#[test]
fn a_sum_changes_its_order_only_with_leave() {
    let sum = |directive: &str| {
        let body =
            format!("s = 0 | {directive} | do i = 1, n | s = s + b(i, j) | end do | a(1, j) = s");
        outer("private(s)", &body)
    };
    assert!(reason(&lower(&sum(""))).contains("rounding of `s`"));
    for asked in [sum("!$omp simd reduction(+: s)"), outer("", "a(1, j) = sum(b(1:n, j))")] {
        assert!(lower(&asked).kernel().geometry.rows.is_some_and(|rows| rows.are_together));
        let exact = lower_with(&asked, Options { keeps_order: true, ..Options::default() });
        assert!(reason(&exact).contains("rounding"), "{asked}");
    }
    assert_eq!(places(&inner("reduction(+: s)", "s = s + b(i, j)")), "j:y i:x");
    let count = "k = 0 | do i = 1, n | if (b(i, j) > 0) k = k + 1 | end do | a(1, j) = k";
    assert_eq!(places(&lower(&outer("private(k)", count))), "j:y i:x");
}

#[test]
fn lanes_wait_only_where_one_uses_what_another_stores() {
    let siblings = |second: &str| {
        let body = format!("do i = 1, n | a(i, j) = 1 | end do | {second} | end do");
        let lowered = lower(&outer("", &body));
        assert_eq!(places(&lowered), "j:y i:x i:x");
        barriers(&lowered)
    };
    assert_eq!(siblings("do i = 1, n | b(i, j) = a(i, j)"), 0);
    assert_eq!(siblings("do i = 2, n | b(i, j) = a(i, j)"), 1);
    assert_eq!(siblings("do i = 1, n | b(i, j) = a(n + 1 - i, j)"), 1);
    let scaled = "s = a(1, j) | do i = 1, n | a(i, j) = a(i, j)/s | end do";
    let scaled = lower(&outer("private(s)", scaled));
    assert_eq!(barriers(&scaled), 1);
    // The compiler may move a load through a restricted pointer past a barrier.
    assert!(!scaled.capture("a").unwrap().restricted);
}

#[test]
fn one_statement_among_many_like_ones_keeps_its_dependence() {
    let many = |each: &str, odd: &str| {
        let line = |k: usize| if k == 25 { odd } else { each }.replace('#', &k.to_string());
        Vec::from_iter((1..=40).map(line)).join(" | ")
    };
    let each = "a(i, #) = a(i, # + 1)";
    for (odd, place) in
        [(each, "x"), ("a(i, #) = a(i - 1, 99)", "x"), ("a(i, #) = a(i - 1, 7)", "-")]
    {
        let code = format!(
            "!$acc kernels | do i = 1, n | {} | end do | !$acc end kernels",
            many(each, odd)
        );
        assert_eq!(places(&lower(&code)) == "i:-", place == "-", "{odd}");
    }
    let each = "do i = 1, n | b(i, j) = b(i, j) + a(i, #) | end do";
    for (odd, has_barriers) in [
        (each, false),
        ("do i = 2, n | b(i, j) = 0 | end do", true),
        ("do i = 1, n | a(i + 1, 99) = 0 | end do", false),
        ("do i = 1, n | a(i + 1, 7) = 0 | end do", true),
    ] {
        let lowered = lower(&outer("", &many(each, odd)));
        assert_eq!(
            (lowered.kernel().geometry.rows.is_some(), barriers(&lowered) > 0),
            (true, has_barriers),
            "{odd}"
        );
    }
}

#[test]
fn a_few_statements_before_a_loop_move_into_it() {
    let nest = |before: &str| {
        let body = format!(
            "{before} | do k = 1, l | t = k | do i = 1, n | a(i, k + l*j) = s + t | end do | end do"
        );
        lower(&outer("private(s, t)", &body))
    };
    let sunk = nest("s = b(1, j)");
    assert_eq!((places(&sunk).as_str(), sunk.kernel().geometry.covers), ("j:z k:y i:x", true));
    for before in ["s = a(1, l*j + 1)", "s = s + 1", "s = 1 | b(1, j) = 0"] {
        let geometry = nest(before).kernel().geometry.clone();
        assert!(geometry.rows.is_some() && geometry.axes[0].len() == 2, "{before}");
    }
}

#[test]
fn a_recurrence_around_a_parallel_loop_needs_no_barrier() {
    let body = "do k = 2, l | do i = 1, n | a(i, k + l*j) = a(i, k - 1 + l*j) | end do | end do";
    let lowered = lower(&outer("", body));
    assert_eq!((places(&lowered).as_str(), barriers(&lowered)), ("j:y k:- i:x", 0));
}

#[test]
fn an_array_or_a_last_value_that_lanes_would_share_needs_a_team() {
    for body in [
        "do i = 1, n | wide(i) = b(i, j) | end do | do i = 2, n | a(i, j) = wide(i - 1) + b(i, j) | end do",
        "do i = 1, n | s = b(i, j) | a(i, j) = s | end do | a(1, j) = s",
        "if (b(1, j) < 0) then | print *, j | end if | do i = 1, n | a(i, j) = 1 | end do",
    ] {
        let lowered = lower(&outer("private(wide, s)", body));
        assert!(places(&lowered).starts_with("j:teams i:threads"), "{}", places(&lowered));
        assert_eq!(lowered.kernel().scheme, Scheme::Spmd);
    }
}

#[test]
fn unit_stride_runs_along_x_unless_one_thread_may_be_asked_for() {
    let nest = |clauses: &str| {
        let directive = format!("!$omp target parallel do collapse(2) {clauses}");
        places(&lower(&format!(
            "{directive} | do i = 1, n | do j = 1, m | a(i, j) = 1 | end do | end do"
        )))
    };
    assert_eq!(nest(""), "i:x j:y");
    assert_eq!(nest("if(parallel: l > 0)"), "i:y j:x");
}

#[test]
fn subscripts_are_followed_into_procedures() {
    let text = |index: &str| {
        format!(
            "module physics | contains | subroutine column(t, n, l, i) | real(8) :: t(n, l) | \
             do k = 2, l | t(i, k) = t({index}, k - 1) | end do | end subroutine | \
             subroutine step(t, n, l, m) | real(8) :: t(n, l, m) | !$omp target teams loop | \
             do j = 1, m | !$omp loop bind(thread) | do i = 1, n | call column(t(:, :, j), n, l, i) | \
             end do | end do | end subroutine | end module\n"
        )
    };
    let lowered =
        |index| lower_files(&[&text(index)], Default::default(), Options::default(), None);
    assert_eq!(places(&lowered("i")), "j:y i:x");
    assert_eq!(places(&lowered("max(i - 1, 1)")), "j:x i:-");
}

#[test]
fn the_plain_translation_keeps_every_loop_where_it_is() {
    let nest = outer("", "do i = 1, n | a(i, j) = 1 | end do");
    let lowered = lower_with(&nest, Options { optimize: false, ..Options::default() });
    assert_eq!((places(&lowered).as_str(), lowered.codes()), ("j:x i:-", vec![]));
}

#[test]
fn a_kernel_that_stays_narrow_or_scattered_is_slow() {
    let scattered = inner("", "a(i, j) = a(i - 1, j)");
    assert_eq!(scattered.codes(), [Code::Slow]);
    assert!(scattered.diagnostics[0].help.as_ref().unwrap().contains("`j` is the index"));
    let narrow =
        lower("!$omp target | do i = 2, n | a(i, 1) = a(i - 1, 1) | end do | !$omp end target");
    assert_eq!(narrow.codes(), [Code::Slow]);
    assert_eq!(inner("", "a(j, i) = a(j, i - 1)").codes(), []);
    // No directive would put such an inner loop on threads.
    assert_eq!(inner("", "a(1, j) = a(1, j) * a(i, j) + a(i + 1, j)").codes(), []);
}
