//! Which regions are cut into several launches, and what their stages share.

use rex_ir::Language;
use rex_ir::plan::{Call, Decision, Passing, Scheme, Stage};
use rex_lowering::Options;

use crate::support::{Lowered, lower, lower_c, lower_with};

const SHARED: &str = "!$omp do | do i = 1, n | a(i, 1) = b(i, 1) | end do";

/// `L` for a loop kernel and `S` for any other, inside what the host runs around them.
pub fn outline(lowered: &Lowered) -> String {
    fn spell(stages: &[Stage], lowered: &Lowered) -> String {
        let each = stages.iter().map(|stage| {
            let word = match (stage, stage.decisions().iter().map(source).max()) {
                (Stage::Launch { kernel, .. }, _) => return letter(*kernel, lowered).to_owned(),
                (Stage::Keep { .. }, _) => return String::new(),
                (Stage::Unsure(_), _) => return "?".to_owned(),
                (Stage::Break | Stage::Continue, _) => return "!".to_owned(),
                (_, source) => source.unwrap_or("repeat"),
            };
            format!("{word}({})", spell(&Vec::from_iter(stage.inner().cloned()), lowered))
        });
        each.collect()
    }
    fn source(decision: &Decision) -> &'static str {
        match decision {
            Decision::Known(_) => "host",
            Decision::Checked(..) => "mapped",
            Decision::Left(_) => "read",
        }
    }
    fn letter(kernel: usize, lowered: &Lowered) -> &'static str {
        if lowered.plan.kernels[kernel].scheme == Scheme::Loop { "L" } else { "S" }
    }
    lowered.kernel();
    let stages = lowered.plan.operations[0].own_calls().into_iter().find_map(|call| match call {
        Call::Stages(stages) => Some(spell(stages, lowered)),
        _ => None,
    });
    stages.unwrap_or_else(|| letter(0, lowered).to_owned())
}

fn region(target: &str, parallel: &str, body: &str) -> String {
    format!(
        "!$omp target {target} | !$omp parallel {parallel} | {body} | !$omp end parallel | !$omp end target"
    )
}

#[test]
fn a_team_is_cut_unless_it_can_tell() {
    let two = format!("{SHARED} | {SHARED}");
    let between = |code: &str| format!("{SHARED} | {code} | {SHARED}");
    let carries = "!$omp do | do i = 1, n | t = t + b(i, 1) | end do";
    let fixed = "!$omp do schedule(static) | do i = 1, n | tile(i) = tile(i) + 1 | end do";
    let cases = [
        ("", "", two.clone(), "LL"),
        ("", "if(n > 9)", two.clone(), "LL"),
        ("nowait", "", two.clone(), "LL"),
        ("thread_limit(64)", "", two.clone(), "S"),
        ("", "num_threads(64)", two.clone(), "S"),
        ("", "", between("!$omp single | print *, n | !$omp end single"), "LSL"),
        ("", "", between("print *, n"), "S"),
        ("", "", between("!$omp atomic | count = count + 1"), "S"),
        ("", "", between("a(1, 2) = omp_get_num_threads()"), "S"),
        ("", "private(t)", between("t = 1"), "LSL"),
        ("", "private(t)", format!("t = 0 | {carries} | !$omp atomic | s = s + t"), "SLS"),
        ("", "private(t)", format!("t = 0 | {} | s = t", carries.replace("t + b", "2*t + b")), "S"),
        ("", "reduction(+: t)", format!("{carries} | {carries}"), "LL"),
        ("", "reduction(+: t)", format!("t = 1 | {carries}"), "S"),
        ("", "private(tile)", format!("{fixed} | {fixed}"), "S"),
        ("", "", two.replace("1, n", "1, 16"), "S"),
    ];
    for (target, parallel, body, expected) in cases {
        let text = region(target, parallel, &body);
        assert_eq!(outline(&lower(&text)), expected, "{text}");
    }
    let plain = Options { optimize: false, ..Options::default() };
    assert_eq!(outline(&lower_with(&region("", "", &two), plain)), "S");
}

#[test]
fn the_host_decides_only_from_what_the_device_has_too() {
    let cases = [
        ("", "m > 1", "host(L)"),
        ("", "size(p) > 1", "host(L)"),
        ("map(to: m)", "m > 1", "?mapped(L)"),
        ("", "tile(2) > 0", "?mapped(L)"),
        ("", "a(1, 2) > 0", "Sread(L)"),
        ("", "s*t > 1", "Sread(L)"),
        ("nowait", "tile(2) > 0", "S"),
    ];
    for (clauses, condition, expected) in cases {
        let text = region(clauses, "", &format!("if ({condition}) then | {SHARED} | end if"));
        assert_eq!(outline(&lower(&text)), expected, "{text}");
    }
    let timed =
        |body: &str| outline(&lower(&region("", "", &format!("do k = 1, m | {body} | end do"))));
    assert_eq!(timed(SHARED), "host(L)");
    assert_eq!(timed(&format!("{SHARED} | if (a(k, 1) > 0) exit")), "host(LSread(!))");
}

#[test]
fn only_a_value_that_is_handed_on_is_kept() {
    let each = "!$omp parallel do | do i = 1, n | t = b(i, 1) | a(i, 1) = t*s | end do";
    let lowered =
        lower(&format!("!$omp target | s = b(1, 1) | {each} | {each} | !$omp end target"));
    let passing = |name: &str| {
        let mut captures = lowered.plan.kernels[2].captures.iter();
        captures.find(|it| lowered.plan.unit[it.symbol].name == name).map(|it| it.passing)
    };
    assert_eq!(outline(&lowered), "SLL");
    assert!(matches!(passing("s"), Some(Passing::Kept(_))));
    assert_eq!((passing("t"), passing("m")), (Some(Passing::Value), None));
}

#[test]
fn a_loop_rests_only_on_a_check_of_addresses_that_the_launch_has() {
    let needs_apart = |source: &str| {
        let text = format!(
            "void f(int *a, int *b, int n) {{ | #pragma omp target | {{ | int *p = a; | \
             for (int i = 0; i < n; i++) b[i] = {source}[i] + 1; | }} | }}"
        );
        let lowered = lower_c(Language::C, &text, Options::default());
        lowered.plan.kernels.iter().any(|kernel| kernel.needs_apart)
    };
    assert_eq!(["a", "p"].map(needs_apart), [true, false]);
}

#[test]
fn no_stage_stores_an_address_that_another_takes_to_be_unique() {
    let with = |qualifier: &str| {
        let text = format!(
            "void f(double *{qualifier} a, int n) {{ | #pragma omp target map(a[:n]) | {{ | \
             double *p = a + 1; | #pragma omp parallel for | for (int i = 0; i < n; i++) p[i] += a[0]; | }} | }}"
        );
        outline(&lower_c(Language::C, &text, Options::default()))
    };
    assert_eq!([with(""), with("restrict")], ["SL", "S"]);
}
