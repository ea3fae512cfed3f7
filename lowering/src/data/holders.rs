//! Device storage for the pointers that list items are reached through.

use std::collections::BTreeSet;

use rex_ir::plan::{Base, Capture, Kernel, Passing, Transfer};
use rex_ir::{Expr, ExprKind, Indirection, Storage, Subscript, SymbolId, Type};

use super::designator;
use super::entries::{Entry, MapBuilder};
use crate::offload::{Motion, Offload, OffloadKind};
use crate::shape;

/// The first step from a pointer on the way to `stored`: a member of its target, or an element.
fn first_step(stored: &Expr) -> Option<(&Expr, &Expr)> {
    let (ExprKind::Member { base, .. } | ExprKind::Index { base, .. }) = &stored.kind else {
        return None;
    };
    if matches!(base.ty, Type::Pointer(_)) { Some((base, stored)) } else { first_step(base) }
}

/// The field of its variable that an item lies in.
fn first_field(item: &Expr) -> Option<usize> {
    match &item.kind {
        ExprKind::Member { base, field } if base.as_variable().is_some() => Some(*field),
        ExprKind::Member { base, .. }
        | ExprKind::Index { base, .. }
        | ExprKind::Substring { base, .. } => first_field(base),
        _ => None,
    }
}

impl MapBuilder<'_> {
    /// Where a construct maps members of a variable and also what its pointers lead to, the
    /// pointers need device storage beside the members.
    pub fn holders(&self) -> Vec<Entry> {
        let all = || self.offload.motions.iter().map(|it| &it.item);
        let mut roots: Vec<SymbolId> = Vec::new();
        let mut entries = Vec::new();
        for item in all().filter(|item| !designator::is_in_root(self.unit, item)) {
            let Some(root) = item.root().filter(|root| !roots.contains(root)) else { continue };
            let parts =
                all().filter(|it| it.root() == Some(root) && designator::is_in_root(self.unit, it));
            let members: Vec<bool> = parts.map(|it| designator::is_member(self.unit, it)).collect();
            if self.offload.kind == OffloadKind::Update
                || members.is_empty()
                || members.contains(&false)
            {
                continue;
            }
            roots.push(root);
            // Device code may ask a descriptor whether it is allocated.
            let has_descriptor = matches!(designator::base(self.unit, item), Base::Object(_));
            let to = has_descriptor && self.offload.kind != OffloadKind::Exit;
            let whole = designator::variable(self.unit, root, item.span);
            entries
                .push(self.plain(&whole, Transfer { to, implicit: true, ..Transfer::default() }));
        }
        entries
    }

    /// All of a shallow record, if clauses put some of its members on the device and the kernel uses
    /// others. Unless the launch maps those members itself, it then stops at what is partly present.
    pub fn rest_of(&self, capture: &Capture) -> Option<Entry> {
        let (unit, id) = (self.unit, capture.symbol);
        let reach = self.reach.filter(|_| self.offload.is_shallow)?;
        let (Type::Record(record), Passing::Mapped) = (&unit[id].ty, capture.passing) else {
            return None;
        };
        let brings = |it: &&Offload| !matches!(it.kind, OffloadKind::Exit | OffloadKind::Update);
        let motions = self.offloads.regions.iter().filter(brings).flat_map(|it| &it.motions);
        let is_its = |it: &&Motion| {
            it.item.root().is_some_and(|it| shape::identity(it, unit) == shape::identity(id, unit))
                && designator::is_in_root(unit, &it.item)
                && !it.transfer.present
        };
        if self.offload.motions.iter().any(|it| it.item.as_variable() == Some(id)) {
            return None;
        }
        let listed =
            BTreeSet::from_iter(motions.filter(is_its).filter_map(|it| first_field(&it.item)));
        let mut fields = unit[*record].fields.iter().enumerate();
        // The user's own text does not say which fields it names.
        let may_use_any = unit[*record].declared_in_text && !self.offload.resident.contains(&id);
        let is_used = |field| may_use_any || reach.reaches(field);
        if listed.is_empty() || !fields.clone().any(|it| !listed.contains(&it.0) && is_used(it.1)) {
            return None;
        }
        // Another construct's clause need not be in force.
        let own = self.offload.motions.iter().filter(is_its).filter_map(|it| first_field(&it.item));
        let own = BTreeSet::from_iter(own);
        let from = fields.any(|it| !own.contains(&it.0) && reach.writes(it.1))
            || (unit[*record].declared_in_text && !capture.unmodified);
        let transfer = Transfer { to: true, from, implicit: true, ..Transfer::default() };
        let mut whole =
            self.with_components(&designator::variable(unit, id, self.offload.span), transfer);
        whole.transfer.implicit = false;
        Some(whole)
    }

    /// A kernel gets to `s%p%a` through the target of the Fortran pointer `s%p`, which is mapped
    /// implicitly unless it is listed.
    pub fn records_on_the_way(&self) -> Vec<Entry> {
        let (unit, motions) = (self.unit, &self.offload.motions);
        let (mut entries, mut seen) = (Vec::new(), Vec::new());
        seen.extend(motions.iter().map(|it| &it.item.spelling));
        for motion in motions.iter().filter(|it| it.iterators.is_empty()) {
            let Base::Object(_) = designator::base(unit, &motion.item) else { continue };
            let mut part = &motion.item;
            while let ExprKind::Member { base, .. } | ExprKind::Index { base, .. } = &part.kind {
                let is_owner = designator::field(unit, part)
                    .is_some_and(|it| it.1.indirection != Indirection::Direct);
                part = base;
                let Base::Object(object) = designator::base(unit, part) else { break };
                let pointer = designator::field(unit, &object).map(|it| it.1);
                let pointer =
                    pointer.filter(|it| is_owner && it.indirection == Indirection::Pointer);
                let Some((pointer, reach)) = pointer.zip(self.reach) else { continue };
                if reach.names(pointer) && !seen.contains(&&part.spelling) {
                    seen.push(&part.spelling);
                    let from = reach.writes(pointer);
                    let transfer =
                        Transfer { to: true, from, implicit: true, ..Transfer::default() };
                    entries.push(self.with_components(part, transfer));
                }
            }
        }
        entries
    }

    /// A kernel gets to `s->p[0:n]` through `*s`, which is mapped implicitly unless it is listed.
    pub fn pointees(&mut self, kernel: &Kernel) -> Vec<Entry> {
        let (unit, motions) = (self.unit, &self.offload.motions);
        let is_behind = |item: &Expr, pointer: &Expr| matches!(designator::base(unit, item), Base::Pointee(it) if it.spelling == pointer.spelling);
        let (mut entries, mut seen) = (Vec::new(), Vec::new());
        for motion in motions {
            let item = &motion.item;
            // Device functions reach a global without the kernel.
            let is_used = item.root().is_some_and(|root| {
                matches!(unit[root].storage, Storage::Global(_))
                    || kernel.captures.iter().any(|it| it.symbol == root)
            });
            let Base::Pointee(stored) = designator::base(unit, item) else { continue };
            let mut next = first_step(&stored).filter(|_| is_used);
            while let Some((pointer, step)) = next {
                next = first_step(pointer);
                let behind = motions.iter().map(|it| &it.item).filter(|it| is_behind(it, pointer));
                let members: Vec<_> = behind.map(|it| designator::is_member(unit, it)).collect();
                let is_element = matches!(step.kind, ExprKind::Index { .. });
                let name = if is_element { &step.spelling } else { &pointer.spelling };
                if members.contains(&false) || seen.contains(name) {
                    continue;
                }
                seen.push(name.clone());
                let held = if is_element { step.clone() } else { first_element(pointer) };
                // What a clause says of some members must hold, so nothing else comes back then.
                let from =
                    members.is_empty() && designator::record(designator::selected(&held)).is_some();
                let transfer = Transfer {
                    to: true,
                    from,
                    implicit: true,
                    back_if_writable: from,
                    ..Transfer::default()
                };
                let iterators = motion.iterators.clone();
                entries.push(Entry { iterators, ..self.with_components(&held, transfer) });
            }
        }
        entries
    }
}

fn first_element(pointer: &Expr) -> Expr {
    let subscripts = vec![Subscript::Index(Expr::integer(0, Type::INT, pointer.span))];
    let spelling = pointer.spelling.as_ref().map(|it| format!("{it}[0]"));
    let ty =
        if let Type::Pointer(target) = &pointer.ty { (**target).clone() } else { Type::Opaque };
    let kind = ExprKind::Index { base: Box::new(pointer.clone()), subscripts };
    Expr { spelling, ..Expr::new(kind, ty, pointer.span) }
}
