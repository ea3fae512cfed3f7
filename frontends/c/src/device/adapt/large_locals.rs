//! Local arrays that are too large for a GPU thread's stack.
//!
//! Each becomes a reference to storage on the heap, which lasts as long as its block.

use rex_ir::plan::{FRAME_BYTES, SMALL_VARIABLE_BYTES};

use super::Draft;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::queries::Tree;
use crate::device::scope::Scope;

/// The variable that a node declares and its size, if it is an array that could be moved.
fn movable(tree: &Tree, node: NodeId) -> Option<(DeclId, u64)> {
    let ast = tree.ast;
    let decl = ast[node].decl.filter(|_| ast.declares(node) == Some(DeclKind::Variable))?;
    let (bytes, _) = tree.size_and_alignment(ast[decl].ty);
    let can_move = bytes > SMALL_VARIABLE_BYTES
        && matches!(ast[ast[decl].ty].shape, Shape::Array(..))
        && !ast[decl].is_static
        // All the instances of a template share its text.
        && !tree.in_template(ast[node].tokens.start)
        && tree.initializer(node).is_none()
        && (!tree.cxx || tree.is_trivial(ast[decl].ty));
    can_move.then_some((decl, bytes))
}

/// Moves the arrays that a statement declares, if those of its function or region are too much.
pub fn move_large_locals(tree: &Tree, scope: &mut Scope, id: NodeId, draft: &mut Draft) {
    let (ast, start) = (tree.ast, tree.ast[id].tokens.start);
    let arrays = ast[id].children.iter().filter_map(|&node| Some((node, movable(tree, node)?)));
    let arrays = Vec::from_iter(arrays);
    // These would come to describe the reference, and not the array.
    let is_attribute =
        |at: usize| ["__attribute__", "alignas", "_Alignas"].iter().any(|word| tree.is(at, word));
    let has_attribute = || ast[id].tokens.clone().any(is_attribute);
    if arrays.is_empty() || has_attribute() || tree.is_jumped_over(id) {
        return;
    }
    let Some(function) = tree.function_at(start) else { return };
    let path = tree.path_to(start);
    let is_in_block =
        path.windows(2).any(|pair| pair[1] == id && ast[pair[0]].kind == NodeKind::Compound);
    let own = ast.descendants(function);
    let own = own.filter(|&node| scope.tokens.contains(&ast[node].tokens.start));
    let sizes = own.filter_map(|node| movable(tree, node)).map(|(_, bytes)| bytes);
    if !is_in_block || sizes.fold(0, u64::saturating_add) <= FRAME_BYTES {
        return;
    }
    for (node, (decl, bytes)) in arrays {
        let Some(at) = ast[decl].at else { continue };
        let name = tree.device_word(&ast[decl].name);
        draft.edits.insert(start, format!("rex::Allocation<char> rex_{name}_data; "));
        draft.edits.wrap(at..at + 1, "(&", ")");
        let value = format!(" = rex_{name}_data.as<decltype({name})>()");
        draft.edits.wrap_outside(at..ast[node].tokens.end, "", &value);
        draft.summary.heap_bytes = draft.summary.heap_bytes.saturating_add(bytes);
    }
}
