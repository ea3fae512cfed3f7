//! The error codes of `CUresult`.

use std::ffi::{CStr, c_char};

use super::{Out, entry_points};

pub type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($error:ident = $code:literal, $name:literal, $text:literal;)*) => {
        #[derive(Debug, Clone, Copy)]
        pub enum Error {
            $($error = $code,)*
        }

        /// The name and the description of a code.
        fn texts(code: u32) -> Result<[&'static CStr; 2]> {
            match code {
                0 => Ok([c"CUDA_SUCCESS", c"no error"]),
                $($code => Ok([$name, $text]),)*
                _ => Err(Error::InvalidValue),
            }
        }
    };
}

errors! {
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE", c"invalid argument";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory";
    DeviceUnavailable = 46, c"CUDA_ERROR_DEVICE_UNAVAILABLE", c"the device is busy or unavailable";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE", c"no CUDA-capable device is detected";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE", c"invalid device ordinal";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE", c"device kernel image is invalid";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"invalid device context";
    NoBinary = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"no kernel image is available for the device";
    PtxVersion = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", c"the PTX is of a later toolchain";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE", c"invalid resource handle";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND", c"named symbol not found";
    NotReady = 600, c"CUDA_ERROR_NOT_READY", c"device not ready";
    AlreadyRegistered = 712, c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", c"the memory is pinned already";
    NotRegistered = 713, c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", c"the memory is not registered";
    NotPermitted = 800, c"CUDA_ERROR_NOT_PERMITTED", c"a host function may not call the driver";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"operation not supported by the simulator";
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
