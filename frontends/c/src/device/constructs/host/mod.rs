//! The directives of host code, and what they ask of the whole file.

pub mod declarative;
pub mod declared_data;
pub mod device_addresses;
pub mod exports;
pub mod implicit_maps;
pub mod instances;
pub mod regions;
