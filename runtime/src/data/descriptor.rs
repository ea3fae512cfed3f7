//! The host compilers' descriptors of allocatable and pointer arrays.

use crate::data::storage::Storage;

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

    /// The size of a descriptor, without what may follow its dimensions.
    pub fn bytes(self, rank: usize) -> usize {
        8 * match (self, rank) {
            (Layout::Gfortran, 0) => 1,
            (Layout::Gfortran, _) => 5 + 3 * rank,
            (Layout::Flang, _) => 3 + 3 * rank,
        }
    }

    /// # Safety
    /// `address` is that of an array's descriptor.
    pub unsafe fn rank(self, address: usize) -> usize {
        let offset = if self == Layout::Gfortran { 28 } else { 20 };
        // SAFETY: the caller's promise.
        unsafe { *((address + offset) as *const u8) }.into()
    }

    /// The identity of a polymorphic object's type, which follows the dimensions.
    ///
    /// # Safety
    /// `address` is that of such an object's descriptor, which has room for this rank.
    pub unsafe fn dynamic_type(self, address: usize, rank: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { ((address + self.bytes(rank)) as *const usize).read_unaligned() }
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

    /// The size of the elements of the descriptor at `address`, and its dimensions. Those of `dense`
    /// data are worked out from the extents. A scalar's has no size of its own.
    ///
    /// # Safety
    /// It is a descriptor of this rank, for as long as the dimensions are read.
    pub unsafe fn shape(
        self,
        address: usize,
        rank: usize,
        element: usize,
        dense: bool,
    ) -> (usize, impl Iterator<Item = Dimension>) {
        // SAFETY: the caller's promise.
        let word = move |index| unsafe { (address as *const i64).add(index).read_unaligned() };
        let element = match self {
            Layout::Gfortran if rank == 0 => element as i64,
            Layout::Gfortran => word(2),
            Layout::Flang => word(1),
        };
        let dimensions = (0..rank).scan(element, move |inner, dimension| {
            let at = |index| word(index + 3 * dimension);
            let (lower, extent) = match self {
                Layout::Gfortran => (at(6), at(7) - at(6) + 1),
                Layout::Flang => (at(3), at(4)),
            };
            let stride = match self {
                _ if dense => *inner,
                Layout::Gfortran => at(5) * word(4),
                Layout::Flang => at(5),
            };
            *inner *= extent.max(0);
            Some(Dimension { lower, extent, stride })
        });
        (element as usize, dimensions)
    }

    /// The data that the descriptor at `address` leads to.
    ///
    /// # Safety
    /// It is a descriptor of this rank.
    pub unsafe fn data(self, address: usize, rank: usize, element: usize, dense: bool) -> Storage {
        // SAFETY: the caller's promise.
        let first = unsafe { (address as *const usize).read_unaligned() };
        if first == 0 {
            return Storage::default();
        }
        // SAFETY: the caller's promise.
        let (element, dimensions) = unsafe { self.shape(address, rank, element, dense) };
        let mut storage = Storage::new(first, element);
        dimensions.for_each(|each| storage.repeat(each.extent, each.stride));
        storage
    }
}
