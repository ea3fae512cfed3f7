//! A firstprivate record with its components, which have the host's values whatever is mapped.

use crate::construct::{Construct, Item, Parameter, flag, read_value};
use crate::data::components::{Component, Kind, walk};
use crate::data::storage::host_bytes;
use crate::engine::target::Target;
use crate::observer::{self, Role};
use crate::report::stop;

/// No element needs more.
const ALIGNMENT: usize = 16;

pub struct PrivateCopy {
    /// The host's address of the variable.
    base: usize,
    /// The variable, and from `head` on the data of its allocatable components.
    bytes: Vec<u8>,
    head: usize,
    /// Where in `bytes` each of their addresses goes, and where that component's data is.
    addresses: Vec<(usize, usize)>,
    /// Where each pointer component is, and its target on the host.
    pointers: Vec<(usize, usize)>,
    pub copied_bytes: usize,
    /// The kernel parameter that stands for it.
    parameter: Option<usize>,
    /// The device memory for the components.
    block: usize,
}

impl PrivateCopy {
    /// Takes the host's values now. The pointer targets that must be mapped are added to `items`.
    ///
    /// # Safety
    /// `item` is host memory, and `components` describe its type.
    pub unsafe fn of(item: &Item, components: &[Component], items: &mut Vec<Item>) -> Self {
        // SAFETY: the caller's promise.
        let mut bytes = unsafe { host_bytes(item.storage.span()) }.to_vec();
        let head = bytes.len().next_multiple_of(ALIGNMENT);
        bytes.resize(head, 0);
        let (mut addresses, mut pointers, mut copied_bytes) = (Vec::new(), Vec::new(), 0);
        // With each record comes what turns its host address into its place in `bytes`.
        let visit = |component: &Component, address: usize, shift: usize| {
            let place = address.wrapping_add(shift);
            // SAFETY: the caller's promise.
            let target = unsafe { read_value(address, size_of::<usize>()) } as usize;
            // SAFETY: the caller's promise.
            let data = || Some(unsafe { component.data(address) }).filter(|it| !it.is_empty());
            match component.kind {
                Kind::Allocatable => {
                    let (data, at) = (data()?, bytes.len());
                    // SAFETY: the descriptor leads to it.
                    bytes.extend_from_slice(unsafe { host_bytes(data.span()) });
                    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
                    copied_bytes += component.heap_bytes(&data);
                    addresses.push((place, at));
                    return Some((data, at.wrapping_sub(target)));
                }
                Kind::Target => {
                    let storage = data()?;
                    items.push(Item {
                        name: item.name,
                        label: component.label,
                        flags: flag::TARGET,
                        base: target,
                        storage,
                    });
                    pointers.push((place, target));
                }
                Kind::Pointer if target != 0 => pointers.push((place, target)),
                _ => {}
            }
            None
        };
        let shift = item.storage.begin.wrapping_neg();
        let (records, mut picks) = (item.storage.clone(), Default::default());
        // SAFETY: the caller's promise.
        unsafe { walk(records, shift, components, &mut picks, &mut Vec::new(), visit) };
        Self {
            base: item.base,
            bytes,
            head,
            addresses,
            pointers,
            copied_bytes,
            parameter: None,
            block: 0,
        }
    }

    fn component_bytes(&self) -> usize {
        self.bytes.len() - self.head
    }

    /// Whether the construct's items must be mapped before [`Self::send`].
    pub fn has_pointers(&self) -> bool {
        !self.pointers.is_empty()
    }

    /// Puts the components on the device, and makes the parameter lead to them.
    pub fn send(&mut self, target: Target, parameters: &mut [Parameter]) {
        if self.component_bytes() > 0 {
            let allocate = || target.allocate(self.component_bytes()).unwrap_or(0);
            self.block = observer::serving(Role::PrivateCopy, allocate);
            if self.block == 0 {
                stop(format_args!("{}: no device memory for a firstprivate variable", target.site));
            }
        }
        let own = self.addresses.iter().map(|&(place, at)| (place, self.block + at - self.head));
        let mapped =
            (self.pointers.iter()).map(|&(place, host)| (place, target.hand_over(host, host)));
        for (place, address) in own.chain(mapped) {
            self.bytes[place..][..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
        }
        observer::serving(Role::PrivateCopy, || {
            target.upload(self.block, &self.bytes[self.head..])
        });
        if let Some(Parameter::Copy { base, begin, .. }) =
            self.parameter.map(|at| &mut parameters[at])
        {
            let address = self.bytes.as_ptr() as usize;
            (*base, *begin) = (address.wrapping_add(base.wrapping_sub(*begin)), address);
        }
    }

    pub fn free(self, target: Target) {
        if self.block != 0 {
            target.free(self.block);
        }
    }
}

impl Construct {
    /// Finds the parameter of each private copy, while it still has the host's address.
    pub fn place_private_copies(&mut self) {
        for index in 0..self.private_copies.len() {
            let (earlier, rest) = self.private_copies.split_at_mut(index);
            let is_its = |(at, parameter): (usize, &Parameter)| {
                matches!(*parameter, Parameter::Copy { base, bytes, .. }
                    if base == rest[0].base && bytes.next_multiple_of(ALIGNMENT) == rest[0].head)
                    && earlier.iter().all(|other| other.parameter != Some(at))
            };
            rest[0].parameter = self.parameters.iter().enumerate().position(is_its);
        }
    }
}
