//! What other files' device code needs from this one.

use crate::ast::{DeclId, DeclKind};
use crate::device::adapt::{Adapter, Draft, calls, globals};
use crate::device::constructs::Failures;
use crate::device::queries::Tree;
use crate::sites::Site;

/// Builds what the program needs whether or not a region of this file does.
pub fn exports(adapter: &mut Adapter, failures: &mut Failures) {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let mut wanted: Vec<DeclId> =
        tree.targets.variables.keys().copied().filter(|&it| tree.target(it).is_some()).collect();
    let outer = ast.outer_declarations().into_iter().filter_map(|node| ast[node].decl);
    wanted.extend(outer.filter(|&decl| tree.is_root(decl)));
    for decl in wanted {
        let at = ast[decl].at.unwrap_or_default();
        // Its error is reported, and stops no other export.
        let _ = match ast[decl].kind {
            DeclKind::Variable if tree.is_defined(decl) || is_linked_for_kernel(tree, decl) => {
                failures.attempt(adapter, at, |this| globals::global(this, decl, at))
            }
            kind if kind.is_function()
                && ast[decl].definition.is_some()
                && tree.is_linkable(decl) =>
            {
                failures.attempt(adapter, at, |this| {
                    calls::need_callee(this, decl, at, &mut Draft::default())
                })
            }
            _ => Ok(()),
        };
    }
}

/// Whether a file with kernels maps another's `link` variable, which what they call may use.
fn is_linked_for_kernel(tree: &Tree, variable: DeclId) -> bool {
    let maps = |site: &Site| {
        let clauses = site.directive.clauses.iter().filter(|it| it.kind.moves_items());
        clauses.flat_map(|it| it.items()).any(|it| tree.item_root(site, it) == Some(variable))
    };
    tree.target(variable).is_some_and(|it| it.is_link)
        && tree.sites.iter().any(|it| it.directive.computes())
        && tree.sites.iter().any(maps)
}
