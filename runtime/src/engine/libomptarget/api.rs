//! The interface of libomptarget 22.

use std::ffi::c_int;

use crate::host::tasks::Ident;
use crate::library::functions;
use crate::program::image::Entry;

#[repr(C)]
pub struct DeviceImage {
    pub begin: *const u8,
    pub end: *const u8,
    pub entries_begin: *const Entry,
    pub entries_end: *const Entry,
}

#[repr(C)]
pub struct Descriptor {
    pub count: i32,
    pub images: *const DeviceImage,
    pub entries_begin: *const Entry,
    pub entries_end: *const Entry,
}

/// `KernelArgsTy`, version 3.
#[repr(C)]
pub struct KernelArguments {
    pub version: u32,
    pub count: u32,
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const i64,
    pub types: *const i64,
    pub names: *const usize,
    pub mappers: usize,
    pub trip_count: u64,
    pub flags: u64,
    pub teams: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

functions!(Offload {
    initialize = c"__tgt_rtl_init": fn();
    register = c"__tgt_register_lib": fn(*const Descriptor);
    unregister = c"__tgt_unregister_lib": fn(*const Descriptor);
    data_begin = c"__tgt_target_data_begin_mapper":
        fn(*const Ident, i64, i32, *mut usize, *const usize, *const i64, *const i64, *const usize, usize);
    data_end = c"__tgt_target_data_end_mapper":
        fn(*const Ident, i64, i32, *mut usize, *const usize, *const i64, *const i64, *const usize, usize);
    data_update = c"__tgt_target_data_update_mapper":
        fn(*const Ident, i64, i32, *mut usize, *const usize, *const i64, *const i64, *const usize, usize);
    kernel = c"__tgt_target_kernel":
        fn(*const Ident, i64, i32, i32, usize, *mut KernelArguments) -> c_int;
    device_count = c"omp_get_num_devices": fn() -> c_int;
    mapped_address = c"omp_get_mapped_ptr": fn(usize, c_int) -> usize;
    copy = c"omp_target_memcpy": fn(usize, usize, usize, usize, usize, c_int, c_int) -> c_int;
    associate = c"omp_target_associate_ptr": fn(usize, usize, usize, usize, c_int) -> c_int;
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structures_have_the_sizes_of_llvm_22() {
        assert_eq!(size_of::<Entry>(), 56);
        assert_eq!(size_of::<KernelArguments>(), 104);
        assert_eq!(size_of::<DeviceImage>(), 32);
    }
}
