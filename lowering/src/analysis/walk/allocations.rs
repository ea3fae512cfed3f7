//! Statements that allocate, free, or copy allocatable components.

use rex_ir::allocation::{Allocation, Change};
use rex_ir::{Access, Expr, Indirection, SymbolId};

use super::Walk;
use crate::analysis::facts::{Fact, Path, Root};
use crate::shape;

impl Walk<'_> {
    pub(super) fn allocation(&mut self, allocation: &Allocation) {
        for value in allocation.values() {
            self.value(value);
            self.components(value, Access::Read);
        }
        if allocation.is_in_place() {
            self.designator(&allocation.object, Access::Write);
            return self.components(&allocation.object, Access::Write);
        }
        (self.uses.allocates, self.uses.reallocates) = (true, true);
        for object in allocation.changed() {
            let is_target =
                matches!(allocation.change, Change::Allocate { .. } | Change::Deallocate)
                    && self.unit.indirection(object) == Indirection::Pointer;
            if is_target {
                self.association(object, Root::Unknown.into());
            }
            self.reallocate(object);
        }
        // The pointers to a moved allocation go with it.
        if let (Change::MoveFrom(from), Some(to)) = (&allocation.change, allocation.object.root())
            && from.root().is_some_and(|id| self.unit[id].attributes.target)
        {
            self.note(|_| Fact::Bind(to, Root::Unknown.into()));
            self.note(|_| Fact::Bind(to, Root::Copy(to).into()));
        }
    }

    /// No descriptor in mapped memory changes, so this is a plain write of it and of its data.
    fn reallocate(&mut self, object: &Expr) {
        self.mention(object, Access::Write);
        self.whole(object);
        self.touch(|walk| walk.path(object), Access::Write, false);
        self.components(object, Access::Write);
        if let Some(root) = object.root().filter(|_| !shape::is_behind_pointer(object, self.unit)) {
            self.record(root, Access::Write, Access::None, object.span).shaped = true;
        }
    }

    /// The data of an object's allocatable components, which its own storage does not include.
    fn components(&mut self, object: &Expr, access: Access) {
        let Some(root) = object.root().filter(|_| self.unit.owns_allocations(&object.ty)) else {
            return;
        };
        self.record(root, Access::None, access, object.span);
        for fields in shape::allocatable_paths(&object.ty, self.unit) {
            let path = |walk: &Self| {
                let whole = walk.path(object);
                Path { fields: [whole.fields, fields.clone()].concat(), ..whole }
            };
            self.touch(path, access, false);
        }
    }

    /// A private copy that device code manages gets all its original's components.
    pub(super) fn manage(&mut self, copy: SymbolId) {
        let record = self.unit[copy].ty.record().filter(|_| self.unit.manages(copy));
        self.uses.fields.whole.extend(record);
    }

    /// The first argument of an inquiry. Its bounds are a value too, if code may change them.
    pub(super) fn inquired(&mut self, object: &Expr) {
        let may_change = object.root().is_some_and(|id| self.unit[id].attributes.reallocated);
        self.mention(object, if may_change { Access::Read } else { Access::None });
    }
}
