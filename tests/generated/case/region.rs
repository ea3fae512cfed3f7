//! A region: the data that it uses, and the role of each slot.

use super::Case;
use super::access::{Access, Role};
use super::call::Callee;
use super::launch::{Clauses, Launch, Order};
use super::mapping::{Around, Sharing};
use crate::name::{Holding, Implicit, Type};

impl Case {
    pub(super) fn region(&mut self) -> String {
        self.regions += 1;
        let mut launch = self.launch();
        let mut accesses = self.accesses(&launch);
        let mut around = Around::default();
        let is_outlined = self.random.chance(35);
        let arguments = is_outlined.then(|| self.pass_all(&mut accesses));
        let mut write = |case: &mut Self| {
            let mut sharings = Vec::new();
            for group in accesses.chunk_by_mut(Access::has_same_owner) {
                let sharing = case.share(group, &mut launch);
                sharings.extend(group.iter().map(|_| sharing));
            }
            let is_shared = |(it, sharing): (&Access, &Sharing)| {
                *sharing == Sharing::Mapped && !it.is_private()
            };
            let may_alias: Vec<_> = accesses.iter().zip(&sharings).map(is_shared).collect();
            case.with_aliases(&mut accesses, &may_alias, |case, accesses| {
                let (mut clauses, mut at) = (Clauses::default(), 0);
                for group in accesses.chunk_by_mut(Access::has_same_owner) {
                    match sharings[at] {
                        Sharing::Mapped => {
                            case.map(group, &launch, is_outlined, &mut clauses, &mut around)
                        }
                        sharing => case.copy(group, sharing, &mut clauses, &mut around),
                    }
                    Self::hide_globals(group, sharings[at]);
                    at += group.len();
                }
                case.target(&launch, clauses, accesses)
            })
        };
        let code = match arguments {
            Some(arguments) => self.outline(Callee::Host, arguments, write),
            None => write(self),
        };
        let used = Vec::from_iter(accesses.iter().map(|access| access.slot));
        around.before + &code + &around.after + &self.report(self.regions, &used)
    }

    /// The result and a few other slots, with roles that any name can have.
    fn accesses(&self, launch: &Launch) -> Vec<Access> {
        let mut slots = Vec::from_iter(1..self.slots.len());
        self.random.shuffle(&mut slots);
        // Data regions are of use only if regions use their data.
        slots.sort_by_key(|slot| {
            !self.variables[self.slots[*slot].variable].is_present
                || *slot as i64 % 3 == self.regions % 3
        });
        slots.truncate(self.random.pick(&[1, 1, 2]));
        slots.sort();
        let access = |slot: usize| {
            let (name, variable) =
                (self.own_name(slot), &self.variables[self.slots[slot].variable]);
            let (is_array, may_write) = (name.layout.is_some(), !name.is_constant);
            let is_in_order = may_write && launch.order == Order::Sequential;
            let own = Role::Own { is_reversed: self.random.chance(25) };
            let has_atomics = may_write && launch.allows_atomics();
            let role = match launch.order {
                Order::Within(distance) if is_array && may_write => Role::Chain(distance),
                _ if is_in_order && self.random.chance(75) => Role::Free,
                _ => self.random.among(&[
                    (slot > 0, Role::Read),
                    (slot > 0 && !is_array, Role::Read),
                    (is_array && may_write, own),
                    (is_array && may_write, own),
                    (!is_array && may_write, Role::Reduced("+")),
                    (has_atomics && (!is_array || self.random.chance(40)), Role::Atomic),
                    (has_atomics && !is_array && launch.order == Order::Any, Role::Ticket),
                ]),
            };
            let owner = self.slots[slot].part.as_ref().map(|_| variable.name.clone());
            Access { slot, role, owner, names: vec![name] }
        };
        let mut accesses: Vec<_> = [0].into_iter().chain(slots).map(access).collect();
        if accesses.iter().any(|it| it.role == Role::Ticket) {
            accesses[0].role = Role::Atomic;
        }
        accesses
    }

    /// Decides how the threads get a variable, and may give it a role that needs a clause.
    fn share(&self, group: &mut [Access], launch: &mut Launch) -> Sharing {
        // A dummy that was passed for reading cannot be written.
        let may_write = group.iter().all(|it| it.role != Role::Read);
        // Whether a reduction can list a name is known only now.
        let reduced = group.iter_mut().filter(|it| it.is_private());
        let prefers_reduction = reduced.map(|it| it.role = Role::Read).count() > 0;
        let first = &group[0];
        let name = first.owner.clone().unwrap_or(first.names[0].clone());
        let is_alone = group.iter().all(|it| it.slot > 0 && it.names.len() == 1);
        let variable = &self.variables[self.slots[first.slot].variable];
        if !is_alone || !name.is_variable || variable.is_declare_target || variable.name.is_constant
        {
            return Sharing::Mapped;
        }
        let copies_deeply = self.syntax.rules().copies_deeply;
        let is_copied = |it: &Access| {
            self.slots[it.slot].part.as_ref().is_none_or(|it| self.comes_along(it, false))
        };
        let holds_data = name.holding == Holding::Direct
            || copies_deeply && name.holding == Holding::Allocatable;
        let (is_openmp, has_copies) = (self.standard().is_openmp(), !launch.has("kernels"));
        let may_copy =
            has_copies && holds_data && (first.owner.is_none() || group.iter().all(is_copied));
        let is_scalar = name.ty == Type::Integer && name.layout.is_none() && holds_data;
        let may_write = may_write && !name.is_constant;
        let may_reduce = name.ty == Type::Integer
            && name.is_contiguous()
            && (holds_data || self.syntax.rules().points_anywhere);
        let may_reduce = may_reduce && may_write && !launch.is_orphaned;
        let keeps = |roles: &[Role]| group.iter().all(|it| roles.contains(&it.role));
        // In C, a global that any device function uses is as if it were `declare target`.
        let may_be_on_device = name.is_global && self.syntax.rules().points_anywhere;
        let is_implicit = is_scalar && name.implicit == Implicit::Detached && !may_be_on_device;
        // OpenACC's `data` constructs speak for the regions inside them.
        let is_implicit = is_implicit && has_copies && (is_openmp || !variable.is_present);
        let has_own_copies = may_write && launch.has_a_copy_for_each_lane();
        let reduced = Role::Reduced(self.random.pick(&["+", "+", "max"]));
        let is_implicit_as_it_is = is_implicit
            && (keeps(&[Role::Read, Role::Free]) || is_openmp && keeps(&[Role::Ticket]));
        let (sharing, role) = self.random.among(&[
            (true, (Sharing::Mapped, None)),
            (true, (Sharing::Mapped, None)),
            (!is_scalar, (Sharing::Mapped, None)),
            (may_reduce, (Sharing::Mapped, Some(reduced))),
            (may_reduce && prefers_reduction, (Sharing::Mapped, Some(reduced))),
            (is_scalar && has_own_copies && is_openmp, (Sharing::Mapped, Some(Role::Last))),
            (is_implicit_as_it_is, (Sharing::Implicit, None)),
            (is_implicit_as_it_is, (Sharing::Implicit, None)),
            (is_implicit && has_own_copies, (Sharing::Implicit, Some(Role::Scratch))),
            (may_copy && keeps(&[Role::Read, Role::Free]), (Sharing::Explicit, None)),
            (may_copy && has_own_copies, (Sharing::Explicit, Some(Role::Scratch))),
        ]);
        group.iter_mut().for_each(|it| it.role = role.unwrap_or(it.role));
        launch.maps_scalars &= sharing != Sharing::Implicit;
        sharing
    }

    /// A device procedure sees a global, and never a private copy of it.
    fn hide_globals(group: &mut [Access], sharing: Sharing) {
        for access in group {
            let is_seen = sharing == Sharing::Mapped && !access.is_private();
            access.names.iter_mut().chain(&mut access.owner).for_each(|it| it.is_global &= is_seen);
        }
    }
}
