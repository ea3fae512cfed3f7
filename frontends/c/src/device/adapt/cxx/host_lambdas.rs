//! Lambdas that the host makes and a region calls.
//!
//! No closure goes to the device. The region captures the closure's members one by one, as `f_x`,
//! and has the lambda's text in the place of each mention of `f`.

use std::collections::HashMap;

use rex_ir::{Access, AliasOf, Meaning, Span, Storage, Symbol, SymbolId, Use, pieces};

use super::{local_lambdas, templates, usings};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::captures::{self, Capture, Parts};
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::device::scope::Scope;
use crate::preprocess::lexer::closing;

/// Puts a lambda's text in the place of `mention`, which names the variable `holder`.
pub fn inline_lambda(
    adapter: &mut Adapter,
    mention: NodeId,
    holder: &str,
    closure: DeclId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, parts) = (tree.ast, captures::lambda_parts(tree, closure)?);
    let at = ast[mention].tokens.start;
    let around = ast.holders(at).filter(|&it| ast[it].kind == NodeKind::Lambda).last();
    if around.and_then(|it| closing(tree.text.tokens, ast[it].tokens.start)) > Some(at) {
        let message = "a lambda of a region cannot copy a lambda of the host";
        return Err(tree
            .unsupported(at, message)
            .help("capture everything by reference, with `[&]`"));
    }
    let lambda = adapter.tables.host_lambda(tree, closure)?;
    let mut symbols = HashMap::new();
    for &Capture { decl, by_reference, ref spelling } in &parts.captures {
        let members = &adapter.tables.unit.lambdas[lambda].captures;
        let capture = members
            .iter()
            .position(|it| it.variable == *spelling && it.by_reference == by_reference)
            .unwrap_or_default();
        let mut name = format!("{holder}_{}", members[capture].member);
        while tree.namesakes.of(&name).next().is_some() {
            name.push('_');
        }
        let of = AliasOf::Capture { holder: holder.into(), lambda, capture };
        let symbol =
            adapter.alias(of, |this| capture_symbol(this, name, decl, by_reference, closure))?;
        symbols.insert(decl, symbol);
    }
    let mut inner = Draft::new(ast[parts.node].tokens.clone());
    note_captures(tree, adapter.scope, &parts, &symbols, tree.span(mention), &mut inner)?;

    let outer = adapter.scope.captures.replace(symbols);
    let children = local_lambdas::parts_to_scan(tree, parts.node, &mut inner).into_iter();
    let mut children = children.filter(|&child| ast[child].tokens.start >= parts.rest);
    let scanned = adapter.at_lambda(closure, |this, home| {
        home.map_or(Ok(()), |home| templates::substitute(this, home, &mut inner))?;
        children.try_for_each(|child| this.scan(child, &mut inner))
    });
    adapter.scope.captures = outer;
    scanned?;
    note_globals(adapter, &parts, &mut inner);
    usings::open_namespaces(adapter, parts.rest);
    inner.edits.supersede(inner.tokens.start..parts.rest, "[&]");
    let fragment = adapter.at_lambda(closure, |this, _| this.finish(inner))?;
    draft.absorb(&fragment);
    draft.summary.uses.extend(fragment.uses);
    draft.edits.replace(ast[mention].tokens.clone(), pieces!["(", fragment.text, ")"]);
    Ok(())
}

fn capture_symbol(
    adapter: &mut Adapter,
    name: String,
    decl: DeclId,
    by_reference: bool,
    closure: DeclId,
) -> Outcome<Symbol> {
    let tree = adapter.tree;
    let at = tree.ast[closure].at.unwrap_or_default();
    let ty = tree.ast.referent(tree.ast[decl].ty);
    let mut symbol = Symbol::local(name, adapter.tables.ty(tree, ty), tree.decl_span(decl));
    let is_const = !by_reference
        || tree.ast[ty].is_const
        || captures::class_around(tree, closure) == Some((decl, true));
    symbol.attributes.read_only = is_const && !(by_reference && tree.ast.has_mutable(ty));
    symbol.attributes.fleeting = !by_reference;
    if tree.closure(ty).is_none() {
        let mut spelling = adapter.reach().spelling(ty, at)?;
        // Which overload of a method is called depends on it.
        if is_const && tree.ast.layout(ty).is_some() {
            spelling.before.insert_str(0, "const ");
        }
        symbol.spelling = Some(spelling);
    }
    Ok(symbol)
}

/// Notes what a lambda's body does to the variables from outside it.
fn note_captures(
    tree: &Tree,
    scope: &mut Scope,
    parts: &Parts,
    symbols: &HashMap<DeclId, SymbolId>,
    span: Span,
    draft: &mut Draft,
) -> Outcome<()> {
    let ast = tree.ast;
    let body = ast.body(parts.node).unwrap_or(parts.node);
    let objects =
        parts.captures.iter().filter(|it| it.by_reference && ast[it.decl].kind.is_class());
    scope.shared.extend(objects.map(|object| symbols[&object.decl]));
    for found in uses::find(ast, true, body, Context::TESTED) {
        let Some(&symbol) = symbols.get(&found.decl) else { continue };
        let ty = ast.referent(ast[found.decl].ty);
        let is_shared = parts.captures.iter().any(|it| it.decl == found.decl && it.by_reference);
        let mut access = found.access;
        match ast[ty].shape {
            _ if tree.closure(ty).is_some() => continue,
            Shape::Pointer(_) if is_shared && access > Access::Read => {
                let at = ast[found.node].tokens.start;
                return Err(tree.unsupported_lambda(at, "may change a captured pointer"));
            }
            ref shape if is_shared && shape.is_arithmetic() => {
                scope.shared.insert(symbol);
            }
            _ if !is_shared => access = access.min(Access::Read),
            _ => {}
        }
        draft.summary.uses.push(Use { symbol, access, pointee: found.pointee, span });
    }
    Ok(())
}

/// The same for `declare target` variables, which are bound as in the region's own text.
fn note_globals(adapter: &Adapter, parts: &Parts, draft: &mut Draft) {
    let mut all = Draft::new(draft.tokens.clone());
    adapter.note_uses(
        adapter.tree.ast.body(parts.node).unwrap_or(parts.node),
        Context::TESTED,
        &mut all,
    );
    let is_global = |it: &Use| matches!(adapter.tables.unit[it.symbol].storage, Storage::Global(_));
    draft.summary.uses.extend(all.summary.uses.into_iter().filter(is_global));
}

/// Deals with a name in the text of a lambda of the host, unless the lambda declares it.
pub fn name_in_lambda(
    adapter: &mut Adapter,
    id: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[id].tokens.clone());
    let Some(captures) = &adapter.scope.captures else { return Ok(false) };
    if ast[decl].kind.is_variable() && !tree.is(tokens.end.saturating_sub(1), &ast[decl].name) {
        return Ok(true);
    }
    if let Some(&symbol) = captures.get(&decl) {
        let name = adapter.tables.unit[symbol].name.clone();
        match tree.closure(ast[decl].ty) {
            Some(closure) => inline_lambda(adapter, id, &name, closure, draft)?,
            None if ast[ast[id].ty].is_const && tree.holds_overloaded(ast[id].ty) => {
                draft.edits.supersede(tokens, format!("rex::as_const({name})"))
            }
            None => {
                draft.edits.mean(tokens.clone(), Meaning::Name(symbol));
                draft.edits.supersede(tokens, name)
            }
        }
        return Ok(true);
    }
    let is_outer = ast[decl].at.is_some_and(|at| !draft.tokens.contains(&at));
    if !is_outer || ast[id].kind == NodeKind::Member || !ast[decl].kind.is_variable() {
        return Ok(false);
    }
    match tree.constant_value(decl).filter(|_| ast.is_local(decl)) {
        Some(value) => {
            let literal = adapter.reach().typed_literal(value, ast[decl].ty, tokens.start)?;
            draft.edits.supersede(tokens, literal);
            Ok(true)
        }
        None if tree.is_constant(decl) || tree.is_table(decl) => Ok(false),
        None => check_unique(tree, adapter.scope, &ast[decl].name, tokens.start).map(|()| false),
    }
}

/// A lambda's text moves into the region, where a device variable is bound under its own name.
fn check_unique(tree: &Tree, scope: &Scope, name: &str, at: usize) -> Outcome<()> {
    let ast = tree.ast;
    let host = tree.function_at(scope.tokens.start);
    let is_variable = |&node: &NodeId| ast.declares(node).is_some_and(DeclKind::is_variable);
    let nodes = host.into_iter().flat_map(|host| ast.descendants(host)).filter(is_variable);
    let mut variables = nodes.filter_map(|node| ast[node].decl);
    let Some(other) = variables.find(|&it| ast[it].name == name && !tree.is_constant(it)) else {
        return Ok(());
    };
    Err(tree
        .unsupported(at, format!("this lambda needs `{name}`, which the region's function hides"))
        .label(tree.decl_span(other), "declared here")
        .help("rename one of them"))
}
