//! Chooses the grid and block of a launch.
//!
//! A kernel that covers its loops needs a thread for each iteration. Any other is right with any
//! shape. The user's numbers are kept where the kernel can run with them. Where the [`Limits`] allow
//! too few teams to cover the loops, the shape is launched in parts.

pub mod rows;

use std::num::NonZero;

pub const LARGE_BLOCK: u64 = 256;
const SMALL_BLOCK: u64 = 128;
const WARP: u64 = 32;
const COMPACT_ROWS: u64 = 4;
const BLOCK_LIMITS: [u64; 3] = [1024, 1024, 64];
const GRID_LIMITS: [u64; 3] = [MAX_COUNT, 65_535, 65_535];
/// Kernels count blocks, and the threads along one axis, in 32 bits.
const MAX_COUNT: u64 = (1 << 31) - 1;
/// Teams for each multiprocessor, when nothing says how much work there is.
const BLIND_TEAMS: u64 = 4;
const FEW_TEAMS: u64 = 8;
/// The most that a multiprocessor holds at once.
const RESIDENT_TEAMS: u64 = 32;

/// What the program asked for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub teams: Option<u64>,
    pub threads: Option<u64>,
    pub thread_limit: Option<u64>,
    /// It is right only with one thread.
    pub is_alone: bool,
    /// It is right only with one lane in each row.
    pub is_narrow: bool,
    /// Each block has bins, or a place in a scan, which cost the same whatever its size.
    pub wants_large_blocks: bool,
    /// Each block leaves a part for the last one to combine, so more blocks only add work.
    pub reduces: bool,
    /// The iterations along each of the first `axes` axes.
    trips: [u64; 3],
    axes: usize,
    /// Which of them have a loop.
    counted: [bool; 3],
}

/// What the kernel and the device allow.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub spmd: bool,
    pub iteration_per_team: bool,
    pub covers: bool,
    pub thread_limit: u64,
    pub multiprocessors: u64,
    /// The threads of this kernel that a multiprocessor holds at once.
    pub resident_threads: u64,
    /// For a kernel whose teams each have a cost: the most that it is worth having.
    pub team_budget: Option<u64>,
    pub limits: Limits,
}

/// What one launch must stay within, beside the program's clauses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// A kernel that is right with any grid gets this many, if the other limits allow.
    pub teams: Option<u64>,
    pub block_threads: Option<u64>,
    pub grid_threads: Option<u64>,
    pub heap: Option<Heap>,
}

/// The bytes that the threads and teams which run at once share, and what each of them takes.
#[derive(Clone, Copy, Debug)]
pub struct Heap {
    pub bytes: u64,
    pub for_thread: u64,
    pub for_team: u64,
}

impl Resources {
    /// How many teams of this size the device holds at once.
    fn resident_teams(&self, threads: u64) -> u64 {
        let each = self.resident_threads / threads.next_multiple_of(WARP);
        self.multiprocessors * each.clamp(1, RESIDENT_TEAMS)
    }

    /// The most teams with this block that one grid may have.
    #[inline(always)]
    pub fn most_teams(&self, block: [u64; 3]) -> u64 {
        let (Limits { teams, grid_threads, heap, .. }, threads) =
            (self.limits, block.iter().product::<u64>());
        let on_heap = heap
            .and_then(|heap| heap.bytes.checked_div(heap.for_team + heap.for_thread * threads))
            .filter(|&teams| teams < self.resident_teams(threads));
        let by_threads = grid_threads.map(|most| most / threads);
        [teams, by_threads, on_heap].into_iter().flatten().min().unwrap_or(u64::MAX).max(1)
    }

    /// The largest block up to `threads` for which the heap holds one team, or all that are asked for.
    #[cold]
    fn fit_heap(&self, heap: Heap, mut threads: u64, teams: Option<u64>) -> u64 {
        let needed = |threads| {
            let teams = teams.unwrap_or(1).min(self.resident_teams(threads));
            (heap.for_team + heap.for_thread * threads).saturating_mul(teams)
        };
        while threads > 1 && heap.for_thread > 0 && needed(threads) > heap.bytes {
            threads /= 2;
        }
        threads
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u64; 3],
    pub block: [u64; 3],
}

impl Default for Request {
    fn default() -> Self {
        Self {
            teams: None,
            threads: None,
            thread_limit: None,
            is_alone: false,
            is_narrow: false,
            wants_large_blocks: false,
            reduces: false,
            trips: [1; 3],
            axes: 0,
            counted: [false; 3],
        }
    }
}

impl Request {
    /// The iterations along all axes, if the host can count them.
    pub fn iterations(&self) -> Option<u64> {
        self.trips().iter().copied().reduce(u64::saturating_mul).filter(|_| self.counted[0])
    }

    /// How many teams give each thread so many iterations. There are always several.
    pub fn teams_worth_starting(&self, each: Option<NonZero<u64>>) -> u64 {
        let teams = |(each, all): (NonZero<u64>, u64)| (all / each / LARGE_BLOCK).max(FEW_TEAMS);
        each.zip(self.iterations()).map_or(u64::MAX, teams)
    }

    /// The iterations along each axis that has any loop.
    pub fn trips(&self) -> &[u64] {
        &self.trips[..self.axes]
    }

    /// Adds a loop from `first` to `last` inclusive to an axis.
    #[inline(always)]
    pub fn add_loop(&mut self, axis: usize, first: i128, last: i128, step: i64) {
        #[cold]
        fn divide(distance: i128, step: i64) -> i128 {
            distance.checked_div(step.into()).unwrap_or(0)
        }
        let distance = last - first + i128::from(step);
        let trips = if step == 1 { distance } else { divide(distance, step) };
        let trips = trips.clamp(0, u64::MAX.into()) as u64;
        let axis = axis.min(2);
        (self.axes, self.counted[axis]) = (self.axes.max(axis + 1), true);
        self.trips[axis] = self.trips[axis].saturating_mul(trips);
    }
}

impl Shape {
    pub fn is_one_grid(&self, most_teams: u64) -> bool {
        let Shape { grid, block } = self;
        grid[0].saturating_mul(block[0]) <= MAX_COUNT
            && grid[1] <= GRID_LIMITS[1]
            && grid[2] <= GRID_LIMITS[2]
            && grid[0] * grid[1] * grid[2] <= most_teams
    }

    /// The grids that make up a shape, each with the thread of the whole that it starts at.
    pub fn launches(self, most_teams: u64) -> impl Iterator<Item = ([u64; 3], Shape)> {
        let Shape { grid, block } = self;
        let fits = grid[0].saturating_mul(block[0]) <= MAX_COUNT;
        let along_x = if fits { grid[0] } else { MAX_COUNT.div_ceil(block[0]) };
        let limits = fill(most_teams, grid, [along_x, GRID_LIMITS[1], GRID_LIMITS[2]]);
        let counts = [0, 1, 2].map(|axis| match grid[axis] <= limits[axis] {
            true => 1,
            false => grid[axis].div_ceil(limits[axis]),
        });
        (0..counts.into_iter().fold(1, u64::saturating_mul) as usize).map(move |number| {
            let (mut left, mut origin, mut part) = (number as u64, [0; 3], self);
            for axis in (0..3).filter(|&axis| counts[axis] > 1) {
                let first = left % counts[axis] * limits[axis];
                left /= counts[axis];
                origin[axis] = first * block[axis];
                part.grid[axis] = limits[axis].min(grid[axis] - first);
            }
            (origin, part)
        })
    }
}

#[inline(always)]
pub fn choose(request: &Request, resources: &Resources) -> Shape {
    if resources.spmd && request.counted[1] {
        return teams_with_loops(request, resources);
    }
    // The bounds of the loops inside an empty one may be anything.
    let trips = if request.trips.contains(&0) { [1; 3] } else { request.trips };
    let trips = &trips[..request.axes];
    let block = block(request, resources, trips);
    let mut cover = [1; 3];
    for (axis, trips) in trips.iter().enumerate() {
        let per_team = if resources.iteration_per_team { 1 } else { block[axis] };
        cover[axis] = trips.div_ceil(per_team);
    }
    let grid = if resources.covers { cover } else { grid(request, resources, cover, block) };
    Shape { grid, block }
}

/// For teams whose threads have the iterations along y. Few teams get large blocks.
#[inline(never)]
fn teams_with_loops(request: &Request, resources: &Resources) -> Shape {
    let ([trips, length, _], is_counted) = (request.trips, request.counted[0]);
    let counted = [is_counted, false, false];
    let request = Request { trips: [trips, 1, 1], axes: is_counted.into(), counted, ..*request };
    let (usual, most) = block_sizes(&request, resources);
    let teams = request.teams.or(is_counted.then_some(trips));
    let resident = resources.multiprocessors * resources.resident_threads;
    let spare = teams.map_or(0, |teams| resident.div_ceil(teams.max(1)).next_power_of_two());
    let threads = spare.clamp(usual, most).min(length.clamp(1, most).next_multiple_of(WARP));
    choose(&Request { threads: Some(threads), ..request }, resources)
}

/// The grid of a kernel that is right with any, given the one that would cover its loops.
#[inline(never)]
fn grid(
    request: &Request,
    resources: &Resources,
    mut cover: [u64; 3],
    block: [u64; 3],
) -> [u64; 3] {
    let limits = [0, 1, 2].map(|axis| GRID_LIMITS[axis].min(MAX_COUNT / block[axis]));
    let most = resources.most_teams(block);
    match request.teams.or(resources.limits.teams.and(Some(most))) {
        Some(teams) => deal(teams.min(limits[0]), cover, limits),
        None => {
            if request.axes == 0 {
                cover[0] = resources.multiprocessors * BLIND_TEAMS;
            }
            let resident = resources.resident_teams(block.iter().product());
            let budget =
                resources.team_budget.map_or(MAX_COUNT, |budget| budget.clamp(1, resident));
            fill(budget.min(most), cover, limits)
        }
    }
}

/// The usual number of threads for a block, and the most.
#[inline(always)]
fn block_sizes(request: &Request, resources: &Resources) -> (u64, u64) {
    let Limits { block_threads, grid_threads, heap, .. } = resources.limits;
    let limits = [request.thread_limit, block_threads, grid_threads].into_iter().flatten();
    let limit = limits.fold(resources.thread_limit, u64::min).max(1);
    if let Some(threads) = request.threads.or(request.thread_limit) {
        return (threads.clamp(1, limit), threads.clamp(1, limit));
    }
    // Small blocks pack a multiprocessor better when registers let it hold only a few.
    let is_small = resources.spmd || resources.resident_threads < 1024;
    let usual = match request.wants_large_blocks && !resources.spmd {
        // A multiprocessor should have another block to run while one waits.
        true => 1 << (resources.resident_threads / 2).clamp(SMALL_BLOCK, 1024).ilog2(),
        false if is_small => SMALL_BLOCK,
        false => LARGE_BLOCK,
    };
    let threads = limit.min(usual);
    let fitted = heap.map(|heap| resources.fit_heap(heap, threads, request.teams));
    fitted.map_or((threads, limit), |threads| (threads, threads))
}

#[inline(always)]
fn block(request: &Request, resources: &Resources, trips: &[u64]) -> [u64; 3] {
    let (threads, _) = block_sizes(request, resources);
    // Programs size their team-shared arrays by `thread_limit`, and expect as many threads.
    if request.threads.or(request.thread_limit).is_some() {
        return factor(threads, trips, BLOCK_LIMITS);
    }
    if resources.spmd || resources.iteration_per_team || trips.is_empty() {
        return [threads, 1, 1];
    }
    // Few iterations go to smaller blocks, so that every team or multiprocessor has some.
    let all = trips.iter().copied().fold(1, u64::saturating_mul);
    let worth = resources.team_budget.unwrap_or(u64::MAX).min(resources.multiprocessors);
    let worth = if request.wants_large_blocks || request.reduces { 1 } else { worth };
    let teams = request.teams.or(resources.limits.teams).unwrap_or(worth).max(1);
    let threads = if all < threads.saturating_mul(teams) {
        threads.min(all.div_ceil(teams).next_multiple_of(WARP))
    } else {
        threads
    };
    match *trips {
        [x, y] => compact_block(threads, x, y, 1),
        [x, y, z] => compact_block(threads, x, y, z),
        _ => [threads, 1, 1],
    }
}

/// A compact block finds its neighbours' loads in the cache.
#[inline(never)]
fn compact_block(threads: u64, x: u64, y: u64, z: u64) -> [u64; 3] {
    let x = width(x, y, threads);
    let [_, _, z] = fill(threads, [x, y.min(COMPACT_ROWS), z], BLOCK_LIMITS);
    let [x, y, _] = fill(threads / z, [x, y, 1], BLOCK_LIMITS);
    [x, y, z]
}

/// The threads along x for `rows` rows of `trips` iterations: a short row whole, and a long one in
/// equal pieces of whole warps that leave few threads idle.
fn width(trips: u64, rows: u64, threads: u64) -> u64 {
    if trips <= threads {
        return trips;
    }
    let idle = |width: u64| (width - trips % width) % width;
    let widest = threads / rows.min(COMPACT_ROWS).next_power_of_two();
    let mut widths = [widest, widest / 2, widest / 4].into_iter().filter(|&width| width >= WARP);
    widths.find(|&width| idle(width) <= trips / 16).unwrap_or(threads.min(WARP))
}

/// Takes what each axis wants, from x on, while the product stays within `budget`.
fn fill(mut budget: u64, wanted: [u64; 3], limits: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|axis| {
        let taken = wanted[axis].min(limits[axis]).min(budget).max(1);
        budget /= taken;
        taken
    })
}

/// The grid of exactly `teams` that gets through `cover` in the fewest rounds.
#[inline(never)]
fn deal(teams: u64, cover: [u64; 3], limits: [u64; 3]) -> [u64; 3] {
    let along = |axis: usize, total: u64| {
        let most = if cover[axis] > 1 { limits[axis] } else { 1 };
        factors(total, most).filter(move |&count| count <= most)
    };
    let grids =
        along(2, teams).flat_map(|z| along(1, teams / z).map(move |y| [teams / z / y, y, z]));
    let rounds = |grid: &[u64; 3]| {
        (0..3).map(|axis| cover[axis].div_ceil(grid[axis])).fold(1, u64::saturating_mul)
    };
    grids.min_by_key(rounds).unwrap_or([teams, 1, 1])
}

/// The factors of a number up to `most`, with their cofactors.
fn factors(number: u64, most: u64) -> impl Iterator<Item = u64> {
    let small = (1..=number.isqrt().min(most)).filter(move |it| number.is_multiple_of(*it));
    small.flat_map(move |factor| [factor, number / factor])
}

/// Splits exactly `total` over as many axes as `wanted` has, each of which takes the smallest
/// factor that covers what it wants.
#[inline(never)]
fn factor(total: u64, wanted: &[u64], limits: [u64; 3]) -> [u64; 3] {
    let mut shape = [1; 3];
    let mut left = total.max(1);
    let last = wanted.len().saturating_sub(1);
    for axis in 0..last {
        shape[axis] = smallest_factor(left, wanted[axis]);
        left /= shape[axis];
    }
    shape[last] = left;
    for axis in 1..=last {
        if shape[axis] > limits[axis] {
            let excess = smallest_factor(shape[axis], shape[axis].div_ceil(limits[axis]));
            shape[axis] /= excess;
            shape[0] *= excess;
        }
    }
    shape
}

/// The smallest factor of `number` that is at least `minimum`, or else `number`.
fn smallest_factor(number: u64, minimum: u64) -> u64 {
    if minimum >= number {
        return number;
    }
    factors(number, number).filter(|&factor| factor >= minimum).min().unwrap_or(number)
}

#[cfg(test)]
mod tests;
