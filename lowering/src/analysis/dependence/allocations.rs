//! The run through statements that allocate, free, or copy allocatable components.

use rex_ir::allocation::{Allocation, Change};
use rex_ir::{Expr, Indirection, Span};

use super::tracer::Tracer;
use super::{Cause, Storage, Value};
use crate::shape;

impl<'a> Tracer<'a> {
    pub fn allocation(&mut self, allocation: &'a Allocation, span: Span) {
        for value in allocation.values() {
            match self.storage(value) {
                Some(storage) => self.touch_all(&storage, value, false),
                None => drop(self.value(value)),
            }
        }
        for object in allocation.changed() {
            let is_target =
                matches!(allocation.change, Change::Allocate { .. } | Change::Deallocate)
                    && self.unit().indirection(object) == Indirection::Pointer;
            match self.storage(object) {
                _ if is_target => self.repoint(object),
                Some(storage) if allocation.is_in_place() => self.touch_all(&storage, object, true),
                // An inquiry is no touch. So no loop may be seen to change only some allocations.
                Some(storage) if storage.is_direct() && self.is_reallocated(&storage) => {
                    self.store(&self.whole(storage.variable), None, span, None)
                }
                // It is the dummy of a mapped variable, and this is not reached.
                Some(storage) if storage.is_direct() => {}
                _ => self.lose_track(Cause::Unfollowed, span),
            }
        }
        if !allocation.is_in_place() {
            self.start_era();
        }
    }

    /// Touches an object, and the data of its allocatable components.
    fn touch_all(&mut self, storage: &Storage, object: &Expr, writes: bool) {
        let paths = shape::allocatable_paths(&object.ty, self.unit());
        for fields in [Vec::new()].into_iter().chain(paths) {
            let mut part = storage.clone();
            part.path.fields.extend(fields);
            self.touch(&part, writes, object.span, None);
        }
    }

    fn is_reallocated(&self, storage: &Storage) -> bool {
        self.unit()[self.trace.variables[storage.variable].symbol].attributes.reallocated
    }

    /// From here on, what may be reallocated has other bounds.
    pub fn start_era(&mut self) {
        self.era = Some(self.unknown());
    }

    /// A value that changes whenever the bounds of some storage may.
    pub fn era_of(&self, storage: &Storage) -> Option<Value> {
        self.era.clone().filter(|_| self.is_reallocated(storage) || !storage.is_direct())
    }
}
