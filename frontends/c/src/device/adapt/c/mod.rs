pub mod bit_fields;
pub mod braces;
pub mod literals;
pub mod local_tags;
pub mod rewrite;
pub mod vla_storage;
pub mod vla_subscripts;
