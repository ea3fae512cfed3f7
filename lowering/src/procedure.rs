//! The procedures of device code. A construct in one binds to the team of its caller.

use rex_ir::plan::{StartingTeam, StepKind};
use rex_ir::{
    Code, CopyKind, Diagnostic, Indirection, Linkage, ListedCopy, Procedure, ProcedureId, Stmt,
    StmtKind, Storage, SymbolId, Unit, Work, visit,
};

use crate::analysis::{Analysis, Uses};
use crate::device::{self, Context, Level, Lowerer, SharedMemory};
use crate::private_memory::frame::{self, Budget};
use crate::{Options, api, arrays, door, shape};

/// Scalarizes every procedure, and reads the directives in it. Returns each one's diagnostics.
pub fn prepare(unit: &mut Unit, options: Options) -> Vec<Vec<Diagnostic>> {
    let count = unit.procedures.len();
    let prepare = |index: usize| {
        let mut body = std::mem::take(&mut unit.procedures[index].body);
        let diagnostics = arrays::scalarize(&mut body, unit);
        unit.procedures[index].body = body;
        diagnostics
    };
    let mut diagnostics = Vec::from_iter((0..count).map(prepare));
    door::procedures(unit, options, &mut diagnostics);
    diagnostics
}

/// Scalarizes every declared reduction.
pub fn prepare_reducers(unit: &mut Unit) -> Vec<Diagnostic> {
    let mut reducers = std::mem::take(&mut unit.reducers);
    let bodies = reducers.iter_mut().flat_map(|it| [&mut it.combiner, &mut it.initializer]);
    let diagnostics = bodies.flat_map(|body| arrays::scalarize(body, unit)).collect();
    unit.reducers = reducers;
    diagnostics
}

/// A `parallel` in a function that stays text has one thread. So its loop may run in order without the
/// directive, unless some code could tell which team it is in.
pub fn check_bare_loops(unit: &Unit) -> Option<Diagnostic> {
    let (bare_loop, dependence) = unit.text_teams.bare_loop.zip(unit.text_teams.dependence)?;
    let message = "rex cannot translate this loop, which calls a lambda, in a device function";
    let error = Diagnostic::error(Code::Unsupported, bare_loop, message)
        .label(dependence, "it may lead to this, which depends on its team");
    Some(error.help("write the loop in the region itself"))
}

/// The lowered body of each procedure, and the bytes that it has in fixed shared memory.
pub fn lower(
    analysis: &Analysis,
    diagnostics: &mut Vec<Vec<Diagnostic>>,
) -> (Vec<Vec<Stmt>>, Vec<u64>) {
    let unit = analysis.unit;
    diagnostics.resize(unit.procedures.len(), Vec::new());
    let is_export = |it: &Procedure| it.plain_form().is_some() && it.linkage == Linkage::Exported;
    let has_exports = unit.procedures.iter().any(is_export);
    let budget = if has_exports { SharedMemory::EXPORTS } else { SharedMemory::PROCEDURES };
    let mut shared = SharedMemory { budget, ..SharedMemory::default() };
    let lower = |(id, procedure): (ProcedureId, &Procedure)| {
        let (uses, mut lowerer) = (analysis.procedure(id), Lowerer::new(analysis));
        let (mut body, team) = match procedure.plain_form() {
            Some(_) if procedure.linkage == Linkage::Imported => {
                return (Vec::new(), SharedMemory::IMPORTS);
            }
            Some(plain) => {
                // Another file's team form may call this one's again.
                let is_import = |it: &ProcedureId| {
                    unit[*it].plain_form().is_some() && unit[*it].linkage == Linkage::Imported
                };
                lowerer.shared = SharedMemory {
                    is_reentrant: has_exports && uses.calls.iter().any(is_import),
                    ..shared
                };
                lowerer.requests_threads = has_exports || requests_threads(analysis);
                lowerer.publish = uses.callee_needs_team || lowerer.requests_threads;
                diagnostics[id.index()] = diagnostics[plain.index()].clone();
                (team_form(procedure, uses, &mut lowerer, analysis), StartingTeam::Initial)
            }
            None => {
                lowerer.shared = shared;
                (lowerer.publish, lowerer.is_orphaned) = (uses.callee_needs_team, true);
                let context = context_of(procedure, Level::Thread, unit);
                (lowerer.block(procedure.body.clone(), &context), StartingTeam::Caller)
            }
        };
        let recurses = uses.calls.contains(&id);
        frame::relieve(&mut body, if recurses { Budget::RECURSIVE } else { Budget::USUAL }, unit);
        if uses.needs_team() && !body.is_empty() {
            let start = StepKind::Start { team, publish: false };
            body.insert(0, shape::step(start, Vec::new(), procedure.span));
        }
        diagnostics[id.index()]
            .extend(lowerer.diagnostics.into_iter().chain(crate::unsupported_routines(uses)));
        (body, lowerer.shared.used - std::mem::replace(&mut shared.used, lowerer.shared.used))
    };
    (0..).map(ProcedureId).zip(&unit.procedures).map(lower).unzip()
}

fn context_of(procedure: &Procedure, level: Level, unit: &Unit) -> Context {
    let mut context = Context::new(level);
    let is_dummy = |id: &&SymbolId| matches!(unit[**id].storage, Storage::Argument(_));
    context.private.extend(procedure.arguments.iter().filter(is_dummy));
    let own = procedure.result.filter(|id| unit[*id].indirection == Indirection::Direct);
    context.block_local.extend(own);
    context
}

/// Whether any of the unit's code may set the size of the next team.
fn requests_threads(analysis: &Analysis) -> bool {
    let unit = analysis.unit;
    let regions = unit.regions.iter().map(|region| &region.construct.body);
    let mut bodies = regions.chain(unit.procedures.iter().map(|procedure| &procedure.body));
    bodies.any(|body| analysis.body(body).api.keys().any(|name| api::uses_requested_threads(name)))
}

/// Lowers a procedure as a team's sequential code.
fn team_form(
    procedure: &Procedure,
    uses: &Uses,
    lowerer: &mut Lowerer,
    analysis: &Analysis,
) -> Vec<Stmt> {
    let (unit, span) = (analysis.unit, procedure.span);
    let mut context = context_of(procedure, Level::Team, unit);
    let mut work = Work { span, body: procedure.body.clone(), ..Work::default() };
    for &id in &procedure.arguments {
        let (dummy, is_modified) = (&unit[id], uses.of(id).modified());
        let is_own = shape::is_passed_by_value(id, procedure, unit);
        if is_own && is_modified {
            work.sharing
                .copies
                .push(ListedCopy::new(CopyKind::First, shape::variable(id, unit, span)));
        } else if !is_modified && unit.is_plain_scalar(id) && (is_own || dummy.attributes.unaliased)
        {
            context.uniform.insert(id);
        }
    }
    // A local scalar that a loop leaves out of `private` was its own while one thread ran the loop.
    if !(uses.communicates || uses.calls_unknown || uses.has_locks()) {
        visit::each_stmt(&procedure.body, &mut |stmt| {
            if let StmtKind::Declare { symbol, .. } = stmt.kind
                && unit.is_plain_scalar(symbol)
                && unit[symbol].attributes.unaliased
            {
                context.temporaries.insert(symbol, false);
            }
        });
    }
    let mut body = match work.sharing.copies.is_empty() {
        true => lowerer.block(work.body, &context),
        false => lowerer.work(work, &context),
    };
    // No thread may change what another still reads for its arguments or their bounds.
    body.insert(0, shape::step(StepKind::BlockBarrier, Vec::new(), span));
    device::prune(&mut body, true, unit);
    body
}

pub fn exports_need_launch(analysis: &Analysis) -> bool {
    let procedures = (0..analysis.unit.procedures.len() as u32).map(ProcedureId);
    let mut exported = procedures.filter(|id| analysis.unit[*id].linkage == Linkage::Exported);
    exported.any(|id| analysis.procedure(id).needs_launch())
}
