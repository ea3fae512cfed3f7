//! Expressions that the device file has as their result, as it could not compute them.

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};

/// Says whether the node and its children have been dealt with.
pub fn fold_node(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, node) = (tree.ast, &tree.ast[id]);
    let mut tokens = node.tokens.clone();
    let text = match (node.real, node.value) {
        (Some(real), _) if *ast.shape(id) == (Shape::Real { bytes: 4 }) => {
            format!("{:?}f", real as f32)
        }
        (Some(real), _) => format!("{real:?}"),
        (_, Some(value))
            if asks_about_host(tree, adapter.scope, id)
                || reads_captured_constant(tree, adapter.scope, id) =>
        {
            adapter.reach().typed_literal(value, node.ty, tokens.start)?
        }
        _ if is_type_of_lambda_call(tree, adapter.scope, id) => {
            tokens = tokens.start - 2..tokens.end + 1;
            let callee = node.decl.filter(|_| node.kind == NodeKind::Call);
            let reference = callee.and_then(|it| ast.reference_result(it));
            adapter.reach().type_operand(reference.unwrap_or(node.ty), tokens.start)?
        }
        _ => return fold_choice(adapter, id, draft),
    };
    draft.edits.supersede(tokens, text);
    Ok(true)
}

/// Writes out types such as `std::vector<double>::value_type`, whose class the device lacks.
pub fn fold_member_types(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let is_hosts = |it: DeclId| {
        ast[it].kind.is_class()
            && ast[it].at.is_none()
            && !tree.is_library_class(it)
            && !tree.is_library_constant(it)
    };
    let is_member_type = |&it: &DeclId| {
        ast[it].kind == DeclKind::Typedef
            && ast[it].parent.is_some_and(is_hosts)
            && adapter.scope.owner != Owner::Declaration
    };
    let mentions = ast[id].children.iter().filter(|&&it| ast[it].kind == NodeKind::Mention);
    let found = mentions
        .filter_map(|&it| Some((ast[it].tokens.clone(), ast[it].decl.filter(is_member_type)?)));
    for (tokens, typedef) in Vec::from_iter(found) {
        let ty = adapter.reach().type_operand(ast[typedef].ty, tokens.start)?;
        let tokens = qualifier_start(tree, tokens.start)..tokens.end;
        draft.folded.push(tokens.clone());
        draft.edits.supersede(tokens, ty);
    }
    Ok(())
}

/// Where `typename a::b<c>::` starts before a name.
fn qualifier_start(tree: &Tree, mut at: usize) -> usize {
    while at > 1 && tree.is(at - 1, "::") {
        let mut depth = 0;
        at = (0..at - 1)
            .rfind(|&at| {
                depth += i32::from(tree.is(at, ">")) + 2 * i32::from(tree.is(at, ">>"))
                    - i32::from(tree.is(at, "<"));
                depth <= 0 && !tree.is(at, "<")
            })
            .unwrap_or(0);
    }
    at - usize::from(tree.is(at.wrapping_sub(1), "typename"))
}

/// Whether a node names a template parameter that stands for a type that the device lacks.
fn asks_about_host(tree: &Tree, scope: &Scope, id: NodeId) -> bool {
    let is_it = |at| scope.host_types.iter().any(|name| tree.is(at, name));
    !scope.host_types.is_empty() && tree.ast[id].tokens.clone().any(is_it)
}

/// Whether a node reads an object that is constant on the host, and a variable in the kernel.
fn reads_captured_constant(tree: &Tree, scope: &Scope, id: NodeId) -> bool {
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let is_captured = |it: DeclId| {
        ast.is_local(it)
            && !scope.holds(&ast[it])
            && !ast[ast.referent(ast[it].ty)].shape.is_arithmetic()
            && tree.closure(ast[it].ty).is_none()
    };
    matches!(ast[id].kind, NodeKind::Member | NodeKind::Call | NodeKind::Subscript)
        && scope.is_kernel
        && !tree.is(at.wrapping_sub(1), "&")
        && ast.descendants(id).filter_map(|it| ast.variable(it)).any(is_captured)
        && !tree.in_generic_lambda(at)
}

fn is_type_of_lambda_call(tree: &Tree, scope: &Scope, id: NodeId) -> bool {
    let (ast, tokens) = (tree.ast, &tree.ast[id].tokens);
    let is_hosts = |it| {
        uses::named(ast, it)
            .is_some_and(|it| tree.closure(ast[it].ty).is_some() && !scope.holds(&ast[it]))
    };
    scope.owner == Owner::Region
        && ast[id].kind.is_expression()
        && tree.is(tokens.start.wrapping_sub(2), "decltype")
        && tree.is(tokens.end, ")")
        && ast.descendants(id).any(is_hosts)
}

/// The condition of an `if constexpr` shows in the branch that it has discarded.
fn fold_choice(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let [condition, branches @ ..] = &ast[id].children[..] else { return Ok(false) };
    if ast[id].kind != NodeKind::If
        || !tree.is(at + 1, "constexpr")
        || !tree.has_plain_condition(id)
        || !asks_about_host(tree, adapter.scope, *condition)
        || tree.in_generic_lambda(at)
    {
        return Ok(false);
    }
    let holds = branches.first().is_some_and(|&then| !tree.is_discarded(then));
    draft.edits.supersede(tree.balanced(*condition), holds.to_string());
    branches.iter().try_for_each(|&it| adapter.scan(it, draft)).map(|()| true)
}
