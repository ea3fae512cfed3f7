//! Parallel loops of device functions that call a lambda, as portability layers have them.
//!
//! Such a loop cannot be outlined, as the lambda's type has no name. But a `parallel` in a called
//! function has one thread, so the loop can stay where it is, without its directive, unless some
//! code could tell which team it is in.

use rex_ir::omp::{ClauseKind, Leaf};

use crate::ast::{DeclId, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::reachability::Reached;
use crate::device::reachability::reached::SerialLoops;
use crate::sites::{Site, Syntax};

/// The loop under a directive, if it calls a lambda and means the same without the directive.
pub fn serial_loop(
    tree: &Tree,
    reached: &mut Reached,
    site: &Site,
    probe: NodeId,
) -> Option<NodeId> {
    use ClauseKind::{Collapse, NumThreads, Reduction, Safelen, Schedule, Shared, Simdlen};
    let (ast, directive) = (tree.ast, &site.directive);
    let is_plain = matches!(
        directive.leaves[..],
        [Leaf::Simd] | [Leaf::Parallel, Leaf::For] | [Leaf::Parallel, Leaf::For, Leaf::Simd]
    ) && directive.clauses.iter().all(|it| {
        matches!(it.kind, Collapse | NumThreads | Reduction | Safelen | Schedule | Shared | Simdlen)
    });
    let statement = tree.governed(site, probe).filter(|_| is_plain)?;
    let declares_variable = |&it: &NodeId| {
        ast[it].children.first().is_some_and(|&it| ast[it].kind == NodeKind::Declarations)
    };
    let is_lambda =
        |it: DeclId| tree.closure(ast[it].ty).is_some() && ast[it].at < Some(site.tokens.start);
    let parts = || ast.descendants(statement);
    let is_it = parts().filter_map(|it| uses::named(ast, it)).any(is_lambda)
        && parts().filter(|&it| ast[it].kind == NodeKind::For).all(|it| declares_variable(&it))
        && tree.sites_in(&ast[statement].tokens).is_empty();
    if is_it && directive.has_leaf(Leaf::Parallel) {
        reached.serial_loops.first.get_or_insert(site.tokens.start);
    }
    is_it.then_some(statement)
}

/// The same for a construct that binds to a team which it does not make.
pub fn note_binding(adapter: &mut Adapter, site: &Site, directive: &Syntax) {
    use Leaf::{Atomic, Critical, Flush, Parallel, Simd};
    let has_team = directive.has_leaf(Parallel) || adapter.scope.constructs.contains(&Parallel);
    if !has_team && !matches!(directive.leaves[..], [Atomic | Critical | Flush | Simd]) {
        adapter.note_team_use(site.tokens.start);
    }
}

pub fn check_serial_loops(tree: &Tree, reached: &Reached) -> Outcome<()> {
    let SerialLoops { first: Some(first), witness: Some(witness) } = reached.serial_loops else {
        return Ok(());
    };
    Err(tree
        .unsupported(
            first,
            "rex cannot translate this loop, which calls a lambda, in a device function",
        )
        .label(
            tree.text.span(&(witness..witness + 1)),
            "it may lead to this, which depends on its team",
        )
        .help("write the loop in the region itself"))
}
