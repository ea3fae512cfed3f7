//! Where the host compiler puts the components of a derived type.

use rex_ir::{DescriptorLayout, Record, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub size: u64,
    pub alignment: u64,
}

/// What decides the size of the descriptor of an allocatable or pointer component.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Described {
    pub rank: u64,
    pub element: DescribedElement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DescribedElement {
    Intrinsic,
    /// `character(:)`.
    DeferredLength,
    Derived,
    Class,
    /// `class(*)`.
    Unlimited,
}

impl Footprint {
    pub const ADDRESS: Self = Self { size: 8, alignment: 8 };

    /// Of data that is stored in place. `None` if its size is not a constant.
    pub fn of(ty: &Type, records: &[Record]) -> Option<Self> {
        let count = ty.as_array().map_or(Some(1), |array| array.count())?;
        let (size, alignment) = match ty.element() {
            // The x87 kind is padded to 16 bytes.
            Type::Real { bytes: 10 } => (16, 16),
            Type::Complex { bytes: 10 } => (32, 16),
            Type::Complex { bytes } => (2 * u64::from(*bytes), u64::from(*bytes)),
            Type::Record(id) => (records[id.index()].size, records[id.index()].alignment),
            text @ Type::Character { .. } => (text.size(records)?, 1),
            other => (other.size(records)?, other.size(records)?),
        };
        Some(Self { size: size.checked_mul(count)?, alignment })
    }

    /// The bytes of a descriptor that come before anything about its dynamic type.
    pub fn before_type(rank: u64, layout: DescriptorLayout) -> u64 {
        match layout {
            DescriptorLayout::Gfortran if rank == 0 => 8,
            DescriptorLayout::Gfortran => 40 + 24 * rank,
            DescriptorLayout::Flang => 24 + 24 * rank,
        }
    }

    pub fn of_descriptor(described: Described, layout: DescriptorLayout) -> Self {
        use DescribedElement::*;
        let Described { rank, element } = described;
        let size = Self::before_type(rank, layout)
            + match (layout, element) {
                // A class has a table of bindings, and an unlimited one a length too.
                (DescriptorLayout::Gfortran, Class) => 8,
                (_, Class | Unlimited) | (DescriptorLayout::Flang, Derived) => 16,
                _ => 0,
            };
        Self { size, alignment: 8 }
    }
}

/// Places components one after another, each at its natural alignment.
#[derive(Debug)]
pub(crate) struct Placer {
    end: u64,
    alignment: u64,
    /// gfortran keeps the length of each `character(:)` component after all the components.
    hidden_lengths: u64,
    layout: DescriptorLayout,
}

impl Placer {
    pub fn new(layout: DescriptorLayout) -> Self {
        Self { end: 0, alignment: 1, hidden_lengths: 0, layout }
    }

    /// The offset of the next component. A parent type counts as one component.
    pub fn place(&mut self, footprint: Footprint) -> u64 {
        let offset = self.end.checked_next_multiple_of(footprint.alignment).unwrap_or(u64::MAX);
        self.end = offset.saturating_add(footprint.size);
        self.alignment = self.alignment.max(footprint.alignment);
        offset
    }

    /// The offset and size of the next component, which is a descriptor.
    pub fn place_descriptor(&mut self, described: Described) -> (u64, u64) {
        if self.layout == DescriptorLayout::Gfortran
            && described.element == DescribedElement::DeferredLength
        {
            self.hidden_lengths += 1;
        }
        let footprint = Footprint::of_descriptor(described, self.layout);
        (self.place(footprint), footprint.size)
    }

    pub fn finish(mut self) -> Footprint {
        for _ in 0..self.hidden_lengths {
            self.place(Footprint::ADDRESS);
        }
        let alignment = self.alignment;
        Footprint { size: self.place(Footprint { size: 0, alignment }), alignment }
    }
}
