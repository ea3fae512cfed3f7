//! `using` directives and declarations in blocks, and those that a kernel takes from its place.

use rex_ir::{Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::reachability::usings;

/// What stands for one in a block of device code. It keeps only what the block goes on to name,
/// and no variable: each name of one is bound or qualified by itself.
pub fn in_block(adapter: &mut Adapter, node: NodeId) -> Outcome<Pieces> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let (tokens, targets) = (usings::tokens(tree, node), usings::targets(tree, node));
    if targets.iter().all(|&it| ast[it].at.is_none()) {
        return Ok(pieces![tree.unedited(tokens), ";"]);
    }
    let block =
        ast.path_to(tokens.start).into_iter().rfind(|&it| ast[it].kind == NodeKind::Compound);
    let rest = tokens.end..block.map_or(tokens.end, |it| ast[it].tokens.end);
    let is_called = |function: DeclId| {
        let calls = ast.nodes.iter().filter(|it| it.kind == NodeKind::Call);
        let mut callees = calls.filter(|it| rest.contains(&it.tokens.start)).flat_map(|it| it.decl);
        callees.any(|callee| ast.patterns(callee).any(|it| it == function))
    };
    let mut kept = Vec::new();
    for target in targets.into_iter().filter(|&it| ast[it].at.is_some()) {
        let is_named = rest.clone().any(|at| tree.is(at, &ast[target].name));
        let is_kept = match ast[target].kind {
            DeclKind::Namespace => {
                adapter.reached.namespaces.insert(target);
                true
            }
            kind if kind.is_function() => is_called(target),
            DeclKind::Variable if !(tree.is_constant(target) || tree.is_table(target)) => false,
            DeclKind::Other => is_named,
            _ => is_named && adapter.reach().need(target, tokens.start).is_ok(),
        };
        kept.extend(is_kept.then_some(target));
    }
    let lines = usings::lines(tree, kept);
    Ok(if lines.is_empty() { ";".into() } else { lines.join(" ").into() })
}

/// Clang has no node for a typedef that is named through a `using` declaration.
pub fn need_typedefs(adapter: &mut Adapter, at: usize) {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let earlier = tree.namesakes.of(&tree.text.tokens[at].text).filter(|&it| ast[it].at < Some(at));
    let is_wanted = |&&it: &&DeclId| {
        ast[it].kind == DeclKind::Typedef && ast[it].at.is_some() && !ast.is_member(it)
    };
    for &typedef in earlier.flat_map(|it| &ast[it].targets).filter(is_wanted) {
        // The word may mean something else here.
        let _ = adapter.reach().need(typedef, at);
    }
}

/// A kernel stands at file scope, so it needs the names that its host function sees at a token.
pub fn open_namespaces(adapter: &mut Adapter, at: usize) {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let Some((function, Some(decl))) = tree.function_at(at).map(|node| (node, ast[node].decl))
    else {
        return;
    };
    let is_named = |&it: &DeclId| ast[it].kind == DeclKind::Namespace && !ast[it].name.is_empty();
    for namespace in Vec::from_iter(ast.ancestors(decl).filter(is_named)).into_iter().rev() {
        let is_using = |&node: &NodeId| {
            matches!(ast.declares(node), Some(DeclKind::Using | DeclKind::UsingDirective))
                && ast[node].decl.is_some_and(|it| ast[it].parent == Some(namespace))
        };
        if adapter.reached.declares(tree, namespace)
            || ast.outer_declarations().iter().any(is_using)
        {
            adapter.reached.namespaces.insert(namespace);
            adapter.declare_in_region(usings::lines(tree, [namespace]).concat(), namespace);
        }
    }
    let is_in_force = |&&node: &&NodeId| {
        let path = tree.path_to(ast[node].tokens.start);
        let block = path.into_iter().rfind(|&it| ast[it].kind == NodeKind::Compound);
        ast[node].tokens.start < at && block.is_some_and(|it| ast[it].tokens.contains(&at))
    };
    let mut taken = Vec::new();
    // The innermost declaration of a name hides the others.
    for &node in ast.usings(function).iter().rev().filter(is_in_force) {
        if usings::keeps_overloads(tree, adapter.reached, node) {
            adapter
                .declare_in_region(pieces![tree.unedited(usings::tokens(tree, node)), ";"], decl);
        }
        let is_wanted = |&it: &DeclId| {
            let (name, kind) = (&ast[it].name, ast[it].kind);
            let is_between = |it: DeclId| {
                ast[it].at.is_some_and(|own| (ast[node].tokens.end..at).contains(&own))
            };
            // Any other name has its namespace written out.
            let is_bare = kind == DeclKind::Typedef || kind.is_function();
            let is_hidden = || {
                tree.namesakes.of(name).any(|it| is_between(it) && ast[it].kind != DeclKind::Using)
            };
            adapter.reached.declares(tree, it)
                && (kind == DeclKind::Namespace
                    || (is_bare && !is_hidden() && (kind.is_function() || !taken.contains(&name))))
        };
        let targets = Vec::from_iter(usings::targets(tree, node).into_iter().filter(is_wanted));
        taken.extend(targets.iter().map(|&it| &ast[it].name));
        usings::lines(tree, targets).into_iter().for_each(|it| adapter.declare_in_region(it, decl));
    }
}
