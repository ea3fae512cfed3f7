//! Name and type resolution, from source text to the IR.

mod constants;
mod directives;
mod dispatch;
mod expressions;
mod layout;
mod names;
mod openacc;
mod outline;
mod procedures;
mod statements;
mod support;
