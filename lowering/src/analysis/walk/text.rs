//! The user's own text, which says what it does to each variable but not how they are connected.
//!
//! An address that it gives away counts as written there and then, unless it is one of `const` data.
//! Where the address may go is followed only to find the variables that threads synchronise on.

use rex_ir::{Access, Fragment, Linkage, Span, Storage, SymbolId, Type};

use super::Walk;
use crate::analysis::facts::{Action, Fact, Path, Root};
use crate::api;

impl Walk<'_> {
    pub(super) fn fragment(&mut self, fragment: &Fragment, span: Span) {
        fragment.calls.iter().for_each(|callee| self.called(*callee));
        for each in &fragment.uses {
            let usage = self.record(each.symbol, each.access, each.pointee, each.span);
            usage.shaped |= each.access == Access::None;
        }
        for name in &fragment.api_calls {
            self.uses.api.entry(name.clone()).or_insert(span);
        }
        self.uses.has_effects |= fragment.has_effects;
        self.uses.allocates |= fragment.allocates;
        self.pick_in_text(fragment);
        if self.facts.is_some() {
            self.accesses(fragment);
            self.addresses(fragment);
        }
    }

    fn accesses(&mut self, fragment: &Fragment) {
        let (unit, outer) = (self.unit, self.synchronising);
        let has_locks = fragment.api_calls.iter().any(|name| api::is_lock_routine(name));
        let mut elements = vec![None; fragment.uses.len()];
        fragment.indirect.iter().for_each(|element| elements[element.used] = Some(element));
        for (each, element) in fragment.uses.iter().zip(elements) {
            let (id, ty) = (each.symbol, &unit[each.symbol].ty);
            self.synchronising = outer || (has_locks && each.access == Access::Escape);
            if unit[id].attributes.read_only && each.access == Access::Escape {
                self.note(|walk| Fact::Access(walk.own(id).into(), Action::WriteByCast));
            } else {
                self.touch(|walk| walk.own(id).into(), each.access, unit.holds_addresses(ty));
            }
            let typed = each.pointee < Access::Escape && !fragment.reinterprets;
            let target = Root::Target { pointer: id, typed };
            if let Some(element) = element {
                let stored = Root::Stored { holder: id, restricted: element.restricted };
                self.touch(|_| stored.into(), each.pointee, false);
                self.touch(|_| target.into(), Access::Read, false);
            } else {
                let leads_on = !matches!(ty, Type::Pointer(it) if !unit.holds_addresses(it));
                let is_lent =
                    unit[id].attributes.points_to_constant && each.pointee == Access::Escape;
                if is_lent && !(leads_on || self.synchronising) {
                    self.note(|_| Fact::Access(target.into(), Action::WriteDataByCast));
                } else {
                    self.touch(|_| target.into(), each.pointee, leads_on);
                }
            }
        }
        self.synchronising = outer;
        if fragment.reinterprets {
            self.note(|_| Fact::DropsConst);
        }
        if fragment.makes_addresses {
            self.touch(|_| Root::Unknown.into(), Access::Write, true);
        }
    }

    /// Each address that the text gives away may end up in all that it writes or calls.
    fn addresses(&mut self, fragment: &Fragment) {
        let unit = self.unit;
        let (mut addresses, mut holders) = (Vec::<Path>::new(), Vec::<Path>::new());
        for each in &fragment.uses {
            let (own, ty) = (self.own(each.symbol), &unit[each.symbol].ty);
            let target = Root::Target { pointer: each.symbol, typed: false };
            let data = if let Type::Pointer(target) = ty { target } else { ty };
            for (root, access, ty) in [(own, each.access, ty), (target, each.pointee, data)] {
                addresses.extend((access == Access::Escape).then(|| root.into()));
                holders.extend(
                    (access >= Access::Write && unit.holds_addresses(ty)).then(|| root.into()),
                );
            }
        }
        for &callee in &fragment.calls {
            let named = self.analysis.procedure(callee).variables.keys();
            let holder = |&id: &SymbolId| match unit[id].storage {
                Storage::Global(_) => unit.holds_addresses(&unit[id].ty).then_some(Root::Unknown),
                _ => Some(Root::Copy(id)),
            };
            holders.extend(named.filter_map(holder).map(Path::from));
            let calls = self.analysis.procedure(callee).calls.iter().chain([&callee]);
            if calls.into_iter().any(|it| unit[*it].linkage == Linkage::Imported) {
                holders.push(Root::Unknown.into());
            }
        }
        holders.extend(fragment.hides_addresses.then(|| Root::Unknown.into()));
        self.loose.extend(addresses.iter().cloned());
        if !addresses.is_empty() && !holders.is_empty() {
            self.note(|_| Fact::Share { addresses, holders });
        }
    }

    /// The value of the text that has just been walked is stored somewhere.
    pub(super) fn hand_loose_to(&mut self, holder: impl FnOnce(&Self) -> Path) {
        let addresses = std::mem::take(&mut self.loose);
        if !addresses.is_empty() {
            self.note(|walk| Fact::Share { addresses, holders: vec![holder(walk)] });
        }
    }
}
