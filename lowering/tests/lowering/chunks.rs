//! Which loops keep the chunks that they ask for.

use rex_ir::plan::{Chunk, Sharing, StepKind, Workers};

use crate::support::{COMBINED, Lowered, combined, lower};

fn has_chunks(lowered: Lowered) -> bool {
    lowered.steps().into_iter().any(|step| match step {
        StepKind::Loops(loops) => {
            matches!(&loops.sharing, Sharing::Split(all) if all.iter().any(|it| it.chunk != Chunk::One))
        }
        _ => false,
    })
}

#[test]
fn a_combined_loop_keeps_its_chunks_only_if_it_can_tell() {
    let keeps = |clauses, body| has_chunks(combined(clauses, body));
    let plain = "t = b(i, 1) | a(i, 1) = t";
    assert!(combined("schedule(static)", plain).kernel().geometry.covers);
    assert!(!keeps("schedule(static, 4) num_teams(n) num_threads(m)", plain));
    assert!(!keeps("schedule(static) reduction(max: s)", "s = max(s, b(i, 1))"));
    assert!(!keeps("schedule(static) private(tile)", "tile = i | a(i, 1) = tile(m)"));
    assert!(!keeps("dist_schedule(static, 64) thread_limit(64)", plain));
    assert!(!keeps("dist_schedule(static) schedule(static)", plain));

    assert!(keeps("schedule(static)", "a(i, 1) = omp_get_thread_num()"));
    assert!(keeps("schedule(static) firstprivate(k)", "k = k + 1 | a(i, 1) = k"));
    assert!(keeps("schedule(static) firstprivate(tile)", "tile(m) = tile(1) + i"));
    assert!(keeps("dist_schedule(static, 64) schedule(static, 4)", plain));
    assert!(keeps("dist_schedule(static, 64) num_threads(m)", plain));
}

#[test]
fn the_loops_of_a_team_keep_their_chunks_together() {
    // The output keeps the team from being cut into stages.
    let keeps = |team: &str, clause: &str, body: &str| {
        has_chunks(lower(&format!(
            "!$omp target parallel private(k) {team} | k = 0 | print *, k \
             | !$omp do schedule(static) | do i = 1, n | a(i, 1) = 0 | end do | !$omp end do nowait \
             | !$omp do {clause} | do i = 1, n | {body} | end do | !$omp end target parallel"
        )))
    };
    assert!(!keeps("", "schedule(static)", "b(i, 1) = a(i, 1) + k"));
    assert!(keeps("num_threads(4)", "schedule(static)", "b(i, 1) = a(i, 1)"));
    assert!(keeps("", "schedule(static, 4)", "b(i, 1) = a(i, 1)"));
    assert!(keeps("", "schedule(static)", "k = k + 1 | b(i, 1) = k"));
}

#[test]
fn a_nest_is_one_sequence_for_a_given_number_of_teams() {
    let nest = "do j = 1, m | do i = 1, n | a(i, j) = 0 | end do | end do";
    let lowered = lower(&format!("{COMBINED} collapse(2) num_teams(k) | {nest}"));
    assert_eq!(lowered.kernel().geometry.axes.len(), 1);
    assert!(lowered.steps().into_iter().any(|step| matches!(step, StepKind::Loops(loops)
        if matches!(&loops.sharing, Sharing::Split(all) if all[0].workers == Workers::League))));
}
