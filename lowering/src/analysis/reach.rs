//! The components that a piece of device code may reach, with the procedures that it calls.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rex_ir::{Access, Field, Indirection, RecordId, SymbolId, Type, Unit};

use super::dependence::Extent;
use super::{Picks, Uses};

/// What the walk notes of records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    pub(super) named: BTreeSet<(RecordId, usize)>,
    pub(super) written: BTreeSet<(RecordId, usize)>,
    /// The polymorphic ones whose type it asks for.
    pub(super) typed: BTreeSet<(RecordId, usize)>,
    /// The records that are read or written as a whole, or handed to code that is not seen.
    pub(super) whole: BTreeSet<RecordId>,
    /// It gets to allocatable components by a way that no map follows: a global or a pointer.
    pub(super) strays: bool,
    /// The variables with allocatable components of which it makes private copies.
    pub(super) copied: BTreeSet<SymbolId>,
}

impl Fields {
    pub(super) fn merge(&mut self, other: &Fields) {
        self.named.extend(&other.named);
        self.written.extend(&other.written);
        self.typed.extend(&other.typed);
        self.whole.extend(&other.whole);
        self.copied.extend(&other.copied);
        self.strays |= other.strays;
    }
}

/// A field, in its own record and in any that extends or repeats that one.
pub(super) type Key = (String, u64);

pub(super) fn key(field: &Field) -> Key {
    (field.name.to_ascii_lowercase(), field.offset)
}

/// The fields of some records, and of the records that those are made of.
pub(super) fn with_inner(mut seen: BTreeSet<RecordId>, unit: &Unit) -> Vec<&Field> {
    let (mut pending, mut fields) = (Vec::from_iter(seen.clone()), Vec::new());
    while let Some(record) = pending.pop() {
        for field in &unit[record].fields {
            fields.push(field);
            if let Type::Record(inner) = *field.ty.element() {
                pending.extend(seen.insert(inner).then_some(inner));
            }
        }
    }
    fields
}

pub struct Reach {
    named: HashSet<Key>,
    written: HashSet<Key>,
    typed: HashSet<Key>,
    /// It may write an allocatable component that no mapped variable leads to.
    pub writes_unlisted: bool,
    /// The variables with allocatable components of which it makes private copies.
    pub copied: BTreeSet<SymbolId>,
    /// The variables whose pointers it may follow.
    pub followed: BTreeSet<SymbolId>,
    /// All that it uses of the targets of some of those.
    pub extents: BTreeMap<SymbolId, Vec<Extent>>,
    pub picks: Option<Picks>,
}

impl Reach {
    pub fn new(uses: &Uses, picks: Option<Picks>, unit: &Unit) -> Self {
        let fields = &uses.fields;
        let followed = uses.variables.iter().filter(|it| it.1.pointee > Access::None);
        let field = |&(record, index): &(RecordId, usize)| unit[record].fields.get(index);
        let mut written: Vec<_> = fields.written.iter().filter_map(field).collect();
        written.extend(with_inner(fields.whole.clone(), unit));
        let is_allocatable = |field: &&Field| field.indirection == Indirection::Allocatable;
        Self {
            named: fields.named.iter().filter_map(field).map(key).collect(),
            typed: fields.typed.iter().filter_map(field).map(key).collect(),
            writes_unlisted: fields.strays && written.iter().any(is_allocatable),
            written: written.into_iter().map(key).collect(),
            copied: fields.copied.clone(),
            followed: followed.map(|it| *it.0).collect(),
            extents: BTreeMap::new(),
            picks,
        }
    }

    pub fn names(&self, field: &Field) -> bool {
        self.named.contains(&key(field))
    }

    /// Whether it may choose by the field's dynamic type.
    pub fn chooses_by(&self, field: &Field) -> bool {
        self.typed.contains(&key(field))
    }

    pub fn reaches(&self, field: &Field) -> bool {
        self.names(field) || self.writes(field)
    }

    /// Whether it may write the field's data through the field.
    pub fn writes(&self, field: &Field) -> bool {
        self.written.contains(&key(field))
    }
}
