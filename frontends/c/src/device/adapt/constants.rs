//! Variables that the device file can repeat as constants, so that they need no device copy.

use rex_ir::{Pieces, pieces};

use super::cxx::{access, names};
use super::{Adapter, Draft};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::analysis::addresses;
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::device::queries::spelling::declarator;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;

/// Whether device code could compare an address in a table with one that the host gave it. The
/// table is then a device variable, to which the host's pointers are translated.
pub fn needs_identity(tree: &Tree, tables: &mut Tables, table: DeclId) -> bool {
    matches!(tree.ast[tree.ast[table].ty].shape, Shape::Array(..))
        && !(tree.ast.is_member(table) || tree.is_constexpr(table))
        && !tables.addresses.has_one_name(tree, table, false)
        && tables.addresses.may_take_address_on_device(tree, table)
}

/// Whether a region's own copy of a table will do: none of its pointers is known to lead into
/// the host's, which it could compare with that copy.
pub fn can_repeat(adapter: &mut Adapter, table: DeclId) -> bool {
    let tree = adapter.tree;
    if !adapter.scope.is_kernel || adapter.scope.captures.is_some() {
        return true;
    }
    let holders = adapter.tables.addresses.holders(tree, table, false);
    let is_pointed_into = addresses::names_any(tree, adapter.scope, &holders);
    // A member may have no definition for a launch to name.
    let is_latent = holders.is_lost && !is_pointed_into && !tree.ast.is_member(table);
    if is_latent && !adapter.scope.tables.contains(&table) {
        adapter.scope.tables.push(table);
    }
    !is_pointed_into
}

/// Edits the name of a constant. That of a class has a value on the device, but no address.
/// Says whether the node's children have been dealt with.
pub fn name_constant(adapter: &mut Adapter, id: NodeId, decl: DeclId, draft: &mut Draft) -> bool {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[id].tokens.clone());
    names::qualify(tree, adapter.scope, id, decl, draft);
    if ast[decl].kind != DeclKind::Variable || !ast.is_member(decl) {
        return false;
    }
    access::publish_named(adapter, decl, tokens.start);
    let is_table = !tree.is_constant(decl) && !tree.is_unevaluated(tokens.start);
    let in_region = adapter.scope.owner == Owner::Region;
    // The object that it is named through need not be on the device.
    let has_object = ast.operands(id).next().is_some() && !ast.may_act(id);
    let is_out_of_sight = match in_region {
        true => is_table || adapter.scope.captures.is_some(),
        false => !ast.is_local(decl) && names::has_moved(tree, adapter.scope),
    };
    let is_spelled =
        (is_out_of_sight && tokens.len() == 1) || (has_object && (in_region || is_table));
    if is_spelled {
        draft.edits.supersede(tokens.clone(), tree.qualified_name(decl));
    }
    if is_table {
        draft.edits.wrap(tokens, "rex::held<", ">.value");
    }
    is_spelled
}

pub fn use_constant(adapter: &mut Adapter, decl: DeclId, at: usize) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let unqualified = names::is_bare(tree, at);
    let near = ast.is_local(decl)
        || (ast.is_member(decl) && unqualified && adapter.scope.captures.is_none());
    if adapter.scope.owner != Owner::Region || !near {
        return adapter.reach().need(decl, at);
    }
    let name = tree.device_word(&ast[decl].name);
    let declared = declarator(&adapter.reach().spelling(ast[decl].ty, at)?, &name);
    let value = match tree.constant_value(decl) {
        Some(value) => tree.integer_literal(value, ast[decl].ty),
        None => adapter.reach().need(decl, at).map(|()| tree.qualified_name(decl))?,
    };
    declare_constant(adapter, &declared, &value, decl);
    Ok(())
}

/// The kernel may not name it after all, as clauses and array lengths are folded.
pub fn declare_constant(adapter: &mut Adapter, declared: &str, value: &str, decl: DeclId) {
    adapter.declare_in_region(format!("[[maybe_unused]] constexpr {declared} = {value};"), decl);
}

/// A constant of a class or a host function has no address on the device, so a reference gets
/// a copy of it.
pub fn copy_constants(tree: &Tree, scope: &Scope, call: NodeId, draft: &mut Draft) {
    let ast = tree.ast;
    let takes_reference =
        |callee: DeclId| ast.parameters(callee).iter().any(|&it| ast.referent(it) != it);
    for argument in
        ast.arguments(call).into_iter().filter(|_| ast[call].decl.is_some_and(takes_reference))
    {
        let constant = uses::named(ast, ast.bare(argument));
        let is_repeated = |it: DeclId| {
            scope.owner == Owner::Region
                && ast.is_local(it)
                && !scope.holds(&ast[it])
                && scope.captures.is_none()
                && !scope.listed.contains(&it)
        };
        let named = &ast[ast.bare(argument)];
        let is_template = named.kind == NodeKind::Name
            && ast[named.ty].shape.is_arithmetic()
            && named.decl.is_some_and(|it| ast[it].kind == DeclKind::Other && !ast.is_local(it));
        if is_template
            || constant
                .is_some_and(|it| (ast.is_member(it) || is_repeated(it)) && tree.is_constant(it))
        {
            draft.edits.wrap(ast[ast.bare(argument)].tokens.clone(), "rex::held<", ">.value");
        }
    }
}

pub fn constant_text(adapter: &mut Adapter, node: NodeId) -> Outcome<Pieces> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[node].tokens.start);
    let (Some(decl), Some(value)) = (ast[node].decl, tree.initializer(node)) else {
        return Err(tree
            .unsupported(at, "rex cannot find the value of this constant")
            .help("give it an initializer in this file"));
    };
    let spelling = adapter.reach().variable_spelling(decl, at)?;
    let declared = tree.declarator_of(decl, &spelling);
    let is_plain =
        ast.descendants(value).all(|it| !matches!(ast[it].kind, NodeKind::Call | NodeKind::Sizeof));
    let value = match tree.constant_value(decl).filter(|_| !is_plain || ast.is_local(decl)) {
        Some(number) => {
            tree.in_place_of(tree.balanced(value), tree.integer_literal(number, ast[decl].ty))
        }
        None => adapter.initial_text(node, value, Context::COPIED)?.text,
    };
    let is_numeric = ast[ast.element(ast[decl].ty)].shape.is_arithmetic();
    let qualifier = if is_numeric {
        "constexpr "
    } else if matches!(ast[ast.element(ast[decl].ty)].shape, Shape::Pointer(_)) {
        ""
    } else {
        "const "
    };
    Ok(pieces!["static __device__ ", qualifier, declared, " = ", value, ";"])
}
