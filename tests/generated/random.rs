//! The choices of one seed.

use std::cell::RefCell;
use std::ops::RangeInclusive;

pub struct Random(RefCell<fastrand::Rng>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn between(&self, range: RangeInclusive<i64>) -> i64 {
        self.0.borrow_mut().i64(range)
    }

    pub fn chance(&self, percent: i64) -> bool {
        self.between(1..=100) <= percent
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        self.0.borrow_mut().choice(choices).unwrap().clone()
    }

    /// One of the choices whose condition holds.
    pub fn among<T: Clone>(&self, choices: &[(bool, T)]) -> T {
        let allowed: Vec<_> = choices.iter().filter(|(allowed, _)| *allowed).collect();
        self.pick(&allowed).1.clone()
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        self.0.borrow_mut().shuffle(items);
    }
}
