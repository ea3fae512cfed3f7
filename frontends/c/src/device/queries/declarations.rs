//! Where declarations start and end.
//!
//! An item is a whole declaration of a namespace. A type of a host function is moved out to a
//! namespace named after that function, so that kernels' parameters can have it.

use super::Tree;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::preprocess::lexer::step_over;

#[derive(Clone)]
pub struct Item {
    pub node: NodeId,
    pub namespaces: Vec<String>,
}

impl Tree<'_> {
    /// The item that holds a token. For a `local` entity, that is inside a function.
    pub fn item_at(&self, at: usize, local: bool) -> Option<Item> {
        let ast = self.ast;
        let (mut namespaces, mut function) = (Vec::new(), String::new());
        let mut siblings = &ast.top;
        let mut found: Option<NodeId> = None;
        for node in ast.path_to(at) {
            let name = ast[node].decl.map_or("", |decl| &ast[decl].name);
            match ast.declares(node) {
                Some(DeclKind::Namespace) => {
                    namespaces.push(self.namespace_name(name, namespaces.len()))
                }
                Some(DeclKind::Linkage) => {}
                Some(kind) if kind.is_function() && local && found.is_none() => {
                    function = name
                        .chars()
                        .filter(|it| it.is_ascii_alphanumeric() || *it == '_')
                        .collect();
                }
                Some(kind) if kind.is_class() && local && function.is_empty() => {}
                Some(_) if found.is_none() => found = Some(self.widest(node, siblings)),
                Some(_) if self.is_lifted(node) && found.is_some_and(|it| self.nests(it, node)) => {
                    found = Some(node)
                }
                None if ast[node].kind == NodeKind::Compound && found.is_none() => {
                    let line = self.sources.line(self.text.span(&ast[node].tokens));
                    namespaces.push(format!("in_{function}_{line}"));
                }
                _ => {}
            }
            siblings = &ast[node].children;
        }
        Some(Item { node: found?, namespaces })
    }

    /// `typedef struct { … } a, *b;` is three declarations to clang, and one item.
    fn widest(&self, node: NodeId, siblings: &[NodeId]) -> NodeId {
        let ast = self.ast;
        let covers = |&other: &NodeId| {
            ast.declares(other) == Some(DeclKind::Typedef)
                && ast[other].tokens.contains(&ast[node].tokens.start)
        };
        siblings.iter().copied().rfind(covers).unwrap_or(node)
    }

    /// C gives a tag that is declared inside a struct the scope of that struct, and C++ does not.
    pub fn is_lifted(&self, node: NodeId) -> bool {
        let named = self.ast[node].decl.is_some_and(|decl| !self.ast[decl].name.is_empty());
        let kind = self.ast.declares(node);
        !self.cxx && (kind == Some(DeclKind::Enum) || (named && kind == Some(DeclKind::Record)))
    }

    /// Whether `inner` is inside the braces of `outer`.
    pub fn nests(&self, outer: NodeId, inner: NodeId) -> bool {
        (self.ast[outer].tokens.start..self.ast[inner].tokens.start).any(|at| self.is(at, "{"))
    }

    pub fn namespaces(&self, decl: DeclId) -> Vec<String> {
        let item = self.ast[decl].at.and_then(|at| self.item_at(at, self.ast.is_local(decl)));
        item.map(|item| item.namespaces).unwrap_or_default()
    }

    /// The namespace that an alias stands for.
    pub fn aliased_namespace(&self, mut decl: DeclId) -> Option<DeclId> {
        let ast = self.ast;
        while ast[decl].kind == DeclKind::NamespaceAlias {
            let target = *ast[*ast[decl].nodes.first()?].children.last()?;
            decl = ast[target].decl.filter(|&it| it != decl)?;
        }
        Some(decl)
    }

    /// The names of a namespace and of those around it, from the outermost.
    pub fn path_of(&self, namespace: DeclId) -> Vec<String> {
        let around = [namespace].into_iter().chain(self.ast.ancestors(namespace));
        let around = around.map(|it| &self.ast[it]).filter(|it| it.kind == DeclKind::Namespace);
        let path = Vec::from_iter(around).into_iter().rev().enumerate();
        path.map(|(depth, it)| self.namespace_name(&it.name, depth)).collect()
    }

    /// When files are device-linked, what each has in an unnamed namespace must stay its own.
    pub fn namespace_name(&self, written: &str, depth: usize) -> String {
        match (written, depth) {
            ("", 0) => format!("rex_{}", self.file_tag()),
            ("", _) => format!("rex_{}_{depth}", self.file_tag()),
            _ => written.into(),
        }
    }

    /// Attributes such as `packed` follow the closing brace.
    pub fn with_attributes(&self, mut tokens: Tokens) -> Tokens {
        while self.is(tokens.end, "__attribute__") {
            let close = crate::preprocess::lexer::closing(self.text.tokens, tokens.end + 1);
            tokens.end = close.map_or(tokens.end + 1, |close| close + 1);
        }
        tokens
    }

    pub fn after_template_heads(&self, mut at: usize) -> usize {
        while self.is(at, "template") {
            at = self.after_template_head(at);
        }
        at
    }

    fn after_template_head(&self, keyword: usize) -> usize {
        let (tokens, mut at, mut depth) = (self.text.tokens, keyword + 1, 0);
        while let Some(token) = tokens.get(at) {
            depth +=
                i32::from(token.is("<")) - i32::from(token.is(">")) - 2 * i32::from(token.is(">>"));
            at = step_over(tokens, at);
            if depth <= 0 {
                break;
            }
        }
        at
    }

    /// All of a declaration. Clang ends that of a template at its name if its result's type trails.
    pub fn declaration_tokens(&self, node: NodeId) -> Tokens {
        let (ast, mut tokens) = (self.ast, self.ast[node].tokens.clone());
        let is_bare =
            ast.declares(node).is_some_and(DeclKind::is_function) && ast.body(node).is_none();
        if is_bare && (self.is(tokens.end, "(") || self.is(tokens.end, "->")) {
            while tokens.end < self.text.tokens.len() && !self.is(tokens.end, ";") {
                tokens.end = step_over(self.text.tokens, tokens.end);
            }
        }
        while let Some(head) = self.template_head_before(tokens.start) {
            tokens.start = head;
        }
        tokens
    }

    /// Clang leaves out the parameters of the class from a member's definition outside it.
    fn template_head_before(&self, start: usize) -> Option<usize> {
        let is_inside = |&at: &usize| ![";", "{", "}"].iter().any(|it| self.is(at, it));
        let mut before = (0..start).rev().take_while(is_inside);
        before.find(|&at| self.is(at, "template") && self.after_template_head(at) == start)
    }
}
