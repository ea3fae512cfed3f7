//! Streams, events and host functions.

use std::collections::{BTreeMap, HashMap};

use super::queue::{Kind, Mark, Stream};
use super::work::{self, Work};
use super::{Driver, Error, Handle, Out, Result, current_device, entry_points, this_thread};
use crate::host;

/// `CU_STREAM_LEGACY`, which the null stream stands for, and `CU_STREAM_PER_THREAD`.
pub const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;
const NON_BLOCKING: u32 = 1;

/// A host that does nothing but ask whether work is done is waiting for it, from its third query on.
const IDLE_QUERIES: u32 = 3;
/// One that queues more work in between is told at this query that it is.
const MOST_QUERIES: u32 = 64;

/// The queries of one stream or event since it was last found done.
#[derive(Default)]
pub struct Queries {
    all: u32,
    idle: u32,
    /// Of the latest operation in any stream, at the last of them.
    last_number: u64,
}

#[derive(Default)]
pub struct Handles {
    streams: HashMap<Handle, Stream>,
    /// What each has captured.
    events: HashMap<Handle, Option<Mark>>,
    queries: HashMap<Handle, Queries>,
    /// The numbers of the streams that are OpenACC's queues.
    queues: BTreeMap<Stream, i64>,
}

impl Handles {
    pub fn name(&mut self, handle: Handle, queue: i64) {
        self.queues.extend(self.streams.get(&handle).map(|stream| (*stream, queue)));
    }

    pub fn is_queue(&self, stream: Stream) -> bool {
        self.queues.contains_key(&stream)
    }

    pub fn has_queues(&self) -> bool {
        !self.queues.is_empty()
    }

    /// What to add to a message about its work.
    pub fn describe(&self, stream: Stream) -> String {
        match self.queues.get(&stream) {
            Some(queue) => format!(" with async({queue})"),
            None if self.has_queues() => " without async".into(),
            None => String::new(),
        }
    }
}

impl Driver {
    pub(super) fn stream(&self, handle: Handle) -> Result<Stream> {
        let kind = match handle {
            0 | LEGACY => Kind::Legacy,
            PER_THREAD => Kind::PerThread(this_thread()),
            _ => return self.handles.streams.get(&handle).copied().ok_or(Error::InvalidHandle),
        };
        Ok(Stream { device: current_device()?, kind })
    }

    pub(super) fn create_stream(&mut self, flags: u32) -> Result<Handle> {
        let (device, handle) = (current_device()?, self.new_handle());
        let kind = match flags {
            0 => Kind::Blocking(handle),
            NON_BLOCKING => Kind::NonBlocking(handle),
            _ => return Err(Error::InvalidValue),
        };
        self.handles.streams.insert(handle, Stream { device, kind });
        Ok(handle)
    }

    /// What must be done for a stream to be.
    fn stream_work(&self, handle: Handle) -> Result<Vec<Mark>> {
        Ok(match self.stream(handle)? {
            stream @ Stream { kind: Kind::Legacy, .. } => self.queues.before(stream),
            stream => self.queues.ends(|other| other == stream),
        })
    }

    pub(super) fn event_work(&self, event: Handle) -> Result<Vec<Mark>> {
        let mark = self.handles.events.get(&event).ok_or(Error::InvalidHandle)?;
        Ok(mark.iter().copied().filter(|mark| !self.queues.is_done(*mark)).collect())
    }

    pub(super) fn record(&mut self, event: Handle, stream: Handle) -> Result {
        self.event_work(event)?;
        let stream = self.stream(stream)?;
        let own = self.queues.ends(|other| other == stream);
        let mark = match self.queues.before(stream) == own {
            true => own.first().copied(),
            false => Some(self.enqueue(stream, Work::Nothing)),
        };
        self.handles.events.insert(event, mark);
        self.handles.queries.remove(&event);
        Ok(())
    }

    fn query(&mut self, handle: Handle, marks: Vec<Mark>) -> Result {
        let mut queries = self.handles.queries.remove(&handle).unwrap_or_default();
        let is_idle = queries.last_number == self.queues.last_number;
        queries.idle = if is_idle { queries.idle + 1 } else { 1 };
        (queries.all, queries.last_number) = (queries.all + 1, self.queues.last_number);
        if marks.is_empty() || queries.all == MOST_QUERIES {
            self.due.extend(marks);
        } else if queries.idle == IDLE_QUERIES {
            self.wait_for(marks);
        } else {
            self.handles.queries.insert(handle, queries);
            return Err(Error::NotReady);
        }
        Ok(())
    }

    fn synchronize(&mut self, handle: Handle, marks: Vec<Mark>) -> Result {
        self.handles.queries.remove(&handle);
        self.wait_for(marks);
        Ok(())
    }

    fn call_on_host(&mut self, stream: Handle, function: impl FnOnce() + Send + 'static) -> Result {
        self.enqueue(self.stream(stream)?, Work::HostFunction(Box::new(function)));
        work::ensure_progress();
        Ok(())
    }
}

entry_points! {
    cuStreamCreate | cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32)
        |driver| stream.set(driver.create_stream(flags)?);
    cuStreamDestroy | cuStreamDestroy_v2(stream: Handle) |driver| {
        driver.handles.queries.remove(&stream);
        driver.handles.streams.remove(&stream).map(drop).ok_or(Error::InvalidHandle)
    };
    cuStreamSynchronize(stream: Handle)
        |driver| driver.synchronize(stream, driver.stream_work(stream)?);
    cuStreamQuery(stream: Handle) |driver| driver.query(stream, driver.stream_work(stream)?);
    cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) |driver| {
        let (stream, after) = (driver.stream(stream)?, driver.event_work(event)?);
        if !after.is_empty() {
            driver.enqueue_after(stream, after, host::visit::origin(), Work::Nothing);
        }
        Ok(())
    };

    cuEventCreate(event: Out<Handle>, _flags: u32) |driver| {
        current_device()?;
        let handle = driver.new_handle();
        driver.handles.events.insert(handle, None);
        event.set(handle)
    };
    cuEventDestroy | cuEventDestroy_v2(event: Handle) |driver| {
        driver.handles.queries.remove(&event);
        driver.handles.events.remove(&event).map(drop).ok_or(Error::InvalidHandle)
    };
    cuEventRecord | cuEventRecordWithFlags(event: Handle, stream: Handle)
        |driver| driver.record(event, stream);
    cuEventSynchronize(event: Handle) |driver| driver.synchronize(event, driver.event_work(event)?);
    cuEventQuery(event: Handle) |driver| driver.query(event, driver.event_work(event)?);

    cuLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(usize)>, data: usize) |driver| {
        let function = function.ok_or(Error::InvalidValue)?;
        driver.call_on_host(stream, move || function(data))
    };
    cuStreamAddCallback(
        stream: Handle, callback: Option<extern "C" fn(Handle, u32, usize)>, data: usize,
    ) |driver| {
        let callback = callback.ok_or(Error::InvalidValue)?;
        driver.call_on_host(stream, move || callback(stream, 0, data))
    };
}
