//! Variables that a directive lists in clauses that contradict each other.

use std::collections::HashMap;

use super::{Checker, SyntaxClause};
use crate::directives::syntax::{Expr, ExprKind};
use crate::directives::{ClauseKind, Leaf, accepts};
use crate::{Code, Diagnostic, Span, Warning};

impl Checker<'_> {
    pub(super) fn data_sharing(&mut self) {
        let mut seen: HashMap<String, Vec<(&SyntaxClause, Span)>> = HashMap::new();
        for clause in &self.directive.clauses {
            for item in clause.items() {
                let Some(variable) = variable(item) else { continue };
                let uses = seen.entry(variable).or_default();
                match uses.iter().find(|(earlier, _)| self.contradict(earlier, clause)) {
                    Some((earlier, span)) => self.listed_twice(item, clause, earlier, *span),
                    None if uses.iter().any(|(earlier, _)| std::ptr::eq(*earlier, clause)) => {}
                    None => uses.push((clause, item.span)),
                }
            }
        }
    }

    fn listed_twice(
        &mut self,
        item: &Expr,
        clause: &SyntaxClause,
        earlier: &SyntaxClause,
        at: Span,
    ) {
        use ClauseKind::{Firstprivate, Private, Shared};
        let (first, second) = (self.name(earlier), self.name(clause));
        if first != second {
            let message = format!("`{}` is in both `{first}` and `{second}`", item.text);
            return self.conflict(item.span, at, message);
        }
        // The standard forbids these too, but their meaning is plain and Clang takes them.
        let is_harmless = matches!(clause.kind, Private | Firstprivate | Shared);
        let message = format!("`{}` is listed twice in `{first}`", item.text);
        let error =
            Diagnostic::error(Code::Clause, item.span, message).label(at, "it is already here");
        self.diagnostics.push(if is_harmless {
            error.softened(Warning::RepeatedItem)
        } else {
            error
        });
    }

    /// Whether one variable may not be in both clauses, which may be the same one.
    fn contradict(&self, first: &SyntaxClause, second: &SyntaxClause) -> bool {
        use ClauseKind::*;
        let leaves = self.directive.leaves.as_slice();
        if !leaves.iter().any(|leaf| first.names(*leaf) && second.names(*leaf)) {
            return false;
        }
        let pair = [first.kind, second.kind];
        let is = |one, other| pair == [one, other] || pair == [other, one];
        let has = |kinds: &[ClauseKind]| pair.iter().any(|kind| kinds.contains(kind));
        let only = |kinds: &[ClauseKind]| pair.iter().all(|kind| kinds.contains(kind));
        // On a compound directive the data-sharing clause goes to an inner leaf instead.
        let stays_on_target = |kind| !leaves.iter().skip(1).any(|leaf| accepts(*leaf, kind));
        match leaves {
            [Leaf::DeclareTarget] => has(&[Link, Local]) && first.kind != second.kind,
            [Leaf::TargetUpdate] => is(To, From),
            [Leaf::DeclareSimd] => only(&[Linear, Uniform]) || is(Aligned, Aligned),
            _ if is(Firstprivate, Lastprivate) => self.directive.has_leaf(Leaf::Distribute),
            _ if only(&[Private, Firstprivate, Lastprivate, Shared, Linear, Reduction]) => true,
            _ if only(&[InReduction, Private, Firstprivate, Lastprivate]) => true,
            _ if is(Aligned, Aligned) || is(Nontemporal, Nontemporal) => true,
            _ if is(IsDevicePtr, HasDeviceAddr) || is(UseDevicePtr, UseDeviceAddr) => true,
            _ if is(Map, IsDevicePtr) || is(Map, HasDeviceAddr) => true,
            _ if has(&[Copyprivate]) => has(&[Private, Firstprivate]),
            [Leaf::Target, ..] if has(&[Map, IsDevicePtr, HasDeviceAddr]) => {
                [Private, Firstprivate]
                    .into_iter()
                    .any(|kind| has(&[kind]) && stays_on_target(kind))
            }
            _ => false,
        }
    }
}

/// The variable that an item is the whole of. A section of a pointer is other storage than the
/// pointer, and only the frontend knows which names are pointers.
fn variable(item: &Expr) -> Option<String> {
    match &item.kind {
        ExprKind::Name(name) => Some(name.clone()),
        ExprKind::CommonBlock(name) => Some(format!("/{name}/")),
        _ => None,
    }
}
