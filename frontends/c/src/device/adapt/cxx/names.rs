//! Keeps the meaning of names in text that leaves its scope.
//!
//! A kernel stands at the end of the device file, outside its namespace, class and function, and
//! takes in the text of lambdas from elsewhere. A name that could find something else there is
//! qualified, and one that cannot be is refused.

use rex_ir::identifier;

use crate::ast::{Ast, DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, casts};
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;
use crate::library;
use crate::preprocess::lexer::{Kind, Token, closing};

/// An argument before its implicit conversions, those by a constructor or an operator too.
fn unconverted(ast: &Ast, argument: NodeId) -> NodeId {
    let node = ast.written(argument);
    let is_implicit_call = matches!(ast[node].kind, NodeKind::Call | NodeKind::Member);
    let operand = ast.operands(node).find(|&it| ast[it].tokens == ast[node].tokens);
    operand.filter(|_| is_implicit_call).map_or(node, |it| unconverted(ast, it))
}

/// A variable is bound under one identifier, so `this->x` becomes `x`, and `a::x` `a_x`.
pub fn bind_name(
    tree: &Tree,
    scope: &Scope,
    tables: &Tables,
    id: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<()> {
    let (ast, tokens) = (tree.ast, &tree.ast[id].tokens);
    let bound = |it: &DeclId| scope.bound.get(it).map(|&it| identifier(&tables.unit[it].name));
    let Some(name) = bound(&decl) else { return Ok(()) };
    let is_renamed = tokens.len() > 1 || name != ast[decl].name;
    let host = tree.function_at(tokens.start).map(|it| &ast[it].tokens);
    let is_local = |it: &DeclId| {
        ast[*it].kind.is_variable()
            && ast[*it].at.zip(host).is_some_and(|(at, host)| host.contains(&at))
    };
    let is_twin = |it: &DeclId| {
        ast[*it].at != ast[decl].at && !scope.holds(&ast[*it]) && bound(it).as_ref() == Some(&name)
    };
    let local = tree.namesakes.of(&name).find(|it| is_renamed && is_local(it));
    let is_captured = tree.cxx && !scope.holds(&ast[decl]);
    if let Some(other) =
        local.or_else(|| scope.bound.keys().copied().filter(|_| is_captured).find(is_twin))
    {
        let message =
            format!("rex cannot capture `{}` beside another `{name}`", tree.text.host(tokens));
        let error =
            tree.unsupported(tokens.start, message).label(tree.decl_span(other), "this one");
        return Err(error.help("copy one of them to a local variable with another name"));
    }
    if is_renamed {
        draft.edits.supersede(tokens.clone(), name);
    }
    Ok(())
}

/// Whether some text has left the scope that it was written in.
pub fn has_moved(tree: &Tree, scope: &Scope) -> bool {
    scope.owner != Owner::Declaration || tree.in_function(scope.tokens.start)
}

/// Whether the name at a token has no qualifier or object.
pub fn is_bare(tree: &Tree, at: usize) -> bool {
    !["::", ".", "->", "~", "template"].iter().any(|it| tree.is(at.wrapping_sub(1), it))
        || (tree.is(at - 1, "~") && !tree.is(at + 1, "("))
}

/// Whether a token is a `::` that starts a name.
pub fn is_root(tree: &Tree, at: usize) -> bool {
    let tokens = tree.text.tokens;
    let ends_decltype = || {
        let keyword = (0..at).rev().take_while(|&it| !tree.is(it, ";"));
        keyword
            .filter(|&it| tree.is(it, "decltype"))
            .any(|it| closing(tokens, it + 1) == Some(at - 1))
    };
    let qualifies = |it: &Token| match &*it.text {
        ">" | ">>" => true,
        ")" => ends_decltype(),
        word => it.kind == Kind::Name && !library::precedes_name(word),
    };
    tree.is(at, "::") && !at.checked_sub(1).is_some_and(|at| qualifies(&tokens[at]))
}

/// Writes out the namespace of an entity whose name could find another in text that has moved.
pub fn qualify(tree: &Tree, scope: &Scope, id: NodeId, decl: DeclId, draft: &mut Draft) {
    let (ast, start) = (tree.ast, tree.ast[id].tokens.start);
    let at = start + usize::from(tree.is(start, "::"));
    let entity = ast.patterns(decl).last().unwrap_or(decl);
    let (name, is_rooted) = (&ast[entity].name, is_root(tree, at.wrapping_sub(1)));
    let is_open = is_rooted || (is_bare(tree, at) && has_moved(tree, scope));
    let is_own = ast[id].kind == NodeKind::Mention || !tree.is(at + 1, "::");
    if !tree.cxx || !is_own || ast[entity].at.is_none() || !tree.is(at, name) || !is_open {
        return;
    }
    let home = |it: DeclId| {
        ast.ancestors(it).find(|&it| !matches!(ast[it].kind, DeclKind::Enum | DeclKind::Linkage))
    };
    let in_namespace = |it: DeclId| home(it).is_none_or(|it| ast[it].kind == DeclKind::Namespace);
    let host = tree.function_at(scope.tokens.start);
    // A kernel binds the names of its function and class, and may hold a lambda from elsewhere.
    let is_near = |it: DeclId| {
        let is_own = ast[it]
            .at
            .zip(host)
            .is_some_and(|(at, host)| tree.declaration_tokens(host).contains(&at));
        let in_method = host.and_then(|it| ast[it].decl).is_some_and(|it| ast.is_member(it));
        is_own || (in_method && !ast.is_local(it) && !tree.is_constructor(it))
    };
    let competes = |other: DeclId| match in_namespace(other) {
        true => home(other) != home(entity) || ast[other].kind == DeclKind::Using,
        false => is_near(other),
    };
    let is_declared_outside = |&node: &NodeId| {
        !ast.path_to(ast[node].tokens.start)
            .iter()
            .any(|&it| it != node && ast.declares(it).is_some_and(DeclKind::is_class))
    };
    // Only `using enum` makes such a constant known by its own name.
    let is_scoped = |it: DeclId| {
        ast[it].kind == DeclKind::Enum && ast[it].at.is_some_and(|at| tree.is(at - 1, "class"))
    };
    if ast[decl].parent.is_some_and(is_scoped) {
        if scope.owner == Owner::Region {
            draft.edits.replace(at..at + 1, tree.qualified_name(decl));
        }
    } else if in_namespace(entity)
        && (tree.namesakes.of(name).any(competes) || (is_rooted && ast[entity].kind.is_variable()))
        && ast[entity].nodes.iter().any(is_declared_outside)
        && !(ast[entity].kind.is_function()
            && tree.in_generic_lambda(at)
            && depends_on_arguments(ast, at))
    {
        draft.edits.respell(at - usize::from(is_rooted)..at + 1, tree.rooted_name(entity));
    }
}

/// Whether the callee that a generic lambda names at a token may differ between its instantiations.
fn depends_on_arguments(ast: &Ast, at: usize) -> bool {
    let call = ast.holders(at).filter(|&it| ast[it].kind == NodeKind::Call).last();
    call.is_none_or(|it| ast[it].decl.is_none())
}

/// Kernels and procedures see every overload. Casts keep a call from choosing a later one.
pub fn pin_callee(
    adapter: &mut Adapter,
    call: NodeId,
    callee: DeclId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at, function) = (tree.ast, tree.ast[call].tokens.start, &tree.ast[callee]);
    let is_later = |it: DeclId| {
        ast[it].kind.is_function()
            && ast[it].at > Some(at)
            && !ast.is_member(it)
            && ast.patterns(callee).all(|own| own != it)
            && ast[it].pattern.is_none()
    };
    if !tree.namesakes.of(&function.name).any(is_later)
        || adapter.scope.owner == Owner::Declaration
        || ast.is_member(callee)
        || tree.in_generic_lambda(at)
    {
        return Ok(());
    }
    for (argument, &parameter) in ast.arguments(call).into_iter().zip(ast.parameters(callee)) {
        let (given, wanted) = (ast[unconverted(ast, argument)].ty, ast.referent(parameter));
        let shape = &ast[wanted].shape;
        let tokens = ast[argument].tokens.clone();
        if !tokens.is_empty() && tree.is(tokens.start, "{") {
            // A bare list has no type, so it may suit any overload.
            let name = adapter.reach().type_operand(wanted, tokens.start)?;
            draft.edits.wrap(tokens, name, "");
        } else if tokens.is_empty() || ast.same_type(given, wanted) {
            continue;
        } else if matches!(shape, Shape::Pointer(_)) || shape.is_arithmetic() {
            casts::cast(adapter, argument, wanted, draft)?;
        }
    }
    Ok(())
}

/// A kernel binds a variable as a reference or a copy, so its declared type is written out.
pub fn spell_decltype(
    adapter: &mut Adapter,
    id: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    let tokens = &tree.ast[id].tokens;
    let before = |words: &[&str]| {
        (1..)
            .zip(words.iter().rev())
            .all(|(back, it)| it.is_empty() || tree.is(tokens.start.wrapping_sub(back), it))
    };
    if adapter.scope.owner == Owner::Declaration {
        return Ok(false);
    }
    if before(&["decltype", "(", "auto", ")", "", "="]) && tree.is(tokens.end, ";") {
        let error =
            tree.unsupported(tokens.start, "rex cannot keep the meaning of `decltype(auto)` here");
        return Err(error.help("use `auto` or `auto &`"));
    }
    if !before(&["decltype", "("]) || !tree.is(tokens.end, ")") || tree.is_variable_length(decl) {
        return Ok(false);
    }
    let ty = adapter.reach().type_operand(tree.ast[decl].ty, tokens.start)?;
    draft.edits.supersede(tokens.start - 2..tokens.end + 1, ty);
    Ok(true)
}
