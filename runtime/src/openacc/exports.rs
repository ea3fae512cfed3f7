//! The library's entry points. Each calls the function of its routine's first name.

use super::arguments::{Convert, c, fortran};

mod for_both {
    pub use crate::openacc::{data::*, devices::*, memory::*, queues::*};
}

mod for_c {
    pub use super::for_both::*;
    pub use crate::openacc::devices::property_text as acc_get_property_string;
}

mod for_fortran {
    pub use super::for_both::*;
    pub use crate::openacc::devices::store_property_text as acc_get_property_string;
}

macro_rules! export {
    ($($users:ident $name:ident $(| $older:ident)* ($($parameters:tt)*) $(-> $result:ident)?;)*) => {
        $(export!(@$users $name [$($older)*] [($($parameters)*) $($result)?]);)*
    };
    (@Both $name:ident $older:tt $signature:tt) => {
        export!(@C $name $older $signature);
        export!(@Fortran $name $older $signature);
    };
    (@C $name:ident $older:tt $signature:tt) => {
        export!(@one c for_c "rex_" $name $name $signature);
    };
    // Two interfaces of one scope may not have one symbol.
    (@Fortran $name:ident [$($older:ident)*] $signature:tt) => {
        export!(@one fortran for_fortran "rex_f_" $name $name $signature);
        $(export!(@one fortran for_fortran "rex_f_" $older $name $signature);)*
    };
    (
        @one $types:ident $functions:ident $prefix:literal $symbol:ident $name:ident
        [($($parameter:ident: $ty:ident),*) $($result:ident)?]
    ) => {
        const _: () = {
            #[unsafe(export_name = concat!($prefix, stringify!($symbol)))]
            #[allow(unused_unsafe)]
            unsafe extern "C" fn entry($($parameter: $types::$ty),*) $(-> c::$result)? {
                // SAFETY: the program keeps the standard's contract.
                unsafe { $functions::$name($($parameter.convert()),*) }.convert()
            }
        };
    };
}

rex_abi::openacc_routines!(export);
