//! What a table says of one of the host's addresses. Each thread keeps its latest answers.

use super::table::{self, Table};
use crate::recent::{Blank, Recent};

#[derive(Clone, Copy)]
pub struct Answer {
    /// The device's address as for an empty span, or 0.
    extended: usize,
    /// The end of the mapping that holds the address, or 0.
    end: usize,
}

impl Blank for Answer {
    const BLANK: Self = Self { extended: 0, end: 0 };
}

thread_local! {
    static ANSWERS: Recent<Answer> = const { Recent::new() };
}

impl Answer {
    #[inline(always)]
    pub fn mapped(self) -> Option<usize> {
        (self.end != 0).then_some(self.extended)
    }

    #[inline(always)]
    pub fn extended(self) -> Option<usize> {
        (self.extended != 0).then_some(self.extended)
    }

    /// Whether one mapping holds all from the address up to `end`.
    #[inline(always)]
    pub fn reaches(self, end: usize) -> bool {
        end <= self.end
    }
}

impl Table {
    #[inline(never)]
    pub fn answer(&mut self, address: usize) -> Answer {
        let Some(mapping) = self.find(&(address..address)) else { return Answer::BLANK };
        let end = if mapping.span.start <= address { mapping.span.end } else { 0 };
        Answer { extended: mapping.translate(address), end }
    }
}

/// `ask` gives [`Table::answer`] of that device.
#[inline(always)]
pub fn find(device: i32, address: usize, ask: impl FnOnce() -> Answer) -> Answer {
    ANSWERS.with(|answers| answers.get([address, device as usize, table::version() as usize], ask))
}
