//! Clauses that apply to one type of device (OpenACC 3.3, section 2.4).

use super::LEVELS;
use crate::directives::{Clause, ClauseKind, Directive, Keyword, Leaf, Operation};

/// What compilers call an NVIDIA GPU, after any `acc_device_`.
const OURS: &[&str] = &["nvidia", "tesla", "cuda", "gpu", "not_host", "default"];

/// Removes the `device_type` clauses, what they say of other devices, and what they override.
pub(super) fn select<E>(directive: &mut Directive<E>) {
    if directive.operation() == Some(Operation::Control) {
        return;
    }
    let is_named = directive.clauses_of(ClauseKind::AccDeviceType).any(names_ours);
    let (mut general, mut specific) = (Vec::new(), Vec::new());
    let mut applies = None;
    for clause in std::mem::take(&mut directive.clauses) {
        if clause.kind == ClauseKind::AccDeviceType {
            applies = Some(names_ours(&clause) || !is_named && clause.has(Keyword::Star));
            continue;
        }
        match applies.filter(|_| may_be_specific(clause.kind)) {
            None => general.push(clause),
            Some(true) => specific.push(clause),
            Some(false) => {}
        }
    }
    let is_routine = directive.has_leaf(Leaf::AccRoutine);
    general.retain(|old| !specific.iter().any(|new| overrides(new.kind, old.kind, is_routine)));
    directive.clauses = general.into_iter().chain(specific).collect();
}

fn names_ours<E>(clause: &Clause<E>) -> bool {
    clause.arguments.names().any(|name| {
        let name = name.to_ascii_lowercase();
        OURS.contains(&name.strip_prefix("acc_device_").unwrap_or(&name))
    })
}

/// Any other clause holds for every device, wherever it stands.
fn may_be_specific(kind: ClauseKind) -> bool {
    use ClauseKind::*;
    LEVELS.contains(&kind)
        || matches!(kind, Async | Wait | NumGangs | NumWorkers | VectorLength | AccBind)
        || matches!(kind, Collapse | Seq | Independent | Auto | Tile)
}

fn overrides(specific: ClauseKind, general: ClauseKind, is_routine: bool) -> bool {
    use ClauseKind::{Auto, Independent, Seq};
    let pair = [specific, general];
    let are_levels = pair.iter().all(|kind| LEVELS.contains(kind) || *kind == Seq);
    specific == general
        || pair.iter().all(|kind| matches!(kind, Seq | Independent | Auto))
        || are_levels && (is_routine || pair.contains(&Seq))
}
