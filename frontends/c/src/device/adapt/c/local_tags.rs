//! Tags that C declares inside a struct of device code. They have the scope of that struct, which
//! C++ does not give them, so they move in front of it.

use rex_ir::{Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};

pub fn lift_tags(adapter: &mut Adapter, declarations: NodeId, draft: &mut Draft) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let mut lifted = Pieces::default();
    for &child in &ast[declarations].children {
        lift_from(adapter, child, &mut lifted, draft)?;
        // A cast may have to name it.
        let is_unnamed = |&it: &DeclId| ast[it].kind == DeclKind::Enum && ast[it].name.is_empty();
        let brace = ast[child].tokens.clone().find(|&at| tree.is(at, "{"));
        if let Some((decl, brace)) = ast[child].decl.filter(is_unnamed).zip(brace) {
            draft.edits.insert(brace, format!(" {} ", tree.tag_name(decl)));
        }
    }
    if !lifted.is_empty() {
        draft.edits.insert(ast[declarations].tokens.start, lifted);
    }
    Ok(())
}

/// Adds the definitions to `lifted`, each after those that it held.
fn lift_from(
    adapter: &mut Adapter,
    record: NodeId,
    lifted: &mut Pieces,
    draft: &mut Draft,
) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    for &member in &ast[record].children {
        let (Some(DeclKind::Record), Some(decl)) = (ast.declares(record), ast[member].decl) else {
            continue;
        };
        let tokens = ast[member].tokens.clone();
        let brace = tokens.clone().find(|&at| tree.is(at, "{"));
        let Some(brace) = brace.filter(|_| tree.is_lifted(member)) else {
            lift_from(adapter, member, lifted, draft)?;
            continue;
        };
        let mut own = Draft::new(draft.tokens.clone());
        lift_from(adapter, member, lifted, &mut own)?;
        adapter.scan(member, &mut own)?;
        let name = tree.tag_name(decl);
        if ast[decl].name.is_empty() {
            own.edits.insert(brace, format!(" {name} "));
        }
        own.tokens = tree.with_attributes(tokens.clone());
        let (end, keyword) = (own.tokens.end, tree.text.host(&(tokens.start..tokens.start + 1)));
        lifted.push(pieces![adapter.finish(own)?.text, "; "]);
        match tree.is(end, ";") {
            true => draft.edits.supersede(tokens.start..end + 1, ""),
            false => draft.edits.supersede(tokens.start..end, format!("{keyword} {name}")),
        }
    }
    Ok(())
}
