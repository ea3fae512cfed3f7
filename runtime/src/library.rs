//! Shared libraries, reached by name.
//!
//! The runtime links none of them: the image file puts routines of its own in front of some of
//! theirs, and a program must start where there is no CUDA driver.

use std::ffi::{CStr, c_void};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library(usize);

impl Library {
    /// Whatever the program's own references bind to.
    pub const PROGRAM: Library = Library(0);

    /// Opens a library for the life of the process.
    pub fn open(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string, and the libraries that we open are safe to load.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
        (!handle.is_null()).then_some(Self(handle as usize))
    }

    /// The loaded library that has this address.
    pub fn holding(address: *mut c_void) -> Option<Self> {
        // SAFETY: all zeros are a valid description, and the name in a real one is a C string.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(address, &mut found) != 0;
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
            let handle = is_found.then(|| libc::dlopen(found.dli_fname, flags))?;
            // The program itself cannot be opened by its name, and null stands for it.
            Some(Self(handle as usize))
        }
    }

    pub fn symbol(self, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the handle is open, or null for the default search; the name is a C string.
        let address = unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) };
        (!address.is_null()).then_some(address)
    }
}

/// Defines a struct of function pointers, and its `load`, which names a symbol that is missing.
macro_rules! functions {
    ($table:ident { $($field:ident = $symbol:literal: fn($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        pub struct $table {
            $(pub $field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            pub fn load(library: $crate::library::Library) -> Result<Self, &'static std::ffi::CStr> {
                Ok(Self {$(
                    // SAFETY: the type is that of the symbol's declaration in its library's header.
                    $field: unsafe {
                        std::mem::transmute::<
                            *mut std::ffi::c_void,
                            unsafe extern "C" fn($($argument),*) $(-> $result)?,
                        >(library.symbol($symbol).ok_or($symbol)?)
                    },
                )*})
            }
        }
    };
}
pub(crate) use functions;
