//! C's initializer lists. C++ takes their values only in order, and without narrowing.

use std::collections::BTreeMap;

use rex_ir::{Pieces, pieces};

use crate::ast::{NodeId, NodeKind, Shape, TypeId};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, casts};
use crate::device::queries::Tree;

/// How many elements a list with designators may be written out to.
const MAX_POSITIONS: usize = 1 << 16;

/// A value in a list, with the designators that remain to be followed.
#[derive(Clone, Copy)]
struct Entry<'a> {
    designators: &'a [NodeId],
    value: NodeId,
}

pub fn rewrite(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, node) = (tree.ast, &tree.ast[id]);
    adapter.reach().need_type_unless_inside(node.ty, node.tokens.start, &draft.tokens)?;
    let entries: Vec<Entry> = node.children.iter().map(|&child| entry(tree, child)).collect();
    if entries.iter().any(|entry| !entry.designators.is_empty()) {
        let text = positional(adapter, node.ty, &entries, node.tokens.start, draft)?;
        draft.edits.replace(node.tokens.clone(), text);
        return Ok(());
    }
    let mut in_step = true;
    for (position, entry) in entries.iter().enumerate() {
        let slot = slot(tree, node.ty, position).filter(|_| in_step);
        // Once braces are left out, values no longer match members one to one.
        in_step &= slot.is_some_and(|slot| fills(tree, entry.value, slot));
        let slot = if in_step { slot } else { Some(ast.element(node.ty)) };
        if let Some(ty) = slot.filter(|&slot| narrows(tree, entry.value, slot)) {
            casts::cast(adapter, entry.value, ty, draft)?;
        }
        adapter.scan(entry.value, draft)?;
    }
    Ok(())
}

fn entry<'a>(tree: &Tree<'a>, node: NodeId) -> Entry<'a> {
    let (kind, at) = (tree.ast[node].kind, tree.ast[node].tokens.start);
    let designated = kind == NodeKind::OtherExpression && (tree.is(at, ".") || tree.is(at, "["));
    match tree.ast[node].children.split_last() {
        Some((&value, designators)) if designated => Entry { designators, value },
        _ => Entry { designators: &[], value: node },
    }
}

/// The type of an aggregate's member or element.
fn slot(tree: &Tree, aggregate: TypeId, position: usize) -> Option<TypeId> {
    match tree.ast[aggregate].shape {
        Shape::Array(element, _) => Some(element),
        Shape::Record(_) => Some(tree.ast[*members(tree, aggregate).get(position)?].ty),
        _ => Some(aggregate),
    }
}

fn members(tree: &Tree, record: TypeId) -> Vec<crate::ast::DeclId> {
    let fields = tree.ast.layout(record).into_iter().flat_map(|layout| &layout.fields);
    let is_padding = |field: &crate::ast::Decl| field.bit_field && field.name.is_empty();
    fields.copied().filter(|&field| !is_padding(&tree.ast[field])).collect()
}

fn fills(tree: &Tree, value: NodeId, slot: TypeId) -> bool {
    let is_aggregate = |shape: &Shape| matches!(shape, Shape::Array(..) | Shape::Record(_));
    !is_aggregate(&tree.ast[slot].shape) || is_aggregate(tree.ast.shape(value))
}

fn narrows(tree: &Tree, value: NodeId, slot: TypeId) -> bool {
    let ast = tree.ast;
    let value = ast.written(value);
    let small = ast[value].value.is_some_and(|value| (0..128).contains(&value));
    match (&ast[slot].shape, ast.shape(value)) {
        _ if ast[value].kind == NodeKind::Braces || ast.same_type(slot, ast[value].ty) => false,
        (&Shape::Enum(of), _) if tree.is_enumerator(value, of) => false,
        (Shape::Integer { .. } | Shape::Real { .. }, _) if small => false,
        (Shape::Real { .. }, _) if ast[value].kind == NodeKind::Literal => false,
        (Shape::Pointer(_), from) => matches!(from, Shape::Pointer(_)),
        (to, _) => to.is_arithmetic(),
    }
}

/// A list with designators, written out in order.
fn positional(
    adapter: &mut Adapter,
    ty: TypeId,
    entries: &[Entry],
    at: usize,
    draft: &mut Draft,
) -> Outcome<Pieces> {
    let tree = adapter.tree;
    let mut slots: BTreeMap<usize, Vec<Entry>> = BTreeMap::new();
    let (mut next, mut nested) = (0, false);
    for entry in entries {
        let (position, rest) = match entry.designators.split_first() {
            Some((&designator, rest)) => (position(tree, ty, designator), rest),
            None => (Some(next).filter(|_| !nested), &[][..]),
        };
        let Some(position) = position.filter(|&position| position < MAX_POSITIONS) else {
            return Err(tangled_list(tree, at));
        };
        let slot = slots.entry(position).or_default();
        if rest.is_empty() {
            slot.clear();
        }
        slot.push(Entry { designators: rest, ..*entry });
        (next, nested) = (position + 1, !rest.is_empty());
    }
    let is_union = tree.ast.layout(ty).is_some_and(|layout| layout.is_union);
    let count = slots.last_key_value().map_or(0, |(last, _)| last + 1);
    let mut values = Vec::new();
    for position in (if is_union { count.saturating_sub(1) } else { 0 })..count {
        let slot = slot(tree, ty, position).ok_or_else(|| tangled_list(tree, at))?;
        let value =
            slot_text(adapter, slot, slots.get(&position).map_or(&[], Vec::as_slice), at, draft)?;
        values.push(match is_union && position > 0 {
            true => pieces![".", tree.tag_name(members(tree, ty)[position]), " = ", value],
            false => value,
        });
    }
    Ok(pieces!["{", Pieces::join(values, ", "), "}"])
}

fn slot_text(
    adapter: &mut Adapter,
    slot: TypeId,
    entries: &[Entry],
    at: usize,
    draft: &mut Draft,
) -> Outcome<Pieces> {
    let tree = adapter.tree;
    match entries {
        [] => Ok("{}".into()),
        [Entry { designators: [], value }] if fills(tree, *value, slot) => {
            adapter.moved_text_as(*value, Some(slot).filter(|_| narrows(tree, *value, slot)), draft)
        }
        [Entry { designators: [], .. }, ..] => Err(tangled_list(tree, at)),
        _ => positional(adapter, slot, entries, at, draft),
    }
}

fn position(tree: &Tree, aggregate: TypeId, designator: NodeId) -> Option<usize> {
    let node = &tree.ast[designator];
    match tree.ast[aggregate].shape {
        Shape::Array(..) if tree.is(node.tokens.end, "]") => usize::try_from(node.value?).ok(),
        _ => members(tree, aggregate).iter().position(|&field| Some(field) == node.decl),
    }
}

fn tangled_list(tree: &Tree, at: usize) -> rex_ir::Diagnostic {
    tree.unsupported(at, "rex cannot put this initializer list in order")
        .help("give each member its own braces or designator, without ranges")
}
