//! Fortran's rules for types and constants, stated on the IR. Nothing here knows about scopes.

pub(crate) mod atomic;
pub(crate) mod fold;
pub(crate) mod ieee;
pub(crate) mod intrinsics;
pub(crate) mod layout;
pub(crate) mod library;
pub(crate) mod operators;
pub(crate) mod template;
pub(crate) mod types;
