pub mod entities;
pub mod introspection;
