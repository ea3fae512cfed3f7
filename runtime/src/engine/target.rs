//! The calls of an engine that constructs are made of.

use std::ops::Range;

use super::cuda::{DEFAULT_STREAM, Gpu};
use super::{OpenAcc, Operation};
use crate::construct::site::Site;
use crate::construct::{Item, flag};
use crate::data::entries::Entries;
use crate::program::registry::{self, Devices};
use crate::report::stop;

/// One device, as one construct uses it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub devices: &'a Devices,
    pub number: i32,
    pub site: &'a Site,
}

impl<'a> Target<'a> {
    pub fn each(devices: &'a Devices, site: &'a Site) -> impl Iterator<Item = Self> {
        (0..devices.gpus.len() as i32).map(move |number| Self { devices, number, site })
    }

    #[inline(always)]
    pub fn gpu(self) -> &'a Gpu {
        &self.devices.gpus[self.number as usize]
    }

    /// Says whether the device can be used, and once why not.
    #[inline(always)]
    pub fn open(self) -> bool {
        let opened = self.devices.engine.open(self).map_err(registry::explain_fallback);
        opened.map(|()| crate::program::commons::provide(self)).is_ok()
    }

    #[inline(always)]
    pub fn openacc(self) -> &'a dyn OpenAcc {
        let refuse = || stop(format_args!("{}OpenACC needs the direct engine", self.site.prefix()));
        self.devices.engine.openacc().unwrap_or_else(refuse)
    }

    pub fn call(self, operation: Operation, entries: &mut Entries) {
        self.devices.engine.apply(self, operation, entries);
    }

    /// A construct with no entries loads the images.
    pub fn load(self) {
        self.call(Operation::Map, &mut Entries::default());
    }

    /// Does the operation with one map type for each of `spans`.
    pub fn apply(
        self,
        operation: Operation,
        bits: i64,
        spans: impl IntoIterator<Item = Range<usize>>,
    ) {
        let mut entries = Entries::default();
        spans.into_iter().for_each(|span| entries.push(None, bits, span.start, span));
        if entries.len() > 0 {
            self.call(operation, &mut entries);
        }
    }

    /// Maps `span` of the array at `base`, and copies nothing.
    pub fn reserve(self, base: usize, span: Range<usize>) {
        let mut entries = Entries::default();
        entries.push(None, 0, base, span);
        self.call(Operation::Map, &mut entries);
    }

    pub fn allocate(self, bytes: usize) -> Option<usize> {
        self.devices.engine.allocate(self, bytes)
    }

    pub fn free(self, address: usize) {
        self.devices.engine.free(self, address);
    }

    pub fn trim(self) -> bool {
        self.devices.engine.trim(self)
    }

    pub fn upload(self, address: usize, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.devices.engine.upload(self, address, bytes);
        }
    }

    pub fn download(self, address: usize, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        if length > 0 {
            self.devices.engine.download(self, address, &mut bytes);
        }
        bytes
    }

    /// Returns when all that has been copied back is on the host.
    pub fn receive(self) {
        self.devices.engine.queue().into_iter().for_each(|queue| queue.receive(self));
    }

    /// Notes an address that a kernel gets as it is.
    pub fn expose(self, address: usize) {
        self.devices.engine.queue().into_iter().for_each(|queue| queue.expose(self, address));
    }

    /// A host address that is its own device address. A pointer that is attached to it gets the
    /// value that it has on the host, which libomptarget offers no other way to do.
    pub fn fixed_point(self) -> usize {
        static BYTE: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
        let address = BYTE.as_ptr() as usize;
        if self.mapped(address).is_none() {
            self.devices.engine.associate(self, address..address + 1, address);
        }
        address
    }

    /// The device address of a host address that lies in mapped storage.
    #[inline(always)]
    pub fn mapped(self, address: usize) -> Option<usize> {
        self.devices.engine.mapped(self, address)
    }

    /// The device address of `base`, by the storage at `begin`, or by a section that starts later
    /// in the same array. An address with no device copy keeps its value, as in OpenMP 5.1.
    pub fn translate(self, base: usize, begin: usize) -> usize {
        let found = (begin != 0).then(|| self.devices.engine.extended(self, begin)).flatten();
        found.map_or(base, |found| found.wrapping_add(base.wrapping_sub(begin)))
    }

    /// The same, for an address that a kernel gets.
    pub fn hand_over(self, base: usize, begin: usize) -> usize {
        let address = self.translate(base, begin);
        if address == base {
            self.expose(address);
        }
        address
    }

    /// For a construct that no stream puts after the default one, in which the program's libraries work.
    pub fn wait_for_libraries(self) {
        let (driver, gpu) = (&self.devices.driver, self.gpu());
        if registry::uses_libraries()
            && let Err(error) = driver.enter(gpu).and_then(|()| driver.wait(gpu, DEFAULT_STREAM))
        {
            stop(format_args!("{}: device {} failed ({error})", self.site, self.number));
        }
    }

    /// Only here are both the variable and the line known.
    pub fn check_present(self, items: &[Item]) {
        for item in items.iter().filter(|item| item.flags & flag::PRESENT != 0) {
            let is_absent = item.storage.begin != 0 && self.mapped(item.storage.begin).is_none();
            if is_absent && !registry::shares_memory() {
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
            self.call(Operation::Update, entries);
            for item in items.iter_mut().filter(|item| always(item)) {
                // Members carry `always` only on the way back.
                item.flags |= flag::MEMBER;
            }
        }
    }
}
