//! Statements' extents, and the jumps that cross them.

use super::Tree;
use crate::ast::{NodeId, NodeKind, Tokens};
use crate::preprocess::lexer::step_over;

impl Tree<'_> {
    /// The tokens of a node. One that starts or ends in the argument of a system macro takes in
    /// the rest of the invocation.
    pub fn balanced(&self, node: NodeId) -> Tokens {
        let mut tokens = self.ast[node].tokens.clone();
        let step = |at| i32::from(self.is(at, "(")) - i32::from(self.is(at, ")"));
        let mut open: i32 = tokens.clone().map(step).sum();
        while open > 0 && tokens.end < self.text.tokens.len() {
            open += step(tokens.end);
            tokens.end += 1;
        }
        while open < 0 && tokens.start > 1 {
            open += step(tokens.start - 1);
            tokens.start -= if open == 0 { 2 } else { 1 };
        }
        tokens
    }

    /// What a fold expression comes to in an instantiation lacks some of its tokens.
    pub fn with_folds(&self, tokens: Tokens) -> Tokens {
        let ast = self.ast;
        let is_fold = |it: &Tokens| {
            let outer = std::iter::successors(Some(it.start + 1), |&at| {
                Some(step_over(self.text.tokens, at))
            });
            self.is(it.start, "(")
                && outer.take_while(|&at| at < it.end).any(|at| self.is(at, "..."))
        };
        let ends = [tokens.start, tokens.end.saturating_sub(1)]
            .into_iter()
            .filter(|_| self.instance.is_some() && !tokens.is_empty());
        let around = ends
            .flat_map(|at| ast.path_to(at))
            .filter(|&it| ast[it].kind == NodeKind::OtherExpression);
        let folds = around.map(|it| ast[it].tokens.clone()).filter(is_fold);
        folds.fold(tokens.clone(), |all, it| all.start.min(it.start)..all.end.max(it.end))
    }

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
                end + usize::from(!self.is(start, "{") && self.is(end, ";"))
            }
            Compound | Null | Declarations => ast[last].tokens.end,
            _ => {
                let end = self.with_folds(self.balanced(last)).end;
                end + usize::from(self.is(end, ";"))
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

    /// The only statement in any braces.
    pub fn unbraced(&self, mut statement: NodeId) -> NodeId {
        while let (NodeKind::Compound, &[only]) =
            (self.ast[statement].kind, &self.ast[statement].children[..])
        {
            statement = only;
        }
        statement
    }

    /// An instantiation has an empty block in the place of a branch that `if constexpr` discards.
    pub fn is_discarded(&self, statement: NodeId) -> bool {
        let node = &self.ast[statement];
        let is_written = node.tokens.len() == 2 && self.is(node.tokens.start, "{");
        self.cxx && node.kind == NodeKind::Compound && node.children.is_empty() && !is_written
    }

    /// Whether the parentheses of an `if` or `switch` hold one expression and nothing else.
    pub fn has_plain_condition(&self, statement: NodeId) -> bool {
        self.ast[statement].children.first().is_some_and(|&first| {
            let (tokens, start) = (self.balanced(first), self.ast[statement].tokens.start);
            self.ast[first].kind.is_expression()
                && self.is(tokens.end, ")")
                && tokens.start == start + 2 + usize::from(self.is(start + 1, "constexpr"))
        })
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
}
