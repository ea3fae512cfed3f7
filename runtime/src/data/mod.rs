//! From a construct's list items to the entries that an engine maps.

pub mod components;
pub mod descriptor;
pub mod device_addresses;
pub mod entries;
pub mod implicit;
pub mod loans;
pub mod notes;
pub mod picks;
pub mod private;
pub mod routes;
pub mod settled;
pub mod storage;
