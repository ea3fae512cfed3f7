//! The host compilers' descriptors of allocatable and pointer arrays.

use crate::storage::Storage;

/// Whose array descriptors a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Gfortran,
    Flang,
}

/// One dimension of an array, with its stride in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub lower: i64,
    pub extent: i64,
    pub stride: i64,
}

impl Layout {
    pub fn decode(code: u32) -> Self {
        if code & rex_abi::layout::FLANG != 0 { Layout::Flang } else { Layout::Gfortran }
    }

    /// A descriptor as this compiler lays it out, without the type code, which no kernel reads.
    pub fn descriptor(self, address: usize, element: usize, dimensions: &[Dimension]) -> Vec<i64> {
        let (address, element) = (address as i64, element as i64);
        let rank = (dimensions.len() as i64) << 32;
        match self {
            Layout::Gfortran => {
                let stride = |each: &Dimension| each.stride / element.max(1);
                let offset = dimensions.iter().map(|each| -each.lower * stride(each)).sum();
                let triple =
                    |each: &Dimension| [stride(each), each.lower, each.lower + each.extent - 1];
                let header = [address, offset, element, rank, element];
                header.into_iter().chain(dimensions.iter().flat_map(triple)).collect()
            }
            Layout::Flang => {
                let triple = |each: &Dimension| [each.lower, each.extent, each.stride];
                [address, element, rank]
                    .into_iter()
                    .chain(dimensions.iter().flat_map(triple))
                    .collect()
            }
        }
    }

    /// The stride in elements of the array that the descriptor at `address` describes.
    ///
    /// # Safety
    /// It is a descriptor with this dimension, which counts from zero.
    pub unsafe fn stride(self, address: usize, dimension: usize) -> i64 {
        // SAFETY: the caller's promise.
        let word = |index| unsafe { (address as *const i64).add(index).read_unaligned() };
        word(5 + 3 * dimension) / if self == Layout::Flang { word(1).max(1) } else { 1 }
    }

    /// The data that the descriptor at `address` leads to. A scalar's has no size of its own.
    ///
    /// # Safety
    /// It is a descriptor of this rank.
    pub unsafe fn data(self, address: usize, rank: usize, element: usize, dense: bool) -> Storage {
        // SAFETY: the caller's promise.
        let word = |index| unsafe { (address as *const i64).add(index).read_unaligned() };
        if word(0) == 0 {
            return Storage::default();
        }
        let element = match self {
            Layout::Gfortran if rank == 0 => element as i64,
            Layout::Gfortran => word(2),
            Layout::Flang => word(1),
        };
        let extent = |dimension: usize| match self {
            Layout::Gfortran => word(7 + 3 * dimension) - word(6 + 3 * dimension) + 1,
            Layout::Flang => word(4 + 3 * dimension),
        };
        let (mut storage, mut inner) = (Storage::new(word(0) as usize, element as usize), element);
        for dimension in 0..rank {
            let stride = match self {
                _ if dense => inner,
                Layout::Gfortran => word(5 + 3 * dimension) * word(4),
                Layout::Flang => word(5 + 3 * dimension),
            };
            storage.repeat(extent(dimension), stride);
            inner *= extent(dimension).max(0);
        }
        storage
    }
}
