//! What OpenACC's `declare` and `routine` add to a unit.

use rex_fortran::Settings;
use rex_ir::directives::{ClauseKind, Followed};
use rex_ir::{Construct, StmtKind, visit};

use crate::support::{Resolved, resolve_following};

fn resolve(files: &[&str]) -> Resolved {
    let files = Vec::from_iter(["a.f90", "b.f90"].into_iter().zip(files.iter().copied()));
    resolve_following(&files, Settings::default(), Followed::OpenAcc)
}

fn constructs(body: &[rex_ir::Stmt]) -> Vec<Construct> {
    let mut found = Vec::new();
    visit::each_stmt(body, &mut |stmt| {
        if let StmtKind::Construct(it) = &stmt.kind {
            found.push((**it).clone());
        }
    });
    found
}

const MODULE: &str = "module m
    real, allocatable :: a(:), plain(:)
    real, pointer :: p(:)
    !$acc declare create(a, p)
    contains
    subroutine sets(x); real, allocatable :: x(:); end
    subroutine reads(x); real :: x(:); end
    end";

#[test]
fn each_statement_that_may_change_a_declared_allocation_gets_a_region() {
    let resolved = resolve(&[
        "subroutine s; use m, b => a
         allocate(plain(2), b(2), p(3)); b = 0
         b(:) = plain; plain = b
         if (c) b = plain
         call reads(b)
         call sets(b)
         where (b > 0) b = plain
         if (associated(p)) deallocate(p)
         call move_alloc(b, plain)
         end",
        MODULE,
    ]);
    let described = resolved.accepted().regions.iter().map(|region| {
        let Construct { directive, placement, .. } = &region.construct;
        let (line, name) = (resolved.sources.line(placement.whole), directive.arguments.name());
        format!("{line} {} {}", directive.name(resolved.unit.language), name.unwrap_or("-"))
    });
    assert_eq!(
        Vec::from_iter(described).join(", "),
        "2 enter data m%a, 2 enter data -, 5 enter data m%a, 7 enter data m%a, 8 exit data -, \
         10 enter data m%a"
    );
    assert!(matches!(&resolved.messages()[..], [only] if only.starts_with("9: this frees")));
    resolve(&["use m\nif (c) allocate(p(2))\nend", MODULE]).refused(2, "follow this");
    let foreign = resolve(&["module n; use m\n!$acc declare create(plain)\nend", MODULE]);
    assert!(foreign.messages()[0].starts_with("2: `plain` is not"));
}

#[test]
fn each_return_exits_the_locals_that_a_procedure_only_enters() {
    let resolved = resolve(&["subroutine s(dummy)
         real dummy(2), left(2), called(2), paired(2), kept(2); save kept
         !$acc enter data create(dummy, left(1:1), paired, kept)
         if (c) return
         call acc_copyin(called)
         !$acc exit data delete(paired)
         end"]);
    let unit = resolved.accepted();
    let all = unit.regions.iter().map(|it| &it.construct);
    let added =
        all.filter(|it| it.directive.clause(ClauseKind::Finalize).is_some()).flat_map(|it| {
            let line = resolved.sources.line(it.placement.whole);
            it.directive
                .items(ClauseKind::Delete)
                .map(move |item| format!("{line} {}", unit.spell(item)))
        });
    assert_eq!(Vec::from_iter(added), ["4 called", "4 left", "7 called", "7 left"]);
}

#[test]
fn a_routine_directive_counts_wherever_it_stands() {
    let resolved = resolve(&[
        "interface
           subroutine host
             !$acc routine bind('device_')
           end
         end interface
         !$acc routine(device) vector
         !$acc parallel
         call host
         !$acc end parallel
         end",
        "subroutine device
         !$omp parallel do
         do j = 1, 2
           !$acc loop vector
           do i = 1, 2
             if (i > j) return
           end do
         end do
         end",
    ]);
    let found = constructs(&resolved.procedure("device").body);
    let clauses =
        found.iter().map(|it| Vec::from_iter(it.directive.clauses.iter().map(|it| it.kind)));
    assert_eq!(Vec::from_iter(clauses), [[ClauseKind::Vector], [ClauseKind::Seq]]);
}

#[test]
fn a_loop_covers_all_of_do_concurrent_and_is_idle_in_host_code() {
    let resolved = resolve(&["!$acc parallel loop
         do concurrent (i = 1:2, j = 1:2) reduce(+:s); s = s + 1; end do
         !$acc loop
         do i = 1, 2; end do
         end"]);
    let directive = &resolved.accepted().regions[0].construct.directive;
    assert_eq!(directive.loop_count(&mut rex_ir::Expr::as_integer), Ok(2));
    assert_eq!(directive.items(ClauseKind::Reduction).count(), 1);
    assert!(matches!(&resolved.messages()[..], [only] if only.starts_with("3: this `loop`")));
}

#[test]
fn a_condition_may_ask_whether_a_pointer_is_allocated() {
    let resolved = resolve(&[
        "subroutine s; use m; use elsewhere
         type t; real, pointer :: q(:); end type
         type(t) :: x
         !$acc update self(p) if(allocated(plain) .and. .not. allocated(array=p))
         !$acc update self(p) if(unknown .or. (allocated(x%q)))
         end",
        MODULE,
    ]);
    let conditions = resolved.accepted().regions.iter().map(|region| {
        let clause = region.construct.directive.clause(ClauseKind::If).unwrap();
        clause.value().unwrap().spelling.clone().unwrap().replace(' ', "")
    });
    let expected = ["allocated(plain).and..not.associated(p)", "unknown.or.(associated(x%q))"];
    assert_eq!(Vec::from_iter(conditions), expected);
}

#[test]
fn a_comparison_with_a_truth_value_gets_a_standard_form() {
    let source = "subroutine s(x, a, object); optional x; logical a(2)
        type t; end type
        type(t) :: object
        if (present(x) == .FALSE. .and. a(1).ne..false.) a = a/=.true.
        if (object == .true. .or. (a(1) .eqv. .true.)) return
        end";
    let mut text = source.to_owned();
    for (span, new) in resolve(&[source]).accepted().replaced.iter().rev() {
        text.replace_range(span.range(), new);
    }
    let expected = source.replace(
        "present(x) == .FALSE. .and. a(1).ne..false.) a = a/=.true.",
        "(.not.present(x))     .and. (a(1))         ) a = (.not.a) ",
    );
    assert_eq!(text, expected);
}
