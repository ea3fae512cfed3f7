//! What threads do together, and the copies that each has.

pub mod bins;
pub mod copies;
pub mod parts;
mod reductions;
pub mod step;
pub mod worksharing;
