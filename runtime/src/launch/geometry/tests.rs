use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

pub const LOOP: Resources = Resources {
    spmd: false,
    iteration_per_team: false,
    covers: false,
    thread_limit: 1024,
    multiprocessors: 132,
    resident_threads: 2048,
    team_budget: None,
    limits: Limits { teams: None, block_threads: None, grid_threads: None, heap: None },
};

pub fn over(trips: &[i64]) -> Request {
    let mut request = Request::default();
    trips.iter().enumerate().for_each(|(axis, &trips)| request.add_loop(axis, 1, trips.into(), 1));
    request
}

#[test]
fn each_thread_gets_one_iteration() {
    let shape = choose(&over(&[1_000_000]), &LOOP);
    assert_eq!(shape, Shape { grid: [3907, 1, 1], block: [256, 1, 1] });
}

#[test]
fn outer_loops_fill_the_block_when_the_inner_one_is_short() {
    let shape = choose(&over(&[5, 3, 10_000]), &LOOP);
    assert_eq!(shape, Shape { grid: [1, 1, 589], block: [5, 3, 17] });
    assert_eq!(choose(&over(&[2, 100_000]), &LOOP).block, [2, 128, 1]);
}

#[test]
fn a_team_has_the_threads_that_its_loop_and_the_device_have_room_for() {
    let teams = Resources { spmd: true, iteration_per_team: true, ..LOOP };
    let shape = |trips: &[i64]| choose(&over(trips), &teams);
    assert_eq!(shape(&[256, 5000]), Shape { grid: [256, 1, 1], block: [1024, 1, 1] });
    assert_eq!(shape(&[100_000, 5000]).block, [128, 1, 1]);
    assert_eq!(shape(&[256, 40]).block, [64, 1, 1]);
}

#[test]
fn few_iterations_reach_every_multiprocessor_or_team() {
    assert_eq!(choose(&over(&[8000]), &LOOP), Shape { grid: [125, 1, 1], block: [64, 1, 1] });
    assert_eq!(choose(&over(&[100, 40]), &LOOP).block, [32, 1, 1]);
    assert_eq!(choose(&Request { reduces: true, ..over(&[8000]) }, &LOOP).block, [256, 1, 1]);
    assert_eq!(choose(&Request { teams: Some(100), ..over(&[6400]) }, &LOOP).block[0], 64);
}

#[test]
fn a_given_number_of_teams_lies_along_the_axes_that_have_work() {
    let grid = |teams| choose(&Request { teams, ..over(&[1000, 1000]) }, &LOOP).grid;
    assert_eq!(grid(Some(4000)), [16, 250, 1]);
    assert_eq!(grid(Some(3907)), [1, 3907, 1]);
}

#[test]
fn a_row_a_little_over_a_block_takes_narrower_blocks() {
    assert_eq!(choose(&over(&[260, 1000]), &LOOP).block, [32, 8, 1]);
}

#[test]
fn blocks_of_long_nests_are_compact() {
    let block = |trips: &[i64]| choose(&over(trips), &LOOP).block;
    assert_eq!(block(&[5000, 5000]), [64, 4, 1]);
    assert_eq!(block(&[50_000, 2]), [128, 2, 1]);
    assert_eq!(block(&[298, 298, 298]), [32, 4, 2]);
}

#[test]
fn a_reduction_gets_what_the_device_holds() {
    let resources = Resources { team_budget: Some(1 << 20), ..LOOP };
    assert_eq!(choose(&over(&[1 << 30]), &resources).grid, [132 * 8, 1, 1]);
}

#[test]
fn loops_that_one_grid_cannot_cover_take_several() {
    let launches = |trips: &[i64]| -> Vec<_> {
        let shape = choose(&over(trips), &Resources { covers: true, ..LOOP });
        shape.launches(u64::MAX).map(|(origin, part)| (origin, part.grid)).collect()
    };
    assert_eq!(launches(&[i32::MAX.into()]), [([0; 3], [1 << 23, 1, 1])]);
    assert_eq!(
        launches(&[(1 << 31) + 1]),
        [([0; 3], [1 << 23, 1, 1]), ([1 << 31, 0, 0], [1, 1, 1])]
    );
    assert_eq!(
        launches(&[128, 131_072, 65_536]),
        [
            ([0, 0, 0], [1, 65_535, 65_535]),
            ([0, 131_070, 0], [1, 1, 65_535]),
            ([0, 0, 65_535], [1, 65_535, 1]),
            ([0, 131_070, 65_535], [1, 1, 1]),
        ]
    );
}

#[test]
fn few_teams_cover_a_loop_in_parts() {
    let limits = Limits { teams: Some(5), ..Limits::default() };
    let resources = Resources { covers: true, limits, ..LOOP };
    let shape = choose(&over(&[128, 20]), &resources);
    let parts = shape.launches(resources.most_teams(shape.block));
    let parts = Vec::from_iter(parts.map(|(origin, part)| (origin[1], part.grid)));
    assert_eq!(parts, [(0, [1, 5, 1]), (10, [1, 5, 1])]);
}

#[test]
fn the_threads_that_run_at_once_fit_the_heap() {
    let shape = |for_thread, for_team, teams| {
        let heap = Some(Heap { bytes: 1 << 29, for_thread, for_team });
        let resources = Resources { limits: Limits { heap, ..Limits::default() }, ..LOOP };
        let Shape { grid, block } = choose(&Request { teams, ..over(&[1 << 20]) }, &resources);
        (grid[0], block[0])
    };
    assert_eq!(shape(1 << 10, 0, None), (4096, 256));
    assert_eq!(shape(1 << 13, 0, None), (256, 256));
    assert_eq!(shape(0, 1 << 26, None), (8, 256));
    assert_eq!(shape(1 << 26, 0, None), (1, 8));
    assert_eq!(shape(1 << 20, 0, Some(16)), (16, 32));
}

#[test]
fn loops_count_in_both_directions() {
    let mut request = Request::default();
    request.add_loop(0, 10, 1, -3);
    request.add_loop(0, 0, 9, 2);
    request.add_loop(1, 5, 4, 1);
    assert_eq!((request.trips, request.axes), ([20, 0, 1], 2));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn shapes_are_legal_and_keep_the_users_numbers(
        trips in prop::collection::vec(prop_oneof![0..300i64, 0..1i64 << 40], 0..=3),
        teams in prop::option::of(prop_oneof![1..500u64, 1..2_000_000u64]),
        threads in prop::option::of(1..2000u64),
        kernel_limit in prop::sample::select(vec![1, 96, 256, 1024]),
    ) {
        let request = Request { teams, threads, ..over(&trips) };
        let Shape { grid, block } = choose(&request, &Resources { thread_limit: kernel_limit, ..LOOP });
        let (team_count, thread_count) = (grid.iter().product::<u64>(), block.iter().product::<u64>());
        prop_assert!(thread_count <= kernel_limit && team_count <= MAX_COUNT);
        prop_assert_eq!(teams.unwrap_or(team_count), team_count);
        prop_assert_eq!(threads.map_or(thread_count, |it| it.min(kernel_limit)), thread_count);
        for axis in 0..3 {
            prop_assert!((1..=GRID_LIMITS[axis]).contains(&grid[axis]));
            prop_assert!((1..=BLOCK_LIMITS[axis]).contains(&block[axis]));
            prop_assert!(grid[axis] * block[axis] <= MAX_COUNT);
            prop_assert!(axis < trips.len().max(1) || grid[axis] * block[axis] == 1);
        }
    }
}
