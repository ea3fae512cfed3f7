//! Teams in called procedures, a team's memory, and the slices of private arrays.

use rex_ir::plan::{Contract, Count, Place, Scheme, StepKind};
use rex_ir::{Language, StmtKind, Unrolling, visit};
use rex_lowering::Options;

use crate::support::{Lowered, lower, lower_c, lower_tuned, lower_with};

fn plain(text: &str) -> Lowered {
    lower_with(text, Options { optimize: false, ..Options::default() })
}

/// A loop over the columns of `a` that hands `actual` to a procedure with this `body`.
fn calling(directive: &str, actual: &str, body: &str) -> String {
    format!(
        "!$omp target {directive} | do j = 1, m | call f(n, {actual}) | end do | contains | \
         subroutine f(n, x) | integer :: n, i | real(8) :: x(n), work(n) | {body} | end subroutine"
    )
}

const PARALLEL: &str = "!$omp parallel do | do i = 1, n | x(i) = i | end do";

#[test]
fn a_team_form_is_called_only_from_sequential_code() {
    let together =
        |directive| lower(&calling(directive, "a(:, j)", PARALLEL)).kernel().calls_as_team;
    assert!(together("teams distribute") && together("teams loop"));
    assert!(!together("teams distribute parallel do") && !together("parallel do"));
    let plain = plain(&calling("teams distribute", "a(:, j)", PARALLEL));
    assert_eq!(plain.kernel().geometry.threads, Count::One);
}

#[test]
fn a_tuned_kernel_keeps_its_plain_calls() {
    let text = calling("teams distribute", "a(:, j)", PARALLEL);
    let plain = plain(&text);
    let contract = Contract::of(plain.kernel(), &plain.plan.unit);
    let tuned = lower_tuned(&text, Options::default(), Some(&contract));
    assert_eq!(contract.breach(&Contract::of(tuned.kernel(), &tuned.plan.unit)), None);
    assert!(tuned.plan.uncalled.iter().all(|id| tuned.plan.unit[*id].plain_form().is_some()));
}

#[test]
fn plain_loops_of_a_callee_get_a_team_if_they_are_independent_and_coalesce_better() {
    let scheme = |actual, statement| {
        let body = format!("do i = 2, n | {statement} | end do");
        lower(&calling("teams distribute", actual, &body)).kernel().scheme
    };
    assert_eq!(scheme("a(:, j)", "x(i) = 2 * x(i)"), Scheme::Spmd);
    assert_eq!(scheme("a(:, j)", "x(i) = 2 * x(i - 1)"), Scheme::Loop);
    assert_eq!(scheme("a(j, :)", "x(i) = 2 * x(i)"), Scheme::Loop);
}

#[test]
fn the_loop_of_a_callee_guides_the_block() {
    let lowered = lower(&calling("teams distribute", "a(:, j)", PARALLEL));
    let limits =
        lowered.kernel().geometry.team_loops.iter().map(|it| lowered.plan.unit.spell(&it.limit));
    assert_eq!(Vec::from_iter(limits), ["n"]);
}

#[test]
fn an_automatic_array_of_a_team_is_in_its_room() {
    let body = "!$omp parallel do | do i = 1, n | work(i) = x(i) | end do | x(1) = work(n)";
    let lowered = lower(&calling("teams distribute", "a(:, j)", body));
    assert!(lowered.kernel().has_team_room());
    let declared = "!$omp target teams | block | real :: row(n) | !$omp parallel | row(1) = 0 | \
                    !$omp end parallel | end block | !$omp end target teams";
    let in_room =
        |step: &&StepKind| matches!(step, StepKind::TeamVariable { place: Place::Heap, .. });
    assert!(lower(declared).steps().iter().any(in_room));
    assert!(!plain(declared).kernel().has_team_room());
}

#[test]
fn a_call_in_c_is_taken_out_only_where_it_is_sure_to_be_made() {
    let together = |statement| {
        let text = format!(
            "static int f(int *v) {{ | #pragma omp parallel for | for (int i = 0; i < 99; i++) v[i] = i; | return v[0]; }} | \
             void g(int *v, int n) {{ | #pragma omp target | {{ {statement} }} }}"
        );
        lower_c(Language::C, &text, Options::default()).kernel().calls_as_team
    };
    assert!(together("v[0] += 2 * f(v + n++);") && together("if (f(v) && n) v[0] = 1;"));
    assert!(!together("v[0] = n && f(v);") && !together("v[0] = n ? f(v) : 0;"));
    assert!(!together("while (f(v)) n++;") && !together("n = sizeof f(v);"));
}

fn declares_slice(lowered: &Lowered) -> bool {
    lowered.plan.unit.symbols.iter().any(|symbol| symbol.attributes.slice_of.is_some())
}

#[test]
fn a_private_array_shrinks_to_the_slice_of_its_iteration() {
    let shrinks = |clauses, body| {
        let text = format!(
            "!$omp target teams distribute parallel do private(b) {clauses} | do j = 1, m | do i = 1, n | \
             {body} | end do | end do"
        );
        declares_slice(&lower(&text))
    };
    assert!(shrinks("", "b(i, j) = i | a(i, j) = b(1, j)"));
    assert!(!shrinks("", "b(i, j) = i | a(i, j) = b(1, j) + b(i, 1)"));
    assert!(!shrinks("", "b(i, j) = i | a(i, j) = size(b, 2)"));
    // One thread meets the same slice again, and the clauses may say which thread.
    assert!(shrinks("collapse(2)", "b(1, j) = i | a(i, j) = b(2, j)"));
    assert!(!shrinks("collapse(2) num_teams(1) num_threads(1)", "b(1, j) = i | a(i, j) = b(2, j)"));
    assert!(!shrinks("collapse(2) schedule(static, 9)", "b(1, j) = i | a(i, j) = b(2, j)"));
}

#[test]
fn short_loops_over_a_small_private_array_are_unrolled() {
    let unrolled = |limit| {
        let lowered = lower(&format!(
            "!$omp target teams distribute parallel do private(tile) | do i = 1, n | do k = 2, {limit} | \
             tile(k) = tile(k - 1) + a(i, k) | end do | a(i, 1) = tile(2) | end do"
        ));
        visit::any_stmt(
            &lowered.kernel().body,
            &|it| matches!(&it.kind, StmtKind::Loop(it) if it.unrolling == Unrolling::Whole),
        )
    };
    assert!(unrolled("5") && !unrolled("m"));
}
