//! What the model says of arrays that could stay on a device from one construct to the next.

use super::VariableId;

/// What a variable's storage is like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// It holds no array, and is taken to be no part of one.
    Scalar,
    /// An array of numbers that has no gaps.
    Compact,
    /// One that may have gaps, so that a callee that wants none may get a copy.
    Strided,
    /// This is the unsafe answer.
    #[default]
    Other,
}

/// How a routine's host code names an array, at every one of its points.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Array {
    /// In C, an expression for its address.
    pub name: String,
    /// The module from which the name must be taken, if the routine does not have it.
    pub module: Option<String>,
    /// Without a size, it stands for the list items whose base is its address.
    pub has_size: bool,
    /// It has no name, and stands for any list item of more than this many bytes.
    pub larger_than: Option<u64>,
    pub is_optional: bool,
    pub is_allocatable: bool,
}

/// The variables that the next operation maps or moves, as wholes or in parts. The host evaluates
/// their subscripts in earlier steps, and does nothing else with them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub purpose: Purpose,
    pub variables: Vec<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Compute,
    /// They stay mapped until the matching [`super::Event::End`].
    Region,
    Enter,
    Exit,
    Update,
}
