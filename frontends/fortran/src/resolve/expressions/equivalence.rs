//! Where `equivalence` puts variables, so that those which share storage share one device copy.

use std::collections::BTreeMap;
use std::ops::Range;

use rex_ir::{ExprKind, Type};

use super::Typer;
use crate::ast::mentions::designated;
use crate::ast::{self, Name};
use crate::error::{Result, unsupported};
use crate::resolve::names::{EntityId, ScopeId};
use crate::typing::fold::positions;
use crate::typing::layout::Footprint;

/// A variable of a storage sequence.
struct Member {
    bytes: Range<i64>,
    element: Type,
    element_bytes: i64,
}

impl Member {
    fn moved(self, by: i64) -> Self {
        Self { bytes: self.bytes.start + by..self.bytes.end + by, ..self }
    }

    fn meets(&self, other: &Self) -> bool {
        self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }

    /// The element at which `part` starts, if it consists of elements of this variable.
    fn start_of(&self, part: &Self) -> Option<u64> {
        let offset = part.bytes.start - self.bytes.start;
        let is_inside = offset >= 0 && part.bytes.end <= self.bytes.end;
        (is_inside && part.element == self.element && offset % self.element_bytes == 0)
            .then(|| (offset / self.element_bytes) as u64)
    }
}

impl Typer<'_> {
    /// The variable whose device copy holds this one, and the element at which this one starts.
    /// That is the largest of those with a device copy that share its storage, and may be itself.
    pub(super) fn holder(&mut self, entity: EntityId, name: &Name) -> Result<(EntityId, u64)> {
        let refuse = |why: String, help: &str| {
            let message = format!("`{name}` has a device copy, and its `equivalence` {why}");
            unsupported(name.span, message).help(help)
        };
        let plain = "make it a plain variable of a module";
        let members = self
            .storage_sequence(entity)
            .ok_or_else(|| refuse("is not one of whole variables and elements".into(), plain))?;
        let is_declared = |id| self.names.object(id).is_some_and(|it| it.declare_target.is_some());
        let own = &members[&entity];
        let rivals = members.iter().filter(|(id, it)| is_declared(**id) && it.meets(own));
        let (&holder, whole) =
            rivals.min_by_key(|(_, it)| it.bytes.start - it.bytes.end).unwrap_or((&entity, own));
        for (&id, member) in &members {
            let (other, Some(object)) = (&self.names[id].name, self.names.object(id)) else {
                continue;
            };
            if object.common.is_some() {
                return Err(refuse(format!("reaches a common block through `{other}`"), plain));
            }
            if id == holder || !member.meets(whole) {
                continue;
            }
            let holder = &self.names[holder].name;
            if is_declared(id) && whole.start_of(member).is_none() {
                let why = format!("makes `{other}` neither a part of `{holder}` nor of its type");
                return Err(refuse(
                    why,
                    "give them one type, and declare an array that spans both",
                ));
            }
            if object.initializer.is_some() || !object.data.is_empty() {
                let help = format!("give the initial value to `{holder}`");
                return Err(refuse(format!("gives it an initial value through `{other}`"), &help));
            }
        }
        Ok((holder, whole.start_of(own).unwrap_or(0)))
    }

    /// The variables that `equivalence` joins to this one, placed from its start.
    fn storage_sequence(&mut self, entity: EntityId) -> Option<BTreeMap<EntityId, Member>> {
        let scope = self.names[entity].scope;
        let mut members = BTreeMap::from([(entity, self.member_at_zero(entity)?)]);
        let mut sets = self.names[scope].equivalences.clone();
        loop {
            let joined = |set: &&[ast::Expr]| {
                let known = |it| self.variable_in(scope, it).filter(|id| members.contains_key(id));
                set.iter().position(|it| known(it).is_some())
            };
            let Some((index, anchor)) =
                sets.iter().enumerate().find_map(|(index, set)| Some((index, joined(set)?)))
            else {
                return Some(members);
            };
            let set = sets.swap_remove(index);
            let (anchor, offset) = self.designated_byte(scope, &set[anchor])?;
            let shared = members[&anchor].bytes.start + offset;
            for object in set {
                let (id, offset) = self.designated_byte(scope, object)?;
                members.insert(id, self.member_at_zero(id)?.moved(shared - offset));
            }
        }
    }

    fn variable_in(&self, scope: ScopeId, object: &ast::Expr) -> Option<EntityId> {
        self.names[scope].names.get(&designated(object).first()?.key)?.first().copied()
    }

    fn member_at_zero(&mut self, id: EntityId) -> Option<Member> {
        let ty = self.inquire(self.names[id].scope, |this| this.describe(id)).ok()?.symbol.ty;
        // Sums of such sizes cannot overflow.
        let size = |ty| Footprint::of(ty, &self.unit.records).filter(|it| it.size < 1 << 40);
        Some(Member {
            bytes: 0..size(&ty)?.size as i64,
            element_bytes: size(ty.element())?.size.max(1) as i64,
            element: ty.element().clone(),
        })
    }

    /// The variable of an equivalence object, and how far into it the object starts.
    fn designated_byte(&mut self, scope: ScopeId, object: &ast::Expr) -> Option<(EntityId, i64)> {
        let id = self.variable_in(scope, object)?;
        let position = match self.inquire(scope, |this| this.expr(object)).ok()?.kind {
            ExprKind::Variable(_) => 0,
            ExprKind::Index { base, subscripts } if base.as_variable().is_some() => {
                *positions(&base.ty, &subscripts, &self.unit)?.first()?
            }
            _ => return None,
        };
        Some((id, position as i64 * self.member_at_zero(id)?.element_bytes))
    }
}
