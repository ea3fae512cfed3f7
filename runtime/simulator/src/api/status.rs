//! The error codes of `CUresult`, which `cudaError_t` shares.

use std::ffi::{CStr, c_char};

use super::{Out, entry_points};

pub type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($error:ident = $code:literal, $name:literal, $text:literal, $runtime:literal;)*) => {
        #[derive(Debug, Clone, Copy)]
        pub enum Error {
            $($error = $code,)*
        }

        /// The name and the description of a code, and its name in the CUDA runtime.
        pub fn texts(code: u32) -> Result<[&'static CStr; 3]> {
            match code {
                0 => Ok([c"CUDA_SUCCESS", c"no error", c"cudaSuccess"]),
                $($code => Ok([$name, $text, $runtime]),)*
                _ => Err(Error::InvalidValue),
            }
        }
    };
}

errors! {
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE", c"invalid argument",
        c"cudaErrorInvalidValue";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory",
        c"cudaErrorMemoryAllocation";
    InvalidDirection = 21, c"CUDA_ERROR_UNKNOWN", c"invalid direction of a copy",
        c"cudaErrorInvalidMemcpyDirection";
    DeviceUnavailable = 46, c"CUDA_ERROR_DEVICE_UNAVAILABLE", c"the device is busy or unavailable",
        c"cudaErrorDevicesUnavailable";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE", c"no CUDA-capable device is detected",
        c"cudaErrorNoDevice";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE", c"invalid device ordinal",
        c"cudaErrorInvalidDevice";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE", c"device kernel image is invalid",
        c"cudaErrorInvalidKernelImage";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"invalid device context",
        c"cudaErrorDeviceUninitialized";
    NoBinary = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"no kernel image is available for the device",
        c"cudaErrorNoKernelImageForDevice";
    NoPeerAccess = 217, c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", c"the devices cannot reach each other",
        c"cudaErrorPeerAccessUnsupported";
    PtxVersion = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", c"the PTX is of a later toolchain",
        c"cudaErrorUnsupportedPtxVersion";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE", c"invalid resource handle",
        c"cudaErrorInvalidResourceHandle";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND", c"named symbol not found",
        c"cudaErrorSymbolNotFound";
    NotReady = 600, c"CUDA_ERROR_NOT_READY", c"device not ready",
        c"cudaErrorNotReady";
    AlreadyRegistered = 712, c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", c"the memory is pinned already",
        c"cudaErrorHostMemoryAlreadyRegistered";
    NotRegistered = 713, c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", c"the memory is not registered",
        c"cudaErrorHostMemoryNotRegistered";
    NotPermitted = 800, c"CUDA_ERROR_NOT_PERMITTED", c"a host function may not call the driver",
        c"cudaErrorNotPermitted";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"operation not supported by the simulator",
        c"cudaErrorNotSupported";
}

entry_points! {
    cuGetErrorName(code: u32, name: Out<*const c_char>) |_| name.set(texts(code)?[0].as_ptr());
    cuGetErrorString(code: u32, text: Out<*const c_char>) |_| text.set(texts(code)?[1].as_ptr());

    // The simulator's time is not a GPU's.
    cuEventElapsedTime | cuEventElapsedTime_v2() |_| Err(Error::NotSupported);
    // libomptarget refuses a driver that lacks these, but offloading does not call them.
    cuMemAddressReserve | cuMemAddressFree | cuMemCreate | cuMemRelease | cuMemMap | cuMemUnmap
        | cuMemSetAccess | cuMemGetAllocationGranularity | cuCtxEnablePeerAccess
        | cuFuncSetAttribute | cuMemsetD2D8Async | cuMemsetD2D16Async | cuMemsetD2D32Async
        () |_| Err(Error::NotSupported);
}
