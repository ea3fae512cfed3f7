//! Each shortcut is taken on a proof or with a check at the launch, and never in the plain translation.

use rex_ir::Language::{C, Cxx};
use rex_ir::plan::{Count, Passing, Writers};
use rex_lowering::Options;

use crate::support::{COMBINED, Lowered, lower, lower_c, lower_with};

/// A region in a function with these parameters, after these statements.
fn region(parameters: &str, before: &str, clauses: &str, body: &str) -> Lowered {
    let text = format!(
        "void keep(void *); double g[4], h[4]; | void f({parameters}) {{ {before} | #pragma omp target {clauses} | {{ {body} }} }}"
    );
    lower_c(C, &text, Options::default())
}

#[test]
fn a_mapped_scalar_is_left_to_the_launch_if_a_pointer_may_reach_it() {
    let literal = |before, body| {
        let lowered = region("int n, int *p, double *x", before, "map(n)", body);
        assert_eq!(lowered.passing("n"), Some(Passing::ValueUnlessPresent));
        (lowered.capture("n").unwrap().writers, lowered.transfer("n").map(|it| it.if_reached))
    };
    assert_eq!(literal("", "*p = n;"), (Writers::Nobody, None));
    assert_eq!(literal("keep(&n);", "*p = n;"), (Writers::OtherNames, Some(true)));
    assert_eq!(literal("keep(&n);", "*x = n + *p;"), (Writers::Nobody, Some(true)));
    assert_eq!(literal("keep(&n);", "*x += n;"), (Writers::Nobody, None));
    assert_eq!(literal("keep(&n);", "*(int *)x = n;"), (Writers::OtherNames, Some(true)));
}

#[test]
fn a_copy_back_is_dropped_on_proof_and_otherwise_left_to_the_launch() {
    let back = |clauses, body| {
        let transfer = region("double *p, long n", "", clauses, body).transfer("g").unwrap();
        (transfer.from, transfer.back_if_reached)
    };
    assert_eq!(back("", "h[0] = g[0];"), (false, false));
    assert_eq!(back("", "p[0] = g[0];"), (true, true));
    assert_eq!(back("", "*(double *)n = g[0];"), (true, false));
    assert_eq!(back("nowait", "h[0] = g[0];"), (true, false));
}

#[test]
fn default_values_of_a_dummy_are_a_store() {
    let lowered = lower(
        "type cell | integer :: c = 7 | end type | type(cell) :: cells(4) | !$omp target | \
         call reset(cells(1)) | !$omp end target | contains | subroutine reset(x) | \
         type(cell), intent(out) :: x | end subroutine",
    );
    assert!(lowered.transfer("cells").unwrap().from);
}

#[test]
fn two_views_of_a_common_block_may_meet() {
    let restricted = |block: &str| {
        let text = format!(
            "real :: x(4) | common /one/ x | call inner() | contains | subroutine inner() | \
             real :: y(4) | common /{block}/ y | !$omp target | y(1) = x(1) | !$omp end target | \
             end subroutine"
        );
        lower(&text).capture("x").unwrap().restricted
    };
    assert_eq!(["other", "one"].map(restricted), [true, false]);
}

#[test]
fn restrict_that_the_host_lets_out_holds_only_against_other_restrict_pointers() {
    let restricted = |other: &str, before| {
        let parameters = format!("const double *restrict a, double *{other} b");
        region(&parameters, before, "", "b[0] = a[0];").capture("a").unwrap().restricted
    };
    assert!(restricted("", ""));
    assert!(!restricted("", "keep((void *)a);"));
    assert!(!restricted("", "b = (double *)({ const double *c = a; c; });"));
    assert!(restricted("restrict", "keep((void *)a);"));
}

#[test]
fn the_launch_checks_the_pointers_that_it_is_given() {
    let checked = |directive: &str, body: &str| {
        let text = format!(
            "struct S {{ double *p; }}; | void f(double *a, double *b, double *c, struct S s) {{ | \
             #pragma omp target teams distribute {directive} | for (int i = 0; i < 9; i++) {{ {body} }} }}"
        );
        let lowered = lower_c(C, &text, Options::default());
        let apart = |name| lowered.capture(name)?.apart.map(|it| (it.is_written, it.restricts));
        ["a", "b", "c"].map(apart)
    };
    let (read, written) = (Some((false, true)), Some((true, true)));
    assert_eq!(checked("parallel for", "a[i] = b[i] + c[i];"), [written, read, read]);
    // Another name reaches what `a` points to, and threads may communicate through it.
    let unrestricted = Some((true, false));
    assert_eq!(checked("parallel for", "a[i] = b[i] + s.p[i];"), [unrestricted, read, None]);
    assert_eq!(checked("", "| #pragma omp atomic | a[0] += b[i];"), [unrestricted, read, None]);
    // The launch does not know where these stores go.
    assert_eq!(checked("parallel for", "s.p[i] = a[i] = b[i];"), [None; 3]);
    assert_eq!(checked("parallel for map(a)", "a[i] = b[i];"), [None; 3]);
}

#[test]
fn a_component_is_passed_if_the_host_can_follow_the_way_to_it() {
    let passed = |clauses: &str, body: &str| {
        let text = format!(
            "type box | real, allocatable :: u(:) | real, pointer :: p(:), q(:) | end type | \
             type(box) :: s(4) | integer :: m | {COMBINED} {clauses} | do i = 1, n | {body} | end do"
        );
        Vec::from_iter(lower(&text).kernel().components.iter().map(|it| it.restricted))
    };
    assert_eq!(passed("", "s(m)%p(i) = s(m + 1)%q(i)"), [false, true]);
    assert_eq!(passed("", "s(m)%u(i) = s(m - 1)%u(i)"), [false, false]);
    // The launch does not see the target of the first.
    assert_eq!(passed("", "s(i)%p(1) = 0 | s(m)%p(i) = s(m)%q(i)"), [false, false]);
    assert_eq!(passed("", "if (associated(s(1)%p)) s(1)%p(i) = s(1)%u(i)"), [false]);
    for (clauses, before) in
        [("nowait", ""), ("map(m)", ""), ("", "m = 2 |"), ("", "s(2)%p => s(2)%q |")]
    {
        assert_eq!(passed(clauses, &format!("{before} s(m)%u(i) = 0")), [], "{clauses}{before}");
    }
}

#[test]
fn constant_data_that_is_handed_on_is_written_only_by_a_cast() {
    let restricted = |constant: &str, body: &str| {
        let text = format!(
            "double get({constant} double *p) {{ {body} }} | void f({constant} double *a, double r) {{ | \
             #pragma omp target map(r) | r = get(a); }}"
        );
        lower_c(C, &text, Options::default()).capture("a").unwrap().restricted
    };
    assert!(restricted("const", "return *p;"));
    assert!(!restricted("const", "return ++*(double *)p;"));
    assert!(!restricted("", "return *p;"));
}

#[test]
fn members_go_one_by_one_and_their_object_waits_for_a_pointer() {
    let text = "struct S { int n; double x, *a; void f() const { | #pragma omp target | a[n] = x; } }; \
                void g(S s) { s.f(); }";
    let lowered = lower_c(Cxx, text, Options::default());
    let writers = ["n", "x"].map(|name| lowered.capture(name).unwrap().writers);
    assert_eq!(writers, [Writers::Nobody, Writers::OtherNames]);
    let object = lowered.transfer("this").unwrap();
    assert!(object.if_reached && object.back_if_writable);
}

#[test]
fn a_constant_reference_is_written_only_by_a_cast() {
    let is_copied_back = |body: &str| {
        let text = format!(
            "struct S {{ int n; }}; int get(const S &s) {{ {body} }} | int f(const S &s) {{ int r; | \
             #pragma omp target map(s, r) | r = get(s); return r; }}"
        );
        lower_c(Cxx, &text, Options::default()).transfer("s").unwrap().from
    };
    assert!(!is_copied_back("return s.n;"));
    assert!(is_copied_back("return ++const_cast<S &>(s).n;"));
}

#[test]
fn the_plain_translation_takes_none() {
    let plain = Options { optimize: false, ..Options::default() };
    let body = "do i = 1, n | a(i, 1) = s * b(i, 1) | end do";
    let lowered = lower_with(&format!("{COMBINED} map(to: s) | {body}"), plain);
    let kernel = lowered.kernel();
    assert!(kernel.captures.iter().all(|it| !it.restricted) && !kernel.is_paired());
    assert_eq!((lowered.passing("s"), kernel.geometry.covers), (Some(Passing::Mapped), false));
    assert!(lowered.transfer("b").is_some_and(|it| it.from && it.back_if_writable));
    let geometry = |directive| {
        lower_with(&format!("!$omp target {directive} | {body}"), plain).kernel().geometry.clone()
    };
    assert_eq!(geometry("parallel do").teams, Count::One);
    assert_eq!(geometry("teams distribute").threads, Count::One);
}
