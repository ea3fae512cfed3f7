//! A region's scheme, captures, geometry and steps.

use rex_ir::plan::{BlockSize, Count, Parameter, Passing, Place, Scheme, Size, StepKind, Writers};
use rex_ir::{Code, Diagnostic, Expr, ExprKind, visit};

use crate::support::{COMBINED, combined, lower};

#[test]
fn a_plain_loop_has_no_step_but_its_loop() {
    let lowered = combined("", "t = b(i, 1) | a(i, 1) = s * t");
    assert_eq!(lowered.kernel().scheme, Scheme::Loop);
    assert!(matches!(lowered.steps()[..], [StepKind::Loops(_)]));
    assert_eq!(lowered.diagnostics, []);
}

#[test]
fn scalars_are_literals_and_loop_variables_are_not_passed() {
    let lowered = combined("", "do j = 1, m | a(i, j) = s | end do");
    let passing = ["s", "n", "a", "i", "j"].map(|name| lowered.passing(name));
    assert_eq!(
        passing,
        [Some(Passing::Value), Some(Passing::Value), Some(Passing::Mapped), None, None]
    );
}

#[test]
fn a_scalar_that_is_only_sent_is_a_literal_unless_it_is_present() {
    assert_eq!(
        combined("map(to: s)", "a(i, 1) = s").passing("s"),
        Some(Passing::ValueUnlessPresent)
    );
    assert_eq!(combined("map(always, to: s)", "a(i, 1) = s").passing("s"), Some(Passing::Mapped));
    assert_eq!(combined("map(to: s)", "s = 1").passing("s"), Some(Passing::Mapped));
}

#[test]
fn threads_share_a_firstprivate_scalar_only_to_synchronise_on_it() {
    let lowered =
        combined("", "t = i | !$omp critical | s = s + t | a(1, 1) = s | !$omp end critical");
    assert_eq!(
        [lowered.passing("s"), lowered.passing("t")],
        [Some(Passing::Copied), Some(Passing::Value)]
    );
}

#[test]
fn arrays_with_the_same_bounds_share_a_slot() {
    let lowered = combined("", "a(i, 2) = b(i, 2)");
    let extents =
        lowered.kernel().parameters.iter().filter(|slot| matches!(slot, Parameter::Extent { .. }));
    assert_eq!(extents.count(), 1);
}

#[test]
fn read_only_needs_proof() {
    let read_only =
        |body, name| combined("", body).capture(name).unwrap().writers == Writers::Nobody;
    assert!(read_only("p(i) = b(i, 1)", "b"));
    assert!(read_only("a(i, 1) = q(i)", "q"));
    assert!(!read_only("p(i) = q(i)", "q"));
    assert!(!read_only("a(i, 1) = a(i, 2)", "a"));
}

#[test]
fn written_data_is_restricted_only_if_threads_do_not_communicate() {
    let restricted = |body, name| combined("", body).capture(name).unwrap().restricted;
    assert!(restricted("a(i, 1) = b(i, 1)", "a"));
    assert!(!restricted("q(i) = p(i)", "q"));
    assert!(!restricted("!$omp critical | a(1, 1) = a(1, 1) + 1 | !$omp end critical", "a"));
}

/// The components that a loop's body loads as read-only.
fn read_only_components(body: &str) -> Vec<String> {
    let lowered = lower(&format!(
        "type pair | real(8), allocatable :: u(:), w(:) | real(8), pointer :: to(:) | end type | \
         type(pair) :: g, h | type(pair), pointer :: e, f | \
         {COMBINED} | do i = 1, n | {body} | end do"
    ));
    let mut names = Vec::new();
    let mut note = |expr: &Expr| {
        if let ExprKind::ReadOnly(data) = &expr.kind
            && let ExprKind::Index { base, .. } = &data.kind
            && let ExprKind::Member { base, field } = &base.kind
        {
            let unit = &lowered.plan.unit;
            let field = &unit.field(base, *field).unwrap().name;
            names.push(format!("{}%{field}", unit[base.root().unwrap()].name));
        }
    };
    visit::each_stmt(&lowered.kernel().body, &mut |stmt| {
        stmt.exprs().into_iter().for_each(|expr| visit::each_expr(expr, &mut note));
    });
    names
}

#[test]
fn a_component_is_read_only_unless_a_store_may_reach_it() {
    let cases: [(&str, &[&str]); 9] = [
        ("g%w(i) = g%u(i) + g%w(i) + h%w(i)", &["g%u", "h%w"]),
        // Two pointers may lead to one object, whose components are still apart.
        ("e%w(i) = f%u(i) + f%w(i) + g%w(i)", &["f%u", "g%w"]),
        ("p(i) = g%u(i) + e%u(i) + g%to(i)", &["g%u"]),
        ("g%to(i) = g%u(i) + h%to(i)", &[]),
        ("a(i, 1) = g%to(i)", &["g%to"]),
        ("associate (x => g%w) | x(i) = g%u(i) + g%w(i) | end associate", &["g%u"]),
        (
            "block | real(8), pointer :: x(:) | x => e%u | x(i) = e%u(i) + e%w(i) | end block",
            &["e%w"],
        ),
        ("g%to => q | a(i, 1) = g%to(1) + h%u(i)", &[]),
        ("!$omp atomic | g%w(1) = g%w(1) + 1 | a(i, 1) = g%w(2) + g%u(i)", &["g%u"]),
    ];
    for (body, expected) in cases {
        assert_eq!(read_only_components(body), expected, "{body}");
    }
}

#[test]
fn associate_names_of_different_components_are_apart() {
    let restricted = |selector: &str| {
        let lowered = lower(&format!(
            "type pair | real(8), allocatable :: u(:), w(:) | end type | type(pair) :: g | \
             associate (x => {selector}, y => g%w) | {COMBINED} | do i = 1, n | y(i) = x(i) | \
             end do | end associate"
        ));
        lowered.capture("x").unwrap().restricted
    };
    assert_eq!(["g%u", "g%u(2:)", "g%w(2:)", "p"].map(restricted), [true, true, false, false]);
}

#[test]
fn constant_clauses_bound_the_block() {
    let size = |clauses| combined(clauses, "a(i, 1) = 0").kernel().geometry.block_size;
    assert_eq!(size("thread_limit(96) num_threads(64)"), BlockSize::Exactly(64));
    assert_eq!(size("num_threads(64)"), BlockSize::AtMost(64));
    assert_eq!(size("thread_limit(96) num_threads(m)"), BlockSize::AtMost(96));
    assert_eq!(size("thread_limit(m)"), BlockSize::Any);
}

#[test]
fn collapsed_loops_lie_along_the_axes_from_the_inside_out() {
    let lowered = combined(
        "collapse(4)",
        "do j = 1, size(a, 2) | do k = 1, 3 | do l = 1, 4 | a(i, j) = 0 | end do | end do | end do",
    );
    let names = |axis: &Vec<rex_ir::LoopControl>| -> Vec<_> {
        axis.iter().map(|control| lowered.plan.unit[control.variable].name.as_str()).collect()
    };
    let axes: Vec<_> = lowered.kernel().geometry.axes.iter().map(names).collect();
    assert_eq!(axes, [vec!["l"], vec!["k"], vec!["i", "j"]]);
}

#[test]
fn directly_nested_constructs_are_one_loop_kernel() {
    let lowered = lower(
        "!$omp target map(s) | !$omp teams num_teams(4) reduction(+: s) | !$omp distribute parallel do reduction(+: s) \
         | do i = 1, n | s = s + i | end do | !$omp end teams | !$omp end target",
    );
    let kernel = lowered.kernel();
    assert_eq!(kernel.scheme, Scheme::Loop);
    assert!(matches!(&kernel.geometry.teams, Count::Given(count) if count.as_integer() == Some(4)));
    assert!(
        matches!(kernel.parameters.last(), Some(Parameter::Scratch(items)) if items.len() == 1)
    );
}

#[test]
fn a_loop_spreads_past_its_construct_only_if_it_cannot_tell() {
    let geometry = |directive: &str, value: &str| {
        let lowered =
            lower(&format!("!$omp {directive} | do i = 1, n | a(i, 1) = {value} | end do"));
        let geometry = &lowered.kernel().geometry;
        (geometry.teams.clone(), geometry.threads.clone())
    };
    assert_eq!(geometry("target parallel do", "1"), (Count::Open, Count::Open));
    assert_eq!(geometry("target parallel do", "omp_get_thread_num()"), (Count::One, Count::Open));
    assert_eq!(geometry("target teams distribute", "1"), (Count::Open, Count::Open));
    assert_eq!(
        geometry("target teams distribute", "omp_get_team_num()"),
        (Count::Open, Count::One)
    );
}

#[test]
fn a_team_variable_is_shared_only_if_other_threads_use_it() {
    let lowered = lower(
        "!$omp target teams distribute private(s, t, tile, wide) | do j = 1, m | t = j | s = 2 * t \
         | !$omp parallel do | do i = 1, 16 | tile(i) = s | wide(i) = s | end do | end do",
    );
    assert_eq!(lowered.kernel().scheme, Scheme::Spmd);
    let places = ["t", "s", "tile", "wide"].map(|name| lowered.place(name).unwrap());
    assert_eq!(places, [Place::Thread, Place::Shared, Place::Shared, Place::Heap]);
    assert!(lowered.kernel().allocates);
}

#[test]
fn parallel_regions_in_a_row_have_one_barrier_between_them() {
    let each = "!$omp parallel do | do i = 1, n | a(i, 1) = a(i, 2) | end do";
    let lowered =
        lower(&format!("!$omp target thread_limit(m) | {each} | {each} | !$omp end target"));
    assert_eq!(lowered.steps().iter().filter(|step| ***step == StepKind::BlockBarrier).count(), 1);
}

#[test]
fn default_none_names_each_variable_that_no_clause_does() {
    assert_eq!(combined("default(none) shared(a, n)", "a(i, 1) = s").codes(), [Code::Clause]);
    assert_eq!(combined("default(none) shared(a, n, s)", "a(i, 1) = s").codes(), []);
}

#[test]
fn a_refused_region_has_no_kernel_and_no_operation() {
    for clauses in ["lastprivate(conditional: s)", "defaultmap(none) map(a)"] {
        let lowered = combined(clauses, "s = a(i, 1)");
        assert!(lowered.diagnostics.iter().any(Diagnostic::is_error), "{clauses}");
        assert_eq!((lowered.plan.kernels.len(), lowered.plan.operations.len()), (0, 0));
    }
}

#[test]
fn a_kernel_is_named_after_its_procedure_and_line() {
    let lowered = combined("", "a(i, 1) = 0");
    assert_eq!(lowered.kernel().name, format!("work_l8_{}", lowered.plan.tag));
    assert_eq!(lowered.plan.operations[0].kernels, 0..1);
}

#[test]
fn a_thread_has_one_iteration_only_if_the_host_counts_them_and_any_grid_serves() {
    let covers = |clauses: &str, limit: &str, body: &str| {
        let nest = format!("do j = 1, m | do i = 1, {limit} | {body} | end do | end do");
        lower(&format!("{COMBINED} collapse(2) {clauses} | {nest}")).kernel().geometry.covers
    };
    assert!(covers("", "n", "a(i, j) = 0"));
    assert!(covers("thread_limit(64)", "size(p) - 1", "p(i) = 0"));
    assert!(covers("", "size(a, 1)", "a(i, j) = 0"));
    assert!(!covers("", "j", "a(i, j) = 0"));
    assert!(!covers("", "int(b(1, 1))", "a(i, j) = 0"));
    assert!(!covers("", "int(p(1))", "a(i, j) = 0"));
    assert!(covers("map(to: n)", "n", "a(i, j) = 0"));
    assert!(!covers("map(to: n) nowait", "n", "a(i, j) = 0"));
    assert!(!covers("num_teams(4)", "n", "a(i, j) = 0"));
    assert!(!covers("reduction(+: s)", "n", "s = s + 1"));
    assert!(!covers("", "n", "a(i, j) = omp_get_num_teams()"));
}

#[test]
fn an_axis_has_an_origin_if_it_may_be_too_long_for_one_grid() {
    let origins = |outer: &str, inner: &str| -> Vec<_> {
        let nest = format!("do j = {outer} | do i = {inner} | a(i, j) = 0 | end do | end do");
        let lowered = lower(&format!("{COMBINED} collapse(2) | {nest}"));
        let axis = |slot: &Parameter| match slot {
            Parameter::Origin { axis } => Some(*axis),
            _ => None,
        };
        lowered.kernel().parameters.iter().filter_map(axis).collect()
    };
    assert_eq!(origins("1, 65535", "1, n"), []);
    assert_eq!(origins("0, 65535", "n, 1, -1"), [1]);
    assert_eq!(origins("1, m", "0, n"), [0, 1]);
}

#[test]
fn an_array_is_assumed_compact_only_if_that_helps_and_the_host_can_check_it() {
    let compact = |declaration: &str, body: &str| {
        let region = format!("!$omp target teams distribute parallel do | do i = 1, n | {body}");
        let lowered = lower(&format!("{declaration} | {region} | end do"));
        let captures = lowered.kernel().captures.iter().filter(|capture| capture.compact);
        Vec::from_iter(captures.map(|it| lowered.plan.unit[it.symbol].name.clone())).join(" ")
    };
    assert_eq!(compact("", "a(i, 1) = p(i) + tile(i)"), "a p");
    assert_eq!(compact("real, allocatable :: x(:)", "x(i) = 1"), "x");
    assert_eq!(compact("real :: x(n), y(3, n)", "x(i) = y(1, i)"), "");
    assert_eq!(compact("real :: x(n, 1), y(2_8**31:n, n)", "x(i, 1) = y(1, i)"), "");
    assert_eq!(compact("", "p => q(1:8:2) | b(i, 1) = p(1)"), "b");
    assert!(!lower("!$omp target | a(1, 2) = p(1) | !$omp end target").kernel().is_paired());
}

#[test]
fn the_room_holds_the_most_private_arrays_that_are_in_use_at_once() {
    /// The value when every parameter is 10.
    fn value(size: &Size) -> i64 {
        let operands = size.operands().iter().map(value);
        match size {
            Size::Constant(value) => *value,
            Size::Integer { .. } => 10,
            Size::Partial(_) | Size::Components => panic!("the test has no such storage"),
            Size::Sum(_) => operands.sum(),
            Size::Product(_) => operands.product(),
            Size::Quotient(dividend, divisor) => value(dividend) / divisor,
            Size::Max(_) => operands.max().unwrap(),
            Size::Min(_) => operands.min().unwrap(),
        }
    }
    let room = |clauses, body: &str| {
        combined(clauses, body).kernel().private_bytes.as_ref().map(|it| value(&it.room))
    };
    let block = |bounds: &str| format!("block | integer(1) :: x({bounds}) | x = 1 | end block");
    assert_eq!(room("private(tile)", "tile = 1"), None);
    assert_eq!(room("private(b)", "b = 1"), Some(816));
    assert_eq!(
        room("private(b)", &format!("b = 1 | {} | {}", block("m"), block("3 * m"))),
        Some(862)
    );
    assert_eq!(room("", &block("i:n, -1:m / 2")), Some(86));
    assert_eq!(
        room("private(k)", &format!("k = m | if (i > 2) k = 50 | {}", block("k"))),
        Some(66)
    );
    assert_eq!(room("", &block("min(m, int(a(i, 1)))")), Some(26));
    assert_eq!(room("", &block("int(a(i, 1))")), Some(2048));

    let allocating = |statements: &str| {
        room(
            "private(k)",
            &format!("block | integer(1), allocatable :: x(:) | {statements} | end block"),
        )
    };
    assert_eq!(allocating("allocate(x(m)) | deallocate(x) | allocate(x(0:2 * m))"), Some(69));
    let count = "k = 0 | do j = 1, m | if (a(i, j) > 0) k = k + 3 | end do";
    assert_eq!(allocating(&format!("{count} | allocate(x(k))")), Some(78));
    assert_eq!(allocating("allocate(x(int(a(i, 1))))"), Some(2096));
    // The first array leaves a hole, and the temporary is there beside both.
    assert_eq!(allocating("allocate(x(m)) | x = [x, x]"), Some(2 * 68 + 36));
}
