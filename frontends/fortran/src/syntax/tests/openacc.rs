//! OpenACC's directives, with the loose forms of real codes, and OpenMP's beside them.

use rex_ir::Code;
use rex_ir::directives::Followed;

use super::{Tree, fixed_subroutine, subroutine};

fn following(followed: Followed, mut tree: Tree) -> Tree {
    tree.options.followed = followed;
    tree
}

/// Its lines are separated by `|`.
fn acc(lines: &str) -> Tree {
    following(Followed::OpenAcc, subroutine(&lines.replace('|', "\n")))
}

#[track_caller]
fn reads(lines: &str, outline: &str) {
    let tree = acc(lines);
    assert_eq!((tree.outline().as_str(), tree.diagnostics()), (outline, Vec::new()), "{lines}");
}

fn removed(tree: &Tree) -> Vec<u32> {
    tree.parse().removed.iter().map(|span| tree.sources.line(*span)).collect()
}

#[test]
fn a_directive_continues_however_that_is_marked() {
    let free = [
        "!$acc update &|!$acc& host(a) &|!$ACC device(b)",
        "!$acc update|!$acc& host(a) ! why|!$acc &device(b) &",
        "!$acc update & ! why||! note|#if 0|!$acc if(c) &|#endif|!$acc &|!$acc host(a) device(b)",
        "#define BOTH host(a) device(b)|!$acc update BOTH",
    ];
    let fixed = [
        "c$acc update\n*$acc& host(a)\n!$acc+ device(b)",
        "!$acc update host(a) &\n!$acc device(b)",
    ];
    let fixed = fixed.map(|it| following(Followed::OpenAcc, fixed_subroutine(it)));
    for tree in free.map(acc).into_iter().chain(fixed) {
        let [only] = &tree.constructs()[..] else { panic!("{}", tree.outline()) };
        assert_eq!((only.directive.clauses.len(), tree.diagnostics()), (2, Vec::new()));
    }
}

#[test]
fn end_directives_may_be_loose_where_the_meaning_is_plain() {
    for end in ["", "end parallel", "end parallel loop", "end loop|!$acc end parallel"] {
        let lines = format!("!$acc parallel loop|do i = 1, 2|end do|!$acc {end}|x = 1");
        reads(&lines, "acc parallel loop {do i = 1, 2 {}}; x = 1");
    }
    reads(
        "!$acc parallel loop|!$acc loop gang|do i = 1, 2|!$acc end parallel loop|end do",
        "acc parallel loop {do i = 1, 2 {}}",
    );
    reads("!$acc kernels|x = 1|y = 1|!$acc end kernels loop", "acc kernels {x = 1; y = 1}");
    reads(
        "!$acc kernels|x = 1|!$acc end kernels loop|y = 1|!$acc end kernels",
        "acc kernels {x = 1; y = 1}",
    );
    reads("!$acc kernels|x = 1|!$acc serial|y = 1", "acc kernels {x = 1}; acc serial {y = 1}");
    reads("!$acc kernels|x = 1|y = 1", "acc kernels! {}; x = 1; y = 1");
    reads("!$acc data copy(x)|x = 1", "acc data! {}; x = 1");
    reads("!$acc atomic capture|x = 1|y = x|z = 1", "acc atomic {x = 1; y = x}; z = 1");
    reads("!$acc data copy(x)|block|end block|x = 1|!$acc end data", "acc data {Block {}; x = 1}");
    let late = acc("!$acc parallel loop|do i = 1, 2|end do|x = 1|!$acc end parallel");
    assert_eq!(late.diagnostics(), [(Code::Trap, 6)]);
}

#[test]
fn jumps_may_leave_loops_that_are_not_the_gangs() {
    let with = |level, jump| {
        let all = acc(&format!(
            "o: do k = 1, 2|!$acc loop {level}|do i = 1, 2|{jump}|end do|9 x = 1|end do o"
        ));
        let only = all.constructs().remove(0);
        (only.is_open_ended, only.errors.len())
    };
    for jump in ["exit", "cycle o", "return", "goto 9"] {
        assert_eq!([with("seq", jump), with("gang", jump)], [(true, 0), (false, 1)], "{jump}");
    }
    assert_eq!(with("seq", "cycle"), (false, 0));
}

#[test]
fn directives_among_declarations_act_after_the_last() {
    let tree = acc(
        "!$acc routine(g) seq|use m|!$acc data copy(a)|real a(2), b(2), f|!$acc update host(a)|\
         !$acc declare create(b)|real c|f(x) = x|b(i) = 1|!$acc end data|!$acc routine(h)|c = 1",
    );
    assert_eq!(tree.outline(), "f(x) = x; acc data {acc data {acc update {}; b(i) = 1}; c = 1}");
    let lines = |span: rex_ir::Span| tree.text(span).lines().count();
    let places = tree.constructs().into_iter().map(|it| it.placement.whole);
    let places = Vec::from_iter(places.map(|it| (tree.sources.line(it), lines(it))));
    assert_eq!(places, [(10, 4), (10, 2), (10, 0)]);
    assert_eq!(tree.sources.line(tree.parse().units[0].execution_start(1).unwrap()), 10);
}

#[test]
fn openmp_gives_way_to_openacc_and_stays_on_the_host() {
    let crossed =
        acc("!$omp declare target|!$acc kernels|!$omp target|!$omp simd|do i = 1, 2|end do|\
         !$acc end kernels|!$omp end target|!$omp master|!$acc serial|x = 1|!$acc end serial|\
         !$omp end master");
    assert_eq!(crossed.outline(), "acc kernels {do i = 1, 2 {}}; omp master {acc serial {x = 1}}");
    assert_eq!(removed(&crossed), [2, 4, 5, 9]);
    // Each of its threads would launch the whole loop.
    let team =
        acc("!$omp parallel|!$omp do|!$acc parallel loop|do i = 1, 2|end do|!$omp end parallel");
    assert_eq!(removed(&team), [2, 3, 7]);
    let nest = acc(
        "!$omp parallel do collapse(2)|do j = 1, 2|!$acc serial loop|do i = 1, 2|end do|end do",
    );
    assert_eq!(removed(&nest), [2]);
    let teamless = acc("!$omp do|!$acc parallel loop|do i = 1, 2|end do");
    assert_eq!(teamless.diagnostics(), [(Code::Structure, 2)]);
    let orphan = acc("!$omp do|!$acc loop|do i = 1, 2|end do|!$omp end do");
    assert_eq!(
        (orphan.outline().as_str(), removed(&orphan)),
        ("acc loop {do i = 1, 2 {}}", vec![])
    );
    assert_eq!(orphan.sources.line(orphan.parse().units[0].execution_start(0).unwrap()), 2);
    let both =
        acc("!$acc parallel loop|!$omp target loop|do i = 1, 2|end do|!$omp target update to(x)");
    let both = following(Followed::Both, both);
    assert_eq!(both.diagnostics(), [(Code::Structure, 3)]);
    assert!(both.outline().ends_with("omp target update {}"));
}

#[test]
fn a_pure_procedure_that_launches_is_not_pure_for_the_host_compiler() {
    let text = "module m\ncontains\n\
        pure subroutine caller\ncall launcher\nend\n\
        elemental subroutine launcher\n!$acc wait\nend\n\
        pure subroutine idle\n!$acc data present(a)\nx = 1\n!$acc end data\nend\n  #if 1\n#endif\nend";
    let tree = following(Followed::OpenAcc, Tree::new("a.F90", text));
    let parsed = tree.parse();
    let changes = parsed.replaced.iter().map(|(span, new)| format!("{}>{new}", tree.text(*span)));
    assert_eq!(Vec::from_iter(changes), ["pure>    ", "elemental>impure elemental", "  #>#"]);
    assert_eq!(super::outline::block(&parsed.units[0].contains[2].body), "x = 1");
}

#[test]
fn cuda_fortran_is_refused_by_name_and_its_conditional_lines_are_comments() {
    let lines = [
        "use cudafor",
        "real, allocatable, device :: a(:)",
        "attributes(managed) :: a",
        "if (c) call k<<<1, 2>>>(a)",
        "!$cuf kernel do",
        "end; attributes(global) subroutine k",
    ];
    for line in lines {
        let found = acc(&format!("{line}|!$acc end data")).parse().diagnostics;
        assert!(matches!(&found[..], [it] if it.message.contains("CUDA Fortran")), "{found:?}");
    }
    let conditional = acc("!@cuf use cudafor|  !@acc x = 1");
    assert_eq!((conditional.outline().as_str(), conditional.diagnostics()), ("x = 1", vec![]));
    assert_eq!(conditional.text(conditional.parse().replaced[0].0), "!@acc");
    assert_eq!(following(Followed::OpenMp, conditional).outline(), "");
}
