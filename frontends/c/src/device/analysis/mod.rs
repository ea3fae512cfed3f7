//! What code does to variables, addresses and loops. It builds nothing.

pub mod addresses;
pub mod captures;
pub mod flow;
pub mod loop_forms;
pub mod pointers;
pub mod uses;
