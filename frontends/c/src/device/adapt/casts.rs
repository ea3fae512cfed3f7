//! Conversions that the device file has to write out.

use rex_ir::Spelling;

use super::{Adapter, Draft};
use crate::ast::{Binary, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::Outcome;
use crate::device::scope::Owner;

/// Wraps a node in a cast.
pub fn cast(adapter: &mut Adapter, node: NodeId, to: TypeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let tokens = tree.balanced(node);
    // The types that the text declares stay where they are.
    let text = if adapter.scope.owner == Owner::Declaration { 0..0 } else { draft.tokens.clone() };
    adapter.reach().spelling(to, tokens.start)?;
    let Spelling { before, after, .. } = tree.spell_within(tree.ast.referent(to), false, &text);
    let name = before + &after;
    let binds_tightly = !matches!(
        tree.ast[tree.ast.written(node)].kind,
        NodeKind::Binary(_)
            | NodeKind::Assign(_)
            | NodeKind::Conditional
            | NodeKind::OtherExpression
    );
    match binds_tightly {
        true => draft.edits.wrap(tokens, format!("({name})"), ""),
        false => draft.edits.wrap(tokens, format!("({name})("), ")"),
    }
    Ok(())
}

/// A string is constant in C++. An argument of `printf` may stay so.
pub fn convert_string(
    adapter: &mut Adapter,
    id: NodeId,
    string: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let is_writable = matches!(*ast.shape(id), Shape::Pointer(to) if !ast[to].is_const);
    let path = tree.path_to(at);
    let user = path.into_iter().rfind(|&it| ast.bare(it) != ast.bare(id)).map(|it| &ast[it]);
    let only_reads = user.is_some_and(|it| {
        matches!(it.kind, NodeKind::Subscript | NodeKind::Cast)
            || (it.kind == NodeKind::Call && it.decl.is_some_and(|it| ast[it].name == "printf"))
    });
    if is_writable && !only_reads && !tree.is_system_macro(at) {
        cast(adapter, string, ast[id].ty, draft)
    } else {
        Ok(())
    }
}

/// In C an enumeration with no negative constant computes as `unsigned`, and in C++ as `int`.
pub fn keep_unsigned(adapter: &mut Adapter, operation: NodeId, draft: &mut Draft) -> Outcome<()> {
    use Binary::*;
    let ast = adapter.tree.ast;
    let sign_matters = match ast[operation].kind {
        NodeKind::Binary(Equal | NotEqual | And | Or | Comma) => false,
        NodeKind::Binary(_) | NodeKind::Unary(Unary::Arithmetic) => !adapter.tree.cxx,
        _ => false,
    };
    for operand in ast.operands(operation).filter(|_| sign_matters) {
        let is_unsigned =
            matches!(ast.shape(operand), Shape::Integer { signed: false, bytes: 4, .. });
        if is_unsigned && matches!(ast.shape(ast.written(operand)), Shape::Enum(_)) {
            cast(adapter, operand, ast[operand].ty, draft)?;
        }
    }
    Ok(())
}

/// `__auto_type` makes an `int` of a character or a comparison, where `auto` would not.
pub fn keep_deduced_type(
    adapter: &mut Adapter,
    variable: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let (tree, node) = (adapter.tree, &adapter.tree.ast[variable]);
    let name = node.decl.and_then(|it| tree.ast[it].at).unwrap_or_default();
    let is_deduced = (node.tokens.start..name).any(|at| tree.is(at, "__auto_type"));
    let is_int = matches!(tree.ast.shape(variable), Shape::Integer { name: "int", .. });
    match tree.initializer(variable).filter(|_| is_deduced && is_int) {
        Some(value) => cast(adapter, value, node.ty, draft),
        None => Ok(()),
    }
}

/// So does `typeof`, and there a comma or a choice gives a value where C++ gives the object.
pub fn keep_named_type(
    adapter: &mut Adapter,
    parentheses: NodeId,
    operand: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let before = ast[parentheses].tokens.start.wrapping_sub(1);
    let is_operand = ["typeof", "__typeof", "__typeof__"].iter().any(|it| tree.is(before, it))
        && !tree.is_own_word(&tree.text.tokens[before].text);
    let may_differ = match ast.parts(operand).0 {
        NodeKind::Name => ast.variable(operand).is_none(),
        NodeKind::Binary(_) | NodeKind::Conditional | NodeKind::Character => true,
        kind => kind == NodeKind::Unary(Unary::Not),
    };
    let is_scalar =
        ast.shape(operand).is_integer() || matches!(ast.shape(operand), Shape::Pointer(_));
    match is_operand && may_differ && is_scalar {
        true => cast(adapter, operand, ast[operand].ty, draft),
        false => Ok(()),
    }
}

/// Casts where C converts by itself and C++ does not.
pub fn make_explicit(
    adapter: &mut Adapter,
    id: NodeId,
    inner: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let (to, from) = (ast[id].ty, ast[inner].ty);
    let is_null = tree.is(ast[ast.bare(inner)].tokens.start, "NULL") || ast[inner].value == Some(0);
    let needed = match (&ast[to].shape, &ast[from].shape) {
        (Shape::Complex { .. }, Shape::Complex { .. }) => !ast.same_type(to, from),
        (shape, Shape::Complex { .. }) if shape.is_arithmetic() => {
            let end = if *shape == Shape::Bool { ") != 0" } else { ")" };
            let part = if *shape == Shape::Bool { "cabs(" } else { "creal(" };
            draft.edits.wrap(tree.balanced(inner), format!("({part}"), format!("{end})"));
            false
        }
        _ if tree.cxx => false,
        (Shape::Pointer(_), _) if is_null => false,
        (&Shape::Pointer(to), &Shape::Pointer(from)) => {
            let keeps = (ast[to].is_const || !ast[from].is_const)
                && (ast[to].is_volatile || !ast[from].is_volatile);
            !(keeps && (ast[to].shape == Shape::Void || ast.same_type(to, from)))
                && !tree.has_variable_length(to)
        }
        (Shape::Pointer(_), Shape::Integer { .. }) | (Shape::Integer { .. }, Shape::Pointer(_)) => {
            true
        }
        (&Shape::Enum(to), from) => *from != Shape::Enum(to) && !tree.is_enumerator(inner, to),
        _ => false,
    };
    let is_flat = tree.points_to_variable_rows(to)
        && !tree.points_to_variable_rows(from)
        && ast.variable(inner).is_none_or(|it| tree.extents(it).is_empty());
    if needed || is_flat { cast(adapter, inner, to, draft) } else { Ok(()) }
}
