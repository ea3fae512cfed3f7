//! cuBLAS: its handles and copies here, and the `routines` that compute, each of which is a `product`
//! of `matrix` operands in its handle's stream. A CPU's `blas` does the arithmetic.

mod blas;
mod matrix;
mod product;
mod routines;

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use product::Product;

use super::gate::{Call, Handler};
use super::{finish_all, serve};
use crate::api::{self, Driver, Error, Handle, current_device};
use crate::fault;
use crate::host::visit;
use crate::settings::SETTINGS;

/// A `cublasStatus_t` that is not success.
#[derive(Clone, Copy)]
enum Failure {
    NotInitialized = 1,
    AllocationFailed = 3,
    InvalidValue = 7,
    NotSupported = 15,
}

type Result<T = ()> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory => Self::AllocationFailed,
            Error::InvalidContext | Error::NoDevice => Self::NotInitialized,
            _ => Self::InvalidValue,
        }
    }
}

/// The name and the description of a status.
fn texts(status: u32) -> [&'static CStr; 2] {
    match status {
        0 => [c"CUBLAS_STATUS_SUCCESS", c"success"],
        1 => [c"CUBLAS_STATUS_NOT_INITIALIZED", c"the library is not initialized"],
        3 => [c"CUBLAS_STATUS_ALLOC_FAILED", c"an allocation failed"],
        7 => [c"CUBLAS_STATUS_INVALID_VALUE", c"an argument has an invalid value"],
        15 => [c"CUBLAS_STATUS_NOT_SUPPORTED", c"that combination is not supported"],
        _ => [c"<unknown>", c"unknown error"],
    }
}

/// What a handle stands for.
#[derive(Clone, Copy, Default)]
struct Context {
    device: usize,
    stream: Handle,
    pointer_mode: i32,
    math_mode: i32,
    atomics_mode: i32,
}

#[derive(Default)]
pub struct Handles {
    contexts: HashMap<Handle, Context>,
    /// That of the legacy interface, which has no handles.
    legacy_stream: Handle,
}

/// For `cublasGetError`.
static LAST_STATUS: AtomicU32 = AtomicU32::new(0);

impl Driver {
    fn context(&mut self, routine: &str, handle: Handle) -> Result<&mut Context> {
        match self.libraries.handles.contexts.get_mut(&handle) {
            Some(context) => Ok(context),
            None if handle == 0 => Err(Failure::NotInitialized),
            None => fault::stop(format_args!(
                "{routine} is given {handle:#x}, which is no live handle\n  at {}",
                visit::origin()
            )),
        }
    }
}

/// The arguments of a call.
struct Arguments<'a, 'b> {
    call: &'a mut Call<'b>,
    routine: &'static str,
}

impl Arguments<'_, '_> {
    /// A count, an increment or a leading dimension.
    fn index(&mut self) -> i64 {
        if self.routine.ends_with("_64") { self.call.word() as i64 } else { self.call.int().into() }
    }

    fn size(&mut self) -> Result<usize> {
        usize::try_from(self.index()).map_err(|_| Failure::InvalidValue)
    }

    fn context<'d>(&mut self, driver: &'d mut Driver) -> Result<&'d mut Context> {
        driver.context(self.routine, self.call.word())
    }

    fn set<T>(&mut self, value: T) -> Result {
        Ok(self.call.out().set(value)?)
    }
}

/// Runs a call under the driver's lock, and gives its status. Few programs look at that, so a failure
/// is told.
fn run(routine: &str, body: impl FnOnce(&mut Driver) -> Result) -> u32 {
    let mut outcome = Err(Failure::NotInitialized);
    serve(|| {
        api::call(|driver| {
            outcome = body(driver);
            Ok(())
        })
    });
    let Err(failure) = outcome else { return 0 };
    let ([name, _], origin) = (texts(failure as u32), visit::origin());
    fault::warn(format_args!("{routine} fails with {} at {origin}", name.to_string_lossy()));
    LAST_STATUS.store(failure as u32, Relaxed);
    failure as u32
}

pub fn routine(routine: &'static str) -> Option<Handler> {
    let stem = routine.strip_prefix("cublas")?.trim_end_matches("_64");
    let text = |index: usize| -> Handler {
        Box::new(move |call| {
            let text = texts(call.int() as u32)[index];
            call.answer(text.as_ptr() as usize);
        })
    };
    Some(match stem {
        "GetError" => Box::new(|call| call.answer(LAST_STATUS.swap(0, Relaxed) as usize)),
        "GetStatusName" => text(0),
        "GetStatusString" => text(1),
        _ => {
            let Some(body) = helper(stem) else { return routines::find(routine, stem) };
            Box::new(move |call| {
                // As `cudaFree` does.
                matches!(stem, "Destroy_v2" | "Free" | "Shutdown").then(finish_all);
                let status = run(routine, |driver| body(driver, &mut Arguments { call, routine }));
                call.answer(status as usize);
            })
        }
    })
}

fn helper(stem: &str) -> Option<fn(&mut Driver, &mut Arguments) -> Result> {
    macro_rules! setter {
        ($field:ident) => {
            |driver, it| {
                let context = it.context(driver)?;
                context.$field = it.call.word() as _;
                Ok(())
            }
        };
    }
    macro_rules! getter {
        ($field:ident) => {
            |driver, it| {
                let value = it.context(driver)?.$field;
                it.set(value)
            }
        };
    }
    Some(match stem {
        "Create_v2" => |driver, it| {
            let context = Context { device: current_device()?, ..Context::default() };
            let handle = driver.new_handle();
            driver.libraries.handles.contexts.insert(handle, context);
            it.set(handle)
        },
        "Destroy_v2" => |driver, it| {
            let handle = it.call.word();
            driver.context(it.routine, handle)?;
            driver.libraries.handles.contexts.remove(&handle);
            Ok(())
        },
        "SetStream_v2" => setter!(stream),
        "GetStream_v2" => getter!(stream),
        "SetPointerMode_v2" => setter!(pointer_mode),
        "GetPointerMode_v2" => getter!(pointer_mode),
        "SetMathMode" => setter!(math_mode),
        "GetMathMode" => getter!(math_mode),
        "SetAtomicsMode" => setter!(atomics_mode),
        "GetAtomicsMode" => getter!(atomics_mode),
        "SetWorkspace_v2" | "SetSmCountTarget" => |driver, it| it.context(driver).map(drop),
        "GetVersion_v2" => |_, it| {
            it.call.word();
            it.set(SETTINGS.driver.major * 10_000)
        },
        "SetVector" | "GetVector" | "SetVectorAsync" | "GetVectorAsync" => |driver, it| {
            let (count, element) = (it.size()?, it.size()?);
            copy(driver, it, element, [element, count])
        },
        "SetMatrix" | "GetMatrix" | "SetMatrixAsync" | "GetMatrixAsync" => |driver, it| {
            let (rows, columns, element) = (it.size()?, it.size()?, it.size()?);
            copy(driver, it, element, [rows.saturating_mul(element), columns])
        },
        "Init" | "Shutdown" => |_, _| Ok(current_device().map(drop)?),
        "Alloc" => |driver, it| {
            let bytes = it.size()?.saturating_mul(it.size()?);
            it.set(driver.allocate_on_device(bytes)?)
        },
        "Free" => |driver, it| Ok(driver.free(it.call.word())?),
        "SetKernelStream" => |driver, it| {
            driver.libraries.handles.legacy_stream = it.call.word();
            Ok(())
        },
        _ => return None,
    })
}

/// The remaining arguments are the source and the destination, each with its step, and a stream.
fn copy(driver: &mut Driver, it: &mut Arguments, element: usize, extent: [usize; 2]) -> Result {
    const TO_DEVICE: u32 = 1;
    const TO_HOST: u32 = 2;
    let mut end = || Ok::<_, Failure>((it.call.word(), [it.size()?.saturating_mul(element), 0]));
    let (from, to, [width, rows]) = (end()?, end()?, extent);
    let kind = if it.routine.starts_with("cublasSet") { TO_DEVICE } else { TO_HOST };
    let stream = it.routine.contains("Async").then(|| it.call.word());
    let is_one_run = [from, to].iter().all(|(_, [pitch, _])| *pitch == width);
    let extent = if is_one_run { [width.saturating_mul(rows), 1, 1] } else { [width, rows, 1] };
    Ok(driver.copy_rows([to, from], extent, kind, stream)?)
}
