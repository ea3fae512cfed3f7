//! The numbers and the matrices that cuBLAS is given.

use std::ops::Range;

use half::{bf16, f16};

use super::{Failure, Result};

/// A real and an imaginary part, which hold any element exactly.
pub type Number = [f64; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Half,
    Brain,
    Single,
    Double,
    Byte,
    Integer,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub part: Part,
    pub is_complex: bool,
}

impl Type {
    /// That of a routine whose name has this letter.
    pub fn lettered(letter: char) -> Option<Self> {
        let part = match letter {
            'H' => Part::Half,
            'S' | 'C' => Part::Single,
            'D' | 'Z' => Part::Double,
            _ => return None,
        };
        Some(Self { part, is_complex: matches!(letter, 'C' | 'Z') })
    }

    /// From a `cudaDataType`.
    pub fn numbered(code: i32) -> Result<Self> {
        let part = match code {
            0 | 4 => Part::Single,
            1 | 5 => Part::Double,
            2 => Part::Half,
            3 | 7 => Part::Byte,
            10 => Part::Integer,
            14 => Part::Brain,
            _ => return Err(Failure::NotSupported),
        };
        Ok(Self { part, is_complex: matches!(code, 4 | 5 | 7) })
    }

    /// From a `cublasComputeType_t`, for a result of this type.
    pub fn computing(self, code: i32) -> Result<Self> {
        let part = match code {
            64 | 65 => Part::Half,
            68 | 69 | 74 | 75 | 77 | 78 => Part::Single,
            70 | 71 => Part::Double,
            72 | 73 => Part::Integer,
            _ => return Err(Failure::NotSupported),
        };
        Ok(Self { part, ..self })
    }

    pub fn parts(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    fn part_bytes(self) -> usize {
        match self.part {
            Part::Byte => 1,
            Part::Half | Part::Brain => 2,
            Part::Single | Part::Integer => 4,
            Part::Double => 8,
        }
    }

    pub fn bytes(self) -> usize {
        self.part_bytes() * self.parts()
    }

    /// # Safety
    /// The element can be read.
    pub unsafe fn read(self, address: usize) -> Number {
        // SAFETY: the caller's promise.
        let part = |at: usize| unsafe {
            match self.part {
                Part::Half => (at as *const f16).read_unaligned().into(),
                Part::Brain => (at as *const bf16).read_unaligned().into(),
                Part::Single => (at as *const f32).read_unaligned().into(),
                Part::Double => (at as *const f64).read_unaligned(),
                Part::Byte => (at as *const i8).read().into(),
                Part::Integer => (at as *const i32).read_unaligned().into(),
            }
        };
        [part(address), if self.is_complex { part(address + self.part_bytes()) } else { 0.0 }]
    }

    /// # Safety
    /// The element can be written.
    pub unsafe fn write(self, address: usize, number: Number) {
        for (index, value) in number.into_iter().take(self.parts()).enumerate() {
            let at = address + index * self.part_bytes();
            // SAFETY: the caller's promise.
            unsafe {
                match self.part {
                    Part::Half => (at as *mut f16).write_unaligned(f16::from_f64(value)),
                    Part::Brain => (at as *mut bf16).write_unaligned(bf16::from_f64(value)),
                    Part::Single => (at as *mut f32).write_unaligned(value as f32),
                    Part::Double => (at as *mut f64).write_unaligned(value),
                    Part::Byte => (at as *mut i8).write(value as i8),
                    Part::Integer => (at as *mut i32).write_unaligned(value as i32),
                }
            }
        }
    }
}

/// Where the matrices of a batch are.
#[derive(Clone, Copy)]
pub enum Batch {
    /// So many elements apart.
    Strided(i64),
    /// The address is that of a list of theirs.
    Listed,
}

/// An operand, after any transposition.
#[derive(Clone, Copy)]
pub struct Matrix {
    /// As cuBLAS's manual calls it.
    pub name: &'static str,
    pub address: usize,
    pub batch: Batch,
    pub ty: Type,
    pub shape: [usize; 2],
    /// The elements from one row to the next, and from one column to the next. Where one is negative,
    /// the address is still the lowest.
    pub steps: [i64; 2],
    pub is_conjugated: bool,
}

impl Matrix {
    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.steps);
        Self { shape: [columns, rows], steps: [across, down], ..self }
    }

    /// From its first byte to its last. It is not empty.
    pub fn bytes(&self) -> usize {
        let reach = |axis: usize| {
            (self.shape[axis] - 1).saturating_mul(self.steps[axis].unsigned_abs() as usize)
        };
        reach(0).saturating_add(reach(1)).saturating_add(1).saturating_mul(self.ty.bytes())
    }

    /// The addresses of its elements, column by column, if it starts at `start`.
    pub fn elements(self, start: usize) -> impl Iterator<Item = usize> {
        let offset = move |axis: usize, index: usize| {
            let index = if self.steps[axis] < 0 { self.shape[axis] - 1 - index } else { index };
            index * self.steps[axis].unsigned_abs() as usize * self.ty.bytes()
        };
        (0..self.shape[1]).flat_map(move |column| {
            (0..self.shape[0]).map(move |row| start + offset(1, column) + offset(0, row))
        })
    }

    /// The same bytes, in runs of adjacent ones.
    pub fn runs(self, start: usize) -> Vec<Range<usize>> {
        let stored = if self.steps[0] == 1 { self } else { self.transposed() };
        let mut runs = Vec::<Range<usize>>::new();
        for address in stored.elements(start) {
            match runs.last_mut() {
                Some(run) if run.end == address => run.end += self.ty.bytes(),
                _ => runs.push(address..address + self.ty.bytes()),
            }
        }
        runs
    }
}
