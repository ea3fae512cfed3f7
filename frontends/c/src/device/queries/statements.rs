//! Statements' extents, and the jumps that cross them.

use crate::ast::{NodeId, NodeKind, Tokens};
use crate::device::Builder;

impl Builder<'_> {
    /// The tokens of a statement, with its closing `;`.
    pub fn statement_tokens(&self, statement: NodeId) -> Tokens {
        use NodeKind::*;
        let ast = self.ast;
        let mut last = statement;
        while let (
            If | For | RangeFor | While | Switch | Case | Default | Label | OtherStatement,
            Some(&inner),
        ) = (ast[last].kind, ast[last].children.last())
        {
            last = inner;
        }
        let end = match ast[last].kind {
            Compound if self.is_discarded(last) => {
                let Tokens { start, end } = ast[last].tokens;
                end + usize::from(!self.text.is(start, "{") && self.text.is(end, ";"))
            }
            Compound | Null | Declarations => ast[last].tokens.end,
            _ => {
                let end = self.with_folds(self.balanced(last)).end;
                end + usize::from(self.text.is(end, ";"))
            }
        };
        let start = if ast[statement].kind.is_expression() {
            self.with_folds(self.balanced(statement))
        } else {
            ast[statement].tokens.clone()
        }
        .start;
        start..end.max(start)
    }

    /// The label that a `goto` names, or that a labelled statement has.
    pub fn label(&self, node: NodeId) -> &str {
        let at = self.ast[node].tokens.start + usize::from(self.ast[node].kind == NodeKind::Goto);
        self.text.tokens.get(at).map_or("", |token| &token.text)
    }

    fn has_label(&self, statement: NodeId, name: &str) -> bool {
        let is_it =
            |node: NodeId| self.ast[node].kind == NodeKind::Label && self.label(node) == name;
        self.ast.descendants(statement).any(is_it)
    }

    /// The jumps that leave a statement.
    pub fn exits(&self, statement: NodeId) -> Vec<NodeId> {
        let ast = self.ast;
        let mut found = Vec::new();
        let mut stack = vec![(statement, false, false)];
        while let Some((node, in_loop, in_switch)) = stack.pop() {
            let kind = ast[node].kind;
            let leaves = match kind {
                NodeKind::Lambda | NodeKind::Declaration => continue,
                NodeKind::Return => true,
                NodeKind::Continue => !in_loop,
                NodeKind::Break => !in_loop && !in_switch,
                NodeKind::Goto => !self.has_label(statement, self.label(node)),
                _ => false,
            };
            found.extend(leaves.then_some(node));
            let (in_loop, in_switch) =
                (in_loop || kind.is_loop(), in_switch || kind == NodeKind::Switch);
            stack.extend(ast[node].children.iter().rev().map(|&child| (child, in_loop, in_switch)));
        }
        found
    }

    /// A `goto` that enters a statement from outside it.
    pub fn entry_into(&self, statement: NodeId) -> Option<NodeId> {
        let (ast, tokens) = (self.ast, &self.ast[statement].tokens);
        ast.descendants(statement).find(|&node| ast[node].kind == NodeKind::Label)?;
        ast.descendants(self.function_at(tokens.start)?).find(|&node| {
            ast[node].kind == NodeKind::Goto
                && !tokens.contains(&ast[node].tokens.start)
                && self.has_label(statement, self.label(node))
        })
    }

    /// Whether a `goto` or `switch` may jump into the scope of a declaration from before it.
    pub fn is_jumped_over(&self, declaration: NodeId) -> bool {
        let (ast, tokens) = (self.ast, &self.ast[declaration].tokens);
        let is_label = |node: NodeId| {
            matches!(ast[node].kind, NodeKind::Label | NodeKind::Case | NodeKind::Default)
        };
        let path = self.path_to(tokens.start);
        let block = path.windows(2).find(|pair| pair[1] == declaration).map(|pair| &ast[pair[0]]);
        block.is_some_and(|block| {
            block.children.iter().any(|&it| is_label(it) && ast[it].tokens.start >= tokens.end)
        })
    }

    /// Whether lowering must see inside a statement that stands among directives.
    pub fn needs_structure(&self, statement: NodeId) -> bool {
        self.holds_directive(statement)
            || !self.exits(statement).is_empty()
            || self.entry_into(statement).is_some()
    }

    /// One in a lambda belongs to that lambda.
    pub fn holds_directive(&self, statement: NodeId) -> bool {
        let ast = self.ast;
        let is_own =
            |at| ast.path_from(&[statement], at).iter().all(|&it| ast[it].kind != NodeKind::Lambda);
        self.sites_in(&ast[statement].tokens)
            .iter()
            .any(|site| !site.tokens.is_empty() && is_own(site.tokens.start))
    }
}
