//! Long copies from and to pageable memory.
//!
//! The driver stages such a copy on one thread, which is often slower than the link. Here several
//! threads each pass their chunks through two pinned buffers. Which way wins depends on the machine,
//! so some early copies are made half each way, and timed.

use std::sync::LazyLock;
use std::time::Instant;

use super::boxes::Run;
use crate::engine::cuda::{Driver, Error, Gpu, Memory};
use crate::engine::target::Target;
use crate::report::stop;
use crate::{observer, trace};

const CHUNK_BYTES: usize = 2 << 20;
/// A shorter copy does not pay for starting the threads.
const FEWEST_BYTES: usize = 16 << 20;
/// About so many fill a link of the fifth PCIe generation.
const MOST_THREADS: usize = 6;
/// A program that copies less does not pay for pinning the buffers.
const UNTIMED_BYTES: usize = 64 << 20;
const TRIALS: u8 = 3;
/// Staging takes cores, so it must be faster by this factor.
const LEAST_GAIN: f64 = 1.1;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Driver,
    Staged,
    Timed,
}

/// Times mean nothing on the simulator, whose counts are to repeat.
static SETTING: LazyLock<Way> = LazyLock::new(|| match std::env::var("REX_STAGING").as_deref() {
    Ok("0") => Way::Driver,
    Ok("1") => Way::Staged,
    Ok("auto") => Way::Timed,
    Ok("") | Err(_) if observer::is_present() || threads() == 1 => Way::Driver,
    Ok("") | Err(_) => Way::Timed,
    Ok(other) => stop(format_args!("REX_STAGING is `{other}`, and can be 0, 1 or auto")),
});

/// Of the cores that this thread may use.
fn threads() -> usize {
    // The simulator enters a copy under the construct that its thread is running.
    let most = if observer::is_profiled() { 1 } else { MOST_THREADS };
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(most))
}

/// What is known of one direction.
#[derive(Default)]
struct Record {
    bytes: usize,
    trials: u8,
    /// The best of the driver's way and of ours, in bytes a second.
    rates: [f64; 2],
}

impl Record {
    fn way(&mut self, bytes: usize) -> Way {
        self.bytes = self.bytes.saturating_add(bytes);
        match self.trials {
            _ if self.bytes <= UNTIMED_BYTES => Way::Driver,
            ..TRIALS => Way::Timed,
            _ if self.rates[1] > self.rates[0] * LEAST_GAIN => Way::Staged,
            _ => Way::Driver,
        }
    }

    fn add(&mut self, rates: [f64; 2]) {
        self.rates = [0, 1].map(|way| self.rates[way].max(rates[way]));
        self.trials += 1;
    }
}

#[derive(Clone, Copy)]
struct Buffer {
    address: usize,
    /// It follows the last copy that has used the buffer.
    event: usize,
}

#[derive(Default)]
pub struct Bulk {
    /// One for each thread. There are none before their first use, or if no memory could be pinned.
    lanes: Option<Vec<[Buffer; 2]>>,
    /// For copies back, and for those to the device.
    records: [Record; 2],
}

/// One direction of a device's stream.
#[derive(Clone, Copy)]
struct Link<'a> {
    driver: &'a Driver,
    gpu: &'a Gpu,
    stream: usize,
    is_up: bool,
}

impl Link<'_> {
    fn queue(self, Run { device, host, bytes, .. }: Run) -> Result<(), Error> {
        let Self { driver, gpu, stream, is_up } = self;
        // SAFETY: the host's bytes last until the work is done, and the driver checks the device's.
        driver.on_stream(gpu, || unsafe {
            match is_up {
                true => (driver.copy_to_device)(device, host, bytes, stream),
                false => (driver.copy_to_host)(host, device, bytes, stream),
            }
        })
    }

    fn queue_through(self, chunk: Run, buffer: Buffer) -> Result<(), Error> {
        observer::stand_for([chunk.host].into_iter());
        self.queue(Run { host: buffer.address, ..chunk })?;
        // SAFETY: the driver checks both handles.
        self.driver.check(unsafe { (self.driver.record_event)(buffer.event, self.stream) })
    }

    /// Fills or empties a buffer, once the device is done with it.
    fn exchange(self, chunk: Run, buffer: Buffer) -> Result<(), Error> {
        let ends = (chunk.host, buffer.address);
        let (from, to) = if self.is_up { ends } else { (ends.1, ends.0) };
        // SAFETY: the program vouches for its data, of which no other thread has this chunk.
        unsafe {
            self.driver.check((self.driver.wait_for_event)(buffer.event))?;
            std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, chunk.bytes);
        }
        Ok(())
    }

    /// The host works on one buffer while the device works on the other.
    fn pass(self, chunks: impl Iterator<Item = Run>, buffers: [Buffer; 2]) -> Result<(), Error> {
        self.driver.enter(self.gpu)?;
        let mut coming = None;
        for (chunk, buffer) in chunks.zip(buffers.into_iter().cycle()) {
            if self.is_up {
                self.exchange(chunk, buffer)?;
            }
            self.queue_through(chunk, buffer)?;
            if !self.is_up
                && let Some((chunk, buffer)) = coming.replace((chunk, buffer))
            {
                self.exchange(chunk, buffer)?;
            }
        }
        coming.map_or(Ok(()), |(chunk, buffer)| self.exchange(chunk, buffer))
    }

    /// Returns when the host's side of the run is done with.
    fn stage(self, run: Run, lanes: &[[Buffer; 2]]) -> Result<(), Error> {
        let lane = move |number: usize| {
            let starts = (number * CHUNK_BYTES..run.bytes).step_by(lanes.len() * CHUNK_BYTES);
            self.pass(starts.map(|start| part(run, start, CHUNK_BYTES)), lanes[number])
        };
        std::thread::scope(|scope| {
            let start =
                |it| (it, std::thread::Builder::new().spawn_scoped(scope, move || lane(it)));
            let helpers = Vec::from_iter((1..lanes.len()).map(start));
            // This thread also takes the lanes for which no other could be started.
            helpers.into_iter().fold(lane(0), |outcome, (number, helper)| {
                let own = helper.ok().and_then(|it| it.join().ok());
                outcome.and(own.unwrap_or_else(|| lane(number)))
            })
        })
    }

    /// The rates of the driver's way on one half, and of ours on the other.
    fn compare(self, run: Run, lanes: &[[Buffer; 2]]) -> Result<[f64; 2], Error> {
        let half = (run.bytes / 2).next_multiple_of(CHUNK_BYTES);
        let rate = |run: Run, copy: &dyn Fn(Run) -> Result<(), Error>| {
            let start = Instant::now();
            copy(run).and_then(|()| self.driver.wait(self.gpu, self.stream))?;
            Ok(run.bytes as f64 / start.elapsed().as_secs_f64())
        };
        self.driver.wait(self.gpu, self.stream)?;
        let drivers = rate(part(run, 0, half), &|run| self.queue(run))?;
        Ok([drivers, rate(part(run, half, run.bytes), &|run| self.stage(run, lanes))?])
    }

    fn make_lanes(self) -> Result<Vec<[Buffer; 2]>, Error> {
        const PORTABLE: u32 = 1;
        let (driver, count) = (self.driver, threads());
        driver.enter(self.gpu)?;
        let event = || driver.event();
        let events = (0..count).map(|_| Ok([event()?, event()?])).collect::<Result<Vec<_>, _>>()?;
        let bytes = 2 * count * CHUNK_BYTES;
        // SAFETY: the thread has a context, and the driver writes one address.
        let pinned = driver.make(|it| unsafe { (driver.allocate_pinned)(it, bytes, PORTABLE) })?;
        let lane = |(number, events): (usize, [usize; 2])| {
            let address = |which| pinned + (2 * number + which) * CHUNK_BYTES;
            [0, 1].map(|which| Buffer { address: address(which), event: events[which] })
        };
        Ok(events.into_iter().enumerate().map(lane).collect())
    }
}

/// At most so many bytes of a run.
fn part(run: Run, start: usize, bytes: usize) -> Run {
    let bytes = bytes.min(run.bytes - start);
    Run { device: run.device + start, host: run.host + start, bytes, ..run }
}

impl Bulk {
    /// Makes the copy, unless it is better left to the driver. The host's side is then done with, and
    /// the device's may still be queued.
    pub fn copy(
        &mut self,
        target: Target,
        stream: usize,
        run: Run,
        is_up: bool,
    ) -> Result<bool, Error> {
        if run.bytes < FEWEST_BYTES {
            return Ok(false);
        }
        let link = Link { driver: &target.devices.driver, gpu: target.gpu(), stream, is_up };
        let record = &mut self.records[usize::from(is_up)];
        let way = if *SETTING == Way::Timed { record.way(run.bytes) } else { *SETTING };
        if way == Way::Driver || link.driver.memory(run.host) != Memory::Other {
            return Ok(false);
        }
        let lanes = self.lanes.get_or_insert_with(|| link.make_lanes().unwrap_or_default());
        match way {
            _ if lanes.is_empty() => return Ok(false),
            Way::Timed => {
                let rates = link.compare(run, lanes)?;
                record.add(rates);
                let ([drivers, ours], count) = (rates.map(|it| it / 1e9), lanes.len());
                trace::detail(|| {
                    format!(
                        "time a copy: {drivers:.1} GB/s by the driver, {ours:.1} staged on {count} threads"
                    )
                });
            }
            _ => link.stage(run, lanes)?,
        }
        Ok(true)
    }

    /// # Safety
    /// No work is queued, and none will be.
    pub unsafe fn close(&mut self, driver: &Driver) {
        let lanes = self.lanes.take().unwrap_or_default();
        // SAFETY: the caller's promise, and the first buffer starts their allocation.
        unsafe {
            lanes.iter().flatten().for_each(|buffer| _ = (driver.destroy_event)(buffer.event));
            lanes.first().into_iter().for_each(|lane| _ = (driver.free_pinned)(lane[0].address));
        }
    }
}

#[test]
fn staging_is_kept_if_its_best_trial_is_clearly_faster() {
    let after = |staged: [f64; 3]| {
        let mut record = Record::default();
        assert_eq!(record.way(UNTIMED_BYTES), Way::Driver);
        for (drivers, ours) in [9.0, 10.0, 2.0].into_iter().zip(staged) {
            assert_eq!(record.way(FEWEST_BYTES), Way::Timed);
            record.add([drivers, ours]);
        }
        record.way(FEWEST_BYTES)
    };
    assert_eq!([after([1.0, 30.0, 5.0]), after([10.5; 3])], [Way::Staged, Way::Driver]);
}
