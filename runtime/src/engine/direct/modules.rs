//! Loads the program's device code on the devices that it uses.

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rex_cubin::choice::Choice;

use super::Device;
use super::table::{Home, Mapping};
use crate::data::storage::host_bytes;
use crate::engine::Global;
use crate::engine::cuda::{Driver, Error};
use crate::engine::target::Target;
use crate::launch::demand;
use crate::program::image::{Image, Kernel};
use crate::program::registry::lock;
use crate::report::stop;
use crate::trace;

/// What each device does once, before its next construct.
#[derive(Clone)]
pub enum Step {
    Load(&'static Image, Vec<Global>),
    /// It gives a variable the host's value.
    Send(Range<usize>),
}

#[derive(Default)]
pub struct Steps {
    list: Mutex<Vec<Step>>,
    count: AtomicUsize,
}

impl Steps {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count.load(Ordering::Acquire)
    }

    pub fn add(&self, step: Step) {
        let mut list = lock(&self.list);
        list.push(step);
        self.count.store(list.len(), Ordering::Release);
    }
}

#[derive(Default)]
pub struct Modules {
    steps_taken: usize,
    loaded: Vec<(&'static Image, usize)>,
    /// By kernel, or 0 until its first launch.
    functions: Vec<usize>,
}

/// Makes what is known of a kernel hold for the code that the driver has compiled from PTX, whose
/// registers and frame may differ from those of any CUBIN.
fn measure(driver: &Driver, module: usize, name: &CStr, kernel: &Kernel) -> Result<(), Error> {
    const MOST_THREADS: c_int = 0;
    const SHARED_BYTES: c_int = 1;
    const FRAME_BYTES: c_int = 3;
    const REGISTERS: c_int = 4;
    let function = function(driver, module, name)?;
    let ask = |attribute| {
        let mut value = 0;
        // SAFETY: the driver writes one integer.
        let status = unsafe { (driver.function_attribute)(&mut value, attribute, function) };
        driver.check(status).map(|()| value)
    };
    kernel.allow_for(&rex_cubin::Kernel {
        launch_bound: Some(ask(MOST_THREADS)?),
        shared_bytes: ask(SHARED_BYTES)?,
        frame_bytes: ask(FRAME_BYTES)?,
        registers: ask(REGISTERS)?,
        ..Default::default()
    });
    Ok(())
}

fn function(driver: &Driver, module: usize, name: &CStr) -> Result<usize, Error> {
    // SAFETY: the name is a C string, and the driver writes one handle.
    driver.make(|it| unsafe { (driver.function)(it, module, name.as_ptr()) })
}

impl Device {
    #[inline(always)]
    pub fn is_behind(&self, steps: &Steps) -> bool {
        self.modules.steps_taken < steps.count()
    }

    #[cold]
    pub fn take_steps(&mut self, target: Target, steps: &Steps) -> Result<(), String> {
        let steps = lock(&steps.list)[self.modules.steps_taken..].to_vec();
        for step in steps {
            match step {
                Step::Load(image, globals) => self.load(target, image, globals)?,
                Step::Send(span) => self.send_global(target, span),
            }
            self.modules.steps_taken += 1;
        }
        Ok(())
    }

    fn load(
        &mut self,
        target: Target,
        image: &'static Image,
        globals: Vec<Global>,
    ) -> Result<(), String> {
        let (driver, gpu) = (&target.devices.driver, target.gpu());
        let cubins = image.parse();
        let Choice { index, is_ptx } = image.choose(&cubins, driver, gpu)?;
        let (form, code) = match image.ptx(index).filter(|_| is_ptx) {
            Some(text) => ("PTX", text.cast()),
            None => ("CUBIN", image.cubins().nth(index).unwrap_or_default().as_ptr()),
        };
        let (built, number) = (cubins[index].architecture, target.number);
        trace::detail(|| format!("load the {form} for sm_{built} on device {number}"));
        let failed =
            |error| format!("device {number} did not load the {form} for sm_{built} ({error})");
        demand::size_heap(driver, gpu, image);
        driver.enter(gpu).map_err(failed)?;
        // SAFETY: it is a whole CUBIN or a C string, and the driver writes one handle.
        let module = driver.make(|it| unsafe { (driver.load_module)(it, code) });
        let module = module.map_err(failed)?;
        self.modules.loaded.push((image, module));
        for (name, kernel) in image.kernels().filter(|_| is_ptx) {
            measure(driver, module, name, kernel).map_err(failed)?;
        }
        for Global { name, span } in globals {
            // SAFETY: the driver writes an address and a size.
            let address =
                driver.make(|it| unsafe { (driver.global)(it, &mut 0, module, name.as_ptr()) });
            let address = address.map_err(failed)?;
            // Another image may have a copy of the same variable, and the first stands.
            if !span.is_empty() && self.table.find(&span).is_none() {
                let mapping = Mapping::new(span.clone(), address, Home::Global);
                self.table.insert(Mapping { name: Some(name), ..mapping });
                if image.requires_shared_memory() {
                    self.send_global(target, span);
                }
            }
        }
        Ok(())
    }

    fn send_global(&mut self, target: Target, span: Range<usize>) {
        if let Some(address) = self.table.at(span.start).map(|it| it.translate(span.start)) {
            // SAFETY: it is a variable that lives as long as the program.
            self.upload(target, address, unsafe { host_bytes(span) });
        }
    }

    #[inline(always)]
    pub fn function(&mut self, target: Target, kernel: &Kernel) -> usize {
        match self.modules.functions.get(kernel.number()) {
            Some(&function) if function != 0 => function,
            _ => self.find_function(target, kernel),
        }
    }

    #[cold]
    fn find_function(&mut self, target: Target, kernel: &Kernel) -> usize {
        let named = |&(image, module): &(&Image, usize)| {
            Some((image.kernels().find(|it| std::ptr::eq(it.1, kernel))?.0, module))
        };
        let Some((name, module)) = self.modules.loaded.iter().find_map(named) else {
            stop(format_args!("{}: the kernel is in no image of the program", target.site));
        };
        let driver = &target.devices.driver;
        let function = driver.enter(target.gpu()).and_then(|()| function(driver, module, name));
        let function = function.unwrap_or_else(|error| self.streams.recent.fail(target, error));
        let (functions, number) = (&mut self.modules.functions, kernel.number());
        functions.resize(functions.len().max(number + 1), 0);
        functions[number] = function;
        self.streams.recent.name(number, format!("{} at {}", name.to_string_lossy(), target.site));
        function
    }

    /// # Safety
    /// No kernel is queued, and none will be.
    pub unsafe fn unload(&mut self, target: Target) {
        for (_, module) in self.modules.loaded.drain(..) {
            // SAFETY: the caller's promise.
            unsafe { (target.devices.driver.unload_module)(module) };
        }
    }
}
