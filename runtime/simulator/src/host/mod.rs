//! The host's side of a run, in the user's terms.
//!
//! rex's runtime says which construct each host thread is on a [`visit`] to. That gives each of the
//! driver's calls its [`Origin`], and each allocation its name. For a profile, the `ledger` adds the
//! calls up by line and variable, and [`Contents`] finds the copies that achieve nothing.

mod contents;
pub mod debts;
mod ledger;
mod origin;
pub mod visit;

use std::ops::Range;

pub use contents::Contents;
pub use ledger::Account;
pub use origin::{Origin, Story, backtrace};
use rex_profile::host::Host;

use crate::settings::SETTINGS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// Adjacent bytes of a copy.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub host: usize,
    pub device: usize,
    pub bytes: usize,
    /// Where the host's bytes are now, which differs for a copy that has been staged.
    pub data: usize,
}

impl Run {
    fn on_host(self) -> Range<usize> {
        self.host..self.host + self.bytes
    }

    fn data(self) -> Range<usize> {
        self.data..self.data + self.bytes
    }

    fn on_device(self) -> Range<usize> {
        self.device..self.device + self.bytes
    }
}

fn is_profiled() -> bool {
    SETTINGS.profile.is_some()
}

/// Ends the record.
pub fn profile() -> Host {
    contents::finish();
    ledger::finish()
}
