//! Local arrays that are too large for a GPU thread's stack.
//!
//! Each becomes a reference to storage on the heap, which lasts as long as its block.

use rex_ir::plan::{FRAME_BYTES, SMALL_VARIABLE_BYTES};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Builder;
use crate::device::adapt::draft::Draft;

impl Builder<'_> {
    /// The variable that a node declares and its size, if it is an array that could be moved.
    fn movable(&self, node: NodeId) -> Option<(DeclId, u64)> {
        let ast = self.ast;
        let decl = ast[node].decl.filter(|_| ast.declares(node) == Some(DeclKind::Variable))?;
        let (bytes, _) = self.size_and_alignment(ast[decl].ty);
        let can_move = bytes > SMALL_VARIABLE_BYTES
            && matches!(ast[ast[decl].ty].shape, Shape::Array(..))
            && !ast[decl].is_static
            // All the instances of a template share its text.
            && !self.in_template(ast[node].tokens.start)
            && self.initializer(node).is_none()
            && (!self.cxx || self.is_trivial(ast[decl].ty));
        can_move.then_some((decl, bytes))
    }

    /// Moves the arrays that a statement declares, if those of its function or region are too much.
    pub fn move_large_locals(&mut self, id: NodeId, draft: &mut Draft) {
        let (ast, start) = (self.ast, self.ast[id].tokens.start);
        let arrays = ast[id].children.iter().filter_map(|&node| Some((node, self.movable(node)?)));
        let arrays = Vec::from_iter(arrays);
        // These would come to describe the reference, and not the array.
        let is_attribute = |at: usize| {
            ["__attribute__", "alignas", "_Alignas"].iter().any(|word| self.text.is(at, word))
        };
        let has_attribute = || ast[id].tokens.clone().any(is_attribute);
        if arrays.is_empty() || has_attribute() || self.is_jumped_over(id) {
            return;
        }
        let Some(function) = self.function_at(start) else { return };
        let path = self.path_to(start);
        let is_in_block =
            path.windows(2).any(|pair| pair[1] == id && ast[pair[0]].kind == NodeKind::Compound);
        let own = ast.descendants(function);
        let own = own.filter(|&node| self.scope.tokens.contains(&ast[node].tokens.start));
        let sizes = own.filter_map(|node| self.movable(node)).map(|(_, bytes)| bytes);
        if !is_in_block || sizes.fold(0, u64::saturating_add) <= FRAME_BYTES {
            return;
        }
        for (node, (decl, bytes)) in arrays {
            let Some(at) = ast[decl].at else { continue };
            let name = self.device_word(&ast[decl].name);
            draft.edits.insert(start, format!("rex::Allocation<char> rex_{name}_data; "));
            draft.edits.wrap(at..at + 1, "(&", ")");
            let value = format!(" = rex_{name}_data.as<decltype({name})>()");
            draft.edits.wrap_outside(at..ast[node].tokens.end, "", &value);
            draft.summary.heap_bytes = draft.summary.heap_bytes.saturating_add(bytes);
        }
    }
}
