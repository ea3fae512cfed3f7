//! Globals that device functions use without `declare target`.
//!
//! The program takes each for one variable. So a launch first sends what the host has changed since
//! the device last saw it, and afterwards fetches what the kernel may have written.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::construct::{Attachment, Construct, Reason, flag};
use crate::data::storage::{Storage, host_bytes};
use crate::engine::target::Target;
use crate::program::registry::{self, lock};
use crate::spans;

#[derive(Default)]
struct Global {
    /// Empty until the file that defines it has spoken, and for good if it is `declare target` there.
    span: Range<usize>,
    is_written: bool,
    is_pointer: bool,
    first_value: Vec<u8>,
    /// By device: the host's bytes when the two copies last agreed.
    agreed: BTreeMap<i32, Vec<u8>>,
}

static GLOBALS: Mutex<BTreeMap<&CStr, Global>> = Mutex::new(BTreeMap::new());
static EXIST: AtomicBool = AtomicBool::new(false);

pub unsafe fn rex_implicit_global(
    name: *const c_char,
    address: usize,
    bytes: usize,
    is_written: c_int,
    is_pointer: c_int,
) {
    let mut globals = lock(&GLOBALS);
    // SAFETY: the name is a literal of the generated code.
    let global = globals.entry(unsafe { CStr::from_ptr(name) }).or_default();
    global.is_written |= is_written != 0;
    global.is_pointer |= is_pointer != 0;
    if address != 0 {
        global.span = address..address + bytes;
        global.first_value = global.value().to_vec();
        EXIST.store(true, Ordering::Relaxed);
    }
}

#[inline(always)]
pub fn exist() -> bool {
    EXIST.load(Ordering::Relaxed)
}

impl Global {
    fn value(&self) -> &'static [u8] {
        // SAFETY: it is a variable that lives as long as the program.
        unsafe { host_bytes(self.span.clone()) }
    }

    /// The part that the host has changed, in whole words, so that no pointer is cut.
    fn changed(&self, device: i32) -> Option<Range<usize>> {
        const WORD: usize = size_of::<usize>();
        let (now, old) = (self.value(), self.agreed.get(&device).unwrap_or(&self.first_value));
        if now == old {
            return None;
        }
        let mut words = now.chunks(WORD).zip(old.chunks(WORD));
        let first = words.clone().position(|(now, old)| now != old)?;
        let last = words.rposition(|(now, old)| now != old)?;
        Some(self.span.start + first * WORD..self.span.end.min(self.span.start + (last + 1) * WORD))
    }
}

impl Construct {
    /// Before a launch.
    pub fn send_implicit(&mut self, device: i32) {
        self.move_implicit(device, flag::TO, |global| global.changed(device));
        // A pointer that the device changes is the device's own.
        let globals = lock(&GLOBALS);
        for (_, global) in on_device(&globals).filter(|it| it.1.is_pointer && !it.1.is_written) {
            let Some(&value) = global.value().first_chunk() else { continue };
            let (pointer, target) = (global.span.start, usize::from_ne_bytes(value));
            if target != 0 && self.attachments.iter().all(|it| it.pointer != pointer) {
                let (bytes, reason) = (value.len(), Reason::IfPresent);
                self.attachments.push(Attachment { pointer, bytes, target, reason });
            }
        }
    }

    /// After a launch that may have written these host addresses.
    pub fn fetch_implicit(&mut self, device: i32, written: &[Range<usize>]) {
        self.move_implicit(
            device,
            flag::FROM,
            |Global { span, is_written, is_pointer, .. }| {
                let meets = |it| spans::meet(it, span);
                (!is_pointer && (*is_written || written.iter().any(meets))).then(|| span.clone())
            },
        );
    }

    /// Copies the `part` of each variable that has one, as `target update` would.
    fn move_implicit(
        &mut self,
        device: i32,
        flags: u32,
        part: impl Fn(&Global) -> Option<Range<usize>>,
    ) {
        let mut globals = lock(&GLOBALS);
        let parts: Vec<_> =
            on_device(&globals).filter_map(|(name, it)| Some((name, part(it)?))).collect();
        let Some((devices, _)) = self.device.filter(|_| !parts.is_empty()) else { return };
        let mut update = Construct::default();
        update.site = std::mem::take(&mut self.site);
        for (name, span) in &parts {
            let storage = Storage::new(span.start, span.len());
            update.map(name.to_bytes(), flags | flag::IMPLICIT, span.start, storage);
        }
        update.announce_items();
        update.update(devices, device);
        self.site = update.site;
        let target = Target { devices, number: device, site: &self.site };
        if flags == flag::FROM {
            target.receive();
        } else if self.queues.own.is_some() {
            target.openacc().publish(target);
        }
        for (name, _) in parts {
            globals
                .entry(name)
                .and_modify(|it| drop(it.agreed.insert(device, it.value().to_vec())));
        }
    }
}

/// The device linker drops those that no kernel uses.
fn on_device<'a>(
    globals: &'a BTreeMap<&'static CStr, Global>,
) -> impl Iterator<Item = (&'static CStr, &'a Global)> {
    let known = globals.iter().map(|(name, global)| (*name, global));
    known.filter(|(name, it)| !it.span.is_empty() && registry::host_copy(name).is_some())
}
