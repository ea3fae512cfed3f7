//! The calls of libomptarget that constructs are made of.

use std::ops::Range;

use crate::construct::{Item, flag};
use crate::entries::Entries;
use crate::omptarget::{DataFunction, Offload, map_type};
use crate::registry::Devices;
use crate::report::stop;
use crate::site::Site;

/// One device, as one construct uses it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub devices: &'a Devices,
    pub number: i32,
    pub site: &'a Site,
}

impl<'a> Target<'a> {
    pub fn offload(self) -> &'a Offload {
        &self.devices.llvm.offload
    }

    /// libomptarget ends the program if this fails.
    pub fn call(self, function: DataFunction, entries: &mut Entries) {
        let location = self.site.whole();
        // SAFETY: the arrays are equally long, and the generated code vouches for their addresses.
        unsafe {
            function(
                &location.ident(),
                self.number.into(),
                entries.len() as i32,
                entries.bases.as_mut_ptr(),
                entries.begins.as_ptr(),
                entries.sizes.as_ptr(),
                entries.types.as_ptr(),
                entries.names(),
                0,
            );
        }
    }

    /// Calls `function` with one map type for each of `spans`.
    pub fn apply(
        self,
        function: DataFunction,
        bits: i64,
        spans: impl IntoIterator<Item = Range<usize>>,
    ) {
        let mut entries = Entries::default();
        spans.into_iter().for_each(|span| entries.push(None, bits, span.start, span));
        if entries.len() > 0 {
            self.call(function, &mut entries);
        }
    }

    /// Maps `span` of the array at `base`, and copies nothing.
    pub fn allocate(self, base: usize, span: Range<usize>) {
        let mut entries = Entries::default();
        entries.push(None, 0, base, span);
        self.call(self.offload().data_begin, &mut entries);
    }

    pub fn upload(self, address: usize, bytes: &[u8]) {
        let host = self.devices.gpus.len() as i32;
        self.copy((address, self.number), (bytes.as_ptr() as usize, host), bytes.len());
    }

    pub fn download(self, address: usize, length: usize) -> Vec<u8> {
        let (mut bytes, host) = (vec![0; length], self.devices.gpus.len() as i32);
        self.copy((bytes.as_mut_ptr() as usize, host), (address, self.number), length);
        bytes
    }

    /// Each side is an address and its device.
    fn copy(self, to: (usize, i32), from: (usize, i32), bytes: usize) {
        // SAFETY: the host's side is a slice of this length, and the driver checks the other.
        if bytes > 0
            && unsafe { (self.offload().copy)(to.0, from.0, bytes, 0, 0, to.1, from.1) } != 0
        {
            stop(format_args!("{}: a copy for device {} failed", self.site, self.number));
        }
    }

    /// A host address that is its own device address. A pointer that is attached to it gets the
    /// value that it has on the host, which libomptarget offers no other way to do.
    pub fn fixed_point(self) -> usize {
        static BYTE: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
        let address = BYTE.as_ptr() as usize;
        if self.mapped(address).is_none() {
            // SAFETY: it only notes the pair of addresses.
            unsafe { (self.offload().associate)(address, address, 1, 0, self.number) };
        }
        address
    }

    /// The device address of a host address that lies in mapped storage.
    pub fn mapped(self, address: usize) -> Option<usize> {
        // SAFETY: it only looks the address up.
        let found = unsafe { (self.devices.llvm.offload.mapped_address)(address, self.number) };
        (found != 0).then_some(found)
    }

    /// The device address of `base`, by the storage at `begin`, or by a section that starts later
    /// in the same array. An address with no device copy keeps its value, as in OpenMP 5.1.
    pub fn translate(self, base: usize, begin: usize, entries: &mut Entries) -> usize {
        if begin == 0 {
            return base;
        }
        if let Some(found) = self.mapped(begin) {
            return found.wrapping_add(base.wrapping_sub(begin));
        }
        entries.clear();
        let bits = map_type::RETURN_ADDRESS | map_type::IMPLICIT | map_type::member_of(usize::MAX);
        entries.push(None, bits, begin, begin..begin);
        self.call(self.devices.llvm.offload.data_begin, entries);
        match entries.bases[0] {
            0 => base,
            found => found.wrapping_add(base.wrapping_sub(begin)),
        }
    }

    /// libomptarget's own message for a missing item names neither the variable nor the line.
    pub fn check_present(self, items: &[Item]) {
        for item in items.iter().filter(|item| item.flags & flag::PRESENT != 0) {
            if item.storage.begin != 0 && self.mapped(item.storage.begin).is_none() {
                let name = item.variable();
                stop(format_args!(
                    "{}: `{name}` is not present on device {}",
                    self.site, self.number
                ));
            }
        }
    }

    /// Copies the `always` items that are present. As a map type, `always` would overwrite the
    /// attached pointers in them, which an update restores.
    pub fn refresh(self, items: &mut [Item], entries: &mut Entries) {
        let always = |item: &Item| item.flags & flag::ALWAYS != 0 && item.flags & flag::TO != 0;
        if items.iter().any(always) {
            entries.motion(items.iter().filter(|item| always(item)), flag::TO);
            self.call(self.devices.llvm.offload.data_update, entries);
            for item in items.iter_mut().filter(|item| always(item)) {
                // Members carry `always` only on the way back.
                item.flags |= flag::MEMBER;
            }
        }
    }
}
