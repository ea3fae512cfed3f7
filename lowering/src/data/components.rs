//! The components that go to the device with a record.
//!
//! Allocatable components are mapped with their owner (OpenMP 5.2, section 5.8.3), and pointers whose
//! targets are there are attached. An implicit map may leave out those that its kernel cannot reach.

use std::collections::{HashMap, HashSet};

use rex_ir::plan::{Component, ComponentKind, Kernel, Transfer};
use rex_ir::{Dynamic, Field, Indirection, Record, RecordId, Type, Unit};

use super::designator;
use crate::analysis::{Picks, Reach};

pub struct Selection<'a> {
    pub unit: &'a Unit,
    pub transfer: Transfer,
    /// What the construct's kernel may reach, if it has one.
    pub reach: Option<&'a Reach>,
    /// The elements to which it keeps, if the others may be left out.
    pub picks: Option<(&'a Picks, &'a Kernel)>,
    pub optimize: bool,
    /// Whether the construct can attach pointers.
    pub attaches: bool,
    /// Whether its kernel may make private copies of the records.
    pub is_copied: bool,
    pub depth: Depth,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Deep,
    /// No component is mapped. `is_followed` if a kernel may follow the pointers in the records.
    Shallow {
        is_followed: bool,
    },
}

#[derive(Default)]
struct Found {
    components: Vec<Component>,
    /// Where the components of each record start, if it has any, with its extensions' or without.
    starts: HashMap<(RecordId, bool), Option<usize>>,
}

impl Selection<'_> {
    pub fn of(&self, record: RecordId, is_polymorphic: bool) -> Vec<Component> {
        let mut found = Found::default();
        if is_polymorphic {
            // The runtime settles the item's extensions for its type, so no component can share them.
            self.fields(record, None, 1, &mut found);
            self.extensions(record, 1, &mut found);
        } else {
            self.collect(record, false, 1, &mut found);
        }
        found.components
    }

    fn collect(&self, owner: RecordId, is_polymorphic: bool, level: usize, found: &mut Found) {
        let (key, start) = ((owner, is_polymorphic), found.components.len());
        if let Some(&earlier) = found.starts.get(&key) {
            let name = &self.unit[owner].name;
            let again = |at| Component::bytes(name, level, ComponentKind::Again, at as u64, 0);
            return found.components.extend(earlier.map(again));
        }
        found.starts.insert(key, Some(start));
        self.fields(owner, None, level, found);
        if is_polymorphic {
            self.extensions(owner, level, found);
        }
        if found.components.len() == start {
            found.starts.insert(key, None);
        }
    }

    /// What each type adds that a polymorphic record may have.
    fn extensions(&self, declared: RecordId, level: usize, found: &mut Found) {
        for (target, record) in self.unit.extensions(declared) {
            let (name, count) = (&self.unit[record].name, found.components.len() + 1);
            let kind = ComponentKind::Extension;
            found.components.push(Component::bytes(name, level, kind, target as u64, 0));
            self.fields(record, Some(&self.unit[declared]), level + 1, found);
            if found.components.len() == count {
                found.components.pop();
            }
        }
    }

    /// The components of a record, without those that it has from an `ancestor`.
    fn fields(&self, owner: RecordId, ancestor: Option<&Record>, level: usize, found: &mut Found) {
        let record = &self.unit[owner];
        let (inherited, end) = ancestor.map_or((0, 0), |it| (it.fields.len(), it.size));
        for field in &record.fields[inherited..] {
            let Some(kind) = self.kind(record, field) else { continue };
            found.components.push(self.component(field, level, kind));
            let count = found.components.len();
            let leads_on = matches!(
                kind,
                ComponentKind::Embedded
                    | ComponentKind::Allocatable
                    | ComponentKind::Resident
                    | ComponentKind::Target
            );
            if let Some(inner) = designator::record(&field.ty).filter(|_| leads_on) {
                self.collect(inner, field.is_polymorphic(), level + 1, found);
            }
            if found.components.len() > count {
                let picks = self
                    .picks
                    .filter(|_| !field.is_polymorphic())
                    .map(|(it, kernel)| it.of_field(field, kernel, self.unit));
                found.components[count - 1].picks = picks.unwrap_or_default();
            } else if kind == ComponentKind::Embedded {
                found.components.pop();
            }
        }
        if self.keeps() && !record.declared_in_text {
            let kept =
                |(at, bytes)| Component::bytes("lengths", level, ComponentKind::Kept, at, bytes);
            found.components.extend(hidden_fields(record).filter(|it| it.0 >= end).map(kept));
        }
    }

    fn component(&self, field: &Field, level: usize, kind: ComponentKind) -> Component {
        let is_mapped = matches!(kind, ComponentKind::Allocatable | ComponentKind::Target);
        let is_lasting = self.attaches && self.reach.is_none();
        Component {
            rank: field.ty.rank(),
            element: field.ty.element().size(&self.unit.records).unwrap_or(0),
            unwritten: is_mapped && self.reach.is_some_and(|reach| !reach.writes(field)),
            pointers: is_mapped
                && is_lasting
                && (self.unit.holds_addresses(&field.ty) || field.is_polymorphic()),
            polymorphic: field.is_polymorphic() && kind != ComponentKind::Kept,
            dispatched: self.reach.is_some_and(|reach| reach.chooses_by(field)),
            copied: kind == ComponentKind::Allocatable
                && self.is_copied
                && self.reach.is_some_and(|reach| reach.reaches(field)),
            ..Component::bytes(&field.name, level, kind, field.offset, field.size)
        }
    }

    /// Whether it points to one record, from which the kernel cannot come to such a pointer again.
    fn leads_to_an_end(&self, pointer: &Field, reach: &Reach) -> bool {
        let unit = self.unit;
        let (mut pending, mut seen) = (vec![pointer], HashSet::new());
        while let Some(field) = pending.pop() {
            let Some(declared) = designator::record(&field.ty) else { continue };
            let extensions = unit.extensions(declared).filter(|_| field.is_polymorphic());
            let records = extensions.map(|it| it.1).chain([declared]).filter(|it| seen.insert(*it));
            for next in records.flat_map(|it| &unit[it].fields) {
                if next.indirection == Indirection::Pointer && next.name == pointer.name {
                    return false;
                }
                pending.extend(
                    (next.indirection != Indirection::Pointer || reach.names(next)).then_some(next),
                );
            }
        }
        matches!(pointer.ty, Type::Record(_))
    }

    /// Whether a copy back may bring bytes that the host did not send in the same construct.
    fn keeps(&self) -> bool {
        self.transfer.from && !(self.transfer.implicit && self.transfer.to)
    }

    fn kind(&self, owner: &Record, field: &Field) -> Option<ComponentKind> {
        use ComponentKind::*;
        let is_deep = self.depth == Depth::Deep;
        let unlisted = self.reach.filter(|_| self.transfer.implicit || !is_deep);
        // The user's own text does not say which fields it names.
        let is_wanted = owner.declared_in_text
            || !self.optimize
            || unlisted.is_none_or(|reach| reach.reaches(field));
        let element = field.ty.element();
        // Device code cannot use a scalar of unknown size, so none is needed there.
        let has_size = field.ty.rank() > 0 || element.size(&self.unit.records).is_some();
        // Only a pointer that starts null can be trusted to say whether it has a target.
        let has_target = is_deep
            && field.default.is_some()
            && unlisted.is_some_and(|reach| {
                reach.names(field) && (element.is_scalar() || self.leads_to_an_end(field, reach))
            });
        match (field.indirection, element) {
            (Indirection::Allocatable, _) if is_wanted && has_size && is_deep => Some(Allocatable),
            (Indirection::Allocatable, _) if is_wanted && has_size && self.attaches => {
                Some(Resident)
            }
            (Indirection::Pointer, _) if has_target => Some(Target),
            (Indirection::Pointer, _) if is_wanted && self.attaches => Some(Pointer),
            (Indirection::Direct, Type::Record(_)) => {
                (is_wanted || self.keeps()).then_some(Embedded)
            }
            (Indirection::Direct, _) if owner.declared_in_text => {
                let is_used =
                    unlisted.is_some() && self.depth != Depth::Shallow { is_followed: false };
                (is_used && matches!(field.ty, Type::Pointer(_))).then_some(Address)
            }
            (Indirection::Direct, _) if field.dynamic == Some(Dynamic::Procedure) => {
                self.keeps().then_some(Kept)
            }
            (Indirection::Direct, Type::Opaque)
            | (Indirection::Allocatable | Indirection::Pointer, _) => self.keeps().then_some(Kept),
            (Indirection::Direct, _) => None,
        }
    }
}

/// The offsets and sizes of what the host compiler adds to a record: the lengths of its strings.
fn hidden_fields(record: &Record) -> impl Iterator<Item = (u64, u64)> {
    let ends = record.fields.iter().map(|field| field.offset + field.size);
    let nexts = record.fields.iter().skip(1).map(|field| field.offset).chain([record.size]);
    ends.zip(nexts).map(|(end, next)| (end, next.saturating_sub(end))).filter(|gap| gap.1 >= 8)
}
