//! Decides how each device construct maps its data and runs.
//!
//! The passes, in order:
//!
//! 1. `ownership` tells device code's own allocations from mapped ones, and [`arrays`] turns array
//!    syntax into loops.
//! 2. `door` is where directives end. What the host must do becomes an `offload`: data
//!    motion, a queue and a launch. Constructs in device code become [`rex_ir::Work`]: teams, loops
//!    and data-sharing. A clause that it does not turn into one of those, it refuses.
//!    Before anything else, it gives a loop of the language itself the clauses that it implies.
//!    Then `team_forms` lets the procedures that a team's sequential code calls use its threads.
//! 3. `analysis` finds what code reads, writes and calls, which names may share storage, and whether
//!    the host reads what a region leaves in a variable.
//! 4. `schedule` may cut a region into stages, each of which is then like a region of its own.
//!    `kernel` picks each one's scheme, has `schedule` put its inner loops on threads, and settles
//!    its captures and geometry. `device` replaces the work in its body with steps.
//! 5. `private_memory` places a thread's large arrays, and estimates the stack and heap they need.
//! 6. `data` builds the map entries of each region and data construct, and `fallback` plans the
//!    host's own run of device code.
//! 7. `calls` puts all that the host does at a construct in order, as one list. It then moves
//!    the wait at each construct's end to where the host could first notice, and says
//!    where the host leaves an array alone, so that it can stay on the device.
//! 8. `loop_forms` picks how each sequential loop ends, and `read_only` marks the loads of memory
//!    that their kernel does not write.
//!
//! A debug build then [`validate`]s the plan.
//!
//! No pass asks which language the code came from, except to spell a word in a message. Past the
//! door only `fallback` knows clauses, as it has to spell OpenMP again.

pub mod arrays;

mod analysis;
mod api;
mod calls;
mod data;
mod device;
mod door;
mod fallback;
mod kernel;
mod loop_forms;
mod offload;
mod options;
mod ownership;
mod private_memory;
mod procedure;
mod read_only;
mod regions;
mod schedule;
mod shape;
mod team_forms;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::plan::{Contract, Plan, validate};
use rex_ir::{Code, Diagnostic, ProcedureId, Region, Sources, Span, Stmt, StmtKind, Unit, visit};

use analysis::{Analysis, Uses};
pub use analysis::{footprints, traits};
use kernel::{Launches, Lowered};
pub use options::{OpenMp, Options};
use private_memory::PrivateMemory;
use regions::Regions;
use team_forms::TeamForms;

/// A region with an error has no operation in the plan.
pub fn lower(unit: Unit, sources: &Sources, options: Options) -> (Plan, Vec<Diagnostic>) {
    lower_tuned(unit, sources, options, &BTreeMap::new())
}

/// Launches some regions, by their indices, as the contracts of hand-tuned kernels say. Where that
/// would be wrong, the plan has a launch that is right, and [`Contract::breach`] tells them apart.
pub fn lower_tuned(
    unit: Unit,
    sources: &Sources,
    options: Options,
    contracts: &BTreeMap<usize, &Contract>,
) -> (Plan, Vec<Diagnostic>) {
    plan(unit, sources, options, contracts, true)
}

/// Gives each region one kernel, as one that is tuned by hand has.
pub fn lower_for_tuning(unit: Unit, sources: &Sources, options: Options) -> Plan {
    plan(unit, sources, options, &BTreeMap::new(), false).0
}

fn plan(
    mut unit: Unit,
    sources: &Sources,
    options: Options,
    contracts: &BTreeMap<usize, &Contract>,
    allows_stages: bool,
) -> (Plan, Vec<Diagnostic>) {
    let tag = blake3::hash(sources.get(unit.file).name.as_bytes()).to_hex()[..6].to_owned();
    let unclear = door::state_localities(&mut unit);
    let rewrites = calls::safest(fallback::procedures(&unit));
    let atomics = fallback::Atomics::new(&unit);
    let [in_regions, in_procedures] = ownership::settle(&mut unit);
    let mut diagnostics = procedure::prepare_reducers(&mut unit);
    let mut by_procedure = procedure::prepare(&mut unit, options);
    by_procedure.iter_mut().zip(in_procedures).for_each(|(all, more)| all.extend(more));
    private_memory::slices::in_procedures(&mut unit, options);
    let mut team_forms = TeamForms::add(&mut unit, options);
    let (mut offloads, mut refusals) = door::offloads(&unit, options);
    unclear.into_iter().for_each(|(region, error)| refusals[region].push(error));
    refusals.iter_mut().zip(in_regions).for_each(|(all, more)| all.extend(more));
    let regions = Regions { contracts, allows_stages, options };
    let prepared = regions.prepare(&mut unit, &mut offloads, &mut team_forms, refusals);

    let analysis = Analysis::new(&unit, options);
    let (mut bodies, shared_bytes) = procedure::lower(&analysis, &mut by_procedure);
    let exports_need_launch = procedure::exports_need_launch(&analysis);
    let shares_memory = options.shares_memory || door::shares_memory(&unit);
    let private_memory = PrivateMemory::new(&analysis, &bodies, shared_bytes);
    let mut plan = Plan { tag, exports_need_launch, shares_memory, rewrites, ..Plan::default() };
    diagnostics.extend(by_procedure.concat());
    diagnostics.extend(procedure::check_bare_loops(&unit));
    let errors_of = |id: &ProcedureId| by_procedure[id.index()].iter().filter(|it| it.is_error());
    let is_output = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Print(_));
    let procedures_print = bodies.iter().any(|body| visit::any_stmt(body, &is_output));
    let (mut names, mut memories, mut noticed) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
    for (region, (compute, mut found)) in prepared.into_iter().enumerate() {
        let offload = &offloads.regions[region];
        let (mut fallback, mut reach) = (None, None);
        let kernel = compute.map(|(compute, candidate)| {
            let own = &unit.regions[region];
            let mut name = |stage| kernel_name(own, stage, &plan.tag, sources, &mut names);
            let (contract, private) = (contracts.get(&region).copied(), &private_memory);
            let (whole, picks) = (name(None), analysis::Picks::of(&compute.work, &analysis));
            let mut lowered =
                kernel::lower(whole, region, offload, compute, contract, &analysis, private);
            let staged = candidate.and_then(|it| it.cut(region, offload, &analysis));
            let is_free = allows_stages && contract.is_none();
            let staged = staged.filter(|it| is_free || it.can_be_tuned()).and_then(|it| {
                kernel::lower_staged(it, &mut lowered, name, offload, contract, &analysis, private)
            });
            found
                .extend(lowered.diagnostics.into_iter().chain(unsupported_routines(&lowered.uses)));
            reach.insert(analysis::Reach::new(&lowered.uses, picks, &unit)).extents =
                lowered.extents;
            noticed.extend((lowered.uses.has_effects || lowered.uses.may_stop).then_some(region));
            found.extend(lowered.uses.calls.iter().flat_map(errors_of).cloned());
            fallback = Some(fallback::region(&unit, &lowered.kernel, &lowered.uses, &atomics));
            let Lowered { kernel, memory, .. } = lowered;
            let launches = staged.unwrap_or_else(|| Launches::whole(kernel.clone(), memory));
            (kernel, launches)
        });
        found.extend(data::warnings(&unit, offload));
        let (kernel, launches) = kernel.unzip();
        match data::lower_region(&unit, &offloads, region, kernel.as_ref(), reach.as_ref(), options)
        {
            Ok(data) if !found.iter().any(Diagnostic::is_error) => {
                let parts = kernel.as_ref().zip(launches.as_ref()).zip(fallback);
                let launch = parts.map(|((whole, launches), fallback)| {
                    let prints = procedures_print || visit::any_stmt(&whole.body, &is_output);
                    calls::Launch {
                        offload,
                        whole,
                        launches,
                        index: plan.kernels.len(),
                        fallback,
                        prints,
                    }
                });
                plan.operations.push(calls::operation(&unit, region, offload, data, launch));
                if let Some(mut launches) = launches {
                    plan.kernels.append(&mut launches.kernels);
                    memories.append(&mut launches.memories);
                }
            }
            Ok(_) => {}
            Err(errors) => found.extend(errors),
        }
        let is_refused = plan.operations.last().is_none_or(|it| it.region != region);
        found.retain(|it| !is_refused || it.code != Code::Slow);
        found.iter_mut().for_each(|it| it.block(unit.regions[region].construct.directive.span));
        diagnostics.append(&mut found);
    }
    plan.sites = calls::sites(&unit, &mut plan.operations, &mut diagnostics);
    plan.departures = calls::departures(&unit, sources, &mut diagnostics);
    plan.answered = calls::answered(&unit, &plan.operations, sources, &mut diagnostics);
    calls::surround(&unit, &mut plan);
    if options.optimize {
        calls::wait_later(&unit, sources, &mut plan, &noticed);
        calls::cache_arrays(&unit, &mut plan);
    }
    plan.summaries = analysis.host.exchange();
    plan.room_takers = private_memory.takers;
    let called = memories.iter().flat_map(|memory| memory.calls.iter().copied()).collect();
    plan.uncalled = team_forms::uncalled(called, &plan.kernels, &analysis);
    let mut reducers = unit.reducers.clone();
    let reductions = reducers.iter_mut().flat_map(|it| [&mut it.combiner, &mut it.initializer]);
    let kernels = plan.kernels.iter_mut().map(|kernel| &mut kernel.body);
    kernels.chain(&mut bodies).chain(reductions).for_each(|it| loop_forms::choose(it, &analysis));
    if options.optimize {
        let kernels = plan.kernels.iter_mut().map(|kernel| &mut kernel.body);
        kernels.chain(&mut bodies).for_each(|it| private_memory::unrolling::choose(it, &unit));
        read_only::apply(&mut plan.kernels, &memories, &mut bodies, &analysis);
    }
    for (procedure, body) in unit.procedures.iter_mut().zip(bodies) {
        procedure.body = body;
    }
    plan.unit = Unit { reducers, ..unit };
    if cfg!(debug_assertions) && !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(validate(&plan).err());
    }
    diagnostics.sort();
    Diagnostic::merge_repeats(&mut diagnostics);
    (plan, diagnostics)
}

/// The procedure, the line and that of a stage, for the reader, and the file's tag, for the linker.
fn kernel_name(
    region: &Region,
    stage: Option<Span>,
    tag: &str,
    sources: &Sources,
    taken: &mut BTreeSet<String>,
) -> String {
    let words = region
        .procedure
        .split(|each: char| !each.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    // Only a name of C++ is longer. Its end says the most.
    const LONGEST: usize = 128;
    let whole = words.collect::<Vec<_>>().join("_");
    let procedure = whole[whole.len().saturating_sub(LONGEST)..]
        .trim_start_matches(|each: char| !each.is_ascii_alphabetic());
    let stage = stage.map(|span| format!("_{}", sources.line(span))).unwrap_or_default();
    let line = sources.line(region.construct.directive.span);
    let stem = format!("{procedure}_l{line}{stage}_{tag}");
    let mut name = stem.clone();
    for repeat in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{stem}_{repeat}");
    }
    name
}

fn unsupported_routines(uses: &Uses) -> impl Iterator<Item = Diagnostic> {
    uses.api.iter().filter(|(name, _)| !api::is_supported(name)).map(|(name, span)| {
        Diagnostic::error(Code::Unsupported, *span, format!("rex has no `{name}` on the device"))
            .help("call it on the host, and pass its result to the region")
    })
}
