//! Finds operations in different streams that share memory and that nothing orders, in race mode and
//! in any program with OpenACC's queues or CUDA's libraries.
//!
//! Only those of one host thread are compared. Whether two threads' work is queued at the same time
//! is a matter of chance, and so would the error be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use rangemap::{RangeMap, RangeSet};
use rex_profile::kernel::Action;

use super::queue::{Stream, Ticket};
use super::{Driver, this_thread};
use crate::fault;
use crate::host::{Origin, visit};
use crate::kernel::Footprint;
use crate::memory::Memory;
use crate::settings::SETTINGS;

/// An operation that has run.
struct Doer {
    what: String,
    ticket: Ticket,
}

impl PartialEq for Doer {
    fn eq(&self, other: &Self) -> bool {
        self.ticket.mark == other.ticket.mark
    }
}

/// The latest operation of each stream that did each thing to each byte, since all streams were idle.
/// If an earlier one is not ordered before something that runs later, neither is that one.
#[derive(Default)]
pub struct History {
    doers: BTreeMap<(Stream, Action), RangeMap<usize, Arc<Doer>>>,
    /// Of each stream and host thread.
    last: BTreeMap<(Stream, libc::pthread_t), Ticket>,
}

impl History {
    /// Whether some of it is not ordered before this operation.
    pub fn has_rival(&self, ticket: &Ticket) -> bool {
        self.last.values().any(|it| it.mark.stream != ticket.mark.stream && ticket.races(it))
    }

    pub fn add(&mut self, what: String, ticket: Ticket, footprint: Footprint, memory: &Memory) {
        self.last.insert((ticket.mark.stream, ticket.thread), ticket.clone());
        let doer = Arc::new(Doer { what, ticket });
        let own = doer.ticket.mark.stream;
        for (range, action) in footprint {
            let rivals = self.doers.iter().filter(|((stream, theirs), _)| {
                *stream != own && (*theirs != action || action == Action::Write)
            });
            for ((_, theirs), doers) in rivals {
                let mut found = doers.overlapping(&range);
                if let Some((shared, other)) = found.find(|it| doer.ticket.races(&it.1.ticket)) {
                    let place = memory.describe(shared.start.max(range.start), 1);
                    let [first, second] = [doer.line(action), other.line(*theirs)];
                    fault::stop(format_args!(
                        "data race between streams {place}\n  {first}\n  {second}\n  \
                         a wait is missing between them"
                    ));
                }
            }
            self.doers.entry((own, action)).or_default().insert(range, doer.clone());
        }
    }
}

/// A copy back that the runtime puts after the queues, in place of a wait that may be missing.
pub struct Excused {
    bytes: RangeSet<usize>,
    origin: Origin,
    thread: libc::pthread_t,
}

impl Driver {
    /// Runs the queues' work, to see whether the copy needs it. Each run has its start and its size.
    pub(super) fn excuse(&mut self, runs: &[[usize; 2]]) {
        let bytes = runs.iter().map(|&[start, bytes]| start..start + bytes).collect();
        self.excused = Some(Excused { bytes, origin: visit::origin(), thread: this_thread() });
        self.due.extend(self.queues.ends(|stream| self.handles.is_queue(stream)));
    }

    pub(super) fn excused_rival(&self, ticket: &Ticket) -> Option<&Excused> {
        let is_queued = self.handles.is_queue(ticket.mark.stream);
        self.excused.as_ref().filter(|it| is_queued && it.thread == ticket.thread)
    }
}

impl Excused {
    /// Warns once for each copy's place, or in race mode stops.
    pub fn check(&self, what: &str, ticket: &Ticket, footprint: &Footprint, memory: &Memory) {
        static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut written = footprint.iter().filter(|it| it.1 != Action::Read).map(|it| &it.0);
        let Some(range) = written.find(|range| self.bytes.overlaps(range)) else { return };
        let message = format!(
            "a wait is missing before the copy back at {}, {}\n  it is written by {what}, queued at {}",
            self.origin,
            memory.describe(range.start, 1),
            ticket.origin
        );
        if SETTINGS.races {
            fault::stop(message);
        }
        if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(self.origin.to_string()) {
            fault::warn(format_args!(
                "{message}\n  rex waits there by itself, as the data's lifetime ends"
            ));
        }
    }
}

impl Doer {
    fn line(&self, action: Action) -> String {
        let verb = match action {
            Action::Read => "read",
            Action::Write => "written",
            Action::Atomic => "updated atomically",
        };
        format!("{verb} by {}, queued at {}", self.what, self.ticket.origin)
    }
}
