//! The shapes of OpenACC's arguments.

use super::shape::Form::{Keywords, Labelled, Value};
use super::shape::Parentheses::{Never, Required};
use super::shape::*;
use super::{ClauseKind, Keyword as K};

const STAR: Form = Keywords(&[K::Star]);

pub const READ_PARTS: &[Shape] = &[PARTS.before(&[Keywords(&[K::Readonly])])];
pub const ZEROED_PARTS: &[Shape] = &[PARTS.before(&[Keywords(&[K::Zero])])];
/// The parser drops the `queues:`, which says nothing.
pub const QUEUES: &[Shape] =
    &[list(&[Labelled(K::Queues, &[Value]), Value]).before(&[Labelled(K::Devnum, &[Value])])];
pub const GANG: &[Shape] = &[list(&[
    Labelled(K::Num, &[Value]),
    Labelled(K::Dim, &[Value]),
    Labelled(K::Static, &[STAR, Value]),
    Value,
])];
pub const WORKER: &[Shape] = &[one(&[Labelled(K::Num, &[Value]), Value])];
pub const VECTOR: &[Shape] = &[one(&[Labelled(K::Length, &[Value]), Value])];
pub const TILE: &[Shape] = &[list(&[STAR, Value])];
pub const PROCEDURES: &[Shape] = &[list(&[Form::Name])];
pub const DEVICE_TYPES: &[Shape] = &[list(&[STAR, Form::Name])];
pub const BIND: &[Shape] = &[one(&[Form::Name, Form::Text])];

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
