//! Clauses and list items that say again what another says, or less.

use std::collections::HashSet;

use crate::Language;
use crate::directives::syntax::{Expr, ExprKind};
use crate::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf, print_clause};

pub(super) fn remove(directive: &mut Directive<Expr>) {
    use ClauseKind::{Auto, Default, Independent, Seq};
    let has = |kind| directive.clause(kind).is_some();
    let (is_seq, is_auto) = (has(Seq), has(Auto));
    let is_present = directive.clauses_of(Default).any(|it| it.has(Keyword::Present));
    let mut seen = HashSet::new();
    directive.clauses.retain(|clause| match clause.kind {
        Independent if is_seq || is_auto => false,
        Auto if is_seq => false,
        Default if is_present && clause.has(Keyword::None) => false,
        kind if kind.is_unique() || kind == Default => seen.insert(spelling(clause)),
        _ => true,
    });
    copy_once(directive);
    directive.clauses.retain(|clause| !clause.arguments.main.is_empty() || !lists(clause.kind));
}

fn spelling(clause: &Clause<Expr>) -> String {
    print_clause(clause, Language::C, &identity)
}

/// Equal for two spellings of one name.
pub(super) fn identity(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Name(name) => name.clone(),
        _ => expr.text.split_whitespace().collect(),
    }
}

fn lists(kind: ClauseKind) -> bool {
    kind.parentheses(Leaf::AccData).shapes().iter().any(|it| it.lists_items())
}

/// Leaves a variable only the clause that does most for its private copy. Reductions with
/// different operators stay, to be reported.
fn copy_once(directive: &mut Directive<Expr>) {
    use ClauseKind::{Firstprivate, Private, Reduction};
    let (mut copied, mut reduced) = (HashSet::new(), HashSet::new());
    // On a combined construct `private` is the loop's, and `firstprivate` the region's.
    let is_combined = directive.leaves.len() > 1;
    for kind in [Reduction, Firstprivate, Private] {
        let mut listed = HashSet::new();
        for clause in directive.clauses.iter_mut().filter(|clause| clause.kind == kind) {
            let operator = clause.arguments.operator().map(|it| it.name(Language::C).to_owned());
            clause.arguments.main.retain(|argument| {
                let Argument::Item(item) = argument else { return true };
                let item = identity(item);
                let is_new = match kind {
                    Reduction => reduced.insert((operator.clone(), item.clone())),
                    _ => !copied.contains(&item) && !listed.contains(&item),
                };
                listed.insert(item);
                is_new
            });
        }
        if kind == Reduction || !is_combined {
            copied.extend(listed);
        }
    }
}
