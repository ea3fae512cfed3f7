//! The code of a compute construct or a routine, from its directives to finished work.

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf, Standard};
use rex_ir::{
    Code, Construct, Diagnostic, Expr, ExprKind, Indirection, LoopTest, ProcedureId, Stmt,
    StmtKind, Storage, Symbol, SymbolId, Type, Unit, Work, WorkKind, visit,
};

use super::implied::Implied;
use super::league::{can_tell_gangs, is_one_loop, lift_reductions, spans_teams};
use super::levels::Levels;
use super::work::{Owner, Reader, govern_concurrent};
use super::{nests, results, temporaries};
use crate::analysis::{Analysis, Readers};
use crate::door::{StartsTeam, counters, forms};
use crate::kernel::Rules;
use crate::offload::{Compute, Launch, Offload};
use crate::shape;

/// The lanes of a worker, where no clause gives their number.
const WARP: i128 = 32;

/// A compute construct as it is written. It still needs [`complete_region`].
pub fn region(construct: Construct, unit: &Unit, refusals: &mut Vec<Diagnostic>) -> Compute {
    let (owner, span) = (Owner::of(&construct.directive), construct.directive.span);
    let Construct { directive, mut body, .. } = construct;
    let elsewhere = counters::used_outside_their_loops(&body);
    let mut governed = counters::of_directives(&body);
    if directive.has_leaf(Leaf::AccLoop) {
        governed.extend(
            shape::nested_loops(&body, forms::collapse(&directive)).0.iter().map(|it| it.variable),
        );
    }
    counters::localize(&mut body, &|control| {
        let id = control.variable;
        // Only the variable of a `do` loop is private without a directive.
        let is_private = control.test == LoopTest::Through || governed.contains(&id);
        let is_copied_out = owner == Owner::Kernels && !is_private;
        let is_declared =
            matches!(unit[id].storage, Storage::Global(_)) || unit[id].attributes.resident;
        is_copied_out || elsewhere.contains(&id) || is_declared
    });
    let is_static = owner == Owner::Parallel && has_static_gangs(&body);
    let mut reader = Reader::new(owner, unit);
    reader.block(&mut body);
    refuse_openmp(&body, |_| false, unit, refusals);
    let is_combined = directive.has_leaf(Leaf::AccLoop);
    if is_combined {
        body = vec![Stmt::new(StmtKind::Work(Box::new(reader.governed(&directive, body))), span)];
    }
    refusals.append(&mut reader.refusals);
    let mut work = Work { span, body, ..Work::default() };
    let is_own = |it: &&Clause<Expr>| !is_combined || it.kind == ClauseKind::Firstprivate;
    work.sharing.copies = directive.clauses.iter().filter(is_own).flat_map(forms::copies).collect();
    let launch = Launch { has_unordered_loops: is_static, ..launch(&directive, owner, unit) };
    Compute { launch, work }
}

/// Whether all the outermost parallel loops are `gang(static:)`, by which a program says that nothing
/// but the gang that they share carries data from one to the next.
fn has_static_gangs(body: &[Stmt]) -> bool {
    body.iter().all(|stmt| match forms::as_construct(stmt).map(|it| &it.directive) {
        Some(it) if it.has_leaf(Leaf::AccLoop) && it.clause(ClauseKind::Seq).is_none() => {
            let mut arguments = it.clauses_of(ClauseKind::Gang).flat_map(|it| it.arguments.iter());
            arguments.any(|it| matches!(it, Argument::Labelled(Keyword::Static, _)))
        }
        _ => stmt.blocks().into_iter().all(|block| has_static_gangs(block)),
    })
}

fn launch(directive: &Directive<Expr>, owner: Owner, unit: &Unit) -> Launch {
    let values = |kind| directive.clause(kind).into_iter().flat_map(|it| it.arguments.values());
    let mut threads = Vec::from_iter(values(ClauseKind::NumWorkers).cloned());
    let warp = threads.first().map(|it| Expr::integer(WARP, Type::INT, it.span));
    threads.extend(values(ClauseKind::VectorLength).next().cloned().or(warp));
    Launch {
        num_teams: product(values(ClauseKind::NumGangs).cloned().collect(), unit),
        thread_limit: product(threads, unit),
        limits_each_stage: true,
        is_one_kernel: owner == Owner::Parallel,
        is_serial: owner == Owner::Serial,
        ..Launch::default()
    }
}

/// For the host to evaluate.
fn product(mut factors: Vec<Expr>, unit: &Unit) -> Option<Expr> {
    let [first, _, ..] = &factors[..] else { return factors.pop() };
    let constant = factors.iter().try_fold(1i128, |all, it| all.checked_mul(it.as_integer()?));
    if let Some(value) = constant.filter(|it| i32::try_from(*it).is_ok()) {
        return Some(Expr::integer(value, Type::INT, first.span));
    }
    let spelled = Vec::from_iter(factors.iter().map(|it| format!("({})", unit.spell(it))));
    let spelling = Some(spelled.join(" * "));
    Some(Expr { spelling, ..Expr::new(ExprKind::Host, first.ty.clone(), first.span) })
}

/// The two standards do not say what the threads of one are to the other.
fn refuse_openmp(
    body: &[Stmt],
    is_harmless: impl Fn(&Directive<Expr>) -> bool,
    unit: &Unit,
    refusals: &mut Vec<Diagnostic>,
) {
    visit::each_stmt(body, &mut |stmt| {
        let directive = forms::as_construct(stmt).map(|it| &it.directive);
        if let Some(directive) = directive.filter(|it| !is_harmless(it)) {
            let name = directive.name(unit.language);
            let message = format!("rex cannot translate OpenMP's `{name}` among OpenACC's loops");
            let error = Diagnostic::error(Code::Unsupported, directive.span, message);
            refusals.push(error.help("use one standard's directives in this code"));
        }
    });
}

/// States what a region's directives leave implied, and gives its loops their levels.
pub fn complete_region(
    Compute { launch, work }: &mut Compute,
    region: usize,
    offload: &mut Offload,
    starts_team: StartsTeam,
    analysis: &Analysis,
) -> Vec<Diagnostic> {
    let written = &analysis.unit.regions[region].construct;
    let owner = Owner::of(&written.directive);
    if owner == Owner::Parallel {
        // The loops of an array statement are independent too, and each gang runs those.
        let is_written = |span| {
            visit::any_stmt(&written.body, &|it| {
                it.span == span && matches!(it.kind, StmtKind::Loop(_))
            })
        };
        govern_concurrent(&mut work.body, &is_written);
    }
    let rules = Rules::new(region, offload, work, Default::default(), analysis);
    let is_copied = |id| rules.is_copied(id);
    let is_own = |id| rules.is_own(id, analysis);
    // The association of a Fortran pointer never leaves its region.
    let is_view = |it: &Symbol| {
        it.indirection == Indirection::Pointer && !matches!(it.storage, Storage::Global(_))
    };
    let is_seen = |id| !is_own(id) && !is_view(&analysis.unit[id]);
    let has_gangs =
        owner == Owner::Parallel && launch.num_teams.is_some() && can_tell_gangs(work, analysis);
    let is_read = |id| analysis.host.readers(region, id) == Readers::Others;
    let implied = Implied::state(work, owner, has_gangs, &is_copied, &is_read, analysis);
    let results = results::of(work, owner, &implied, analysis);
    temporaries::hoist(work, analysis);
    // A result that is lost has to stay in sight, for its warning.
    let uses = analysis.region(work);
    temporaries::privatize(work, &|id| is_seen(id) || (!uses.of(id).read && is_read(id)), analysis);
    if analysis.options.optimize {
        temporaries::keep_on_device(work, &|id| is_own(id) && !is_copied(id), analysis);
    }

    // The standard lets a construct have fewer gangs than it asks for. One is right for any loop.
    let needs_one_gang = (implied.needs_one_gang || results.are_redundant) && !implied.needs_gangs;
    let one = || Expr::integer(1, Type::INT, work.span);
    let gangs = launch.num_teams.take().map(|it| if results.are_redundant { one() } else { it });
    let is_league = has_gangs && !needs_one_gang;
    let is_sized = gangs.is_some() || launch.thread_limit.is_some();
    if analysis.options.optimize && (!is_league || is_one_loop(work)) {
        nests::join(&mut work.body, is_sized, analysis);
    }
    Levels::give(work, owner, is_league, is_sized, &is_own, starts_team, analysis);
    if is_league || spans_teams(work, owner, &is_own, analysis) {
        (launch.league, launch.num_teams, work.starts_teams) = (true, gangs, true);
        lift_reductions(work);
    } else {
        work.sharing.copies.retain(|it| !it.item.root().is_some_and(|id| implied.is_total(id, it)));
        // Any other reduction needs its copy, which only a team makes.
        work.starts_teams = work.sharing.copies.iter().any(|it| it.kind.is_reduction());
    }
    let is_lost = |id: &SymbolId| rules.is_copied(*id) && !rules.lists_copy(*id);
    let lost = Vec::from_iter(results.scalars.into_iter().filter(is_lost));
    let items = lost.into_iter().map(|id| shape::variable(id, analysis.unit, work.span));
    offload.variables.contributions.extend(items);
    implied.warnings
}

/// Reads the OpenACC in a procedure. With a result, it still needs [`complete_procedure`].
pub fn procedure(
    body: &mut Vec<Stmt>,
    result: Option<SymbolId>,
    unit: &Unit,
    refusals: &mut Vec<Diagnostic>,
) -> Option<Owner> {
    let mut directives = body.iter().filter_map(forms::as_construct).map(|it| &it.directive);
    let routine = directives.rfind(|it| it.has_leaf(Leaf::AccRoutine));
    let owner = routine.map_or(Owner::Procedure, Owner::of);
    let is_ours = |stmt: &Stmt| {
        forms::as_construct(stmt).is_some_and(|it| it.directive.standard() == Standard::OpenAcc)
    };
    if !visit::any_stmt(body, &is_ours) {
        return None;
    }
    let mut reader = Reader::new(owner, unit);
    reader.block(body);
    refusals.append(&mut reader.refusals);
    if owner == Owner::Procedure {
        reader.first_loop?;
    } else {
        govern_concurrent(body, &|_| true);
    }
    refuse_openmp(body, |it| it.is_atomic() || it.leaves == [Leaf::Simd], unit, refusals);
    let elsewhere = counters::used_outside_their_loops(body);
    let is_outer = |id: SymbolId| unit[id].storage != Storage::Automatic || Some(id) == result;
    counters::localize(body, &|it| is_outer(it.variable) || elsewhere.contains(&it.variable));
    Some(owner)
}

/// The same as [`complete_region`], and gives the procedure's new body.
pub fn complete_procedure(
    id: ProcedureId,
    owner: Owner,
    analysis: &Analysis,
) -> (Vec<Stmt>, Vec<Diagnostic>) {
    let (unit, procedure) = (analysis.unit, &analysis.unit[id]);
    let body = procedure.body.clone();
    let mut work = Work { span: procedure.span, kind: WorkKind::Block, body, ..Work::default() };
    let is_copied = |it| shape::is_passed_by_value(it, procedure, unit);
    let is_seen = |it: SymbolId| {
        Some(it) == procedure.result || !(is_copied(it) || unit[it].storage == Storage::Automatic)
    };
    let has_gangs = owner == Owner::GangRoutine;
    let implied = Implied::state(&mut work, owner, has_gangs, &is_copied, &is_seen, analysis);
    temporaries::hoist_in(&mut work.body, analysis);
    temporaries::privatize(&mut work, &is_seen, analysis);
    Levels::give(&mut work, owner, false, false, &is_copied, &|_| false, analysis);
    (work.body, implied.warnings)
}
