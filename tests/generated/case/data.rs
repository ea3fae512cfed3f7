//! The host's code between regions: data constructs, and the updates that keep each use current.

use super::Case;
use super::variable::Part;
use crate::name::Holding;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
}

impl Case {
    /// One thing that the host does, with data regions to at most this depth.
    pub(super) fn step(&mut self, depth: u32) -> String {
        let slot = self.random.between(0..=self.slots.len() as i64 - 1) as usize;
        let variable = self.slots[slot].variable;
        let is_present = self.variables[variable].is_present;
        let is_table = self.variables[variable].name.is_constant;
        let may_nest = depth > 0 && !is_table && !self.variables[variable].is_declare_target;
        match self.random.between(0..=9) {
            0 => self.fill(slot),
            1 | 2 if is_present => self.spoil_host_copy(slot),
            3..=5 if may_nest && is_present => self.map_again(slot, depth - 1),
            2..=6 if may_nest && !is_present => self.data_region(variable, depth - 1),
            _ => self.region(),
        }
    }

    fn steps(&mut self, depth: u32) -> String {
        let (mut code, end) = (String::new(), self.regions + self.random.between(1..=2));
        while self.regions < end {
            code += &self.step(depth);
        }
        code
    }

    /// Prints a checksum of those slots that are current on the host. The region 0 is the end of the case.
    pub(super) fn report(&mut self, region: i64, slots: &[usize]) -> String {
        let mut code = String::new();
        for &slot in slots {
            if slot == 0 || region == 0 {
                code += &self.bring(slot, Side::Host);
            }
            if self.slots[slot].on_host {
                code += &self.syntax.digest(&self.own_name(slot));
            }
        }
        code + &self.syntax.call("report", &format!("{}, {region}", self.seed))
    }

    /// Gives a slot new values on the host.
    pub(super) fn fill(&mut self, slot: usize) -> String {
        let name = self.own_name(slot);
        if name.is_constant {
            return String::new();
        }
        self.set_only(slot, Side::Host);
        self.syntax.fill(&name, self.random.between(1..=90))
    }

    /// After this, a copy to the device that the standard does not ask for changes the result.
    fn spoil_host_copy(&mut self, slot: usize) -> String {
        let (code, spoil) = (self.bring(slot, Side::Device), self.fill(slot));
        self.set_only(slot, Side::Device);
        // In C, a global that a device function uses undeclared behaves as one variable.
        let variable = &self.variables[self.slots[slot].variable];
        let is_static = variable.name.is_global && variable.name.holding == Holding::Direct;
        if is_static && !variable.is_declare_target && self.syntax.rules().points_anywhere {
            return code;
        }
        code + &self.syntax.when("offloaded", &spoil)
    }

    pub(super) fn set_only(&mut self, slot: usize, side: Side) {
        (self.slots[slot].on_host, self.slots[slot].on_device) =
            (side == Side::Host, side == Side::Device);
    }

    fn is_on(&self, slot: usize, side: Side) -> bool {
        if side == Side::Host { self.slots[slot].on_host } else { self.slots[slot].on_device }
    }

    /// Makes a slot current on one side, by an update of it or of its whole variable.
    pub(super) fn bring(&mut self, slot: usize, side: Side) -> String {
        if self.is_on(slot, side) {
            return String::new();
        }
        let (motion, source) =
            if side == Side::Host { ("from", Side::Device) } else { ("to", Side::Host) };
        let variable = &self.variables[self.slots[slot].variable];
        let comes_along = |part: &Part| self.comes_along(part, variable.has_mapper);
        let is_moved = |slot: &usize| self.slots[*slot].part.as_ref().is_some_and(comes_along);
        let mut moved: Vec<_> = variable.slots.clone().filter(is_moved).collect();
        let is_safe = moved.contains(&slot) && moved.iter().all(|it| self.is_on(*it, source));
        let mut name = variable.name.clone();
        if !is_safe || self.random.chance(40) {
            (name, moved) = (self.own_name(slot), vec![slot]);
        }
        for slot in moved {
            (self.slots[slot].on_host, self.slots[slot].on_device) = (true, true);
        }
        let clause = self.standard().motion(motion, &self.syntax.list_item(&name));
        self.syntax.directive(&self.standard().data("update"), &[clause])
    }

    /// Maps a variable around some steps, in one construct or piece by piece.
    fn data_region(&mut self, variable: usize, depth: u32) -> String {
        let it = &self.variables[variable];
        let (slots, name) = (it.slots.clone(), it.name.clone());
        let is_by_hand = !it.pieces.is_empty() && !it.has_mapper && self.random.chance(50);
        let (copies_in, copies_out) = (self.random.chance(80), self.random.chance(65));
        // By hand, the pieces always move, whatever their owner does.
        let always_moves = |case: &Self, slot: usize| {
            is_by_hand && case.slots[slot].part.as_ref().is_some_and(|part| !part.is_inline())
        };
        let is_structured = !is_by_hand && self.random.chance(50);
        let mut entry = String::new();
        if !is_structured {
            entry = self.move_data(
                variable,
                "enter",
                if copies_in { "to" } else { "alloc" },
                false,
                is_by_hand,
            );
        }
        if is_by_hand {
            for slot in slots.clone() {
                if always_moves(self, slot) && self.random.chance(25) {
                    entry += &self.fill(slot);
                }
            }
            entry += &self.move_data(variable, "enter", "to", true, true);
        }
        self.variables[variable].is_present = true;
        self.variables[variable].is_held = is_structured;
        slots.clone().for_each(|it| self.slots[it].on_device = copies_in || always_moves(self, it));

        let mut body = String::new();
        if is_by_hand && self.random.chance(50) {
            body += &self.steps(0);
            body += &self.reallocate(variable);
        }
        body += &self.steps(depth);
        for slot in slots.clone() {
            let is_copied = copies_out || always_moves(self, slot);
            body += &self.bring(slot, if is_copied { Side::Device } else { Side::Host });
        }
        self.variables[variable].is_present = false;
        slots.for_each(|slot| self.set_only(slot, Side::Host));

        if is_structured {
            let kind =
                [["alloc", "from"], ["to", "tofrom"]][copies_in as usize][copies_out as usize];
            let map = self.map_clause(kind, &self.items(variable, &name));
            return self.syntax.construct(&self.standard().data("data"), &[map], &body);
        }
        if is_by_hand {
            body += &self.move_data(variable, "exit", "from", true, true);
        }
        let kind = if copies_out { "from" } else { self.random.pick(&["release", "delete"]) };
        entry + &body + &self.move_data(variable, "exit", kind, false, is_by_hand)
    }

    /// Enters or exits a variable, or each of its pieces, here or in a procedure.
    fn move_data(
        &mut self,
        variable: usize,
        way: &str,
        kind: &str,
        pieces: bool,
        by_hand: bool,
    ) -> String {
        self.with_variable(variable, |case, name| {
            let mut lists: Vec<_> = match (pieces, by_hand) {
                (true, _) => case.variables[variable]
                    .pieces
                    .iter()
                    .map(|it| vec![case.item(name, it)])
                    .collect(),
                (false, true) => vec![vec![case.syntax.list_item(name)]],
                (false, false) => vec![case.items(variable, name)],
            };
            if way == "exit" {
                lists.reverse();
            }
            lists.iter().map(|items| case.data_directive(way, kind, items)).collect()
        })
    }

    fn data_directive(&self, way: &str, kind: &str, items: &[String]) -> String {
        self.syntax.directive(
            &self.standard().data(&format!("{way} data")),
            &[self.map_clause(kind, items)],
        )
    }

    /// Frees a pointer component of a record that stays present, and gives it new storage.
    fn reallocate(&mut self, variable: usize) -> String {
        let slots = self.variables[variable].slots.clone();
        let is_pointer = |slot: &usize| self.own_name(*slot).holding == Holding::Pointer;
        let Some(slot) = slots.clone().find(is_pointer) else { return String::new() };
        let name = self.own_name(slot);
        let item = [self.syntax.list_item(&name)];
        let mut code = self.data_directive("exit", "release", &item) + &self.syntax.free(&name);
        for other in slots.filter(|other| *other != slot) {
            code += &self.bring(other, Side::Host);
        }
        code += &(self.syntax.digest_association(&name) + &self.syntax.allocate(&name));
        code += &(self.fill(slot) + &self.data_directive("enter", "to", &item));
        self.slots[slot].on_device = true;
        code
    }

    /// Maps a slot that is present, which only counts a reference.
    fn map_again(&mut self, slot: usize, depth: u32) -> String {
        let item = [self.syntax.list_item(&self.own_name(slot))];
        if self.random.chance(50) {
            let map = self.map_clause(self.random.pick(&["to", "from", "tofrom", "alloc"]), &item);
            let body = self.steps(depth);
            return self.syntax.construct(&self.standard().data("data"), &[map], &body);
        }
        // These may copy a component, so both its copies are made current first.
        let is_component = self.slots[slot].part.is_some();
        let mut code = String::new();
        if is_component {
            code += &(self.bring(slot, Side::Host) + &self.bring(slot, Side::Device));
        }
        code += &(self.data_directive("enter", "to", &item) + &self.steps(depth));
        if is_component {
            code += &self.bring(slot, Side::Device);
        }
        let is_held = self.variables[self.slots[slot].variable].is_held;
        if is_held && !is_component && !self.standard().is_openmp() {
            // The first ends every dynamic reference, and the second finds none.
            code += &self.data_directive("exit", "delete", &item);
        }
        code + &self.data_directive("exit", self.random.pick(&["from", "release"]), &item)
    }
}
