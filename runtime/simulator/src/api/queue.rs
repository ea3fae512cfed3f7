//! The work that streams hold, and the order that the driver promises for it.

use std::collections::{BTreeMap, VecDeque};

use super::Handle;
use super::work::Work;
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
    stream: Stream,
}

pub struct Operation {
    pub mark: Mark,
    /// In other streams.
    after: Vec<Mark>,
    pub origin: Origin,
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

    pub fn is_done(&self, mark: Mark) -> bool {
        self.first(mark.stream).is_none_or(|first| first.mark > mark)
    }

    fn first(&self, stream: Stream) -> Option<&Operation> {
        self.queues.get(&stream)?.front()
    }

    /// The last operation of each of these streams that has any.
    pub fn ends(&self, is_wanted: impl Fn(Stream) -> bool) -> Vec<Mark> {
        let queues = self.queues.iter().filter(|(stream, _)| is_wanted(**stream));
        queues.filter_map(|(_, queue)| Some(queue.back()?.mark)).collect()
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
        after.extend(self.ends(|other| stream.waits_for(other)));
        self.last_number += 1;
        let mark = Mark { number: self.last_number, stream };
        self.queues.entry(stream).or_default().push_back(Operation { mark, after, origin, work });
        mark
    }

    /// The middle of a stream that holds more than `most` operations.
    pub fn surplus(&self, stream: Stream, most: usize) -> Option<Mark> {
        let queue = self.queues.get(&stream).filter(|queue| queue.len() > most)?;
        Some(queue[most / 2].mark)
    }

    /// Whether `earlier` is one of `marks`, or is ordered before one.
    pub fn precedes(&self, earlier: Mark, mut marks: Vec<Mark>) -> bool {
        let mut reached = BTreeMap::new();
        while let Some(mark) = marks.pop() {
            let known = reached.entry(mark.stream).or_insert(0);
            let is_new = |it: &&Operation| (*known + 1..=mark.number).contains(&it.mark.number);
            let queue = self.queues.get(&mark.stream).into_iter().flatten();
            marks.extend(queue.filter(is_new).flat_map(|operation| &operation.after));
            *known = mark.number.max(*known);
        }
        reached.get(&earlier.stream).is_some_and(|&number| number >= earlier.number)
    }

    /// The operation to run next on the way to `goals`. Where there is a choice, what was queued
    /// later runs sooner, which shows a missing order.
    pub fn next(&mut self, goals: &[Mark]) -> Option<&mut Operation> {
        let latest = |marks: &[Mark]| marks.iter().copied().filter(|it| !self.is_done(*it)).max();
        let mut stream = latest(goals)?.stream;
        while let Some(earlier) = latest(&self.first(stream)?.after) {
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
            assert_eq!(queues.precedes(*mark, vec![marks[goal]]), closures[goal] >> index & 1 != 0);
        }
        while let Some(&mut Operation { mark, .. }) = queues.next(&[marks[goal]]) {
            done |= 1 << (mark.number - 1);
            assert_eq!(closures[mark.number as usize - 1] & !done, 0);
            queues.finish(mark);
        }
        assert_eq!(done, closures[goal]);
    }
}
