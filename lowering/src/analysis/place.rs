//! Sets of storage, as exact as the proofs need: components are told apart, and elements are not.

use rex_ir::{Field, GlobalId, Indirection, Storage, SymbolId, Type, Unit};

/// Recursive types make paths of any length.
const MOST_FIELDS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// Made for the kernel or by it: a variable of its own, a private copy, or a temporary.
    Local(Option<SymbolId>),
    /// In device memory that was there before the launch.
    Resident(Resident),
    Unknown,
}

/// The variable from which the kernel finds some storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Capture(SymbolId),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    /// It is the owner's own data, or that of an allocatable component.
    Own,
    /// The owner is an address, and points to it.
    Pointee,
    /// Another pointer, which is stored in memory, points to it.
    Stored,
    /// That pointer is this `restrict` field.
    Restricted(usize),
}

/// Which other names the languages let reach some storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exposure {
    None,
    /// Plain pointers, but no whole variable and no `restrict` pointer.
    Pointers,
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resident {
    pub owner: Owner,
    route: Route,
    exposure: Exposure,
    fields: Vec<usize>,
    /// It lies outside its owner's own storage, in an allocatable component.
    detached: bool,
    /// The name of the allocatable component or global whose data it is part of, if that is known.
    /// Data belongs to only one of these, however it is reached.
    allocation: Option<String>,
    /// It is a record or an address, or lies in a record, as opposed to an array of numbers.
    in_record: bool,
    /// For a scalar variable, or a pointer's target that is accessed as such: its kind of number.
    number: Option<Number>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Number {
    Integer(u8),
    Real(u8),
}

impl Number {
    /// Bytes may be those of any object.
    fn of(ty: &Type) -> Option<Self> {
        match *ty {
            Type::Integer { bytes: bytes @ 2.., .. } => Some(Self::Integer(bytes)),
            Type::Real { bytes } | Type::Complex { bytes } => Some(Self::Real(bytes)),
            _ => None,
        }
    }
}

fn is_record(ty: &Type) -> bool {
    matches!(ty.element(), Type::Record(_) | Type::Pointer(_))
}

impl Owner {
    pub fn of(id: SymbolId, unit: &Unit) -> Self {
        match unit[id].storage {
            Storage::Global(global) => Self::Global(global),
            _ => Self::Capture(id),
        }
    }
}

impl Place {
    /// The data of a field of the records here.
    pub fn field(self, index: usize, field: &Field) -> Self {
        match (self, field.indirection) {
            (local @ Place::Local(_), Indirection::Direct) => local,
            // A private copy has allocatable components of its own.
            (local @ Place::Local(Some(_)), Indirection::Allocatable) => local,
            // Otherwise a local record may be a copy of any other.
            (Place::Local(_) | Place::Unknown, _) => Place::Unknown,
            (Place::Resident(place), Indirection::Pointer) => Place::Resident(Resident {
                in_record: is_record(&field.ty),
                ..Resident::stored(place.owner, None)
            }),
            (Place::Resident(place), _) if place.fields.len() == MOST_FIELDS => Place::Unknown,
            (Place::Resident(mut place), indirection) => {
                place.fields.push(index);
                if indirection == Indirection::Allocatable {
                    place.allocation = Some(field.name.to_ascii_lowercase());
                    (place.detached, place.in_record) = (true, is_record(&field.ty));
                }
                Place::Resident(place)
            }
        }
    }
}

impl Resident {
    /// The data of a variable of the host, or of a global.
    pub fn variable(id: SymbolId, unit: &Unit) -> Self {
        let symbol = &unit[id];
        let exposure = match symbol.attributes {
            it if it.unaliased && !matches!(symbol.ty, Type::Pointer(_)) => Exposure::None,
            it if it.distinct => Exposure::Pointers,
            _ => Exposure::Any,
        };
        let allocation = match (&symbol.storage, symbol.indirection) {
            (Storage::Global(global), Indirection::Allocatable) => {
                Some(unit[*global].device_name.clone())
            }
            _ => symbol.component.clone(),
        };
        Self {
            route: Route::Own,
            exposure,
            allocation,
            in_record: is_record(&symbol.ty),
            number: Number::of(&symbol.ty),
            ..Self::stored(Owner::of(id, unit), None)
        }
    }

    /// What such a variable points to, if it is an address.
    pub fn pointee(id: SymbolId, typed: bool, unit: &Unit) -> Option<Self> {
        let Type::Pointer(target) = &unit[id].ty else { return None };
        let exposure = match unit[id].attributes {
            it if it.unaliased => Exposure::None,
            it if it.restrict => Exposure::Pointers,
            _ => Exposure::Any,
        };
        Some(Self {
            route: Route::Pointee,
            exposure,
            in_record: is_record(target),
            number: Number::of(target.element()).filter(|_| typed),
            ..Self::stored(Owner::of(id, unit), None)
        })
    }

    /// What a pointer that is stored in memory points to.
    pub fn stored(owner: Owner, restricted: Option<usize>) -> Self {
        Self {
            owner,
            route: restricted.map_or(Route::Stored, Route::Restricted),
            exposure: if restricted.is_some() { Exposure::Pointers } else { Exposure::Any },
            fields: Vec::new(),
            detached: false,
            allocation: None,
            in_record: false,
            number: None,
        }
    }

    /// The data of all allocatable components of the records here.
    pub fn components(&self) -> Self {
        Self { detached: true, allocation: None, in_record: false, ..self.clone() }
    }

    /// Whether the kernel finds it by an address that it loads from memory.
    pub fn is_behind_address(&self) -> bool {
        self.detached || matches!(self.route, Route::Stored | Route::Restricted(_))
    }

    /// The variable of the host whose own storage holds it.
    pub fn own_variable(&self) -> Option<SymbolId> {
        match self.owner {
            Owner::Capture(id) if self.route == Route::Own && !self.detached => Some(id),
            _ => None,
        }
    }

    /// The variable of the host that it lies in or that points to it, and whether that points.
    pub fn direct_capture(&self) -> Option<(SymbolId, bool)> {
        match self.owner {
            Owner::Capture(id) if !self.is_behind_address() => {
                Some((id, self.route == Route::Pointee))
            }
            _ => None,
        }
    }

    /// Whether an address from outside the kernel may lead to it.
    pub fn is_exposed(&self) -> bool {
        self.exposure != Exposure::None || self.detached || matches!(self.owner, Owner::Global(_))
    }

    /// Whether both are reached through one name, with no pointer between them.
    pub fn shares_name(&self, other: &Resident) -> bool {
        (self.owner, self.route) == (other.owner, other.route)
            && matches!(self.route, Route::Own | Route::Pointee)
    }

    pub fn may_overlap(&self, other: &Resident) -> bool {
        if self.excludes(other) || other.excludes(self) {
            return false;
        }
        if self.shares_name(other) {
            return self.detached == other.detached
                && self.fields.iter().zip(&other.fields).all(|(ours, theirs)| ours == theirs);
        }
        let may_meet = match (self.exposure, other.exposure) {
            (Exposure::None, _) | (_, Exposure::None) => false,
            (Exposure::Pointers, Exposure::Pointers) => {
                matches!(self.route, Route::Restricted(_)) && self.route == other.route
            }
            _ => true,
        };
        // Programs point one component at another, and then leave `target` off their dummies.
        let points_into = |a: &Resident, b: &Resident| a.route == Route::Stored && b.detached;
        may_meet || points_into(self, other) || points_into(other, self)
    }

    /// Whether what is known of the two allocations and types keeps them apart.
    fn excludes(&self, other: &Resident) -> bool {
        let differs = |ours: &Option<String>| ours.is_some() && *ours != self.allocation;
        let is_numbers = !self.in_record
            && (self.allocation.is_some() || matches!(self.route, Route::Restricted(_)));
        let has_other_type = (self.route, other.route) == (Route::Own, Route::Pointee)
            && self.number.zip(other.number).is_some_and(|(ours, theirs)| ours != theirs);
        (self.allocation.is_some() && differs(&other.allocation))
            || (is_numbers && other.in_record)
            || has_other_type
    }
}
