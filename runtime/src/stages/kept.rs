//! The device storage of variables that are a region's own, and live from one launch to the next.

use std::ffi::c_int;

use crate::engine::target::Target;
use crate::observer::{self, Role};
use crate::report::stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// A copy of the host's variable that the region was given as this parameter.
    Parameter(usize),
    Slot(c_int),
}

/// What a copy starts with.
#[derive(Default)]
pub enum First {
    #[default]
    Nothing,
    Bytes(Vec<u8>),
    /// The device's address for this one of the host.
    Pointer(usize),
}

struct Block {
    key: Key,
    wanted: usize,
    /// From the start of the storage to the address that a kernel gets.
    offset: usize,
    first: First,
    /// Its device address and size, once a stage has used it.
    allocation: Option<(usize, usize)>,
}

#[derive(Default)]
pub struct Kept(Vec<Block>);

impl Kept {
    pub fn add(&mut self, key: Key, wanted: usize, offset: usize, first: First) {
        self.0.push(Block { key, wanted, offset, first, allocation: None });
    }

    /// What a slot has held may be lost.
    pub fn reserve(&mut self, key: Key, bytes: usize) {
        match self.0.iter_mut().find(|block| block.key == key) {
            Some(block) => block.wanted = block.wanted.max(bytes),
            None => self.add(key, bytes, 0, First::Nothing),
        }
    }

    /// The address for a kernel. An absent or unallocated variable has none.
    pub fn address(&mut self, key: Key, target: Target, locate: impl Fn(usize) -> usize) -> usize {
        let Some(block) = self.0.iter_mut().find(|block| block.key == key) else { return 0 };
        if let Some((address, _)) = block.allocation.filter(|it| it.1 >= block.wanted) {
            return address.wrapping_add(block.offset);
        }
        block.free(target);
        let (address, bytes) = observer::serving(Role::PrivateCopy, || {
            let bytes = block.wanted.max(1);
            let address = target.allocate(bytes).unwrap_or_else(|| {
                stop(format_args!("{}: no device memory for a private variable", target.site))
            });
            match std::mem::take(&mut block.first) {
                First::Nothing => {}
                First::Bytes(bytes) => target.upload(address, &bytes),
                First::Pointer(host) => target.upload(address, &locate(host).to_ne_bytes()),
            }
            (address, bytes)
        });
        block.allocation = Some((address, bytes));
        address.wrapping_add(block.offset)
    }

    pub fn free(mut self, target: Target) {
        self.0.iter_mut().for_each(|block| block.free(target));
    }
}

impl Block {
    fn free(&mut self, target: Target) {
        self.allocation.take().into_iter().for_each(|(address, _)| target.free(address));
    }
}
