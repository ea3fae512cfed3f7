//! Copies and fills.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;

use rex_profile::kernel::Action;

use super::guard::{self, Backing, Guard};
use super::stream::LEGACY;
use super::work::Work;
use super::{Driver, Error, Handle, Result, entry_points, this_thread};
use crate::host::{Account, Contents, Direction, Run, visit};
use crate::kernel::Footprint;
use crate::memory::{ARENA, Kind, Window};
use crate::{counters, fault, settings};

/// How much of the pageable sources of queued copies is kept. A copy that needs more is made at once.
const STAGING_BYTES: usize = 4 << 20;

thread_local! {
    /// What the rows of the next copy stand for on the host. It has no destructor, as those of static
    /// objects run later and may copy.
    pub static ORIGINALS: ManuallyDrop<Cell<Vec<usize>>> =
        const { ManuallyDrop::new(Cell::new(Vec::new())) };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
}

/// The source or the destination of a copy.
#[derive(Clone, Copy)]
pub struct End {
    pub side: Side,
    pub start: usize,
    /// The bytes from one row to the next, and from one plane to the next.
    pub pitches: [usize; 2],
}

/// The bytes of a row, the rows of a plane, and the planes.
pub type Extent = [usize; 3];

impl End {
    fn span(self, [width, rows, planes]: Extent) -> Option<Range<usize>> {
        let [row, plane] = self.pitches;
        let last = row.checked_mul(rows - 1)?.checked_add(plane.checked_mul(planes - 1)?)?;
        Some(self.start..self.start.checked_add(last)?.checked_add(width)?)
    }

    fn rows(self, [width, rows, planes]: Extent) -> impl Iterator<Item = Range<usize>> {
        (0..rows * planes).map(move |row| {
            let start = self.start + row % rows * self.pitches[0] + row / rows * self.pitches[1];
            start..start + width
        })
    }
}

pub struct Transfer {
    to: End,
    from: End,
    extent: Extent,
    /// The rows of a pageable source, as they were at the call.
    staged: Option<Vec<u8>>,
    /// Where the program has the rows, if the runtime has staged them.
    originals: Vec<usize>,
    /// Its rows lie in the pieces of an allocation that has been split.
    is_in_pieces: bool,
    /// One for it, or for each of those rows.
    accounts: Vec<Option<Account>>,
}

impl Transfer {
    /// The memory that it still needs.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = [self.to].into_iter().chain(self.staged.is_none().then_some(self.from));
        ends.filter_map(|end| end.span(self.extent))
    }

    pub fn reads_host(&self) -> bool {
        self.from.side == Side::Host && self.staged.is_none()
    }

    pub fn writes_host(&self) -> bool {
        self.to.side == Side::Host
    }

    /// Which way it goes, with its ends on the host and on the device, if it has one on each.
    fn crossing(&self) -> Option<(Direction, End, End)> {
        match (self.from.side, self.to.side) {
            (Side::Host, Side::Device) => Some((Direction::ToDevice, self.from, self.to)),
            (Side::Device, Side::Host) => Some((Direction::ToHost, self.to, self.from)),
            _ => None,
        }
    }

    /// Its rows, given its [`Self::crossing`].
    fn runs(&self, direction: Direction, host: End, device: End) -> impl Iterator<Item = Run> {
        let rows = host.rows(self.extent).zip(device.rows(self.extent)).zip(self.sources());
        rows.enumerate().map(move |(row, ((host, device), source))| {
            let host = self.originals.get(row).copied().unwrap_or(host.start);
            let data = if direction == Direction::ToDevice { source.start } else { host };
            Run { host, device: device.start, bytes: device.len(), data }
        })
    }

    /// Where the bytes of each row are now.
    fn sources(&self) -> impl Iterator<Item = Range<usize>> {
        let [width, rows, _] = self.extent;
        let staged = |bytes: &Vec<u8>| End {
            side: Side::Host,
            start: bytes.as_ptr() as usize,
            pitches: [width, width * rows],
        };
        self.staged.as_ref().map_or(self.from, staged).rows(self.extent)
    }
}

pub struct Fill {
    pub span: Range<usize>,
    pattern: Vec<u8>,
}

impl Driver {
    /// The side that an address of the unified address space is on.
    pub(super) fn side(&self, address: usize) -> Side {
        let is_variable = |kind| matches!(kind, Kind::Global | Kind::Constant);
        let is_variable = self.memory.find(address, 1).is_some_and(|it| is_variable(it.kind));
        if is_variable || ARENA.contains(&address) { Side::Device } else { Side::Host }
    }

    /// Stops the program unless a copy or a fill may use these bytes. Says whether they are constant.
    pub(super) fn check(&self, what: &str, side: Side, span: &Range<usize>) -> bool {
        let (address, size) = (span.start, span.len());
        let kind = self.memory.find(address, size).map(|region| region.kind);
        let is_hosts = address != 0 && !ARENA.contains(&address);
        let legal = match (side, kind) {
            (Side::Host, _) => is_hosts,
            (Side::Device, None) => is_hosts && settings::host_memory_is_promised(),
            (Side::Device, Some(kind)) => {
                matches!(kind, Kind::Allocation | Kind::HostVisible | Kind::Global | Kind::Constant)
            }
        };
        if !legal {
            let side = if side == Side::Host { "host" } else { "device" };
            let place = self.memory.describe(address, size);
            fault::stop(format_args!("the {side} {what} of {size} bytes is {place}"));
        }
        kind == Some(Kind::Constant)
    }

    /// Says whether the destination is constant.
    fn check_transfer(&self, transfer: &Transfer) -> bool {
        let ends = [("destination of a copy", transfer.to), ("source of a copy", transfer.from)];
        let checked = ends.iter().zip(transfer.spans());
        let check = |((what, end), span): (&(&str, End), _)| {
            if !(transfer.is_in_pieces && end.side == Side::Device) {
                return self.check(what, end.side, &span);
            }
            end.rows(transfer.extent).any(|row| self.check(what, end.side, &row))
        };
        Vec::from_iter(checked.map(check))[0]
    }

    /// Without a stream it is one of the calls that are not `Async`, which wait in some cases.
    pub(super) fn copy(
        &mut self,
        to: End,
        from: End,
        extent: Extent,
        stream: Option<Handle>,
    ) -> Result {
        let (is_async, stream) = (stream.is_some(), self.stream(stream.unwrap_or(LEGACY))?);
        if extent.contains(&0) {
            return Ok(());
        }
        to.span(extent).and(from.span(extent)).ok_or(Error::InvalidValue)?;
        let origin = visit::origin();
        let (originals, accounts) = (ORIGINALS.with(|it| it.take()), Vec::new());
        let is_in_pieces = [to, from]
            .iter()
            .any(|end| end.span(extent).and_then(|it| self.shelf.slab(&it)).is_some());
        let mut transfer =
            Transfer { to, from, extent, staged: None, originals, is_in_pieces, accounts };
        let note = fault::Note::new("at", origin.clone());
        self.check_transfer(&transfer);
        drop(note);
        let bytes = extent.iter().product();
        let Some((direction, host, device)) = transfer.crossing() else {
            let mark = self.enqueue_after(stream, vec![], origin, Work::Transfer(transfer.into()));
            match to.side {
                Side::Device => counters::BYTES_WITHIN_DEVICE.add(bytes),
                Side::Host => self.wait_for(vec![mark]),
            }
            return Ok(());
        };
        counters::add_copy(direction, bytes);
        let (count, bytes_each) = if is_in_pieces { (usize::MAX, extent[0]) } else { (1, bytes) };
        let parts = transfer.runs(direction, host, device).take(count);
        let parts = Vec::from_iter(parts.map(|run| Run { bytes: bytes_each, ..run }));
        transfer.accounts = visit::add_copy(direction, &parts, &self.memory);

        let runs = Vec::from_iter(host.rows(extent));
        let backing = self.backing(&host.span(extent).unwrap_or_default());
        let is_staged = direction == Direction::ToDevice && backing == Backing::Pageable;
        let (before, mut after) = (self.queues.before(stream), Vec::new());
        if is_staged {
            after = guard::copies_into(&runs, |mark| self.queues.precedes(mark, &before));
            if after.is_empty() && self.staged_bytes + bytes <= STAGING_BYTES {
                // SAFETY: the caller vouches for the host's side.
                let row = |run: &Range<usize>| unsafe {
                    std::slice::from_raw_parts(run.start as *const u8, run.len())
                };
                transfer.staged = Some(Vec::from_iter(runs.iter().map(row)).concat());
                self.staged_bytes += bytes;
            }
        }
        let is_due = is_staged && transfer.staged.is_none();
        let work = Work::Transfer(transfer.into());
        let mark = self.enqueue_after(stream, after, origin.clone(), work);
        self.due.extend(is_due.then_some(mark));
        match (is_async, is_staged) {
            (false, true) => self.wait_for(before),
            (false, false) => self.wait_for(vec![mark]),
            (true, true) => {}
            (true, false) => {
                let name = self.memory.find(device.start, 1).and_then(|it| it.name.clone());
                let (is_destination, thread) = (direction == Direction::ToHost, this_thread());
                guard::add(mark, Guard { runs, is_destination, backing, name, origin, thread });
            }
        }
        Ok(())
    }

    fn copy_bytes(
        &mut self,
        to: (Side, usize),
        from: (Side, usize),
        size: usize,
        stream: Option<Handle>,
    ) -> Result {
        let [to, from] = [to, from].map(|(side, start)| End { side, start, pitches: [0; 2] });
        self.copy(to, from, [size, 1, 1], stream)
    }

    pub(super) fn run_transfer(
        &mut self,
        transfer: &Transfer,
        mut footprint: Option<&mut Footprint>,
    ) {
        let is_constant = self.check_transfer(transfer);
        let _windows = Vec::from_iter(transfer.spans().map(Window::open));
        self.follow(transfer);
        for (to, from) in transfer.to.rows(transfer.extent).zip(transfer.sources()) {
            let (target, source) = (to.start as *const libc::c_void, from.start as *const _);
            // SAFETY: the device's ranges are checked and open; the caller vouched for the host's.
            let changes = || unsafe { libc::memcmp(target, source, to.len()) } != 0;
            if let Some(footprint) = &mut footprint {
                // As in a kernel, a write that changes nothing races only with another change.
                footprint.push((to.clone(), if changes() { Action::Write } else { Action::Read }));
                footprint.extend(transfer.staged.is_none().then_some((from, Action::Read)));
            }
            if !is_constant {
                // SAFETY: as above.
                unsafe { libc::memmove(target.cast_mut(), source, to.len()) };
            } else if changes() {
                fault::stop("a copy changes a constant of the device code");
            }
        }
        self.staged_bytes -= transfer.staged.as_ref().map_or(0, Vec::len);
    }

    /// Tells the profile of a copy that is about to be made, and whose memory is open.
    fn follow(&self, transfer: &Transfer) {
        let Some(mut contents) = Contents::lock() else { return };
        let extent = transfer.extent;
        let Some((direction, host, device)) = transfer.crossing() else {
            for (end, action) in [(transfer.from, Action::Read), (transfer.to, Action::Write)] {
                let starts = Vec::from_iter(end.rows(extent).map(|row| row.start));
                contents.access(&starts, extent[0], action, &self.memory);
            }
            return;
        };
        let runs = Vec::from_iter(transfer.runs(direction, host, device));
        let parts = runs.chunks(if transfer.is_in_pieces { 1 } else { runs.len() });
        for (runs, account) in parts.zip(&transfer.accounts) {
            // SAFETY: the copy itself needs the same.
            unsafe { contents.copy(direction, runs, account.as_ref(), &self.memory) };
        }
    }

    pub(super) fn fill(
        &mut self,
        start: usize,
        pattern: &[u8],
        count: usize,
        stream: Option<Handle>,
    ) -> Result {
        let (is_async, stream) = (stream.is_some(), self.stream(stream.unwrap_or(LEGACY))?);
        let end = count.checked_mul(pattern.len()).and_then(|size| start.checked_add(size));
        let span = start..end.ok_or(Error::InvalidValue)?;
        if span.is_empty() {
            return Ok(());
        }
        let origin = visit::origin();
        let _note = fault::Note::new("at", origin.clone());
        let is_constant = self.check("destination of a fill", Side::Device, &span);
        if is_constant || !start.is_multiple_of(pattern.len()) {
            return Err(Error::InvalidValue);
        }
        let waits = !is_async && self.backing(&span) != Backing::Pageable;
        let work = Work::Fill(Fill { span, pattern: pattern.into() });
        let mark = self.enqueue_after(stream, Vec::new(), origin, work);
        self.wait_for(Vec::from_iter(waits.then_some(mark)));
        Ok(())
    }

    pub(super) fn run_fill(&self, Fill { span, pattern }: &Fill) {
        self.check("destination of a fill", Side::Device, span);
        let _window = Window::open(span.clone());
        // SAFETY: the range is checked and open.
        let bytes = unsafe { std::slice::from_raw_parts_mut(span.start as *mut u8, span.len()) };
        match **pattern {
            [byte] => bytes.fill(byte),
            _ => bytes.chunks_exact_mut(pattern.len()).for_each(|it| it.copy_from_slice(pattern)),
        }
        if let Some(mut contents) = Contents::lock() {
            contents.access(&[span.start], span.len(), Action::Write, &self.memory);
        }
    }
}

use Side::{Device, Host};

entry_points! {
    cuMemcpyHtoD | cuMemcpyHtoD_v2(to: usize, from: usize, size: usize)
        |driver| driver.copy_bytes((Device, to), (Host, from), size, None);
    cuMemcpyDtoH | cuMemcpyDtoH_v2(to: usize, from: usize, size: usize)
        |driver| driver.copy_bytes((Host, to), (Device, from), size, None);
    cuMemcpyDtoD | cuMemcpyDtoD_v2(to: usize, from: usize, size: usize)
        |driver| driver.copy_bytes((Device, to), (Device, from), size, None);
    cuMemcpy(to: usize, from: usize, size: usize)
        |driver| driver.copy_bytes((driver.side(to), to), (driver.side(from), from), size, None);

    cuMemcpyHtoDAsync | cuMemcpyHtoDAsync_v2(to: usize, from: usize, size: usize, stream: Handle)
        |driver| driver.copy_bytes((Device, to), (Host, from), size, Some(stream));
    cuMemcpyDtoHAsync | cuMemcpyDtoHAsync_v2(to: usize, from: usize, size: usize, stream: Handle)
        |driver| driver.copy_bytes((Host, to), (Device, from), size, Some(stream));
    cuMemcpyDtoDAsync | cuMemcpyDtoDAsync_v2(to: usize, from: usize, size: usize, stream: Handle)
        |driver| driver.copy_bytes((Device, to), (Device, from), size, Some(stream));
    cuMemcpyAsync(to: usize, from: usize, size: usize, stream: Handle) |driver| {
        driver.copy_bytes((driver.side(to), to), (driver.side(from), from), size, Some(stream))
    };
    cuMemcpyPeerAsync(
        to: usize, _to_context: Handle, from: usize, _context: Handle, size: usize, stream: Handle,
    ) |driver| driver.copy_bytes((Device, to), (Device, from), size, Some(stream));

    cuMemsetD8 | cuMemsetD8_v2(start: usize, value: u8, count: usize)
        |driver| driver.fill(start, &[value], count, None);
    cuMemsetD16 | cuMemsetD16_v2(start: usize, value: u16, count: usize)
        |driver| driver.fill(start, &value.to_ne_bytes(), count, None);
    cuMemsetD32 | cuMemsetD32_v2(start: usize, value: u32, count: usize)
        |driver| driver.fill(start, &value.to_ne_bytes(), count, None);
    cuMemsetD8Async(start: usize, value: u8, count: usize, stream: Handle)
        |driver| driver.fill(start, &[value], count, Some(stream));
    cuMemsetD16Async(start: usize, value: u16, count: usize, stream: Handle)
        |driver| driver.fill(start, &value.to_ne_bytes(), count, Some(stream));
    cuMemsetD32Async(start: usize, value: u32, count: usize, stream: Handle)
        |driver| driver.fill(start, &value.to_ne_bytes(), count, Some(stream));
}
