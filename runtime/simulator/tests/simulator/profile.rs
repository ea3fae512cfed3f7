//! Each count is worked out from the kernels of `counted.cu`.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use rex_cubin::simulation::{RACES_VARIABLE, SEED_VARIABLE, line_map_path};
use rex_profile::kernel::{Action, Counts, Kernel, Site, Space, Traffic};
use rex_profile::{DIRECTORY_VARIABLE, Line, Process};

use crate::support::{DIRECTORY, build_image, launch_in, line_in, program};

const TEXT: &str = include_str!("programs/counted.cu");

static COUNTED: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = DIRECTORY.join("counted.cu");
    fs::write(&source, TEXT).unwrap();
    fs::copy(program("counted.cuh"), DIRECTORY.join("counted.cuh")).unwrap();
    let line = line_in(TEXT, "coalesced");
    let map = format!("{}\t6\tmodel.f90\n{line}\t7\tmodel.f90\n{}\t0\t\n", line - 1, line + 1);
    fs::write(line_map_path(&source), map).unwrap();
    build_image("counted", &[source])
});

/// Two processes with different seeds, one in race mode, share a directory and must agree.
#[track_caller]
fn profile(kernel: &str, grid: u32, block: impl ToString) -> Kernel {
    let directory = tempfile::tempdir().unwrap();
    for number in [0, 1] {
        let launch = launch_in(&COUNTED, kernel, grid, block.to_string(), "copied");
        let launch = launch.env(DIRECTORY_VARIABLE, directory.path().display());
        launch.env(SEED_VARIABLE, number).env(RACES_VARIABLE, number).stdout();
    }
    let kernels = fs::read_dir(directory.path()).unwrap().map(|entry| {
        let mut process = Process::parse(&fs::read(entry.unwrap().path()).unwrap()).unwrap();
        let mut kernel = process.kernels.pop().unwrap();
        kernel.sites.iter_mut().flat_map(|site| &mut site.target).for_each(|it| it.start = 0);
        kernel
    });
    let [first, second] = Vec::from_iter(kernels).try_into().unwrap();
    assert_eq!(first, second);
    first
}

#[track_caller]
fn counts(kernel: &str, grid: u32, block: impl ToString) -> Counts {
    profile(kernel, grid, block).counts()
}

/// Requests, accesses, sectors and ideal sectors.
fn traffic(counts: &Counts) -> [u64; 4] {
    [counts.requests, counts.accesses, counts.sectors, counts.ideal_sectors]
}

#[track_caller]
fn site<'a>(kernel: &'a Kernel, label: &str, action: Action) -> &'a Site {
    let line = Some(line_in(TEXT, label) as u32);
    let is_there = |site: &&Site| site.place.generated.as_ref().map(|it| it.line) == line;
    let sites = kernel.sites.iter().filter(is_there).filter(|site| site.action == action);
    let [site] = Vec::from_iter(sites).try_into().unwrap();
    site
}

#[track_caller]
fn stores(kernel: &Kernel, label: &str) -> [u64; 4] {
    let Traffic { requests, accesses, sectors, ideal_sectors, .. } =
        site(kernel, label, Action::Write).traffic;
    [requests, accesses, sectors, ideal_sectors]
}

#[test]
fn a_coalesced_kernel_touches_the_fewest_sectors() {
    // Three whole warps and four lanes of a fourth, in two of the three blocks.
    let kernel = profile("coalesced", 3, 64);
    let counts = kernel.counts();
    assert_eq!(traffic(&counts), [8, 200, 26, 26]);
    assert_eq!([counts.launches, counts.threads], [1, 192]);
    assert_eq!([counts.working_threads, counts.working_warps, counts.working_blocks], [100, 4, 2]);
    assert_eq!([counts.busiest_warp_requests, counts.busiest_block_requests], [2, 4]);
    assert_eq!([counts.parallelism(), counts.active_lanes()], [100.0, 25.0]);
    assert_eq!([counts.read_footprint_sectors, counts.written_footprint_sectors], [13, 13]);
    assert_eq!(counts.footprint_sectors, 26);

    let shape = &kernel.shapes[0];
    assert_eq!((shape.grid, shape.block), ([3, 1, 1], [64, 1, 1]));
    assert_eq!((shape.resident_blocks, shape.occupancy), (32, 1.0));
    assert_eq!(kernel.place.original, Some(Line { file: "model.f90".into(), line: 6 }));
    let load = site(&kernel, "coalesced", Action::Read);
    assert_eq!(load.place.original, Some(Line { file: "model.f90".into(), line: 7 }));
    assert_eq!((load.space, load.size, load.traffic.sectors), (Space::Global, 4, 13));
    assert_eq!(load.target.as_ref().unwrap().bytes, 4000);
}

#[test]
fn offsets_and_strides_cost_sectors() {
    let shifted = counts("shifted", 2, 32);
    assert_eq!((traffic(&shifted), shifted.footprint_sectors), ([2, 64, 10, 8], 9));
    assert_eq!(traffic(&counts("strided", 2, 32)), [2, 64, 64, 8]);
    // A warp has two rows of 64 bytes. Odd rows start in the middle of a sector.
    assert_eq!(traffic(&counts("rows", 1, "16,4")), [2, 64, 10, 8]);
}

#[test]
fn a_stride_is_told_from_a_scatter() {
    let strided = |kernel| profile(kernel, 1, 32).sites[0].traffic.strided_accesses;
    assert_eq!(["strided", "scattered", "shifted"].map(strided), [30, 0, 0]);
}

#[test]
fn a_broadcast_touches_one_sector() {
    let counts = counts("broadcast", 1, 64);
    assert_eq!((traffic(&counts), counts.read_footprint_sectors), ([4, 128, 10, 10], 1));
}

#[test]
fn a_structure_is_copied_in_words() {
    // Three requests each way. Each spans 24 sectors for 256 bytes.
    assert_eq!(traffic(&counts("structures", 1, 32)), [6, 192, 144, 48]);
}

#[test]
fn lanes_that_part_meet_again() {
    let kernel = profile("divergent", 1, 32);
    // Three requests of every other lane, and one of all.
    assert_eq!(traffic(&kernel.counts()), [4, 80, 16, 10]);
    assert_eq!(kernel.counts().busiest_thread_accesses, 3);
    assert_eq!(stores(&kernel, "joined"), [1, 32, 4, 4]);
}

#[test]
fn a_request_is_of_one_iteration() {
    // Row r has r + 1 lanes, so eight rows each have 1, 2, 3 and 4 sectors.
    assert_eq!(traffic(&counts("triangular", 1, 32)), [32, 528, 80, 80]);
    let kernel = profile("ragged", 1, 32);
    // Four times: 300 requests of all lanes, 300 of the odd ones, and one of all.
    assert_eq!(traffic(&kernel.counts()), [4 * 601, 4 * 14_432, 4 * 2404, 4 * 1804]);
    assert_eq!(stores(&kernel, "after inner"), [4, 128, 16, 16]);
}

#[test]
fn an_access_in_a_header_belongs_to_each_call() {
    let kernel = profile("two_calls", 1, 32);
    assert_eq!(stores(&kernel, "first call"), [1, 16, 2, 2]);
    assert_eq!(stores(&kernel, "second call"), [1, 32, 4, 4]);
}

#[test]
fn one_busy_thread_has_no_parallelism() {
    let counts = counts("lonely", 2, 2);
    assert_eq!(traffic(&counts), [200_000; 4]);
    assert_eq!((counts.working_threads, counts.parallelism()), (1, 1.0));
    assert_eq!(counts.footprint_sectors, 125);
}

#[test]
fn the_last_block_is_the_same_under_every_seed() {
    assert_eq!(counts("last_block", 50, 1).requests, 49 * 50 / 2 + 50 + 50);
}

#[test]
fn atomics_on_one_address_conflict() {
    // Three lanes in four take the first bin.
    let kernel = profile("histogram", 2, 64);
    let counts = kernel.counts();
    assert_eq!([counts.atomics, counts.atomic_conflicts], [128, 4 * 30]);
    assert_eq!((counts.busiest_address_atomics, traffic(&counts)), (96, [4, 128, 4, 4]));
    let target = site(&kernel, "bins", Action::Atomic).target.as_ref().unwrap();
    assert_eq!(target.name.as_deref(), Some("bins"));
    let swaps = self::counts("swaps", 1, 32);
    assert_eq!([swaps.atomics, swaps.swaps], [96, 64]);
}

#[test]
fn shared_memory_barriers_and_shuffles_are_counted() {
    let kernel = profile("block_sum", 3, 64);
    let counts = kernel.counts();
    assert_eq!([counts.barriers, counts.collectives], [3, 3 * 2 * 5]);
    assert_eq!([counts.shared_accesses, counts.shared_requests], [3 * 4, 3 * 4]);
    assert_eq!(traffic(&counts), [9, 195, 27, 27]);
    assert_eq!(site(&kernel, "parts", Action::Write).space, Space::Shared);
}

#[test]
fn private_memory_counts_only_where_a_gpu_has_it() {
    // Each thread writes ten cells and reads one.
    assert_eq!(counts("on_stack", 1, 10).stack_accesses, 110);
    assert_eq!(counts("on_alloca", 1, 10).stack_accesses, 110);
    assert_eq!(counts("in_registers", 1, 10).stack_accesses, 0);
}

#[test]
fn the_heap_is_global_memory() {
    let counts = counts("on_heap", 1, 10);
    assert_eq!([counts.heap_calls, counts.heap_bytes, counts.heap_accesses], [20, 400, 100]);
    assert_eq!(traffic(&counts), [10, 100, 100, 20]);
}

#[test]
fn arithmetic_is_counted() {
    // The four threads run 0, 10, 20 and 30 iterations.
    let counts = counts("arithmetic", 1, 4);
    assert_eq!([counts.math_calls, counts.divisions, counts.real_operations], [60, 60, 120]);
    assert_eq!(counts.warp_instructions, counts.busiest_thread_instructions);
    assert!((30 * 6..30 * 20).contains(&counts.busiest_thread_instructions), "{counts:?}");
    assert!(counts.instructions / counts.busiest_thread_instructions == 2, "{counts:?}");
    // The first exponent varies, and the second is always 1.5.
    let powers = self::counts("powers", 1, 32);
    assert_eq!([powers.math_calls, powers.simple_powers], [64, 32]);
}

#[test]
fn a_paused_lane_does_not_keep_its_lock() {
    launch_in(&COUNTED, "long_lock", 1, 8, "copied").gives([8, 0, 0, 0]);
}
