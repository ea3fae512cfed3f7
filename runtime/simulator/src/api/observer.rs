//! The entry points that [`rex_abi::observer`] describes.

use rex_abi::observer::{
    Begin, Construct, End, Item, List, Owe, Repay, Reuse, Role, Serve, Shelve, Split, StandFor,
};

use super::{Handle, copy, lock, locked};
use crate::host::{debts, visit};

const _: (Begin, List, Serve, End) =
    (rex_sim_begin_1, rex_sim_list_1, rex_sim_serve_1, rex_sim_end_1);
const _: (StandFor, Shelve, Reuse) = (rex_sim_stand_for_1, rex_sim_shelve_1, rex_sim_reuse_1);
const _: (Split, Owe, Repay) = (rex_sim_split_1, rex_sim_owe_1, rex_sim_repay_1);

/// Names what this thread's construct has allocated. The caller does not have the driver's lock.
pub fn settle() {
    if let Some(located) = visit::locate() {
        visit::settle(located, &mut lock().memory);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_begin_1(construct: &Construct) {
    // SAFETY: the runtime keeps the contract.
    unsafe { visit::begin(construct) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_list_1(items: *const Item, count: usize) {
    // SAFETY: the runtime keeps the contract.
    unsafe { visit::list(std::slice::from_raw_parts(items, count)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_serve_1(role: Role) {
    visit::serve(role);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_end_1() {
    settle();
    visit::end();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_stand_for_1(rows: *const usize, count: usize) {
    // SAFETY: the runtime keeps the contract.
    let rows = unsafe { std::slice::from_raw_parts(rows, count) };
    copy::ORIGINALS.with(|it| it.set(rows.into()));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_split_1(pieces: *const [usize; 2], count: usize) {
    // SAFETY: the runtime keeps the contract.
    let pieces = unsafe { std::slice::from_raw_parts(pieces, count) };
    locked(|driver| driver.split(pieces))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_shelve_1(address: usize, stream: Handle) -> usize {
    locked(|driver| driver.shelve(address, stream))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_reuse_1(block: usize, bytes: usize) -> usize {
    locked(|driver| driver.reuse(block, bytes))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_owe_1(address: usize, bytes: usize) {
    visit::owe(address, bytes);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_repay_1(address: usize) {
    debts::repay(address);
}
