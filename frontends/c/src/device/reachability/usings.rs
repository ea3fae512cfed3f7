//! Which `using` directives and declarations the device file keeps, and how it spells them.

use super::Reached;
use crate::ast::{DeclId, DeclKind, NodeId, Tokens};
use crate::device::queries::Tree;

/// What a directive or declaration names: a namespace, or all the entities of one name.
pub fn targets(tree: &Tree, node: NodeId) -> Vec<DeclId> {
    let ast = tree.ast;
    match (ast.declares(node), ast[node].decl) {
        (Some(DeclKind::Using), Some(using)) => ast[using].targets.clone(),
        (Some(DeclKind::UsingDirective), _) => {
            let named = ast[node].children.last().and_then(|&it| ast[it].decl);
            Vec::from_iter(named.and_then(|it| tree.aliased_namespace(it)))
        }
        _ => Vec::new(),
    }
}

/// Without the `;`. In an instantiation, clang starts a directive at the namespace's name.
pub fn tokens(tree: &Tree, node: NodeId) -> Tokens {
    let Tokens { start, end } = tree.ast[node].tokens;
    (0..=start).rfind(|&at| tree.is(at, "using")).unwrap_or(start)..end
}

/// Lines that bring in some of the user's entities wherever they stand.
pub fn lines(tree: &Tree, targets: impl IntoIterator<Item = DeclId>) -> Vec<String> {
    let line = |target: DeclId| match tree.ast[target].kind {
        DeclKind::Namespace => format!("using namespace {};", tree.qualified_name(target)),
        _ => format!("using {};", tree.nested_name(target)),
    };
    let mut lines = Vec::from_iter(targets.into_iter().map(line));
    lines.sort();
    lines.dedup();
    lines
}

/// Whether it names functions of the library that the user's own overloads must not hide.
pub fn keeps_overloads(tree: &Tree, reached: &Reached, node: NodeId) -> bool {
    let (ast, overloaded) = (tree.ast, &reached.overloaded);
    let is_it = |it: DeclId| match ast[it].kind {
        DeclKind::Namespace => ast[it].name == "std" && !overloaded.is_empty(),
        _ => overloaded.contains(&ast[it].name),
    };
    targets(tree, node).into_iter().any(|it| ast[it].at.is_none() && is_it(it))
}

impl Reached {
    /// Whether the device file's declarations have an entity of the user's under its own name.
    pub fn declares(&self, tree: &Tree, entity: DeclId) -> bool {
        let ast = tree.ast;
        match ast[entity].kind {
            _ if ast[entity].at.is_none() => false,
            DeclKind::Namespace => {
                let path = tree.path_of(entity);
                let is_inside = |it: DeclId| ast.ancestors(it).any(|it| it == entity);
                self.items.values().any(|item| item.namespaces.starts_with(&path))
                    || self.namespaces.iter().any(|&it| it == entity || is_inside(it))
            }
            DeclKind::Enumerator => {
                ast[entity].parent.is_some_and(|it| self.has(it)) || self.has(entity)
            }
            DeclKind::Other => ast[entity].at.is_some_and(|at| {
                self.items.keys().any(|&(end, start)| (start..end).contains(&at))
            }),
            _ => {
                self.has(entity)
                    || self.on_device.contains(&entity)
                    || self.prototypes.contains_key(&entity)
            }
        }
    }
}
