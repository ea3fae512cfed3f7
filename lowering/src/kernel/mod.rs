//! Turns a compute region into a kernel.

mod apart;
mod bins;
mod capture;
mod chunks;
mod compact;
mod components;
mod copies;
mod cover;
mod critical;
mod extents;
mod geometry;
mod nests;
mod parameters;
mod rules;
mod scheme;
mod staged;
mod totals;
mod tuned;

use std::collections::BTreeMap;

use rex_ir::plan::{
    BlockSize, Capture, Contract, Count, Kernel, Parameter, Passing, Scheme, StartingTeam,
    StepKind, Writers,
};
use rex_ir::{
    Code, CopyKind, Diagnostic, Indirection, ListedCopy, Stmt, StmtKind, SymbolId, Work, visit,
};

use crate::analysis::dependence::{Extent, Trace};
use crate::analysis::{Analysis, Memory, Uses};
use crate::device::{self, Context, Level, Lowerer};
use crate::offload::{Compute, Offload};
use crate::private_memory::PrivateMemory;
use crate::schedule::{Opened, Survey};
use crate::{api, shape, team_forms};
use capture::Captures;
use copies::{Copies, Iteration};
use geometry::Host;
use nests::Nests;
pub use rules::Rules;
use scheme::{Grounds, Schedule};
pub use staged::{Launches, lower_staged};

/// The scratch area's header has a 4-byte counter for each.
const MAX_LEAGUE_REDUCTIONS: usize = rex_abi::SCRATCH_HEADER_BYTES / 4;

pub struct Lowered<'a> {
    pub kernel: Kernel,
    /// What the region uses, with the procedures that it calls.
    pub uses: Uses,
    pub memory: Memory<'a>,
    /// What it uses of the targets that the launch may have to map.
    pub extents: BTreeMap<SymbolId, Vec<Extent>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Lowers region `region` of the unit.
pub fn lower<'a>(
    name: String,
    region: usize,
    offload: &Offload,
    compute: Compute,
    contract: Option<&Contract>,
    analysis: &'a Analysis<'a>,
    private_memory: &PrivateMemory,
) -> Lowered<'a> {
    let attempt = |arranges| {
        let region = Region { name: name.clone(), index: region, offload, contract, arranges };
        build(region, compute.clone(), analysis, private_memory)
    };
    // A team cannot run all the code that one thread can, and a contract may be for either kernel.
    let serves = |lowered: &Lowered| {
        let given = Contract::of(&lowered.kernel, analysis.unit);
        !lowered.diagnostics.iter().any(Diagnostic::is_error)
            && contract.is_none_or(|it| it.breach(&given).is_none() && it.axes == given.axes)
    };
    let arranged = (analysis.options.optimize && !compute.launch.is_serial).then(|| attempt(true));
    arranged.filter(serves).unwrap_or_else(|| attempt(false))
}

struct Region<'a> {
    name: String,
    index: usize,
    offload: &'a Offload,
    contract: Option<&'a Contract>,
    /// The scheduler may put its loops elsewhere than they are written.
    arranges: bool,
}

fn build<'a>(
    Region { name, index: region, offload, contract, arranges }: Region,
    compute: Compute,
    analysis: &'a Analysis<'a>,
    private_memory: &PrivateMemory,
) -> Lowered<'a> {
    let (unit, optimize) = (analysis.unit, analysis.options.optimize);
    let rules =
        Rules::new(region, offload, &compute.work, compute.launch.setting.clone(), analysis);
    let memory = Memory::of(&compute.work, |id| rules.is_copied(id), analysis);
    let iteration = Iteration::of(&compute.work, &memory, analysis);
    let mut whole = compute.work.clone();
    let in_parts = (!Opened::of(&mut whole.body).is_empty())
        .then(|| Memory::of(&whole, |id| rules.is_copied(id), analysis));
    let mut schedule = Schedule::new(compute, &iteration);
    let unlocked = critical::relax(&mut schedule.work, &memory, analysis);
    chunks::relax(&mut schedule, contract, &iteration, analysis);
    let host = Host { analysis, rules: &rules, uses: &analysis.region(&schedule.work) };
    let grounds = Grounds { analysis, rules: &rules, iteration: &iteration, contract };
    schedule.choose_scheme(&grounds, |team| host.knows_team_size(team));
    let (mut opened, traced) =
        (Opened::of(&mut schedule.work.body), in_parts.as_ref().unwrap_or(&memory));
    let written = schedule.work.clone();
    let trace = Trace::of(&written, traced, analysis);
    let survey = Survey::of(&trace);
    let is_limited = schedule.is_limited();
    if arranges {
        Nests { grounds: &grounds, host: &host, memory: traced }.arrange(
            &mut schedule,
            &written,
            trace,
        );
    }
    opened.close(&mut schedule.work);
    let in_parts = in_parts.filter(|_| !opened.is_empty());
    totals::gather(&mut schedule, contract, &memory, analysis);
    let gathers = !schedule.work.sharing.gathered.is_empty();
    let called_bytes = private_memory.fixed_shared_bytes(&memory.calls);
    let bin_bytes = bins::choose(&mut schedule, called_bytes, contract, analysis);
    let (mut geometry, grid_axes) = host.geometry(&mut schedule);
    let mut checks = &schedule.checks | &rules.setting.checks;
    let needs_apart = !rules.setting.checks.is_empty();
    checks.extend(unlocked.checks);

    let (uses, scheme) = (analysis.region(&schedule.work), schedule.scheme);
    let mut diagnostics = Vec::new();
    let ways = Captures {
        analysis,
        rules: &rules,
        memory: in_parts.as_ref().unwrap_or(&memory),
        iteration: &iteration,
        uses: &uses,
        scheme,
    };
    let mut captures = ways.collect(&mut diagnostics);
    let extents = extents::of(&whole, &captures, &ways);
    let mut parameters = parameters::assign(&mut captures, &uses, unit);

    let mut lowerer = Lowerer::new(analysis);
    lowerer.requests_threads = uses.api.keys().any(|name| api::uses_requested_threads(name));
    lowerer.publish = uses.callee_needs_team || lowerer.requests_threads;
    lowerer.many_blocks = schedule.launch.league;
    lowerer.checked_locks = unlocked.locks;
    lowerer.shared.used = called_bytes + bin_bytes;
    let calls_as_team = shape::contains(&schedule.work.body, team_forms::is_call);
    (lowerer.grid_axes, lowerer.has_rows) = (grid_axes, geometry.rows.is_some());
    let level = match schedule.scheme {
        Scheme::Loop => Level::Grid,
        Scheme::Spmd if geometry.threads == Count::One => Level::Thread,
        Scheme::Spmd => Level::Team,
    };
    let context =
        Context { temporaries: ways.temporaries(&captures), ..starting_context(level, &captures) };
    // Under the environment's limits, one thread may have to run a whole loop.
    let keeps_state = iteration.keeps_state(&schedule.work.sharing, |id| rules.is_copied(id));
    let work = with_own_copies(schedule, &captures, &ways);
    let span = work.span;
    let mut body = lowerer.work(work, &context);
    for capture in &mut captures {
        capture.is_temporary = lowerer.temporaries.contains(&capture.symbol);
    }
    let may_be_alone =
        captures.iter().any(|it| it.is_temporary && it.has_other_names && !it.firstprivate);
    if let (BlockSize::Exactly(size), true) = (geometry.block_size, may_be_alone) {
        geometry.block_size = BlockSize::AtMost(size);
    }
    if optimize {
        device::prune(&mut body, false, unit);
    }
    if lowerer.publish || names_team(&body, &uses) {
        let team = match scheme {
            Scheme::Loop => StartingTeam::Block {
                axes: (grid_axes.unwrap_or(1) + usize::from(lowerer.has_rows)).min(3),
            },
            Scheme::Spmd => StartingTeam::Initial,
        };
        body.insert(
            0,
            shape::step(StepKind::Start { team, publish: lowerer.publish }, Vec::new(), span),
        );
    }

    body.splice(0..0, rules.setting.constants.iter().cloned());

    if lowerer.league_reductions.len() > MAX_LEAGUE_REDUCTIONS {
        let message = format!(
            "a region can reduce at most {MAX_LEAGUE_REDUCTIONS} list items over its teams"
        );
        diagnostics
            .push(Diagnostic::error(Code::Limit, span, message).help("reduce an array instead"));
    }
    if uses.needs_device_number() {
        parameters.push(Parameter::DeviceNumber);
    }
    if !lowerer.league_reductions.is_empty() {
        parameters.push(Parameter::Scratch(lowerer.league_reductions));
    }
    parameters.extend((lowerer.has_league_bins || gathers).then_some(Parameter::Ending));
    diagnostics.extend(lowerer.diagnostics);
    let allocates = uses.needs_heap() || lowerer.allocates;
    let mut kernel = Kernel {
        name,
        region,
        stage: None,
        scheme,
        captures,
        parameters,
        components: Vec::new(),
        geometry,
        allocates,
        shares_allocations: false,
        private_bytes: None,
        is_tuned: false,
        needs_apart,
        calls_as_team,
        repoints: !memory.keeps_addresses(),
        loops: Vec::new(),
        body,
    };
    diagnostics.extend(private_memory.provide(&mut kernel, &uses.calls));
    if optimize {
        if !keeps_state && !needs_apart {
            cover::apply(&mut kernel, contract.is_none(), &ways);
        }
        compact::apply(&mut kernel, &uses, unit);
        components::apply(&mut kernel, &ways);
        apart::apply(&mut kernel, checks, &ways);
    }
    kernel.loops = survey.mappings(&kernel, unit);
    if optimize && contract.is_none() && !uses.observes_geometry() {
        diagnostics.extend(survey.warning(&kernel, is_limited, unit));
    }
    if let Some(contract) = contract {
        tuned::honour(
            contract,
            &mut kernel,
            !uses.calls.is_disjoint(&private_memory.takers),
            analysis,
        );
    }
    Lowered { kernel, uses, memory: in_parts.unwrap_or(memory), extents, diagnostics }
}

fn starting_context(level: Level, captures: &[Capture]) -> Context {
    let mut context = Context::new(level);
    for capture in captures {
        let by_value = matches!(
            capture.passing,
            Passing::Value | Passing::Translated | Passing::ValueUnlessPresent
        );
        if by_value {
            context.block_local.insert(capture.symbol);
        }
        if capture.firstprivate {
            context.private.insert(capture.symbol);
        }
        let is_steady =
            capture.passing == Passing::ValueUnlessPresent && capture.writers == Writers::Nobody;
        if capture.unmodified && (capture.firstprivate || is_steady) {
            context.uniform.insert(capture.symbol);
        }
    }
    context
}

/// Gives the firstprivate scalars that the region changes a copy for each team, or in a loop
/// kernel for each thread.
fn with_own_copies(schedule: Schedule, captures: &[Capture], ways: &Captures) -> Work {
    let unit = ways.analysis.unit;
    let needs_copy = |capture: &&Capture| {
        let symbol = &unit[capture.symbol];
        // A parameter, or the view of a Fortran pointer, is already each thread's own.
        let per_thread = capture.passing != Passing::Copied;
        let scalar = (capture.firstprivate && symbol.ty.is_scalar())
            || symbol.indirection == Indirection::Pointer;
        // The launch's copy is not one that device code can free.
        let is_managed = capture.firstprivate && unit.manages(capture.symbol);
        if is_managed {
            return !schedule.work.sharing.has_copy(capture.symbol);
        }
        scalar
            && !capture.unmodified
            && (per_thread || ways.copies(capture.symbol) == Copies::Separate)
            && !schedule.work.sharing.has_copy(capture.symbol)
            && !(per_thread && schedule.scheme == Scheme::Loop)
    };
    let span = schedule.work.span;
    let copies: Vec<_> = (captures.iter().filter(needs_copy))
        .map(|capture| {
            ListedCopy::new(CopyKind::First, shape::variable(capture.symbol, unit, span))
        })
        .collect();
    let mut work = schedule.work;
    if schedule.scheme == Scheme::Spmd && work.team.is_some() {
        let body = vec![Stmt::new(StmtKind::Work(Box::new(work)), span)];
        work = Work { span, body, ..Work::default() };
    }
    work.sharing.copies.extend(copies);
    work
}

/// Whether lowered code refers to the current team. A plain loop kernel does not.
fn names_team(body: &[Stmt], uses: &Uses) -> bool {
    use rex_ir::plan::{Among, Sharing};
    let needs = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Step(step) => match &step.kind {
            StepKind::Note(_)
            | StepKind::Atomic { .. }
            | StepKind::Critical { .. }
            | StepKind::FirstLane
            | StepKind::RowBarrier
            | StepKind::Flush => false,
            StepKind::Copies(copies) => (copies.copies.iter().flat_map(|copy| &copy.reduction))
                .any(|it| it.among != Among::Row),
            StepKind::Loops(loops) => {
                loops.ordered
                    || matches!(&loops.sharing, Sharing::Split(splits) if !splits.is_empty())
            }
            _ => true,
        },
        _ => false,
    };
    uses.api.keys().any(|name| api::needs_team(name)) || visit::any_stmt(body, &needs)
}
