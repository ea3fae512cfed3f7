//! Directives in functions that stay text: templates, methods, namespaces and lambdas.

pub mod moved_bodies;
pub mod outlined;
pub mod text_loops;
