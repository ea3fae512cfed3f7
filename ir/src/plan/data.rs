//! The data that a construct maps or moves.

use super::Pick;
use crate::{Expr, GlobalId, SymbolId};

/// One list item. The runtime merges those that turn out to overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    /// A designator, which has sections only in its last subscripts.
    pub item: Expr,
    pub base: Base,
    pub transfer: Transfer,
    /// [`Component`]s follow, so the runtime must know each of its records.
    pub by_record: bool,
    /// The elements of that whole variable to which the kernel keeps. With none, it may reach any.
    pub picks: Vec<Pick>,
}

/// The array or structure that an item is part of.
#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    Object(Expr),
    /// What this pointer points to.
    Pointee(Expr),
}

impl Base {
    pub fn expr(&self) -> &Expr {
        let (Self::Object(expr) | Self::Pointee(expr)) = self;
        expr
    }
}

/// A map type with its modifiers. With none of them, it is `alloc` or `release`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfer {
    pub to: bool,
    pub from: bool,
    pub delete: bool,
    pub always: bool,
    pub close: bool,
    pub present: bool,
    /// It is left alone if it is absent.
    pub if_present: bool,
    /// New device storage for it starts as zeros.
    pub zero: bool,
    /// It is only looked up, for its presence or as a pointer's target.
    pub uncounted: bool,
    /// While its data region lasts, the host's pointer or descriptor leads to its device copy.
    pub lent: bool,
    /// It counts as a region's reference does, though it has none.
    pub structured: bool,
    /// No clause lists the item, so a part of it that is present will do.
    pub implicit: bool,
    /// It shares an allocation with the other members of its base.
    pub member: bool,
    /// The kernel does not write it. This is said of components, and of arrays that are only sent.
    pub unwritten: bool,
    /// It is the target of a pointer that the launch translates, and only other names may write it.
    pub read_through: bool,
    /// It is sent or outlasts its construct, and its allocation may hold pointers or descriptors.
    pub pointers: bool,
    /// It is not mapped, but gives the components of a [`super::Passing::Copied`] variable.
    pub private: bool,
    /// It is mapped only if the launch finds another name for it: an item that holds it, or a
    /// pointer into it.
    pub if_reached: bool,
    /// It is copied back only then, as its own name does not write it.
    pub back_if_reached: bool,
    /// It may be a constant in read-only memory, where nothing is copied back.
    pub back_if_writable: bool,
    /// Threads have copies of it, so the launch then has only one.
    pub alone_if_reached: bool,
}

/// What, on the device, is made to lead to an item.
#[derive(Clone, Debug, PartialEq)]
pub enum Attachment {
    /// The pointer of [`Base::Pointee`].
    Pointer,
    /// The descriptor of an allocatable or pointer component of `owner`.
    Descriptor { owner: Box<Expr>, offset: u64, bytes: u64 },
    /// A device variable that holds an address.
    Link(GlobalId),
    /// A device variable that holds a descriptor.
    GlobalDescriptor(GlobalId),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Component {
    pub name: String,
    /// 1 for a component of the item, 2 for one of the last component at level 1, and so on.
    pub level: usize,
    pub kind: ComponentKind,
    pub offset: u64,
    pub bytes: u64,
    pub rank: usize,
    /// The size of an element, or 0 if only its descriptor knows.
    pub element: u64,
    /// As in [`Transfer`], for its data.
    pub unwritten: bool,
    pub pointers: bool,
    /// Each thread may copy its data to the heap.
    pub copied: bool,
    /// Its descriptor gives the type of its records.
    pub polymorphic: bool,
    /// The kernel chooses by that type.
    pub dispatched: bool,
    /// As in [`Mapping`], for its records.
    pub picks: Vec<Pick>,
}

impl Component {
    /// One that has no data of its own.
    pub fn bytes(name: &str, level: usize, kind: ComponentKind, offset: u64, bytes: u64) -> Self {
        Self { name: name.to_owned(), level, kind, offset, bytes, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ComponentKind {
    /// Records that lie in their owner, and have components to follow.
    #[default]
    Embedded,
    /// Mapped with its owner.
    Allocatable,
    /// An allocatable one that is attached if its data is present, and whose records are followed.
    Resident,
    /// Attached if its target is present.
    Pointer,
    /// A pointer whose target is mapped implicitly, in both directions.
    Target,
    /// A [`crate::Type::Pointer`], attached if its target is present. Unless it is, it is copied back
    /// like any value. The host's bytes of every other kind stay as they are.
    Address,
    /// Not used on the device.
    Kept,
    /// Stands for all the components of a record that is described already, from index `offset` on.
    Again,
    /// The same records again, if their type is the target at index `offset`. What it adds follows.
    Extension,
}

/// An item of `use_device_ptr` or `use_device_addr`.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceView {
    pub symbol: SymbolId,
    /// The part that is mapped, if the clause gives one.
    pub section: Option<Expr>,
    /// The variable is a pointer that gets a new value. Otherwise it names the device's storage.
    pub pointer: bool,
    /// Its name can be declared again in the region, as a pointer to that storage.
    pub is_redeclared: bool,
}
