//! What other files' device code needs from this one.

use crate::ast::{DeclId, DeclKind};
use crate::device::adapt::{Adapter, Draft, calls, globals};
use crate::device::constructs::Failures;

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
            DeclKind::Variable if tree.is_defined(decl) => {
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
