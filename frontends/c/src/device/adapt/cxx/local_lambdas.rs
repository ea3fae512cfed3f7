//! Lambdas that device code makes.

use super::object::{self, THIS};
use super::{members, templates};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::preprocess::lexer::closing;

/// A kernel has no variable for a constant of the host, nor for what a lambda lists and never uses.
pub fn drop_captures(tree: &Tree, scope: &Scope, lambda: NodeId, draft: &mut Draft) {
    let ast = tree.ast;
    let (body, start) = (ast.body(lambda).unwrap_or(lambda), ast[lambda].tokens.start);
    let close = |open: usize| closing(tree.text.tokens, open).unwrap_or(open);
    // Before C++20, nvcc takes no `this` after the `=` that implies it.
    let is_this = |&at: &usize| tree.is(at, "this") && tree.is(at - 1, ",");
    if let Some(at) = (start..close(start)).find(is_this)
        && tree.is(start + 1, "=")
        && scope.owner != Owner::Region
    {
        draft.edits.supersede(at - 1..at + 1, "");
    }
    // A lambda of the host loses its own list.
    let own = match scope.captures {
        Some(_) => close(draft.tokens.start)..draft.tokens.end,
        None => draft.tokens.clone(),
    };
    for &capture in ast[lambda].children.iter().filter(|&&it| ast[it].kind == NodeKind::Mention) {
        let at = ast[capture].tokens.start;
        let by_reference = tree.is(at.wrapping_sub(1), "&");
        let is_absent = |&decl: &DeclId| {
            let is_constant =
                tree.is_constant(decl) && !scope.listed.contains(&decl) && !scope.holds(&ast[decl]);
            let is_idle = || {
                ast.descendants(body).all(|it| uses::named(ast, it) != Some(decl))
                    && (by_reference || tree.is_trivial(ast.referent(ast[decl].ty)))
            };
            scope.owner == Owner::Region
                && ast[decl].kind.is_variable()
                && ast[decl].at.is_some_and(|at| !own.contains(&at))
                && (is_constant || is_idle())
        };
        if let Some(variable) = ast[capture].decl.filter(is_absent) {
            let tokens = at - usize::from(by_reference)..at + 1;
            draft.edits.supersede(tokens.clone(), format!("rex_{} = 0", ast[variable].name));
            draft.folded.push(tokens);
        }
    }
}

/// Spells out what a lambda in a region captures. In the kernel a local variable may be
/// `__shared__`, which C++ never captures, and a member or global may be a local variable.
pub fn pin_captures(adapter: &mut Adapter, lambda: NodeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, start) = (tree.ast, tree.ast[lambda].tokens.start);
    let is_own =
        adapter.scope.owner == Owner::Region && !object::in_inner_class(tree, start, draft);
    let close = ast[lambda]
        .tokens
        .clone()
        .find(|&at| tree.is(at, "]") && !tree.is(at + 1, ",") && !tree.is(at + 1, "]"));
    let Some((close, body)) = close.zip(ast.body(lambda)).filter(|_| is_own) else {
        return Ok(());
    };
    let copies_all = tree.is(start + 1, "=");
    let shares_all = tree.is(start + 1, "&") && (start + 2 == close || tree.is(start + 2, ","));
    let (mut seen, mut added) = (Vec::new(), Vec::new());
    for decl in ast.descendants(body).filter_map(|it| uses::named(ast, it)) {
        let variable = &ast[decl];
        let is_outer = variable.at.is_some_and(|at| !draft.tokens.contains(&at));
        let is_shared = variable.is_static || variable.kind == DeclKind::Field;
        // In a lambda of the host, the others are captured as the original's were.
        let symbol = match &adapter.scope.captures {
            Some(captures) => captures.get(&decl).filter(|_| is_shared),
            None => adapter.scope.bound.get(&decl),
        };
        let symbol = symbol.filter(|_| is_outer && !seen.contains(&decl));
        let Some(symbol) = symbol.map(|&it| &adapter.tables.unit[it]) else { continue };
        seen.push(decl);
        let name = rex_ir::identifier(&symbol.name);
        let is_capture = |&at: &usize| {
            tree.is(at, &name)
                && ["[", ",", "&"].iter().any(|it| tree.is(at - 1, it))
                && (tree.is(at + 1, ",") || at + 1 == close)
        };
        let listed = (start + 1..close).find(is_capture);
        let is_copied = !is_shared && listed.map_or(copies_all, |at| !tree.is(at - 1, "&"));
        let is_array = matches!(ast[ast.referent(variable.ty)].shape, Shape::Array(..));
        let may_be_shared = adapter.scope.holds(variable) || adapter.scope.listed.contains(&decl);
        match listed {
            _ if is_copied && is_array && may_be_shared => {
                let message =
                    format!("beside a directive, a lambda cannot copy the array `{name}`");
                return Err(tree.unsupported(start, message).help("capture it by reference"));
            }
            _ if is_copied && is_array => {}
            Some(at) => draft.edits.wrap(at..at + 1, "", format!(" = {name}")),
            None if is_copied => added.push(format!("{name} = {name}")),
            None if is_shared && !shares_all => added.push(format!("&{name} = {name}")),
            None => {}
        }
    }
    let object = object::captured_object(tree, adapter.scope).filter(|_| !shares_all);
    added.extend(object.map(|it| format!("&{0} = {0}", adapter.tables.unit[it].name)));
    let has_default = copies_all || shares_all;
    match (start..close).find(|&at| tree.is(at, "this")) {
        Some(at) if tree.is(at - 1, "*") => {
            return Err(tree
                .unsupported(at, "in a region, a lambda cannot copy `*this`")
                .help("copy the members that it needs"));
        }
        Some(at) => {
            added.extend(
                adapter
                    .scope
                    .object
                    .filter(|_| !has_default && adapter.scope.captures.is_none())
                    .map(|_| THIS.to_string()),
            );
            let tokens = match added.is_empty() {
                true if tree.is(at + 1, ",") => at..at + 2,
                true if tree.is(at - 1, ",") => at - 1..at + 1,
                _ => at..at + 1,
            };
            draft.edits.replace(tokens, added.join(", "));
        }
        None if added.is_empty() => {}
        None => draft.edits.insert(
            close,
            format!("{}{}", if close == start + 1 { "" } else { ", " }, added.join(", ")),
        ),
    }
    Ok(())
}

/// A node's children. For a generic lambda, only its instantiations know what it calls, and
/// their nodes have its tokens.
pub fn parts_to_scan(tree: &Tree, id: NodeId, draft: &mut Draft) -> Vec<NodeId> {
    let (ast, mut parts) = (tree.ast, tree.ast[id].children.clone());
    let (&Shape::Record(closure), true) = (ast.shape(id), tree.is_generic_lambda(id)) else {
        return parts;
    };
    let instances = ast.decls.iter().filter(|it| {
        it.parent == Some(closure) && it.pattern.is_some() && it.kind != DeclKind::FunctionTemplate
    });
    let bodies: Vec<NodeId> = instances.filter_map(|it| ast.body(it.definition?)).collect();
    if let Some(pattern) = parts.pop_if(|_| !bodies.is_empty()) {
        templates::drop_discarded(tree, &bodies, draft);
        parts.extend(bodies.into_iter().chain(members::mentions(tree, pattern, draft)));
    }
    parts
}
