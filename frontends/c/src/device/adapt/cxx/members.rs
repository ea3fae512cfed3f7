//! What a class keeps of its members in the device file.

use std::collections::BTreeSet;

use super::{functions, templates, uncalled};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, Tokens};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, items};
use crate::device::queries::Tree;
use crate::device::reachability::Reached;

/// A function that the device calls is marked for it. Any other is left out, unless it is
/// asked about.
pub fn scan_member_function(
    adapter: &mut Adapter,
    node: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.declaration_tokens(node));
    let is_defaulted = tree.is(tokens.end - 1, "default") || tree.is(tokens.end - 1, "delete");
    let is_called = |this: &Adapter| this.reached.on_device.contains(&decl);
    if is_defaulted && (ast[decl].kind == DeclKind::SpecialMember || is_called(adapter)) {
        return Ok(());
    }
    if !is_called(adapter) && !uncalled::declare_if_asked(adapter, node, decl, draft)? {
        remove_member(tree, node, draft);
    }
    if !is_called(adapter) {
        return Ok(());
    }
    draft.edits.insert(tree.after_template_heads(tokens.start), "__device__ ");
    let instances = adapter
        .reached
        .on_device
        .iter()
        .filter(|&&it| ast.patterns(it).skip(1).any(|it| it == decl));
    let instances = instances.filter_map(|&it| ast[it].definition);
    let instances: BTreeSet<NodeId> =
        instances.filter(|&it| ast[it].tokens.end == tokens.end).collect();
    if instances.is_empty() {
        return functions::scan_function(adapter, node, draft);
    }
    // Only instantiations know what a template calls, and their nodes have its tokens.
    instances
        .iter()
        .try_for_each(|&instance| functions::scan_function(adapter, instance, draft))?;
    templates::drop_discarded(tree, &Vec::from_iter(instances), draft);
    scan_mentions(adapter, node, draft)
}

/// Sees to the types that a template's own text names.
pub fn scan_mentions(adapter: &mut Adapter, node: NodeId, draft: &mut Draft) -> Outcome<()> {
    mentions(adapter.tree, node, draft)
        .into_iter()
        .try_for_each(|mention| adapter.scan(mention, draft))
}

pub fn mentions(tree: &Tree, node: NodeId, draft: &Draft) -> Vec<NodeId> {
    let ast = tree.ast;
    let is_known = |it: DeclId| ast[it].at.is_some() || tree.is_library_constant(it);
    let is_wanted = |&it: &NodeId| {
        ast[it].kind == NodeKind::Mention
            && ast[it].decl.is_some_and(is_known)
            && !draft.edits.removes(ast[it].tokens.start)
    };
    ast.descendants(node).filter(is_wanted).collect()
}

/// Whether a class's `using` declaration names methods that the device does not call.
pub fn names_absent_methods(tree: &Tree, reached: &Reached, using: NodeId, class: NodeId) -> bool {
    let (ast, last) = (tree.ast, tree.ast[using].tokens.end.saturating_sub(1));
    let inside = |&it: &DeclId| ast[it].at.is_some_and(|at| ast[class].tokens.contains(&at));
    let is_named = |&it: &DeclId| {
        ast[it].kind == DeclKind::Method && tree.is(last, &ast[it].name) && !inside(&it)
    };
    let methods: Vec<DeclId> = (0..ast.decls.len()).map(DeclId).filter(is_named).collect();
    let stays =
        |&it: &DeclId| reached.on_device.contains(&it) || uncalled::is_asked(tree, reached, it);
    !methods.is_empty() && !methods.iter().any(stays)
}

/// A declaration, with the `;` that ends it inside a class.
pub fn member_tokens(tree: &Tree, node: NodeId, draft: &Draft) -> Tokens {
    let mut tokens = tree.declaration_tokens(node);
    tokens.end += usize::from(tree.is(tokens.end, ";") && tokens.end < draft.tokens.end);
    tokens
}

pub fn remove_member(tree: &Tree, node: NodeId, draft: &mut Draft) {
    draft.edits.remove_with_comments(member_tokens(tree, node, draft));
}

/// A field in each of the device's classes that a declaration stands for.
fn fields_at(tree: &Tree, reached: &Reached, node: NodeId) -> Vec<DeclId> {
    let ast = tree.ast;
    let Some(written) = ast[node].decl else { return Vec::new() };
    let is_instance = |&it: &DeclId| {
        let class = ast[it].parent.filter(|&class| ast[class].record.is_some());
        it != written && ast[it].at == ast[written].at && class.is_some_and(|it| reached.has(it))
    };
    let instances = Vec::from_iter(tree.namesakes.of(&ast[written].name).filter(is_instance));
    if instances.is_empty() { vec![written] } else { instances }
}

/// A field of a type that the device lacks becomes bytes that keep its place.
pub fn scan_field(
    adapter: &mut Adapter,
    node: NodeId,
    item: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[node].tokens.start);
    let defines_tag =
        |&child: &NodeId| matches!(ast.declares(child), Some(DeclKind::Record | DeclKind::Enum));
    let fields = fields_at(tree, adapter.reached, node);
    let needed = fields.iter().try_for_each(|&it| adapter.reach().need_type(ast[it].ty, at));
    let Some(error) = needed.err().filter(|_| !ast[node].children.iter().any(defines_tag)) else {
        // Only instantiations know what a template's initializer names.
        let mut initializers = fields.iter().filter_map(|&it| ast[it].instantiated);
        initializers.try_for_each(|it| adapter.scan(it, draft))?;
        return ast[node]
            .children
            .iter()
            .try_for_each(|&it| items::scan_item(adapter, it, item, draft));
    };
    let class = ast[node].decl.and_then(|field| ast[field].parent);
    let members =
        class.and_then(|it| ast[it].definition).into_iter().flat_map(|it| &ast[it].children);
    let is_in_group =
        |&&it: &&NodeId| ast.declares(it) == Some(DeclKind::Field) && ast[it].tokens.start == at;
    let (mut bytes, mut end) = (Vec::new(), at);
    for &member in members.filter(is_in_group) {
        let fields = fields_at(tree, adapter.reached, member);
        let (field, layouts) =
            (fields[0], fields.iter().map(|&it| tree.size_and_alignment(ast[it].ty)));
        let [(size, alignment)] = Vec::from_iter(BTreeSet::from_iter(layouts))[..] else {
            return Err(error);
        };
        bytes.push(format!("alignas({alignment}) char {}[{size}]", tree.tag_name(field)));
        end = end.max(ast[member].tokens.end);
    }
    draft.edits.replace(at..end, bytes.join("; "));
    Ok(())
}

/// Makes up for the members that a class has lost, where they decide its layout.
pub fn keep_layout(
    tree: &Tree,
    reached: &Reached,
    class: NodeId,
    opens_data: bool,
    draft: &mut Draft,
) {
    let (ast, end) = (tree.ast, tree.ast[class].tokens.end - 1);
    let members = || ast[class].children.iter().filter_map(|&it| Some((it, ast[it].decl?)));
    let is_lost = |node: NodeId| draft.edits.removes(ast[node].tokens.start);
    let has_table = members().any(|(node, it)| ast[it].is_virtual && is_lost(node));
    let was_not_plain = |(node, member): (NodeId, DeclId)| {
        let is_object = !matches!(
            ast[ast.element(ast[member].ty)].shape,
            Shape::Pointer(_) | Shape::HostOnly(_)
        );
        let is_assignment = ast[member].name == "operator=";
        let copies = || ast.descendants(node).any(|it| ast[it].decl == ast[class].decl);
        is_lost(node)
            && match ast.declares(node) {
                Some(DeclKind::Field) => is_object,
                Some(DeclKind::SpecialMember) => !is_assignment || copies(),
                _ => tree.is_constructor(member),
            }
    };
    let is_overlaid = ast[class].decl.is_some_and(|it| reached.overlaid.contains(&it));
    if has_table {
        draft.edits.insert(end, "virtual void rex_table(); ");
    } else if is_overlaid && (opens_data || members().any(was_not_plain)) {
        draft.edits.insert(end, "public: rex::NotPlain rex_tail[0]; ");
    } else if !tree.cxx && tree.is(end - 1, "{") {
        // In C an empty struct has no size.
        draft.edits.insert(end, "char rex_nothing[0]; ");
    }
}
