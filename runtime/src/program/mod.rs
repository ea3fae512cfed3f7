//! The program's device code, and the devices that can run it.

pub mod commons;
pub mod image;
pub mod registry;
mod symbols;
pub mod targets;
