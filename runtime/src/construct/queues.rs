//! What a construct's `async` and `wait` clauses say.

/// The values are as the program gave them.
#[derive(Default)]
pub struct Queues {
    pub own: Option<i64>,
    pub after: Vec<i64>,
    pub is_after_all: bool,
    /// The device whose queues it comes after, if not its own.
    pub after_device: Option<i64>,
}

impl Queues {
    pub fn clear(&mut self) {
        (self.own, self.is_after_all, self.after_device) = Default::default();
        self.after.clear();
    }

    #[inline(always)]
    pub fn are_none(&self) -> bool {
        self.own.is_none() && self.after.is_empty() && !self.is_after_all
    }
}
