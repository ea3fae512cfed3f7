//! Edits for C++ that leaves its class, template, namespace or lambda.

pub mod access;
pub mod constness;
pub mod container_sizes;
pub mod folded;
pub mod functions;
pub mod host_lambdas;
pub mod implied;
pub mod local_lambdas;
pub mod members;
pub mod names;
pub mod object;
pub mod packs;
pub mod templates;
pub mod uncalled;
pub mod usings;
