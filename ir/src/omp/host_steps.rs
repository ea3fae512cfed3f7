//! A directive of host code, in the model of the host's flow.

use std::ops::Range;

use super::{Directive, Leaf};
use crate::host_flow::{Event, Revelation, Step};

impl<E> Directive<E> {
    /// The steps of its construct, after its clauses have been evaluated. `regions` is empty unless
    /// it is a device construct that the unit has.
    pub fn host_steps(&self, regions: Range<usize>, mut body: Vec<Step>) -> Vec<Step> {
        use Leaf::{Parallel, Simd, Target, TargetData, Task, Taskloop, Teams};
        let operation = |code| Event::Operation { regions: regions.clone(), code }.into();
        let synchronises = || Event::Reveals(Revelation::Synchronisation).into();
        // A construct may work on copies, so what it sets it only perhaps sets.
        match self.leaves[..] {
            [Target, ..] if !regions.is_empty() => vec![operation(body)],
            [TargetData] if !regions.is_empty() => {
                body.insert(0, operation(Vec::new()));
                body.push(Event::End { regions }.into());
                body
            }
            _ if !regions.is_empty() => vec![operation(Vec::new())],
            _ if self.is_device_construct() => vec![Step::unknown_call(), Step::perhaps(body)],
            [Simd] => vec![Step::perhaps(body)],
            _ if body.is_empty() => vec![synchronises()],
            _ if [Parallel, Teams, Task, Taskloop].iter().any(|it| self.has_leaf(*it)) => {
                vec![synchronises(), Event::Concurrent(body).into(), synchronises()]
            }
            _ => vec![synchronises(), Step::perhaps(body), synchronises()],
        }
    }
}
