//! Modules, their kernels, and launches.

use std::ffi::{CStr, c_char, c_int};

use rex_cubin::{Cubin, Kernel};

use super::device::STACK;
use super::image::Image;
use super::work::{self, Work};
use super::{Driver, Error, Handle, Out, Result, call, current_device, entry_points, observer};
use crate::host::visit;
use crate::kernel::{self, Dim, Footprint, Geometry, Job};
use crate::library::Library;
use crate::{counters, fault};

pub struct Module {
    cubin: Cubin,
    library: Library,
    device: usize,
}

pub struct Function {
    module: Handle,
    kernel: Kernel,
    entry: usize,
}

/// A launch that has been checked.
pub struct Launch {
    function: Handle,
    geometry: Geometry,
    arguments: Vec<u64>,
    spare_stack: usize,
    shared_bytes: u32,
}

/// The arguments of `cuLaunchKernel`.
#[derive(Clone, Copy)]
struct Request {
    function: Handle,
    geometry: Geometry,
    shared_bytes: u32,
    stream: Handle,
    /// Pointers to each parameter's value.
    parameters: *const *const u8,
    /// Or else keys and values that describe one buffer with all of them.
    extra: *const usize,
}

fn text<'a>(name: *const c_char) -> Result<&'a str> {
    if name.is_null() {
        return Err(Error::InvalidValue);
    }
    // SAFETY: the driver API's caller passes a C string that outlives the call.
    unsafe { CStr::from_ptr(name) }.to_str().map_err(|_| Error::NotFound)
}

impl Module {
    fn symbol(&self, name: &str) -> usize {
        self.library.symbol(name).unwrap_or_else(|| {
            fault::stop(format_args!("`{name}` is in the CUBIN, but not in its CPU build"))
        })
    }
}

impl Driver {
    fn load(&mut self, image: *const u8) -> Result<Handle> {
        let device = current_device()?;
        if image.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the driver API's caller passes a whole image.
        let Image { bytes, cubin } = unsafe { Image::read(image, device) }?;
        let library = Library::load(&bytes, device, &mut self.memory).unwrap_or_else(|error| {
            fault::stop(format_args!("cannot load the CPU build of a CUBIN: {error}"))
        });
        // It may belong to a library that the program has opened meanwhile.
        super::libraries::redirect();
        counters::MODULE_LOADS.add(1);
        let handle = self.new_handle();
        self.modules.insert(handle, Module { cubin, library, device });
        Ok(handle)
    }

    fn unload(&mut self, handle: Handle) -> Result {
        let module = self.modules.remove(&handle).ok_or(Error::InvalidHandle)?;
        for operation in self.queues.operations() {
            let work = match &operation.work {
                Work::Launch(launch) => (self.functions.get(&launch.function))
                    .and_then(|function| (function.module == handle).then_some("launch")),
                work => work.using(&module.library.image),
            };
            if let Some(work) = work {
                fault::stop(format_args!(
                    "the host unloads a module that a queued {work} needs\n  at {}\n  \
                     the {work} was queued at {}",
                    visit::origin(),
                    operation.ticket.origin
                ));
            }
        }
        self.functions.retain(|_, function| function.module != handle);
        self.memory.remove_within(&module.library.image);
        self.memory.remove_within(&module.library.shared);
        Ok(())
    }

    fn module(&self, handle: Handle) -> Result<&Module> {
        self.modules.get(&handle).ok_or(Error::InvalidHandle)
    }

    fn kernel(&self, function: Handle) -> Result<&Kernel> {
        Ok(&self.functions.get(&function).ok_or(Error::InvalidHandle)?.kernel)
    }

    fn find_function(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let kernel = self.module(module)?.cubin.kernel(name).ok_or(Error::NotFound)?.clone();
        let entry = self.module(module)?.symbol(name);
        let handle = self.new_handle();
        self.functions.insert(handle, Function { module, kernel, entry });
        Ok(handle)
    }

    fn launch(&mut self, request: &Request) -> Result {
        let stream = self.stream(request.stream)?;
        // The driver raises the limit for a frame that it knows of.
        let frame = self.kernel(request.function)?.frame_bytes as usize;
        let has_stack = frame <= self.devices[current_device()?].stack_limit
            || self.set_limit(STACK, frame).is_ok();
        let Function { module, kernel, entry } =
            self.functions.get(&request.function).ok_or(Error::InvalidHandle)?;
        let module = self.modules.get(module).ok_or(Error::InvalidHandle)?;
        if module.device != current_device()? || module.device != stream.device {
            return Err(Error::InvalidHandle);
        }
        let checked = match has_stack {
            true => request.geometry.check(kernel, request.shared_bytes),
            false => Err(format!("the device has no room for {frame} bytes of stack per thread")),
        };
        let arguments = checked.and_then(|()| request.arguments(kernel)).unwrap_or_else(|reason| {
            let place = crate::lines::describe(&module.library, &[entry + 1]);
            fault::stop(format_args!("illegal launch of {}: {reason}\n  at {place}", kernel.name))
        });
        counters::LAUNCHES.add(1);
        visit::add_launch(&kernel.name);
        let device = &mut self.devices[module.device];
        device.heap.is_made |= kernel.allocates;
        let (Request { function, geometry, shared_bytes, .. }, spare_stack) =
            (*request, device.stack_limit - frame);
        self.enqueue(
            stream,
            Work::Launch(Launch { function, geometry, arguments, spare_stack, shared_bytes }),
        );
        Ok(())
    }

    pub(super) fn kernel_name(&self, launch: &Launch) -> &str {
        &self.functions[&launch.function].kernel.name
    }

    pub(super) fn run_kernel(&mut self, launch: &Launch, footprint: Option<&mut Footprint>) {
        // A module cannot be unloaded while a launch is queued.
        let Function { module, kernel, entry } = &self.functions[&launch.function];
        let module = &self.modules[module];
        module.library.size_dynamic_shared(launch.shared_bytes, module.device, &mut self.memory);
        kernel::run(Job {
            kernel,
            entry: *entry,
            arguments: &launch.arguments,
            geometry: launch.geometry,
            device: module.device,
            library: &module.library,
            memory: &mut self.memory,
            heap: &mut self.devices[module.device].heap,
            spare_stack: launch.spare_stack,
            dynamic_shared_bytes: launch.shared_bytes,
            random: &mut self.random,
            footprint,
        });
    }
}

impl Request {
    /// The buffer that `extra` describes, and its size.
    fn buffer(&self) -> (*const u8, usize) {
        const BUFFER_POINTER: usize = 1;
        const BUFFER_SIZE: usize = 2;
        let (mut buffer, mut size, mut pair) = (std::ptr::null(), 0, self.extra);
        // SAFETY: the list is null or ends with a zero key, and a size is given by address.
        unsafe {
            while !pair.is_null() && *pair != 0 {
                match *pair {
                    BUFFER_POINTER => buffer = *pair.add(1) as *const u8,
                    BUFFER_SIZE => size = *(*pair.add(1) as *const usize),
                    _ => {}
                }
                pair = pair.add(2);
            }
        }
        (buffer, size)
    }

    fn arguments(&self, kernel: &Kernel) -> std::result::Result<Vec<u64>, String> {
        let (buffer, given) = self.buffer();
        let needed = kernel.parameters.last().map_or(0, |last| (last.offset + last.size) as usize);
        if self.parameters.is_null() && given < needed {
            return Err(format!("it takes {needed} bytes of parameters, but got {given}"));
        }
        let values = kernel.parameters.iter().enumerate().map(|(index, parameter)| {
            let mut word = [0; 8];
            let value = word.get_mut(..parameter.size as usize).ok_or_else(|| {
                format!("parameter {index} has over 8 bytes, which the simulator cannot pass")
            })?;
            // SAFETY: the caller passes a value for each parameter, in one of the two ways.
            unsafe {
                let source = if self.parameters.is_null() {
                    buffer.add(parameter.offset as usize)
                } else {
                    *self.parameters.add(index)
                };
                source.copy_to_nonoverlapping(value.as_mut_ptr(), value.len());
            }
            Ok(u64::from_le_bytes(word))
        });
        values.collect()
    }
}

/// The value of a `CUfunction_attribute`.
fn attribute(kernel: &Kernel, attribute: u32) -> Result<u32> {
    match attribute {
        0 => Ok(kernel.thread_limit()),
        1 => Ok(kernel.shared_bytes),
        3 => Ok(kernel.frame_bytes),
        4 => Ok(kernel.registers),
        8 => Ok(Geometry::MAX_SHARED_BYTES.saturating_sub(kernel.shared_bytes)),
        _ => Err(Error::NotSupported),
    }
}

entry_points! {
    cuModuleLoadData | cuModuleLoadDataEx(module: Out<Handle>, image: *const u8)
        |driver| module.set(driver.load(image)?);
    cuModuleUnload(module: Handle) |driver| driver.unload(module);
    cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char)
        |driver| function.set(driver.find_function(module, text(name)?)?);
    cuModuleGetGlobal | cuModuleGetGlobal_v2(
        address: Out<usize>, size: Out<usize>, module: Handle, name: *const c_char,
    ) |driver| {
        let module = driver.module(module)?;
        let global = module.cubin.global(text(name)?).ok_or(Error::NotFound)?;
        // Either result may be left out.
        address.set(module.symbol(&global.name)).or(size.set(global.size as usize))
    };

    cuFuncGetAttribute(value: Out<u32>, which: u32, function: Handle)
        |driver| value.set(attribute(driver.kernel(function)?, which)?);
    cuFuncGetParamInfo(function: Handle, index: usize, offset: Out<usize>, size: Out<usize>)
        |driver| {
            let parameters = &driver.kernel(function)?.parameters;
            let parameter = parameters.get(index).ok_or(Error::InvalidValue)?;
            offset.set(parameter.offset as usize).or(size.set(parameter.size as usize))
        };
    cuOccupancyMaxPotentialBlockSize(
        grid: Out<u32>, block: Out<u32>, function: Handle, _shared_for_block: usize, _shared: usize,
        limit: c_int,
    ) |driver| {
        let limit = u32::try_from(limit).ok().filter(|&limit| limit > 0).unwrap_or(u32::MAX);
        let threads = driver.kernel(function)?.thread_limit().min(limit).max(1);
        grid.set(Geometry::MULTIPROCESSORS * (Geometry::THREADS_EACH / threads))?;
        block.set(threads)
    };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    x: u32,
    y: u32,
    z: u32,
    shared_bytes: u32,
    stream: Handle,
    parameters: *const *const u8,
    extra: *const usize,
) -> u32 {
    // The construct has mapped all that it will, and has unmapped nothing yet.
    observer::settle();
    work::pause().into_iter().for_each(std::thread::sleep);
    let geometry = Geometry { grid: Dim([grid_x, grid_y, grid_z]), block: Dim([x, y, z]) };
    let request = Request { function, geometry, shared_bytes, stream, parameters, extra };
    call(|driver| driver.launch(&request))
}
