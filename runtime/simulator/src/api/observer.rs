//! The entry points that [`rex_abi::observer`] describes.

use rex_abi::observer::{
    Begin, Construct, End, Excuse, Forget, IsGuarded, Item, Keep, List, NameStream, Owe, Promise,
    Repay, Resume, Reuse, Role, Serve, Shelve, Split, StandFor,
};

use super::{Handle, copy, guard, lock, locked, promise, stepping};
use crate::host::{debts, visit};

const _: (Begin, List, Serve, End) =
    (rex_sim_begin_1, rex_sim_list_1, rex_sim_serve_1, rex_sim_end_1);
const _: (StandFor, Shelve, Reuse) = (rex_sim_stand_for_1, rex_sim_shelve_2, rex_sim_reuse_1);
const _: (Promise, Keep, Resume) = (rex_sim_promise_1, rex_sim_keep_1, rex_sim_resume_1);
const _: (NameStream, Forget, IsGuarded) =
    (rex_sim_name_stream_1, rex_sim_forget_1, rex_sim_is_guarded_1);
const _: Excuse = rex_sim_excuse_1;
const _: (Split, Owe, Repay) = (rex_sim_split_1, rex_sim_owe_1, rex_sim_repay_1);

/// Names what this thread's construct has allocated. The caller does not have the driver's lock.
pub fn settle() {
    if let Some(located) = visit::locate() {
        visit::settle(located, &mut lock().memory);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_begin_1(construct: &Construct) {
    stepping::stop();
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
    promise::watch();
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
unsafe extern "C" fn rex_sim_shelve_2(
    address: usize,
    streams: *const Handle,
    count: usize,
) -> usize {
    // SAFETY: the runtime keeps the contract.
    let streams = unsafe { std::slice::from_raw_parts(streams, count) };
    locked(|driver| driver.shelve(address, streams))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_name_stream_1(stream: Handle, queue: i64) {
    locked(|driver| driver.handles.name(stream, queue));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_promise_1(runs: *const [usize; 2], count: usize) -> u64 {
    // SAFETY: the runtime keeps the contract.
    promise::make(unsafe { std::slice::from_raw_parts(runs, count) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_keep_1(promises: *const u64, count: usize) {
    // SAFETY: the runtime keeps the contract.
    promise::keep(unsafe { std::slice::from_raw_parts(promises, count) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_excuse_1(runs: *const [usize; 2], count: usize) {
    // SAFETY: the runtime keeps the contract.
    let runs = unsafe { std::slice::from_raw_parts(runs, count) };
    locked(|driver| driver.excuse(runs));
    lock().excused = None;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_resume_1() {
    promise::resume();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_forget_1() {
    guard::remove_all();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rex_sim_is_guarded_1(address: usize) -> bool {
    guard::is_closed(address)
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
