//! The items that declare an entity.

use super::{CheckItem, Reach};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, RecordLayout};
use crate::device::Outcome;
use crate::device::queries::Tree;

impl<Check: CheckItem> Reach<'_, Check> {
    /// Puts the declarations of a type or constant in the device file.
    pub fn need(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        if !self.reached.entities.insert(decl) {
            return Ok(());
        }
        self.need_new(decl, at).inspect_err(|_| _ = self.reached.entities.remove(&decl))
    }

    fn need_new(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let tree = self.tree;
        let (ast, entity) = (tree.ast, &tree.ast[decl]);
        if !tree.cxx && entity.kind == DeclKind::Enum && tree.size_and_alignment(entity.ty).0 != 4 {
            return Err(tree
                .unsupported(
                    at,
                    "device code cannot use an enumeration that is not as wide as `int`",
                )
                .help("use an integer type of the same width"));
        }
        if matches!(entity.kind, DeclKind::Record | DeclKind::Enum)
            && tree.depends_on_function(decl)
        {
            let message = "a region cannot use a local type that depends on its function's variables or template parameters";
            return Err(tree
                .unsupported(at, message)
                .label(tree.decl_span(decl), "this type")
                .help("declare it at file scope, as a template if need be"));
        }
        if let Some(layout) = &entity.record {
            check_packing(tree, decl, layout, at)?;
            self.reached.keep_tail_padding(tree, layout);
            let bases = layout.bases.iter().map(|base| &base.0);
            for &ty in bases.chain(&layout.template_arguments) {
                self.need_type(ty, at)?;
            }
            for &field in layout.fields.iter().filter(|_| entity.pattern.is_some()) {
                // One of a type that the device lacks becomes bytes.
                let _ = self.need_type(ast[field].ty, at);
            }
        }
        if let Some(class) = entity.parent.filter(|&parent| tree.cxx && ast[parent].kind.is_class())
        {
            self.need(class, at)?;
        }
        if let Some(enumeration) = entity
            .parent
            .filter(|&it| ast[it].kind == DeclKind::Enum && ast.is_member(it) && tree.cxx)
        {
            self.need(enumeration, at)?;
        }
        if entity.record.is_some() || entity.kind == DeclKind::Enum {
            self.reached.publish(tree, decl);
        }
        self.need_items(decl)?;
        if let Some(primary) =
            ast.patterns(decl).last().filter(|&it| ast[it].kind == DeclKind::ClassTemplate)
        {
            self.need_specializations(primary, at)?;
        }
        if entity.record.is_some() {
            self.reached.records.push(decl);
        }
        Ok(())
    }

    /// A template's text may come to any of them, with no trace in clang's tree. Without it, the
    /// primary template would silently take its place.
    fn need_specializations(&mut self, primary: DeclId, at: usize) -> Outcome<()> {
        let (tree, ast) = (self.tree, self.tree.ast);
        if !self.reached.specialized.insert(primary) {
            return Ok(());
        }
        let guide = format!("<deduction guide for {}>", ast[primary].name);
        for decl in Vec::from_iter(tree.namesakes.of(&guide)) {
            // One for a type that the device lacks cannot be meant.
            let _ = self.need_items(decl);
        }
        let is_written = |&node: &NodeId| tree.is(ast[node].tokens.start + 1, "<");
        let is_special = |&decl: &DeclId| {
            ast[decl].kind.is_class()
                && ast[decl].pattern == Some(primary)
                && ast[decl].nodes.iter().any(is_written)
        };
        for decl in Vec::from_iter((0..ast.decls.len()).map(DeclId).filter(is_special)) {
            // One for a type that the device lacks cannot be meant.
            let mut arguments = ast[decl].record.iter().flat_map(|it| &it.template_arguments);
            let mut heading = ast[decl]
                .nodes
                .iter()
                .flat_map(|&node| &ast[node].children)
                .filter_map(|&it| ast[it].decl.filter(|_| ast[it].kind == NodeKind::Mention));
            let is_foreign = |it: DeclId| {
                ast[it].kind.is_class()
                    && ast[it].at.is_none()
                    && !tree.is_library_class(it)
                    && !tree.is_library_constant(it)
            };
            if !heading.any(is_foreign) && arguments.all(|&ty| self.need_type(ty, at).is_ok()) {
                self.need_items(decl)?;
            }
        }
        Ok(())
    }

    pub fn need_items(&mut self, decl: DeclId) -> Outcome<()> {
        let ast = self.tree.ast;
        let nodes: Vec<NodeId> = match ast[decl].kind {
            DeclKind::Variable => {
                self.tree.initialized(decl).map(|(node, _)| node).into_iter().collect()
            }
            _ => ast.patterns(decl).flat_map(|each| ast[each].nodes.iter().copied()).collect(),
        };
        self.need_nodes(nodes, ast.is_local(decl))
    }

    /// Clang tells nothing of a variable template but its name, so all its specializations go along.
    pub fn need_variable_template(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let tree = self.tree;
        let (ast, name) = (tree.ast, &tree.ast[decl].name);
        let is_it = |&node: &NodeId| {
            ast[node]
                .decl
                .is_some_and(|it| ast[it].kind == DeclKind::Other && ast[it].name == *name)
        };
        let nodes: Vec<NodeId> = ast.outer_declarations().into_iter().filter(is_it).collect();
        let is_constant =
            |&node: &NodeId| ast[node].tokens.clone().any(|at| tree.is(at, "constexpr"));
        if nodes.is_empty() || !nodes.iter().all(is_constant) {
            return Err(tree
                .unsupported(at, format!("device code cannot use `{name}`"))
                .help("a variable template must be `constexpr`, and outside any class"));
        }
        self.need_nodes(nodes, false)
    }

    fn need_nodes(&mut self, nodes: Vec<NodeId>, local: bool) -> Outcome<()> {
        let ast = self.tree.ast;
        for node in nodes {
            let Some(item) = self.tree.item_at(self.anchor(node), local) else { continue };
            let key = (ast[item.node].tokens.end, ast[item.node].tokens.start);
            if let std::collections::btree_map::Entry::Vacant(entry) = self.reached.items.entry(key)
            {
                entry.insert(item.clone());
                (self.check_item)(self.reached, &item)
                    .inspect_err(|_| drop(self.reached.items.remove(&key)))?;
            }
        }
        Ok(())
    }

    /// A token that belongs to a declaration alone, though several may share their first ones.
    fn anchor(&self, node: NodeId) -> usize {
        self.tree.ast[node].tokens.end.saturating_sub(1)
    }
}

/// Fails where nvcc lays out a packed record in its own way, which clang's check cannot see.
fn check_packing(tree: &Tree, record: DeclId, layout: &RecordLayout, at: usize) -> Outcome<()> {
    let (ast, name) = (tree.ast, &tree.ast[record].name);
    let asks_for_more = |at: usize| {
        let asked = tree.text.tokens.get(at + 2).and_then(|it| it.text.parse().ok());
        ["aligned", "__aligned__", "alignas", "_Alignas"].iter().any(|it| tree.is(at, it))
            && asked > Some(layout.alignment)
    };
    let fields = layout.fields.iter().flat_map(|&it| &ast[it].nodes);
    let mut words = fields.flat_map(|&it| tree.with_attributes(ast[it].tokens.clone()));
    let has_wide_base = layout.bases.iter().any(|it| tree.size_and_alignment(it.0).1 > 1);
    let (message, help) = if has_wide_base && tree.is_packed(record) {
        (
            format!("nvcc would pack the bases of `{name}` too, unlike the host"),
            "use `#pragma pack(1)` for it, or pack its bases",
        )
    } else if words.any(asks_for_more) {
        (
            format!(
                "nvcc would align a member of `{name}` beyond its `#pragma pack`, unlike the host"
            ),
            "remove the member's alignment, which the host ignores",
        )
    } else {
        return Ok(());
    };
    Err(tree.unsupported(at, message).label(tree.decl_span(record), "declared here").help(help))
}
