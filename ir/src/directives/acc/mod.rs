//! What only OpenACC has: its clauses for one type of device, its restrictions and its rules of
//! nesting. These are no stricter than NVIDIA's compiler where a directive's meaning is plain, as
//! real codes are written for that compiler.

mod device_types;
mod nesting;
mod redundancy;
mod restrictions;

pub(super) use nesting::nesting_error;
pub(super) use restrictions::errors;

use super::{Argument, ClauseKind, Directive, syntax};

/// The clauses that share out a loop's iterations, from the outermost level in.
const LEVELS: [ClauseKind; 3] = [ClauseKind::Gang, ClauseKind::Worker, ClauseKind::Vector];

/// Leaves a directive the clauses that apply to an NVIDIA GPU, without those that others make void.
pub fn settle(directive: &mut Directive<syntax::Expr>) {
    device_types::select(directive);
    redundancy::remove(directive);
}

impl<E> Directive<E> {
    /// What a `routine` directive has device code call instead of its procedure.
    pub fn bound_name(&self) -> Option<&str> {
        match self.clause(ClauseKind::AccBind)?.arguments.main.first()? {
            Argument::Name(name) | Argument::Text(name) => Some(name),
            _ => None,
        }
    }
}
