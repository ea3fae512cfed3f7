//! Loads the program's device code on the devices that it uses.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rex_cubin::Cubin;

use super::Device;
use super::table::{Home, Mapping};
use crate::data::storage::host_bytes;
use crate::engine::Global;
use crate::engine::target::Target;
use crate::launch::demand;
use crate::program::image::{Image, Kernel};
use crate::program::registry::{self, lock};
use crate::report::stop;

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

/// The CUBIN for the latest architecture that the GPU runs.
fn best(image: &Image, architecture: u32) -> Option<&'static [u8]> {
    let built = image.cubins().filter_map(|bytes| Some((bytes, Cubin::parse(bytes).ok()?)));
    let suitable = built.filter(|(_, cubin)| cubin.runs_on(architecture));
    suitable.max_by_key(|(_, cubin)| cubin.architecture).map(|(bytes, _)| bytes)
}

impl Device {
    #[inline(always)]
    pub fn is_behind(&self, steps: &Steps) -> bool {
        self.modules.steps_taken < steps.count.load(Ordering::Acquire)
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
        let code = best(image, gpu.architecture).ok_or_else(|| registry::mismatch(image, gpu))?;
        let failed =
            |error| format!("device {} did not load the device code ({error})", target.number);
        demand::size_heap(driver, gpu, image);
        driver.enter(gpu).map_err(failed)?;
        // SAFETY: it is a whole CUBIN, and the driver writes one handle.
        let module = driver.make(|it| unsafe { (driver.load_module)(it, code.as_ptr()) });
        let module = module.map_err(failed)?;
        self.modules.loaded.push((image, module));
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
        // SAFETY: the name is a C string, and the driver writes one handle.
        let find = || driver.make(|it| unsafe { (driver.function)(it, module, name.as_ptr()) });
        let function = driver.enter(target.gpu()).and_then(|()| find());
        let function = function.unwrap_or_else(|error| self.stream.recent.fail(target, error));
        let (functions, number) = (&mut self.modules.functions, kernel.number());
        functions.resize(functions.len().max(number + 1), 0);
        functions[number] = function;
        self.stream.recent.name(number, format!("{} at {}", name.to_string_lossy(), target.site));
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
