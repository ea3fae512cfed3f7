//! The IR in words, for people: `rex dump` and the reports.

mod transfer;

pub use transfer::{Moved, moved};
