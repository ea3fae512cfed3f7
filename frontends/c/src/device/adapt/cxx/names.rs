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
use crate::device::reachability::usings;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;

/// An argument before its implicit conversions, those by a constructor or an operator too.
fn unconverted(ast: &Ast, argument: NodeId) -> NodeId {
    let node = ast.written(argument);
    let is_implicit_call = matches!(ast[node].kind, NodeKind::Call | NodeKind::Member);
    let operand = ast.operands(node).find(|&it| ast[it].tokens == ast[node].tokens);
    operand.filter(|_| is_implicit_call).map_or(node, |it| unconverted(ast, it))
}

/// A kernel stands at file scope, so it needs the names that its host function sees.
pub fn open_namespaces(adapter: &mut Adapter, at: usize) {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let Some((function, Some(decl))) = tree.function_at(at).map(|node| (node, ast[node].decl))
    else {
        return;
    };
    let namespaces: Vec<DeclId> = ast
        .ancestors(decl)
        .filter(|&it| ast[it].kind == DeclKind::Namespace && !ast[it].name.is_empty())
        .collect();
    let mut path = Vec::new();
    for &namespace in namespaces.iter().rev() {
        path.push(ast[namespace].name.clone());
        let is_using = |&node: &NodeId| {
            usings::using(tree, adapter.reached, node).is_some()
                && tree
                    .item_at(ast[node].tokens.start, false)
                    .is_some_and(|it| it.namespaces == path)
        };
        if adapter.reached.items.values().any(|item| item.namespaces.starts_with(&path))
            || ast.outer_declarations().iter().any(is_using)
        {
            adapter.declare_in_region(format!("using namespace {};", path.join("::")), namespace);
        }
    }
    for &node in ast.usings(function).iter().filter(|&&node| ast[node].tokens.start < at) {
        if let Some(using) =
            usings::using(tree, adapter.reached, node).filter(|it| it.opens.is_none())
        {
            adapter.declare_in_region(using.line, decl);
        }
    }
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
    let is_twin =
        |it: &DeclId| *it != decl && !scope.holds(&ast[*it]) && bound(it).as_ref() == Some(&name);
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

/// Writes out the namespace of an entity whose name a kernel could take for another.
pub fn qualify(tree: &Tree, scope: &Scope, id: NodeId, decl: DeclId, draft: &mut Draft) {
    if scope.owner != Owner::Region {
        return;
    }
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let entity = ast.patterns(decl).last().unwrap_or(decl);
    let home = |it: DeclId| {
        ast.ancestors(it).find(|&it| !matches!(ast[it].kind, DeclKind::Enum | DeclKind::Linkage))
    };
    let in_namespace = |it: DeclId| home(it).is_none_or(|it| ast[it].kind == DeclKind::Namespace);
    let host = tree.function_at(scope.tokens.start).and_then(|it| ast[it].decl);
    // Only the text of a lambda from elsewhere has not already seen the host function's names.
    let is_near = |it: DeclId| {
        let holders = host.into_iter().flat_map(|host| ast.ancestors(host).chain([host]));
        let mut written = holders
            .flat_map(|it| ast.patterns(it))
            .filter(|&it| ast[it].kind != DeclKind::Namespace)
            .flat_map(|it| &ast[it].nodes);
        scope.captures.is_some()
            && written.any(|&node| {
                ast[it].at.is_some_and(|at| tree.declaration_tokens(node).contains(&at))
            })
    };
    let is_parameter =
        |it: DeclId| matches!(ast[it].kind, DeclKind::TypeParameter | DeclKind::ValueParameter);
    let competes = |other: DeclId| {
        is_near(other)
            || (home(other) != home(entity) && in_namespace(other) && !is_parameter(other))
    };
    let is_bare = tree.is(at, &ast[entity].name)
        && !["::", ".", "->"].iter().any(|it| tree.is(at.wrapping_sub(1), it));
    let is_declared_outside = |&node: &NodeId| {
        !ast.path_to(ast[node].tokens.start)
            .iter()
            .any(|&it| it != node && ast.declares(it).is_some_and(DeclKind::is_class))
    };
    // Only `using enum` makes such a constant known by its own name.
    let is_scoped = |it: DeclId| {
        ast[it].kind == DeclKind::Enum && ast[it].at.is_some_and(|at| tree.is(at - 1, "class"))
    };
    if is_bare && ast[decl].parent.is_some_and(is_scoped) {
        draft.edits.replace(at..at + 1, tree.qualified_name(decl));
    } else if tree.cxx
        && is_bare
        && in_namespace(entity)
        && tree.namesakes.of(&ast[entity].name).any(competes)
        && ast[entity].nodes.iter().any(is_declared_outside)
        && !(ast[entity].kind.is_function() && tree.in_generic_lambda(at))
    {
        let path: String = tree.namespaces(entity).iter().map(|it| format!("{it}::")).collect();
        draft.edits.replace(at..at + 1, format!("rex_program::{path}{}", ast[entity].name));
    }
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
