//! The least and greatest value of an integer, as far as the host can tell before a launch.

use std::ops::{Add, Mul, Sub};

use rex_ir::plan::Size;

/// A formula that grows past this many terms counts as unknown.
const MOST_TERMS: usize = 64;

/// An end is `None` when it is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Range {
    pub low: Option<Size>,
    pub high: Option<Size>,
}

impl From<Size> for Range {
    fn from(size: Size) -> Self {
        Self { low: Some(size.clone()), high: Some(size) }
    }
}

impl From<i64> for Range {
    fn from(value: i64) -> Self {
        Size::Constant(value).into()
    }
}

fn both(one: Option<Size>, other: Option<Size>, join: fn(Size, Size) -> Size) -> Option<Size> {
    fn terms(size: &Size) -> usize {
        1 + size.operands().iter().map(terms).sum::<usize>()
    }
    Some(join(one?, other?)).filter(|size| terms(size) <= MOST_TERMS)
}

/// For an end that either operand alone sets a limit to.
fn either(one: Option<Size>, other: Option<Size>, join: fn(Size, Size) -> Size) -> Option<Size> {
    both(one.clone(), other.clone(), join).or(one).or(other)
}

impl Range {
    /// The values of both.
    pub fn union(self, other: Self) -> Self {
        Self {
            low: both(self.low, other.low, Size::min),
            high: both(self.high, other.high, Size::max),
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            low: either(self.low, other.low, Size::max),
            high: both(self.high, other.high, Size::max),
        }
    }

    pub fn min(self, other: Self) -> Self {
        Self {
            low: both(self.low, other.low, Size::min),
            high: either(self.high, other.high, Size::min),
        }
    }

    /// The divisor is positive. Truncation takes less than 1 from the quotient.
    pub fn over(self, divisor: i64) -> Self {
        let divide = |size| Size::Quotient(Box::new(size), divisor);
        Self {
            low: self.low.map(|low| divide(low) - Size::Constant(1)),
            high: self.high.map(divide),
        }
    }

    /// Whether its greatest value is above another's, for a launch whose integers are all large.
    pub fn may_exceed(&self, other: &Self) -> bool {
        fn sample(size: &Size) -> f64 {
            let operands = size.operands().iter().map(sample);
            match size {
                Size::Constant(value) => *value as f64,
                // Integers that lie later are larger, as a descriptor's upper bounds are.
                Size::Integer { offset, .. } => 1000.0 + *offset as f64,
                Size::Partial(_) | Size::Components => 1000.0,
                Size::Sum(_) => operands.sum(),
                Size::Product(_) => operands.product(),
                Size::Quotient(_, divisor) => operands.sum::<f64>() / *divisor as f64,
                Size::Max(_) => operands.fold(f64::MIN, f64::max),
                Size::Min(_) => operands.fold(f64::MAX, f64::min),
            }
        }
        self.high.as_ref().zip(other.high.as_ref()).is_none_or(|(a, b)| sample(a) > sample(b))
    }

    /// The number of integers from this one to `last`.
    pub fn count_to(self, last: Self) -> Self {
        last - self + 1.into()
    }
}

impl Add for Range {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: both(self.low, other.low, Size::add),
            high: both(self.high, other.high, Size::add),
        }
    }
}

impl Sub for Range {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            low: both(self.low, other.high, Size::sub),
            high: both(self.high, other.low, Size::sub),
        }
    }
}

/// The factors of a size are taken not to be negative.
impl Mul for Range {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            low: both(self.low, other.low, Size::mul),
            high: both(self.high, other.high, Size::mul),
        }
    }
}
