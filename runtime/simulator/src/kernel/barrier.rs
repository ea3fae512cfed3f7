//! Barriers of a whole block.

use super::{Launch, State, schedule, with};
use crate::lines;

/// These numbers are repeated in `rex_sim.h`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "kernels make the values")]
pub enum Kind {
    Sync,
    SyncCount,
    SyncAnd,
    SyncOr,
    /// `__barrier_sync`, which threads may reach from different places.
    Unaligned,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Arrival {
    kind: Kind,
    id: u32,
}

#[derive(Default)]
pub struct Barriers {
    waiting: Vec<usize>,
    /// How many of them brought a true predicate.
    votes: u64,
    /// The return addresses of the first.
    calls: Vec<usize>,
    /// Chains of return addresses that differ only because g++ duplicated the code.
    duplicates: Vec<[Vec<usize>; 2]>,
}

pub extern "C" fn wait(kind: Kind, id: u32, predicate: bool) -> u32 {
    with(|launch| launch.arrive(Arrival { kind, id }, predicate));
    schedule::suspend() as u32
}

impl Launch<'_> {
    fn arrive(&mut self, arrival: Arrival, predicate: bool) {
        self.gather();
        if arrival.id > 15 {
            self.fail(format_args!("there is no barrier {}", arrival.id));
        }
        let state = State::AtBarrier(arrival);
        match self.barrier.waiting.first() {
            None => {
                let mut calls = std::mem::take(&mut self.barrier.calls);
                calls.clear();
                calls.extend(self.trace(self.current));
                self.barrier.calls = calls;
            }
            Some(&first) => {
                if self.threads[first].state != state
                    || (arrival.kind != Kind::Unaligned && !self.at_same_call())
                {
                    let other = self.position(first);
                    self.fail(format_args!(
                        "threads of one block wait at different barriers\n  {other}"
                    ));
                }
            }
        }
        self.threads[self.current].state = state;
        self.barrier.waiting.push(self.current);
        self.barrier.votes += u64::from(predicate);
        self.release_barrier();
    }

    /// Whether the current thread came through the same calls in the source as the first did.
    fn at_same_call(&mut self) -> bool {
        let Barriers { calls, duplicates, .. } = &self.barrier;
        let is_ours = |calls: &Vec<usize>| self.trace(self.current).eq(calls.iter().copied());
        if is_ours(calls) || duplicates.iter().any(|[ours, first]| first == calls && is_ours(ours))
        {
            return true;
        }
        let pair = [self.trace(self.current).collect(), calls.clone()];
        let [ours, theirs] = pair.each_ref().map(|calls| lines::resolve(self.job.library, calls));
        self.barrier.duplicates.push(pair);
        ours == theirs
    }

    /// Lets the waiting threads go if all that have not exited are there.
    pub(super) fn release_barrier(&mut self) {
        if self.live == 0 || self.barrier.waiting.len() < self.live {
            return;
        }
        let votes = std::mem::take(&mut self.barrier.votes);
        self.atomics = 0;
        self.count_barrier();
        let mut waiting = std::mem::take(&mut self.barrier.waiting);
        waiting.drain(..).for_each(|thread| self.set_ready(thread, votes));
        self.barrier.waiting = waiting;
        self.queue_all();
        if let Some(order) = &mut self.order {
            order.barrier();
        }
    }
}
