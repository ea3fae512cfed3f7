//! Calls in the typed tree.

use rex_ir::{
    Access, Expr, ExprKind, Indirection, Intent, Intrinsic, IntrinsicClass, Linkage, ProcedureId,
    Span, Storage, SymbolId, Type,
};

use super::Walk;
use crate::analysis::Usage;
use crate::analysis::facts::{Fact, Root};
use crate::{api, shape};

impl Walk<'_> {
    pub(super) fn called(&mut self, callee: ProcedureId) {
        let summary = self.analysis.procedure(callee);
        self.uses.merge_effects(summary);
        self.uses.calls.insert(callee);
        self.uses.callee_binds_to_team |= summary.binds_to_team;
        self.uses.callee_needs_team |= summary.needs_team();
    }

    pub(super) fn call(&mut self, callee: ProcedureId, arguments: &[Option<Expr>]) {
        self.called(callee);
        let procedure = &self.unit[callee];
        for (&dummy, actual) in procedure.arguments.iter().zip(arguments) {
            let Some(actual) = actual else { continue };
            let mut inside = self.analysis.procedure(callee).of(dummy);
            if procedure.linkage == Linkage::Imported {
                (inside.access, inside.pointee) = (Access::Write, Access::Write);
                self.whole(actual);
                if self.unit[dummy].storage != Storage::Argument(Intent::Value) {
                    self.lose(|walk| walk.path(actual));
                }
            }
            self.pass(actual, dummy, inside);
        }
    }

    /// `inside` is what the procedure's statements do to the dummy.
    fn pass(&mut self, actual: &Expr, id: SymbolId, inside: Usage) {
        let (unit, dummy) = (self.unit, &self.unit[id]);
        let is = |intent| dummy.storage == Storage::Argument(intent);
        let contiguous = |ty: &Type| ty.as_array().map(|array| array.contiguous);
        self.uses.allocates |=
            contiguous(&dummy.ty) == Some(true) && contiguous(&actual.ty) == Some(false);
        self.note(|walk| Fact::Bind(id, walk.path(actual)));
        let is_pointer = dummy.indirection == Indirection::Pointer;
        let is_packed = dummy.ty.as_array().is_some_and(|array| array.needs_contiguous())
            && actual.ty.rank() > 0
            && !unit.is_contiguous(actual);
        let is_copied = is_packed
            || dummy.ty.is_scalar()
            || shape::has_other_elements(&dummy.ty, &actual.ty)
            || is(Intent::Value);
        if is_copied && !is_pointer {
            self.note(|_| Fact::Bind(id, Root::Copy(id).into()));
        }
        if is_pointer && inside.modified() {
            self.association(actual, Root::Name(id).into());
        }
        let access = match () {
            () if is(Intent::Value) => Access::Read,
            // It gets its default values, and loses its allocations.
            () if is(Intent::Out) => inside.access.max(Access::Write),
            () if is_pointer => inside.access.max(inside.pointee).max(Access::Read),
            () => inside.access.max(Access::Read),
        };
        self.mention(actual, access);
        if dummy.ty.rank() > 0 && actual.ty.rank() == 0 {
            self.pick_any(actual);
        }
        if is(Intent::Value) || is(Intent::Out) {
            self.whole(actual);
            // It may be the extension that the actual argument has turned out to be.
            self.whole(&shape::variable(id, unit, actual.span));
        }
        if let Some(root) = actual.root() {
            self.record(root, Access::None, inside.pointee, actual.span).read |= inside.read;
        }
        // The procedure's own facts have the rest. They do not know that a caller holds a lock.
        let is_stored = is(Intent::Out)
            || (is_packed && !is(Intent::In))
            || (self.synchronising && access >= Access::Write);
        let access = match () {
            () if is_stored => Access::Write,
            () if is_copied => Access::Read,
            () => Access::None,
        };
        self.touch(|walk| walk.path(actual), access, unit.holds_addresses(&actual.ty));
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Option<Expr>]) {
        for (index, argument) in arguments.iter().enumerate() {
            let Some(argument) = argument else { continue };
            match (intrinsic, index) {
                (Intrinsic::CLoc, _) => self.give_away(argument),
                (Intrinsic::TypeOf, _) => {
                    if let ExprKind::Member { base, field } = &argument.kind
                        && let Type::Record(record) = base.ty
                    {
                        self.uses.fields.typed.insert((record, *field));
                    }
                    self.designator(argument, Access::None)
                }
                (Intrinsic::CFPointer, 1) => {
                    self.lose_picks(self.unit.holds_addresses(&argument.ty));
                    self.association(argument, Root::Unknown.into())
                }
                (Intrinsic::CAssociated | Intrinsic::CFPointer, _)
                | (Intrinsic::Renew, 1)
                | (Intrinsic::Mvbits, 0..=2 | 4) => self.value(argument),
                _ if intrinsic.class() == IntrinsicClass::Subroutine => {
                    self.designator(argument, Access::Write)
                }
                (_, 0) if intrinsic.class() == IntrinsicClass::Inquiry => self.inquired(argument),
                _ => self.value(argument),
            }
        }
    }

    pub(super) fn routine(&mut self, name: &str, arguments: &[Expr], span: Span) {
        self.uses.api.entry(name.into()).or_insert(span);
        if !api::is_lock_routine(name) {
            return arguments.iter().for_each(|argument| self.value(argument));
        }
        let outer = std::mem::replace(&mut self.synchronising, true);
        for lock in arguments {
            self.value(lock);
            self.designator(lock, Access::Write);
        }
        self.synchronising = outer;
    }
}
