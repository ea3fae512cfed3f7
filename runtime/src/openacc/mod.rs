//! OpenACC's runtime library. [`rex_abi::openacc`] has its table.
//!
//! Each routine is one function for both languages. Those that stand for a directive describe it as
//! generated code would.

mod arguments;
mod data;
mod devices;
mod exports;
mod memory;
mod queues;

use crate::construct::site::Site;
use crate::construct::{self, Standard};
use crate::engine::target::Target;
use crate::host::current;

/// Messages name the routine in place of a line.
fn site(routine: &str) -> Site {
    let mut site = Site::default();
    site.set(routine.as_bytes(), 0);
    site
}

/// Opens the directive that a routine stands for.
fn begin(routine: &str) {
    construct::begin(routine.as_bytes(), 0);
    construct::with(|it| it.standard = Standard::OpenAcc);
}

/// The thread's current device, unless that is the host.
fn target(site: &Site) -> Option<Target<'_>> {
    current::open(site).map(|(devices, number)| Target { devices, number, site })
}
