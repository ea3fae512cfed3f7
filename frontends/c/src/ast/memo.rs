//! Answers that each region of a long function would otherwise search the whole function for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::{Ast, DeclKind, NodeId};

/// Filled on demand, once the tree is complete.
#[derive(Debug, Default)]
pub struct Memo {
    /// For a long list of siblings, by its first: the furthest end among each one and those before it.
    reach: RefCell<HashMap<NodeId, Vec<usize>>>,
    usings: RefCell<HashMap<NodeId, Rc<[NodeId]>>>,
}

/// Up to this many siblings are searched one by one.
const FEW: usize = 16;

impl Ast {
    /// The first of a node's children, or of the declarations at file scope, that holds a token.
    pub(super) fn holder(&self, siblings: &[NodeId], at: usize) -> Option<NodeId> {
        let mut before = 0;
        if siblings.len() > FEW {
            let furthest = |end: &mut usize, node: &NodeId| {
                *end = self[*node].tokens.end.max(*end);
                Some(*end)
            };
            let mut known = self.memo.reach.borrow_mut();
            let reach = known.entry(siblings[0]);
            let reach = reach.or_insert_with(|| siblings.iter().scan(0, furthest).collect());
            before = reach.partition_point(|&end| end <= at);
        }
        siblings.iter().skip(before).copied().find(|&node| self[node].tokens.contains(&at))
    }

    /// The `using` declarations and directives under a node.
    pub fn usings(&self, node: NodeId) -> Rc<[NodeId]> {
        let is_using = |&it: &NodeId| {
            matches!(self.declares(it), Some(DeclKind::Using | DeclKind::UsingDirective))
        };
        let find = || self.descendants(node).filter(is_using).collect();
        Rc::clone(self.memo.usings.borrow_mut().entry(node).or_insert_with(find))
    }
}
