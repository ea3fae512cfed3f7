//! Finds the declarations that device code needs, and no others.

mod entities;
pub mod introspection;
pub mod reached;
pub mod types;
pub mod usings;

use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::queries::declarations::Item;
use crate::device::scope::Scope;

pub use reached::Reached;

/// Adapts an item that has just been reached, which reaches more. It fails if the device cannot
/// have that item.
pub trait CheckItem: FnMut(&mut Reached, &Item) -> Outcome<()> {}

impl<T: FnMut(&mut Reached, &Item) -> Outcome<()>> CheckItem for T {}

/// Follows types and entities from the code of one scope.
pub struct Reach<'a, Check> {
    pub tree: &'a Tree<'a>,
    pub scope: &'a Scope,
    pub reached: &'a mut Reached,
    pub check_item: Check,
}
