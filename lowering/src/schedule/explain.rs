//! Says where each loop has gone, and warns of a kernel that stays slow.

use rex_ir::directives::advice::{self, Advice};
use rex_ir::plan::{Count, Kernel, LoopMapping, Loops, Placement, Sharing, StepKind, Workers};
use rex_ir::{Diagnostic, LoopControl, Span, StmtKind, SymbolId, Warning, visit};

use super::cost::{self, SCATTERED};
use crate::analysis::dependence::{Cause, LoopId, Obstacle, Trace};

/// A constant number of iterations from which a loop is worth a whole device.
const LONG: i128 = 4096;

/// What the trace says of a region's own loops, in the order of the source.
pub struct Survey(Vec<Facts>);

struct Facts {
    variable: SymbolId,
    /// With the variable, it tells the loop from all others.
    limit: Span,
    span: Span,
    /// Indices of the loops around it.
    around: Vec<usize>,
    obstacle: Option<Obstacle>,
    /// The obstacle is one element that all its iterations write, which no directive would remove.
    is_recurrence: bool,
    is_short: bool,
    is_long: bool,
    /// The share of the region's accesses that it makes.
    share: f64,
    /// If most of its accesses are a sector or more apart along it, the most frequent one.
    scattered: Option<(String, Span)>,
}

impl Survey {
    pub fn of(trace: &Trace) -> Self {
        let own =
            Vec::from_iter((0..trace.loops.len()).filter(|&id| trace.loops[id].source.is_some()));
        let all: f64 = cost::weighted(trace, 0..trace.touches.len()).map(|it| it.2).sum();
        let facts = |&id: &LoopId| {
            let repetition = &trace.loops[id];
            let control = &repetition.source?.control;
            let is_given =
                repetition.work.is_some_and(|it| it.is_over_teams() || it.is_over_threads());
            let touches = || cost::weighted(trace, repetition.touches.clone());
            let far =
                Vec::from_iter(touches().filter(|it| cost::sectors(trace, it.1, id) >= SCATTERED));
            let accesses: f64 = touches().map(|it| it.2).sum();
            let is_scattered = far.iter().map(|it| it.2).sum::<f64>() > 0.7 * accesses;
            let worst =
                far.iter().rev().max_by(|a, b| a.2.total_cmp(&b.2)).filter(|_| is_scattered);
            let obstacle = (!is_given).then(|| trace.freedom(id).err()).flatten();
            let is_recurrence = obstacle.as_ref().is_some_and(|it| is_recurrence(trace, id, it));
            Some(Facts {
                variable: control.variable,
                limit: control.limit.span,
                span: repetition.span,
                around: trace
                    .around(repetition.parent)
                    .filter_map(|it| own.binary_search(&it).ok())
                    .collect(),
                obstacle,
                is_recurrence,
                is_short: cost::is_short(trace, id),
                is_long: trace.trips(id).is_none_or(|trips| trips >= LONG)
                    && touches().any(|it| trace.is_global_memory(it.1)),
                share: accesses / all,
                scattered: worst.map(|it| (trace.name(it.1), it.1.span)),
            })
        };
        Self(own.iter().filter_map(facts).collect())
    }

    pub fn mappings(&self, kernel: &Kernel, unit: &rex_ir::Unit) -> Vec<LoopMapping> {
        let mut placed = Vec::new();
        visit::each_stmt(&kernel.body, &mut |stmt| {
            if let StmtKind::Step(step) = &stmt.kind
                && let StepKind::Loops(loops) = &step.kind
            {
                placed.extend(
                    loops
                        .nest
                        .iter()
                        .enumerate()
                        .filter_map(|(at, it)| Some((it, placement(loops, at)?))),
                );
            }
        });
        let mapping = |facts: &Facts| {
            let is_it = |it: &&(&LoopControl, Placement)| {
                (it.0.variable, it.0.limit.span) == (facts.variable, facts.limit)
            };
            let serial = || {
                let (reason, span) = match &facts.obstacle {
                    Some(obstacle) => (obstacle.reason(unit), Some(obstacle.span)),
                    None if facts.is_short => ("it is short".into(), None),
                    None => ("the threads are better used on other loops".into(), None),
                };
                Placement::InOrder { reason, span }
            };
            let placement = placed.iter().find(is_it).map_or_else(serial, |it| it.1.clone());
            LoopMapping { span: facts.span, variable: facts.variable, placement }
        };
        self.0.iter().map(mapping).collect()
    }

    /// For a kernel that has its [`Self::mappings`]. It says nothing if the user set the size.
    pub fn warning(
        &self,
        kernel: &Kernel,
        is_limited: bool,
        unit: &rex_ir::Unit,
    ) -> Option<Diagnostic> {
        let loops = || self.0.iter().zip(&kernel.loops).enumerate();
        let is_serial = |at: usize| matches!(kernel.loops[at].placement, Placement::InOrder { .. });
        let is_heavy = |facts: &Facts| facts.share >= 0.5 && facts.is_long;
        let standard = unit.regions[kernel.region].construct.directive.standard();
        let advice = advice::of(standard);
        let because = |warning: Diagnostic, facts: &Facts| match &facts.obstacle {
            Some(obstacle) => {
                let name = &unit[facts.variable].name;
                let label =
                    format!("the loop over `{name}` runs in order, as {}", obstacle.reason(unit));
                warning.label(obstacle.span, label).help(remedy(&obstacle.cause, advice, unit))
            }
            None => warning,
        };
        let geometry = &kernel.geometry;
        if geometry.threads == Count::One && !is_limited {
            let (_, (facts, _)) = loops().find(|it| is_serial(it.0) && is_heavy(it.1.0))?;
            let who =
                if geometry.teams == Count::One { "one thread" } else { "one thread of each team" };
            let message = format!("{who} runs this loop, which is slow on a GPU");
            let warning = Diagnostic::warning(Warning::OneThread, facts.span, message);
            return Some(because(warning.help(if_independent(advice.share_out)), facts));
        }
        if geometry.teams == Count::One && !is_limited {
            let (_, (facts, _)) = loops().find(|it| !is_serial(it.0) && is_heavy(it.1.0))?;
            let message = "one team runs this loop, which leaves most of a GPU idle";
            let warning = Diagnostic::warning(Warning::OneTeam, facts.span, message);
            return Some(warning.help(if_independent(advice.share_out)));
        }
        let is_across_lanes = |mapping: &LoopMapping| match mapping.placement {
            Placement::Axis(axis) => axis == 0,
            Placement::Grid | Placement::Threads => true,
            Placement::Teams | Placement::InOrder { .. } => false,
        };
        let (at, (facts, _)) =
            loops().rfind(|it| is_across_lanes(it.1.1) && it.1.0.share >= 0.5)?;
        let is_transposed = geometry.rows.is_some_and(|rows| rows.are_adjacent);
        let (name, span) = facts.scattered.clone().filter(|_| facts.is_long && !is_transposed)?;
        // Without a loop that would do better, the layout leaves no choice.
        let is_better = |it: &Facts| it.scattered.is_none() && is_heavy(it) && !it.is_recurrence;
        let inner =
            loops().find(|it| it.1.0.around.contains(&at) && is_serial(it.0) && is_better(it.1.0));
        let inner = inner?.1.0;
        let message = format!("neighbouring threads use elements of `{name}` that lie far apart");
        let help = format!(
            "store `{name}` so that `{}` is the index with unit stride",
            unit[facts.variable].name
        );
        let warning = because(Diagnostic::warning(Warning::ScatteredAccess, span, message), inner);
        let help =
            warning.help.as_ref().map_or(help.clone(), |first| format!("{first}; or {help}"));
        Some(warning.help(help))
    }
}

fn is_recurrence(trace: &Trace, id: LoopId, obstacle: &Obstacle) -> bool {
    let touches = &trace.touches[trace.loops[id].touches.clone()];
    let mut writes = touches.iter().filter(|it| it.writes && it.span == obstacle.span);
    matches!(obstacle.cause, Cause::Dependence(_))
        && writes.any(|touch| {
            let mut inner = trace.around(touch.inside).filter(|it| *it >= id);
            !inner.any(|each| trace.moves(touch, each))
        })
}

fn if_independent(remedy: &str) -> String {
    format!("if its iterations are independent, {remedy}")
}

fn remedy(cause: &Cause, advice: &Advice, unit: &rex_ir::Unit) -> String {
    match *cause {
        Cause::Sum(id) => {
            format!(
                "if the order may change, give that loop a `loop` directive with a `reduction` of `{}`",
                unit[id].name
            )
        }
        Cause::Kept(id) => {
            format!("give that loop another variable in the place of `{}`", unit[id].name)
        }
        Cause::Uncounted => "give that loop a signed variable and a constant step".into(),
        Cause::Output => "move the output out of that loop".into(),
        Cause::Jump => {
            "let that loop run to its end, and keep what it finds by a `reduction`".into()
        }
        Cause::Synchronisation | Cause::Team | Cause::Call(_) | Cause::Unfollowed => {
            if_independent(advice.give_threads)
        }
        Cause::Dependence(_) | Cause::Overlap(..) => if_independent(advice.promise),
    }
}

/// `None` if each thread runs all of it.
fn placement(loops: &Loops, at: usize) -> Option<Placement> {
    let from_inside = loops.nest.len() - 1 - at;
    Some(match &loops.sharing {
        Sharing::Axes | Sharing::Covered { .. } => Placement::Axis(from_inside.min(2)),
        Sharing::Rows => Placement::Axis((from_inside + 1).min(2)),
        Sharing::Lanes => Placement::Axis(0),
        Sharing::Split(splits) => match Vec::from_iter(splits.iter().map(|it| it.workers))[..] {
            [] => return None,
            [Workers::Blocks] => Placement::Teams,
            [Workers::Team] => Placement::Threads,
            _ => Placement::Grid,
        },
    })
}
