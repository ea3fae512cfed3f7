//! The routines' arguments and results, as each language passes them.

use std::ffi::{CStr, c_char, c_int};

use crate::data::descriptor::Layout;
use crate::data::storage::Storage;
use crate::interface::fortran::Argument;

pub mod c {
    use std::ffi::{c_char, c_int};

    pub type Int = c_int;
    pub type Bytes = usize;
    pub type List = *const c_int;
    pub type Text = *const c_char;
    pub use {
        Bytes as Address, Bytes as Copy, Bytes as Data, Bytes as Handle, Bytes as Length,
        Bytes as Pointer,
    };
    pub use {Int as Device, Int as Property, Int as Queue, Int as Status, Int as Truth};
}

/// Its results are those of C.
pub mod fortran {
    pub use crate::interface::fortran::Argument;

    pub type Address = usize;
    pub use {Argument as Queue, Argument as Text};
    pub use {Argument as Length, Argument as List, Argument as Pointer, Argument as Property};
    pub use {
        Argument as Bytes, Argument as Data, Argument as Device, Argument as Handle,
        Argument as Int,
    };
}

/// Data of the host's. Only Fortran's comes with a size.
pub struct Data {
    pub address: usize,
    pub storage: Storage,
    pub may_hold_pointers: bool,
}

pub enum Pointer {
    At(usize),
    /// Fortran passes only what its pointer describes.
    To {
        target: Storage,
        address: usize,
        rank: usize,
        layout: Layout,
    },
}

pub enum List {
    C(*const c_int),
    Fortran(Argument),
}

impl List {
    /// Its first elements, each with its index.
    ///
    /// # Safety
    /// It has so many.
    pub unsafe fn take(self, count: i64) -> Vec<(i64, i64)> {
        let (first, [stride, bytes], lower) = match self {
            Self::C(first) => (first as usize, [size_of::<c_int>(); 2], 0),
            Self::Fortran(list) => {
                let stride = list.dimensions().next().map_or(0, |it| it.stride as usize);
                (list.address(), [stride, list.element()], 1)
            }
        };
        let address = |index: i64| first.wrapping_add(stride.wrapping_mul(index as usize));
        // SAFETY: the caller's promise.
        let element = |index| unsafe { crate::construct::read_integer(address(index), bytes) };
        (0..count).map(|index| (lower + index, element(index))).collect()
    }
}

/// From what a caller passes to what a function takes, or from a function's result to the caller's.
pub trait Convert<T> {
    fn convert(self) -> T;
}

macro_rules! conversions {
    ($($from:ty => $to:ty: |$it:ident| $value:expr;)*) => {$(
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                let $it = self;
                $value
            }
        }
    )*};
}

conversions! {
    () => (): |it| it;
    usize => usize: |it| it;
    i64 => c_int: |it| it as c_int;
    bool => c_int: |it| it.into();
    Option<&'static CStr> => *const c_char: |it| it.map_or(std::ptr::null(), CStr::as_ptr);

    c_int => i64: |it| it.into();
    c_int => Option<i64>: |it| Some(it.into());
    usize => Option<i64>: |it| Some(it as i64);
    usize => Data: |it| Data { address: it, storage: Storage::default(), may_hold_pointers: false };
    usize => Pointer: |it| Pointer::At(it);
    *const c_int => List: |it| List::C(it);

    Argument => Argument: |it| it;
    Argument => i64: |it| it.integer();
    Argument => usize: |it| it.integer() as usize;
    Argument => Option<i64>: |it| (it.address() != 0).then(|| it.integer());
    Argument => List: |it| List::Fortran(it);
    Argument => Data: |it| {
        let may_hold_pointers = it.element() > 16 || it.dimensions().next().is_none();
        Data { address: it.address(), storage: it.storage(), may_hold_pointers }
    };
    Argument => Pointer: |it| {
        let (target, address, rank) = (it.storage(), it.address(), it.dimensions().count());
        Pointer::To { target, address, rank, layout: it.layout() }
    };
}
