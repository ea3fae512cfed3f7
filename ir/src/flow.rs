//! The order in which code reads and sets its variables.

use std::convert::Infallible;

use crate::SymbolId;

/// A step of some code. Device code has steps for its scalars. Host code has variables of its own,
/// and [more that it can do](crate::host_flow::Event).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow<Variable = SymbolId, Event = Infallible> {
    Reads(Variable),
    /// All of it gets a new value.
    Sets(Variable),
    /// A procedure or a pointer gets it, and may do either.
    Hands(Variable),
    Either(Vec<Self>, Vec<Self>),
    /// Any number of times, or not at all.
    Repeat(Vec<Self>),
    /// To a place that is not said: a label, or the end of a loop's body.
    Jump,
    Label,
    Event(Event),
}
