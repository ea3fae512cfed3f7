//! Runs real CUBINs on the simulator: it must stop each faulty kernel, and pass its correct twin.

mod launches;
mod memory;
mod profile;
mod races;
mod streams;
mod support;
mod synchronisation;
