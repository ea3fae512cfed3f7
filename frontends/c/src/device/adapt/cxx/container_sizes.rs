//! The size of a container, which only the host can ask for.

use rex_ir::{Access, AliasOf, Symbol, Use, identifier};

use crate::ast::{DeclId, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::scope::Scope;

/// How many methods may hand on a container's size.
const MAX_ACCESSORS: usize = 4;

/// Whether a call gives the size of a container of the library, itself or through a method that
/// only returns that.
fn gives_size(tree: &Tree, scope: &Scope, call: NodeId, depth: usize) -> bool {
    let ast = tree.ast;
    let is_query = |&it: &DeclId| {
        ast[it].is_const_method && !ast[it].is_virtual && ast.parameters(it).is_empty()
    };
    let method =
        ast[call].decl.filter(|_| ast[call].kind == NodeKind::Call && ast.shape(call).is_integer());
    let Some((method, class)) = method.filter(is_query).and_then(|it| Some((it, ast[it].parent?)))
    else {
        return false;
    };
    if ast[class].at.is_none() {
        return ["size", "empty", "length"].contains(&&*ast[method].name)
            && !tree.is_library_class(class)
            && !tree.is_library_constant(class);
    }
    let only = |node: NodeId| {
        ast[node].children.first().copied().filter(|_| ast[node].children.len() == 1)
    };
    let statement = ast[method].definition.and_then(|it| only(ast.body(it)?));
    let value = statement.filter(|&it| ast[it].kind == NodeKind::Return).and_then(only);
    value.map(|it| ast.bare(it)).is_some_and(|it| {
        depth > 0 && gives_size(tree, scope, it, depth - 1) && has_fixed_object(tree, scope, it)
    })
}

/// Whether a method is called on a variable from outside the region, on `this`, or on a member
/// of those, with no pointer on the way that the region could move.
fn has_fixed_object(tree: &Tree, scope: &Scope, call: NodeId) -> bool {
    let ast = tree.ast;
    let object_of = |&node: &NodeId| {
        let object = ast.operands(node).next().filter(|_| ast[node].kind == NodeKind::Member);
        object.map(|it| ast.bare(it)).filter(|&it| ast[it].kind != NodeKind::This)
    };
    let is_fixed = |node: NodeId| {
        matches!(ast[node].kind, NodeKind::Name | NodeKind::Member)
            && matches!(ast.shape(node), Shape::Record(_))
            && uses::named(ast, node).is_none_or(|it| !scope.holds(&ast[it]))
    };
    let method = ast.operands(call).next().map(|it| ast.bare(it));
    std::iter::successors(method, object_of).skip(1).all(is_fixed)
}

/// Device code cannot change a container of the library, so the host can tell it the size.
/// Says whether `call` asks for that.
pub fn pass_size(adapter: &mut Adapter, call: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[call].tokens.clone());
    let is_own = adapter.scope.is_kernel && adapter.scope.captures.is_none();
    if !(is_own
        && gives_size(tree, adapter.scope, call, MAX_ACCESSORS)
        && has_fixed_object(tree, adapter.scope, call))
    {
        return Ok(false);
    }
    let (text, span) = (tree.text.host(&tokens), tree.span(call));
    let name = format!("rex_host_{}", identifier(&text));
    let symbol = adapter.alias(AliasOf::Value(text), |this| {
        let mut symbol = Symbol::local(&name, this.tables.ty(this.tree, ast[call].ty), span);
        symbol.spelling = Some(this.reach().spelling(ast[call].ty, tokens.start)?);
        symbol.attributes.read_only = true;
        Ok(symbol)
    })?;
    draft.summary.uses.push(Use { symbol, access: Access::Read, pointee: Access::None, span });
    draft.edits.supersede(tokens, name);
    Ok(true)
}
