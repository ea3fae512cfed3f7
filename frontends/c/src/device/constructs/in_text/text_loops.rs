//! Parallel loops of device functions that call a lambda, as portability layers have them.
//!
//! Such a loop cannot be outlined, as the lambda's type has no name. It stays in its text without
//! its directive, and lowering judges that by [`rex_ir::TextTeams`].

use rex_ir::directives::{ClauseKind, Leaf};

use crate::ast::{DeclId, NodeId, NodeKind};

use crate::device::adapt::Adapter;
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::reachability::Reached;

use crate::sites::{Site, Syntax};

/// Whether the text under a directive means the same without it.
pub fn says_nothing(tree: &Tree, site: &Site, probe: NodeId) -> bool {
    let (ast, directive) = (tree.ast, &site.directive);
    let has_own_counters = || {
        let loops = ast.descendants(probe).filter(|&it| ast[it].kind == NodeKind::For);
        loops.into_iter().all(|it| declares_counter(tree, it))
    };
    let is_in_order = directive.clause(ClauseKind::Seq).is_some()
        && directive.clause(ClauseKind::Private).is_none();
    !tree.options.followed.has(directive.standard())
        || matches!(directive.leaves[..], [Leaf::AccCache | Leaf::AccDeclare])
        || is_in_order && has_own_counters()
}

fn declares_counter(tree: &Tree, statement: NodeId) -> bool {
    let ast = tree.ast;
    ast[statement].children.first().is_some_and(|&it| ast[it].kind == NodeKind::Declarations)
}

/// The loop under a directive, if it calls a lambda and no clause gives it private variables.
pub fn bare_loop(tree: &Tree, reached: &mut Reached, site: &Site, probe: NodeId) -> Option<NodeId> {
    use ClauseKind::*;
    let (ast, directive) = (tree.ast, &site.directive);
    let is_plain = matches!(
        directive.leaves[..],
        [Leaf::Simd] | [Leaf::Parallel, Leaf::For] | [Leaf::Parallel, Leaf::For, Leaf::Simd]
    ) && directive.clauses.iter().all(|it| {
        matches!(it.kind, Collapse | NumThreads | Reduction | Safelen | Schedule | Shared | Simdlen)
    });
    let has = |kind| directive.clause(kind).is_some();
    let is_within_gang = (has(Worker) || has(Vector)) && !has(Gang) && !has(Private);
    let statement = tree.governed(site, probe).filter(|_| is_plain || is_within_gang)?;
    let is_lambda =
        |it: DeclId| tree.closure(ast[it].ty).is_some() && ast[it].at < Some(site.tokens.start);
    let parts = || ast.descendants(statement);
    let is_it = parts().filter_map(|it| uses::named(ast, it)).any(is_lambda)
        && parts().filter(|&it| ast[it].kind == NodeKind::For).all(|it| declares_counter(tree, it))
        && tree.sites_in(&ast[statement].tokens).is_empty();
    if is_it && directive.has_leaf(Leaf::Parallel) {
        let first = site.tokens.start;
        reached.text_teams.bare_loop.get_or_insert(tree.text.span(&(first..first + 1)));
    }
    is_it.then_some(statement)
}

/// Notes a construct that binds to a team which it does not make.
pub fn note_binding(adapter: &mut Adapter, site: &Site, directive: &Syntax) {
    use Leaf::{Critical, Flush, Parallel, Simd};
    let has_team = directive.has_leaf(Parallel) || adapter.scope.constructs.contains(&Parallel);
    let is_alone =
        directive.is_atomic() || matches!(directive.leaves[..], [Critical | Flush | Simd]);
    if !has_team && !is_alone {
        adapter.note_team_use(site.tokens.start);
    }
}
