//! The local arrays, blocks of the heap and files that no device construct can be given.

use std::collections::HashSet;

use rex_ir::Access;

use super::library;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, Tokens};
use crate::device::analysis::uses::Found;
use crate::device::queries::Tree;

/// A pointer stands for its block. `found` are all uses of variables in the `definitions`.
pub fn variables<'a>(
    tree: &Tree,
    definitions: &[NodeId],
    found: impl Iterator<Item = &'a Found>,
) -> HashSet<DeclId> {
    let ast = tree.ast;
    let nodes = || definitions.iter().flat_map(|it| ast.descendants(*it));
    let is_own = |node: NodeId| {
        let variable =
            &ast[ast[node].decl.filter(|_| ast.declares(node) == Some(DeclKind::Variable))?];
        let is_new = match ast[variable.ty].shape {
            Shape::Pointer(_) => tree.initializer(node).is_some_and(|it| allocates(tree, it)),
            ref other => matches!(other, Shape::Array(..)),
        };
        ast[node].decl.filter(|_| is_new && !variable.is_static && !variable.external)
    };
    let mut private: HashSet<_> = nodes().filter_map(is_own).collect();
    if private.is_empty() {
        return private;
    }
    let sites = tree.sites_in(&ast[definitions[0]].tokens).iter();
    let constructs =
        sites.map(|it| if it.directive.computes() { tree.extent(it) } else { it.tokens.clone() });
    let lambdas =
        nodes().filter(|it| ast[*it].kind == NodeKind::Lambda).map(|it| ast[it].tokens.clone());
    let foreign: Vec<Tokens> = constructs.chain(lambdas).collect();
    for &Found { node, decl, access, pointee, receiver, .. } in found {
        let is_file =
            matches!(ast[ast[decl].ty].shape, Shape::Pointer(it) if library::is_stream(ast, it));
        let is_forgotten = is_file || receiver.is_some_and(|it| ast[it].kind.is_function());
        let is_pointer = matches!(ast[ast[decl].ty].shape, Shape::Pointer(_));
        let escapes = if is_pointer { pointee } else { access } == Access::Escape && !is_forgotten;
        let is_foreign = || foreign.iter().any(|it| it.contains(&ast[node].tokens.start));
        if private.contains(&decl)
            && (escapes || is_pointer && access > Access::Read || is_foreign())
        {
            private.remove(&decl);
        }
    }
    private
}

fn allocates(tree: &Tree, value: NodeId) -> bool {
    let (ast, node) = (tree.ast, &tree.ast[tree.ast.bare(value)]);
    let is_allocator =
        |it: DeclId| matches!(&*ast[it].name, "malloc" | "calloc" | "fopen") && tree.is_library(it);
    match (node.kind, &node.children[..]) {
        (NodeKind::Cast, &[.., inner]) => allocates(tree, inner),
        (NodeKind::Call, _) => node.decl.is_some_and(is_allocator),
        (NodeKind::New, _) => {
            let is_of_numbers =
                matches!(ast[node.ty].shape, Shape::Pointer(it) if ast[it].shape.is_arithmetic());
            is_of_numbers
                && tree.is(node.tokens.start, "new")
                && !tree.is(node.tokens.start + 1, "(")
        }
        _ => false,
    }
}
