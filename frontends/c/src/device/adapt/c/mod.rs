//! Edits for what C and its extensions have, and CUDA lacks or reads otherwise.

mod bit_fields;
mod braces;
mod literals;
mod local_tags;
pub mod rewrite;
pub mod vla_storage;
pub mod vla_subscripts;
