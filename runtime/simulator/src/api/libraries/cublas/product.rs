//! The one operation that cuBLAS queues: `c = alpha * a * b + beta * c`, for each matrix of a batch.

use std::ops::Range;

use rex_profile::kernel::Action;

use super::blas::{self, Packed};
use super::matrix::{Batch, Matrix, Number, Type};
use crate::api::Driver;
use crate::api::copy::Side;
use crate::fault;
use crate::host::Contents;
use crate::kernel::{Footprint, signals};
use crate::memory::Window;

pub const ZERO: Number = [0.0; 2];
pub const ONE: Number = [1.0, 0.0];

#[derive(Clone, Copy)]
pub enum Scalar {
    Value(Number),
    /// It is read from the device when the product runs.
    At(usize, Type),
}

pub struct Product {
    pub routine: &'static str,
    pub(super) device: usize,
    pub(super) computed: Type,
    pub(super) scalars: [Scalar; 2],
    pub(super) a: Matrix,
    /// `None` is the number 1.
    pub(super) b: Option<Matrix>,
    pub(super) c: Matrix,
    /// `c` is a variable of the host's, for which the call waits.
    pub(super) returns: bool,
    pub(super) count: usize,
}

/// A product that is running.
struct Run<'a> {
    driver: &'a Driver,
    product: &'a Product,
    footprint: Option<&'a mut Footprint>,
}

impl Driver {
    pub(in crate::api) fn run_product(&self, product: &Product, footprint: Option<&mut Footprint>) {
        let _arithmetic = signals::Arithmetic::enter();
        let mut run = Run { driver: self, product, footprint };
        let scalars = [("alpha", product.scalars[0]), ("beta", product.scalars[1])];
        let scalars = scalars.map(|(name, scalar)| match scalar {
            Scalar::Value(number) => number,
            // SAFETY: it is checked and open.
            Scalar::At(address, ty) => {
                run.fetch(name, address, ty.bytes(), || unsafe { ty.read(address) })
            }
        });
        (0..product.count).for_each(|index| run.multiply(index, scalars));
    }
}

impl Run<'_> {
    /// Stops the program unless the device can reach these bytes.
    fn open(&self, name: &str, address: usize, bytes: usize) -> Window {
        let Self { driver, product, .. } = self;
        let what = format!("operand `{name}` of {}", product.routine);
        let span = address..address.saturating_add(bytes);
        let is_hosts = product.returns && name == product.c.name;
        driver.check(&what, if is_hosts { Side::Host } else { Side::Device }, &span);
        let owner = driver.memory.find(address, 1).and_then(|region| region.device);
        if owner.is_some_and(|owner| owner != product.device) {
            let place = driver.memory.describe(address, bytes);
            fault::stop(format_args!("on device {}, the {what} is {place}", product.device));
        }
        Window::open(span)
    }

    fn note(&mut self, action: Action, runs: impl FnOnce() -> Vec<Range<usize>>) {
        let mut contents = Contents::lock();
        for run in (contents.is_some() || self.footprint.is_some()).then(runs).into_iter().flatten()
        {
            if let Some(contents) = &mut contents {
                contents.access(&[run.start], run.len(), action, &self.driver.memory);
            }
            self.footprint.iter_mut().for_each(|it| it.push((run.clone(), action)));
        }
    }

    fn fetch<T>(&mut self, name: &str, address: usize, bytes: usize, read: impl Fn() -> T) -> T {
        let _window = self.open(name, address, bytes);
        self.note(Action::Read, || Vec::from_iter(Some(address..address + bytes)));
        read()
    }

    /// Where one matrix of a batch is.
    fn start(&mut self, matrix: &Matrix, index: usize) -> usize {
        match matrix.batch {
            Batch::Strided(stride) => {
                let bytes = stride.wrapping_mul((index * matrix.ty.bytes()) as i64);
                matrix.address.wrapping_add_signed(bytes as isize)
            }
            Batch::Listed => {
                let entry = matrix.address.wrapping_add(index * size_of::<usize>());
                // SAFETY: it is checked and open.
                let read = || unsafe { (entry as *const usize).read_unaligned() };
                self.fetch(&format!("{}array", matrix.name), entry, size_of::<usize>(), read)
            }
        }
    }

    fn pack(&mut self, matrix: &Matrix, index: usize) -> Packed {
        let start = self.start(matrix, index);
        let _window = self.open(matrix.name, start, matrix.bytes());
        self.note(Action::Read, || matrix.runs(start));
        let numbers = matrix.elements(start).map(|address| {
            // SAFETY: it is checked and open.
            let [real, imaginary] = unsafe { matrix.ty.read(address) };
            [real, if matrix.is_conjugated { -imaginary } else { imaginary }]
        });
        Packed::new(self.product.computed, matrix.shape[0] * matrix.shape[1], numbers)
    }

    /// An operand whose factor is zero is not read, and need not be there.
    fn multiply(&mut self, index: usize, [alpha, beta]: [Number; 2]) {
        let Product { computed, a, b, c, .. } = *self.product;
        let start = self.start(&c, index);
        drop(self.open(c.name, start, c.bytes()));
        let ([m, n], k) = (c.shape, if alpha == ZERO { 0 } else { a.shape[1] });
        let filled = |count, number| Packed::new(computed, count, std::iter::repeat(number));
        let [a, b] = [Some(a), b].map(|matrix| match matrix {
            Some(matrix) if k > 0 => self.pack(&matrix, index),
            _ => filled(1, ONE),
        });
        let mut result = if beta == ZERO { filled(m * n, ZERO) } else { self.pack(&c, index) };
        blas::gemm([m, n, k], [alpha, beta], [&a, &b], &mut result);
        let _window = self.open(c.name, start, c.bytes());
        self.note(Action::Write, || c.runs(start));
        // SAFETY: it is checked and open.
        c.elements(start).zip(result.numbers()).for_each(|(at, it)| unsafe { c.ty.write(at, it) });
    }
}
