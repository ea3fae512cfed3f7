//! Loops whose result depends on the order of all their iterations.
//!
//! One thread runs such a loop, on the original variables. That is right, and slow.

use rex_ir::{CopyKind, Diagnostic, ListedCopy, Runners, Warning, Work, WorkKind};

use super::{Lowerer, Nest, scan};
use crate::analysis::Analysis;
use crate::shape;

/// The copies that no thread can fulfil from its own iterations alone: some scans, the last
/// conditional assignment, or the last values of a nest whose iterations are not numbered.
pub fn copies_in_order<'a>(work: &'a Work, analysis: &Analysis) -> Vec<&'a ListedCopy> {
    let nest = Nest::of(work, analysis);
    let is_rectangular = nest.rectangular == nest.controls.len();
    // With intervening code, the last pass of the outer loops still holds the last iteration.
    let is_perfect = work.loops().is_some_and(|asked| asked.depth == nest.controls.len());
    let needs_order = |copy: &&ListedCopy| match copy.kind {
        CopyKind::Reduction { scan, .. } => scan && !scan::is_parallel(work, analysis),
        CopyKind::Last { conditional } => conditional || !is_rectangular,
        CopyKind::Linear(_) => !is_rectangular || !is_perfect,
        CopyKind::Private | CopyKind::First => false,
    };
    work.sharing.copies.iter().filter(needs_order).collect()
}

impl Lowerer<'_> {
    /// Makes the construct's loops plain sequential ones if it needs that, and says whether it did.
    pub(super) fn run_in_order(&mut self, work: &mut Work) -> bool {
        let copies = copies_in_order(work, self.analysis);
        let Some(span) = copies.first().map(|copy| copy.span) else { return false };
        let originals: Vec<_> = copies.iter().filter_map(|copy| copy.item.root()).collect();
        let counters = shape::associated_loops(work).0.into_iter().filter(|it| !it.declares);
        let counters: Vec<_> = counters.map(|control| control.variable).collect();
        if work.is_over_teams() || work.loops().is_none() {
            let what = "this clause here, as its result depends on the order of all the work";
            self.refuse(span, what, "use a loop of one team, or a `max` reduction of the index");
        } else if work.is_over_threads() {
            let warning = Diagnostic::warning(
                Warning::OneThread,
                span,
                "one thread runs this loop, which is slow on a GPU",
            );
            self.diagnostics
                .push(warning.help("this clause depends on the order of all iterations: find the last one by a `max` reduction of the index"));
        }
        let sharing = &mut work.sharing;
        sharing.copies.retain(|copy| {
            // The one thread runs the last iteration too, so other last values need no copies.
            let is_original = |root: &_| originals.contains(root) || copy.kind.is_last();
            let original = copy.item.root().filter(is_original);
            sharing.shared.extend(original);
            original.is_none()
        });
        for counter in counters.into_iter().filter(|it| !sharing.shared.contains(it)) {
            let item = shape::variable(counter, self.unit, work.span);
            sharing.copies.push(ListedCopy::new(CopyKind::Private, item));
        }
        (work.kind, work.runners, work.team) = (WorkKind::Block, Runners::All, None);
        (work.starts_teams, work.is_task) = (false, false);
        true
    }
}
