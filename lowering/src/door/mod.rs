//! The door: where directives end.
//!
//! A device construct becomes an [`Offload`] for the host, and its code a
//! [`Compute`](crate::offload::Compute) whose constructs are [`rex_ir::Work`]. Each clause is read by
//! one arm of one `match`, in its standard's folder, and a clause that no arm takes is refused.

mod acc;
mod counters;
pub mod forms;
mod omp;
mod visible;

use std::collections::BTreeSet;
use std::rc::Rc;

use rex_ir::directives::{ClauseKind, Keyword, Standard};
use rex_ir::{Construct, CopyKind, Diagnostic, Expr, ProcedureId, Stmt, SymbolId, Unit, visit};

use crate::analysis::Analysis;
use crate::offload::{Compute, Offload, OffloadKind, Offloads};
use crate::{Options, shape};
pub use omp::{may_start_a_host_body, shares_memory, state_localities};

/// Whether a statement calls a procedure that starts a team.
pub type StartsTeam<'a> = &'a dyn Fn(&Stmt) -> bool;

/// The variables of which a construct's clauses ask for private copies, before it is read.
pub fn copied(construct: &Construct) -> Vec<(SymbolId, CopyKind)> {
    let clauses = &construct.directive.clauses;
    let listed = clauses.iter().flat_map(forms::copies);
    let mut found = Vec::from_iter(listed.filter_map(|it| Some((it.item.root()?, it.kind))));
    let kind = match construct.directive.clause(ClauseKind::Default) {
        Some(clause) if clause.has(Keyword::Private) => CopyKind::Private,
        Some(clause) if clause.has(Keyword::Firstprivate) => CopyKind::First,
        _ => return found,
    };
    let mut named = BTreeSet::new();
    visit::each_stmt(&construct.body, &mut |stmt| {
        for expr in stmt.exprs() {
            visit::each_expr(expr, &mut |part| named.extend(part.as_variable()));
        }
    });
    let sharing =
        clauses.iter().filter(|it| it.kind == ClauseKind::Shared || it.kind.copies_items());
    sharing.flat_map(|it| it.items()).filter_map(Expr::root).for_each(|id| _ = named.remove(&id));
    found.extend(named.into_iter().map(|id| (id, kind.clone())));
    found
}

/// What the host does for each region and mapper, and the refusals of each region.
pub fn offloads(unit: &Unit, options: Options) -> (Offloads, Vec<Vec<Diagnostic>>) {
    let directives = unit.regions.iter().map(|it| &it.construct.directive);
    let regions = directives.enumerate().map(|(region, directive)| match directive.standard() {
        Standard::OpenMp => omp::offload::read(directive, options),
        Standard::OpenAcc => acc::offload::read(unit, region),
    });
    let (mut regions, refusals): (Vec<Offload>, _) = regions.unzip();
    for (region, offload) in regions.iter_mut().enumerate() {
        if offload.kind == OffloadKind::Compute {
            visible::follow_selectors(unit, region, &mut offload.variables);
        }
    }
    let data = regions.iter().filter(|it| it.kind != OffloadKind::Compute);
    let named = data.flat_map(|it| &it.motions).filter_map(|motion| motion.item.root());
    let named = BTreeSet::from_iter(named.map(|id| shape::identity(id, unit)));
    let all = (0..unit.symbols.len() as u32).map(SymbolId);
    let resident = Rc::new(all.filter(|&id| named.contains(&shape::identity(id, unit))).collect());
    regions.iter_mut().for_each(|it| it.resident = Rc::clone(&resident));
    let mappers = unit.mappers.iter().map(|it| omp::offload::mapper(&it.directive)).collect();
    (Offloads { regions, mappers }, refusals)
}

/// The code of a compute construct. It still needs [`complete`].
pub fn compute(
    construct: Construct,
    unit: &Unit,
    starts_team: StartsTeam,
    options: Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Compute> {
    match construct.directive.standard() {
        Standard::OpenMp => omp::compute(construct, unit, starts_team, options, diagnostics),
        Standard::OpenAcc => Some(acc::compute::region(construct, unit, diagnostics)),
    }
}

/// Adds what a region's directives leave for the compiler to find out.
pub fn complete<'a>(
    compute: &mut Compute,
    region: usize,
    offload: &mut Offload,
    starts_team: StartsTeam,
    unit: &Unit,
    analysis: impl FnOnce() -> &'a Analysis<'a>,
) -> Vec<Diagnostic> {
    match unit.regions[region].construct.directive.standard() {
        Standard::OpenMp => Vec::new(),
        Standard::OpenAcc => {
            acc::compute::complete_region(compute, region, offload, starts_team, analysis())
        }
    }
}

/// Replaces the constructs in all procedures, and adds to each one's diagnostics.
pub fn procedures(unit: &mut Unit, options: Options, diagnostics: &mut [Vec<Diagnostic>]) {
    let mut open = Vec::new();
    for (id, found) in (0..).map(ProcedureId).zip(&mut *diagnostics) {
        let mut body = std::mem::take(&mut unit.procedures[id.index()].body);
        open.extend(
            acc::compute::procedure(&mut body, unit[id].result, unit, found)
                .map(|owner| (id, owner)),
        );
        found.extend(omp::procedure(&mut body, unit, options));
        unit.procedures[id.index()].body = body;
    }
    if open.is_empty() {
        return;
    }
    let analysis = Analysis::new(unit, options);
    let complete = |(id, owner)| (id, acc::compute::complete_procedure(id, owner, &analysis));
    for (id, (body, warnings)) in Vec::from_iter(open.into_iter().map(complete)) {
        diagnostics[id.index()].extend(warnings);
        unit.procedures[id.index()].body = body;
    }
}
