//! What a name in device code needs, by the kind of entity that it stands for.

use rex_ir::Meaning;

use super::cxx::{access, constness, functions, host_lambdas, names, object, packs, uncalled};
use super::{Adapter, Draft, constants, library_calls};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::queries::spelling::declarator;
use crate::device::reachability::types;
use crate::device::scope::{Owner, Scope};
use crate::library;

/// Says whether the node's children have been dealt with.
pub fn name(adapter: &mut Adapter, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, entity) = (tree.ast, &tree.ast[decl]);
    let tokens = ast[id].tokens.clone();
    let at = tokens.end.saturating_sub(1);
    if entity.kind.is_function() && tree.is_unevaluated(at) {
        return uncalled::need_declared(adapter, decl).map(|()| false);
    }
    if entity.kind.is_function() {
        let message = format!("device code cannot take the address of `{}`", entity.name);
        return Err(tree.unsupported(at, message).help("call the function by its name"));
    }
    if entity.kind == DeclKind::Other && entity.at.is_some() && !ast.is_local(decl) {
        adapter.reach().need_variable_template(decl, at)?;
        if !ast.shape(id).is_arithmetic()
            && *ast.shape(id) != Shape::Unknown
            && !tree.is_unevaluated(at)
        {
            draft.edits.wrap(tokens.clone(), "rex::held<", ">.value");
        }
    }
    if entity.kind == DeclKind::Other
        && ast.is_local(decl)
        && !adapter.scope.holds(entity)
        && !entity.at.is_some_and(|at| draft.tokens.contains(&at))
    {
        let message = format!("a region cannot use the structured binding `{}`", entity.name);
        return Err(tree.unsupported(at, message).help("copy it to a variable first"));
    }
    let is_of_this = ast[id].kind == NodeKind::Member && ast.operands(id).next().is_none();
    let in_region = adapter.scope.owner == Owner::Region;
    if entity.kind == DeclKind::Field
        && in_region
        && object::is_of_inner_class(tree, decl, at, draft)
    {
        // Even if it is inherited, the member is not of the host's object.
        access::publish_named(adapter, decl, at);
        return Ok(false);
    }
    if ast.needs_object(decl) && is_of_this && in_region && !object::in_inner_class(tree, at, draft)
    {
        let this = object::use_this(adapter, &tokens, draft)?;
        draft.edits.insert(tokens.start, format!("{this}->"));
    }
    if entity.kind == DeclKind::Field && uses::named(ast, id).is_none() {
        access::publish_named(adapter, decl, at);
    }
    if entity.kind == DeclKind::Enumerator && ast[id].kind == NodeKind::Member && !ast.may_act(id) {
        // The object that it is named through need not be on the device.
        access::publish_named(adapter, decl, at);
        if !entity.at.is_some_and(|at| adapter.scope.tokens.contains(&at))
            && adapter.scope.owner == Owner::Region
        {
            adapter.reach().need(decl, at)?;
            draft.edits.supersede(tokens, tree.qualified_name(decl));
            return Ok(true);
        }
    }
    if entity.kind == DeclKind::Enumerator {
        mention(adapter, id, decl, draft)?;
    }
    let inside = entity.at.is_some_and(|at| draft.tokens.contains(&at)) && !entity.external;
    // A template's own constant of a dependent type is only text.
    let is_dependent = entity.is_static
        && ast.is_member(decl)
        && ast[ast.element(entity.ty)].shape == Shape::Unknown;
    if uses::named(ast, id).is_none() || is_dependent || inside || tree.is_library_constant(decl) {
        return Ok(false);
    }
    if packs::name_element(adapter, id, decl, draft)? {
        return Ok(true);
    }
    let is_captured = in_region && !adapter.scope.holds(entity);
    if let Some(closure) = tree.closure(entity.ty).filter(|_| is_captured) {
        return host_lambdas::inline_lambda(adapter, id, &entity.name, closure, draft)
            .map(|()| true);
    }

    if names::spell_decltype(adapter, id, decl, draft)? {
        return Ok(true);
    }
    let Some(symbol) = adapter.use_variable(tree.instance_variable(decl), at)? else {
        return Ok(constants::name_constant(adapter, id, decl, draft));
    };
    if adapter.scope.owner == Owner::Declaration {
        functions::name_global(adapter, id, decl, draft);
        return Ok(true);
    }
    adapter.scope.bound.insert(decl, symbol);
    draft.edits.mean(tokens, Meaning::Name(symbol));
    constness::keep_const(tree, adapter.scope, id, decl, draft);
    names::bind_name(tree, adapter.scope, adapter.tables, id, decl, draft).map(|()| true)
}

pub fn mention(adapter: &mut Adapter, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, entity) = (tree.ast, &tree.ast[decl]);
    let tokens = ast[id].tokens.clone();
    let at = tokens.start;
    if entity.at.is_some_and(|at| draft.tokens.contains(&at)) && entity.nodes.len() == 1
        || tree.is_system_macro(at)
    {
        return Ok(());
    }
    match entity.kind {
        DeclKind::Field | DeclKind::Other => Ok(()),
        DeclKind::Namespace => {
            adapter.reached.namespaces.extend(entity.at.map(|_| decl));
            names::qualify(tree, adapter.scope, id, decl, draft);
            Ok(())
        }
        DeclKind::NamespaceAlias => {
            if let Some(namespace) = tree.aliased_namespace(decl) {
                draft.edits.replace(tokens, tree.qualified_name(namespace));
            }
            Ok(())
        }
        DeclKind::Typedef | DeclKind::Enumerator if is_hidden_by_field(tree, decl, at) => {
            adapter.reach().need(decl, at)?;
            draft.edits.replace(at..at + 1, tree.nested_name(decl));
            Ok(())
        }
        DeclKind::TypeParameter | DeclKind::ValueParameter | DeclKind::TemplateParameter => Ok(()),
        kind if kind.is_variable() || kind.is_function() => Ok(()),
        DeclKind::ClassTemplate | DeclKind::OtherTemplate
            if is_near_member(tree, adapter.scope, decl, at) =>
        {
            let (_, class) = tree.method_at(at)?;
            draft.edits.insert(at, format!("{}::", tree.qualified_name(class)));
            access::publish_named(adapter, decl, at);
            adapter.reach().need(class, at)?;
            adapter.reach().need(decl, at)
        }
        _ if entity.at.is_some()
            && !entity.parent.is_some_and(|it| types::is_folded(tree, adapter.scope, it)) =>
        {
            let is_injected = entity.record.is_some()
                && entity.pattern.is_some()
                && !ast.is_local(decl)
                && !ast.is_member(decl);
            if is_injected
                && adapter.scope.owner == Owner::Region
                && tree.is(at, &entity.name)
                && !tree.is(at + 1, "<")
            {
                draft.edits.supersede(at..at + 1, tree.qualified_name(decl));
            }
            names::qualify(tree, adapter.scope, id, decl, draft);
            access::publish_named(adapter, decl, at);
            need_by_name(adapter, decl, tokens.end.saturating_sub(1), draft)
        }
        _ if library::provides_type(&entity.name) || library::provides_constant(&entity.name) => {
            Ok(())
        }
        _ if library::is_lock(&entity.name) => adapter.reach().need_type(entity.ty, at),
        _ if tree.is_library_class(decl) => {
            library_calls::qualify_with_std(tree, at, &entity.name, draft);
            Ok(())
        }
        DeclKind::Typedef if entity.parent.is_some_and(|it| tree.is_library_class(it)) => {
            let is_there = library::provides_member_type(&entity.name);
            if is_there { Ok(()) } else { Err(tree.system_type(decl, at)) }
        }
        DeclKind::Enumerator => {
            let value = ast[id].value.map(|value| format!("({value})"));
            draft.edits.replace(tokens, value.unwrap_or_default());
            Ok(())
        }
        DeclKind::Typedef if ast[entity.ty].shape.is_arithmetic() => {
            let qualified = at >= 2 && tree.is(at - 1, "::") && tree.is(at - 2, "std");
            let name = adapter.reach().type_name(entity.ty, at)?;
            draft.edits.replace(at - if qualified { 2 } else { 0 }..tokens.end, name);
            Ok(())
        }
        _ => Err(tree.system_type(decl, at)),
    }
}

/// In C the fields of a structure hide nothing inside it.
fn is_hidden_by_field(tree: &Tree, decl: DeclId, at: usize) -> bool {
    let ast = tree.ast;
    let is_around =
        |record: DeclId| ast[record].nodes.iter().any(|&it| ast[it].tokens.contains(&at));
    let hides =
        |it: DeclId| ast[it].kind == DeclKind::Field && ast[it].parent.is_some_and(is_around);
    !tree.cxx && ast[decl].at.is_some() && tree.namesakes.of(&ast[decl].name).any(hides)
}

/// Whether a region names a member of its class with no qualifier.
fn is_near_member(tree: &Tree, scope: &Scope, decl: DeclId, at: usize) -> bool {
    scope.owner == Owner::Region && tree.ast.is_member(decl) && names::is_bare(tree, at)
}

/// Needs an entity that the text names, and makes sure that its name finds it.
fn need_by_name(adapter: &mut Adapter, decl: DeclId, at: usize, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, entity) = (tree.ast, &tree.ast[decl]);
    if adapter.scope.holds(entity) && ast.is_local(decl) {
        return Ok(());
    }
    let holder = ast.ancestors(decl).find(|&outer| ast[outer].kind != DeclKind::Enum);
    let in_class = tree.cxx && holder.is_some_and(|holder| ast[holder].kind.is_class());
    let is_bare = names::is_bare(tree, at);
    let is_near =
        adapter.scope.owner == Owner::Region && is_bare && (in_class || ast.is_local(decl));
    // A local type has left its class, and a lambda is among the names of another function.
    let is_out_of_sight = match adapter.scope.owner {
        Owner::Declaration => {
            in_class && is_bare && !ast.is_local(decl) && names::has_moved(tree, adapter.scope)
        }
        _ => is_near && adapter.scope.captures.is_some() && tree.is_contested(&entity.name, false),
    };
    if is_out_of_sight && tree.is(at, &entity.name) {
        let name = match entity.kind {
            DeclKind::Typedef => adapter.reach().type_operand(entity.ty, at)?,
            _ => adapter.reach().need(decl, at).map(|()| tree.qualified_name(decl))?,
        };
        draft.edits.respell(at..at + 1, name);
        return Ok(());
    }
    if is_near && entity.kind == DeclKind::Typedef {
        let name = tree.device_word(&entity.name);
        adapter.reach().spelling(entity.ty, at)?;
        let declared = declarator(&tree.spell(entity.ty, true), &name);
        adapter.declare_in_region(format!("typedef {declared};"), decl);
        return Ok(());
    }
    adapter.reach().need(decl, at)?;
    if is_near {
        let (name, path) = (tree.tag_name(decl), tree.qualified_name(decl));
        let text = match (in_class, entity.kind) {
            (false, _) => format!("using {path};"),
            (true, DeclKind::Enumerator) => format!("constexpr auto {name} = {path};"),
            (true, _) => format!("using {name} = {path};"),
        };
        adapter.declare_in_region(text, decl);
    }
    Ok(())
}
