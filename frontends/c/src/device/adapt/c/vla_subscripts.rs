//! Variable-length arrays, which C++ lacks.
//!
//! One that a region captures is a view that knows its lengths. Any other, such as a parameter
//! `double a[n][m]`, is a pointer to its elements, and its subscripts are multiplied out.

use rex_ir::{Pieces, pieces};

use crate::ast::{Binary, DeclId, Length, NodeId, NodeKind, Shape, Unary};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, mentions};
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::device::queries::spelling::{array_of, pointer_to};
use crate::device::queries::variables::Extent;
use crate::device::scope::{Owner, Scope};

fn is_view(tree: &Tree, scope: &Scope, variable: DeclId) -> bool {
    let is_captured = scope.owner == Owner::Region && !scope.holds(&tree.ast[variable]);
    is_captured && tree.is_variable_length(variable)
}

/// A view with fewer subscripts than dimensions stands for the address of its data.
fn subscript_view(
    adapter: &mut Adapter,
    id: NodeId,
    base: NodeId,
    indices: &[Option<NodeId>],
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, base) = (tree.ast, tree.ast.bare(base));
    let Some(variable) = ast[base].decl else { return Ok(false) };
    let mut extents = tree.extents(variable);
    let element = match ast[ast[variable].ty].shape {
        Shape::Pointer(rows) => {
            extents.insert(0, Extent::Unknown);
            ast.element(rows)
        }
        _ => ast.element(ast[variable].ty),
    };
    if let Some(inner) = extents.get(indices.len() + 1..) {
        let row =
            inner.iter().rev().try_fold(tree.spell(element, true), |row, extent| match extent {
                Extent::Constant(length) => Some(array_of(row, Length::Constant(*length))),
                _ => None,
            });
        match row.filter(|_| !inner.is_empty()).map(pointer_to) {
            Some(ty) => draft.edits.wrap(
                ast[id].tokens.clone(),
                format!("(({}{})", ty.before, ty.after),
                ".data)",
            ),
            None => draft.edits.wrap(ast[id].tokens.clone(), "", ".data"),
        }
    }
    mentions::name(adapter, base, variable, draft)?;
    indices.iter().flatten().try_for_each(|&index| adapter.scan(index, draft)).map(|()| true)
}

/// A flattened array can be subscripted and passed on, but has no rows to step over.
pub fn check_rows(tree: &Tree, id: NodeId) -> Outcome<()> {
    let ast = tree.ast;
    let steps = match ast[id].kind {
        NodeKind::Unary(Unary::Address) => {
            return check_address(tree, id);
        }
        NodeKind::Binary(Binary::Add | Binary::Subtract) | NodeKind::Unary(_) => true,
        _ => false,
    };
    match steps && ast.operands(id).any(|operand| tree.points_to_variable_rows(ast[operand].ty)) {
        true => Err(variable_rows(tree, ast[id].tokens.start)),
        false => Ok(()),
    }
}

fn check_address(tree: &Tree, id: NodeId) -> Outcome<()> {
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    match ast.operands(id).next() {
        Some(operand) if tree.has_variable_length(ast[operand].ty) => Err(variable_rows(tree, at)),

        _ => Ok(()),
    }
}

fn variable_rows(tree: &Tree, at: usize) -> rex_ir::Diagnostic {
    tree.unsupported(at, "rex cannot use a variable-length array in this way")
        .help("subscript it by its name, or pass it to a function")
}

/// `a[i][j]` becomes `a[(long)(i) * m + (j)]`, and `a[i]` becomes `(a + (long)(i) * m)`.
pub fn flatten_subscripts(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let (mut base, mut indices) = (id, Vec::new());
    // `*a` is `a[0]`, with no node for its index.
    while let (
        NodeKind::Subscript | NodeKind::Unary(Unary::Dereference),
        &[inner, ref index @ ..],
    ) = ast.parts(base)
    {
        indices.insert(0, index.first().copied());
        base = inner;
    }
    let variable = ast.variable(base);
    if variable.is_some_and(|variable| is_view(tree, adapter.scope, variable)) {
        return subscript_view(adapter, id, base, &indices, draft);
    }
    let Some((variable, extents)) = variable.and_then(|it| Some((it, tree.flat_extents(it)?)))
    else {
        let known = variable.is_some_and(|it| !tree.extents(it).is_empty());
        let steps = ast.operands(id).any(|it| tree.points_to_variable_rows(ast[it].ty));
        return if steps && !known {
            Err(variable_rows(tree, ast[id].tokens.start))
        } else {
            Ok(false)
        };
    };
    if indices.is_empty() || indices.len() > extents.len() + 1 {
        return Ok(false);
    }
    let mut offset = pieces!["(long)", index_text(adapter, indices[0], draft)?];
    for (dimension, &extent) in extents.iter().enumerate() {
        offset = pieces![offset, " * ", extent_text(adapter, variable, extent, id, draft)?];
        if let Some(&index) = indices.get(dimension + 1) {
            offset = pieces![offset, " + ", index_text(adapter, index, draft)?];
            if dimension + 1 < extents.len() {
                offset = pieces!["(", offset, ")"];
            }
        }
    }
    let name = adapter.operand_text(base, draft)?;
    let whole = indices.len() > extents.len();
    let text = if whole {
        pieces![name, "[", offset, "]"]
    } else {
        pieces!["(", name, " + ", offset, ")"]
    };
    draft.edits.replace(ast[id].tokens.clone(), text);
    Ok(true)
}

fn index_text(adapter: &mut Adapter, index: Option<NodeId>, draft: &mut Draft) -> Outcome<Pieces> {
    index.map_or(Ok("0".into()), |index| adapter.operand_text(index, draft))
}

/// A length was fixed when the array was declared. Its expression gives the same value at
/// `used`, as long as the function never changes or hides a variable in it.
pub fn extent_text(
    adapter: &mut Adapter,
    array: DeclId,
    extent: Extent,
    used: NodeId,
    draft: &mut Draft,
) -> Outcome<Pieces> {
    let tree = adapter.tree;
    let at = tree.ast[used].tokens.start;
    let size = match extent {
        Extent::Constant(length) => return Ok(length.to_string().into()),
        Extent::Variable(size) if is_steady(tree, size, at) => size,
        _ => return Err(unknown_length(tree, array, at)),
    };
    let text = adapter.operand_text(size, draft)?;
    adapter.note_uses(size, Context::TESTED, draft);
    Ok(text)
}

pub fn unknown_length(tree: &Tree, array: DeclId, at: usize) -> rex_ir::Diagnostic {
    let message = format!("rex cannot tell the row length of `{}` here", tree.ast[array].name);
    tree.unsupported(at, message)
        .help("declare its lengths with local variables that are not changed or hidden")
}

fn is_steady(tree: &Tree, size: NodeId, used: usize) -> bool {
    let ast = tree.ast;
    let Some(function) = tree.function_at(used) else { return false };
    let after = ast[size].tokens.start;
    let found = uses::find(ast, tree.cxx, function, Context::TESTED);
    let steady = |variable: DeclId| {
        let changes = |it: &uses::Found| {
            it.decl == variable
                && it.access > rex_ir::Access::Read
                && ast[it.node].tokens.start > after
        };
        let hides = |node: NodeId| {
            ast.declares(node).is_some()
                && (after..used).contains(&ast[node].tokens.start)
                && ast[node]
                    .decl
                    .is_some_and(|it| it != variable && ast[it].name == ast[variable].name)
        };
        (ast.is_local(variable) || ast[ast[variable].ty].is_const)
            && !found.iter().any(changes)
            && !ast.descendants(function).any(hides)
    };
    ast.descendants(size).all(|node| match ast[node].kind {
        NodeKind::Name => ast.variable(node).is_none_or(steady),
        NodeKind::Unary(kind) => kind == Unary::Arithmetic,
        kind => !matches!(
            kind,
            NodeKind::Call | NodeKind::Member | NodeKind::Subscript | NodeKind::Assign(_)
        ),
    })
}

pub fn flatten_cast(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let (ast, tokens) = (adapter.tree.ast, adapter.tree.ast[id].tokens.clone());
    let Some(operand) = ast.operands(id).next_back() else { return Ok(false) };
    let name = adapter.reach().type_name(ast[id].ty, tokens.start)?;
    draft.edits.replace(tokens.start..ast[operand].tokens.start, format!("({name})"));
    adapter.scan(operand, draft).map(|()| true)
}

/// Declares a pointer to variable-length rows as a pointer to their elements.
pub fn flatten_declaration(
    adapter: &mut Adapter,
    id: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, mut tokens) = (tree.ast, tree.ast[id].tokens.clone());
    let outer = ast.path_to(tokens.start);
    let shares = outer.iter().any(|&it| {
        ast[it].kind == NodeKind::Declarations
            && ast[it].children.len() > 1
            && ast[it].children.contains(&id)
    });
    if shares {
        return Err(variable_rows(tree, tokens.start).help("declare it in a statement of its own"));
    }
    let spelling = adapter.reach().variable_spelling(decl, tokens.start)?;
    let mut text = tree.declarator_of(decl, &spelling);
    if let Some(value) = tree.initializer(id) {
        text.push(pieces![" = ", adapter.moved_text(value, draft)?]);
        tokens.end = tokens.end.max(tree.balanced(value).end);
    }
    draft.edits.supersede(tokens, text);
    Ok(())
}
