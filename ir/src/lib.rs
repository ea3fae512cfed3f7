//! What rex's phases hand to each other.
//!
//! A frontend turns one input file into a [`Unit`]: its device constructs, and the types,
//! variables and procedures that their code needs. Host code is pointed at by [`Span`]s, and
//! has only a coarse model, [`host_flow`]. Lowering turns a unit into a [`plan::Plan`], and backends
//! print it.
//!
//! Code comes in two forms, which mix freely in one tree:
//!
//! - a **typed tree**, whose every conversion is explicit, for languages that CUDA does not
//!   share (Fortran);
//! - a [`Fragment`] of the user's own text that CUDA already understands, with a summary of
//!   what it reads, writes and calls (C and C++). It is made of [`Pieces`], which know the tokens
//!   that they stand for. Where it can, it also has a [`Model`] of what it does to each element.
//!
//! Lowering treats both alike through [`visit`], and never asks which language a unit is in.
//!
//! A directive with its code is a [`Construct`] in a unit, [`Work`] within lowering, and
//! [`plan::Step`]s in a plan.

pub mod allocation;
pub mod directives;
pub mod edit;
pub mod host_flow;
pub mod plan;
pub mod print;
pub mod update;
pub mod visit;

mod designator;
mod diagnostic;
mod dispatch;
mod expr;
mod flow;
mod guard;
mod host_text;
mod intrinsic;
mod located;
mod pieces;
mod source;
mod spell;
mod stmt;
mod symbol;
mod types;
mod unit;
mod warning;
mod work;

pub use diagnostic::*;
pub use dispatch::*;
pub use expr::*;
pub use flow::Flow;
pub use guard::guard;
pub use host_text::*;
pub use intrinsic::*;
pub use located::*;
pub use pieces::*;
pub use source::*;
pub use stmt::*;
pub use symbol::*;
pub use types::*;
pub use unit::*;
pub use warning::Warning;
pub use work::*;
