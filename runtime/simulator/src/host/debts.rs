//! Copies back that a construct has put off. When one is made, it is entered under that construct.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rangemap::RangeMap;

use super::Account;

thread_local! {
    /// It has no destructor, as the last copies are made while the thread ends.
    static REPAID: ManuallyDrop<RefCell<Option<Account>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// By the host's addresses.
fn debtors() -> MutexGuard<'static, RangeMap<usize, Account>> {
    static DEBTORS: LazyLock<Mutex<RangeMap<usize, Account>>> = LazyLock::new(Mutex::default);
    DEBTORS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn add(span: Range<usize>, account: Account) {
    debtors().insert(span, account);
}

pub fn repay(address: usize) {
    REPAID.with(|repaid| repaid.replace(debtors().get(&address).cloned()));
}

/// Whose copy this thread is making.
pub(super) fn repaid() -> Option<Account> {
    REPAID.with(|repaid| repaid.borrow().clone())
}
