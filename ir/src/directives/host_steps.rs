//! A directive of host code, in the model of the host's flow.

use std::ops::Range;

use super::{Directive, Leaf, Operation};
use crate::host_flow::{Event, Listing, Purpose, Revelation, Step, VariableId};

impl<E> Directive<E> {
    /// The step that names the variables of a device construct's clauses that [`super::ClauseKind::lists`]
    /// them. It precedes the construct's own.
    pub fn listing(&self, variables: Vec<VariableId>) -> Step {
        let purpose = match self.operation() {
            Some(Operation::Data) => Purpose::Region,
            Some(Operation::Enter) => Purpose::Enter,
            Some(Operation::Exit) => Purpose::Exit,
            Some(Operation::Update) => Purpose::Update,
            _ => Purpose::Compute,
        };
        Event::Lists(Listing { purpose, variables }).into()
    }

    /// The steps of its construct, after its clauses have been evaluated. `regions` is empty unless
    /// it is a device construct that the unit has.
    pub fn host_steps(&self, regions: Range<usize>, body: Vec<Step>) -> Vec<Step> {
        self.steps(!regions.is_empty(), regions, body)
    }

    /// The same in a borrowed routine, whose device constructs its own file translates.
    pub fn borrowed_steps(&self, body: Vec<Step>) -> Vec<Step> {
        self.steps(self.is_device_construct(), 0..0, body)
    }

    fn steps(&self, is_translated: bool, regions: Range<usize>, mut body: Vec<Step>) -> Vec<Step> {
        use Leaf::{AccAtomic, AccCache, AccLoop, Parallel, Simd, Task, Taskloop, Teams};
        let operation = |code| Event::Operation { regions: regions.clone(), code }.into();
        let synchronises = || Event::Reveals(Revelation::Synchronisation).into();
        // A construct may work on copies, so what it sets it only perhaps sets.
        match self.leaves[..] {
            [first, ..] if is_translated && first.computes() => vec![operation(body)],
            [only] if is_translated && only.operation() == Some(Operation::Data) => {
                body.insert(0, operation(Vec::new()));
                body.push(Event::End { regions }.into());
                body
            }
            _ if is_translated => vec![operation(Vec::new())],
            _ if self.is_device_construct() => vec![Step::unknown_call(), Step::perhaps(body)],
            [Simd | AccLoop | AccAtomic | AccCache] => vec![Step::perhaps(body)],
            _ if body.is_empty() => vec![synchronises()],
            _ if [Parallel, Teams, Task, Taskloop].iter().any(|it| self.has_leaf(*it)) => {
                vec![synchronises(), Event::Concurrent(body).into(), synchronises()]
            }
            _ => vec![synchronises(), Step::perhaps(body), synchronises()],
        }
    }
}
