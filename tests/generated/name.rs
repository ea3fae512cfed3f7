//! The ways in which code can name a piece of data.
//!
//! Every array of a case has the same number of *elements in use*, counted from 0. Each name knows
//! its subscripts for them, so statements can reach one element through any of its names.

use crate::random::Random;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Integer,
    /// A structure that holds the integer, and gives it a default value.
    Cell,
    Record(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holding {
    Direct,
    /// In C, a `restrict` pointer.
    Allocatable,
    Pointer,
}

/// What a region that lists the name in no clause gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Implicit {
    Mapped,
    /// The data, if something else has mapped it.
    Found,
    /// A copy, or no data at all.
    Detached,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub ty: Type,
    /// `None` for a scalar.
    pub layout: Option<Layout>,
    pub holding: Holding,
    pub implicit: Implicit,
    /// It is no component or associate name, so a data-sharing clause may list it.
    pub is_variable: bool,
    /// A pointer may point at it.
    pub is_target: bool,
    /// C cannot write through it without a cast.
    pub is_constant: bool,
    /// It means the same data in a called procedure.
    pub is_global: bool,
    /// The procedure declares its storage.
    pub is_local: bool,
}

impl Name {
    pub fn new(text: String, ty: Type, layout: Option<Layout>, holding: Holding) -> Self {
        Self {
            text,
            ty,
            layout,
            holding,
            implicit: Implicit::Mapped,
            is_variable: true,
            is_target: holding == Holding::Pointer,
            is_constant: false,
            is_global: false,
            is_local: false,
        }
    }

    pub fn is_contiguous(&self) -> bool {
        self.layout.is_none_or(|layout| layout.is_contiguous)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub lower: i64,
    pub length: i64,
    /// Element `e` has the subscript `first + step * e`.
    pub first: i64,
    pub step: i64,
    pub in_use: i64,
    pub is_contiguous: bool,
}

/// Subscripts of an array that include all its elements in use.
pub struct Section {
    pub start: i64,
    pub end: i64,
    pub stride: i64,
    /// That of a new name for the section.
    pub layout: Layout,
}

impl Layout {
    pub fn dense(lower: i64, length: i64) -> Self {
        Self { lower, length, first: lower, step: 1, in_use: length, is_contiguous: true }
    }

    /// It may have other elements before, between and after those in use.
    pub fn padded(random: &Random, lower: i64, in_use: i64) -> Self {
        let (margin, step) = random.pick(&[(0, 1), (0, 1), (1, 1), (2, 1), (1, 2)]);
        let length = in_use * step + 2 * margin;
        Self { length, first: lower + margin, step, ..Self::dense(lower, in_use) }
    }

    pub fn upper(&self) -> i64 {
        self.lower + self.length - 1
    }

    pub fn subscript(&self, element: &str) -> String {
        if let Ok(element) = element.parse::<i64>() {
            return (self.first + self.step * element).to_string();
        }
        let is_word = element.chars().all(char::is_alphanumeric);
        let factor = if is_word { element.into() } else { format!("({element})") };
        match (self.first, self.step) {
            (0, 1) => element.into(),
            (first, 1) => format!("{first} + {factor}"),
            (first, ..=0) => format!("{first} - {} * {factor}", -self.step),
            (first, step) => format!("{first} + {step} * {factor}"),
        }
    }

    /// The same array, with another lower bound.
    pub fn rebased(&self, lower: i64) -> Self {
        Self { lower, first: self.first - self.lower + lower, ..*self }
    }

    pub fn section(&self, random: &Random, may_stride: bool, lower: i64) -> Section {
        let last = self.first + self.step * (self.in_use - 1);
        let size = if may_stride && random.chance(60) { self.step.abs() } else { 1 };
        let (low, high) = (self.first.min(last), self.first.max(last));
        let low = low - size * random.between(0..=(low - self.lower) / size);
        let high = high + size * random.between(0..=(self.upper() - high) / size);
        let (start, end, stride) =
            if may_stride && random.chance(25) { (high, low, -size) } else { (low, high, size) };
        let layout = Self {
            lower,
            length: (high - low) / size + 1,
            first: lower + (self.first - start) / stride,
            step: self.step / stride,
            in_use: self.in_use,
            is_contiguous: self.is_contiguous && stride == 1,
        };
        Section { start, end, stride, layout }
    }
}
