//! Which `using` directives and declarations the device file keeps.

use rex_ir::{Pieces, pieces};

use super::Reached;
use crate::ast::{DeclKind, NodeId};
use crate::device::queries::Tree;
use crate::device::queries::declarations::Item;

/// A `using` directive or declaration.
pub struct Using {
    /// The namespace that it names, if the device file has nothing of that before it.
    pub opens: Option<String>,
    pub line: Pieces,
}

/// A `using` directive or declaration, if it names something of the user's that is needed.
pub fn using(tree: &Tree, reached: &Reached, node: NodeId) -> Option<Using> {
    let (ast, tokens) = (tree.ast, &tree.ast[node].tokens);
    let kind =
        ast.declares(node).filter(|it| matches!(it, DeclKind::Using | DeclKind::UsingDirective))?;
    let operator = tokens.clone().find(|&at| tree.is(at, "operator"));
    let name = &tree
        .text
        .host(&(operator.unwrap_or(tokens.end.checked_sub(1)?)..tokens.end))
        .replace(' ', "");
    let mut earlier = reached.items.range(..(tokens.start, 0)).map(|(_, item)| item);
    let overloaded = &reached.overloaded;
    let line = pieces![tree.unedited(tokens.clone()), ";"];
    let needed = match kind {
        DeclKind::UsingDirective if name == "std" => !overloaded.is_empty(),
        DeclKind::Using if tree.is(tokens.end.saturating_sub(3), "std") => {
            overloaded.contains(name)
        }
        DeclKind::UsingDirective => {
            let within = |item: &Item| item.namespaces.iter().any(|it| it == name);
            let path = reached
                .items
                .values()
                .find(|item| within(item))?
                .namespaces
                .split_inclusive(|it| it == name)
                .next()?;
            return Some(Using { opens: (!earlier.any(within)).then(|| path.join("::")), line });
        }
        DeclKind::Using => earlier.any(|item| {
            !item.namespaces.is_empty()
                && ast[item.node].decl.is_some_and(|it| ast[it].name == *name)
        }),
        _ => false,
    };
    needed.then_some(Using { opens: None, line })
}
