//! The types and procedures among which each file's device code chooses, by their host addresses.

use std::ffi::{CStr, c_char};
use std::sync::{PoisonError, RwLock};

use super::registry;
use super::symbols::{self, SymbolTable};
use crate::construct::site::Site;
use crate::report::stop;

/// `struct rex_target` of `rex_image.h`.
#[repr(C)]
pub struct Target {
    /// Null if the linker has not found the symbol.
    address: usize,
    symbol: *const c_char,
    /// Null, or the source in which the symbol has a number after its name.
    numbered_in: *const c_char,
}

/// The identities of one file's targets, in their order.
#[derive(Clone, Copy, Default)]
pub struct Table(&'static [usize]);

static TABLES: RwLock<Vec<(&'static [u8], Table)>> = RwLock::new(Vec::new());

/// # Safety
/// The name and the targets are constants of an image file.
pub unsafe fn rex_add_targets(name: *const c_char, first: &'static Target, count: usize) {
    // SAFETY: the caller's promise.
    let (name, targets) =
        unsafe { (CStr::from_ptr(name), std::slice::from_raw_parts(first, count)) };
    // SAFETY: the same.
    let text =
        |it: *const c_char| (!it.is_null()).then(|| unsafe { CStr::from_ptr(it) }.to_bytes());
    let mut own = None;
    let identity = |target: &'static Target| {
        let place = std::ptr::from_ref(target) as usize;
        let mut local = || {
            let table: &Option<_> = own.get_or_insert_with(|| SymbolTable::around(place));
            table.as_ref()?.address_of(text(target.symbol)?, text(target.numbered_in))
        };
        // Device code may still choose one that the host never does, and so has left out.
        Some(target.address).filter(|it| *it != 0).or_else(&mut local).unwrap_or(place)
    };
    let identities = Vec::from_iter(targets.iter().map(identity)).leak();
    registry::add_global(name.to_bytes(), identities.as_ptr() as usize, size_of_val(identities));
    registry::send_global(name);
    TABLES
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .push((name.to_bytes(), Table(identities)));
}

impl Table {
    pub fn named(name: &[u8]) -> Self {
        let tables = TABLES.read().unwrap_or_else(PoisonError::into_inner);
        tables.iter().find(|it| it.0 == name).map(|it| it.1).unwrap_or_default()
    }

    pub fn get(self, index: usize) -> Option<usize> {
        self.0.get(index).copied()
    }

    /// Stops the program unless a type is a target. `holder` is what has it.
    pub fn check_type(self, identity: usize, holder: &[u8], site: &Site) {
        if !self.0.contains(&identity) {
            unknown(identity, holder, site);
        }
    }
}

#[cold]
fn unknown(identity: usize, holder: &[u8], site: &Site) -> ! {
    let name = SymbolTable::around(identity).and_then(|it| it.name_at(identity));
    let name =
        name.map_or(format!("at {identity:#x}"), |it| format!("`{}`", symbols::type_name(&it)));
    stop(format_args!(
        "{site}: `{}` has the type {name}, which was not known when the program was linked\n\
         rex: compile the type's source with rex, and link again without stripping the symbols",
        String::from_utf8_lossy(holder)
    ))
}

/// The code that a procedure's address leads to. That of an internal procedure may be a trampoline,
/// which loads the code's address into r11.
///
/// # Safety
/// It is null, or the address of a procedure.
pub unsafe fn behind_trampoline(address: usize) -> usize {
    const LANDING_PAD: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
    if address == 0 {
        return address;
    }
    // SAFETY: code can be read, and no more is read than the instructions that were recognised.
    unsafe {
        let at = |offset: usize| address + offset;
        let start = if (at(0) as *const [u8; 4]).read() == LANDING_PAD { 4 } else { 0 };
        match (at(start) as *const [u8; 2]).read() {
            [0x49, 0xbb] => (at(start + 2) as *const usize).read_unaligned(),
            [0x41, 0xbb] => (at(start + 2) as *const u32).read_unaligned() as usize,
            _ => address,
        }
    }
}
