//! Tells when the mappings that some components rest on have changed.

use std::ops::Range;

use super::{Direct, table};
use crate::construct::Attachment;
use crate::engine::target::Target;
use crate::engine::{Grid, Resident, Stamp, Watch};

impl Watch for Direct {
    fn start(
        &self,
        target: Target,
        spans: &mut dyn Iterator<Item = Range<usize>>,
        attachments: &[Attachment],
    ) -> Option<(Stamp, Vec<usize>)> {
        // Another device's table may change meanwhile, which only makes the stamp an old one.
        let table = &mut self.lock(target).table;
        let (stamp, mut absent) =
            (Stamp { watched: table::watched(), all: Some(table::version()) }, Vec::new());
        for span in spans.filter(|span| !span.is_empty()) {
            table.find(&span).filter(|it| it.holds(&span))?.watched_in = stamp.watched;
        }
        for attachment @ &Attachment { target, .. } in attachments {
            match table.find(&(target..target)) {
                Some(pointee) => pointee.watched_in = stamp.watched,
                None => absent.push(target),
            }
            if table.needs_attaching(attachment) {
                return None;
            }
        }
        Some((stamp, absent))
    }

    fn launch(&self, target: Target, grid: Grid, data: Resident) -> bool {
        self.run_resident(target, grid, data)
    }

    #[inline(always)]
    fn holds(&self, stamp: Stamp) -> bool {
        stamp.watched == table::watched() && stamp.all.is_none_or(|it| it == table::version())
    }
}
