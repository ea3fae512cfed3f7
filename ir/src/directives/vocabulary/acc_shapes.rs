//! The shapes of OpenACC's arguments.

use super::shape::Form::Keywords;
use super::shape::Parentheses::{Never, Required};
use super::shape::*;
use super::{ClauseKind, Keyword as K};

const STAR: Form = Keywords(&[K::Star]);

pub const READ_PARTS: &[Shape] = &[PARTS.before(&[Keywords(&[K::Readonly])])];
pub const ZEROED_PARTS: &[Shape] = &[PARTS.before(&[Keywords(&[K::Zero])])];
pub const QUEUES: &[Shape] = &[VALUES];
pub const GANG: &[Shape] = &[VALUES];
pub const WORKER: &[Shape] = &[VALUE];
pub const VECTOR: &[Shape] = &[VALUE];
pub const TILE: &[Shape] = &[list(&[STAR, Form::Value])];
pub const DEVICE_TYPES: &[Shape] = &[list(&[STAR, Form::Name])];
pub const BIND: &[Shape] = &[one(&[Form::Name])];

const REDUCTION: &[Shape] = &[PARTS.requiring(1).before(&[Form::Operator])];
const COLLAPSE: &[Shape] = &[VALUE.before(&[Keywords(&[K::Force])])];
const DEFAULT: &[Shape] = &[one(&[Keywords(&[K::None, K::Present])])];

/// The arguments of a clause that OpenMP has too, where they differ.
pub fn shared(clause: ClauseKind) -> Option<Parentheses> {
    use ClauseKind::*;
    Some(match clause {
        Private | Firstprivate => Required(&[PARTS]),
        Reduction => Required(REDUCTION),
        Collapse => Required(COLLAPSE),
        Default => Required(DEFAULT),
        Read | Write | Update | Capture => Never,
        _ => return None,
    })
}
