//! Parallel loops of device functions that call a lambda, as portability layers have them.
//!
//! Such a loop cannot be outlined, as the lambda's type has no name. But a `parallel` in a called
//! function has one thread, so the loop can stay where it is, without its directive, unless some
//! code could tell which team it is in.

use rex_ir::omp::{ClauseKind, Leaf};

use crate::ast::{DeclId, NodeId, NodeKind};
use crate::device::analysis::uses;
use crate::device::{Builder, Outcome};
use crate::sites::{Site, Syntax};

#[derive(Clone, Default)]
pub struct SerialLoops {
    /// The first token of one that has lost a `parallel`.
    first: Option<usize>,
    /// Where some called code depends on its team.
    witness: Option<usize>,
}

impl Builder<'_> {
    /// The loop under a directive, if it calls a lambda and means the same without the directive.
    pub fn serial_loop(&mut self, site: &Site, probe: NodeId) -> Option<NodeId> {
        use ClauseKind::{Collapse, NumThreads, Reduction, Safelen, Schedule, Shared, Simdlen};
        let (ast, directive) = (self.ast, &site.directive);
        let is_plain = matches!(
            directive.leaves[..],
            [Leaf::Simd] | [Leaf::Parallel, Leaf::For] | [Leaf::Parallel, Leaf::For, Leaf::Simd]
        ) && directive.clauses.iter().all(|it| {
            matches!(
                it.kind,
                Collapse | NumThreads | Reduction | Safelen | Schedule | Shared | Simdlen
            )
        });
        let statement = self.governed(site, probe).filter(|_| is_plain)?;
        let declares_variable = |&it: &NodeId| {
            ast[it].children.first().is_some_and(|&it| ast[it].kind == NodeKind::Declarations)
        };
        let is_lambda =
            |it: DeclId| self.closure(ast[it].ty).is_some() && ast[it].at < Some(site.tokens.start);
        let parts = || ast.descendants(statement);
        let is_it = parts().filter_map(|it| uses::named(ast, it)).any(is_lambda)
            && parts().filter(|&it| ast[it].kind == NodeKind::For).all(|it| declares_variable(&it))
            && self.sites_in(&ast[statement].tokens).is_empty();
        if is_it && directive.has_leaf(Leaf::Parallel) {
            self.needs.serial_loops.first.get_or_insert(site.tokens.start);
        }
        is_it.then_some(statement)
    }

    /// Notes code that asks about its team, unless it is a region's own text.
    pub fn note_team_use(&mut self, at: usize) {
        let ast = self.ast;
        if !self.scope.is_kernel
            || self.path_to(at).iter().any(|&it| {
                ast[it].kind == NodeKind::Lambda && ast[it].tokens.start >= self.scope.tokens.start
            })
            || self.scope.captures.is_some()
        {
            self.needs.serial_loops.witness.get_or_insert(at);
        }
    }

    /// The same for a construct that binds to a team which it does not make.
    pub fn note_binding(&mut self, site: &Site, directive: &Syntax) {
        use Leaf::{Atomic, Critical, Flush, Parallel, Simd};
        let has_team = directive.has_leaf(Parallel) || self.scope.constructs.contains(&Parallel);
        if !has_team && !matches!(directive.leaves[..], [Atomic | Critical | Flush | Simd]) {
            self.note_team_use(site.tokens.start);
        }
    }

    pub fn check_serial_loops(&self) -> Outcome<()> {
        let SerialLoops { first: Some(first), witness: Some(witness) } = self.needs.serial_loops
        else {
            return Ok(());
        };
        Err(self
            .unsupported(
                first,
                "rex cannot translate this loop, which calls a lambda, in a device function",
            )
            .label(
                self.text.span(&(witness..witness + 1)),
                "it may lead to this, which depends on its team",
            )
            .help("write the loop in the region itself"))
    }
}
