//! The `const` of objects that a kernel declares anew.
//!
//! A symbol's spelling has no qualifiers, so that it can declare copies. Where `const` chooses
//! among overloads, each mention gets it back.

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::adapt::Draft;
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};

/// Whether a variable is `const`, or a member that the method at a token cannot change.
fn is_const_at(tree: &Tree, decl: DeclId, at: usize) -> bool {
    let (ast, variable) = (tree.ast, &tree.ast[decl]);
    let ty = ast.referent(variable.ty);
    ast[ty].is_const
        || (variable.kind == DeclKind::Field
            && ty == variable.ty
            && !variable.is_mutable
            && tree.method_at(at).is_ok_and(|(method, _)| ast[method].is_const_method))
}

pub fn keep_const(tree: &Tree, scope: &Scope, mention: NodeId, decl: DeclId, draft: &mut Draft) {
    let (ast, tokens) = (tree.ast, tree.ast[mention].tokens.clone());
    let (at, ty) = (tokens.start, ast.referent(ast[decl].ty));
    let is_object = !tree.is_variable_length(decl) && !tree.is_constant(decl);
    let is_written = scope.owner == Owner::Procedure && ast[decl].kind == DeclKind::Parameter;
    if !is_object || is_written || !tree.holds_overloaded(ty) || !is_const_at(tree, decl, at) {
        return;
    }
    let lambda = tree.path_to(at).into_iter().rfind(|&it| ast[it].kind == NodeKind::Lambda);
    let is_capture =
        lambda.and_then(|it| ast.body(it)).is_some_and(|body| at < ast[body].tokens.start);
    if !is_capture && !tree.is(at.wrapping_sub(2), "decltype") {
        draft.edits.wrap(tokens, "rex::as_const(", ")");
    }
}
