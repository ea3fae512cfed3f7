//! The allocatable components that a private copy gets for itself.

use rex_ir::plan::{Part, PrivateCopy};
use rex_ir::{Indirection, RecordId, Type, Unit};

use crate::analysis::Reach;

/// The parts that `reach` can tell from the original's. `None` if they have no end.
pub fn of(copy: &PrivateCopy, reach: &Reach, unit: &Unit) -> Option<Vec<Part>> {
    // A copy that is stored back must leave the original all its descriptors.
    let search = Search { unit, reach, keeps_all: copy.last && !copy.first };
    search.parts(&unit[copy.symbol].ty, &mut Vec::new())
}

struct Search<'a> {
    unit: &'a Unit,
    reach: &'a Reach,
    keeps_all: bool,
}

impl Search<'_> {
    fn parts(&self, ty: &Type, path: &mut Vec<RecordId>) -> Option<Vec<Part>> {
        let Type::Record(record) = *ty.element() else { return Some(Vec::new()) };
        if path.contains(&record) {
            return None;
        }
        path.push(record);
        let mut parts = Vec::new();
        for (index, field) in self.unit[record].fields.iter().enumerate() {
            // Device code has no type for any other.
            let is_usable = field.size > 0
                && !field.is_polymorphic()
                && field.ty.element().size(&self.unit.records).is_some();
            let is_allocatable = field.indirection == Indirection::Allocatable;
            if !is_usable || field.indirection == Indirection::Pointer {
                continue;
            }
            let is_reached = self.reach.reaches(field);
            let leads_on = is_reached || (self.keeps_all && !is_allocatable);
            let inner = if leads_on { self.parts(&field.ty, path)? } else { Vec::new() };
            if !inner.is_empty() || (is_allocatable && (is_reached || self.keeps_all)) {
                parts.push(Part { field: index, is_own: is_allocatable && is_reached, inner });
            }
        }
        path.pop();
        Some(parts)
    }
}
