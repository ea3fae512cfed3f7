//! C's compound literals, which last as long as their block. In C++ they are temporaries.

use rex_ir::pieces;

use crate::ast::{NodeId, NodeKind, Shape, Unary};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::queries::Tree;

/// Whether a literal is used as an object, and not only for its value.
pub fn needs_storage(tree: &Tree, literal: NodeId) -> bool {
    let ast = tree.ast;
    let path = tree.path_to(ast[literal].tokens.start);
    let mut outer = path.iter().rev().skip_while(|&&it| {
        ast[it].tokens.end <= ast[literal].tokens.end
            && ast[it].tokens.start >= ast[literal].tokens.start
    });
    let is_part = |it: NodeId| {
        matches!(ast[it].kind, NodeKind::Parentheses | NodeKind::Member)
            && !matches!(ast.shape(it), Shape::Array(..))
    };
    matches!(ast.shape(literal), Shape::Array(..))
        || (!tree.cxx
            && outer.find(|&&it| !is_part(it)).is_some_and(|&it| {
                matches!(ast[it].kind, NodeKind::Unary(Unary::Address) | NodeKind::Member)
            }))
}

pub fn store_literal(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    // The storage is declared before the statements, where their own types are not known yet.
    let is_inner = tree
        .hidden_part(ast[id].ty)
        .and_then(|it| ast[it].at)
        .is_some_and(|at| draft.tokens.contains(&at));
    let has_room = adapter.scope.literals.is_some() && !tree.cxx && !is_inner;
    let values = ast.operands(id).next_back().filter(|_| has_room);
    let Some(values) = values else {
        return Err(tree
            .unsupported(at, "rex cannot give this compound literal storage here")
            .help("declare a variable for it"));
    };
    let ty = adapter.reach().type_name(ast[id].ty, at)?;
    let values = adapter.moved_text(values, draft)?;
    let literals = adapter.scope.literals.get_or_insert_default();
    let name = format!("rex_literal_{}", literals.len() + 1);
    literals.push(format!("rex::Literal<{ty}> {name};\n"));
    draft.edits.replace(ast[id].tokens.clone(), pieces![name, ".set(", values, ")"]);
    Ok(())
}
