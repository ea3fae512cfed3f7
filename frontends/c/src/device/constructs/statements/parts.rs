//! The [`Fragment::parts`] of text that holds loops, which the scheduler may put on threads.

use rex_ir::{Fragment, Stmt, StmtKind};

use super::team_calls;
use crate::ast::{DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::c::rewrite;
use crate::device::constructs::Statements;
use crate::device::queries::Tree;

impl Statements<'_, '_> {
    /// Whether lowering gets to see inside a statement.
    pub fn must_open(&self, statement: NodeId) -> bool {
        self.tree.needs_structure(statement)
            || (self.opens_loops && leads_to_loop(self.tree, statement))
            || (self.seeks_team_calls
                && team_calls::is_sequential(self.adapter)
                && self.tree.holds_team_call(statement)
                && can_take_apart(self.tree, statement))
    }

    /// Those of the `text` of some nodes. Unless they are a `whole` block, a directive's loop may
    /// stand beside them, and then each statement may go to other threads than the next.
    pub fn parts(&mut self, nodes: &[NodeId], whole: bool, text: &Fragment) -> Vec<Stmt> {
        let tree = self.tree;
        let are_several = !whole && nodes.len() > 1;
        if self.opens_loops
            || text.heap_bytes > 0
            || !(are_several || nodes.iter().any(|&it| leads_to_loop(tree, it)))
            || !nodes.iter().all(|&it| can_take_apart(tree, it))
        {
            return Vec::new();
        }
        // The code that follows must come out as if the locals had no symbols.
        let bound = self.adapter.scope.bound.clone();
        self.opens_loops = true;
        let parts = self.sequence(nodes, true);
        (self.opens_loops, self.adapter.scope.bound) = (false, bound);
        // The comments before the text are not in it.
        let is_comment = |it: &Stmt| matches!(it.kind, StmtKind::Comment(_));
        parts.into_iter().flatten().skip_while(is_comment).collect()
    }
}

/// Whether a statement is a `for` loop, or holds one in statements that lowering has forms for.
/// A loop that the user wants unrolled stays text, with its pragma.
fn leads_to_loop(tree: &Tree, statement: NodeId) -> bool {
    let node = &tree.ast[statement];
    let inside = || node.children.iter().any(|&it| leads_to_loop(tree, it));
    tree.text.unroll_hint(node.tokens.start).is_none()
        && match node.kind {
            NodeKind::For => true,
            NodeKind::Compound | NodeKind::While | NodeKind::Do => inside(),
            NodeKind::If => tree.has_plain_condition(statement) && inside(),
            _ => false,
        }
}

pub fn can_take_apart(tree: &Tree, statement: NodeId) -> bool {
    tree.ast.descendants(statement).all(|it| can_part(tree, it))
}

/// Whether a node means the same, and needs nothing more, when the text around it is taken apart.
fn can_part(tree: &Tree, id: NodeId) -> bool {
    use NodeKind::*;
    let (ast, node) = (tree.ast, &tree.ast[id]);
    match (node.kind, &node.children[..]) {
        // The device has an `assert` of its own.
        (StatementExpression, _) if tree.is_system_macro(node.tokens.start) => true,
        (Lambda | Label | Goto | StatementExpression | CompoundLiteral | OtherStatement, _) => {
            false
        }
        (If, _) => !tree.is(node.tokens.start + 1, "constexpr"),
        (For, &[first, .., body]) => !rewrite::redeclares(tree, first, body),
        (Declarations, _) => !node.tokens.clone().any(|at| {
            ["__attribute__", "alignas", "_Alignas"].iter().any(|word| tree.is(at, word))
        }),
        (Declaration, _) => node.decl.is_some_and(|decl| {
            let (variable, ty) = (&ast[decl], &ast[ast.element(ast[decl].ty)]);
            variable.kind == DeclKind::Variable
                && !(variable.is_static || variable.external || ty.is_volatile)
                && ty.shape != Shape::Unknown
                && !tree.is_variable_length(decl)
                && tree.is_trivial(ast.referent(variable.ty))
        }),
        _ => true,
    }
}
