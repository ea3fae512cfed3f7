//! OpenACC's side of the door.

mod device_types;
mod implicit;
mod items;
pub mod offload;
