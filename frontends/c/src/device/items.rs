//! The text of the declarations that device code needs.
//!
//! An item is a whole declaration of a namespace. A type of a host function is moved out to a
//! namespace named after that function, so that kernels' parameters can have it.

use std::collections::BTreeSet;

use rex_ir::Macro;

use super::fragment::Draft;
use super::types::declarator;
use super::uses::Context;
use super::{Builder, Outcome, Owner, Scope};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};

#[derive(Clone)]
pub struct Item {
    pub node: NodeId,
    pub namespaces: Vec<String>,
}

impl Builder<'_> {
    /// The item that holds a token. For a `local` entity, that is inside a function.
    pub(super) fn item_at(&self, at: usize, local: bool) -> Option<Item> {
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
    fn is_lifted(&self, node: NodeId) -> bool {
        let named = self.ast[node].decl.is_some_and(|decl| !self.ast[decl].name.is_empty());
        let kind = self.ast.declares(node);
        !self.cxx && (kind == Some(DeclKind::Enum) || (named && kind == Some(DeclKind::Record)))
    }

    /// Whether `inner` is inside the braces of `outer`.
    fn nests(&self, outer: NodeId, inner: NodeId) -> bool {
        (self.ast[outer].tokens.start..self.ast[inner].tokens.start).any(|at| self.text.is(at, "{"))
    }

    pub(super) fn namespaces(&self, decl: DeclId) -> Vec<String> {
        let item = self.ast[decl].at.and_then(|at| self.item_at(at, self.ast.is_local(decl)));
        item.map(|item| item.namespaces).unwrap_or_default()
    }

    pub(super) fn item_text(&mut self, item: &Item) -> Outcome<(String, Vec<Macro>)> {
        let tokens = self.ast[item.node].tokens.clone();
        let scope = Scope::new(Owner::Declaration, tokens);
        let (text, scope) = self.within(scope, |this| match this.ast.declares(item.node) {
            Some(DeclKind::Variable) => this.constant_text(item.node),
            _ => this.declaration_text(item.node),
        });
        Ok((text?, scope.macros))
    }

    fn declaration_text(&mut self, node: NodeId) -> Outcome<String> {
        let ast = self.ast;
        let mut tokens = ast[node].tokens.clone();
        // Attributes such as `packed` follow the closing brace.
        while self.text.is(tokens.end, "__attribute__") {
            let close = crate::preprocess::lexer::closing(self.text.tokens, tokens.end + 1);
            tokens.end = close.map_or(tokens.end + 1, |close| close + 1);
        }
        self.check_parsed(&tokens)?;
        let mut draft = Draft::new(tokens);
        self.scan_item(node, node, &mut draft)?;
        let templates = self.templates.iter().filter(|it| draft.tokens.contains(&it.tokens.start));
        for site in Vec::from_iter(self.sites_in(&draft.tokens).iter().chain(templates)) {
            draft.edits.replace(site.tokens.clone(), "");
        }
        let end = if ast.body(node).is_some() { "" } else { ";" };
        let text = self.finish(draft)?.text + end;
        let text = self.keep_apart(node, text);
        Ok(match self.packing(node) {
            Some(bytes) => format!("#pragma pack(push, {bytes})\n{text}\n#pragma pack(pop)"),
            None => text,
        })
    }

    /// When files are device-linked, what each has in its unnamed namespace must stay its own.
    fn keep_apart(&self, node: NodeId, text: String) -> String {
        let ast = self.ast;
        let is_unnamed =
            |it: DeclId| ast[it].kind == DeclKind::Namespace && ast[it].name.is_empty();
        let is_private = ast[node]
            .decl
            .is_some_and(|decl| ast.ancestors(decl).any(is_unnamed) && !ast.is_local(decl));
        if is_private {
            format!("inline namespace rex_{} {{\n{text}\n}}", self.file_tag())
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

    fn scan_item(&mut self, node: NodeId, item: NodeId, draft: &mut Draft) -> Outcome<()> {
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
        if is_tag && ast[decl].name.is_empty() && !self.nests(item, node) {
            let brace = tokens.clone().find(|&at| self.text.is(at, "{") || self.text.is(at, ":"));
            let brace = brace.unwrap_or(tokens.start);
            let blank = if self.text.tokens[brace].leading.is_empty() { " " } else { "" };
            draft.edits.insert(brace, &format!("{blank}{} ", self.tag_name(decl)));
        }
        if kind.is_class() {
            self.make_public(node, draft);
            // The virtual functions stay behind, but the pointer to their table keeps its place.
            if ast[node]
                .children
                .iter()
                .any(|&it| ast[it].decl.is_some_and(|it| ast[it].is_virtual))
            {
                draft.edits.insert(tokens.end - 1, "virtual void rex_table(); ");
            }
        }
        match kind {
            _ if kind.is_function() => self.scan_member_function(node, decl, draft),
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
            DeclKind::Variable if !self.is_constant(decl) && self.initializer(node).is_none() => {
                self.remove_member(node, draft);
                Ok(())
            }
            DeclKind::Typedef if node != item => {
                if ast[node]
                    .children
                    .iter()
                    .try_for_each(|&it| self.scan_item(it, item, draft))
                    .is_err()
                {
                    self.remove_member(node, draft);
                }
                Ok(())
            }
            _ => {
                ast[node].children.iter().try_for_each(|&child| self.scan_item(child, item, draft))
            }
        }
    }

    /// A function that the device calls is marked for it, and any other is left out.
    fn scan_member_function(
        &mut self,
        node: NodeId,
        decl: DeclId,
        draft: &mut Draft,
    ) -> Outcome<()> {
        let (ast, tokens) = (self.ast, self.ast[node].tokens.clone());
        let is_defaulted =
            self.text.is(tokens.end - 1, "default") || self.text.is(tokens.end - 1, "delete");
        if is_defaulted && ast[decl].kind == DeclKind::SpecialMember {
            return Ok(());
        }
        if !self.needs.on_device.contains(&decl) {
            self.remove_member(node, draft);
            return Ok(());
        }
        draft.edits.insert(self.after_template_heads(tokens.start), "__device__ ");
        let instances = self
            .needs
            .on_device
            .iter()
            .filter(|&&it| ast.patterns(it).skip(1).any(|it| it == decl));
        let instances = instances.filter_map(|&it| ast[it].definition);
        let instances: BTreeSet<NodeId> =
            instances.filter(|&it| ast[it].tokens.end == tokens.end).collect();
        if instances.is_empty() {
            return self.scan_function(node, draft);
        }
        // Only instantiations know what a template calls, and their nodes have its tokens.
        instances.iter().try_for_each(|&instance| self.scan_function(instance, draft))?;
        let is_users = |&it: &NodeId| {
            ast[it].kind == NodeKind::Mention
                && ast[it]
                    .decl
                    .is_some_and(|decl| ast[decl].at.is_some() || self.is_library_constant(decl))
        };
        let mentions: Vec<NodeId> = ast.descendants(node).filter(is_users).collect();
        mentions.into_iter().try_for_each(|mention| self.scan(mention, draft))
    }

    /// Whether a class's `using` declaration names methods that the device does not call.
    fn names_absent_methods(&self, using: NodeId, class: NodeId) -> bool {
        let (ast, last) = (self.ast, self.ast[using].tokens.end.saturating_sub(1));
        let inside = |&it: &DeclId| ast[it].at.is_some_and(|at| ast[class].tokens.contains(&at));
        let is_named = |&it: &DeclId| {
            ast[it].kind == DeclKind::Method && self.text.is(last, &ast[it].name) && !inside(&it)
        };
        let methods: Vec<DeclId> = (0..ast.decls.len()).map(DeclId).filter(is_named).collect();
        !methods.is_empty() && !methods.iter().any(|it| self.needs.on_device.contains(it))
    }

    fn after_template_heads(&self, mut at: usize) -> usize {
        while self.text.is(at, "template") {
            let mut depth = 0;
            for (index, token) in self.text.tokens.iter().enumerate().skip(at + 1) {
                depth += i32::from(token.is("<"))
                    - i32::from(token.is(">"))
                    - 2 * i32::from(token.is(">>"));
                at = index;
                if depth <= 0 {
                    break;
                }
            }
            at += 1;
        }
        at
    }

    fn remove_member(&self, node: NodeId, draft: &mut Draft) {
        let mut tokens = self.ast[node].tokens.clone();
        tokens.end += usize::from(self.text.is(tokens.end, ";") && tokens.end < draft.tokens.end);
        draft.edits.remove_with_comments(tokens);
    }

    /// A field of a type that the device lacks becomes bytes that keep its place.
    fn scan_field(&mut self, node: NodeId, item: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        let at = ast[node].tokens.start;
        let defines_tag = |&child: &NodeId| {
            matches!(ast.declares(child), Some(DeclKind::Record | DeclKind::Enum))
        };
        let needed = self.need_type(ast[node].ty, at);
        let Some(error) = needed.err().filter(|_| !ast[node].children.iter().any(defines_tag))
        else {
            return ast[node]
                .children
                .iter()
                .try_for_each(|&child| self.scan_item(child, item, draft));
        };
        let class = ast[node].decl.and_then(|field| ast[field].parent);
        let Some(layout) = class.and_then(|class| ast[class].record.as_ref()) else {
            return Err(error);
        };
        let group =
            layout.fields.iter().filter_map(|&field| Some((field, *ast[field].nodes.first()?)));
        let group: Vec<(DeclId, NodeId)> =
            group.filter(|(_, it)| ast[*it].tokens.start == at).collect();
        let bytes = group.iter().map(|&(field, _)| {
            let (size, alignment) = self.size_and_alignment(ast[field].ty);
            format!("alignas({alignment}) char {}[{size}]", self.tag_name(field))
        });
        let end = group.last().map_or(at, |(_, last)| ast[*last].tokens.end);
        draft.edits.replace(at..end, bytes.collect::<Vec<_>>().join("; "));
        Ok(())
    }

    fn constant_text(&mut self, node: NodeId) -> Outcome<String> {
        let (ast, at) = (self.ast, self.ast[node].tokens.start);
        let (Some(decl), Some(value)) = (ast[node].decl, self.initializer(node)) else {
            return Err(self.unsupported(at, "rex cannot find the value of this constant"));
        };
        let declared = declarator(&self.variable_spelling(decl, at)?, &self.tag_name(decl));
        let is_plain = ast
            .descendants(value)
            .all(|it| !matches!(ast[it].kind, NodeKind::Call | NodeKind::Sizeof));
        let value = match self.constant_value(decl).filter(|_| !is_plain) {
            Some(value) => self.integer_literal(value, ast[decl].ty),
            None => self.initial_text(node, value, Context::COPIED)?.text,
        };
        let is_numeric = ast[ast.element(ast[decl].ty)].shape.is_arithmetic();
        let qualifier = if is_numeric {
            "constexpr "
        } else if matches!(ast[ast.element(ast[decl].ty)].shape, Shape::Pointer(_)) {
            ""
        } else {
            "const "
        };
        Ok(format!("static __device__ {qualifier}{declared} = {value};"))
    }

    /// The namespace that an alias stands for, by its full name.
    pub(super) fn namespace_path(&self, mut decl: DeclId) -> Option<String> {
        let ast = self.ast;
        while ast[decl].kind == DeclKind::NamespaceAlias {
            let target = *ast[*ast[decl].nodes.first()?].children.last()?;
            decl = ast[target].decl.filter(|&it| it != decl)?;
        }
        let path = [decl].into_iter().chain(ast.ancestors(decl)).map(|it| &*ast[it].name);
        let mut path: Vec<&str> = path.filter(|name| !name.is_empty()).collect();
        path.reverse();
        Some(path.join("::"))
    }
}
