//! Which statements a directive governs, and where it stands.

use rex_ir::Code;
use rex_ir::directives::ClauseKind;

use super::{Tree, fixed_subroutine, subroutine};
use crate::ast::Construct;

/// A subroutine in which `@` stands for the sentinel.
fn omp(lines: &str) -> Tree {
    subroutine(&lines.replace('@', "!$omp "))
}

#[track_caller]
fn check(lines: &str, expected: &str) {
    let tree = omp(lines);
    assert_eq!(tree.outline(), expected);
    assert_eq!(tree.diagnostics(), []);
}

/// The code and line of every error of a construct.
fn errors(tree: &Tree) -> Vec<(Code, u32)> {
    let errors = tree.constructs().into_iter().flat_map(|construct| construct.errors);
    errors.map(|error| (error.code, tree.sources.line(error.span))).collect()
}

#[test]
fn blocks_and_loops() {
    check(
        "@target\n@teams loop\ndo\nend do\n@end target\n@barrier",
        "omp target {omp teams loop {do {}}}; omp barrier {}",
    );
    check("@target simd\ndo\nend do\n@endtargetsimd\nx=1", "omp target simd {do {}}; x = 1");
    check("@do\n@tile sizes(2)\ndo\nend do\n@end tile\n@end do", "omp do {omp tile {do {}}}");
}

#[test]
fn a_block_construct_needs_no_end_directive() {
    check("@target\nblock\nend block\nx=1", "omp target {Block {}}; x = 1");
    check("@target\nblock\nend block\n@end target\nx=1", "omp target {Block {}}; x = 1");
}

#[test]
fn atomic_takes_its_own_statements() {
    check("@atomic\nx=1\ny=2", "omp atomic {x = 1}; y = 2");
    check("@atomic capture\nv=x\nx=1\n@end atomic\ny=2", "omp atomic {v = x; x = 1}; y = 2");
    check("@atomic compare\nif (a) x=1\ny=2", "omp atomic {If {x = 1}}; y = 2");
    check(
        "@atomic compare capture\nif (a) then\nelse\nend if\ny=2",
        "omp atomic {If {} {}}; y = 2",
    );
    assert_eq!(errors(&omp("@atomic capture\nv=x\nx=1\ny=2")), [(Code::Structure, 2)]);
}

#[test]
fn every_section_is_a_construct() {
    check(
        "@sections\nx=1\n@section\ny=2\n@end sections",
        "omp sections {omp section {x = 1}; omp section {y = 2}}",
    );
}

#[test]
fn end_clauses_are_merged() {
    let constructs = omp("@single private(a)\n@end single nowait").constructs();
    let kinds: Vec<_> = constructs[0].directive.clauses.iter().map(|clause| clause.kind).collect();
    assert_eq!(kinds, [ClauseKind::Private, ClauseKind::Nowait]);
    assert_eq!(errors(&omp("@critical(a)\n@end critical(b)")), [(Code::Structure, 3)]);
}

#[test]
fn fixed_form_directives_need_no_blanks() {
    let tree = fixed_subroutine("c$omp targetteams\nc$omp&lo op\n      do 10 i=1,2\n10    x=1");
    assert_eq!(tree.outline(), "omp target teams loop {do i = 1, 2 {x = 1}}");
}

#[test]
fn placement_is_whole_lines() {
    let lines = " !$omp target &\n#ifndef U\n !$omp nowait ! why\n#endif\nx=1\n!$omp end target\n";
    let tree = subroutine(lines);
    let placement = tree.constructs().remove(0).placement;
    let texts = |spans: &[_]| spans.iter().map(|span| tree.text(*span)).collect::<Vec<_>>();
    assert_eq!(texts(&placement.directive), [" !$omp target &\n", " !$omp nowait ! why\n"]);
    assert_eq!(texts(&placement.end), ["!$omp end target\n"]);
    assert_eq!(tree.text(placement.whole), lines);
}

#[test]
fn a_construct_can_end_with_an_include_line() {
    let lines = "!$omp target loop\n#include \"loop.h\"\n";
    let tree = subroutine(lines).with("loop.h", "do\nend do\n");
    assert_eq!(tree.text(tree.constructs()[0].placement.whole), lines);
}

#[test]
fn a_construct_can_end_inside_a_line() {
    let tree = omp("@target loop\ndo\nend do ;; x=1");
    assert_eq!(tree.text(tree.constructs()[0].placement.whole), "!$omp target loop\ndo\nend do ;;");
}

#[test]
fn each_inclusion_has_its_own_spans() {
    let tree = omp("include 'a.inc'\ninclude 'a.inc'")
        .with("a.inc", "\ninclude 'b.inc'")
        .with("b.inc", "!$omp target update to(a)\n");
    let lines = |construct: &Construct| {
        let including = tree.sources.including_lines(construct.directive.span.file);
        Vec::from_iter(including.into_iter().map(|line| tree.sources.line(line)))
    };
    assert_eq!(Vec::from_iter(tree.constructs().iter().map(lines)), [[2, 2], [2, 3]]);
}

#[test]
fn constructs_without_room_at_their_ends_are_refused() {
    for tree in [
        omp("do 10 concurrent (i=1:2)\n@target loop\ndo 10 j=1,2\n10 continue"),
        omp("#define LAST end do; x=1\n@target loop\ndo\nLAST"),
        omp("\n@target loop\ndo\nend do; &\nx=1"),
        omp("\n@target\n#include \"end.h\"").with("end.h", "!$omp end target\n"),
    ] {
        assert_eq!(errors(&tree), [(Code::Unsupported, 3)]);
    }
    check("do 10 i=1,2\n@do\ndo 10 j=1,2\n10 continue", "do i = 1, 2 {omp do {do j = 1, 2 {}}}");
}

#[test]
fn faulty_host_directives_lose_no_device_construct() {
    let region = "@target\nx=1\n@end target";
    for (before, after, expected, diagnostics) in [
        ("@vendor thing", "", "bad vendor thing; omp target {x = 1}", vec![]),
        ("@parallel", "", "omp parallel! {}; omp target {x = 1}", vec![(Code::Structure, 2)]),
        ("@end single", "", "bad end single; omp target {x = 1}", vec![(Code::Structure, 2)]),
        ("@task privte(a)", "@end task", "omp task! {omp target {x = 1}}", vec![(Code::Clause, 2)]),
    ] {
        let tree = omp(&format!("{before}\n{region}\n{after}"));
        assert_eq!(tree.outline(), expected);
        assert_eq!(tree.diagnostics(), diagnostics);
        assert!(tree.parse().sound);
    }
}

#[test]
fn faults_of_device_constructs_stay_with_them() {
    check("@target map(\nx=1\n@end target", "omp target! {x = 1}");
    check("@target loop\nx=1", "omp target loop! {}; x = 1");
    check("@target\ndo\n@end target\nend do", "omp target! {}; do {bad end target}");
    check(
        "@target\n@teams\n@barrier\n@end teams\n@end target",
        "omp target {omp teams {omp barrier! {}}}",
    );
}

#[test]
fn jumps_do_not_cross_a_construct() {
    for (lines, line) in [
        ("@target\nreturn\n@end target", 3),
        ("@target\ngoto 1\n@end target\n1 continue", 3),
        ("goto 1\n@target\n1 x=1\n@end target", 2),
        ("do\n@target\ncycle\n@end target\nend do", 4),
        ("@target loop\nn: do\ndo\nexit n\nend do\nend do n", 5),
    ] {
        assert_eq!(errors(&omp(lines)), [(Code::Structure, line)], "{lines}");
    }
    assert_eq!(
        errors(&omp("@target loop\nn: do\ndo\nexit\ncycle n\ngoto 1\nend do\n1 end do n")),
        []
    );
}

#[test]
fn a_metadirective_becomes_its_variant() {
    let choice = "metadirective when(device={kind(nohost)}: teams) otherwise(parallel)";
    check(
        &format!("@target\n@begin {choice}\nx=1\n@end metadirective\n@end target"),
        "omp target {omp teams {x = 1}}",
    );
    check(
        "@metadirective when(user={condition(2 > 1)}: target loop)\ndo\nend do",
        "omp target loop {do {}}",
    );
    check(
        "@begin metadirective when(user={condition(.false.)}: task)\nx=1\n@end metadirective",
        "omp nothing {}; x = 1",
    );
}

#[test]
fn a_condition_with_names_gives_each_variant_a_branch() {
    let choice = "@metadirective when(user={condition(n > 1)}: target loop)";
    let names = |text: &str| {
        let tree = omp(text);
        assert!(tree.constructs().iter().all(|it| it.errors.is_empty()));
        let language = rex_ir::Language::Fortran(rex_ir::SourceForm::Free);
        Vec::from_iter(tree.constructs().iter().map(|it| it.directive.name(language)))
    };
    assert_eq!(
        names(&format!("{choice} otherwise(simd)\ndo i=1,2\nend do")),
        ["target loop", "simd"]
    );
    let inner = "@begin metadirective when(user={condition(a)}: teams)\nx=1\n@end metadirective";
    assert_eq!(
        names(&format!("@target\n{inner}\n@end target")),
        ["target", "teams", "target", "nothing"]
    );
    for body in ["do i=1,2\n1 end do", "do i=1,2\nend do; x=1"] {
        let [only] = &omp(&format!("{choice}\n{body}")).constructs()[..] else { panic!("{body}") };
        assert_eq!(Vec::from_iter(only.errors.iter().map(|it| it.code)), [Code::Unsupported]);
    }
}

#[test]
fn a_variant_in_a_region_is_spelled_for_the_fallback() {
    let tree = omp("@target\n@metadirective otherwise(parallel do)\ndo\nend do\n@end target");
    assert_eq!(tree.parse().replaced[0].1, "!$omp parallel do\n");
}

#[test]
fn a_host_variant_is_spelled_for_the_host_compiler() {
    let tree = omp(
        "@begin metadirective &\n@when(device={kind(host)}: parallel if(a))\nx=1\n@end metadirective",
    );
    let texts: Vec<_> = tree.parse().replaced.into_iter().map(|(_, text)| text).collect();
    assert_eq!(texts, ["!$omp parallel if(a)\n", "", "!$omp end parallel\n"]);
    assert_eq!(tree.outline(), "HostOnly; omp parallel {x = 1}");
}
