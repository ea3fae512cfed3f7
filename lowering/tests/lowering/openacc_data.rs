//! What the host does for OpenACC's data clauses, and for the variables that are in none.

use rex_ir::plan::{Call, ComponentKind, Passing, Waiting};
use rex_ir::{Code, Language, print};

use crate::support::{Lowered, lower, lower_c};

const LOOP: &str = "do i = 1, n | a(i, 1) = s + q(1) + p(1) | end do";

/// The items of the last operation, as the report has them.
fn items(lowered: &Lowered) -> Vec<String> {
    let moved = print::moved(&lowered.plan, lowered.plan.operations.last().unwrap()).into_iter();
    let mapped = moved.filter(|it| !["value", "firstprivate"].contains(&it.kind));
    mapped.map(|it| [it.modifiers, vec![it.kind, &it.item]].concat().join(" ")).collect()
}

#[test]
fn a_scalar_is_firstprivate_unless_kernels_or_a_visible_clause_has_it() {
    let passing = |around: &str, leaf: &str| {
        let text = format!("!$acc data {around} | !$acc {leaf} loop | {LOOP} | !$acc end data");
        lower(&text).passing("s")
    };
    assert_eq!(passing("copy(a)", "parallel"), Some(Passing::Value));
    assert_eq!(passing("copy(a)", "kernels"), Some(Passing::ValueUnlessPresent));
    assert_eq!(passing("copy(s)", "parallel"), Some(Passing::ValueUnlessPresent));
}

#[test]
fn a_default_is_inherited_and_spares_scalars_and_visible_variables() {
    let within = |clauses: &str| {
        lower(&format!("!$acc data {clauses} | !$acc parallel loop | {LOOP} | !$acc end data"))
    };
    assert_eq!(
        items(&within("default(present) no_create(p)")),
        ["implicit present alloc a", "implicit present alloc q", "implicit if_present alloc p"]
    );
    assert_eq!(within("default(none) copy(a(:, 1), q, p)").codes(), []);
    assert_eq!(within("default(none) copy(a, p)").codes(), [Code::Clause]);
}

#[test]
fn only_a_record_in_no_clause_brings_the_components_that_its_kernel_reaches() {
    let components = |directive: &str| {
        let lowered = lower(&format!(
            "type r | real, allocatable :: u(:), v(:) | end type | type(r) :: x | !$acc {directive} \
             | do i = 1, n | x%u(i) = 1 | end do"
        ));
        let calls = lowered.plan.operations[0].own_calls().into_iter();
        Vec::from_iter(calls.filter_map(|call| match call {
            Call::Component(it) => Some(it.kind),
            _ => None,
        }))
    };
    use ComponentKind::*;
    assert_eq!(components("enter data copyin(x)"), []);
    assert_eq!(components("update self(x)"), [Kept, Kept]);
    assert_eq!(components("parallel loop present(x)"), [Resident]);
    assert_eq!(components("parallel loop default(present)"), [Resident]);
    assert_eq!(components("parallel loop"), [Allocatable]);
}

#[test]
fn a_record_comes_whole_if_its_kernel_uses_more_than_the_listed_members() {
    let last = |before: &str, clauses: &str| {
        items(&lower(&format!(
            "type r | real :: f, u(8) | end type | type(r) :: x | {before} \
             | !$acc parallel loop {clauses} | do i = 1, 8 | x%u(i) = x%f | end do"
        )))
    };
    assert_eq!(last("", "copyout(x%u)"), ["from x%u", "to x"]);
    assert_eq!(last("!$acc enter data create(x%u)", ""), ["tofrom x"]);
}

#[test]
fn only_synchronous_constructs_stay_queued() {
    let lowered = lower(
        "!$acc update device(q) | !$acc update device(q) async | !$acc wait | !$acc update device(q)",
    );
    let operations = lowered.plan.operations.iter();
    let queued = operations.map(|it| it.calls.contains(&Call::Waiting(Waiting::Queue)));
    assert_eq!(Vec::from_iter(queued), [true, false, false, true]);
}

#[test]
fn a_pointer_is_itself_copied_only_for_a_kernel_that_sets_it() {
    let passing = |statement: &str| {
        let text = format!("void f(int *p) {{ | #pragma acc serial copy(p) | {statement} }}");
        lower_c(Language::C, &text, Default::default()).passing("p")
    };
    assert_eq!(passing("*p += 1;"), Some(Passing::Translated));
    assert_eq!(passing("p = 0;"), Some(Passing::Mapped));
}

#[test]
fn a_pointer_in_no_clause_maps_the_elements_that_are_sure_to_exist() {
    let sections = |statement: &str| {
        let text = format!(
            "void f(int n, int m, int *list, double *a) {{ | #pragma acc parallel loop | \
             for (int i = 1; i < n; i++) {statement} }}"
        );
        let lowered = lower_c(Language::C, &text, Default::default());
        let calls = lowered.plan.operations[0].own_calls().into_iter();
        let of_a = calls.filter_map(|call| match call {
            Call::Map(it) if lowered.plan.unit.spell(it.base.expr()) == "a" => Some(it),
            _ => None,
        });
        Vec::from_iter(of_a.map(|it| {
            let bounds = it.item.operands().into_iter().skip(1);
            let bounds = Vec::from_iter(bounds.map(|it| lowered.plan.unit.spell(it))).join(":");
            if it.transfer.present { "present".into() } else { bounds.replace("(long)", "") }
        }))
    };
    assert_eq!(sections("a[i] = a[i - 1] + a[i + 1];"), ["0:n + 1"]);
    assert_eq!(sections("if (a[n - i] < 0) a[n - i] = 0;"), ["1:n - 1"]);
    assert_eq!(sections("a[i * m] = 0;")[1..], ["present"]);
    for unsure in ["if (i < m) a[i] = 0;", "a[list[i]] = 0;", "{ a[i] = 0; if (m) a[i + 1] = 0; }"]
    {
        assert_eq!(sections(unsure), ["present"], "{unsure}");
    }
}
