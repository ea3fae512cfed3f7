pub mod addresses;
pub mod captures;
pub mod flow;
pub mod pointers;
pub mod uses;
