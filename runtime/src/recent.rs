//! A thread's latest answers to one question about addresses, which it can repeat without a lock.

use std::cell::Cell;

const PLACE_BITS: u32 = 8;

/// The address, and whatever else the answer depends on, such as a version. It is never all zeros.
pub type Question = [usize; 3];

pub struct Recent<T>([Cell<(Question, T)>; 1 << PLACE_BITS]);

/// An answer that a new thread's table can be filled with.
pub trait Blank: Copy {
    const BLANK: Self;
}

impl Blank for bool {
    const BLANK: Self = false;
}

impl<T: Blank> Recent<T> {
    pub const fn new() -> Self {
        Self([const { Cell::new(([0; 3], T::BLANK)) }; 1 << PLACE_BITS])
    }

    #[inline(always)]
    pub fn get(&self, question: Question, ask: impl FnOnce() -> T) -> T {
        const GOLDEN: usize = 0x9e37_79b9_7f4a_7c15;
        let place = &self.0[question[0].wrapping_mul(GOLDEN) >> (usize::BITS - PLACE_BITS)];
        let ([a, b, c], known) = place.get();
        if (a, b, c) == question.into() {
            return known;
        }
        let answer = ask();
        place.set((question, answer));
        answer
    }
}
