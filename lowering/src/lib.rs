//! Decides how each device construct maps its data and runs.

pub mod arrays;
pub mod data;
