//! Calls from device code.

use super::cxx::{access, functions, implied, members, names, object, uncalled};
use super::{Adapter, Draft, constants, library_calls, procedures, variants};
use crate::ast::{DeclId, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::reachability::introspection;
use crate::device::scope::Owner;

pub fn call(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let at = ast[id].tokens.start;
    let callee = ast[id].decl.filter(|&callee| ast[callee].kind.is_function());
    match callee {
        // The device has its own `assert` and `isnan`.
        _ if tree.is_system_macro(at) => draft.summary.has_effects |= tree.is(at, "assert"),
        Some(callee) if tree.is_library(callee) && tree.binding_of(callee).is_none() => {
            library_calls::library_call(adapter, id, callee, draft)?;
        }
        Some(callee) if tree.is_unevaluated(at) => {
            uncalled::need_declared(adapter, callee)?;
            qualify_callee(adapter, id, callee, draft);
            introspection::ask_expression(tree, adapter.reached, ast[id].tokens.clone());
        }
        Some(callee) => {
            let callee = variants::choose_variant(adapter, id, callee, draft)?;
            user_call(adapter, id, callee, draft)?;
        }
        // In a template, the callee is known only in each instantiation.
        None if (adapter.scope.owner == Owner::Declaration || tree.in_generic_lambda(at))
            && is_dependent(tree, id) =>
        {
            if adapter.scope.owner != Owner::Declaration {
                let is_known = |&it: &NodeId| {
                    ast[ast.bare(it)].decl.is_some() || ast.parts(it).0 != NodeKind::Name
                };
                return ast
                    .operands(id)
                    .filter(is_known)
                    .try_for_each(|it| adapter.scan(it, draft));
            }
            introspection::ask_expression(tree, adapter.reached, ast[id].tokens.clone());
            return members::scan_mentions(adapter, id, draft);
        }
        None if tree.cxx && ast[id].decl.is_none() && ast.layout(ast[id].ty).is_some() => {}
        None => {
            let message = "device code cannot call through a function pointer";
            return Err(tree.unsupported(at, message).help("call the function by its name"));
        }
    }
    constants::copy_constants(tree, adapter.scope, id, draft);
    for &child in &ast[id].children {
        if !ast.names_callee(id, child) {
            adapter.scan(child, draft)?;
        } else if !tree.is_system_macro(at) {
            ast[ast.bare(child)].children.iter().try_for_each(|&part| adapter.scan(part, draft))?;
        }
    }
    adapter.reach().need_type_unless_inside(ast[id].ty, at, &draft.tokens)?;
    if ast.returns_reference(id) {
        Ok(())
    } else {
        implied::need_lifetime(adapter, ast[id].ty, at, draft)
    }
}

fn is_dependent(tree: &Tree, call: NodeId) -> bool {
    *tree.ast.shape(call) == Shape::Unknown
}

fn qualify_callee(adapter: &Adapter, call: NodeId, callee: DeclId, draft: &mut Draft) {
    let ast = adapter.tree.ast;
    for name in ast.operands(call).filter(|&it| ast.names_callee(call, it)) {
        names::qualify(adapter.tree, adapter.scope, ast.bare(name), callee, draft);
    }
}

fn user_call(adapter: &mut Adapter, id: NodeId, callee: DeclId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, function) = (tree.ast, &tree.ast[callee]);
    let tokens = &ast[id].tokens;
    let on_this = ast.operands(id).map(|it| ast.bare(it)).any(|operand| {
        ast.names_callee(id, operand)
            && ast[operand].kind == NodeKind::Member
            && ast.operands(operand).next().is_none()
    });
    let is_inner = function.parent.is_some_and(|class| adapter.scope.holds(&ast[class]))
        || object::in_inner_class(tree, tokens.start, draft);
    if on_this && !is_inner && adapter.scope.owner == Owner::Region {
        let this = object::use_this(adapter, tokens, draft)?;
        draft.edits.insert(tokens.start, format!("{this}->"));
    }
    access::publish_named(adapter, callee, tokens.start);
    names::pin_callee(adapter, id, callee, draft)?;
    qualify_callee(adapter, id, callee, draft);
    if function.is_virtual {
        let message = format!("device code cannot call the virtual function `{}`", function.name);
        return Err(tree
            .unsupported(tokens.start, message)
            .help("call a function that is not virtual, or choose it on the host"));
    }
    need_callee(adapter, callee, tokens.start, draft).map_err(|error| {
        error.label(tree.text.span(tokens), format!("`{}` is called here", function.name))
    })?;
    if function.is_static
        && !is_inner
        && names::has_moved(tree, adapter.scope)
        && ast[id].children.first().is_some_and(|&it| ast[it].tokens.len() == 1)
    {
        let class = function.parent.map(|class| tree.qualified_name(class)).unwrap_or_default();
        draft.edits.insert(tokens.start, format!("{class}::"));
    }
    Ok(())
}

/// Puts a function of the user's in the device file, and notes what it does.
pub fn need_callee(
    adapter: &mut Adapter,
    callee: DeclId,
    at: usize,
    draft: &mut Draft,
) -> Outcome<()> {
    if adapter.tree.is_procedure(callee) {
        let procedure = procedures::procedure(adapter, callee, at)?;
        draft.summary.calls.push(procedure);
        if adapter.scope.owner == Owner::Declaration {
            adapter.reached.prototypes.insert(callee, procedure);
        }
    } else {
        draft.absorb(&functions::need_function(adapter, callee, at)?);
    }
    Ok(())
}
