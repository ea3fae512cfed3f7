//! Where a token is: in its file, among the nodes, and in the instantiation that is being built.

use rex_ir::{Meaning, Piece, Pieces, Span, TokenRun};

use super::Tree;
use crate::ast::{DeclId, NodeId, NodeKind, Tokens};
use crate::device::Outcome;

impl Tree<'_> {
    pub fn span(&self, node: NodeId) -> Span {
        self.text.span(&self.ast[node].tokens)
    }

    pub fn decl_span(&self, decl: DeclId) -> Span {
        let nowhere = Span::new(self.file, 0..0);
        self.ast[decl].at.map_or(nowhere, |at| self.text.span(&(at..at + 1)))
    }

    /// What tells this file's own names from those of other files.
    pub fn file_tag(&self) -> String {
        blake3::hash(self.sources.get(self.file).name.as_bytes()).to_hex()[..8].into()
    }

    /// The nodes that hold a token, which are an instantiation's own while it is being built.
    pub fn path_to(&self, at: usize) -> Vec<NodeId> {
        let ast = self.ast;
        let inner =
            self.instance.map_or(Vec::new(), |it| ast.path_from(ast.body(it).as_slice(), at));
        let start_of_body = |node: NodeId| ast.body(node).map(|body| ast[body].tokens.start);
        let is_outer = |&node: &NodeId| {
            start_of_body(node) != self.instance.and_then(start_of_body)
                || !(ast[node].kind == NodeKind::Lambda || ast[node].kind == NodeKind::Declaration)
        };
        let path = ast.path_to(at).into_iter();
        match inner.is_empty() {
            true => path.collect(),
            false => path.take_while(is_outer).chain(self.instance).chain(inner).collect(),
        }
    }

    /// The outermost function that holds a token.
    pub fn function_at(&self, at: usize) -> Option<NodeId> {
        let is_function =
            |&node: &NodeId| self.ast.declares(node).is_some_and(|it| it.is_function());
        self.path_to(at).into_iter().find(is_function)
    }

    /// Whether a token is in the body of a function.
    pub fn in_function(&self, at: usize) -> bool {
        let body = self.function_at(at).and_then(|it| self.ast.body(it));
        body.is_some_and(|it| self.ast[it].tokens.contains(&at))
    }

    /// The member function that holds a token, and its class.
    pub fn method_at(&self, at: usize) -> Outcome<(DeclId, DeclId)> {
        let ast = self.ast;
        let functions = self.path_to(at).into_iter().filter_map(|node| {
            ast[node].decl.filter(|_| ast.declares(node).is_some_and(|it| it.is_function()))
        });
        let mut methods = functions.filter_map(|it| Some((it, ast[it].parent?)));
        let method = methods.rfind(|&(_, class)| !self.ast[class].is_closure);
        method
            .filter(|&(_, class)| ast[class].record.is_some())
            .ok_or_else(|| self.unsupported(at, "rex cannot use `this` outside a member function"))
    }

    pub fn run_of(&self, tokens: Tokens) -> TokenRun {
        let holds = |&instance: &NodeId| {
            self.ast.body(instance).is_some_and(|it| self.ast[it].tokens.contains(&tokens.start))
        };
        let instance = self.instance.filter(holds).map(|node| node.0);
        TokenRun { tokens, instance }
    }

    pub fn unedited(&self, tokens: Tokens) -> Pieces {
        self.text.unedited(self.run_of(tokens))
    }

    pub fn in_place_of(&self, tokens: Tokens, text: String) -> Pieces {
        Piece::Part(Meaning::Replacement(self.run_of(tokens)), text.into()).into()
    }
}
