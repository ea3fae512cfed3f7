//! The routines that wait for queues, and ask about them.

use rex_abi::control;
use rex_abi::openacc::ASYNC_SYNC;

use super::arguments::List;
use super::{begin, site, target};
use crate::construct::queues::{resolve, used_device};
use crate::construct::with;
use crate::host::current;
use crate::interface::c::rex_control;

/// Without an argument it is for all queues, as in the rest.
fn wait(routine: &str, argument: Option<i64>, own: i64, device: Option<i64>) {
    begin(routine);
    with(|directive| {
        directive.set_queue(own);
        directive.queues.after_device = device;
        match argument {
            Some(argument) => directive.come_after(argument),
            None => directive.queues.after.push(None),
        }
    });
    rex_control(control::SYNCHRONIZE, 1);
}

pub fn acc_wait(argument: i64) {
    wait("acc_wait", Some(argument), ASYNC_SYNC, None);
}

pub fn acc_wait_device(argument: i64, device: i64) {
    wait("acc_wait_device", Some(argument), ASYNC_SYNC, Some(device));
}

pub fn acc_wait_async(argument: i64, own: i64) {
    wait("acc_wait_async", Some(argument), own, None);
}

pub fn acc_wait_device_async(argument: i64, own: i64, device: i64) {
    wait("acc_wait_device_async", Some(argument), own, Some(device));
}

pub fn acc_wait_all() {
    wait("acc_wait_all", None, ASYNC_SYNC, None);
}

pub fn acc_wait_all_device(device: i64) {
    wait("acc_wait_all_device", None, ASYNC_SYNC, Some(device));
}

pub fn acc_wait_all_async(own: i64) {
    wait("acc_wait_all_async", None, own, None);
}

pub fn acc_wait_all_device_async(own: i64, device: i64) {
    wait("acc_wait_all_device_async", None, own, Some(device));
}

fn test(routine: &str, argument: Option<i64>, device: Option<i64>) -> bool {
    let site = site(routine);
    match argument.map(|it| resolve(&site, it)) {
        Some(None) => true,
        queue => used_device(&site, device).is_none_or(|it| it.openacc().test(it, queue.flatten())),
    }
}

pub fn acc_async_test(argument: i64) -> bool {
    test("acc_async_test", Some(argument), None)
}

pub fn acc_async_test_device(argument: i64, device: i64) -> bool {
    test("acc_async_test_device", Some(argument), Some(device))
}

pub fn acc_async_test_all() -> bool {
    test("acc_async_test_all", None, None)
}

pub fn acc_async_test_all_device(device: i64) -> bool {
    test("acc_async_test_all_device", None, Some(device))
}

/// The index of a queue that is done, or -1 if all the arguments are `acc_async_sync`.
unsafe fn wait_for_any(count: i64, list: List, device: Option<i64>) -> i64 {
    // SAFETY: the program gives so many.
    let mut arguments = unsafe { list.take(count) };
    arguments.retain(|it| it.1 != ASYNC_SYNC);
    let done = arguments.iter().cycle().find(|it| test("acc_wait_any", Some(it.1), device));
    done.map_or(-1, |it| it.0)
}

pub unsafe fn acc_wait_any(count: i64, list: List) -> i64 {
    // SAFETY: the same.
    unsafe { wait_for_any(count, list, None) }
}

pub unsafe fn acc_wait_any_device(count: i64, list: List, device: i64) -> i64 {
    // SAFETY: the same.
    unsafe { wait_for_any(count, list, Some(device)) }
}

pub use current::default_queue as acc_get_default_async;

pub fn acc_set_default_async(argument: i64) {
    current::set_default_queue(&site("acc_set_default_async"), argument);
}

fn stream(routine: &str, argument: i64, own: Option<usize>) -> Option<usize> {
    let site = site(routine);
    let target = target(&site)?;
    let _queue = resolve(&site, argument).map(|queue| target.openacc().choose(target, queue));
    Some(target.openacc().stream(target, own))
}

pub fn acc_get_cuda_stream(argument: i64) -> usize {
    stream("acc_get_cuda_stream", argument, None).unwrap_or(0)
}

pub fn acc_set_cuda_stream(argument: i64, own: usize) -> bool {
    stream("acc_set_cuda_stream", argument, Some(own)).is_some()
}
