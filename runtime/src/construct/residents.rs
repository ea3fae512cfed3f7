//! The device storage of the allocatable variables in OpenACC's `declare`.
//!
//! Fortran may free or move such a variable's storage with no statement that says so. So generated code
//! says what it has afterwards, and the runtime remembers what it had before.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::execute::Action;
use super::{Construct, Item, Standard, flag, with};
use crate::program::registry::Devices;

/// What was entered for a variable.
pub struct Held {
    device: (&'static Devices, i32),
    items: Vec<Item>,
}

/// Those that no open data region is for.
static LASTING: Mutex<BTreeMap<Box<[u8]>, Option<Held>>> = Mutex::new(BTreeMap::new());

/// Comes before the innermost construct enters its data. If that is a variable's, it frees what the
/// variable had, or enters nothing if that is the same.
#[inline(always)]
pub fn follow() {
    with(|construct| {
        if let Some((name, _)) = construct.residents.pop() {
            construct.follow(name);
        }
    });
}

/// Comes before the end of the innermost construct, which is a data region.
#[inline(always)]
pub fn release_all() {
    with(|region| {
        while let Some((_, held)) = region.residents.pop() {
            held.into_iter().for_each(|it| region.release(it));
        }
    });
}

fn span(items: &[Item]) -> Option<Range<usize>> {
    items.first().map(|it| it.storage.span())
}

impl Construct {
    #[cold]
    fn follow(&mut self, name: Box<[u8]>) {
        let Some(device) = self.device else { return };
        let mut lasting = LASTING.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the constructs around this one are boxed and this thread's, and nothing else holds them.
        let around = std::iter::successors(self.next, |it| unsafe { it.as_ref() }.next);
        // SAFETY: the same.
        let local = around.flat_map(|mut it| &mut unsafe { it.as_mut() }.residents);
        lasting.entry(name.clone()).or_default();
        let (mut own, mut giver) = (None, None);
        for (key, held) in local.map(|it| (&it.0, &mut it.1)).chain(lasting.iter_mut()) {
            if own.is_none() && *key == name {
                own = Some(held);
            } else if let Some(held) =
                held.as_mut().filter(|it| span(&it.items) == span(&self.items))
            {
                giver = Some(held).filter(|it| !it.items.is_empty());
            }
        }
        let Some(own) = own else { return };
        if own.as_ref().is_some_and(|it| span(&it.items) == span(&self.items)) {
            self.device = None;
            return;
        }
        let mut before = own.replace(Held { device, items: self.items.clone() });
        // The storage has moved here. The giver may have got this variable's in exchange.
        if let Some(giver) = giver {
            giver.items =
                before.as_mut().map(|it| std::mem::take(&mut it.items)).unwrap_or_default();
            self.items.iter_mut().for_each(|it| it.flags |= flag::UNCOUNTED);
        }
        before.into_iter().for_each(|it| self.release(it));
    }

    /// The host's storage is gone, so the references of any `enter data` go too.
    #[cold]
    fn release(&mut self, held: Held) {
        for flags in [flag::DELETE, flag::STRUCTURED] {
            let mut exit = super::spare();
            std::mem::swap(&mut exit.site, &mut self.site);
            (exit.standard, exit.device) = (Standard::OpenAcc, Some(held.device));
            exit.items.extend(held.items.iter().map(|it| Item {
                flags: it.flags & flag::POINTERS | flags,
                ..Item::over(it.storage.span())
            }));
            exit.execute(Action::Exit);
            std::mem::swap(&mut exit.site, &mut self.site);
            super::recycle(exit);
        }
    }
}
