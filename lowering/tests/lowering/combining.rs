//! Bins, scans, and `critical` constructs that need no lock.

use rex_ir::Language;
use rex_ir::plan::{Among, Contract, Slot, StepKind};

use crate::support::{COMBINED, Lowered, combined, lower, lower_c, lower_tuned};

fn bins(lowered: &Lowered, name: &str) -> Option<u64> {
    lowered.copy(name)?.reduction.as_ref()?.bins
}

fn c_loop(language: Language, clauses: &str, body: &str) -> Lowered {
    let text = format!(
        "#include <math.h> | #define AT(k) h[k] | void f(int n, double *h, int *x) {{ double s = 0; \
         | #pragma omp target teams distribute parallel for {clauses} \
         | for (int i = 0; i < n; i++) {{ | {body} | }} }}"
    );
    lower_c(language, &text, Default::default())
}

#[test]
fn an_array_has_bins_only_if_all_its_uses_are_updates() {
    let wide = |body| bins(&combined("reduction(+: wide)", body), "wide");
    assert_eq!(wide("wide(i) = wide(i) - b(i, 1)"), Some(0));
    assert_eq!(wide("wide(i) = wide(i) * 2"), None);
    assert_eq!(wide("wide(i) = 1 - wide(i)"), None);
    assert_eq!(wide("wide(i) = wide(i) + wide(1)"), None);
    assert_eq!(wide("wide(i) = wide(i) + 1 | b(i, 1) = wide(i)"), None);
    assert_eq!(bins(&combined("reduction(+: tile)", "tile(i) = tile(i) + 1"), "tile"), None);

    let sized_late = combined("reduction(+: a)", "a(:, i) = a(:, i) + 1");
    assert_eq!((bins(&sized_late, "a"), sized_late.kernel().allocates), (Some(32768), false));
}

#[test]
fn so_does_one_in_text() {
    for language in [Language::C, Language::Cxx] {
        let has = |body| bins(&c_loop(language, "reduction(+: h[:n])", body), "h").is_some();
        assert!(has("switch (i) { case 1: h[x[i]]++; default: while (n--) h[i] = 2 + h[i]; }"));
        for other in ["x[i] = h[i]++;", "if (h[i]++) x[i] = 1;", "AT(i) += 1;", "h[i] += h[0];"] {
            assert!(!has(other), "{other}");
        }
    }
}

#[test]
fn a_kernel_that_was_tuned_with_copies_keeps_them() {
    let text =
        format!("{COMBINED} reduction(+: wide) | do i = 1, n | wide(i) = wide(i) + 1 | end do");
    let plain =
        lower_tuned(&text, rex_lowering::Options { optimize: false, ..Default::default() }, None);
    let contract = Contract::of(plain.kernel(), &plain.plan.unit);
    assert!(!contract.parameters.contains(&Slot::Ending));
    let tuned = lower_tuned(&text, Default::default(), Some(&contract));
    assert_eq!(contract.breach(&Contract::of(tuned.kernel(), &tuned.plan.unit)), None);
}

#[test]
fn a_scan_has_as_many_threads_as_it_can() {
    let among = |clauses: &str, first: &str, second: &str| {
        let lowered = lower(&format!(
            "!$omp target parallel do reduction(inscan, +: s) {clauses} | do i = 1, n \
             | {first} | !$omp scan exclusive(s) | {second} | end do"
        ));
        lowered.copy("s").and_then(|it| Some(it.reduction.as_ref()?.among))
    };
    let (store, add) = ("a(i, 1) = s", "s = s + b(i, 1)");
    assert_eq!(among("", store, add), Some(Among::Scan { is_league: true }));
    assert_eq!(among("num_threads(8)", store, add), Some(Among::Scan { is_league: false }));
    assert_eq!(among("", store, "s = s + a(i, 1)"), None);
    assert_eq!(among("", "if (i > m) cycle | a(i, 1) = s", add), None);
}

#[test]
fn a_lock_stays_only_where_it_guards_more_than_updates() {
    let locks = |lowered: Lowered| {
        lowered
            .steps()
            .into_iter()
            .filter(|it| matches!(it, StepKind::Critical { unless_checked: false, .. }))
            .count()
    };
    let of = |bodies: &[&str]| {
        let each =
            bodies.iter().map(|body| format!("!$omp critical | {body} | !$omp end critical"));
        locks(combined("map(s, t, k)", &Vec::from_iter(each).join(" | ")))
    };
    assert_eq!(of(&["s = s + b(i, 1) | k = k + 1", "if (t < i) t = i", "k = k - 2"]), 0);
    assert_eq!(of(&["s = s + 1", "t = t * t"]), 1);
    assert_eq!(of(&["s = s + 1", "t = s * t * t"]), 2);
    assert_eq!(of(&["s = s + t", "t = t + 1"]), 2);
    assert_eq!(of(&["s = s + 1 | t = t + 1", "s = s * 2"]), 2);
    assert_eq!(of(&["s = s + 1 + t"]), 1);
    let published = "!$omp critical | s = s + 1 | !$omp end critical | !$omp atomic read | l = k";
    assert_eq!(locks(combined("map(s, k) private(l)", published)), 1);

    let in_c =
        |body| locks(c_loop(Language::C, "map(s)", &format!("#pragma omp critical | {body}")));
    assert_eq!(in_c("s = fmin(h[i], s);"), 0);
    assert_eq!(in_c("s = s > h[i] ? s : h[i];"), 1);
    assert_eq!(in_c("h[0] += h[i];"), 1);
    let packed = "struct __attribute__((packed)) P { char c; double s; }; | void f(struct P p) { \
        | #pragma omp target parallel | #pragma omp critical | p.s += 1; }";
    assert_eq!(locks(lower_c(Language::C, packed, Default::default())), 1);
    let checked = c_loop(Language::C, "", "#pragma omp critical | h[x[i]] += 1;");
    assert!(checked.kernel().is_paired());
    assert!(
        checked
            .steps()
            .iter()
            .any(|it| matches!(it, StepKind::Critical { unless_checked: true, .. }))
    );
}

#[test]
fn updates_of_a_scalar_that_nothing_looks_at_are_reduced() {
    let is_reduced = |body: &str| {
        let body = body.replace('@', "!$omp atomic | ");
        combined("map(s)", &body).copy("s").is_some()
    };
    assert!(is_reduced("@s = s + b(i, 1) | if (i > m) then | @s = s - 1 | end if"));
    assert!(!is_reduced("if (i > m) then | @s = s - 1 | end if"));
    assert!(!is_reduced("@s = s + 1 | @s = s * 2"));
    assert!(!is_reduced("@s = s + 1 | a(i, 1) = s"));
    assert!(!is_reduced("@s = s + 1 | !$omp flush"));
    let alone = combined("map(s) num_teams(1) num_threads(m)", "!$omp atomic | s = s + b(i, 1)");
    assert!(alone.copy("s").is_none());
}

#[test]
fn an_update_through_a_narrowing_conversion_keeps_its_lock() {
    let has_lock = |update: &str| {
        let lowered =
            combined("map(s)", &format!("!$omp critical | {update} | !$omp end critical"));
        lowered.steps().iter().any(|it| matches!(it, StepKind::Critical { .. }))
    };
    assert!(!has_lock("s = s + int(b(i, 1))"));
    for update in
        ["s = int(s) + 1.5d0", "s = int(s + b(i, 1))", "if (b(i, 1) > s) s = int(b(i, 1))"]
    {
        assert!(has_lock(update), "{update}");
    }
}
