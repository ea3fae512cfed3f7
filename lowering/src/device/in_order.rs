//! Loops whose result depends on the order of all their iterations.
//!
//! One thread runs such a loop, on the original variables. That is right, and slow.

use rex_ir::omp::{Argument, Clause, ClauseKind, Keyword, Leaf};
use rex_ir::{Code, Construct, Diagnostic, Expr};

use super::{Lowerer, Nest};
use crate::analysis::Analysis;
use crate::shape;

/// The clauses that no thread can fulfil from its own iterations alone: a scan, the last
/// conditional assignment, or the last values of a nest whose iterations are not numbered.
pub fn clauses<'a>(construct: &'a Construct, analysis: &Analysis) -> Vec<&'a Clause<Expr>> {
    let nest = Nest::of(construct, analysis);
    let is_rectangular = nest.rectangular == nest.controls.len();
    // With intervening code, the last pass of the outer loops still holds the last iteration.
    let is_perfect = nest.controls.len() == shape::collapse(&construct.directive);
    let needs_order = |clause: &&Clause<Expr>| match clause.kind {
        ClauseKind::Reduction => clause.has(Keyword::Inscan),
        ClauseKind::Lastprivate => clause.has(Keyword::Conditional) || !is_rectangular,
        ClauseKind::Linear => !is_rectangular || !is_perfect,
        _ => false,
    };
    construct.directive.clauses.iter().filter(needs_order).collect()
}

impl Lowerer<'_> {
    /// Makes the construct's loops plain sequential ones if it needs that, and says whether it did.
    pub(super) fn run_in_order(&mut self, construct: &mut Construct) -> bool {
        let clauses = clauses(construct, self.analysis);
        let Some(span) = clauses.first().map(|clause| clause.span) else { return false };
        let originals: Vec<_> =
            clauses.into_iter().flat_map(Clause::items).filter_map(Expr::root).collect();
        let counters =
            shape::associated_loops(construct).0.into_iter().filter(|control| !control.declares);
        let counters: Vec<_> = counters.map(|control| control.variable).collect();
        let directive = &mut construct.directive;
        if directive.has_leaf(Leaf::Distribute) || !shape::has_loops(directive) {
            let what = "this clause here, as its result depends on the order of all the work";
            self.refuse(span, what, "use a loop of one team, or a `max` reduction of the index");
        } else if directive.has_leaf(Leaf::For) {
            let warning = Diagnostic::warning(
                Code::Trap,
                span,
                "one thread runs this loop, which is slow on a GPU",
            );
            self.diagnostics
                .push(warning.help("this clause depends on the order of all iterations"));
        }
        for clause in &mut directive.clauses {
            clause.arguments.main.retain(|argument| match argument {
                Argument::Item(item) => !item.root().is_some_and(|root| originals.contains(&root)),
                _ => true,
            });
            // The one thread runs the last iteration too, so other last values need no copies.
            if matches!(clause.kind, ClauseKind::Lastprivate | ClauseKind::Linear) {
                clause.kind = ClauseKind::Shared;
            }
        }
        let (unit, at) = (self.unit, directive.span);
        let clause = |kind, symbol| shape::clause_for(kind, shape::variable(symbol, unit, at));
        directive
            .clauses
            .extend(originals.into_iter().map(|symbol| clause(ClauseKind::Shared, symbol)));
        for counter in counters {
            if !shape::lists(directive, ClauseKind::Shared, counter) {
                directive.clauses.push(clause(ClauseKind::Private, counter));
            }
        }
        directive.leaves.clear();
        true
    }
}
