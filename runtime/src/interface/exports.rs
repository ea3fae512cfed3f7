//! The library's entry points, one for each form in the table of routines.
//!
//! Each calls the function of its own name, so the compiler checks that function against the table.

use std::ffi::{c_char, c_int, c_void};

use crate::construct::Construct;
use crate::interface::fortran::Argument;
use crate::program::image::{Image, Kernel};
use crate::program::targets::Target;

mod functions {
    pub use crate::construct::task::rex_complete;
    pub use crate::data::implicit::rex_implicit_global;
    pub use crate::host::league::*;
    pub use crate::host::output::rex_f_flush_with;
    pub use crate::host::waits::*;
    pub use crate::interface::c::*;
    pub use crate::interface::fortran::*;
    pub use crate::program::targets::rex_add_targets;
    pub use crate::stages::routines::*;
}

macro_rules! aliases {
    ($($(#[$doc:meta])* $name:ident: $rust:ty, $c:literal, $fortran:literal;)*) => {
        $(type $name = $rust;)*
    };
}

macro_rules! export {
    ($($section:literal {$(
        $(#[$doc:meta])*
        $routine:ident {$(
            $users:ident $symbol:ident($($parameter:ident: $ty:ident),*) $(-> $result:ident)?;
        )*}
    )*})*) => {$($($(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $symbol($($parameter: $ty),*) $(-> $result)? {
            // SAFETY: the callers are code that rex generates, which keeps each function's contract.
            unsafe { functions::$symbol($($parameter),*) }
        }
    )*)*)*};
}

rex_abi::types!(aliases);
rex_abi::routines!(export);
