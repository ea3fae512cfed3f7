//! The procedures of device code. A construct in one binds to the team of its caller.

use rex_ir::plan::{StartingTeam, StepKind};
use rex_ir::{Code, Diagnostic, Linkage, ProcedureId, Stmt, Storage, Unit};

use crate::analysis::Analysis;
use crate::device::{Context, Level, Lowerer};
use crate::private_memory::frame::{self, Budget};
use crate::{Options, arrays, omp, shape};

/// Scalarizes every procedure and reduction, and reads the directives in them. Returns each
/// procedure's diagnostics.
pub fn prepare(unit: &mut Unit, options: Options) -> Vec<Vec<Diagnostic>> {
    let count = unit.procedures.len();
    let prepare = |index: usize| {
        let mut body = std::mem::take(&mut unit.procedures[index].body);
        let mut diagnostics = arrays::scalarize(&mut body, unit);
        diagnostics.extend(omp::procedure(&mut body, unit, options));
        unit.procedures[index].body = body;
        diagnostics
    };
    let mut diagnostics: Vec<_> = (0..count).map(prepare).collect();
    let mut reducers = std::mem::take(&mut unit.reducers);
    for body in
        reducers.iter_mut().flat_map(|reducer| [&mut reducer.combiner, &mut reducer.initializer])
    {
        diagnostics.push(arrays::scalarize(body, unit));
    }
    unit.reducers = reducers;
    diagnostics
}

/// A `parallel` in a called procedure has one thread. So its loop may run in order without the
/// directive, unless some code could tell which team it is in.
pub fn check_bare_loops(unit: &Unit) -> Option<Diagnostic> {
    let (bare_loop, dependence) = unit.text_teams.bare_loop.zip(unit.text_teams.dependence)?;
    let message = "rex cannot translate this loop, which calls a lambda, in a device function";
    let error = Diagnostic::error(Code::Unsupported, bare_loop, message)
        .label(dependence, "it may lead to this, which depends on its team");
    Some(error.help("write the loop in the region itself"))
}

/// The lowered body of each procedure.
pub fn lower(analysis: &Analysis, diagnostics: &mut [Vec<Diagnostic>]) -> Vec<Vec<Stmt>> {
    let unit = analysis.unit;
    let lower = |(index, procedure): (usize, &rex_ir::Procedure)| {
        let uses = analysis.procedure(ProcedureId(index as u32));
        let mut context = Context::new(Level::Thread);
        context.private.extend(
            procedure
                .arguments
                .iter()
                .filter(|each| matches!(unit[**each].storage, Storage::Argument(_))),
        );
        let mut lowerer = Lowerer::new(analysis);
        (lowerer.publish, lowerer.is_orphaned) = (uses.callee_needs_team, true);
        let mut body = lowerer.block(procedure.body.clone(), &context);
        let recurses = uses.calls.contains(&ProcedureId(index as u32));
        frame::relieve(&mut body, if recurses { Budget::RECURSIVE } else { Budget::USUAL }, unit);
        if uses.needs_team() && !body.is_empty() {
            let start = StepKind::Start { team: StartingTeam::Caller, publish: false };
            body.insert(0, shape::step(start, Vec::new(), procedure.span));
        }
        diagnostics[index]
            .extend(lowerer.diagnostics.into_iter().chain(crate::unsupported_routines(uses)));
        body
    };
    unit.procedures.iter().enumerate().map(lower).collect()
}

pub fn exports_need_launch(analysis: &Analysis) -> bool {
    let procedures = (0..analysis.unit.procedures.len() as u32).map(ProcedureId);
    let mut exported = procedures.filter(|id| analysis.unit[*id].linkage == Linkage::Exported);
    exported.any(|id| analysis.procedure(id).needs_launch())
}
