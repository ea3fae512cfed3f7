//! User-defined reductions.

use super::Printer;

impl Printer<'_> {
    pub(super) fn reducers(&mut self) {}
}
