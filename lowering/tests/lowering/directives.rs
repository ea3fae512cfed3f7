//! Each clause is turned into something, or refused.

use rex_ir::Language;
use rex_ir::plan::Count;

use crate::support::{Lowered, lower, lower_c};

fn messages(lowered: &Lowered) -> Vec<&str> {
    lowered.diagnostics.iter().map(|it| it.message.as_str()).collect()
}

fn parallel(clauses: &str, body: &str) -> String {
    format!("!$omp parallel {clauses} | {body} | !$omp end parallel")
}

fn target(body: &str) -> Lowered {
    lower(&format!("!$omp target | {body} | !$omp end target"))
}

#[test]
fn what_is_not_read_is_refused() {
    let refuses = |lowered: Lowered, message: &str| {
        assert_eq!(messages(&lowered), [message]);
        assert_eq!(lowered.plan.operations, []);
    };
    let clause = |name| format!("rex cannot translate this `{name}` clause in device code");
    refuses(target(&parallel("safesync", "a(1, 1) = 1")), &clause("safesync"));
    refuses(target(&parallel("firstprivate(saved: s)", "a(1, 1) = s")), &clause("firstprivate"));
    refuses(
        lower("!$omp target replayable | a(1, 1) = 1 | !$omp end target"),
        &clause("replayable"),
    );
    refuses(
        target(&parallel("", "!$omp cancel parallel")),
        "rex cannot translate `cancel` in device code",
    );
    refuses(
        lower("!$omp target update to(a) priority(1)"),
        "this clause is not supported on a data construct",
    );
    refuses(
        lower("!$omp target enter data map(self, to: a)"),
        "the `self` modifier is not supported",
    );
}

#[test]
fn a_mapper_s_modifier_is_refused_where_the_mapper_is_used() {
    let with = |item| {
        let text = format!(
            "struct s {{ int n; }}; | #pragma omp declare mapper(struct s v) map(self: v.n) | \
             void f(struct s x, int y) {{ | #pragma omp target enter data map(to: {item}) | }}"
        );
        lower_c(Language::C, &text, Default::default())
    };
    assert_eq!(messages(&with("x")), ["the `self` modifier is not supported"]);
    assert_eq!(with("y").diagnostics, []);
}

#[test]
fn only_the_launch_takes_a_list_of_team_sizes() {
    let listed = parallel("num_threads(8, 2)", "a(1, 1) = 1");
    let alone = target(&listed);
    assert!(
        matches!(&alone.kernel().geometry.threads, Count::Given(it) if it.as_integer() == Some(8))
    );
    let beside = target(&format!("{listed} | {}", parallel("num_threads(4)", "b(1, 1) = 1")));
    assert_eq!(
        messages(&beside),
        ["rex cannot translate this `num_threads` clause in device code"]
    );
}

#[test]
fn a_condition_stays_with_its_own_construct() {
    let lowered = target(
        "!$omp teams if(m > 1) | !$omp distribute parallel do | do i = 1, n | a(i, 1) = 0 | end do | \
         !$omp end teams",
    );
    let geometry = &lowered.kernel().geometry;
    assert!(geometry.teams_if.is_some());
    assert_eq!(geometry.parallel_if, None);
}
