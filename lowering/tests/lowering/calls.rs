//! The list of calls that each construct becomes.

use rex_ir::Language;
use rex_ir::plan::{Call, Operation, Plan, Waiting};

use crate::support::{combined, lower, lower_c, lower_files};

/// The kinds of its calls, without those for waiting and the tests of whether an item exists.
fn kinds(operation: &Operation) -> String {
    let is_plain = |it: &&Call| !matches!(it, Call::IfExists { .. } | Call::Waiting(_));
    let calls = operation.own_calls().into_iter().filter(is_plain);
    let kind = |call: &Call| format!("{call:?}").split([' ', '(']).next().unwrap().to_owned();
    Vec::from_iter(calls.map(kind)).join(" ")
}

#[test]
fn a_launch_says_when_it_runs_before_it_asks_where() {
    let lowered = combined("device(m) nowait depend(in: b) num_teams(4)", "q(i) = 1");
    assert_eq!(
        kinds(&lowered.plan.operations[0]),
        "Begin Device Defer Depend Offload Map CheckSizes Pass PassNothing Pass PassNothing \
         Request Loop Launch Fallback Region"
    );
}

#[test]
fn both_languages_get_the_same_calls() {
    let fortran = lower(
        "!$omp target data map(q) | !$omp target update to(q) if(n > 0) | !$omp end target data",
    );
    let c = lower_c(
        Language::C,
        "void f(int n) { double q[8]; | #pragma omp target data map(q) | { \
         | #pragma omp target update to(q) if(n > 0) | } }",
        Default::default(),
    );
    for lowered in [fortran, c] {
        assert_eq!(
            Vec::from_iter(lowered.plan.operations.iter().map(kinds)),
            ["Begin Offload Map DataBegin Body DataEnd", "Begin Offload Map Update"]
        );
    }
}

#[test]
fn a_return_ends_each_data_region_that_it_leaves() {
    let lowered = lower(
        "!$omp target data map(a) | if (n == 0) return | !$omp target data map(b) | return \
         | !$omp end target data | !$omp end target data",
    );
    let calls = Vec::from_iter(lowered.plan.departures.iter().map(|it| &it.calls[..]));
    let end = [Call::Waiting(Waiting::QueueEnd), Call::DataEnd];
    let leave = [Call::Waiting(Waiting::Leave)];
    assert_eq!(calls, [[&end[..], &leave].concat(), [&end[..], &end, &leave].concat()]);
}

#[test]
fn the_instantiations_of_a_template_share_a_site() {
    let text = "template <class T> void f(T *a, T x) { \
                | #pragma omp target map(a[:4]) depend(in: a[1]) | a[0] = x; | } \
                | void g(int *i, float *r) { f(i, 1); f(r, 1.f); }";
    let lowered = lower_c(Language::Cxx, text, Default::default());
    assert_eq!(lowered.diagnostics, []);
    let [site] = &lowered.plan.sites[..] else { panic!("{:?}", lowered.plan.sites) };
    assert_eq!((site.inclusions.len(), site.inclusions[0].len()), (1, 2));
}

#[test]
fn a_construct_knows_the_host_code_around_it() {
    let lowered = lower(
        "!$omp target data map(q) use_device_addr(q) | !$omp target update to(a) \
         | !$omp end target data | !$omp parallel | !$omp target update to(b) | !$omp end parallel",
    );
    let Plan { unit, operations, .. } = &lowered.plan;
    let found = operations.iter().map(|Operation { surroundings: around, .. }| {
        let views = around.views.iter().map(|view| unit[view.symbol].name.as_str());
        (String::from_iter(views), around.may_start_a_body)
    });
    let expected = [("", false), ("q", false), ("", true)];
    assert_eq!(Vec::from_iter(found), expected.map(|(views, starts)| (views.to_owned(), starts)));
}

#[test]
fn a_variable_that_a_region_names_first_is_undeclared() {
    let text = "subroutine s(x) | !$omp target map(x, y) | y = x | !$omp end target | end\n";
    let plan = lower_files(&[text], Default::default(), Default::default(), None).plan;
    let undeclared = plan.operations[0].surroundings.undeclared.iter();
    assert_eq!(Vec::from_iter(undeclared.map(|&id| &plan.unit[id].name)), ["y"]);
}
