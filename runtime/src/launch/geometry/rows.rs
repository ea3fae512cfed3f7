//! The shape of a kernel whose iterations each have a row of threads along x.

use super::{BLOCK_LIMITS, GRID_LIMITS, MAX_COUNT, Request, Resources, Shape, WARP, fill, width};

/// With this many lanes, a row still uses whole sectors of numbers that lie along the rows.
const FEW_LANES: u64 = 8;
/// Lanes take several iterations once the rows fill the device this many times.
const ROUNDS: u64 = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rows {
    /// A row's lanes wait for each other. It is in one warp, or is the whole block.
    pub are_together: bool,
    /// Neighbouring rows use neighbouring elements.
    pub are_adjacent: bool,
    /// The inner loops have to run in order, so a row has one lane.
    pub are_narrow: bool,
}

#[inline(never)]
pub fn choose(rows: Rows, request: &Request, resources: &Resources) -> Shape {
    let [length, y, z] = request.trips.map(|trips| trips.max(1));
    let (usual, most) = super::block_sizes(request, resources);
    let count = y.saturating_mul(z);
    // The lanes with which the rows fill the device.
    let spare = (resources.multiprocessors * resources.resident_threads).div_ceil(count);
    let length = request.counted[0].then_some(length);
    let lanes = match length {
        _ if rows.are_narrow || request.is_narrow => 1,
        _ if rows.are_adjacent
            && rows.are_together
            && count >= WARP * resources.multiprocessors =>
        {
            spare.min(length.unwrap_or(FEW_LANES)).min(FEW_LANES)
        }
        _ if rows.are_adjacent => spare.min(length.unwrap_or(usual)),
        Some(length) if rows.are_together => spare.max(WARP).min(length),
        Some(length) => length.min((spare * ROUNDS).max(usual)),
        // A program that sizes its teams has their inner loops in mind.
        None if request.threads.or(request.thread_limit).is_some() => usual,
        None => spare.clamp(FEW_LANES, MAX_COUNT).next_power_of_two().min(usual),
    };
    let x = match () {
        () if rows.are_together => lanes.min(most).next_power_of_two().min(1 << most.ilog2()),
        () if rows.are_adjacent => lanes.min((usual / y).max(1)),
        () => width(lanes, count, usual),
    };
    // Few rows go to smaller blocks, so that every multiprocessor has some.
    let each = count.saturating_mul(lanes).div_ceil(resources.multiprocessors);
    let threads = match rows.are_together && x > WARP {
        true => x,
        false => usual.min(each.min(usual).next_multiple_of(WARP)).max(x),
    };
    let block = fill(threads, [x, y, z], BLOCK_LIMITS);
    let across = if rows.are_together { 1 } else { lanes.div_ceil(block[0]) };
    let cover = [across, y.div_ceil(block[1]), z.div_ceil(block[2])];
    let limits = [0, 1, 2].map(|axis| GRID_LIMITS[axis].min(MAX_COUNT / block[axis]));
    let resident = resources.resident_teams(block.iter().product());
    let budget = resources.team_budget.map_or(MAX_COUNT, |budget| budget.clamp(1, resident));
    let teams = request.teams.unwrap_or(budget).min(resources.most_teams(block));
    Shape { grid: fill(teams, cover, limits), block }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{LOOP, over};
    use super::*;

    const TOGETHER: Rows = Rows { are_together: true, are_adjacent: false, are_narrow: false };

    #[test]
    fn a_row_that_reduces_grows_until_the_device_is_full() {
        let block = |trips: &[i64]| choose(TOGETHER, &over(trips), &LOOP).block;
        assert_eq!(block(&[1024, 256]), [1024, 1, 1]);
        assert_eq!(block(&[1024, 1_000_000]), [32, 8, 1]);
        assert_eq!(block(&[5, 1_000_000]), [8, 32, 1]);
    }

    #[test]
    fn lanes_that_work_together_are_a_power_of_two_in_one_block() {
        for limit in [1, 3, 31, 48, 100, 1000] {
            let request = Request { thread_limit: Some(limit), ..over(&[5000, 7]) };
            let Shape { grid, block } = choose(TOGETHER, &request, &LOOP);
            assert!(block[0].is_power_of_two() && block.iter().product::<u64>() <= limit);
            assert!(grid[0] == 1 && (block[0] <= 32 || block[1] * block[2] == 1));
        }
    }

    #[test]
    fn other_rows_span_blocks_unless_they_are_narrow() {
        let shape = |rows| choose(rows, &over(&[100_000, 2]), &LOOP);
        assert_eq!(shape(Rows::default()), Shape { grid: [782, 1, 1], block: [128, 2, 1] });
        let narrow = shape(Rows { are_narrow: true, ..Rows::default() });
        assert_eq!(narrow.grid[0] * narrow.block[0], 1);
    }

    #[test]
    fn rows_of_unknown_length_take_the_size_that_the_program_gives() {
        let mut request = Request { thread_limit: Some(128), ..Request::default() };
        request.add_loop(1, 1, 8, 1);
        assert_eq!(choose(Rows::default(), &request, &LOOP).block, [128, 1, 1]);
        assert_eq!(request.iterations(), None);
    }

    #[test]
    fn adjacent_rows_get_lanes_only_when_they_are_few() {
        let adjacent = Rows { are_adjacent: true, ..Rows::default() };
        let shape = |rows| choose(adjacent, &over(&[256, rows]), &LOOP);
        assert_eq!(shape(1 << 20), Shape { grid: [1, 4096, 1], block: [1, 256, 1] });
        assert_eq!(shape(1024), Shape { grid: [256, 4, 1], block: [1, 256, 1] });
    }
}
