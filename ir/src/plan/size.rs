//! Numbers that the host works out for each launch.

use std::ops::{Add, Mul, Sub};

/// What the variables in one function's frame may come to. The driver sets a kernel's stack aside
/// for each thread that the device can hold, some 270,000, however few the launch has.
pub const FRAME_BYTES: u64 = 64 << 10;
/// A variable of up to this size always stays there, as it may be in registers.
pub const SMALL_VARIABLE_BYTES: u64 = 512;

/// A formula over the real numbers, so that nothing in it overflows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Size {
    Constant(i64),
    /// The host's value of a signed integer, which lies `offset` bytes into a variable.
    Integer {
        holder: Holder,
        offset: u64,
        bytes: u8,
    },
    /// The bytes of this item of the kernel's [`super::Parameter::Scratch`].
    Partial(usize),
    /// The bytes of the launch's [`super::Component::copied`] components.
    Components,
    Sum(Vec<Size>),
    Product(Vec<Size>),
    /// The divisor is positive.
    Quotient(Box<Size>, i64),
    Max(Vec<Size>),
    Min(Vec<Size>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    /// An index into [`super::Kernel::parameters`]: the slot itself, or the variable that it leads to.
    Parameter(usize),
    /// A device variable, by its device symbol.
    Global(String),
}

impl Size {
    pub fn max(self, other: Self) -> Self {
        self.join(other, Self::Max, Ord::max, None)
    }

    pub fn min(self, other: Self) -> Self {
        self.join(other, Self::Min, Ord::min, None)
    }

    pub fn operands(&self) -> &[Size] {
        match self {
            Self::Constant(_) | Self::Integer { .. } | Self::Partial(_) | Self::Components => &[],
            Self::Quotient(dividend, _) => std::slice::from_ref(dividend),
            Self::Sum(all) | Self::Product(all) | Self::Max(all) | Self::Min(all) => all,
        }
    }

    /// Applies an operation whose operands may come in any order, and folds its constants. Without
    /// an `identity`, repeating an operand changes nothing.
    fn join(
        self,
        other: Self,
        make: fn(Vec<Size>) -> Size,
        fold: fn(i64, i64) -> i64,
        identity: Option<i64>,
    ) -> Self {
        let kind = std::mem::discriminant(&make(Vec::new()));
        let flat = |size: Size| match std::mem::discriminant(&size) == kind {
            true => size.operands().to_vec(),
            false => vec![size],
        };
        let (mut operands, mut constant) = (Vec::new(), None);
        for operand in [self, other].into_iter().flat_map(flat) {
            match operand {
                Self::Constant(value) => {
                    constant = Some(constant.map_or(value, |it| fold(it, value)))
                }
                _ if identity.is_none() && operands.contains(&operand) => {}
                _ => operands.push(operand),
            }
        }
        let is_needed = operands.is_empty() || constant != identity;
        operands.extend(constant.filter(|_| is_needed).map(Self::Constant));
        if operands.len() == 1 { operands.remove(0) } else { make(operands) }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.join(other, Self::Sum, i64::saturating_add, Some(0))
    }
}

impl Mul for Size {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.join(other, Self::Product, i64::saturating_mul, Some(1))
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(other.mul(Self::Constant(-1)))
    }
}
