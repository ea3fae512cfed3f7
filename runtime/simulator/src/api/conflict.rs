//! Finds operations in different streams that share memory and that nothing orders, in race mode and
//! in any program with OpenACC's queues.
//!
//! Only those of one host thread are compared. Whether two threads' work is queued at the same time
//! is a matter of chance, and so would the error be.

use std::collections::BTreeMap;
use std::sync::Arc;

use rangemap::RangeMap;
use rex_profile::kernel::Action;

use super::queue::{Stream, Ticket};
use crate::fault;
use crate::kernel::Footprint;
use crate::memory::Memory;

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
