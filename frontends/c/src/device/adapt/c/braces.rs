//! C's initializer lists. C++ takes their values only in order, and without narrowing.

use std::collections::BTreeMap;

use rex_ir::{Pieces, pieces};

use crate::ast::{NodeId, NodeKind, Shape, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome};

/// How many elements a list with designators may be written out to.
const MAX_POSITIONS: usize = 1 << 16;

/// A value in a list, with the designators that remain to be followed.
#[derive(Clone, Copy)]
struct Entry<'a> {
    designators: &'a [NodeId],
    value: NodeId,
}

impl<'a> Builder<'a> {
    pub fn rewrite_braces(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, node) = (self.ast, &self.ast[id]);
        self.need_type_unless_inside(node.ty, node.tokens.start, draft)?;
        let entries: Vec<Entry> = node.children.iter().map(|&child| self.entry(child)).collect();
        if entries.iter().any(|entry| !entry.designators.is_empty()) {
            let text = self.positional(node.ty, &entries, node.tokens.start, draft)?;
            draft.edits.replace(node.tokens.clone(), text);
            return Ok(());
        }
        let mut in_step = true;
        for (position, entry) in entries.iter().enumerate() {
            let slot = self.slot(node.ty, position).filter(|_| in_step);
            // Once braces are left out, values no longer match members one to one.
            in_step &= slot.is_some_and(|slot| self.fills(entry.value, slot));
            let slot = if in_step { slot } else { Some(ast.element(node.ty)) };
            if let Some(ty) = slot.filter(|&slot| self.narrows(entry.value, slot)) {
                self.cast(entry.value, ty, draft)?;
            }
            self.scan(entry.value, draft)?;
        }
        Ok(())
    }

    fn entry(&self, node: NodeId) -> Entry<'a> {
        let (kind, at) = (self.ast[node].kind, self.ast[node].tokens.start);
        let designated =
            kind == NodeKind::OtherExpression && (self.text.is(at, ".") || self.text.is(at, "["));
        match self.ast[node].children.split_last() {
            Some((&value, designators)) if designated => Entry { designators, value },
            _ => Entry { designators: &[], value: node },
        }
    }

    /// The type of an aggregate's member or element.
    fn slot(&self, aggregate: TypeId, position: usize) -> Option<TypeId> {
        match self.ast[aggregate].shape {
            Shape::Array(element, _) => Some(element),
            Shape::Record(_) => Some(self.ast[*self.members(aggregate).get(position)?].ty),
            _ => Some(aggregate),
        }
    }

    fn members(&self, record: TypeId) -> Vec<crate::ast::DeclId> {
        let fields = self.ast.layout(record).into_iter().flat_map(|layout| &layout.fields);
        let is_padding = |field: &crate::ast::Decl| field.bit_field && field.name.is_empty();
        fields.copied().filter(|&field| !is_padding(&self.ast[field])).collect()
    }

    fn fills(&self, value: NodeId, slot: TypeId) -> bool {
        let is_aggregate = |shape: &Shape| matches!(shape, Shape::Array(..) | Shape::Record(_));
        !is_aggregate(&self.ast[slot].shape) || is_aggregate(self.ast.shape(value))
    }

    fn narrows(&self, value: NodeId, slot: TypeId) -> bool {
        let ast = self.ast;
        let value = ast.written(value);
        let small = ast[value].value.is_some_and(|value| (0..128).contains(&value));
        match (&ast[slot].shape, ast.shape(value)) {
            _ if ast[value].kind == NodeKind::Braces || ast.same_type(slot, ast[value].ty) => false,
            (&Shape::Enum(of), _) if self.is_enumerator(value, of) => false,
            (Shape::Integer { .. } | Shape::Real { .. }, _) if small => false,
            (Shape::Real { .. }, _) if ast[value].kind == NodeKind::Literal => false,
            (Shape::Pointer(_), from) => matches!(from, Shape::Pointer(_)),
            (to, _) => to.is_arithmetic(),
        }
    }

    /// A list with designators, written out in order.
    fn positional(
        &mut self,
        ty: TypeId,
        entries: &[Entry],
        at: usize,
        draft: &mut Draft,
    ) -> Outcome<Pieces> {
        let mut slots: BTreeMap<usize, Vec<Entry>> = BTreeMap::new();
        let (mut next, mut nested) = (0, false);
        for entry in entries {
            let (position, rest) = match entry.designators.split_first() {
                Some((&designator, rest)) => (self.position(ty, designator), rest),
                None => (Some(next).filter(|_| !nested), &[][..]),
            };
            let Some(position) = position.filter(|&position| position < MAX_POSITIONS) else {
                return Err(self.tangled_list(at));
            };
            let slot = slots.entry(position).or_default();
            if rest.is_empty() {
                slot.clear();
            }
            slot.push(Entry { designators: rest, ..*entry });
            (next, nested) = (position + 1, !rest.is_empty());
        }
        let is_union = self.ast.layout(ty).is_some_and(|layout| layout.is_union);
        let count = slots.last_key_value().map_or(0, |(last, _)| last + 1);
        let mut values = Vec::new();
        for position in (if is_union { count.saturating_sub(1) } else { 0 })..count {
            let slot = self.slot(ty, position).ok_or_else(|| self.tangled_list(at))?;
            let value =
                self.slot_text(slot, slots.get(&position).map_or(&[], Vec::as_slice), at, draft)?;
            values.push(match is_union && position > 0 {
                true => pieces![".", self.tag_name(self.members(ty)[position]), " = ", value],
                false => value,
            });
        }
        Ok(pieces!["{", Pieces::join(values, ", "), "}"])
    }

    fn slot_text(
        &mut self,
        slot: TypeId,
        entries: &[Entry],
        at: usize,
        draft: &mut Draft,
    ) -> Outcome<Pieces> {
        match entries {
            [] => Ok("{}".into()),
            [Entry { designators: [], value }] if self.fills(*value, slot) => {
                self.moved_text_as(*value, Some(slot).filter(|_| self.narrows(*value, slot)), draft)
            }
            [Entry { designators: [], .. }, ..] => Err(self.tangled_list(at)),
            _ => self.positional(slot, entries, at, draft),
        }
    }

    fn position(&self, aggregate: TypeId, designator: NodeId) -> Option<usize> {
        let node = &self.ast[designator];
        match self.ast[aggregate].shape {
            Shape::Array(..) if self.text.is(node.tokens.end, "]") => {
                usize::try_from(node.value?).ok()
            }
            _ => self.members(aggregate).iter().position(|&field| Some(field) == node.decl),
        }
    }

    fn tangled_list(&self, at: usize) -> rex_ir::Diagnostic {
        self.unsupported(at, "rex cannot put this initializer list in order")
            .help("give each member its own braces or designator, without ranges")
    }
}
