//! The clauses that bring a region its data, and what the host must do around it.

use super::access::{Access, Role};
use super::data::Side;
use super::launch::{Clauses, Launch};
use super::{Case, clause};
use crate::name::{Holding, Implicit, Name, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Mapped,
    /// A scalar in no clause.
    Implicit,
    /// `firstprivate`, or `private` if that is enough.
    Explicit,
}

/// What the case's own procedure does before and after a region.
#[derive(Default)]
pub struct Around {
    pub before: String,
    pub after: String,
}

impl Case {
    /// Data that the threads get copies of.
    pub(super) fn copy(
        &mut self,
        group: &[Access],
        sharing: Sharing,
        clauses: &mut Clauses,
        around: &mut Around,
    ) {
        for access in group {
            if access.role == Role::Read {
                around.before += &self.bring(access.slot, Side::Host);
            } else {
                // Serial execution has no copy, and is given the original's value back.
                let fill = self.fill(access.slot);
                around.before += &fill;
                around.after += &self.syntax.when("serial", &fill);
            }
        }
        let name = group[0].owner.as_ref().unwrap_or(&group[0].names[0]);
        let is_set_first =
            group[0].role == Role::Scratch && name.ty == Type::Integer && name.layout.is_none();
        let kind = if is_set_first && self.random.chance(60) { "private" } else { "firstprivate" };
        if sharing == Sharing::Explicit {
            clauses.target.push(clause(kind, "", std::slice::from_ref(&name.text)));
        }
    }

    /// Data that is mapped, by this region or already.
    pub(super) fn map(
        &mut self,
        group: &[Access],
        launch: &Launch,
        is_outlined: bool,
        clauses: &mut Clauses,
        around: &mut Around,
    ) {
        let (first, variable) = (&group[0], self.slots[group[0].slot].variable);
        let is_present = self.variables[variable].is_present;
        let is_written = group.iter().any(|it| it.role != Role::Read);
        let is_lost = !is_present
            && is_written
            && first.slot > 0
            && !first.is_private()
            && self.random.chance(25);
        let is_always = is_present
            && !is_outlined
            && first.owner.is_none()
            && self.slots[first.slot].on_host
            && self.random.chance(20)
            && self.standard().is_openmp();
        let kind = match is_present {
            true if is_always => "tofrom",
            true => self.random.pick(&["to", "from", "tofrom", "alloc"]),
            false if is_lost || self.variables[variable].name.is_constant => "to",
            false if !is_written && self.random.chance(65) => "to",
            false => "tofrom",
        };
        for &Access { slot, role, .. } in group {
            if is_always {
                self.slots[slot].on_device = true;
            } else if is_present {
                around.before += &self.bring(slot, Side::Device);
                if role != Role::Read {
                    self.set_only(slot, Side::Device);
                }
            } else if is_lost {
                around.after += &self.fill(slot);
            }
        }

        let item = self.syntax.list_item(&first.names[0]);
        match first.role {
            Role::Reduced(operator) => {
                clauses.reductions.push(clause("reduction", operator, &[item]))
            }
            Role::Last => clauses.target.push(clause("lastprivate", "", &[item])),
            _ => {}
        }
        let is_implied = first.is_private() && launch.is_combined();
        let needs_clause = |name: &Name| match name.implicit {
            Implicit::Detached => {
                !(launch.maps_scalars && name.is_variable && name.holding == Holding::Direct)
            }
            _ => false,
        };
        let is_missing = |name: &Name| name.implicit == Implicit::Found && !is_present;
        let mut names = group.iter().flat_map(|it| &it.names);
        let is_needed = !is_implied && names.any(|name| needs_clause(name) || is_missing(name));
        let is_optional = !self.variables[variable].is_declare_target && self.random.chance(40);
        if is_needed || is_always || is_lost || is_optional {
            let modifier = match is_always {
                true => "always, ",
                false if is_present && self.random.chance(15) => "present, ",
                false => "",
            };
            clauses
                .target
                .push(self.map_clause(&format!("{modifier}{kind}"), &self.region_items(group)));
        }
        for name in group.iter().flat_map(|it| &it.names[1..]) {
            if needs_clause(name) || is_optional && self.random.chance(20) {
                clauses.target.push(self.map_clause(kind, &[self.syntax.list_item(name)]));
            }
        }
    }

    /// The whole of a record, or only the components that the region uses.
    fn region_items(&self, group: &[Access]) -> Vec<String> {
        let is_reached = |it: &Access| {
            let path = &self.slots[it.slot].part.as_ref().unwrap().path;
            path[..path.len() - 1].iter().all(|holding| *holding == Holding::Direct)
        };
        match &group[0].owner {
            Some(owner) if !group.iter().all(is_reached) || self.random.chance(60) => {
                self.items(self.slots[group[0].slot].variable, owner)
            }
            _ => group.iter().map(|it| self.syntax.list_item(&it.names[0])).collect(),
        }
    }
}
