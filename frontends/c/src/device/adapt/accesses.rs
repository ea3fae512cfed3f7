//! Marks the elements that text names, and the loads among them that may prove to be read-only.

use rex_ir::{Access, Indirect, Meaning};

use super::Draft;
use crate::ast::{DeclKind, NodeId, NodeKind, Shape, Unary};
use crate::device::analysis::pointers::{Element, is_element, pointer_operand};
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::preprocess::lexer::Kind;

/// Marks an element and its subscripts.
pub fn mark_access(tree: &Tree, element: NodeId, draft: &mut Draft) {
    let (ast, mut part) = (tree.ast, element);
    while let (NodeKind::Subscript, &[base, _]) = ast.parts(part) {
        let brackets = ast[base].tokens.end..ast[ast.bare(part)].tokens.end;
        if tree.is(brackets.start, "[") {
            draft.edits.mean(brackets, Meaning::Subscript);
        }
        part = base;
    }
    if !tree.is(ast[element].tokens.end, "[") {
        draft.edits.mean(ast[element].tokens.clone(), Meaning::Access { load: None });
    }
}

/// Marks the loads that stand in the text of statements as the user wrote them.
pub fn mark_loads(tree: &Tree, statements: &[NodeId], draft: &mut Draft) {
    let ast = tree.ast;
    follow_locals(tree, statements, draft);
    let nodes = statements.iter().flat_map(|&it| ast.descendants(it));
    let addresses: Vec<_> =
        nodes.filter(|&it| ast[it].kind == NodeKind::Unary(Unary::Address)).collect();
    for (number, node) in std::mem::take(&mut draft.loads) {
        let tokens = tree.ast[node].tokens.clone();
        let is_plain =
            |at: usize| tree.text.tokens[at].expansion.is_none() && !draft.edits.touches(at);
        let is_marked =
            matches!(draft.edits.meaning(&tokens), Some(Meaning::Access { load: Some(_) }));
        if tokens.len() > 1
            && !is_marked
            && tree.text.tokens[tokens.start].kind == Kind::Name
            && tree.is(tokens.end - 1, "]")
            && is_plain(tokens.start)
            && is_plain(tokens.end - 1)
            && !tree.is_unevaluated(tokens.start)
            && !addresses.iter().any(|&it| ast[it].tokens.contains(&tokens.start))
        {
            draft.edits.mean(tokens, Meaning::Access { load: Some(number) });
        }
    }
}

/// Adds the loads through each local pointer that always holds its first value, as further
/// loads of the use that gave it that value.
fn follow_locals(tree: &Tree, statements: &[NodeId], draft: &mut Draft) {
    let ast = tree.ast;
    let nodes = || statements.iter().flat_map(|&it| ast.descendants(it));
    for declaration in nodes().filter(|&it| ast.declares(it) == Some(DeclKind::Variable)) {
        let Some(element) = tree.initializer(declaration).and_then(|it| Element::at(ast, it))
        else {
            continue;
        };
        let Some(&(_, used)) = draft.names.iter().find(|(node, _)| *node == element.root) else {
            continue;
        };
        let local = ast[declaration].decl;
        let mut found =
            statements.iter().flat_map(|&it| uses::find(ast, tree.cxx, it, Context::TESTED));
        if !matches!(ast.shape(declaration), Shape::Pointer(_))
            || draft.summary.uses[used].pointee != Access::Read
            || found.any(|it| Some(it.decl) == local && it.access > Access::Read)
        {
            continue;
        }
        let is_through = |&it: &NodeId| {
            is_element(ast, it) && pointer_operand(ast, it).and_then(|it| ast.variable(it)) == local
        };
        for node in nodes().filter(is_through) {
            draft.loads.push((draft.summary.indirect.len(), node));
            let restricted = element.restricted.map(|field| field.0);
            draft.summary.indirect.push(Indirect { used, restricted, ..Indirect::default() });
        }
    }
}
