//! What the frontend makes of C and C++, with GCC as the host compiler.

mod collisions;
mod declarations;
mod errors;
mod models;
mod names;
mod openacc;
mod panics;
mod pieces;
mod pointers;
mod preprocessing;
mod statements;
mod support;
mod templates;
mod text;
mod validation;
