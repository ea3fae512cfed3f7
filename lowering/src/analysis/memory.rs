//! What each name may stand for while one kernel runs, and what the kernel reads and writes.
//!
//! The order of statements is ignored, and a procedure's dummy stands for all its actual arguments.
//! What is not followed is [`Place::Unknown`], which overlaps all that an address may lead to.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::plan::Writers;
use rex_ir::{Indirection, ProcedureId, Storage, SymbolId, Type, Unit, Work};

use super::Analysis;
use super::facts::{Action, Fact, Path, Root};
use super::place::{Owner, Place, Resident};
use super::walk::Walk;

type Places = BTreeSet<Place>;

/// Whether two places share storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Apart,
    /// They are apart if the launch finds the data of these two variables so.
    ApartIfChecked([SymbolId; 2]),
    Possible,
}

/// The pairs of variables whose data the launch has to find apart.
pub type Checks = BTreeSet<[SymbolId; 2]>;

/// What some of a kernel's code does to storage, with the procedures that it calls.
#[derive(Default)]
pub struct Touched {
    pub read: Places,
    pub written: Places,
    pub all: Places,
}

pub struct Memory<'a> {
    unit: &'a Unit,
    /// The host's variables that the region names, and whether it has its own copy of each.
    captures: BTreeMap<SymbolId, bool>,
    /// What dummies, associate names and Fortran's pointers stand for.
    names: BTreeMap<SymbolId, Places>,
    /// What the addresses in a variable lead to, beside what they did at the launch.
    targets: BTreeMap<SymbolId, Places>,
    /// The variables whose addresses go where they are not followed.
    lost: BTreeSet<SymbolId>,
    /// The variables that have a private copy in some scope.
    copied: BTreeSet<SymbolId>,
    /// The kernel may change a pointer or a descriptor in device memory.
    repoints: bool,
    accesses: BTreeMap<Action, Places>,
    /// The same for what is written, by the way that the code names it.
    stores: BTreeMap<Path, Places>,
    pub calls: BTreeSet<ProcedureId>,
}

impl<'a> Memory<'a> {
    /// `is_copied` says which of the host's variables are firstprivate.
    pub fn of(work: &Work, is_copied: impl Fn(SymbolId) -> bool, analysis: &Analysis<'a>) -> Self {
        let (uses, own) = Walk::recording(analysis, |walk| walk.region(work));
        let called = uses.calls.iter().flat_map(|callee| &analysis.facts[callee.index()]);
        let facts: Vec<&Fact> = own.iter().chain(called).collect();
        let bound = facts.iter().filter_map(|fact| match fact {
            Fact::Bind(name, _) => Some((*name, Places::new())),
            _ => None,
        });
        let mut memory = Self {
            unit: analysis.unit,
            captures: uses.variables.keys().map(|&id| (id, is_copied(id))).collect(),
            names: bound.collect(),
            targets: BTreeMap::new(),
            lost: BTreeSet::new(),
            copied: BTreeSet::new(),
            repoints: false,
            accesses: BTreeMap::new(),
            stores: BTreeMap::new(),
            calls: uses.calls,
        };
        // The sets only grow, and there are only so many places.
        while facts.iter().fold(false, |grew, fact| memory.follow(fact) | grew) {}
        let drops_const = facts.contains(&&Fact::DropsConst);
        let by_cast = |action| if drops_const { action } else { Action::Read };
        for fact in facts {
            match fact {
                Fact::Access(path, Action::WriteByCast) => {
                    memory.access(path, by_cast(Action::Repoint))
                }
                Fact::Access(path, Action::WriteDataByCast) => {
                    memory.access(path, by_cast(Action::Write))
                }
                Fact::Access(path, action) => memory.access(path, *action),
                Fact::Copied(id) => memory.copied.extend([id]),
                Fact::Bind(..) | Fact::Share { .. } | Fact::DropsConst => {}
            }
        }
        memory
    }

    /// Says whether the fact taught anything new.
    fn follow(&mut self, fact: &Fact) -> bool {
        let grow = |known: &mut Places, more: &Places| {
            let before = known.len();
            known.extend(more.iter().cloned());
            known.len() != before
        };
        match fact {
            Fact::Access(..) | Fact::Copied(_) | Fact::DropsConst => false,
            Fact::Bind(name, path) => {
                let places = self.places(path);
                grow(self.names.entry(*name).or_default(), &places)
            }
            Fact::Share { addresses, holders } => {
                let places: Places = addresses.iter().flat_map(|it| self.places(it)).collect();
                let holders: Places = holders.iter().flat_map(|it| self.places(it)).collect();
                let mut grew = false;
                for holder in holders {
                    match holder {
                        Place::Local(Some(id)) => {
                            grew |= grow(self.targets.entry(id).or_default(), &places);
                        }
                        _ => self.lost.extend(places.iter().filter_map(variable)),
                    }
                }
                grew
            }
        }
    }

    fn access(&mut self, path: &Path, mut action: Action) {
        let mut places = self.places(path);
        if action == Action::Repoint {
            self.repoints |= places.iter().any(|place| !matches!(place, Place::Local(_)));
            places.extend(components(&places));
            action = Action::Write;
        }
        self.repoints |= action != Action::Read && places.contains(&Place::Unknown);
        if matches!(action, Action::Write | Action::Synchronise) {
            self.stores.entry(path.clone()).or_default().extend(places.iter().cloned());
        }
        self.accesses.entry(action).or_default().append(&mut places);
    }

    /// Where a load may lie, whichever scope it stands in. No volatile one lies anywhere certain.
    pub fn places_in_any_scope(&self, path: &Path) -> Places {
        let mut places = self.places(path);
        if let Root::Name(id) = path.root
            && self.copied.contains(&id)
        {
            places.extend(self.places(&Path { root: Root::Copy(id), ..path.clone() }));
        }
        if matches!(path.root, Root::Name(id) | Root::Stored { holder: id, .. } if self.unit[id].attributes.volatile)
        {
            places.insert(Place::Unknown);
        }
        places
    }

    fn places(&self, path: &Path) -> Places {
        let unit = self.unit;
        let start = match path.root {
            Root::Name(id) => self.named(id),
            Root::Copy(id) if unit[id].indirection == Indirection::Pointer => self.named(id),
            Root::Copy(id) => [Place::Local(Some(id))].into(),
            Root::Target { pointer, typed } => {
                let pointee = Resident::pointee(pointer, typed, unit);
                let goes_on = match &unit[pointer].ty {
                    Type::Pointer(target) => unit.holds_addresses(target),
                    _ => true,
                };
                let stored = goes_on.then(|| Resident::stored(Owner::of(pointer, unit), None));
                self.led_to(pointer, pointee.into_iter().chain(stored))
            }
            Root::Stored { holder, restricted } => {
                self.led_to(holder, [Resident::stored(Owner::of(holder, unit), restricted)])
            }
            Root::Temporary => [Place::Local(None)].into(),
            Root::Nothing => Places::new(),
            Root::Unknown => [Place::Unknown].into(),
        };
        let select = |place: Place| {
            path.fields.iter().fold(place, |place, &(record, index)| {
                unit[record].fields.get(index).map_or(Place::Unknown, |it| place.field(index, it))
            })
        };
        start.into_iter().map(select).collect()
    }

    fn comes_from_host(&self, id: SymbolId) -> bool {
        self.captures.contains_key(&id) || matches!(self.unit[id].storage, Storage::Global(_))
    }

    fn named(&self, id: SymbolId) -> Places {
        let symbol = &self.unit[id];
        let is_pointer = symbol.indirection == Indirection::Pointer;
        let is_own = matches!(symbol.storage, Storage::Constant(_))
            || (self.captures.get(&id) == Some(&true) && !is_pointer);
        let mut places = self.names.get(&id).cloned().unwrap_or_default();
        if self.comes_from_host(id) && !is_own {
            places.insert(Place::Resident(Resident::variable(id, self.unit)));
        } else if is_own || !(is_pointer || self.names.contains_key(&id)) {
            places.insert(Place::Local(Some(id)));
        }
        // A reference is bound as a pointer is.
        if !symbol.attributes.distinct && !self.comes_from_host(id) {
            places.extend(self.targets.get(&id).into_iter().flatten().cloned());
        }
        places
    }

    fn led_to(&self, id: SymbolId, at_launch: impl IntoIterator<Item = Resident>) -> Places {
        let at_launch = at_launch.into_iter().filter(|_| self.comes_from_host(id));
        let later = self.targets.get(&id).into_iter().flatten().cloned();
        at_launch.map(Place::Resident).chain(later).collect()
    }

    fn accessed<'s>(&'s self, actions: &'s [Action]) -> impl Iterator<Item = &'s Place> {
        actions.iter().filter_map(|action| self.accesses.get(action)).flatten()
    }

    /// Whether the launch says nothing of where a place lies.
    fn is_adrift(&self, place: &Place) -> bool {
        match place {
            Place::Local(_) => false,
            Place::Resident(place) => self.repoints && place.is_behind_address(),
            Place::Unknown => true,
        }
    }

    fn is_exposed(&self, place: &Place) -> bool {
        let is_lost = |id| self.lost.contains(&id) || self.unit[id].attributes.target;
        variable(place).is_some_and(is_lost)
            || match place {
                Place::Local(_) => false,
                Place::Resident(place) => place.is_exposed(),
                Place::Unknown => true,
            }
    }

    fn may_overlap(&self, one: &Place, other: &Place) -> bool {
        let may_drift_to = |from, to| self.is_adrift(from) && self.is_exposed(to);
        may_drift_to(one, other)
            || may_drift_to(other, one)
            || match (one, other) {
                (Place::Local(one), Place::Local(other)) => one.is_some() && one == other,
                (Place::Resident(one), Place::Resident(other)) => one.may_overlap(other),
                _ => false,
            }
    }

    /// The variable whose kernel parameter leads straight to a place.
    fn parameter_of(&self, place: &Place) -> Option<SymbolId> {
        let Place::Resident(place) = place else { return None };
        // The launch has the value of a pointer only if the region has a copy of it.
        let is_passed = |&(id, points): &(SymbolId, bool)| {
            self.captures.get(&id).is_some_and(|&is_copied| is_copied || !points)
        };
        place.direct_capture().filter(is_passed).map(|(id, _)| id)
    }

    pub fn overlap(&self, one: &Place, other: &Place) -> Overlap {
        match (self.parameter_of(one), self.parameter_of(other)) {
            _ if !self.may_overlap(one, other) => Overlap::Apart,
            (Some(one), Some(other)) if one != other => {
                Overlap::ApartIfChecked([one.min(other), one.max(other)])
            }
            _ => Overlap::Possible,
        }
    }

    /// What keeps a place apart from all of some others, if anything can.
    fn checks<'p>(&self, place: &Place, others: impl Iterator<Item = &'p Place>) -> Option<Checks> {
        let mut checks = Checks::new();
        for other in others {
            match self.overlap(other, place) {
                Overlap::Apart => {}
                Overlap::ApartIfChecked(pair) => checks.extend([pair]),
                Overlap::Possible => return None,
            }
        }
        Some(checks)
    }

    /// Leaves out the kernel's other variables, of which long code has many, if a place cannot be one.
    fn rivals<'p>(
        &self,
        place: &Place,
        all: &'p Places,
    ) -> impl Iterator<Item = &'p Place> + use<'p> {
        let last = (!self.is_adrift(place)).then_some(Place::Local(Some(SymbolId(u32::MAX))));
        let same = all.get(place).filter(|it| matches!(it, Place::Local(_)));
        all.range(last.unwrap_or(Place::Local(None))..).chain(same)
    }

    /// Whether a store may change a place while a thread can still load it.
    pub fn may_write(&self, place: &Place) -> bool {
        self.unwritten_if(place).is_none_or(|checks| !checks.is_empty())
    }

    /// The checks after which none can.
    pub fn unwritten_if(&self, place: &Place) -> Option<Checks> {
        let written = [Action::Write, Action::Synchronise].map(|it| self.accesses.get(&it));
        let written = written.into_iter().flatten().flat_map(|all| self.rivals(place, all));
        self.checks(place, written).filter(|_| !self.is_adrift(place))
    }

    /// How the code names the stores that may change some storage.
    pub fn stores_to(&self, path: &Path) -> impl Iterator<Item = &Path> {
        let places = self.places_in_any_scope(path);
        let meets = move |store: &Place| places.iter().any(|it| self.may_overlap(store, it));
        self.stores.iter().filter(move |(_, stores)| stores.iter().any(&meets)).map(|it| it.0)
    }

    /// Whether a name stands for a private copy in some scope.
    pub fn has_copies(&self, id: SymbolId) -> bool {
        self.copied.contains(&id)
    }

    /// Whether the kernel may write what the parameter for a variable leads straight to.
    pub fn writes_through(&self, id: SymbolId) -> bool {
        self.accessed(&[Action::Write, Action::Finish, Action::Synchronise])
            .any(|place| self.parameter_of(place) == Some(id))
    }

    pub fn touched(&self, body: &[rex_ir::Stmt], analysis: &Analysis) -> Touched {
        let (uses, own) = Walk::recording(analysis, |walk| walk.block(body));
        let called = uses.calls.iter().flat_map(|callee| &analysis.facts[callee.index()]);
        let mut touched = Touched::default();
        for fact in own.iter().chain(called) {
            let Fact::Access(path, action) = fact else { continue };
            let places = self.places_in_any_scope(path);
            touched.all.extend(places.iter().cloned());
            let kind =
                if *action == Action::Read { &mut touched.read } else { &mut touched.written };
            kind.extend(places);
        }
        touched
    }

    /// What keeps some places apart from some others, if anything can.
    pub fn apart_if(&self, some: &Places, others: &Places) -> Option<Checks> {
        let each = some.iter().map(|place| self.checks(place, others.iter()));
        Some(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Whether every pointer and descriptor in device memory keeps its value.
    pub fn keeps_addresses(&self) -> bool {
        !self.repoints
    }

    /// Who may write a variable's data, with that of its components.
    pub fn writers(&self, id: SymbolId) -> Writers {
        let (owner, mut places) = (Owner::of(id, self.unit), self.named(id));
        if self.unit.holds_addresses(&self.unit[id].ty) {
            places.extend(components(&places));
        }
        let writer = |written: &Place| match written {
            Place::Resident(written) if written.owner == owner => Writers::Anyone,
            _ if !places.iter().any(|place| self.may_overlap(written, place)) => Writers::Nobody,
            Place::Resident(_) if !self.is_adrift(written) => Writers::OtherNames,
            _ => Writers::Anyone,
        };
        let written = self.accessed(&[Action::Write, Action::Finish, Action::Synchronise]);
        written.map(writer).max().unwrap_or(Writers::Nobody)
    }

    /// Whether the kernel may reach any of this storage other than by its own name.
    pub fn has_other_names(&self, place: &Place) -> bool {
        self.exclusive_if(place).is_none_or(|checks| !checks.is_empty())
    }

    /// The checks after which it cannot.
    pub fn exclusive_if(&self, place: &Place) -> Option<Checks> {
        let is_other = |accessed: &&Place| match (accessed, place) {
            (Place::Resident(accessed), Place::Resident(place)) => !accessed.shares_name(place),
            _ => *accessed != place,
        };
        self.checks(
            place,
            self.accesses.values().flat_map(|all| self.rivals(place, all)).filter(is_other),
        )
    }

    /// The storage whose address a kernel gets for a variable. With `follows`, the variable is
    /// that address.
    pub fn passed(&self, id: SymbolId, follows: bool) -> Place {
        let is_pointer = self.unit[id].indirection == Indirection::Pointer;
        match Resident::pointee(id, false, self.unit).filter(|_| follows) {
            Some(pointee) => Place::Resident(pointee),
            None if self.captures.get(&id) == Some(&true) && !is_pointer => Place::Local(Some(id)),
            None => Place::Resident(Resident::variable(id, self.unit)),
        }
    }

    /// Whether `atomic`, `critical` or a lock may work on a variable or on a copy of it.
    /// Those in other files count only `with_unseen`.
    pub fn may_synchronise_on(&self, id: SymbolId, with_unseen: bool) -> bool {
        let own = Place::Local(Some(id));
        let unseen = self.accessed(&[Action::SynchroniseUnseen]).filter(|_| with_unseen);
        (self.accessed(&[Action::Synchronise]).chain(unseen))
            .any(|it| variable(it) == Some(id) || self.may_overlap(it, &own))
    }

    /// Whether a variable's address may outlast the statement that takes it.
    pub fn may_keep_address(&self, id: SymbolId) -> bool {
        let is_kept = |(holder, places): (&SymbolId, &Places)| {
            !matches!(self.unit[*holder].storage, Storage::Argument(_))
                && places.iter().any(|place| variable(place) == Some(id))
        };
        self.lost.contains(&id) || self.names.iter().chain(&self.targets).any(is_kept)
    }
}

/// The variable whose own storage a place lies in.
fn variable(place: &Place) -> Option<SymbolId> {
    match place {
        Place::Local(id) => *id,
        Place::Resident(place) => place.own_variable(),
        Place::Unknown => None,
    }
}

fn components(places: &Places) -> Vec<Place> {
    let resident = |place: &Place| match place {
        Place::Resident(place) => Some(Place::Resident(place.components())),
        _ => None,
    };
    places.iter().filter_map(resident).collect()
}
