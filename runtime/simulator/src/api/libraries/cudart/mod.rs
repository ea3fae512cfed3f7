//! The CUDA runtime's calls for memory, devices, streams and events, on top of the driver's.

mod memory;
mod properties;

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_int;
use std::time::Instant;

use super::gate::Handler;
use super::{finish_all, serve};
use crate::api::{self, Error, Handle, Out, current_device, device, status, stream};
use crate::settings::SETTINGS;

/// When each event was last recorded.
pub type Times = HashMap<Handle, Instant>;

/// They wait for the device before they start.
const WAITERS: [&str; 3] = ["cudaFree", "cudaFreeHost", "cudaDeviceReset"];
/// It is ordered with the work of two devices, before and after it.
const PEER_COPY: &str = "cudaMemcpyPeer";

thread_local! {
    static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

pub fn routine(name: &'static str) -> Option<Handler> {
    Some(match name {
        "cudaGetLastError" => Box::new(|call| call.answer(LAST_ERROR.take() as usize)),
        "cudaPeekAtLastError" => Box::new(|call| call.answer(LAST_ERROR.get() as usize)),
        "cudaGetErrorName" | "cudaGetErrorString" => Box::new(move |call| {
            let texts = status::texts(call.int() as u32).unwrap_or([c"unrecognized error code"; 3]);
            call.answer(texts[if name == "cudaGetErrorName" { 2 } else { 1 }].as_ptr() as usize);
        }),
        _ => {
            let function = drivers(name).or_else(|| own(name)).or_else(|| memory::own(name))?;
            let function = function as usize;
            Box::new(move |call| {
                // SAFETY: each has the parameters of the routine that it stands for.
                let status = serve(|| unsafe {
                    WAITERS.contains(&name).then(|| device::cuCtxSynchronize());
                    (name == PEER_COPY).then(finish_all);
                    let status = call.forward(function);
                    (name == PEER_COPY).then(finish_all);
                    status
                });
                if status != 0 && status != Error::NotReady as u32 {
                    LAST_ERROR.set(status);
                }
            })
        }
    })
}

/// The driver's routine that has the same parameters and codes.
fn drivers(name: &str) -> Option<*const ()> {
    Some(match name {
        "cudaDriverGetVersion" | "cudaRuntimeGetVersion" => device::cuDriverGetVersion as _,
        "cudaDeviceGetAttribute" => device::cuDeviceGetAttribute as _,
        "cudaDeviceCanAccessPeer" => device::cuDeviceCanAccessPeer as _,
        "cudaDeviceSynchronize" | "cudaThreadSynchronize" => device::cuCtxSynchronize as _,
        "cudaDeviceGetLimit" => device::cuCtxGetLimit as _,
        "cudaDeviceSetLimit" => device::cuCtxSetLimit as _,
        "cudaGetDevice" => device::cuCtxGetDevice as _,
        "cudaFree" | "cudaFreeHost" => api::memory::cuMemFree as _,
        "cudaMemGetInfo" => api::memory::cuMemGetInfo as _,
        "cudaHostRegister" => api::memory::cuMemHostRegister as _,
        "cudaHostUnregister" => api::memory::cuMemHostUnregister as _,
        "cudaHostGetDevicePointer" => api::memory::cuMemHostGetDevicePointer as _,
        "cudaStreamCreateWithFlags" | "cudaStreamCreateWithPriority" => stream::cuStreamCreate as _,
        "cudaStreamDestroy" => stream::cuStreamDestroy as _,
        "cudaStreamSynchronize" => stream::cuStreamSynchronize as _,
        "cudaStreamQuery" => stream::cuStreamQuery as _,
        "cudaStreamWaitEvent" => stream::cuStreamWaitEvent as _,
        "cudaStreamAddCallback" => stream::cuStreamAddCallback as _,
        "cudaLaunchHostFunc" => stream::cuLaunchHostFunc as _,
        "cudaEventCreate" | "cudaEventCreateWithFlags" => stream::cuEventCreate as _,
        "cudaEventDestroy" => stream::cuEventDestroy as _,
        "cudaEventSynchronize" => stream::cuEventSynchronize as _,
        "cudaEventQuery" => stream::cuEventQuery as _,
        _ => return None,
    })
}

/// Defines `own`, which finds a routine by its name. They are written as the driver's entry points are.
macro_rules! routines {
    ($($($name:ident)|+ ($($parameter:ident: $type:ty),* $(,)?) $body:expr;)*) => {
        pub(super) fn own(name: &str) -> Option<*const ()> {
            match name {
                $($(stringify!($name))|+ => {
                    extern "C" fn routine($($parameter: $type),*) -> u32 {
                        $crate::api::call($body)
                    }
                    Some(routine as _)
                })*
                _ => None,
            }
        }
    };
}
use routines;

routines! {
    cudaGetDeviceCount(count: Out<c_int>) |driver| {
        count.set(driver.devices.len() as c_int)?;
        driver.devices.first().map(drop).ok_or(Error::NoDevice)
    };
    cudaSetDevice(device: c_int) |driver| {
        driver.retain(device)?;
        driver.make_current(device as Handle + 1)
    };
    cudaInitDevice(device: c_int) |driver| driver.retain(device);
    cudaGetDeviceProperties(properties: Out<[u8; 1008]>, device: c_int) |driver| {
        driver.device(device)?;
        properties.set(properties::of(device as usize, properties::CUDA_13))
    };
    cudaGetDeviceProperties_v2(properties: Out<[u8; 1032]>, device: c_int) |driver| {
        driver.device(device)?;
        properties.set(properties::of(device as usize, properties::CUDA_12))
    };
    cudaDeviceGetPCIBusId(text: *mut std::ffi::c_char, capacity: c_int, device: c_int) |driver| {
        driver.device(device)?;
        let bus = SETTINGS.devices[device as usize].bus();
        device::write_text(format!("0000:{bus:02X}:00.0").as_bytes(), text, capacity)
    };
    cudaSetDeviceFlags(flags: u32) |driver| {
        driver.devices[current_device()?].flags = flags;
        Ok(())
    };
    cudaGetDeviceFlags(flags: Out<u32>) |driver| flags.set(driver.devices[current_device()?].flags);
    cudaDeviceEnablePeerAccess() |_| Err(Error::NoPeerAccess);
    cudaDeviceGetStreamPriorityRange(least: Out<c_int>, greatest: Out<c_int>) |_| {
        // Either result may be left out.
        least.set(0).or(greatest.set(-5)).or(Ok(()))
    };
    // Hints, and what has no meaning here.
    cudaDeviceReset | cudaDeviceSetCacheConfig | cudaDeviceSetSharedMemConfig | cudaProfilerStart
        | cudaProfilerStop | cudaMemAdvise | cudaMemAdvise_v2 | cudaMemPrefetchAsync
        | cudaMemPrefetchAsync_v2 | cudaStreamAttachMemAsync () |_| Ok(());

    cudaStreamCreate(stream: Out<Handle>) |driver| stream.set(driver.create_stream(0)?);
    cudaEventRecord | cudaEventRecordWithFlags(event: Handle, stream: Handle) |driver| {
        driver.record(event, stream)?;
        driver.libraries.times.insert(event, Instant::now());
        Ok(())
    };
    cudaEventElapsedTime | cudaEventElapsedTime_v2(
        milliseconds: Out<f32>, start: Handle, end: Handle,
    ) |driver| {
        let time = |event| match driver.event_work(event)?.is_empty() {
            true => driver.libraries.times.get(&event).copied().ok_or(Error::InvalidHandle),
            false => Err(Error::NotReady),
        };
        let (start, end) = (time(start)?, time(end)?);
        milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    };
}
