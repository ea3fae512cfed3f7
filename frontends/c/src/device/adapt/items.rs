//! The text of the declarations that device code needs.

use rex_ir::{Macro, Pieces, pieces};

use super::cxx::{access, members, uncalled};
use super::{Adapter, Draft, constants};
use crate::ast::{DeclKind, NodeId};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::queries::declarations::Item;
use crate::device::scope::{Owner, Scope};

pub fn item_text(adapter: &mut Adapter, item: &Item) -> Outcome<(Pieces, Vec<Macro>)> {
    let tree = adapter.tree;
    let mut tokens = tree.ast[item.node].tokens.clone();
    // In `const int a = 1, b = a;` the tokens of `b` take in `a`.
    let variable = tree.ast[item.node].decl.filter(|&it| tree.ast[it].kind == DeclKind::Variable);
    tokens.start = variable
        .and_then(|it| tree.ast[it].at)
        .filter(|at| tokens.contains(at))
        .unwrap_or(tokens.start);
    let scope = Scope::new(Owner::Declaration, tokens);
    let is_member = tree.ast[item.node].decl.is_some_and(|it| tree.ast.is_member(it));
    let (text, scope) = adapter.within(scope, |this| match this.tree.ast.declares(item.node) {
        Some(DeclKind::Variable) if !is_member => constants::constant_text(this, item.node),
        _ => declaration_text(this, item.node),
    });
    Ok((text?, scope.macros))
}

fn declaration_text(adapter: &mut Adapter, node: NodeId) -> Outcome<Pieces> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let tokens = tree.with_attributes(tree.declaration_tokens(node));
    tree.check_parsed(&tokens)?;
    let mut draft = Draft::new(tokens);
    scan_item(adapter, node, node, &mut draft)?;
    let templates = tree.templates.iter().filter(|it| draft.tokens.contains(&it.tokens.start));
    for site in Vec::from_iter(tree.sites_in(&draft.tokens).iter().chain(templates)) {
        draft.edits.supersede(site.tokens.clone(), "");
    }
    let end = if ast.body(node).is_some() { "" } else { ";" };
    let text = adapter.finish(draft)?.text;
    if text.is_empty() {
        return Ok(text);
    }
    let text = pieces![text, end];
    Ok(match packing(tree, node) {
        Some(bytes) => {
            pieces![format!("#pragma pack(push, {bytes})\n"), text, "\n#pragma pack(pop)"]
        }
        None => text,
    })
}

/// The alignment of a record that has less than its fields ask for.
fn packing(tree: &Tree, node: NodeId) -> Option<u64> {
    let layout = tree.ast.layout(tree.ast[node].ty)?;
    let wanted = layout.fields.iter().map(|&field| tree.size_and_alignment(tree.ast[field].ty).1);
    (wanted.max()? > layout.alignment).then_some(layout.alignment)
}

pub fn scan_item(
    adapter: &mut Adapter,
    node: NodeId,
    item: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[node].tokens.clone());
    let (Some(kind), Some(decl)) = (ast.declares(node), ast[node].decl) else {
        return adapter.scan(node, draft);
    };
    if tree.text.tokens.get(tokens.start).is_none_or(|first| first.synthetic) {
        return Ok(());
    }
    let is_tag = matches!(kind, DeclKind::Record | DeclKind::Enum);
    if tree.is_lifted(node) && tree.nests(item, node) {
        let alone = tree.is(tokens.end, ";");
        let text = format!(
            "{} {}",
            tree.text.host(&(tokens.start..tokens.start + 1)),
            tree.tag_name(decl)
        );
        draft
            .edits
            .replace(tokens.start..tokens.end + usize::from(alone), if alone { "" } else { &text });
        return adapter.reach().need(decl, tokens.start);
    }
    let has_variable = tree.cxx && !tree.is(tokens.end, ";");
    if is_tag && ast[decl].name.is_empty() && (has_variable || !tree.nests(item, node)) {
        let brace = tokens.clone().find(|&at| tree.is(at, "{") || tree.is(at, ":"));
        let brace = brace.unwrap_or(tokens.start);
        let blank = if tree.text.tokens[brace].leading.is_empty() { " " } else { "" };
        draft.edits.insert(brace, format!("{blank}{} ", tree.tag_name(decl)));
    }
    match kind {
        _ if ast[decl].name.starts_with("<deduction guide") => {
            members::scan_mentions(adapter, node, draft)
        }
        _ if kind.is_function() => members::scan_member_function(adapter, node, decl, draft),
        _ if kind.is_class() => {
            ast[node].children.iter().try_for_each(|&it| scan_item(adapter, it, item, draft))?;
            let opens_data = access::make_public(tree, adapter.reached, node, draft)?;
            members::keep_layout(tree, adapter.reached, node, opens_data, draft);
            Ok(())
        }
        DeclKind::Field => members::scan_field(adapter, node, item, draft),
        DeclKind::Using if members::names_absent_methods(tree, adapter.reached, node, item) => {
            members::remove_member(tree, node, draft);
            Ok(())
        }
        DeclKind::Other
            if tree.is(tokens.start, "friend")
                && ast[node].children.iter().all(|&it| ast.declares(it).is_none()) =>
        {
            // A friend class is worth no definition of its own.
            Ok(())
        }
        DeclKind::Variable
            if !tree.is_constant(decl)
                && node != item
                && tree.initializer(node).is_none_or(|it| tree.is_computed(it)) =>
        {
            let mut parts = ast[node].children.iter();
            let is_declared = uncalled::is_asked(tree, adapter.reached, decl)
                && adapter.reach().need_type(ast[decl].ty, tokens.start).is_ok()
                && parts.try_for_each(|&it| adapter.scan(it, draft)).is_ok();
            if !is_declared {
                members::remove_member(tree, node, draft);
            }
            Ok(())
        }
        DeclKind::Typedef if node != item => {
            if ast[node]
                .children
                .iter()
                .try_for_each(|&it| scan_item(adapter, it, item, draft))
                .is_err()
            {
                members::remove_member(tree, node, draft);
            }
            Ok(())
        }
        _ => {
            ast[node].children.iter().try_for_each(|&child| scan_item(adapter, child, item, draft))
        }
    }
}
