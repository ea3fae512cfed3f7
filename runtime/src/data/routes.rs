//! Finds the array components that the first kernel of a pair takes as parameters.
//!
//! The device's copy of a descriptor agrees with the host's if this construct attaches it. Only such
//! a descriptor is read, so a subscript that the kernel never uses may lead anywhere.

use std::sync::atomic::{AtomicBool, Ordering};

use rex_abi::assumed;

use crate::construct::{Construct, Item, Parameter, Reason, flag, read_value};
use crate::data::descriptor::{Dimension, Layout};
use crate::data::storage::Storage;
use crate::engine::target::Target;
use crate::interface::fortran::COMPACT_MARGIN;
use crate::launch::overlap::Claim;

const MOST_DIMENSIONS: usize = 15;

/// Some kernel may have given a pointer component another target than the host's.
static ARE_REPOINTED: AtomicBool = AtomicBool::new(false);

pub fn are_repointed() -> bool {
    ARE_REPOINTED.load(Ordering::Relaxed)
}

pub fn distrust_pointers() {
    ARE_REPOINTED.store(true, Ordering::Relaxed);
}

#[derive(Clone, Copy)]
pub enum Hop {
    /// At a variable, whose dimensions follow.
    Start(usize),
    Dimension(Dimension),
    Subscript(i64),
    /// By this many bytes.
    Advance(i64),
    /// To the data of the descriptor here.
    Follow(Described),
    /// Ends a route, and fills this parameter and those of the strides.
    Pass {
        parameter: usize,
        way: u32,
    },
}

/// What the type says of an allocatable or pointer component.
#[derive(Clone, Copy)]
pub struct Described {
    pub layout: Layout,
    /// It is allocatable.
    pub is_dense: bool,
    /// The size of its descriptor.
    pub bytes: usize,
    pub rank: usize,
    pub element: usize,
}

/// Where a route has come to.
struct Cursor {
    address: usize,
    element: usize,
    dimensions: [Dimension; MOST_DIMENSIONS],
    /// Those that have no subscript yet.
    open: std::ops::Range<usize>,
}

impl Cursor {
    fn new() -> Self {
        let dimensions = [Dimension { lower: 0, extent: 0, stride: 0 }; MOST_DIMENSIONS];
        Self { address: 0, element: 0, dimensions, open: 0..0 }
    }

    fn go_to(&mut self, address: usize, element: usize) {
        (self.address, self.element, self.open) = (address, element, 0..0);
    }

    fn add(&mut self, dimension: Dimension) -> Option<()> {
        *self.dimensions.get_mut(self.open.end)? = dimension;
        self.open.end += 1;
        Some(())
    }

    /// The address that subscripts count from, if the array is as `rex::Component` assumes.
    fn origin(&self) -> Option<usize> {
        let (element, mut origin, mut reach) = (self.element as i64, self.address, 0u64);
        for (index, each) in self.dimensions[self.open.clone()].iter().enumerate() {
            if each.stride.checked_rem(element)? != 0 || (index == 0 && each.stride != element) {
                return None;
            }
            let last = each.lower.checked_add(each.extent)?;
            let farthest = each.lower.unsigned_abs().max(last.unsigned_abs()) + COMPACT_MARGIN;
            let stride = (each.stride / element).unsigned_abs().max(1);
            reach = reach.saturating_add(farthest.saturating_mul(stride));
            origin = origin.wrapping_sub(each.lower.wrapping_mul(each.stride) as usize);
        }
        (reach < 1 << 31).then_some(origin)
    }
}

impl Construct {
    #[inline(never)]
    pub fn follow_routes(&mut self) {
        let routes = std::mem::take(&mut self.routes);
        let mut each = routes.split_inclusive(|hop| matches!(hop, Hop::Pass { .. }));
        let cursor = &mut Cursor::new();
        self.needs_general =
            self.needs_general || each.any(|it| self.follow_route(it, cursor).is_none());
        self.routes = routes;
    }

    fn follow_route(&mut self, route: &[Hop], cursor: &mut Cursor) -> Option<()> {
        let [Hop::Start(address), hops @ ..] = route else { return None };
        cursor.go_to(*address, 0);
        for hop in hops {
            match *hop {
                Hop::Start(_) => return None,
                Hop::Dimension(dimension) => cursor.add(dimension)?,
                Hop::Subscript(subscript) => {
                    let Dimension { lower, stride, .. } = cursor.dimensions[cursor.open.next()?];
                    let bytes = subscript.wrapping_sub(lower).wrapping_mul(stride);
                    cursor.address = cursor.address.wrapping_add(bytes as usize);
                }
                Hop::Advance(bytes) => cursor.address = cursor.address.wrapping_add(bytes as usize),
                Hop::Follow(described) => {
                    self.follow_descriptor(cursor, described)?;
                    // The kernel can use no element of it, and its slots stay zero.
                    if cursor.address == 0 {
                        return Some(());
                    }
                }
                Hop::Pass { parameter, way } => self.pass_found(cursor, parameter, way)?,
            }
        }
        Some(())
    }

    fn follow_descriptor(&self, cursor: &mut Cursor, described: Described) -> Option<()> {
        let pointer = cursor.address;
        let Described { layout, is_dense, bytes, rank, element } = described;
        if !is_dense && are_repointed() {
            return None;
        }
        let own = self.attachments.iter().find(|it| it.pointer == pointer);
        let attachment = own.or_else(|| self.components.settled.attachment(pointer));
        let attachment = attachment.filter(|it| it.bytes == bytes)?;
        // SAFETY: what is attached is the host's memory.
        let data = unsafe { read_value(pointer, size_of::<usize>()) } as usize;
        // A pointer that is null on the host may have been associated by a kernel.
        if attachment.reason == Reason::NoTarget {
            return is_dense.then(|| cursor.go_to(0, element));
        }
        let (devices, number) = self.device?;
        let holds = |item: &Item| {
            item.flags & (flag::IF_REACHED | flag::PRIVATE) == 0
                && item.storage.span().contains(&data)
        };
        let is_mapped = match attachment.reason {
            Reason::Followed => true,
            Reason::Listed(item) if !self.items[item].storage.is_empty() => {
                self.items[item].base == data
            }
            _ => {
                self.items.iter().any(holds)
                    || Target { devices, number, site: &self.site }.mapped(data).is_some()
            }
        };
        // SAFETY: it is a descriptor, which has the size of one of this rank.
        let (found, mut dimensions) = unsafe { layout.shape(pointer, rank, element, is_dense) };
        cursor.go_to(data, element);
        dimensions.try_for_each(|it| cursor.add(it))?;
        (is_mapped && data != 0 && (rank == 0 || found == element)).then_some(())
    }

    fn pass_found(&mut self, cursor: &Cursor, parameter: usize, way: u32) -> Option<()> {
        let dimensions = &cursor.dimensions[cursor.open.clone()];
        let slots = self.parameters.get_mut(parameter..parameter + dimensions.len())?;
        *slots.first_mut()? = Parameter::Beside { data: cursor.address, origin: cursor.origin()? };
        for (slot, each) in slots.iter_mut().zip(dimensions).skip(1) {
            *slot = Parameter::Value((each.stride / cursor.element as i64) as u64);
        }
        if way & assumed::BOUNDED != 0 {
            let mut storage = Storage::new(cursor.address, cursor.element);
            dimensions.iter().for_each(|each| storage.repeat(each.extent, each.stride));
            self.claims.push(Claim::new(parameter, way, Some(storage.span())));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(dimensions: &[(i64, i64, i64)]) -> Option<usize> {
        let mut cursor = Cursor::new();
        cursor.go_to(0x10_0000, 8);
        for &(lower, extent, stride) in dimensions {
            cursor.add(Dimension { lower, extent, stride })?;
        }
        cursor.origin()
    }

    #[test]
    fn subscripts_count_from_zero_in_32_bits() {
        assert_eq!(origin(&[(1, 10, 8), (-2, 5, 80)]), Some(0x10_0000 - 8 + 160));
        assert_eq!(origin(&[(0, 10, 8), (1, 5, -80)]), Some(0x10_0000 + 80));
        assert_eq!([origin(&[(1, 10, 16)]), origin(&[(1, 2, 8), (1, 2, 20)])], [None; 2]);
        assert!(origin(&[((1 << 31) - 20, 10, 8)]).is_some());
        assert!(origin(&[(1, 1 << 10, 8), (1 << 21, 2, 8 << 10)]).is_none());
    }
}
