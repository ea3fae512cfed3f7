//! Streams and events. Nothing is ever pending in them.

use std::ffi::c_void;

use super::{Driver, Error, Handle, Out, Result, call, current_device, entry_points};

/// The null stream, and `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const LAST_DEFAULT_STREAM: Handle = 2;

fn known(found: bool) -> Result {
    if found { Ok(()) } else { Err(Error::InvalidHandle) }
}

impl Driver {
    pub(super) fn check_stream(&self, stream: Handle) -> Result {
        known(stream <= LAST_DEFAULT_STREAM || self.streams.contains(&stream))
    }

    fn check_event(&self, event: Handle) -> Result {
        known(self.events.contains(&event))
    }
}

entry_points! {
    cuStreamCreate(stream: Out<Handle>, _flags: u32) |driver| {
        current_device()?;
        let handle = driver.new_handle();
        driver.streams.insert(handle);
        stream.set(handle)
    };
    cuStreamDestroy | cuStreamDestroy_v2(stream: Handle)
        |driver| known(driver.streams.remove(&stream));
    cuStreamSynchronize | cuStreamQuery(stream: Handle) |driver| driver.check_stream(stream);
    cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32)
        |driver| driver.check_stream(stream).and(driver.check_event(event));

    cuEventCreate(event: Out<Handle>, _flags: u32) |driver| {
        current_device()?;
        let handle = driver.new_handle();
        driver.events.insert(handle);
        event.set(handle)
    };
    cuEventDestroy | cuEventDestroy_v2(event: Handle) |driver| known(driver.events.remove(&event));
    cuEventSynchronize | cuEventQuery(event: Handle) |driver| driver.check_event(event);
    cuEventRecord(event: Handle, stream: Handle)
        |driver| driver.check_stream(stream).and(driver.check_event(event));
}

/// Runs host code in a stream. It runs outside the driver's lock, as it may wait for other threads.
fn run_on_host(stream: Handle, function: impl FnOnce()) -> u32 {
    let status = call(|driver| driver.check_stream(stream));
    if status == 0 {
        function();
    }
    status
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(
    stream: Handle,
    function: extern "C" fn(*mut c_void),
    data: *mut c_void,
) -> u32 {
    run_on_host(stream, || function(data))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamAddCallback(
    stream: Handle,
    callback: extern "C" fn(Handle, u32, *mut c_void),
    data: *mut c_void,
) -> u32 {
    run_on_host(stream, || callback(stream, 0, data))
}
