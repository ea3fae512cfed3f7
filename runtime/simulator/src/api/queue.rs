//! The work that streams hold, and the order that the driver promises for it.

use std::collections::{BTreeMap, VecDeque};

use super::work::Work;
use super::{Handle, this_thread};
use crate::host::Origin;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    pub device: usize,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It and the device's other streams wait for each other, but for the non-blocking ones.
    Legacy,
    /// The default stream of one host thread.
    PerThread(libc::pthread_t),
    Blocking(Handle),
    NonBlocking(Handle),
}

impl Stream {
    fn waits_for(self, other: Self) -> bool {
        let kinds = [self.kind, other.kind];
        self.device == other.device
            && self != other
            && kinds.contains(&Kind::Legacy)
            && !kinds.iter().any(|kind| matches!(kind, Kind::NonBlocking(_)))
    }
}

/// An operation, with all that is ordered before it. Numbers rise over all streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub number: u64,
    pub stream: Stream,
}

/// An operation's place in the order, and who queued it.
#[derive(Clone)]
pub struct Ticket {
    pub mark: Mark,
    /// For each stream that had work then, the last that is ordered before it.
    after: Vec<Mark>,
    pub thread: libc::pthread_t,
    pub origin: Origin,
}

fn follows(after: &[Mark], earlier: Mark) -> bool {
    after.iter().all(|last| last.stream != earlier.stream || earlier <= *last)
}

impl Ticket {
    /// Whether nothing orders it after an operation of its host thread that has run before it.
    pub fn races(&self, other: &Self) -> bool {
        self.thread == other.thread && (other.mark > self.mark || !follows(&self.after, other.mark))
    }
}

pub struct Operation {
    pub ticket: Ticket,
    pub work: Work,
}

#[derive(Default)]
pub struct Queues {
    /// None is empty.
    queues: BTreeMap<Stream, VecDeque<Operation>>,
    pub last_number: u64,
}

impl Queues {
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.queues.values().flatten()
    }

    /// Whether another stream holds work of this operation's host thread that does not come after it.
    pub fn has_rival(&self, ticket: &Ticket) -> bool {
        let others = self.queues.iter().filter(|(stream, _)| **stream != ticket.mark.stream);
        let is_own = |other: &&Operation| other.ticket.thread == ticket.thread;
        others.filter_map(|(_, queue)| queue.iter().find(is_own)).any(|it| it.ticket.races(ticket))
    }

    pub fn is_done(&self, mark: Mark) -> bool {
        self.first(mark.stream).is_none_or(|first| first.ticket.mark > mark)
    }

    fn first(&self, stream: Stream) -> Option<&Operation> {
        self.queues.get(&stream)?.front()
    }

    /// The last operation of each of these streams that has any.
    pub fn ends(&self, is_wanted: impl Fn(Stream) -> bool) -> Vec<Mark> {
        let queues = self.queues.iter().filter(|(stream, _)| is_wanted(**stream));
        queues.filter_map(|(_, queue)| Some(queue.back()?.ticket.mark)).collect()
    }

    /// What a new operation in this stream would come after.
    pub fn before(&self, stream: Stream) -> Vec<Mark> {
        self.ends(|other| other == stream || stream.waits_for(other))
    }

    pub fn push(
        &mut self,
        stream: Stream,
        mut after: Vec<Mark>,
        origin: Origin,
        work: Work,
    ) -> Mark {
        after.extend(self.before(stream));
        self.last_number += 1;
        let mark = Mark { number: self.last_number, stream };
        let ticket = Ticket { mark, after: self.reach(&after), thread: this_thread(), origin };
        self.queues.entry(stream).or_default().push_back(Operation { ticket, work });
        mark
    }

    /// The middle of a stream that holds more than `most` operations.
    pub fn surplus(&self, stream: Stream, most: usize) -> Option<Mark> {
        let queue = self.queues.get(&stream).filter(|queue| queue.len() > most)?;
        Some(queue[most / 2].ticket.mark)
    }

    /// For each stream that has work, the last of it that is one of `marks` or is ordered before one.
    /// Where there is none, it is a mark that is done.
    fn reach(&self, marks: &[Mark]) -> Vec<Mark> {
        let ticket = |mark: &Mark| {
            let queue = self.queues.get(&mark.stream)?;
            let index = queue.binary_search_by_key(mark, |it| it.ticket.mark).ok()?;
            Some(&queue[index].ticket)
        };
        let known = marks.iter().filter_map(ticket).flat_map(|it| &it.after).chain(marks);
        let known = Vec::from_iter(known.copied());
        let firsts = self.queues.values().filter_map(|queue| Some(queue.front()?.ticket.mark));
        let last = |first: Mark| {
            let done = Mark { number: first.number - 1, ..first };
            known.iter().copied().filter(|mark| mark.stream == first.stream).fold(done, Mark::max)
        };
        firsts.map(last).collect()
    }

    /// Whether `earlier` is done, is one of `marks`, or is ordered before one.
    pub fn precedes(&self, earlier: Mark, marks: &[Mark]) -> bool {
        follows(&self.reach(marks), earlier)
    }

    /// The operation to run next on the way to `goals`. Where there is a choice, what was queued
    /// later runs sooner, which shows a missing order.
    pub fn next(&mut self, goals: &[Mark]) -> Option<&mut Operation> {
        let latest = |marks: &[Mark]| marks.iter().copied().filter(|it| !self.is_done(*it)).max();
        let mut stream = latest(goals)?.stream;
        while let Some(earlier) = latest(&self.first(stream)?.ticket.after) {
            stream = earlier.stream;
        }
        self.queues.get_mut(&stream)?.front_mut()
    }

    /// Removes an operation that [`Self::next`] gave.
    pub fn finish(&mut self, mark: Mark) {
        let Some(queue) = self.queues.get_mut(&mark.stream) else { return };
        queue.pop_front();
        if queue.is_empty() {
            self.queues.remove(&mark.stream);
        }
    }
}

#[test]
fn exactly_what_is_ordered_before_a_goal_runs() {
    let mut random = fastrand::Rng::with_seed(1);
    let kinds = [Kind::Legacy, Kind::PerThread(0), Kind::Blocking(1), Kind::NonBlocking(2)];
    for _ in 0..300 {
        let (mut queues, mut marks) = (Queues::default(), Vec::<Mark>::new());
        // For each operation, a bit for each one that it follows, and for itself.
        let mut closures = Vec::<u32>::new();
        for index in 0..12 {
            let stream = Stream { device: random.usize(..2), kind: kinds[random.usize(..4)] };
            let event = random.choice(marks.iter().copied()).filter(|_| random.u8(..4) == 0);
            let follows = |mark: &Mark| {
                Some(*mark) == event || mark.stream == stream || stream.waits_for(mark.stream)
            };
            let direct = marks.iter().zip(&closures).filter(|(mark, _)| follows(mark));
            closures.push(direct.fold(1 << index, |all, (_, closure)| all | closure));
            let origin = Origin::Calls([].into());
            marks.push(queues.push(stream, Vec::from_iter(event), origin, Work::Nothing));
        }
        let (goal, mut done) = (random.usize(..12), 0);
        for (index, mark) in marks.iter().enumerate() {
            assert_eq!(queues.precedes(*mark, &[marks[goal]]), closures[goal] >> index & 1 != 0);
        }
        while let Some(mark) = queues.next(&[marks[goal]]).map(|it| it.ticket.mark) {
            done |= 1 << (mark.number - 1);
            assert_eq!(closures[mark.number as usize - 1] & !done, 0);
            queues.finish(mark);
        }
        assert_eq!(done, closures[goal]);
    }
}
