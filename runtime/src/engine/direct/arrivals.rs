//! What is on its way back to the program's variables.

use std::ops::Range;

use super::lanes::Clock;
use crate::data::storage::host_bytes;
use crate::engine::pool::Mark;
use crate::{observer, spans};

/// What the host does once some work is done.
pub enum Arrival {
    /// It takes these runs from consecutive bytes of pinned memory.
    Staged(usize, Vec<Range<usize>>),
    /// Nothing: the driver writes there itself.
    Direct(Range<usize>),
    /// It gives a pointer its own value back.
    Restored(usize, Box<[u8]>),
    /// It takes this place for another result.
    Freed(usize),
}

struct Expected {
    after: Mark,
    arrival: Arrival,
    /// The simulator's handle for it, or 0.
    promise: u64,
}

/// In the order in which the program has asked for them.
#[derive(Default)]
pub struct Arrivals(Vec<Expected>);

impl Arrival {
    fn runs(&self) -> &[Range<usize>] {
        match self {
            Self::Staged(_, runs) => runs,
            Self::Direct(run) => std::slice::from_ref(run),
            Self::Restored(..) | Self::Freed(_) => &[],
        }
    }

    fn deliver(self, free_results: &mut Vec<usize>) {
        // SAFETY: the program keeps what it has asked for alive until it has come.
        let put = |to: usize, from: &[u8]| unsafe {
            std::ptr::copy_nonoverlapping(from.as_ptr(), to as *mut u8, from.len());
        };
        match self {
            Self::Staged(mut from, runs) => {
                for run in runs {
                    // SAFETY: those are bytes of the pinned memory, which the device has written.
                    put(run.start, unsafe { host_bytes(from..from + run.len()) });
                    from += run.len();
                }
            }
            Self::Direct(_) => {}
            Self::Restored(pointer, value) => put(pointer, &value),
            Self::Freed(place) => free_results.push(place),
        }
    }
}

impl Arrivals {
    /// If it is watched, the simulator keeps the program from its variable until it has come.
    pub fn expect(&mut self, after: Mark, arrival: Arrival, is_watched: bool) {
        let promise = if is_watched { observer::promise(arrival.runs()) } else { 0 };
        self.0.push(Expected { after, arrival, promise });
    }

    /// A lane from which some of these bytes of the host's are coming.
    pub fn lane_of(&self, span: &Range<usize>) -> Option<usize> {
        /// With more, looking through them costs more than the wait.
        const MANY: usize = 256;
        let is_in_the_way = |it: &&Expected| {
            self.0.len() > MANY || it.arrival.runs().iter().any(|run| spans::overlap(run, span))
        };
        self.0.iter().find(is_in_the_way).map(|it| it.after.lane)
    }

    /// Delivers those whose work is done.
    pub fn deliver(&mut self, done: &Clock, free_results: &mut Vec<usize>) {
        let is_due = |it: &Expected| it.after.work <= done[it.after.lane];
        let kept = self.0.iter().filter(|it| it.promise != 0 && is_due(it));
        let kept = Vec::from_iter(kept.map(|it| it.promise));
        observer::keeping(&kept, || {
            self.0.extract_if(.., |it| is_due(it)).for_each(|it| it.arrival.deliver(free_results));
        });
    }
}
