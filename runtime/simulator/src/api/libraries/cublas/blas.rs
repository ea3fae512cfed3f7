//! The CPU's BLAS. It gets copies of the operands, since its threads cannot reach device memory.

use std::ffi::{c_char, c_int};
use std::sync::LazyLock;

use libloading::Library;
use rex_cubin::simulation::BLAS_VARIABLE;

use super::matrix::{Number, Part, Type};
use crate::fault;

const NAMES: [&str; 3] = ["libblas.so.3", "libopenblas.so.0", "libflexiblas.so.3"];

type Address = *const u8;
/// Fortran's, with the lengths of its two strings.
type Gemm = unsafe extern "C" fn(
    &c_char,
    &c_char,
    &c_int,
    &c_int,
    &c_int,
    Address,
    Address,
    &c_int,
    Address,
    &c_int,
    Address,
    *mut u8,
    &c_int,
    usize,
    usize,
);

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let named = std::env::var_os(BLAS_VARIABLE).filter(|name| !name.is_empty());
    let names = named.map_or_else(|| NAMES.map(Into::into).into(), |name| vec![name]);
    // SAFETY: a BLAS is safe to load.
    names.iter().find_map(|name| unsafe { Library::new(name) }.ok()).unwrap_or_else(|| {
        fault::stop(format_args!(
            "cuBLAS needs a BLAS for the CPU, and {} cannot be loaded\n  install one, such as \
             Debian's libblas3, or name its file in {BLAS_VARIABLE}",
            names[0].display()
        ))
    })
});

/// Numbers of one of the BLAS's four types, side by side.
pub struct Packed {
    ty: Type,
    count: usize,
    words: Vec<u64>,
}

impl Packed {
    /// They get the narrowest type that can compute as `computed` does.
    pub fn new(computed: Type, count: usize, numbers: impl Iterator<Item = Number>) -> Self {
        let is_wide = matches!(computed.part, Part::Double | Part::Integer);
        let ty = Type { part: if is_wide { Part::Double } else { Part::Single }, ..computed };
        let mut words = vec![0; (count * ty.bytes()).div_ceil(8)];
        for (index, number) in numbers.take(count).enumerate() {
            // SAFETY: there is room for so many.
            unsafe { ty.write(words.as_mut_ptr() as usize + index * ty.bytes(), number) };
        }
        Self { ty, count, words }
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        let address = |index| self.address() as usize + index * self.ty.bytes();
        // SAFETY: it holds so many.
        (0..self.count).map(move |index| unsafe { self.ty.read(address(index)) })
    }

    fn address(&self) -> Address {
        self.words.as_ptr().cast()
    }
}

/// `c = alpha * a * b + beta * c`, where `a` is `m` by `k`, and `b` is `k` by `n`.
pub fn gemm(sizes: [usize; 3], [alpha, beta]: [Number; 2], [a, b]: [&Packed; 2], c: &mut Packed) {
    let letter = match (c.ty.part, c.ty.is_complex) {
        (Part::Double, false) => 'd',
        (Part::Double, true) => 'z',
        (_, false) => 's',
        (_, true) => 'c',
    };
    let [m, n, k] = sizes.map(|size| {
        c_int::try_from(size)
            .unwrap_or_else(|_| fault::stop(format_args!("the BLAS cannot take a size of {size}")))
    });
    let [alpha, beta] = [alpha, beta].map(|it| Packed::new(c.ty, 1, [it].into_iter()));
    let (plain, result) = (b'N' as c_char, c.words.as_mut_ptr().cast());
    // SAFETY: that is the routine's type, and the operands have those sizes.
    unsafe {
        let gemm = LIBRARY.get::<Gemm>(format!("{letter}gemm_").as_bytes());
        let gemm = gemm.unwrap_or_else(|error| fault::stop(error));
        let [alpha, a, b, beta] = [&alpha, a, b, &beta].map(Packed::address);
        gemm(&plain, &plain, &m, &n, &k, alpha, a, &m, b, &k.max(1), beta, result, &m, 1, 1);
    }
}
