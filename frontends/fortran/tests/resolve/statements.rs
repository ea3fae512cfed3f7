use crate::support::region;

#[test]
fn jumps_past_the_innermost_loop_use_labels() {
    let body = "outer: do i = 1, 3
          do j = 9, 1, -2
            if (i == j) exit
            if (i < j) cycle outer
            exit outer
          end do
        end do outer";
    assert_eq!(
        region("", body).code(),
        "do i=1,3,1 {do j=9,1,-2 {if Equal(i, j) {break}; if Less(i, j) {goto next_outer_1}; \
         goto after_outer_2}; next_outer_1:}; after_outer_2:"
    );
}

#[test]
fn old_branches_become_plain_ones() {
    assert_eq!(
        region("", "go to (10, 20), k\n10 if (x) 10, 20, 20\n20 continue").code(),
        "select k {goto label_10} {goto label_20}; label_10:; block {r4 tested x; \
         if Less(tested, 0.0_r4) {goto label_10}; if Equal(tested, 0.0_r4) {goto label_20}; \
         goto label_20}; label_20:"
    );
}

#[test]
fn blocks_declare_what_they_use_and_comments_stay() {
    let body = "block\nreal(8) :: t, idle\n! why\nt = 1\nassociate (u => t)\nx = u\nend associate\nend block";
    assert_eq!(
        region("", body).code(),
        "block {r8 t; !why; t = 1.0_r8; block {associate t; x = r4(u)}}"
    );
}

#[test]
fn masked_assignment_nests_its_branches() {
    let body = "where (a > 1)\na = 1\nelsewhere (a < 0)\na = 0\nelsewhere\na = 2\nend where";
    assert_eq!(
        region("integer a(3)", body).code(),
        "where Greater(a, 1) {a = 1} {where Less(a, 0) {a = 0} {a = 2}}"
    );
}

#[test]
fn formats_are_kept_unless_the_device_lacks_a_descriptor() {
    let resolved = region("", "write (6, 7, advance='no') x\n7 format (\"next\", 2hdt, f8.2)");
    assert_eq!(resolved.code(), "print '(\"next\", 'dt', f8.2)', x");
    assert_eq!(resolved.diagnostics, []);
    region("", "print '(2hdt, i1)', 1").accepted();
    region("", "print '(1x, E X 12.3)', x").refused(4, "no `ex` edit descriptor");
    region("character(3) a", "write (*, '(a)', advance=a) a").refused(4, "must be a constant");
}

#[test]
fn a_dynamic_type_does_not_follow_a_pointer_to_a_new_target() {
    let declarations = "type t; integer k; end type; class(t), pointer :: p, q";
    region(declarations, "i = storage_size(p)").accepted();
    region(declarations, "p => q\ni = storage_size(p)").refused(5, "dynamic type");
}

#[test]
fn what_the_device_cannot_do_is_refused_at_its_line() {
    let declarations = "real, allocatable :: a(:); real :: c[*]; type t; real, allocatable :: v(:); end type; type(t) r, s";
    for (statement, message) in [
        ("write (10, *) 1", "file input and output"),
        ("open (1)", "file input and output"),
        ("allocate (a)", "a bound for each dimension"),
        ("x = c", "coarray"),
        ("sync all", "coarrays"),
        ("deallocate (r)", "neither allocatable nor a pointer"),
    ] {
        region(declarations, statement).refused(4, message);
    }
}

#[test]
fn only_a_deferred_length_is_set_by_assignment() {
    region("character(:), allocatable :: text", "text = 'a'").accepted();
    region("character(*), allocatable :: text", "text = 'a'").refused(4, "assumed length");
}

#[test]
fn only_a_path_that_ends_the_program_may_hold_what_the_device_cannot_do() {
    let path = |last| format!("if (x < 0) then\nopen (1)\nwrite (1, *) x\n{last}\nend if");
    for last in ["stop", "error stop 1", "call abort"] {
        region("", &path(last)).accepted();
    }
    for last in ["x = 0", "if (x < -1) stop"] {
        let messages = region("", &path(last)).messages();
        assert!(messages.iter().any(|it| it.contains("file input")), "{last}: {messages:?}");
    }
}

#[test]
fn one_run_reports_every_error() {
    let resolved = region("implicit none; real x", "if (a) then\nx = b\nend if\nx = c");
    let mut messages = resolved.messages();
    messages.sort();
    assert_eq!(
        messages,
        ["4: `a` is not declared", "5: `b` is not declared", "7: `c` is not declared"]
    );
}

#[test]
fn an_endless_chain_of_branches_is_refused() {
    let chain =
        |count| format!("if (i > 0) then\n{}end if", "else if (i < 0) then\n".repeat(count));
    region("", &chain(20)).accepted();
    assert!(region("", &chain(20_000)).messages()[0].contains("more than 1000 branches"));
}
