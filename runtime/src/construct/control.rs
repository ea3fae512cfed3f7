//! The directives that have no data and no kernel.

use rex_abi::control;

use super::Construct;
use crate::host::current;

impl Construct {
    /// Does one of the things in [`control`].
    pub fn control(&self, kind: u32) {
        let named = self.device_types.first().copied();
        if matches!(kind, control::START | control::SELECT)
            && (named.is_some() || self.device_clause.is_some())
        {
            let kind = named.unwrap_or_else(current::device_type);
            current::select(&self.site, kind, self.device_clause);
        }
        self.default_queue.into_iter().for_each(current::set_default_queue);
    }
}
