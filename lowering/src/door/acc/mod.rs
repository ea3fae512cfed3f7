//! OpenACC's side of the door.

pub mod compute;
mod implicit;
mod implied;
mod items;
mod league;
mod levels;
mod nests;
pub mod offload;
mod results;
mod temporaries;
mod work;
