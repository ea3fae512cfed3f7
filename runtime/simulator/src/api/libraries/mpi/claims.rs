//! Finds the queued work that meets MPI in a buffer.
//!
//! What a kernel touches is known only once it has run. So a call leaves a claim on its bytes, against
//! all the work that is queued, and not done, at some time between its start and its completion.

use std::collections::HashMap;
use std::sync::Arc;

use rangemap::RangeSet;
use rex_profile::kernel::Action;

use super::buffers::Touch;
use crate::api::Driver;
use crate::api::queue::{Mark, Queues, Ticket};
use crate::api::work::Work;
use crate::fault;
use crate::host::{Contents, Origin, visit};
use crate::kernel::Footprint;
use crate::memory::{ARENA, Memory};

pub struct Claim {
    routine: &'static str,
    origin: Origin,
    buffers: Vec<(RangeSet<usize>, Action)>,
}

#[derive(Default)]
pub struct Claims {
    /// By request. MPI may give one handle to several that are complete at once.
    open: HashMap<usize, Vec<Arc<Claim>>>,
    /// Each with the number of the last operation that it concerns.
    closed: Vec<(Arc<Claim>, u64)>,
    persistent: HashMap<usize, Arc<Claim>>,
}

impl Claims {
    pub fn open(&mut self, request: usize, claim: Arc<Claim>) {
        self.open.entry(request).or_default().push(claim);
    }

    pub fn keep(&mut self, request: usize, claim: Arc<Claim>) {
        self.persistent.insert(request, claim);
    }

    pub fn close(&mut self, claim: Arc<Claim>, queues: &Queues) {
        let busy = queues.operations().filter(|it| !matches!(it.work, Work::Nothing));
        let first = busy.map(|operation| operation.ticket.mark.number).min();
        self.closed.retain(|(_, last)| first.is_some_and(|first| first <= *last));
        self.closed.extend(first.map(|_| (claim, queues.last_number)));
    }

    fn against(&self, mark: Mark) -> impl Iterator<Item = &Arc<Claim>> {
        let closed = self.closed.iter().filter(move |(_, last)| mark.number <= *last);
        closed.map(|(claim, _)| claim).chain(self.open.values().flatten())
    }

    pub fn concern(&self, mark: Mark) -> bool {
        self.against(mark).next().is_some()
    }

    /// Stops the program if an operation that has just run has met one.
    pub fn check(&self, what: &str, ticket: &Ticket, footprint: &Footprint, memory: &Memory) {
        let verb = |action| if action == Action::Read { "read" } else { "written" };
        for Claim { routine, origin, buffers } in self.against(ticket.mark).map(|it| &**it) {
            for ((bytes, claimed), (range, action)) in
                buffers.iter().flat_map(|buffer| footprint.iter().map(move |it| (buffer, it)))
            {
                let Some(shared) = bytes.overlapping(range).next() else { continue };
                if [*claimed, *action] != [Action::Read; 2] {
                    fault::stop(format_args!(
                        "data race with MPI {}\n  {} by {routine}, called at {origin}\n  \
                         {} by {what}, queued at {}\n  a wait is missing between them",
                        memory.describe(shared.start.max(range.start), 1),
                        verb(*claimed),
                        verb(*action),
                        ticket.origin
                    ));
                }
            }
        }
    }
}

impl Driver {
    /// Stops the program if a buffer leaves its allocation.
    pub(super) fn claim(&mut self, routine: &'static str, touches: Vec<Touch>) -> Arc<Claim> {
        let origin = visit::origin();
        let buffer = |Touch { runs, action, is_at_most }: Touch| {
            let mut bytes = RangeSet::new();
            for run in runs.into_iter().filter(|run| !run.is_empty()) {
                let needed = if is_at_most { 1 } else { run.len() };
                match self.memory.find(run.start, needed) {
                    Some(region) => bytes.insert(run.start..run.end.min(region.end())),
                    None if !ARENA.contains(&run.start) || is_at_most && !bytes.is_empty() => {}
                    None => fault::stop(format_args!(
                        "{routine} is given {} bytes {}\n  at {origin}",
                        run.len(),
                        self.memory.describe(run.start, needed)
                    )),
                }
            }
            (bytes, action)
        };
        let claim = Claim { routine, buffers: touches.into_iter().map(buffer).collect(), origin };
        self.count_use(&claim);
        Arc::new(claim)
    }

    /// Tells the profile. What MPI may write, it may also read, or leave as it is.
    fn count_use(&self, claim: &Claim) {
        let Some(mut contents) = Contents::lock() else { return };
        for (bytes, action) in &claim.buffers {
            let action = if *action == Action::Read { Action::Read } else { Action::Atomic };
            bytes
                .iter()
                .for_each(|it| contents.access(&[it.start], it.len(), action, &self.memory));
        }
    }

    pub(super) fn start_requests(&mut self, requests: Vec<usize>) {
        for request in requests {
            if let Some(claim) = self.libraries.claims.persistent.get(&request).cloned() {
                self.count_use(&claim);
                self.libraries.claims.open.insert(request, vec![claim]);
            }
        }
    }

    pub(super) fn complete_requests(&mut self, requests: Vec<usize>) {
        let claims = &mut self.libraries.claims;
        for request in requests {
            for claim in claims.open.remove(&request).into_iter().flatten() {
                claims.close(claim, &self.queues);
            }
        }
    }

    pub(super) fn free_requests(&mut self, requests: Vec<usize>) {
        requests.iter().for_each(|it| _ = self.libraries.claims.persistent.remove(it));
        self.complete_requests(requests);
    }
}
