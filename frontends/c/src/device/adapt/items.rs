//! The text of the declarations that device code needs.
//!
//! An item is a whole declaration of a namespace. A type of a host function is moved out to a
//! namespace named after that function, so that kernels' parameters can have it.

use rex_ir::{Macro, Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome, Owner, Scope};

#[derive(Clone)]
pub struct Item {
    pub node: NodeId,
    pub namespaces: Vec<String>,
}

impl Builder<'_> {
    /// The item that holds a token. For a `local` entity, that is inside a function.
    pub fn item_at(&self, at: usize, local: bool) -> Option<Item> {
        let ast = self.ast;
        let (mut namespaces, mut function) = (Vec::new(), String::new());
        let mut siblings = &ast.top;
        let mut found: Option<NodeId> = None;
        for node in ast.path_to(at) {
            let name = ast[node].decl.map_or("", |decl| &ast[decl].name);
            match ast.declares(node) {
                Some(DeclKind::Namespace) if !name.is_empty() => namespaces.push(name.to_string()),
                Some(DeclKind::Namespace | DeclKind::Linkage) => {}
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
    fn nests(&self, outer: NodeId, inner: NodeId) -> bool {
        (self.ast[outer].tokens.start..self.ast[inner].tokens.start).any(|at| self.text.is(at, "{"))
    }

    pub fn namespaces(&self, decl: DeclId) -> Vec<String> {
        let item = self.ast[decl].at.and_then(|at| self.item_at(at, self.ast.is_local(decl)));
        item.map(|item| item.namespaces).unwrap_or_default()
    }

    pub fn item_text(&mut self, item: &Item) -> Outcome<(Pieces, Vec<Macro>)> {
        let mut tokens = self.ast[item.node].tokens.clone();
        // In `const int a = 1, b = a;` the tokens of `b` take in `a`.
        let variable =
            self.ast[item.node].decl.filter(|&it| self.ast[it].kind == DeclKind::Variable);
        tokens.start = variable
            .and_then(|it| self.ast[it].at)
            .filter(|at| tokens.contains(at))
            .unwrap_or(tokens.start);
        let scope = Scope::new(Owner::Declaration, tokens);
        let is_member = self.ast[item.node].decl.is_some_and(|it| self.ast.is_member(it));
        let (text, scope) = self.within(scope, |this| match this.ast.declares(item.node) {
            Some(DeclKind::Variable) if !is_member => this.constant_text(item.node),
            _ => this.declaration_text(item.node),
        });
        Ok((text?, scope.macros))
    }

    /// Attributes such as `packed` follow the closing brace.
    pub fn with_attributes(&self, mut tokens: Tokens) -> Tokens {
        while self.text.is(tokens.end, "__attribute__") {
            let close = crate::preprocess::lexer::closing(self.text.tokens, tokens.end + 1);
            tokens.end = close.map_or(tokens.end + 1, |close| close + 1);
        }
        tokens
    }

    fn declaration_text(&mut self, node: NodeId) -> Outcome<Pieces> {
        let ast = self.ast;
        let tokens = self.with_attributes(self.declaration_tokens(node));
        self.check_parsed(&tokens)?;
        let mut draft = Draft::new(tokens);
        self.scan_item(node, node, &mut draft)?;
        let templates = self.templates.iter().filter(|it| draft.tokens.contains(&it.tokens.start));
        for site in Vec::from_iter(self.sites_in(&draft.tokens).iter().chain(templates)) {
            draft.edits.replace(site.tokens.clone(), "");
        }
        let end = if ast.body(node).is_some() { "" } else { ";" };
        let text = self.finish(draft)?.text;
        if text.is_empty() {
            return Ok(text);
        }
        let text = self.keep_apart(node, pieces![text, end]);
        Ok(match self.packing(node) {
            Some(bytes) => {
                pieces![format!("#pragma pack(push, {bytes})\n"), text, "\n#pragma pack(pop)"]
            }
            None => text,
        })
    }

    /// When files are device-linked, what each has in its unnamed namespace must stay its own.
    fn keep_apart(&self, node: NodeId, text: Pieces) -> Pieces {
        let ast = self.ast;
        let is_unnamed =
            |it: DeclId| ast[it].kind == DeclKind::Namespace && ast[it].name.is_empty();
        let is_private = ast[node]
            .decl
            .is_some_and(|decl| ast.ancestors(decl).any(is_unnamed) && !ast.is_local(decl));
        if is_private {
            pieces!["inline namespace rex_", self.file_tag(), " {\n", text, "\n}"]
        } else {
            text
        }
    }

    /// The alignment of a record that has less than its fields ask for.
    fn packing(&self, node: NodeId) -> Option<u64> {
        let layout = self.ast.layout(self.ast[node].ty)?;
        let wanted =
            layout.fields.iter().map(|&field| self.size_and_alignment(self.ast[field].ty).1);
        (wanted.max()? > layout.alignment).then_some(layout.alignment)
    }

    pub fn scan_item(&mut self, node: NodeId, item: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, tokens) = (self.ast, self.ast[node].tokens.clone());
        let (Some(kind), Some(decl)) = (ast.declares(node), ast[node].decl) else {
            return self.scan(node, draft);
        };
        if self.text.tokens.get(tokens.start).is_none_or(|first| first.synthetic) {
            return Ok(());
        }
        let is_tag = matches!(kind, DeclKind::Record | DeclKind::Enum);
        if self.is_lifted(node) && self.nests(item, node) {
            let alone = self.text.is(tokens.end, ";");
            let text = format!(
                "{} {}",
                self.text.host(&(tokens.start..tokens.start + 1)),
                self.tag_name(decl)
            );
            draft.edits.replace(
                tokens.start..tokens.end + usize::from(alone),
                if alone { "" } else { &text },
            );
            return self.need(decl, tokens.start);
        }
        let has_variable = self.cxx && !self.text.is(tokens.end, ";");
        if is_tag && ast[decl].name.is_empty() && (has_variable || !self.nests(item, node)) {
            let brace = tokens.clone().find(|&at| self.text.is(at, "{") || self.text.is(at, ":"));
            let brace = brace.unwrap_or(tokens.start);
            let blank = if self.text.tokens[brace].leading.is_empty() { " " } else { "" };
            draft.edits.insert(brace, format!("{blank}{} ", self.tag_name(decl)));
        }
        match kind {
            _ if ast[decl].name.starts_with("<deduction guide") => self.scan_mentions(node, draft),
            _ if kind.is_function() => self.scan_member_function(node, decl, draft),
            _ if kind.is_class() => {
                ast[node].children.iter().try_for_each(|&it| self.scan_item(it, item, draft))?;
                let opens_data = self.make_public(node, draft)?;
                self.keep_layout(node, opens_data, draft);
                Ok(())
            }
            DeclKind::Field => self.scan_field(node, item, draft),
            DeclKind::Using if self.names_absent_methods(node, item) => {
                self.remove_member(node, draft);
                Ok(())
            }
            DeclKind::Other
                if self.text.is(tokens.start, "friend")
                    && ast[node].children.iter().all(|&it| ast.declares(it).is_none()) =>
            {
                // A friend class is worth no definition of its own.
                Ok(())
            }
            DeclKind::Variable
                if !self.is_constant(decl)
                    && node != item
                    && self.initializer(node).is_none_or(|it| self.is_computed(it)) =>
            {
                let mut parts = ast[node].children.iter();
                let is_declared = self.asked(decl).is_some()
                    && self.need_type(ast[decl].ty, tokens.start).is_ok()
                    && parts.try_for_each(|&it| self.scan(it, draft)).is_ok();
                if !is_declared {
                    self.check_not_asked(decl)?;
                    self.remove_member(node, draft);
                }
                Ok(())
            }
            DeclKind::Typedef if node != item => {
                if ast[node]
                    .children
                    .iter()
                    .try_for_each(|&it| self.scan_item(it, item, draft))
                    .is_err()
                {
                    self.check_not_asked(decl)?;
                    self.remove_member(node, draft);
                }
                Ok(())
            }
            _ => {
                ast[node].children.iter().try_for_each(|&child| self.scan_item(child, item, draft))
            }
        }
    }

    /// The namespace that an alias stands for, by its full name.
    pub fn namespace_path(&self, mut decl: DeclId) -> Option<String> {
        let ast = self.ast;
        while ast[decl].kind == DeclKind::NamespaceAlias {
            let target = *ast[*ast[decl].nodes.first()?].children.last()?;
            decl = ast[target].decl.filter(|&it| it != decl)?;
        }
        Some(ast.scoped_name(decl))
    }
}
