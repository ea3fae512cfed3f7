//! A device's in-order streams, and the order between them.
//!
//! The first lane takes all synchronous constructs, and those with `nowait`. Each of the others is one
//! of OpenACC's queues. A lane is made to follow another only when it is about to get work.

use std::cell::Cell;
use std::sync::Arc;

use super::progress::Progress;
use crate::engine::cuda::Error;
use crate::engine::pool::{Mark, Order};
use crate::engine::target::Target;
use crate::observer;

/// A GPU takes work from no more streams at once. Further queues share these.
const MOST_LANES: usize = 32;
pub const FIRST: usize = 0;

pub type Progresses = [Progress; MOST_LANES];
/// The number of some work in each lane.
pub type Clock = [u64; MOST_LANES];

thread_local! {
    /// A device, and the lane of it that this thread's work goes to. On any other it is the first.
    static CHOSEN: Cell<(i32, usize)> = const { Cell::new((0, FIRST)) };
}

#[inline(always)]
pub fn chosen(device: i32) -> usize {
    let (number, lane) = CHOSEN.get();
    if number == device { lane } else { FIRST }
}

/// This thread's work goes to some lane until it is dropped.
pub struct Choice((i32, usize));

impl Choice {
    pub fn of(device: i32, lane: usize) -> Self {
        Self(CHOSEN.replace((device, lane)))
    }
}

impl Drop for Choice {
    fn drop(&mut self) {
        CHOSEN.set(self.0);
    }
}

struct Lane {
    handle: usize,
    queue: Option<i64>,
    /// Other lanes wait for it. It is 0 until one does.
    event: usize,
    /// What its next work will come after.
    follows: Clock,
    /// The program has its handle, and may give it work of its own.
    is_lent: bool,
}

pub struct Lanes {
    all: Vec<Lane>,
    /// That of the thread that has the device's lock.
    pub current: usize,
    progress: Arc<Progresses>,
    /// What any new work must come after, for the runtime's own reasons.
    fence: Clock,
    /// The last kernel that uses the device's heap, all of which its launch has counted on.
    heap_user: Mark,
}

impl Lane {
    fn new(target: Target, queue: Option<i64>) -> Result<Self, Error> {
        // Programs rely on an order with their CUDA libraries' default stream.
        const BLOCKING: u32 = 0;
        let driver = &target.devices.driver;
        driver.enter(target.gpu())?;
        // SAFETY: the thread has a context, and the driver writes one handle.
        let handle = driver.make(|it| unsafe { (driver.create_stream)(it, BLOCKING) })?;
        queue.into_iter().for_each(|queue| observer::name_stream(handle, queue));
        Ok(Self { handle, queue, event: 0, follows: Clock::default(), is_lent: false })
    }
}

impl Order for Lanes {
    fn is_async(&self) -> bool {
        self.current != FIRST
    }

    fn comes_after(&self, mark: Mark) -> bool {
        self.has_followed(mark) || mark.lane == FIRST && mark.work <= self.progress[FIRST].owed()
    }

    fn raise_fence(&mut self, Mark { lane, work }: Mark) {
        self.fence[lane] = self.fence[lane].max(work);
    }

    #[inline(always)]
    fn stream(&self, lane: usize) -> usize {
        self.all[lane].handle
    }
}

impl Lanes {
    pub fn new(target: Target, progress: Arc<Progresses>) -> Result<Self, Error> {
        let (all, heap_user) = (vec![Lane::new(target, None)?], Mark { lane: FIRST, work: 0 });
        Ok(Self { all, current: FIRST, progress, fence: Clock::default(), heap_user })
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.all.len()
    }

    #[inline(always)]
    pub fn progress(&self) -> &Progress {
        &self.progress[self.current]
    }

    /// Its queue, unless it is the first.
    pub fn queue(&self, lane: usize) -> Option<i64> {
        self.all[lane].queue
    }

    /// The lane of a queue that has been used.
    pub fn find(&self, queue: i64) -> Option<usize> {
        let shared = || 1 + queue as usize % (MOST_LANES - 1);
        let own = self.all.iter().position(|lane| lane.queue == Some(queue));
        own.or_else(|| (self.count() == MOST_LANES).then(shared))
    }

    pub fn find_or_add(&mut self, target: Target, queue: i64) -> Result<usize, Error> {
        self.find(queue).map(Ok).unwrap_or_else(|| {
            self.all.push(Lane::new(target, Some(queue))?);
            Ok(self.count() - 1)
        })
    }

    /// Gives the program the current lane's stream, after replacing that if it brings its own.
    pub fn lend(&mut self, own: Option<usize>) -> usize {
        let lane = &mut self.all[self.current];
        (lane.handle, lane.is_lent) = (own.unwrap_or(lane.handle), true);
        lane.handle
    }

    pub fn is_done(&self, mark: Mark) -> bool {
        self.progress[mark.lane].is_done(mark.work)
    }

    /// Its last work.
    pub fn end(&self, lane: usize) -> Mark {
        Mark { lane, work: self.progress[lane].queued() }
    }

    pub fn is_idle(&self, lane: usize) -> bool {
        self.is_done(self.end(lane))
    }

    /// Whether a wait of the program's is for it. The first lane's own work counts as done.
    pub fn may_be_busy(&self, lane: usize) -> bool {
        self.all[lane].is_lent || lane != FIRST && !self.is_idle(lane)
    }

    /// While this stays the same, no queue has got work.
    #[inline(always)]
    pub fn async_work(&self) -> u64 {
        (1..self.count()).map(|lane| self.end(lane).work).sum()
    }

    /// Makes all later work come after what each lane has, and says whether a queue has any.
    pub fn fence_all(&mut self) -> bool {
        let users = self.users(true);
        users.iter().for_each(|&mark| self.raise_fence(mark));
        users.iter().any(|mark| mark.lane != FIRST)
    }

    /// The work that may use what the current lane gives up, or that any lane does.
    pub fn users(&self, is_any: bool) -> Vec<Mark> {
        let lanes = (0..self.count()).filter(|&it| is_any || it == FIRST || it == self.current);
        lanes.map(|lane| self.end(lane)).filter(|&mark| !self.is_done(mark)).collect()
    }

    /// Makes all later work come after what the current lane has.
    pub fn publish(&mut self) {
        self.raise_fence(self.end(self.current));
    }

    /// Comes before each piece of work.
    #[inline(always)]
    pub fn order(&mut self, target: Target) -> Result<(), Error> {
        if self.count() == 1 { Ok(()) } else { self.pass_fence(target) }
    }

    #[inline(never)]
    fn pass_fence(&mut self, target: Target) -> Result<(), Error> {
        // To the program, a synchronous construct has ended.
        self.raise_fence(Mark { lane: FIRST, work: self.progress[FIRST].owed() });
        (0..self.count())
            .try_for_each(|it| self.follow(target, Mark { lane: it, work: self.fence[it] }))
    }

    /// Comes before a kernel that allocates.
    pub fn take_heap(&mut self, target: Target) -> Result<(), Error> {
        let next = Mark { lane: self.current, work: self.progress().queued() + 1 };
        let last = std::mem::replace(&mut self.heap_user, next);
        self.follow(target, last)
    }

    fn has_followed(&self, mark: Mark) -> bool {
        mark.lane == self.current
            || mark.work <= self.all[self.current].follows[mark.lane]
            || self.is_done(mark)
    }

    fn follow(&mut self, target: Target, mark: Mark) -> Result<(), Error> {
        if self.has_followed(mark) { Ok(()) } else { self.join(target, mark.lane) }
    }

    /// Puts the current lane after another, as the program asks.
    pub fn wait_for(&mut self, target: Target, lane: usize) -> Result<(), Error> {
        let is_new = self.all[lane].is_lent || !self.has_followed(self.end(lane));
        if is_new && lane != self.current {
            self.join(target, lane)?;
        }
        // A wait for this lane is now also one for the other.
        (lane != self.current).then(|| self.progress().add());
        Ok(())
    }

    fn join(&mut self, target: Target, lane: usize) -> Result<(), Error> {
        let (driver, gpu) = (&target.devices.driver, target.gpu());
        if self.all[lane].event == 0 {
            driver.enter(gpu)?;
            self.all[lane].event = driver.event()?;
        }
        let (Lane { handle, event, .. }, own) = (&self.all[lane], self.stream(self.current));
        // SAFETY: the driver checks the handles.
        unsafe {
            driver.on_stream(gpu, || (driver.record_event)(*event, *handle))?;
            driver.on_stream(gpu, || (driver.follow_event)(own, *event, 0))?;
        }
        let reach = self.reach(lane);
        let follows = self.all[self.current].follows.iter_mut();
        follows.zip(reach).for_each(|(own, theirs)| *own = theirs.max(*own));
        Ok(())
    }

    /// What is done once a lane has run empty.
    pub fn reach(&self, lane: usize) -> Clock {
        let mut reach = self.all[lane].follows;
        reach[lane] = self.end(lane).work;
        reach
    }

    pub fn finish(&self, reach: &Clock) {
        self.progress.iter().zip(reach).take(self.count()).for_each(|(it, &work)| it.finish(work));
    }
}
