//! Losses inside a kernel.

use rex_ir::directives::advice::{self, Advice};
use rex_profile::kernel::{Action, Counts, Space};

use super::{Finding, Kind, is_component, quoted};
use crate::profile::hints::Hint;
use crate::profile::{Behaviour, Hints, Kernel, Site, model, volume};
use crate::report::text::{bytes, distinct, number};

/// Fewer busy threads than this cannot hide the memory's latency.
const ENOUGH_THREADS: f64 = (model::MULTIPROCESSORS * 256) as f64;
/// A thread that makes this many accesses has a loop that is worth sharing out.
const LONG_THREAD: u64 = 256;
/// The same for a launch that has left threads or multiprocessors idle by its own shape.
const LOOPING_THREAD: u64 = 16;
/// A launch with fewer accesses than this is over at once, however it makes them.
const SMALL_LAUNCH: u64 = 256;
const MANY_LAUNCHES: u64 = 100;
const REPEATS: u64 = 16;

struct Loss<'a> {
    kind: Kind,
    message: String,
    help: &'static str,
    /// The accesses that are to blame, the worst first.
    sites: Vec<&'a Site>,
}

fn loss<'a>(kind: Kind, message: String, help: &'static str) -> Loss<'a> {
    Loss { kind, message, help, sites: Vec::new() }
}

pub fn of(kernel: &Kernel, hints: &Hints) -> Vec<Finding> {
    let Some(behaviour) = kernel.behaviour() else { return Vec::new() };
    let (hint, words) =
        (hints.get(&kernel.name), advice::of(hints.standard(kernel.place.as_ref())));
    let losses = [
        parallelism(behaviour, hint, words),
        stride(behaviour, words),
        repeated_stores(behaviour).filter(|_| hint.is_some_and(|it| it.may_overlap)),
        descriptors(behaviour),
        stack(behaviour),
        heap(behaviour),
        contention(behaviour, words),
        powers(behaviour),
        small_launches(behaviour),
    ];
    let finding = |Loss { kind, message, help, sites }: Loss| Finding {
        kind,
        place: kernel.place.clone(),
        kernel: Some(kernel.name.clone()),
        variables: variables(&sites),
        seconds: kernel.seconds,
        message,
        help: help.into(),
        related: distinct(sites.iter().filter_map(|it| it.place.clone())),
    };
    losses.into_iter().flatten().map(finding).collect()
}

fn variables(sites: &[&Site]) -> Vec<String> {
    distinct(sites.iter().filter_map(|it| it.variable.clone()))
}

/// `` `a`, `b` at line 12``.
fn blamed(sites: &[&Site]) -> String {
    let names = variables(sites);
    let names = if names.is_empty() { "memory".into() } else { quoted(&names) };
    match sites.iter().find_map(|it| it.place.as_ref()) {
        Some(place) => format!("{names} at {place}"),
        None => names,
    }
}

fn per_launch(counts: &Counts, count: u64) -> u64 {
    count / counts.launches.max(1)
}

/// Judged by the shape that takes longest.
fn parallelism<'a>(behaviour: &Behaviour, hint: Option<Hint>, words: &Advice) -> Option<Loss<'a>> {
    let shape = behaviour.shapes.first()?;
    let counts = &shape.counts;
    let each = |count| per_launch(counts, count);
    let (busiest, threads) = (each(counts.busiest_thread_accesses), each(counts.working_threads));
    let (blocks, launched) = (each(counts.working_blocks), volume(shape.grid));
    if each(counts.accesses) < SMALL_LAUNCH {
        return None;
    }
    let lanes = counts.working_threads as f64 / counts.working_warps.max(1) as f64;
    let is_narrow = counts.parallelism() < ENOUGH_THREADS;
    let is_one_team = hint.is_some_and(|it| it.is_one_team);
    // A kernel that works on its stack may leave its few global accesses to one thread.
    let typical = match counts.stack_accesses < 4 * counts.accesses {
        true => busiest,
        false => counts.accesses / counts.working_threads.max(1),
    };
    let is_long = typical >= LONG_THREAD;
    let (accesses, work) = (number(busiest), number(counts.parallelism().round() as u64));
    Some(if threads == 1 {
        let message = format!("one thread makes all {accesses} accesses of a launch");
        loss(Kind::OneThread, message, words.share_loops)
    } else if lanes < 2.0 && (volume(shape.block) == 1 || busiest >= LOOPING_THREAD) {
        let message = format!(
            "one thread in each of {} blocks does the work, so 31 of a warp's 32 lanes are idle",
            number(blocks)
        );
        loss(Kind::IdleLanes, message, words.use_threads)
    } else if is_narrow && is_long && blocks * 4 <= launched {
        let (blocks, launched) = (number(blocks), number(launched));
        let message = format!(
            "only {blocks} of {launched} blocks have work, and a thread makes {accesses} accesses"
        );
        loss(Kind::IdleBlocks, message, words.fit_teams)
    } else if launched == 1 && (is_long || is_one_team && busiest >= LOOPING_THREAD) {
        let message = format!(
            "it runs as one block, on 1 of {} multiprocessors, and a thread makes {accesses} accesses",
            model::MULTIPROCESSORS
        );
        let help = match hint {
            Some(_) if is_one_team => words.use_teams,
            Some(_) => words.share_more,
            None => words.use_teams_or_share_more,
        };
        loss(Kind::OneBlock, message, help)
    } else if is_narrow && is_long {
        let message =
            format!("only {work} threads share the work, and each makes {accesses} accesses");
        loss(Kind::FewThreads, message, words.share_more)
    } else {
        return None;
    })
}

/// A regular stride over sectors that the launch uses more of. Another order of the same accesses
/// would touch fewer.
fn stride<'a>(behaviour: &'a Behaviour, words: &Advice) -> Option<Loss<'a>> {
    let Behaviour { counts, sites, .. } = behaviour;
    let is_strided = |site: &&Site| site.traffic.strided_accesses * 2 > site.traffic.accesses;
    let mut blamed_sites = Vec::new();
    let footprints = [
        (Action::Read, counts.read_footprint_sectors),
        (Action::Write, counts.written_footprint_sectors),
    ];
    for (action, footprint) in footprints {
        let all = sites.iter().filter(|site| site.action == action);
        let again = all.clone().map(|it| it.traffic.sectors).sum::<u64>().saturating_sub(footprint);
        let strided = all.filter(is_strided);
        if again * 2 >= strided.clone().map(Site::needless_sectors).sum() {
            blamed_sites.extend(strided);
        }
    }
    blamed_sites.sort_by_key(|it| std::cmp::Reverse(it.needless_sectors()));
    let needless: u64 = blamed_sites.iter().map(|it| it.needless_sectors()).sum();
    let matters =
        needless * 2 >= counts.ideal_sectors && per_launch(counts, needless) >= SMALL_LAUNCH;
    matters.then(|| {
        let times = counts.sectors as f64 / counts.ideal_sectors as f64;
        let message = format!(
            "its warps touch {times:.1} times the sectors that they need: lanes stride through {}",
            blamed(&blamed_sites)
        );
        Loss { sites: blamed_sites, ..loss(Kind::Strided, message, words.reorder) }
    })
}

/// One line stores to all that the kernel writes, many times over. Where nothing may overlap, nvcc
/// keeps such a value in a register, which the counts do not show.
fn repeated_stores(behaviour: &Behaviour) -> Option<Loss<'_>> {
    let counts = &behaviour.counts;
    let stores =
        behaviour.sites.iter().filter(|it| (it.action, it.space) == (Action::Write, Space::Global));
    let site = stores.max_by_key(|it| it.traffic.ideal_sectors)?;
    let times = site.traffic.ideal_sectors / counts.written_footprint_sectors.max(1);
    let per_thread = site.traffic.accesses / counts.working_threads.max(1);
    (times.min(per_thread) >= REPEATS && per_launch(counts, site.traffic.accesses) >= SMALL_LAUNCH)
        .then(|| {
            let message = format!(
                "it stores to each element of {} about {} times, as its pointers may overlap",
                blamed(&[site]),
                number(times.min(per_thread))
            );
            let help = "add up in a scalar and store that once, or declare the pointers `restrict`";
            Loss { sites: vec![site], ..loss(Kind::RepeatedStores, message, help) }
        })
}

/// The records through which it reaches other storage are read for each element.
fn descriptors(behaviour: &Behaviour) -> Option<Loss<'_>> {
    let counts = &behaviour.counts;
    let names = variables(&Vec::from_iter(&behaviour.sites));
    let is_holder = |name: &String| names.iter().any(|other| is_component(other, name));
    let is_descriptor = |it: &&Site| {
        let is_uniform = it.traffic.sectors == it.traffic.requests;
        it.action == Action::Read && is_uniform && it.variable.as_ref().is_some_and(is_holder)
    };
    let sites = Vec::from_iter(behaviour.sites.iter().filter(is_descriptor));
    let reads: u64 = sites.iter().map(|it| it.traffic.accesses).sum();
    (reads * 2 > counts.accesses && per_launch(counts, reads) >= SMALL_LAUNCH).then(|| {
        let (share, holders) = (100 * reads / counts.accesses, blamed(&sites));
        let message = format!("{share}% of its accesses read bounds and addresses from {holders}");
        let help = "hand the components to the region as plain arrays, such as dummy arguments";
        Loss { sites, ..loss(Kind::Descriptors, message, help) }
    })
}

fn stack(behaviour: &Behaviour) -> Option<Loss<'_>> {
    let counts = &behaviour.counts;
    let is_heavy = counts.stack_accesses > counts.accesses
        && per_launch(counts, counts.stack_accesses) >= SMALL_LAUNCH;
    is_heavy.then(|| {
        let message = format!(
            "threads make {} accesses to their stacks, and {} to the program's data",
            number(counts.stack_accesses),
            number(counts.accesses)
        );
        let mut sites =
            Vec::from_iter(behaviour.sites.iter().filter(|it| it.space == Space::Stack));
        sites.truncate(1);
        Loss { sites, ..loss(Kind::Stack, message, advice::SHRINK_PRIVATE) }
    })
}

fn heap(behaviour: &Behaviour) -> Option<Loss<'_>> {
    let Counts { heap_calls, heap_bytes, .. } = behaviour.counts;
    (heap_calls > 0).then(|| {
        let (calls, size) = (number(heap_calls), bytes(heap_bytes));
        let message = format!("it takes {size} from the device's slow heap, in {calls} calls");
        let help = "give the storage a small constant size, or allocate it once before the region";
        loss(Kind::Heap, message, help)
    })
}

/// Blocks that each add to a total once are not contention.
fn contention<'a>(behaviour: &'a Behaviour, words: &Advice) -> Option<Loss<'a>> {
    let counts = &behaviour.counts;
    let busiest = per_launch(counts, counts.busiest_address_atomics);
    let is_contended =
        busiest >= SMALL_LAUNCH && counts.busiest_address_atomics > 8 * counts.working_blocks;
    is_contended.then(|| {
        let is_atomic = |it: &&Site| it.action == Action::Atomic && it.space != Space::Shared;
        let mut sites = Vec::from_iter(behaviour.sites.iter().filter(is_atomic));
        sites.sort_by_key(|it| std::cmp::Reverse(it.traffic.atomic_conflicts));
        let message = format!(
            "{} atomics of a launch queue for one address, in {}",
            number(busiest),
            blamed(&sites)
        );
        Loss { sites, ..loss(Kind::Contention, message, words.reduce) }
    })
}

fn powers(behaviour: &Behaviour) -> Option<Loss<'_>> {
    let Counts { simple_powers, math_calls, .. } = behaviour.counts;
    (simple_powers * 4 > math_calls).then(|| {
        let calls = number(simple_powers);
        let message = format!("it calls `pow` {calls} times with an exponent such as 2 or 0.5");
        loss(Kind::Power, message, "multiply, or use `sqrt`; in Fortran, write `x**2` for `x**2.0`")
    })
}

fn small_launches(behaviour: &Behaviour) -> Option<Loss<'_>> {
    let counts = &behaviour.counts;
    let accesses = per_launch(counts, counts.accesses);
    (counts.launches >= MANY_LAUNCHES && accesses < SMALL_LAUNCH).then(|| {
        let launches = number(counts.launches);
        let message = format!("it is launched {launches} times, for {accesses} accesses each");
        let help = "move the loop that repeats it into the region, so that one launch does it all";
        loss(Kind::SmallLaunches, message, help)
    })
}
