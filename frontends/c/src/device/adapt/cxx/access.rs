//! A kernel is no member or friend of a class, so what it names there becomes public.

use super::members;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::queries::Tree;
use crate::device::reachability::Reached;
use crate::device::scope::Owner;
use crate::preprocess::lexer::step_over;

const ACCESSES: [&str; 3] = ["public", "protected", "private"];

/// Notes a member that a region names. The bases of the region's own class go along.
pub fn publish_named(adapter: &mut Adapter, member: DeclId, at: usize) {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let Some(class) =
        ast[member].parent.filter(|_| tree.cxx && adapter.scope.owner == Owner::Region)
    else {
        return;
    };
    adapter.reached.publish(tree, member);
    if let Some((_, own)) = tree.method_at(at).ok().filter(|it| it.1 != class) {
        let lineage = tree.lineage(ast[own].ty);
        if lineage.contains(&class) {
            adapter.reached.open_bases.extend(lineage.into_iter().flat_map(|it| ast.patterns(it)));
        }
    }
}

/// Says whether a data member has changed its access.
pub fn make_public(
    tree: &Tree,
    reached: &Reached,
    class: NodeId,
    draft: &mut Draft,
) -> Outcome<bool> {
    let ast = tree.ast;
    let head = ast[class].tokens.clone().take_while(|&at| !tree.is(at, "{"));
    let keyword = tree.after_template_heads(ast[class].tokens.start);
    let mut access = if tree.is(keyword, "class") { "private" } else { "public" };
    if ast[class].decl.is_some_and(|it| reached.open_bases.contains(&it)) {
        let colon = head.into_iter().find(|&at| tree.is(at, ":")).unwrap_or(usize::MAX);
        let bases = ast[class].children.iter().filter(|&&it| ast[it].kind == NodeKind::Mention);
        for at in bases.map(|&it| ast[it].tokens.start).filter(|&at| at > colon) {
            match ACCESSES.iter().any(|it| tree.is(at, it)) {
                true => draft.edits.replace(at..at + 1, "public"),
                false => draft.edits.insert(at, "public "),
            }
        }
    }
    let mut has_field = false;
    for &member in &ast[class].children {
        let is_first = |word: &&str| tree.is(ast[member].tokens.start, word);
        let is_label = tree.is(ast[member].tokens.start + 1, ":");
        access = ACCESSES.into_iter().find(is_first).filter(|_| is_label).unwrap_or(access);
        let is_published =
            |&it: &DeclId| ast[it].at.is_some_and(|at| reached.published.contains(&at));
        let named =
            ast[member].decl.filter(|it| ast.declares(member).is_some() && is_published(it));
        let Some(decl) = named.filter(|_| access != "public" && ast[member].tokens.start > keyword)
        else {
            continue;
        };
        has_field |= ast[decl].kind == DeclKind::Field;
        let mut tokens = members::member_tokens(tree, member, draft);
        // It may share its declaration with others, as in `int a, b;` and `typedef struct {} t;`.
        let is_end = |at: usize| {
            tree.is(at - 1, ";") || (tree.is(at - 1, "}") && ast.body(member).is_some())
        };
        let wider = ast[class]
            .children
            .iter()
            .map(|&it| &ast[it].tokens)
            .filter(|it| it.contains(&tokens.start));
        tokens.start = wider.map(|it| it.start).fold(tokens.start, usize::min);
        while !is_end(tokens.end) && tokens.end < ast[class].tokens.end - 1 {
            tokens.end = step_over(tree.text.tokens, tokens.end);
        }
        if !draft.edits.removes(tokens.start) || ast[decl].kind == DeclKind::Field {
            draft.edits.wrap_outside(tokens, "public: ", &format!(" {access}:"));
        }
    }
    Ok(has_field)
}
