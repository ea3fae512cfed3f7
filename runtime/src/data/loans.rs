//! Components that lead to their device copies, for as long as a `host_data` region lasts.
//!
//! Host code can give a variable's name another meaning, but not a component's. So the address in the
//! host's pointer or descriptor itself is changed. Several threads may ask for that at once.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::construct::{Attachment, Construct, Reason, flag};
use crate::program::registry::lock;

/// By the place of each pointer: its own value, and how many regions have borrowed it.
static LOANS: Mutex<BTreeMap<usize, (usize, usize)>> = Mutex::new(BTreeMap::new());

/// The last one to be dropped gives the pointer its value back.
pub struct Loan(usize);

impl Drop for Loan {
    fn drop(&mut self) {
        let mut loans = lock(&LOANS);
        let Some((own, regions)) = loans.get_mut(&self.0) else { return };
        *regions -= 1;
        if *regions == 0 {
            // SAFETY: it has been written before, and lasts as long as its region.
            unsafe { (self.0 as *mut usize).write_unaligned(*own) };
            loans.remove(&self.0);
        }
    }
}

impl Construct {
    /// Takes out the attachments that only say which pointers to lend.
    pub fn take_lent(&mut self) -> Vec<Attachment> {
        let is_lent = |it: &mut Attachment| matches!(it.reason, Reason::Listed(item) if self.items[item].flags & flag::LENT != 0);
        self.attachments.extract_if(.., is_lent).collect()
    }

    /// # Safety
    /// The pointer can be read and written until this region ends.
    pub unsafe fn lend(&mut self, Attachment { pointer, target, .. }: Attachment) {
        let mut loans = lock(&LOANS);
        if let Some((_, regions)) = loans.get_mut(&pointer) {
            *regions += 1;
        } else {
            // SAFETY: the caller's promise.
            let own = unsafe { (pointer as *const usize).read_unaligned() };
            // The item may have been described while another thread had the loan.
            let begins = [target, own].into_iter().filter(|&it| it != 0);
            let mut found = begins.map(|begin| self.device_address(own, begin));
            let Some(device) = found.find(|&it| it != own) else { return };
            // SAFETY: the caller's promise.
            unsafe { (pointer as *mut usize).write_unaligned(device) };
            loans.insert(pointer, (own, 1));
        }
        self.loans.push(Loan(pointer));
    }
}
